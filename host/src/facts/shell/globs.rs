//! Finds the files that a wildcard stands for now.

use std::fs;
use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::parse::Work;

const MAX_MATCHES: usize = 1000;
const WORK_PER_ENTRY: usize = 200;

/// `None` if there are too many, or if shells differ on what the pattern means.
pub(super) fn expand(folder: &Path, pattern: &str, work: &mut Work) -> Option<Vec<String>> {
    if pattern.contains("**") || pattern.contains("[:") || pattern.contains("[^") || pattern.len() > 1024 {
        return None;
    }
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let mut matches = vec![String::new()];
    for (place, part) in pattern.split('/').enumerate() {
        let (wanted, mut next) = (Pattern::new(part).ok()?, Vec::new());
        for parent in matches.iter().map(|parent| if place == 0 { String::new() } else { format!("{parent}/") }) {
            if !part.contains(['*', '?', '[']) {
                next.push(parent + part);
                continue;
            }
            let entries =
                fs::read_dir(folder.join(&parent)).into_iter().flatten().flatten().map(|entry| entry.file_name());
            // Older shells match these two as well.
            for name in entries.chain([".", ".."].map(Into::into)) {
                work.spend(WORK_PER_ENTRY + part.len()).ok()?;
                if wanted.matches_with(&name.to_string_lossy(), options) {
                    next.push(format!("{parent}{}", name.to_str()?));
                }
            }
        }
        matches = Some(next).filter(|next| next.len() <= MAX_MATCHES)?;
    }
    matches.retain(|name| folder.join(name).symlink_metadata().is_ok());
    matches.sort();
    Some(matches)
}
