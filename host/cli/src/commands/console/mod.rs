//! `callward console`

mod access;

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use callward::Store;
use callward::access::{Access, Role};
use clap::{Args, Subcommand};

use crate::SUCCEEDED;
use crate::console::{self, Address, StoreLocation, Webhook};
use crate::io::terminal::{self, Format, Safe};
use crate::io::{problems, time};
use crate::open::{self, Policies, StoreOption};

const DEFAULT_ADDRESS: &str = "127.0.0.1:7439";
/// How long the link that is printed at the start works for.
const FIRST_LINK_LIFETIME: Duration = Duration::from_secs(10 * time::MINUTE);

#[derive(Args)]
#[command(after_help = "\
It prints a link that signs you in. The link works once, for ten minutes.

Examples:
  callward console
  callward console invite ana --read-only
  callward console --listen 127.0.0.1:8080 --public-url https://callward.example.com")]
pub(crate) struct Console {
    #[command(flatten)]
    store: StoreOption,
    #[command(flatten)]
    serving: Serving,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Args)]
struct Serving {
    #[command(flatten)]
    policies: Policies,
    /// Where to listen. Any address but loopback needs --public-url. Port 0 is any free port
    #[arg(long, value_name = "ADDRESS:PORT", default_value = DEFAULT_ADDRESS)]
    listen: SocketAddr,
    /// The https:// address at which people reach it, through your TLS proxy
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Post each new question to this webhook, signed with $CALLWARD_NOTIFY_SECRET
    #[arg(
        long,
        value_name = "URL",
        env = "CALLWARD_NOTIFY",
        hide_env_values = true
    )]
    notify: Option<String>,
    /// Whom the printed link signs in [default: the user's login name]
    #[arg(long, value_parser = access::parse_name)]
    name: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// Print a link that signs one person in, once
    Invite(access::Invite),
    /// List who is invited and who is signed in
    List(Format),
    /// End a person's invitations and sign-ins
    Revoke { name: String },
}

impl Console {
    pub(super) fn run(self) -> Result<u8> {
        let existing = || self.store.existing().map(|store| Access::of(&store));
        match self.action {
            None => self.serving.run(&self.store)?,
            Some(Action::Invite(invite)) => invite.run(&existing()?)?,
            Some(Action::List(format)) => access::list(&existing()?, &format)?,
            Some(Action::Revoke { name }) => return access::revoke(&existing()?, &name),
        }
        Ok(SUCCEEDED)
    }
}

impl Serving {
    fn run(self, store: &StoreOption) -> Result<()> {
        ensure!(
            self.listen.ip().is_loopback() || self.public_url.is_some(),
            "{} is not on loopback, so the console must stand behind your TLS proxy. \
             Give the proxy's address with --public-url https://…",
            self.listen
        );
        let notify = self.notify.as_deref().filter(|url| !url.is_empty());
        let webhook = notify.map(Webhook::new).transpose()?;
        let listener = TcpListener::bind(self.listen).with_context(|| {
            format!(
                "Cannot listen on {}. Choose another port with --listen",
                self.listen
            )
        })?;
        let listening = listener.local_addr()?;
        let address = match &self.public_url {
            Some(url) => Address::public(url)?,
            None => Address::loopback(listening),
        };

        let folders = self.policies.folders()?;
        let host = open::builder(&folders)?.load()?;
        problems::warn(&host.status());
        let _watcher = open::watch(&host)?;
        let location = store.path()?;
        let store = open_or_create(&location)?;

        let name = self.name.or_else(open::user);
        let name = name.unwrap_or_else(|| "operator".to_owned());
        print_first_link(&Access::of(&store), &address, &name)?;
        if let Some(secret) = webhook.as_ref().and_then(Webhook::new_secret) {
            writeln!(
                terminal::out(),
                "CALLWARD_NOTIFY_SECRET is not set, so this run signs its notices with {secret}"
            )?;
        }
        let shown = Safe(open::shown(&location));
        terminal::note(format_args!(
            "Listening on {listening}, for the store {shown}."
        ));

        let console = console::Console::new(
            address,
            store,
            StoreLocation::new(&location),
            host,
            &folders,
        );
        console.serve(listener, webhook)
    }
}

/// The console may start before any agent has made the store.
fn open_or_create(location: &Path) -> Result<Store> {
    let is_new = !open::is_url(location) && !location.exists();
    let store = open::store(location)?;
    if is_new {
        terminal::note(format_args!(
            "There was no store at {}, so this one is new. If your agents use another, name it \
             with --store.",
            Safe(location.display())
        ));
    }
    Ok(store)
}

fn print_first_link(access: &Access, address: &Address, name: &str) -> Result<()> {
    access.set_url(address.url())?;
    let by = open::user();
    let invitation = access.invite(name, Role::Answer, FIRST_LINK_LIFETIME, by.as_deref())?;
    access::print_link(address.url(), &invitation, name, FIRST_LINK_LIFETIME)
}
