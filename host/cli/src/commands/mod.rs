//! One module for each command.

mod approvals;
mod check;
mod eval;
mod log;
mod sessions;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Judge events, and write one decision for each
    Eval(eval::Eval),
    /// Load a policies folder, and report every problem in it
    Check(check::Check),
    /// List, show, answer and revoke approvals
    Approvals(approvals::Approvals),
    /// Search, follow, export and prune the audit log
    Log(log::Log),
    /// Forget the state and approvals of sessions that are over
    Sessions(sessions::Sessions),
}

impl Command {
    /// Returns the exit status.
    pub(crate) fn run(self) -> Result<u8> {
        match self {
            Self::Eval(command) => command.run().map(|()| 0),
            Self::Check(command) => command.run().map(|()| 0),
            Self::Approvals(command) => command.run().map(|()| 0),
            Self::Log(command) => command.run().map(|()| 0),
            Self::Sessions(command) => command.run().map(|()| 0),
        }
    }
}
