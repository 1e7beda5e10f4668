//! What the host knows about tools: their arguments' types, and which hold commands, paths and URLs.
//!
//! Every entry that matches a tool counts, so an operator's entry adds to what is known and takes nothing away.

mod canonical;
mod entry;
mod schema;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use crate::event::{Payload, Tool, ToolPattern};
use crate::fault::Fault;
use canonical::Declared;
pub(crate) use canonical::is_same_name;
use entry::Kind;
pub(crate) use entry::{Entry, Names};

/// The tools of well-known runtimes, by name.
#[allow(
    clippy::expect_used,
    reason = "a table with a mistake must not pass for an empty one"
)]
static KNOWN: LazyLock<BTreeMap<String, Vec<(ToolPattern, Entry)>>> = LazyLock::new(|| {
    let entries: BTreeMap<String, Entry> =
        toml::from_str(include_str!("known.toml")).expect("known.toml is valid");
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (patterns, entry) in entries {
        for pattern in patterns.split(' ') {
            let pattern = ToolPattern::new(pattern).expect("known.toml has valid patterns");
            let name = pattern
                .exact_name()
                .expect("known.toml has no glob")
                .to_owned();
            by_name
                .entry(name)
                .or_default()
                .push((pattern, entry.clone()));
        }
    }
    by_name
});

#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    pub(crate) tools: Vec<(ToolPattern, Entry)>,
}

/// All that is known of where one tool's facts come from.
pub(crate) struct Roles {
    pub(crate) entries: Vec<Entry>,
    /// Each way in which the call may name its working directory. Empty names leave the turn's own.
    pub(crate) cwds: Vec<Names>,
}

/// An entry that matches a tool.
#[derive(Clone, Copy)]
struct Matching<'a> {
    entry: &'a Entry,
    /// Whether it names the tool, and does not match it by a glob.
    is_exact: bool,
    is_known: bool,
}

impl Catalogue {
    /// The most exact first. The known entry comes after the operator's for that name, and before the globs.
    fn matching(&self, tool: &Tool) -> Vec<Matching<'_>> {
        // Of two patterns that are equally exact, the later comes first.
        let mut own: Vec<_> = self
            .tools
            .iter()
            .rev()
            .filter(|(pattern, _)| pattern.matches(tool))
            .collect();
        own.sort_by_key(|(pattern, _)| Reverse(pattern.exactness()));
        let known = KNOWN
            .get(tool.name())
            .into_iter()
            .flatten()
            .filter(|(pattern, _)| pattern.matches(tool));
        let mut known = known.max_by_key(|(pattern, _)| pattern.exactness());
        if let Some(index) = own.iter().position(|(_, entry)| entry.replace) {
            own.truncate(index + 1);
            known = None;
        }
        let own = own.into_iter().map(|(pattern, entry)| Matching {
            entry,
            is_exact: pattern.exact_name().is_some(),
            is_known: false,
        });
        let mut all: Vec<_> = own
            .chain(known.map(|(_, entry)| Matching {
                entry,
                is_exact: true,
                is_known: true,
            }))
            .collect();
        all.sort_by_key(|matching| !matching.is_exact);
        all
    }

    /// `None` if nothing is known of the tool's effects.
    pub(crate) fn roles(&self, tool: &Tool) -> Option<Roles> {
        let mut matching = self.matching(tool);
        matching.retain(|matching| matching.entry.has_facts());
        if matching.is_empty() {
            return None;
        }
        let best_own = matching.iter().position(|matching| !matching.is_known);
        let mut respecified = best_own
            .and_then(|index| matching.get(index))
            .map(|own| own.entry.clone());
        let mut entries = Vec::new();
        for (index, one) in matching.iter().enumerate() {
            let mut entry = one.entry.clone();
            if !one.is_known && Some(index) != best_own {
                // A looser entry says what its arguments are if a call has them, but not that this tool has them.
                entry.lists_mut().into_iter().for_each(Names::make_optional);
                entry.unknown = None;
            } else if one.is_known
                && let Some(own) = &mut respecified
            {
                // The operator's tool may only share the known one's name, and have its own argument for the role.
                for (known, own) in entry.lists_mut().into_iter().zip(own.lists_mut()) {
                    if own.0.iter().any(|name| !name.optional) {
                        known.make_optional();
                    }
                }
            }
            entries.push(entry);
        }

        let mut cwds: Vec<_> = entries
            .iter()
            .map(|entry| entry.cwd.clone())
            .filter(|cwd| !cwd.0.is_empty())
            .collect();
        // A glob's `cwd` may not be this tool's, and an argument that the tool ignores must not move its paths.
        let has_own_cwd = matching
            .iter()
            .any(|matching| matching.is_exact && !matching.entry.cwd.0.is_empty());
        if !has_own_cwd
            && matching
                .iter()
                .any(|matching| matching.entry.cwd.0.is_empty())
        {
            cwds.push(Names::default());
        }
        Some(Roles { entries, cwds })
    }

    /// The payload with its arguments made canonical: the same `Arc`, if they were already.
    pub(crate) fn canonical(&self, mut payload: Arc<Payload>) -> Result<Arc<Payload>, Fault> {
        let Some(tool) = &payload.tool else {
            return Ok(payload);
        };
        let matching = self.matching(tool);
        let declared = Declared::by(matching.iter().map(|matching| matching.entry));
        let edits = payload
            .arguments()
            .map(|arguments| declared.edits(arguments))
            .transpose()?;
        if let Some(edits) = edits.filter(|edits| !edits.is_empty())
            && let Some(arguments) = Arc::make_mut(&mut payload).arguments_mut()
        {
            edits.into_iter().for_each(|edit| edit.apply(arguments));
        }

        let Some((schema, given)) = payload.schema.as_ref().zip(payload.arguments()) else {
            return Ok(payload);
        };
        let conformed = schema::canonical(schema, given)?;
        if conformed != *given {
            // The tool gets the schema's spelling. Policies are written to the catalogue's.
            let respelt = declared.respelt(&conformed);
            Arc::make_mut(&mut payload).set_arguments(conformed, respelt);
        }
        Ok(payload)
    }
}
