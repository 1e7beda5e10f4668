//! Makes a connection: to each server in turn, at each of its addresses, with and without TLS as `sslmode` allows.

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;

use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::servers::{Route, Server};
use super::tls::{Mode, Tls};
use super::{Address, ConnectError, Role};
use crate::id::random;

/// The encodings that hold any text. `SQL_ASCII` stores the bytes that it is given.
const ENCODINGS: [&str; 2] = ["UTF8", "SQL_ASCII"];

/// Does a client's reading and writing. The client makes progress only while this is polled.
type Connection = Pin<Box<dyn Future<Output = Result<(), tokio_postgres::Error>> + Send>>;

impl Address {
    /// Connects to the first server that accepts the settings and suits them.
    pub(in crate::store::postgres) async fn connect(
        &self,
    ) -> Result<(Client, Connection), ConnectError> {
        let mut errors = Vec::new();
        for server in self.ordered(self.servers.iter().collect()) {
            match self.connect_to_server(server).await {
                Ok(session) => return Ok((session.client, session.connection)),
                Err(error) => errors.push(error),
            }
        }
        Err(ConnectError::of_all(errors))
    }

    async fn connect_to_server(&self, server: &Server) -> Result<Session, ConnectError> {
        let addresses = match server.route {
            Route::UnixSocket => return self.connect_in_time(server, None).await,
            Route::Fixed { address, .. } => vec![address],
            Route::Lookup => {
                match tokio::net::lookup_host((server.host.as_str(), server.port)).await {
                    Ok(found) => found.map(|socket| socket.ip()).collect(),
                    Err(error) => {
                        return Err(ConnectError::passing(format!(
                            "its host cannot be looked up: {error}"
                        )));
                    }
                }
            }
        };
        if addresses.is_empty() {
            return Err(ConnectError::passing("its host has no address"));
        }
        let mut errors = Vec::new();
        for address in self.ordered(addresses) {
            match self.connect_in_time(server, Some(address)).await {
                Err(error) if !error.is_lasting() => errors.push(error),
                answered => return answered,
            }
        }
        Err(ConnectError::of_all(errors))
    }

    fn ordered<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.in_random_order {
            items.sort_by_cached_key(|_| random::<8>());
        }
        items
    }

    /// The driver's own timeout would cover only the opening of the socket. libpq's covers the login too.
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
        match self.connect_timeout {
            Some(limit) => match tokio::time::timeout(limit, attempt).await {
                Ok(result) => result,
                Err(_) => Err(ConnectError::passing(
                    "it did not answer within `connect_timeout`",
                )),
            },
            None => attempt.await,
        }
    }

    /// `address` is `None` for a Unix socket, on which libpq uses no TLS whatever `sslmode` says.
    async fn log_in(
        &self,
        server: &Server,
        address: Option<IpAddr>,
    ) -> Result<Session, ConnectError> {
        let mut config = self.config.clone();
        config.host(&server.host).port(server.port);
        if let Some(address) = address {
            config.hostaddr(address);
        }
        let mut why_no_password = None;
        match self
            .passfile
            .as_ref()
            .map(|passfile| passfile.password(server))
        {
            Some(Ok(password)) => {
                config.password(password);
            }
            Some(Err(why)) => why_no_password = Some(why),
            None => {}
        }
        let explain = |error| explain(error, why_no_password.as_deref());

        let Some(tls) = self.tls.as_ref().filter(|_| address.is_some()) else {
            return Session::in_clear_text(&config).await.map_err(explain);
        };
        let connector = tls.connector().map_err(ConnectError::passing)?;
        let first = match tls.mode {
            Mode::Allow => Session::in_clear_text(&config).await,
            Mode::Prefer | Mode::Require => Session::offering_tls(&config, tls, &connector).await,
        };
        let first_error = match first {
            Err(error) if may_try_the_other_way(tls, &error) => explain(error),
            result => return result.map_err(explain),
        };
        let second = if tls.mode == Mode::Allow {
            Session::offering_tls(&config, tls, &connector).await
        } else {
            tracing::warn!(store = self.name, error = %first_error, "trying without TLS, as sslmode=prefer allows");
            Session::in_clear_text(&config).await
        };
        second.map_err(|error| ConnectError::of_all(vec![first_error, explain(error)]))
    }
}

