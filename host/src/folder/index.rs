//! Finds the policies that may judge an event, without looking at those for other tools.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::Policy;
use crate::event::{Phase, Tool};

/// Indices into the folder's list of policies, by phase and by tool.
pub(super) struct Index(BTreeMap<Phase, PhaseIndex>);

/// The policies that judge one phase.
#[derive(Default)]
struct PhaseIndex {
    all: Vec<usize>,
    /// Those that could match any name, because they have no `tools` or have a glob there.
    for_any_name: Vec<usize>,
    /// For each name in some policy's `tools`: those that list it, and all of `for_any_name`.
    by_name: HashMap<String, Vec<usize>>,
}

impl Index {
    pub(super) fn new(policies: &[Arc<Policy>]) -> Self {
        let mut phases = BTreeMap::<Phase, PhaseIndex>::new();
        for (index, policy) in policies.iter().enumerate() {
            for &phase in &policy.phases {
                phases.entry(phase).or_default().add(index, policy);
            }
        }
        for phase_index in phases.values_mut() {
            phase_index.finish();
        }
        Self(phases)
    }

    /// The indices of the policies that may match, in order and each once.
    pub(super) fn candidates(&self, phase: Phase, tool: Option<&Tool>) -> &[usize] {
        let Some(policies) = self.0.get(&phase) else {
            return &[];
        };
        let Some(tool) = tool else {
            return &policies.all;
        };
        policies
            .by_name
            .get(tool.name())
            .unwrap_or(&policies.for_any_name)
    }
}

impl PhaseIndex {
    fn add(&mut self, index: usize, policy: &Policy) {
        self.all.push(index);
        let Some(names) = exact_names(policy) else {
            self.for_any_name.push(index);
            return;
        };
        for name in names {
            self.by_name.entry(name.to_owned()).or_default().push(index);
        }
    }

    /// Merges `for_any_name` into each name's list, so that an event needs only one lookup.
    fn finish(&mut self) {
        for indices in self.by_name.values_mut() {
            indices.extend(&self.for_any_name);
            indices.sort_unstable();
            indices.dedup();
        }
    }
}

/// The names of the tools that a policy judges, or `None` if they cannot be listed.
fn exact_names(policy: &Policy) -> Option<Vec<&str>> {
    let patterns = policy.tools.as_ref()?;
    patterns.iter().map(|tool| tool.exact_name()).collect()
}
