//! Waiting for an approver or a tool, and cancelling that.

use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::{records, service};
use crate::json::write_message;
use crate::{Caller, Cancel, Error, Executor, Message, Promise, Service};

/// One call, as a binding sees it.
struct Call {
    service: Service,
    executor: Executor,
    cancel: Cancel,
    messages: Receiver<Message>,
}

type Start = fn(&Executor, &Service, Vec<u8>, Caller) -> Cancel;

impl Call {
    fn start(start: Start, tool: &str, has_approver: bool) -> Self {
        let service = service();
        let executor = Executor::start().unwrap();
        let (sender, messages) = mpsc::channel();
        let caller = Caller::new(move |message| drop(sender.send(message)), has_approver);
        let event = json!({"type": "tool_call", "data": {"name": tool, "arguments": {"n": 1}}});
        let cancel = start(&executor, &service, event.to_string().into(), caller);
        Self {
            service,
            executor,
            cancel,
            messages,
        }
    }

    /// Returns the JSON and the promise of the next message, which must have this name.
    fn expect(&self, expected: &str) -> (Value, Option<Promise>) {
        let (name, text, promise) = write_message(self.messages.recv().unwrap());
        assert_eq!(name, expected, "{text}");
        (serde_json::from_str(&text).unwrap(), promise)
    }

    fn promise(&self, expected: &str) -> Promise {
        self.expect(expected).1.unwrap()
    }

    fn outcome(&self) -> Value {
        self.expect("done").0
    }

    fn last_record(&self) -> Value {
        records(&self.service).pop().unwrap().json().clone()
    }
}

/// Guards a tool that replies in this way, and returns the JSON of how the call ended.
fn guard(reply: impl FnOnce(Promise)) -> Value {
    let call = Call::start(Executor::guard, "read", false);
    reply(call.promise("run_tool"));
    call.outcome()
}

#[test]
fn settling_without_an_approver_leaves_the_approval_pending() {
    let decision = Call::start(Executor::settle, "push", false).outcome();

    assert_eq!(decision["result"], "ASK");
    assert!(decision["approval"]["id"].is_string());
}

#[test]
fn settling_waits_for_the_approvers_answer() {
    for (approved, cause) in [(true, "approved"), (false, "rejected")] {
        let call = Call::start(Executor::settle, "push", true);

        let answer = json!({"approved": approved});
        call.promise("ask").resolve(answer.to_string());

        assert_eq!(call.outcome()["cause"], cause);
    }
}

#[test]
fn an_approver_that_fails_denies_the_call() {
    let replies: [fn(Promise); 2] = [
        |promise| promise.reject("no network".to_owned()),
        |promise| promise.pause(),
    ];
    for reply in replies {
        let call = Call::start(Executor::settle, "push", true);

        reply(call.promise("ask"));

        assert_eq!(call.outcome()["cause"], "undelivered");
    }
}

#[test]
fn an_approved_call_runs_with_its_arguments() {
    let call = Call::start(Executor::guard, "push", true);

    call.promise("ask").resolve(r#"{"approved": true}"#.into());

    assert_eq!(call.expect("run_tool").0, json!({"n": 1}));
}

#[test]
fn a_guarded_tool_gives_its_result_or_its_error_as_the_policies_left_it() {
    let unchanged = guard(|promise| promise.resolve(r#""text""#.into()));
    assert_eq!(unchanged, json!({"outcome": "success", "value": "text"}));

    let masked = guard(|promise| promise.resolve(r#""secret""#.into()));
    assert_eq!(masked, json!({"outcome": "success", "value": "***"}));

    let failed = guard(|promise| promise.reject("no such file".into()));
    assert_eq!(failed, json!({"outcome": "error", "value": "no such file"}));
}

#[test]
fn a_withheld_result_is_left_out_of_the_json() {
    let withheld = guard(|promise| promise.resolve(r#""private""#.into()));

    assert_eq!(withheld["outcome"], "withheld");
    assert_eq!(withheld["value"]["reason"], "Private.");
    assert!(!withheld.to_string().contains("private"), "{withheld}");
}

#[test]
fn a_call_that_is_not_allowed_never_runs() {
    for (name, result) in [("erase", "DENY"), ("push", "ASK")] {
        let blocked = Call::start(Executor::guard, name, false).outcome();

        assert_eq!(blocked["outcome"], "blocked");
        assert_eq!(blocked["value"]["result"], result);
    }
}

#[test]
fn a_tool_that_pauses_has_no_result_and_is_recorded_as_paused() {
    let call = Call::start(Executor::guard, "read", false);

    call.promise("run_tool").pause();

    assert_eq!(call.outcome()["outcome"], "paused");
    assert_eq!(records(&call.service).len(), 2);
    assert_eq!(call.last_record()["outcome"], "paused");
}

#[test]
fn a_cancelled_call_is_on_record_when_its_caller_hears_of_it() {
    let call = Call::start(Executor::guard, "read", false);
    let _running = call.promise("run_tool");

    call.cancel.cancel();

    call.expect("cancelled");
    assert_eq!(call.last_record()["outcome"], "error");
    assert_eq!(call.last_record()["ran"], true);
}

#[test]
fn closing_records_the_calls_under_way_and_refuses_new_ones() {
    let call = Call::start(Executor::guard, "read", false);
    drop(call.promise("run_tool"));

    call.executor.close();

    assert_eq!(call.last_record()["outcome"], "error");
    let (sender, messages) = mpsc::channel();
    let caller = Caller::new(move |message| drop(sender.send(message)), false);
    call.executor.settle(&call.service, Vec::new(), caller);
    assert!(matches!(
        messages.recv(),
        Ok(Message::Failed(Error::Closed))
    ));
}

#[test]
fn a_panic_in_blocking_work_is_an_error() {
    let executor = Executor::start().unwrap();
    let (sender, results) = mpsc::channel();

    executor.run::<()>(|| panic!("a bug"), move |result| drop(sender.send(result)));

    assert!(matches!(results.recv(), Ok(Err(Error::Panic))));
}
