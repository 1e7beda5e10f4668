//! The operations of a store.

use std::time::{Duration, SystemTime};

use callward::{Answer, RecordFilter, Remember, Store};
use serde::Deserialize;
use serde::de::{DeserializeOwned, Error};
use serde_json::{Value, json};

use crate::Failure;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answering {
    #[serde(default)]
    id: String,
    approved: bool,
    by: Option<String>,
    message: Option<String>,
    remember: Option<Remember>,
    seconds: Option<Seconds>,
    #[serde(default)]
    all_sessions: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Acting {
    id: String,
    by: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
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

/// A length of time, or a moment counted from 1970.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Seconds(Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        Duration::try_from_secs_f64(seconds.min(1e11))
            .map(Self)
            .map_err(|_| "a time cannot be negative")
    }
}

impl Seconds {
    fn moment(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.0
    }
}

/// Reads an answer, and the id of its approval.
pub fn answer_of(request: &[u8]) -> Result<(String, Answer), Failure> {
    let given: Answering = serde_json::from_slice(request)?;
    let mut answer = if given.approved {
        Answer::approve()
    } else {
        Answer::reject()
    };
    answer = given.by.into_iter().fold(answer, Answer::by);
    answer = given.message.into_iter().fold(answer, Answer::message);
    answer = given.remember.into_iter().fold(answer, Answer::remember);
    answer = given
        .seconds
        .into_iter()
        .fold(answer, |answer, seconds| answer.lasting(seconds.0));
    Ok((
        given.id,
        if given.all_sessions {
            answer.in_all_sessions()
        } else {
            answer
        },
    ))
}

/// Runs one operation of a store.
pub fn call_store(store: &Store, operation: &str, request: &[u8]) -> Result<Value, Failure> {
    let acting = || serde_json::from_slice::<Acting>(request);
    Ok(match operation {
        "approvals" => json!(store.approvals()?),
        "approval" => json!(store.approval(&acting()?.id)?),
        "remembered" => json!(store.remembered()?),
        "answer" => {
            let (id, answer) = answer_of(request)?;
            json!(store.answer(&id, &answer)?)
        }
        "widen" => acting()
            .map(|Acting { id, by }| store.widen(&id, by.as_deref()))??
            .into(),
        "revoke" => acting()
            .map(|Acting { id, by }| store.revoke(&id, by.as_deref()))??
            .into(),
        "records" => {
            let records = store.records(&filter(serde_json::from_slice(request)?)?)?;
            let numbered = |record: &callward::Record| {
                let fields = record.json().as_object().cloned().into_iter().flatten();
                fields
                    .chain([("sequence".to_owned(), json!(record.sequence()))])
                    .collect::<Value>()
            };
            records.iter().map(numbered).collect()
        }
        "prune_records" => {
            json!(store.prune_records(field::<Seconds>(request, "before")?.moment())?)
        }
        "end_session" => store
            .end_session(&field::<String>(request, "session")?)?
            .into(),
        "expire_sessions" => json!(store.expire_sessions(field::<Seconds>(request, "idle")?.0)?),
        _ => {
            return Err(Failure {
                kind: "request",
                message: format!("There is no operation `{operation}`."),
            });
        }
    })
}

fn field<T: DeserializeOwned>(request: &[u8], key: &'static str) -> serde_json::Result<T> {
    T::deserialize(
        serde_json::from_slice::<Value>(request)?
            .get(key)
            .ok_or(Error::missing_field(key))?,
    )
}

fn filter(given: Filter) -> serde_json::Result<RecordFilter> {
    let mut filter = RecordFilter::default();
    filter = given
        .id
        .as_deref()
        .into_iter()
        .fold(filter, RecordFilter::id);
    filter = given
        .session
        .as_deref()
        .into_iter()
        .fold(filter, RecordFilter::session);
    filter = given
        .tool
        .as_deref()
        .into_iter()
        .fold(filter, RecordFilter::tool);
    filter = given
        .result
        .map(|name| name.parse())
        .transpose()
        .map_err(Error::custom)?
        .into_iter()
        .fold(filter, RecordFilter::result);
    filter = given
        .cause
        .map(|name| name.parse())
        .transpose()
        .map_err(Error::custom)?
        .into_iter()
        .fold(filter, RecordFilter::cause);
    filter = given
        .since
        .map(Seconds::moment)
        .into_iter()
        .fold(filter, RecordFilter::since);
    filter = given
        .until
        .map(Seconds::moment)
        .into_iter()
        .fold(filter, RecordFilter::until);
    filter = given.after.into_iter().fold(filter, RecordFilter::after);
    filter = given.first.into_iter().fold(filter, RecordFilter::first);
    Ok(given.last.into_iter().fold(filter, RecordFilter::last))
}
