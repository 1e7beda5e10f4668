//! Turns an operation's name and its JSON into a typed request.

use callward::{Answer, Event};
use serde::de::{DeserializeOwned, Error as _};
use serde_json::{Value, from_slice};

use super::fields::{AnswerFields, EventFields, FilterFields, IdFields, OptionFields, Seconds};
use crate::error::Error;
use crate::options::Options;
use crate::request::{Request, StoreRequest};

/// Reads the request for any operation. An operation that takes no fields ignores `json`.
///
/// # Errors
///
/// Returns [`Error::UnknownOperation`] if no operation has this name, and
/// [`Error::InvalidRequest`] if `json` does not hold the operation's fields.
pub fn read_request(operation: &str, json: &[u8]) -> Result<Request, Error> {
    let request = match operation {
        "explain" => Request::Explain(from_slice::<EventFields>(json)?.event()),
        "confirm" => Request::Confirm(from_slice::<EventFields>(json)?.event()),
        "dry_run" => {
            let fields: EventFields = from_slice(json)?;
            Request::DryRun {
                event: fields.event(),
                state: fields.state,
            }
        }
        "policies" => Request::Policies,
        "status" => Request::Status,
        "reload" => Request::Reload,
        "watch" => Request::Watch,
        _ => Request::Store(read_store_request(operation, json)?),
    };
    Ok(request)
}

/// Reads the request for an operation that needs only a store.
///
/// # Errors
///
/// As for [`read_request`]. An operation that needs policies is unknown here.
pub fn read_store_request(operation: &str, json: &[u8]) -> Result<StoreRequest, Error> {
    let request = match operation {
        "approvals" => StoreRequest::Approvals,
        "approval" => StoreRequest::Approval {
            id: from_slice::<IdFields>(json)?.id,
        },
        "remembered" => StoreRequest::Remembered,
        "answer" => {
            let fields: AnswerFields = from_slice(json)?;
            StoreRequest::Answer {
                answer: fields.answer(),
                id: fields.id,
            }
        }
        "widen" => {
            let IdFields { id, by } = from_slice(json)?;
            StoreRequest::Widen { id, by }
        }
        "revoke" => {
            let IdFields { id, by } = from_slice(json)?;
            StoreRequest::Revoke { id, by }
        }
        "records" => StoreRequest::Records(from_slice::<FilterFields>(json)?.filter()?),
        "record_refusal" => StoreRequest::RecordRefusal {
            event: Event::from_json(read_field::<String>(json, "event")?),
            reason: read_field(json, "reason")?,
        },
        "prune_records" => StoreRequest::PruneRecords {
            before: read_field::<Seconds>(json, "before")?.after_epoch(),
        },
        "end_session" => StoreRequest::EndSession {
            session: read_field(json, "session")?,
        },
        "expire_sessions" => StoreRequest::ExpireSessions {
            idle: read_field::<Seconds>(json, "idle")?.duration(),
        },
        _ => return Err(Error::UnknownOperation(operation.to_owned())),
    };
    Ok(request)
}

/// Reads the settings of a service.
///
/// # Errors
///
/// Returns [`Error::InvalidRequest`] if `policies` is missing, or a field is unknown or malformed.
pub fn read_options(json: &[u8]) -> Result<Options, Error> {
    Ok(from_slice::<OptionFields>(json)?.into())
}

/// Reads what an approver returned. It has the fields of the `answer` operation, but needs no `id`.
///
/// # Errors
///
/// Returns [`Error::InvalidRequest`] if `approved` is missing, or a field is unknown or malformed.
pub fn read_answer(json: &[u8]) -> Result<Answer, Error> {
    Ok(from_slice::<AnswerFields>(json)?.answer())
}

/// Reads what a guarded tool returned.
///
/// # Errors
///
/// If that is not JSON, returns the message that the tool should fail with.
pub fn read_tool_result(json: &str) -> Result<Value, String> {
    serde_json::from_str(json).map_err(|error| format!("Its result cannot be judged: {error}"))
}

/// Reads one required field of an object, and ignores the others.
fn read_field<T: DeserializeOwned>(json: &[u8], name: &'static str) -> serde_json::Result<T> {
    let object: Value = from_slice(json)?;
    match object.get(name) {
        Some(value) => T::deserialize(value),
        None => Err(serde_json::Error::missing_field(name)),
    }
}
