//! Says what went wrong in an expression and how to mend it, in the author's terms.
//!
//! No value is quoted, since it may be long or secret. The expression's own text is.

use callward_languages::shape::Type;
use cel::ExecutionError;
use cel::common::ast::{CallExpr, operators};
use cel::common::types::Kind;
use cel::common::value::Val;

use crate::{tree, values};

/// What a call was given.
pub(crate) struct Operand<'a> {
    /// As the author wrote it.
    text: &'a str,
    of: Type,
    /// Its type, with the article.
    description: String,
    is_null: bool,
}

impl<'a> Operand<'a> {
    pub(crate) fn of_type((text, of): (&'a str, Type)) -> Self {
        Self {
            text,
            of,
            description: of.to_string(),
            is_null: false,
        }
    }

    pub(crate) fn of_value(text: &'a str, value: &dyn Val) -> Self {
        let mut operand = Self::of_type((text, values::type_of(value)));
        operand.is_null = value.get_type().kind() == Kind::NullType;
        if operand.is_null {
            operand.description = "null".to_owned();
        } else if matches!(operand.of, Type::Any) {
            operand.description = format!("a value of the type {}", value.get_type().name());
        }
        operand
    }
}

/// Operands that do not suit their operator or function.
pub(crate) struct Mismatch {
    pub(crate) message: String,
    pub(crate) help: String,
}

pub(crate) fn mismatch(call: &CallExpr, operands: &[Operand]) -> Mismatch {
    let described = operands.iter().map(|operand| operand.description.as_str());
    let described: Vec<_> = described.collect();
    let name = spelling(call);
    let message = match operands {
        [target, ..] if call.target.is_some() => format!(
            "`{}` is {}, and `{name}` cannot take {}",
            target.text,
            target.description,
            described.join(" and ")
        ),
        _ => format!("`{name}` cannot take {}", described.join(" and ")),
    };
    Mismatch {
        message,
        help: help(call, operands),
    }
}

/// The parser's name for an operator has `_` for each operand, or starts with `@`.
fn spelling(call: &CallExpr) -> &str {
    match call.func_name.as_str() {
        operators::INDEX => "[…]",
        operators::CONDITIONAL => "?",
        name if tree::is_operator(call) => name.trim_matches(['_', '@']),
        name => name,
    }
}

fn help(call: &CallExpr, operands: &[Operand]) -> String {
    let find = |test: fn(&Operand) -> bool| operands.iter().find(|operand| test(operand));
    let text = find(|operand| matches!(operand.of, Type::Text));
    let int = find(|operand| matches!(operand.of, Type::Int));
    let double = find(|operand| matches!(operand.of, Type::Double));
    let is_operator = tree::is_operator(call);

    if let Some(null) = find(|operand| operand.is_null) {
        format!(
            "test for `{} == null` first, since `has` and `orValue` take null for a value",
            null.text
        )
    } else if let Some(map) = find(|operand| operand.of.name_field().is_some())
        && let Some(field) = map.of.name_field()
    {
        format!("did you mean `{}.{field}`?", map.text)
    } else if let (Some(time), Some(_)) = (find(|each| matches!(each.of, Type::Time)), text.or(int))
    {
        format!(
            "use `string({})` for its text, or `timestamp(…)` to make a time",
            time.text
        )
    } else if is_operator && int.is_some() && double.is_some() {
        "put `double(…)` around both, since a number in JSON may be either".to_owned()
    } else if is_operator && text.is_some() && int.or(double).is_some() {
        "use `string(…)` to make text of a number, or `double(…)` for the reverse".to_owned()
    } else if call.func_name == "contains"
        && matches!(
            operands.first(),
            Some(Operand {
                of: Type::List(_),
                ..
            })
        )
    {
        "to look for an item, write `item in list`".to_owned()
    } else {
        "test the type first, as in `type(value) == string`".to_owned()
    }
}

/// Describes an error that is not about the types of a call's operands.
pub(crate) fn describe(error: &ExecutionError) -> String {
    match error {
        ExecutionError::NoSuchKey(_) => {
            "there is no such key; test for it with `has` or `in`, or read it with `.?`".to_owned()
        }
        ExecutionError::IndexOutOfBounds(_) => {
            "the list has no such item; test its `size` first".to_owned()
        }
        ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => {
            "it divides by zero; test for that first".to_owned()
        }
        ExecutionError::Overflow(..) => {
            "the result is out of range; for large numbers, use `double(…)`".to_owned()
        }
        ExecutionError::DuplicateKey(_) => "the map would have one key twice".to_owned(),
        ExecutionError::FunctionError { function, message } => {
            format!("`{function}` failed: {message}")
        }
        ExecutionError::UnexpectedType { got, want } if want == "iterable" => {
            format!(
                "it needs a list or a map, and has the type {got}; test `type(value) == list` first"
            )
        }
        error if values::is_about_types(error) => {
            "a value here has the wrong type; test it first, as in `type(value) == map`".to_owned()
        }
        other => other.to_string(),
    }
}
