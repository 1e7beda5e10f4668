//! Runs a language's own compiler.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::Language;

const RUST_TARGET: &str = "wasm32-unknown-unknown";

/// Compiles the project in `folder` to `out`. Both are absolute. Returns whether the compiler succeeded.
pub(crate) fn build(language: Language, folder: &Path, out: &Path) -> Result<bool> {
    let mut command;
    let install = match language {
        Language::Cel => return Ok(true),
        Language::Rust => return rust(folder, out),
        Language::Python => {
            command = tool(folder, ".venv/bin", "componentize-py");
            command.args([
                "--quiet",
                "-d",
                "wit",
                "-w",
                "policy",
                "componentize",
                "callward_policy._component",
                "-o",
            ]);
            "pip install componentize-py"
        }
        Language::Js => {
            command = tool(folder, "node_modules/.bin", "jco");
            command.args([
                "componentize",
                "callward-policy/component.js",
                "--bundle",
                "--cwd",
                ".",
                "--wit",
                "wit",
            ]);
            command.args([
                "--bundle-config",
                "callward-policy/bundle.js",
                "--disable",
                "http",
                "fetch-event",
                "--out",
            ]);
            "npm install"
        }
        Language::C => {
            command = Command::new(std::env::var_os("CLANG").unwrap_or_else(|| "clang".into()));
            command.args([
                "--target=wasm32-wasi",
                "-mexec-model=reactor",
                "-O2",
                "-Wall",
                "-Isdk",
                "-Wl,--strip-debug",
            ]);
            // With the stack first, overflowing it traps and does not overwrite data.
            command
                .args(["-Wl,--stack-first", "-Wl,-z,stack-size=262144"])
                .args(c_sources(folder)?)
                .arg("-o");
            "apt install clang lld wasi-libc libclang-rt-dev-wasm32 (or set CLANG to the clang of a WASI SDK)"
        }
    };
    let status = command
        .arg(out)
        .current_dir(folder)
        .stdout(io::stderr())
        .status();
    let succeeded = status
        .map_err(|error| missing(&command, &error, install))?
        .success();
    if !succeeded && language == Language::C {
        crate::io::terminal::note(format_args!(
            "If a header, a library or the linker is missing: {install}"
        ));
    }
    Ok(succeeded)
}

/// The project's own copy of a tool, or else the one on the path.
fn tool(folder: &Path, own: &str, name: &str) -> Command {
    Command::new(
        Some(folder.join(own).join(name))
            .filter(|path| path.is_file())
            .unwrap_or_else(|| name.into()),
    )
}

fn missing(command: &Command, error: &io::Error, install: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "Cannot run {}: {error}.\nTo install it: {install}",
        command.get_program().display()
    )
}

/// Every C file but the tests.
fn c_sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?
        .chain(fs::read_dir(folder.join("sdk")).context("The project has no sdk folder")?);
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    let is_test = |path: &Path| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("test"))
    };
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "c") && !is_test(path));
    paths.sort();
    Ok(paths)
}

fn rust(folder: &Path, out: &Path) -> Result<bool> {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    let libraries = rustc
        .args(["--print", "target-libdir", "--target", RUST_TARGET])
        .current_dir(folder)
        .output();
    let libraries = libraries
        .map_err(|error| missing(&rustc, &error, "see rustup's instructions for this system"))?;
    ensure!(
        Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).is_dir(),
        "Rust cannot build for WebAssembly yet.\nTo install that: rustup target add {RUST_TARGET}"
    );
    let mut cargo = Command::new("cargo");
    cargo.args([
        "build",
        "--release",
        "--target",
        RUST_TARGET,
        "--message-format",
        "json-render-diagnostics",
    ]);
    let built = cargo
        .current_dir(folder)
        .stderr(Stdio::inherit())
        .output()
        .context("Cannot run cargo")?;
    if !built.status.success() {
        return Ok(false);
    }
    let messages = serde_json::Deserializer::from_slice(&built.stdout)
        .into_iter::<Value>()
        .map_while(Result::ok);
    let files = messages
        .filter_map(|message| message.get("filenames")?.as_array().cloned())
        .flatten();
    let Some(module) = files
        .filter_map(|file| file.as_str().map(str::to_owned))
        .filter(|file| file.ends_with(".wasm"))
        .last()
    else {
        bail!("Cargo made no .wasm file. Put crate-type = [\"cdylib\"] under [lib] in Cargo.toml.");
    };
    fs::copy(module, out)?;
    Ok(true)
}
