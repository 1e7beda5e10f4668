//! Finds variables, functions, fields and phases that do not exist.

use std::slice;
use std::sync::Arc;

use callward_languages::suggest::{did_you_mean, one_of};
use callward_policy::{ConfigError, Phase};
use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use cel::{Context, Env, ExecutionError, IdedExpr, Value};

use super::fields;
use crate::constants;
use crate::language::COMMON_FUNCTIONS;
use crate::source::Source;
use crate::tree::{self, Access};

const VARIABLES_HELP: &str = "the only variables are `event` and `config`; text goes in quotes";
const FUNCTIONS_HELP: &str =
    "CEL's standard functions are here, with those for strings, lists, math and networks";

/// Reports each name in the expression that means nothing in any of these phases.
pub(crate) fn unknown(
    expression: &IdedExpr,
    source: &Source,
    env: &Arc<Env>,
    phases: &[Phase],
) -> Vec<ConfigError> {
    let mut checker = Checker {
        source,
        context: Context::with_env(Arc::clone(env)),
        phases,
        locals: Vec::new(),
        errors: Vec::new(),
    };
    checker.visit(expression);
    checker.errors
}

/// How a function is called.
#[derive(Clone, Copy)]
enum Style {
    /// `name(value)`
    Global,
    /// `value.name()`
    Method,
}

impl Style {
    fn of(call: &CallExpr) -> Self {
        match call.target {
            Some(_) => Self::Method,
            None => Self::Global,
        }
    }
}

struct Checker<'a> {
    source: &'a Source<'a>,
    context: Context<'a, 'a>,
    phases: &'a [Phase],
    /// The variables that the comprehensions around the current expression bind.
    locals: Vec<&'a str>,
    errors: Vec<ConfigError>,
}

impl<'a> Checker<'a> {
    fn visit(&mut self, expression: &'a IdedExpr) {
        if self.is_type(expression) {
            return;
        }
        self.check_field(expression);
        self.check_phase_names(expression);
        match &expression.expr {
            Expr::Ident(name) => self.check_variable(expression, name),
            Expr::Struct(message) => self.refuse_struct(expression, &message.type_name),
            Expr::Call(call) if !tree::is_operator(call) => self.visit_call(expression, call),
            _ => self.visit_parts(expression),
        }
    }

    fn visit_parts(&mut self, expression: &'a IdedExpr) {
        tree::each_part(expression, |part, locals| {
            let outer_count = self.locals.len();
            self.locals.extend(locals);
            self.visit(part);
            self.locals.truncate(outer_count);
        });
    }

    fn visit_call(&mut self, expression: &IdedExpr, call: &'a CallExpr) {
        if let Some(target) = self.check_function(expression, call) {
            self.visit(target);
        }
        for argument in &call.args {
            self.visit(argument);
        }
    }

    fn is_variable(&self, name: &str) -> bool {
        tree::is_event(name) || name == constants::VARIABLE || self.locals.contains(&name)
    }

