//! The other paths that a tool may take a path for.
//!
//! Which of them it uses depends on its version and on what exists, so every reading counts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::Call;
use crate::catalogue::{Entry, Names, Rewriting};
use crate::facts::found::Unknown;
use crate::facts::{look, paths};

/// The most times that one path is decoded. A tool may do so at each of several steps.
const MAX_DECODINGS: usize = 4;

impl Call<'_, '_> {
    /// The paths in these arguments, and the others that this tool may take them for.
    pub(super) fn all_readings(
        &mut self,
        entry: &Entry,
        names: &Names,
        kind: Unknown,
    ) -> Vec<String> {
        let texts = self.all_texts(names, kind);
        // Looking for a file takes time, and the tool that does so takes only one path.
        let is_lookup = entry.quirks.rewrites == Some(Rewriting::GeminiEdit);
        let may_look = is_lookup && texts.len() == 1;
        if is_lookup && texts.len() > 1 {
            self.found.add_unknown(kind, "the call names several files");
        }
        let mut readings = Vec::new();
        for name in texts {
            readings.push(name.to_owned());
            match entry.quirks.rewrites {
                None => {}
                Some(Rewriting::Pi) => readings.extend(without_at(name, &[])),
                Some(Rewriting::Gemini | Rewriting::GeminiEdit) => {
                    readings.extend(self.gemini_readings(name, may_look, kind));
                }
                Some(Rewriting::Filesystem) => readings.extend(self.filesystem_reading(name, kind)),
            }
        }
        readings
    }

    /// The path, if other than `name` itself, that the MCP filesystem server may take it for.
    fn filesystem_reading(&mut self, name: &str, kind: Unknown) -> Option<String> {
        let path = self.expand_home(name)?;
        if path.is_relative() && self.found.is_server_folder_unknown {
            let reason = format!("the server may not take `{name}` from here: give the full path");
            self.found.add_unknown(kind, reason);
        }
        if name.is_ascii() {
            return None;
        }
        let path = paths::normalize(&paths::absolute(self.found.cwd.as_deref(), path)?);
        let mut matched = PathBuf::new();
        for part in &path {
            let equivalent = equivalent_name(&matched, &part.to_string_lossy());
            matched.push(equivalent.as_deref().unwrap_or(part));
        }
        (matched != path).then(|| matched.to_string_lossy().into_owned())
    }

    /// The paths, other than `name` itself, that Gemini CLI may take it for.
    fn gemini_readings(&mut self, name: &str, may_look: bool, kind: Unknown) -> Vec<String> {
        // It drops NULs, where the system would refuse the path.
        let plain = name.replace('\0', "");
        let stripped = without_at(&plain, &['/', '\\']);
        let mut readings = vec![plain];
        readings.extend(stripped);
        if may_look {
            readings.extend(self.files_that_end_like(&readings, kind));
        }
        for reading in readings.clone() {
            readings.extend(self.decodings(&reading, kind));
        }
        readings.retain(|reading| reading != name);
        readings
    }

    /// What a path becomes as its `%XX` are decoded, once and then again.
    fn decodings(&mut self, name: &str, kind: Unknown) -> Vec<String> {
        let cwd = self.found.cwd.as_deref();
        let path = self.expand_home(name).unwrap_or_else(|| name.into());
        // Where the folder is not known, the path itself is reported as unknown.
        let Some(path) = paths::absolute(cwd, path) else {
            return Vec::new();
        };
        let mut text = paths::normalize(&path).to_string_lossy().into_owned();
        let mut decodings = Vec::new();
        // Text that does not decode to UTF-8 is used as it is.
        while let Ok(decoded) = percent_decode_str(&text).decode_utf8()
            && decoded != text
        {
            if decodings.len() == MAX_DECODINGS {
                let reason = format!("`{name}` is encoded too many times");
                self.found.add_unknown(kind, reason);
                break;
            }
            let normal = paths::normalize(Path::new(decoded.as_ref()));
            text = normal.to_string_lossy().into_owned();
            decodings.push(text.clone());
        }
        decodings
    }

    /// The files below the working directory whose paths end as one of these does. Only a relative
    /// path that does not exist is looked for.
    fn files_that_end_like(&mut self, names: &[String], kind: Unknown) -> Vec<String> {
        let Some(cwd) = self.found.cwd.clone() else {
            return Vec::new();
        };
        let exists = |name: &String| paths::normalize(&cwd.join(name)).exists();
        // If the path exists as it was given, the tool looks no further.
        let is_settled = names.first().is_some_and(exists);
        let endings: Vec<_> = names
            .iter()
            .filter(|name| !is_settled && !name.starts_with('/') && !exists(name))
            .collect();
        let Some(first) = endings.first() else {
            return Vec::new();
        };

        let mut files = Vec::new();
        let looked = look::walk(&cwd, look::MAX_ENTRIES, |entry| {
            let is_named =
                |ending: &&String| Path::new(ending).file_name() == entry.path.file_name();
            if !entry.kind.is_dir() && endings.iter().any(is_named) {
                let path = cwd.join(&entry.path).to_string_lossy().into_owned();
                let slashed = path.replace('\\', "/");
                let ends_so = |ending: &&String| slashed.ends_with(&ending.replace('\\', "/"));
                if endings.iter().any(ends_so) {
                    files.push(path);
                }
            }
            true
        });
        match looked {
            Ok(seen) if seen.entries == look::MAX_ENTRIES => {
                let reason = format!("`{first}` does not exist, and may stand for another file");
                self.found.add_unknown(kind, reason);
            }
            Ok(_) => {}
            Err(error) => self.found.fail(&error),
        }
        files
    }
}

/// The entry of a folder whose name is this one in Unicode's composed form, if this one is missing.
fn equivalent_name(folder: &Path, name: &str) -> Option<OsString> {
    if folder.join(name).symlink_metadata().is_ok() {
        return None;
    }
    let entries = folder.read_dir().ok()?.flatten();
    let mut names = entries.map(|entry| entry.file_name());
    names.find(|other| other.to_string_lossy().nfc().eq(name.nfc()))
}

/// A name without its leading `@`, and without any of these characters after that.
fn without_at(name: &str, separators: &[char]) -> Option<String> {
    let rest = name.strip_prefix('@')?.trim_start_matches(separators);
    (!rest.is_empty()).then(|| rest.to_owned())
}
