//! Messages that cannot be read, and lists of tools that are late or fail.

use serde_json::json;

use super::harness::{Harness, text_result, tool, tool_list};
use crate::adapters::mcp::framing::{self, Line};
use crate::adapters::mcp::message::{INVALID_REQUEST, STOPPED};
use crate::adapters::mcp::session::Input;

fn line(text: &[u8]) -> Line {
    framing::lines(text).next().unwrap()
}

#[test]
fn a_reply_that_cannot_be_read_fails_its_call_wherever_its_id_stands() {
    let results = [
        br#"{"n": NaN}"#.to_vec(),
        b"{\"text\": \"\xff \\\"id\\\": 8\"}".to_vec(),
        br#"{"id": 8, "a": 1, "a": 2}"#.to_vec(),
        format!(r#"{{"id": 8, "text": "{}"}}"#, "x".repeat(33 << 20)).into_bytes(),
    ];
    for result in results {
        let id_first = [br#"{"id": 7, "result": "#, &result[..], b"}"].concat();
        let id_last = [br#"{"result": "#, &result[..], br#", "id" : 7}"#].concat();
        for reply in [id_first, id_last] {
            let mut proxy = Harness::listed();
            for id in [7, 8] {
                proxy.call(id, tool("read"));
                proxy.server_gets();
            }
            proxy.handle(Input::ServerLine(line(&reply)));
            let answer = proxy.client_gets();
            assert_eq!(
                (&answer["id"], &answer["error"]["code"]),
                (&json!(7), &json!(STOPPED))
            );
            proxy.assert_silent();
            assert_eq!(proxy.count_recorded_refusals(), 1);
        }
    }
}

#[test]
fn a_request_that_cannot_be_read_gets_an_error_with_its_id() {
    let request = r#"{"id": 77, "method": "ping", "params": {"a": 1, "a": 2}}"#;
    let mut proxy = Harness::listed();
    proxy.client_sends(request);
    let answer = proxy.client_gets();
    assert_eq!(
        (&answer["id"], &answer["error"]["code"]),
        (&json!(77), &json!(INVALID_REQUEST))
    );
    proxy.server_sends(request);
    assert_eq!(proxy.server_gets()["id"], 77);

    proxy.client_sends(r#"{"id": 5, "result": {"n": NaN}}"#);
    assert_eq!(proxy.server_gets()["id"], 5);
}

#[test]
fn a_result_with_a_lone_surrogate_passes_and_a_call_with_one_runs_as_it_was_judged() {
    let mut proxy = Harness::listed();
    let params = r#"{"name": "read", "arguments": {"text": "cut \ud83d"}}"#;
    proxy.client_sends(format!(
        r#"{{"id": 1, "method": "tools/call", "params": {params}}}"#
    ));
    assert_eq!(
        proxy.server_gets()["params"]["arguments"]["text"],
        "cut \u{fffd}"
    );

    let reply = json!({"id": 1, "result": text_result("cut X")}).to_string();
    proxy.server_sends(reply.replace('X', r"\ud83d"));
    assert_eq!(proxy.client_gets()["result"], text_result("cut \u{fffd}"));
}

#[test]
fn a_list_that_says_it_expires_at_once_serves_several_calls() {
    let mut list = tool_list();
    list["ttlMs"] = json!(0);
    let mut proxy = Harness::new();
    proxy.exchange("tools/list", json!({}), list);
    for id in 1..=4 {
        proxy.call(id, tool("read"));
        assert_eq!(proxy.server_gets()["id"], id);
    }
}

#[test]
fn while_a_new_list_is_late_a_call_is_held_to_the_one_that_expired() {
    let mut list = tool_list();
    list["ttlMs"] = json!(1000);
    let mut proxy = Harness::new();
    proxy.exchange("tools/list", json!({}), list);
    proxy.tick_after(1);
    proxy.call(1, json!({"name": "read", "arguments": {"limit": "5"}}));
    assert_eq!(proxy.server_gets()["method"], "tools/list");
    proxy.tick_after(3);
    assert_eq!(proxy.server_gets()["params"]["arguments"]["limit"], 5);
}

#[test]
fn only_a_server_with_no_list_at_all_has_its_tools_called_unchecked() {
    for (code, is_forwarded) in [(-32601, true), (-32603, false)] {
        let mut proxy = Harness::new();
        proxy.call(1, tool("read"));
        let id = proxy.server_gets()["id"].clone();
        proxy.server_sends(json!({"id": id, "error": {"code": code, "message": "no"}}));
        if is_forwarded {
            assert_eq!(proxy.server_gets()["id"], 1);
        } else {
            proxy.assert_refused("did not list its tools");
        }
    }
}

#[test]
fn an_empty_cursor_ends_the_list_only_if_it_comes_twice() {
    let mut proxy = Harness::new();
    proxy.call(1, json!({"name": "read", "arguments": {"limit": "5"}}));
    proxy.server_answers(json!({"tools": [], "nextCursor": ""}));
    let mut last = tool_list();
    last["nextCursor"] = json!("");
    assert_eq!(proxy.server_answers(last)["params"], json!({"cursor": ""}));
    assert_eq!(proxy.server_gets()["params"]["arguments"]["limit"], 5);
}

#[test]
fn the_late_result_of_a_cancelled_call_cannot_pass_for_another_reply() {
    let mut proxy = Harness::listed();
    proxy.call(1, tool("read"));
    proxy.server_gets();
    proxy.cancel(1);
    proxy.server_gets();

    let ping = json!({"id": 1, "method": "ping"});
    proxy.client_sends(&ping);
    assert_eq!(proxy.client_gets()["error"]["code"], INVALID_REQUEST);
    proxy.server_sends(json!({"id": 1, "result": text_result("late")}));
    proxy.assert_silent();
    proxy.client_sends(&ping);
    assert_eq!(proxy.server_gets()["method"], "ping");
}
