//! Loads a policies folder, whole or not at all, into a snapshot that never changes.

mod document;
mod files;
mod fingerprint;
mod host_settings;
mod index;
mod info;
mod policy;
mod problem;
mod settings;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::fork::DelaysOnDrop;
use crate::id::Revision;
use crate::sandbox::Compiler;
pub(crate) use fingerprint::Fingerprint;
pub(crate) use host_settings::HostSettings;
use index::Index;
pub use info::{ComponentInfo, PolicyInfo};
pub(crate) use policy::Policy;
pub use problem::{LoadError, Problem};

pub(crate) struct Folder {
    /// The digest of all that was loaded.
    pub(crate) revision: Revision,
    /// The digest of its absolute path.
    pub(crate) path_digest: String,
    pub(crate) warnings: Vec<Problem>,
    pub(crate) settings: HostSettings,
    /// In name order.
    pub(crate) policies: DelaysOnDrop<Vec<Arc<Policy>>>,
    #[cfg_attr(not(feature = "watch"), allow(dead_code))]
    pub(crate) files: Fingerprint,
    index: Index,
}

impl Folder {
    /// A policy whose files are as they were in `previous` is taken from there, with its instances.
    pub(crate) fn load(
        path: &Path,
        extra: &[(String, String)],
        compiler: &Compiler,
        previous: Option<&Self>,
        files: &Fingerprint,
    ) -> Result<Self, LoadError> {
        let mut problems = Vec::new();
        let mut found = files::read(path, &mut problems);
        if problems.is_empty() && found.policies.is_empty() {
            let help = "add a NAME.cel, NAME.wasm or NAME.toml, or start from `callward init`";
            problems.push(
                Problem::in_file(path, format!("there is no policy in {}", path.display()))
                    .with_help(help),
            );
        }
        for (name, toml) in extra {
            if found
                .policies
                .insert(name.clone(), files::PolicyFiles::of_text(name, toml))
                .is_some()
            {
                problems.push(Problem::in_file(
                    path,
                    format!("the name `{name}` is taken by one of the runtime's own policies"),
                ));
            }
        }
        let mut settings = HostSettings::read(found.host_settings.as_ref(), &mut problems);
        let load = |(name, files): (&String, &files::PolicyFiles)| {
            let unchanged = previous
                .and_then(|previous| previous.policy(name))
                .filter(|old| old.files == files.digests());
            unchanged
                .cloned()
                .or_else(|| Policy::load(name, files, compiler, &mut problems).map(Arc::new))
        };
        let policies: Vec<_> = found.policies.iter().filter_map(load).collect();
        let mut warnings: Vec<_> = policies
            .iter()
            .flat_map(|policy| policy.warnings.iter().cloned())
            .collect();
        if settings.is_strict {
            problems.extend(warnings.drain(..).map(Problem::made_strict));
        }
        if !problems.is_empty() {
            return Err(LoadError::new(problems));
        }

        for kind in policies.iter().flat_map(|policy| &policy.personal) {
            if !settings.tenant.personal.contains(kind) {
                settings.tenant.personal.push(*kind);
            }
        }

        let mut digest = Sha256::new();
        digest.update(
            found
                .host_settings
                .map(|file| file.digest)
                .unwrap_or_default(),
        );
        policies.iter().for_each(|policy| {
            digest.update(format!("\0{}\0{}", policy.owner.policy, policy.digest))
        });
        let revision = Revision::of(&digest.finalize());
        let place = std::path::absolute(path)
            .map_err(|error| LoadError::new(vec![Problem::in_file(path, error.to_string())]))?;
        let path_digest = Compiler::digest(
            place
                .components()
                .collect::<PathBuf>()
                .as_os_str()
                .as_encoded_bytes(),
        );
        Ok(Self {
            revision,
            path_digest,
            warnings,
            settings,
            index: Index::new(&policies),
            policies: DelaysOnDrop::new(policies),
            files: files.clone(),
        })
    }

    pub(crate) fn policy(&self, name: &str) -> Option<&Arc<Policy>> {
        self.policies.get(
            self.policies
                .binary_search_by_key(&name, |policy| &policy.owner.policy)
                .ok()?,
        )
    }

    /// The policies that judge this payload, in name order.
    pub(crate) fn matching(&self, payload: &crate::event::Payload) -> Vec<&Policy> {
        let tool = payload.tool.as_ref().filter(|tool| !tool.name().is_empty());
        let candidates = self
            .index
            .candidates(payload.phase, tool)
            .iter()
            .filter_map(|&place| self.policies.get(place));
        candidates
            .filter(|policy| policy.is_for(tool))
            .map(Arc::as_ref)
            .collect()
    }
}
