//! Turns a Wasm file into a component that is checked and linked, compiling it at most once.
//!
//! Its code is looked for among what this process already uses, and then in the [`Cache`].

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use super::cache::Cache;
use super::errors::Unusable;
use super::template::Template;
use super::translate::{self, Translated};
use super::{Builtin, engine, link, module};

/// The note of a cached component that has been split, and so has a blank image with the same key.
const IS_SPLIT: &[u8] = b"split";

/// What this process has compiled and still uses, by its key in the cache.
static IN_USE: LazyLock<Mutex<HashMap<String, Slot>>> = LazyLock::new(Mutex::default);

/// A slot is locked while it is filled, so a second thread that wants the same file waits for it.
type Slot = Arc<Mutex<Weak<Compiled>>>;

/// The built-ins, by name. They are kept for good, so that editing a rule never compiles anything.
static BUILTINS: LazyLock<Mutex<HashMap<&str, Arc<Compiled>>>> = LazyLock::new(Mutex::default);

/// A component that is ready to be instantiated, with its blank image.
pub(crate) struct Compiled {
    pub(super) template: Template,
    /// The same on the pooling engine. It is set for the first policy that has fresh instances, and
    /// holds `None` if the component cannot run there.
    pooled: OnceLock<Option<Template>>,
    /// The SHA-256 of the file.
    pub(super) digest: String,
    /// The size of the file, in bytes.
    pub(super) size: usize,
}

impl Compiled {
    pub(super) fn on_pooling_engine(&self) -> Option<&Template> {
        let pooled = self
            .pooled
            .get_or_init(|| self.template.on_pooling_engine());
        pooled.as_ref()
    }

    pub(super) fn imports(&self) -> Vec<String> {
        link::own_imports(self.template.code(), self.template.image.is_some())
    }
}

/// A component's file.
#[derive(Clone, Copy)]
pub(crate) enum Wasm<'a> {
    Builtin(&'static Builtin),
    File {
        /// What to call it while it is compiled.
        name: &'a str,
        bytes: &'a [u8],
        /// The SHA-256 of the bytes.
        digest: &'a str,
    },
}

impl<'a> Wasm<'a> {
    pub(crate) fn digest(self) -> &'a str {
        match self {
            Self::Builtin(builtin) => builtin.digest(),
            Self::File { digest, .. } => digest,
        }
    }

    fn bytes(self) -> &'a [u8] {
        match self {
            Self::Builtin(builtin) => builtin.bytes,
            Self::File { bytes, .. } => bytes,
        }
    }

    fn name(self) -> String {
        match self {
            Self::Builtin(builtin) => format!("the built-in {}", builtin.name),
            Self::File { name, .. } => format!("{name}.wasm"),
        }
    }
}

/// How a host compiles. Each field is set by the method of
/// [`HostBuilder`](crate::HostBuilder) that it names.
#[derive(Clone, Default)]
pub(crate) struct Compiling {
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) short_lived: bool,
    pub(crate) on_compile: Option<OnCompile>,
    pub(crate) unoptimized_if_cold: Option<Arc<dyn Fn() + Send + Sync>>,
}

type OnCompile = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Compiler {
    pub(crate) options: Compiling,
    pub(super) cache: Option<Cache>,
    /// The code that has been loaded without its blank image, by digest.
    bare: RefCell<HashMap<String, Component>>,
}

impl Compiler {
    /// The cache is not used if it is inside one of `policies`, or cannot be trusted.
    pub(crate) fn new(options: Compiling, policies: &[&PathBuf]) -> Self {
        let folder = options.cache_dir.as_deref();
        Self {
            cache: folder.and_then(|folder| Cache::open(folder, policies, options.short_lived)),
            options,
            bare: RefCell::default(),
        }
    }

    /// The SHA-256 of some bytes, in hexadecimal.
    pub(crate) fn digest(bytes: &[u8]) -> String {
        hex::encode(Sha256::digest(bytes))
    }

