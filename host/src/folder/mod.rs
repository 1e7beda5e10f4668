//! Loads a policies folder, whole or not at all, into a snapshot that never changes.

mod document;
mod files;
mod host_settings;
mod index;
mod info;
mod policy;
mod problem;
mod settings;
mod text;

use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::sandbox::Compiler;
pub(crate) use host_settings::HostSettings;
use index::Index;
pub use info::{ComponentInfo, PolicyInfo};
pub(crate) use policy::Policy;
pub use problem::{LoadError, Problem};

pub(crate) struct Folder {
    /// The digest of all that was loaded.
    pub(crate) revision: Arc<str>,
    pub(crate) settings: HostSettings,
    /// In name order.
    pub(crate) policies: Vec<Policy>,
    index: Index,
}

impl Folder {
    pub(crate) fn load(path: &Path, compiler: &Compiler) -> Result<Self, LoadError> {
        let mut problems = Vec::new();
        let found = files::read(path, &mut problems);
        let settings = HostSettings::read(found.host_settings.as_ref(), &mut problems);
        let policies: Vec<_> = found
            .policies
            .iter()
            .filter_map(|(name, files)| Policy::load(name, files, compiler, &mut problems))
            .collect();
        if problems.is_empty() && policies.is_empty() {
            let help = "add a NAME.cel, NAME.wasm or NAME.toml, or start from `callward init`";
            problems.push(Problem::in_file(path, format!("there is no policy in {}", path.display())).with_help(help));
        }
        if !problems.is_empty() {
            return Err(LoadError::new(problems));
        }

        let mut digest = Sha256::new();
        digest.update(found.host_settings.map(|file| file.digest).unwrap_or_default());
        policies.iter().for_each(|policy| digest.update(format!("\0{}\0{}", policy.owner.policy, policy.digest)));
        let revision = hex::encode(digest.finalize()).chars().take(32).collect::<String>().into();
        Ok(Self { revision, settings, index: Index::new(&policies), policies })
    }

    /// The policies that judge this payload, in name order.
    pub(crate) fn matching(&self, payload: &crate::event::Payload) -> Vec<&Policy> {
        let tool = payload.tool.as_ref().filter(|tool| !tool.name().is_empty());
        let candidates =
            self.index.candidates(payload.phase, tool).into_iter().filter_map(|place| self.policies.get(place));
        candidates.filter(|policy| policy.is_for(tool)).collect()
    }
}
