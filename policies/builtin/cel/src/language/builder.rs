//! Builds the nodes of the expression that a macro expands to.

use cel::IdedExpr;
use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedEntryExpr, ListExpr, LiteralValue,
    MapEntryExpr, MapExpr,
};
use cel::parser::MacroExprHelper;

/// Gives each new node an id that leads back to the macro's call in the source.
pub(super) struct Builder<'a, 'h>(pub(super) &'a mut MacroExprHelper<'h>);

impl Builder<'_, '_> {
    fn node(&mut self, expr: Expr) -> IdedExpr {
        self.0.next_expr(expr)
    }

    pub(super) fn variable(&mut self, name: &str) -> IdedExpr {
        self.node(Expr::Ident(name.to_owned()))
    }

    pub(super) fn boolean(&mut self, value: bool) -> IdedExpr {
        self.node(Expr::Literal(LiteralValue::Boolean(value.into())))
    }

    pub(super) fn integer(&mut self, value: i64) -> IdedExpr {
        self.node(Expr::Literal(LiteralValue::Int(value.into())))
    }

    pub(super) fn list(&mut self, elements: Vec<IdedExpr>) -> IdedExpr {
        self.node(Expr::List(ListExpr::new(elements)))
    }

    /// `{key: value}`
    pub(super) fn map_of_one(&mut self, key: IdedExpr, value: IdedExpr) -> IdedExpr {
        let id = key.id;
        let expr = EntryExpr::MapEntry(MapEntryExpr {
            key,
            value,
            optional: false,
        });
        let entries = vec![IdedEntryExpr { id, expr }];
        self.node(Expr::Map(MapExpr { entries }))
    }

    /// A call of a global function or an operator.
    pub(super) fn call(&mut self, function: &str, arguments: impl Into<Vec<IdedExpr>>) -> IdedExpr {
        self.node(Expr::Call(CallExpr {
            func_name: function.to_owned(),
            target: None,
            args: arguments.into(),
        }))
    }

    pub(super) fn comprehension(&mut self, comprehension: ComprehensionExpr) -> IdedExpr {
        self.node(Expr::Comprehension(Box::new(comprehension)))
    }

    /// `body`, in which the variable `name` has this value.
    ///
    /// CEL has no node for that, so this is a loop over an empty list. The variable is the loop's
    /// accumulator, and the body is its result.
    pub(super) fn bind(&mut self, name: &str, value: IdedExpr, body: IdedExpr) -> IdedExpr {
        let binding = ComprehensionExpr {
            iter_range: self.list(Vec::new()),
            iter_var: "@unused".to_owned(),
            iter_var2: None,
            accu_var: name.to_owned(),
            accu_init: value,
            loop_cond: self.boolean(false),
            loop_step: self.variable(name),
            result: body,
        };
        self.comprehension(binding)
    }
}
