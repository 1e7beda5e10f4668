//! Finds the files that a wildcard matches at this moment.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use glob::{MatchOptions, Pattern};

use super::WorkBudget;
use crate::facts::paths::is_absence;

const MAX_MATCHES: usize = 1000;
const MAX_PATTERN_BYTES: usize = 1024;
/// What trying one entry of a folder costs, besides one unit for each byte of the pattern.
const WORK_PER_ENTRY: usize = 200;
/// Syntax whose meaning depends on the shell, or on its options.
const AMBIGUOUS_SYNTAX: [&str; 3] = ["**", "[:", "[^"];

/// Why a wildcard's matches are not known.
pub(super) enum Unexpanded {
    /// Shells differ on what the pattern means, or a match cannot be written as text.
    Ambiguous,
    /// There are too many matches, or too many files to try.
    TooMany,
    /// The file system failed.
    Failed(io::Error),
}

/// The paths that `pattern` matches from `folder`, sorted, as a shell would write them.
pub(super) fn expand(
    folder: &Path,
    pattern: &str,
    work: &mut WorkBudget,
) -> Result<Vec<String>, Unexpanded> {
    let mut ambiguous = AMBIGUOUS_SYNTAX.iter();
    if pattern.len() > MAX_PATTERN_BYTES || ambiguous.any(|syntax| pattern.contains(syntax)) {
        return Err(Unexpanded::Ambiguous);
    }

    // Each round extends every match by one component of the pattern.
    let mut matches = vec![String::new()];
    for (index, component) in pattern.split('/').enumerate() {
        let component = Pattern::new(component).map_err(|_| Unexpanded::Ambiguous)?;
        let separator = if index == 0 { "" } else { "/" };
        let mut longer = Vec::new();
        for parent in &matches {
            let prefix = format!("{parent}{separator}");
            for name in matching_names(&folder.join(&prefix), &component, work)? {
                longer.push(format!("{prefix}{name}"));
            }
        }
        if longer.len() > MAX_MATCHES {
            return Err(Unexpanded::TooMany);
        }
        matches = longer;
    }

    // A component without a wildcard has not been looked up yet.
    matches.retain(|path| may_exist(&folder.join(path)));
    matches.sort();
    Ok(matches)
}

/// The names in `folder` that one component matches. One without a wildcard matches itself.
fn matching_names(
    folder: &Path,
    component: &Pattern,
    work: &mut WorkBudget,
) -> Result<Vec<String>, Unexpanded> {
    let text = component.as_str();
    if !text.contains(['*', '?', '[']) {
        return Ok(vec![text.to_owned()]);
    }
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let mut names = Vec::new();
    for name in entry_names(folder).map_err(Unexpanded::Failed)? {
        let name = name.map_err(Unexpanded::Failed)?;
        work.spend(WORK_PER_ENTRY + text.len())
            .map_err(|_| Unexpanded::TooMany)?;
        if component.matches_with(&name.to_string_lossy(), options) {
            names.push(name.into_string().map_err(|_| Unexpanded::Ambiguous)?);
        }
    }
    Ok(names)
}

/// The names in a folder, followed by `.` and `..`, which older shells match as well.
fn entry_names(folder: &Path) -> io::Result<impl Iterator<Item = io::Result<OsString>>> {
    let entries = match fs::read_dir(folder) {
        Ok(entries) => Some(entries),
        Err(error) if is_absence(&error) => None,
        Err(error) => return Err(error),
    };
    let entries = entries.into_iter().flatten();
    let names = entries.map(|entry| Ok(entry?.file_name()));
    Ok(names.chain([Ok(".".into()), Ok("..".into())]))
}

fn may_exist(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(_) => true,
        Err(error) => !is_absence(&error),
    }
}
