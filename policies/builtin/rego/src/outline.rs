//! Lists the rules of a parsed module, and all that they name.

use std::ops::Range;

use regorus::unstable::{Expr, Literal, Module, Query, Ref, Rule, RuleAssign, RuleHead};

use crate::verdict::{ASK, DENY};

pub(crate) struct Outline<'m> {
    pub(crate) module: &'m Module,
    pub(crate) package: Vec<&'m str>,
    pub(crate) heads: Vec<Head<'m>>,
    /// Each variable, with as many keys after it as are known at load.
    pub(crate) references: Vec<Reference<'m>>,
    /// Each expression that is not a reference.
    pub(crate) operations: Vec<&'m Expr>,
    /// The paths that a `with` replaces.
    pub(crate) replaced: Vec<Vec<&'m str>>,
    /// Each `not`, but for those that stand directly in the body of `deny` or `ask`.
    pub(crate) negations: Vec<Negation<'m>>,
    pub(crate) loops: Vec<Loop<'m>>,
}

/// A `some x in collection`, or an `every`.
pub(crate) struct Loop<'m> {
    pub(crate) variable: &'m str,
    pub(crate) collection: &'m Expr,
    /// The part of the module in which the variable is an item.
    pub(crate) scope: Range<usize>,
}

pub(crate) struct Negation<'m> {
    /// From the word `not` to the end of the expression.
    pub(crate) span: Range<usize>,
    pub(crate) expression: &'m Expr,
}

/// The start of one definition of a rule or a function.
pub(crate) struct Head<'m> {
    /// The variable that its name starts with.
    pub(crate) name: &'m str,
    pub(crate) whole_name: &'m Expr,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Value,
    Set,
    Function { arity: usize },
}

pub(crate) struct Reference<'m> {
    pub(crate) path: Vec<&'m str>,
    pub(crate) expression: &'m Expr,
}

impl<'m> Outline<'m> {
    pub(crate) fn of(module: &'m Module) -> Self {
        let mut outline = Self {
            module,
            package: path(&module.package.refr).unwrap_or_default(),
            heads: Vec::new(),
            references: Vec::new(),
            operations: Vec::new(),
            replaced: Vec::new(),
            negations: Vec::new(),
            loops: Vec::new(),
        };
        for import in &module.imports {
            outline.add(&import.refr);
        }
        for rule in &module.policy {
            outline.add_rule(rule);
        }
        outline
    }

    pub(crate) fn has_rule(&self, name: &str) -> bool {
        self.heads.iter().any(|head| head.name == name)
    }

