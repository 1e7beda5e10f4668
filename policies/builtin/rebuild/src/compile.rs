//! Compiles the components, to the same bytes on every machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use anyhow::{Context, Result, ensure};
use wit_component::ComponentEncoder;

use crate::components::{BUILT_APART, COMPONENTS, Component};

pub(crate) const RUST_VERSION: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";

/// The profile in the workspace's `Cargo.toml` that components are built with.
const PROFILE: &str = "guest";

/// What separates the flags in `CARGO_ENCODED_RUSTFLAGS`.
const FLAG_SEPARATOR: &str = "\x1f";

/// Builds every component's core module, and returns the folder that they are in.
pub(crate) fn build_modules(root: &Path) -> Result<PathBuf> {
    check_compiler()?;

    // This comes first because `rustflags` lists the registries that have been fetched from.
    let fetched = tool("cargo")
        .current_dir(root)
        .args(["fetch", "--locked"])
        .status()?;
    ensure!(fetched.success(), "cargo fetch failed");

    let target_dir = match env::var_os("CARGO_TARGET_DIR") {
        Some(folder) => PathBuf::from(folder).join(PROFILE),
        None => root.join("target").join(PROFILE),
    };
    let packages = COMPONENTS.iter().map(|component| component.package);
    let together: Vec<_> = packages
        .filter(|package| !BUILT_APART.contains(package))
        .collect();
    for packages in iter::once(together.as_slice()).chain(BUILT_APART.chunks(1)) {
        build(root, &target_dir, packages)?;
    }
    Ok(target_dir.join(TARGET).join(PROFILE))
}

fn build(root: &Path, target_dir: &Path, packages: &[&str]) -> Result<()> {
    let mut cargo = tool("cargo");
    cargo.current_dir(root);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", rustflags(root)?);
    // An incremental build gives other bytes, and the environment may ask for one.
    cargo.env("CARGO_INCREMENTAL", "0");
    cargo.args(["build", "--locked", "--profile", PROFILE]);
    cargo.args(["--target", TARGET]);
    cargo.arg("--target-dir").arg(target_dir);
    for package in packages {
        cargo.args(["--package", package]);
    }
    ensure!(cargo.status()?.success(), "the build failed");
    Ok(())
}

/// Turns a core module in the folder `modules` into a component.
pub(crate) fn encode(modules: &Path, component: &Component) -> Result<Vec<u8>> {
    let file_name = format!("{}.wasm", component.package.replace('-', "_"));
    let module = fs::read(modules.join(file_name))?;
    ComponentEncoder::default()
        .validate(true)
        .module(&module)?
        .encode()
}

fn check_compiler() -> Result<()> {
    let version = tool("rustc")
        .arg("--version")
        .output()
        .context("cannot run rustc")?;
    let install = format!("rustup toolchain install {RUST_VERSION} --target {TARGET}");
    ensure!(
        String::from_utf8_lossy(&version.stdout).contains(RUST_VERSION),
        "this needs Rust {RUST_VERSION}: run `{install}`"
    );
    Ok(())
}

/// A command that runs `cargo` or `rustc` from the toolchain for components.
fn tool(name: &str) -> Command {
    let Some(toolchain) = env::var_os("CALLWARD_WASM_RUST") else {
        let mut command = Command::new("rustup");
        command.args(["run", RUST_VERSION, name]);
        return command;
    };
    let bin = Path::new(&toolchain).join("bin");
    let mut command = Command::new(bin.join(name));
    command.env("RUSTC", bin.join("rustc"));
    command
}

/// The flags that keep the building machine's paths out of the components.
fn rustflags(root: &Path) -> Result<String> {
    let cargo_home = match env::var_os("CARGO_HOME") {
        Some(folder) => PathBuf::from(folder),
        None => env::home_dir().context("no home folder")?.join(".cargo"),
    };
    let mut flags = vec![format!("--remap-path-prefix={}=", root.display())];
    for registry in fs::read_dir(cargo_home.join("registry/src"))? {
        let registry = registry?.path();
        flags.push(format!("--remap-path-prefix={}=crates", registry.display()));
    }
    Ok(flags.join(FLAG_SEPARATOR))
}
