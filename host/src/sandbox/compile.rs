//! Turns a Wasm file into a component that is checked and linked, compiling it at most once.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use super::bindings::PolicyPre;
use super::cache::Cache;
use super::instance::Guest;
use super::{Builtin, engine, imports, module, wasi};
use crate::fault::shorten;

const EXPORT: &str = "callward:policy/guard@";
pub(super) const HOW_TO_BUILD: &str =
    "start from `callward new NAME --lang LANG`, and build with `callward build`";

/// Told the name of each component that is about to be compiled, which takes seconds.
pub(crate) type Progress = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Compiled {
    pub(super) pre: PolicyPre<Guest>,
    /// The same on the pooling engine, if it fits there. It is made for the first policy with fresh instances.
    pub(super) pooled: OnceLock<Option<PolicyPre<Guest>>>,
    /// The SHA-256 of the file.
    pub(crate) digest: String,
    pub(crate) size: usize,
    pub(crate) imports: Vec<String>,
}

impl Compiled {
    pub(super) fn add_to_pool(&self) {
        self.pooled.get_or_init(|| {
            let (engine, code) = (
                engine::pooling()?,
                self.pre.instance_pre().component().serialize().ok()?,
            );
            // SAFETY: these bytes are what `serialize` has just given.
            #[allow(unsafe_code)]
            let component = unsafe { Component::deserialize(engine, code) }.ok()?;
            link(engine, &component).ok()
        });
    }
}

/// Why a file cannot be a policy.
pub(crate) struct Unusable {
    pub(crate) message: String,
    pub(crate) help: String,
}

impl Unusable {
    pub(super) fn new(message: impl Into<String>, help: &str) -> Self {
        Self {
            message: shorten(message.into(), 600),
            help: help.to_owned(),
        }
    }
}

pub(crate) struct Compiler {
    cache: Option<Cache>,
    progress: Option<Progress>,
    /// See [`HostBuilder::short_lived`](crate::HostBuilder::short_lived).
    pub(crate) is_short_lived: bool,
}

/// What this process has compiled and still uses, by digest. A slot is locked while it is filled.
static IN_USE: LazyLock<Mutex<HashMap<String, Slot>>> = LazyLock::new(Mutex::default);
type Slot = Arc<Mutex<Weak<Compiled>>>;

/// Built-ins are kept for good, so that editing a rule never compiles anything.
static BUILTINS: Mutex<Vec<(&str, Arc<Compiled>)>> = Mutex::new(Vec::new());

impl Compiler {
    pub(crate) fn new(
        cache: Option<&Path>,
        policies: Option<&Path>,
        progress: Option<Progress>,
    ) -> Self {
        Self {
            cache: cache.and_then(|folder| Cache::open(folder, policies)),
            progress,
            is_short_lived: false,
        }
    }

    pub(crate) fn short_lived(self, is_short_lived: bool) -> Self {
        Self {
            is_short_lived,
            ..self
        }
    }

    pub(crate) fn builtin(&self, builtin: &'static Builtin) -> Result<Arc<Compiled>, Unusable> {
        if let Some((_, compiled)) = BUILTINS
            .lock()
            .iter()
            .find(|(name, _)| *name == builtin.name)
        {
            return Ok(Arc::clone(compiled));
        }
        let compiled = self.file(
            &format!("the built-in {}", builtin.name),
            builtin.bytes,
            builtin.digest().to_owned(),
        )?;
        BUILTINS.lock().push((builtin.name, Arc::clone(&compiled)));
        Ok(compiled)
    }

    pub(crate) fn digest(bytes: &[u8]) -> String {
        hex::encode(Sha256::digest(bytes))
    }

