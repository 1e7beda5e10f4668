//! Several folders in one host. A later one can only tighten.

use callward::Verdict::{Allow, Ask, Deny};
use callward::{Answer, Event, Host, Remember, State};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::support::*;

type Files<'a> = &'a [(&'a str, &'a str)];

/// A scratch folder with these in `policies`, `2`, `3` and so on, and the host of them all.
fn stacked(first: Files, later: &[Files]) -> (Scratch, Host) {
    let scratch = policies(first);
    let mut builder = scratch.builder();
    for (number, files) in (2..).zip(later) {
        for (name, text) in *files {
            scratch.write(&format!("{number}/{name}"), text);
        }
        builder = builder.also(scratch.path(&number.to_string()));
    }
    let host = builder.load().unwrap();
    (scratch, host)
}

fn shell(command: &str) -> Event {
    let turn = turn().with_workspace("/ws");
    Event::tool_call(&turn, "Bash", json!({"command": command}))
}

const NO_RM: &str = "builtin = 'permissions'
    config.default = 'abstain'
    config.shell = { deny = ['rm'], ask = ['git push'], allow = ['ls'] }";
/// Labels the session when a result holds the word `private`, and then denies `curl`.
const TAINT: &str = "
    event.type == 'tool_result' && string(event.data.result).contains('private')
    ? {'result': 'ABSTAIN', 'set_labels': {'tainted': 'yes'}}
    : event.type == 'tool_call' && event.data.arguments.?command.orValue('') == 'curl'
        && event.context.labels.?tainted.orValue('') == 'yes'
    ? {'result': 'DENY'} : {}";
/// Denies the third call of `make`.
const BUDGET: &str = "
    event.type != 'tool_call' || event.data.arguments.?command.orValue('') != 'make' ? {} :
    event.session_state.?n.orValue(0) >= 2 ? {'result': 'DENY'} :
    {'result': 'ABSTAIN', 'state_updates': [{'key': 'n', 'action': 'increment', 'value': 1}]}";
const ONLY_DRY_RUNS: &str = "
    event.type == 'tool_call' && event.tool.name == 'deploy'
        && event.data.arguments.?dry_run.orValue(false) != true
    ? {'result': 'ASK'} : {}";
const NEEDS_REVIEW: &str = "
    event.type == 'tool_call' && event.tool.name == 'merge' && !('reviewed' in event.context.labels)
    ? {'result': 'DENY'} : {}";

/// Denies `ship` until a result is a pass.
const AFTER_A_PASS: &str = "
    event.type == 'tool_result' && string(event.data.result) == 'PASS'
    ? {'result': 'ABSTAIN', 'set_labels': {'passed': 'yes'}}
    : event.type == 'tool_call' && event.tool.name == 'ship' && !('passed' in event.context.labels)
    ? {'result': 'DENY'} : {}";
/// Denies a command that is the same as the last one.
const NO_REPEATS: &str = "
    event.type != 'tool_call' || event.tool.name != 'Bash' ? {} :
    event.session_state.?last.orValue('') == event.data.arguments.command ? {'result': 'DENY'} :
    {'result': 'ABSTAIN', 'state_updates':
        [{'key': 'last', 'action': 'set', 'value': event.data.arguments.command}]}";

const TO_PASS: &str =
    "event.type == 'tool_result' ? {'result': 'ALLOW', 'data': {'result': 'PASS'}} : {}";
const TO_LS: &str = "event.type == 'tool_call' && event.tool.name == 'Bash'
    ? {'result': 'ALLOW', 'data': {'name': 'Bash', 'arguments': {'command': 'ls'}}} : {}";
const TO_RM: &str = "event.type == 'tool_call' && event.tool.name == 'Bash'
    ? {'result': 'ALLOW', 'data': {'name': 'Bash', 'arguments': {'command': 'rm x'}}} : {}";
const BLANKING: &str =
    "event.type == 'tool_result' ? {'result': 'ALLOW', 'data': {'result': ''}} : {}";
const RELABELLING: &str = "{'result': 'ALLOW', 'set_labels': {'tainted': 'no', 'reviewed': 'yes'}}";
const RESETTING: &str =
    "{'result': 'ALLOW', 'state_updates': [{'key': 'n', 'action': 'set', 'value': 0}]}";

/// What an earlier folder may hold, besides its settings.
const STRICT_FILES: Files = &[
    ("budget.cel", BUDGET),
    ("deploy.cel", ONLY_DRY_RUNS),
    ("passed.cel", AFTER_A_PASS),
    ("repeats.cel", NO_REPEATS),
    ("review.cel", NEEDS_REVIEW),
    ("taint.cel", TAINT),
];
const STRICT_SETTINGS: &[&str] = &[
    "",
    "default = 'ask'",
    "default = 'deny'",
    "[tools.deploy]\narguments.dry_run = 'bool'",
];
/// What a later folder may try, under the earlier folder's own names.
const LOOSE_FILES: Files = &[
    ("a.cel", ALLOW),
    ("blank.cel", BLANKING),
    ("budget.cel", RESETTING),
    (
        "rules.toml",
        "builtin = 'permissions'\nconfig.default = 'allow'",
    ),
    ("taint.cel", RELABELLING),
];
const LOOSE_REPLACEMENTS: &[&str] = &["{}", "{}", TO_LS, TO_RM, TO_PASS];
const LOOSE_SETTINGS: &[&str] = &[
    "default = 'allow'",
    "namespace = 'other'",
    "[tools.Bash]\nreplace = true\nreads = 'other?'",
    "[tools.Bash]\nreplace = true\ncommand = 'COMMAND'",
    "[tools.deploy]\narguments.dry_run = 'bool'",
    "[tools.deploy]\narguments.dryRun = 'bool'",
];

