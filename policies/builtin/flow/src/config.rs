//! The `[config]` table, and the checks that keep a mistake in it from loading.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use callward_policy::{ConfigError, Phase, setting, state_scope, warn};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Flow;
use crate::allow::Allow;
use crate::coding::Coding;
use crate::tools::Tools;

/// The kinds that have a meaning of their own.
pub(crate) const URL: &str = "url";
pub(crate) const HOST: &str = "host";

const MAX_KIND_BYTES: usize = 32;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    start_tainted: bool,
    allow: BTreeMap<Kind, Texts>,
    tools: BTreeMap<String, Table<ToolConfig>>,
    preset: Option<Preset>,
    trust_workspace: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Preset {
    Coding,
}

/// One tool's description, as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolConfig {
    pub(crate) to: Table<BTreeMap<String, Kind>>,
    pub(crate) named: Table<BTreeMap<String, Kind>>,
    pub(crate) fetch: Texts,
    pub(crate) content: Texts,
    pub(crate) always: bool,
    pub(crate) vouch: BTreeMap<Kind, Texts>,
    pub(crate) spoils: Texts,
    pub(crate) clean: bool,
}

/// The operator's name for a sort of value, such as `email`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Kind(pub(crate) String);

/// What must be written as a table. Serde would take `send = []` for a tool with no roles.
#[derive(Default)]
pub(crate) struct Table<T>(pub(crate) T);

/// A list of texts. One may be written without the brackets.
#[derive(Default)]
pub(crate) struct Texts(Vec<String>);

impl Config {
    pub(crate) fn into_policy(self, phases: &[Phase]) -> Result<Flow, ConfigError> {
        let mut errors = Vec::new();
        check_settings(phases, &mut errors);
        let coding = self.preset.map(|Preset::Coding| Coding {
            trusts_workspace: self.trust_workspace.unwrap_or(true),
        });
        if coding.is_none() && self.trust_workspace.is_some() {
            let error = ConfigError::new("`trust_workspace` has no effect without a preset");
            errors.push(
                error
                    .at("/trust_workspace")
                    .help(r#"add preset = "coding""#),
            );
        }
        let tools = Tools::new(self.tools, coding, &mut errors);
        let allow = Allow::new(self.allow, &tools, &mut errors);
        ConfigError::all(errors)?;
        Ok(Flow {
            tools,
            allow,
            starts_tainted: self.start_tainted,
            is_monitor: setting("mode").is_some_and(|mode| mode == "monitor"),
        })
    }
}

/// Refuses the policy's own settings under which a session would lose its taint, or never get it.
fn check_settings(phases: &[Phase], errors: &mut Vec<ConfigError>) {
    for phase in [Phase::ToolCall, Phase::ToolResult] {
        if !phases.contains(&phase) {
            let message = format!("`flow` needs the phase `{}`", phase.as_str());
            errors.push(ConfigError::new(message).help("remove `on`"));
        }
    }
    if !phases.contains(&Phase::Request) {
        let message =
            "without the phase `request`, `flow` sees neither the user's words nor attachments";
        warn(ConfigError::new(message).help("remove `on`"));
    }
    if state_scope() != "session" {
        let message = "`flow` must keep a state for each session";
        errors.push(ConfigError::new(message).help("remove `state`"));
    }
    for name in ["state_key", "state_ttl"] {
        if setting(name).is_some() {
            let message = format!("with `{name}`, a session would forget what it has read");
            errors.push(ConfigError::new(message).help(&format!("remove `{name}`")));
        }
    }
    if setting("tools").is_some() {
        let message = "with `tools`, `flow` does not see what the other tools read or send";
        let help = "remove `tools`, and describe each tool under [config.tools]";
        warn(ConfigError::new(message).help(help));
    }
}

/// The JSON pointer to one key of the setting at `parent`.
pub(crate) fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
        if name.is_empty() || name.len() > MAX_KIND_BYTES || !name.chars().all(is_allowed) {
            return Err(format!(
                "`{name}` is no name for a kind: write one short word in lower case, such as `email`"
            ));
        }
        Ok(Self(name))
    }
}

impl Texts {
    /// Parses each text. Each one that fails adds an error, with what `parse` gave as its help.
    pub(crate) fn parse<T>(
        &self,
        pointer: &str,
        errors: &mut Vec<ConfigError>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Vec<T> {
        let mut parsed = Vec::new();
        for (index, text) in self.0.iter().enumerate() {
            match parse(text) {
                Ok(item) => parsed.push(item),
                Err(help) => errors.push(invalid(text, &format!("{pointer}/{index}"), &help)),
            }
        }
        parsed
    }
}

pub(crate) fn invalid(text: &str, pointer: &str, help: &str) -> ConfigError {
    let error = ConfigError::new(format!("`{text}` is not valid here"));
    error.at(pointer).help(help)
}

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextsVisitor)
    }
}

struct TextsVisitor;

impl<'de> Visitor<'de> for TextsVisitor {
    type Value = Texts;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string, or a list of strings")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Texts, E> {
        Ok(Texts(vec![text.to_owned()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Texts, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Texts)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TableVisitor(PhantomData))
    }
}

struct TableVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for TableVisitor<T> {
    type Value = Table<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"a table, as in send = { to = { recipient = "email" } }"#)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Table<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(fields)).map(Table)
    }
}
