//! Logs in to one server, and checks that it suits the settings.

use std::pin::Pin;

use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config, Error, NoTls, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{Mode, Tls};
use super::{ConnectError, Role};

/// The encodings that can hold any text. `SQL_ASCII` stores the bytes that it is given.
const ENCODINGS: [&str; 2] = ["UTF8", "SQL_ASCII"];

const ENCODING_PARAMETER: &str = "server_encoding";

/// Does a client's reading and writing. The client makes progress only while this is polled.
pub(in crate::store::postgres) type Driver =
    Pin<Box<dyn Future<Output = Result<(), Error>> + Send>>;

/// A connection that has logged in.
pub(super) struct Session {
    pub(super) client: Client,
    pub(super) driver: Driver,
    /// A server reports its encoding at login. A proxy might not.
    encoding: Option<String>,
}

impl Session {
    pub(super) async fn in_clear_text(config: &Config) -> Result<Self, Error> {
        let mut config = config.clone();
        config.ssl_mode(SslMode::Disable);
        let (client, driver) = config.connect(NoTls).await?;
        Ok(Self {
            client,
            encoding: driver.parameter(ENCODING_PARAMETER).map(str::to_owned),
            driver: Box::pin(driver),
        })
    }

    /// Unless TLS is required, this goes on in clear text if the server says that it has none.
    pub(super) async fn offering_tls(
        config: &Config,
        tls: &Tls,
        connector: &MakeRustlsConnect,
    ) -> Result<Self, Error> {
        let ssl_mode = match tls.mode {
            Mode::Require => SslMode::Require,
            Mode::Allow | Mode::Prefer => SslMode::Prefer,
        };
        let mut config = config.clone();
        config.ssl_mode(ssl_mode).ssl_negotiation(tls.negotiation);
        let (client, driver) = config.connect(connector.clone()).await?;
        Ok(Self {
            client,
            encoding: driver.parameter(ENCODING_PARAMETER).map(str::to_owned),
            driver: Box::pin(driver),
        })
    }

    pub(super) async fn check_encoding(&mut self) -> Result<(), ConnectError> {
        let encoding = match self.encoding.take() {
            Some(encoding) => encoding,
            None => self.query_value("SHOW server_encoding").await?,
        };
        if ENCODINGS.contains(&encoding.as_str()) {
            return Ok(());
        }
        Err(ConnectError::permanent(format!(
            "its encoding is {encoding}, which cannot hold all text; \
             create the database with ENCODING 'UTF8'"
        )))
    }

    pub(super) async fn check_role(&mut self, wanted: Role) -> Result<(), ConnectError> {
        let sql = "SELECT pg_catalog.pg_is_in_recovery()";
        let is_standby = self.query_value(sql).await? == "t";
        if is_standby == (wanted == Role::Standby) {
            return Ok(());
        }
        let found = if is_standby { "standby" } else { "primary" };
        let message = format!("the server is a {found}, which `target_session_attrs` rules out");
        Err(ConnectError::transient(message))
    }

    /// Runs a query that returns one value. No task polls the driver yet, so this does.
    async fn query_value(&mut self, sql: &str) -> Result<String, ConnectError> {
        let messages = tokio::select! {
            messages = self.client.simple_query(sql) => messages?,
            closed = &mut self.driver => {
                closed?;
                return Err(ConnectError::transient("the server closed the connection"));
            }
        };
        for message in messages {
            if let SimpleQueryMessage::Row(row) = message
                && let Some(value) = row.try_get(0)?
            {
                return Ok(value.to_owned());
            }
        }
        let message = format!("the server gave no answer to `{sql}`");
        Err(ConnectError::transient(message))
    }
}