    pub(crate) fn compile(&self, wasm: Wasm) -> Result<Arc<Compiled>, Unusable> {
        if let Wasm::Builtin(builtin) = wasm
            && let Some(compiled) = BUILTINS.lock().get(builtin.name)
        {
            return Ok(Arc::clone(compiled));
        }
        let engine = engine::engine()
            .map_err(|message| Unusable::new(message, "see wasmtime's supported platforms"))?;
        if let Some(on_cold) = &self.options.unoptimized_if_cold
            && !self.has_at_hand(engine, wasm)
        {
            if self.cache.as_ref().is_some_and(Cache::is_writable) {
                on_cold();
            }
            if let (Wasm::Builtin(_), Some(quick)) = (wasm, engine::unoptimized())
                && let Ok(compiled) = self.compile_on(quick, wasm, translate::whole)
            {
                return Ok(compiled);
            }
        }
        let compiled = self.compile_on(engine, wasm, translate::split_if_possible)?;
        if let Wasm::Builtin(builtin) = wasm {
            BUILTINS.lock().insert(builtin.name, Arc::clone(&compiled));
        }
        Ok(compiled)
    }

    /// Whether it is in use or in the cache, and so needs no compiling.
    fn has_at_hand(&self, engine: &Engine, wasm: Wasm) -> bool {
        let key = Cache::key(engine, wasm.digest());
        slot_for(&key).lock().strong_count() > 0 || self.load_cached(engine, &key).is_some()
    }

    fn compile_on(
        &self,
        engine: &Engine,
        wasm: Wasm,
        translate: fn(&Engine, &[u8]) -> Result<Translated, Unusable>,
    ) -> Result<Arc<Compiled>, Unusable> {
        let key = Cache::key(engine, wasm.digest());
        let slot = slot_for(&key);
        let mut slot = slot.lock();
        if let Some(compiled) = slot.upgrade() {
            return Ok(compiled);
        }
        let Translated { code, blank } = match self.load_cached(engine, &key) {
            Some(cached) => cached,
            None => self.fill_cache(engine, &key, wasm, || translate(engine, wasm.bytes()))?,
        };
        let compiled = Arc::new(Compiled {
            template: Template::new(&code, blank)?,
            pooled: OnceLock::new(),
            digest: wasm.digest().to_owned(),
            size: wasm.bytes().len(),
        });
        *slot = Arc::downgrade(&compiled);
        Ok(compiled)
    }

    fn fill_cache(
        &self,
        engine: &Engine,
        key: &str,
        wasm: Wasm,
        translate: impl FnOnce() -> Result<Translated, Unusable>,
    ) -> Result<Translated, Unusable> {
        module::require_wasm(wasm.bytes())?;
        if let Some(tell) = &self.options.on_compile {
            tell(&wasm.name());
        }
        let Some(cache) = &self.cache else {
            return translate();
        };
        let _lock = cache.lock(key, || self.load_cached(engine, key).is_some());
        // Another process may have compiled it while this one waited.
        if let Some(cached) = self.load_cached(engine, key) {
            return Ok(cached);
        }
        let translated = translate()?;
        match &translated.blank {
            Some(blank) => {
                cache.save(key, blank, &[]);
                cache.save(key, &translated.code, IS_SPLIT);
            }
            None => cache.save(key, &translated.code, &[]),
        }
        Ok(translated)
    }

    fn load_cached(&self, engine: &Engine, key: &str) -> Option<Translated> {
        let cache = self.cache.as_ref()?;
        let (code, note) = cache.load(engine, key)?;
        let mut blank = None;
        if note == IS_SPLIT {
            blank = Some(cache.load::<Module>(engine, key)?.0);
        }
        Some(Translated { code, blank })
    }

    /// A component's code from the cache, for use with an image that was saved.
    pub(super) fn cached_code(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let mut bare = self.bare.borrow_mut();
        if !bare.contains_key(digest) {
            let key = Cache::key(engine, digest);
            let (code, _) = self.cache.as_ref()?.load(engine, &key)?;
            bare.insert(digest.to_owned(), code);
        }
        bare.get(digest).cloned()
    }

    /// Reads a note that an earlier process left under this digest.
    pub(crate) fn load_note(&self, digest: &str) -> Option<Vec<u8>> {
        let key = Cache::key(engine::engine().ok()?, digest);
        self.cache.as_ref()?.load_note(&key)
    }

    pub(crate) fn save_note(&self, digest: &str, note: &[u8]) {
        if let (Some(cache), Ok(engine)) = (&self.cache, engine::engine()) {
            cache.save_note(&Cache::key(engine, digest), note);
        }
    }
}

/// Finds or makes the slot for a key, and forgets the slots that are no longer used.
fn slot_for(key: &str) -> Slot {
    let mut slots = IN_USE.lock();
    // A slot that another thread has may be locked for seconds, so that is tested first.
    slots.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().strong_count() > 0);
    Arc::clone(slots.entry(key.to_owned()).or_default())
}
