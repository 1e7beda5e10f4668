//! The records of the audit log as typed values. Only this module knows the keys of their JSON.
//!
//! Records are read from their JSON, and not from a [`callward::Record`], because `replay` also
//! takes an export. They are not deserialised with serde for two reasons: one damaged field must
//! not hide the rest of its record, and a payload is borrowed as it stands, never parsed again.

pub(crate) mod outline;
pub(crate) mod stats;
pub(crate) mod summary;

use std::time::SystemTime;

use callward::{Cause, Verdict};
use serde_json::{Map, Value};

use crate::io::gist::Gist;
use crate::io::terminal;

/// The key of the object that stands in for a value that was too long to record.
const CUT_MARK: &str = "$cut";
/// The fields of a decision's record that are fields of its event too.
const EVENT_KEYS: [&str; 5] = ["type", "call_id", "data", "request_data", "context"];

/// A record of the kind `decision`. A text that the record lacks is empty.
pub(crate) struct DecisionRecord<'a> {
    json: &'a Value,
    pub(crate) id: &'a str,
    pub(crate) time: &'a str,
    pub(crate) session: &'a str,
    pub(crate) revision: &'a str,
    pub(crate) phase: &'a str,
    pub(crate) call_id: &'a str,
    tool_server: &'a str,
    tool_name: &'a str,

    pub(crate) result: &'a str,
    pub(crate) cause: &'a str,
    pub(crate) policy: Option<&'a str>,
    pub(crate) rule: Option<&'a str>,
    pub(crate) reason: &'a str,
    pub(crate) approval: &'a str,
    pub(crate) steps: Vec<StepRecord<'a>>,

    pub(crate) data: Option<&'a Value>,
    pub(crate) request_data: Option<&'a Value>,
    pub(crate) context: Option<&'a Value>,
    pub(crate) facts: Option<&'a Value>,
    /// The state that each policy read, by the policy's name.
    pub(crate) state: Option<&'a Value>,
    pub(crate) labels: Option<&'a Value>,
    is_masked: bool,
    is_cut: bool,
}

/// What one policy said, within a decision's record.
pub(crate) struct StepRecord<'a> {
    pub(crate) policy: &'a str,
    /// `first`, `second` or `monitor`.
    pub(crate) pass: &'a str,
    /// A verdict, or `ABSTAIN`.
    pub(crate) result: &'a str,
    pub(crate) rule: Option<&'a str>,
    pub(crate) reason: Option<&'a str>,
    pub(crate) fault: Option<&'a str>,
    pub(crate) has_replaced: bool,
    pub(crate) fuel: &'a Value,
    pub(crate) fuel_budget: &'a Value,
    pub(crate) micros: &'a Value,
}

/// A record of the kind `answer`: what a person did about an approval.
pub(crate) struct AnswerRecord<'a> {
    /// `approve`, `reject`, `widen`, `revoke` or `confirm`.
    pub(crate) action: &'a str,
    pub(crate) approval: Option<&'a str>,
    pub(crate) by: Option<&'a str>,
    pub(crate) message: Option<&'a str>,
    /// `arguments` or `tool`, if it was remembered.
    pub(crate) remember: Option<&'a str>,
    /// The rules that had asked, as [`rule_name`] names them, if the action is `approve` or
    /// `reject`.
    pub(crate) asking_rules: Option<Vec<String>>,
}

/// A record of the kind `call`: how a guarded call ended.
pub(crate) struct CallRecord<'a> {
    /// `success`, `error` or `blocked`.
    pub(crate) outcome: &'a str,
    pub(crate) has_run: bool,
}

/// Whether a JSON value is a record of any kind.
pub(crate) fn is_record(json: &Value) -> bool {
    json.get("kind").is_some()
}

/// What the policies said, before any person's answer.
pub(crate) fn policies_verdict(result: Verdict, cause: Cause) -> Verdict {
    match cause {
        Cause::Approved
        | Cause::Rejected
        | Cause::NoApprover
        | Cause::ApprovalExpired
        | Cause::Undelivered => Verdict::Ask,
        _ => result,
    }
}

/// `policy:rule`, the policy alone, or the cause in brackets if no policy decided.
pub(crate) fn rule_name(policy: Option<&str>, rule: Option<&str>, cause: &str) -> String {
    match (policy, rule) {
        (Some(policy), Some(rule)) => format!("{policy}:{rule}"),
        (Some(policy), None) => policy.to_owned(),
        (None, _) => format!("({cause})"),
    }
}

impl<'a> DecisionRecord<'a> {
    /// Reads a record if it is a decision's, and returns `None` if it is of another kind.
    pub(crate) fn of(json: &'a Value) -> Option<Self> {
        if Fields(json).text("kind") != "decision" {
            return None;
        }
        Some(Self::read(json))
    }

