//! The manual's examples work. Those in Python, YAML and C are run where their toolchains are, from
//! `.ci/run`.

use std::fs;

use callward::{Cause, Decision, Event};
use serde_json::Value;

use crate::support::*;

/// Each page's name, with each of its code blocks in this language.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut pages = vec![repository("README.md")];
    for entry in fs::read_dir(repository("docs")).unwrap() {
        pages.push(entry.unwrap().path());
    }
    pages.retain(|page| page.extension().unwrap() == "md");
    let mut found = Vec::new();
    for page in pages {
        let name = page.file_stem().unwrap().to_str().unwrap();
        let text = fs::read_to_string(&page).unwrap();
        // Every second piece is within a fence.
        for fenced in text.split("```").skip(1).step_by(2) {
            if let Some(block) = fenced.strip_prefix(&format!("{language}\n")) {
                found.push((name.to_owned(), block.to_owned()));
            }
        }
    }
    assert!(!found.is_empty(), "no block of {language}");
    found
}

fn block(page: &str, language: &str) -> String {
    blocks(language)
        .into_iter()
        .find(|(name, _)| name == page)
        .unwrap()
        .1
}

#[test]
fn every_policy_setting_and_scenario_works() {
    for (page, text) in blocks("toml") {
        let scratch = policies(&[]);
        let starter = fs::read(repository("policies/starter/permissions.toml")).unwrap();
        let (name, words) = if text.contains("[[scenario]]") {
            ("a.test.toml", "test")
        } else if text.contains("[tools.") {
            ("callward.toml", "check")
        } else {
            ("a.toml", "check")
        };
        if text.contains("domains.txt") {
            scratch.write("policies/domains.txt", "corp.example");
        }
        let ran = callward(
            &scratch.with(name, &text).with("permissions.toml", starter),
            words,
            "",
        );
        assert_eq!(ran.status, 0, "{page}: {ran:?}");
    }
    let host = host(&[("a.cel", &block("cel", "cel"))]);
    let event = Event::from_json(block("reference", "json"));
    let decisions = (0..150).map(|_| host.evaluate(&event));
    assert_eq!(decisions.filter(Decision::is_allowed).count(), 100);
}

#[test]
fn the_readmes_policy_gives_the_decision_that_it_shows() {
    let shown = block("README", "json");
    let (event, expected) = shown.trim().split_once('\n').unwrap();
    let decision =
        host(&[("deploys.toml", &block("README", "toml"))]).evaluate(&Event::from_json(event));
    assert_eq!(decision.cause(), Cause::Policy);
    let expected: serde_json::Map<String, Value> = serde_json::from_str(expected).unwrap();
    for (key, value) in expected {
        assert_eq!(serde_json::json!(decision)[key], value);
    }
}

/// The words that a line of shell gives to `callward`, with `text` for each quoted part.
fn callward_words(line: &str) -> Option<String> {
    let (_, mut words) = line.split('#').next()?.split_once("callward ")?;
    for end in [" -- ", ">", "<"] {
        words = words.split(end).next()?;
    }
    // All that follows the command of `try` would be a part of it.
    words = words
        .split(" '")
        .next()
        .filter(|_| words.starts_with("try"))
        .unwrap_or(words);
    let parts = words.split('"').enumerate();
    let unquoted = parts.map(|(index, part)| if index % 2 == 0 { part } else { "text" });
    Some(unquoted.collect())
}

/// Each is given `--help` after its own words, so that they are read and nothing is done.
#[test]
fn every_command_line_is_one_that_the_command_takes() {
    let scratch = policies(&[]);
    for (page, text) in blocks("sh") {
        for words in text.lines().filter_map(callward_words) {
            let ran = callward(&scratch, &format!("{words} --help"), "");
            assert!(
                ran.status == 0 && ran.stdout.contains("Usage:"),
                "{page}: {words}: {ran:?}"
            );
        }
    }
}

#[test]
fn code_is_quoted_from_files_that_are_built_and_run() {
    let sources = [
        ("embedding", "rust", "host/examples/embedding.rs"),
        ("authoring", "rust", "host/cli/templates/rust/lib.rs"),
        ("authoring", "python", "host/cli/templates/python/policy.py"),
        ("authoring", "js", "host/cli/templates/js/policy.js"),
        ("authoring", "go", "host/cli/templates/go/policy.go"),
        ("rego", "rego", "host/cli/templates/rego/policy.rego"),
        ("cedar", "cedar", "policies/examples/cedar/shop/shop.cedar"),
        ("authoring", "c", "host/cli/templates/c/policy.c"),
        ("c", "c", "tests/c/abi.c"),
    ];
    let squeezed = |text: &str| {
        text.replace("@NAME@", "payments")
            .split_whitespace()
            .collect::<String>()
    };
    for (page, language, file) in sources {
        let source = squeezed(&fs::read_to_string(repository(file)).unwrap());
        assert!(
            source.contains(&squeezed(&block(page, language))),
            "{page} no longer quotes {file}"
        );
    }
}
