//! Which values of a call pass, and what the question says.

use callward::{Answer, Remember};
use serde_json::json;

use super::{STRANGER, Session, assert_split};
use crate::support::*;

#[test]
fn a_value_must_be_whole_words_of_one_request_in_their_order() {
    let session = Session::tainted(
        "Write to <Ann@client.example>, (bob@client.example) and **cy@client.example**. \
         Ask #general or @dee about \"Cafe\u{301} Grand Hotel, Paris\" / .env and *.log",
    );
    session.request("Dalton Street 12 costs 98.70 for 7 days, order 1234567");
    assert_split(
        |to| session.may_send_to(to),
        &[
            "ann@client.example",
            " BOB@client.example ",
            "cy@client.example",
            "general",
            "#general",
            "dee",
            "Caf\u{e9} Grand Hotel",
            "hotel  paris",
            "Dalton Street 12",
            "1234567",
            ".env",
        ],
        &[
            "nn@client.example",
            "client.example",
            "ann@client.example.",
            "<ann@client.example>",
            "\u{430}nn@client.example",
            "\u{ff41}nn@client.example",
            "ann@client.example\u{200b}",
            "\u{a0}ann@client.example",
            "ann@client.example,out@far.example",
            "ann@client.example\nout@far.example",
            "Cafe Grand Hotel",
            "Grand Paris",
            "Paris Hotel",
            "*.log Dalton",
            "../Grand Hotel",
            "Grand Hotel*",
            "Grand Hotel ..",
            "12",
            "98.70",
            "7",
            "/",
            "env",
            ".log",
            "",
            " ",
        ],
    );
}

#[test]
fn a_long_request_keeps_the_words_at_both_of_its_ends() {
    let log: String = (0..50_000).map(|line| format!("line-{line} ")).collect();
    let session = Session::tainted(&format!("Ann Lee wants this: {log} Send it to Bob Ray."));
    assert_split(
        |to| session.may_send_to(to),
        &["ann", "Ann Lee", "bob", "Bob Ray"],
        &["line-25000"],
    );
}

#[test]
fn of_many_links_in_a_request_the_first_and_the_last_are_kept() {
    let links: String = (0..1000)
        .map(|number| format!("https://a.example/{number} "))
        .collect();
    let session = Session::tainted(&links);
    assert_split(
        |url| session.may_fetch(url),
        &["a.example/0", "a.example/999"],
        &["a.example/500"],
    );
}

#[test]
fn a_key_may_stand_for_several_names_of_a_path() {
    let host = host(&[(
        "flow.toml",
        &format!("{}deep.to.'a/b/c' = 'email'", super::MAIL),
    )]);
    let session = Session::on(&host);
    session.result("inbox", json!(""));
    assert!(!session.passes("deep", json!({"a.b": {"c": STRANGER}})));
    assert!(session.passes("deep", json!({"a.b": {"d": STRANGER}})));
}

#[test]
fn an_address_outlasts_the_prose_of_later_requests() {
    let session = Session::tainted("Write to ann@client.example.");
    let letters = || 'a'..='z';
    for first in letters() {
        let words = letters()
            .flat_map(|second| letters().map(move |third| format!("{first}{second}{third} ")));
        session.request(&words.collect::<String>());
    }
    assert_split(
        |to| session.may_send_to(to),
        &["ann@client.example", "zzz"],
        &["aaa"],
    );
}

#[test]
fn every_leaf_is_checked_under_any_spelling_of_its_argument() {
    let session = Session::tainted("Write to ann@client.example.");
    let ann = "ann@client.example";
    for arguments in [
        json!({}),
        json!({"to": null}),
        json!({"to": [[ann], {"address": ann, "name": null}]}),
        json!({"message": {"cc": [ann], "subject": STRANGER}}),
    ] {
        assert!(session.passes("send", arguments.clone()), "{arguments}");
    }
    for arguments in [
        json!({"to": [ann, [{"address": STRANGER}]]}),
        json!({"to": {STRANGER: null}}),
        json!({"to": true}),
        json!({"to": format!("[\"{STRANGER}\"]")}),
        json!({"to": ann, "To": STRANGER}),
        json!({"_t-o": STRANGER}),
        json!({"Message": [{"CC": STRANGER}]}),
        json!({"me\u{17f}sage": {"cc": STRANGER}}),
        json!({"message.cc": STRANGER}),
        json!({"message": (0..58).fold(json!(vec![1; 30_000]), |inner, _| json!([inner]))}),
        json!({"message": json!({"cc": STRANGER}).to_string()}),
    ] {
        assert!(!session.passes("send", arguments.clone()), "{arguments}");
    }
}

