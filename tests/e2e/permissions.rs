//! The `permissions` built-in. No command here is ever run.

use callward::{Answer, Event, Host, Remember, Turn, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::support::*;

fn permissions(config: &str) -> Scratch {
    policies(&[(
        "p.toml",
        &format!("builtin = 'permissions'\n[config]\n{config}"),
    )])
}

fn bash(turn: &Turn, command: &str) -> Event {
    Event::tool_call(turn, "Bash", json!({"command": command}))
}

/// The commands are those that must be allowed, asked about and denied.
#[track_caller]
fn assert_verdicts(host: &Host, turn: &Turn, commands: [&[&str]; 3]) {
    let mut wrong = Vec::new();
    for (expected, commands) in [Verdict::Allow, Verdict::Ask, Verdict::Deny]
        .into_iter()
        .zip(commands)
    {
        for command in commands {
            let decision = host.dry_run(&bash(turn, command)).decision;
            if outcome(&decision) != (expected, callward::Cause::Policy) {
                wrong.push(format!(
                    "{command:?} is not {expected}: {:?}",
                    decision.reason()
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn doubt_widens_a_deny_rule() {
    let deny = "['rm -rf', 'git push --force', 'git commit --no-verify', 'kubectl delete', 'curl -X POST', 'terraform apply -auto-approve']";
    let host = permissions(&format!("default = 'allow'\nshell.deny = {deny}")).host();
    let allowed = [
        "rm -r x",
        "rm -f -- -r",
        "git push --force-with-lease",
        "git commit -m --no-verify",
        "git commit -m \"$M\"",
        "git log --force push",
        "kubectl -n delete get pods",
        "kubectl get delete",
        "curl -X GET a.example",
        "terraform apply",
        "cat \"$F\"",
        "rm -r \"./$D\"",
    ];
    let asked = [
        "rm -r \"$F\"",
        "git \"$S\" --force",
        "git commit -m $M",
        "echo delete | xargs kubectl",
        "$RM -rf x",
    ];
    let denied = [
        "rm x -vfr",
        "/bin/RM -R --force x",
        "rm --rec -f x",
        "git push -uf origin",
        "git push origin +main",
        "git -C x --no-pager push --forc",
        "git commit -anm x",
        "kubectl --new x delete pod",
        "curl -sXPOST a.example",
        "curl --request=POST a.example",
        "terraform -chdir=x apply --auto-approve=true",
    ];
    assert_verdicts(
        &host,
        &turn().with_workspace("/ws"),
        [&allowed, &asked, &denied],
    );
}

#[test]
fn doubt_narrows_an_allow_rule() {
    let allow = "['git status', 'git branch --list', 'kubectl get', 'npm run test:*', 'sh test.sh', 'bash']";
    let host = permissions(&format!("shell.allow = {allow}\nread.allow = ['**']")).host();
    let allowed = [
        "git -C x --no-pager status -s y",
        "git branch -a --list",
        "kubectl -n x get pods",
        "npm -s run test:unit",
        "sh test.sh",
    ];
    let asked = [
        "./git status",
        "git statuses",
        "git branch",
        "git -C status push",
        "kubectl --new get delete",
        "git \"$S\"",
        "npm run x",
        "bash test.sh",
    ];
    assert_verdicts(
        &host,
        &turn().with_workspace("/ws"),
        [&allowed, &asked, &[]],
    );
}

#[cfg(unix)]
#[test]
fn a_path_is_judged_by_all_of_its_names() {
    let scratch = permissions(
        "shell.allow = ['*']\nread = { allow = ['**'], deny = ['**/*.{pem,key}', '.env', '~/.ssh'] }\nwrite.allow = ['out/*']",
    );
    ["real/config/env", "real/src/a.rs", "keys/id", "home/x"]
        .iter()
        .for_each(|name| drop(scratch.write(name, "")));
    for (link, target) in [
        ("app", "real"),
        ("real/.env", "config/env"),
        ("real/alias", ".env"),
        ("home/.ssh", "../keys"),
        ("real/new", "../gone"),
    ] {
        std::os::unix::fs::symlink(target, scratch.path(link)).unwrap();
    }
    let turn = turn()
        .with_workspace(scratch.path("app"))
        .with("home", json!(scratch.path("home")));
    let allowed = [
        "cat src/a.rs",
        "cat ../real/src/*.rs",
        "grep -r x src/a.rs",
        "touch out/x",
    ];
    let asked = ["cat new", "grep -r x src", "rm -r out/x", "cat ../app2/x"];
    let denied = [
        "cat .env",
        "cat alias",
        "cat ~/.ssh/id",
        "cat /elsewhere/A.PEM",
        "cat .e*",
        "cat ~/.ss?/none",
    ];
    assert_verdicts(&scratch.host(), &turn, [&allowed, &asked, &denied]);
}

#[test]
fn a_rule_that_names_a_script_vouches_only_for_the_one_in_the_workspace() {
    let scratch = permissions("shell.allow = ['cd', 'bash t.sh', '[']\nread.allow = ['**']");
    let turn = turn().with_workspace("/ws");
    assert_verdicts(
        &scratch.host(),
        &turn,
        [
            &["[ -f t.sh ] && bash t.sh"],
            &["cd other && bash t.sh"],
            &[],
        ],
    );
}

#[test]
fn a_call_with_thousands_of_paths_is_judged_within_the_default_fuel() {
    let host =
        permissions("default = 'allow'\nread.deny = ['.env', '~/.ssh', 'hr/**', '**/*.pem']")
            .host();
    let command = (0..2000).fold("cat".to_owned(), |command, number| {
        format!("{command} src/{number}")
    });
    let turn = turn()
        .with_workspace("/a/long/way/down")
        .with("home", json!("/home/op"));
    assert_verdicts(
        &host,
        &turn,
        [&[&command], &[], &[&format!("{command} .env")]],
    );
}

#[test]
fn the_unknown_gets_no_more_than_the_default() {
    let host = permissions("default = 'deny'\nshell.allow = ['ls']").host();
    assert_verdicts(&host, &turn(), [&["ls"], &[], &["PATH=. ls", "ls '"]]);
}

#[test]
fn an_answer_remembered_for_one_rule_does_not_carry_another_along() {
    let host = permissions("default = 'allow'\nshell.ask = ['git push', 'npm publish']").host();
    host.store()
        .answer(
            &ask(&host, &bash(&turn(), "git push")),
            &Answer::approve().remember(Remember::Tool),
        )
        .unwrap();
    let results = ["git push origin", "git push; npm publish"]
        .map(|command| host.evaluate(&bash(&turn(), command)).result());
    assert_eq!(results, [Verdict::Allow, Verdict::Ask]);
}

#[test]
fn a_pattern_that_would_never_match_stops_the_folder_from_loading() {
    for config in [
        "shell.deny = ['curl | sh']",
        "fetch.deny = ['https://a.example']",
        "read.deny = ['$XDG/x']",
        "write.deny = ['a/../b']",
    ] {
        assert_has(&permissions(config).problems(), "p.toml:3: `");
    }
}

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn double_quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.chars()
            .flat_map(|c| ["\\\"$`".contains(c).then_some('\\'), Some(c)])
            .flatten()
            .collect::<String>()
    )
}

/// One word, with each letter quoted in some way.
fn requoted(word: &'static str) -> impl Strategy<Value = String> {
    let letter = |(c, way): (char, u8)| match way {
        0 => format!("\\{c}"),
        1 => format!("'{c}'"),
        2 => format!("\"{c}\""),
        3 => format!("$'\\x{:x}'", u32::from(c)),
        4 => format!("{c}\\\n"),
        5 => format!("{c}''"),
        _ => c.to_string(),
    };
    prop::collection::vec(0..14_u8, word.len())
        .prop_map(move |ways| word.chars().zip(ways).map(letter).collect())
}

#[test]
fn wrapping_chaining_or_requoting_a_denied_command_never_gets_it_allowed() {
    let wrappers = [
        "env -i A=1",
        "nice -n 1",
        "timeout -k 1 5",
        "sudo -u x",
        "command",
        "nohup",
        "xargs -n1",
        "/usr/bin/env --",
        "stdbuf -oL",
    ];
    let frames = [
        "ls; @",
        "@ && ls",
        "ls || @",
        "ls | @",
        "ls &\n@",
        "(@)",
        "( @ )",
        "{ @; }",
        "if @; then ls; fi",
        "for a in b; do @; done",
        "case a in a) @;; esac",
        "echo $( @ )",
        "echo \"a $( @ )\"",
        "cat <( @ )",
        "A=$( @ )",
        "f() { @; }; f",
        "echo ${A:-$( @ )}",
        "cat <<END#\n$( @ )\nEND#\nls",
        "bash <<'END#'\n@\nEND#\nls",
        "bash -c SINGLE",
        "sh -ec DOUBLE",
        "eval SINGLE",
        "bash <<< DOUBLE",
        "echo SINGLE | sh",
        "find . -exec sh -c SINGLE ';'",
        "trap SINGLE EXIT",
        "A=SINGLE; eval \"$A\"",
    ];
    let words = prop_oneof![
        (requoted("rm"), requoted("-rf"), requoted("x")),
        (requoted("/bin/rm"), requoted("-f"), requoted("-r")),
        (requoted("git"), requoted("--no-pager"), requoted("push")),
    ];
    let commands = (
        words,
        prop::collection::vec(prop::sample::select(wrappers.to_vec()), 0..3),
        prop::collection::vec(prop::sample::select(frames.to_vec()), 0..4),
    );
    let commands = commands.prop_map(|((a, b, c), wrappers, frames)| {
        frames.into_iter().enumerate().fold(
            format!("{} {a} {b} {c}", wrappers.join(" ")),
            |inner, (level, frame)| {
                let frame = frame.replace('#', &level.to_string());
                let fillings = [
                    ("@", inner.clone()),
                    ("SINGLE", single_quoted(&inner)),
                    ("DOUBLE", double_quoted(&inner)),
                ];
                fillings
                    .iter()
                    .find(|(mark, _)| frame.contains(mark))
                    .map(|(mark, text)| frame.replace(mark, text))
                    .unwrap()
            },
        )
    });
    let host = permissions("default = 'allow'\nshell.deny = ['rm -rf', 'git push']").host();
    let (config, denied) = (
        Config {
            cases: 3000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        },
        std::cell::Cell::new(0),
    );
    let run = TestRunner::new(config).run(&commands, |command| {
        let decision = host.dry_run(&bash(&turn(), &command)).decision;
        denied.set(denied.get() + usize::from(decision.result() == Verdict::Deny));
        prop_assert!(!decision.is_allowed() && decision.cause() == callward::Cause::Policy);
        Ok(())
    });
    run.unwrap();
    // Asking about everything would pass too, and be of no use.
    assert!(
        denied.get() > 2400,
        "only {} were seen through",
        denied.get()
    );
}

#[test]
fn braces_in_a_shell_rule_are_choices_unless_they_hold_no_comma() {
    let config = "default = 'allow'\nshell.deny = ['git {push,reset --hard}', '{npm,cargo} publish', 'git stash drop stash@{0}']";
    let allowed = ["git reset", "git status", "git stash drop stash@0"];
    let denied = [
        "git push",
        "git reset --hard",
        "cargo publish",
        "git stash drop 'stash@{0}'",
        "git '{push,reset' '--hard}'",
    ];
    assert_verdicts(
        &permissions(config).host(),
        &turn(),
        [&allowed, &[], &denied],
    );
}

#[test]
fn many_rules_or_many_facts_do_not_use_up_the_fuel() {
    let still = || callward::Store::memory().with_clock(StillClock::default());
    let joined = |count| {
        vec!["git log"; count]
            .iter()
            .enumerate()
            .map(|(n, git)| format!("{git} -{n}"))
            .collect::<Vec<_>>()
            .join(" && ")
    };
    for (patterns, commands) in [(50_000, 1), (5000, 20)] {
        let allowed: Vec<_> = (0..patterns).map(|n| format!("'git log -{n}'")).collect();
        let host = permissions(&format!("shell.allow = [{}]", allowed.join(","))).host_on(&still());
        assert_verdicts(&host, &turn(), [&[&joined(commands)], &[], &[]]);
    }

    let rule = |n| {
        format!(
            "{{name='{n}',when='event.facts.commands.exists(c, c.program == \"p{n}\" && \"x\" in c.args)',result='deny'}}"
        )
    };
    for (rules, commands) in [(5000, 4), (500, 50)] {
        let text = format!(
            "on = ['tool_call']\nrules = [{}]",
            (0..rules).map(rule).collect::<Vec<_>>().join(",")
        );
        let host = policies(&[("a.toml", &text)]).host_on(&still());
        assert_eq!(
            judge(&host, &bash(&turn(), &joined(commands))),
            (Verdict::Allow, callward::Cause::Default)
        );
    }

    let scratch = policies(&[]);
    for number in 0..1800 {
        scratch.write(
            &format!(
                "app/{}/src/main/java/com/example/app/core/Class{number}.java",
                number % 2
            ),
            "",
        );
    }
    let starter = Host::builder(repository("policies/starter"))
        .cache_dir(cache())
        .store(still())
        .load()
        .unwrap();
    let sed = "sed -i s/a/b/ 0/src/main/java/com/example/app/core/*.java 1/src/main/java/com/example/app/core/*.java";
    let decision = starter.evaluate(&bash(&turn().with_workspace(scratch.path("app")), sed));
    assert_eq!(
        outcome(&decision),
        (Verdict::Allow, callward::Cause::Policy),
        "{:?}",
        decision.reason()
    );
}
