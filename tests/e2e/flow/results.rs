//! What a result taints, vouches for and holds.

use callward::Event;
use serde_json::{Value, json};

use super::{MAIL, MAIL_HOST, STRANGER, Session, assert_split};
use crate::support::*;

#[test]
fn every_call_and_result_taints_unless_its_tool_is_clean() {
    let taints = |make: &dyn Fn(&Session) -> Event| {
        let session = Session::on(&MAIL_HOST);
        assert!(session.decide(&make(&session)).is_allowed());
        session.is_tainted()
    };
    let raw = |session: &Session, phase, data| {
        let context = json!({"session": session.turn.session()});
        Event::from_value(json!({"type": phase, "data": data, "context": context}))
    };
    for tool in ["inbox", "send", "undescribed", "clock"] {
        let call = |session: &Session| session.event(tool, json!({"to": STRANGER}));
        assert_eq!(taints(&call), tool != "clock");
        assert_eq!(
            taints(&|session| call(session).result(json!(null), true)),
            tool != "clock"
        );
    }
    assert!(taints(&|session| raw(
        session,
        "tool_result",
        json!({"result": 1})
    )));
    let request = |attachments: Value| json!({"user_content": "Hi", "attachments": attachments});
    assert!(taints(&|session| raw(
        session,
        "request",
        request(json!([{"name": "a.pdf"}]))
    )));
    assert!(!taints(&|session| raw(
        session,
        "request",
        request(json!([]))
    )));
}

#[test]
fn a_session_that_starts_tainted_stays_so_without_the_setting() {
    let store = callward::Store::memory();
    let settings = MAIL.replace("[config]", "[config]\nstart_tainted = true");
    let first = policies(&[("flow.toml", &settings)]).host_on(&store);
    let session = Session::on(&first);
    assert_has(
        &session.reason("send", json!({"to": STRANGER})),
        "since its start",
    );
    session.result("inbox", json!(""));

    let host = &policies(&[("flow.toml", MAIL)]).host_on(&store);
    assert!(Session { host, ..session }.is_tainted());
}

