//! Opening a service, and typed requests and errors.

use std::fs;
use std::time::{Duration, Instant};

use callward::{Answer, ApprovalError, Store, Verdict};

use super::{folder, options, records, service, tool_call};
use crate::{
    Error, ErrorKind, Options, Reply, Request, Service, StoreRequest, StoreSource, call_store,
    catch_panic,
};

const DENY_ALL: &str = r#"{"result": "DENY"}"#;
const RELOAD_TIMEOUT: Duration = Duration::from_secs(60);

#[test]
fn a_folder_that_does_not_load_is_a_load_error_that_names_the_file() {
    let folder = folder();
    fs::write(folder.path().join("broken.cel"), "(").unwrap();

    let error = Service::open(options(&folder)).unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Load);
    assert!(error.to_string().contains("broken.cel"), "{error}");
}

#[test]
fn a_store_that_cannot_be_opened_has_the_kind_store_in_any_operation() {
    let folder = folder();
    let damaged = folder.path().join("damaged.db");
    fs::write(&damaged, "This is not a database. ".repeat(100)).unwrap();
    let options = Options {
        store: StoreSource::Location(damaged),
        ..options(&folder)
    };

    let Err(Error::Store(error)) = Service::open(options) else {
        panic!("expected an error of the store");
    };

    let while_answering = Error::from(ApprovalError::Store(error));
    assert_eq!(while_answering.kind(), ErrorKind::Store);
}

#[test]
fn an_answer_given_to_a_shared_store_allows_the_call_once() {
    let folder = folder();
    let store = Store::memory();
    let options = Options {
        store: StoreSource::Shared(store.clone()),
        ..options(&folder)
    };
    let service = Service::open(options).unwrap();
    let push = tool_call("push");
    let answer = StoreRequest::Answer {
        id: service.evaluate(&push).approval().unwrap().id().to_owned(),
        answer: Answer::approve(),
    };

    call_store(&store, answer.clone()).unwrap();

    assert_eq!(service.evaluate(&push).result(), Verdict::Allow);
    let error = call_store(&store, answer).unwrap_err();
    assert!(matches!(error, Error::Approval(ApprovalError::NotFound)));
    assert_eq!(service.evaluate(&push).result(), Verdict::Ask);
}

#[test]
fn when_the_runtime_asks_nothing_is_pending_and_a_call_is_confirmed_once() {
    let folder = folder();
    let options = Options {
        runtime_asks: true,
        ..options(&folder)
    };
    let service = Service::open(options).unwrap();
    let confirm = || service.call(Request::Confirm(tool_call("push"))).unwrap();

    let decision = service.evaluate(&tool_call("push"));

    assert_eq!(decision.result(), Verdict::Ask);
    assert!(decision.approval().is_none());
    assert!(matches!(confirm(), Reply::Confirmed(true)));
    assert!(matches!(confirm(), Reply::Confirmed(false)));
}

#[test]
fn a_dry_run_records_nothing_and_explaining_does() {
    let service = service();
    let dry_run = Request::DryRun {
        event: tool_call("read"),
        state: None,
    };

    let reply = service.call(dry_run).unwrap();
    assert!(matches!(reply, Reply::DryRun { state: None, .. }));
    assert_eq!(records(&service).len(), 0);

    service.call(Request::Explain(tool_call("read"))).unwrap();
    assert_eq!(records(&service).len(), 1);
}

#[test]
fn a_reload_that_fails_is_a_status_and_keeps_the_last_good_revision() {
    let folder = folder();
    let service = Service::open(options(&folder)).unwrap();
    fs::write(folder.path().join("tools.cel"), "(").unwrap();

    let reply = service.call(Request::Reload).unwrap();

    assert!(matches!(reply, Reply::Status(status) if status.error().is_some()));
    let decision = service.evaluate(&tool_call("erase"));
    assert_eq!(decision.reason(), Some("Keep it."));
}

#[test]
fn a_clone_goes_on_watching_after_the_original_is_dropped() {
    let folder = folder();
    let original = Service::open(options(&folder)).unwrap();
    let service = original.clone();
    original.call(Request::Watch).unwrap();
    drop(original);

    fs::write(folder.path().join("deny.cel"), DENY_ALL).unwrap();

    let start = Instant::now();
    while service.evaluate(&tool_call("read")).is_allowed() {
        assert!(start.elapsed() < RELOAD_TIMEOUT, "it was never reloaded");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_panic_becomes_an_internal_error_without_its_message() {
    let error = catch_panic::<()>(|| panic!("a secret")).unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Internal);
    assert!(!error.to_string().contains("secret"));
}
