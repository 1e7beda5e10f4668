//! Finds the files that a wildcard stands for now.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use glob::{MatchOptions, Pattern};

use super::parse::Work;
use crate::facts::paths::is_absence;

const MAX_MATCHES: usize = 1000;
const WORK_PER_ENTRY: usize = 200;

/// Why a wildcard's matches are not known.
pub(super) enum Unexpanded {
    /// Shells differ on what the pattern means.
    Ambiguous,
    TooMany,
    Failed(io::Error),
}

pub(super) fn expand(
    folder: &Path,
    pattern: &str,
    work: &mut Work,
) -> Result<Vec<String>, Unexpanded> {
    if pattern.contains("**")
        || pattern.contains("[:")
        || pattern.contains("[^")
        || pattern.len() > 1024
    {
        return Err(Unexpanded::Ambiguous);
    }
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let mut matches = vec![String::new()];
    for (place, part) in pattern.split('/').enumerate() {
        let (wanted, mut next) = (
            Pattern::new(part).map_err(|_| Unexpanded::Ambiguous)?,
            Vec::new(),
        );
        for parent in matches.iter().map(|parent| {
            if place == 0 {
                String::new()
            } else {
                format!("{parent}/")
            }
        }) {
            if !part.contains(['*', '?', '[']) {
                next.push(parent + part);
                continue;
            }
            for name in names_in(&folder.join(&parent))? {
                let name = name.map_err(Unexpanded::Failed)?;
                work.spend(WORK_PER_ENTRY + part.len())
                    .map_err(|_| Unexpanded::TooMany)?;
                if wanted.matches_with(&name.to_string_lossy(), options) {
                    next.push(format!(
                        "{parent}{}",
                        name.to_str().ok_or(Unexpanded::Ambiguous)?
                    ));
                }
            }
        }
        if next.len() > MAX_MATCHES {
            return Err(Unexpanded::TooMany);
        }
        matches = next;
    }
    matches.retain(|name| {
        folder
            .join(name)
            .symlink_metadata()
            .err()
            .is_none_or(|error| !is_absence(&error))
    });
    matches.sort();
    Ok(matches)
}

fn names_in(
    folder: &Path,
) -> Result<impl Iterator<Item = io::Result<OsString>> + use<>, Unexpanded> {
    let entries = match fs::read_dir(folder) {
        Ok(entries) => Some(entries),
        Err(error) if is_absence(&error) => None,
        Err(error) => return Err(Unexpanded::Failed(error)),
    };
    let names = entries
        .into_iter()
        .flatten()
        .map(|entry| Ok(entry?.file_name()));
    // Older shells match these two as well.
    Ok(names.chain([".", ".."].map(|name| Ok(name.into()))))
}
