//! `callward try`

use serde_json::{Value, json};

use crate::support::*;

const NO_PUSHING: &str = "builtin = 'permissions'
config = { default = 'allow', shell.ask = ['git push'], shell.deny = ['git push -f'] }";

fn run(scratch: &Scratch, words: &[&str]) -> Ran {
    Ran::of(command(scratch, "try").args(words), b"")
}

fn answer(scratch: &Scratch, words: &[&str]) -> Value {
    run(scratch, words).lines().remove(0)
}

#[test]
fn it_shows_the_verdict_the_reason_and_the_facts_that_no_policy_read() {
    let scratch = policies(&[("a.cel", DENY)]);
    let script = "rm -r 'old one'; curl $OPTION a.example/x; cat ~/f";
    let root = scratch.path("").to_string_lossy().into_owned();
    let shown = run(&scratch, &["--text", script]).ok().stdout;
    let shown = shown.replace(&root, "/ws/");
    assert_has(&shown, &format!("DENY   {script}\n       No. (policy a)\n"));
    for line in [
        "commands     rm -r 'old one'",
        "commands     curl '$OPTION' a.example/x  (computed: $OPTION",
        "reads        /ws/home/f",
        "removes      '/ws/old one'  (recursive)",
        "urls         http://a.example:80/x",
    ] {
        assert_has(&shown, line);
    }
    assert!(!shown.contains("writes"), "{shown}");
}

#[test]
fn a_command_may_be_one_word_or_several_with_options_around_it() {
    let scratch = policies(&[("p.toml", NO_PUSHING)]);
    scratch.write("other/a.cel", DENY);
    let cases: [(&[&str], &str, &str); 7] = [
        (&["git push"], "git push", "ASK"),
        (&["git", "push", "-f"], "git push -f", "DENY"),
        (
            &["echo", "a; git push", "--text"],
            "echo 'a; git push' --text",
            "ALLOW",
        ),
        (&["-p", "other", "ls", "-p"], "ls -p", "DENY"),
        (
            &["--text", "ls -l", "-p", "other", "--json"],
            "ls -l",
            "DENY",
        ),
        (&["ls", "--policies", "other"], "ls", "DENY"),
        (&["--", "ls", "-l"], "ls -l", "ALLOW"),
    ];
    for (words, command, result) in cases {
        let answer = answer(&scratch, words);
        assert_eq!([&answer["command"], &answer["result"]], [command, result]);
    }
    let ran = run(&scratch, &["git push", "-f"]);
    assert_eq!(ran.status, 2);
    assert_has(&ran.stderr, "Put all of it in the quotes.");
    assert_has(&run(&scratch, &["--help"]).ok().stdout, "Exits with 0");
}

#[test]
fn nothing_is_run_stored_or_left_to_approve() {
    let scratch = policies(&[("a.cel", ASK)]);
    let answer = answer(&scratch, &["touch made"]);
    assert_eq!(answer["facts"]["writes"], json!([scratch.path("made")]));
    assert_eq!([answer.get("approval"), answer.get("id")], [None, None]);
    assert!(!scratch.path("made").exists() && !scratch.path("home").exists());
}

#[test]
fn the_workspace_is_the_runtimes_project_or_else_the_current_folder() {
    let policy = r#"{"result": "DENY", "reason": event.context.workspace}"#;
    let scratch = policies(&[("a.cel", policy)]);
    let here = answer(&scratch, &["ls"]);
    assert_eq!(
        scratch.path(""),
        std::path::Path::new(here["reason"].as_str().unwrap())
    );
    let mut command = command(&scratch, "try ls");
    let ran = Ran::of(command.env("CLAUDE_PROJECT_DIR", "/ws"), b"");
    assert_eq!(ran.column("reason"), ["/ws"]);
}

#[test]
fn secrets_are_masked_and_control_characters_are_escaped() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let script = format!("echo {TOKEN} > '\u{1b}[2J'");
    for format in ["--text", "--json"] {
        let shown = run(&scratch, &[format, &script]).ok().stdout;
        assert_has(&shown, "[2J");
        assert!(
            !shown.contains(TOKEN) && !shown.contains('\u{1b}'),
            "{shown}"
        );
    }
}

#[test]
fn without_a_folder_it_says_how_to_get_one() {
    let scratch = policies(&[]);
    std::fs::remove_dir(scratch.policies()).unwrap();
    let ran = run(&scratch, &["ls"]);
    assert_eq!(ran.status, 2);
    assert_has(&ran.stderr, "callward init");
    scratch.write("home/.config/callward/policies/a.cel", ALLOW);
    assert_has(&run(&scratch, &["ls"]).ok().stdout, "ALLOW");
}
