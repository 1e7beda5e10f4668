//! Rebuilds the components that are committed to this repository.
//!
//! `cargo run -p callward-rebuild` writes them. With `-- --check` it only compares them with what
//! their sources build. [`components`] lists them.
//!
//! The bytes depend on the compiler, so it must be [`compile::RUST_VERSION`], with the target
//! `wasm32-unknown-unknown`. It is run through rustup, unless `CALLWARD_WASM_RUST` names the folder
//! that such a toolchain is installed in.

mod compile;
mod components;
mod digests;

use std::path::Path;
use std::{env, fs};

use anyhow::{Result, bail, ensure};

use components::COMPONENTS;

enum Mode {
    Write,
    Check,
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let mode = match arguments.as_slice() {
        [] => Mode::Write,
        [flag] if flag == "--check" => Mode::Check,
        _ => bail!("usage: cargo run -p callward-rebuild [-- --check]"),
    };
    let modules = compile::build_modules(root())?;
    for component in COMPONENTS {
        let bytes = compile::encode(&modules, component)?;
        let output = root().join(component.output);
        match mode {
            Mode::Write => {
                fs::write(&output, &bytes)?;
                digests::write(root(), component)?;
            }
            Mode::Check => ensure!(
                fs::read(&output)? == bytes,
                "{} is not what its sources build",
                component.output
            ),
        }
        println!("{}: {} bytes", component.output, bytes.len());
    }
    Ok(())
}

/// The repository's root.
#[expect(clippy::expect_used, reason = "cargo gives the crate's full path")]
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(3)
        .expect("this crate is in policies/builtin/rebuild")
}
