//! The settings of one policy, in its `NAME.toml`.

use std::sync::Arc;

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::document::Document;
use super::problem::suggest;
use crate::event::{Phase, ToolPattern};
use crate::sandbox::{Builtin, Isolation, Limits};
use crate::state::{Keeping, KeyPointer, Scope};

const SHA256_HEX_DIGITS: usize = 64;

const TOOLS_HELP: &str = r#"write "name", "server/name" or a glob such as "github/*""#;
const SHA256_HELP: &str = "`callward inspect FILE` shows a file's digest";
const MEMORY_HELP: &str = r#"write a size with its unit, such as "32MiB""#;
const STATE_KEY_HELP: &str =
    r#"point at one value of the event, as "/data/arguments/customer" does"#;
const FUEL_HELP: &str = "`callward eval --explain` shows how much a policy uses";

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    #[default]
    Enforce,
    Monitor,
}

/// The fields are named for their keys. `None` means that the setting is absent, or is wrong and
/// has been reported.
pub(super) struct Settings {
    pub(super) on: Option<Vec<Phase>>,
    pub(super) tools: Option<Vec<ToolPattern>>,
    pub(super) limits: Limits,
    pub(super) fail_open: Vec<Phase>,
    pub(super) mode: Mode,
    pub(super) isolation: Option<Isolation>,
    pub(super) state: Scope,
    pub(super) keeping: Keeping,
    pub(super) rewrite: Option<bool>,
    pub(super) labels: Option<Vec<String>>,
    pub(super) sha256: Option<String>,
    pub(super) builtin: Option<&'static Builtin>,
    pub(super) rules: Option<Vec<Value>>,
    pub(super) config: Map<String, Value>,
    /// What the policy itself reads under `/settings`.
    pub(super) shown: Arc<Value>,
}

impl Settings {
    /// Reads all that it can, and leaves the problems in the document.
    pub(super) fn read(document: &mut Document) -> Self {
        let settings = Self {
            shown: shown_to_policy(document),
            on: document.take_each("on", "", Phase::named),
            tools: document.take_each("tools", TOOLS_HELP, ToolPattern::new),
            limits: take_limits(document),
            fail_open: document
                .take_each("fail_open", "", parse_fail_open_phase)
                .unwrap_or_default(),
            mode: document.take("mode").unwrap_or_default(),
            isolation: document.take("isolation"),
            state: document.take("state").unwrap_or_default(),
            keeping: Keeping {
                key: document.take_with("state_key", STATE_KEY_HELP, KeyPointer::new),
                ttl: document.take_duration("state_ttl"),
            },
            rewrite: document.take("rewrite"),
            labels: document.take("labels"),
            sha256: document.take_with("sha256", SHA256_HELP, parse_sha256),
            builtin: document.take_with("builtin", "", parse_builtin),
            rules: document.take("rules"),
            config: document.take("config").unwrap_or_default(),
        };
        refuse_if_empty(document, "on", settings.on.as_deref());
        refuse_if_empty(document, "tools", settings.tools.as_deref());
        refuse_if_empty(document, "rules", settings.rules.as_deref());
        document.refuse_the_rest();
        settings
    }
}

/// The settings that decide which events a policy sees, and what becomes of its state.
pub(super) fn shown_to_policy(document: &Document) -> Arc<Value> {
    let mut shown = Map::new();
    shown.insert("state".to_owned(), json!(Scope::default()));
    for key in ["mode", "state", "state_key", "state_ttl", "tools"] {
        if let Some(value) = document.peek(key) {
            shown.insert(key.to_owned(), value.clone());
        }
    }
    Arc::new(shown.into())
}

fn refuse_if_empty<T>(document: &mut Document, key: &str, list: Option<&[T]>) {
    if let Some([]) = list {
        let message = format!("`{key}` is empty, so this policy would never decide");
        document.refuse(&format!("/{key}"), &message, "fill it in");
    }
}

fn take_limits(document: &mut Document) -> Limits {
    let limits = Limits {
        fuel: document.take("fuel"),
        fuel_per_byte: document.take("fuel_per_byte"),
        timeout: document.take_duration("timeout"),
        memory: document.take_with("memory", MEMORY_HELP, parse_memory),
    };
    if limits.fuel == Some(0) {
        document.refuse("/fuel", "`fuel` must be above zero", FUEL_HELP);
    }
    limits
}

fn parse_memory(text: &str) -> Result<usize, String> {
    let has_unit = text.ends_with(char::is_alphabetic);
    match text.parse() {
        Ok(ByteSize(bytes)) if bytes > 0 && has_unit => {
            Ok(usize::try_from(bytes).unwrap_or(usize::MAX))
        }
        _ => Err(format!("`memory` must be a size, not `{text}`")),
    }
}

/// A fault may be let through only in a phase whose effect has already happened.
fn parse_fail_open_phase(name: &str) -> Result<Phase, String> {
    let phase = Phase::named(name)?;
    if phase.is_before_the_effect() {
        return Err(format!(
            "`fail_open` cannot hold `{name}`: \
             only tool_result, llm_response and response come after the effect"
        ));
    }
    Ok(phase)
}

fn parse_sha256(text: &str) -> Result<String, String> {
    let digits = text.trim_start_matches("sha256:").to_ascii_lowercase();
    if digits.len() == SHA256_HEX_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Ok(digits)
    } else {
        Err("`sha256` must be 64 hexadecimal digits".to_owned())
    }
}

fn parse_builtin(name: &str) -> Result<&'static Builtin, String> {
    Builtin::named(name).ok_or_else(|| {
        let help = suggest(name, &Builtin::names());
        format!("unknown built-in `{name}`; {help}")
    })
}