    /// The names in a path that does not start with a variable, such as `math` or `net.IP`.
    fn global_path<'e>(&self, expression: &'e IdedExpr) -> Option<Vec<&'e str>> {
        let names = tree::path(expression)?;
        if self.is_variable(names.first()?) {
            return None;
        }
        Some(names)
    }

    /// The names in a path that may lead into the event. None does where a local hides `event`.
    fn event_path<'e>(&self, expression: &'e IdedExpr) -> Option<Vec<&'e str>> {
        if self.locals.contains(&"event") {
            return None;
        }
        tree::path(expression)
    }

    /// Whether this is a name such as `int` or `net.IP`.
    fn is_type(&self, expression: &IdedExpr) -> bool {
        self.global_path(expression).is_some()
            && Value::resolve_val(expression, &self.context).is_ok()
    }

    /// `Name{…}` builds a protobuf message, and there are none here.
    fn refuse_struct(&mut self, expression: &IdedExpr, type_name: &str) {
        let error = self
            .source
            .error(expression, format!("unknown type `{type_name}`"));
        self.errors
            .push(error.help("write a map, with its keys in quotes"));
    }

    fn check_variable(&mut self, expression: &IdedExpr, name: &str) {
        if self.is_variable(name) {
            return;
        }
        let help = if fields::is_event_field(name) {
            format!("did you mean `event.{name}`?")
        } else {
            let mut choices = self.locals.clone();
            choices.extend(["event", constants::VARIABLE, "true", "false", "null"]);
            did_you_mean(name, &choices).unwrap_or_else(|| VARIABLES_HELP.to_owned())
        };
        let error = self
            .source
            .error(expression, format!("unknown variable `{name}`"));
        self.errors.push(error.help(&help));
    }

    /// Checks a call's name. Returns its target, unless that is only a namespace such as `math`.
    fn check_function(
        &mut self,
        expression: &IdedExpr,
        call: &'a CallExpr,
    ) -> Option<&'a IdedExpr> {
        let name = call.func_name.as_str();
        let target = call.target.as_deref();
        let namespace = target.and_then(|target| self.global_path(target));
        let qualified_name = namespace.map(|names| format!("{}.{name}", names.join(".")));
        if let Some(qualified_name) = &qualified_name
            && self.is_function(qualified_name, Style::Global)
        {
            return None;
        }
        if self.is_function(name, Style::of(call)) {
            return target;
        }

        let full_name = qualified_name.as_deref().unwrap_or(name);
        let message = format!("unknown function `{full_name}`");
        let help = self.help_for_function(call, full_name);
        let error = self.source.error_in_name(expression, name, message);
        self.errors.push(error.help(&help));
        match qualified_name {
            Some(_) => None,
            None => target,
        }
    }

    fn help_for_function(&self, call: &CallExpr, full_name: &str) -> String {
        let name = &call.func_name;
        match Style::of(call) {
            Style::Global if self.is_function(name, Style::Method) => {
                format!("call it on a value, as in `value.{name}(…)`")
            }
            Style::Method if self.is_function(name, Style::Global) => {
                format!("pass it the value, as in `{name}(value)`")
            }
            // A macro with the wrong number of arguments is parsed as a call.
            _ if COMMON_FUNCTIONS.contains(&full_name) => "check its arguments".to_owned(),
            _ => did_you_mean(full_name, COMMON_FUNCTIONS)
                .unwrap_or_else(|| FUNCTIONS_HELP.to_owned()),
        }
    }

    /// The environment does not list its functions, so this calls one and sees how it fails.
    fn is_function(&self, name: &str, style: Style) -> bool {
        let node = |expr| IdedExpr { id: 0, expr };
        let target = match style {
            Style::Global => None,
            Style::Method => Some(Box::new(node(Expr::Literal(LiteralValue::Null)))),
        };
        let call = node(Expr::Call(CallExpr {
            func_name: name.to_owned(),
            target,
            args: Vec::new(),
        }));
        let result = Value::resolve_val(&call, &self.context);
        !matches!(result, Err(ExecutionError::UndeclaredReference(_)))
    }

    fn check_field(&mut self, expression: &IdedExpr) {
        if let Some(Access { parent, key }) = tree::named_field(expression)
            && let Some(parent) = self.event_path(parent)
            && let Some(mistake) = fields::check(&parent, key, self.phases)
        {
            let error = self.source.error_in_name(expression, key, mistake.message);
            self.errors.push(error.help(&mistake.help));
        }
    }

    /// Checks the text that `event.type` is compared with.
    fn check_phase_names(&mut self, expression: &IdedExpr) {
        for operand in self.compared_with_phase(expression) {
            let phases: Vec<_> = Phase::ALL.iter().map(|phase| phase.as_str()).collect();
            if let Some(name) = tree::text(operand)
                && !phases.contains(&name)
            {
                let error = self
                    .source
                    .error(operand, format!("unknown phase `{name}`"));
                self.errors.push(error.help(&one_of(name, &phases)));
            }
        }
    }

    /// What this expression compares `event.type` with, if it is such a comparison.
    fn compared_with_phase<'e>(&self, expression: &'e IdedExpr) -> &'e [IdedExpr] {
        let operands = [operators::EQUALS, operators::NOT_EQUALS, operators::IN]
            .iter()
            .find_map(|operator| tree::operands(expression, operator));
        let Some([left, right]) = operands else {
            return &[];
        };
        match &right.expr {
            Expr::List(list) if self.is_phase(left) => &list.elements,
            _ if self.is_phase(left) => slice::from_ref(right),
            _ if self.is_phase(right) => slice::from_ref(left),
            _ => &[],
        }
    }

    fn is_phase(&self, expression: &IdedExpr) -> bool {
        matches!(
            self.event_path(expression).as_deref(),
            Some(["event", "type"])
        )
    }
}
