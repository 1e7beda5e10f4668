//! Identifies, creates and upgrades the tables.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::Values;
use super::failure::Failure;
use super::locks::{FIXED_LOCKS, SETUP_LOCK};
use crate::id::random_bytes;
use crate::store::backend::Secret;
use crate::store::format::migrations::{self, VERSION};

/// The one row of `callward_meta`.
pub(super) struct Meta {
    pub(super) version: i64,
    pub(super) secret: Secret,
}

/// Returns `None` if there are no tables yet. Fails if they are newer than this release.
pub(super) async fn read_meta(client: &Client) -> Result<Option<Meta>, Failure> {
    let sql = "SELECT EXISTS (SELECT FROM pg_tables
        WHERE tablename = 'callward_meta' AND schemaname = ANY (current_schemas(false)))";
    let exists: bool = client.query_typed_one(sql, &[]).await?.try_get(0)?;
    if !exists {
        return Ok(None);
    }
    // A later version may have other columns, so none is named until the version is known.
    let sql = "SELECT * FROM callward_meta";
    let Some(row) = client.query_typed_opt(sql, &[]).await? else {
        return Err(Failure::DamagedMeta);
    };
    let version = row.try_get("version")?;
    if version > VERSION {
        return Err(Failure::Newer(version));
    }
    if version < 1 {
        return Err(Failure::DamagedMeta);
    }
    let secret: &[u8] = row.try_get("secret")?;
    let secret = secret.try_into().map_err(|_| Failure::DamagedMeta)?;
    Ok(Some(Meta { version, secret }))
}

/// Creates or upgrades the tables in one transaction, and returns the store's secret.
///
/// Hosts that start together take turns, and only the first finds anything to do.
pub(super) async fn upgrade(client: &Client) -> Result<Secret, Failure> {
    let begin = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL statement_timeout = 0;
         SELECT pg_advisory_xact_lock({FIXED_LOCKS}, {SETUP_LOCK})"
    );
    client.batch_execute(&begin).await?;
    let secret = match read_meta(client).await? {
        None => create(client).await?,
        Some(Meta { version, secret }) => {
            if version < VERSION {
                upgrade_from(client, version).await?;
            }
            secret
        }
    };
    client.batch_execute("COMMIT").await?;
    Ok(secret)
}

async fn create(client: &Client) -> Result<Secret, Failure> {
    let secret: Secret = random_bytes()?;
    run_migrations(client, 0).await?;
    let sql = "INSERT INTO callward_meta VALUES ($1, $2)";
    let values: Values = &[(&VERSION, Type::INT8), (&secret.as_slice(), Type::BYTEA)];
    client.query_typed(sql, values).await?;
    Ok(secret)
}

async fn upgrade_from(client: &Client, version: i64) -> Result<(), Failure> {
    // Each commit starts by reading this table, so from here on no older host is in one.
    client.batch_execute("LOCK TABLE callward_meta").await?;
    run_migrations(client, version).await?;
    let sql = "UPDATE callward_meta SET version = $1";
    client.query_typed(sql, &[(&VERSION, Type::INT8)]).await?;
    Ok(())
}

async fn run_migrations(client: &Client, version: i64) -> Result<(), Failure> {
    for migration in migrations::after(version) {
        client.batch_execute(migration.postgres).await?;
    }
    Ok(())
}
