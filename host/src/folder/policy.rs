//! A loaded policy.

use std::path::PathBuf;
use std::sync::Arc;

use callward_secrets::Personal;

use super::Problem;
use super::usage::Usage;
use crate::event::{Phase, Tool, ToolPattern};
use crate::fault::Fault;
use crate::mask::OperatorText;
use crate::sandbox::{Description, Sandbox};
use crate::state::{Keeping, Owner};
use crate::view::{PolicyView, Spelling, View};

/// A configured component, with the settings that say when it runs and what it may do.
pub(crate) struct Policy {
    /// Its name, and whose state it keeps.
    pub(crate) owner: Owner,
    pub(crate) keeping: Keeping,
    /// The phases that it judges.
    pub(crate) phases: Vec<Phase>,
    /// The tools that it judges. `None` means all of them.
    pub(super) tools: Option<Vec<ToolPattern>>,
    /// The phases in which its fault is an abstention, and not a DENY.
    pub(crate) fail_open: Vec<Phase>,
    /// Whether its verdicts are only recorded.
    pub(crate) is_monitor: bool,
    /// Whether it may replace the payload.
    pub(crate) may_rewrite: bool,
    /// The labels that it may set. `None` means any.
    pub(crate) labels: Option<Vec<String>>,
    pub(crate) sandbox: Sandbox,
    /// The names of the rules that it declared when it was configured.
    pub(super) rules: Vec<String>,
    pub(super) warnings: Vec<Problem>,
    pub(super) usage: Usage,
    /// The personal data that it looks for, if it is the `secrets` built-in. The log masks these
    /// kinds too, so that it does not keep what the policy stops.
    pub(super) personal: Vec<Personal>,
    /// Its configuration as JSON, without its data files. Those may list passwords, so a secret
    /// that is found in one is still masked.
    pub(super) written_config: String,
    pub(super) description: Description,
    /// Where its files are.
    pub(super) paths: Vec<PathBuf>,
    /// What it was loaded from: see [`PolicyFiles::digests`](super::files::PolicyFiles::digests).
    pub(crate) files: String,
    /// The digest of its files and its component.
    pub(super) digest: String,
}

impl Policy {
    /// The event as this policy sees it. It fails if the event lacks the policy's `state_key`.
    pub(crate) fn view(&self, view: &Arc<View>, spelling: Spelling) -> Result<PolicyView, Fault> {
        let mut own = PolicyView::new(Arc::clone(view), self.owner.clone(), spelling);
        if let Some(pointer) = &self.keeping.key {
            own.choose_state(pointer)?;
        }
        Ok(own)
    }

    /// Its `tools` setting, as it is written.
    pub(super) fn tool_texts(&self) -> Option<Vec<String>> {
        let patterns = self.tools.as_ref()?.iter();
        Some(patterns.map(|pattern| pattern.text.clone()).collect())
    }

    /// Whether its `tools` setting admits this tool.
    pub(super) fn is_for(&self, tool: Option<&Tool>) -> bool {
        admits(self.tools.as_deref(), tool)
    }
}

/// Whether a `tools` setting admits this tool. With no tool, it rules nothing out.
pub(super) fn admits(patterns: Option<&[ToolPattern]>, tool: Option<&Tool>) -> bool {
    match (patterns, tool) {
        (Some(patterns), Some(tool)) => patterns.iter().any(|pattern| pattern.matches(tool)),
        _ => true,
    }
}

impl OperatorText for Policy {
    fn has_text(&self, text: &str) -> bool {
        self.written_config.contains(text) || self.rules.iter().any(|rule| rule.contains(text))
    }

    fn declares(&self, rule: &str) -> bool {
        self.rules.iter().any(|declared| declared == rule)
    }
}
