//! Turns a Wasm file into a component that is checked and linked, compiling it at most once.
//!
//! Its code is looked for among what this process already uses, and then in the [`Cache`].

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::bindings::PolicyPre;
use super::cache::Cache;
use super::errors::{COPY_AGAIN_HELP, Unusable};
use super::guest::Guest;
use super::link::link;
use super::{Builtin, engine, features, module};

const COMPILER_STACK_BYTES: usize = 16 << 20;

/// What this process has compiled and still uses, by digest.
static IN_USE: LazyLock<Mutex<HashMap<String, Slot>>> = LazyLock::new(Mutex::default);

/// A slot is locked while it is filled, so a second thread that wants the same file waits for it.
type Slot = Arc<Mutex<Weak<Compiled>>>;

/// The built-ins, by name. They are kept for good, so that editing a rule never compiles anything.
static BUILTINS: LazyLock<Mutex<HashMap<&str, Arc<Compiled>>>> = LazyLock::new(Mutex::default);

/// A callback that gets the name of each component before it is compiled, which takes seconds.
pub(crate) type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// A component that is ready to be instantiated.
pub(crate) struct Compiled {
    pub(super) pre: PolicyPre<Guest>,
    /// The same on the pooling engine. It is set for the first policy that has fresh instances, and
    /// holds `None` if the component cannot run there.
    pooled: OnceLock<Option<PolicyPre<Guest>>>,
    /// The SHA-256 of the file.
    pub(crate) digest: String,
    /// The size of the file, in bytes.
    pub(crate) size: usize,
    pub(crate) imports: Vec<String>,
}

impl Compiled {
    pub(super) fn add_to_pooling_engine(&self) {
        self.pooled.get_or_init(|| self.copy_to_pooling_engine());
    }

    pub(super) fn on_pooling_engine(&self) -> Option<&PolicyPre<Guest>> {
        self.pooled.get()?.as_ref()
    }

    fn copy_to_pooling_engine(&self) -> Option<PolicyPre<Guest>> {
        let engine = engine::pooling()?;
        let code = self.pre.instance_pre().component().serialize().ok()?;
        // SAFETY: these bytes are what `serialize` has just given.
        #[allow(unsafe_code)]
        let component = unsafe { Component::deserialize(engine, code) }.ok()?;
        link(engine, &component).ok()
    }
}

pub(crate) struct Compiler {
    cache: Option<Cache>,
    progress: Option<Progress>,
    /// See [`HostBuilder::short_lived`](crate::HostBuilder::short_lived).
    pub(crate) is_short_lived: bool,
}

impl Compiler {
    /// The `cache` folder is not used if it is inside one of `policies`, or cannot be trusted.
    pub(crate) fn new(
        cache: Option<&Path>,
        policies: &[&PathBuf],
        progress: Option<Progress>,
    ) -> Self {
        Self {
            cache: cache.and_then(|folder| Cache::open(folder, policies)),
            progress,
            is_short_lived: false,
        }
    }

    pub(crate) fn short_lived(mut self, is_short_lived: bool) -> Self {
        self.is_short_lived = is_short_lived;
        self
    }

    /// The SHA-256 of some bytes, in hexadecimal.
    pub(crate) fn digest(bytes: &[u8]) -> String {
        hex::encode(Sha256::digest(bytes))
    }

    pub(crate) fn builtin(&self, builtin: &Builtin) -> Result<Arc<Compiled>, Unusable> {
        if let Some(compiled) = BUILTINS.lock().get(builtin.name) {
            return Ok(Arc::clone(compiled));
        }
        let name = format!("the built-in {}", builtin.name);
        let compiled = self.file(&name, builtin.bytes, builtin.digest().to_owned())?;
        BUILTINS.lock().insert(builtin.name, Arc::clone(&compiled));
        Ok(compiled)
    }

    /// Compiles the bytes of a file. `digest` must be theirs, and `name` is for [`Progress`].
    pub(crate) fn file(
        &self,
        name: &str,
        bytes: &[u8],
        digest: String,
    ) -> Result<Arc<Compiled>, Unusable> {
        let slot = slot_for(&digest);
        let mut slot = slot.lock();
        if let Some(compiled) = slot.upgrade() {
            return Ok(compiled);
        }
        let engine = engine::engine()
            .map_err(|message| Unusable::new(message, "see wasmtime's supported platforms"))?;
        let component = self.load_or_compile(engine, name, bytes, &digest)?;
        let imports = component
            .component_type()
            .imports(engine)
            .map(|(name, _)| name.to_owned())
            .collect();
        let compiled = Arc::new(Compiled {
            pre: link(engine, &component)?,
            pooled: OnceLock::new(),
            digest,
            size: bytes.len(),
            imports,
        });
        *slot = Arc::downgrade(&compiled);
        Ok(compiled)
    }

    fn load_or_compile(
        &self,
        engine: &Engine,
        name: &str,
        bytes: &[u8],
        digest: &str,
    ) -> Result<Component, Unusable> {
        let key = Cache::key(engine, digest);
        if let Some(component) = self.load_cached(engine, &key) {
            return Ok(component);
        }
        module::require_wasm(bytes)?;
        if let Some(progress) = &self.progress {
            progress(name);
        }
        let cache = self.cache.as_ref();
        let _lock = cache.and_then(|cache| cache.lock(self.is_short_lived));
        // Another process may have compiled it while this one waited for the lock.
        if let Some(component) = self.load_cached(engine, &key) {
            return Ok(component);
        }
        let component = compile(engine, bytes)?;
        if let Some(cache) = &self.cache {
            cache.save(&key, &component);
        }
        Ok(component)
    }

    fn load_cached(&self, engine: &Engine, key: &str) -> Option<Component> {
        let cache = self.cache.as_ref()?;
        if self.is_short_lived {
            cache.map(engine, key)
        } else {
            cache.copy(engine, key)
        }
    }
}

/// Finds or makes the slot for a digest, and forgets the slots that are no longer used.
fn slot_for(digest: &str) -> Slot {
    let mut slots = IN_USE.lock();
    // A slot that another thread has may be locked for seconds, so that is tested first.
    slots.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().strong_count() > 0);
    Arc::clone(slots.entry(digest.to_owned()).or_default())
}

/// Compiles on threads of its own. Their stacks are known to be large enough, and a shared pool of
/// threads would hang after `fork`.
fn compile(engine: &Engine, bytes: &[u8]) -> Result<Component, Unusable> {
    let threads = rayon::ThreadPoolBuilder::new()
        .stack_size(COMPILER_STACK_BYTES)
        .build()
        .map_err(|error| cannot_compile(&error.to_string()))?;
    let or_lacking = |unusable| features::lacking(bytes).unwrap_or(unusable);
    let on_threads =
        || threads.install(|| compile_on_this_thread(engine, bytes).map_err(or_lacking));
    match catch_unwind(AssertUnwindSafe(on_threads)) {
        Ok(compiled) => compiled,
        Err(_panic) => Err(cannot_compile("the compiler failed")),
    }
}

fn compile_on_this_thread(engine: &Engine, bytes: &[u8]) -> Result<Component, Unusable> {
    let binary = module::as_component(bytes)?;
    Component::from_binary(engine, &binary).map_err(|error| cannot_compile(&format!("{error:#}")))
}

fn cannot_compile(reason: &str) -> Unusable {
    Unusable::new(format!("it cannot be compiled: {reason}"), COPY_AGAIN_HELP)
}
