//! `callward build`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use callward::{ComponentInfo, user_cache_dir};
use clap::Args;

use crate::authoring::project::{self, Compilation, Language};
use crate::io::terminal::{self, GREEN, Safe};
use crate::{FAILED, SUCCEEDED};

#[derive(Args)]
#[command(after_help = "Exits with 1 if the compiler fails, and with 2 if it is not installed.")]
pub(crate) struct Build {
    /// The folder that `callward new` made
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The file to write [default: policies/NAME.wasm in that folder]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Build {
    pub(super) fn run(self) -> Result<u8> {
        let folder = self
            .folder
            .canonicalize()
            .with_context(|| format!("Cannot open {}", self.folder.display()))?;
        let Some(language) = Language::of(&folder) else {
            ensure!(
                folder.join("policies").is_dir(),
                "There is no Cargo.toml, policy.py, policy.js or policy.c in {}. \
                 Start with `callward new`.",
                folder.display()
            );
            terminal::note(format_args!("CEL needs no build. Run `callward test`."));
            return Ok(SUCCEEDED);
        };
        let out = self.out.unwrap_or_else(|| default_output(&folder));
        build_into(language, &folder, &std::path::absolute(out)?)
    }
}

/// Builds the project, and returns the exit status.
///
/// The file `out` appears whole and checked, or not at all, since a host may be watching for it.
fn build_into(language: Language, folder: &Path, out: &Path) -> Result<u8> {
    let parent = out.parent().unwrap_or(folder);
    fs::create_dir_all(parent)?;
    // A host ignores hidden folders, and a rename within one file system is atomic.
    let scratch = tempfile::Builder::new()
        .prefix(".build-")
        .tempdir_in(parent)?;
    let built = scratch.path().join("policy.wasm");
    if project::build(language, folder, &built)? == Compilation::Failed {
        return Ok(FAILED);
    }
    terminal::note(format_args!(
        "Checking it, and compiling it for this machine."
    ));
    ComponentInfo::inspect(&built, user_cache_dir().as_deref())?;
    fs::rename(&built, out).with_context(|| format!("Cannot write {}", out.display()))?;
    let out = Safe(out.display());
    terminal::note(format_args!("{GREEN}Built{GREEN:#} {out}"));
    Ok(SUCCEEDED)
}

/// A file in `policies/`, named for the only settings file there, or else for the project.
fn default_output(folder: &Path) -> PathBuf {
    let policies = folder.join("policies");
    let project_name = folder.file_name().unwrap_or_default().to_string_lossy();
    match settings_names(&policies).as_slice() {
        [only] => policies.join(format!("{only}.wasm")),
        _ => policies.join(format!("{project_name}.wasm")),
    }
}

/// The names of the policies that have a `.toml` file in a folder, which need not exist yet.
fn settings_names(policies: &Path) -> Vec<String> {
    let Ok(entries) = fs::read_dir(policies) else {
        return Vec::new();
    };
    let mut names = Vec::new();
    for entry in entries.flatten() {
        if let Some(file_name) = entry.file_name().to_str()
            && let Some(name) = file_name.strip_suffix(".toml")
            && name != "callward"
            && !name.ends_with(".test")
        {
            names.push(name.to_owned());
        }
    }
    names
}
