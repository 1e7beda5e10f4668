//! `callward approvals`

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use callward::{Answer, Approval, ApprovalError, ApprovalStatus, Remember, Remembered, Store};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value, json};

use crate::io::terminal::{self, BOLD, DIM, Format, GREEN, RED, Safe, YELLOW};
use crate::open::StoreOption;

#[derive(Args)]
#[command(after_help = "Exits with 1 if an answer is refused.")]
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
        /// Only this session's
        #[arg(long)]
        session: Option<String>,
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
    /// The approval's id
    id: String,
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
    #[arg(long = "for", value_name = "TIME", requires = "remember", value_parser = humantime::parse_duration)]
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

impl Approvals {
    pub(super) fn run(self) -> Result<()> {
        let (store, as_json) = (self.store.existing()?, self.format.is_json());
        let done = match self.action {
            Action::List { session } => return list(&store, session.as_deref(), as_json),
            Action::Show { id } => return show(&store, &id, as_json),
            Action::Approve(answering) => answering.give(&store, Answer::approve(), "Approved")?,
            Action::Reject(answering) => answering.give(&store, Answer::reject(), "Rejected")?,
            Action::Widen(acting) => store
                .widen(&acting.id, acting.who().as_deref())
                .map(|()| "Widened.".to_owned())?,
            Action::Revoke(acting) => store
                .revoke(&acting.id, acting.who().as_deref())
                .map(|()| "Revoked.".to_owned())?,
        };
        terminal::note(format_args!("{}", Safe(done)));
        Ok(())
    }
}

impl Acting {
    fn who(&self) -> Option<String> {
        self.by.clone().or_else(crate::open::user)
    }
}

impl Answering {
    fn give(self, store: &Store, mut answer: Answer, verb: &str) -> Result<String> {
        let scope = self.remember.map(|scope| match scope {
            Scope::Arguments => Remember::Arguments,
            Scope::Tool => Remember::Tool,
        });
        answer = self.acting.who().into_iter().fold(answer, Answer::by);
        answer = self.message.into_iter().fold(answer, Answer::message);
        answer = scope.into_iter().fold(answer, Answer::remember);
        answer = self.lasting.into_iter().fold(answer, Answer::lasting);
        let approval = store.answer(
            &self.acting.id,
            &if self.all_sessions {
                answer.in_all_sessions()
            } else {
                answer
            },
        )?;

        let id = approval.id();
        Ok(match scope {
            Some(_) if self.all_sessions => {
                format!(
                    "{verb}, and remembered in every session of `{}`.",
                    approval.actor()
                )
            }
            Some(scope) => format!(
                "{verb}, and remembered. It covers: {}",
                approval.would_cover(scope)?
            ),
            None if store.remembered()?.iter().any(|answer| answer.id() == id) => {
                format!(
                    "{verb} for this call. What was remembered before still holds: `callward approvals revoke {id}` ends it."
                )
            }
            None => format!("{verb}."),
        })
    }
}

fn list(store: &Store, session: Option<&str>, as_json: bool) -> Result<()> {
    let (mut approvals, mut remembered) = (store.approvals()?, store.remembered()?);
    approvals.retain(|approval| session.is_none_or(|session| session == approval.session()));
    remembered.retain(|answer| {
        session
            .zip(answer.session())
            .is_none_or(|(wanted, own)| wanted == own)
    });
    if as_json {
        approvals.iter().try_for_each(|approval| {
            terminal::write_json(&with(json!(approval), "kind", json!("approval")))
        })?;
        return Ok(remembered.iter().try_for_each(|answer| {
            terminal::write_json(&with(json!(answer), "kind", json!("remembered")))
        })?);
    }
    let mut out = terminal::out();
    if approvals.is_empty() && remembered.is_empty() {
        writeln!(out, "Nothing is waiting, and nothing is remembered.")?;
    }
    for approval in &approvals {
        let what = approval
            .tool()
            .map_or_else(|| approval.phase().to_string(), ToString::to_string);
        let (session, gist) = (
            Safe(approval.session()),
            Safe(terminal::gist(approval.data())),
        );
        writeln!(
            out,
            "{}  {}  {session}  {BOLD}{}{BOLD:#}  {gist}",
            approval.id(),
            status(approval),
            Safe(what)
        )?;
    }
    Ok(remembered
        .iter()
        .try_for_each(|answer| write_remembered(&mut out, answer))?)
}

