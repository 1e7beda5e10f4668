//! Answers the event on standard input in time, whatever goes wrong.
//!
//! The runtimes go ahead when a hook crashes or is late. So the work is done on a second thread. If
//! that thread fails, panics or is slow, the first thread answers with an explicit block.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use callward::Event;
use serde_json::Value;

use super::input::Input;
use super::judge::{host_builder, judge};
use super::output::{self, BLOCKING_STATUS, Reply};
use super::runtime::{EventKind, Runtime};
use super::{HookArguments, Setup, messages, runtimes};
use crate::io::terminal::{self, Safe};
use crate::open;

/// How long a hook with a wrong command line waits for its input, to block it in the right form.
const INPUT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a hook that has failed waits for the store, to record its block.
const STORE_TIMEOUT: Duration = Duration::from_secs(2);

/// What the hook told the runtime.
struct Answered {
    status: u8,
    /// The input, if it could be read.
    input: Option<Arc<Input>>,
    /// The reason, if the hook blocked because it failed and not because of a decision.
    failure: Option<String>,
}

/// The time limit passed.
#[derive(Debug)]
struct Late(Duration);

impl std::fmt::Display for Late {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let timeout = humantime::format_duration(self.0);
        write!(f, "there was no decision within {timeout}")
    }
}

/// Judges and answers one event. Returns the exit status.
pub(crate) fn run(runtime: &'static Runtime, arguments: &HookArguments) -> u8 {
    let start = runtime
        .named_project()
        .or_else(|| std::env::current_dir().ok())
        .unwrap_or_default();
    let setup = arguments.setup(runtime, &start);
    let is_compiling = Arc::new(AtomicBool::new(false));
    let work = {
        let setup = setup.clone();
        let is_compiling = Arc::clone(&is_compiling);
        move |input: &Arc<Input>, is_late| {
            setup.check_environment(&start)?;
            judge(input, &setup, is_late, || load_host(&setup, is_compiling))
        }
    };
    let explain = |error: anyhow::Error| {
        if error.is::<Late>()
            && is_compiling.load(Ordering::SeqCst)
            && compile_later(&setup).is_ok()
        {
            return format!(
                "{error}, as its policies are being compiled. That goes on, so try again soon"
            );
        }
        format!("{error:#}")
    };
    let answered = answer(runtime, arguments.timeout, work, explain);
    if let Some(reason) = answered.failure {
        let record = move || record_block(&setup, answered.input.as_deref(), &reason);
        // The block has been given already. It stands even if the store is what failed.
        drop(run_with_timeout(STORE_TIMEOUT, record));
    }
    answered.status
}

/// Loads the host. `is_compiling` is set from when it finds the cache cold until it has loaded.
fn load_host(setup: &Setup, is_compiling: Arc<AtomicBool>) -> Result<callward::Host> {
    let flag = Arc::clone(&is_compiling);
    let host = host_builder(setup)?
        .store(open::store(&setup.store()?)?)
        .on_compile(move |name| {
            flag.store(true, Ordering::SeqCst);
            open::note_compiling(name);
        })
        .load();
    is_compiling.store(false, Ordering::SeqCst);
    Ok(host?)
}

/// Starts a process that fills the cache, and that outlives this one.
///
/// On a busy machine each hook would otherwise start to compile, run out of time and lose its work.
fn compile_later(setup: &Setup) -> Result<()> {
    let mut command = Command::new(crate::own_path()?);
    command
        .args(["hook", "compile", "--"])
        .args(setup.folders()?);
    // A runtime waits for the hook's pipes to close, and may then signal its process group.
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn()?;
    Ok(())
}

/// Blocks the event, for a hook whose command line is wrong. Returns the exit status.
///
/// Returns `None` if the command was not run as a hook, so that the usual error can be shown.
pub(crate) fn block_misused(words: &[OsString], error: String) -> Option<u8> {
    let has = |wanted: &str| words.iter().skip(1).any(|word| word == wanted);
    let is_hook = has("hook") && !has("install") && !has("uninstall");
    if !is_hook || io::stdin().is_terminal() {
        return None;
    }
    let status = match runtimes::ALL.iter().find(|runtime| has(runtime.name)) {
        Some(runtime) => {
            let explain = |error| format!("{error:#}");
            answer(runtime, INPUT_TIMEOUT, move |_, _| bail!(error), explain).status
        }
        None => {
            write_block(output::denial, &messages::failure(&error));
            BLOCKING_STATUS
        }
    };
    Some(status)
}

