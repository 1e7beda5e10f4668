//! Where compiled components are cached by default.

use std::path::PathBuf;

use callward_plumbing::folders;

/// Where the `callward` command keeps compiled components.
///
/// That is `CALLWARD_CACHE_DIR` if it is set. Otherwise it is `callward` in the user's cache
/// folder: `XDG_CACHE_HOME`, `LOCALAPPDATA` or `~/.cache`. Returns `None` if no variable names a
/// folder and the user has no home folder.
pub fn user_cache_dir() -> Option<PathBuf> {
    if let Some(folder) = folders::from_variable("CALLWARD_CACHE_DIR") {
        return Some(folder);
    }
    Some(folders::cache_home()?.join("callward"))
}
