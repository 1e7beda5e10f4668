//! A pattern for paths whose braces need no more expanding.

use callward_commands::Match;

use super::reached::{Bases, Reached};
use super::steps::{self, Step, stands_for};

/// The folder that a pattern starts from.
#[derive(Clone, Copy)]
enum Start {
    Root,
    Home,
    Workspace,
}

/// A pattern without braces.
pub(super) struct Alternative {
    start: Start,
    /// How many `..` it starts with.
    levels_up: usize,
    steps: Vec<Step>,
}

impl Alternative {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        if text.trim().is_empty() || text.contains(['{', '}', '\\']) || text.starts_with('!') {
            return Err("write a path with `/`, `*`, `**`, `?`, `[a-z]` and `{a,b}`");
        }
        let (start, rest) = match text.split_once('/').unwrap_or((text, "")) {
            ("", rest) => (Start::Root, rest),
            ("~" | "$HOME", rest) => (Start::Home, rest),
            _ if text.starts_with(['~', '$']) => return Err("only `~` and `$HOME` are expanded"),
            _ => (Start::Workspace, text),
        };

        let mut levels_up = 0;
        let mut steps = Vec::new();
        for name in rest.split('/') {
            match name {
                "" | "." => {}
                ".." if steps.is_empty() => levels_up += 1,
                ".." => return Err("`..` can only stand at the start"),
                name => steps.push(Step::parse(name)?),
            }
        }
        // `src/` means `src/**`.
        if text.ends_with('/') {
            steps.push(Step::AnyNames);
        }
        Ok(Self {
            start,
            levels_up,
            steps,
        })
    }

    /// Each path of the folder that the steps start in, the resolved one first. There is none if
    /// that folder is not known.
    fn start_folders<'a>(&self, bases: &'a Bases) -> impl Iterator<Item = &'a [String]> + Clone {
        const ROOT: &[Vec<String>] = &[Vec::new()];
        let folders = match self.start {
            Start::Root => ROOT,
            Start::Home => bases.names_in_home(),
            Start::Workspace => bases.names_in_workspace(),
        };
        let levels_up = self.levels_up;
        let climb =
            move |names: &'a Vec<_>| names.split_at(names.len().saturating_sub(levels_up)).0;
        folders.iter().map(climb)
    }

    /// The resolved path must match exactly. So must all that is below it, if that is reached too.
    pub(super) fn matches_narrowly(&self, path: &Reached) -> bool {
        let Some(folder) = self.start_folders(path.bases).next() else {
            return false;
        };
        let parts = path.resolved.split_at_checked(folder.len());
        parts.is_some_and(|(start, names)| folder == start && self.matches_all_of(names, path))
    }

    /// As in the rule that it is an exception to, `**/` at the start means anywhere.
    pub(super) fn matches_as_exception(&self, path: &Reached) -> bool {
        if self.is_for_anywhere() && self.levels_up == 0 {
            self.matches_all_of(&path.resolved, path)
        } else {
            self.matches_narrowly(path)
        }
    }

    fn matches_all_of(&self, names: &[&str], path: &Reached) -> bool {
        let covers_contents = matches!(self.steps.last(), Some(Step::AnyNames));
        steps::match_exactly(&self.steps, names) && (covers_contents || !path.is_recursive)
    }

    /// `**/.env` matches outside the workspace too, though `**` alone does not.
    fn is_for_anywhere(&self) -> bool {
        matches!(self.start, Start::Workspace)
            && matches!(self.steps.as_slice(), [Step::AnyNames, _, ..])
    }

    /// `Yes` if the pattern covers the path, and `Maybe` if it may cover something below it.
    pub(super) fn matches_widely(&self, path: &Reached) -> Match {
        self.covers(&self.steps, path)
    }

    /// The last name that is more than a `*`. All that the pattern covers has it in its path.
    pub(super) fn last_name(&self) -> Option<LastName<'_>> {
        let mut steps = self.steps.as_slice();
        while let Some((last, before)) = steps.split_last() {
            if let Step::Name(glob) = last
                && glob.as_str() != "*"
            {
                return Some(LastName {
                    glob: glob.as_str(),
                    has_fixed_depth: !before.iter().any(|step| matches!(step, Step::AnyNames)),
                    pattern: self,
                    steps,
                });
            }
            steps = before;
        }
        None
    }

    /// Matches these of its steps against the resolved path, and each that leads to it by a link.
    fn covers(&self, steps: &[Step], path: &Reached) -> Match {
        if self.is_for_anywhere() {
            return Match::best(path.all_routes().map(|names| steps::cover(steps, names)));
        }
        let folders = self.start_folders(path.bases);
        Match::best(
            path.all_routes()
                .map(|names| cover_from_any(folders.clone(), steps, names)),
        )
    }
}

/// The name to look for below a folder, to learn whether a pattern covers anything in it.
pub(super) struct LastName<'a> {
    pub(super) glob: &'a str,
    /// Whether no `**` comes before it.
    pub(super) has_fixed_depth: bool,
    pattern: &'a Alternative,
    /// The pattern's steps, up to this name.
    steps: &'a [Step],
}

impl LastName<'_> {
    /// Whether the path has this name in the place where the pattern wants it.
    pub(super) fn is_in(&self, path: &Reached) -> bool {
        self.pattern.covers(self.steps, path) == Match::Yes
    }
}

fn cover_from_any<'a>(
    start_folders: impl Iterator<Item = &'a [String]>,
    steps: &[Step],
    names: &[&str],
) -> Match {
    // A folder that is not known could be any.
    let mut start_folders = start_folders.peekable();
    if start_folders.peek().is_none() {
        let from_anywhere = [&[Step::AnyNames], steps].concat();
        return steps::cover(&from_anywhere, names);
    }
    Match::best(start_folders.map(|folder| cover_from(folder, steps, names)))
}

fn cover_from(folder: &[String], steps: &[Step], names: &[&str]) -> Match {
    let mut pairs = folder.iter().zip(names);
    if !pairs.all(|(wanted, name)| may_be_same(wanted, name)) {
        return Match::No;
    }
    match names.get(folder.len()..) {
        Some(rest) => steps::cover(steps, rest),
        // The path is above the folder that the pattern starts in.
        None => Match::Maybe,
    }
}

/// Whether a name in a path may be this folder's name, on a file system that ignores letter case.
fn may_be_same(folder: &str, name: &str) -> bool {
    let is_same_in_any_case = if folder.is_ascii() && name.is_ascii() {
        folder.eq_ignore_ascii_case(name)
    } else {
        folder.to_lowercase() == name.to_lowercase()
    };
    is_same_in_any_case || stands_for(name, folder)
}
