//! One decision, with what each policy said. It is made from a record, or from a dry run.

use serde_json::Value;

use super::payload::{self, Part};
use crate::io::facts;
use crate::recorded::DecisionRecord;

pub(crate) struct Explanation<'a> {
    pub(crate) decision: DecisionRecord<'a>,
    pub(crate) request: Vec<Part>,
    pub(crate) payload: Vec<Part>,
    pub(crate) facts: Vec<facts::Line<'a>>,
    /// The context, state and labels, each under its title.
    pub(crate) sections: Vec<(&'static str, String)>,
}

impl<'a> Explanation<'a> {
    pub(crate) fn of(json: &'a Value) -> Self {
        let decision = DecisionRecord::read(json);
        let mut sections = Vec::new();
        for (title, value) in [
            ("Context", decision.context),
            ("State that was read", decision.state),
            ("Labels that were read", decision.labels),
        ] {
            if let Some(value) = value {
                sections.push((title, format!("{value:#}")));
            }
        }
        Self {
            request: decision
                .request_data
                .map(payload::parts)
                .unwrap_or_default(),
            payload: decision.data.map(payload::parts).unwrap_or_default(),
            facts: decision.facts.map(facts::lines).unwrap_or_default(),
            sections,
            decision,
        }
    }

    /// What to bear in mind about how the payload was recorded.
    pub(crate) fn cautions(&self) -> Vec<&'static str> {
        let in_words = |doubt| match doubt {
            "masked" => "Secrets are masked.",
            "cut" => "A long value was cut to an excerpt.",
            _ => "A policy changed the payload, and this is the final one.",
        };
        self.decision.doubts().into_iter().map(in_words).collect()
    }
}
