//! Loads one policy from its files.

use super::draft::Draft;
use super::settings::{Mode, Settings};
use super::source::{Definition, Problems, Source};
use super::starting::Starting;
use super::usage::Usage;
use super::{Expected, OwnFiles, Policy, Problem};
use crate::sandbox::{Compiler, Isolation, Terms};
use crate::state::{KeyPointer, Layer, Owner};

/// Loads the policies of one folder.
pub(super) struct Loader<'a> {
    pub(super) compiler: &'a Compiler,
    pub(super) own_files: &'a OwnFiles,
    pub(super) layer: Layer,
    /// Set if the host judges only certain events.
    pub(super) expected: Option<&'a Expected>,
}

impl Loader<'_> {
    /// Loads a policy, and adds its mistakes to `problems`.
    ///
    /// Loading goes on past a bad setting to find further mistakes. So a policy may be returned
    /// even though problems were added, and it must not then be used.
    pub(super) fn load(
        &self,
        name: &str,
        draft: Draft,
        problems: &mut Vec<Problem>,
    ) -> Option<Policy> {
        let files = &draft.files;
        // A policy has no file only if none could be read, which has been reported.
        let main_file = files.main()?;
        let mut document = match draft.document {
            Ok(document) => document,
            Err(problem) => {
                problems.push(problem);
                return None;
            }
        };
        // Without one of its data files, the policy would seem to have mistakes that it has not.
        let lacks_data = document.has("/data") && !document.problems.is_empty();
        let settings = Settings::read(&mut document);
        if lacks_data {
            problems.append(&mut document.problems);
            return None;
        }
        let definition = Definition {
            name,
            files,
            path: &main_file.path,
            document: &document,
            settings: &settings,
        };
        let policy = match build(&definition, self) {
            Ok(policy) => Some(policy),
            Err(found) => {
                problems.extend(found);
                None
            }
        };
        problems.append(&mut document.problems);
        policy
    }
}

fn build(definition: &Definition, loader: &Loader) -> Result<Policy, Problems> {
    let settings = definition.settings;
    let source = definition.source()?;
    let trust = Trust::of(&source, settings);
    let starting = Starting {
        definition,
        source: &source,
        loader,
        terms: Terms {
            limits: settings.limits,
            isolation: trust.isolation,
            settings: &settings.shown,
        },
    };
    let (sandbox, mut report) = starting.start()?;

    let files = definition.files.digests();
    Ok(Policy {
        owner: Owner {
            policy: loader.layer.qualify(definition.name),
            scope: settings.state,
            layer: loader.layer,
            state_key: None,
            is_key_secret: settings
                .keeping
                .key
                .as_ref()
                .is_some_and(KeyPointer::is_to_a_secret),
        },
        keeping: settings.keeping.clone(),
        phases: report.phases,
        tools: settings.tools.clone(),
        fail_open: settings.fail_open.clone(),
        is_monitor: settings.mode == Mode::Monitor,
        may_rewrite: trust.may_rewrite,
        labels: trust.labels,
        sandbox,
        rules: report.rules,
        usage: Usage::take(&mut report.warnings, definition, &source),
        warnings: definition.locate_all(&source, report.warnings),
        personal: report.personal,
        written_config: report.written_config,
        digest: Compiler::digest(format!("{} {files}", report.description.digest).as_bytes()),
        description: report.description,
        paths: definition.files.paths(),
        files,
    })
}

/// The settings whose defaults depend on whose code runs.
struct Trust {
    isolation: Isolation,
    may_rewrite: bool,
    /// `None` means any label.
    labels: Option<Vec<String>>,
}

impl Trust {
    const FULL: Self = Self {
        isolation: Isolation::Reuse,
        may_rewrite: true,
        labels: None,
    };
    const NONE: Self = Self {
        isolation: Isolation::Fresh,
        may_rewrite: false,
        labels: Some(Vec::new()),
    };

    fn of(source: &Source, settings: &Settings) -> Self {
        let default = if source.is_trusted() {
            Self::FULL
        } else {
            Self::NONE
        };
        Self {
            isolation: settings.isolation.unwrap_or(default.isolation),
            may_rewrite: settings.rewrite.unwrap_or(default.may_rewrite),
            labels: settings.labels.clone().or(default.labels),
        }
    }
}
