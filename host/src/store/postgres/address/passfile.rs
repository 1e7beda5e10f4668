//! libpq's password file, whose lines are `host:port:database:user:password`.

use std::fs;
use std::path::PathBuf;

use super::servers::Server;

pub(super) struct Passfile {
    path: PathBuf,
    database: String,
    user: String,
}

impl Passfile {
    pub(super) fn new(path: PathBuf, database: &str, user: &str) -> Self {
        Self {
            path,
            database: database.to_owned(),
            user: user.to_owned(),
        }
    }

    /// The password on the first line that matches, or why there is none.
    ///
    /// The file is read for each connection, so that a password can change while callward runs.
    pub(super) fn password(&self, server: &Server) -> Result<Vec<u8>, String> {
        let content = self.read()?;
        let port = server.port.to_string();
        let wanted = [server.host.as_str(), &port, &self.database, &self.user];
        let found = content
            .split(|byte| *byte == b'\n')
            .filter(|line| !line.starts_with(b"#"))
            .find_map(|line| password_if_matching(line, wanted));
        match found {
            Some(password) if !password.is_empty() => Ok(password),
            _ => Err(format!("{} has none for this server", self.path.display())),
        }
    }

    /// Reads the file, unless libpq would ignore it.
    fn read(&self) -> Result<Vec<u8>, String> {
        let path = self.path.display();
        let unreadable = |error| format!("{path} cannot be read: {error}");
        let metadata = fs::metadata(&self.path).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(format!("{path} is not a plain file"));
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            const GROUP_AND_OTHERS: u32 = 0o077;
            if metadata.mode() & GROUP_AND_OTHERS != 0 {
                return Err(format!(
                    "{path} is ignored because other users have access to it; use `chmod 600`"
                ));
            }
        }
        fs::read(&self.path).map_err(unreadable)
    }
}

/// The line's password, if each of its first four fields is `*` or the wanted value.
fn password_if_matching(line: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
    for value in wanted {
        rest = match rest.strip_prefix(b"*:") {
            Some(after_wildcard) => after_wildcard,
            None => strip_field(rest, value)?,
        };
    }

    let mut password = Vec::new();
    let mut bytes = rest.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => break,
            b'\\' => password.push(bytes.next().unwrap_or(b'\\')),
            _ => password.push(byte),
        }
    }
    Some(password)
}

/// Removes `value` and the colon after it from the start of a line.
///
/// Any byte of the value may be escaped, and a backslash must be. A colon need not be, so an IPv6
/// address can be written as it is.
fn strip_field<'a>(mut line: &'a [u8], value: &str) -> Option<&'a [u8]> {
    for byte in value.bytes() {
        let unescaped = line.strip_prefix(b"\\").unwrap_or(line);
        line = unescaped.strip_prefix(&[byte])?;
    }
    line.strip_prefix(b":")
}
