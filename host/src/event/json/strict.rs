//! The serde visitor that packs JSON as it is read.
//!
//! It refuses repeated keys, reserved keys and deep nesting, and it notices when an integer has
//! been rounded.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Number;

use super::data::Data;
use super::packed::{Open, Packed, Word};
use super::{MAX_DEPTH, RESERVED_PREFIX, for_message};

/// If another crate turns on serde_json's `arbitrary_precision` feature, a number arrives as an
/// object with this one key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// Reads one value, and keeps what it finds out besides. serde gives it no way to return that.
#[derive(Default)]
pub(super) struct Reader {
    packed: Packed,
    /// Whether callward wrote this JSON itself. It is then read as it is, and never refused.
    is_stored: bool,
    /// Whether it failed because the value is nested too deeply.
    pub(super) is_too_deep: bool,
    /// Whether a number is so large that it may be an integer that was rounded.
    pub(super) has_rounded_number: bool,
    /// A key that repeats an earlier one. That is seen only at the end of its object.
    repeated_key: Option<Word>,
}

impl Reader {
    pub(super) fn for_stored() -> Self {
        Self {
            is_stored: true,
            ..Self::default()
        }
    }

    /// Reads the whole of a text.
    pub(super) fn read_text(&mut self, text: &str) -> serde_json::Result<Data> {
        let outcome = self.read_text_once(text);
        match self.repeated_key {
            // This time it stops at that key, so that the error has the key's line and column.
            Some(_) => self.read_text_once(text),
            None => outcome,
        }
    }

    fn read_text_once(&mut self, text: &str) -> serde_json::Result<Data> {
        self.packed = Packed::for_text_of(text.len());
        let mut parser = serde_json::Deserializer::from_str(text);
        let data = self.read(&mut parser)?;
        parser.end()?;
        Ok(data)
    }

    pub(super) fn read<'de, D: Deserializer<'de>>(&mut self, source: D) -> Result<Data, D::Error> {
        let root = self.at_depth(0).deserialize(source)?;
        Ok(Data::new(std::mem::take(&mut self.packed), root))
    }

    fn at_depth(&mut self, depth: usize) -> AnyValue<'_> {
        AnyValue {
            reader: self,
            depth,
        }
    }

    /// Starts an array or an object.
    fn open<E: Error>(&mut self, depth: usize) -> Result<Open, E> {
        if depth >= MAX_DEPTH && !self.is_stored {
            self.is_too_deep = true;
            return Err(E::custom("too deep"));
        }
        Ok(self.packed.open(depth))
    }

    #[inline]
    fn add_child<E: Error>(&mut self, open: Open, child: Word) -> Result<(), E> {
        if self.packed.is_full() {
            return Err(E::custom("it holds too many values"));
        }
        self.packed.add_child(open, child);
        Ok(())
    }
}

/// Reads a value at some depth.
struct AnyValue<'a> {
    reader: &'a mut Reader,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for AnyValue<'_> {
    type Value = Word;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Word, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for AnyValue<'_> {
    type Value = Word;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Word, E> {
        Ok(Word::NULL)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Word, E> {
        Ok(Word::of_bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Word, E> {
        Ok(self.reader.packed.add_signed(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Word, E> {
        Ok(self.reader.packed.add_unsigned(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Word, E> {
        self.reader.has_rounded_number |= number.abs() >= i64::MAX as f64;
        Ok(self.reader.packed.add_float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Word, E> {
        Ok(self.reader.packed.add_text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Word, A::Error> {
        let Self { reader, depth } = self;
        let open = reader.open(depth)?;
        while let Some(item) = access.next_element_seed(reader.at_depth(depth + 1))? {
            reader.add_child(open, item)?;
        }
        Ok(reader.packed.close_list(open))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Word, A::Error> {
        let Self { reader, depth } = self;
        let open = reader.open(depth)?;
        let mut is_first = true;
        while let Some((key, is_reserved)) = access.next_key_seed(Key(&mut reader.packed))? {
            if is_reserved {
                let name = reader.packed.text(key);
                if is_first && name == NUMBER_KEY && has_arbitrary_precision() {
                    return Ok(reader.packed.add_number(&access.next_value_seed(Digits)?));
                } else if !reader.is_stored {
                    return Err(reserved(name));
                }
            }
            if reader.repeated_key == Some(key) {
                return Err(repeated(reader.packed.text(key)));
            }
            is_first = false;
            reader.packed.add_child(open, key);
            let value = access.next_value_seed(reader.at_depth(depth + 1))?;
            reader.add_child(open, value)?;
        }
        match reader.packed.close_object(open) {
            (_, Some(key)) if !reader.is_stored => {
                reader.repeated_key = Some(key);
                Err(repeated(reader.packed.text(key)))
            }
            (object, _) => Ok(object),
        }
    }
}

/// Reads a key, and says whether it has the [`RESERVED_PREFIX`].
struct Key<'a>(&'a mut Packed);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = (Word, bool);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = (Word, bool);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok((self.0.add_text(key), key.starts_with(RESERVED_PREFIX)))
    }
}

fn repeated<E: Error>(key: &str) -> E {
    let key = for_message(key);
    E::custom(format!("the key `{key}` is repeated"))
}

fn reserved<E: Error>(key: &str) -> E {
    let key = for_message(key);
    E::custom(format!(
        "the key `{key}` is reserved, since some JSON readers give it a meaning"
    ))
}

/// Whether serde_json was built with `arbitrary_precision`. Only then is this a valid number.
fn has_arbitrary_precision() -> bool {
    "1e400".parse::<Number>().is_ok()
}

/// Reads the value of [`NUMBER_KEY`], and tells a real number from an object that imitates one.
///
/// serde_json hands over a real number's digits as an owned `String`. A string that is written in
/// the text always arrives borrowed.
struct Digits;

impl<'de> DeserializeSeed<'de> for Digits {
    type Value = Number;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Number, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Visitor<'_> for Digits {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no key `{NUMBER_KEY}`, which is reserved")
    }

    fn visit_str<E: Error>(self, _: &str) -> Result<Number, E> {
        Err(reserved(NUMBER_KEY))
    }

    fn visit_string<E: Error>(self, digits: String) -> Result<Number, E> {
        digits.parse().map_err(E::custom)
    }
}
