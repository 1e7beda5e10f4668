//! Where compiled components are cached by default.

use std::path::PathBuf;

/// Where the command line keeps compiled components: `CALLWARD_CACHE_DIR`, or else `callward` in the user's cache folder.
pub fn user_cache_dir() -> Option<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let usual = || {
        let base = variable("XDG_CACHE_HOME")
            .or_else(|| variable("LOCALAPPDATA"))
            .filter(|base| base.is_absolute());
        Some(
            base.or_else(|| Some(std::env::home_dir()?.join(".cache")))?
                .join("callward"),
        )
    };
    variable("CALLWARD_CACHE_DIR").or_else(usual)
}
