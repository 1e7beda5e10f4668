//! `callward.toml`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::Problem;
use super::document::{Document, child};
use super::files::File;
use crate::catalogue::{Catalogue, Entry};
use crate::event::ToolPattern;
use crate::facts::Wrappers;
use crate::store::Tenant;
use crate::verdict::Verdict;

const MAX_NAMESPACE_BYTES: usize = 64;
const NAMESPACE_HELP: &str = "write 1 to 64 ASCII letters, digits, `-`, `_` and `.`";

pub(crate) struct HostSettings {
    /// Decides a tool call on which every policy abstains.
    pub(crate) default: Verdict,
    pub(crate) ask_timeout: Duration,
    /// For a whole decision.
    pub(crate) timeout: Option<Duration>,
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) wrappers: Arc<Wrappers>,
    pub(crate) tenant: Tenant,
    /// Whether a warning stops the folder from loading.
    pub(super) is_strict: bool,
    /// How long records are kept. `None` is for ever.
    pub(crate) retention: Option<Duration>,
}

impl HostSettings {
    pub(super) fn read(file: Option<&File>, problems: &mut Vec<Problem>) -> Self {
        let parsed = file.and_then(|file| {
            Document::parse(file)
                .map_err(|problem| problems.push(problem))
                .ok()
        });
        let mut document = parsed.unwrap_or_default();
        let default =
            document.take_with("default", r#"write "allow", "ask" or "deny""#, str::parse);
        let settings = Self {
            default: default.unwrap_or(Verdict::Allow),
            ask_timeout: document
                .take_duration("ask_timeout")
                .unwrap_or(Duration::from_secs(3600)),
            timeout: document.take_duration("timeout"),
            catalogue: Arc::new(catalogue(&mut document)),
            wrappers: Arc::new(document.take("wrappers").unwrap_or_default()),
            tenant: Tenant {
                namespace: document
                    .take_with("namespace", NAMESPACE_HELP, namespace)
                    .unwrap_or_default(),
                personal: document.take("personal").unwrap_or_default(),
            },
            is_strict: document.take("strict").unwrap_or(false),
            retention: document.take_duration("retention"),
        };
        document.refuse_the_rest();
        problems.append(&mut document.problems);
        settings
    }
}

fn namespace(name: &str) -> Result<SmolStr, String> {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && (1..=MAX_NAMESPACE_BYTES).contains(&name.len()) {
        Ok(name.into())
    } else {
        Err(format!("`{name}` cannot be a namespace"))
    }
}

fn catalogue(document: &mut Document) -> Catalogue {
    let tables: Map<String, Value> = document.take("tools").unwrap_or_default();
    let tools = tables.into_iter().filter_map(|(name, table)| {
        let pointer = child("/tools", &name);
        let entry: Entry = document.read(&pointer, table)?;
        let pattern = entry.check().and_then(|()| ToolPattern::new(&name));
        Some((
            pattern
                .map_err(|message| document.refuse(&pointer, &message, ""))
                .ok()?,
            entry,
        ))
    });
    Catalogue {
        tools: tools.collect(),
    }
}
