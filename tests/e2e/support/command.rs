//! Runs the `callward` command in a scratch folder, which is also its home.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Scratch, cache};

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// `words` are split at spaces.
pub(crate) fn command(scratch: &Scratch, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_callward-under-test"));
    command
        .args(words.split_whitespace())
        .current_dir(scratch.path(""));
    command
        .env_clear()
        .env("CALLWARD_CACHE_DIR", cache())
        .env("HOME", scratch.path("home"));
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

pub(crate) fn callward(scratch: &Scratch, words: &str, input: impl AsRef<[u8]>) -> Ran {
    Ran::of(&mut command(scratch, words), input.as_ref())
}

impl Ran {
    pub(crate) fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn lines(self) -> Vec<Value> {
        self.ok()
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// One text field of each line.
    #[track_caller]
    pub(crate) fn column(self, key: &str) -> Vec<String> {
        self.lines()
            .iter()
            .map(|line| line[key].as_str().unwrap_or_default().to_owned())
            .collect()
    }
}
