//! Warns of a policy that reads `event.facts` and never `event.facts.unknown`.

use callward_languages::notes;
use callward_policy::ConfigError;
use cel::IdedExpr;
use cel::common::ast::Expr;

use crate::source::Source;
use crate::tree::{self, Access};

/// What the policy's expressions read, taken together.
#[derive(Default)]
pub(crate) struct UnknownCheck {
    /// The warning, marked at the first expression that reads the facts.
    warning: Option<ConfigError>,
    reads_unknown: bool,
}

impl UnknownCheck {
    /// Notes what one of the policy's expressions reads.
    pub(crate) fn add(&mut self, expression: &IdedExpr, source: &Source, pointer: &str) {
        if !has_access(expression, is_facts) {
            return;
        }
        // Any parent counts, since the facts may have been bound to a variable.
        self.reads_unknown |= has_access(expression, |access| access.key == "unknown");
        if self.warning.is_none() {
            self.warning = Some(warning(source, pointer));
        }
    }

    /// Tells the host what the expressions that were added call for.
    pub(crate) fn report(self) {
        let Some(warning) = self.warning else {
            return;
        };
        notes::reads_facts();
        if !self.reads_unknown {
            callward_policy::warn(warning);
        }
    }
}

fn warning(source: &Source, pointer: &str) -> ConfigError {
    let start = match source.text.find("event.facts") {
        Some(start) => start + "event.".len(),
        None => 0,
    };
    notes::ignores_unknown("event.facts", "size(event.facts.unknown) > 0")
        .at(pointer)
        .span(start..start + "facts".len())
}

fn is_facts(access: Access) -> bool {
    access.key == "facts"
        && matches!(&access.parent.expr, Expr::Ident(name) if tree::is_event(name))
}

/// Whether any part of the expression reads a field in a way that passes the test.
fn has_access(expression: &IdedExpr, test: fn(Access) -> bool) -> bool {
    let access = tree::access(expression).or_else(|| optional_access(expression));
    let mut found = access.is_some_and(test);
    tree::each_part(expression, |part, _| {
        found = found || has_access(part, test);
    });
    found
}

/// The parent and key of `a.?b` or `a[?"b"]`.
fn optional_access(expression: &IdedExpr) -> Option<Access<'_>> {
    let Expr::Call(call) = &expression.expr else {
        return None;
    };
    match call.args.as_slice() {
        [parent, key] if call.func_name.contains('?') => Access::with_literal_key(parent, key),
        _ => None,
    }
}