    /// Reads the fields of a decision from a record, whatever its kind.
    pub(crate) fn read(json: &'a Value) -> Self {
        let fields = Fields(json);
        let tool = Fields(fields.value("tool"));
        let steps = fields.list("policies").unwrap_or_default();
        Self {
            json,
            id: fields.text("id"),
            time: fields.text("time"),
            session: fields.text("session"),
            revision: fields.text("revision"),
            phase: fields.text("type"),
            call_id: fields.text("call_id"),
            tool_server: tool.text("server"),
            tool_name: tool.text("name"),
            result: fields.text("result"),
            cause: fields.text("cause"),
            policy: fields.optional_text("policy"),
            rule: fields.optional_text("rule"),
            reason: fields.text("reason"),
            approval: fields.text("approval"),
            steps: steps.iter().map(StepRecord::read).collect(),
            data: fields.optional("data"),
            request_data: fields.optional("request_data"),
            context: fields.optional("context"),
            facts: fields.optional("facts"),
            state: fields.optional("state"),
            labels: fields.optional("labels"),
            is_masked: fields.flag("masked"),
            is_cut: fields.flag("cut"),
        }
    }

    /// When the decision was made, or `None` if the record is damaged there.
    pub(crate) fn made_at(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(self.time).ok()
    }

    /// What the policies said, before any person's answer.
    ///
    /// Returns `None` for a refusal by a hook or the proxy, which was not the policies' doing.
    pub(crate) fn policies_verdict(&self) -> Option<Verdict> {
        let cause = self.cause.parse().ok()?;
        if cause == Cause::Refused {
            return None;
        }
        Some(policies_verdict(self.result.parse().ok()?, cause))
    }

    /// Whether the step went ahead in the end, perhaps after a person approved it.
    pub(crate) fn was_allowed(&self) -> bool {
        self.result == Verdict::Allow.as_str()
    }

    /// Whether nobody could be asked in the turn that the event came from.
    pub(crate) fn was_unattended(&self) -> bool {
        let interactive = self.context.and_then(|context| context.get("interactive"));
        interactive == Some(&Value::Bool(false))
    }

    /// The rule that decided, as [`rule_name`] names it.
    pub(crate) fn rule_name(&self) -> String {
        rule_name(self.policy, self.rule, self.cause)
    }

    /// `server/name`, or the name alone. It is empty outside the tool phases.
    pub(crate) fn tool(&self) -> String {
        terminal::join_present(&[self.tool_server, self.tool_name], "/")
    }

    /// The policies whose changes to the payload went ahead.
    pub(crate) fn changed_by(&self) -> impl Iterator<Item = &'a str> {
        let counts =
            |step: &&StepRecord| step.has_replaced && !step.is_monitor() && self.result == "ALLOW";
        self.steps.iter().filter(counts).map(|step| step.policy)
    }

    /// The payload in a few words. It is empty if no payload was recorded.
    pub(crate) fn payload_gist(&self) -> String {
        match self.json.get("data") {
            Some(data) => Gist::of(data).start(),
            None => String::new(),
        }
    }

    /// The ways in which the recorded event may differ from the one that the policies saw.
    pub(crate) fn doubts(&self) -> Vec<&'static str> {
        let mut doubts = Vec::new();
        if self.is_masked {
            doubts.push("masked");
        }
        if self.is_cut {
            doubts.push("cut");
        }
        // Only the final payload is recorded. What a monitor returns never takes effect.
        let is_replacement = |step: &StepRecord| step.has_replaced && !step.is_monitor();
        if self.steps.iter().any(is_replacement) {
            doubts.push("replaced");
        }
        doubts
    }

    /// The event that was judged, or `None` if its payload was not recorded whole.
    pub(crate) fn event(&self) -> Option<Value> {
        if is_cut(self.data?) || self.request_data.is_some_and(is_cut) {
            return None;
        }
        let mut event = Map::new();
        for key in EVENT_KEYS {
            if let Some(value) = Fields(self.json).optional(key) {
                event.insert(key.to_owned(), value.clone());
            }
        }
        // A result that came without its call can name its tool only in `target`.
        let lacks_call = self.phase == "tool_result" && self.request_data.is_none();
        if lacks_call && !self.tool_name.is_empty() {
            let target = match self.tool_server {
                "" => self.tool_name.to_owned(),
                server => format!("mcp__{server}__{}", self.tool_name),
            };
            event.insert("target".to_owned(), target.into());
        }
        Some(event.into())
    }

    /// The part of the event that a `state_key` points at. A result has the arguments of its call.
    pub(crate) fn at(&self, pointer: &str) -> Option<&'a Value> {
        let of_call = || self.request_data?.pointer(pointer.strip_prefix("/data")?);
        self.json.pointer(pointer).or_else(of_call)
    }

    /// One policy's state, if the policy read it and it was recorded whole.
    pub(crate) fn whole_state(&self, policy: &str) -> Option<&'a Map<String, Value>> {
        whole_object(self.state?.get(policy)?)
    }

    /// The state of each policy that [`Self::whole_state`] has one for, by the policy's name.
    pub(crate) fn whole_states(&self) -> Map<String, Value> {
        let Some(Value::Object(states)) = self.state else {
            return Map::new();
        };
        let mut states = states.clone();
        states.retain(|_, state| whole_object(state).is_some());
        states
    }

    /// The session's labels, if a policy read them and they were recorded whole.
    pub(crate) fn whole_labels(&self) -> Option<&'a Map<String, Value>> {
        whole_object(self.labels?)
    }
}

