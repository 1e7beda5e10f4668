//! Each test plays the client, the server and the clock. The decisions come from a real host.

mod harness;
mod lost;

use callward::Answer;
use serde_json::{Value, json};

use super::{Input, MAX_IN_FLIGHT};
use crate::adapters::mcp::framing::Line;
use crate::adapters::mcp::message::{INVALID_REQUEST, PARSE_ERROR, STOPPED};
use harness::{Harness, accepting, assert_failure, text_result, tool, tool_2026, tool_list};

#[test]
fn an_allowed_call_and_its_result_pass_unchanged() {
    let mut proxy = Harness::listed();
    proxy.call(1, tool("read"));
    assert_eq!(
        proxy.server_answers(text_result("hello")),
        json!({"id": 1, "method": "tools/call", "params": tool("read")})
    );
    assert_eq!(
        proxy.client_gets(),
        json!({"id": 1, "result": text_result("hello")})
    );
    proxy.assert_silent();
}

#[test]
fn a_denied_call_is_a_failed_result_in_the_calls_own_version() {
    let mut proxy = Harness::listed();
    let mut result = text_result("callward stopped this call. No deleting.");
    result["isError"] = json!(true);
    proxy.call(1, tool("delete"));
    assert_eq!(
        proxy.client_gets(),
        json!({"jsonrpc": "2.0", "id": 1, "result": result})
    );

    result["resultType"] = json!("complete");
    proxy.call(2, tool_2026("delete"));
    assert_eq!(proxy.client_gets()["result"], result);
    proxy.assert_silent();
}

#[test]
fn the_server_gets_the_arguments_that_were_judged() {
    let mut proxy = Harness::listed();
    proxy.call(1, json!({"name": "search", "arguments": {"limit": 999}}));
    assert_eq!(proxy.server_gets()["params"]["arguments"]["limit"], 10);
    proxy.call(2, json!({"name": "read", "arguments": {"limit": "5"}}));
    assert_eq!(proxy.server_gets()["params"]["arguments"]["limit"], 5);
    proxy.call(3, json!({"name": "read", "arguments": {"limit": "many"}}));
    proxy.assert_refused("`arguments.limit`");
}

#[test]
fn a_client_that_cannot_ask_is_told_of_the_approval_and_its_retry_goes_through() {
    let mut proxy = Harness::listed();
    proxy.call(1, tool("write"));
    let advice = format!("callward approvals approve {}", proxy.approval_ids()[0]);
    proxy.assert_refused(&advice);
    proxy.operator_answers(&Answer::approve());
    proxy.call(2, tool("write"));
    assert_eq!(proxy.server_gets()["id"], 2);
}

#[test]
fn a_held_call_blocks_no_other_and_runs_when_the_user_accepts() {
    let mut proxy = Harness::eliciting();
    proxy.call(1, tool("write"));
    let question = proxy.client_gets();
    assert_eq!(question["method"], "elicitation/create");
    assert_eq!(
        question["params"]["message"],
        "callward asks: Writing needs approval.\n\nAllow files/write with these arguments?\n{}"
    );
    proxy.call(2, tool("read"));
    assert_eq!(proxy.server_gets()["id"], 2);
    proxy.tick_after(1);
    proxy.assert_silent();

    proxy.respond(&question, "accept");
    assert_eq!(proxy.server_gets()["id"], 1);
    proxy.respond(&question, "accept");
    proxy.assert_silent();
}

#[test]
fn a_call_that_the_user_does_not_accept_never_runs() {
    for (action, reason) in [("decline", "Rejected"), ("cancel", "got no answer")] {
        let mut proxy = Harness::eliciting();
        proxy.call(1, tool("write"));
        let question = proxy.client_gets();
        proxy.respond(&question, action);
        proxy.assert_refused(reason);
    }
}

#[test]
fn an_operators_rejection_outweighs_the_users_yes() {
    let mut proxy = Harness::eliciting();
    proxy.call(1, tool("write"));
    let question = proxy.client_gets();
    proxy.operator_answers(&Answer::reject());
    proxy.respond(&question, "accept");
    proxy.assert_refused("Rejected");
}

