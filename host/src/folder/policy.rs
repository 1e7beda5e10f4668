//! A loaded policy.

use std::sync::Arc;

use callward_secrets::Personal;

use super::Problem;
use super::usage::Usage;
use crate::event::{Phase, Tool, ToolPattern};
use crate::fault::Fault;
use crate::mask::OperatorText;
use crate::sandbox::{Compiled, Description, Sandbox};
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
    /// Its configuration as JSON, if data files were added to that. A data file may list passwords,
    /// so a secret that is found in one is still masked.
    pub(super) config_without_data: Option<String>,
    pub(super) description: Description,
    pub(super) compiled: Arc<Compiled>,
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

    /// Whether its `tools` setting admits this tool. With no tool, it rules nothing out.
    pub(super) fn is_for(&self, tool: Option<&Tool>) -> bool {
        match (&self.tools, tool) {
            (Some(patterns), Some(tool)) => patterns.iter().any(|pattern| pattern.matches(tool)),
            _ => true,
        }
    }
}

impl OperatorText for Policy {
    fn has_text(&self, text: &str) -> bool {
        let written = self.config_without_data.as_deref();
        written.unwrap_or(self.sandbox.config()).contains(text)
            || self.rules.iter().any(|rule| rule.contains(text))
    }

    fn declares(&self, rule: &str) -> bool {
        self.rules.iter().any(|declared| declared == rule)
    }
}
