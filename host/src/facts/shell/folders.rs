//! Where the shell may be, and `cd`.

use std::path::{Path, PathBuf};

use super::{Shell, Word};
use crate::facts::found::Access;
use crate::facts::paths;

const MAX_FOLDERS: usize = 8;
/// What resolving a path costs, for each name in it.
const WORK_PER_NAME: usize = 100;

/// Never empty. `None` is a folder that is not known.
#[derive(Clone, PartialEq)]
pub(super) struct Folders(Vec<Option<PathBuf>>);

impl Folders {
    pub(super) fn one(folder: Option<PathBuf>) -> Self {
        Self(vec![folder])
    }

    pub(super) fn only(&self) -> Option<&Path> {
        if let [folder] = self.0.as_slice() {
            folder.as_deref()
        } else {
            None
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Option<&Path>> {
        self.0.iter().map(Option::as_deref)
    }

    pub(super) fn add(&mut self, others: Self) {
        for folder in others.0 {
            let folder = folder.filter(|_| self.0.len() < MAX_FOLDERS);
            if !self.0.contains(&folder) {
                self.0.push(folder);
            }
        }
    }

    /// Where each leads by this name. `settle` says what `..` and links mean.
    fn entered(&self, name: &Word, settle: fn(&Path) -> PathBuf) -> Self {
        let enter = |folder: Option<&Path>| {
            let path = folder.unwrap_or(Path::new("")).join(&name.text);
            Self::one((path.is_absolute() && !name.is_computed()).then(|| settle(&path)))
        };
        let all = self.iter().map(enter).reduce(|mut all, one| {
            all.add(one);
            all
        });
        all.unwrap_or(Self::one(None))
    }

    /// Where a program is after it changes folder by itself.
    pub(super) fn changed_to(&self, name: &Word) -> Self {
        self.entered(name, Path::to_owned)
    }
}

impl Shell<'_> {
    /// `cd`, `pushd` and `popd`.
    pub(super) fn change_folder(&mut self, program: &str, words: &[Word]) {
        if !self.can_resolve(&Word::joined(words).text, 4) {
            self.cwd = Folders::one(None);
            return;
        }
        let is_option = |word: &&Word| matches!(word.text.as_str(), "-L" | "-P" | "-e" | "--");
        let is_physical = words
            .iter()
            .take_while(is_option)
            .any(|word| word.text == "-P");
        let entered = match words
            .iter()
            .skip_while(is_option)
            .collect::<Vec<_>>()
            .as_slice()
        {
            [] if program == "cd" => Folders::one(self.found.home.clone()),
            [] if program == "popd" => self.way_back(),
            [name] if program == "cd" && name.text == "-" => self.way_back(),
            [name] if program != "popd" && !name.text.starts_with(['-', '+']) => {
                let (logical, physical) = (
                    self.cwd.entered(name, paths::tidy),
                    self.cwd.entered(name, |path| paths::resolve(path).path),
                );
                // The shell takes `..` by the text, unless that leads nowhere.
                let is_real = |folders: &Folders| {
                    folders
                        .iter()
                        .all(|folder| folder.is_some_and(Path::is_dir))
                };
                if is_physical || (!is_real(&logical) && is_real(&physical)) {
                    physical
                } else {
                    logical
                }
            }
            _ => Folders::one(None),
        };
        let can_enter = |folder: Option<&Path>| {
            folder.is_some_and(|folder| folder.join(".").is_dir() && !self.found.is_written(folder))
        };
        let may_fail = program == "popd" || self.has_made_links || !entered.iter().all(can_enter);
        let before = std::mem::replace(&mut self.cwd, entered);
        self.left
            .get_or_insert_with(|| before.clone())
            .add(before.clone());
        self.cwd_on_failure = may_fail.then_some(before);
    }

    /// If the shell may never have moved, it goes back to where it was before this script.
    fn way_back(&self) -> Folders {
        let has_moved = |left: &Folders| !self.cwd.0.iter().any(|folder| left.0.contains(folder));
        self.left
            .clone()
            .filter(has_moved)
            .unwrap_or(Folders::one(None))
    }

    /// Pays for looking a name up this many times, from each folder.
    fn can_resolve(&mut self, name: &str, times: usize) -> bool {
        let depth = |folder: Option<&Path>| folder.map_or(0, |folder| folder.components().count());
        let names: usize = self
            .cwd
            .iter()
            .map(|folder| depth(folder) + name.matches('/').count() + 1)
            .sum();
        self.work
            .spend(names * times * WORK_PER_NAME)
            .map_err(|why| self.give_up(why))
            .is_ok()
    }

    /// Notes a path from each folder that the shell may be in.
    pub(super) fn path(&mut self, word: &Word, access: Access) {
        if word.is_computed() {
            return self
                .found
                .unknown(access.about(), format_args!("the path {word} is computed"));
        }
        if self.has_made_links {
            self.found.unknown(
                access.about(),
                format_args!("{word} may lead through a link that the call makes"),
            );
        }
        if self.cwd.0.len() > MAX_FOLDERS && !word.text.starts_with('/') {
            self.found
                .cut_short("it may be in too many folders to follow");
        }
        if self.can_resolve(&word.text, 1) {
            self.cwd
                .iter()
                .for_each(|folder| self.found.path(folder, &word.text, access));
        }
    }
}
