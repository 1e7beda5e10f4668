//! Reads the files of a folder and groups them by policy.
//!
//! A file that the walk does not ignore is either read or reported. None is silently left out.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Problem;
use super::language::{self, LANGUAGES, Language};
use super::walk::Entry;
use crate::sandbox::Compiler;

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_FOLDER_BYTES: usize = 512 << 20;

const SETTINGS_EXTENSION: &str = "toml";
/// The host's own settings are in `callward.toml`.
const HOST_SETTINGS_STEM: &str = "callward";

/// The extensions that have a fixed position in [`PolicyFiles::digests`]. Do not add to them:
/// digests are stored with approvals, and a new position would change that of every policy.
const POSITIONAL_EXTENSIONS: [&str; 3] = ["wasm", "cel", SETTINGS_EXTENSION];

/// A file that has been read.
pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) bytes: Vec<u8>,
    /// The SHA-256 of the bytes, in hexadecimal.
    pub(super) digest: String,
}

impl File {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        // This comes before opening, because opening a pipe would block.
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(io::Error::other("it is not a plain file of at most 64 MiB"));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        fs::File::open(path)?
            .take(MAX_FILE_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(Self::new(path.to_owned(), bytes))
    }

    fn new(path: PathBuf, bytes: Vec<u8>) -> Self {
        Self {
            path,
            digest: Compiler::digest(&bytes),
            bytes,
        }
    }
}

/// The files of one policy.
#[derive(Default)]
pub(super) struct PolicyFiles {
    /// Those that share its name, by extension.
    own: BTreeMap<&'static str, Arc<File>>,
    /// Those that its `[data]` names, by their key there.
    pub(super) data: BTreeMap<String, Arc<File>>,
}

/// A file that holds a policy's logic.
#[derive(Clone, Copy)]
pub(super) struct SourceFile<'a> {
    pub(super) language: &'static Language,
    pub(super) file: &'a File,
}

impl PolicyFiles {
    /// A policy that the runtime supplies as the text of a settings file.
    fn of_settings(name: &str, toml: &str) -> Self {
        let file = File::new(name.into(), toml.into());
        Self {
            own: BTreeMap::from([(SETTINGS_EXTENSION, Arc::new(file))]),
            data: BTreeMap::new(),
        }
    }

    /// Its `NAME.toml`.
    pub(super) fn settings(&self) -> Option<&Arc<File>> {
        self.own.get(SETTINGS_EXTENSION)
    }

    /// Its other files, in the order of [`LANGUAGES`]. More than one is a mistake.
    pub(super) fn sources(&self) -> impl Iterator<Item = SourceFile<'_>> {
        LANGUAGES.iter().filter_map(|language| {
            let file = self.own.get(language.extension)?;
            Some(SourceFile { language, file })
        })
    }

    /// The file that a problem of the whole policy is reported in.
    pub(super) fn main(&self) -> Option<&File> {
        match self.sources().next() {
            Some(source) => Some(source.file),
            None => self.settings().map(Arc::as_ref),
        }
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let files = self.own.values().chain(self.data.values());
        files.map(|file| file.path.clone()).collect()
    }

    /// The digests of all its files, as one text that changes whenever one of them does.
    ///
    /// It has a field for each of the [`POSITIONAL_EXTENSIONS`], empty if there is no such file,
    /// and then `EXTENSION:DIGEST` for each other file, and `data:DIGEST` for each data file. So
    /// adding a language changes no digest.
    pub(super) fn digests(&self) -> String {
        let mut fields = Vec::new();
        for extension in POSITIONAL_EXTENSIONS {
            match self.own.get(extension) {
                Some(file) => fields.push(file.digest.clone()),
                None => fields.push(String::new()),
            }
        }
        for (extension, file) in &self.own {
            if !POSITIONAL_EXTENSIONS.contains(extension) {
                fields.push(format!("{extension}:{}", file.digest));
            }
        }
        for file in self.data.values() {
            fields.push(format!("data:{}", file.digest));
        }
        fields.join(" ")
    }
}

/// All that was read from a folder.
#[derive(Default)]
pub(super) struct FolderFiles {
    pub(super) host_settings: Option<File>,
    /// By name. A policy's name is its path in the folder, without the extension.
    pub(super) policies: BTreeMap<String, PolicyFiles>,
    /// The files that only a `[data]` table can give a use, by their path in the folder. They are
    /// not read yet.
    pub(super) others: BTreeMap<String, Entry>,
    /// The size of all that has been read.
    pub(super) bytes: usize,
}

impl FolderFiles {
    /// Reads each file that holds logic or settings, and adds a problem for each that it cannot.
    pub(super) fn read(entries: Vec<Entry>, problems: &mut Vec<Problem>) -> Self {
        let mut files = Self::default();
        for entry in entries {
            if let Err(problem) = files.add(entry) {
                problems.push(problem);
            }
        }
        files
    }

    /// Adds a policy of the runtime's own, and returns whether its name was free.
    pub(super) fn add_extra(&mut self, name: &str, toml: &str) -> bool {
        let files = PolicyFiles::of_settings(name, toml);
        self.policies.insert(name.to_owned(), files).is_none()
    }

