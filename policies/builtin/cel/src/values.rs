//! Converting between JSON and CEL values.

use std::collections::HashMap;
use std::fmt;

use callward_languages::shape::Type;
use cel::ExecutionError;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelTimestamp,
    CelUInt, Kind,
};
use cel::common::value::Val;
use chrono::{DateTime, SecondsFormat};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};

/// The CEL value of the JSON that the event holds at a pointer. `event.time` is a timestamp.
pub(crate) fn from_event(pointer: &str, json: &str) -> Option<Box<dyn Val>> {
    let value = from_json(json)?;
    match pointer {
        "" => with_timestamp(value.as_ref()),
        "/time" => timestamp(value.as_ref()),
        _ => Some(value),
    }
}

fn from_json(json: &str) -> Option<Box<dyn Val>> {
    // Most values are strings without escapes, and copying one takes less fuel than parsing it.
    if let Some(rest) = json.strip_prefix('"')
        && let Some(text) = rest.strip_suffix('"')
        && !text.contains('\\')
    {
        return Some(Box::new(CelString::from(text.to_owned())));
    }
    let Json(value) = serde_json::from_str(json).ok()?;
    Some(value)
}

/// The whole event, with its `time` turned from text into a timestamp.
fn with_timestamp(event: &(dyn Val + 'static)) -> Option<Box<dyn Val>> {
    let mut fields = event.downcast_ref::<CelMap>()?.clone().into_inner();
    let time = fields.get_mut(&CelMapKey::String("time".into()))?;
    *time = timestamp(time.as_ref())?;
    Some(Box::new(CelMap::from(fields)))
}

fn timestamp(value: &dyn Val) -> Option<Box<dyn Val>> {
    let text = value.downcast_ref::<CelString>()?.inner();
    let time = DateTime::parse_from_rfc3339(text).ok()?;
    Some(Box::new(CelTimestamp::from(time)))
}

/// The JSON of a CEL value. A timestamp becomes text. Bytes, durations and the like are errors.
pub(crate) fn to_json(value: &dyn Val) -> Result<Value, String> {
    if let Some(list) = value.downcast_ref::<CelList>() {
        let items = list.inner().iter();
        return items.map(|item| to_json(item.as_ref())).collect();
    }
    if let Some(map) = value.downcast_ref::<CelMap>() {
        return map_to_json(map);
    }
    scalar_to_json(value)
        .ok_or_else(|| format!("this {} has no form in JSON", value.get_type().name()))
}

fn map_to_json(map: &CelMap) -> Result<Value, String> {
    let mut object = Map::new();
    for (key, value) in map.iter() {
        let CelMapKey::String(key) = key else {
            return Err("a map's keys must be strings to be JSON".to_owned());
        };
        object.insert(key.inner().to_owned(), to_json(value.as_ref())?);
    }
    Ok(Value::Object(object))
}

fn scalar_to_json(value: &dyn Val) -> Option<Value> {
    if let Some(text) = value.downcast_ref::<CelString>() {
        Some(Value::from(text.inner()))
    } else if let Some(flag) = value.downcast_ref::<CelBool>() {
        Some(Value::from(*flag.inner()))
    } else if let Some(number) = value.downcast_ref::<CelInt>() {
        Some(Value::from(*number.inner()))
    } else if let Some(number) = value.downcast_ref::<CelUInt>() {
        Some(Value::from(*number.inner()))
    } else if let Some(number) = value.downcast_ref::<CelDouble>() {
        // JSON has no infinity and no NaN.
        Number::from_f64(*number.inner()).map(Value::Number)
    } else if let Some(time) = value.downcast_ref::<CelTimestamp>() {
        let text = time.inner().to_rfc3339_opts(SecondsFormat::AutoSi, true);
        Some(Value::from(text))
    } else if value.get_type().kind() == Kind::NullType {
        Some(Value::Null)
    } else {
        None
    }
}

/// The type of a value, as far as the checks at load tell types apart.
pub(crate) fn type_of(value: &dyn Val) -> Type {
    if let Some(list) = value.downcast_ref::<CelList>() {
        let is_text = |item: &dyn Val| item.get_type().kind() == Kind::String;
        let items = list.inner();
        let are_texts = !items.is_empty() && items.iter().all(|item| is_text(item.as_ref()));
        return if are_texts { Type::Text } else { Type::Any }.list();
    }
    match value.get_type().kind() {
        Kind::Boolean => Type::Bool,
        Kind::Int => Type::Int,
        Kind::Double => Type::Double,
        Kind::String => Type::Text,
        Kind::Timestamp => Type::Time,
        Kind::Map => Type::Map(&Type::Any),
        _ => Type::Any,
    }
}

/// Whether an operator or a function failed because of its operands' types.
pub(crate) fn is_about_types(error: &ExecutionError) -> bool {
    matches!(
        error,
        ExecutionError::NoSuchOverload(_)
            | ExecutionError::UnsupportedBinaryOperator(..)
            | ExecutionError::ValuesNotComparable(..)
            | ExecutionError::UnexpectedType { .. }
            | ExecutionError::UnsupportedIndex(..)
            | ExecutionError::UnsupportedKeyType(_)
    )
}

/// Builds CEL values straight from JSON text. A whole number is an `int` if it fits one.
pub(crate) struct Json(pub(crate) Box<dyn Val>);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor).map(Self)
    }
}

struct JsonVisitor;

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Box<dyn Val>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Box::new(CelNull))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(Box::new(CelBool::from(flag)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Box::new(CelInt::from(number)))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(match i64::try_from(number) {
            Ok(number) => Box::new(CelInt::from(number)),
            Err(_) => Box::new(CelUInt::from(number)),
        })
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Box::new(CelDouble::from(number)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Box::new(CelString::from(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Json(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(Box::new(CelList::from(list)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut map = HashMap::new();
        while let Some((key, Json(item))) = entries.next_entry::<String, Json>()? {
            map.insert(CelMapKey::String(key.into()), item);
        }
        Ok(Box::new(CelMap::from(map)))
    }
}
