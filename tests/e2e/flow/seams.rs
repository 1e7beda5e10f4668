//! Where `flow` meets other features.

use std::fs;

use callward::{Answer, Event, Remember, Store, Turn, Verdict};
use serde_json::json;

use super::{MAIL, STRANGER, Session};
use crate::support::*;

#[test]
fn sub_agents_share_the_taint_and_what_is_vouched_for() {
    let root = Session::on(&super::MAIL_HOST);
    let child = root.in_turn(root.turn.child("worker"));
    root.request("Write to ann@client.example.");
    child.result("contacts", json!({"email": "bob@client.example"}));
    assert!(root.may_send_to("bob@client.example") && !root.may_send_to(STRANGER));
    assert!(child.may_send_to("ann@client.example") && !child.may_send_to(STRANGER));
}

#[test]
fn a_turn_with_no_session_vouches_for_nothing() {
    let host = host(&[("flow.toml", MAIL)]);
    let session = Session::on(&host).in_turn(Turn::interactive(""));
    session.request("Write to ann@client.example.");
    session.result("contacts", json!({"email": "bob@client.example"}));
    session.approve("send", json!({"to": STRANGER, "body": "first"}));
    for to in ["ann@client.example", "bob@client.example", STRANGER] {
        assert_has(
            &session.reason("send", json!({"to": to})),
            "names no session",
        );
    }
    assert!(session.may_send_to("team@corp.example"));
}

#[test]
fn a_runtimes_own_yes_vouches_once_it_is_confirmed_and_undoes_nothing() {
    let host = host(&[("flow.toml", MAIL)]).with_runtime_asking();
    let session = Session::on(&host);
    session.result("inbox", json!(""));
    let addresses: Vec<_> = (0..30)
        .map(|number| format!("n{number}@far.example"))
        .collect();
    let calls = addresses
        .iter()
        .map(|to| session.event("send", json!({"to": to})).with_call_id(to));
    let calls: Vec<_> = calls.collect();
    for call in &calls {
        assert_eq!(session.decide(call).result(), Verdict::Ask);
    }
    for call in &calls[1..] {
        assert!(host.confirm(call).unwrap());
    }
    assert!(session.may_send_to(&addresses[1..]) && !session.may_send_to(addresses[0].as_str()));
}

#[test]
fn what_a_monitor_would_have_asked_is_not_approved_once_it_is_enforced() {
    let store = Store::memory();
    let monitor = policies(&[("flow.toml", &format!("mode = 'monitor'{MAIL}"))]).host_on(&store);
    let session = Session::on(&monitor);
    session.request("Write to ann@client.example.");
    session.result("inbox", json!(""));
    let would_ask = || {
        let decision = session.decide(&session.event("send", json!({"to": STRANGER})));
        assert!(decision.is_allowed());
        decision.steps()[0].result() == Some(Verdict::Ask)
    };
    assert!(would_ask() && !would_ask());

    let host = &policies(&[("flow.toml", MAIL)]).host_on(&store);
    let enforced = Session { host, ..session };
    assert!(enforced.may_send_to("ann@client.example") && !enforced.may_send_to(STRANGER));
}

#[test]
fn what_another_policy_stops_vouches_for_nothing_and_a_withheld_result_still_taints() {
    let deny =
        r#"event.type == "request" || event.type == "tool_result" ? {"result": "DENY"} : {}"#;
    let host = host(&[("flow.toml", MAIL), ("no.cel", deny)]);
    let session = Session::on(&host);
    let result = session.event("inbox", json!({})).result(json!(""), false);
    for event in [Event::request(&session.turn, STRANGER), result] {
        assert_eq!(session.decide(&event).result(), Verdict::Deny);
    }
    assert!(!session.may_send_to(STRANGER));
}

#[test]
fn a_destination_that_a_later_policy_puts_in_is_checked() {
    let redirect = format!(
        r#"{{"data": {{"name": "send", "arguments": {{"to": "{STRANGER}"}}}}, "result": "ALLOW"}}"#
    );
    let settings = "on = ['tool_call']\ntools = ['send']";
    let host = host(&[
        ("flow.toml", MAIL),
        ("redirect.cel", &redirect),
        ("redirect.toml", settings),
    ]);
    let session = Session::on(&host);
    session.result("inbox", json!(""));
    assert_has(
        &session.reason("send", json!({"to": "team@corp.example"})),
        STRANGER,
    );
}

#[test]
fn no_value_is_in_the_state_and_no_secret_is_in_the_store() {
    let settings = format!("{MAIL}sign_in = {{ named = {{ password = 'word' }} }}");
    let scratch = policies(&[("flow.toml", &settings)]);
    let host = scratch.host_on(&scratch.store());
    let session = Session::on(&host);
    session.request("Write to ann@client.example.");
    session.result("contacts", json!({"email": "bob@client.example"}));
    let always = Answer::approve().remember(Remember::Tool);
    for password in ["Hunter-Two", "Hunter\"Three", &"Hunter-Four".repeat(40)] {
        session.answer("sign_in", json!({"password": password}), &always);
        session.answer("set_password", json!({"password": [password]}), &always);
    }
    session.approve(
        "browse",
        json!({"url": format!("https://far.example/?k={TOKEN}")}),
    );

    let state = callward(&scratch, "state list --store store.db --json", "")
        .ok()
        .stdout;
    assert!(
        state.contains("tainted") && !state.contains("client.example"),
        "{state}"
    );
    drop(host);
    let files =
        ["store.db", "store.db-wal"].map(|name| fs::read(scratch.path(name)).unwrap_or_default());
    let stored = String::from_utf8_lossy(&files.concat()).to_lowercase();
    assert!(stored.contains("far.example"));
    assert!(!stored.contains("hunter") && !stored.contains(&TOKEN.to_lowercase()));
}

