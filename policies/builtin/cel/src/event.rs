//! Reads only those parts of the event that an expression reaches.
//!
//! At load each `event.a.b` becomes a variable of its own, `@0`, `@1` and so on. The host is asked
//! for one when evaluation first needs it. A rule about one argument thus costs the same however
//! large the others are, and the host need not load state or work out facts for a rule without them.

use std::sync::OnceLock;

use callward_policy::{Event, JsonKind};
use cel::IdedExpr;
use cel::common::ast::Expr;
use cel::common::types::{CelBool, CelString};
use cel::common::value::Val;

use crate::{tree, values};

#[derive(Default)]
pub(crate) struct Paths(Vec<Path>);

#[derive(PartialEq)]
struct Path {
    keys: Vec<String>,
    pointer: String,
    /// Whether this stands for `has(…)` and not for the value.
    presence: bool,
}

impl Paths {
    /// Replaces each path into `event` with its variable.
    pub(crate) fn extract(&mut self, expression: &mut IdedExpr) {
        if let Some(path) = Path::of(expression) {
            let index = self
                .0
                .iter()
                .position(|known| *known == path)
                .unwrap_or_else(|| {
                    self.0.push(path);
                    self.0.len() - 1
                });
            expression.expr = Expr::Ident(format!("@{index}"));
            return;
        }
        tree::each_part_mut(expression, |part, bound| {
            if !bound.contains(&"event") {
                self.extract(part);
            }
        });
    }

    pub(crate) fn reader<'a>(&'a self, event: &'a Event) -> Reader<'a> {
        Reader {
            event,
            slots: self.0.iter().map(|path| (path, OnceLock::new())).collect(),
        }
    }
}

impl Path {
    fn of(expression: &IdedExpr) -> Option<Self> {
        let (names, presence) = match &expression.expr {
            Expr::Select(select) if select.test => (
                [tree::path(&select.operand)?, vec![&select.field]].concat(),
                true,
            ),
            _ => (tree::path(expression)?, false),
        };
        let ["event" | ".event", keys @ ..] = names.as_slice() else {
            return None;
        };
        // To a JSON pointer, digits can also index a list. To CEL, a string cannot.
        if keys
            .iter()
            .any(|key| key.bytes().all(|byte| byte.is_ascii_digit()))
        {
            return None;
        }
        let pointer = keys
            .iter()
            .map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1")))
            .collect();
        Some(Self {
            keys: keys.iter().map(|&key| key.to_owned()).collect(),
            pointer,
            presence,
        })
    }

    fn read(&self, event: &Event) -> Option<Box<dyn Val>> {
        if !self.presence {
            // These have come with the event, as typed values.
            let given = match self.pointer.as_str() {
                "/type" => Some(event.phase().as_str()),
                "/tool/name" => event.tool().map(|tool| tool.name.as_str()),
                "/tool/server" => event.tool().map(|tool| tool.server.as_str()),
                _ => None,
            };
            if let Some(text) = given {
                return Some(Box::new(CelString::from(text.to_owned())));
            }
            return values::from_event(&self.pointer, &event.json(&self.pointer)?);
        }
        let present = event.kind(&self.pointer).is_some();
        let (parent, _) = self.pointer.rsplit_once('/')?;
        (present || event.kind(parent)? == JsonKind::Object)
            .then(|| Box::new(CelBool::from(present)) as _)
    }
}

/// What has been read for a path: nothing yet, or its value if it has one.
type Slot = OnceLock<Option<Box<dyn Val>>>;

pub(crate) struct Reader<'a> {
    event: &'a Event,
    slots: Vec<(&'a Path, Slot)>,
}

impl Reader<'_> {
    fn slot(&self, variable: &str) -> Option<&(&Path, Slot)> {
        self.slots
            .get(variable.strip_prefix('@')?.parse::<usize>().ok()?)
    }

    pub(crate) fn get(&self, variable: &str) -> Option<&dyn Val> {
        let (path, slot) = self.slot(variable)?;
        slot.get_or_init(|| path.read(self.event)).as_deref()
    }

    /// Says why a variable had no value, naming the first key that the event lacks.
    pub(crate) fn missing(&self, variable: &str) -> String {
        let Some((path, _)) = self.slot(variable) else {
            return format!("`{variable}` is not defined");
        };
        let (mut name, mut pointer) = ("event".to_owned(), String::new());
        for (key, escaped) in path.keys.iter().zip(path.pointer.split('/').skip(1)) {
            if self.event.kind(&pointer) != Some(JsonKind::Object) {
                return format!("`{name}` is not a map, so it has no `{key}`");
            }
            (name, pointer) = (format!("{name}.{key}"), format!("{pointer}/{escaped}"));
            if self.event.kind(&pointer).is_none() {
                break;
            }
        }
        format!("this event has no `{name}`; test for it with `has({name})`")
    }
}
