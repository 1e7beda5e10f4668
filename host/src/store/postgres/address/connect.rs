//! Makes a connection. It tries each server in turn, at each of its addresses, with and without
//! TLS as `sslmode` allows.

use std::error::Error;
use std::io;
use std::net::IpAddr;

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};

use super::servers::{Route, Server};
use super::session::{Driver, Session};
use super::tls::{Mode, Tls};
use super::{Address, ConnectError};
use crate::id::random_bytes;

/// The driver keeps its kinds of error private, so this text is the only sign of that one.
const DRIVER_LACKS_PASSWORD: &str = "password missing";

const NO_PASSWORD: &str =
    "the server asks for a password, and there is none in the URL or in `PGPASSWORD`";

/// The settings for logging in at one address of one server.
struct Login {
    config: Config,
    /// Why the password file gave no password, if it was asked.
    passfile_problem: Option<String>,
}

impl Address {
    /// Connects to the first server that accepts the login and suits the settings.
    pub(in crate::store::postgres) async fn connect(
        &self,
    ) -> Result<(Client, Driver), ConnectError> {
        let mut errors = Vec::new();
        for server in self.in_order(self.servers.iter().collect()) {
            match self.connect_to_server(server).await {
                Ok(session) => return Ok((session.client, session.driver)),
                Err(error) => errors.push(error),
            }
        }
        Err(ConnectError::of_all(errors))
    }

    async fn connect_to_server(&self, server: &Server) -> Result<Session, ConnectError> {
        let addresses = match server.route {
            Route::UnixSocket => return self.connect_in_time(server, None).await,
            Route::Fixed { address, .. } => vec![address],
            Route::Lookup => look_up(server).await?,
        };
        let mut errors = Vec::new();
        for address in self.in_order(addresses) {
            match self.connect_in_time(server, Some(address)).await {
                Err(error) if !error.is_permanent() => errors.push(error),
                answered => return answered,
            }
        }
        Err(ConnectError::of_all(errors))
    }

    /// Shuffles servers or addresses, if `load_balance_hosts` asks for that.
    fn in_order<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.in_random_order {
            // If the system gives no random bytes, the order stays. Only the balance suffers.
            items.sort_by_cached_key(|_| random_bytes().map(u64::from_le_bytes).ok());
        }
        items
    }

    /// The driver's own timeout would cover only opening the socket. libpq's covers the login too.
    async fn connect_in_time(
        &self,
        server: &Server,
        address: Option<IpAddr>,
    ) -> Result<Session, ConnectError> {
        let attempt = async {
            let mut session = self.log_in(server, address).await?;
            session.check_encoding().await?;
            if let Some(role) = self.role {
                session.check_role(role).await?;
            }
            Ok(session)
        };
        let Some(timeout) = self.connect_timeout else {
            return attempt.await;
        };
        let late = |_| ConnectError::transient("it did not answer within `connect_timeout`");
        tokio::time::timeout(timeout, attempt).await.map_err(late)?
    }

    /// `address` is `None` for a Unix socket, on which libpq uses no TLS whatever `sslmode` says.
    async fn log_in(
        &self,
        server: &Server,
        address: Option<IpAddr>,
    ) -> Result<Session, ConnectError> {
        let login = self.login_at(server, address);
        if let Some(tls) = &self.tls
            && address.is_some()
        {
            return self.log_in_with_tls(&login, tls).await;
        }
        let session = Session::in_clear_text(&login.config).await;
        session.map_err(|error| login.explain(error))
    }

    /// Logs in the way that `sslmode` prefers, and then the other way if it allows that.
    async fn log_in_with_tls(&self, login: &Login, tls: &Tls) -> Result<Session, ConnectError> {
        let config = &login.config;
        let connector = tls.connector().map_err(ConnectError::transient)?;
        let first = match tls.mode {
            Mode::Allow => Session::in_clear_text(config).await,
            Mode::Prefer | Mode::Require => Session::offering_tls(config, tls, &connector).await,
        };
        let first_error = match first {
            Ok(session) => return Ok(session),
            Err(error) if may_try_the_other_way(tls, &error) => login.explain(error),
            Err(error) => return Err(login.explain(error)),
        };
        let second = if tls.mode == Mode::Allow {
            Session::offering_tls(config, tls, &connector).await
        } else {
            tracing::warn!(
                store = self.name,
                error = %first_error,
                "trying without TLS, as sslmode=prefer allows"
            );
            Session::in_clear_text(config).await
        };
        second.map_err(|error| ConnectError::of_all(vec![first_error, login.explain(error)]))
    }

    fn login_at(&self, server: &Server, address: Option<IpAddr>) -> Login {
        let mut config = self.config.clone();
        config.host(&server.host).port(server.port);
        if let Some(address) = address {
            config.hostaddr(address);
        }
        let mut passfile_problem = None;
        if let Some(passfile) = &self.passfile {
            match passfile.password(server) {
                Ok(password) => {
                    config.password(password);
                }
                Err(problem) => passfile_problem = Some(problem),
            }
        }
        Login {
            config,
            passfile_problem,
        }
    }
}

impl Login {
    /// Converts the driver's error. For a missing password, it says where one was looked for.
    fn explain(&self, error: tokio_postgres::Error) -> ConnectError {
        let source = error.source().map(ToString::to_string);
        if source.as_deref() != Some(DRIVER_LACKS_PASSWORD) {
            return error.into();
        }
        match &self.passfile_problem {
            Some(problem) => ConnectError::permanent(format!("{NO_PASSWORD}; {problem}")),
            None => ConnectError::permanent(NO_PASSWORD),
        }
    }
}

/// The addresses of a server's host. There is at least one.
async fn look_up(server: &Server) -> Result<Vec<IpAddr>, ConnectError> {
    let failed = |error| ConnectError::transient(format!("its host cannot be looked up: {error}"));
    let found = tokio::net::lookup_host((server.host.as_str(), server.port)).await;
    let addresses: Vec<_> = found.map_err(failed)?.map(|socket| socket.ip()).collect();
    if addresses.is_empty() {
        return Err(ConnectError::transient("its host has no address"));
    }
    Ok(addresses)
}

/// Whether `allow` goes on to TLS, or `prefer` to clear text.
///
/// This is stricter than libpq in two cases. A wrong password is not sent again. And a server that
/// fails the handshake while `sslrootcert` is set is not then trusted with clear text.
fn may_try_the_other_way(tls: &Tls, error: &tokio_postgres::Error) -> bool {
    let is_refused_by_pg_hba = error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
    match tls.mode {
        Mode::Allow => is_refused_by_pg_hba,
        Mode::Prefer => is_refused_by_pg_hba || (is_tls_failure(error) && !tls.has_named_roots),
        Mode::Require => false,
    }
}

/// The driver wraps an error of rustls in an I/O error.
fn is_tls_failure(error: &tokio_postgres::Error) -> bool {
    error
        .source()
        .and_then(|source| source.downcast_ref::<io::Error>())
        .and_then(io::Error::get_ref)
        .is_some_and(|inner| inner.is::<rustls::Error>())
}
