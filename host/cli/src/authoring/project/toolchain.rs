//! Runs a language's own compiler.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::Language;
use crate::io::terminal;

const RUST_TARGET: &str = "wasm32-unknown-unknown";
const C_STACK_BYTES: usize = 256 << 10;

// How to install each compiler.
const INSTALL_RUST: &str = "see rustup's instructions for this system";
const INSTALL_PYTHON: &str = "pip install componentize-py";
const INSTALL_JS: &str = "npm install";
const INSTALL_GO: &str = "see Go's instructions for this system; it must be 1.24 or later";
const INSTALL_C: &str = "apt install clang lld wasi-libc libclang-rt-dev-wasm32 \
    (or set CLANG to the clang of a WASI SDK)";

/// How a compiler's run ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Compilation {
    Succeeded,
    /// The compiler has said why, on standard error.
    Failed,
}

/// Compiles the project in `folder` to the file `out`. Both paths are absolute.
///
/// An error means that the compiler could not be run, or left no file to be found.
pub(crate) fn build(language: Language, folder: &Path, out: &Path) -> Result<Compilation> {
    match language {
        Language::Cel | Language::Rego | Language::Cedar => Ok(Compilation::Succeeded),
        Language::Rust => build_rust(folder, out),
        Language::Python => build_python(folder, out),
        Language::Js => build_js(folder, out),
        Language::Ts => build_ts(folder, out),
        Language::Go => build_go(folder, out),
        Language::C => build_c(folder, out),
    }
}

fn build_python(folder: &Path, out: &Path) -> Result<Compilation> {
    let mut command = project_tool(&folder.join(".venv/bin"), "componentize-py");
    command
        .args(["--quiet", "-d", "wit", "-w", "policy"])
        .args(["componentize", "callward_policy._component"])
        .arg("-o")
        .arg(out);
    compile(command, folder, INSTALL_PYTHON)
}

fn build_js(folder: &Path, out: &Path) -> Result<Compilation> {
    let mut command = project_tool(&folder.join("node_modules/.bin"), "jco");
    command
        .args(["componentize", "callward-policy/component.js"])
        .args(["--bundle", "--cwd", ".", "--wit", "wit"])
        .args(["--bundle-config", "callward-policy/bundle.js"])
        .args(["--disable", "http", "fetch-event"])
        .arg("--out")
        .arg(out);
    compile(command, folder, INSTALL_JS)
}

/// The bundler only strips the types, so they are checked first.
fn build_ts(folder: &Path, out: &Path) -> Result<Compilation> {
    if folder.join("tsconfig.json").is_file() {
        let mut command = project_tool(&folder.join("node_modules/.bin"), "tsc");
        command.arg("--noEmit");
        if compile(command, folder, INSTALL_JS)? == Compilation::Failed {
            return Ok(Compilation::Failed);
        }
    }
    build_js(folder, out)
}

fn build_go(folder: &Path, out: &Path) -> Result<Compilation> {
    let mut command = Command::new("go");
    command
        .envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")])
        .args([
            "build",
            "-buildmode=c-shared",
            "-trimpath",
            "-buildvcs=false",
        ])
        // The SDK takes memory from the runtime by a function that is not exported.
        .arg("-ldflags=-s -w -checklinkname=0")
        .arg("-o")
        .arg(out);
    compile(command, folder, INSTALL_GO)
}

fn build_c(folder: &Path, out: &Path) -> Result<Compilation> {
    let mut command = overridable_tool("CLANG", "clang");
    command
        .args([c_target(), "-mexec-model=reactor"])
        .args(["-O2", "-Wall", "-Isdk", "-Wl,--strip-debug"])
        // With the stack first in memory, overflowing it traps and does not overwrite data.
        .arg("-Wl,--stack-first")
        .arg(format!("-Wl,-z,stack-size={C_STACK_BYTES}"))
        .args(c_sources(folder)?)
        .arg("-o")
        .arg(out);
    let compilation = compile(command, folder, INSTALL_C)?;
    if compilation == Compilation::Failed {
        terminal::note(format_args!(
            "If a header, a library or the linker is missing: {INSTALL_C}"
        ));
    }
    Ok(compilation)
}

