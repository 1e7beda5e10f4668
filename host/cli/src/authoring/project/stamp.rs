//! Marks a component with a digest of its sources, so that a stale one is never tested.
//!
//! The mark is a custom section at the end of the file, which a host passes over.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::existing::{Project, modified};

/// The section's id and size, and then the length and text of its name.
const SECTION_START: &[u8] = b"\x00\x71\x10callward-sources";
const DIGEST_BYTES: usize = 32;
/// The digests of the project's name, of its sources and of its locks.
const MARK_BYTES: usize = 3 * DIGEST_BYTES;

const CODE_EXTENSIONS: [&str; 11] = [
    "c", "cjs", "cts", "go", "h", "js", "mjs", "mts", "py", "rs", "ts",
];
const MANIFESTS: [&str; 4] = ["Cargo.toml", "go.mod", "package.json", "tsconfig.json"];
const LOCKS: [&str; 3] = ["Cargo.lock", "go.sum", "package-lock.json"];
const GENERATED_FOLDERS: [&str; 3] = ["__pycache__", "node_modules", "target"];

/// A project's sources, as they were at one time.
pub(crate) struct Stamp<'a> {
    project: &'a Project,
    files: Vec<PathBuf>,
    digest: Vec<u8>,
}

impl<'a> Stamp<'a> {
    pub(crate) fn of(project: &'a Project) -> Result<Self> {
        let files = sources(&project.folder)?;
        Ok(Self {
            digest: digest(&project.folder, &files)?,
            project,
            files,
        })
    }

    pub(crate) fn add_to(&self, component: &Path) -> Result<()> {
        let mut file = fs::OpenOptions::new().append(true).open(component)?;
        Ok(file.write_all(&[SECTION_START, &self.of_name(), &self.of_contents()?].concat())?)
    }

    fn of_name(&self) -> Vec<u8> {
        Sha256::digest(self.project.name()).to_vec()
    }

    /// The locks are read only now, since a build may write them.
    fn of_contents(&self) -> Result<Vec<u8>> {
        let folder = &self.project.folder;
        let mut locks: Vec<_> = LOCKS.iter().map(|name| folder.join(name)).collect();
        locks.retain(|lock| lock.is_file());
        Ok([self.digest.clone(), digest(folder, &locks)?].concat())
    }

    fn is_newer_than(&self, component: &Path) -> Result<bool> {
        let is_own = component == self.project.default_output();
        let bytes = fs::read(component)?;
        let Some((name, contents)) = mark_of(&bytes) else {
            // Another tool made it, or an earlier release.
            let last_change = self.files.iter().map(|file| modified(file)).max();
            return Ok(is_own && last_change > Some(modified(component)));
        };
        Ok((is_own || name == self.of_name()) && contents != self.of_contents()?)
    }
}

/// Fails if these are a project's policies, and its sources have changed since it was built.
pub(crate) fn refuse_stale(policies: &Path) -> Result<()> {
    // Loading says why, if the folder cannot be opened.
    let Ok(policies) = policies.canonicalize() else {
        return Ok(());
    };
    let parent = policies.parent().filter(|parent| Project::is_at(parent));
    let Some(project) = parent.map(Project::find).transpose()?.flatten() else {
        return Ok(());
    };
    let stamp = Stamp::of(&project)?;
    for entry in fs::read_dir(&policies)? {
        let path = entry?.path();
        ensure!(
            path.extension() != Some("wasm".as_ref()) || !stamp.is_newer_than(&path)?,
            "{} is stale: its sources have changed. Run `callward build`.",
            path.display()
        );
    }
    Ok(())
}

/// The digest of the project's name, and those of its contents.
fn mark_of(component: &[u8]) -> Option<(&[u8], &[u8])> {
    let (before, mark) = component.split_last_chunk::<MARK_BYTES>()?;
    before
        .ends_with(SECTION_START)
        .then(|| mark.split_at(DIGEST_BYTES))
}

/// The project's code without its unit tests, and each other file whose name is in that code.
fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let entries = walk
        .into_iter()
        .filter_entry(|entry| !is_passed_over(entry));
    // A link that leads nowhere holds no source.
    let files = entries
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let (mut sources, others): (Vec<_>, Vec<_>) = files
        .map(DirEntry::into_path)
        .partition(|file| is_code(file));
    let mut text = String::new();
    for file in &sources {
        text += &String::from_utf8_lossy(&read(file)?);
    }
    let is_named = |file: &PathBuf| {
        // A comment may name these, and they are never compiled in.
        let is_loaded_by_host = file.starts_with(folder.join("policies"))
            && ["toml", "wasm"]
                .map(|kind| Some(kind.as_ref()))
                .contains(&file.extension());
        let name = name_of(file);
        !is_loaded_by_host && !LOCKS.contains(&&*name) && name.contains('.') && text.contains(&name)
    };
    sources.extend(others.into_iter().filter(is_named));
    Ok(sources)
}

fn is_passed_over(entry: &DirEntry) -> bool {
    let name = name_of(entry.path());
    let is_test = name.starts_with("test_")
        || name == "tests"
        || (name.starts_with("test") && name.ends_with(".c"))
        || name.contains(".test.")
        || name.ends_with("_test.go");
    let is_generated =
        GENERATED_FOLDERS.contains(&&*name) || entry.path().join("pyvenv.cfg").is_file();
    entry.depth() > 0 && (name.starts_with('.') || is_test || is_generated)
}

fn is_code(file: &Path) -> bool {
    let extension = file.extension().and_then(|text| text.to_str());
    extension.is_some_and(|text| CODE_EXTENSIONS.contains(&text))
        || MANIFESTS.contains(&&*name_of(file))
}

fn name_of(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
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

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("Cannot read {}", file.display()))
}
