//! Patterns for paths. They are matched a name at a time, against paths that the host has resolved.

use callward_braces::{Lone, expand};
use callward_policy::{Error, Event, Facts};
use glob::{MatchOptions, Pattern};

use crate::rules::Match;

/// The folders that patterns start from. Each has its resolved name first, and has none if it is not known.
#[derive(Default)]
pub(crate) struct Bases {
    workspace: Vec<String>,
    home: Vec<String>,
}

impl Bases {
    pub(crate) fn of(event: &Event, facts: &Facts) -> Result<Self, Error> {
        let names = |key: &str| -> Result<Vec<String>, Error> {
            let given = event
                .get::<String>(&format!("/context/{key}"))?
                .filter(|path| path.starts_with('/'));
            let link = facts
                .links
                .iter()
                .find(|link| Some(split(&link.path)) == given.as_deref().map(split));
            Ok(link
                .map(|link| link.target.clone())
                .into_iter()
                .chain(given)
                .collect())
        };
        let workspace = names("workspace")?;
        Ok(Self {
            workspace: if workspace.is_empty() {
                names("cwd")?
            } else {
                workspace
            },
            home: names("home")?,
        })
    }

    /// Whether the call uses this relative path from the workspace, and from no other folder.
    pub(crate) fn is_from_workspace(&self, relative: &str, facts: &Facts) -> bool {
        let wanted: Vec<_> = self
            .workspace
            .iter()
            .map(|base| format!("{base}/{relative}"))
            .collect();
        let is_wanted = |path: &&String| wanted.iter().any(|wanted| split(wanted) == split(path));
        let paths = facts
            .reads
            .iter()
            .chain(facts.links.iter().map(|link| &link.path));
        paths
            .filter(|path| split(path).ends_with(&split(relative)))
            .all(|path| is_wanted(&path))
    }
}

/// A path that a call reads or writes.
pub(crate) struct Reached<'a> {
    /// Its resolved name first, and then those that lead to it through links.
    names: Vec<Vec<&'a str>>,
    pub(crate) is_recursive: bool,
}

impl<'a> Reached<'a> {
    pub(crate) fn new(path: &'a String, facts: &'a Facts) -> Self {
        let others = facts
            .links
            .iter()
            .filter(|link| link.target == *path)
            .map(|link| &link.path);
        let names = [path]
            .into_iter()
            .chain(others)
            .map(|name| split(name))
            .collect();
        Self {
            names,
            is_recursive: facts.recursive.contains(path),
        }
    }
}

fn split(path: &str) -> Vec<&str> {
    path.split('/').fold(Vec::new(), |mut names, name| {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
        names
    })
}

#[derive(Clone, Copy)]
enum Start {
    Root,
    Home,
    Workspace,
}

#[derive(Clone)]
enum Step {
    /// `**`: any number of names, or none.
    Any,
    Name(Pattern),
}

struct Alternative {
    start: Start,
    /// How many `..` it starts with.
    up: usize,
    steps: Vec<Step>,
}

pub(crate) struct PathPattern(Vec<Alternative>);

impl PathPattern {
    pub(crate) fn new(text: &str) -> Result<Self, &'static str> {
        expand(text, Lone::Choice)?
            .iter()
            .map(|text| Alternative::new(text))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub(crate) fn matches(&self, path: &Reached, bases: &Bases, widely: bool) -> Match {
        let each = |one: &Alternative| {
            if widely {
                one.widely(path, bases)
            } else {
                one.narrowly(path, bases).into()
            }
        };
        self.0.iter().map(each).max().unwrap_or(Match::No)
    }
}

