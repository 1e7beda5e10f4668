//! Writes a file of settings whole or not at all, so that those who must read it can.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Who may read a file once it is saved.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Readers {
    /// Whoever could before. For a new file, the umask decides.
    AsUsual,
    /// The same, but a new file is its owner's alone.
    OwnerIfNew,
    /// Every user. A runtime that cannot read its machine-wide settings runs unguarded.
    Everyone,
}

/// It follows a link, makes the folders that are missing, and keeps the file's kind of line end.
pub(crate) fn save(path: &Path, text: &str, readers: Readers) -> Result<()> {
    let saved = replace(path, text, readers);
    let advice = match &saved {
        Err(error)
            if error.kind() == io::ErrorKind::PermissionDenied && readers == Readers::Everyone =>
        {
            ", so run this as root"
        }
        _ => "",
    };
    saved.with_context(|| format!("Cannot write {}{advice}", path.display()))
}

fn replace(path: &Path, text: &str, readers: Readers) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let missing: Vec<_> = folder
        .ancestors()
        .take_while(|above| !above.exists())
        .collect();
    fs::create_dir_all(folder)?;

    let mut file = new_file(folder, readers)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    let had_crlf = fs::read(&path).is_ok_and(|old| memchr::memmem::find(&old, b"\r\n").is_some());
    let line_end = if had_crlf { "\r\n" } else { "\n" };
    file.write_all(text.replace('\n', line_end).as_bytes())?;
    if readers == Readers::Everyone {
        for made in missing.into_iter().chain([file.path()]) {
            let_everyone_read(made)?;
        }
    }
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

#[cfg(unix)]
fn new_file(folder: &Path, readers: Readers) -> io::Result<tempfile::NamedTempFile> {
    use std::os::unix::fs::PermissionsExt;
    let mode = if readers == Readers::OwnerIfNew {
        0o600
    } else {
        0o666
    };
    tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(mode))
        .tempfile_in(folder)
}

/// Only its owner may write it, since a runtime may refuse a file that others can.
#[cfg(unix)]
fn let_everyone_read(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = if path.is_dir() { 0o755 } else { 0o644 };
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
fn new_file(folder: &Path, _: Readers) -> io::Result<tempfile::NamedTempFile> {
    tempfile::NamedTempFile::new_in(folder)
}

#[cfg(not(unix))]
fn let_everyone_read(_: &Path) -> io::Result<()> {
    Ok(())
}
