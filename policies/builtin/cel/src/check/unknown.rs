//! Warns of a policy that reads the facts and ignores `unknown`. To it, a command that is computed does nothing.

use callward_policy::ConfigError;
use cel::IdedExpr;
use cel::common::ast::Expr;

use super::Source;
use crate::tree;

/// What the policy's expressions read, taken together.
#[derive(Default)]
pub(crate) struct UnknownCheck {
    /// The warning, at the first place that reads the facts.
    first_use: Option<ConfigError>,
    reads_unknown: bool,
}

impl UnknownCheck {
    pub(crate) fn add(&mut self, expression: &IdedExpr, source: &Source, pointer: &str) {
        if !selects(expression, "facts", &is_event) {
            return;
        }
        // From anything, since the facts may have been bound to a name.
        self.reads_unknown |= selects(expression, "unknown", &|_| true);
        self.first_use.get_or_insert_with(|| {
            let start = source
                .text
                .find("event.facts")
                .map_or(0, |start| start + "event.".len());
            ConfigError::new("this policy reads `event.facts` and never `event.facts.unknown`")
                .at(pointer)
                .span(start..start + "facts".len())
                .help(
                    "the facts lack what cannot be worked out, as in `$CMD -rf x`; \
                     decide what becomes of a call where `size(event.facts.unknown) > 0`",
                )
        });
    }

    pub(crate) fn warning(&mut self) -> Option<ConfigError> {
        self.first_use.take().filter(|_| !self.reads_unknown)
    }
}

fn is_event(expression: &IdedExpr) -> bool {
    matches!(
        tree::path(expression).as_deref(),
        Some(["event" | ".event"])
    )
}

/// Whether any part of it takes this key from such a parent, as `a.key`, `a["key"]` and their optional forms do.
fn selects(expression: &IdedExpr, key: &str, is_parent: &dyn Fn(&IdedExpr) -> bool) -> bool {
    let optional = || match &expression.expr {
        Expr::Call(call) if call.func_name.contains('?') => match call.args.as_slice() {
            [parent, key] => Some((parent, tree::text(key)?)),
            _ => None,
        },
        _ => None,
    };
    let mut found = tree::field(expression)
        .or_else(optional)
        .is_some_and(|(parent, name)| name == key && is_parent(parent));
    tree::each_part(expression, |part, _| {
        found = found || selects(part, key, is_parent)
    });
    found
}
