//! Translates one omnigent policy into a `.cel` or `.toml` file, and checks that the file loads.

use std::fs;

use callward::Problem;
use serde_json::{Map, Value, json};

use super::Notes;
use super::builtins::{self, Translation};
use super::labels::Labels;
use crate::open;

const ON_IS_DROPPED: &str =
    "omnigent ignores `on`, so it is left out. Here `on` works: add it to the policy's .toml file.";
const ASK_TIMEOUT_IS_DROPPED: &str =
    "A policy's own `ask_timeout` is left out. The one in callward.toml goes for all.";
const STATE_DIFFERS: &str = "In omnigent all policies share one session_state. \
    Here each has its own: share through labels.";

/// The one file of a translated policy.
pub(super) struct PolicyFile {
    pub(super) extension: &'static str,
    pub(super) text: String,
}

/// Translates one policy of `config`. An error says why it cannot be translated.
pub(super) fn translate(
    policy: &Value,
    config: &Value,
    notes: &mut Notes,
) -> Result<PolicyFile, String> {
    let handler = setting(
        policy,
        &["/function/path", "/function", "/handler", "/callable"],
    )
    .and_then(Value::as_str)
    .ok_or("it names no function")?;
    let labels = Labels::new(config, policy);
    let condition = labels.condition()?;
    if setting(policy, &["/on"]).is_some() {
        notes.insert(ON_IS_DROPPED);
    }
    if setting(policy, &["/ask_timeout"]).is_some() {
        notes.insert(ASK_TIMEOUT_IS_DROPPED);
    }
    let arguments = match setting(policy, &["/function/arguments", "/factory_params"]) {
        None => Map::new(),
        Some(Value::Object(arguments)) => arguments.clone(),
        Some(_) => return Err("its arguments are not a map".into()),
    };

    match builtins::translate(handler, arguments, &labels, notes)? {
        Translation::Settings(_) if condition.is_some() => {
            Err("a built-in policy cannot take a `condition`".into())
        }
        Translation::Settings(settings) => settings_file(&settings),
        Translation::Expression { text, reason } => {
            if text.contains("session_state") {
                notes.insert(STATE_DIFFERS);
            }
            expression_file(text, reason.as_deref(), condition.as_deref())
        }
    }
}

/// A setting that omnigent spells in several ways, each given as a JSON pointer. Null is absent.
fn setting<'a>(policy: &'a Value, spellings: &[&str]) -> Option<&'a Value> {
    spellings
        .iter()
        .filter_map(|pointer| policy.pointer(pointer))
        .find(|value| !value.is_null())
}

fn settings_file(settings: &Value) -> Result<PolicyFile, String> {
    let text = toml::to_string(settings).map_err(|error| error.to_string())?;
    checked_file("toml", text)
}

fn expression_file(
    mut expression: String,
    default_reason: Option<&str>,
    condition: Option<&str>,
) -> Result<PolicyFile, String> {
    // The expression must load by itself too, since wrapping it hides its type from the checks.
    checked_file("cel", format!("{expression}\n"))?;
    if let Some(reason) = default_reason {
        expression = with_default_reason(&expression, reason);
    }
    if let Some(test) = condition {
        expression = format!("!({test}) ? {{}} : (\n{expression}\n)");
    }
    checked_file("cel", expression + "\n")
}

/// Wraps an expression so that a verdict that gives no reason gets this one.
fn with_default_reason(expression: &str, reason: &str) -> String {
    let reason = json!(reason);
    format!(
        r#"cel.bind(verdict, (
{expression}
), type(verdict) == map && has(verdict.result) && !has(verdict.reason) ? {{
  "result": verdict.result,
  "reason": {reason},
  "state_updates": verdict.?state_updates.orValue([])
}} : verdict)"#
    )
}

/// Makes a file of this text, once it has loaded as the only policy of a scratch folder.
fn checked_file(extension: &'static str, text: String) -> Result<PolicyFile, String> {
    let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
    let path = folder.path().join("policy").with_extension(extension);
    fs::write(path, &text).map_err(|error| error.to_string())?;
    if let Err(error) = open::builder_for(folder.path()).load() {
        let messages: Vec<_> = error.problems().iter().map(Problem::message).collect();
        return Err(messages.join("; "));
    }
    Ok(PolicyFile { extension, text })
}
