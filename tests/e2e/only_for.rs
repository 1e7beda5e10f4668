//! A host for certain events loads only a part of its folders, and decides as a whole one would.

use std::fs;

use callward::{Cause, Event, Host, HostBuilder, Verdict};
use serde_json::json;

use crate::support::*;

const PAY: &str = "on = ['tool_call']\ntools = ['pay']";
const RUN: &str = "on = ['tool_call']\ntools = ['run']";

/// Denies `pay`, and asks about `run`.
fn two_policies() -> Scratch {
    policies(&[
        ("pay.cel", DENY),
        ("pay.toml", PAY),
        ("run.cel", ASK),
        ("run.toml", RUN),
    ])
}

fn builder(scratch: &Scratch, event: &Event) -> HostBuilder {
    scratch.builder().short_lived().only_for(event)
}

fn names(host: &Host) -> Vec<String> {
    let policies = host.policies();
    policies.iter().map(|it| it.name().to_owned()).collect()
}

/// Loads until just these policies are loaded. A folder that has changed a moment ago loads whole.
fn part(builder: impl Fn() -> HostBuilder, wanted: &[&str]) -> Host {
    eventually(|| Some(builder().load().unwrap()).filter(|host| names(host) == wanted))
}

#[test]
fn only_the_policies_that_apply_are_loaded_and_the_revision_is_the_whole_folders() {
    let scratch = two_policies();
    let run = call("run", json!({}));
    let host = part(|| builder(&scratch, &run), &["run"]);
    assert_eq!(judge(&host, &run), (Verdict::Ask, Cause::Policy));
    assert_eq!(host.revision(), scratch.host().revision());

    let other = call("other", json!({}));
    assert!(
        part(|| builder(&scratch, &other), &[])
            .evaluate(&other)
            .is_allowed()
    );
}

#[test]
fn any_other_event_is_denied_whether_or_not_its_policies_were_loaded() {
    let scratch = two_policies();
    let run = call("run", json!({}));
    let whole = builder(&scratch, &run).load().unwrap();
    for host in [whole, part(|| builder(&scratch, &run), &["run"])] {
        let on_a_server = Event::mcp_call(&turn(), "ci", "run", json!({}));
        let result = run.result(json!(""), false);
        for event in [
            call("pay", json!({})),
            call("other", json!({})),
            on_a_server,
            result,
        ] {
            assert_eq!(judge(&host, &event), (Verdict::Deny, Cause::Refused));
            assert!(host.confirm(&event).is_err());
        }
    }
}

#[test]
fn a_change_to_a_policy_that_did_not_apply_counts_at_once() {
    let changes: [fn(&Scratch); 5] = [
        |scratch| drop(scratch.write("policies/pay.toml", RUN)),
        |scratch| fs::remove_file(scratch.path("policies/pay.toml")).unwrap(),
        |scratch| drop(scratch.write("policies/deeper/new.cel", DENY)),
        // The size and the time of modification stay as they were.
        |scratch| {
            let path = scratch.path("policies/pay.toml");
            let time = fs::metadata(&path).unwrap().modified().unwrap();
            fs::write(&path, RUN).unwrap();
            fs::File::open(path).unwrap().set_modified(time).unwrap();
        },
        |scratch| {
            let swapped = scratch.write("swapped", RUN);
            fs::rename(swapped, scratch.path("policies/pay.toml")).unwrap();
        },
    ];
    let run = call("run", json!({}));
    for (index, change) in changes.iter().enumerate() {
        let scratch = two_policies();
        part(|| builder(&scratch, &run), &["run"]);
        change(&scratch);
        let host = builder(&scratch, &run).load().unwrap();
        assert_eq!(
            judge(&host, &run),
            (Verdict::Deny, Cause::Policy),
            "{index}"
        );
    }
}

