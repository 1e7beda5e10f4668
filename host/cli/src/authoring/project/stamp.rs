//! Marks a component with a digest of its sources, so that a stale one is never tested.
//!
//! The mark is a custom section at the end of the file, which a host passes over.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::existing::{Project, modified};
use super::sources::{LOCKS, name_of, read, sources};

/// The section's id and size, and then the length and text of its name.
const SECTION_START: &[u8] = b"\x00\x71\x10callward-sources";
const DIGEST_BYTES: usize = 32;
/// The digests of the project's name, of its sources and of its locks.
const MARK_BYTES: usize = 3 * DIGEST_BYTES;

/// A project's sources, as they were at one time.
pub(crate) struct Stamp<'a> {
    project: &'a Project,
    digest: Vec<u8>,
}

impl<'a> Stamp<'a> {
    pub(crate) fn of(project: &'a Project) -> Result<Self> {
        let digest = digest(&project.folder, &sources(&project.folder)?)?;
        Ok(Self { project, digest })
    }

    pub(crate) fn add_to(&self, component: &Path) -> Result<()> {
        let mark = [name_digest(self.project), self.of_contents()?].concat();
        let mut file = fs::OpenOptions::new().append(true).open(component)?;
        Ok(file.write_all(&[SECTION_START, &mark].concat())?)
    }

    /// The locks are read only now, since a build may write them.
    fn of_contents(&self) -> Result<Vec<u8>> {
        let folder = &self.project.folder;
        let mut locks: Vec<_> = LOCKS.iter().map(|name| folder.join(name)).collect();
        locks.retain(|lock| lock.is_file());
        Ok([self.digest.clone(), digest(folder, &locks)?].concat())
    }
}

/// Fails if these policies are in a project, and one was built before its sources last changed.
pub(crate) fn refuse_stale(policies: &Path) -> Result<()> {
    // Loading says why, if the folder cannot be read.
    let Ok(policies) = policies.canonicalize() else {
        return Ok(());
    };
    let folder = policies.ancestors().find(|folder| Project::is_at(folder));
    let Some(project) = folder.map(Project::find).transpose()?.flatten() else {
        return Ok(());
    };
    let walk = WalkDir::new(&policies).follow_links(true).into_iter();
    let visible = |entry: &DirEntry| entry.depth() == 0 || !name_of(entry.path()).starts_with('.');
    for entry in walk.filter_entry(visible).flatten() {
        let path = entry.path();
        ensure!(
            path.extension() != Some("wasm".as_ref()) || !is_stale(path, &project)?,
            "{} is stale: its sources have changed. Run `callward build`.",
            path.display()
        );
    }
    Ok(())
}

fn is_stale(component: &Path, project: &Project) -> Result<bool> {
    let is_own = component == project.default_output();
    match mark_of(&read(component)?) {
        Some((name, contents)) if is_own || name == name_digest(project) => {
            Ok(contents != Stamp::of(project)?.of_contents()?)
        }
        // Another tool made it, or an earlier release.
        None if is_own => {
            let files = sources(&project.folder)?;
            let last_change = files.iter().map(|file| modified(file)).max();
            Ok(last_change > Some(modified(component)))
        }
        _ => Ok(false),
    }
}

fn name_digest(project: &Project) -> Vec<u8> {
    Sha256::digest(name_of(&project.folder)).to_vec()
}

/// The digest of the project's name, and those of its contents.
fn mark_of(component: &[u8]) -> Option<(&[u8], &[u8])> {
    let (before, mark) = component.split_last_chunk::<MARK_BYTES>()?;
    before
        .ends_with(SECTION_START)
        .then(|| mark.split_at(DIGEST_BYTES))
}

fn digest(folder: &Path, files: &[PathBuf]) -> Result<Vec<u8>> {
    let mut hasher = Sha256::new();
    for file in files {
        let path = file.strip_prefix(folder)?;
        hasher.update(Sha256::digest(path.as_os_str().as_encoded_bytes()));
        hasher.update(Sha256::digest(read(file)?));
    }
    Ok(hasher.finalize().to_vec())
}
