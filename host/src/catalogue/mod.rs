//! What the host knows about tools: their arguments' types, and which hold commands, paths and URLs.

mod canonical;
mod schema;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use crate::event::{Payload, Tool, ToolPattern};
use crate::facts::Wrappers;
use crate::fault::Fault;

/// The tools of well-known runtimes. An operator's own entry for a tool takes the place of one here.
static KNOWN: LazyLock<BTreeMap<String, Vec<(ToolPattern, Entry)>>> = LazyLock::new(|| {
    let entries: BTreeMap<String, Entry> = toml::from_str(include_str!("known.toml")).unwrap_or_default();
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (patterns, entry) in entries {
        for pattern in patterns.split(' ').flat_map(ToolPattern::new) {
            by_name
                .entry(pattern.exact_name().unwrap_or_default().to_owned())
                .or_default()
                .push((pattern, entry.clone()));
        }
    }
    by_name
});

#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    pub(crate) tools: Vec<(ToolPattern, Entry)>,
    pub(crate) wrappers: Wrappers,
}

/// One `[tools.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) arguments: BTreeMap<String, Kind>,
    pub(crate) command: Names,
    /// The folder that the command runs in.
    pub(crate) cwd: Names,
    pub(crate) reads: Names,
    pub(crate) writes: Names,
    /// Folders that are read with all that is below them. The working directory, if the call may give none and does.
    pub(crate) searches: Names,
    /// Paths that are read and written with all that is below them.
    pub(crate) moves: Names,
    /// Patterns for paths, from the folder in `reads`.
    pub(crate) globs: Names,
    pub(crate) urls: Names,
    /// Text in which any URL may be fetched.
    pub(crate) urls_in: Names,
    /// A patch, which writes the files that it names.
    pub(crate) patch: Names,
    /// Says why this tool's effects cannot be worked out.
    pub(crate) unknown: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    String,
    Bool,
    Int,
    Number,
    List,
    Object,
}

/// The names of arguments, written as one string or as a list. A final `?` marks one that a call may lack.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "OneOrMany")]
pub(crate) struct Names(pub(crate) Vec<Name>);

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub(crate) key: String,
    pub(crate) optional: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an argument's name, or a list of names")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl From<OneOrMany> for Names {
    fn from(names: OneOrMany) -> Self {
        let names = match names {
            OneOrMany::One(name) => vec![name],
            OneOrMany::Many(names) => names,
        };
        let name = |name: String| Name { optional: name.ends_with('?'), key: name.trim_end_matches('?').to_owned() };
        Self(names.into_iter().map(name).collect())
    }
}

impl Entry {
    /// The arguments that facts come from.
    pub(crate) fn roles(&self) -> impl Iterator<Item = &Name> {
        [&self.command, &self.cwd, &self.reads, &self.writes, &self.searches, &self.moves]
            .into_iter()
            .chain([&self.globs, &self.urls, &self.urls_in, &self.patch])
            .flat_map(|names| &names.0)
    }

    /// Every argument that it names, some of them twice.
    fn names(&self) -> impl Iterator<Item = &str> {
        self.arguments.keys().map(String::as_str).chain(self.roles().map(|name| name.key.as_str()))
    }

    /// Refuses an entry that names one argument in two ways.
    pub(crate) fn check(&self) -> Result<(), String> {
        for name in self.names() {
            if let Some(other) = self.names().find(|other| *other != name && canonical::is_same_name(name, other)) {
                return Err(format!("`{name}` and `{other}` are two spellings of one argument"));
            }
        }
        Ok(())
    }
}

impl Catalogue {
    /// The entry whose types apply to a tool.
    fn entry(&self, tool: &Tool) -> Option<&Entry> {
        best(&self.tools, tool)
    }

    /// The entry whose facts apply. Giving a known tool's types does not turn its facts off.
    pub(crate) fn facts_entry(&self, tool: &Tool) -> Option<&Entry> {
        let with_facts =
            self.tools.iter().filter(|(_, entry)| entry.roles().next().is_some() || entry.unknown.is_some());
        best(with_facts, tool).or_else(|| best(KNOWN.get(tool.name())?, tool))
    }

    /// The payload with its arguments made canonical: the same `Arc`, if they were already.
    pub(crate) fn canonical(&self, mut payload: Arc<Payload>) -> Result<Arc<Payload>, Fault> {
        let Some(tool) = &payload.tool else { return Ok(payload) };
        for entry in [self.entry(tool), self.facts_entry(tool)].into_iter().flatten() {
            let edits = payload.arguments().map(|arguments| canonical::edits(entry, arguments)).transpose()?;
            if let Some(edits) = edits.filter(|edits| !edits.is_empty())
                && let Some(arguments) = Arc::make_mut(&mut payload).arguments_mut()
            {
                edits.into_iter().for_each(|edit| edit.apply(arguments));
            }
        }
        let conformed =
            payload.schema.as_ref().zip(payload.arguments()).map(|(schema, given)| schema::canonical(schema, given));
        if let Some(conformed) = conformed.transpose()?.filter(|conformed| Some(conformed) != payload.arguments())
            && let Some(arguments) = Arc::make_mut(&mut payload).arguments_mut()
        {
            *arguments = conformed;
        }
        Ok(payload)
    }
}

fn best<'a>(entries: impl IntoIterator<Item = &'a (ToolPattern, Entry)>, tool: &Tool) -> Option<&'a Entry> {
    let matching = entries.into_iter().filter(|(pattern, _)| pattern.matches(tool));
    matching.max_by_key(|(pattern, _)| pattern.exactness()).map(|(_, entry)| entry)
}