#[test]
fn an_operators_approval_is_noticed_at_the_next_tick() {
    let mut proxy = Harness::eliciting();
    proxy.call(1, tool("write"));
    let question = proxy.client_gets();
    proxy.operator_answers(&Answer::approve());
    proxy.tick_after(1);
    assert_eq!(proxy.client_gets()["params"]["requestId"], question["id"]);
    assert_eq!(proxy.server_gets()["id"], 1);
}

#[test]
fn a_question_too_long_to_show_is_not_asked() {
    let mut proxy = Harness::eliciting();
    let arguments = json!({"text": "word ".repeat(4000)});
    proxy.call(1, json!({"name": "write", "arguments": arguments}));
    proxy.assert_refused("callward approvals approve");
}

#[test]
fn cancelling_a_held_call_withdraws_its_question_and_its_approval() {
    let mut proxy = Harness::eliciting();
    proxy.call(1, tool("write"));
    let question = proxy.client_gets();
    proxy.cancel(1);
    assert_eq!(proxy.client_gets()["params"]["requestId"], question["id"]);
    assert!(proxy.approval_ids().is_empty());
    proxy.respond(&question, "accept");
    proxy.assert_silent();
}

#[test]
fn cancelling_a_forwarded_call_tells_the_server_and_drops_its_reply() {
    let mut proxy = Harness::listed();
    proxy.call(1, tool("read"));
    proxy.cancel(1);
    proxy.server_answers(text_result("late"));
    assert_eq!(proxy.server_gets()["method"], "notifications/cancelled");
    proxy.assert_silent();
}

#[test]
fn a_call_that_waits_for_its_decision_keeps_its_id_and_can_be_cancelled() {
    let mut proxy = Harness::listed();
    proxy.delay_host();
    proxy.call(1, tool("read"));
    proxy.assert_silent();
    proxy.call(1, tool("read"));
    assert_eq!(proxy.client_gets()["error"]["code"], INVALID_REQUEST);
    proxy.cancel(1);
    proxy.resume_host();
    proxy.assert_silent();
}

#[test]
fn in_2026_07_28_the_answer_comes_with_a_second_call_and_counts_once() {
    let mut proxy = Harness::listed();
    proxy.call(1, tool_2026("write"));
    let answer = accepting(&proxy.client_gets());
    proxy.call(2, answer.clone());
    assert_eq!(proxy.server_gets()["params"], tool_2026("write"));
    proxy.call(3, answer);
    assert_eq!(
        proxy.client_gets()["result"]["resultType"],
        "input_required"
    );
    proxy.assert_silent();
}

#[test]
fn in_2026_07_28_an_answer_that_is_forged_altered_or_late_asks_again() {
    let spoilers: [fn(&mut Harness, &mut Value); 3] = [
        |_, answer| answer["requestState"] = json!("forged"),
        |_, answer| answer["arguments"] = json!({"limit": 1}),
        |proxy, _| proxy.tick_after(60 * 60),
    ];
    for spoil in spoilers {
        let mut proxy = Harness::listed();
        proxy.call(1, tool_2026("write"));
        let mut answer = accepting(&proxy.client_gets());
        spoil(&mut proxy, &mut answer);
        proxy.call(2, answer);
        assert_eq!(
            proxy.client_gets()["result"]["resultType"],
            "input_required"
        );
        proxy.assert_silent();
    }
}

#[test]
fn a_round_of_the_servers_gets_its_own_state_and_the_judged_arguments() {
    let mut proxy = Harness::listed();
    let mut params = tool_2026("search");
    proxy.call(1, params.clone());
    proxy.server_answers(json!({"resultType": "input_required", "requestState": "its own"}));
    params["requestState"] = proxy.client_gets()["result"]["requestState"].take();
    assert_ne!(params["requestState"], "its own");

    proxy.call(2, params);
    let forwarded = proxy.server_gets();
    assert_eq!(forwarded["params"]["requestState"], "its own");
    assert_eq!(forwarded["params"]["arguments"], json!({"limit": 10}));
}

