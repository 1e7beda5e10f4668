//! The paths that a call reaches, and the folders that patterns start from.

use std::cell::OnceCell;
use std::{fmt, iter};

use callward_matchers::{folder_paths, split, workspace_paths};
use callward_policy::{Error, Event, Facts};

use super::Look;

/// The folders that patterns start from.
///
/// Each is a list of its paths: the resolved one first, and then the one in the event's context
/// if that leads through a link. The list is empty if the folder is not known.
#[derive(Default)]
pub(crate) struct Bases {
    workspace: Vec<String>,
    home: Vec<String>,
    /// The names in each of those paths, which every pattern needs.
    workspace_names: OnceCell<Vec<Vec<String>>>,
    home_names: OnceCell<Vec<Vec<String>>>,
    /// The same for each worktree in the facts, with that as the workspace.
    worktrees: Vec<Self>,
    trusts_worktrees: bool,
}

impl Bases {
    /// Reads them from the event's context.
    pub(crate) fn of(event: &Event, facts: &Facts, trusts_worktrees: bool) -> Result<Self, Error> {
        let workspace = workspace_paths(event, facts)?;
        let home = folder_paths(event, facts, "/context/home")?;
        let worktrees = facts.worktrees.iter().map(|top| Self {
            workspace: vec![top.clone()],
            home: home.clone(),
            trusts_worktrees,
            ..Self::default()
        });
        let worktrees = worktrees.collect();
        Ok(Self {
            workspace,
            home,
            worktrees,
            trusts_worktrees,
            ..Self::default()
        })
    }

    pub(super) fn names_in_workspace(&self) -> &[Vec<String>] {
        self.workspace_names
            .get_or_init(|| names_in(&self.workspace))
    }

    pub(super) fn names_in_home(&self) -> &[Vec<String>] {
        self.home_names.get_or_init(|| names_in(&self.home))
    }

    /// The bases that a path is judged from: those of its worktree, if that is trusted.
    pub(crate) fn for_path(&self, path: &str) -> &Self {
        match self.of_worktree(path) {
            Some(worktree) if self.trusts_worktrees => worktree,
            _ => self,
        }
    }

    /// For a path in a worktree, the bases that [`for_path`](Self::for_path) passes over.
    pub(crate) fn other_for_path(&self, path: &str) -> Option<&Self> {
        let worktree = self.of_worktree(path)?;
        Some(if self.trusts_worktrees {
            self
        } else {
            worktree
        })
    }

    /// The bases of the innermost worktree that holds a path.
    fn of_worktree(&self, path: &str) -> Option<&Self> {
        let worktrees = self.worktrees.iter();
        let holding = worktrees.filter(|bases| Reached::alone(path, bases).is_in_workspace());
        holding.max_by_key(|bases| bases.workspace.first().map(String::len))
    }

    /// The home folder as the context gives it, which is what `~` expands to in a command.
    pub(crate) fn given_home(&self) -> Option<&str> {
        self.home.last().map(String::as_str)
    }

    /// Whether the call uses this relative path from the workspace, and from no other folder.
    pub(crate) fn is_from_workspace(&self, relative: &str, facts: &Facts) -> bool {
        let ending = split(relative);
        let link_paths = facts.links.iter().map(|link| &link.path);
        for path in facts.reads.iter().chain(link_paths) {
            let names = split(path);
            let is_below = |workspace| split(&format!("{workspace}/{relative}")) == names;
            if names.ends_with(&ending) && !self.workspace.iter().any(is_below) {
                return false;
            }
        }
        true
    }
}

fn names_in(paths: &[String]) -> Vec<Vec<String>> {
    let names = |path: &String| split(path).into_iter().map(str::to_owned).collect();
    paths.iter().map(names).collect()
}

/// What is known of all that is below a folder.
#[derive(Clone, Copy)]
pub(crate) enum Contents<'a> {
    /// Anything may be there, or come to be.
    Unknown,
    /// The operator trusts that no rule refuses any of it.
    Trusted,
    /// It is what is there now.
    Present(&'a Look<'a>),
}

/// A path that a call reads or writes.
pub(crate) struct Reached<'a> {
    pub(super) text: &'a str,
    /// The names in the resolved path.
    pub(super) resolved: Vec<&'a str>,
    /// The names in each path that leads to it through links.
    linked: Vec<Vec<&'a str>>,
    /// Whether all that is below it is reached too.
    pub(super) is_recursive: bool,
    pub(crate) contents: Contents<'a>,
    pub(super) bases: &'a Bases,
}

impl<'a> Reached<'a> {
    pub(crate) fn new(path: &'a str, facts: &'a Facts, bases: &'a Bases) -> Self {
        let links = facts.links.iter().filter(|link| link.target == path);
        Self {
            linked: links.map(|link| split(&link.path)).collect(),
            is_recursive: facts.recursive.iter().any(|folder| folder == path),
            ..Self::alone(path, bases)
        }
    }

    /// A resolved path, with no other names and without what is below it.
    pub(crate) fn alone(path: &'a str, bases: &'a Bases) -> Self {
        Self {
            text: path,
            resolved: split(path),
            linked: Vec::new(),
            is_recursive: false,
            contents: Contents::Unknown,
            bases,
        }
    }

    /// A path below this folder. The links that lead to the folder lead to it too.
    pub(super) fn below<'b>(&'b self, path: &'b str) -> Reached<'b> {
        let mut below = Reached::alone(path, self.bases);
        if let Some(rest) = below.resolved.get(self.resolved.len()..) {
            let routes = self
                .linked
                .iter()
                .map(|route| [route.as_slice(), rest].concat());
            below.linked = routes.collect();
        }
        below
    }

    pub(super) fn is_in_workspace(&self) -> bool {
        let workspace = self.bases.workspace.first();
        workspace.is_some_and(|workspace| self.resolved.starts_with(&split(workspace)))
    }

    /// The resolved path, and then each that leads to it through links.
    pub(super) fn all_routes(&self) -> impl Iterator<Item = &[&'a str]> {
        let routes = iter::once(&self.resolved).chain(&self.linked);
        routes.map(Vec::as_slice)
    }
}

/// Shows it as a reason speaks of it.
impl fmt::Display for Reached<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_recursive {
            f.write_str("all of ")?;
        }
        write!(f, "`{}`", self.text)
    }
}
