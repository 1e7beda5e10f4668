//! The built-in functions: regorus's own, and replacements for those that differ from OPA's.

mod glob;
mod re2;

use anyhow::{Result, bail};
use regorus::unstable::{BUILTINS, Expr, Ref, Source, Span};
use regorus::{Engine, Value};

/// A function, given its arguments.
type Function = fn(&[Value]) -> Result<Value>;

/// Each function that is written here, with the number of its arguments.
const REPLACEMENTS: &[(&str, u8, Function)] = &[
    ("array.slice", 3, slice),
    ("count", 1, count),
    ("glob.match", 3, glob::matches),
    ("lower", 1, lower),
    ("substring", 3, substring),
    ("upper", 1, upper),
];

/// Each function that takes a regex, and which of its arguments that is.
const REGEX_ARGUMENTS: &[(&str, usize)] = &[
    ("regex.find_all_string_submatch_n", 0),
    ("regex.find_n", 0),
    ("regex.is_valid", 0),
    ("regex.match", 0),
    ("regex.replace", 1),
    ("regex.split", 0),
];

pub(crate) fn add_to(engine: &mut Engine) -> Result<()> {
    for &(name, arity, function) in REPLACEMENTS {
        let call = move |arguments: Vec<Value>| function(&arguments);
        engine.add_extension(name.to_owned(), arity, Box::new(call))?;
    }
    for &(name, index) in REGEX_ARGUMENTS {
        let call = move |mut arguments: Vec<Value>| {
            if let Some(Value::String(pattern)) = arguments.get_mut(index) {
                *pattern = re2::translate(pattern).into();
            }
            call_regorus(name, &arguments)
        };
        let arity = BUILTINS.get(name).map_or(0, |(_, arity)| *arity);
        engine.add_extension(name.to_owned(), arity, Box::new(call))?;
    }
    Ok(())
}

/// How many arguments a built-in function takes, or `None` if the sandbox lacks it.
pub(crate) fn arity(name: &str) -> Option<usize> {
    let replaced = REPLACEMENTS.iter().find(|(known, ..)| *known == name);
    let arity = replaced.map(|(_, arity, _)| arity);
    Some(usize::from(
        *arity.or_else(|| Some(&BUILTINS.get(name)?.1))?,
    ))
}

pub(crate) fn names<'a>() -> Vec<&'a str> {
    let replaced = REPLACEMENTS.iter().map(|(name, ..)| *name);
    BUILTINS.keys().copied().chain(replaced).collect()
}

/// Which of a function's arguments is a regex, if one is.
pub(crate) fn regex_argument(name: &str) -> Option<usize> {
    let (_, index) = REGEX_ARGUMENTS.iter().find(|(known, _)| *known == name)?;
    Some(*index)
}

pub(crate) fn is_valid_regex(pattern: &str) -> bool {
    call_regorus("regex.match", &[re2::translate(pattern).into(), "".into()]).is_ok()
}

/// Calls one of regorus's own functions. Where that gives up with no value, this fails.
fn call_regorus(name: &str, arguments: &[Value]) -> Result<Value> {
    let Some((function, _)) = BUILTINS.get(name) else {
        bail!("there is no function `{name}`");
    };
    // It takes the call's place for its errors. The engine adds the real one.
    let span = Span {
        source: Source::from_contents(String::new(), name.to_owned())?,
        line: 1,
        col: 1,
        start: 0,
        end: 0,
    };
    let written = Ref::new(Expr::Null {
        span: span.clone(),
        value: Value::Null,
        eidx: 0,
    });
    match function(&span, &vec![written; arguments.len()], arguments, true)? {
        Value::Undefined => bail!("`{name}` cannot take these arguments"),
        value => Ok(value),
    }
}

/// regorus counts a character outside the basic plane as two.
fn count(arguments: &[Value]) -> Result<Value> {
    let count = match arguments {
        [Value::String(text)] => text.chars().count(),
        [Value::Array(items)] => items.len(),
        [Value::Set(items)] => items.len(),
        [Value::Object(items)] => items.len(),
        _ => bail!("`count` takes an array, an object, a set or a string"),
    };
    Ok(count.into())
}

fn slice(arguments: &[Value]) -> Result<Value> {
    with_whole_bounds("array.slice", arguments)
}

fn substring(arguments: &[Value]) -> Result<Value> {
    with_whole_bounds("substring", arguments)
}

/// Given a fraction, regorus has no value or an empty one, and a `deny` would then not hold.
fn with_whole_bounds(name: &str, arguments: &[Value]) -> Result<Value> {
    if arguments
        .iter()
        .skip(1)
        .any(|bound| bound.as_i64().is_err())
    {
        bail!("`{name}` takes whole numbers");
    }
    call_regorus(name, arguments)
}

/// OPA changes each character by itself, and to one character.
fn lower(arguments: &[Value]) -> Result<Value> {
    let [Value::String(text)] = arguments else {
        bail!("`lower` takes a string");
    };
    let lowered = text.chars().filter_map(|c| c.to_lowercase().next());
    Ok(lowered.collect::<String>().into())
}

fn upper(arguments: &[Value]) -> Result<Value> {
    let [Value::String(text)] = arguments else {
        bail!("`upper` takes a string");
    };
    let raise = |c: char| match c.to_uppercase() {
        mut one if one.len() == 1 => one.next().unwrap_or(c),
        _ => c,
    };
    Ok(text.chars().map(raise).collect::<String>().into())
}
