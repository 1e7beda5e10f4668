//! Long runs, kills, full disks and outsized input.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "tests"
)]

mod costs;
mod growth;
mod limits;
mod losses;
#[allow(dead_code, unused_imports, reason = "these tests use only some of it")]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::process::Command;

use support::Scratch;

/// Runs a shell's line in the scratch folder, in which `callward` is the command under test.
fn shell(scratch: &Scratch, line: &str) -> support::Ran {
    let mut shell = Command::new("bash");
    shell
        .arg("-c")
        .arg(format!("callward() {{ \"$0\" \"$@\"; }}; {line}"))
        .arg(env!("CARGO_BIN_EXE_callward-under-test"));
    shell
        .current_dir(scratch.path(""))
        .env("CALLWARD_CACHE_DIR", support::cache())
        .env("HOME", scratch.path("home"));
    let output = shell.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    support::Ran {
        status: output.status.code().unwrap_or(-1),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}