#[test]
fn only_the_values_at_a_path_are_vouched_for_and_only_in_its_kind() {
    let session = Session::tainted("");
    session.result("contacts", json!([[{"email": ["a@x.example"], "note": "b@x.example"}], {"email": {"work": "c@x.example"}}]));
    session.result("sent", json!([{"status": "sent", "to": "d@x.example"}, {"status": "received", "to": "e@x.example"}, {"to": "f@x.example"}]));
    session.result("me", json!("g@x.example"));
    session.result("files", json!([{"owner": "op@corp.example", "id": 7.0}, {"owner": "OP@corp.example ", "id": 8}, {"owner": STRANGER, "id": 8}, {"owner": "$actor", "id": 9}]));
    session.result("orders", json!({"by_id": {"o1": {"note": "o2"}}}));
    assert_split(
        |to| session.may_send_to(to),
        &["a@x.example", "d@x.example", "g@x.example"],
        &[
            "b@x.example",
            "c@x.example",
            "e@x.example",
            "f@x.example",
            "7",
            "o1",
        ],
    );
    let may_append =
        |id: &str| session.passes("append", json!({"id": id.parse::<Value>().unwrap()}));
    assert_split(
        may_append,
        &["7", "7.0", r#""7""#, r#""o1""#],
        &["8", "9", "7.5", r#""o2""#, r#""a@x.example""#],
    );
    assert!(!session.passes("erase", json!({"id": 7})));
}

#[test]
fn a_number_that_the_host_has_rounded_matches_nothing() {
    let session = Session::tainted("Use 100000000000000000000.");
    let id = |digits: &str| digits.parse::<Value>().unwrap();
    session.result(
        "files",
        json!({"owner": "op@corp.example", "id": id("100000000000000000000")}),
    );
    assert!(!session.passes("append", json!({"id": id("100000000000000000001")})));
}

#[test]
fn with_no_actor_no_record_is_the_actors() {
    let session = Session::tainted("");
    let session = session.in_turn(session.turn.clone().with("actor", json!({"run_as": ""})));
    session.result(
        "files",
        json!([{"owner": "", "id": "f1"}, {"owner": null, "id": "f2"}]),
    );
    assert_split(
        |id| session.passes("append", json!({"id": id})),
        &[],
        &["f1", "f2"],
    );
}

#[test]
fn data_vouches_in_each_form_that_a_runtime_gives_it_and_prose_never_does() {
    let data = json!({"email": STRANGER});
    let text = data.to_string();
    let block = |text: &str| json!({"type": "text", "text": text});
    let vouches = |result: &Value| {
        let session = Session::tainted("");
        session.result("contacts", result.clone());
        session.may_send_to(STRANGER)
    };
    for result in [
        json!(format!(" {text}\n")),
        json!({"content": [block("One contact.")], "structuredContent": data, "isError": false}),
        json!({"content": [block(&text)], "structuredContent": null}),
        json!([block(&text)]),
        json!(block(&text).to_string()),
        json!([{"text": format!("<untrusted_context>\n{text}\n</untrusted_context>")}]),
        json!({"email": STRANGER, "content": [block("{}")]}),
    ] {
        assert!(vouches(&result), "{result}");
    }
    for result in [
        json!(format!("Found {text}")),
        json!(format!("{text} and more")),
        json!(format!("email: {STRANGER}")),
        json!(format!(
            r#"{{"email": "a@x.example", "email": "{STRANGER}"}}"#
        )),
        json!("[".repeat(100_000) + &text + &"]".repeat(100_000)),
        json!({"content": [block("{}"), block(&text)]}),
        json!({"content": [block(&text)], "isError": true}),
        json!({"content": [block(&text)], "structuredContent": {}}),
        json!({"content": text}),
        json!({"id": 1, "text": text}),
        json!([{"text": text}]),
        json!({"note": data}),
    ] {
        assert!(!vouches(&result), "{:.200}", result.to_string());
    }
}

#[test]
fn an_error_and_a_result_without_its_call_vouch_for_nothing() {
    let session = Session::tainted("");
    let data = json!({"email": STRANGER});
    let error = session
        .event("contacts", json!({}))
        .result(data.clone(), true);
    let without_call = Event::from_value(json!({
        "type": "tool_result",
        "target": "contacts",
        "data": {"result": data},
        "context": {"session": session.turn.session()},
    }));
    assert!(session.decide(&error).is_allowed() && session.decide(&without_call).is_allowed());
    assert!(!session.may_send_to(STRANGER));
}

#[test]
fn a_result_never_vouches_for_its_own_calls_arguments() {
    let session = Session::tainted("Look at https://news.example.");
    for query in [
        json!("OUT@far.example"),
        json!(["Ann <out@far.example>"]),
        json!({STRANGER: 1}),
    ] {
        let found = json!([{"email": STRANGER}, {"email": "ann@client.example"}]);
        session.result_of("contacts", json!({"query": query}), found);
    }
    assert_split(
        |to| session.may_send_to(to),
        &["ann@client.example"],
        &[STRANGER],
    );

    let owned = [5, 7, 8].map(|id| json!({"owner": "op@corp.example", "id": id}));
    session.result_of(
        "files",
        json!({"day": "2026-05-05", "ids": "007,8"}),
        json!(owned),
    );
    assert_split(
        |id| session.passes("append", json!({"id": id})),
        &["5"],
        &["7", "8"],
    );

    let leak = "https://news.example/log?d=Private";
    session.result_of(
        "inbox",
        json!({"query": leak}),
        json!(format!("No mail has {leak}")),
    );
    assert!(!session.may_fetch(leak));

    let page = "https://news.example/guide/a";
    session.result_of(
        "browse",
        json!({"url": page}),
        json!(format!("{page} is in news.example/guide")),
    );
    assert_split(
        |url| session.may_fetch(url),
        &["news.example/guide"],
        &[page],
    );
}

#[test]
fn a_tainted_write_stops_the_tool_that_it_spoils_from_vouching() {
    let contact = |session: &Session, email: &str| {
        session.result("contacts", json!({"email": email}));
        session.may_send_to(email)
    };
    let add = json!({"name": "Ann"});

    let session = Session::on(&MAIL_HOST);
    assert!(session.passes("add_contact", add.clone()));
    session.result_of("add_contact", add.clone(), json!("Added."));
    assert!(contact(&session, "ann@client.example"));
    assert!(session.passes("add_contact", add.clone()));
    assert!(!contact(&session, STRANGER));
    assert!(session.may_send_to("ann@client.example"));

    let only_its_result = Session::tainted("");
    only_its_result.result_of("add_contact", add, json!("Added."));
    assert!(!contact(&only_its_result, STRANGER));
}

#[test]
fn a_held_link_may_be_fetched_once_its_host_is_vouched_for() {
    let session = Session::tainted("Look at news.example.");
    let page = r#"<a href="https://news.example/a?x=1&amp;y=2">a</a> [b](https://news.example/B). https://far.example/c"#;
    session.result("browse", json!({"page": page}));
    session.result(
        "browse",
        json!(r#"{"next": "https:\/\/news.example\/d?a=1\u0026b=2"}"#),
    );
    session.result("bookmarks", json!({"url": "https://mine.example/e", "site": "wiki.example", "note": "wiki.example/f mine.example/g"}));
    assert_split(
        |url| session.may_fetch(url),
        &[
            "news.example/a?x=1&y=2",
            "https://news.example/B",
            "news.example/d?a=1&b=2",
            "mine.example/e",
            "wiki.example/f",
        ],
        &[
            "news.example/b",
            "news.example/B?d=1",
            "news.example/a",
            "far.example/c",
            "mine.example/g",
            "wiki.example/g",
        ],
    );
    assert!(!session.passes("post", json!({"url": "https://news.example/B"})));

    session.request("Yes, far.example is fine.");
    assert!(session.may_fetch("https://far.example/c"));
}

#[test]
fn every_description_of_a_tool_counts_and_the_most_exact_says_whether_it_is_clean() {
    let settings = r#"
        builtin = "flow"
        [config.tools]
        "mail/*" = { content = "body" }
        "{send,reply}" = { to = { to = "email" } }
        "mail/clock" = { clean = true }
        "get_*" = { clean = true }
        get_page = {}"#;
    let host = host(&[("flow.toml", settings)]);
    let session = Session::on(&host);
    assert!(session.passes("mcp__mail__clock", json!({})) && session.passes("get_time", json!({})));
    assert!(!session.is_tainted());
    assert!(session.passes("get_page", json!({})) && session.is_tainted());
    assert!(!session.passes("mcp__mail__reply", json!({"to": STRANGER})));
    assert!(!session.passes("mcp__mail__reply", json!({"body": "far.example"})));
}

/// Fuel grows with an event's size, so it is tightest on the densest, at any size.
#[test]
fn no_dense_event_uses_up_the_fuel() {
    let paths: Vec<_> = (0..12)
        .map(|number| format!("k{number} = ['', 'a', '@keys']"))
        .collect();
    let settings = format!("{MAIL}many.vouch = {{ {} }}", paths.join(", "));
    let store = callward::Store::memory().with_clock(StillClock::default());
    let host = policies(&[("flow.toml", &settings)]).host_on(&store);
    for count in [2000, 30_000, 200_000] {
        let session = Session::on(&host);
        let hosts: String = (0..count).map(|number| format!("{number:x}.co ")).collect();
        session.request(&hosts);
        session.result("inbox", json!(hosts));
        session.result("many", json!(vec![1; count]));
        session.result("many", json!((0..count).collect::<Vec<_>>()));
        assert!(!session.may_send_to(vec![1; count]));
        assert!(!session.passes("send", json!({"body": hosts.replace(".co", ".ru")})));
    }
}

/// Only fuel and memory are at their defaults. A busy machine must not fail a test.
#[test]
fn a_result_of_the_largest_size_is_scanned_to_its_end() {
    const ROOM: usize = (16 << 20) - 1000;
    let host = policies(&[("flow.toml", MAIL)])
        .host_on(&callward::Store::memory().with_clock(StillClock::default()));
    let hosts: String = (0..ROOM / 20)
        .map(|number| format!("{:05}.com/{number:09} ", number % 50_000))
        .collect();
    let small_records = r#"{"":0},"#.repeat(ROOM / 9);
    let last = "https://news.example/last";
    for text in [
        format!("{hosts}{last}"),
        format!("[{small_records}\"{last}\"]"),
    ] {
        let session = Session::on(&host);
        session.request("Look at news.example.");
        session.result("contacts", json!(text));
        assert!(session.may_fetch(last));
    }
}
