//! Finds variables, functions, fields and phases that do not exist.

use std::sync::Arc;

use callward_policy::{ConfigError, Phase};
use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use cel::{Context, Env, ExecutionError, IdedExpr, Value};

use super::{Source, did_you_mean, fields, one_of};
use crate::language::COMMON_FUNCTIONS;
use crate::tree;

pub(crate) fn unknown(
    expression: &IdedExpr,
    source: &Source,
    env: &Arc<Env>,
    phases: &[Phase],
) -> Vec<ConfigError> {
    let context = Context::with_env(Arc::clone(env));
    let mut checker = Checker {
        source,
        context,
        phases,
        bound: Vec::new(),
        errors: Vec::new(),
    };
    checker.visit(expression);
    checker.errors
}

struct Checker<'a> {
    source: &'a Source<'a>,
    context: Context<'a, 'a>,
    phases: &'a [Phase],
    bound: Vec<&'a str>,
    errors: Vec<ConfigError>,
}

impl<'a> Checker<'a> {
    fn visit(&mut self, expression: &'a IdedExpr) {
        if self.is_type(expression) {
            return;
        }
        self.field(expression);
        self.phase_names(expression);
        match &expression.expr {
            Expr::Ident(name) => self.variable(expression, name),
            Expr::Struct(message) => {
                let error = self
                    .source
                    .error(expression, format!("unknown type `{}`", message.type_name));
                self.errors
                    .push(error.help("write a map, with its keys in quotes"));
            }
            Expr::Call(call)
                if call
                    .func_name
                    .starts_with(|c: char| c.is_alphabetic() || c == '.') =>
            {
                if let Some(target) = self.function(expression, call) {
                    self.visit(target);
                }
                return call.args.iter().for_each(|argument| self.visit(argument));
            }
            _ => {}
        }
        tree::each_part(expression, |part, bound| {
            let outer = self.bound.len();
            self.bound.extend(bound);
            self.visit(part);
            self.bound.truncate(outer);
        });
    }

    fn is_variable(&self, name: &str) -> bool {
        matches!(name, "event" | ".event") || self.bound.contains(&name)
    }

    /// Whether this is a name such as `int` or `net.IP`.
    fn is_type(&self, expression: &IdedExpr) -> bool {
        tree::path(expression)
            .is_some_and(|names| names.first().is_some_and(|root| !self.is_variable(root)))
            && Value::resolve_val(expression, &self.context).is_ok()
    }

    fn variable(&mut self, at: &IdedExpr, name: &str) {
        if self.is_variable(name) {
            return;
        }
        let choices = self
            .bound
            .iter()
            .copied()
            .chain(["event", "true", "false", "null"]);
        let help = match fields::never_present(&["event"], name, Phase::ALL) {
            None => format!("did you mean `event.{name}`?"),
            Some(_) => did_you_mean(name, choices)
                .unwrap_or_else(|| "the only variable is `event`; text goes in quotes".to_owned()),
        };
        self.errors.push(
            self.source
                .error(at, format!("unknown variable `{name}`"))
                .help(&help),
        );
    }

    /// Checks a call's name. Returns its target, unless that is only a namespace such as `math`.
    fn function(&mut self, at: &IdedExpr, call: &'a CallExpr) -> Option<&'a IdedExpr> {
        let (name, target) = (call.func_name.as_str(), call.target.as_deref());
        let namespace = target
            .and_then(tree::path)
            .filter(|names| names.first().is_some_and(|root| !self.is_variable(root)));
        let qualified = namespace.map(|names| format!("{}.{name}", names.join(".")));
        if qualified
            .as_ref()
            .is_some_and(|qualified| self.is_function(qualified, false))
        {
            return None;
        }
        if self.is_function(name, target.is_some()) {
            return target;
        }
        let full_name = qualified.as_deref().unwrap_or(name);
        let help = match (self.is_function(name, target.is_none()), target) {
            (true, None) => format!("call it on a value, as in `value.{name}(…)`"),
            (true, Some(_)) => format!("pass it the value, as in `{name}(value)`"),
            (false, _) if COMMON_FUNCTIONS.contains(&full_name) => "check its arguments".to_owned(),
            (false, _) => did_you_mean(full_name, COMMON_FUNCTIONS.iter().copied()).unwrap_or_else(|| {
                "CEL's standard functions are here, with those for strings, lists, math and networks".to_owned()
            }),
        };
        self.errors.push(
            self.source
                .error_in_name(at, name, format!("unknown function `{full_name}`"))
                .help(&help),
        );
        target.filter(|_| qualified.is_none())
    }

    /// The environment does not list its functions, so this tries one and sees how it fails.
    fn is_function(&self, name: &str, on_a_value: bool) -> bool {
        let target = on_a_value.then(|| {
            Box::new(IdedExpr {
                id: 0,
                expr: Expr::Literal(LiteralValue::Null),
            })
        });
        let call = IdedExpr {
            id: 0,
            expr: Expr::Call(CallExpr {
                func_name: name.to_owned(),
                target,
                args: Vec::new(),
            }),
        };
        !matches!(
            Value::resolve_val(&call, &self.context),
            Err(ExecutionError::UndeclaredReference(_))
        )
    }

    /// The names in a path into the event, unless a local variable hides it.
    fn event_path(&self, expression: &'a IdedExpr) -> Option<Vec<&'a str>> {
        tree::path(expression).filter(|_| !self.bound.contains(&"event"))
    }

    fn field(&mut self, expression: &'a IdedExpr) {
        let access = match &expression.expr {
            Expr::Select(select) => Some((&*select.operand, select.field.as_str())),
            Expr::Call(call) => match (call.func_name.as_str(), call.args.as_slice()) {
                (
                    operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT,
                    [parent, key],
                )
                | (operators::IN, [key, parent]) => tree::text(key).map(|key| (parent, key)),
                _ => None,
            },
            _ => None,
        };
        if let Some((parent, key)) = access
            && let Some(parent) = self.event_path(parent)
            && let Some((message, help)) = fields::never_present(&parent, key, self.phases)
        {
            self.errors.push(
                self.source
                    .error_in_name(expression, key, message)
                    .help(&help),
            );
        }
    }

    /// Checks the text that `event.type` is compared with.
    fn phase_names(&mut self, expression: &'a IdedExpr) {
        let comparisons = [operators::EQUALS, operators::NOT_EQUALS, operators::IN];
        let Some([left, right]) = comparisons
            .iter()
            .find_map(|operator| tree::operands(expression, operator))
        else {
            return;
        };
        let is_phase = |side| {
            self.event_path(side)
                .is_some_and(|names| names == ["event", "type"])
        };
        let others = match &right.expr {
            Expr::List(list) if is_phase(left) => list.elements.as_slice(),
            _ if is_phase(left) => std::slice::from_ref(right),
            _ if is_phase(right) => std::slice::from_ref(left),
            _ => return,
        };
        let phases: Vec<_> = Phase::ALL.iter().map(|phase| phase.as_str()).collect();
        for other in others {
            if let Some(name) = tree::text(other).filter(|name| !phases.contains(name)) {
                self.errors.push(
                    self.source
                        .error(other, format!("unknown phase `{name}`"))
                        .help(&one_of(name, &phases)),
                );
            }
        }
    }
}