/// A current WASI SDK has its C library only under the target's new name, and Debian 12 only under
/// the old one.
fn c_target() -> &'static str {
    let target = "--target=wasm32-wasip1";
    let mut clang = overridable_tool("CLANG", "clang");
    let found = clang
        .args([target, "-print-file-name=crt1-reactor.o"])
        .output();
    match found {
        Ok(found) if Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute() => {
            target
        }
        _ => "--target=wasm32-wasi",
    }
}

/// Every C file of the project and of its SDK, but for the tests.
fn c_sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let own = fs::read_dir(folder)?;
    let sdk = fs::read_dir(folder.join("sdk")).context("The project has no sdk folder")?;
    let mut sources = Vec::new();
    for entry in own.chain(sdk) {
        let entry = entry?;
        let path = entry.path();
        let is_test = entry.file_name().to_string_lossy().starts_with("test");
        if path.extension() == Some("c".as_ref()) && !is_test {
            sources.push(path);
        }
    }
    sources.sort();
    Ok(sources)
}

fn build_rust(folder: &Path, out: &Path) -> Result<Compilation> {
    ensure_rust_target(folder)?;
    let output = Command::new("cargo")
        .args(["build", "--release", "--target", RUST_TARGET])
        .args(["--message-format", "json-render-diagnostics"])
        .current_dir(folder)
        .stderr(Stdio::inherit())
        .output()
        .context("Cannot run cargo")?;
    if !output.status.success() {
        return Ok(Compilation::Failed);
    }
    let module = last_wasm_file(&output.stdout).context(
        r#"Cargo made no .wasm file. Put crate-type = ["cdylib"] under [lib] in Cargo.toml."#,
    )?;
    fs::copy(module, out)?;
    Ok(Compilation::Succeeded)
}

/// Fails with help if Rust has no standard library for WebAssembly.
fn ensure_rust_target(folder: &Path) -> Result<()> {
    let mut rustc = overridable_tool("RUSTC", "rustc");
    rustc
        .args(["--print", "target-libdir", "--target", RUST_TARGET])
        .current_dir(folder);
    let output = rustc
        .output()
        .map_err(|error| cannot_run(&rustc, &error, INSTALL_RUST))?;
    let libraries = String::from_utf8_lossy(&output.stdout);
    ensure!(
        Path::new(libraries.trim()).is_dir(),
        "Rust cannot build for WebAssembly yet.\nTo install that: rustup target add {RUST_TARGET}"
    );
    Ok(())
}

/// One of the JSON messages that cargo writes. Only those about an artifact name files.
#[derive(Deserialize)]
struct CargoMessage {
    #[serde(default)]
    filenames: Vec<String>,
}

/// The last `.wasm` file in cargo's messages. A project is built after its dependencies.
fn last_wasm_file(messages: &[u8]) -> Option<String> {
    serde_json::Deserializer::from_slice(messages)
        .into_iter::<CargoMessage>()
        .map_while(Result::ok)
        .flat_map(|message| message.filenames)
        .filter(|file| file.ends_with(".wasm"))
        .last()
}

/// The project's own copy of a tool, in the folder `bin`, or else the one on the path.
fn project_tool(bin: &Path, name: &str) -> Command {
    let own_copy = bin.join(name);
    if own_copy.is_file() {
        Command::new(own_copy)
    } else {
        Command::new(name)
    }
}

/// The tool that an environment variable names, or else the one on the path.
fn overridable_tool(variable: &str, name: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or_else(|| name.into()))
}

/// Runs a compiler in the project's folder, with all that it prints going to standard error.
fn compile(mut command: Command, folder: &Path, how_to_install: &str) -> Result<Compilation> {
    match command.current_dir(folder).stdout(io::stderr()).status() {
        Ok(status) if status.success() => Ok(Compilation::Succeeded),
        Ok(_) => Ok(Compilation::Failed),
        Err(error) => Err(cannot_run(&command, &error, how_to_install)),
    }
}

fn cannot_run(command: &Command, error: &io::Error, how_to_install: &str) -> anyhow::Error {
    let program = command.get_program().display();
    anyhow!("Cannot run {program}: {error}.\nTo install it: {how_to_install}")
}
