//! `callward mcp`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use callward::Turn;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::adapters::mcp::{self, Config, Endpoint, Upstream};
use crate::io::terminal;
use crate::open::{self, Policies, StoreOption};

#[derive(Args)]
#[command(after_help = "\
Examples:
  callward mcp --server files --workspace ~/notes -- mcp-server-filesystem ~/notes
  AUTH='Bearer …' callward mcp --url https://example.com/mcp --header Authorization=AUTH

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
    /// The URL of a remote server, in the place of a command
    #[arg(long, value_name = "URL", conflicts_with = "command")]
    url: Option<String>,
    /// Send this header to the remote server, with the value of this environment variable
    #[arg(long, value_name = "NAME=VARIABLE", conflicts_with = "command")]
    header: Vec<String>,
    /// Fail a request about which the remote server has said nothing for this long
    #[arg(
        long,
        value_name = "TIME",
        default_value = "10m",
        conflicts_with = "command"
    )]
    #[arg(value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// The server's command
    #[arg(last = true, required_unless_present = "url")]
    command: Vec<OsString>,
}

impl Mcp {
    /// Returns the server's exit status.
    pub(super) fn run(self) -> Result<u8> {
        let upstream = self.upstream()?;
        let store = open::store(&self.store.path()?)?;
        let host = self.policies.builder()?.store(store).load()?;
        let _watcher = open::watch(&host)?;
        let config = Config {
            turn: self.turn()?,
            server: self.server,
            knows_server_folder: self.workspace.is_some(),
            store: self.store.named(),
        };
        mcp::serve(&host, config, upstream)
    }

    fn upstream(&self) -> Result<Upstream> {
        let Some(url) = &self.url else {
            return Ok(Upstream::Command(self.command.clone()));
        };
        let endpoint = Endpoint::new(url, &self.header, self.timeout)?;
        if endpoint.exposes_headers() {
            terminal::note(format_args!(
                "callward: --url is not https, so the headers are sent in the clear."
            ));
        }
        Ok(Upstream::Url(endpoint))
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
