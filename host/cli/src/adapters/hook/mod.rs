//! The hook of a coding agent: one event in, and that runtime's own answer out.
//!
//! These runtimes go ahead when a hook crashes or is late. So the work is done on a second thread, and
//! whatever becomes of it, the first thread answers in time with an explicit block.

mod input;
pub(crate) mod output;
pub(crate) mod settings;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use callward::{Decision, Event, Host, Verdict};
use clap::{Args, ValueEnum};

use crate::UNUSABLE;
use crate::io::stream;
use crate::io::terminal::{self, Safe};
use crate::open::{self, StoreOption};
use input::{Input, Moment};
use output::Reply;

const MAX_INPUT_BYTES: u64 = 64 << 20;
/// Below the shortest of the runtimes' own default limits, which is 30 s.
const DEADLINE: &str = "25s";
/// How long a hook that cannot work waits for its input, to block it in the right form, and for the store, to record that.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Runtime {
    ClaudeCode,
    Codex,
    Gemini,
}

impl Runtime {
    fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }
}

#[derive(Args)]
pub(crate) struct Options {
    /// The folder of policies
    #[arg(long, short, value_name = "DIR")]
    pub(crate) policies: PathBuf,
    #[command(flatten)]
    pub(crate) store: StoreOption,
    /// Nobody is there to answer, so deny what would ask
    #[arg(long)]
    pub(crate) unattended: bool,
}

#[derive(Args)]
pub(crate) struct Answering {
    #[command(flatten)]
    options: Options,
    /// Block if there is no decision by then. Keep it below the runtime's own limit
    #[arg(long, value_name = "TIME", default_value = DEADLINE, value_parser = humantime::parse_duration)]
    timeout: Duration,
}

impl Answering {
    pub(crate) fn run(self, runtime: Runtime) -> u8 {
        let options = Arc::new(self.options);
        let own = Arc::clone(&options);
        let answered = answer(runtime, self.timeout, move |input, is_late| {
            judge(runtime, &own, input, is_late, || load(&own))
        });
        if let Some((input, reason)) = answered.failure {
            record_block(runtime, options, input, reason);
        }
        answered.status
    }
}

/// Blocks, for a hook whose own words are wrong. `None` if these are not the words of a hook.
pub(crate) fn block_misused(words: &[OsString], why: String) -> Option<u8> {
    let has = |wanted: &str| words.iter().skip(1).any(|word| word == wanted);
    if !has("hook")
        || has("install")
        || has("uninstall")
        || io::IsTerminal::is_terminal(&io::stdin())
    {
        return None;
    }
    Some(
        match Runtime::value_variants()
            .iter()
            .find(|runtime| has(runtime.name()))
        {
            Some(&runtime) => answer(runtime, PATIENCE, move |_, _| Err(anyhow!(why))).status,
            None => block_blindly(&failure(&why), UNUSABLE),
        },
    )
}

struct Answered {
    status: u8,
    /// For a block that no decision asked for: the input if it could be read, and the reason.
    failure: Option<(Option<Arc<Input>>, String)>,
}

/// `work` is given a flag that is set once its answer is no longer waited for.
fn answer(
    runtime: Runtime,
    limit: Duration,
    work: impl FnOnce(&Arc<Input>, Arc<AtomicBool>) -> Result<Reply> + Send + 'static,
) -> Answered {
    let input = Arc::new(OnceLock::new());
    let is_late = Arc::new(AtomicBool::new(false));
    let (read, flag) = (Arc::clone(&input), Arc::clone(&is_late));
    let replied = within(limit, move || {
        let input = read_input(runtime, io::stdin())?;
        work(read.get_or_init(|| Arc::new(input)), flag)
    });
    is_late.store(true, Ordering::SeqCst);
    let input = input.get().cloned();
    let mut failed = replied
        .as_ref()
        .err()
        .map(|error| failure(&format!("{error:#}")));
    let reply = replied.unwrap_or_else(|_| Reply::Deny(failed.clone().unwrap_or_default()));

    let status = match &input {
        None => block_blindly(
            reply.reason(),
            if runtime == Runtime::Gemini {
                0
            } else {
                UNUSABLE
            },
        ),
        Some(input) => {
            match output::render(runtime, input, &reply)
                .map_or(Ok(()), |json| terminal::write_json(&json))
            {
                Ok(()) => 0,
                Err(error) => {
                    failed.get_or_insert_with(|| {
                        failure(&format!("its answer could not be written: {error}"))
                    });
                    block_blindly(reply.reason(), UNUSABLE)
                }
            }
        }
    };
    Answered {
        status,
        failure: failed.map(|reason| (input, reason)),
    }
}

