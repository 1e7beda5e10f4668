//! A policy's `NAME.toml`.

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::Document;
use super::problem::one_of;
use crate::event::{Phase, ToolPattern};
use crate::sandbox::{Builtin, Isolation, Limits};
use crate::state::Scope;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    #[default]
    Enforce,
    Monitor,
}

pub(super) struct Settings {
    pub(super) on: Option<Vec<Phase>>,
    pub(super) tools: Option<Vec<ToolPattern>>,
    pub(super) limits: Limits,
    pub(super) fail_open: Vec<Phase>,
    pub(super) mode: Mode,
    pub(super) isolation: Option<Isolation>,
    pub(super) state: Scope,
    pub(super) rewrite: Option<bool>,
    pub(super) labels: Option<Vec<String>>,
    pub(super) sha256: Option<String>,
    pub(super) builtin: Option<&'static Builtin>,
    pub(super) rules: Option<Vec<Value>>,
    pub(super) config: Map<String, Value>,
}

impl Settings {
    /// Reads all that it can, and leaves the problems in the document.
    pub(super) fn read(document: &mut Document) -> Self {
        let builtins: Vec<_> = Builtin::named()
            .iter()
            .map(|builtin| builtin.name)
            .collect();
        let settings = Self {
            on: document.take_each("on", "", Phase::named),
            tools: document.take_each(
                "tools",
                r#"write "name", "server/name" or a glob such as "github/*""#,
                ToolPattern::new,
            ),
            limits: limits(document),
            fail_open: document
                .take_each("fail_open", "", phase_after_the_effect)
                .unwrap_or_default(),
            mode: document.take("mode").unwrap_or_default(),
            isolation: document.take("isolation"),
            state: document.take("state").unwrap_or_default(),
            rewrite: document.take("rewrite"),
            labels: document.take("labels"),
            sha256: document.take_with(
                "sha256",
                "`callward inspect FILE` shows a file's digest",
                sha256,
            ),
            builtin: document.take_with("builtin", "", |name| {
                let found = Builtin::named().iter().find(|builtin| builtin.name == name);
                found.ok_or_else(|| {
                    format!("unknown built-in `{name}`; {}", one_of(name, &builtins))
                })
            }),
            rules: document.take("rules"),
            config: document.take("config").unwrap_or_default(),
        };
        let lengths = [
            ("on", settings.on.as_ref().map(Vec::len)),
            ("tools", settings.tools.as_ref().map(Vec::len)),
            ("rules", settings.rules.as_ref().map(Vec::len)),
        ];
        for (key, _) in lengths.into_iter().filter(|(_, length)| *length == Some(0)) {
            document.refuse(
                &format!("/{key}"),
                &format!("`{key}` is empty, so this policy would never decide"),
                "fill it in",
            );
        }
        document.refuse_the_rest();
        settings
    }
}

fn limits(document: &mut Document) -> Limits {
    let limits = Limits {
        fuel: document.take("fuel"),
        fuel_per_byte: document.take("fuel_per_byte"),
        timeout: document.take_duration("timeout"),
        memory: document.take_with(
            "memory",
            r#"write a size with its unit, such as "32MiB""#,
            |text| {
                let size = text
                    .parse::<ByteSize>()
                    .ok()
                    .filter(|size| size.0 > 0 && text.ends_with(char::is_alphabetic));
                size.map(|size| usize::try_from(size.0).unwrap_or(usize::MAX))
                    .ok_or_else(|| format!("`memory` must be a size, not `{text}`"))
            },
        ),
    };
    if limits.fuel == Some(0) {
        document.refuse(
            "/fuel",
            "`fuel` must be above zero",
            "`callward eval --explain` shows how much a policy uses",
        );
    }
    limits
}

fn phase_after_the_effect(name: &str) -> Result<Phase, String> {
    match Phase::named(name)? {
        phase if phase.is_before_the_effect() => Err(format!(
            "`fail_open` cannot hold `{name}`: only tool_result, llm_response and response come after the effect"
        )),
        phase => Ok(phase),
    }
}

fn sha256(text: &str) -> Result<String, String> {
    let digits = text.trim_start_matches("sha256:").to_ascii_lowercase();
    let is_digest = digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digest
        .then_some(digits)
        .ok_or_else(|| "`sha256` must be 64 hexadecimal digits".to_owned())
}
