//! Rebuilds the components that are committed to this repository.
//!
//! `cargo run -p callward-rebuild` writes them, and `-- --check` only compares. The bytes depend on
//! the compiler, so it must be [`RUST_VERSION`], with the `wasm32-unknown-unknown` target.
//! `CALLWARD_WASM_RUST` names the folder that such a toolchain is installed in; without it, rustup's is used.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const RUST_VERSION: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";

/// What every component is built from, beside its own sources.
const COMMON_SOURCES: &[&str] = &["wit", "guest-sdk/rust/src", "guest-sdk/rust/Cargo.toml"];

struct Component {
    package: &'static str,
    sources: &'static [&'static str],
    output: &'static str,
}

const COMPONENTS: &[Component] = &[
    Component {
        package: "callward-cel",
        sources: &["policies/builtin/cel"],
        output: "host/builtin/cel.wasm",
    },
    Component {
        package: "callward-limits",
        sources: &["policies/builtin/limits", "policies/builtin/braces"],
        output: "host/builtin/limits.wasm",
    },
    Component {
        package: "callward-permissions",
        sources: &["policies/builtin/permissions", "policies/builtin/braces"],
        output: "host/builtin/permissions.wasm",
    },
    Component {
        package: "callward-secrets-policy",
        sources: &["policies/builtin/secrets", "host/secrets/src"],
        output: "host/builtin/secrets.wasm",
    },
    Component {
        package: "refund-guard",
        sources: &["policies/examples/rust"],
        output: "tests/fixtures/refund-guard.wasm",
    },
];

fn main() -> Result<()> {
    let check = match env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [] => false,
        [flag] if flag == "--check" => true,
        _ => anyhow::bail!("usage: cargo run -p callward-rebuild [-- --check]"),
    };
    let modules = build()?;
    for component in COMPONENTS {
        let module = fs::read(
            modules
                .join(component.package.replace('-', "_"))
                .with_extension("wasm"),
        )?;
        let bytes = wit_component::ComponentEncoder::default()
            .validate(true)
            .module(&module)?
            .encode()?;
        let output = root().join(component.output);
        if check {
            ensure!(
                fs::read(&output)? == bytes,
                "{} is not what its sources build",
                component.output
            );
        } else {
            fs::write(&output, &bytes)?;
            fs::write(output.with_extension("digests"), component.digests()?)?;
        }
        println!("{}: {} bytes", component.output, bytes.len());
    }
    Ok(())
}

fn root() -> &'static Path {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    here.ancestors().nth(3).unwrap_or(here)
}

/// Builds the core modules and returns their folder.
fn build() -> Result<PathBuf> {
    let version = tool("rustc")
        .arg("--version")
        .output()
        .context("cannot run rustc")?;
    ensure!(
        String::from_utf8_lossy(&version.stdout).contains(RUST_VERSION),
        "this needs Rust {RUST_VERSION}: run `rustup toolchain install {RUST_VERSION} --target {TARGET}`"
    );
    let target_dir = env::var_os("CARGO_TARGET_DIR")
        .map_or_else(|| root().join("target"), PathBuf::from)
        .join("guest");
    let mut cargo = tool("cargo");
    cargo.current_dir(root()).args([
        "build",
        "--locked",
        "--profile",
        "guest",
        "--target",
        TARGET,
    ]);
    cargo
        .arg("--target-dir")
        .arg(&target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags()?.join("\x1f"));
    ensure!(
        tool("cargo")
            .current_dir(root())
            .args(["fetch", "--locked"])
            .status()?
            .success(),
        "cargo fetch failed"
    );
    cargo.args(
        COMPONENTS
            .iter()
            .flat_map(|component| ["--package", component.package]),
    );
    ensure!(cargo.status()?.success(), "the build failed");
    Ok(target_dir.join(TARGET).join("guest"))
}

fn tool(name: &str) -> Command {
    let Some(bin) =
        env::var_os("CALLWARD_WASM_RUST").map(|folder| PathBuf::from(folder).join("bin"))
    else {
        let mut command = Command::new("rustup");
        command.args(["run", RUST_VERSION, name]);
        return command;
    };
    let mut command = Command::new(bin.join(name));
    command.env("RUSTC", bin.join("rustc"));
    command
}

/// Keeps this machine's paths out of the components.
fn rustflags() -> Result<Vec<String>> {
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut flags = vec![format!("--remap-path-prefix={}=", root().display())];
    for registry in fs::read_dir(home.context("no home folder")?.join("registry/src"))? {
        flags.push(format!(
            "--remap-path-prefix={}=crates",
            registry?.path().display()
        ));
    }
    Ok(flags)
}

impl Component {
    /// The SHA-256 of the component, which spares the host working it out at each start, and that of its sources.
    fn digests(&self) -> Result<String> {
        let mut digest = Sha256::new();
        for source in COMMON_SOURCES.iter().chain(self.sources) {
            add_sources(&root().join(source), &mut digest)?;
        }
        let own = Sha256::digest(fs::read(root().join(self.output))?);
        Ok(format!(
            "{} {}\n",
            hex::encode(own),
            hex::encode(digest.finalize())
        ))
    }
}

fn add_sources(path: &Path, digest: &mut Sha256) -> Result<()> {
    if path.is_dir() {
        let mut entries = fs::read_dir(path)?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>>>()?;
        entries.sort();
        return entries
            .iter()
            .try_for_each(|entry| add_sources(entry, digest));
    }
    if path.ends_with("Cargo.toml")
        || path
            .extension()
            .is_some_and(|ending| ending == "rs" || ending == "wit")
    {
        digest.update(fs::read_to_string(path)?.replace("\r\n", "\n"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_committed_component_is_older_than_its_sources() {
        for component in COMPONENTS {
            let built_from =
                fs::read_to_string(root().join(component.output).with_extension("digests"))
                    .unwrap();
            assert_eq!(
                built_from.trim(),
                component.digests().unwrap().trim(),
                "{} is out of date: run `cargo run -p callward-rebuild`",
                component.output
            );
        }
    }
}