impl<'a> StepRecord<'a> {
    fn read(json: &'a Value) -> Self {
        let fields = Fields(json);
        Self {
            policy: fields.text("policy"),
            pass: fields.text("pass"),
            result: fields.text("result"),
            rule: fields.optional_text("rule"),
            reason: fields.optional_text("reason"),
            fault: fields.optional_text("fault"),
            has_replaced: fields.flag("replaced"),
            fuel: fields.value("fuel"),
            fuel_budget: fields.value("fuel_budget"),
            micros: fields.value("micros"),
        }
    }

    pub(crate) fn is_first_pass(&self) -> bool {
        self.pass == "first"
    }

    pub(crate) fn is_monitor(&self) -> bool {
        self.pass == "monitor"
    }

    pub(crate) fn has_abstained(&self) -> bool {
        self.result == terminal::verdict_word(None)
    }

    /// `policy:rule`, or the policy alone.
    pub(crate) fn rule_name(&self) -> String {
        rule_name(Some(self.policy), self.rule, "")
    }
}

impl<'a> AnswerRecord<'a> {
    pub(crate) fn read(json: &'a Value) -> Self {
        let fields = Fields(json);
        let asks = fields.list("asks");
        Self {
            action: fields.text("action"),
            approval: fields.optional_text("approval"),
            by: fields.optional_text("by"),
            message: fields.optional_text("message"),
            remember: fields.optional_text("remember"),
            asking_rules: asks.map(|asks| asks.iter().map(asking_rule).collect()),
        }
    }
}

/// An ask that names no policy came from the folder's default.
fn asking_rule(ask: &Value) -> String {
    let fields = Fields(ask);
    rule_name(
        fields.optional_text("policy"),
        fields.optional_text("rule"),
        Cause::Default.as_str(),
    )
}

impl<'a> CallRecord<'a> {
    pub(crate) fn read(json: &'a Value) -> Self {
        let fields = Fields(json);
        Self {
            outcome: fields.text("outcome"),
            has_run: fields.flag("ran"),
        }
    }
}

/// A record of the kind `reset`, in words: whose state was cleared, and by whom.
pub(crate) fn describe_reset(json: &Value) -> String {
    let fields = Fields(json);
    let mut words = vec![fields.text("policy")];
    words.extend(fields.optional_text("key"));
    for (word, key) in [("of", "actor"), ("by", "by")] {
        if let Some(name) = fields.optional_text(key) {
            words.extend([word, name]);
        }
    }
    words.join(" ")
}

/// A record of the kind `access`, in words.
pub(crate) fn describe_access(json: &Value) -> String {
    let fields = Fields(json);
    let name = fields.text("name");
    let role = fields.text("role");
    let mut words = match fields.text("action") {
        "invite" => format!("{name} was invited to {role}"),
        "sign_in" => format!("{name} signed in to {role}"),
        "revoke" => format!("{name} lost all access"),
        other => format!("{name}: {other}"),
    };
    if let Some(by) = fields.optional_text("by") {
        words += &format!(", by {by}");
    }
    words
}

/// The namespace of a record of any kind. The default one is empty.
pub(crate) fn namespace(json: &Value) -> &str {
    Fields(json).text("namespace")
}

/// One text of the turn that a decision's or a call's record comes from, such as `workspace`.
pub(crate) fn context_text<'a>(json: &'a Value, key: &str) -> &'a str {
    Fields(Fields(json).value("context")).text(key)
}

/// On whose behalf the agent acted, in a decision's or a call's record.
pub(crate) fn actor(json: &Value) -> &str {
    let context = Fields(Fields(json).value("context"));
    Fields(context.value("actor")).text("run_as")
}

/// The chain of agents in a decision's or a call's record.
pub(crate) fn agents(json: &Value) -> Vec<&str> {
    let agents = Fields(Fields(json).value("context")).list("agents");
    let agents = agents.unwrap_or_default().iter();
    agents.filter_map(Value::as_str).collect()
}

fn is_cut(value: &Value) -> bool {
    value.get(CUT_MARK).is_some()
}

fn whole_object(value: &Value) -> Option<&Map<String, Value>> {
    if is_cut(value) {
        return None;
    }
    value.as_object()
}

/// Reads the fields of a JSON object. One that is null, or of the wrong type, counts as absent.
struct Fields<'a>(&'a Value);

impl<'a> Fields<'a> {
    fn value(&self, key: &str) -> &'a Value {
        self.0.get(key).unwrap_or(&Value::Null)
    }

    fn optional(&self, key: &str) -> Option<&'a Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    fn optional_text(&self, key: &str) -> Option<&'a str> {
        self.value(key).as_str()
    }

    fn text(&self, key: &str) -> &'a str {
        self.optional_text(key).unwrap_or("")
    }

    fn flag(&self, key: &str) -> bool {
        *self.value(key) == Value::Bool(true)
    }

    fn list(&self, key: &str) -> Option<&'a [Value]> {
        self.value(key).as_array().map(Vec::as_slice)
    }
}
