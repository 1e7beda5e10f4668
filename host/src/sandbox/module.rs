//! Tells what a `.wasm` file is, and makes a component of a core module.

use std::borrow::Cow;

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding};

use super::compile::{HOW_TO_BUILD, Unusable};

const WIT: &str = include_str!("../../wit/policy.wit");

/// Refuses a file that is not binary WebAssembly, saying what it seems to be.
pub(super) fn require_wasm(bytes: &[u8]) -> Result<(), Unusable> {
    let (what, help) = match bytes.trim_ascii_start() {
        _ if bytes.starts_with(b"\0asm") => return Ok(()),
        [] => ("it is empty", "if it was being copied, copy it again"),
        [b'(' | b';', ..] => (
            "it is WebAssembly text",
            "convert it with `wasm-tools parse`",
        ),
        [b'<', ..] => (
            "it is a web page",
            "download the file itself, not the page about it",
        ),
        [0x1f, 0x8b, ..] | [b'P', b'K', ..] => ("it is an archive", "unpack it"),
        [0x7f, b'E', b'L', b'F', ..] | [b'M', b'Z', ..] | [0xcf, 0xfa, ..] => {
            ("it is native code", HOW_TO_BUILD)
        }
        text if text.starts_with(b"version https://git-lfs") => {
            ("it is a Git LFS pointer", "run `git lfs pull`")
        }
        _ => ("it does not start as Wasm does", HOW_TO_BUILD),
    };
    Err(Unusable::new(
        format!("this is not a WebAssembly binary: {what}"),
        help,
    ))
}

#[derive(Default)]
struct Outline<'a> {
    exports: Vec<&'a str>,
    imports: Vec<&'a str>,
    has_types: bool,
}

pub(super) fn as_component(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Unusable> {
    if !Parser::is_core_wasm(bytes) {
        return Ok(Cow::Borrowed(bytes));
    }
    let outline = outline(bytes).map_err(|error| {
        Unusable::new(
            format!("it is damaged: {error}"),
            "if it was being copied, copy it again",
        )
    })?;
    if !outline
        .exports
        .iter()
        .any(|name| name.contains("callward:policy/guard"))
    {
        return Err(Unusable::new(
            format!("it is {}, and not a callward policy", outline.kind()),
            HOW_TO_BUILD,
        ));
    }
    encode(bytes, &outline).map(Cow::Owned).map_err(|error| {
        Unusable::new(
            format!(
                "it is a core module that does not fit the world callward:policy@1.1.0: {error}"
            ),
            HOW_TO_BUILD,
        )
    })
}

fn encode(bytes: &[u8], outline: &Outline) -> Result<Vec<u8>, String> {
    let explain = |error| format!("{error:#}");
    let mut module = bytes.to_vec();
    // `wasm-opt` and `strip` remove the section that says which world it was built against.
    if !outline.has_types {
        let mut resolve = wit_parser::Resolve::new();
        // A module's exports name the version that it was built against, and each minor version only adds functions.
        let is_first = outline
            .exports
            .iter()
            .any(|name| name.contains("callward:policy/guard@1.0.0"));
        let wit = if is_first {
            WIT.replace("policy@1.1.0", "policy@1.0.0")
        } else {
            WIT.to_owned()
        };
        let package = resolve.push_str("policy.wit", &wit).map_err(explain)?;
        let world = resolve
            .select_world(&[package], Some("policy"))
            .map_err(explain)?;
        wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)
            .map_err(explain)?;
    }
    let mut encoder = ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .map_err(explain)?;
    if outline
        .imports
        .contains(&WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME)
    {
        encoder = encoder
            .adapter(
                WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME,
                WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
            )
            .map_err(explain)?;
    }
    encoder.encode().map_err(explain)
}

fn outline(bytes: &[u8]) -> wasmparser::Result<Outline<'_>> {
    let mut outline = Outline::default();
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::ExportSection(exports) => {
                outline.exports = exports
                    .into_iter()
                    .map(|export| Ok(export?.name))
                    .collect::<wasmparser::Result<_>>()?;
            }
            Payload::ImportSection(imports) => {
                outline.imports = imports
                    .into_imports()
                    .map(|import| Ok(import?.module))
                    .collect::<wasmparser::Result<_>>()?;
            }
            Payload::CustomSection(section) if section.name().starts_with("component-type") => {
                outline.has_types = true
            }
            _ => {}
        }
    }
    Ok(outline)
}

impl Outline<'_> {
    fn kind(&self) -> &'static str {
        const SIGNS: &[(&str, &str)] = &[
            ("opa_", "a Rego policy compiled by OPA"),
            ("__guest_call", "a waPC module, such as a Kubewarden policy"),
            ("proxy_abi_version", "a proxy-wasm filter"),
            ("extism:", "an Extism plug-in"),
            ("__wbindgen", "a wasm-bindgen module, made for a browser"),
            ("emscripten_", "an Emscripten module"),
            ("_start", "a WASI command, made to run as a program"),
        ];
        let has = |sign: &str| {
            self.exports
                .iter()
                .chain(&self.imports)
                .any(|name| name.starts_with(sign))
        };
        SIGNS.iter().find(|(sign, _)| has(sign)).map_or(
            "a core module that was not built against callward's WIT",
            |found| found.1,
        )
    }
}
