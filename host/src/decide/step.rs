//! One policy's part in a decision.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Serialize, Serializer};
use smol_str::SmolStr;

use crate::fault::Fault;
use crate::folder::Policy;
use crate::mask::Masker;
use crate::sandbox::{NamedRule, Run};
use crate::state::Changes;
use crate::verdict::{Cause, Verdict};

pub(super) const MAX_REASON_BYTES: usize = 4 << 10;
const MAX_OUTPUT_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pass {
    #[default]
    First,
    /// On the final payload, after a later policy replaced the one that this policy saw.
    Second,
    Monitor,
}

/// What one policy said, and what that cost. See [`Decision::steps`](crate::Decision::steps).
#[derive(Clone, Debug, Default, Serialize)]
pub struct Step {
    pub(super) policy: SmolStr,
    pub(super) pass: Pass,
    #[serde(rename = "result", serialize_with = "verdict_or_abstain")]
    pub(super) verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rule: Option<String>,
    /// The rules that the policy named one by one, as it wrote them. Masking leaves only their names, in `rules`.
    #[serde(skip)]
    pub(super) named_rules: Vec<NamedRule>,
    #[serde(skip)]
    rules: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fault: Option<Cause>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) replaced: bool,
    fuel: u64,
    fuel_budget: u64,
    #[serde(rename = "micros", serialize_with = "micros")]
    time: Duration,
    /// Kept out of records, which would grow too fast with it.
    #[serde(skip)]
    output: String,
    /// Whether the policy judged again, in a second pass.
    #[serde(skip)]
    pub(super) superseded: bool,
    /// Whether the policy abstained, and its ASK is only the host's, for lack of facts.
    #[serde(skip)]
    pub(super) stands_for_abstention: bool,
    #[serde(skip)]
    pub(super) changes: Option<Changes>,
}

impl Step {
    pub(super) fn new(
        policy: &Policy,
        pass: Pass,
        Run {
            fuel,
            fuel_budget,
            time,
            output,
            ..
        }: Run,
    ) -> Self {
        Self {
            policy: policy.owner.policy.clone(),
            pass,
            fuel,
            fuel_budget,
            time,
            output,
            ..Self::default()
        }
    }

    /// The one place where a policy's fault becomes a verdict. Failing open takes back no ASK or DENY that it reached.
    pub(super) fn fail(&mut self, fault: Fault, open: bool) {
        self.fault = Some(fault.cause);
        if open && self.verdict >= Some(Verdict::Ask) {
            return;
        }
        (self.verdict, self.rule) = ((!open).then_some(Verdict::Deny), None);
        self.named_rules.clear();
        self.reason = Some(format!(
            "The policy `{}` failed: {}",
            self.policy, fault.message
        ));
    }

    /// The policy judged facts that were cut short, so its silence or its ALLOW rests on too little.
    pub(super) fn ask_for_lack_of_facts(&mut self) {
        if self.verdict < Some(Verdict::Ask) {
            self.stands_for_abstention = self.verdict.is_none();
            self.verdict = Some(Verdict::Ask);
            self.rule = Some("too much to check".to_owned());
            self.named_rules.clear();
            self.reason = Some(format!(
                "This call is too large or complex for the policy `{}` to check it whole.",
                self.policy
            ));
        }
    }

    /// Takes the secrets out of what the policy wrote, and caps it.
    pub(super) fn mask(&mut self, masker: &Masker, policy: Option<&Policy>) {
        if let Some(Cow::Owned(masked)) = self
            .rule
            .as_deref()
            .map(|rule| masker.rule_name(rule, policy))
        {
            self.rule = Some(masked);
        }
        if let Some(Cow::Owned(masked)) = self
            .reason
            .as_deref()
            .map(|reason| masker.policy_text(reason, policy, MAX_REASON_BYTES))
        {
            self.reason = Some(masked);
        }
        self.rules = self
            .named_rules
            .drain(..)
            .map(|rule| masker.rule_name(&rule.name, policy).into_owned())
            .collect();
        if !self.output.is_empty() {
            self.output = masker.message(&self.output, MAX_OUTPUT_BYTES).into_owned();
            tracing::info!(target: "callward::policy", policy = &*self.policy, output = ?self.output);
        }
    }

    pub(crate) fn pass(&self) -> &'static str {
        match self.pass {
            Pass::First => "first",
            Pass::Second => "second",
            Pass::Monitor => "monitor",
        }
    }

    /// The policy's name.
    pub fn policy(&self) -> &str {
        &self.policy
    }

    /// Its verdict, or `None` if it abstained.
    pub fn result(&self) -> Option<Verdict> {
        self.verdict
    }

    /// The rule that decided, or a summary of several.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    /// Each rule that its verdict rests on.
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.rules
            .iter()
            .map(String::as_str)
            .chain(self.rule().filter(|_| self.rules.is_empty()))
    }

    /// Its reason, or what went wrong.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The cause, if it failed.
    pub fn fault(&self) -> Option<Cause> {
        self.fault
    }

    /// Whether the policy is only monitored, so that this step changed nothing.
    pub fn is_monitor(&self) -> bool {
        self.pass == Pass::Monitor
    }

    /// Whether it judged the final payload, having seen an earlier one before.
    pub fn is_second_pass(&self) -> bool {
        self.pass == Pass::Second
    }

    /// Whether it replaced the payload.
    pub fn has_replaced(&self) -> bool {
        self.replaced
    }

    /// The fuel that it used.
    pub fn fuel(&self) -> u64 {
        self.fuel
    }

    /// The fuel that it could have used.
    pub fn fuel_budget(&self) -> u64 {
        self.fuel_budget
    }

    /// How long it took, with the start of its instance if it needed one.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// What it logged or printed, up to 16 KiB.
    pub fn output(&self) -> &str {
        &self.output
    }
}

fn verdict_or_abstain<S: Serializer>(
    verdict: &Option<Verdict>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(verdict.map_or("ABSTAIN", Verdict::as_str))
}

fn micros<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(time.as_micros() as u64)
}
