//! Loads a policies folder, whole or not at all, into a snapshot that never changes.
//!
//! In the order that loading uses them:
//!
//! - [`walk`] lists the files, and [`files`] reads them and groups them by policy.
//! - [`draft`] gives each policy its data files, which [`data`] reads.
//! - [`document`] parses TOML, from which [`host_settings`] and [`settings`] take their values.
//! - [`source`] tells what a policy is written in, from the table in [`language`].
//! - [`loader`] has [`starting`] compile and configure it, which gives a [`Policy`].
//! - [`usage`] checks that what the policies read is provided.
//!
//! A host may have several folders, which [`snapshot`] loads together. A host that is for a few
//! [`expected`] events can load just a part of them, with the help of a [`summary`].
//!
//! Each step adds its mistakes to one list of [`Problem`]s and carries on, so that the operator
//! sees them all at once.

mod data;
mod document;
mod draft;
mod expected;
mod files;
mod fingerprint;
mod host_settings;
mod index;
mod info;
mod language;
mod loader;
mod locations;
mod own_files;
mod policy;
mod problem;
mod settings;
mod snapshot;
mod source;
mod starting;
mod summary;
mod text;
mod usage;
mod walk;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::event::{Payload, Tool};
use crate::fork::DelaysOnDrop;
use crate::id::Revision;
use crate::sandbox::Compiler;
use crate::state::Layer;
use draft::Draft;
pub(crate) use expected::Expected;
use files::{File, FolderFiles};
pub(crate) use fingerprint::Fingerprint;
pub(crate) use host_settings::HostSettings;
use index::Index;
pub use info::{ComponentInfo, PolicyInfo};
use loader::Loader;
pub(crate) use own_files::OwnFiles;
pub(crate) use policy::Policy;
pub use problem::{LoadError, Problem};
pub(crate) use snapshot::{Recipe, Snapshot};
pub(crate) use summary::Listing;

/// One revision of a policies folder, ready to run.
pub(crate) struct Folder {
    pub(crate) layer: Layer,
    /// The digest of all that was loaded.
    pub(crate) revision: Revision,
    /// The digest of its absolute path.
    pub(crate) path_digest: String,
    warnings: Vec<Problem>,
    pub(crate) settings: HostSettings,
    /// The path and the digest of its `callward.toml`.
    settings_file: Option<(PathBuf, String)>,
    /// In name order.
    pub(crate) policies: DelaysOnDrop<Vec<Arc<Policy>>>,
    index: Index,
}

/// What some or all of a folder's files hold.
struct Contents {
    settings: HostSettings,
    settings_file: Option<File>,
    policies: Vec<Arc<Policy>>,
    warnings: Vec<Problem>,
}

impl Contents {
    /// A policy whose files are as they were in `previous` is taken from there, with its instances.
    fn load(
        settings_file: Option<File>,
        drafts: BTreeMap<String, Draft>,
        loader: &Loader,
        previous: Option<&Snapshot>,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let mut settings = HostSettings::read(settings_file.as_ref(), problems);
        let policies = load_policies(drafts, loader, previous, problems);
        let mut warnings = Vec::new();
        for policy in &policies {
            warnings.extend_from_slice(&policy.warnings);
            settings.mask_also(&policy.personal);
        }
        Self {
            settings,
            settings_file,
            policies,
            warnings,
        }
    }
}