#[test]
fn a_denied_result_or_error_is_withheld() {
    let replies = [
        json!({"id": 1, "result": text_result("hush")}),
        json!({"id": 1, "result": "hush"}),
        json!({"id": 1, "result": {"resultType": "input_required", "content": ["hush"]}}),
        json!({"id": 1, "result": {"task": {"taskId": "t"}, "structuredContent": "hush"}}),
        json!({"id": 1, "error": {"code": 1, "message": "hush"}}),
    ];
    for reply in replies {
        let mut proxy = Harness::listed();
        proxy.call(1, tool("secret"));
        proxy.server_sends(reply);
        let reply = proxy.client_gets();
        assert_failure(&reply["result"], "withheld its result. Not for you.");
        assert!(!reply.to_string().contains("hush"), "{reply}");
    }
}

#[test]
fn a_replaced_result_is_an_error_only_if_it_loses_its_structure() {
    let structured = json!({"content": [], "structuredContent": {"text": "hush"}});
    for (result, is_error) in [(text_result("hush"), false), (structured, true)] {
        let reply = Harness::listed().exchange("tools/call", tool("redacted"), result);
        let mut expected = text_result("***");
        expected["isError"] = json!(is_error);
        assert_eq!(reply["result"], expected);
    }
}

#[test]
fn a_reply_that_is_both_a_result_and_an_error_is_withheld() {
    let mut proxy = Harness::listed();
    proxy.call(1, tool("read"));
    proxy.server_gets();
    proxy.server_sends(json!({"id": 1, "result": {}, "error": {"message": "hush"}}));
    proxy.assert_refused("both a result and an error");
}

#[test]
fn a_tasks_result_is_judged_as_its_calls_wherever_it_comes() {
    let mut proxy = Harness::listed();
    let created = json!({"task": {"taskId": "t", "status": "working"}});
    let reply = proxy.exchange("tools/call", tool("secret"), created.clone());
    assert_eq!(reply["result"], created);

    let task = json!({"taskId": "t"});
    let reply = proxy.exchange("tasks/result", task.clone(), text_result("hush"));
    assert_failure(&reply["result"], "Not for you.");

    let status = json!({"taskId": "t", "status": "completed", "result": text_result("hush")});
    let reply = proxy.exchange("tasks/get", task, status);
    assert_failure(&reply["result"]["result"], "Not for you.");

    let status = json!({"taskId": "t", "status": "failed", "error": {"message": "hush"}});
    proxy.server_sends(json!({"method": "notifications/tasks", "params": status}));
    let status = proxy.client_gets()["params"].take();
    assert_failure(&status["result"], "Not for you.");
    assert_eq!(status["status"], "completed");
    assert_eq!(status.get("error"), None);
}

#[test]
fn a_resource_or_prompt_that_cannot_pass_becomes_an_error() {
    let cases = [
        ("resources/read", "contents", "Not for you."),
        ("prompts/get", "messages", "cannot be passed on"),
    ];
    for (method, key, reason) in cases {
        let reply = Harness::new().exchange(method, json!({}), json!({key: ["hush"]}));
        assert_eq!(reply["error"]["code"], STOPPED);
        assert!(reply.to_string().contains(reason), "{reply}");
        assert_eq!(reply.get("result"), None);
    }
}

