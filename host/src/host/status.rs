//! Which revision of its folder a host has in force.

use serde::{Serialize, Serializer};

use crate::folder::{LoadError, Problem};
use crate::id::Revision;

/// Which revision of the folder is in force and, if that is not the one on disk, why.
///
/// Its JSON is `{revision, problems, warnings}`, with each problem and warning as a line of text.
#[derive(Clone, Debug)]
pub struct Status {
    pub(super) revision: Revision,
    pub(super) error: Option<LoadError>,
    pub(super) warnings: Vec<Problem>,
}

impl Status {
    /// Returns the digest of the revision in force.
    pub fn revision(&self) -> &str {
        self.revision.as_str()
    }

    /// Returns why the last attempt to load the folder failed, if it did.
    ///
    /// The last good revision is then still in force. If only a
    /// [later folder](crate::HostBuilder::also) has failed, that holds for it alone.
    pub fn error(&self) -> Option<&LoadError> {
        self.error.as_ref()
    }

    /// Returns the likely mistakes in the revision in force.
    ///
    /// With `strict = true` in `callward.toml` there are none, since each stops the folder from
    /// loading.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }
}

#[derive(Serialize)]
struct StatusJson<'a> {
    revision: &'a str,
    problems: Vec<String>,
    warnings: Vec<String>,
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let problems = self.error.iter().flat_map(LoadError::problems);
        let json = StatusJson {
            revision: self.revision(),
            problems: problems.map(Problem::to_string).collect(),
            warnings: self.warnings.iter().map(Problem::to_string).collect(),
        };
        json.serialize(serializer)
    }
}
