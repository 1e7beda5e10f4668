//! Tells the host which labels an expression reads and sets, so that it can find a misspelt one.

use callward_languages::notes;
use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue, operators};

use crate::tree;

pub(crate) fn note(expression: &IdedExpr, text: &str, pointer: &str) {
    if !text.contains("labels") {
        return;
    }
    let mut read = Vec::new();
    tree::each_node(expression, &mut |node| {
        if let Some(field) = tree::named_field(node)
            && tree::path(field.parent).as_deref() == Some(&["event", "context", "labels"])
            && !read.contains(&field.key)
        {
            read.push(field.key);
        }
        if let Expr::Map(map) = &node.expr {
            let entries = tree::entries(map);
            for (_, labels) in entries.filter(|(key, _)| tree::text(key) == Some("set_labels")) {
                note_set(labels);
            }
        }
    });
    for name in read {
        let start = text.find(name).unwrap_or(0);
        notes::reads_label(name, pointer, start..start + name.len());
    }
}

fn note_set(labels: &IdedExpr) {
    if let Some([_, then, otherwise]) = tree::operands(labels, operators::CONDITIONAL) {
        note_set(then);
        note_set(otherwise);
        return;
    }
    match &labels.expr {
        Expr::Map(map) => {
            for (name, _) in tree::entries(map) {
                notes::sets_label(tree::text(name));
            }
        }
        Expr::Literal(LiteralValue::Null) => {}
        _ => notes::sets_label(None),
    }
}
