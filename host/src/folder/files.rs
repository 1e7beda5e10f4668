//! Finds and reads the files of a folder. Each is a policy's, is passed over, or is an error.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Problem;
use crate::sandbox::Compiler;

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_FOLDER_BYTES: usize = 512 << 20;
pub(super) const MAX_ENTRIES: usize = 20_000;
pub(super) const MAX_DEPTH: usize = 16;

const IGNORED_ENDINGS: &[&str] = &[
    ".md",
    ".markdown",
    ".test.toml",
    "~",
    ".bak",
    ".orig",
    ".rej",
    ".swo",
    ".swp",
    ".swx",
    ".tmp",
    "___jb_old___",
    "___jb_tmp___",
    ":zone.identifier",
];
/// Vim writes `4913` to see whether it may.
const IGNORED_NAMES: &[&str] = &["4913", "__macosx", "desktop.ini", "lost+found", "thumbs.db"];

pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) bytes: Vec<u8>,
    pub(super) digest: String,
}

/// The files that share one name.
#[derive(Default)]
pub(super) struct PolicyFiles {
    pub(super) wasm: Option<File>,
    pub(super) cel: Option<File>,
    pub(super) toml: Option<File>,
}

impl PolicyFiles {
    pub(super) fn of_text(name: &str, toml: &str) -> Self {
        let file = File {
            path: name.into(),
            bytes: toml.into(),
            digest: Compiler::digest(toml.as_bytes()),
        };
        Self {
            toml: Some(file),
            ..Self::default()
        }
    }

    pub(super) fn digests(&self) -> String {
        [&self.wasm, &self.cel, &self.toml]
            .map(|file| file.as_ref().map_or("", |file| &file.digest))
            .join(" ")
    }
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) host_settings: Option<File>,
    pub(super) policies: BTreeMap<String, PolicyFiles>,
}

pub(super) fn read(folder: &Path, problems: &mut Vec<Problem>) -> Found {
    let mut walk = Walk {
        found: Found::default(),
        problems,
        open: Vec::new(),
        entries: 0,
        bytes: 0,
    };
    if let Err(error) = walk.folder(folder, "") {
        let help = if folder.is_file() {
            "name the folder that holds it"
        } else {
            "check the path"
        };
        let message = format!("cannot read the folder {}: {error}", folder.display());
        walk.problems
            .push(Problem::in_file(folder, message).with_help(help));
    }
    walk.found
}

struct Walk<'a> {
    found: Found,
    problems: &'a mut Vec<Problem>,
    /// The real paths of the folders being read, to stop a link that leads back up.
    open: Vec<PathBuf>,
    entries: usize,
    bytes: usize,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path, prefix: &str) -> io::Result<()> {
        let real = folder.canonicalize()?;
        if self.open.contains(&real) || self.open.len() >= MAX_DEPTH {
            return Err(io::Error::other(
                "it leads back to a folder that holds it, or is more than 16 deep",
            ));
        }
        let entries = fs::read_dir(folder)?
            .take(MAX_ENTRIES + 1)
            .collect::<io::Result<Vec<_>>>()?;
        self.entries += entries.len();
        if self.entries > MAX_ENTRIES {
            return Err(io::Error::other("there are more than 20,000 files"));
        }
        self.open.push(real);
        for entry in entries {
            let (path, name) = (
                entry.path(),
                entry.file_name().to_string_lossy().into_owned(),
            );
            let outcome = match fs::metadata(&path) {
                _ if is_ignored(&name) => Ok(()),
                Ok(metadata) if metadata.is_dir() => {
                    self.folder(&path, &format!("{prefix}{name}/"))
                }
                Ok(_) => self.file(&path, prefix, &name),
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                self.problems.push(Problem::in_file(
                    &path,
                    format!("cannot read `{name}`: {error}"),
                ));
            }
        }
        self.open.pop();
        Ok(())
    }

    fn file(&mut self, path: &Path, prefix: &str, name: &str) -> io::Result<()> {
        let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
        let key = format!("{prefix}{stem}");
        let mut refuse = |message: String, help| {
            self.problems
                .push(Problem::in_file(path, message).with_help(help))
        };
        let slot = match ending.to_ascii_lowercase().as_str() {
            "toml" if stem.eq_ignore_ascii_case("callward") && prefix.is_empty() => {
                &mut self.found.host_settings
            }
            "toml" if stem.eq_ignore_ascii_case("callward") => {
                refuse(
                    format!("`{name}` counts only at the top of the folder"),
                    "move its settings there",
                );
                return Ok(());
            }
            "toml" => &mut self.found.policies.entry(key).or_default().toml,
            "cel" => &mut self.found.policies.entry(key).or_default().cel,
            "wasm" => &mut self.found.policies.entry(key).or_default().wasm,
            _ => {
                let help = "a policy is a .cel, .wasm or .toml file; convert this one, or move it out of the folder";
                refuse(format!("`{name}` would not be enforced"), help);
                return Ok(());
            }
        };
        match slot {
            Some(twin) => refuse(
                format!("`{name}` has the same name as {}", twin.path.display()),
                "remove one of them",
            ),
            None if self.bytes > MAX_FOLDER_BYTES => {
                return Err(io::Error::other("the folder holds more than 512 MiB"));
            }
            None => self.bytes += slot.insert(File::read(path)?).bytes.len(),
        }
        Ok(())
    }
}

impl File {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(io::Error::other("it is not a plain file of at most 64 MiB"));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        fs::File::open(path)?
            .take(MAX_FILE_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(Self {
            path: path.to_owned(),
            digest: Compiler::digest(&bytes),
            bytes,
        })
    }
}

pub(super) fn is_ignored(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with('.')
        || (name.starts_with('#') && name.ends_with('#'))
        || IGNORED_NAMES.contains(&name.as_str())
        || IGNORED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
