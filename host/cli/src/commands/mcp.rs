//! `callward mcp`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use callward::Turn;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::adapters::mcp::{self, Config, Upstream};
use crate::open::{self, Policies, StoreOption};

#[derive(Args)]
#[command(after_help = "\
Example:
  callward mcp --policies policies --server files --workspace ~/notes -- \
mcp-server-filesystem ~/notes

The folder is loaded again when it changes. Exits with the server's status.")]
pub(crate) struct Mcp {
    #[command(flatten)]
    policies: Policies,
    #[command(flatten)]
    store: StoreOption,
    /// The server's name, as policies know it
    #[arg(long, value_name = "NAME", default_value = "mcp")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    server: String,
    /// The session, for state and remembered answers [default: a new one]
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// The folder that the server takes relative paths from [default: .]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Nobody is there to answer, so deny what would ask
    #[arg(long)]
    unattended: bool,
    /// The server's command
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Mcp {
    /// Returns the server's exit status.
    pub(super) fn run(self) -> Result<u8> {
        let store = open::store(&self.store.path()?)?;
        let host = self.policies.builder()?.store(store).load()?;
        let _watcher = open::watch(&host)?;
        let config = Config {
            turn: self.turn()?,
            server: self.server,
            knows_server_folder: self.workspace.is_some(),
            store: self.store.named(),
        };
        mcp::serve(&host, config, Upstream::Command(self.command))
    }

    /// The turn that every event of this run belongs to.
    fn turn(&self) -> Result<Turn> {
        let session = match &self.session {
            Some(session) => session.clone(),
            None => format!("mcp-{}", mcp::random_token()?),
        };
        let mut turn = if self.unattended {
            Turn::unattended(&session)
        } else {
            Turn::interactive(&session)
        };
        let home = std::env::home_dir().map(|home| home.to_string_lossy().into_owned());
        turn = turn
            .with_workspace(std::path::absolute(
                self.workspace.as_deref().unwrap_or(Path::new(".")),
            )?)
            .with("home", home.into())
            .with("harness", "mcp".into());
        if let Some(user) = open::user() {
            turn = turn.with_actor(&user);
        }
        Ok(turn)
    }
}
