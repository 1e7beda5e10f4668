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
use callward::Event;
use serde_json::json;

use super::input::Input;
use super::judge::{judge, load_host};
use super::output::{self, BLOCKING_STATUS, Reply, failure_reason};
use super::runtime::Runtime;
use super::{Options, runtimes};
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

/// Judges and answers one event. Returns the exit status.
pub(crate) fn run(runtime: &'static Runtime, options: Options, timeout: Duration) -> u8 {
    let options = Arc::new(options);
    let worker_options = Arc::clone(&options);
    let answered = answer(runtime, timeout, move |input, is_late| {
        let options = &worker_options;
        judge(input, options, is_late, || load_host(options))
    });
    if let Some(reason) = answered.failure {
        let record = move || record_block(&options, answered.input.as_deref(), &reason);
        // The block has been given already. It stands even if the store is what failed.
        drop(run_with_timeout(STORE_TIMEOUT, record));
    }
    answered.status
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
        Some(runtime) => answer(runtime, INPUT_TIMEOUT, move |_, _| bail!(error)).status,
        None => {
            write_generic_block(&failure_reason(&error));
            BLOCKING_STATUS
        }
    };
    Some(status)
}

/// Reads the input, and writes the reply that `work` gives for it, or else a block.
///
/// `work` also gets a flag that is set once nobody waits for its reply.
fn answer(
    runtime: &'static Runtime,
    timeout: Duration,
    work: impl FnOnce(&Arc<Input>, Arc<AtomicBool>) -> Result<Reply> + Send + 'static,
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
            let reason = failure_reason(&format!("{error:#}"));
            failure = Some(reason.clone());
            Reply::Deny(reason)
        }
    };
    let input = shared_input.get().cloned();
    let status = match write_reply(runtime, input.as_deref(), &reply) {
        Ok(status) => status,
        Err(error) => {
            let error = format!("its answer could not be written: {error}");
            failure.get_or_insert_with(|| failure_reason(&error));
            write_generic_block(reply.fallback_reason());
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
        write_generic_block(reply.fallback_reason());
        return Ok(runtime.enforcement.unknown_event_status);
    };
    if let Some(output) = output::render(input, reply) {
        terminal::write_json(&output)?;
    }
    Ok(0)
}

/// Blocks in both ways that suit any event. Some runtimes go by the JSON, and the others by the
/// exit status and standard error. There is nowhere to report that either could not be written.
fn write_generic_block(reason: &str) {
    let output = json!({"decision": "deny", "reason": reason});
    drop(terminal::write_json(&output));
    drop(writeln!(io::stderr(), "{}", Safe(reason)));
}

fn record_block(options: &Options, input: Option<&Input>, reason: &str) -> Result<()> {
    let event = match input {
        Some(input) => input.event(options).with_record_id(&input.call_id()),
        None => Event::from_json(""),
    };
    let store = open::store(&options.store.path()?)?;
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
        Err(RecvTimeoutError::Timeout) => {
            let timeout = humantime::format_duration(timeout);
            bail!("there was no decision within {timeout}")
        }
        Err(RecvTimeoutError::Disconnected) => bail!("it crashed"),
    }
}
