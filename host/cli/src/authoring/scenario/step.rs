//! A step as it is written in a scenario file, and the action that it stands for.

use std::num::NonZeroU16;

use callward::{Answer, Remember, State};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Action, Expected, Trial};

const NOT_ONE_ACTION: &str =
    "a step has one of call, shell, read, write, fetch, request, response, event, answer and wait";

/// Every key that a step can have. Only some of them go together: see [`Step::action`].
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Step {
    // The keys that make an event.
    call: Option<String>,
    arguments: Option<Map<String, Value>>,
    shell: Option<String>,
    read: Option<String>,
    write: Option<String>,
    fetch: Option<String>,
    /// Makes the event the result of the call, and not the call itself.
    result: Option<Value>,
    is_error: bool,
    request: Option<String>,
    response: Option<String>,
    /// A whole event: a table, or JSON text for what TOML cannot hold.
    event: Option<Value>,
    /// Makes the step a dry run on this state, which is also a table or JSON text.
    state: Option<Value>,
    call_id: Option<String>,
    context: Map<String, Value>,
    times: Option<NonZeroU16>,

    // The keys that say what its decision must be.
    expect: Option<String>,
    cause: Option<String>,
    policy: Option<String>,
    rule: Option<String>,
    reason: Option<String>,
    data: Option<Value>,

    // The keys of the steps that have no event.
    answer: Option<Reply>,
    remember: Option<Remember>,
    message: Option<String>,
    wait: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Approve,
    Reject,
    Revoke,
}

impl Step {
    /// What the step does, or what is wrong with it.
    ///
    /// A key that would have no effect is a mistake, since the step would test less than it seems.
    pub(super) fn action(&self) -> Result<Action, String> {
        let events = self.events()?;
        let wait = self.wait.as_deref().map(humantime::parse_duration);
        let wait = wait
            .transpose()
            .map_err(|error| format!("`wait`: {error}"))?;
        let action = match (events.as_slice(), self.answer, wait) {
            ([event], None, None) => Action::Judge(Box::new(self.trial(event.clone())?)),
            ([], Some(reply), None) => self.reply(reply),
            ([], None, Some(time)) => Action::Wait(time),
            _ => return Err(NOT_ONE_ACTION.to_owned()),
        };
        if events.is_empty() && self.is_about_a_decision() {
            return Err(
                "only an event has a decision to expect; repeat the call in the next step".into(),
            );
        }
        if self.answer.is_none() && (self.remember.is_some() || self.message.is_some()) {
            return Err("`remember` and `message` go with `answer`".into());
        }
        Ok(action)
    }

    fn is_about_a_decision(&self) -> bool {
        self.expect.is_some()
            || self.cause.is_some()
            || self.policy.is_some()
            || self.rule.is_some()
            || self.reason.is_some()
            || self.data.is_some()
            || self.state.is_some()
    }

    fn trial(&self, mut event: Map<String, Value>) -> Result<Trial, String> {
        let Some(result) = &self.expect else {
            return Err(r#"an event needs `expect`: "allow", "ask" or "deny""#.into());
        };
        let result = result.parse()?;
        let state = self.state().map_err(|error| format!("`state`: {error}"))?;
        let expected = Expected {
            result,
            cause: self.cause.as_deref().map(str::parse).transpose()?,
            policy: self.policy.clone(),
            rule: self.rule.clone(),
            reason: self.reason.clone(),
            data: self.data.clone(),
        };

        if let Some(id) = &self.call_id {
            event.insert("call_id".to_owned(), json!(id));
        }
        let mut context = match event.remove("context") {
            Some(Value::Object(context)) => context,
            _ => Map::new(),
        };
        context.extend(self.context.clone());
        Ok(Trial {
            event,
            context,
            state,
            times: self.times.map_or(1, NonZeroU16::get),
            expected,
        })
    }

    fn state(&self) -> serde_json::Result<Option<State>> {
        match &self.state {
            None => Ok(None),
            Some(Value::String(json)) => serde_json::from_str(json).map(Some),
            Some(table) => State::deserialize(table).map(Some),
        }
    }

    fn reply(&self, reply: Reply) -> Action {
        let call_id = self.call_id.clone();
        let mut answer = match reply {
            Reply::Approve => Answer::approve(),
            Reply::Reject => Answer::reject(),
            Reply::Revoke => return Action::Revoke { call_id },
        };
        if let Some(scope) = self.remember {
            answer = answer.remember(scope);
        }
        if let Some(message) = &self.message {
            answer = answer.message(message);
        }
        Action::Answer { call_id, answer }
    }

    /// The event of each key that makes one. A valid step has at most one of those.
    fn events(&self) -> Result<Vec<Map<String, Value>>, String> {
        let calls = self.calls();
        let lacks_call = calls.is_empty() && (self.result.is_some() || self.arguments.is_some());
        let lacks_result = self.is_error && self.result.is_none();
        if lacks_call || lacks_result {
            return Err(
                "`arguments` and `result` go with a call, and `is_error` with `result`".into(),
            );
        }

        let mut events: Vec<_> = calls.iter().map(|call| self.tool_event(call)).collect();
        if let Some(text) = &self.request {
            events.push(json!({"type": "request", "data": text}));
        }
        if let Some(text) = &self.response {
            events.push(json!({"type": "response", "data": text}));
        }
        match &self.event {
            None => {}
            Some(Value::String(json)) => {
                let event = serde_json::from_str(json);
                events.push(event.map_err(|error| format!("`event`: {error}"))?);
            }
            Some(table) => events.push(table.clone()),
        }
        events.into_iter().map(into_object).collect()
    }

    /// The `{name, arguments}` of `call`, and of each shorthand for a call that the step has.
    fn calls(&self) -> Vec<Value> {
        let arguments = self.arguments.clone().unwrap_or_default();
        let mut calls = Vec::new();
        if let Some(tool) = &self.call {
            calls.push(json!({"name": tool, "arguments": arguments}));
        }
        let shorthands = [
            (&self.shell, "Bash", "command"),
            (&self.read, "Read", "file_path"),
            (&self.write, "Write", "file_path"),
            (&self.fetch, "WebFetch", "url"),
        ];
        for (value, tool, argument) in shorthands {
            if let Some(value) = value {
                let mut arguments = arguments.clone();
                arguments.insert(argument.to_owned(), json!(value));
                calls.push(json!({"name": tool, "arguments": arguments}));
            }
        }
        calls
    }

    /// The event of a call, or of its result if the step has one.
    fn tool_event(&self, call: &Value) -> Value {
        match &self.result {
            None => json!({"type": "tool_call", "data": call}),
            Some(result) => json!({
                "type": "tool_result",
                "data": {"result": result, "is_error": self.is_error},
                "request_data": call,
            }),
        }
    }
}

fn into_object(event: Value) -> Result<Map<String, Value>, String> {
    match event {
        Value::Object(fields) => Ok(fields),
        _ => Err("`event` must be an object".into()),
    }
}
