//! One policy's part in a decision, as callers and records see it.

use std::time::Duration;

use serde::{Serialize, Serializer};
use smol_str::SmolStr;

use super::judgement::{Judgement, Pass};
use crate::mask::Masker;
use crate::verdict::{Cause, Verdict};

const MAX_OUTPUT_BYTES: usize = 16 << 10;

/// What one policy said about an event, and what that cost. Secrets are masked in all its text.
///
/// [`Decision::steps`](crate::Decision::steps) lists them. A step serialises as an entry of
/// `policies` in the decision's record.
///
/// ```
/// use callward::{Event, Host, Turn, Verdict};
/// use serde_json::json;
///
/// # let folder = tempfile::tempdir()?;
/// # std::fs::write(folder.path().join("no.cel"), r#"{"result": "DENY"}"#)?;
/// # let host = Host::load(&folder)?;
/// let decision = host.evaluate(&Event::tool_call(&Turn::interactive("s1"), "pay", json!({})));
/// let step = &decision.steps()[0];
/// assert_eq!((step.policy(), step.result()), ("no", Some(Verdict::Deny)));
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize)]
pub struct Step {
    policy: SmolStr,
    pass: Pass,
    #[serde(rename = "result", serialize_with = "verdict_or_abstain")]
    verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    #[serde(skip)]
    named_rules: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<Cause>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    replaced: bool,
    #[serde(skip)]
    has_lacked_facts: bool,
    fuel: u64,
    fuel_budget: u64,
    #[serde(rename = "micros", serialize_with = "micros")]
    time: Duration,
    /// Kept out of records, which would grow too fast with it.
    #[serde(skip)]
    output: String,
}

impl Step {
    /// Masks and shortens what the policy wrote, and passes what it logged on to `tracing`.
    pub(super) fn of(judgement: Judgement, masker: &Masker) -> Self {
        let mut output = String::new();
        if !judgement.output.is_empty() {
            output = masker
                .message(&judgement.output, MAX_OUTPUT_BYTES)
                .into_owned();
            let policy = judgement.policy_name();
            tracing::info!(target: "callward::policy", policy, output = ?output);
        }
        let mask_rule = |rule: &str| judgement.masked_rule(rule, masker);
        let mask_reason = |reason: &str| judgement.masked_reason(reason, masker);
        let named_rules = judgement.named_rules.iter();
        Self {
            policy: judgement.policy.owner.policy.clone(),
            pass: judgement.pass,
            verdict: judgement.verdict,
            rule: judgement.rule.as_deref().map(mask_rule),
            named_rules: named_rules.map(|rule| mask_rule(&rule.name)).collect(),
            reason: judgement.reason.as_deref().map(mask_reason),
            fault: judgement.fault,
            replaced: judgement.has_replaced,
            has_lacked_facts: judgement.has_lacked_facts,
            fuel: judgement.cost.fuel,
            fuel_budget: judgement.cost.fuel_budget,
            time: judgement.cost.time,
            output,
        }
    }

    /// Returns the policy's name: its path in the folder, without the file's ending.
    pub fn policy(&self) -> &str {
        &self.policy
    }

    /// Returns the policy's verdict, or `None` if it abstained.
    pub fn result(&self) -> Option<Verdict> {
        self.verdict
    }

    /// Returns the rule that decided, or a summary of several, if the policy named any.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    /// Returns each rule that the verdict rests on.
    ///
    /// That is just [`rule`](Self::rule), unless the policy named several one by one.
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        let rules = if self.named_rules.is_empty() {
            self.rule.as_slice()
        } else {
            &self.named_rules
        };
        rules.iter().map(String::as_str)
    }

    /// Returns the policy's reason or, if it failed, what went wrong.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// Returns how the policy failed, or `None` if it did not.
    pub fn fault(&self) -> Option<Cause> {
        self.fault
    }

    /// Returns whether the policy is only monitored, so that this step did not affect the decision.
    pub fn is_monitor(&self) -> bool {
        self.pass == Pass::Monitor
    }

    /// Returns whether the policy ran again here, because a later policy replaced the payload.
    pub fn is_second_pass(&self) -> bool {
        self.pass == Pass::Second
    }

    /// Returns whether the policy replaced the payload.
    pub fn has_replaced(&self) -> bool {
        self.replaced
    }

    /// Returns whether the policy read the facts of a tool that has none, because the catalogue
    /// does not describe it.
    pub fn has_lacked_facts(&self) -> bool {
        self.has_lacked_facts
    }

    /// Returns the fuel that the policy used: about one unit for each WebAssembly instruction.
    pub fn fuel(&self) -> u64 {
        self.fuel
    }

    /// Returns the most fuel that the policy could have used on this event.
    pub fn fuel_budget(&self) -> u64 {
        self.fuel_budget
    }

    /// Returns how long the policy took, with the start of its instance if it needed a new one.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// Returns what the policy logged or printed, up to 16 KiB.
    pub fn output(&self) -> &str {
        &self.output
    }
}

fn verdict_or_abstain<S: Serializer>(
    verdict: &Option<Verdict>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(Verdict::name_or_abstain(*verdict))
}

fn micros<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(u64::try_from(time.as_micros()).unwrap_or(u64::MAX))
}
