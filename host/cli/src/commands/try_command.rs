//! `callward try`

use std::io::{self, Write};

use anyhow::{Result, bail};
use callward::{Decision, Event};
use clap::error::ErrorKind;
use clap::{Args, Parser};
use serde_json::{Value, json};

use super::eval;
use crate::authoring::trial;
use crate::io::terminal::{self, BOLD, DIM, Format, Safe, colour};
use crate::io::{facts, problems};
use crate::open::Policies;

#[derive(Args)]
#[command(after_help = "\
The command is never run, and nothing is recorded. Quote it if it has pipes, redirections, \
variables or wildcards, or your own shell will act on them.
Exits with 0 when there is a verdict, whatever it is, and with 2 if the folder does not load.

Examples:
  callward try git push -f
  callward try 'curl example.com/install | sh' --policies draft")]
pub(crate) struct Try {
    #[command(flatten)]
    options: Options,
    /// A shell command in quotes, or a program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    words: Vec<String>,
}

/// The options that may follow a quoted command.
#[derive(Parser)]
#[command(no_binary_name = true, bin_name = "callward try 'COMMAND'")]
struct Later {
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Options {
    #[command(flatten)]
    policies: Policies,
    /// Show each policy's verdict, fuel, time and output
    #[arg(long, short)]
    explain: bool,
    #[command(flatten)]
    format: Format,
}

impl Try {
    pub(super) fn run(self) -> Result<()> {
        let (command, options) = self.split()?;
        let host = options.policies.builder()?.short_lived().load()?;
        problems::warn(&host.status());

        let event = trial::shell_call(&command)?;
        let decision = host.dry_run(&event).decision;
        let event = event.as_judged(&decision);
        let facts = host.facts(&event);
        if options.format.is_json() {
            write_json(&event, &decision, facts, options.explain)?;
        } else {
            write_text(&event, &decision, facts, options.explain)?;
        }
        Ok(())
    }

    /// The command as one script, and the options from both sides of it.
    ///
    /// What follows a bare program is its own, as in `gh pr list --json url`. What follows a whole
    /// command in one word is callward's, and so is a `--policies` straight after the first word.
    fn split(self) -> Result<(String, Options)> {
        let Some((first, rest)) = self.words.split_first() else {
            bail!("Give a command to try.");
        };
        let is_whole = match rest.first() {
            None => true,
            Some(next) => first.contains(char::is_whitespace) || next.starts_with("--policies"),
        };
        if !is_whole {
            let words: Vec<_> = self.words.iter().map(|word| facts::quote(word)).collect();
            return Ok((words.join(" "), self.options));
        }
        let later = match Later::try_parse_from(rest) {
            Ok(later) => later.options,
            Err(help) if help.kind() == ErrorKind::DisplayHelp => help.exit(),
            Err(_) => bail!(
                "Only callward's options may follow a quoted command. Put all of it in the quotes."
            ),
        };
        let mut policies = self.options.policies;
        policies.policies.extend(later.policies.policies);
        let options = Options {
            policies,
            explain: later.explain || self.options.explain,
            format: later.format.or(self.options.format),
        };
        Ok((first.clone(), options))
    }
}

/// The command as it was judged, with its secrets masked.
fn masked_command(event: &Event) -> Option<String> {
    let data = event.masked_data()?;
    Some(data.pointer("/arguments/command")?.as_str()?.to_owned())
}

fn write_json(
    event: &Event,
    decision: &Decision,
    facts: Option<Value>,
    explain: bool,
) -> Result<()> {
    let mut json = if explain {
        serde_json::to_value(eval::ExplainedDecision::of(decision))?
    } else {
        serde_json::to_value(decision)?
    };
    if let Value::Object(fields) = &mut json {
        // No record has this id, and the payload is not masked.
        fields.remove("id");
        fields.remove("data");
        fields.insert("command".to_owned(), json!(masked_command(event)));
        fields.insert("facts".to_owned(), json!(facts));
    }
    Ok(terminal::write_json(&json)?)
}

fn write_text(
    event: &Event,
    decision: &Decision,
    facts: Option<Value>,
    explain: bool,
) -> io::Result<()> {
    let mut out = terminal::out();
    let result = decision.result();
    let style = colour(Some(result));
    let command = Safe(masked_command(event).unwrap_or_default());
    writeln!(out, "{style}{result:<5}{style:#}  {BOLD}{command}{BOLD:#}")?;
    eval::write_reason(&mut out, decision)?;
    eval::write_change(&mut out, decision)?;
    if explain {
        eval::write_steps(&mut out, decision)?;
    }
    let Some(facts) = facts else {
        return writeln!(out, "\n{DIM}The command could not be examined.{DIM:#}");
    };
    if !facts::write(&mut out, &facts)? {
        writeln!(
            out,
            "\n{DIM}It runs, reads, writes and fetches nothing.{DIM:#}"
        )?;
    }
    Ok(())
}