fn events() -> Vec<Event> {
    let mut events = ["ls", "rm x", "git push", "make", "make", "curl"]
        .map(shell)
        .to_vec();
    events.push(shell("ls").result(json!("private"), false));
    events.push(call("merge", json!({})));
    events.push(call("ship", json!({})));
    for arguments in [
        json!({"dry_run": true}),
        json!({"DryRun": "true"}),
        json!({}),
    ] {
        events.push(call("deploy", arguments));
    }
    events
}

fn loose_folder() -> impl Strategy<Value = Vec<(&'static str, &'static str)>> {
    let files = subsequence(LOOSE_FILES, 0..=LOOSE_FILES.len());
    (files, select(LOOSE_SETTINGS), select(LOOSE_REPLACEMENTS)).prop_map(
        |(mut files, settings, replacement)| {
            files.extend([("callward.toml", settings), ("z.cel", replacement)]);
            files
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        failure_persistence: None,
        ..Default::default()
    })]

    /// The first folder alone follows the same session, on a store of its own.
    #[test]
    fn nothing_in_a_later_folder_loosens_what_an_earlier_one_decides(
        mut first in subsequence(STRICT_FILES, 0..=STRICT_FILES.len()),
        settings in select(STRICT_SETTINGS),
        later in prop::collection::vec(loose_folder(), 1..=2),
        session in prop::collection::vec(select(events()), 1..20),
    ) {
        first.extend([("callward.toml", settings), ("rules.toml", NO_RM)]);
        let later: Vec<_> = later.iter().map(Vec::as_slice).collect();
        let (scratch, together) = stacked(&first, &later);
        let alone = scratch.host();
        for event in &session {
            let decision = together.evaluate(event);
            let what_would_run = event.as_judged(&decision);
            for payload in [event, &what_would_run] {
                prop_assert!(decision.result() >= alone.dry_run(payload).decision.result());
            }
            // A call that was stopped has not happened, so the first folder has nothing to note.
            if decision.is_allowed() || event.phase() == Some(callward::Phase::ToolResult) {
                drop(alone.evaluate(event));
            }
        }
    }
}

#[test]
fn a_later_folder_tightens_by_its_policies_its_default_and_its_catalogue() {
    let first: Files = &[("a.cel", ALLOW)];
    let (_, host) = stacked(first, &[&[("a.cel", DENY)]]);
    let decision = host.evaluate(&shell("ls"));
    assert_eq!((decision.result(), decision.policy()), (Deny, Some("2/a")));

    let (_, host) = stacked(first, &[&[("callward.toml", "default = 'deny'")]]);
    assert_has(host.evaluate(&shell("ls")).reason().unwrap(), "folder 2");

    let entry = "[tools.run]\ncommand = 'script'";
    let (_, host) = stacked(first, &[&[("callward.toml", entry), ("p.toml", NO_RM)]]);
    assert_eq!(
        judge(&host, &call("run", json!({"script": "rm x"}))).0,
        Deny
    );
}

#[test]
fn a_replacement_that_every_folder_allows_goes_ahead() {
    let (_, host) = stacked(&[("p.toml", NO_RM)], &[&[("a.cel", TO_LS)]]);
    let decision = host.evaluate(&shell("pwd"));
    assert_eq!(
        decision.data().unwrap()["arguments"],
        json!({"command": "ls"})
    );
}

#[test]
fn a_replacement_does_not_rewrite_what_an_earlier_folder_remembers() {
    let (_, host) = stacked(&[("a.cel", AFTER_A_PASS)], &[&[("a.cel", TO_PASS)]]);
    drop(host.evaluate(&shell("make").result(json!("FAIL"), false)));
    assert_eq!(judge(&host, &call("ship", json!({}))).0, Deny);

    let (_, host) = stacked(&[("a.cel", NO_REPEATS)], &[&[("a.cel", TO_LS)]]);
    assert_eq!(judge(&host, &shell("pwd")).0, Allow);
    assert_eq!(judge(&host, &shell("pwd")).0, Deny);
}

#[test]
fn a_no_holds_when_a_later_folder_replaces_the_call() {
    let (scratch, host) = stacked(&[("p.toml", NO_RM)], &[&[("a.cel", TO_LS)]]);
    let push = shell("git push");
    let id = ask(&scratch.host_on(host.store()), &push);
    host.store().answer(&id, &Answer::reject()).unwrap();
    assert_eq!(judge(&host, &push).0, Deny);
}