#[test]
fn a_mistake_in_a_policy_that_does_not_apply_stops_every_load() {
    let scratch = two_policies();
    let run = call("run", json!({}));
    part(|| builder(&scratch, &run), &["run"]);
    let scratch = scratch.with("pay.cel", "(");
    for _ in 0..20 {
        let error = builder(&scratch, &run).load().unwrap_err();
        assert_has(&error.to_string(), "pay.cel");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

#[test]
fn every_form_of_pattern_still_selects_its_tools() {
    let tools = [
        ("run", "r*"),
        ("run", "{walk,run}"),
        ("run", "[q-s]un"),
        ("run", r"r\un"),
        ("run", "/run"),
        ("run", "{,ci}/run"),
        ("mcp__ci__run", "c?/*"),
        ("mcp__ci__run", "mcp__ci"),
        ("mcp__ci__run", "mcp__*"),
        ("é", "é*"),
    ];
    for (tool, pattern) in tools {
        let scratch = two_policies().with("run.cel", DENY);
        let scratch = scratch.with("run.toml", format!("tools = ['{pattern}']"));
        let event = call(tool, json!({}));
        let host = part(|| builder(&scratch, &event), &["run"]);
        assert_eq!(
            judge(&host, &event),
            (Verdict::Deny, Cause::Policy),
            "{pattern}"
        );
    }
}

#[test]
fn a_result_whose_tool_is_not_known_gets_every_policy_for_results() {
    let scratch = two_policies().with("pay.toml", "tools = ['pay']");
    let result = Event::from_json(r#"{"type": "tool_result", "data": {"result": 1}}"#);
    let host = part(|| builder(&scratch, &result), &["pay"]);
    assert_eq!(judge(&host, &result), (Verdict::Deny, Cause::Policy));
}

#[test]
fn settings_later_folders_and_the_runtimes_own_rules_still_count() {
    let scratch = two_policies().with("callward.toml", "default = 'deny'");
    let later = two_policies().with("callward.toml", "ask_timeout = '5m'");
    let rules = "on = ['tool_call']\n[[rules]]\nname = 'r'\nwhen = 'false'\nresult = 'deny'";
    let both = |event| {
        let builder = builder(&scratch, event).also(later.policies());
        builder.extra_rules("own", rules)
    };
    let (run, other) = (call("run", json!({})), call("other", json!({})));
    let host = part(|| both(&other), &["own"]);
    assert_eq!(judge(&host, &other), (Verdict::Deny, Cause::Default));

    let decision = part(|| both(&run), &["own", "run", "2/run"]).evaluate(&run);
    let approval = decision.approval().unwrap();
    let timeout = approval.expires_at().duration_since(approval.created_at());
    assert_eq!(timeout.unwrap().as_secs(), 300);
}

#[test]
fn the_log_masks_what_a_policy_that_does_not_apply_looks_for() {
    let secrets = "builtin = 'secrets'\non = ['request']\nconfig.personal = ['email']";
    let scratch = two_policies().with("secrets.toml", secrets);
    let event = call("other", json!({"to": "ann@example.com"}));
    let host = part(|| builder(&scratch, &event), &[]);
    drop(host.evaluate(&event));
    let record = serde_json::to_value(&records(host.store(), "decision")[0]).unwrap();
    assert_eq!(record["data"]["arguments"]["to"], "[masked]");
}

#[test]
fn a_saved_policy_follows_its_data_and_callwards_own_files() {
    let rule = "event.data.arguments.to in config.list ? {'result': 'DENY'} : {}";
    let scratch = two_policies().with("run.cel", rule);
    let mut scratch = scratch.with("run.toml", format!("{RUN}\ndata.list = 'list.txt'"));
    let run = call("run", json!({"to": "ann"}));
    for (list, is_allowed) in [("bob", true), ("ann", false), ("bob", true)] {
        scratch = scratch.with("list.txt", list);
        let host = part(|| builder(&scratch, &run), &["run"]);
        assert_eq!(host.evaluate(&run).is_allowed(), is_allowed, "{list}");
    }

    let protect = "builtin = 'permissions'
        config = { default = 'allow', write.deny = ['<callward files>'] }";
    let scratch = two_policies().with("protect.toml", protect);
    let write = call("Write", json!({"file_path": "/srv/mine", "content": ""}));
    for (own, is_allowed) in [("/srv/other", true), ("/srv/mine", false)] {
        let host = part(|| builder(&scratch, &write).own_file(own), &["protect"]);
        assert_eq!(host.evaluate(&write).is_allowed(), is_allowed, "{own}");
    }
}

#[test]
fn a_summary_that_is_damaged_with_its_time_unchanged_hides_no_policy() {
    let scratch = two_policies();
    let pay = call("pay", json!({}));
    let cache = scratch.path("cache");
    let builder = || builder(&scratch, &pay).cache_dir(&cache);
    drop(part(builder, &["pay"]));
    let files = cache.read_dir().unwrap().map(|file| file.unwrap().path());
    let notes = Vec::from_iter(files.filter(|file| file.extension().unwrap() == "note"));
    assert!(!notes.is_empty());
    for note in notes {
        let time = note.metadata().unwrap().modified().unwrap();
        let mut bytes = fs::read(&note).unwrap();
        let starts = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"\"pay\""));
        for start in Vec::from_iter(starts) {
            bytes[start + 1] = b'd';
        }
        fs::write(&note, bytes).unwrap();
        fs::File::open(&note).unwrap().set_modified(time).unwrap();
    }
    let host = builder().load().unwrap();
    assert_eq!(judge(&host, &pay), (Verdict::Deny, Cause::Policy));
}

#[test]
fn a_damaged_or_missing_file_of_the_cache_changes_no_verdict() {
    let deny = Guest::evaluating("(i32.store (i32.const 132) (i32.const 3)) (nop) (nop)");
    let scratch = policies(&[("a.toml", RUN), ("b.toml", PAY)]);
    let scratch = scratch.with("a.wasm", &deny).with("b.wasm", &deny);
    let cache = scratch.path("cache");
    let run = call("run", json!({}));
    let builder = || builder(&scratch, &run).cache_dir(&cache);
    part(builder, &["a"]);
    let files = fs::read_dir(&cache).unwrap();
    let files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    // The code, its blank image, the policy's image and the summary.
    assert_eq!(files.len(), 4);
    for file in files {
        let mut bytes = fs::read(&file).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        for damaged in [Some(bytes), Some(Vec::new()), None] {
            match damaged {
                Some(bytes) => fs::write(&file, bytes).unwrap(),
                None => fs::remove_file(&file).unwrap(),
            }
            let verdict = judge(&builder().load().unwrap(), &run);
            assert_eq!(verdict, (Verdict::Deny, Cause::Policy), "{file:?}");
        }
    }
}
