//! Checks, makes or upgrades the tables.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::commit::SETUP_LOCK;
use super::pool::{Failure, Outcome};
use crate::id::random;
use crate::store::format::migrations::{self, VERSION};

/// The version of the tables, and the store's secret. `None` if there are no tables yet.
pub(super) async fn identify(client: &Client) -> Outcome<Option<(i64, [u8; 32])>> {
    let exists = "SELECT EXISTS (SELECT FROM pg_tables
        WHERE tablename = 'callward_meta' AND schemaname = ANY (current_schemas(false)))";
    if !client
        .query_typed_one(exists, &[])
        .await?
        .try_get::<_, bool>(0)?
    {
        return Ok(None);
    }
    let row = client
        .query_typed_opt("SELECT * FROM callward_meta", &[])
        .await?
        .ok_or(Failure::Version(0))?;
    let version = row.try_get("version")?;
    if !(1..=VERSION).contains(&version) {
        return Err(Failure::Version(version));
    }
    let secret = row
        .try_get::<_, &[u8]>("secret")?
        .try_into()
        .map_err(|_| Failure::Version(0))?;
    Ok(Some((version, secret)))
}

/// Returns the store's secret. Hosts that start together take turns, and only the first finds anything to do.
pub(super) async fn upgrade(client: &Client) -> Outcome<[u8; 32]> {
    let begin = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock({SETUP_LOCK})"
    );
    client.batch_execute(&begin).await?;
    let (version, secret) = identify(client).await?.unwrap_or_else(|| (0, random()));
    if version < VERSION {
        if version > 0 {
            // Each commit starts by reading this table, so none of the older release is under way from here on.
            client.batch_execute("LOCK TABLE callward_meta").await?;
        }
        for migration in migrations::after(version) {
            client.batch_execute(migration.postgres).await?;
        }
        if version == 0 {
            let sql = "INSERT INTO callward_meta VALUES ($1, $2)";
            client
                .query_typed(
                    sql,
                    &[(&VERSION, Type::INT8), (&secret.as_slice(), Type::BYTEA)],
                )
                .await?;
        } else {
            client
                .query_typed(
                    "UPDATE callward_meta SET version = $1",
                    &[(&VERSION, Type::INT8)],
                )
                .await?;
        }
    }
    client.batch_execute("COMMIT").await?;
    Ok(secret)
}
