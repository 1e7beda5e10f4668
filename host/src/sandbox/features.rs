//! Names the WebAssembly features that a file needs and that the engine has off.

use wasmparser::{Validator, WasmFeatures};

use super::errors::Unusable;

const HELP: &str = "build it without that; docs/wit.md lists the features that a policy may use";

/// Each feature that is off and that a toolchain may use, by the name that its users know.
const FEATURES_OFF: &[(WasmFeatures, &str)] = &[
    (
        WasmFeatures::EXCEPTIONS.union(WasmFeatures::LEGACY_EXCEPTIONS),
        "exceptions",
    ),
    (WasmFeatures::GC, "garbage collection (WasmGC)"),
    (WasmFeatures::THREADS, "threads and atomics"),
    (WasmFeatures::MEMORY64, "64-bit memory (memory64)"),
    (WasmFeatures::RELAXED_SIMD, "relaxed SIMD"),
    (WasmFeatures::STACK_SWITCHING, "stack switching"),
    (WasmFeatures::WIDE_ARITHMETIC, "wide arithmetic"),
    (WasmFeatures::CUSTOM_PAGE_SIZES, "custom page sizes"),
    (
        WasmFeatures::CM_ASYNC,
        "async components (`stream` and `future`)",
    ),
];

/// Why a file that did not compile cannot run here, if it is sound and only needs such a feature.
pub(super) fn lacking(bytes: &[u8]) -> Option<Unusable> {
    let is_valid_without = |off: WasmFeatures| {
        let mut validator = Validator::new_with_features(WasmFeatures::all().difference(off));
        validator.validate_all(bytes).is_ok()
    };
    if !is_valid_without(WasmFeatures::empty()) {
        return None;
    }
    let mut needed = Vec::new();
    for &(feature, name) in FEATURES_OFF {
        if !is_valid_without(feature) {
            needed.push(name);
        }
    }
    // Exceptions and WasmGC need these types too, and are the better names for what to turn off.
    if needed.is_empty() && !is_valid_without(WasmFeatures::GC_TYPES) {
        needed.push("`externref`");
    }
    if needed.is_empty() {
        return None;
    }
    let message = format!(
        "it needs a WebAssembly feature that is off in callward: {}",
        needed.join(", ")
    );
    Some(Unusable::new(message, HELP))
}