fn write_remembered(out: &mut impl Write, answer: &Remembered) -> io::Result<()> {
    let (style, word) = if answer.is_approved() {
        (GREEN, "always  ")
    } else {
        (RED, "never   ")
    };
    let fields = json!(answer);
    let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
    let session = answer
        .session()
        .map_or_else(|| format!("all of {}", text("actor")), str::to_owned);
    let what = answer
        .tool()
        .map_or_else(|| text("type").to_owned(), ToString::to_string);
    let covers = fields
        .get("data")
        .filter(|data| !data.is_null())
        .map_or_else(|| "(any arguments)".to_owned(), terminal::gist);
    let until = answer
        .expires_at()
        .map(|end| format!("  until {}", terminal::time(end)))
        .unwrap_or_default();
    writeln!(
        out,
        "{}  {style}{word}{style:#}  {}  {BOLD}{}{BOLD:#}  {}{until}",
        answer.id(),
        Safe(session),
        Safe(what),
        Safe(covers)
    )
}

fn status(approval: &Approval) -> String {
    let (style, word) = match approval.status() {
        ApprovalStatus::Pending => (YELLOW, "pending"),
        ApprovalStatus::Approved => (GREEN, "approved"),
        ApprovalStatus::Rejected => (RED, "rejected"),
        _ => (DIM, "expired"),
    };
    format!("{style}{word:<8}{style:#}")
}

fn show(store: &Store, id: &str, as_json: bool) -> Result<()> {
    let mut out = terminal::out();
    let Some(approval) = store.approval(id)? else {
        let answer = store
            .remembered()?
            .into_iter()
            .find(|answer| answer.id() == id)
            .ok_or(ApprovalError::NotFound)?;
        return Ok(if as_json {
            terminal::write_json(&answer)
        } else {
            write_remembered(&mut out, &answer)
        }?);
    };
    let [arguments, tool] = [Remember::Arguments, Remember::Tool].map(|scope| {
        approval
            .would_cover(scope)
            .unwrap_or_else(|error| error.to_string())
    });
    let fields = json!(approval);
    if as_json {
        return Ok(terminal::write_json(&with(
            fields,
            "remembering",
            json!({"arguments": arguments, "tool": tool}),
        ))?);
    }
    writeln!(out, "{BOLD}{id}{BOLD:#}  {}", status(&approval))?;
    for key in [
        "type",
        "tool",
        "call_id",
        "session",
        "actor",
        "agents",
        "cwd",
        "expires_at",
        "answered_by",
        "message",
    ] {
        let shown = match fields.get(key) {
            Some(Value::Object(_)) => approval.tool().map(ToString::to_string),
            Some(Value::Array(names)) => Some(
                names
                    .iter()
                    .filter_map(Value::as_str)
                    .collect::<Vec<_>>()
                    .join(" > "),
            ),
            other => other.and_then(Value::as_str).map(str::to_owned),
        };
        shown
            .filter(|text| !text.is_empty())
            .map_or(Ok(()), |text| {
                writeln!(out, "  {DIM}{key:<12}{DIM:#}{}", Safe(text))
            })?;
    }
    writeln!(out, "\n{BOLD}Asked by{BOLD:#}")?;
    approval
        .asks()
        .iter()
        .try_for_each(|ask| writeln!(out, "  {}  {}", Safe(ask), Safe(ask.reason())))?;
    for (title, key) in [("Call", "request_data"), ("Payload", "data")] {
        if let Some(value) = fields.get(key).filter(|value| !value.is_null()) {
            writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
            format!("{value:#}")
                .lines()
                .try_for_each(|line| writeln!(out, "  {}", Safe(line)))?;
        }
    }
    write_facts(&mut out, approval.facts())?;
    writeln!(
        out,
        "\n{BOLD}--remember arguments{BOLD:#}\n  {}\n{BOLD}--remember tool{BOLD:#}\n  {}",
        Safe(arguments),
        Safe(tool)
    )?;
    Ok(())
}

fn write_facts(out: &mut impl Write, facts: &Value) -> io::Result<()> {
    let lists = facts.as_object().into_iter().flatten();
    let facts: Vec<_> = lists
        .flat_map(|(kind, list)| {
            list.as_array()
                .into_iter()
                .flatten()
                .map(move |fact| (kind, fact))
        })
        .collect();
    if !facts.is_empty() {
        writeln!(out, "\n{BOLD}Facts{BOLD:#}")?;
    }
    facts.iter().try_for_each(|(kind, fact)| {
        let shown = match (fact.get("program"), fact.get("args")) {
            (Some(program), Some(args)) => format!("{program} {args}"),
            _ => fact.to_string(),
        };
        writeln!(out, "  {DIM}{kind:<12}{DIM:#}{}", Safe(shown))
    })
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.insert(key.to_owned(), value);
    }
    object
}