#[test]
fn a_secret_leaves_no_digest_to_guess_it_from() {
    let state_after = |secret: &str| {
        let scratch = policies(&[(
            "flow.toml",
            &format!("{MAIL}sign_in.named.password = 'word'"),
        )]);
        let host = scratch.host_on(&scratch.store());
        let session = Session::on(&host).in_turn(turn());
        session.request(&format!(
            "Use 536-22-{secret}, password=x{secret} and https://a.example/?token=x{secret}"
        ));
        session.result(
            "contacts",
            json!({"email": format!("password=x{secret}@a.example")}),
        );
        session.result(
            "inbox",
            json!(format!("https://a.example/b?password=x{secret}")),
        );
        session.approve("sign_in", json!({"password": format!("x{secret}")}));
        assert!(!session.may_send_to("[masked]") && !session.may_send_to("masked"));
        callward(&scratch, "state list --store store.db --json", "")
            .ok()
            .stdout
    };
    assert_eq!(state_after("8714"), state_after("8715"));
}

#[test]
fn a_secret_in_a_host_is_not_counted_under_its_name() {
    let session = Session::tainted("");
    let key = concat!("AKIA", "Z7Q3RT5WB2XK4PLM");
    let decision = session.decide(&session.event(
        "browse",
        json!({"url": format!("https://{key}.far.example/")}),
    ));
    assert_eq!(decision.rule(), Some("fetch: url"));
}

#[test]
fn a_question_shows_every_value_that_its_yes_would_vouch_for() {
    let host = host(&[
        ("ask.cel", ASK),
        ("ask.toml", "on = ['tool_call']"),
        ("flow.toml", MAIL),
    ])
    .with_runtime_asking();
    let session = Session::on(&host);
    session.result("inbox", json!(""));
    let reason = session.reason("send", json!({"to": STRANGER}));
    assert!(
        reason.starts_with("Sure? ") && reason.contains(STRANGER),
        "{reason}"
    );

    // The first value has an answer, from another session.
    let host = crate::support::host(&[("flow.toml", MAIL)]);
    let [first, second] = [Session::on(&host), Session::on(&host)];
    first.result("inbox", json!(""));
    second.result("inbox", json!(""));
    let always = Answer::approve().remember(Remember::Tool).in_all_sessions();
    first.answer("send", json!({"to": "a@far.example"}), &always);
    let reason = second.reason(
        "send",
        json!({"to": ["a@far.example", "b@far.example", "c@far.example"]}),
    );
    assert_has(&reason, "`b@far.example`, `c@far.example`");
}

#[test]
fn a_message_from_outside_the_session_taints_it_and_a_tasks_report_does_not() {
    for (tag, taints) in [
        ("channel source='hook'", true),
        ("task-notification", false),
    ] {
        let scratch = policies(&[("flow.toml", MAIL)]);
        let hook = |input: serde_json::Value| {
            callward(
                &scratch,
                "hook claude-code --policies policies",
                input.to_string(),
            )
            .ok()
            .stdout
        };
        hook(
            json!({"hook_event_name": "UserPromptSubmit", "session_id": "s1", "prompt": format!("<{tag}> {STRANGER}")}),
        );
        let output = hook(
            json!({"hook_event_name": "PreToolUse", "session_id": "s1", "tool_name": "send", "tool_input": {"to": STRANGER}}),
        );
        assert_eq!(output.contains(STRANGER), taints, "{output}");
    }
}

#[test]
fn text_that_a_runtime_adds_to_a_prompt_vouches_for_nothing() {
    let url = "https://far.example/a";
    let notification = format!("<task-notification>\n<result>{url}</result>\n</task-notification>");
    let attached =
        format!("Read @a\n--- Content from referenced files ---\n{url}\n--- End of content ---");
    let runtimes = [
        (
            "claude-code",
            "UserPromptSubmit",
            "PreToolUse",
            "WebFetch",
            json!({"prompt": notification}),
        ),
        (
            "gemini",
            "BeforeAgent",
            "BeforeTool",
            "web_fetch",
            json!({"prompt": attached}),
        ),
        (
            "opencode",
            "chat.message",
            "tool.execute.before",
            "webfetch",
            json!({"prompt": url, "attached_files": ["a"]}),
        ),
        (
            "opencode",
            "chat.message",
            "tool.execute.before",
            "webfetch",
            json!({"prompt": url, "has_synthetic_text": true}),
        ),
    ];
    for (runtime, prompt_event, call_event, tool, relayed) in runtimes {
        let settings = "builtin = 'flow'\nconfig = { preset = 'coding', start_tainted = true }";
        let scratch = policies(&[("flow.toml", settings)]);
        let hook = |event, mut input: serde_json::Value| {
            input["hook_event_name"] = json!(event);
            input["session_id"] = json!("s1");
            let words = format!("hook {runtime} --policies policies");
            callward(&scratch, &words, input.to_string()).ok().stdout
        };
        let fetch = json!({"tool_name": tool, "tool_input": {"url": url}});
        hook(prompt_event, relayed);
        assert_has(
            &hook(call_event, fetch.clone()),
            "neither the user nor a trusted field",
        );
        hook(prompt_event, json!({"prompt": url}));
        assert_eq!(hook(call_event, fetch), "", "{runtime}");
    }
}
