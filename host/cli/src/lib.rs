//! The `callward` command, as a function so that other programs can ship it.
//!
//! It uses only the library's public API, and holds no policy logic.

mod adapters;
mod authoring;
mod commands;
mod console;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod io;
mod open;
mod recorded;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Parser;
use clap::error::ErrorKind;

use crate::adapters::hook;
use crate::commands::Command;
use crate::io::problems;

/// The exit status when a command did what it was asked.
const SUCCEEDED: u8 = 0;
/// The exit status when a command ran, and refused or failed.
const FAILED: u8 = 1;
/// The exit status when the policies, the store or the command line cannot be used.
const UNUSABLE: u8 = 2;

/// Judge what AI agents do with sandboxed WebAssembly and CEL policies.
#[derive(Parser)]
#[command(name = "callward", version, max_term_width = 100, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = r#"Examples:
  callward init && callward hook install claude-code
  callward status
  callward console
  callward try 'git push'
  echo '{"type": "request", "data": "hello"}' | callward eval --explain"#;

/// Runs the command with this command line, which starts with the program's name.
///
/// Returns its exit status.
#[doc(hidden)]
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let words: Vec<_> = words.into_iter().collect();
    let arguments = match Arguments::try_parse_from(&words) {
        Ok(arguments) => arguments,
        Err(error) => return report_usage(&words, &error),
    };
    match arguments.command.run() {
        Ok(status) => status,
        Err(error) => report_failure(&error),
    }
}

/// Shows the help, the version or a mistake in the command line, and returns the exit status.
fn report_usage(words: &[OsString], error: &clap::Error) -> u8 {
    let is_mistake =
        error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    // A hook with a mistake in its command line must still block, in its runtime's own way.
    if is_mistake && let Some(status) = hook::block_misused(words, first_paragraph(error)) {
        return status;
    }
    drop(error.print());
    if error.use_stderr() {
        UNUSABLE
    } else {
        SUCCEEDED
    }
}

/// What is wrong with the command line, on one line and without the usage that follows it.
fn first_paragraph(error: &clap::Error) -> String {
    let message = error.to_string();
    let lines: Vec<_> = message
        .lines()
        .take_while(|line| !line.is_empty())
        .collect();
    lines.join(" ")
}

/// Shows the error that ended a command, and returns the exit status.
fn report_failure(error: &anyhow::Error) -> u8 {
    // A reader such as `head` closes the pipe when it has seen enough, and that is no failure.
    if let Some(error) = error.downcast_ref::<std::io::Error>()
        && error.kind() == std::io::ErrorKind::BrokenPipe
    {
        return SUCCEEDED;
    }
    problems::report(error);
    if error.is::<callward::ApprovalError>() {
        FAILED
    } else {
        UNUSABLE
    }
}

/// The file to run for this command.
///
/// Under the Python package the running program is the interpreter, so this is the script that the
/// interpreter was given.
fn own_path() -> std::io::Result<PathBuf> {
    let program = std::env::current_exe()?;
    let is_python = program
        .file_name()
        .is_some_and(|name| name.to_string_lossy().to_lowercase().starts_with("python"));
    if !is_python {
        return Ok(program);
    }
    let script = std::env::args_os()
        .skip(1)
        .find(|word| Path::new(word).file_stem() == Some("callward".as_ref()));
    match script.map(std::path::absolute) {
        Some(Ok(script)) if script.is_file() => Ok(script),
        _ => Err(std::io::Error::other(
            "run the `callward` script for this, and not `python -m callward`",
        )),
    }
}
