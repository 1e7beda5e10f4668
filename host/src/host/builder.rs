//! Setting up a host.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::reload::{Current, Source};
use super::{Host, user_cache_dir};
use crate::folder::LoadError;
use crate::store::Store;

/// Sets up a [`Host`].
#[must_use]
pub struct HostBuilder {
    source: Source,
    store: Option<Store>,
}

impl HostBuilder {
    pub(crate) fn new(folder: &Path) -> Self {
        let source = Source {
            folder: folder.to_owned(),
            cache: None,
            progress: None,
            is_short_lived: false,
            extra: Vec::new(),
        };
        Self {
            source,
            store: None,
        }
    }

    /// Keeps state, approvals and records here, and not in a new store in memory.
    pub fn store(self, store: Store) -> Self {
        Self {
            store: Some(store),
            ..self
        }
    }

    /// Keeps compiled components in this folder, which saves seconds on each later start.
    ///
    /// It holds native code. So it is not used if another user can write to it, or if it is inside the policies folder.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            source: Source {
                cache: Some(folder.into()),
                ..self.source
            },
            ..self
        }
    }

    /// Uses the command line's cache, [`user_cache_dir`].
    pub fn user_cache(self) -> Self {
        Self {
            source: Source {
                cache: user_cache_dir(),
                ..self.source
            },
            ..self
        }
    }

    /// Starts sooner, for a process that makes one decision and ends, as a hook does.
    ///
    /// Compiled code is then run from the cache's files and not from a copy, so writing into one meanwhile can crash it.
    pub fn short_lived(self) -> Self {
        Self {
            source: Source {
                is_short_lived: true,
                ..self.source
            },
            ..self
        }
    }

    /// Adds a policy of the runtime's own to the folder's: the text of a `NAME.toml` with `[[rules]]` or `builtin`.
    pub fn extra_rules(mut self, name: &str, toml: &str) -> Self {
        self.source.extra.push((name.to_owned(), toml.to_owned()));
        self
    }

    /// Calls this with a component's name before it is compiled, which takes seconds.
    pub fn on_compile(self, tell: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            source: Source {
                progress: Some(Arc::new(tell)),
                ..self.source
            },
            ..self
        }
    }

    /// Loads the folder, whole or not at all. This blocks, so keep it off an async runtime's workers.
    pub fn load(self) -> Result<Host, LoadError> {
        Ok(Host::new(
            Current::load(self.source)?,
            self.store.unwrap_or_else(Store::memory),
        ))
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuilder")
            .field("folder", &self.source.folder)
            .finish_non_exhaustive()
    }
}
