//! `callward state`

use std::io::{self, Write};

use anyhow::{Result, ensure};
use callward::{PolicyState, Store};
use clap::{Args, Subcommand};

use crate::io::terminal::{self, BOLD, DIM, Format, Safe};
use crate::open::{self, StoreOption};

/// How much of a state's values a line of the list shows.
const MAX_VALUES_CHARS: usize = 80;
const DAMAGED: &str = "damaged: reset it";

#[derive(Args)]
#[command(after_help = "\
Examples:
  callward state list
  callward state show refunds customer-17
  callward state reset refunds customer-17")]
pub(crate) struct State {
    #[command(flatten)]
    store: StoreOption,
    #[command(flatten)]
    format: Format,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List the states that policies keep, one a line
    List(Selection),
    /// Show all that a policy keeps
    #[command(mut_arg("policy", |policy| policy.required(true)))]
    Show(Selection),
    /// Clear a policy's state, and record that
    #[command(mut_arg("policy", |policy| policy.required(true)))]
    Reset {
        #[command(flatten)]
        selection: Selection,
        /// Clear every state that matches, if there are several
        #[arg(long)]
        all: bool,
        /// Who is clearing it, for the record [default: the user's login name]
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
    },
}

#[derive(Args)]
struct Selection {
    /// The policy's name
    #[arg(index = 1)]
    policy: Option<String>,
    /// A value of the policy's `state_key`
    #[arg(index = 2)]
    key: Option<String>,
    /// Only this session's
    #[arg(long)]
    session: Option<String>,
    /// Only this actor's
    #[arg(long)]
    actor: Option<String>,
    /// Only that of the folders with this namespace
    #[arg(long)]
    namespace: Option<String>,
}

impl State {
    pub(super) fn run(self) -> Result<()> {
        let store = self.store.existing()?;
        match &self.action {
            Action::List(selection) => {
                let states = selection.find(&store)?;
                if states.is_empty() && !self.format.is_json() {
                    writeln!(terminal::out(), "There is no such state.")?;
                }
                self.write(&states, write_line)
            }
            Action::Show(selection) => self.write(&selection.find_some(&store)?, write_whole),
            Action::Reset { selection, all, by } => {
                let states = selection.find_some(&store)?;
                let count = terminal::count(states.len(), "state", "states");
                ensure!(
                    states.len() == 1 || *all,
                    "{count} match, and none was cleared. \
                     Add a key, --session or --actor, or add --all."
                );
                store.reset_states(&states, by.clone().or_else(open::user).as_deref())?;
                terminal::note(format_args!("Cleared {count}."));
                Ok(())
            }
        }
    }

    fn write(
        &self,
        states: &[PolicyState],
        write_text: fn(&PolicyState) -> io::Result<()>,
    ) -> Result<()> {
        for state in states {
            if self.format.is_json() {
                terminal::write_json(state)?;
            } else {
                write_text(state)?;
            }
        }
        Ok(())
    }
}

impl Selection {
    fn find(&self, store: &Store) -> Result<Vec<PolicyState>> {
        let admits = |wanted: &Option<String>, own: Option<&str>| {
            wanted.is_none() || wanted.as_deref() == own
        };
        let mut states = store.states(self.policy.as_deref(), self.key.as_deref())?;
        states.retain(|state| {
            admits(&self.session, state.session())
                && admits(&self.actor, state.actor())
                && admits(&self.namespace, Some(state.namespace()))
        });
        Ok(states)
    }

    fn find_some(&self, store: &Store) -> Result<Vec<PolicyState>> {
        let states = self.find(store)?;
        ensure!(
            !states.is_empty(),
            "There is no such state. `callward state list` shows those that there are."
        );
        Ok(states)
    }
}

fn write_line(state: &PolicyState) -> io::Result<()> {
    let values = match state.values() {
        Some(values) => terminal::clip(&values.to_string(), MAX_VALUES_CHARS),
        None => DAMAGED.to_owned(),
    };
    writeln!(
        terminal::out(),
        "{BOLD}{}{BOLD:#}  {}  {DIM}{}{DIM:#}",
        Safe(title(state)),
        Safe(values),
        until(state)
    )
}

fn write_whole(state: &PolicyState) -> io::Result<()> {
    let title = terminal::join_present(&[&title(state), &until(state)], "  ");
    let damaged = DAMAGED.into();
    let values = state.values().unwrap_or(&damaged);
    terminal::write_section(&mut terminal::out(), &title, values)
}

/// Such as `refunds  customer-17  global`.
fn title(state: &PolicyState) -> String {
    let owner = match (state.session(), state.actor()) {
        (Some(session), _) => format!("session {session}"),
        (None, Some(actor)) => format!("actor {actor}"),
        (None, None) => "global".to_owned(),
    };
    let namespace = match state.namespace() {
        "" => String::new(),
        namespace => format!("in {namespace}"),
    };
    let key = state.key().unwrap_or("");
    terminal::join_present(&[state.policy(), key, &owner, &namespace], "  ")
}

fn until(state: &PolicyState) -> String {
    match state.expires_at() {
        Some(end) => format!("until {}", terminal::time(end)),
        None => String::new(),
    }
}