/// Reads the input, and writes the reply that `work` gives for it, or else a block.
///
/// `work` also gets a flag that is set once nobody waits for its reply. `explain` puts a failure
/// into words.
fn answer(
    runtime: &'static Runtime,
    timeout: Duration,
    work: impl FnOnce(&Arc<Input>, Arc<AtomicBool>) -> Result<Reply> + Send + 'static,
    explain: impl FnOnce(anyhow::Error) -> String,
) -> Answered {
    // The worker shares the input as soon as it is read, so that a block can take the event's form.
    let shared_input = Arc::new(OnceLock::new());
    let is_late = Arc::new(AtomicBool::new(false));
    let worker = {
        let shared_input = Arc::clone(&shared_input);
        let is_late = Arc::clone(&is_late);
        move || {
            let input = Input::read(runtime, io::stdin())?;
            work(shared_input.get_or_init(|| Arc::new(input)), is_late)
        }
    };
    let outcome = run_with_timeout(timeout, worker);
    is_late.store(true, Ordering::SeqCst);

    let mut failure = None;
    let reply = match outcome {
        Ok(reply) => reply,
        Err(error) => {
            let reason = messages::failure(&explain(error));
            failure = Some(reason.clone());
            Reply::Deny(reason)
        }
    };
    let input = shared_input.get().cloned();
    let status = match write_reply(runtime, input.as_deref(), &reply) {
        Ok(status) => status,
        Err(error) => {
            let error = format!("its answer could not be written: {error}");
            failure.get_or_insert_with(|| messages::failure(&error));
            write_block(runtime.enforcement.deny_unknown, reply.fallback_reason());
            BLOCKING_STATUS
        }
    };
    Answered {
        status,
        input,
        failure,
    }
}

/// Returns the exit status that goes with what it wrote.
fn write_reply(runtime: &Runtime, input: Option<&Input>, reply: &Reply) -> io::Result<u8> {
    let Some(input) = input else {
        write_block(runtime.enforcement.deny_unknown, reply.fallback_reason());
        return Ok(runtime.enforcement.unknown_event_status);
    };
    let message = match reply {
        // Every runtime shows why a call was denied.
        Reply::Deny(message) if input.kind != EventKind::ToolCall => message.as_str(),
        Reply::Replace { notice, .. } => notice,
        _ => "",
    };
    if !message.is_empty()
        && let Some(line) = (input.runtime.enforcement.line_for_person)(message)
    {
        terminal::write_json(&line)?;
    }
    if let Some(output) = output::render(input, reply) {
        terminal::write_json(&output)?;
    }
    Ok(0)
}

/// Blocks in both ways that suit any event. Some runtimes go by the JSON, and the others by the
/// exit status and standard error. There is nowhere to report that either could not be written.
fn write_block(form: fn(&str) -> Value, reason: &str) {
    drop(terminal::write_json(&form(reason)));
    drop(writeln!(io::stderr(), "{}", Safe(reason)));
}

fn record_block(setup: &Setup, input: Option<&Input>, reason: &str) -> Result<()> {
    let event = match input {
        Some(input) => input.event(setup).with_record_id(&input.call_id()),
        None => Event::from_json(""),
    };
    let store = open::store(&setup.store()?)?;
    store.record_refusal(&event, reason)?;
    Ok(())
}

/// Does the work on a second thread, which is left behind if it is late.
fn run_with_timeout<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::Builder::new()
        .spawn(move || drop(sender.send(work())))
        .context("no thread could be started")?;
    match receiver.recv_timeout(timeout) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => bail!(Late(timeout)),
        Err(RecvTimeoutError::Disconnected) => bail!("it crashed"),
    }
}
