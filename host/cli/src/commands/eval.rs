//! `callward eval`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use callward::{Decision, Event, Step};
use clap::Args;
use serde::Serialize;

use crate::io::stream;
use crate::io::terminal::{self, BOLD, DIM, Format, Safe, colour};
use crate::open::{self, Policies};

#[derive(Args)]
#[command(after_help = "\
Events are JSON lines, pretty-printed objects or an array. Text that is not an event gets a DENY.
Exits with 0 when every event got a decision, whatever it was, and with 2 if the folder does not load.")]
pub(crate) struct Eval {
    #[command(flatten)]
    policies: Policies,
    /// Keep state, approvals and records in this SQLite file or postgres:// database, and not only for this run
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

impl Eval {
    pub(super) fn run(self) -> Result<()> {
        let file = self.file.as_ref().filter(|file| file.as_os_str() != "-");
        let input: Box<dyn Read> = match file {
            Some(file) => Box::new(
                File::open(file).with_context(|| format!("Cannot open {}", file.display()))?,
            ),
            None => Box::new(io::stdin()),
        };
        let mut builder = self.policies.builder();
        if let Some(store) = &self.store {
            builder = builder.store(open::store(store)?);
        }
        let host = builder.load()?;
        let _watcher = self.watch.then(|| open::watch(&host)).transpose()?;
        if file.is_none() && io::stdin().is_terminal() {
            terminal::note(format_args!(
                "{DIM}Type or paste events. End with Ctrl-D.{DIM:#}"
            ));
        }
        for text in stream::events(input).context("Cannot read the events")? {
            let event = Event::from_json(text.context("Cannot read the events")?);
            let decision = host.evaluate(&event);
            if self.format.is_json() {
                self.write_json(&decision)?
            } else {
                self.write_text(&event, &decision)?
            }
        }
        Ok(())
    }

    fn write_json(&self, decision: &Decision) -> io::Result<()> {
        #[derive(Serialize)]
        struct Explained<'a> {
            #[serde(flatten)]
            decision: &'a Decision,
            policies: Vec<WithOutput<'a>>,
        }
        #[derive(Serialize)]
        struct WithOutput<'a> {
            #[serde(flatten)]
            step: &'a Step,
            #[serde(skip_serializing_if = "str::is_empty")]
            output: &'a str,
        }
        if !self.explain {
            return terminal::write_json(decision);
        }
        let policies = decision
            .steps()
            .iter()
            .map(|step| WithOutput {
                step,
                output: step.output(),
            })
            .collect();
        terminal::write_json(&Explained { decision, policies })
    }

    fn write_text(&self, event: &Event, decision: &Decision) -> io::Result<()> {
        let (mut out, style) = (terminal::out(), colour(Some(decision.result())));
        let phase = event.phase().map_or("unreadable", |phase| phase.as_str());
        let tool = event
            .tool()
            .map(|tool| format!(" {tool}"))
            .unwrap_or_default();
        let gist = event
            .as_judged(decision)
            .masked_data()
            .as_ref()
            .map(terminal::gist)
            .unwrap_or_default();
        writeln!(
            out,
            "{style}{:<5}{style:#}  {phase}{BOLD}{}{BOLD:#}  {}",
            decision.result(),
            Safe(tool),
            Safe(gist)
        )?;

        let rule = decision
            .rule()
            .map(|rule| format!(":{rule}"))
            .unwrap_or_default();
        let by = decision
            .policy()
            .map(|policy| format!(" {policy}{rule}"))
            .unwrap_or_default();
        let reason = decision
            .reason()
            .map(|reason| format!("{reason} "))
            .unwrap_or_default();
        writeln!(
            out,
            "       {}{DIM}({}{}){DIM:#}",
            Safe(reason),
            decision.cause(),
            Safe(by)
        )?;
        if decision.data().is_some() {
            writeln!(
                out,
                "       The payload was changed, and is shown as it would go ahead."
            )?;
        }
        if let Some((approval, store)) = decision.approval().zip(self.store.as_ref()) {
            writeln!(
                out,
                "       callward approvals approve {} --store {}",
                approval.id(),
                Safe(open::shown(store))
            )?;
        }
        if self.explain {
            explain(&mut out, decision.steps())?;
        }
        Ok(())
    }
}

fn explain(out: &mut impl Write, steps: &[Step]) -> io::Result<()> {
    if steps.is_empty() {
        return writeln!(out, "       {DIM}No policy ran.{DIM:#}");
    }
    let width = steps
        .iter()
        .map(|step| step.policy().chars().count())
        .max()
        .unwrap_or(0);
    for step in steps {
        let (style, result) = (
            colour(step.result()),
            step.result().map_or("ABSTAIN", |result| result.as_str()),
        );
        let flags = [
            (step.is_monitor(), "monitor"),
            (step.is_second_pass(), "second pass"),
            (step.has_replaced(), "replaced"),
        ];
        let flags = flags
            .into_iter()
            .filter_map(|(is_set, name)| is_set.then_some(name));
        let notes: Vec<_> = step
            .rule()
            .into_iter()
            .chain(step.fault().map(|cause| cause.as_str()))
            .chain(flags)
            .collect();
        writeln!(
            out,
            "         {:<width$}  {style}{result:<7}{style:#}  {DIM}fuel {:>9} of {}  {:>9.1?}{DIM:#}  {}",
            Safe(step.policy()),
            step.fuel(),
            step.fuel_budget(),
            step.time(),
            Safe(notes.join(", ")),
        )?;
        step.output()
            .lines()
            .try_for_each(|line| writeln!(out, "           {DIM}|{DIM:#} {}", Safe(line)))?;
    }
    Ok(())
}
