//! `callward sessions`

use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::io::terminal;
use crate::open::StoreOption;

#[derive(Args)]
#[command(after_help = "A session's records stay in the log: see `callward log prune`.")]
pub(crate) struct Sessions {
    #[command(flatten)]
    store: StoreOption,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Forget one session's state, labels, approvals and remembered answers
    End { session: String },
    /// End each session that has had no decision for a time
    Expire {
        /// Such as 12h or 30d
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        idle: Duration,
    },
}

impl Sessions {
    pub(super) fn run(self) -> Result<()> {
        let store = self.store.existing()?;
        let ended = match self.action {
            Action::End { session } => {
                store.end_session(&session)?;
                1
            }
            Action::Expire { idle } => store.expire_sessions(idle)?,
        };
        let ended = terminal::count(ended as usize, "session", "sessions");
        terminal::note(format_args!("Ended {ended}."));
        Ok(())
    }
}