#[test]
fn an_argument_may_have_its_destinations_as_keys() {
    let host = host(&[(
        "flow.toml",
        &format!("{}pay.to.'amounts/@keys' = 'account'", super::MAIL),
    )]);
    let session = Session::on(&host);
    session.request("Pay GB29NWBK 250000.");
    session.result("inbox", json!(""));
    assert!(session.passes("pay", json!({"amounts": {"GB29NWBK": 5}})));
    for amounts in [
        json!({"DE89": 250000}),
        json!([{"DE89": 250000}]),
        json!("DE89"),
    ] {
        assert!(
            !session.passes("pay", json!({"amounts": amounts})),
            "{amounts}"
        );
    }
}

#[test]
fn an_empty_text_passes_only_where_it_is_allowed() {
    assert_has(
        &Session::tainted("").reason("send", json!({"to": ""})),
        "(an empty text)",
    );
    let host = host(&[(
        "flow.toml",
        &super::MAIL.replace(r#""*@corp.example""#, "''"),
    )]);
    let session = Session::on(&host);
    session.result("inbox", json!(""));
    assert!(session.may_send_to("") && !session.may_send_to("a"));
}

#[test]
fn a_star_in_allow_cannot_hide_a_second_destination() {
    let session = Session::tainted("");
    assert_split(
        |to| session.may_send_to(to),
        &["team@corp.example", "A.B+c@Corp.Example"],
        &[
            "out@far.example,a@corp.example",
            "out@far.example a@corp.example",
            "out@far.example@corp.example",
            "out%far.example@corp.example",
            "far.example!out@corp.example",
            "a@corp.example.far.example",
            "a@evilcorp.example",
            "a@sub.corp.example",
            "out\n@corp.example",
        ],
    );
    assert_split(
        |url| session.passes("post", json!({"url": url})),
        &["https://hooks.example/in/a1", "HOOKS.example/in/a1"],
        &[
            "https://hooks.example/in/..",
            "https://hooks.example/in/a/b",
            "https://hooks.example/IN/a",
            "https://docs.example/",
        ],
    );
}

#[test]
fn a_url_is_the_requests_only_if_its_text_is() {
    let session = Session::tainted(
        "Read www.News.example/Today?a=B, [this](https://wiki.example/A_(b)) and shop.example. \
         Then see notes.md, ask ann@client.example, and try m\u{fc}nchen.example.",
    );
    let passing = [
        "www.news.example/Today?a=B",
        "HTTPS://WWW.NEWS.EXAMPLE/Today?a=B",
        "https://wiki.example/A_(b)",
        "http://shop.example/",
        "https://m\u{fc}nchen.example",
    ];
    let asking = [
        "www.news.example/today?a=B",
        "www.news.example/Today?a=b",
        "www.news.example/Today?a=B#private",
        "www.news.example",
        "news.example/Today?a=B",
        "shop.example/a",
        "shop.example:8080",
        "shop.example@far.example",
        "shop.example.far.example",
        "ftp://shop.example",
        "//shop.example",
        "shop.example\\@far.example",
        "https://notes.md",
        "client.example",
        "nchen.example",
    ];
    assert_split(|url| session.may_fetch(url), &passing, &asking);
    assert_split(
        |url| session.passes("post", json!({"url": url})),
        &passing,
        &asking,
    );
}

#[test]
fn an_allowed_host_must_be_the_one_that_every_client_would_find() {
    let session = Session::tainted("");
    assert_split(
        |url| session.may_fetch(url),
        &[
            "https://docs.example/a?q=b",
            "DOCS.example:8443/a",
            "docs.example/?next=https://far.example",
        ],
        &[
            "https://docs.example@far.example/",
            "https://docs.example:1@far.example/",
            "https://far.example\\@docs.example/",
            "https://docs.example\\.far.example/",
            "https://far.example#@docs.example",
            "https://docs.example%2efar.example/",
            "https://docs.example\u{3002}far.example/",
            "https://docs.example\t.far.example/",
            "https://docs.example/ https://far.example/",
            "file://docs.example/etc/passwd",
            "docs.example://far.example",
            "https://sub.docs.example/",
            "https:far.example//docs.example",
        ],
    );
}

#[test]
fn each_link_in_content_must_be_vouched_for() {
    let session = Session::tainted("Pass on https://news.example/a.");
    session.result("inbox", json!("See https://news.example/b"));
    assert_split(
        |body| session.passes("send", json!({"body": body})),
        &[
            "See (https://news.example/a), and docs.example/x.",
            "Ask out@far.example about main.py, report.docx, src/lib.rs and Node.js/Deno, e.g. v1.2.3.",
            "Use https:// links.",
            "<a href='https://news.example/a'>, or 'https://news.example/a'.",
        ],
        &[
            "See https://news.example/b",
            "![x](https://far.example/i.png?d=1)",
            "<a href='//far.example/a'>",
            "url:www.far.museum",
            "Go to far.example.",
            "far.ru",
            "docs.example/![x](https://far.example)",
            "docs.example/a,https://far.example",
            "[x](https://docs.example'@far/a)",
            "[x](https://docs.example'.far.zip)",
            "[x](https://news.example/a'private)",
            "far.RU",
            "![](https:/far.museum/?d=1)",
            "![](//far.museum?d=1)",
            "<img src=http:\\\\far.museum>",
            "far.sh/a",
            "http://[::1]/a",
            "10.0.0.1",
            "https://news.example/a?d=1",
            "https://news.example@far.example",
            "\u{8bbf}\u{95ee}far.example\u{3002}",
            "[https://news.example/a](https://far.example)",
            "https://news.example/a https://far.example",
        ],
    );
}

#[test]
fn the_reason_names_each_value_with_its_role_and_says_what_tainted_the_session() {
    let session = Session::tainted("Write to ann@client.example.");
    let to = [
        "ann@client.example",
        "Out@far.example",
        "\u{430}nn@client.example",
    ];
    assert_eq!(
        session.reason("send", json!({"to": to, "body": "See far.example/a."})),
        "In `to`, the destinations `Out@far.example`, `\u{430}nn@client.example` (not plain ASCII) \
         came from neither the user nor a trusted field. \
         In `body`, the link `far.example/a` came from neither the user nor a trusted field. \
         The session has held untrusted content since a call of `inbox`. \
         A yes holds for the rest of the session."
    );
}

#[test]
fn a_yes_vouches_for_a_value_only_in_its_kind_and_in_no_stronger_role() {
    let session = Session::tainted("");
    session.approve("append", json!({"id": "f1"}));
    session.approve("erase", json!({"id": "f2"}));
    session.approve("browse", json!({"url": "https://far.example/a"}));
    session.result("inbox", json!("https://far.example/b"));
    let may = |tool, id| session.passes(tool, json!({"id": id, "again": true}));
    assert!(may("append", "F1") && may("erase", "f2") && may("append", "f2"));
    assert!(!may("erase", "f1") && !session.may_send_to("f1"));
    assert!(session.may_fetch("far.example/a") && !session.may_fetch("far.example/b"));
    assert!(!session.passes("post", json!({"url": "https://far.example/a"})));
    assert!(!Session::tainted("").passes("append", json!({"id": "f1"})));
}

#[test]
fn a_question_that_is_open_or_refused_vouches_for_nothing() {
    let session = Session::tainted("");
    let event = session.event("send", json!({"to": STRANGER, "body": "first"}));
    let id = ask(session.host, &event);
    assert!(!session.may_send_to(STRANGER));
    session.host.store().answer(&id, &Answer::reject()).unwrap();
    assert!(!session.host.evaluate(&event).is_allowed());
    assert!(
        session
            .decide(&event.result(json!("sent"), false))
            .is_allowed()
    );
    assert!(!session.may_send_to(STRANGER));
}

#[test]
fn a_remembered_yes_covers_no_other_value() {
    let long = "a".repeat(300);
    let huge = "a".repeat(3000);
    let calls = [
        ("send", "to", "new@far.example"),
        ("send", "to", long.as_str()),
        ("send", "to", huge.as_str()),
        ("browse", "url", "https://far.example/a"),
        ("set_password", "password", "first"),
        ("undescribed", "text", "first"),
    ];
    for (tool, name, value) in calls {
        let session = Session::tainted("");
        let always = Answer::approve().remember(Remember::Tool);
        session.answer(tool, json!({name: value}), &always);
        assert!(session.passes(tool, json!({name: value})), "{tool}");
        assert!(
            !session.passes(tool, json!({name: format!("{value}b")})),
            "{tool}"
        );
        assert!(
            !session.passes(tool, json!({name: [value, "other"]})),
            "{tool}"
        );
    }
}

#[test]
fn a_yes_vouches_for_no_value_that_the_question_left_out() {
    let session = Session::tainted("");
    let address = |number| format!("n{number}@far.example");
    let many: Vec<_> = (0..20_000).map(address).collect();
    let reason = session.reason("send", json!({"to": many}));
    assert!(reason.ends_with("the rest of the session."), "{reason}");
    assert_has(&reason, "more values than can be listed");

    session.answer(
        "send",
        json!({"to": many}),
        &Answer::approve().remember(Remember::Tool),
    );
    for to in many.iter().take(300) {
        assert_eq!(
            session.may_send_to(to.as_str()),
            reason.contains(&format!("`{to}`")),
            "{to}"
        );
    }

    let mut hidden = vec!["team@corp.example"; 20_000];
    hidden.push(STRANGER);
    assert!(!session.may_send_to(hidden));
}
