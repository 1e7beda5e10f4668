//! Identifies, checks, creates and upgrades the tables.
//!
//! The file's header holds `application_id`, which says that it is callward's, and `user_version`,
//! which is the version of its format.

use rusqlite::{Connection, TransactionBehavior};

use super::failure::Failure;
use crate::id::random_bytes;
use crate::store::backend::Secret;
use crate::store::format::migrations::{self, VERSION};

const APPLICATION_ID: i64 = i32::from_be_bytes(*b"cwrd") as i64;

/// The version of the file's format, which is 0 if it is empty. `None` if it is not callward's.
pub(super) fn version(connection: &Connection) -> rusqlite::Result<Option<i64>> {
    // All of this is read in one statement, since another process may be creating the tables.
    let sql = "SELECT application_id, user_version,
            (SELECT count(*) = 0 FROM sqlite_schema),
            (SELECT count(*) = 4 FROM sqlite_schema
                WHERE name IN ('meta', 'owners', 'entries_by_name', 'records_by_session'))
        FROM pragma_application_id, pragma_user_version";
    let (application_id, user_version, is_empty, has_our_tables): (i64, i64, bool, bool) =
        connection.query_row(sql, [], |row| row.try_into())?;
    match (application_id, user_version) {
        (APPLICATION_ID, 1..) => Ok(Some(user_version)),
        (0, 0) if is_empty => Ok(Some(0)),
        (0, 0) if has_our_tables => version_of_dump(connection).map(Some),
        _ => Ok(None),
    }
}

/// A file that was restored from an SQL dump has lost its header, so `meta` holds the version too.
/// Version 1 kept it only in the header.
fn version_of_dump(connection: &Connection) -> rusqlite::Result<i64> {
    let sql = "SELECT coalesce(
        (SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'version'), 1)";
    connection.query_row(sql, [], |row| row.get(0))
}

/// Whether the header says that the file is callward's, and of this release's version.
pub(super) fn has_current_header(connection: &Connection) -> rusqlite::Result<bool> {
    let read = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    Ok(read("application_id")? == APPLICATION_ID && read("user_version")? == VERSION)
}

/// Fails if a later release has upgraded the file since it was opened.
pub(super) fn check_version(connection: &Connection) -> Result<(), Failure> {
    let mut pragma = connection.prepare_cached("PRAGMA user_version")?;
    match pragma.query_row([], |row| row.get(0))? {
        VERSION => Ok(()),
        other => Err(Failure::Version(other)),
    }
}

/// Creates or upgrades the tables of a file that had `version_at_open`, and writes its header.
///
/// Processes that start together take turns, and only the first finds any migration to run.
pub(super) fn upgrade(connection: &mut Connection, version_at_open: i64) -> Result<(), Failure> {
    if version_at_open > 0
        && let Some(next) = migrations::after(version_at_open).next()
    {
        for statement in next.sqlite_ahead {
            connection.execute_batch(statement)?;
        }
    }

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let Some(found @ ..=VERSION) = version(&transaction)? else {
        // A later release, or another program, had its turn first. Its file is left alone.
        return Ok(());
    };
    for migration in migrations::after(found) {
        for statement in migration.sqlite_ahead {
            transaction.execute_batch(statement)?;
        }
        transaction.execute_batch(migration.sqlite)?;
    }
    if found == 0 {
        let secret: Secret = random_bytes()?;
        transaction.execute("INSERT INTO meta VALUES ('secret', ?1)", [secret])?;
    }
    let sql = "INSERT OR REPLACE INTO meta VALUES ('version', CAST(?1 AS BLOB))";
    transaction.execute(sql, [VERSION])?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    write_version(&transaction)?;
    transaction.commit()?;
    // The log may outlast this process, and the file itself should say what it is.
    connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    Ok(())
}

pub(super) fn write_version(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "user_version", VERSION)
}

/// Reads the secret, and looks for damage at the ends of each table and index.
///
/// A check of every page would slow each start.
pub(super) fn check_and_read_secret(connection: &Connection) -> Result<Secret, Failure> {
    let sql = "SELECT value,
            (SELECT min(rowid) FROM entries), (SELECT max(rowid) FROM entries),
            (SELECT max(owner) FROM entries), (SELECT max(name) FROM entries),
            (SELECT max(rowid) FROM owners), (SELECT max(owner) FROM owners),
            (SELECT min(rowid) FROM records), (SELECT max(rowid) FROM records),
            (SELECT max(session) FROM records)
        FROM meta WHERE name = 'secret'";
    match connection.query_row(sql, [], |row| row.get(0)) {
        Ok(secret) => Ok(secret),
        Err(error) if error.to_string().contains("locked") => Err(Failure::Sql(error)),
        // A whole store can always answer this, unless it is locked.
        Err(error) => Err(Failure::Damaged(error.to_string())),
    }
}
