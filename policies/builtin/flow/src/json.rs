//! Reads JSON as text, one level at a time.
//!
//! As a tree of values, a large result of small objects would not fit in the policy's memory.

use std::fmt;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// From here on a float stands for several whole numbers, and the host may have rounded to it.
const FIRST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// One level of a value.
pub(crate) enum Node<'a> {
    /// Also a number that is not known exactly.
    Null,
    /// A string, or the text of a number or a boolean. `7.0` is `7`.
    Scalar(String),
    List(Vec<&'a RawValue>),
    /// In order, and with any key that is repeated.
    Object(Vec<(String, &'a RawValue)>),
}

impl<'a> Node<'a> {
    pub(crate) fn of(json: &'a RawValue) -> serde_json::Result<Self> {
        Self::deserialize(json)
    }
}

/// The value of a key, unless the key is missing or repeated. Readers differ on a repeated one.
pub(crate) fn field<'a>(fields: &[(String, &'a RawValue)], key: &str) -> Option<&'a RawValue> {
    let mut matching = fields.iter().filter(|(name, _)| name == key);
    match (matching.next(), matching.next()) {
        (Some((_, value)), None) => Some(value),
        _ => None,
    }
}

/// A piece of text within a value.
pub(crate) enum Leaf<'a> {
    /// As for [`Node::Scalar`].
    Scalar(&'a str),
    Key(&'a str),
}

/// Visits each leaf of a JSON text, in one pass.
pub(crate) fn each_leaf(json: &str, visit: &mut dyn FnMut(Leaf)) -> serde_json::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    Leaves(visit).deserialize(&mut deserializer)?;
    deserializer.end()
}

/// The methods by which a visitor takes an integer or a boolean as text.
macro_rules! scalars_as_text {
    () => {
        scalars_as_text!(visit_bool: bool, visit_i64: i64, visit_u64: u64);
    };
    ($($method:ident: $scalar:ty),+) => {
        $(fn $method<E: serde::de::Error>(self, scalar: $scalar) -> Result<Self::Value, E> {
            self.visit_str(&scalar.to_string())
        })+
    };
}

impl<'de> Deserialize<'de> for Node<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars_as_text!();

    fn visit_f64<E>(self, number: f64) -> Result<Node<'de>, E> {
        if number.abs() >= FIRST_INEXACT {
            return Ok(Node::Null);
        }
        Ok(Node::Scalar(number.to_string()))
    }

    fn visit_unit<E>(self) -> Result<Node<'de>, E> {
        Ok(Node::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Node<'de>, E> {
        Ok(Node::Scalar(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node<'de>, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        Ok(Node::List(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node<'de>, A::Error> {
        let mut fields = Vec::new();
        while let Some(entry) = entries.next_entry()? {
            fields.push(entry);
        }
        Ok(Node::Object(fields))
    }
}

struct Leaves<'v>(&'v mut dyn FnMut(Leaf));

impl<'de> DeserializeSeed<'de> for Leaves<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Leaves<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars_as_text!();

    fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<(), E> {
        if number.abs() >= FIRST_INEXACT {
            return self.visit_str(&format!("about {number:e}"));
        }
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        (self.0)(Leaf::Scalar(text));
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Leaves(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            (self.0)(Leaf::Key(&key));
            entries.next_value_seed(Leaves(self.0))?;
        }
        Ok(())
    }
}
