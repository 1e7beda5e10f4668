//! Running the command, today's and the first release's, and other programs.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

const TODAYS_STARTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../policies/starter");

pub(crate) fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set: start this through `run`"))
}

/// A folder on the disk that the build is on. The usual one for scratch files may be in memory.
pub(crate) fn on_disk() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(variable("BENCH_GUESTS")?)?)
}

/// A build of the command, with its own starter folder.
pub(crate) struct Build {
    pub(crate) name: &'static str,
    program: String,
    pub(crate) starter: String,
}

impl Build {
    pub(crate) fn todays() -> Result<Self> {
        Ok(Self {
            name: "callward",
            program: variable("BENCH_CALLWARD")?,
            starter: TODAYS_STARTER.to_owned(),
        })
    }

    pub(crate) fn both() -> Result<[Self; 2]> {
        let release = variable("BENCH_RELEASE")?;
        let first = Self {
            name: "The first release",
            program: format!("{release}/callward"),
            starter: format!("{release}/policies/starter"),
        };
        Ok([Self::todays()?, first])
    }

    pub(crate) fn command(&self, words: &[&str], policies: impl AsRef<Path>) -> Command {
        let mut command = Command::new(&self.program);
        command.args(words).arg("--policies").arg(policies.as_ref());
        command
    }
}

/// Gives a program its input, and fails unless it succeeds.
pub(crate) fn run(command: &mut Command, input: &str) -> Result<Output> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut stdin = child.stdin.take().context("no input")?;
    // One that does not read its input may have gone already.
    drop(stdin.write_all(input.as_bytes()));
    drop(stdin);
    let output = child.wait_with_output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {errors}");
    Ok(output)
}

/// What GNU time says of one run, and what the program printed.
pub(crate) struct Usage {
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_bytes: f64,
    pub(crate) printed: String,
}

pub(crate) fn usage(command: &Command, input: &str) -> Result<Usage> {
    let scratch = tempfile::tempdir()?;
    let (given, report) = (scratch.path().join("input"), scratch.path().join("report"));
    fs::write(&given, input)?;
    let output = Command::new("/usr/bin/time")
        .args(["-f", "%U %S %M", "-o"])
        .arg(&report)
        .arg(command.get_program())
        .args(command.get_args())
        .stdin(fs::File::open(given)?)
        .output()?;
    ensure!(output.status.success(), "{command:?} failed: {output:?}");
    let report = fs::read_to_string(report)?;
    let figures = report.split_whitespace().map(str::parse::<f64>);
    let [user, system, kibibytes] = figures.collect::<Result<Vec<_>, _>>()?[..] else {
        anyhow::bail!("`time` said {report}");
    };
    Ok(Usage {
        cpu_seconds: user + system,
        peak_bytes: kibibytes * 1024.0,
        printed: String::from_utf8(output.stdout)?,
    })
}
