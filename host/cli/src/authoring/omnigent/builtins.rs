//! omnigent's built-in policies that have an equal here.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub(super) enum Translation {
    /// `reason` is for a verdict that gives none.
    Expression {
        text: String,
        reason: Option<String>,
    },
    /// A `.toml` policy.
    Settings(Value),
}

/// The tools that omnigent takes for the file and shell tools of the runtimes that it drives.
const OS_TOOLS: &str = "sys_os_read sys_os_write sys_os_edit sys_os_shell Bash Read Write Edit MultiEdit NotebookEdit
    Glob Grep Shell shell bash read write edit grep glob terminal execute_code read_file write_file search_files
    developer__shell developer__write developer__edit developer__text_editor developer__read_image developer__tree";
const WRITE_TOOLS: &str = "sys_os_write sys_os_edit Write Edit MultiEdit NotebookEdit write edit";

struct Arguments(Map<String, Value>);

impl Arguments {
    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, String> {
        serde_json::from_value(self.0.remove(name).unwrap_or_default())
            .map_err(|error| format!("`{name}`: {error}"))
    }
}

pub(super) fn translate(
    handler: &str,
    arguments: Map<String, Value>,
    notes: &mut Vec<String>,
) -> Result<Translation, String> {
    let mut given = Arguments(arguments);
    let aliased = handler
        .strip_prefix("omnigent.inner.nessie.policies.")
        .map(|name| format!("orchestration.{name}"));
    let name = aliased
        .as_deref()
        .or(handler.strip_prefix("omnigent.policies.builtins."))
        .unwrap_or(handler);
    let limits = |config| Translation::Settings(json!({"builtin": "limits", "config": config}));
    let translation = match name {
        _ if !handler.starts_with("omnigent.") => {
            return Err(format!(
                "`{handler}` is Python code; see `callward new --lang python`"
            ));
        }
        "cel.cel_policy" => {
            let text: String = given.take("expression")?.ok_or("it has no `expression`")?;
            Translation::Expression {
                text: text.trim().to_owned(),
                reason: given.take("reason")?,
            }
        }
        "safety.max_tool_calls_per_session" => {
            limits(json!({"calls": [{"max": given.take("limit")?.unwrap_or(100_u32)}]}))
        }
        // Its threshold and its window count the call that is being judged.
        "safety.detect_loop" => {
            let (threshold, window) = (
                given.take("threshold")?.unwrap_or(3_i64),
                given.take("window")?.unwrap_or(10_i64),
            );
            limits(
                json!({"repeats": {"max": threshold.saturating_sub(1), "window": window.saturating_sub(1)}}),
            )
        }
        "orchestration.spawn_bounds" => {
            let tools = given
                .take("dispatch_tools")?
                .unwrap_or(vec!["sys_session_send".to_owned()]);
            limits(
                json!({"sub_agents": {"tools": tools, "per_turn": given.take("max_dispatches_per_turn")?.unwrap_or(5_u32)}}),
            )
        }
        "cost.cost_budget" | "cost.user_daily_cost_budget" => {
            notes.push(
                "omnigent asks once when a model has no price. Here such a model counts as free."
                    .to_owned(),
            );
            budget(&mut given, name != "cost.cost_budget")?
        }
        "context.detect_thrashing" => {
            notes.push(
                "detect_thrashing: only its run of failures is kept, and a failure is a result with `is_error`."
                    .to_owned(),
            );
            given
                .0
                .retain(|name, _| !matches!(name.as_str(), "window" | "window_error_rate"));
            limits(
                json!({"failures": {"max": given.take("consecutive_threshold")?.unwrap_or(5_u32), "result": action(&mut given, "ask")?}}),
            )
        }
        "safety.deny_pii_in_llm_request" => personal_data(&mut given)?,
        "safety.ask_on_os_tools" => {
            for_tools(OS_TOOLS, "ASK", "File and shell tools need approval.")
        }
        "orchestration.read_only_os" => for_tools(
            WRITE_TOOLS,
            "DENY",
            &given
                .take("deny_reason")?
                .unwrap_or("This agent may not write files.".to_owned()),
        ),
        "omnigent.policies.function.make_fixed_action_callable" => fixed(&mut given)?,
        _ => return Err(format!("`{name}` has no equal here")),
    };
    match given
        .0
        .iter()
        .find(|(_, value)| !value.is_null() && **value != json!([]))
    {
        Some((argument, _)) => Err(format!("its argument `{argument}` has no equal here")),
        None => Ok(translation),
    }
}

fn action(given: &mut Arguments, usual: &str) -> Result<String, String> {
    Ok(given
        .take::<String>("action")?
        .map_or(usual.to_owned(), |action| action.to_lowercase()))
}

fn budget(given: &mut Arguments, is_daily: bool) -> Result<Translation, String> {
    let (state, per) = if is_daily {
        ("actor", "day")
    } else {
        ("session", "session")
    };
    let mut spend = Map::from_iter([("per".to_owned(), json!(per))]);
    spend.extend(
        given
            .take::<f64>("max_cost_usd")?
            .map(|max| ("max".to_owned(), json!(max))),
    );
    spend.extend(
        given
            .take::<Vec<f64>>("ask_thresholds_usd")?
            .map(|each| ("ask_at".to_owned(), json!(each))),
    );
    Ok(Translation::Settings(
        json!({"builtin": "limits", "state": state, "config": {"spend": spend}}),
    ))
}

fn personal_data(given: &mut Arguments) -> Result<Translation, String> {
    let kinds = [
        ("ssn", "national_id"),
        ("credit_card", "card"),
        ("email", "email"),
        ("phone", "phone"),
    ];
    let wanted: Vec<String> = given.take("pii_types")?.unwrap_or_default();
    if let Some(other) = wanted
        .iter()
        .find(|name| kinds.iter().all(|(theirs, _)| theirs != name))
    {
        return Err(format!(
            "`{other}` is not a kind of personal data that is known here"
        ));
    }
    let personal: Vec<_> = kinds
        .iter()
        .filter(|(theirs, _)| wanted.is_empty() || wanted.iter().any(|name| name == theirs))
        .map(|kind| kind.1)
        .collect();
    let config = json!({"action": action(given, "deny")?, "tokens": false, "named": false, "personal": personal});
    Ok(Translation::Settings(
        json!({"builtin": "secrets", "on": ["request", "llm_request"], "config": config}),
    ))
}

fn for_tools(tools: &str, result: &str, reason: &str) -> Translation {
    let (tools, verdict) = (
        json!(tools.split_whitespace().collect::<Vec<_>>()),
        json!({"result": result, "reason": reason}),
    );
    Translation::Expression {
        text: format!(
            "event.type == \"tool_call\" && event.target in {tools}\n  ? {verdict}\n  : {{}}"
        ),
        reason: None,
    }
}

fn fixed(given: &mut Arguments) -> Result<Translation, String> {
    let mut verdict = Map::from_iter([("result".to_owned(), json!(action(given, "allow")?))]);
    for key in ["reason", "set_labels"] {
        verdict.extend(
            given
                .take::<Value>(key)?
                .map(|value| (key.to_owned(), value)),
        );
    }
    let mut text = String::new();
    for (argument, field) in [("on_phases", "type"), ("on_tools", "target")] {
        if let Some(names) = given
            .take::<Vec<String>>(argument)?
            .filter(|names| !names.is_empty())
        {
            text += &format!("!(event.{field} in {}) ? {{}} :\n", json!(names));
        }
    }
    Ok(Translation::Expression {
        text: text + &json!(verdict).to_string(),
        reason: None,
    })
}
