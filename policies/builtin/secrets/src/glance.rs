//! Tells, in one pass over JSON text, whether a payload needs to be scanned as a tree.
//!
//! Most payloads hold nothing, and a tree takes up to fifty times the room of its text. Whatever
//! [`Scan`] finds in a tree, it finds in one text or number, or because of a name or a label in one.
//! So this stops at any of those, and never decides anything else.

use std::fmt;

use callward_secrets::{MASK, has_private_key_label, is_credential_name, kind_by_name};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::config::{Secrets, WriteBack};
use crate::scan::Scan;

/// Whether the policy would surely find nothing in this JSON.
pub(crate) fn is_plain(json: &str, config: &Secrets) -> bool {
    let mut glance = Glance {
        config,
        scan: Scan::new(config),
        last_text: String::new(),
    };
    let mut parser = serde_json::Deserializer::from_str(json);
    glance.deserialize(&mut parser).is_ok()
}

/// Visits a value, and fails at the first thing that may matter.
struct Glance<'a> {
    config: &'a Secrets,
    scan: Scan<'a>,
    /// The key or string before this one, unless that is too long to be a name.
    last_text: String,
}

const MAX_NAME_BYTES: usize = 1024;

fn stop_if<E: Error>(may_matter: bool) -> Result<(), E> {
    if may_matter {
        return Err(E::custom("this may matter"));
    }
    Ok(())
}

impl<'de> DeserializeSeed<'de> for &mut Glance<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Glance<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        stop_if(self.scan.masked_number(&number.into()).is_some())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let Secrets {
            named, write_back, ..
        } = *self.config;
        stop_if(
            (named && is_credential_name(text))
                || kind_by_name(&self.last_text, text).is_some()
                || (write_back != WriteBack::Ignore && text.contains(MASK))
                || has_private_key_label(text)
                || self.scan.masked_text(text).is_some(),
        )?;
        self.last_text.clear();
        if text.len() <= MAX_NAME_BYTES {
            self.last_text.push_str(text);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_key_seed(&mut *self)?.is_some() {
            entries.next_value_seed(&mut *self)?;
        }
        Ok(())
    }
}
