//! Converting between JSON and CEL values.

use std::collections::HashMap;
use std::fmt;

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelTimestamp,
    CelUInt, Kind,
};
use cel::common::value::Val;
use chrono::{DateTime, SecondsFormat};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

/// The CEL value of the JSON that the event holds at a pointer. `event.time` is a timestamp.
pub(crate) fn from_event(pointer: &str, json: &str) -> Option<Box<dyn Val>> {
    let plain = json
        .strip_prefix('"')
        .and_then(|text| text.strip_suffix('"'))
        .filter(|text| !text.contains('\\'));
    let value = match plain {
        Some(text) => Box::new(CelString::from(text.to_owned())),
        None => serde_json::from_str::<Json>(json).ok()?.0,
    };
    match pointer {
        "/time" => timestamp(value.as_ref()),
        "" => {
            let mut event = value.downcast_ref::<CelMap>()?.clone().into_inner();
            let time = event.get_mut(&CelMapKey::String("time".into()))?;
            *time = timestamp(time.as_ref())?;
            Some(Box::new(CelMap::from(event)))
        }
        _ => Some(value),
    }
}

fn timestamp(text: &dyn Val) -> Option<Box<dyn Val>> {
    let time = DateTime::parse_from_rfc3339(text.downcast_ref::<CelString>()?.inner()).ok()?;
    Some(Box::new(CelTimestamp::from(time)))
}

pub(crate) fn to_json(value: &dyn Val) -> Result<Value, String> {
    if let Some(list) = value.downcast_ref::<CelList>() {
        return list
            .inner()
            .iter()
            .map(|item| to_json(item.as_ref()))
            .collect();
    }
    if let Some(map) = value.downcast_ref::<CelMap>() {
        return (map.iter())
            .map(|(key, item)| match key {
                CelMapKey::String(key) => Ok((key.inner().to_owned(), to_json(item.as_ref())?)),
                _ => Err("a map's keys must be strings to be JSON".to_owned()),
            })
            .collect();
    }
    (value
        .downcast_ref::<CelString>()
        .map(|text| text.inner().into()))
    .or_else(|| {
        value
            .downcast_ref::<CelBool>()
            .map(|flag| (*flag.inner()).into())
    })
    .or_else(|| {
        value
            .downcast_ref::<CelInt>()
            .map(|number| (*number.inner()).into())
    })
    .or_else(|| {
        value
            .downcast_ref::<CelUInt>()
            .map(|number| (*number.inner()).into())
    })
    .or_else(|| Number::from_f64(*value.downcast_ref::<CelDouble>()?.inner()).map(Value::Number))
    .or_else(|| {
        let time = value.downcast_ref::<CelTimestamp>()?.inner();
        Some(time.to_rfc3339_opts(SecondsFormat::AutoSi, true).into())
    })
    .or_else(|| (value.get_type().kind() == Kind::NullType).then_some(Value::Null))
    .ok_or_else(|| format!("this {} has no form in JSON", value.get_type().name()))
}

/// Builds CEL values straight from JSON text. A whole number is an `int` if it fits one.
struct Json(Box<dyn Val>);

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
