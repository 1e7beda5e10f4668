//! The starter folder on the shell commands of a working day. They are judged, and never run.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use callward::{Event, Host};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::{Build, on_disk, usage};
use crate::table::{Figures, Work};
use crate::timing::{compare, engine, is_allowed};

const OWN_COMMANDS: &str = include_str!("../commands.jsonl");
const COMMANDS_PER_RUN: usize = 6000;
const COMMANDS_PER_SESSION: usize = 100;
const RUNS: usize = 7;

/// The benchmark's own, or those in the file of JSON lines that `BENCH_COMMANDS` names.
pub(crate) fn commands() -> Result<Vec<String>> {
    let lines = match std::env::var("BENCH_COMMANDS") {
        Ok(file) => fs::read_to_string(file)?,
        Err(_) => OWN_COMMANDS.to_owned(),
    };
    let command = |line| {
        let row: Value = serde_json::from_str(line)?;
        Ok(row["command"].as_str().context("no `command`")?.to_owned())
    };
    lines.lines().map(command).collect()
}

/// A home folder with a project in it, which is `app`.
pub(crate) fn home() -> Result<TempDir> {
    let home = on_disk()?;
    fs::create_dir_all(home.path().join("app/src"))?;
    fs::write(home.path().join("app/src/main.rs"), "")?;
    Ok(home)
}

pub(crate) fn everyday() -> Result<()> {
    let home = home()?;
    let app = home.path().join("app");
    let commands = commands()?;
    let count = COMMANDS_PER_RUN.next_multiple_of(commands.len());
    let event = |(number, command)| {
        let session = format!("s{}", number / COMMANDS_PER_SESSION);
        let context =
            json!({"session": session, "home": home.path(), "workspace": app, "cwd": app});
        let call = json!({"name": "Bash", "arguments": {"command": command}});
        json!({"type": "tool_call", "data": call, "context": context}).to_string()
    };
    let events: Vec<_> = (0..count).zip(commands.iter().cycle()).map(event).collect();
    cpu_time(&events)?;

    let host = Host::builder(Build::todays()?.starter)
        .user_cache()
        .load()?;
    let in_process = engine("callward", &events, |text| {
        is_allowed(&host.evaluate(&Event::from_json(text)))
    });
    let work = Work::new("The same in process, time to the decision");
    compare(&work, 0, vec![in_process])
}

/// The time of a run on all the events, less that of a run on none.
fn cpu_time(events: &[String]) -> Result<()> {
    let builds = Build::both()?;
    let all = events.join("\n");
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        for (build, times) in builds.iter().zip(&mut times) {
            let eval = build.command(&["eval"], &build.starter);
            // This also fills the cache.
            usage(&eval, "")?;
            let (start, whole) = (usage(&eval, "")?, usage(&eval, &all)?);
            let is_sound = |line: &&str| {
                ["\"policy\",", "\"default\","]
                    .iter()
                    .any(|cause| line.contains(&format!("\"cause\":{cause}")))
            };
            let sound = whole.printed.lines().filter(is_sound).count();
            ensure!(sound == events.len(), "{} faults", build.name);
            let seconds = whole.cpu_seconds - start.cpu_seconds;
            times.push(Duration::from_secs_f64(seconds / events.len() as f64));
        }
    }
    let names = builds.map(|build| build.name.to_owned());
    Work::new("The starter folder on a shell command, CPU time")
        .at_most(0.33, &names[1])
        .print(names.into_iter().zip(times.map(Figures::of_times)));
    Ok(())
}
