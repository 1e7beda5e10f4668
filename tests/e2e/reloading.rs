//! A changed folder takes effect whole, and a broken one not at all.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use callward::{Answer, Cause, Host, Verdict};
use serde_json::json;

use crate::support::*;

fn saying(word: impl std::fmt::Display) -> String {
    format!("{{'result': 'DENY', 'reason': '{word}'}}")
}

fn reason(host: &Host) -> String {
    host.dry_run(&call("t", json!({})))
        .decision
        .reason()
        .unwrap_or_default()
        .to_owned()
}

#[cfg(unix)]
#[test]
fn a_watcher_follows_every_way_of_changing_a_folder() {
    use std::os::unix::fs::symlink;
    let scratch = policies(&[("a.cel", &saying("first"))]);
    let host = scratch.host();
    let path = |name: &str| scratch.path(name);
    let _watcher = host.watch(|_| {}).unwrap();
    let becomes = |word: &str| eventually(|| (reason(&host) == word).then_some(()));

    // As `cp -p` does: in place, with the same size and the same time.
    let modified = path("policies/a.cel")
        .metadata()
        .unwrap()
        .modified()
        .unwrap();
    fs::File::options()
        .write(true)
        .open(scratch.write("policies/a.cel", saying("again")))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    becomes("again");

    fs::rename(
        scratch.write("policies/a.cel.tmp", saying("renamed")),
        path("policies/a.cel"),
    )
    .unwrap();
    becomes("renamed");

    fs::remove_dir_all(scratch.policies()).unwrap();
    assert_has(
        &eventually(|| host.status().error().map(ToString::to_string)),
        "cannot read the folder",
    );
    assert_eq!(reason(&host), "renamed");

    scratch.write("policies/..1/a.cel", saying("mounted"));
    symlink("..1", path("policies/..data")).unwrap();
    symlink("..data/a.cel", path("policies/a.cel")).unwrap();
    becomes("mounted");
    scratch.write("policies/..2/a.cel", saying("swapped"));
    symlink("..2", path("policies/..next")).unwrap();
    fs::rename(path("policies/..next"), path("policies/..data")).unwrap();
    becomes("swapped");
    eventually(|| host.status().error().is_none().then_some(()));
}

#[test]
fn a_watcher_follows_git_checkout() {
    let scratch = policies(&[("a.cel", &saying("first"))]);
    let git = |words: &str| {
        let mut git = std::process::Command::new("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ]);
        assert!(
            git.args(words.split(' '))
                .current_dir(scratch.policies())
                .output()
                .unwrap()
                .status
                .success()
        );
    };
    let steps = [
        "init",
        "add .",
        "commit -m first",
        "checkout -b next",
        "rm a.cel",
    ];
    for step in steps {
        git(step);
    }
    scratch.write("policies/more/b.cel", saying("next"));
    git("add .");
    git("commit -m next");
    let host = scratch.host();
    let _watcher = host.watch(|_| {}).unwrap();
    for word in ["first", "next"] {
        git("checkout -");
        eventually(|| (reason(&host) == word).then_some(()));
    }
}

#[test]
fn state_approvals_and_unchanged_components_survive_a_reload() {
    let scratch = policies(&[
        ("a.cel", THREE_CALLS),
        ("b.cel", ASK),
        ("b.toml", "tools = ['push']"),
    ]);
    let scratch = scratch.with(
        "c.wasm",
        Guest {
            data: "reloading",
            ..Guest::default()
        }
        .build(),
    );
    let compiled = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&compiled);
    let host = Host::builder(scratch.policies())
        .on_compile(move |_| _ = counter.fetch_add(1, Ordering::SeqCst))
        .load()
        .unwrap();
    let push = call("push", json!({}));
    let read = call("read", json!({}));
    let before = (host.revision(), compiled.load(Ordering::SeqCst));
    host.store()
        .answer(&ask(&host, &push), &Answer::approve())
        .unwrap();
    assert!(host.evaluate(&read).is_allowed());

    let _scratch = scratch
        .with("a.cel", format!("// Edited.\n{THREE_CALLS}"))
        .with("c.toml", "fuel = 99_999");
    assert_ne!(host.reload().revision(), before.0);
    assert_eq!(compiled.load(Ordering::SeqCst), before.1);
    assert_eq!(judge(&host, &push), (Verdict::Allow, Cause::Approved));
    assert_eq!(
        [(); 2].map(|()| host.evaluate(&read).is_allowed()),
        [true, false]
    );
}

/// In each revision one of two policies denies, in turn, and both give the revision's number.
#[test]
fn threads_never_see_a_mixed_revision_or_an_allow_that_no_revision_gives() {
    let scratch = policies(&[]);
    let write = |number: usize| {
        for (index, name) in ["a", "b"].into_iter().enumerate() {
            let result = if number % 2 == index { "DENY" } else { "ALLOW" };
            scratch.write(
                &format!("policies/{name}.cel"),
                format!("{{'result': '{result}', 'reason': '{number}'}}"),
            );
        }
    };
    write(0);
    let host = scratch.host();
    let is_over = AtomicBool::new(false);
    let judging = || {
        let mut seen = HashSet::new();
        while !is_over.load(Ordering::SeqCst) {
            let decision = host.evaluate(&call("t", json!({})));
            assert_eq!(outcome(&decision), (Verdict::Deny, Cause::Policy));
            assert_eq!(decision.steps()[0].reason(), decision.steps()[1].reason());
            seen.insert((
                decision.revision().to_owned(),
                decision.reason().unwrap().to_owned(),
            ));
        }
        seen
    };
    std::thread::scope(|scope| {
        let threads = [(); 3].map(|()| scope.spawn(judging));
        let loaded = (1..=400).filter(|&number| {
            write(number);
            if number % 5 == 0 {
                scratch.write("policies/b.cel", "{'result': ");
            }
            host.reload().error().is_none()
        });
        let loaded = loaded.count();
        is_over.store(true, Ordering::SeqCst);
        let seen: HashSet<_> = threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect();
        assert_eq!(loaded, 320);
        assert!(
            seen.len() > 1
                && seen
                    .iter()
                    .all(|(_, number)| number == "0" || !number.ends_with(['0', '5']))
        );
        assert_eq!(
            seen.iter()
                .map(|(revision, _)| revision)
                .collect::<HashSet<_>>()
                .len(),
            seen.len()
        );
    });
}

#[test]
fn eval_with_watch_says_what_is_in_force() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let mut child = command(&scratch, "eval --policies policies --watch")
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut decisions = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut decide = move || {
        writeln!(stdin, r#"{{"type": "request", "data": "hello"}}"#).unwrap();
        decisions.next().unwrap().unwrap()
    };
    assert_has(&decide(), "ALLOW");
    for (text, note, result) in [
        ("(", "stays in force", "ALLOW"),
        (DENY, "is in force", "DENY"),
    ] {
        scratch.write("policies/a.cel", text);
        notes
            .find(|line| line.as_ref().unwrap().contains(note))
            .unwrap()
            .unwrap();
        assert_has(&decide(), result);
    }
    drop(decide);
    assert!(child.wait().unwrap().success());
}
