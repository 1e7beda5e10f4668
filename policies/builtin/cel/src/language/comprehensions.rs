//! `cel.bind`, and the comprehensions over two variables: an index or key, and its value.
//!
//! The `cel` crate evaluates one-variable comprehensions only. So these loop over the indexes or
//! keys, and bind the second variable inside the loop. `m.all(k, v, body)` expands to:
//!
//! ```text
//! cel.bind(@range, m, @keys(@range).all(k, cel.bind(v, @range[k], body)))
//! ```

use std::collections::HashMap;
use std::mem;
use std::ops::RangeInclusive;

use cel::common::ast::{ComprehensionExpr, Expr, operators};
use cel::common::types::{CelInt, CelList, CelMap, LIST_TYPE, MAP_TYPE};
use cel::common::value::{CowVal, Val};
use cel::parser::{Macro, MacroExprHelper};
use cel::{DeclarationError, Env, ExecutionError, IdedExpr, ParseError};

use super::builder::Builder;
use super::{Arguments, Returned, argument};

// The functions and variables of an expansion. A name that the author wrote cannot start with `@`.
const KEYS: &str = "@keys";
const MERGE: &str = "@merge";
const RANGE: &str = "@range";
const ACCUMULATOR: &str = "@result";

/// What a comprehension makes of the values of its body.
#[derive(Clone, Copy)]
enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntry,
}

/// Each macro, and how many arguments it takes: two variables, a filter in some, and the body.
const MACROS: [(&str, Fold, RangeInclusive<usize>); 7] = [
    ("all", Fold::All, 3..=3),
    ("exists", Fold::Exists, 3..=3),
    ("existsOne", Fold::ExistsOne, 3..=3),
    ("exists_one", Fold::ExistsOne, 3..=3),
    ("transformList", Fold::List, 3..=4),
    ("transformMap", Fold::Map, 3..=4),
    ("transformMapEntry", Fold::MapEntry, 3..=4),
];

pub(super) fn extension(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_macro(Macro::receiver("bind", 3, expand_bind))?;
    for (name, fold, argument_counts) in MACROS {
        for count in argument_counts {
            env.add_macro(fold_macro(name, count, fold))?;
        }
    }
    env.add_overload(KEYS, "list_keys", vec![LIST_TYPE], list_keys)?;
    env.add_overload(KEYS, "map_keys", vec![MAP_TYPE], map_keys)?;
    env.add_overload(MERGE, MERGE, vec![LIST_TYPE], merge)
}

/// Expands `cel.bind(name, value, body)`, and leaves `bind` on any other target as it is.
fn expand_bind(
    helper: &mut MacroExprHelper,
    target: &mut Option<IdedExpr>,
    arguments: &mut Vec<IdedExpr>,
) -> Result<Option<IdedExpr>, ParseError> {
    if !matches!(target, Some(IdedExpr { expr: Expr::Ident(name), .. }) if name == "cel") {
        return Ok(None);
    }
    let [name, value, body] = arguments.as_mut_slice() else {
        return Ok(None);
    };
    let name = variable_name(helper, name)?;
    let binding = Builder(helper).bind(&name, mem::take(value), mem::take(body));
    Ok(Some(binding))
}

fn fold_macro(name: &str, argument_count: usize, fold: Fold) -> Macro {
    Macro::receiver(name, argument_count, move |helper, target, arguments| {
        let Some(comprehension) = Comprehension::parse(helper, target, arguments)? else {
            return Ok(None);
        };
        Ok(Some(comprehension.expand(fold, &mut Builder(helper))))
    })
}

fn variable_name(helper: &MacroExprHelper, argument: &IdedExpr) -> Result<String, ParseError> {
    match &argument.expr {
        Expr::Ident(name) => Ok(name.clone()),
        _ => Err(helper.new_error(argument.id, "this must be a variable's name")),
    }
}

/// The parts of `range.macro(key, value, filter, body)`.
struct Comprehension {
    range: IdedExpr,
    key: String,
    value: String,
    filter: Option<IdedExpr>,
    body: IdedExpr,
}

impl Comprehension {
    /// Takes the parts out of a macro's call. `None` if the call has another form.
    fn parse(
        helper: &MacroExprHelper,
        target: &mut Option<IdedExpr>,
        arguments: &mut [IdedExpr],
    ) -> Result<Option<Self>, ParseError> {
        let (Some(range), [key, value, filter @ .., body]) = (target, arguments) else {
            return Ok(None);
        };
        let key = variable_name(helper, key)?;
        let value = variable_name(helper, value)?;
        if key == value {
            return Err(helper.new_error(range.id, format!("both variables are named `{key}`")));
        }
        Ok(Some(Self {
            range: mem::take(range),
            key,
            value,
            filter: filter.first_mut().map(mem::take),
            body: mem::take(body),
        }))
    }

