//! A likely mistake is a warning, which `strict` makes an error.

use crate::support::*;

const IGNORES_UNKNOWN: &str =
    "// No rm.\nevent.facts.commands.exists(c, c.program == 'rm') ? {'result': 'DENY'} : {}";

#[test]
fn a_cel_policy_that_reads_the_facts_and_never_unknown_gets_a_warning() {
    let warnings = |name, text: &str| {
        let status = host(&[(name, text)]).status();
        status
            .warnings()
            .iter()
            .map(|warning| (warning.line().unwrap(), warning.message().to_owned()))
            .collect::<Vec<_>>()
    };
    let message = "this policy reads `event.facts` and never `event.facts.unknown`".to_owned();
    assert_eq!(warnings("a.cel", IGNORES_UNKNOWN), [(2, message.clone())]);
    let rules = "on = ['tool_call']\nrules = [\n{ name = 'a', when = 'true', result = 'ask' },
        { name = 'b', when = 'size(event.?facts.orValue({}).reads) > 0', result = 'ask' },";
    assert_eq!(warnings("a.toml", &format!("{rules}]")), [(4, message)]);

    let reads_unknown =
        format!("{rules}{{ name = 'c', when = 'size(event.facts.unknown) > 0', result = 'ask' }}]");
    assert_eq!(warnings("a.toml", &reads_unknown), []);
    for quiet in [
        "cel.bind(f, event.facts, size(f.reads + f['unknown']) > 0) ? {} : {}",
        "has(event.data.facts) ? {} : {}",
    ] {
        assert_eq!(warnings("a.cel", quiet), []);
    }
}

#[test]
fn check_and_test_show_a_warning_and_strict_refuses_it() {
    let scenario = "[[scenario]]\nname = 'a'\nsteps = [{ shell = 'ls', expect = 'allow' }]";
    let scratch = policies(&[("a.cel", IGNORES_UNKNOWN), ("a.test.toml", scenario)]);
    for (words, status) in [("check", 0), ("test", 0), ("check --strict", 2)] {
        let ran = callward(&scratch, words, "");
        assert_eq!(ran.status, status, "{ran:?}");
        assert_has(
            &ran.stderr,
            "a.cel:2: warning: this policy reads `event.facts`",
        );
    }

    let host = scratch.host();
    let scratch = scratch.with("callward.toml", "strict = true");
    assert_has(
        &scratch.problems(),
        "which `strict` in callward.toml refuses",
    );
    assert!(host.reload().error().is_some());
    scratch.with("a.cel", "{}").host();
}

#[test]
fn init_writes_a_strict_folder_and_no_example_has_a_warning() {
    let scratch = policies(&[]);
    callward(&scratch, "init new", "").ok();
    scratch.write("new/a.cel", IGNORES_UNKNOWN);
    assert_eq!(callward(&scratch, "check --policies new", "").status, 2);

    for folder in shipped_folders() {
        let mut check = command(&scratch, "check --strict --policies");
        Ran::of(check.arg(folder), b"").ok();
    }
}

#[test]
fn windows_that_cannot_all_fit_the_state_get_a_warning() {
    let windows = |count| {
        let calls: Vec<_> = (1..=count)
            .map(|hours| format!("{{ max = 5000, per = '{hours}h' }}"))
            .collect();
        let settings = format!("builtin = 'limits'\nconfig.calls = [{}]", calls.join(", "));
        host(&[("l.toml", &settings)]).status().warnings().len()
    };
    assert_eq!([3, 4].map(windows), [0, 1]);
}
