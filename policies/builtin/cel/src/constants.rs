//! The variable `config`, which holds the operator's `[config]` table and data files.
//!
//! Its values are known at load. So a misspelt key is found then, and `x in config.list` becomes
//! `x in %0`, where the variable `%0` holds the list as a hash set.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use callward_languages::shape;
use callward_languages::suggest::did_you_mean;
use callward_policy::ConfigError;
use cel::common::ast::{Expr, operators};
use cel::common::traits::Container;
use cel::common::types::{CelDouble, CelInt, CelList, CelMap, CelMapKey, CelString, CelUInt, Type};
use cel::common::value::Val;
use cel::{ExecutionError, IdedExpr};

use crate::source::Source;
use crate::tree;
use crate::values::Json;

pub(crate) const VARIABLE: &str = "config";
/// Starts the name of a set's variable. A name that the author wrote cannot start with it.
const SET_PREFIX: char = '%';
/// Below this, an int and a double are equal only if they are the same whole number.
const EXACT_NUMBERS_END: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

pub(crate) struct Constants {
    root: Box<dyn Val>,
    /// Each set, with the keys that lead to its list. A set's index names its variable.
    sets: Vec<(Vec<String>, Set)>,
    /// The keys that no expression has read so far.
    unread: BTreeSet<String>,
}

impl Constants {
    pub(crate) fn new(config: Option<Json>) -> Self {
        let root = match config {
            Some(Json(value)) => value,
            None => Box::new(CelMap::from(HashMap::new())),
        };
        Self {
            unread: keys_of(root.as_ref())
                .into_iter()
                .map(str::to_owned)
                .collect(),
            root,
            sets: Vec::new(),
        }
    }

    /// The value of `config` or of a set's variable, if the name is that of one.
    pub(crate) fn get(&self, variable: &str) -> Option<&dyn Val> {
        if variable == VARIABLE {
            return Some(self.root.as_ref());
        }
        let index: usize = variable.strip_prefix(SET_PREFIX)?.parse().ok()?;
        let (_, set) = self.sets.get(index)?;
        Some(set)
    }

    /// The value of an expression such as `config.a["b"]`, if it is one and that key is there.
    pub(crate) fn at(&self, expression: &IdedExpr) -> Option<&(dyn Val + 'static)> {
        if let Expr::Ident(name) = &expression.expr {
            return (name == VARIABLE).then_some(self.root.as_ref());
        }
        let access = tree::access(expression)?;
        value_of(self.at(access.parent)?, access.key)
    }

    /// Notes the keys that an expression reads, and reports each that is not there.
    pub(crate) fn check(
        &mut self,
        expression: &IdedExpr,
        source: &Source,
        errors: &mut Vec<ConfigError>,
    ) {
        if let Some(field) = tree::named_field(expression)
            && let Some(parent) = self.at(field.parent)
            && parent.downcast_ref::<CelMap>().is_some()
        {
            let path = tree::path(field.parent).unwrap_or_default();
            if value_of(parent, field.key).is_none() {
                let keys = keys_of(parent);
                // A test for a key that is absent is how a setting is made optional.
                let is_test = tree::access(expression).is_none();
                let is_misspelt = || path.len() == 1 && did_you_mean(field.key, &keys).is_some();
                if !is_test || is_misspelt() {
                    let error = shape::not_configured(&path.join("."), field.key, &keys);
                    errors.push(error.span(source.extent(expression)));
                }
            }
            self.unread.remove(*path.get(1).unwrap_or(&field.key));
            return;
        }
        if matches!(&expression.expr, Expr::Ident(name) if name == VARIABLE) {
            self.unread.clear();
        }
        tree::each_part(expression, |part, locals| {
            if !locals.contains(&VARIABLE) {
                self.check(part, source, errors);
            }
        });
    }

    /// Warns of each key that no expression has read.
    pub(crate) fn warn_of_unread(&self) {
        for key in &self.unread {
            callward_policy::warn(shape::never_read(VARIABLE, key));
        }
    }

    /// Replaces each list of the configuration that `in` searches with the variable of a set.
    pub(crate) fn index_lists(&mut self, expression: &mut IdedExpr) {
        if let Expr::Call(call) = &mut expression.expr
            && call.func_name == operators::IN
            && let [_, within] = call.args.as_mut_slice()
            && let Some(index) = self.set_for(within)
        {
            within.expr = Expr::Ident(format!("{SET_PREFIX}{index}"));
        }
        tree::each_part_mut(expression, |part, locals| {
            if !locals.contains(&VARIABLE) {
                self.index_lists(part);
            }
        });
    }

    fn set_for(&mut self, within: &IdedExpr) -> Option<usize> {
        let list = self.at(within)?.downcast_ref::<CelList>()?;
        let path: Vec<_> = tree::path(within)?.into_iter().map(str::to_owned).collect();
        if let Some(index) = self.sets.iter().position(|(known, _)| *known == path) {
            return Some(index);
        }
        let set = Set::of(list);
        self.sets.push((path, set));
        Some(self.sets.len() - 1)
    }
}

fn value_of<'a>(map: &'a (dyn Val + 'static), key: &str) -> Option<&'a (dyn Val + 'static)> {
    let key = CelMapKey::String(key.to_owned().into());
    Some(map.downcast_ref::<CelMap>()?.get(&key)?.as_ref())
}

fn keys_of<'a>(value: &'a (dyn Val + 'static)) -> Vec<&'a str> {
    let mut keys = Vec::new();
    if let Some(map) = value.downcast_ref::<CelMap>() {
        for (key, _) in map.iter() {
            if let CelMapKey::String(key) = key {
                keys.push(key.inner());
            }
        }
    }
    keys
}

/// A list as a CEL value that can only be searched. It contains just what the list does.
#[derive(Clone, Debug)]
struct Set(Arc<Items>);

#[derive(Debug, Default)]
struct Items {
    texts: HashSet<Box<str>>,
    whole_numbers: HashSet<i64>,
    /// These are compared one by one.
    others: Vec<Box<dyn Val>>,
}

impl Set {
    fn of(list: &CelList<'static>) -> Self {
        let mut items = Items::default();
        for item in list.inner() {
            if let Some(text) = item.downcast_ref::<CelString>() {
                items.texts.insert(text.inner().into());
            } else if let Some(number) = whole_number(item.as_ref()) {
                items.whole_numbers.insert(number);
            } else {
                items.others.push(item.clone());
            }
        }
        Self(Arc::new(items))
    }
}

/// A number of any of CEL's three types, if it is whole and small enough to be exact in each.
fn whole_number(value: &dyn Val) -> Option<i64> {
    let number = if let Some(int) = value.downcast_ref::<CelInt>() {
        *int.inner() as f64
    } else if let Some(uint) = value.downcast_ref::<CelUInt>() {
        *uint.inner() as f64
    } else {
        *value.downcast_ref::<CelDouble>()?.inner()
    };
    (number.abs() < EXACT_NUMBERS_END && number.fract() == 0.0).then_some(number as i64)
}

impl Val for Set {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        static TYPE: LazyLock<Type> = LazyLock::new(|| Type::new_opaque_type("list"));
        &TYPE
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(self.clone())
    }
}

impl Container for Set {
    fn contains(&self, value: &dyn Val) -> Result<bool, ExecutionError> {
        let items = &self.0;
        Ok(if let Some(text) = value.downcast_ref::<CelString>() {
            items.texts.contains(text.inner())
        } else if let Some(number) = whole_number(value) {
            items.whole_numbers.contains(&number)
        } else {
            items.others.iter().any(|item| item.equals(value))
        })
    }
}
