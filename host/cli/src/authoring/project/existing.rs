//! Tells what a folder of sources is written in, and where its component goes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail};

use super::Language;
use super::sources::name_of;

/// The first of these files that a project has tells its language.
const TELLTALE_FILES: [(&str, Language); 6] = [
    ("Cargo.toml", Language::Rust),
    ("policy.py", Language::Python),
    ("policy.js", Language::Js),
    ("policy.ts", Language::Ts),
    ("policy.c", Language::C),
    ("go.mod", Language::Go),
];

/// A file of each SDK, where `callward new` puts it.
const SDK_FILES: [&str; 5] = [
    "sdk/wit/policy.wit",
    "callward_policy/_component.py",
    "callward-policy/component.js",
    "sdk/callward_policy.h",
    "sdk/component_wasip1.go",
];

/// A folder of sources that are compiled.
pub(crate) struct Project {
    /// Its absolute path.
    pub(crate) folder: PathBuf,
    pub(crate) language: Language,
}

impl Project {
    /// Returns `None` if the folder has nothing to compile, and fails if it should have.
    pub(crate) fn find(folder: &Path) -> Result<Option<Self>> {
        let mut telltales = TELLTALE_FILES.into_iter();
        let Some((_, language)) = telltales.find(|(file, _)| folder.join(file).is_file()) else {
            if has_sdk(folder) {
                bail!("{} has an SDK, but {}", folder.display(), Self::no_source());
            }
            return Ok(None);
        };
        if language == Language::Js && hides_typescript(folder) {
            bail!("policy.js would be built, but policy.ts is newer. Remove one of them.");
        }
        let folder = folder.to_owned();
        Ok(Some(Self { folder, language }))
    }

    /// Whether a folder is surely a policy's project, and not an application that has policies.
    pub(crate) fn is_at(folder: &Path) -> bool {
        let manifest = fs::read_to_string(folder.join("Cargo.toml"));
        has_sdk(folder) || manifest.is_ok_and(|text| text.contains("callward-policy"))
    }

    pub(crate) fn no_source() -> String {
        let names = TELLTALE_FILES.map(|(file, _)| file);
        format!("none of these files: {}.", names.join(", "))
    }

    /// A file in `policies/`, named for the only settings file there, or else for the project.
    pub(crate) fn default_output(&self) -> PathBuf {
        let policies = self.folder.join("policies");
        match settings_names(&policies).as_slice() {
            [only] => policies.join(format!("{only}.wasm")),
            _ => policies.join(format!("{}.wasm", name_of(&self.folder))),
        }
    }
}

fn has_sdk(folder: &Path) -> bool {
    SDK_FILES.iter().any(|file| folder.join(file).is_file())
}

/// Whether there is a `policy.ts` that `policy.js` neither imports nor can have been made from.
fn hides_typescript(folder: &Path) -> bool {
    let (js, ts) = (folder.join("policy.js"), folder.join("policy.ts"));
    let imports_it = fs::read_to_string(&js).is_ok_and(|text| text.contains("policy.ts"));
    !imports_it && modified(&ts) > modified(&js)
}

pub(super) fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|file| file.modified()).ok()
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
