//! Lets a host that is for a few events load only the policies that judge them.
//!
//! A folder loads whole or not at all. So the first such host loads it whole, and leaves a summary
//! in the cache: which files each policy has, and what it applies to. The summary is kept under the
//! digest of every file's [`Stamp`], so a later host finds it only while no file has changed. That
//! host reads and loads the policies that it needs as any other does. If one of those turns out to
//! differ from the summary, it too loads the folder whole.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::SystemTime;

use callward_patterns::tool::{Glob, ToolPattern};
use callward_secrets::Personal;
use serde::{Deserialize, Serialize};

use super::files::FolderFiles;
use super::fingerprint::Stamp;
use super::loader::Loader;
use super::walk::{self, Entry};
use super::{Contents, Expected, Fingerprint, Folder, OwnFiles, Policy, Recipe, Snapshot, draft};
use crate::event::{Phase, Tool};
use crate::id::Revision;
use crate::sandbox::Compiler;
use crate::state::Layer;

/// The files of a host's folders at one moment.
pub(crate) struct Listing {
    folders: Vec<Vec<Entry>>,
    own_files: OwnFiles,
    /// Covers the files, and all else that decides whether the folders load.
    digest: String,
}

#[derive(Serialize, Deserialize)]
struct FolderSummary<'a> {
    revision: &'a str,
    /// The index in the listing of its `callward.toml`, and that file's digest.
    host_settings: Option<(usize, &'a str)>,
    /// The personal data that its log masks, for which any of its policies may ask.
    personal: Vec<Personal>,
    #[serde(borrow)]
    policies: Vec<PolicySummary<'a>>,
}

#[derive(Serialize, Deserialize)]
struct PolicySummary<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    digest: &'a str,
    phases: Vec<Phase>,
    tools: Option<Vec<String>>,
    /// Indices in the listing.
    files: Vec<usize>,
}

impl Listing {
    /// Returns `None` if a file cannot be looked at, or has changed a moment ago.
    pub(crate) fn of(recipe: &Recipe) -> Option<Self> {
        let now = SystemTime::now();
        let own_files = recipe.own_files();
        let mut inputs = Inputs::default();
        (Expected::program(), &recipe.extra, &own_files).hash(&mut inputs);
        let mut folders = Vec::new();
        for folder in recipe.folders() {
            let entries = walk::list(folder);
            (std::path::absolute(folder).ok()?, entries.len()).hash(&mut inputs);
            for entry in &entries {
                let stamp = Stamp::of(entry.metadata.as_ref().ok()?);
                if !stamp.is_settled(now) {
                    return None;
                }
                (entry.path.as_os_str(), stamp).hash(&mut inputs);
            }
            folders.push(entries);
        }
        Some(Self {
            folders,
            own_files,
            digest: blake3::hash(&inputs.0).to_string(),
        })
    }

    /// Loads what the recipe's events need, if the cache has a summary of these files.
    pub(crate) fn load_part(&mut self, recipe: &Recipe, compiler: &Compiler) -> Option<Snapshot> {
        let expected = recipe.expected.as_ref()?;
        let note = compiler.load_note(&self.digest)?;
        let summaries: Vec<FolderSummary> = serde_json::from_slice(&note).ok()?;
        let mut folders = Vec::new();
        let listed = recipe.folders().zip(std::mem::take(&mut self.folders));
        for (index, (path, entries)) in listed.enumerate() {
            let loader = Loader {
                compiler,
                own_files: &self.own_files,
                layer: Layer(u8::try_from(index).ok()?),
                expected: Some(expected),
            };
            let extra = if index == 0 { &*recipe.extra } else { &[] };
            let summary = summaries.get(index)?;
            let contents = summary.load(entries, extra, &loader)?;
            let revision = Revision::of(&hex::decode(summary.revision).ok()?);
            folders.push(Folder::new(path, contents, revision, loader.layer).ok()?);
        }
        let mut folders = folders.into_iter();
        let first = folders.next()?;
        let later = folders.map(Arc::new).collect();
        Some(Snapshot::new(recipe, first, later, &Fingerprint::default()))
    }