    /// What regorus calls a rule of this module.
    pub(crate) fn path_of_rule(&self, name: &str) -> String {
        let mut path = "data".to_owned();
        for key in self.package.iter().chain([&name]) {
            if key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                path += &format!(".{key}");
            } else {
                path += &format!("[{}]", callward_policy::json!(key));
            }
        }
        path
    }

    /// The references that start with this variable, each with the keys that follow it.
    pub(crate) fn references_to(
        &self,
        variable: &str,
    ) -> impl Iterator<Item = (&[&'m str], &'m Expr)> {
        self.references.iter().filter_map(move |reference| {
            let (first, keys) = reference.path.split_first()?;
            (*first == variable).then_some((keys, reference.expression))
        })
    }

    fn add_rule(&mut self, rule: &'m Rule) {
        match rule {
            Rule::Default {
                refr, args, value, ..
            } => {
                let kind = match args.len() {
                    0 => Kind::Value,
                    arity => Kind::Function { arity },
                };
                self.add_head(refr, kind);
                self.add(value);
            }
            Rule::Spec { head, bodies, .. } => {
                match head {
                    RuleHead::Compr { refr, assign, .. } => {
                        self.add_head(refr, Kind::Value);
                        self.add_assigned(assign);
                    }
                    RuleHead::Set { refr, key, .. } => {
                        self.add_head(refr, Kind::Set);
                        self.add_each(key);
                    }
                    RuleHead::Func {
                        refr, args, assign, ..
                    } => {
                        self.add_head(refr, Kind::Function { arity: args.len() });
                        self.add_each(args);
                        self.add_assigned(assign);
                    }
                }
                for body in bodies {
                    self.add_assigned(&body.assign);
                    // With a value or an `else`, a body that holds may make the rule false.
                    if bodies.len() == 1 && objects(head) {
                        self.add_statements(&body.query);
                    } else {
                        self.add_query(&body.query);
                    }
                }
            }
        }
    }

    fn add_head(&mut self, whole_name: &'m Expr, kind: Kind) {
        let mut part = whole_name;
        loop {
            match part {
                Expr::RefDot { refr, .. } => part = refr,
                Expr::RefBrack { refr, index, .. } => {
                    self.add(index);
                    part = refr;
                }
                _ => break,
            }
        }
        self.heads.push(Head {
            name: part.span().text(),
            whole_name,
            kind,
        });
    }

    fn add_assigned(&mut self, assign: &'m Option<RuleAssign>) {
        self.add_each(assign.iter().map(|assign| &assign.value));
    }

    fn add_query(&mut self, query: &'m Query) {
        self.add_statements(query);
        for statement in &query.stmts {
            if let Literal::NotExpr { span, expr } = &statement.literal {
                self.negations.push(Negation {
                    span: span.start as usize..span.end as usize,
                    expression: expr,
                });
            }
        }
    }

    fn add_statements(&mut self, query: &'m Query) {
        for statement in &query.stmts {
            for modifier in &statement.with_mods {
                self.replaced.push(path(&modifier.refr).unwrap_or_default());
                self.add(&modifier.r#as);
            }
            match &statement.literal {
                Literal::SomeVars { .. } => {}
                Literal::SomeIn {
                    key,
                    value,
                    collection,
                    ..
                } => {
                    self.add_each(key.iter().chain([value, collection]));
                    if let Expr::Var { span, .. } = &**value {
                        self.add_loop(span.text(), collection, query);
                    }
                }
                Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => self.add(expr),
                Literal::Every {
                    value,
                    domain,
                    query,
                    ..
                } => {
                    self.add_loop(value.text(), domain, query);
                    self.add(domain);
                    self.add_query(query);
                }
            }
        }
    }

    fn add_loop(&mut self, variable: &'m str, collection: &'m Expr, query: &Query) {
        self.loops.push(Loop {
            variable,
            collection,
            scope: span(collection).end..query.span.end as usize,
        });
    }

    fn add_each(&mut self, expressions: impl IntoIterator<Item = &'m Ref<Expr>>) {
        for expression in expressions {
            self.add(expression);
        }
    }

    /// The match has no wildcard. A part that it missed would be left out of `input`.
    fn add(&mut self, expression: &'m Expr) {
        if let Some(path) = path(expression) {
            self.references.push(Reference { path, expression });
            return;
        }
        self.operations.push(expression);
        match expression {
            Expr::String { .. }
            | Expr::RawString { .. }
            | Expr::Number { .. }
            | Expr::Bool { .. }
            | Expr::Null { .. }
            | Expr::Var { .. } => {}
            Expr::Array { items, .. } | Expr::Set { items, .. } => self.add_each(items),
            Expr::Object { fields, .. } => {
                self.add_each(fields.iter().flat_map(|(_, key, value)| [key, value]));
            }
            Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. } => {
                self.add(term);
                self.add_query(query);
            }
            Expr::ObjectCompr {
                key, value, query, ..
            } => {
                self.add_each([key, value]);
                self.add_query(query);
            }
            Expr::Call { params, .. } => self.add_each(params),
            Expr::UnaryExpr { expr: part, .. } | Expr::RefDot { refr: part, .. } => self.add(part),
            Expr::RefBrack { refr, index, .. } => self.add_each([refr, index]),
            Expr::BinExpr { lhs, rhs, .. }
            | Expr::BoolExpr { lhs, rhs, .. }
            | Expr::ArithExpr { lhs, rhs, .. }
            | Expr::AssignExpr { lhs, rhs, .. } => self.add_each([lhs, rhs]),
            Expr::Membership {
                key,
                value,
                collection,
                ..
            } => {
                self.add_each(key.iter().chain([value, collection]));
            }
        }
    }
}

/// Whether this definition denies or asks when its body holds.
fn objects(head: &RuleHead) -> bool {
    match head {
        RuleHead::Set { refr, .. }
        | RuleHead::Compr {
            refr, assign: None, ..
        } => matches!(path(refr).as_deref(), Some([DENY | ASK])),
        _ => false,
    }
}

/// The names in `a.b["c"]`, starting with the variable's.
pub(crate) fn path(expression: &Expr) -> Option<Vec<&str>> {
    let (parent, key) = match expression {
        Expr::Var { span, .. } => return Some(vec![span.text()]),
        Expr::RefDot { refr, field, .. } => (refr, field.0.text()),
        Expr::RefBrack { refr, index, .. } => (refr, text(index)?),
        _ => return None,
    };
    let mut names = path(parent)?;
    names.push(key);
    Some(names)
}

/// The value of a string literal.
pub(crate) fn text(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::String { value, .. } | Expr::RawString { value, .. } => Some(value.as_string().ok()?),
        _ => None,
    }
}

/// Where an expression is in the module's text.
pub(crate) fn span(expression: &Expr) -> Range<usize> {
    let own = expression.span();
    // The parser's own span of a reference starts at its last key.
    let start = match expression {
        Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } => span(refr).start,
        _ => own.start as usize,
    };
    start..own.end as usize
}