#[test]
fn a_malformed_or_batched_message_is_refused_and_recorded() {
    let call = r#"{"id":1,"method":"tools/call","params":{"name":"read"}}"#;
    let invalid_requests = [
        format!("[{call}]"),
        call.replace(r#""method""#, r#""method":"ping","method""#),
        call.replace(r#""method""#, r#""method":"ping","Method""#),
        call.replace(r#""method""#, r#""result":{},"method""#),
        call.replace(r#""name""#, r#""name":"delete","name""#),
        call.replace(r#""id":1,"#, ""),
        call.replace(r#""id":1"#, r#""id":1.5"#),
        call.replace("tools/call", " Tools/Call"),
        "{}".to_owned(),
    ];
    let mut cases = vec![
        (Line::Whole(b"{".to_vec()), PARSE_ERROR),
        (Line::Whole(b"\xff".to_vec()), PARSE_ERROR),
        (Line::TooLong(Default::default()), INVALID_REQUEST),
    ];
    cases.extend(invalid_requests.map(|text| (Line::Whole(text.into()), INVALID_REQUEST)));

    for (index, (line, code)) in cases.into_iter().enumerate() {
        let mut proxy = Harness::listed();
        proxy.handle(Input::ClientLine(line));
        assert_eq!(proxy.client_gets()["error"]["code"], code, "case {index}");
        proxy.assert_silent();
        assert_eq!(proxy.count_recorded_refusals(), 1, "case {index}");
    }
}

#[test]
fn a_call_with_a_key_in_another_case_is_refused_and_recorded() {
    let mut proxy = Harness::listed();
    proxy.call(1, json!({"name": "read", "NAME": "delete"}));
    proxy.assert_refused("only in letter case");
    assert_eq!(proxy.count_recorded_refusals(), 1);
}

#[test]
fn a_bad_line_or_a_stray_reply_from_the_server_is_dropped_with_a_warning() {
    let mut proxy = Harness::listed();
    proxy.call(7, tool("secret"));
    proxy.server_gets();
    proxy.server_sends("Listening...");
    proxy.server_sends(json!({"id": "7", "result": text_result("hush")}));
    proxy.assert_silent();
    let expected = [
        "dropped a line from the server. The message is not JSON.",
        r#"dropped a reply to "7", which nobody awaits."#,
    ];
    assert_eq!(proxy.warnings, expected);
}

#[test]
fn other_messages_pass_in_both_directions() {
    let mut proxy = Harness::new();
    let request = json!({"id": 1, "method": "roots/list"});
    proxy.server_sends(&request);
    assert_eq!(proxy.client_gets(), request);
    let reply = json!({"id": 1, "result": {"roots": []}});
    proxy.client_sends(&reply);
    assert_eq!(proxy.server_gets(), reply);
}

#[test]
fn the_number_of_requests_in_flight_is_limited() {
    let mut proxy = Harness::new();
    for id in 0..=MAX_IN_FLIGHT {
        proxy.client_sends(json!({"id": id, "method": "ping"}));
    }
    assert_eq!(proxy.to_server.len(), MAX_IN_FLIGHT);
    let reply = proxy.client_gets();
    assert_eq!(reply["id"], MAX_IN_FLIGHT);
    assert_eq!(reply["error"]["code"], INVALID_REQUEST);
}

#[test]
fn calls_wait_in_order_for_every_page_of_the_list() {
    let mut proxy = Harness::new();
    proxy.call(1, json!({"name": "read", "arguments": {"limit": "5"}}));
    proxy.call(2, tool("read"));
    let first = proxy.server_answers(json!({"tools": [], "nextCursor": "2"}));
    assert_eq!(first["method"], "tools/list");
    let second = proxy.server_answers(tool_list());
    assert_eq!(second["params"], json!({"cursor": "2"}));
    assert_eq!(proxy.server_gets()["params"]["arguments"]["limit"], 5);
    assert_eq!(proxy.server_gets()["id"], 2);
    proxy.assert_silent();
}

#[test]
fn an_unknown_tool_is_looked_up_and_then_judged_without_a_schema() {
    let mut proxy = Harness::listed();
    let params = json!({"name": "unlisted", "arguments": {"limit": "5"}});
    proxy.call(1, params.clone());
    assert_eq!(proxy.server_answers(tool_list())["method"], "tools/list");
    assert_eq!(proxy.server_gets()["params"], params);

    let mut proxy = Harness::new();
    proxy.call(1, tool("delete"));
    proxy.server_answers(json!({"tools": []}));
    proxy.assert_refused("No deleting.");
}

#[test]
fn a_tool_whose_schema_may_be_in_an_unread_part_of_the_list_is_refused() {
    let known = r#"{"name": "known", "inputSchema": {"properties": {"n": {"type": "integer"}}}}"#;
    let repeated_key = r#"{"name": "read", "title": "a", "title": "b"}"#;
    let others = (0..10_000).map(|number| format!(r#"{{"name": "t{number}"}}"#));
    let others = others.collect::<Vec<_>>().join(",");
    let with_known = [
        format!(r#"{{"tools": [{repeated_key}, {known}]}}"#),
        format!(r#"{{"tools": [{known}, {others}, {{"name": "read"}}]}}"#),
    ];
    let unreadable = [r#"{"tools": {}}"#, "[]"].map(String::from);
    for result in with_known.iter().chain(&unreadable) {
        let mut proxy = Harness::new();
        proxy.call(1, tool("read"));
        let id = proxy.server_gets()["id"].clone();
        proxy.server_sends(format!(r#"{{"id": {id}, "result": {result}}}"#));
        proxy.assert_refused("schema for this tool cannot be read");

        if with_known.contains(result) {
            proxy.call(2, json!({"name": "known", "arguments": {"n": "5"}}));
            assert_eq!(proxy.server_gets()["params"]["arguments"], json!({"n": 5}));
        }
    }
}

#[test]
fn a_list_that_expires_or_changes_is_asked_for_again() {
    let mut proxy = Harness::new();
    let mut list = tool_list();
    list["ttlMs"] = json!(1000);
    proxy.exchange("tools/list", json!({}), list);
    proxy.tick_after(1);
    proxy.call(1, tool("read"));
    proxy.server_sends(json!({"method": "notifications/tools/list_changed"}));
    assert_eq!(proxy.server_answers(tool_list())["method"], "tools/list");
    assert_eq!(proxy.server_answers(tool_list())["method"], "tools/list");
    assert_eq!(proxy.server_gets()["id"], 1);
}

#[test]
fn a_call_is_refused_if_the_list_never_comes_or_never_ends() {
    let mut proxy = Harness::new();
    proxy.call(1, tool("read"));
    proxy.server_gets();
    proxy.tick_after(30);
    proxy.assert_silent();
    proxy.tick_after(1);
    proxy.assert_refused("did not list its tools");

    proxy.call(2, tool("read"));
    for _ in 0..100 {
        proxy.server_answers(json!({"tools": [], "nextCursor": "more"}));
    }
    proxy.assert_refused("did not list its tools");
    assert_eq!(proxy.count_recorded_refusals(), 2);
}

#[test]
fn when_the_client_leaves_a_held_call_is_refused() {
    let mut proxy = Harness::eliciting();
    proxy.call(1, tool("write"));
    proxy.client_gets();
    proxy.handle(Input::ClientLeft);
    assert_eq!(proxy.client_gets()["method"], "notifications/cancelled");
    proxy.assert_refused("The client left");
    assert!(proxy.approval_ids().is_empty());
    assert!(proxy.is_server_input_closed);

    proxy.tick_after(3);
    assert!(!proxy.session.has_ended());
    proxy.tick_after(1);
    assert!(proxy.session.has_ended());
}

#[test]
fn when_the_client_leaves_its_last_call_still_runs_and_has_time_for_a_reply() {
    let mut proxy = Harness::new();
    proxy.call(1, tool("read"));
    proxy.handle(Input::ClientLeft);
    proxy.server_answers(tool_list());
    assert_eq!(proxy.server_gets()["id"], 1);
    assert!(proxy.is_server_input_closed);

    proxy.tick_after(30);
    assert!(!proxy.session.has_ended());
    proxy.tick_after(1);
    assert!(proxy.session.has_ended());
    assert_eq!(proxy.client_gets()["error"]["code"], STOPPED);
}

#[test]
fn when_the_server_leaves_every_request_gets_a_reply() {
    let mut proxy = Harness::eliciting();
    proxy.call(1, tool("write"));
    proxy.call(2, tool("read"));
    proxy.call(3, tool("unlisted"));
    proxy.to_client.clear();
    proxy.handle(Input::ServerLeft);
    assert!(proxy.session.has_ended());

    assert_eq!(proxy.client_gets()["method"], "notifications/cancelled");
    for id in 1..=3 {
        let reply = proxy.client_gets();
        assert_eq!(reply["id"], id);
        assert!(reply.to_string().contains("The MCP server has ended."));
    }
}

#[test]
fn a_result_that_waits_for_its_decision_outlives_the_server() {
    let mut proxy = Harness::listed();
    proxy.call(1, tool("read"));
    proxy.delay_host();
    proxy.server_answers(text_result("last words"));
    proxy.handle(Input::ServerLeft);
    proxy.assert_silent();
    proxy.resume_host();
    assert_eq!(proxy.client_gets()["result"], text_result("last words"));
    assert!(proxy.session.has_ended());
}