/// Does work on a second thread, which is left behind if it is late.
fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::Builder::new()
        .spawn(move || drop(sender.send(work())))
        .context("no thread could be started")?;
    receiver
        .recv_timeout(limit)
        .unwrap_or_else(|error| match error {
            mpsc::RecvTimeoutError::Timeout => Err(anyhow!(
                "there was no decision within {}",
                humantime::format_duration(limit)
            )),
            mpsc::RecvTimeoutError::Disconnected => Err(anyhow!("it crashed")),
        })
}

/// The block has been given already, and stands if the store is what failed.
fn record_block(
    runtime: Runtime,
    options: Arc<Options>,
    input: Option<Arc<Input>>,
    reason: String,
) {
    drop(within(PATIENCE, move || {
        let event = match input {
            Some(input) => input
                .event(runtime, !options.unattended)
                .with_record_id(&input.call_id()),
            None => Event::from_json(""),
        };
        Ok(open::store(&options.store.path()?)?.record_refusal(&event, &reason)?)
    }));
}

fn failure(why: &str) -> String {
    format!(
        "callward could not judge this, so it is blocked: {}",
        terminal::clip(why.trim(), 2000)
    )
}

/// For an event that is not known. Gemini goes by the JSON, and the others by the status and standard error.
fn block_blindly(reason: &str, status: u8) -> u8 {
    drop(terminal::write_json(
        &serde_json::json!({"decision": "deny", "reason": reason}),
    ));
    drop(writeln!(io::stderr(), "{}", Safe(reason)));
    status
}

pub(crate) fn read_input(runtime: Runtime, input: impl Read) -> Result<Input> {
    let mut text = Vec::new();
    stream::decoded(input)?
        .take(MAX_INPUT_BYTES)
        .read_to_end(&mut text)?;
    Input::new(
        runtime,
        serde_json::from_slice(&text)
            .context("its input is not a JSON object of at most 64 MiB")?,
    )
}

pub(crate) fn load(options: &Options) -> Result<Host> {
    let builder = open::builder(&options.policies)
        .short_lived()
        .extra_rules("callward/hook", include_str!("own-rules.toml"));
    Ok(builder.store(open::store(&options.store.path()?)?).load()?)
}

pub(crate) fn judge(
    runtime: Runtime,
    options: &Options,
    input: &Arc<Input>,
    is_late: Arc<AtomicBool>,
    load: impl FnOnce() -> Result<Host>,
) -> Result<Reply> {
    if input.moment == Moment::Other {
        return Ok(Reply::Pass);
    }
    let host = load()?;
    let own_input = Arc::clone(input);
    let event = input
        .event(runtime, !options.unattended)
        .with_delivery_check(move |data| {
            if is_late.load(Ordering::SeqCst) {
                return Err(failure("the decision came too late"));
            }
            data.map_or(Ok(()), |data| {
                output::check_replacement(runtime, &own_input, data)
            })
        });
    let call_id = input.call_id();
    if input.moment == Moment::Call && input.runtime_can_ask(runtime) {
        return Ok(reply(
            &host
                .with_runtime_asking()
                .evaluate(&event.with_call_id(&call_id)),
            options,
        ));
    }
    // No event tells of a person's yes, but only a call that they let through has a result.
    if matches!(input.moment, Moment::Result | Moment::Failure) && runtime == Runtime::ClaudeCode {
        // By its call, which counts even if its result is too large to read.
        host.confirm(
            &input
                .call_event(runtime, !options.unattended)
                .with_call_id(&call_id),
        )?;
    }
    // A retry has a new id, and must find its approval.
    Ok(reply(
        &host.evaluate(&event.with_record_id(&call_id)),
        options,
    ))
}

fn reply(decision: &Decision, options: &Options) -> Reply {
    let reason = decision.reason().unwrap_or_default().to_owned();
    match (decision.result(), decision.approval()) {
        (Verdict::Allow, _) => decision.data().cloned().map_or(Reply::Pass, Reply::Replace),
        (Verdict::Ask, None) => Reply::Ask(
            reason,
            decision
                .data()
                .and_then(|call| call.get("arguments"))
                .cloned(),
        ),
        (Verdict::Ask, Some(approval)) => {
            Reply::Deny(open::awaiting(&reason, approval.id(), &options.store))
        }
        (Verdict::Deny, _) => Reply::Deny(reason),
    }
}
