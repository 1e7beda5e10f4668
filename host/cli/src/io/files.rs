//! Reads the files that a person names, and writes a new folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use callward_plumbing::text;

const MAX_TEXT_BYTES: usize = 4 << 20;

/// A file that is yet to be written.
pub(crate) struct NewFile {
    /// Relative to the new folder.
    pub(crate) path: String,
    pub(crate) text: String,
}

/// Whether a file's name on the command line stands for standard input.
pub(crate) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Opens a file, or standard input for `-`.
pub(crate) fn open_input(path: &Path) -> Result<Box<dyn Read>> {
    if is_stdin(path) {
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(path).with_context(|| format!("Cannot open {}", path.display()))?;
    Ok(Box::new(file))
}

/// Reads UTF-8 or UTF-16, with or without a byte order mark, and turns CRLF into LF.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = read_up_to(path, MAX_TEXT_BYTES + 1)
        .with_context(|| format!("Cannot read {}", path.display()))?;
    ensure!(
        text.len() <= MAX_TEXT_BYTES,
        "{} is larger than 4 MiB.",
        path.display()
    );
    Ok(text.replace("\r\n", "\n"))
}

fn read_up_to(path: &Path, max_bytes: usize) -> io::Result<String> {
    let input = text::decoded(File::open(path)?)?;
    io::read_to_string(input.take(max_bytes as u64))
}

/// Writes files into a folder, which must be new or empty so that nothing is overwritten.
pub(crate) fn write_new(folder: &Path, files: &[NewFile]) -> Result<()> {
    let is_free = match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => !folder.exists(),
    };
    ensure!(
        is_free,
        "{} exists already. Nothing was written.",
        folder.display()
    );
    for file in files {
        let path = folder.join(&file.path);
        write_with_parents(&path, &file.text)
            .with_context(|| format!("Cannot write {}", path.display()))?;
    }
    Ok(())
}

fn write_with_parents(path: &Path, text: &str) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::write(path, text)
}
