//! The JSON objects that requests arrive in, and their conversion to the library's types.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use callward::{Answer, Event, RecordFilter, Remember, State};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::Error;
use crate::options::{Cache, Options};

/// About 3,000 years. A longer time is cut to this, so that adding it to a date cannot overflow.
const MAX_SECONDS: f64 = 1e11;

/// The settings of a service.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OptionFields {
    policies: PathBuf,
    store: Option<PathBuf>,
    cache: Option<CacheField>,
    #[serde(default)]
    watch: bool,
    #[serde(default)]
    runtime_asks: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`cache` must be true, false or a folder")]
enum CacheField {
    Enabled(bool),
    Folder(PathBuf),
}

impl From<OptionFields> for Options {
    fn from(fields: OptionFields) -> Self {
        let cache = match fields.cache {
            None | Some(CacheField::Enabled(true)) => Cache::User,
            Some(CacheField::Enabled(false)) => Cache::Off,
            Some(CacheField::Folder(folder)) => Cache::Folder(folder),
        };
        Self {
            policies: fields.policies,
            store: fields.store.into(),
            cache,
            watch: fields.watch,
            runtime_asks: fields.runtime_asks,
        }
    }
}

/// The request of `explain`, `confirm` and `dry_run`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EventFields<'a> {
    /// This is left unparsed, so that the host's strict reader sees flaws such as a repeated key.
    #[serde(borrow)]
    event: &'a RawValue,
    pub(super) state: Option<State>,
}

impl EventFields<'_> {
    /// Returns the event, which was given either as an object or as a string that holds its JSON.
    /// A malformed event is not an error here, because the host denies it.
    pub(super) fn event(&self) -> Event {
        let json = self.event.get();
        match serde_json::from_str::<String>(json) {
            Ok(quoted_json) => Event::from_json(quoted_json),
            Err(_) => Event::from_json(json),
        }
    }
}

/// The request of `approval`, `widen` and `revoke`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct IdFields {
    pub(super) id: String,
    pub(super) by: Option<String>,
}

/// The request of `answer`, and what an approver returns.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnswerFields {
    /// An approver leaves this out. No approval has the empty id.
    #[serde(default)]
    pub(super) id: String,
    approved: bool,
    by: Option<String>,
    message: Option<String>,
    remember: Option<Remember>,
    seconds: Option<Seconds>,
    #[serde(default)]
    all_sessions: bool,
    #[serde(default)]
    unless_answered: bool,
}

impl AnswerFields {
    pub(super) fn answer(&self) -> Answer {
        let mut answer = if self.approved {
            Answer::approve()
        } else {
            Answer::reject()
        };
        if let Some(by) = &self.by {
            answer = answer.by(by);
        }
        if let Some(message) = &self.message {
            answer = answer.message(message);
        }
        if let Some(scope) = self.remember {
            answer = answer.remember(scope);
        }
        if let Some(seconds) = self.seconds {
            answer = answer.lasting(seconds.duration());
        }
        if self.all_sessions {
            answer = answer.in_all_sessions();
        }
        if self.unless_answered {
            answer = answer.unless_answered();
        }
        answer
    }
}

/// The request of `records`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FilterFields {
    id: Option<String>,
    session: Option<String>,
    tool: Option<String>,
    result: Option<String>,
    cause: Option<String>,
    since: Option<Seconds>,
    until: Option<Seconds>,
    after: Option<u64>,
    first: Option<usize>,
    last: Option<usize>,
}

impl FilterFields {
    pub(super) fn filter(&self) -> Result<RecordFilter, Error> {
        let mut filter = RecordFilter::default();
        if let Some(id) = &self.id {
            filter = filter.id(id);
        }
        if let Some(session) = &self.session {
            filter = filter.session(session);
        }
        if let Some(tool) = &self.tool {
            filter = filter.tool(tool);
        }
        if let Some(result) = &self.result {
            filter = filter.result(result.parse().map_err(Error::InvalidRequest)?);
        }
        if let Some(cause) = &self.cause {
            filter = filter.cause(cause.parse().map_err(Error::InvalidRequest)?);
        }
        if let Some(since) = self.since {
            filter = filter.since(since.after_epoch());
        }
        if let Some(until) = self.until {
            filter = filter.until(until.after_epoch());
        }
        if let Some(sequence) = self.after {
            filter = filter.after(sequence);
        }
        if let Some(count) = self.first {
            filter = filter.first(count);
        }
        if let Some(count) = self.last {
            filter = filter.last(count);
        }
        Ok(filter)
    }
}

/// A number of seconds, which is either a duration or a time counted from 1970.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Seconds(Duration);

impl Seconds {
    pub(super) fn duration(self) -> Duration {
        self.0
    }

    pub(super) fn after_epoch(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.0
    }
}

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        match Duration::try_from_secs_f64(seconds.min(MAX_SECONDS)) {
            Ok(duration) => Ok(Self(duration)),
            Err(_) => Err("a time cannot be negative"),
        }
    }
}