/// Whether `allow` goes on to TLS, or `prefer` to clear text.
///
/// This is stricter than libpq in two cases: a wrong password is not sent again, and a server that fails the
/// handshake while `sslrootcert` is set is not then trusted with clear text.
fn may_try_the_other_way(tls: &Tls, error: &tokio_postgres::Error) -> bool {
    let is_refused_by_pg_hba = error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
    let io_error = error
        .source()
        .and_then(|source| source.downcast_ref::<io::Error>());
    let is_tls_failure = io_error
        .and_then(io::Error::get_ref)
        .is_some_and(|inner| inner.is::<rustls::Error>());
    match tls.mode {
        Mode::Allow => is_refused_by_pg_hba,
        Mode::Prefer => is_refused_by_pg_hba || (is_tls_failure && !tls.has_named_roots),
        Mode::Require => false,
    }
}

fn explain(error: tokio_postgres::Error, why_no_password: Option<&str>) -> ConnectError {
    const NO_PASSWORD: &str =
        "the server asks for a password, and there is none in the URL or in `PGPASSWORD`";
    // The driver keeps its kinds of error private, so the text is the only sign of this one.
    if error
        .source()
        .is_none_or(|source| source.to_string() != "password missing")
    {
        return error.into();
    }
    match why_no_password {
        Some(why) => ConnectError::lasting(format!("{NO_PASSWORD}; {why}")),
        None => ConnectError::lasting(NO_PASSWORD),
    }
}

/// A connection that has logged in.
struct Session {
    client: Client,
    connection: Connection,
    /// A server reports it at login. A proxy might not.
    encoding: Option<String>,
}

impl Session {
    async fn in_clear_text(config: &Config) -> Result<Self, tokio_postgres::Error> {
        let (client, connection) = config
            .clone()
            .ssl_mode(SslMode::Disable)
            .connect(NoTls)
            .await?;
        let encoding = connection.parameter("server_encoding").map(str::to_owned);
        Ok(Self {
            client,
            connection: Box::pin(connection),
            encoding,
        })
    }

    /// Unless TLS is required, this goes on in clear text if the server says that it has none.
    async fn offering_tls(
        config: &Config,
        tls: &Tls,
        connector: &MakeRustlsConnect,
    ) -> Result<Self, tokio_postgres::Error> {
        let mut config = config.clone();
        config.ssl_mode(if tls.mode == Mode::Require {
            SslMode::Require
        } else {
            SslMode::Prefer
        });
        config.ssl_negotiation(tls.negotiation);
        let (client, connection) = config.connect(connector.clone()).await?;
        let encoding = connection.parameter("server_encoding").map(str::to_owned);
        Ok(Self {
            client,
            connection: Box::pin(connection),
            encoding,
        })
    }

    async fn check_encoding(&mut self) -> Result<(), ConnectError> {
        let encoding = match self.encoding.take() {
            Some(encoding) => encoding,
            None => self.query_value("SHOW server_encoding").await?,
        };
        if ENCODINGS.contains(&encoding.as_str()) {
            return Ok(());
        }
        Err(ConnectError::lasting(format!(
            "its encoding is {encoding}, which cannot hold all text; create the database with ENCODING 'UTF8'"
        )))
    }

    async fn check_role(&mut self, wanted: Role) -> Result<(), ConnectError> {
        let is_standby = self
            .query_value("SELECT pg_catalog.pg_is_in_recovery()")
            .await?
            == "t";
        if is_standby == (wanted == Role::Standby) {
            return Ok(());
        }
        let found = if is_standby { "standby" } else { "primary" };
        Err(ConnectError::passing(format!(
            "the server is a {found}, which `target_session_attrs` rules out"
        )))
    }

    async fn query_value(&mut self, sql: &str) -> Result<String, ConnectError> {
        let messages = tokio::select! {
            messages = self.client.simple_query(sql) => messages?,
            closed = &mut self.connection => {
                closed?;
                return Err(ConnectError::passing("the server closed the connection"));
            }
        };
        for message in messages {
            if let SimpleQueryMessage::Row(row) = message
                && let Some(value) = row.try_get(0)?
            {
                return Ok(value.to_owned());
            }
        }
        Err(ConnectError::passing(format!(
            "the server gave no answer to `{sql}`"
        )))
    }
}
