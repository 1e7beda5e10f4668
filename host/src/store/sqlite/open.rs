//! Creates or opens a store's file, and connects to it.

#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::failure::Failure;
use super::tables;
use crate::store::STORE_TIMEOUT;
use crate::store::backend::Secret;
use crate::store::format::migrations::VERSION;

#[cfg(unix)]
const PRIVATE_FOLDER_MODE: u32 = 0o700;
/// SQLite gives its side files the mode of the main one.
#[cfg(unix)]
const PRIVATE_FILE_MODE: u32 = 0o600;

const BUSY_POLL_INTERVAL: Duration = Duration::from_millis(5);

const CONNECTION_SETTINGS: &str = "
    -- A used approval must stay used after a power cut. On macOS that takes fullfsync.
    -- The writer takes the sync of each commit upon itself.
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    -- What is deleted is overwritten.
    PRAGMA secure_delete = ON;
    -- The file's own triggers and views may not call functions that have side effects.
    PRAGMA trusted_schema = OFF;
    -- A write-ahead log that a large commit has swelled shrinks back to 8 MiB.
    PRAGMA journal_size_limit = 8388608;";

/// Returns a connection and the store's secret. A file that is refused has not been written to.
pub(super) fn open(path: &Path) -> Result<(Connection, Secret), Failure> {
    create_file(path)?;
    let mut connection = connect(path)?;
    let Some(version) = tables::version(&connection)? else {
        return Err(Failure::Damaged("it is another program's database".into()));
    };
    if version > VERSION {
        return Err(Failure::Version(version));
    }
    let mut secret = None;
    if version == 0 {
        set_up_empty_file(path, &connection)?;
    } else {
        secret = Some(tables::check_and_read_secret(&connection)?);
    }
    // This is not only for a new file. A backup is not in WAL mode, and its readers would keep
    // writers out.
    set_file_pragma(&connection, "journal_mode", "WAL")?;
    if !tables::has_current_header(&connection)? {
        tables::upgrade(&mut connection, version)?;
    } else if let Some(secret) = secret {
        return Ok((connection, secret));
    }
    let secret = tables::check_and_read_secret(&connection)?;
    Ok((connection, secret))
}

/// Connects to a file that exists.
pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(STORE_TIMEOUT)?;
    // Closing must not write, since the file may turn out to be one that is refused.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.execute_batch(CONNECTION_SETTINGS)?;
    Ok(connection)
}

/// Creates the file and its folder, for their owner only, unless they exist.
fn create_file(path: &Path) -> io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    folder.mode(PRIVATE_FOLDER_MODE);
    folder.recursive(true);
    folder.create(path.parent().unwrap_or(path))?;

    let mut file = fs::OpenOptions::new();
    #[cfg(unix)]
    file.mode(PRIVATE_FILE_MODE);
    // A file that exists must not be opened here: closing it would drop this process's locks on it.
    if let Err(error) = file.write(true).create_new(true).open(path)
        && error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(error);
    }
    if !path.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    Ok(())
}

/// Does what must be done before a file gets its first table.
fn set_up_empty_file(path: &Path, connection: &Connection) -> Result<(), Failure> {
    // SQLite takes a file of one byte for an empty one.
    if fs::metadata(path)?.len() == 1 {
        return Err(Failure::Damaged("it is too short".into()));
    }
    // Someone else may have created the file, with a wider mode.
    #[cfg(unix)]
    fs::set_permissions(path, fs::Permissions::from_mode(PRIVATE_FILE_MODE))?;
    // This lets the file shrink.
    set_file_pragma(connection, "auto_vacuum", "INCREMENTAL")?;
    Ok(())
}

/// Changes a setting of the file itself. SQLite does not wait for the lock that this needs.
fn set_file_pragma(connection: &Connection, name: &str, value: &str) -> rusqlite::Result<()> {
    let is_busy =
        |error: &rusqlite::Error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
    let deadline = Instant::now() + STORE_TIMEOUT;
    loop {
        match connection.pragma_update(None, name, value) {
            Err(error) if is_busy(&error) && Instant::now() < deadline => {
                thread::sleep(BUSY_POLL_INTERVAL);
            }
            outcome => return outcome,
        }
    }
}
