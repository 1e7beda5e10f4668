//! Where the database is and how to reach it, from a URL, the `PG*` variables and libpq's files.
//!
//! Each setting means what it does to libpq, is harmless, or is refused by name. `docs/postgres.md`
//! lists them. A message names a setting and never quotes its value, because a badly encoded
//! password can end up in any part of a URL.

mod certificate;
mod connect;
mod error;
mod identity;
mod keywords;
mod passfile;
mod servers;
mod session;
mod settings;
mod tls;
mod trust;
mod url;
mod verify;

use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, TargetSessionAttrs};

pub(super) use error::ConnectError;
use passfile::Passfile;
use servers::Server;
use settings::Settings;
use tls::Tls;

/// Where Linux says how many seconds a connection is idle before its first keepalive.
const SYSTEM_KEEPALIVE_IDLE_FILE: &str = "/proc/sys/net/ipv4/tcp_keepalive_time";

/// All that is needed to make a connection.
pub(super) struct Address {
    /// The hosts and the database, for messages. It holds no password.
    pub(super) name: String,
    servers: Vec<Server>,
    in_random_order: bool,
    role: Option<Role>,
    /// How long each address of each server is given.
    connect_timeout: Option<Duration>,
    /// What is the same for every server.
    config: Config,
    /// `None` if a password was given.
    passfile: Option<Passfile>,
    /// `None` if no connection will use TLS.
    tls: Option<Tls>,
}

/// The values of `target_session_attrs` that the driver does not check.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Primary,
    Standby,
}

impl Address {
    /// Reads the URL, and the environment for what the URL leaves out.
    ///
    /// # Errors
    ///
    /// Fails if a setting is unknown, invalid or not supported, or if a file that TLS needs cannot
    /// be used.
    pub(super) fn parse(url: &str) -> Result<Self, String> {
        let settings = Settings::read(url)?;
        let servers = servers::list(&settings)?;
        let user = match settings.text("user")? {
            Some(user) => user.to_owned(),
            None => whoami::username()
                .map_err(|_| "it names no user: put one in the URL or in `PGUSER`")?,
        };
        let database = settings.text("dbname")?.unwrap_or(&user);

        let mut config = Config::new();
        config.user(&user).dbname(database);
        set_session_options(&mut config, &settings)?;
        set_tcp_options(&mut config, &settings)?;
        let mut passfile = None;
        if let Some(password) = settings.bytes("password") {
            config.password(password);
        } else if let Some(path) = settings.path_or_in_home("passfile", ".pgpass")? {
            passfile = Some(Passfile::new(path, database, &user));
        }

        let hosts: Vec<_> = servers.iter().map(Server::to_string).collect();
        Ok(Self {
            name: format!("postgres://{}/{database}", hosts.join(",")),
            in_random_order: settings.text("load_balance_hosts")? == Some("random"),
            role: wanted_role(&settings)?,
            connect_timeout: settings.seconds("connect_timeout")?,
            tls: Tls::from_settings(&settings, &servers)?,
            servers,
            config,
            passfile,
        })
    }
}

fn wanted_role(settings: &Settings) -> Result<Option<Role>, String> {
    match settings.text("target_session_attrs")? {
        Some("primary") => Ok(Some(Role::Primary)),
        Some("standby") => Ok(Some(Role::Standby)),
        _ => Ok(None),
    }
}

fn set_session_options(config: &mut Config, settings: &Settings) -> Result<(), String> {
    if let Some(options) = settings.text("options")? {
        config.options(options);
    }
    let name = settings.text("application_name")?;
    let fallback_name = settings.text("fallback_application_name")?;
    if let Some(name) = name.or(fallback_name) {
        config.application_name(name);
    }
    config.channel_binding(match settings.text("channel_binding")? {
        Some("disable") => ChannelBinding::Disable,
        Some("require") => ChannelBinding::Require,
        _ => ChannelBinding::Prefer,
    });
    config.target_session_attrs(match settings.text("target_session_attrs")? {
        Some("read-write") => TargetSessionAttrs::ReadWrite,
        Some("read-only") => TargetSessionAttrs::ReadOnly,
        _ => TargetSessionAttrs::Any,
    });
    Ok(())
}

fn set_tcp_options(config: &mut Config, settings: &Settings) -> Result<(), String> {
    config.keepalives(settings.integer("keepalives")? != Some(0));
    let idle = settings.seconds("keepalives_idle")?;
    if let Some(idle) = idle.or_else(system_keepalive_idle) {
        config.keepalives_idle(idle);
    }
    if let Some(interval) = settings.seconds("keepalives_interval")? {
        config.keepalives_interval(interval);
    }
    if let Some(count) = settings.positive("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = settings.positive("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(())
}

/// libpq leaves the idle time to the system, but the driver always sets one. If the system's is not
/// known, the driver sets two hours, which is the usual default.
fn system_keepalive_idle() -> Option<Duration> {
    let seconds = std::fs::read_to_string(SYSTEM_KEEPALIVE_IDLE_FILE).ok()?;
    seconds.trim().parse().ok().map(Duration::from_secs)
}
