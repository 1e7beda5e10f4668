//! A decision's record, read back as the event that it was about.

use std::time::SystemTime;

use callward::{Cause, Verdict};
use serde_json::{Map, Value, json};

pub(crate) struct Recorded<'a>(&'a Value);

/// What the policies said, before any person's answer.
pub(crate) fn policies_verdict(result: Verdict, cause: Cause) -> Verdict {
    let was_asked = matches!(
        cause,
        Cause::Approved
            | Cause::Rejected
            | Cause::NoApprover
            | Cause::ApprovalExpired
            | Cause::Undelivered
    );
    if was_asked { Verdict::Ask } else { result }
}

impl<'a> Recorded<'a> {
    /// `None` for a record of another kind.
    pub(crate) fn of(record: &'a Value) -> Option<Self> {
        Some(Self(record)).filter(|record| record.text("kind") == "decision")
    }

    pub(crate) fn get(&self, key: &str) -> &'a Value {
        self.0.get(key).unwrap_or(&Value::Null)
    }

    pub(crate) fn text(&self, key: &str) -> &'a str {
        self.get(key).as_str().unwrap_or_default()
    }

    pub(crate) fn time(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(self.text("time")).ok()
    }

    /// `None` for a refusal, which was not the policies' doing.
    pub(crate) fn verdict(&self) -> Option<Verdict> {
        let cause = self
            .text("cause")
            .parse()
            .ok()
            .filter(|cause| *cause != Cause::Refused)?;
        Some(policies_verdict(self.text("result").parse().ok()?, cause))
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = Recorded<'a>> {
        self.get("policies")
            .as_array()
            .into_iter()
            .flatten()
            .map(Recorded)
    }

    /// `policy:rule`, the policy alone, or else the cause.
    pub(crate) fn rule(&self) -> String {
        rule_name(
            self.get("policy").as_str(),
            self.get("rule").as_str(),
            self.text("cause"),
        )
    }

    /// `server/name`, or the name alone. Empty outside the tool phases.
    pub(crate) fn tool(&self) -> String {
        let tool = Recorded(self.get("tool"));
        [tool.text("server"), tool.text("name")]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("/")
    }

    /// Why what a policy sees of it now may not be what it saw then.
    pub(crate) fn doubts(&self) -> Vec<&'static str> {
        let was_replaced = self
            .steps()
            .any(|step| *step.get("replaced") == true && step.text("pass") != "monitor");
        let all = [
            (*self.get("masked") == true, "masked"),
            (*self.get("cut") == true, "cut"),
            (was_replaced, "replaced"),
        ];
        all.into_iter()
            .filter_map(|(holds, doubt)| holds.then_some(doubt))
            .collect()
    }

    /// `None` if its payload was unreadable or was cut.
    pub(crate) fn event(&self) -> Option<Value> {
        let is_whole = |key| self.get(key).get("$cut").is_none();
        let keys = ["type", "call_id", "data", "request_data", "context"]
            .into_iter()
            .filter(|key| !self.get(key).is_null());
        let mut event: Map<_, _> = keys
            .map(|key| (key.to_owned(), self.get(key).clone()))
            .collect();
        let tool = Recorded(self.get("tool"));
        if self.text("type") == "tool_result"
            && !event.contains_key("request_data")
            && !tool.text("name").is_empty()
        {
            let server = Some(tool.text("server")).filter(|server| !server.is_empty());
            event.insert(
                "target".to_owned(),
                json!(
                    server
                        .map(|server| format!("mcp__{server}__"))
                        .unwrap_or_default()
                        + tool.text("name")
                ),
            );
        }
        (event.contains_key("data") && is_whole("data") && is_whole("request_data"))
            .then(|| event.into())
    }

    /// One policy's state, or with `None` the labels, if they were read and kept whole.
    pub(crate) fn state(&self, policy: Option<&str>) -> Option<&'a Value> {
        let kept = policy.map_or(Some(self.get("labels")), |policy| {
            self.get("state").get(policy)
        });
        kept.filter(|kept| kept.is_object() && kept.get("$cut").is_none())
    }
}

pub(crate) fn rule_name(policy: Option<&str>, rule: Option<&str>, cause: &str) -> String {
    match (policy, rule) {
        (Some(policy), Some(rule)) => format!("{policy}:{rule}"),
        (Some(policy), None) => policy.to_owned(),
        (None, _) => format!("({cause})"),
    }
}