impl Folder {
    /// Loads the folder at `path`, and with it the runtime's `extra` policies, each of which is a
    /// name and the text of a settings file.
    ///
    /// `labels` are those that the folders before it set, and its own are added.
    fn load(
        path: &Path,
        extra: &[(String, String)],
        loader: &Loader,
        previous: Option<&Snapshot>,
        labels: &mut usage::Labels,
    ) -> Result<Self, Vec<Problem>> {
        let layer = loader.layer;
        let mut problems = Vec::new();
        let mut files = FolderFiles::read(walk::list(path), &mut problems);
        let has_own_policy = !files.policies.is_empty();
        for (name, toml) in extra {
            if !files.add_extra(name, toml) {
                let message =
                    format!("the name `{name}` is taken by one of the runtime's own policies");
                problems.push(Problem::in_file(path, message));
            }
        }
        let drafts = draft::gather(&mut files, &mut problems);
        // A later folder's `default` is of use by itself.
        let has_later_settings = !layer.is_first() && files.host_settings.is_some();
        if problems.is_empty() && !has_own_policy && !has_later_settings {
            problems.push(files::no_policy(path));
        }
        let mut contents =
            Contents::load(files.host_settings, drafts, loader, previous, &mut problems);

        let Contents {
            settings,
            settings_file,
            policies,
            warnings,
        } = &mut contents;
        // A policy that did not load may be the one that sets a label.
        let mut doubts = Vec::new();
        if problems.is_empty() {
            let findings = usage::check(policies, settings, labels);
            warnings.extend(findings.warnings);
            doubts = findings.doubts;
        }
        if settings.is_strict {
            problems.extend(warnings.drain(..).map(Problem::made_strict));
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        warnings.extend(doubts);
        // The folder may be used alone too, so these are no mistakes, and `strict` lets them by.
        if !layer.is_first()
            && let Some(file) = settings_file
        {
            warnings.extend(settings.only_for_first_folder(&file.path));
        }
        let revision = revision(settings_file.as_ref(), policies);
        Self::new(path, contents, revision, layer)
    }

    fn new(
        path: &Path,
        contents: Contents,
        revision: Revision,
        layer: Layer,
    ) -> Result<Self, Vec<Problem>> {
        Ok(Self {
            layer,
            revision,
            path_digest: path_digest(path)?,
            warnings: contents.warnings,
            settings: contents.settings,
            settings_file: contents.settings_file.map(|file| (file.path, file.digest)),
            index: Index::new(&contents.policies),
            policies: DelaysOnDrop::new(contents.policies),
        })
    }

    /// The policy with this name.
    fn policy(&self, name: &str) -> Option<&Arc<Policy>> {
        let index = self
            .policies
            .binary_search_by_key(&name, |policy| &policy.owner.policy)
            .ok()?;
        self.policies.get(index)
    }

    /// The policies that judge this payload, in name order.
    pub(crate) fn matching(&self, payload: &Payload) -> Vec<&Policy> {
        let tool = known_tool(payload);
        self.index
            .candidates(payload.phase, tool)
            .iter()
            .filter_map(|&index| self.policies.get(index))
            .filter(|policy| policy.is_for(tool))
            .map(Arc::as_ref)
            .collect()
    }
}

/// An empty name means that the tool is not known, so no policy can be ruled out by it.
fn known_tool(payload: &Payload) -> Option<&Tool> {
    payload.tool.as_ref().filter(|tool| !tool.name().is_empty())
}

/// Loads the policies in name order. One that fails is left out, and adds to `problems`.
fn load_policies(
    drafts: BTreeMap<String, Draft>,
    loader: &Loader,
    previous: Option<&Snapshot>,
    problems: &mut Vec<Problem>,
) -> Vec<Arc<Policy>> {
    let mut policies = Vec::new();
    for (name, draft) in drafts {
        let full_name = loader.layer.qualify(&name);
        if let Some((folder, loaded)) = previous.and_then(|snapshot| snapshot.policy(&full_name))
            && folder.layer == loader.layer
            && loaded.files == draft.files.digests()
        {
            policies.push(Arc::clone(loaded));
        } else if let Some(policy) = loader.load(&name, draft, problems) {
            policies.push(Arc::new(policy));
        }
    }
    policies
}

/// Digests the host's settings, and each policy's name and digest. Revisions are stored and
/// compared, so this must go on giving the same result for the same files.
fn revision(host_settings: Option<&File>, policies: &[Arc<Policy>]) -> Revision {
    let mut digest = Sha256::new();
    if let Some(file) = host_settings {
        digest.update(&file.digest);
    }
    for policy in policies {
        digest.update(format!("\0{}\0{}", policy.owner.policy, policy.digest));
    }
    Revision::of(&digest.finalize())
}

fn path_digest(path: &Path) -> Result<String, Vec<Problem>> {
    let absolute = std::path::absolute(path)
        .map_err(|error| vec![Problem::in_file(path, error.to_string())])?;
    // Rebuilding the path from its components drops a trailing slash.
    let normalized: PathBuf = absolute.components().collect();
    Ok(Compiler::digest(normalized.as_os_str().as_encoded_bytes()))
}
