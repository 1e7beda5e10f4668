//! The `callward` command, as a function so that other programs can ship it. It holds no policy logic.

mod adapters;
mod authoring;
mod commands;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod io;
mod open;
mod recorded;

use std::ffi::OsString;

use clap::Parser;
use clap::error::ErrorKind;

use adapters::hook;
use commands::Command;
use io::problems;

/// The exit status when the policies, the store or the command's own words cannot be used.
const UNUSABLE: u8 = 2;
/// The exit status when a command ran, and refused or failed.
const FAILED: u8 = 1;

/// Judge what AI agents do with sandboxed WebAssembly and CEL policies.
#[derive(Parser)]
#[command(name = "callward", version, max_term_width = 100, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = r#"Examples:
  callward check --policies policies
  echo '{"type": "request", "data": "hello"}' | callward eval --policies policies --explain"#;

/// The file to run for this command. Under the Python package that is its script, and not the interpreter.
fn own_path() -> std::io::Result<std::path::PathBuf> {
    let program = std::env::current_exe()?;
    let is_python = program
        .file_name()
        .is_some_and(|name| name.to_string_lossy().to_lowercase().starts_with("python"));
    let is_script = |word: &OsString| {
        std::path::Path::new(word)
            .file_stem()
            .is_some_and(|name| name == "callward")
    };
    match std::env::args_os()
        .skip(1)
        .find(is_script)
        .map(std::path::absolute)
    {
        _ if !is_python => Ok(program),
        Some(Ok(script)) if script.is_file() => Ok(script),
        _ => Err(std::io::Error::other(
            "run the `callward` script for this, and not `python -m callward`",
        )),
    }
}

/// Runs the command with these words, the first of which is its own name. Returns its exit status.
#[doc(hidden)]
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let words: Vec<_> = words.into_iter().collect();
    let arguments = match Arguments::try_parse_from(&words) {
        Ok(arguments) => arguments,
        Err(error) => {
            let why = || {
                error
                    .to_string()
                    .lines()
                    .take_while(|line| !line.is_empty())
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let is_mistake = error.use_stderr()
                && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
            if let Some(status) = is_mistake
                .then(|| hook::block_misused(&words, why()))
                .flatten()
            {
                return status;
            }
            drop(error.print());
            return if error.use_stderr() { UNUSABLE } else { 0 };
        }
    };
    match arguments.command.run() {
        Ok(status) => status,
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            problems::report(&error);
            if error.is::<callward::ApprovalError>() {
                FAILED
            } else {
                UNUSABLE
            }
        }
    }
}
