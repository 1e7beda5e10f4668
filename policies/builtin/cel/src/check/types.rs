//! Warns of an expression that can never hold or can never run, by the types of the host's own
//! fields and of the configuration. What a tool's arguments hold is not known, and is not checked.

use std::sync::Arc;

use callward_languages::shape::{self, Type, Written};
use callward_policy::{ConfigError, Phase};
use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, LiteralValue, operators};
use cel::{Context, Env, IdedExpr};

use super::samples::{self, Trial};
use crate::constants::{self, Constants};
use crate::program::Yields;
use crate::source::Source;
use crate::{failure, tree, values};

const ZONE_HELP: &str = r#"write a name such as "America/New_York", or an offset such as "-05:00""#;

pub(crate) fn slips(
    expression: &IdedExpr,
    yields: Yields,
    source: &Source,
    known: &Known,
) -> Vec<ConfigError> {
    let mut checker = Checker {
        source,
        known,
        context: Context::with_env(Arc::clone(known.env)),
        locals: Vec::new(),
        warnings: Vec::new(),
    };
    match yields {
        Yields::Condition => checker.expect(expression, Type::Bool),
        Yields::Reason => checker.expect(expression, Type::Text),
        Yields::Verdict | Yields::Subject => checker.expect(expression, Type::Any),
    }
    checker.warnings
}

/// What is known at load, besides the expression.
pub(crate) struct Known<'a> {
    pub(crate) env: &'a Arc<Env>,
    pub(crate) phases: &'a [Phase],
    pub(crate) constants: &'a Constants,
}

struct Checker<'a> {
    source: &'a Source<'a>,
    known: &'a Known<'a>,
    context: Context<'a, 'a>,
    /// The variables that the comprehensions around the current expression bind, innermost last.
    locals: Vec<(&'a str, Type)>,
    warnings: Vec<ConfigError>,
}

impl<'a> Checker<'a> {
    fn expect(&mut self, expression: &'a IdedExpr, wanted: Type) {
        let found = self.type_of(expression);
        if found.differs_from(wanted) {
            let name = self.source.quote(expression);
            let message = format!("`{name}` is {found}, and {wanted} is needed here");
            self.warn(expression, ConfigError::new(message));
        }
    }

    fn warn(&mut self, expression: &IdedExpr, warning: ConfigError) {
        self.warnings
            .push(warning.span(self.source.extent(expression)));
    }

    fn type_of(&mut self, expression: &'a IdedExpr) -> Type {
        if self.local(constants::VARIABLE).is_none()
            && let Some(value) = self.known.constants.at(expression)
        {
            return values::type_of(value);
        }
        match &expression.expr {
            Expr::Literal(LiteralValue::Boolean(_)) => Type::Bool,
            Expr::Literal(LiteralValue::Int(_)) => Type::Int,
            Expr::Literal(LiteralValue::Double(_)) => Type::Double,
            Expr::Literal(LiteralValue::String(_)) => Type::Text,
            Expr::Ident(name) => match self.local(name) {
                Some(found) => found,
                None if tree::is_event(name) => Type::Record(&shape::EVENT),
                None => Type::Any,
            },
            Expr::Select(select) => {
                let found = self.field(
                    expression,
                    &select.operand,
                    &select.field,
                    Written::AfterDot,
                );
                if select.test { Type::Bool } else { found }
            }
            Expr::List(list) => {
                let items: Vec<_> = list
                    .elements
                    .iter()
                    .map(|item| self.type_of(item))
                    .collect();
                let is_text = |item: &Type| matches!(item, Type::Text);
                let are_texts = !items.is_empty() && items.iter().all(is_text);
                if are_texts { Type::Text } else { Type::Any }.list()
            }
            Expr::Map(map) => {
                for (key, value) in tree::entries(map) {
                    self.type_of(key);
                    self.type_of(value);
                }
                Type::Map(&Type::Any)
            }
            Expr::Call(call) => self.call(expression, call),
            Expr::Comprehension(fold) => self.comprehension(fold),
            Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Type::Any,
        }
    }

    fn local(&self, name: &str) -> Option<Type> {
        let (_, found) = self.locals.iter().rfind(|(local, _)| *local == name)?;
        Some(*found)
    }

    fn field(
        &mut self,
        whole: &IdedExpr,
        parent: &'a IdedExpr,
        key: &str,
        written: Written,
    ) -> Type {
        let of_parent = self.type_of(parent);
        let name = tree::path(parent).map_or("…".to_owned(), |names| names.join("."));
        let found = of_parent.field(&name, key, written, self.known.phases);
        found.unwrap_or_else(|warning| {
            self.warn(whole, warning);
            Type::Any
        })
    }

    fn comprehension(&mut self, fold: &'a ComprehensionExpr) -> Type {
        let item = match self.type_of(&fold.iter_range) {
            Type::List(item) => *item,
            Type::Record(_) => Type::Text,
            Type::Any | Type::Payload | Type::Map(_) => Type::Any,
            _ => {
                self.expect(&fold.iter_range, Type::Any.list());
                Type::Any
            }
        };
        let accumulator = self.type_of(&fold.accu_init);
        self.locals.push((&fold.accu_var, accumulator));
        self.locals.push((&fold.iter_var, item));
        self.type_of(&fold.loop_step);
        self.locals.pop();
        let result = self.type_of(&fold.result);
        self.locals.pop();
        result
    }