    fn add(&mut self, entry: Entry) -> Result<(), Problem> {
        if let Err(error) = &entry.metadata
            && (entry.is_root() || !entry.is_about_a_repository())
        {
            return Err(unreadable(&entry, error));
        }
        match Role::of(&entry)? {
            Role::HostSettings => {
                let file = read_entry(&entry, self.host_settings.as_ref(), &mut self.bytes)?;
                self.host_settings = Some(file);
            }
            Role::Policy { name, extension } => {
                let files = &mut self.policies.entry(name).or_default().own;
                let duplicate = files.get(extension).map(Arc::as_ref);
                let file = read_entry(&entry, duplicate, &mut self.bytes)?;
                files.insert(extension, Arc::new(file));
            }
            Role::Other => {
                let path = policy_name(&entry, &file_name(&entry));
                self.others.insert(path, entry);
            }
        }
        Ok(())
    }
}

/// Reads a file, and adds its size to `folder_bytes`.
///
/// `duplicate` is an earlier file with the same role, such as `a.CEL` for `a.cel`.
pub(super) fn read_entry(
    entry: &Entry,
    duplicate: Option<&File>,
    folder_bytes: &mut usize,
) -> Result<File, Problem> {
    if let Some(duplicate) = duplicate {
        let name = file_name(entry);
        let message = format!("`{name}` has the same name as {}", duplicate.path.display());
        return Err(Problem::in_file(&entry.path, message).with_help("remove one of them"));
    }
    if *folder_bytes > MAX_FOLDER_BYTES {
        let error = io::Error::other("the folder holds more than 512 MiB");
        return Err(unreadable(entry, &error));
    }
    let file = File::read(&entry.path).map_err(|error| unreadable(entry, &error))?;
    *folder_bytes += file.bytes.len();
    Ok(file)
}

/// What a file is for, as told by its name.
enum Role {
    HostSettings,
    Policy {
        name: String,
        extension: &'static str,
    },
    Other,
}

impl Role {
    fn of(entry: &Entry) -> Result<Self, Problem> {
        let name = file_name(entry);
        let Some((stem, written_extension)) = name.rsplit_once('.') else {
            return Ok(Self::Other);
        };
        let is_written = |known: &&str| known.eq_ignore_ascii_case(written_extension);
        let Some(extension) = known_extensions().into_iter().find(is_written) else {
            return Ok(Self::Other);
        };

        if extension == SETTINGS_EXTENSION && stem.eq_ignore_ascii_case(HOST_SETTINGS_STEM) {
            if entry.is_at_top() {
                return Ok(Self::HostSettings);
            }
            let message = format!("`{name}` counts only at the top of the folder");
            return Err(Problem::in_file(&entry.path, message).with_help("move its settings there"));
        }
        Ok(Self::Policy {
            name: policy_name(entry, stem),
            extension,
        })
    }
}

/// Joins the file's subfolders and its stem with `/`, on every system.
fn policy_name(entry: &Entry, stem: &str) -> String {
    let mut subfolders = entry.relative_path();
    subfolders.pop();
    let mut name = String::new();
    for subfolder in &subfolders {
        name += &subfolder.to_string_lossy();
        name.push('/');
    }
    name + stem
}

pub(super) fn file_name(entry: &Entry) -> String {
    let name = entry.path.file_name().unwrap_or(entry.path.as_os_str());
    name.to_string_lossy().into_owned()
}

/// Every extension that a policy's file may have.
fn known_extensions() -> Vec<&'static str> {
    let mut extensions = language::extensions();
    extensions.push(SETTINGS_EXTENSION);
    extensions
}

fn unreadable(entry: &Entry, error: &io::Error) -> Problem {
    let path = &entry.path;
    if !entry.is_root() {
        return Problem::in_file(path, format!("cannot read `{}`: {error}", file_name(entry)));
    }
    let help = if path.is_file() {
        "name the folder that holds it"
    } else {
        "check the path"
    };
    let message = format!("cannot read the folder {}: {error}", path.display());
    Problem::in_file(path, message).with_help(help)
}

pub(super) fn not_enforced(entry: &Entry) -> Problem {
    let message = format!("`{}` would not be enforced", file_name(entry));
    let extension = entry.path.extension().unwrap_or("".as_ref());
    if let Some(feature) = language::OPTIONAL
        .iter()
        .find(|name| extension.eq_ignore_ascii_case(name))
    {
        let help = format!("build callward with its cargo feature `{feature}`");
        return Problem::in_file(&entry.path, message).with_help(help);
    }
    let kinds = language::file_names("", &known_extensions());
    let help = format!(
        "a policy is a {kinds} file; convert this one, name it under [data] in a policy's \
         settings, or move it out of the folder"
    );
    Problem::in_file(&entry.path, message).with_help(help)
}

pub(super) fn no_policy(folder: &Path) -> Problem {
    let message = format!("there is no policy in {}", folder.display());
    let names = language::file_names("NAME", &known_extensions());
    let help = format!("add a {names}, or start from `callward init`");
    Problem::in_file(folder, message).with_help(help)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digests(extensions: &[&'static str]) -> String {
        let mut files = PolicyFiles::default();
        for &extension in extensions {
            let file = File {
                path: PathBuf::new(),
                bytes: Vec::new(),
                digest: extension.to_uppercase(),
            };
            files.own.insert(extension, Arc::new(file));
        }
        files.digests()
    }

    #[test]
    fn digests_keep_their_stored_form() {
        assert_eq!(digests(&["toml"]), "  TOML");
        assert_eq!(digests(&["cel"]), " CEL ");
        assert_eq!(digests(&["toml", "wasm"]), "WASM  TOML");
    }

    #[test]
    fn a_file_in_a_later_language_counts_in_the_digests() {
        assert_eq!(digests(&["rego", "toml"]), "  TOML rego:REGO");
    }
}
