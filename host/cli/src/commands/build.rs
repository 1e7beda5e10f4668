//! `callward build`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use callward::{ComponentInfo, user_cache_dir};
use clap::Args;

use crate::authoring::project::{self, Compilation, Project, Stamp};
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
        let Some(project) = Project::find(&folder)? else {
            ensure!(
                folder.join("policies").is_dir(),
                "{} has {} Start with `callward new`.",
                folder.display(),
                Project::no_source()
            );
            terminal::note(format_args!(
                "CEL, Rego and Cedar need no build. Run `callward test`."
            ));
            return Ok(SUCCEEDED);
        };
        let out = self.out.unwrap_or_else(|| project.default_output());
        build_into(&project, &std::path::absolute(out)?)
    }
}

/// Builds the project, and returns the exit status.
///
/// The file `out` appears whole and checked, or not at all, since a host may be watching for it.
fn build_into(project: &Project, out: &Path) -> Result<u8> {
    let parent = out.parent().unwrap_or(&project.folder);
    fs::create_dir_all(parent)?;
    // A host ignores hidden folders, and a rename within one file system is atomic.
    let scratch = tempfile::Builder::new()
        .prefix(".build-")
        .tempdir_in(parent)?;
    let built = scratch.path().join("policy.wasm");
    // It is taken first, so that an edit during the build leaves the component stale.
    let stamp = Stamp::of(project)?;
    if project::build(project.language, &project.folder, &built)? == Compilation::Failed {
        return Ok(FAILED);
    }
    stamp.add_to(&built)?;
    terminal::note(format_args!(
        "Checking it, and compiling it for this machine."
    ));
    ComponentInfo::inspect(&built, user_cache_dir().as_deref())?;
    fs::rename(&built, out).with_context(|| format!("Cannot write {}", out.display()))?;
    let out = Safe(out.display());
    terminal::note(format_args!("{GREEN}Built{GREEN:#} {out}"));
    Ok(SUCCEEDED)
}
