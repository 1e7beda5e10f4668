//! A whole hook, from the start of its process to the end. Its store is SQLite, on a real disk.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::process::{Build, on_disk, run, usage, variable};
use crate::starter::home;
use crate::table::{Figures, Work};
use crate::timing::{Engine, compare, engine};
use crate::work;

const PEER: &str = "cc-safety-net";
const MEBIBYTE: f64 = (1 << 20) as f64;
const INPUTS: usize = 50;
const COLD_RUNS: usize = 5;

fn hook(build: &Build, policies: impl AsRef<Path>, store: &Path) -> Command {
    let mut hook = build.command(&["hook", "claude-code"], policies);
    hook.arg("--store").arg(store);
    hook
}

fn input(project: &Path, tool: &str, arguments: Value) -> String {
    let input = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "cwd": project,
        "tool_name": tool,
        "tool_input": arguments,
    });
    input.to_string()
}

/// They differ, since the starter folder asks about a call that is made again and again.
fn shell_input(project: &Path, number: usize) -> String {
    let command = format!("git log -n {number} && cargo test");
    input(project, "Bash", json!({"command": command}))
}

/// A hook that allows a call prints nothing.
fn timed<'a>(name: &str, mut hook: Command, inputs: &'a [String]) -> Engine<'a> {
    engine(name, inputs, move |input| {
        let output = run(&mut hook, input)?;
        ensure!(output.stdout.is_empty(), "{hook:?} objects: {output:?}");
        Ok(true)
    })
}

/// Fills the cache.
fn warm(build: &Build, policies: impl AsRef<Path>) -> Result<()> {
    run(&mut build.command(&["check"], policies), "").map(drop)
}

pub(crate) fn warm_hook() -> Result<()> {
    let home = home()?;
    let app = home.path().join("app");
    let inputs: Vec<_> = (0..INPUTS).map(|it| shell_input(&app, it)).collect();
    let builds = Build::both()?;
    let hook_of = |build: &Build| hook(build, &build.starter, &home.path().join(build.name));
    let mut engines = Vec::new();
    for build in &builds {
        warm(build, &build.starter)?;
        engines.push(timed(build.name, hook_of(build), &inputs));
    }
    let mut peer = Command::new(variable("BENCH_HOOK_PEER")?);
    peer.args(["hook", "--claude-code"]).current_dir(&app);
    peer.env_clear()
        .env("HOME", home.path())
        .env("PATH", variable("PATH")?);
    let force_push = input(&app, "Bash", json!({"command": "git push --force"}));
    let objection = run(&mut peer, &force_push)?.stdout;
    ensure!(!objection.is_empty(), "{PEER} does not judge its input");
    engines.push(timed(PEER, peer, &inputs));
    engines.push(timed("`/bin/true`", Command::new("/bin/true"), &inputs));
    let work = Work::new("A whole hook, with the starter folder")
        .at_most(0.4, builds[1].name)
        .at_most(0.08, PEER);
    compare(&work, inputs.len(), engines)?;

    let mut rows = Vec::new();
    for build in &builds {
        let peak = |input: &String| Ok(usage(&hook_of(build), input)?.peak_bytes);
        let peaks = inputs.iter().map(peak).collect::<Result<Vec<_>>>()?;
        rows.push((build.name.to_owned(), Figures::of_bytes(peaks)));
    }
    Work::new("Its peak memory")
        .under(30.0 * MEBIBYTE)
        .print(rows);
    Ok(())
}

pub(crate) fn many_policies() -> Result<()> {
    const ALONE: &str = "callward, with that one alone";
    let scratch = on_disk()?;
    let build = Build::todays()?;
    let inputs = [input(scratch.path(), "tool_0", json!({"limit": 1}))];
    let many = work::folder(&(0..1000).map(work::rules_for).collect())?;
    let one = work::folder(&vec![work::rules_for(0)])?;
    warm(&build, &many)?;
    let engines = [("callward", &many), (ALONE, &one)].map(|(name, folder)| {
        let store = scratch.path().join(name);
        timed(name, hook(&build, folder, &store), &inputs)
    });
    let work = Work::new("A hook on 1,000 policies, of which one applies").at_most(2.0, ALONE);
    compare(&work, inputs.len(), engines.into())
}

pub(crate) fn cold_hook() -> Result<()> {
    let builds = Build::both()?;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..COLD_RUNS {
        for (build, times) in builds.iter().zip(&mut times) {
            times.push(first_hook(build)?);
        }
    }
    let names = builds.map(|build| build.name.to_owned());
    Work::new("The first hook after an upgrade, with a cold cache")
        .at_most(0.3, &names[1])
        .print(names.into_iter().zip(times.map(Figures::of_times)));
    Ok(())
}

fn first_hook(build: &Build) -> Result<Duration> {
    let scratch = on_disk()?;
    let cache = scratch.path().join("cache");
    let mut first = hook(build, &build.starter, &scratch.path().join("store.db"));
    first.env("CALLWARD_CACHE_DIR", &cache);
    let start = Instant::now();
    let output = run(&mut first, &shell_input(scratch.path(), 1))?;
    let time = start.elapsed();
    ensure!(output.stdout.is_empty(), "{first:?} objects: {output:?}");

    // Compiling may go on after the answer, and must not slow the next run.
    let mut check = build.command(&["check"], &build.starter);
    run(check.env("CALLWARD_CACHE_DIR", &cache), "")?;
    Ok(time)
}
