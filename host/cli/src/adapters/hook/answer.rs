//! Answers the event on standard input in time, whatever goes wrong.
//!
//! The runtimes go ahead when a hook crashes or is late. So the work is done on a second thread. If
//! that thread fails, panics or is slow, the first thread answers with an explicit block.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use callward::{Event, Host, HostBuilder, Store};
use serde_json::Value;

use super::compiling::Compiling;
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
    let compiling = Arc::new(Compiling::default());
    // The host is held here, so that nothing is closed before the answer has been written.
    let loaded = Arc::new(OnceLock::new());
    let work = {
        let setup = setup.clone();
        let compiling = Arc::clone(&compiling);
        let loaded = Arc::clone(&loaded);
        move |input: &Arc<Input>, is_late| {
            setup.check_environment(&start)?;
            judge(input, &setup, is_late, |events| {
                let host = load_host(&setup, &compiling, events)?;
                Ok(loaded.get_or_init(|| host).clone())
            })
        }
    };
    let explain = |error: anyhow::Error| {
        if error.is::<Late>() && compiling.is_awaited() {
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
    // A runtime waits for the hook to end, so closing the store must not hold that up for long.
    let close = move || {
        // The policies are left for the end of the process to free, which is quicker.
        std::mem::forget(loaded.get().map(|host| host.with_store(Store::memory())));
        drop(loaded);
        Ok(())
    };
    drop(run_with_timeout(STORE_TIMEOUT, close));
    answered.status
}

fn load_host(setup: &Setup, compiling: &Arc<Compiling>, events: &[&Event]) -> Result<Host> {
    let builder = host_builder(setup)?.store(open::store(&setup.store()?)?);
    let builder = events.iter().copied().fold(builder, HostBuilder::only_for);
    Ok(compiling.take_over(builder, setup).load()?)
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
