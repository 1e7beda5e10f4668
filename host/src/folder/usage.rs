//! Warns of a policy that reads what nothing in its folder provides: a label that no policy sets,
//! or the facts of tools that the catalogue does not describe.
//!
//! An interpreter says what its policy uses by notes among its warnings. Their other end is
//! `policies/builtin/languages/src/notes.rs`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::problem::nearest;
use super::source::{Definition, Source};
use super::{HostSettings, Policy, Problem};
use crate::sandbox::ConfigProblem;

const LABEL_HELP: &str = "if the runtime gives it, list it under `labels` in callward.toml";

/// What one policy uses, as far as is known at load.
#[derive(Default)]
pub(super) struct Usage {
    /// Each label that it reads, and the warning for one that nothing sets.
    reads_labels: Vec<(String, Problem)>,
    sets: Labels,
    /// The warning for tools that have no facts, if it reads facts and is limited to certain tools.
    reads_facts: Option<Problem>,
}

/// The labels that may be set.
#[derive(Clone, Default)]
pub(super) struct Labels {
    names: BTreeSet<String>,
    /// Whether some names are computed, so that any label may be set.
    has_unknown: bool,
}

impl Usage {
    /// Takes the notes out of the warnings that a policy gave.
    pub(super) fn take(
        warnings: &mut Vec<ConfigProblem>,
        definition: &Definition,
        source: &Source,
    ) -> Self {
        let mut usage = Self::default();
        let granted = definition.settings.labels.iter().flatten();
        usage.sets.names.extend(granted.cloned());
        if matches!(source, Source::Text { .. } | Source::Rules(_)) {
            let all = std::mem::take(warnings).into_iter();
            warnings.extend(all.filter_map(|each| usage.unless_a_note(each, definition, source)));
        }
        usage
    }

    fn unless_a_note(
        &mut self,
        mut warning: ConfigProblem,
        definition: &Definition,
        source: &Source,
    ) -> Option<ConfigProblem> {
        if let Some(pointer) = warning.pointer.strip_prefix("/reads-label") {
            warning.pointer = pointer.to_owned();
            let message = format!("no policy sets the label `{}`", warning.message);
            let name = std::mem::replace(&mut warning.message, message);
            self.reads_labels
                .push((name, definition.locate(source, warning)));
            return None;
        }
        match warning.pointer.as_str() {
            "/sets-label" => self.sets.names.extend([warning.message]),
            "/sets-any-label" => self.sets.has_unknown = true,
            "/reads-facts" => {
                let message = "this policy reads the facts, and none of these tools has any";
                let help = "say what their arguments hold, under [tools.NAME] in callward.toml";
                self.reads_facts = Some(definition.document.problem("/tools", None, message, help));
            }
            _ => return Some(warning),
        }
        None
    }
}

/// The warnings about a whole folder.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) warnings: Vec<Problem>,
    /// Those that `strict` lets by, since a runtime may give any label.
    pub(super) doubts: Vec<Problem>,
}

/// `labels` are those that the folders before this one set. This one's are added.
pub(super) fn check(
    policies: &[Arc<Policy>],
    settings: &HostSettings,
    labels: &mut Labels,
) -> Findings {
    labels.names.extend(settings.runtime_labels.iter().cloned());
    for policy in policies {
        labels.names.extend(policy.usage.sets.names.iter().cloned());
        labels.has_unknown |= policy.usage.sets.has_unknown;
    }
    let names: Vec<_> = labels.names.iter().map(String::as_str).collect();

    let mut findings = Findings::default();
    for policy in policies {
        for (name, warning) in &policy.usage.reads_labels {
            if labels.has_unknown || labels.names.contains(name) {
                continue;
            }
            let warning = warning.clone();
            match nearest(name, &names) {
                Some(near) => {
                    let help = format!("did you mean `{near}`? Or, {LABEL_HELP}");
                    findings.warnings.push(warning.with_help(help));
                }
                None => findings.doubts.push(warning.with_help(LABEL_HELP)),
            }
        }
        if let (Some(warning), Some(tools)) = (&policy.usage.reads_facts, &policy.tools)
            && !tools
                .iter()
                .any(|tool| settings.catalogue.may_describe(tool))
        {
            findings.warnings.push(warning.clone());
        }
    }
    findings
}
