//! Setting up a host.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::reload::{Current, Source};
use super::{Host, user_cache_dir};
use crate::event::Event;
use crate::folder::{LoadError, Recipe};
use crate::sandbox::Compiling;
use crate::store::Store;

/// Sets up a [`Host`]. [`Host::builder`] makes one.
///
/// ```
/// use callward::{Host, Store};
///
/// # let folder = tempfile::tempdir()?;
/// # std::fs::write(folder.path().join("a.cel"), "{}")?;
/// let host = Host::builder(&folder)
///     .store(Store::memory_with_capacity(16 << 20))
///     .on_compile(|name| eprintln!("compiling {name}"))
///     .load()?;
/// assert_eq!(host.policies().len(), 1);
/// # Ok::<(), anyhow::Error>(())
/// ```
#[must_use]
pub struct HostBuilder {
    source: Source,
    store: Option<Store>,
}

impl HostBuilder {
    pub(super) fn new(folder: &Path) -> Self {
        let recipe = Recipe {
            first: folder.to_owned(),
            later: Vec::new(),
            extra: Vec::new(),
            partition: String::new(),
            store_file: None,
            own_files: Vec::new(),
            expected: None,
        };
        let source = Source {
            recipe,
            compiling: Compiling::default(),
        };
        Self {
            source,
            store: None,
        }
    }

    /// Adds a folder on top of those so far, such as a project's on top of a team's.
    ///
    /// Each folder reaches its own verdict, with its own default and catalogue, and the strictest
    /// counts. So a later folder can only tighten. If it replaces the payload, the earlier ones
    /// judge both payloads. They never see its labels, and its policies are named by its number,
    /// as in `2/deploys`. There can be 16 folders in all.
    pub fn also(mut self, folder: impl Into<PathBuf>) -> Self {
        self.source.recipe.later.push(folder.into());
        self
    }

    /// Sets the store for state, approvals and records.
    ///
    /// The default is a new [store in memory](Store::memory).
    pub fn store(mut self, store: Store) -> Self {
        self.store = Some(store);
        self
    }

    /// Keeps the policies' state and labels apart from those of hosts with another partition.
    ///
    /// It is for hosts that judge the same events with one store, and that must not count a call
    /// twice or change each other's state. Unlike a folder's `namespace`, it leaves approvals and
    /// remembered answers shared. The default is the empty name.
    pub fn partition(mut self, name: &str) -> Self {
        name.clone_into(&mut self.source.recipe.partition);
        self
    }

    /// Keeps compiled components in this folder, which saves seconds on each later start.
    ///
    /// By default nothing is cached on disk. The cache holds native code, so it is not used if
    /// another user can write to it, or if it is inside the policies folder.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.source.compiling.cache_dir = Some(folder.into());
        self
    }

    /// Keeps compiled components in the command line's cache, [`user_cache_dir`].
    pub fn user_cache(mut self) -> Self {
        self.source.compiling.cache_dir = user_cache_dir();
        self
    }

    /// Starts sooner, for a process that makes one decision and ends, as a hook does.
    ///
    /// This is off by default. With it, compiled code is run from the cache's files and not from a
    /// copy, so writing into one of them meanwhile can crash the process. And an SQLite store keeps
    /// its `-wal` file when it is closed, which saves four syncs.
    pub fn short_lived(mut self) -> Self {
        self.source.compiling.short_lived = true;
        self
    }

    /// Makes a host that judges only events with the phase and the tool of this one. It denies any
    /// other. Call this once for each kind of event that is to be judged or confirmed.
    ///
    /// With a cache, such a host starts in about the same time however many policies there are. The
    /// first loads the folder whole. For as long as no file changes, later ones load only the
    /// policies that apply, which start as they were once configured. [`Host::policies`] and the
    /// warnings then cover just those. By default a host judges every event.
    ///
    /// ```
    /// use callward::{Event, Host, Turn};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # std::fs::write(folder.path().join("a.cel"), "{}")?;
    /// let turn = Turn::interactive("s1");
    /// let request = Event::request(&turn, "Hello");
    /// let host = Host::builder(&folder).short_lived().only_for(&request).load()?;
    /// assert!(host.evaluate(&request).is_allowed());
    /// assert!(!host.evaluate(&Event::response(&turn, "Hi")).is_allowed());
    /// # Ok::<(), anyhow::Error>(())
    /// ```
    pub fn only_for(mut self, event: &Event) -> Self {
        let expected = self.source.recipe.expected.get_or_insert_default();
        expected.add(event);
        self
    }

    /// Compiles a built-in that is not in the cache without optimising it, which takes a fraction
    /// of the time. Its verdicts are the same, and it runs more slowly.
    ///
    /// `fill_cache` is called for each component that a writable cache lacks. It should have the
    /// folder loaded without this setting, as by another process, so that later hosts find the
    /// optimised code. This is off by default.
    pub fn unoptimized_if_cold(mut self, fill_cache: impl Fn() + Send + Sync + 'static) -> Self {
        self.source.compiling.unoptimized_if_cold = Some(Arc::new(fill_cache));
        self
    }

    /// Adds a policy of the runtime's own to those of the folder.
    ///
    /// `toml` is the text of a `NAME.toml` with `[[rules]]` or `builtin`. Loading fails if the
    /// folder has a policy of the same name.
    pub fn extra_rules(mut self, name: &str, toml: &str) -> Self {
        let extra = &mut self.source.recipe.extra;
        extra.push((name.to_owned(), toml.to_owned()));
        self
    }

    /// Counts a file or folder among callward's own, such as the settings that start it.
    ///
    /// In the rules of `permissions`, the pattern `<callward files>` stands for these, the folders
    /// of policies, the cache and the store.
    pub fn own_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.source.recipe.own_files.push(path.into());
        self
    }

    /// Calls `tell` with a component's name before it is compiled, which takes seconds.
    pub fn on_compile(mut self, tell: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.source.compiling.on_compile = Some(Arc::new(tell));
        self
    }

    /// Loads the folder. This blocks, so keep it off an async runtime's workers.
    ///
    /// # Errors
    ///
    /// Fails with every problem in the folder, if it has any. A folder loads whole or not at all.
    pub fn load(mut self) -> Result<Host, LoadError> {
        let store = self.store.unwrap_or_else(Store::memory);
        let recipe = &mut self.source.recipe;
        recipe.store_file = store.file.as_deref().map(Path::to_owned);
        recipe
            .own_files
            .extend(self.source.compiling.cache_dir.clone());
        if self.source.compiling.short_lived {
            store.backend.enter().expect_few_steps();
        }
        let current = Current::load(self.source)?;
        Ok(Host::new(current, store))
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuilder")
            .field("folder", &self.source.recipe.first)
            .finish_non_exhaustive()
    }
}