    fn call(&mut self, whole: &'a IdedExpr, call: &'a CallExpr) -> Type {
        use operators::*;
        match (call.func_name.as_str(), call.args.as_slice()) {
            (LOGICAL_AND | LOGICAL_OR | LOGICAL_NOT, operands) => {
                for operand in operands {
                    self.expect(operand, Type::Bool);
                }
                Type::Bool
            }
            (CONDITIONAL, [condition, then, otherwise]) => {
                self.expect(condition, Type::Bool);
                match (self.type_of(then), self.type_of(otherwise)) {
                    (Type::Text, Type::Text) => Type::Text,
                    (Type::Bool, Type::Bool) => Type::Bool,
                    _ => Type::Any,
                }
            }
            (EQUALS | NOT_EQUALS, [left, right]) => self.equality(whole, left, right),
            (IN, [sought, container]) => self.membership(whole, sought, container),
            (INDEX, [parent, key]) => self.index(whole, parent, key),
            // What an optional holds is not followed.
            (OPT_INDEX, [parent, key]) => {
                self.index(whole, parent, key);
                Type::Any
            }
            (OPT_SELECT, [parent, key]) => {
                if let Some(key) = tree::text(key) {
                    self.field(whole, parent, key, Written::AfterDot);
                }
                Type::Any
            }
            _ => self.function(whole, call),
        }
    }

    fn equality(&mut self, whole: &IdedExpr, left: &'a IdedExpr, right: &'a IdedExpr) -> Type {
        let mut sides = [(left, self.type_of(left)), (right, self.type_of(right))];
        if matches!(left.expr, Expr::Literal(_)) {
            sides.reverse();
        }
        let [(named, own), (compared, other)] = sides;
        self.check_text(named, compared);
        if own.differs_from(other) {
            self.warn(
                whole,
                shape::never_equal(self.source.quote(named), own, other),
            );
        }
        Type::Bool
    }

    fn check_text(&mut self, named: &IdedExpr, compared: &IdedExpr) {
        if let Some([variable, keys @ ..]) = tree::path(named).as_deref()
            && tree::is_event(variable)
            && let Some(text) = tree::text(compared)
            && let Some(warning) = shape::never_holds_text(keys, text)
        {
            self.warn(compared, warning);
        }
    }

    fn membership(&mut self, whole: &IdedExpr, sought: &'a IdedExpr, within: &'a IdedExpr) -> Type {
        let own = self.type_of(sought);
        if let Expr::List(list) = &within.expr {
            list.elements
                .iter()
                .for_each(|item| self.check_text(sought, item));
        }
        let item = match self.type_of(within) {
            Type::List(item) => *item,
            Type::Record(_) | Type::Map(Type::Text) => Type::Text,
            Type::Any | Type::Payload | Type::Map(_) => Type::Any,
            other => {
                let name = self.source.quote(within);
                let message = format!("`{name}` is {other}, and `in` needs a list or a map");
                let help = "to look within a string, use `text.contains(part)`";
                self.warn(whole, ConfigError::new(message).help(help));
                Type::Any
            }
        };
        if own.differs_from(item) {
            let warning = match sought.expr {
                Expr::Literal(_) => shape::never_an_item(self.source.quote(within), item, own),
                _ => shape::never_equal(self.source.quote(sought), own, item),
            };
            self.warn(whole, warning);
        }
        Type::Bool
    }

    fn index(&mut self, whole: &IdedExpr, parent: &'a IdedExpr, key: &'a IdedExpr) -> Type {
        if let Some(key) = tree::text(key) {
            return self.field(whole, parent, key, Written::InBrackets);
        }
        self.type_of(key);
        match self.type_of(parent) {
            Type::List(item) | Type::Map(item) => *item,
            _ => Type::Any,
        }
    }

    fn function(&mut self, whole: &IdedExpr, call: &'a CallExpr) -> Type {
        let operands: Vec<_> = call
            .target
            .as_deref()
            .into_iter()
            .chain(&call.args)
            .collect();
        let types: Vec<_> = operands
            .iter()
            .map(|operand| self.type_of(operand))
            .collect();
        let trial = match (call.func_name.as_str(), types.as_slice()) {
            // The type of what these yield follows from the values, and not from their types.
            (name, _) if name == "dyn" || name.contains('@') => Trial::Yields(Type::Any),
            // Trying this would compile a regex.
            ("matches", [text, _]) if text.differs_from(Type::Text) => Trial::WrongTypes,
            ("matches", _) => Trial::Yields(Type::Bool),
            _ => samples::try_call(call, &types, &self.context),
        };
        let warning = match trial {
            Trial::Yields(found) => return found,
            Trial::UnknownZone => ConfigError::new("there is no such time zone").help(ZONE_HELP),
            Trial::WrongTypes => {
                let names = operands.iter().map(|operand| self.source.quote(operand));
                let described: Vec<_> = names.zip(types).map(failure::Operand::of_type).collect();
                let mismatch = failure::mismatch(call, &described);
                ConfigError::new(mismatch.message).help(&mismatch.help)
            }
        };
        self.warn(whole, warning);
        Type::Any
    }
}