impl Alternative {
    fn new(text: &str) -> Result<Self, &'static str> {
        let (start, rest) = match text.split_once('/').unwrap_or((text, "")) {
            _ if text.trim().is_empty()
                || text.contains(['{', '}', '\\'])
                || text.starts_with('!') =>
            {
                return Err("write a path with `/`, `*`, `**`, `?`, `[a-z]` and `{a,b}`");
            }
            ("", rest) => (Start::Root, rest),
            ("~" | "$HOME", rest) => (Start::Home, rest),
            _ if text.starts_with(['~', '$']) => return Err("only `~` and `$HOME` are expanded"),
            _ => (Start::Workspace, text),
        };
        let names = rest
            .split('/')
            .filter(|name| !matches!(*name, "" | "."))
            .chain(text.ends_with('/').then_some("**"));
        let up = names.clone().take_while(|name| *name == "..").count();
        let step = |name| match name {
            ".." => Err("`..` can only stand at the start"),
            "**" => Ok(Step::Any),
            name => Pattern::new(name)
                .map(Step::Name)
                .map_err(|error| error.msg),
        };
        Ok(Self {
            start,
            up,
            steps: names.skip(up).map(step).collect::<Result<_, _>>()?,
        })
    }

    fn bases<'a>(&self, bases: &'a Bases) -> Vec<Vec<&'a str>> {
        let names = match self.start {
            Start::Root => return vec![Vec::new()],
            Start::Home => &bases.home,
            Start::Workspace => &bases.workspace,
        };
        let raised = |mut names: Vec<&'a str>| {
            names.truncate(names.len().saturating_sub(self.up));
            names
        };
        names.iter().map(|name| raised(split(name))).collect()
    }

    /// The resolved path must match exactly, and with all that is below it if that is reached too.
    fn narrowly(&self, path: &Reached, bases: &Bases) -> bool {
        let bases = self.bases(bases);
        let Some(rest) = path
            .names
            .first()
            .zip(bases.first())
            .and_then(|(path, base)| path.strip_prefix(&base[..]))
        else {
            return false;
        };
        let places = rest
            .iter()
            .fold(skip_any(&self.steps, vec![0]), |places, name| {
                advance(&self.steps, &places, |pattern| pattern.matches(name))
            });
        places.contains(&self.steps.len())
            && (!path.is_recursive || matches!(self.steps.last(), Some(Step::Any)))
    }

    /// Any of its names may match, in any letter case, and a folder's pattern covers what is in it.
    /// A pattern that starts with `**`, or in a folder that is not known, matches anywhere.
    fn widely(&self, path: &Reached, bases: &Bases) -> Match {
        let bases = self.bases(bases);
        let each = |names: &Vec<&str>| match (self.start, &self.steps[..]) {
            (Start::Workspace, [Step::Any, _, ..]) => covers(&self.steps, names, path.is_recursive),
            _ if bases.is_empty() => covers(
                &[&[Step::Any], &self.steps[..]].concat(),
                names,
                path.is_recursive,
            ),
            _ => bases
                .iter()
                .map(|base| self.covers_from(base, names, path.is_recursive))
                .max()
                .unwrap_or(Match::No),
        };
        path.names.iter().map(each).max().unwrap_or(Match::No)
    }

    fn covers_from(&self, base: &[&str], names: &[&str], is_recursive: bool) -> Match {
        let is_same = |(base, name): (&&str, &&str)| {
            base == name || base.to_lowercase() == name.to_lowercase() || stands_for(name, base)
        };
        match names.get(base.len()..) {
            _ if !base.iter().zip(names).all(is_same) => Match::No,
            Some(rest) => covers(&self.steps, rest, is_recursive),
            None if is_recursive => Match::Maybe,
            None => Match::No,
        }
    }
}

/// A name with a wildcard matched no file when it was judged, but may when it is used.
fn stands_for(name: &str, other: &str) -> bool {
    let shell = MatchOptions {
        case_sensitive: false,
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    name.contains(['*', '?', '['])
        && Pattern::new(name).is_ok_and(|name| name.matches_with(other, shell))
}

fn covers(steps: &[Step], names: &[&str], is_recursive: bool) -> Match {
    let any_case = MatchOptions {
        case_sensitive: false,
        ..MatchOptions::new()
    };
    let mut places = skip_any(steps, vec![0]);
    for name in names {
        if places.is_empty() || places.contains(&steps.len()) {
            break;
        }
        let is_same = |pattern: &Pattern| {
            !name.is_ascii() && pattern.as_str().to_lowercase() == name.to_lowercase()
        };
        places = advance(steps, &places, |pattern| {
            pattern.matches_with(name, any_case)
                || is_same(pattern)
                || stands_for(name, pattern.as_str())
        });
    }
    match places.contains(&steps.len()) {
        false if is_recursive && !places.is_empty() => Match::Maybe,
        matches => matches.into(),
    }
}

/// The places in the pattern that one more name can lead to.
fn advance(steps: &[Step], places: &[usize], fits: impl Fn(&Pattern) -> bool) -> Vec<usize> {
    let next = places.iter().filter_map(|&place| match steps.get(place)? {
        Step::Any => Some(place),
        Step::Name(pattern) => fits(pattern).then_some(place + 1),
    });
    skip_any(steps, next.collect())
}

fn skip_any(steps: &[Step], mut places: Vec<usize>) -> Vec<usize> {
    for (place, step) in steps.iter().enumerate() {
        if matches!(step, Step::Any) && places.contains(&place) {
            places.push(place + 1);
        }
    }
    places.sort_unstable();
    places.dedup();
    places
}
