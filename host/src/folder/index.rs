//! Finds the policies that may judge an event, without looking at those for other tools.

use std::collections::{BTreeMap, HashMap};

use super::Policy;
use crate::event::{Phase, Tool};

/// Places in the folder's list of policies.
pub(super) struct Index(BTreeMap<Phase, ForPhase>);

#[derive(Default)]
struct ForPhase {
    all: Vec<usize>,
    /// Those with no `tools`, or with a glob.
    for_any_name: Vec<usize>,
    /// Each list holds those too.
    by_name: HashMap<String, Vec<usize>>,
}

impl Index {
    pub(super) fn new(policies: &[std::sync::Arc<Policy>]) -> Self {
        let mut index = BTreeMap::<_, ForPhase>::new();
        for (place, policy) in policies.iter().enumerate() {
            let names: Option<Vec<_>> = policy
                .tools
                .as_ref()
                .and_then(|tools| tools.iter().map(|tool| tool.exact_name()).collect());
            for &phase in &policy.phases {
                let entry = index.entry(phase).or_default();
                entry.all.push(place);
                match &names {
                    Some(names) => names.iter().for_each(|&name| {
                        entry
                            .by_name
                            .entry(name.to_owned())
                            .or_default()
                            .push(place)
                    }),
                    None => entry.for_any_name.push(place),
                }
            }
        }
        for ForPhase {
            for_any_name,
            by_name,
            ..
        } in index.values_mut()
        {
            for places in by_name.values_mut() {
                places.extend(for_any_name.iter());
                places.sort_unstable();
                places.dedup();
            }
        }
        Self(index)
    }

    /// In order, and each once.
    pub(super) fn candidates(&self, phase: Phase, tool: Option<&Tool>) -> &[usize] {
        match (self.0.get(&phase), tool) {
            (None, _) => &[],
            (Some(entry), None) => &entry.all,
            (Some(entry), Some(tool)) => entry
                .by_name
                .get(tool.name())
                .unwrap_or(&entry.for_any_name),
        }
    }
}
