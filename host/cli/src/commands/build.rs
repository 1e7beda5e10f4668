//! `callward build`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use callward::{ComponentInfo, user_cache_dir};
use clap::Args;

use crate::FAILED;
use crate::authoring::project::{self, Language};
use crate::io::terminal::{self, GREEN, Safe};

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
                "There is no Cargo.toml, policy.py, policy.js or policy.c in {}. Start with `callward new`.",
                folder.display()
            );
            terminal::note(format_args!("CEL needs no build. Run `callward test`."));
            return Ok(0);
        };
        let out = std::path::absolute(self.out.unwrap_or_else(|| usual_output(&folder)))?;
        let parent = out.parent().unwrap_or(&folder);
        fs::create_dir_all(parent)?;
        // The file appears whole and checked, or not at all: a running host may be watching for it.
        let scratch = tempfile::Builder::new()
            .prefix(".build-")
            .tempdir_in(parent)?;
        let built = scratch.path().join("policy.wasm");
        if !project::build(language, &folder, &built)? {
            return Ok(FAILED);
        }
        terminal::note(format_args!(
            "Checking it, and compiling it for this machine."
        ));
        ComponentInfo::inspect(&built, user_cache_dir().as_deref())?;
        fs::rename(&built, &out).with_context(|| format!("Cannot write {}", out.display()))?;
        terminal::note(format_args!(
            "{GREEN}Built{GREEN:#} {}",
            Safe(out.display())
        ));
        Ok(0)
    }
}

/// Beside the project's only settings file, or else named for the project.
fn usual_output(folder: &Path) -> PathBuf {
    let policies = folder.join("policies");
    let names = fs::read_dir(&policies)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let stems = names.filter_map(|name| Some(name.strip_suffix(".toml")?.to_owned()));
    let stem = match stems
        .filter(|stem| stem != "callward" && !stem.ends_with(".test"))
        .collect::<Vec<_>>()
        .as_slice()
    {
        [only] => only.clone(),
        _ => folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
    };
    policies.join(stem + ".wasm")
}
