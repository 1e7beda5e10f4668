//! What is measured in other processes: the command, and Python.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::settings::variable;
use crate::timing::{compare, engine, print_figure, print_times};
use crate::work;

const STARTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../policies/starter");

/// Returns its output, and then what it wrote to standard error.
fn run(command: &mut Command, input: &str) -> Result<(String, String)> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    // One that does not read its input may have gone already.
    drop(
        child
            .stdin
            .take()
            .map(|mut stdin| stdin.write_all(input.as_bytes())),
    );
    let output = child.wait_with_output()?;
    let errors = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{command:?} failed: {errors}");
    Ok((String::from_utf8(output.stdout)?, errors))
}

/// Its peak resident memory, from GNU time.
fn peak_mebibytes(command: &Command, input: &str) -> Result<u64> {
    let mut timed = Command::new("/usr/bin/time");
    let (_, kibibytes) = run(
        timed
            .args(["-f", "%M"])
            .arg(command.get_program())
            .args(command.get_args()),
        input,
    )?;
    Ok(kibibytes.trim().parse::<u64>()? >> 10)
}

fn callward(words: &[&str], policies: impl AsRef<Path>) -> Result<Command> {
    let mut command = Command::new(variable("BENCH_CALLWARD")?);
    command.args(words).arg("--policies").arg(policies.as_ref());
    Ok(command)
}

pub(crate) fn python() -> Result<()> {
    let folder = work::folder(&work::allowlist())?;
    let events = work::mixed_calls("s");
    let mut python = Command::new(variable("BENCH_PYTHON")?);
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/from_python.py"))
        .arg(folder.path())
        .arg(work::ALLOWED);
    let rows: Vec<(String, Vec<u64>)> =
        serde_json::from_str(&run(&mut python, &events.join("\n"))?.0)?;
    let in_time = |(name, times): (String, Vec<u64>)| {
        (name, times.into_iter().map(Duration::from_nanos).collect())
    };
    print_times(
        "The allowlist from Python, dict to decision",
        rows.into_iter().map(in_time),
    );
    Ok(())
}

/// The store is in `/dev/shm`, where a sync costs nothing.
pub(crate) fn hook() -> Result<()> {
    let folder = tempfile::tempdir_in("/dev/shm")?;
    let mut hook = callward(
        &[
            "hook",
            "claude-code",
            "--store",
            &folder.path().join("store.db").to_string_lossy(),
        ],
        STARTER,
    )?;
    let input = |number| {
        let call = json!({"command": format!("git log -n {number} && cargo test")});
        json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/ws", "tool_name": "Bash", "tool_input": call}).to_string()
    };
    let (inputs, mut nothing): (Vec<_>, _) =
        ((0..50).map(input).collect(), Command::new("/bin/true"));
    let engines = vec![
        engine("callward", &inputs, |input| {
            Ok(run(&mut hook, input)?.0.is_empty())
        }),
        engine("`/bin/true`", &inputs, |input| {
            Ok(run(&mut nothing, input)?.0.is_empty())
        }),
    ];
    compare(
        "`callward hook`, starter folder, SQLite",
        inputs.len(),
        engines,
    )?;
    print_figure(
        "",
        "Its peak memory",
        format_args!("{} MiB", peak_mebibytes(&hook, &input(99))?),
    );
    Ok(())
}

pub(crate) fn cold_start() -> Result<()> {
    let once = |_| {
        let cache = tempfile::tempdir()?;
        let start = Instant::now();
        run(
            callward(&["check"], STARTER)?.env("CALLWARD_CACHE_DIR", cache.path()),
            "",
        )?;
        Ok(start.elapsed())
    };
    print_times(
        "The first start of the starter folder",
        [(
            "With a cold cache".to_owned(),
            (0..3).map(once).collect::<Result<_>>()?,
        )],
    );
    Ok(())
}

pub(crate) fn large_events() -> Result<()> {
    let folder = work::folder(&work::reads_one_value())?;
    let peak = |size: usize| {
        Ok(peak_mebibytes(
            &callward(&["eval"], &folder)?,
            &work::large_call(size << 20),
        )?
        .to_string())
    };
    let peaks = [0, 1, 4, 16]
        .into_iter()
        .map(peak)
        .collect::<Result<Vec<_>>>()?
        .join(", ");
    print_figure(
        "`callward eval` on 0, 1, 4 and 16 MiB",
        "Its peak memory",
        format_args!("{peaks} MiB"),
    );
    Ok(())
}
