//! Reading what an expression yielded.

use std::collections::BTreeMap;

use callward_policy::{Outcome, StateUpdate, Value, Verdict};
use cel::common::types::{CelBool, CelString, Kind};
use cel::common::value::Val;
use serde::Deserialize;

use crate::values;

/// The keys of [`Yielded`].
pub(crate) const KEYS: &[&str] = &[
    "result",
    "reason",
    "rule",
    "data",
    "state_updates",
    "set_labels",
];

/// The map that an expression yields for a verdict.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Yielded {
    result: Outcome,
    reason: Option<String>,
    rule: Option<String>,
    data: Option<Value>,
    state_updates: Option<Vec<StateUpdate>>,
    set_labels: Option<BTreeMap<String, String>>,
}

/// Reads a verdict. `null` and `{}` abstain, and any other value that is not a verdict is an error.
pub(crate) fn read(value: &dyn Val) -> Result<Verdict, String> {
    match value.get_type().kind() {
        Kind::NullType => return Ok(Verdict::abstain()),
        Kind::Map if value.as_zeroer().is_some_and(|map| map.is_zero_value()) => {
            return Ok(Verdict::abstain());
        }
        Kind::Map => {}
        _ => {
            let name = value.get_type().name();
            return Err(format!(
                "the expression yielded the type {name}, not a map with a `result`"
            ));
        }
    }
    let yielded = Yielded::deserialize(values::to_json(value)?)
        .map_err(|error| format!("the expression yielded no verdict: {error}"))?;
    let mut verdict = Verdict::new(yielded.result);
    verdict.reason = yielded.reason;
    verdict.rule = yielded.rule;
    verdict.replacement = yielded.data;
    verdict.state_updates = yielded.state_updates.unwrap_or_default();
    verdict.labels = yielded.set_labels.into_iter().flatten().collect();
    Ok(verdict)
}

/// Reads the value of a rule's `when`.
pub(crate) fn condition(value: &dyn Val) -> Result<bool, String> {
    let Some(flag) = value.downcast_ref::<CelBool>() else {
        let name = value.get_type().name();
        return Err(format!("`when` yielded the type {name}, not a boolean"));
    };
    Ok(*flag.inner())
}

/// Reads the value of a rule's `reason_expression`.
pub(crate) fn reason(value: &dyn Val) -> Result<String, String> {
    let Some(text) = value.downcast_ref::<CelString>() else {
        let name = value.get_type().name();
        return Err(format!(
            "it yielded the type {name}, not a string; use `string(…)`"
        ));
    };
    Ok(text.inner().to_owned())
}

/// Reads the value of a rule's `subject_expression`. A list holds several subjects.
pub(crate) fn subjects(value: &dyn Val) -> Result<Vec<Value>, String> {
    let subjects = match values::to_json(value)? {
        Value::Array(subjects) => subjects,
        subject => vec![subject],
    };
    if subjects.is_empty() || subjects.contains(&Value::Null) {
        return Err("it yielded null or an empty list, which is no subject".to_owned());
    }
    Ok(subjects)
}
