//! Reads only those parts of the event that an expression reaches.
//!
//! At load each `event.a.b` becomes a variable of its own, `@0`, `@1` and so on. The host is asked
//! for one when evaluation first needs it. A rule about one argument thus costs the same however
//! large the others are, and the host loads state and works out facts only for rules that use them.

use std::sync::OnceLock;

use callward_languages::{is_like_an_index, pointer};
use callward_policy::{Event, JsonKind};
use cel::IdedExpr;
use cel::common::ast::Expr;
use cel::common::types::{CelBool, CelString};
use cel::common::value::Val;

use crate::{tree, values};

/// Starts the name of a path's variable. A name that the author wrote cannot start with it.
const VARIABLE_PREFIX: char = '@';

/// The paths into the event that a policy's expressions use. A path's index names its variable.
#[derive(Default)]
pub(crate) struct Paths(Vec<Path>);

#[derive(PartialEq)]
struct Path {
    /// The keys after `event`.
    keys: Vec<String>,
    /// The same keys, as a JSON pointer.
    pointer: String,
    query: Query,
}

/// What an expression wants to know about a path.
#[derive(PartialEq)]
enum Query {
    /// `event.a.b`
    Value,
    /// `has(event.a.b)`
    Presence,
}

impl Paths {
    /// Replaces each path into `event` with its variable.
    pub(crate) fn extract(&mut self, expression: &mut IdedExpr) {
        if let Some(path) = Path::of(expression) {
            let index = self.insert(path);
            expression.expr = Expr::Ident(format!("{VARIABLE_PREFIX}{index}"));
            return;
        }
        tree::each_part_mut(expression, |part, locals| {
            if !locals.contains(&"event") {
                self.extract(part);
            }
        });
    }

    /// Adds a path unless it is there already, and returns its index.
    fn insert(&mut self, path: Path) -> usize {
        if let Some(index) = self.0.iter().position(|known| *known == path) {
            return index;
        }
        self.0.push(path);
        self.0.len() - 1
    }

    pub(crate) fn reader<'a>(&'a self, event: &'a Event) -> Reader<'a> {
        let slots = self.0.iter().map(|path| Slot {
            path,
            value: OnceLock::new(),
        });
        Reader {
            event,
            slots: slots.collect(),
        }
    }
}

impl Path {
    fn of(expression: &IdedExpr) -> Option<Self> {
        match &expression.expr {
            Expr::Select(select) if select.test => {
                let mut names = tree::path(&select.operand)?;
                names.push(&select.field);
                Self::new(&names, Query::Presence)
            }
            _ => Self::new(&tree::path(expression)?, Query::Value),
        }
    }

    fn new(names: &[&str], query: Query) -> Option<Self> {
        let (variable, keys) = names.split_first()?;
        // A key of digits is left for CEL to look up.
        if !tree::is_event(variable) || keys.iter().any(|key| is_like_an_index(key)) {
            return None;
        }
        Some(Self {
            keys: keys.iter().map(|&key| key.to_owned()).collect(),
            pointer: pointer(keys),
            query,
        })
    }

    /// `None` makes the expression fail, as reading a missing key does.
    fn read(&self, event: &Event) -> Option<Box<dyn Val>> {
        match self.query {
            Query::Value => self.value(event),
            Query::Presence => Some(Box::new(CelBool::from(self.is_present(event)?))),
        }
    }

    fn value(&self, event: &Event) -> Option<Box<dyn Val>> {
        // These came with the event as typed values, so the host need not be asked for them.
        let given = match self.pointer.as_str() {
            "/type" => Some(event.phase().as_str()),
            "/tool/name" => event.tool().map(|tool| tool.name.as_str()),
            "/tool/server" => event.tool().map(|tool| tool.server.as_str()),
            _ => None,
        };
        match given {
            Some(text) => Some(Box::new(CelString::from(text.to_owned()))),
            None => values::from_event(&self.pointer, &event.json(&self.pointer)?),
        }
    }

    /// `None` if the parent is missing or is not a map, which `has` treats as an error.
    fn is_present(&self, event: &Event) -> Option<bool> {
        if event.kind(&self.pointer).is_some() {
            return Some(true);
        }
        let (parent, _) = self.pointer.rsplit_once('/')?;
        match event.kind(parent)? {
            JsonKind::Object => Some(false),
            _ => None,
        }
    }
}

/// Gives the paths' variables their values for one event, and reads each at most once.
pub(crate) struct Reader<'a> {
    event: &'a Event,
    slots: Vec<Slot<'a>>,
}

struct Slot<'a> {
    path: &'a Path,
    /// Set when the path is first read, to `None` if the event has nothing there.
    value: OnceLock<Option<Box<dyn Val>>>,
}

impl<'a> Reader<'a> {
    /// The value of a path's variable, if the name is that of one and the event has a value there.
    pub(crate) fn get(&self, variable: &str) -> Option<&dyn Val> {
        let slot = self.slot(variable)?;
        let value = slot.value.get_or_init(|| slot.path.read(self.event));
        value.as_deref()
    }

    /// Says why a path's variable had no value, naming the first key that the event lacks.
    pub(crate) fn explain_missing(&self, variable: &str) -> Option<String> {
        let slot = self.slot(variable)?;
        let mut name = "event".to_owned();
        let mut reached = String::new();
        for key in &slot.path.keys {
            if self.event.kind(&reached) != Some(JsonKind::Object) {
                return Some(format!("`{name}` is not a map, so it has no `{key}`"));
            }
            name = format!("{name}.{key}");
            reached.push_str(&pointer(&[key]));
            if self.event.kind(&reached).is_none() {
                break;
            }
        }
        Some(format!(
            "this event has no `{name}`; test for it with `has({name})`"
        ))
    }

    fn slot(&self, variable: &str) -> Option<&Slot<'a>> {
        let index: usize = variable.strip_prefix(VARIABLE_PREFIX)?.parse().ok()?;
        self.slots.get(index)
    }
}
