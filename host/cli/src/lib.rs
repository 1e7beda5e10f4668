//! The `callward` command, as a function so that other programs can ship it. It holds no policy logic.

mod commands;
mod files;
mod omnigent;
mod open;
mod problems;
mod project;
mod scenario;
mod stream;
mod terminal;

use std::ffi::OsString;
use std::io;

use clap::Parser;

use commands::Command;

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

/// Runs the command with these words, the first of which is its own name. Returns its exit status.
#[doc(hidden)]
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            drop(error.print());
            return if error.use_stderr() { UNUSABLE } else { 0 };
        }
    };
    match arguments.command.run() {
        Ok(status) => status,
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            problems::report(&error);
            if error.is::<callward::ApprovalError>() { FAILED } else { UNUSABLE }
        }
    }
}
