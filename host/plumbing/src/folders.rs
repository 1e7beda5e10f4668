//! Finds the user's folders, as the XDG Base Directory specification names them, and writes
//! the patterns that match one.

use std::env;
use std::path::{Path, PathBuf};

/// The folder for the user's caches: `XDG_CACHE_HOME`, `LOCALAPPDATA`, or else `~/.cache`.
///
/// Returns `None` if it comes to the last of these and the user has no home folder.
pub fn cache_home() -> Option<PathBuf> {
    user_folder(&["XDG_CACHE_HOME", "LOCALAPPDATA"], ".cache")
}

/// The folder for the user's settings: `XDG_CONFIG_HOME`, or else `~/.config`.
///
/// Returns `None` if it comes to the last of these and the user has no home folder.
pub fn config_home() -> Option<PathBuf> {
    user_folder(&["XDG_CONFIG_HOME"], ".config")
}

/// The folder for the user's lasting state: `XDG_STATE_HOME`, or else `~/.local/state`.
///
/// Returns `None` if it comes to the last of these and the user has no home folder.
pub fn state_home() -> Option<PathBuf> {
    user_folder(&["XDG_STATE_HOME"], ".local/state")
}

/// The path in an environment variable. An empty variable counts as unset.
pub fn from_variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name)?;
    if value.is_empty() {
        return None;
    }
    Some(PathBuf::from(value))
}

/// The folder in the first of `variables` that is set, or else `under_home` in the home folder.
///
/// A relative path is ignored, since it would name another folder in each working directory.
fn user_folder(variables: &[&str], under_home: &str) -> Option<PathBuf> {
    match variables.iter().find_map(|name| from_variable(name)) {
        Some(folder) if folder.is_absolute() => Some(folder),
        _ => Some(env::home_dir()?.join(under_home)),
    }
}

/// A glob that matches this path, even if its name holds characters that are special in a glob.
pub fn literal_pattern(path: &Path) -> String {
    let mut pattern = String::new();
    for c in path.to_string_lossy().chars() {
        match c {
            '*' | '?' | '[' | ']' => pattern.extend(['[', c, ']']),
            '{' | '}' | '\\' => pattern.push('?'),
            _ => pattern.push(c),
        }
    }
    pattern
}
