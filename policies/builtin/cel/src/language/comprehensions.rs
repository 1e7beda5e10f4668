//! `cel.bind`, and the comprehensions over two variables: an index or key, and its value.
//!
//! The `cel` crate evaluates one-variable comprehensions only. So these loop over the indexes or
//! keys, and bind the second variable inside the loop.

use std::collections::HashMap;

use cel::common::ast::{
    CallExpr, ComprehensionExpr, Expr, ListExpr, LiteralValue, MapEntryExpr, MapExpr, operators,
};
use cel::common::ast::{EntryExpr, IdedEntryExpr};
use cel::common::types::{CelInt, CelList, CelMap, LIST_TYPE, MAP_TYPE};
use cel::common::value::{CowVal, Val};
use cel::parser::{Macro, MacroExprHelper};
use cel::{DeclarationError, Env, ExecutionError, IdedExpr, ParseError};

use super::argument;

const KEYS: &str = "@keys";
const MERGE: &str = "@merge";
const RANGE: &str = "@range";
const TOTAL: &str = "@result";

#[derive(Clone, Copy)]
enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntry,
}

pub(super) fn extension(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_macro(Macro::receiver("bind", 3, |helper, target, arguments| {
        if !matches!(target, Some(IdedExpr { expr: Expr::Ident(name), .. }) if name == "cel") {
            return Ok(None);
        }
        let (body, value) = (
            arguments.pop().unwrap_or_default(),
            arguments.pop().unwrap_or_default(),
        );
        let name = variable(helper, arguments.pop())?;
        Ok(Some(Builder(helper).bind(&name, value, body)))
    }))?;
    let folds = [
        ("all", Fold::All, 3..=3),
        ("exists", Fold::Exists, 3..=3),
        ("existsOne", Fold::ExistsOne, 3..=3),
        ("exists_one", Fold::ExistsOne, 3..=3),
        ("transformList", Fold::List, 3..=4),
        ("transformMap", Fold::Map, 3..=4),
        ("transformMapEntry", Fold::MapEntry, 3..=4),
    ];
    for (name, fold, counts) in folds {
        for count in counts {
            env.add_macro(Macro::receiver(
                name,
                count,
                move |helper, target, arguments| {
                    expand(
                        fold,
                        helper,
                        target.take().unwrap_or_default(),
                        std::mem::take(arguments),
                    )
                    .map(Some)
                },
            ))?;
        }
    }
    env.add_overload(KEYS, "list_keys", vec![LIST_TYPE], |arguments| {
        let indexes = 0..argument::<CelList>(&arguments, 0)?.inner().len() as i64;
        let indexes = indexes.map(|index| Box::new(CelInt::from(index)) as Box<dyn Val>);
        Ok(CowVal::owned(CelList::from(indexes.collect::<Vec<_>>())))
    })?;
    // Looping over a map gives its keys already.
    env.add_overload(KEYS, "map_keys", vec![MAP_TYPE], |mut arguments| {
        arguments
            .pop()
            .ok_or(ExecutionError::MissingArgumentOrTarget)
    })?;
    env.add_overload(MERGE, MERGE, vec![LIST_TYPE], merge)
}

/// Joins a list of maps into one. A key that stands twice is an error.
fn merge<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let error = |message| ExecutionError::function_error("transformMapEntry", message);
    let mut merged = HashMap::new();
    for part in argument::<CelList>(&arguments, 0)?.inner() {
        for (key, value) in part
            .downcast_ref::<CelMap>()
            .ok_or_else(|| error("each entry must be a map"))?
            .iter()
        {
            if merged.insert(key.clone(), value.clone()).is_some() {
                return Err(error("two entries have the same key"));
            }
        }
    }
    Ok(CowVal::owned(CelMap::from(merged)))
}

fn variable(helper: &MacroExprHelper, argument: Option<IdedExpr>) -> Result<String, ParseError> {
    match argument.unwrap_or_default() {
        IdedExpr {
            expr: Expr::Ident(name),
            ..
        } => Ok(name),
        other => Err(helper.new_error(other.id, "this must be a variable's name")),
    }
}