    /// Saves the summary of folders that have loaded whole, unless they have changed since this.
    pub(crate) fn summarize(&self, snapshot: &Snapshot, recipe: &Recipe, compiler: &Compiler) {
        let Some(now) = Self::of(recipe).filter(|now| now.digest == self.digest) else {
            return;
        };
        let listed = snapshot.folders().zip(&now.folders);
        let summaries = listed.map(|(folder, entries)| FolderSummary::of(folder, entries));
        if let Ok(note) = serde_json::to_vec(&Vec::from_iter(summaries)) {
            compiler.save_note(&self.digest, &note);
        }
    }
}

impl<'a> FolderSummary<'a> {
    fn of(folder: &'a Folder, entries: &[Entry]) -> Self {
        let paths = entries.iter().map(|entry| &entry.path);
        let indices: HashMap<_, _> = paths.zip(0..).collect();
        // A policy of the runtime's own has no file in the listing.
        let summary = |policy: &'a Arc<Policy>| PolicySummary {
            name: Cow::Borrowed(&policy.owner.policy),
            digest: &policy.digest,
            phases: policy.phases.clone(),
            tools: policy.tool_texts(),
            files: Vec::from_iter(
                policy
                    .paths
                    .iter()
                    .filter_map(|path| indices.get(path).copied()),
            ),
        };
        let host_settings = folder.settings_file.as_ref();
        Self {
            revision: folder.revision.as_str(),
            host_settings: host_settings
                .and_then(|(path, digest)| Some((*indices.get(path)?, digest.as_str()))),
            personal: folder.settings.tenant.personal.clone(),
            policies: folder.policies.iter().map(summary).collect(),
        }
    }

    /// Loads the settings, and each policy that may apply. `None` if any is not as it was.
    fn load(
        &self,
        entries: Vec<Entry>,
        extra: &[(String, String)],
        loader: &Loader,
    ) -> Option<Contents> {
        let expected = loader.expected?;
        let needed = self
            .policies
            .iter()
            .filter(|policy| expected.any(&policy.phases, |tool| policy.may_be_for(tool)));
        let needed: Vec<_> = needed.collect();
        let mut indices = BTreeSet::from_iter(self.host_settings.map(|(index, _)| index));
        indices.extend(needed.iter().flat_map(|policy| &policy.files));
        let entries = entries.into_iter().enumerate();
        let entries =
            entries.filter_map(|(index, entry)| indices.contains(&index).then_some(entry));

        let mut problems = Vec::new();
        let mut files = FolderFiles::read(entries.collect(), &mut problems);
        for (name, toml) in extra {
            if needed.iter().any(|policy| policy.name == *name) {
                files.add_extra(name, toml);
            }
        }
        let drafts = draft::gather(&mut files, &mut problems);
        let mut contents = Contents::load(files.host_settings, drafts, loader, None, &mut problems);
        contents.settings.mask_also(&self.personal);
        let settings_digest = contents.settings_file.as_ref().map(|file| &*file.digest);
        let loaded = contents.policies.iter();
        let loaded = loaded.map(|policy| (&*policy.owner.policy, &*policy.digest));
        let is_as_it_was = problems.is_empty()
            && settings_digest == self.host_settings.map(|(_, digest)| digest)
            && loaded.eq(needed.iter().map(|policy| (&*policy.name, policy.digest)));
        is_as_it_was.then_some(contents)
    }
}

impl PolicySummary<'_> {
    /// It is true whenever the policy is for this tool, and sometimes besides.
    fn may_be_for(&self, tool: Option<&Tool>) -> bool {
        let (Some(patterns), Some(tool)) = (&self.tools, tool) else {
            return true;
        };
        patterns.iter().any(|text| {
            let pattern = ToolPattern::<LiteralStart>::new(text);
            pattern.map_or(true, |pattern| pattern.matches(tool.server(), tool.name()))
        })
    }
}

/// Stands in for a glob, which takes longer to compile than its policy takes to load. It takes each
/// name that starts as the glob does.
struct LiteralStart(String);

impl Glob for LiteralStart {
    fn new(text: &str) -> Result<Self, String> {
        let is_literal = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
        Ok(Self(text.chars().take_while(is_literal).collect()))
    }

    fn matches(&self, name: &str) -> bool {
        name.starts_with(&self.0)
    }
}

/// Collects all that is hashed into it, for a digest that is longer than 64 bits.
#[derive(Default)]
struct Inputs(Vec<u8>);

impl Hasher for Inputs {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}
