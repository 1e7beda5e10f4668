//! Finds the files of a project that its component may have been compiled from.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

/// These are not among the [`sources`], since a build may write them.
pub(super) const LOCKS: [&str; 3] = ["Cargo.lock", "go.sum", "package-lock.json"];

const CODE_EXTENSIONS: [&str; 11] = [
    "c", "cjs", "cts", "go", "h", "js", "mjs", "mts", "py", "rs", "ts",
];
const MANIFESTS: [&str; 4] = ["Cargo.toml", "go.mod", "package.json", "tsconfig.json"];
const GENERATED_FOLDERS: [&str; 3] = ["__pycache__", "node_modules", "target"];
const SDK_FOLDERS: [&str; 3] = ["callward-policy", "callward_policy", "sdk"];

/// The project's code without its unit tests, and each other file that the code names.
pub(super) fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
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

    let mut code = String::new();
    for file in &sources {
        if !SDK_FOLDERS
            .iter()
            .any(|sdk| file.starts_with(folder.join(sdk)))
        {
            code += &String::from_utf8_lossy(&read(file)?);
            code.push('\n');
        }
    }
    let quoted = quoted_names(&code);
    for file in others {
        if is_named(file.strip_prefix(folder)?, &code, &quoted) {
            sources.push(file);
        }
    }
    Ok(sources)
}

/// The parts of what may be paths: those in quotes, and those after Go's `embed`.
fn quoted_names(code: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    for line in code.lines() {
        match line.trim().strip_prefix("//go:embed") {
            Some(patterns) => paths.extend(patterns.split([' ', '\t', '"', '`', ':'])),
            None => paths.extend(line.split(['"', '\'', '`']).skip(1).step_by(2)),
        }
    }
    paths.iter().flat_map(|path| path.split('/')).collect()
}

/// Whether the code has the file's name, or a name or a pattern that covers it or its folder.
fn is_named(file: &Path, code: &str, quoted: &[&str]) -> bool {
    let name = name_of(file);
    let is_of_kind = |kind: &str| file.extension() == Some(kind.as_ref());
    // A comment may name the settings, which are never compiled in.
    let is_settings = file.starts_with("policies") && is_of_kind("toml");
    if is_settings || is_of_kind("wasm") || LOCKS.contains(&&*name) {
        return false;
    }
    let is_covered = |part: &str| {
        quoted.iter().any(|pattern| match pattern.split_once('*') {
            Some(("", "")) | None => *pattern == part,
            Some((start, end)) => part.starts_with(start) && part.ends_with(end),
        })
    };
    (name.contains('.') && code.contains(&name))
        || file.iter().any(|part| is_covered(&part.to_string_lossy()))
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

pub(super) fn name_of(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

pub(super) fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("Cannot read {}", file.display()))
}
