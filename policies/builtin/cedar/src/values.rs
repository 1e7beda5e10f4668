//! Turns JSON into Cedar's values.
//!
//! Cedar's own reader of JSON is not used: it takes an object with `__entity` or `__extn` for an
//! entity or a call, and what an agent sends must stay data.

use callward_policy::Value;
use cedar_policy::RestrictedExpression;
use serde_json::Number;

/// How many digits a decimal has after its point.
const DECIMAL_DIGITS: usize = 4;
/// The first whole number that a decimal cannot reach.
const DECIMAL_END: f64 = 922_337_203_685_477.0;
/// Below this, a number such as `5.0` is surely the whole number that it seems.
const EXACT_NUMBERS_END: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Converts a value that is not null. The error says what Cedar cannot hold.
pub(crate) fn convert(value: Value) -> Result<RestrictedExpression, String> {
    match value {
        Value::Null => Err("has a null in a list, which Cedar cannot hold".to_owned()),
        Value::Bool(flag) => Ok(RestrictedExpression::new_bool(flag)),
        Value::Number(number) => convert_number(&number),
        Value::String(text) => Ok(RestrictedExpression::new_string(text)),
        Value::Array(items) => {
            let items: Result<Vec<_>, _> = items.into_iter().map(convert).collect();
            Ok(RestrictedExpression::new_set(items?))
        }
        Value::Object(entries) => {
            let mut fields = Vec::new();
            for (key, value) in entries.into_iter().filter(|(_, value)| !value.is_null()) {
                fields.push((key, convert(value)?));
            }
            RestrictedExpression::new_record(fields).map_err(|error| error.to_string())
        }
    }
}

/// A number is never rounded, since that could take it to the other side of a limit.
fn convert_number(number: &Number) -> Result<RestrictedExpression, String> {
    if let Some(whole) = number.as_i64() {
        return Ok(RestrictedExpression::new_long(whole));
    }
    if let Some(float) = number.as_f64() {
        if float.fract() == 0.0 && float.abs() < EXACT_NUMBERS_END {
            return Ok(RestrictedExpression::new_long(float as i64));
        }
        let digits = format!("{float:.DECIMAL_DIGITS$}");
        if float.abs() < DECIMAL_END && digits.parse() == Ok(float) {
            return Ok(RestrictedExpression::new_decimal(digits));
        }
    }
    Err(
        "has a number that Cedar cannot hold: it is too large, or has more than 4 decimals"
            .to_owned(),
    )
}
