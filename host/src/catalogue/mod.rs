//! What the host knows about tools: the types of their arguments, and which arguments hold
//! commands, paths and URLs.
//!
//! An [`Entry`] describes the tools that one pattern matches. Entries come from the operator's
//! `[tools]` tables and from the built-in list in [`known`]. Every entry that matches a tool
//! counts, so an operator's entry only adds to what is known, unless it says `replace`.
//!
//! The catalogue is used twice for a call. [`Catalogue::canonical`] gives its arguments one
//! spelling and one type before any policy sees them. [`Catalogue::roles`] then says which of them
//! its facts come from.

mod canonical;
mod entry;
mod kind;
mod known;
mod quirks;
mod roles;
mod schema;

use std::cmp::Reverse;
use std::sync::Arc;

use crate::event::json::Data;
use crate::event::{Payload, Tool, ToolPattern};
use crate::fault::Fault;
use canonical::DeclaredArguments;
pub(crate) use canonical::is_same_name;
pub(crate) use entry::{Entry, Name, Names};
pub(crate) use quirks::Rewriting;
pub(crate) use roles::Roles;

/// The operator's entries, which are used together with the built-in ones.
#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    pub(crate) tools: Vec<(ToolPattern, Entry)>,
}

/// An entry that matches a tool.
#[derive(Clone, Copy)]
struct Match<'a> {
    entry: &'a Entry,
    source: Source,
}

/// Where a matching entry comes from, in order of precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    /// The operator's entry for this tool's exact name.
    OperatorName,
    /// The built-in entry, which is always for an exact name.
    BuiltIn,
    /// The operator's entry for a glob that matches this tool's name.
    OperatorGlob,
}

impl Catalogue {
    /// Says which arguments of a tool hold what. Returns `None` if nothing is known of its effects.
    pub(crate) fn roles(&self, tool: &Tool) -> Option<Roles> {
        let mut matches = self.matches(tool);
        matches.retain(|found| found.entry.has_facts());
        if matches.is_empty() {
            return None;
        }
        Some(Roles::combine(&matches))
    }

    /// Whether some tool that a pattern selects may have facts. A glob may select any tool.
    pub(crate) fn may_describe(&self, pattern: &ToolPattern) -> bool {
        let Some(name) = pattern.exact_name() else {
            return true;
        };
        let (server, _) = callward_patterns::tool::split(&pattern.text);
        let tool = Tool::identify(name, server.unwrap_or(""));
        // An entry for a server's tools may cover this name, on a server that is not known yet.
        let may_cover = |(own, entry): &(ToolPattern, Entry)| {
            entry.has_facts() && own.exact_name().is_none_or(|exact| exact == name)
        };
        self.roles(&tool).is_some() || self.tools.iter().any(may_cover)
    }

    /// Makes a call's arguments canonical, first by the catalogue and then by the tool's schema.
    ///
    /// Returns the same `Arc` if nothing had to change. Fails with the cause `invalid_arguments` if
    /// an argument has the wrong type, or is given in two spellings.
    pub(crate) fn canonical(&self, mut payload: Arc<Payload>) -> Result<Arc<Payload>, Fault> {
        let Some(tool) = &payload.tool else {
            return Ok(payload);
        };
        let entries = self.matches(tool).into_iter().map(|found| found.entry);
        let declared = DeclaredArguments::new(entries);
        apply_catalogue(&declared, &mut payload)?;
        apply_schema(&declared, &mut payload)?;
        Ok(payload)
    }

    /// The entries that apply to a tool, with the most exact first.
    fn matches(&self, tool: &Tool) -> Vec<Match<'_>> {
        let mut own: Vec<_> = self
            .tools
            .iter()
            .filter(|(pattern, _)| pattern.matches(tool))
            .collect();
        // The sort is stable, so of two patterns that are equally exact, the later comes first.
        own.reverse();
        own.sort_by_key(|(pattern, _)| Reverse(pattern.exactness()));

        let mut matches = Vec::new();
        for (pattern, entry) in own {
            let source = match pattern.exact_name() {
                Some(_) => Source::OperatorName,
                None => Source::OperatorGlob,
            };
            matches.push(Match { entry, source });
            // Such an entry sets aside the looser ones, and the built-in one.
            if entry.replace {
                return matches;
            }
        }
        if let Some(entry) = known::entry(tool) {
            let source = Source::BuiltIn;
            matches.push(Match { entry, source });
            matches.sort_by_key(|found| found.source);
        }
        matches
    }
}

/// The call of a payload without the model's prose about it, or `None` if it has no such prose.
pub(crate) fn without_prose(payload: &Payload) -> Option<Data> {
    let prose = &known::entry(payload.tool.as_ref()?)?.quirks.prose;
    let arguments = payload.arguments()?;
    if prose.iter().all(|name| arguments.get(&name.key).is_none()) {
        return None;
    }
    let is_prose = |key: &str| prose.iter().any(|name| name.key == key);
    let others = Data::object(arguments.iter().filter(|(key, _)| !is_prose(key)));
    Some(payload.call()?.with("arguments", &others))
}

/// Gives the arguments the catalogue's spellings and types.
fn apply_catalogue(declared: &DeclaredArguments, payload: &mut Arc<Payload>) -> Result<(), Fault> {
    let Some(arguments) = payload.arguments() else {
        return Ok(());
    };
    if let Some(canonical) = declared.canonical(arguments)? {
        Arc::make_mut(payload).set_arguments(canonical.node());
    }
    Ok(())
}

/// Gives the arguments the spellings and types of the tool's own schema, if the call has one.
fn apply_schema(declared: &DeclaredArguments, payload: &mut Arc<Payload>) -> Result<(), Fault> {
    let (Some(schema), Some(given)) = (&payload.schema, payload.data.field("arguments")) else {
        return Ok(());
    };
    let canonical = schema::canonical(schema, given.node())?;
    if canonical.node() != given.node() {
        let payload = Arc::make_mut(payload);
        payload.set_arguments(canonical.node());
        // The tool must get the schema's spelling, but policies are written for the catalogue's.
        let arguments = payload.arguments();
        payload.set_respelt(arguments.and_then(|arguments| declared.respell(arguments)));
    }
    Ok(())
}
