//! The form of a `NAME.test.toml` file.

use std::num::NonZeroU16;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use callward::{Cause, Remember, State, Verdict};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml::Spanned;
use toml::value::{Datetime, Offset};

pub(crate) struct File {
    text: String,
    content: Content,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Content {
    #[serde(default)]
    context: Map<String, Value>,
    scenario: Vec<Scenario>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    pub(crate) name: String,
    start: Option<String>,
    #[serde(default)]
    pub(super) context: Map<String, Value>,
    pub(super) steps: Vec<Spanned<Step>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Step {
    call: Option<String>,
    arguments: Option<Map<String, Value>>,
    shell: Option<String>,
    read: Option<String>,
    write: Option<String>,
    fetch: Option<String>,
    /// Makes the step the result of that call.
    result: Option<Value>,
    is_error: bool,
    request: Option<String>,
    response: Option<String>,
    /// A whole event: a table, or JSON text for what TOML cannot hold.
    event: Option<Value>,
    /// Makes the step a dry run on this state, in the same two forms.
    state: Option<Value>,
    pub(super) call_id: Option<String>,
    pub(super) context: Map<String, Value>,
    pub(super) times: Option<NonZeroU16>,

    pub(super) expect: Option<String>,
    pub(super) cause: Option<String>,
    pub(super) policy: Option<String>,
    pub(super) rule: Option<String>,
    pub(super) reason: Option<String>,
    pub(super) data: Option<Value>,

    answer: Option<Reply>,
    pub(super) remember: Option<Remember>,
    pub(super) message: Option<String>,
    wait: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply {
    Approve,
    Reject,
    Revoke,
}

pub(super) enum Action {
    Judge(Map<String, Value>),
    Answer(Reply),
    Wait(Duration),
}

impl File {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let text = crate::io::files::read_text(path)?;
        let content = toml::from_str(&text).with_context(|| path.display().to_string())?;
        let file = Self { text, content };
        for scenario in file.scenarios() {
            ensure!(
                !scenario.steps.is_empty(),
                "{}: `{}` has no steps",
                path.display(),
                scenario.name
            );
            scenario
                .start()
                .with_context(|| format!("{}: `start` of `{}`", path.display(), scenario.name))?;
            for step in &scenario.steps {
                step.get_ref().action().map_err(|why| {
                    anyhow!(
                        "{}:{}: {why}",
                        path.display(),
                        file.line_at(step.span().start)
                    )
                })?;
            }
        }
        Ok(file)
    }

    pub(crate) fn scenarios(&self) -> impl Iterator<Item = &Scenario> {
        self.content.scenario.iter()
    }

    pub(super) fn context(&self) -> &Map<String, Value> {
        &self.content.context
    }

    pub(super) fn line_at(&self, offset: usize) -> usize {
        self.text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1
    }
}

impl Scenario {
    /// Its clock stands at this time, and only `wait` moves it.
    pub(super) fn start(&self) -> Result<SystemTime, humantime::TimestampError> {
        let text = self.start.as_deref().unwrap_or("2026-01-01T09:00:00Z");
        // humantime reads only UTC, so TOML's own type takes an offset off first.
        match text.parse::<Datetime>() {
            Ok(
                time @ Datetime {
                    offset: Some(Offset::Custom { minutes }),
                    ..
                },
            ) => {
                let local = humantime::parse_rfc3339(
                    &Datetime {
                        offset: Some(Offset::Z),
                        ..time
                    }
                    .to_string(),
                )?;
                let offset = std::time::Duration::from_secs(u64::from(minutes.unsigned_abs()) * 60);
                Ok(if minutes < 0 {
                    local + offset
                } else {
                    local - offset
                })
            }
            _ => humantime::parse_rfc3339(text),
        }
    }
}

impl Step {
    pub(super) fn state(&self) -> Result<Option<State>, String> {
        let read = |state: &Value| {
            state
                .as_str()
                .map_or_else(|| State::deserialize(state), serde_json::from_str)
        };
        self.state
            .as_ref()
            .map(read)
            .transpose()
            .map_err(|error| format!("`state`: {error}"))
    }

    /// Refuses a step in which some key would have no effect.
    pub(super) fn action(&self) -> Result<Action, String> {
        let mut actions: Vec<_> = self.events()?.into_iter().map(Action::Judge).collect();
        actions.extend(self.answer.map(Action::Answer));
        let wait = self
            .wait
            .as_deref()
            .map(humantime::parse_duration)
            .transpose();
        actions.extend(
            wait.map_err(|error| format!("`wait`: {error}"))?
                .map(Action::Wait),
        );
        let Ok([action]) = <[_; 1]>::try_from(actions) else {
            return Err("a step has one of call, shell, read, write, fetch, request, response, event, answer and wait"
                .to_owned());
        };
        let expects = [
            &self.expect,
            &self.cause,
            &self.policy,
            &self.rule,
            &self.reason,
        ]
        .iter()
        .any(|key| key.is_some());
        if matches!(action, Action::Judge(_)) {
            self.expect
                .as_deref()
                .ok_or("an event needs `expect`: \"allow\", \"ask\" or \"deny\"")?
                .parse::<Verdict>()?;
            self.state()?;
            self.cause.as_deref().map(str::parse::<Cause>).transpose()?;
        } else if expects || self.data.is_some() || self.state.is_some() {
            return Err(
                "only an event has a decision to expect; repeat the call in the next step"
                    .to_owned(),
            );
        }
        if self.answer.is_none() && (self.remember.is_some() || self.message.is_some()) {
            return Err("`remember` and `message` go with `answer`".to_owned());
        }
        Ok(action)
    }

    fn events(&self) -> Result<Vec<Map<String, Value>>, String> {
        let arguments = self.arguments.clone().unwrap_or_default();
        let mut calls: Vec<_> = self
            .call
            .iter()
            .map(|name| json!({"name": name, "arguments": arguments}))
            .collect();
        let shorthands = [
            (&self.shell, "Bash", "command"),
            (&self.read, "Read", "file_path"),
            (&self.write, "Write", "file_path"),
            (&self.fetch, "WebFetch", "url"),
        ];
        for (value, name, key) in shorthands {
            let with = |value: &String| {
                arguments
                    .clone()
                    .into_iter()
                    .chain([(key.to_owned(), json!(value))])
                    .collect::<Value>()
            };
            calls.extend(
                value
                    .as_ref()
                    .map(|value| json!({"name": name, "arguments": with(value)})),
            );
        }
        if calls.is_empty() && (self.result.is_some() || self.arguments.is_some())
            || (self.is_error && self.result.is_none())
        {
            return Err(
                "`arguments` and `result` go with a call, and `is_error` with `result`".to_owned(),
            );
        }
        let of_call = |call| match &self.result {
            Some(result) => {
                json!({"type": "tool_result", "data": {"result": result, "is_error": self.is_error}, "request_data": call})
            }
            None => json!({"type": "tool_call", "data": call}),
        };
        let mut events: Vec<_> = calls.into_iter().map(of_call).collect();
        events.extend(
            self.request
                .iter()
                .map(|text| json!({"type": "request", "data": text})),
        );
        events.extend(
            self.response
                .iter()
                .map(|text| json!({"type": "response", "data": text})),
        );
        events.extend(match &self.event {
            Some(Value::String(text)) => {
                Some(serde_json::from_str(text).map_err(|error| format!("`event`: {error}"))?)
            }
            other => other.clone(),
        });
        let with_id = |event| {
            let Value::Object(mut event) = event else {
                return Err("`event` must be an object".to_owned());
            };
            event.extend(
                self.call_id
                    .iter()
                    .map(|id| ("call_id".to_owned(), json!(id))),
            );
            Ok(event)
        };
        events.into_iter().map(with_id).collect()
    }
}
