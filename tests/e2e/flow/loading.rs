//! A mistake in a description does not load.

use crate::support::*;

fn flow(text: &str) -> Scratch {
    policies(&[("flow.toml", &format!("builtin = 'flow'\n{text}"))])
}

#[test]
fn a_mistake_in_a_description_is_reported_at_its_line() {
    let mistakes = [
        ("{ too = { a = 'email' } }", "did you mean `to`"),
        ("[]", "a table, as in"),
        ("true", "a table, as in"),
        ("{ to = ['a'] }", "a table, as in"),
        ("{ to = { 'message.to' = 'email' } }", "an argument's name"),
        ("{ to = { 'all/0/email' = 'email' } }", "an argument's name"),
        ("{ to = { 'to|cc' = 'email' } }", "an argument's name"),
        ("{ to = { a = 'URL' } }", "lower case"),
        ("{ to = { '' = 'email' } }", "an argument's name"),
        ("{ to = { a.b = 'email' } }", "expected a string"),
        ("{ named = { 'a[0]' = 'file' } }", "an argument's name"),
        ("{ fetch = true }", "a string, or a list of strings"),
        ("{ fetch = '/url' }", "an argument's name"),
        ("{ content = 'subject, body' }", "an argument's name"),
        ("{ clean = 'yes' }", "expected a boolean"),
        ("{ spoils = ['contcts'] }", "name a tool that has `vouch`"),
    ];
    for (description, expected) in mistakes {
        let problems = flow(&format!("[config.tools]\nt = {description}")).problems();
        assert_has(&problems, "flow.toml:3");
        assert_has(&problems, expected);
    }
}

#[test]
fn a_path_that_could_match_nothing_does_not_load() {
    let paths = [
        "/a",
        "a/",
        "a//b",
        " a",
        "*/a",
        "a[]",
        "a[0]",
        "a[*]/b",
        "$.a",
        ".a",
        "[a=b",
        "a=b]",
        "[a=b]c",
        "[=b]",
        "[a=]",
        "[a==b]",
        "[a!=b]",
        "[a=\"b\"]",
        "[a=$user]",
        "[a/b=c]",
        "@key",
        "@keys/a",
        "@keys[a=b]",
    ];
    for path in paths {
        let problems = flow(&format!("[config.tools]\nt.vouch.url = ['a', '{path}']")).problems();
        assert_has(&problems, "flow.toml:3");
        assert_has(&problems, &format!("`{path}` is not valid"));
    }
    let good = "t.vouch.url = ['', '@keys', 'First Name', 'a[b=c/d][e = $actor]/f/@keys', 'a.b']";
    assert_eq!(flow(&format!("[config.tools]\n{good}")).warnings(), "");
}

#[test]
fn a_setting_that_would_lose_the_taint_or_do_nothing_does_not_load() {
    let mistakes = [
        ("state = 'actor'", "a state for each session"),
        ("state_key = '/context/turn'", "remove `state_key`"),
        ("state_ttl = '1h'", "remove `state_ttl`"),
        (
            "on = ['request', 'tool_call']",
            "needs the phase `tool_result`",
        ),
        ("on = ['tool_result']", "needs the phase `tool_call`"),
        ("config.preset = 'mail'", "one of `coding`"),
        ("config.trust_workspace = false", "without a preset"),
        ("config.start_taint = true", "did you mean `start_tainted`"),
        (
            "config.allow.host = ['https://docs.example']",
            "a host alone",
        ),
        ("config.allow.url = ['docs.example/**']", "single stars"),
        ("config.allow.email = ['@corp.example']", "single stars"),
        (
            "config.allow.email = ['a@x.example, b@x.example']",
            "one value",
        ),
        ("config.tools.'Bash(curl)' = {}", "a tool's name alone"),
    ];
    for (text, expected) in mistakes {
        assert_has(&flow(text).problems(), expected);
    }
}

#[test]
fn a_likely_mistake_is_a_warning() {
    let send = "config.tools.send.to.to = 'email'";
    let slips = [
        (
            "on = ['tool_call', 'tool_result']",
            "neither the user's words",
        ),
        ("tools = ['send']", "does not see what the other tools read"),
        (
            "config.allow.emails = ['a@corp.example']",
            "no argument has the kind `emails`",
        ),
        (
            "config.tools.contacts.vouch.mail = 'email'",
            "no argument has the kind `mail`",
        ),
    ];
    for (text, expected) in slips {
        assert_has(&flow(&format!("{text}\n{send}")).warnings(), expected);
    }
}
