//! Runs wasmtime's compiler.

use std::panic::{AssertUnwindSafe, catch_unwind};

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use super::errors::{COPY_AGAIN_HELP, Unusable};
use super::{features, image, module};

const COMPILER_STACK_BYTES: usize = 16 << 20;
/// To rayon, this means one thread for each core.
const ALL_CORES: usize = 0;

/// A component's native code.
pub(super) struct Translated {
    pub(super) code: Component,
    /// `None` if the component was not [split](image).
    pub(super) blank: Option<Module>,
}

/// Compiles a file so that its instances can start from images, or else as it is.
pub(super) fn split_if_possible(engine: &Engine, bytes: &[u8]) -> Result<Translated, Unusable> {
    from_file(bytes, |binary| {
        if let Some(split) = image::split(binary)
            && let Ok(code) = Component::from_binary(engine, &split.component)
            && let Ok(blank) = Module::from_binary(engine, &split.blank)
        {
            let blank = Some(blank);
            return Ok(Translated { code, blank });
        }
        as_it_is(engine, binary)
    })
}

/// Compiles a file as it is.
pub(super) fn whole(engine: &Engine, bytes: &[u8]) -> Result<Translated, Unusable> {
    from_file(bytes, |binary| as_it_is(engine, binary))
}

/// Compiles an image, which takes a few milliseconds.
pub(super) fn image(engine: &Engine, bytes: &[u8]) -> Option<Module> {
    on_own_threads(1, || Module::from_binary(engine, bytes).ok()).ok()?
}

fn as_it_is(engine: &Engine, binary: &[u8]) -> Result<Translated, Unusable> {
    match Component::from_binary(engine, binary) {
        Ok(code) => Ok(Translated { code, blank: None }),
        Err(error) => Err(cannot_compile(&format!("{error:#}"))),
    }
}

fn from_file(
    bytes: &[u8],
    compile: impl FnOnce(&[u8]) -> Result<Translated, Unusable> + Send,
) -> Result<Translated, Unusable> {
    on_own_threads(ALL_CORES, || {
        let compiled = module::as_component(bytes).and_then(|binary| compile(&binary));
        compiled.map_err(|unusable| features::lacking(bytes).unwrap_or(unusable))
    })?
}

/// Their stacks are known to be large enough, and a shared pool of threads would hang after `fork`.
fn on_own_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> Result<T, Unusable> {
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(count)
        .stack_size(COMPILER_STACK_BYTES)
        .build()
        .map_err(|error| cannot_compile(&error.to_string()))?;
    catch_unwind(AssertUnwindSafe(|| threads.install(work)))
        .map_err(|_panic| cannot_compile("the compiler failed"))
}

fn cannot_compile(reason: &str) -> Unusable {
    Unusable::new(format!("it cannot be compiled: {reason}"), COPY_AGAIN_HELP)
}
