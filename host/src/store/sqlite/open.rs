//! Creates or checks an SQLite store's file.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::StoreError;
use crate::store::backend::FORMAT_VERSION;
use crate::store::{PATIENCE, random};

/// Marks the file as callward's: "cwrd".
const APPLICATION_ID: i64 = 0x6377_7264;

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    // Closing must not write: the file may turn out to be one that we refuse.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // A used approval must stay used after a power cut. Pruned records are overwritten.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; PRAGMA trusted_schema = OFF")?;
    Ok(connection)
}

/// Returns a connection and the store's secret. A file that is refused has not been written to.
pub(super) fn open(path: &Path, name: &str) -> Result<(Connection, [u8; 32]), StoreError> {
    let unavailable =
        |error: std::io::Error| StoreError::Unavailable { name: name.to_owned(), detail: error.to_string() };
    let damaged = |detail: &str| StoreError::Damaged { name: name.to_owned(), detail: detail.to_owned() };
    let sql = |error| super::explain(name, &error);

    create_file(path).map_err(unavailable)?;
    let mut connection = connect(path).map_err(sql)?;
    if identity(&connection).map_err(sql)? == EMPTY {
        // SQLite takes a file of one byte for an empty one.
        if fs::metadata(path).map_err(unavailable)?.len() == 1 {
            return Err(damaged("it is too short"));
        }
        make_private(path).map_err(unavailable)?;
        create_tables(&mut connection).map_err(sql)?;
    }
    match identity(&connection).map_err(sql)? {
        (APPLICATION_ID, FORMAT_VERSION, _) => {}
        (APPLICATION_ID, version, _) if version > FORMAT_VERSION => {
            return Err(StoreError::Newer { name: name.to_owned(), version });
        }
        _ => return Err(damaged("it is another program's database")),
    }
    let secret = check_tables(&connection).map_err(|error| match sql(error) {
        StoreError::Unavailable { detail, .. } if !detail.contains("locked") => damaged(&detail),
        other => other,
    })?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map_err(sql)?;
    Ok((connection, secret))
}

const EMPTY: (i64, i64, i64) = (0, 0, 0);

/// Whose database it is, its format's version, and how many tables and indexes it has.
fn identity(connection: &Connection) -> rusqlite::Result<(i64, i64, i64)> {
    connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )
}

/// Reads the secret, and both ends of each table. A check of every page would slow each start.
fn check_tables(connection: &Connection) -> rusqlite::Result<[u8; 32]> {
    connection.query_row(
        "SELECT value,
            (SELECT min(rowid) FROM entries), (SELECT max(rowid) FROM entries), (SELECT max(owner) FROM entries),
            (SELECT max(name) FROM entries), (SELECT max(rowid) FROM owners), (SELECT max(owner) FROM owners),
            (SELECT min(rowid) FROM records), (SELECT max(rowid) FROM records), (SELECT max(session) FROM records)
         FROM meta WHERE name = 'secret'",
        [],
        |row| row.get(0),
    )
}

fn create_tables(connection: &mut Connection) -> rusqlite::Result<()> {
    // Changing the journal's mode does not wait for a lock by itself.
    let deadline = Instant::now() + PATIENCE;
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if identity(&transaction)? == EMPTY {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.execute("INSERT INTO meta VALUES ('secret', ?1)", [random::<32>()])?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
    }
    transaction.commit()
}

/// SQLite gives its side files the mode of this one.
fn create_file(path: &Path) -> std::io::Result<()> {
    let (mut folder, mut file) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folder.recursive(true).create(path.parent().unwrap_or(path))?;
    // Opening a file that exists, and closing it, would drop this process's locks on it.
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ if !path.is_file() => Err(std::io::Error::other("it is not a file")),
        _ => Ok(()),
    }
}

/// For an empty file that someone else made.
fn make_private(path: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    let _ = path;
    Ok(())
}
