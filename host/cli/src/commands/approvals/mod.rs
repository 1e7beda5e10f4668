//! `callward approvals`

mod ids;
mod list;
mod show;
mod watch;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use callward::{Answer, Approval, Remember, Store};
use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;
use serde_json::Value;

use crate::io::terminal::{self, Format, Safe};
use crate::open::{self, StoreOption};

#[derive(Args)]
#[command(after_help = "\
The first four or more digits of an id will do, if no other id starts with them.
Exits with 1 if an answer is refused.")]
pub(crate) struct Approvals {
    #[command(flatten)]
    store: StoreOption,
    #[command(flatten)]
    format: Format,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List the approvals that have not been used, and the remembered answers
    List {
        /// Only those whose id starts with this
        prefix: Option<String>,
        /// Only this session's
        #[arg(long)]
        session: Option<String>,
    },
    /// Show each question as it comes, and answer it
    Watch {
        /// Only this session's
        #[arg(long)]
        session: Option<String>,
        /// Who is answering, for the record [default: the user's login name]
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
    },
    /// Show all of one approval, and what remembering an answer to it would cover
    Show { id: String },
    /// Let a call go ahead, once
    Approve(Answering),
    /// Refuse a call, however often it is tried
    Reject(Answering),
    /// Make a remembered answer hold in all of its actor's sessions
    Widen(Acting),
    /// Withdraw an answer and all that was remembered from it, so that such calls ask again
    Revoke(Acting),
}

#[derive(Args)]
struct Acting {
    /// The ids of the approvals
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Who is answering, for the record [default: the user's login name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

#[derive(Args)]
struct Answering {
    #[command(flatten)]
    acting: Acting,
    /// The reason that the agent is given
    #[arg(long, short, allow_hyphen_values = true)]
    message: Option<String>,
    /// Also answer what the same rules ask later in this session
    #[arg(long)]
    remember: Option<Scope>,
    /// Remember it only this long, such as 30m or 7d
    #[arg(
        long = "for",
        value_name = "TIME",
        requires = "remember",
        value_parser = humantime::parse_duration
    )]
    lasting: Option<Duration>,
    /// Remember it in all of the actor's sessions, such as those of scheduled jobs
    #[arg(long, requires = "remember")]
    all_sessions: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scope {
    /// About calls with the same arguments
    Arguments,
    /// About every call of the tool
    Tool,
}

impl From<Scope> for Remember {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::Arguments => Self::Arguments,
            Scope::Tool => Self::Tool,
        }
    }
}

impl Approvals {
    pub(super) fn run(self) -> Result<()> {
        let store = self.store.existing()?;
        match self.action {
            Action::List { prefix, session } => {
                list::run(&store, prefix.as_deref(), session.as_deref(), &self.format)?;
            }
            Action::Watch { session, by } => {
                watch::run(
                    &store,
                    session.as_deref(),
                    by.or_else(open::user).as_deref(),
                )?;
            }
            Action::Show { id } => show::run(&store, &ids::complete(&store, &id)?, &self.format)?,
            Action::Approve(answering) => answering.give(&store, Answer::approve(), "Approved")?,
            Action::Reject(answering) => answering.give(&store, Answer::reject(), "Rejected")?,
            Action::Widen(acting) => acting.on_each(&store, |id| {
                store.widen(id, acting.who().as_deref())?;
                Ok("Widened.".to_owned())
            })?,
            Action::Revoke(acting) => acting.on_each(&store, |id| {
                store.revoke(id, acting.who().as_deref())?;
                Ok("Revoked.".to_owned())
            })?,
        }
        Ok(())
    }
}

impl Acting {
    fn who(&self) -> Option<String> {
        self.by.clone().or_else(open::user)
    }

    /// Acts on each id in turn, until that fails. `act` returns what it did, in words.
    fn on_each(&self, store: &Store, act: impl Fn(&str) -> Result<String>) -> Result<()> {
        // All are looked up first, so that a mistyped one changes nothing.
        let mut whole_ids = Vec::new();
        for prefix in &self.ids {
            whole_ids.push(ids::complete(store, prefix).context(prefix.clone())?);
        }
        let is_one_whole_id = whole_ids.len() == 1 && whole_ids == self.ids;
        for id in &whole_ids {
            let done = Safe(act(id)?);
            if is_one_whole_id {
                terminal::note(format_args!("{done}"));
            } else {
                terminal::note(format_args!("{id}: {done}"));
            }
        }
        Ok(())
    }
}

impl Answering {
    fn give(&self, store: &Store, answer: Answer, verb: &str) -> Result<()> {
        let answer = self.with_options(answer);
        self.acting.on_each(store, |id| {
            let approval = store.answer(id, &answer)?;
            let confirmation = self.confirmation(store, &approval, verb)?;
            if self.acting.ids.iter().any(|given| given == id) {
                return Ok(confirmation);
            }
            // The start of an id is the same for each question about one call, whichever rules ask.
            let rules: Vec<_> = approval.asks().iter().map(ToString::to_string).collect();
            Ok(format!(
                "{confirmation} It was asked by {}.",
                rules.join(" and ")
            ))
        })
    }

    /// Says what an answer covers, in a sentence that starts with `verb`.
    fn confirmation(&self, store: &Store, approval: &Approval, verb: &str) -> Result<String> {
        let id = approval.id();
        let confirmation = match self.remember {
            Some(_) if self.all_sessions => {
                let actor = approval.actor();
                format!("{verb}, and remembered in every session of `{actor}`.")
            }
            Some(scope) => {
                let coverage = approval.would_cover(scope.into())?;
                format!("{verb}, and remembered. It covers: {coverage}")
            }
            None if store.remembered()?.iter().any(|earlier| earlier.id() == id) => format!(
                "{verb} for this call. What was remembered before still holds: \
                 `callward approvals revoke {id}` ends it."
            ),
            None => format!("{verb}."),
        };
        Ok(confirmation)
    }

    fn with_options(&self, mut answer: Answer) -> Answer {
        if let Some(name) = self.acting.who() {
            answer = answer.by(name);
        }
        if let Some(message) = &self.message {
            answer = answer.message(message);
        }
        if let Some(scope) = self.remember {
            answer = answer.remember(scope.into());
        }
        if let Some(time) = self.lasting {
            answer = answer.lasting(time);
        }
        if self.all_sessions {
            answer = answer.in_all_sessions();
        }
        answer
    }
}

/// Writes an object as a JSON line, with one more key.
fn write_json_with(object: &impl Serialize, key: &str, value: Value) -> io::Result<()> {
    #[derive(Serialize)]
    struct Joined<A, B> {
        #[serde(flatten)]
        object: A,
        #[serde(flatten)]
        more: B,
    }
    let more = BTreeMap::from([(key, value)]);
    terminal::write_json(&Joined { object, more })
}
