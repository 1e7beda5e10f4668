//! Tells what a `.wasm` file is, and makes a component of a core module.

use std::borrow::Cow;
use std::fmt::Display;

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as WASI_P1_MODULE,
    WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as WASI_P1_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding};

use super::errors::{BUILD_HELP, COPY_AGAIN_HELP, Unusable};

const WIT: &str = include_str!("../../wit/policy.wit");

// How files of various kinds start.
const WASM_MAGIC: &[u8] = b"\0asm";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK";
const ELF_MAGIC: &[u8] = b"\x7fELF";
const WINDOWS_EXECUTABLE_MAGIC: &[u8] = b"MZ";
const MACH_O_MAGIC: &[u8] = b"\xcf\xfa";
const GIT_LFS_MAGIC: &[u8] = b"version https://git-lfs";

/// A kind of file that may be saved under a `.wasm` name by mistake.
struct Lookalike {
    /// It starts with one of these, after any white space.
    prefixes: &'static [&'static [u8]],
    description: &'static str,
    help: &'static str,
}

const LOOKALIKES: &[Lookalike] = &[
    Lookalike {
        prefixes: &[b"(", b";"],
        description: "it is WebAssembly text",
        help: "convert it with `wasm-tools parse`",
    },
    Lookalike {
        prefixes: &[b"<"],
        description: "it is a web page",
        help: "download the file itself, not the page about it",
    },
    Lookalike {
        prefixes: &[GZIP_MAGIC, ZIP_MAGIC],
        description: "it is an archive",
        help: "unpack it",
    },
    Lookalike {
        prefixes: &[ELF_MAGIC, WINDOWS_EXECUTABLE_MAGIC, MACH_O_MAGIC],
        description: "it is native code",
        help: BUILD_HELP,
    },
    Lookalike {
        prefixes: &[GIT_LFS_MAGIC],
        description: "it is a Git LFS pointer",
        help: "run `git lfs pull`",
    },
];

/// Core modules that were made for other hosts: how the name of an export or an imported module
/// starts, and what that shows the module to be. The first match wins.
const FOREIGN_MODULES: &[(&str, &str)] = &[
    ("opa_", "a Rego policy compiled by OPA"),
    ("__guest_call", "a waPC module, such as a Kubewarden policy"),
    ("proxy_abi_version", "a proxy-wasm filter"),
    ("extism:", "an Extism plug-in"),
    ("__wbindgen", "a wasm-bindgen module, made for a browser"),
    ("emscripten_", "an Emscripten module"),
    ("_start", "a WASI command, made to run as a program"),
];

/// Refuses a file that is not binary WebAssembly, saying what it seems to be.
pub(super) fn require_wasm(bytes: &[u8]) -> Result<(), Unusable> {
    if bytes.starts_with(WASM_MAGIC) {
        return Ok(());
    }
    let content = bytes.trim_ascii_start();
    if content.is_empty() {
        return Err(not_wasm("it is empty", COPY_AGAIN_HELP));
    }
    for kind in LOOKALIKES {
        if kind.prefixes.iter().any(|start| content.starts_with(start)) {
            return Err(not_wasm(kind.description, kind.help));
        }
    }
    Err(not_wasm("it does not start as Wasm does", BUILD_HELP))
}

fn not_wasm(description: &str, help: &str) -> Unusable {
    let message = format!("this is not a WebAssembly binary: {description}");
    Unusable::new(message, help)
}

/// Returns a component as it is, and wraps a core module in one.
pub(super) fn as_component(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Unusable> {
    if !Parser::is_core_wasm(bytes) {
        return Ok(Cow::Borrowed(bytes));
    }
    let outline = Outline::parse(bytes)
        .map_err(|error| Unusable::new(format!("it is damaged: {error}"), COPY_AGAIN_HELP))?;
    if !outline.exports_from("callward:policy/guard") {
        let message = format!("it is {}, and not a callward policy", outline.kind());
        return Err(Unusable::new(message, BUILD_HELP));
    }
    wrap_in_component(bytes, &outline).map(Cow::Owned)
}

fn wrap_in_component(bytes: &[u8], outline: &Outline) -> Result<Vec<u8>, Unusable> {
    let mut module = bytes.to_vec();
    // `wasm-opt` and `strip` remove the section that says which world it was built against.
    if !outline.has_world {
        embed_world(&mut module, outline)?;
    }
    let mut encoder = ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .map_err(does_not_fit)?;
    if outline.imported_modules.contains(&WASI_P1_MODULE) {
        encoder = encoder
            .adapter(WASI_P1_MODULE, WASI_P1_ADAPTER)
            .map_err(does_not_fit)?;
    }
    encoder.encode().map_err(does_not_fit)
}

fn embed_world(module: &mut Vec<u8>, outline: &Outline) -> Result<(), Unusable> {
    // A module's exports name the version that it was built against. A minor version only adds
    // functions, so today's WIT under the older number fits it.
    let wit = if outline.exports_from("callward:policy/guard@1.0.0") {
        WIT.replace("policy@1.1.0", "policy@1.0.0")
    } else {
        WIT.to_owned()
    };
    let mut resolve = wit_parser::Resolve::new();
    let package = resolve.push_str("policy.wit", &wit).map_err(does_not_fit)?;
    let world = resolve
        .select_world(&[package], Some("policy"))
        .map_err(does_not_fit)?;
    wit_component::embed_component_metadata(module, &resolve, world, StringEncoding::UTF8)
        .map_err(does_not_fit)
}

fn does_not_fit(error: impl Display) -> Unusable {
    let message =
        format!("it is a core module that does not fit the world callward:policy@1.1.0: {error:#}");
    Unusable::new(message, BUILD_HELP)
}

/// The names in a core module, which show what it was built for.
#[derive(Default)]
struct Outline<'a> {
    exports: Vec<&'a str>,
    imported_modules: Vec<&'a str>,
    /// Whether it has the custom section that holds its WIT world.
    has_world: bool,
}

impl<'a> Outline<'a> {
    fn parse(bytes: &'a [u8]) -> wasmparser::Result<Self> {
        let mut outline = Self::default();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::ExportSection(exports) => {
                    for export in exports {
                        outline.exports.push(export?.name);
                    }
                }
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        outline.imported_modules.push(import?.module);
                    }
                }
                Payload::CustomSection(section) if section.name().starts_with("component-type") => {
                    outline.has_world = true;
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    /// Whether it exports a function of this interface.
    fn exports_from(&self, interface: &str) -> bool {
        self.exports.iter().any(|name| name.contains(interface))
    }

    /// What a module that is no policy seems to be.
    fn kind(&self) -> &'static str {
        for (prefix, kind) in FOREIGN_MODULES {
            let mut names = self.exports.iter().chain(&self.imported_modules);
            if names.any(|name| name.starts_with(prefix)) {
                return kind;
            }
        }
        "a core module that was not built against callward's WIT"
    }
}
