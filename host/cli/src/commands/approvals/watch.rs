//! `callward approvals watch`: shows each question as it comes, and takes the answer to it.

use std::collections::HashSet;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::Result;
use callward::{Answer, Approval, ApprovalError, ApprovalStatus, Remember, Store, StoreError};

use super::show;
use crate::io::terminal::{self, BOLD, Safe};

const POLL_INTERVAL: Duration = Duration::from_millis(300);
const MAX_LINE_BYTES: u64 = 8 << 10;
const PROMPT: &str = "\
y             approve              arguments   approve, and remember these arguments
n [MESSAGE]   reject               tool        approve, and remember the tool
s             skip                 q           quit";

enum Choice {
    Answer(Answer, &'static str),
    Skip,
    Quit,
}

/// Runs until the person quits, or the input ends.
pub(super) fn run(store: &Store, session: Option<&str>, by: Option<&str>) -> Result<()> {
    let mut skipped = HashSet::new();
    loop {
        let is_wanted = |approval: &Approval| {
            approval.status() == ApprovalStatus::Pending
                && session.is_none_or(|session| session == approval.session())
                && !skipped.contains(approval.id())
        };
        let approval = wait_for(store, is_wanted)?;
        writeln!(terminal::out())?;
        show::write_approval(&mut terminal::out(), &approval)?;
        match read_choice()? {
            Choice::Quit => return Ok(()),
            Choice::Skip => {
                skipped.insert(approval.id().to_owned());
            }
            Choice::Answer(answer, done) => give(store, &approval, answer, by, done)?,
        }
    }
}

/// Returns the oldest approval that is wanted. A store that is out of reach is waited for.
fn wait_for(store: &Store, is_wanted: impl Fn(&Approval) -> bool) -> Result<Approval> {
    let mut last_note = String::new();
    loop {
        let note = match store.approvals() {
            Ok(approvals) => match approvals.into_iter().find(&is_wanted) {
                Some(approval) => return Ok(approval),
                None => "Waiting for a question. Ctrl-C ends this.".to_owned(),
            },
            Err(outage @ StoreError::Unavailable { .. }) => format!("{outage} Waiting for it."),
            Err(error) => return Err(error.into()),
        };
        if note != last_note {
            terminal::note(format_args!("{}", Safe(&note)));
            last_note = note;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn read_choice() -> io::Result<Choice> {
    discard_typed_ahead()?;
    loop {
        let mut out = terminal::out();
        write!(out, "\n{PROMPT}\n{BOLD}>{BOLD:#} ")?;
        out.flush()?;
        let mut line = Vec::new();
        let mut input = io::stdin().lock();
        let mut start = input.by_ref().take(MAX_LINE_BYTES);
        if start.read_until(b'\n', &mut line)? == 0 {
            return Ok(Choice::Quit);
        }
        // The rest of a longer line must not be taken for the next answer.
        if start.limit() == 0 && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        if let Some(choice) = Choice::parse(String::from_utf8_lossy(&line).trim()) {
            return Ok(choice);
        }
    }
}

/// What was typed before a question was shown is no answer to it.
fn discard_typed_ahead() -> io::Result<()> {
    #[cfg(unix)]
    if io::stdin().is_terminal() {
        rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    }
    Ok(())
}

impl Choice {
    fn parse(line: &str) -> Option<Self> {
        let (word, message) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let remembering = |scope| {
            (
                Answer::approve().remember(scope),
                "Approved, and remembered.",
            )
        };
        let (answer, done) = match word.to_lowercase().as_str() {
            "y" | "yes" => (Answer::approve(), "Approved."),
            "n" | "no" => (Answer::reject(), "Rejected."),
            "arguments" if message.is_empty() => remembering(Remember::Arguments),
            "tool" if message.is_empty() => remembering(Remember::Tool),
            "s" | "skip" => return Some(Self::Skip),
            "q" | "quit" => return Some(Self::Quit),
            _ => return None,
        };
        Some(Self::Answer(answer.message(message.trim()), done))
    }
}

/// Gives an answer, unless another came first or the question has changed. Says what became of it.
fn give(
    store: &Store,
    approval: &Approval,
    mut answer: Answer,
    by: Option<&str>,
    done: &str,
) -> Result<()> {
    if let Some(name) = by {
        answer = answer.by(name);
    }
    match store.answer(
        approval.id(),
        &answer.unless_answered().unless_changed(approval),
    ) {
        Ok(_) => terminal::note(format_args!("{done}")),
        Err(ApprovalError::Store(error)) => return Err(error.into()),
        Err(refusal) => terminal::note(format_args!("{refusal} Nothing was changed.")),
    }
    Ok(())
}