fn expand(
    fold: Fold,
    helper: &mut MacroExprHelper,
    range: IdedExpr,
    arguments: Vec<IdedExpr>,
) -> Result<IdedExpr, ParseError> {
    let mut arguments = arguments.into_iter();
    let (key, value) = (
        variable(helper, arguments.next())?,
        variable(helper, arguments.next())?,
    );
    if key == value {
        return Err(helper.new_error(range.id, format!("both variables are named `{key}`")));
    }
    let (body, filter) = (arguments.next_back().unwrap_or_default(), arguments.next());

    let mut b = Builder(helper);
    let body = match fold {
        Fold::Map => b.entry(&key, body),
        _ => body,
    };
    let body = b.with_value(&key, &value, body);
    let filter = filter.map(|filter| b.with_value(&key, &value, filter));
    let (initial, condition, step) = match fold {
        Fold::All => b.logical(true, operators::LOGICAL_AND, body),
        Fold::Exists => b.logical(false, operators::LOGICAL_OR, body),
        Fold::ExistsOne => {
            let item = b.name(&key);
            b.collecting(item, Some(body))
        }
        Fold::List | Fold::Map | Fold::MapEntry => b.collecting(body, filter),
    };
    let keys = b.name(RANGE);
    let looped = ComprehensionExpr {
        iter_range: b.call(KEYS, [keys]),
        iter_var: key,
        iter_var2: None,
        accu_var: TOTAL.to_owned(),
        accu_init: initial,
        loop_cond: condition,
        loop_step: step,
        result: b.name(TOTAL),
    };
    let looped = b.node(Expr::Comprehension(Box::new(looped)));
    let whole = match fold {
        Fold::ExistsOne => {
            let sides = [
                b.call("size", [looped]),
                b.node(Expr::Literal(LiteralValue::Int(1.into()))),
            ];
            b.call(operators::EQUALS, sides)
        }
        Fold::Map | Fold::MapEntry => b.call(MERGE, [looped]),
        Fold::All | Fold::Exists | Fold::List => looped,
    };
    Ok(b.bind(RANGE, range, whole))
}

/// A loop's first total, its condition and its step.
type Loop = (IdedExpr, IdedExpr, IdedExpr);

struct Builder<'a, 'h>(&'a mut MacroExprHelper<'h>);

impl Builder<'_, '_> {
    fn node(&mut self, expr: Expr) -> IdedExpr {
        self.0.next_expr(expr)
    }

    fn name(&mut self, name: &str) -> IdedExpr {
        self.node(Expr::Ident(name.to_owned()))
    }

    fn boolean(&mut self, value: bool) -> IdedExpr {
        self.node(Expr::Literal(LiteralValue::Boolean(value.into())))
    }

    fn list(&mut self, elements: Vec<IdedExpr>) -> IdedExpr {
        self.node(Expr::List(ListExpr::new(elements)))
    }

    fn call<const N: usize>(&mut self, function: &str, arguments: [IdedExpr; N]) -> IdedExpr {
        self.node(Expr::Call(CallExpr {
            func_name: function.to_owned(),
            target: None,
            args: arguments.into(),
        }))
    }

    /// `{key: value}`
    fn entry(&mut self, key: &str, value: IdedExpr) -> IdedExpr {
        let key = self.name(key);
        let entry = IdedEntryExpr {
            id: key.id,
            expr: EntryExpr::MapEntry(MapEntryExpr {
                key,
                value,
                optional: false,
            }),
        };
        self.node(Expr::Map(MapExpr {
            entries: vec![entry],
        }))
    }

    /// A loop over nothing, whose total is the variable and whose result is the body.
    fn bind(&mut self, name: &str, value: IdedExpr, body: IdedExpr) -> IdedExpr {
        let binding = ComprehensionExpr {
            iter_range: self.list(Vec::new()),
            iter_var: "@unused".to_owned(),
            iter_var2: None,
            accu_var: name.to_owned(),
            accu_init: value,
            loop_cond: self.boolean(false),
            loop_step: self.name(name),
            result: body,
        };
        self.node(Expr::Comprehension(Box::new(binding)))
    }

    fn with_value(&mut self, key: &str, value: &str, body: IdedExpr) -> IdedExpr {
        let operands = [self.name(RANGE), self.name(key)];
        let item = self.call(operators::INDEX, operands);
        self.bind(value, item, body)
    }

    /// Joins the bodies with `&&` or `||`, and stops once the answer is known.
    fn logical(&mut self, initial: bool, operator: &str, body: IdedExpr) -> Loop {
        let total = self.name(TOTAL);
        let undecided = if initial {
            total.clone()
        } else {
            self.call(operators::LOGICAL_NOT, [total.clone()])
        };
        (
            self.boolean(initial),
            self.call(operators::NOT_STRICTLY_FALSE, [undecided]),
            self.call(operator, [total, body]),
        )
    }

    /// Gathers the items that pass the filter into a list.
    fn collecting(&mut self, item: IdedExpr, filter: Option<IdedExpr>) -> Loop {
        let (total, items) = (self.name(TOTAL), self.list(vec![item]));
        let mut step = self.call(operators::ADD, [total.clone(), items]);
        if let Some(filter) = filter {
            step = self.call(operators::CONDITIONAL, [filter, step, total]);
        }
        (self.list(Vec::new()), self.boolean(true), step)
    }
}
