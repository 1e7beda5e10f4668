//! Tests of the service, with a real host and real policies.

mod json_form;
mod requests;
mod waiting;

use std::fs;

use callward::{Event, Record, RecordFilter, Turn};
use serde_json::json;
use tempfile::TempDir;

use crate::{Cache, Options, Reply, Request, Service, StoreRequest};

/// Denies `erase`, asks about `push`, withholds a private result and masks a secret one.
const TOOLS: &str = r#"
    event.type == "tool_call"
      ? (event.target == "erase" ? {"result": "DENY", "reason": "Keep it."} :
         event.target == "push" ? {"result": "ASK", "reason": "Sure?"} : {})
      : event.data.result == "private" ? {"result": "DENY", "reason": "Private."} :
        event.data.result == "secret" ? {"result": "ABSTAIN", "data": {"result": "***"}} : {}"#;

/// Counts the events that it sees, under the key `n`.
const COUNTER: &str = r#"
    {"result": "ABSTAIN", "state_updates": [{"key": "n", "action": "increment", "value": 1}]}"#;

/// Returns a policies folder that holds `counter.cel` and `tools.cel`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("counter.cel"), COUNTER).unwrap();
    fs::write(folder.path().join("tools.cel"), TOOLS).unwrap();
    folder
}

/// Returns options that leave the user's cache alone.
fn options(folder: &TempDir) -> Options {
    Options {
        cache: Cache::Off,
        ..Options::new(folder.path())
    }
}

fn service() -> Service {
    Service::open(options(&folder())).unwrap()
}

fn tool_call(name: &str) -> Event {
    Event::tool_call(&Turn::interactive("s1"), name, json!({"path": "a"}))
}

fn records(service: &Service) -> Vec<Record> {
    let request = Request::Store(StoreRequest::Records(RecordFilter::default()));
    match service.call(request).unwrap() {
        Reply::Records(records) => records,
        other => panic!("expected records, got {other:?}"),
    }
}
