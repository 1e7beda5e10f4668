//! The functions and macros that expressions can use.

mod builder;
mod comprehensions;
mod network;
pub(crate) mod regexes;

use cel::common::value::{CowVal, FromVal};
use cel::{DeclarationError, Env, ExecutionError, extensions};

/// The names to suggest for a misspelt function.
pub(crate) const COMMON_FUNCTIONS: &[&str] = &[
    "all",
    "base64.decode",
    "base64.encode",
    "cel.bind",
    "charAt",
    "cidr",
    "contains",
    "containsCIDR",
    "containsIP",
    "distinct",
    "double",
    "duration",
    "endsWith",
    "exists",
    "exists_one",
    "filter",
    "flatten",
    "format",
    "getDayOfWeek",
    "getHours",
    "getMinutes",
    "has",
    "hasValue",
    "indexOf",
    "int",
    "ip",
    "isIP",
    "join",
    "lastIndexOf",
    "lists.range",
    "lowerAscii",
    "map",
    "matches",
    "math.abs",
    "math.ceil",
    "math.floor",
    "math.greatest",
    "math.least",
    "math.round",
    "optional.none",
    "optional.of",
    "orValue",
    "replace",
    "reverse",
    "size",
    "slice",
    "sort",
    "split",
    "startsWith",
    "string",
    "substring",
    "timestamp",
    "transformList",
    "transformMap",
    "trim",
    "type",
    "upperAscii",
];

/// The arguments of a function, with a method's target first.
type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;

/// What a function returns.
type Returned<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

/// CEL's standard library, with the extensions that policies may use.
pub(crate) fn environment() -> Result<Env, DeclarationError> {
    let mut env = Env::stdlib();
    env.add_extension(extensions::strings)?;
    env.add_extension(extensions::lists)?;
    env.add_extension(extensions::math)?;
    env.add_extension(extensions::encoders)?;
    env.add_extension(comprehensions::extension)?;
    env.add_extension(network::extension)?;
    Ok(env)
}

/// One argument of an overload, as the type that it was declared with.
fn argument<'b, 'v, T: FromVal<'b, 'v>>(
    arguments: &'b [CowVal<'_, 'v>],
    index: usize,
) -> Result<&'b T, ExecutionError> {
    let value = arguments.get(index).and_then(|value| value.downcast_ref());
    value.ok_or(ExecutionError::MissingArgumentOrTarget)
}