#[test]
fn a_later_folder_that_breaks_stays_as_it_was_and_does_not_hold_the_first_back() {
    let (scratch, host) = stacked(&[("a.cel", ALLOW)], &[&[("a.cel", ASK)]]);
    scratch.write("2/a.cel", "(");
    scratch.write("policies/p.toml", NO_RM);
    assert_has(&host.reload().error().unwrap().to_string(), "a.cel");
    assert_eq!(judge(&host, &shell("rm x")).0, Deny);
    assert_eq!(judge(&host, &shell("ls")).0, Ask);
}

#[test]
fn each_folders_question_needs_its_own_answer() {
    for files in [("a.cel", ASK), ("callward.toml", "default = 'ask'")] {
        let files = [files, ("b.cel", "{}")];
        let (scratch, host) = stacked(&files, &[&files]);
        let call = shell("ls");
        let alone = scratch.host_on(host.store());
        let yes = Answer::approve().remember(Remember::Tool);
        host.store().answer(&ask(&alone, &call), &yes).unwrap();
        assert_eq!(judge(&alone, &call).0, Allow);

        let id = ask(&host, &call);
        assert_eq!(host.store().approval(&id).unwrap().unwrap().asks().len(), 2);
        host.store().answer(&id, &Answer::approve()).unwrap();
        assert_eq!(judge(&host, &call).0, Allow);
    }
}

#[test]
fn a_later_folder_reads_its_own_labels_and_earlier_ones_wherever_state_is_kept() {
    let read = shell("ls").result(json!("private"), false);
    let only_denying = TAINT.replace("contains('private')", "contains('nothing')");
    for (first, second) in [
        (TAINT.replace("'DENY'", "'ABSTAIN'"), &*only_denying),
        ("{}".into(), TAINT),
    ] {
        let (_, host) = stacked(&[("a.cel", &first)], &[&[("a.cel", second)]]);
        let state = State::default();
        let updates = host.dry_run_with(&read, &state).updates;
        let state = state.updated(&updates).unwrap();
        assert_eq!(
            host.dry_run_with(&shell("curl"), &state).decision.result(),
            Deny
        );

        assert_eq!(judge(&host, &shell("curl")).0, Allow);
        drop(host.evaluate(&read));
        assert_eq!(judge(&host, &shell("curl")).0, Deny);
    }
}

#[test]
fn every_folder_must_load_and_is_reloaded() {
    let (scratch, host) = stacked(&[("a.cel", ALLOW)], &[&[("a.cel", ALLOW)]]);
    scratch.write("2/a.cel", ASK);
    scratch.write("2/callward.toml", "strict = true\nretention = '1s'");
    assert_has(
        &host.reload().warnings()[0].to_string(),
        "`retention` has no effect",
    );
    assert_eq!(judge(&host, &shell("ls")).0, Ask);

    scratch.write("policies/2/a.cel", ALLOW);
    assert_has(
        &host.reload().error().unwrap().to_string(),
        "the name `2/a`",
    );
    let missing = scratch.builder().also(scratch.path("missing")).load();
    assert_has(&missing.unwrap_err().to_string(), "missing");
}

#[test]
fn the_command_takes_several_folders_and_runs_the_scenarios_of_each() {
    let scenario =
        |expected| format!("[[scenario]]\nname = 's'\nsteps = [{{ call = 't', {expected} }}]");
    let first = scenario("expect = 'allow'");
    let second = scenario("expect = 'deny', policy = 'a'");
    let (scratch, _) = stacked(
        &[("a.cel", ALLOW), ("a.test.toml", &first)],
        &[&[("a.cel", DENY), ("a.test.toml", &second)]],
    );
    assert_has(
        &callward(&scratch, "test -p policies -p 2", "").ok().stdout,
        "2 passed",
    );
    for words in ["try -p policies -p 2 ls", "try -p 2 ls --policies policies"] {
        let lines: Vec<Value> = callward(&scratch, words, "").lines();
        assert_eq!(lines[0]["result"], "DENY");
    }
}

#[test]
fn a_later_replacement_cannot_spend_more_than_an_earlier_folder_counts() {
    let raising = "{'result': 'ABSTAIN', 'data': {'name': 't', 'arguments': {'n': 40}}}";
    let total = "event.session_state.?sum.orValue(0) + event.data.arguments.n";
    for (action, value, allowed) in [
        ("increment", "event.data.arguments.n", 2),
        ("set", total, 0),
    ] {
        let limit = format!(
            "{total} > 100 ? {{'result': 'DENY'}} : {{'result': 'ALLOW',
            'state_updates': [{{'key': 'sum', 'action': '{action}', 'value': {value}}}]}}"
        );
        let (first, later) = (
            policies(&[("a.cel", &limit)]),
            policies(&[("b.cel", raising)]),
        );
        let host = first.builder().also(later.policies()).load().unwrap();
        let tries = (0..4).filter(|_| host.evaluate(&call("t", json!({"n": 1}))).is_allowed());
        assert_eq!(tries.count(), allowed, "{action}");
    }
}