    fn expand(self, fold: Fold, build: &mut Builder) -> IdedExpr {
        let mut body = self.body;
        if let Fold::Map = fold {
            let key = build.variable(&self.key);
            body = build.map_of_one(key, body);
        }
        let body = bind_value(build, &self.key, &self.value, body);
        let filter = self
            .filter
            .map(|filter| bind_value(build, &self.key, &self.value, filter));

        let expansion = match fold {
            Fold::All => Loop::all(build, body).over_keys(build, &self.key),
            Fold::Exists => Loop::exists(build, body).over_keys(build, &self.key),
            Fold::ExistsOne => exists_one(build, &self.key, body),
            Fold::List => Loop::collect(build, body, filter).over_keys(build, &self.key),
            Fold::Map | Fold::MapEntry => {
                let maps = Loop::collect(build, body, filter).over_keys(build, &self.key);
                build.call(MERGE, [maps])
            }
        };
        build.bind(RANGE, self.range, expansion)
    }
}

/// `cel.bind(value, @range[key], body)`
fn bind_value(build: &mut Builder, key: &str, value: &str, body: IdedExpr) -> IdedExpr {
    let range = build.variable(RANGE);
    let key = build.variable(key);
    let item = build.call(operators::INDEX, [range, key]);
    build.bind(value, item, body)
}

/// Collects the keys for which the body holds, and tests that there is exactly one.
fn exists_one(build: &mut Builder, key: &str, body: IdedExpr) -> IdedExpr {
    let item = build.variable(key);
    let matching_keys = Loop::collect(build, item, Some(body)).over_keys(build, key);
    let count = build.call("size", [matching_keys]);
    let one = build.integer(1);
    build.call(operators::EQUALS, [count, one])
}

/// How a loop works out its result.
struct Loop {
    /// The accumulator's first value.
    initial: IdedExpr,
    /// Whether to go on.
    condition: IdedExpr,
    /// The accumulator's next value.
    step: IdedExpr,
}

impl Loop {
    /// Joins the body's values with `&&`, and stops at the first that is false.
    fn all(build: &mut Builder, body: IdedExpr) -> Self {
        let accumulator = build.variable(ACCUMULATOR);
        Self {
            initial: build.boolean(true),
            condition: build.call(operators::NOT_STRICTLY_FALSE, [accumulator.clone()]),
            step: build.call(operators::LOGICAL_AND, [accumulator, body]),
        }
    }

    /// Joins the body's values with `||`, and stops at the first that is true.
    fn exists(build: &mut Builder, body: IdedExpr) -> Self {
        let accumulator = build.variable(ACCUMULATOR);
        let none_yet = build.call(operators::LOGICAL_NOT, [accumulator.clone()]);
        Self {
            initial: build.boolean(false),
            condition: build.call(operators::NOT_STRICTLY_FALSE, [none_yet]),
            step: build.call(operators::LOGICAL_OR, [accumulator, body]),
        }
    }

    /// Gathers the items that pass the filter into a list.
    fn collect(build: &mut Builder, item: IdedExpr, filter: Option<IdedExpr>) -> Self {
        let accumulator = build.variable(ACCUMULATOR);
        let addition = build.list(vec![item]);
        let mut step = build.call(operators::ADD, [accumulator.clone(), addition]);
        if let Some(filter) = filter {
            step = build.call(operators::CONDITIONAL, [filter, step, accumulator]);
        }
        Self {
            initial: build.list(Vec::new()),
            condition: build.boolean(true),
            step,
        }
    }

    /// Runs the loop with the variable `key` set to each index or key of `@range`.
    fn over_keys(self, build: &mut Builder, key: &str) -> IdedExpr {
        let range = build.variable(RANGE);
        let comprehension = ComprehensionExpr {
            iter_range: build.call(KEYS, [range]),
            iter_var: key.to_owned(),
            iter_var2: None,
            accu_var: ACCUMULATOR.to_owned(),
            accu_init: self.initial,
            loop_cond: self.condition,
            loop_step: self.step,
            result: build.variable(ACCUMULATOR),
        };
        build.comprehension(comprehension)
    }
}

/// The indexes of a list.
fn list_keys<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let length = argument::<CelList>(&arguments, 0)?.inner().len();
    let mut indexes: Vec<Box<dyn Val>> = Vec::with_capacity(length);
    for index in 0..length as i64 {
        indexes.push(Box::new(CelInt::from(index)));
    }
    Ok(CowVal::owned(CelList::from(indexes)))
}

/// The map itself, since a loop over a map already gives its keys.
fn map_keys<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    arguments
        .pop()
        .ok_or(ExecutionError::MissingArgumentOrTarget)
}

/// Joins a list of maps into one. A key that is in two of them is an error.
fn merge<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let error = |message| ExecutionError::function_error("transformMapEntry", message);
    let mut merged = HashMap::new();
    for item in argument::<CelList>(&arguments, 0)?.inner() {
        let Some(map) = item.downcast_ref::<CelMap>() else {
            return Err(error("each entry must be a map"));
        };
        for (key, value) in map.iter() {
            if merged.insert(key.clone(), value.clone()).is_some() {
                return Err(error("two entries have the same key"));
            }
        }
    }
    Ok(CowVal::owned(CelMap::from(merged)))
}