    pub(crate) fn file(
        &self,
        name: &str,
        bytes: &[u8],
        digest: String,
    ) -> Result<Arc<Compiled>, Unusable> {
        let slot = {
            let mut in_use = IN_USE.lock();
            in_use.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().strong_count() > 0);
            Arc::clone(in_use.entry(digest.clone()).or_default())
        };
        let mut slot = slot.lock();
        if let Some(compiled) = slot.upgrade() {
            return Ok(compiled);
        }
        let engine = engine::engine()
            .map_err(|message| Unusable::new(message, "see wasmtime's supported platforms"))?;
        let component = self.component(engine, name, bytes, &digest)?;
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

    fn component(
        &self,
        engine: &Engine,
        name: &str,
        bytes: &[u8],
        digest: &str,
    ) -> Result<Component, Unusable> {
        let key = Cache::key(engine, digest);
        let load = if self.is_short_lived {
            Cache::map
        } else {
            Cache::copy
        };
        let cached = || load(self.cache.as_ref()?, engine, &key);
        if let Some(component) = cached() {
            return Ok(component);
        }
        module::require_wasm(bytes)?;
        if let Some(progress) = &self.progress {
            progress(name);
        }
        let _lock = self.cache.as_ref().and_then(Cache::lock);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let component = compile(engine, bytes)?;
        self.cache
            .iter()
            .for_each(|cache| cache.save(&key, &component));
        Ok(component)
    }
}

/// Compiles on threads of its own: their stacks are large enough, and a shared pool would hang after `fork`.
fn compile(engine: &Engine, bytes: &[u8]) -> Result<Component, Unusable> {
    let invalid = |why: String| {
        Unusable::new(
            format!("it cannot be compiled: {why}"),
            "if it was being copied, copy it again",
        )
    };
    let threads = rayon::ThreadPoolBuilder::new()
        .stack_size(16 << 20)
        .build()
        .map_err(|error| invalid(error.to_string()))?;
    let compile = || {
        Component::from_binary(engine, &module::as_component(bytes)?)
            .map_err(|error| invalid(format!("{error:#}")))
    };
    catch_unwind(AssertUnwindSafe(|| threads.install(compile)))
        .unwrap_or_else(|_| Err(invalid("the compiler failed".to_owned())))
}

fn link(engine: &Engine, component: &Component) -> Result<PolicyPre<Guest>, Unusable> {
    let shape = component.component_type();
    let exports: Vec<_> = shape.exports(engine).map(|(name, _)| name).collect();
    match exports.iter().find_map(|name| name.strip_prefix(EXPORT)) {
        Some(version) if version.starts_with("1.") => {}
        Some(version) => {
            let message =
                format!("it was built for callward:policy@{version}, and this host runs version 1");
            return Err(Unusable::new(
                message,
                "upgrade callward, or build the policy against this release's WIT",
            ));
        }
        None => {
            let exports = if exports.is_empty() {
                "nothing".to_owned()
            } else {
                exports.join(", ")
            };
            let message = format!(
                "it is a component of another world: it exports {exports}, and not {EXPORT}1.1.0"
            );
            return Err(Unusable::new(message, HOW_TO_BUILD));
        }
    }
    let offered = |name: &str| {
        ["callward:policy/host@1.", "callward:policy/types@1."]
            .iter()
            .any(|ours| name.starts_with(ours))
            || wasi::offers(name)
    };
    if let Some((name, _)) = shape.imports(engine).find(|(name, _)| !offered(name)) {
        let help =
            "a policy may import callward:policy/host, and WASI 0.2, which here gives no authority";
        return Err(Unusable::new(
            format!("it imports `{name}`, which callward does not offer"),
            help,
        ));
    }
    let link = || {
        let mut linker = Linker::new(engine);
        imports::add(&mut linker)?;
        wasi::add(&mut linker, component)?;
        PolicyPre::new(linker.instantiate_pre(component)?)
    };
    link().map_err(|error| {
        let help = "it may need a later callward; if not, build it against this release's WIT";
        Unusable::new(
            format!("it does not fit the world callward:policy@1.1.0: {error:#}"),
            help,
        )
    })
}
