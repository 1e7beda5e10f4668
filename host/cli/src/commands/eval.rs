//! `callward eval`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use callward::{Cause, Decision, Event, Phase, Step};
use clap::Args;
use serde::Serialize;

use crate::io::gist::Gist;
use crate::io::terminal::{self, BOLD, DIM, Format, Safe, colour};
use crate::io::{facts, files, stream};
use crate::open::{self, Policies};

/// Lines the details of a decision up with the text that follows its result.
const INDENT: &str = "       ";

#[derive(Args)]
#[command(after_help = "\
Events are JSON lines, pretty-printed objects or an array. Text that is not an event gets a DENY.
Exits with 0 when every event got a decision, whatever it was, and with 2 if the folder does not \
load.")]
pub(crate) struct Eval {
    #[command(flatten)]
    policies: Policies,
    /// Keep state, approvals and records in this SQLite file or postgres:// database, and not only
    /// for this run [default: $CALLWARD_STORE]
    #[arg(long, short, value_name = "STORE")]
    store: Option<PathBuf>,
    /// Show each policy's verdict, fuel, time and output
    #[arg(long, short)]
    explain: bool,
    /// Load the folder again whenever it changes
    #[arg(long, short)]
    watch: bool,
    #[command(flatten)]
    format: Format,
    /// The file of events [default: standard input]
    file: Option<PathBuf>,
}

/// The JSON of a decision under `--explain`.
#[derive(Serialize)]
pub(super) struct ExplainedDecision<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    policies: Vec<ExplainedStep<'a>>,
}

impl<'a> ExplainedDecision<'a> {
    pub(super) fn of(decision: &'a Decision) -> Self {
        let mut policies = Vec::new();
        for step in decision.steps() {
            let output = step.output();
            policies.push(ExplainedStep { step, output });
        }
        Self { decision, policies }
    }
}

/// A step's own JSON, and what the policy printed.
#[derive(Serialize)]
struct ExplainedStep<'a> {
    #[serde(flatten)]
    step: &'a Step,
    #[serde(skip_serializing_if = "str::is_empty")]
    output: &'a str,
}

impl Eval {
    pub(super) fn run(self) -> Result<()> {
        let file = self.file.as_deref().unwrap_or(Path::new("-"));
        let input = files::open_input(file)?;
        let mut builder = self.policies.builder()?;
        if let Some(store) = &open::named_store(self.store.as_deref()) {
            builder = builder.store(open::store(store)?);
        }
        let host = builder.load()?;
        // The folder is watched for as long as this lives.
        let _watcher = if self.watch {
            Some(open::watch(&host)?)
        } else {
            None
        };
        if files::is_stdin(file) && io::stdin().is_terminal() {
            terminal::note(format_args!(
                "{DIM}Type or paste events. End with Ctrl-D.{DIM:#}"
            ));
        }
        for text in stream::events(input).context("Cannot read the events")? {
            let event = Event::from_json(text.context("Cannot read the events")?);
            let decision = host.evaluate(&event);
            if self.format.is_json() {
                self.write_json(&decision)?;
            } else {
                self.write_text(&event, &decision)?;
            }
        }
        Ok(())
    }

    fn write_json(&self, decision: &Decision) -> io::Result<()> {
        if !self.explain {
            return terminal::write_json(decision);
        }
        terminal::write_json(&ExplainedDecision::of(decision))
    }

    fn write_text(&self, event: &Event, decision: &Decision) -> io::Result<()> {
        let mut out = terminal::out();
        write_result(&mut out, event, decision)?;
        write_reason(&mut out, decision)?;
        write_change(&mut out, decision)?;
        // Without a store, no other process can answer the approval.
        if let Some(approval) = decision.approval()
            && let Some(store) = &self.store
        {
            let id = approval.id();
            let store = Safe(open::shown(store));
            writeln!(
                out,
                "{INDENT}callward approvals approve {id} --store {store}"
            )?;
        }
        if self.explain {
            write_steps(&mut out, decision)?;
        }
        Ok(())
    }
}

/// Writes a line such as `ASK    tool_call Bash  git push`.
fn write_result(out: &mut impl Write, event: &Event, decision: &Decision) -> io::Result<()> {
    let result = decision.result();
    let style = colour(Some(result));
    let phase = event.phase().map_or("unreadable", Phase::as_str);
    let tool = match event.tool() {
        Some(tool) => format!(" {tool}"),
        None => String::new(),
    };
    let gist = match event.as_judged(decision).masked_data() {
        Some(data) => Gist::of(&data).start(),
        None => String::new(),
    };
    writeln!(
        out,
        "{style}{result:<5}{style:#}  {phase}{BOLD}{}{BOLD:#}  {}",
        Safe(tool),
        Safe(gist)
    )
}

/// Writes a line such as `Pushing needs approval. (policy git:push)`.
pub(super) fn write_reason(out: &mut impl Write, decision: &Decision) -> io::Result<()> {
    let reason = match decision.reason() {
        Some(reason) => format!("{reason} "),
        None => String::new(),
    };
    let cause = decision.cause();
    let source = match (decision.policy(), decision.rule()) {
        (Some(policy), Some(rule)) => format!("{cause} {policy}:{rule}"),
        (Some(policy), None) => format!("{cause} {policy}"),
        (None, _) => cause.to_string(),
    };
    writeln!(
        out,
        "{INDENT}{}{DIM}({}){DIM:#}",
        Safe(reason),
        Safe(source)
    )
}

/// Says so if the payload that was judged is not the one that was given.
pub(super) fn write_change(out: &mut impl Write, decision: &Decision) -> io::Result<()> {
    if decision.data().is_some() {
        writeln!(
            out,
            "{INDENT}The payload was changed, and is shown as it would go ahead."
        )?;
    }
    Ok(())
}

pub(super) fn write_steps(out: &mut impl Write, decision: &Decision) -> io::Result<()> {
    let steps = decision.steps();
    let name_lengths = steps.iter().map(|step| step.policy().chars().count());
    let Some(name_width) = name_lengths.max() else {
        return writeln!(out, "{INDENT}{DIM}No policy ran.{DIM:#}");
    };
    for step in steps {
        let policy = Safe(step.policy());
        let style = colour(step.result());
        let result = terminal::verdict_word(step.result());
        let cost = format!(
            "fuel {:>9} of {}  {:>9.1?}",
            step.fuel(),
            step.fuel_budget(),
            step.time()
        );
        let notes = Safe(notes(step).join(", "));
        writeln!(
            out,
            "{INDENT}  {policy:<name_width$}  {style}{result:<7}{style:#}  {DIM}{cost}{DIM:#}  \
             {notes}"
        )?;
        for line in step.output().lines() {
            writeln!(out, "{INDENT}    {DIM}|{DIM:#} {}", Safe(line))?;
        }
    }
    if let Some(note) = facts::note_if_lacking(decision) {
        writeln!(out, "{INDENT}{DIM}{note}{DIM:#}")?;
    }
    Ok(())
}

/// A step's rule, its fault, and whatever else is unusual about it.
fn notes(step: &Step) -> Vec<&str> {
    let mut notes = Vec::new();
    notes.extend(step.rule());
    notes.extend(step.fault().map(Cause::as_str));
    if step.is_monitor() {
        notes.push("monitor");
    }
    if step.is_second_pass() {
        notes.push("second pass");
    }
    if step.has_replaced() {
        notes.push("replaced");
    }
    notes
}
