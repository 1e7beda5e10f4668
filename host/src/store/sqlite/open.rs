//! Creates, checks or upgrades an SQLite store's file.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::id::random;
use crate::store::format::migrations::{self, VERSION};
use crate::store::{STORE_TIMEOUT, StoreError};

/// Marks the file as callward's: "cwrd".
const APPLICATION_ID: i64 = 0x6377_7264;

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(STORE_TIMEOUT)?;
    // Closing must not write: the file may turn out to be one that we refuse.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // A used approval must stay used after a power cut, which on macOS takes `fullfsync`. What is deleted is
    // overwritten. A log that a large commit has swelled shrinks again.
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF;
         PRAGMA journal_size_limit = 8388608",
    )?;
    Ok(connection)
}

/// Returns a connection and the store's secret. A file that is refused has not been written to.
pub(super) fn open(path: &Path, name: &str) -> Result<(Connection, [u8; 32]), StoreError> {
    let unavailable = |error: std::io::Error| StoreError::Unavailable {
        name: name.to_owned(),
        detail: error.to_string(),
    };
    let damaged = |detail: &str| StoreError::Damaged {
        name: name.to_owned(),
        detail: detail.to_owned(),
    };
    let sql = |error| super::explain(name, &error);

    create_file(path).map_err(unavailable)?;
    let mut connection = connect(path).map_err(sql)?;
    let version = version(&connection)
        .map_err(sql)?
        .ok_or_else(|| damaged("it is another program's database"))?;
    if version > VERSION {
        return Err(StoreError::Newer {
            name: name.to_owned(),
            version,
        });
    }
    let check = |connection: &Connection| {
        check_tables(connection).map_err(|error| match sql(error) {
            StoreError::Unavailable { detail, .. } if !detail.contains("locked") => {
                damaged(&detail)
            }
            other => other,
        })
    };
    if version == 0 {
        // SQLite takes a file of one byte for an empty one.
        if fs::metadata(path).map_err(unavailable)?.len() == 1 {
            return Err(damaged("it is too short"));
        }
        make_private(path).map_err(unavailable)?;
        // This lets the file shrink, and can be chosen only before its first table.
        again_while_busy(|| connection.pragma_update(None, "auto_vacuum", "INCREMENTAL"))
            .map_err(sql)?;
    } else {
        check(&connection)?;
    }
    // Not only for a new file: a backup is not in this mode, and its readers would keep writers out.
    again_while_busy(|| connection.pragma_update(None, "journal_mode", "WAL")).map_err(sql)?;
    if marks(&connection).map_err(sql)? != (APPLICATION_ID, VERSION) {
        upgrade(&mut connection, version).map_err(sql)?;
    }
    let secret = check(&connection)?;
    Ok((connection, secret))
}

/// Whose database the header says that it is, and of which version.
fn marks(connection: &Connection) -> rusqlite::Result<(i64, i64)> {
    let sql = "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version";
    connection.query_row(sql, [], |row| row.try_into())
}

/// The version of its format, which is 0 for an empty file. `None` if it is not callward's.
fn version(connection: &Connection) -> rusqlite::Result<Option<i64>> {
    // In one statement, since another process may be making the tables.
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema),
            (SELECT count(*) FROM sqlite_schema WHERE name IN ('meta', 'owners', 'entries_by_name', 'records_by_session'))
        FROM pragma_application_id, pragma_user_version";
    match connection.query_row(sql, [], |row| <(i64, i64, i64, i64)>::try_from(row))? {
        (0, 0, 0, _) => Ok(Some(0)),
        (APPLICATION_ID, version @ 1.., ..) => Ok(Some(version)),
        // A dump as SQL has our tables and no header. Version 1 kept its number only there.
        (0, 0, _, 4) => {
            let sql = "SELECT coalesce((SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'version'), 1)";
            connection.query_row(sql, [], |row| row.get(0)).map(Some)
        }
        _ => Ok(None),
    }
}

/// Processes that start together take turns, and only the first finds anything to do.
fn upgrade(connection: &mut Connection, found: i64) -> rusqlite::Result<()> {
    if found > 0 {
        for statement in migrations::after(found)
            .take(1)
            .flat_map(|migration| migration.sqlite_first)
        {
            connection.execute_batch(statement)?;
        }
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let Some(found @ ..=VERSION) = version(&transaction)? else {
        return Ok(());
    };
    for migration in migrations::after(found) {
        for statement in migration.sqlite_first.iter().chain([&migration.sqlite]) {
            transaction.execute_batch(statement)?;
        }
    }
    if found == 0 {
        transaction.execute("INSERT INTO meta VALUES ('secret', ?1)", [random::<32>()])?;
    }
    transaction.execute(
        "INSERT OR REPLACE INTO meta VALUES ('version', CAST(?1 AS BLOB))",
        [VERSION],
    )?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", VERSION)?;
    transaction.commit()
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

/// Changing the file's modes does not wait for a lock by itself.
fn again_while_busy(change: impl Fn() -> rusqlite::Result<()>) -> rusqlite::Result<()> {
    let deadline = Instant::now() + STORE_TIMEOUT;
    loop {
        match change() {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}

/// SQLite gives its side files the mode of this one.
fn create_file(path: &Path) -> std::io::Result<()> {
    let (mut folder, mut file) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folder
        .recursive(true)
        .create(path.parent().unwrap_or(path))?;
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
