//! Lists the files of a policies folder. Loading and watching share this walk, so they cannot
//! disagree about which files count.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// The most files and folders that are looked at, ignored ones included.
const MAX_ENTRIES: usize = 20_000;
/// The most levels of folders, counting the policies folder itself.
const MAX_DEPTH: usize = 16;

/// The endings of notes, tests, and what editors and downloads leave behind. In lower case.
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
/// In lower case. Vim creates `4913` to test whether it can write to a folder.
const IGNORED_NAMES: &[&str] = &["4913", "__macosx", "desktop.ini", "lost+found", "thumbs.db"];
/// The files of a repository that are about the repository, in lower case and without `.txt`.
const REPOSITORY_FILES: &[&str] = &[
    "authors",
    "changelog",
    "codeowners",
    "contributing",
    "copying",
    "licence",
    "license",
    "license-apache",
    "license-mit",
    "maintainers",
    "notice",
    "owners",
    "readme",
];

/// A file, or a file or folder that could not be read.
pub(super) struct Entry {
    pub(super) path: PathBuf,
    /// How many levels below the policies folder it is. The folder itself is at 0.
    depth: usize,
    /// For a link, this describes the target.
    pub(super) metadata: io::Result<Metadata>,
}

impl Entry {
    fn unreadable(path: &Path, depth: usize, error: io::Error) -> Self {
        Self {
            path: path.to_owned(),
            depth,
            metadata: Err(error),
        }
    }

    /// Whether this is the policies folder itself, which is listed only if it cannot be read.
    pub(super) fn is_root(&self) -> bool {
        self.depth == 0
    }

    /// Whether it is directly in the policies folder, and not in a subfolder.
    pub(super) fn is_at_top(&self) -> bool {
        self.depth == 1
    }

    /// Whether it is a file such as `LICENSE` or `owners.txt`. Such a file counts only as data.
    pub(super) fn is_about_a_repository(&self) -> bool {
        self.path.file_name().is_some_and(|name| {
            let name = name.to_string_lossy().to_lowercase();
            REPOSITORY_FILES.contains(&name.trim_end_matches(".txt"))
        }) && !self.path.is_dir()
    }

    /// Its path within the policies folder.
    pub(super) fn relative_path(&self) -> PathBuf {
        let outside = self.path.iter().count().saturating_sub(self.depth);
        self.path.iter().skip(outside).collect()
    }
}

/// Lists every file in a folder and its subfolders that is not ignored. Links are followed.
///
/// If there are too many, the only entry is the error that says so.
pub(super) fn list(folder: &Path) -> Vec<Entry> {
    let mut walk = Walk::default();
    // `walkdir` accepts a file as its root, so check that this is a folder.
    if let Err(error) = walk.enter(folder, 0).and_then(|()| fs::read_dir(folder)) {
        return vec![Entry::unreadable(folder, 0, error)];
    }
    match walk.tree(folder, 0) {
        Ok(()) => walk.entries,
        Err(TooMany { folder, depth }) => {
            let error = io::Error::other("there are more than 20,000 files");
            vec![Entry::unreadable(&folder, depth, error)]
        }
    }
}

#[derive(Default)]
struct Walk {
    entries: Vec<Entry>,
    /// The real path of the folder being read at each depth, to catch a link that leads back up.
    real_paths: Vec<PathBuf>,
    /// How many files and folders have been seen.
    count: usize,
}

/// The folder in which the walk passed [`MAX_ENTRIES`].
struct TooMany {
    folder: PathBuf,
    depth: usize,
}

impl Walk {
    /// Walks the policies folder, or a link to a folder.
    ///
    /// Links are followed here and not by `walkdir`. It would follow those with ignored names too,
    /// and it does not say which link led to a folder that cannot be opened.
    fn tree(&mut self, top: &Path, top_depth: usize) -> Result<(), TooMany> {
        let walker = WalkDir::new(top).min_depth(1).max_open(MAX_DEPTH + 1);
        let mut items = walker.into_iter();
        while let Some(item) = items.next() {
            let item = match item {
                Ok(item) => item,
                Err(error) => {
                    self.note_failure(error, top, top_depth);
                    continue;
                }
            };
            let path = item.path();
            let depth = top_depth + item.depth();
            self.count += 1;
            if self.count > MAX_ENTRIES {
                return Err(TooMany {
                    folder: path.parent().unwrap_or(top).to_owned(),
                    depth: depth - 1,
                });
            }

            let should_descend = self.visit(path, depth);
            let would_descend = item.file_type().is_dir();
            if should_descend && !would_descend {
                self.tree(path, depth)?;
            } else if would_descend && !should_descend {
                items.skip_current_dir();
            }
        }
        Ok(())
    }

    /// Lists a file or an error. Returns whether the path is instead a folder to descend into.
    fn visit(&mut self, path: &Path, depth: usize) -> bool {
        if is_ignored(path) {
            return false;
        }
        let metadata = match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => match self.enter(path, depth) {
                Ok(()) => return true,
                Err(error) => Err(error),
            },
            file_or_error => file_or_error,
        };
        self.entries.push(Entry {
            path: path.to_owned(),
            depth,
            metadata,
        });
        false
    }

    /// Makes a folder the one being read at its depth, unless it is a loop or is too deep.
    fn enter(&mut self, folder: &Path, depth: usize) -> io::Result<()> {
        let real_path = folder.canonicalize()?;
        self.real_paths.truncate(depth);
        if depth >= MAX_DEPTH || self.real_paths.contains(&real_path) {
            return Err(io::Error::other(format!(
                "it leads back to a folder that holds it, or is more than {MAX_DEPTH} deep"
            )));
        }
        self.real_paths.push(real_path);
        Ok(())
    }

    /// Lists an error of `walkdir`'s own. One that has no path is charged to `top`.
    fn note_failure(&mut self, error: walkdir::Error, top: &Path, top_depth: usize) {
        let (path, depth) = match error.path() {
            // An editor's temporary file may be gone by the time that it is looked at.
            Some(path) if error.depth() > 0 && is_ignored(path) => return,
            Some(path) => (path.to_owned(), top_depth + error.depth()),
            None => (top.to_owned(), top_depth),
        };
        // The system's own error is used, because the message around it already names the path.
        let error = error
            .into_io_error()
            .unwrap_or_else(|| io::Error::other("it leads back to a folder that holds it"));
        self.entries.push(Entry::unreadable(&path, depth, error));
    }
}

pub(super) fn is_ignored(path: &Path) -> bool {
    let Some(name) = path.file_name() else {
        return false;
    };
    let name = name.to_string_lossy().to_lowercase();
    let is_emacs_autosave = name.starts_with('#') && name.ends_with('#');
    name.starts_with('.')
        || is_emacs_autosave
        || IGNORED_NAMES.contains(&name.as_str())
        || IGNORED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
