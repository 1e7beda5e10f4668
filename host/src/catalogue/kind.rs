//! The types that an argument can be declared to have, and the safe conversions between them.

use serde::Deserialize;
use serde_json::{Number, Value};

use crate::event::json::{Node, Shape};

/// From this magnitude on, a float no longer tells one integer from the next.
const MAX_EXACT_FLOAT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The type of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    String,
    Bool,
    Int,
    Number,
    List,
    Object,
}

impl Kind {
    /// Whether a value has this type as it is.
    pub(super) fn fits(self, value: Node) -> bool {
        match (self, value.shape()) {
            (Self::Int, Shape::Number(number)) => number.is_i64() || number.is_u64(),
            (Self::String, Shape::Text(_))
            | (Self::Bool, Shape::Bool(_))
            | (Self::Number, Shape::Number(_))
            | (Self::List, Shape::List(_))
            | (Self::Object, Shape::Object(_)) => true,
            _ => false,
        }
    }

    /// Converts a value that does not fit, if it can be read in only one way: `"TRUE"` is `true`,
    /// and both `"12"` and `12.0` are `12`.
    pub(super) fn convert(self, value: Node) -> Option<Value> {
        match (self, value.shape()) {
            (Self::Bool, Shape::Text(text)) => {
                let flag = text.to_ascii_lowercase().parse().ok()?;
                Some(Value::Bool(flag))
            }
            (Self::Number, Shape::Text(text)) => parse_number(text).map(Value::Number),
            (Self::Int, Shape::Text(text)) => to_integer(&parse_number(text)?),
            (Self::Int, Shape::Number(number)) => to_integer(&number),
            _ => None,
        }
    }

    /// Its name in a message, after "must be".
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Bool => "true or false",
            Self::Int => "a whole number",
            Self::Number => "a number",
            Self::List => "a list",
            Self::Object => "an object",
        }
    }
}

/// Reads a JSON number, or an integer in a form that JSON lacks, such as `+1` or `007`.
fn parse_number(text: &str) -> Option<Number> {
    match text.parse::<i64>() {
        Ok(integer) => Some(integer.into()),
        Err(_) => text.parse().ok(),
    }
}

fn to_integer(number: &Number) -> Option<Value> {
    if number.is_i64() || number.is_u64() {
        return Some(Value::Number(number.clone()));
    }
    let float = number.as_f64()?;
    let is_exact_integer = float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT;
    is_exact_integer.then(|| Value::from(float as i64))
}
