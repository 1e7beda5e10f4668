//! Reading a person's text file, and writing a new folder.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::io::stream;

const MAX_TEXT_BYTES: usize = 4 << 20;

/// Takes UTF-8 or UTF-16, with or without a byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let mut text = String::new();
        stream::decoded(fs::File::open(path)?)?
            .take(MAX_TEXT_BYTES as u64 + 1)
            .read_to_string(&mut text)?;
        io::Result::Ok(text)
    };
    let text = read().with_context(|| format!("Cannot read {}", path.display()))?;
    ensure!(
        text.len() <= MAX_TEXT_BYTES,
        "{} is larger than 4 MiB.",
        path.display()
    );
    Ok(text.replace("\r\n", "\n"))
}

/// Writes files, each a relative path and its text, into a folder that is new or empty.
pub(crate) fn write_new(folder: &Path, files: &[(String, String)]) -> Result<()> {
    let is_empty =
        fs::read_dir(folder).map_or(!folder.exists(), |mut entries| entries.next().is_none());
    ensure!(
        is_empty,
        "{} exists already. Nothing was written.",
        folder.display()
    );
    for (name, text) in files {
        let path = folder.join(name);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, text))
        };
        write().with_context(|| format!("Cannot write {}", path.display()))?;
    }
    Ok(())
}
