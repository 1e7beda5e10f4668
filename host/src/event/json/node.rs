//! One way to look at JSON, whether it is [packed](super::packed) or a [`Value`].

use std::borrow::Cow;
use std::{fmt, slice};

use serde::{Serialize, Serializer};
use serde_json::{Map, Number, Value, map};

use super::packed::{Packed, Tag, Word};

/// A borrowed JSON value.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a>(Place<'a>);

#[derive(Clone, Copy)]
enum Place<'a> {
    Value(&'a Value),
    Packed(Level<'a>, Word),
}

/// Where packed values of one depth lie.
#[derive(Clone, Copy)]
struct Level<'a> {
    packed: &'a Packed,
    depth: u32,
}

/// What a [`Node`] is.
pub(crate) enum Shape<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Text(&'a str),
    List(Items<'a>),
    Object(Object<'a>),
}

impl<'a> Node<'a> {
    pub(crate) const NULL: Node<'static> = Node(Place::Value(&Value::Null));

    pub(super) fn packed(packed: &'a Packed, word: Word, depth: u32) -> Self {
        Self(Place::Packed(Level { packed, depth }, word))
    }

    /// Its word and its depth, if it is packed.
    pub(super) fn position(self) -> Option<(Word, u32)> {
        match self.0 {
            Place::Packed(level, word) => Some((word, level.depth)),
            Place::Value(_) => None,
        }
    }

    #[inline(always)]
    pub(crate) fn shape(self) -> Shape<'a> {
        match self.0 {
            Place::Packed(level, word) => level.shape(word),
            Place::Value(Value::Null) => Shape::Null,
            Place::Value(Value::Bool(flag)) => Shape::Bool(*flag),
            Place::Value(Value::Number(number)) => Shape::Number(number.clone()),
            Place::Value(Value::String(text)) => Shape::Text(text),
            Place::Value(Value::Array(items)) => Shape::List(Items(ItemsOf::Value(items.iter()))),
            Place::Value(Value::Object(map)) => Shape::Object(Object(ObjectOf::Value(map))),
        }
    }

    pub(crate) fn is_null(self) -> bool {
        matches!(self.shape(), Shape::Null)
    }

    pub(crate) fn as_bool(self) -> Option<bool> {
        match self.shape() {
            Shape::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn as_str(self) -> Option<&'a str> {
        match self.shape() {
            Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_list(self) -> Option<Items<'a>> {
        match self.shape() {
            Shape::List(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn as_object(self) -> Option<Object<'a>> {
        match self.shape() {
            Shape::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The value of a key, if this is an object that has it.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.as_object()?.get(key)
    }

    /// The part that a JSON pointer names.
    pub(crate) fn pointer(self, pointer: &str) -> Option<Self> {
        if pointer.is_empty() {
            return Some(self);
        }
        let (key, rest) = first_key(pointer)?;
        let child = match self.shape() {
            Shape::Object(object) => object.get(&key),
            Shape::List(mut items) => items.nth(list_index(&key)?),
            _ => None,
        };
        child?.pointer(rest)
    }

    /// A copy as a tree, which may take a hundred times the room.
    pub(crate) fn to_value(self) -> Value {
        match self.shape() {
            Shape::Null => Value::Null,
            Shape::Bool(flag) => flag.into(),
            Shape::Number(number) => number.into(),
            Shape::Text(text) => text.into(),
            Shape::List(items) => items.map(Self::to_value).collect(),
            Shape::Object(object) => {
                let entries = object.as_written();
                entries.map(|(key, item)| (key, item.to_value())).collect()
            }
        }
    }
}

impl<'a> Level<'a> {
    #[inline(always)]
    fn shape(self, word: Word) -> Shape<'a> {
        let packed = self.packed;
        let below = Self {
            packed,
            depth: self.depth + 1,
        };
        let children = || packed.children(word, self.depth as usize);
        // Only finite floats and valid digits are ever packed.
        let number = |number: Option<Number>| number.map_or(Shape::Null, Shape::Number);
        match word.tag() {
            Tag::Null => Shape::Null,
            Tag::Bool => Shape::Bool(word.number() == 1),
            Tag::SmallInteger => Shape::Number(word.number().into()),
            Tag::Unsigned => Shape::Number(packed.bits(word).into()),
            Tag::Negative => Shape::Number(packed.bits(word).cast_signed().into()),
            Tag::Float => number(Number::from_f64(f64::from_bits(packed.bits(word)))),
            Tag::Digits => number(packed.text(word).parse().ok()),
            Tag::Text => Shape::Text(packed.text(word)),
            Tag::List => Shape::List(Items(ItemsOf::Packed(below, children().iter()))),
            Tag::Object => Shape::Object(Object(ObjectOf::Packed(below, children().as_chunks().0))),
        }
    }

    #[inline]
    fn node(self, word: Word) -> Node<'a> {
        Node(Place::Packed(self, word))
    }
}

impl<'a> From<&'a Value> for Node<'a> {
    fn from(value: &'a Value) -> Self {
        Self(Place::Value(value))
    }
}

/// The order of keys does not count.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        if let (Place::Packed(own, word), Place::Packed(others, other_word)) = (self.0, other.0)
            && std::ptr::eq(own.packed, others.packed)
            && (own.depth, word) == (others.depth, other_word)
        {
            return true;
        }
        match (self.shape(), other.shape()) {
            (Shape::Null, Shape::Null) => true,
            (Shape::Bool(a), Shape::Bool(b)) => a == b,
            (Shape::Number(a), Shape::Number(b)) => a == b,
            (Shape::Text(a), Shape::Text(b)) => a == b,
            (Shape::List(a), Shape::List(b)) => a.len() == b.len() && a.eq(b),
            (Shape::Object(a), Shape::Object(b)) => a.len() == b.len() && a.sorted().eq(b.sorted()),
            _ => false,
        }
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.shape() {
            Shape::Null => serializer.serialize_unit(),
            Shape::Bool(flag) => serializer.serialize_bool(flag),
            Shape::Number(number) => number.serialize(serializer),
            Shape::Text(text) => serializer.serialize_str(text),
            Shape::List(items) => serializer.collect_seq(items),
            Shape::Object(object) => serializer.collect_map(object.iter()),
        }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_value().fmt(f)
    }
}

/// A pointer's first key, and the rest of the pointer (RFC 6901). `None` if it has no key.
pub(crate) fn first_key(pointer: &str) -> Option<(Cow<'_, str>, &str)> {
    let pointer = pointer.strip_prefix('/')?;
    let end = pointer.bytes().position(|byte| byte == b'/');
    let (key, rest) = pointer.split_at(end.unwrap_or(pointer.len()));
    if key.contains('~') {
        let unescaped = key.replace("~1", "/").replace("~0", "~");
        return Some((Cow::Owned(unescaped), rest));
    }
    Some((Cow::Borrowed(key), rest))
}

/// A pointer writes an index with no sign, and no zero before it.
fn list_index(key: &str) -> Option<usize> {
    let is_padded = key.starts_with('+') || (key.starts_with('0') && key.len() > 1);
    if is_padded { None } else { key.parse().ok() }
}

/// The items of a list.
#[derive(Clone)]
pub(crate) struct Items<'a>(ItemsOf<'a>);

#[derive(Clone)]
enum ItemsOf<'a> {
    Value(slice::Iter<'a, Value>),
    Packed(Level<'a>, slice::Iter<'a, Word>),
}

impl<'a> Iterator for Items<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, index: usize) -> Option<Node<'a>> {
        match &mut self.0 {
            ItemsOf::Value(items) => items.nth(index).map(Node::from),
            ItemsOf::Packed(level, words) => words.nth(index).map(|word| level.node(*word)),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.0 {
            ItemsOf::Value(items) => items.size_hint(),
            ItemsOf::Packed(_, words) => words.size_hint(),
        }
    }
}

impl ExactSizeIterator for Items<'_> {}

/// A borrowed JSON object.
#[derive(Clone, Copy)]
pub(crate) struct Object<'a>(ObjectOf<'a>);

#[derive(Clone, Copy)]
enum ObjectOf<'a> {
    Value(&'a Map<String, Value>),
    Packed(Level<'a>, &'a [[Word; 2]]),
}

impl<'a> Object<'a> {
    pub(crate) fn len(self) -> usize {
        self.iter().len()
    }

    pub(crate) fn get(self, key: &str) -> Option<Node<'a>> {
        match self.0 {
            ObjectOf::Value(map) => map.get(key).map(Node::from),
            ObjectOf::Packed(level, entries) => {
                let found = entries.binary_search_by_key(&key, |[key, _]| level.packed.text(*key));
                let [_, word] = entries.get(found.ok()?)?;
                Some(level.node(*word))
            }
        }
    }

    /// Its keys and values, in the order that they are held.
    #[inline]
    pub(crate) fn iter(self) -> Entries<'a> {
        Entries(match self.0 {
            ObjectOf::Value(map) => EntriesOf::Value(map.iter()),
            ObjectOf::Packed(level, entries) => EntriesOf::Packed(level, entries.iter()),
        })
    }

    /// Its keys and values, in the order of the keys.
    #[inline]
    pub(crate) fn sorted(self) -> Entries<'a> {
        // Another crate can turn on serde_json's `preserve_order`.
        if let ObjectOf::Value(map) = self.0
            && !map.keys().is_sorted()
        {
            let mut entries: Vec<_> = self.iter().collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            return Entries(EntriesOf::Listed(entries.into_iter()));
        }
        self.iter()
    }

    /// Its keys and values in the order of writing, which `preserve_order` gives back to a caller.
    pub(crate) fn as_written(self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        match self.0 {
            ObjectOf::Packed(level, entries) if !entries.is_sorted() => {
                let mut entries = entries.to_vec();
                entries.sort_unstable();
                Entries(EntriesOf::Reordered(level, entries.into_iter()))
            }
            _ => self.iter(),
        }
    }
}

/// The keys and values of an object.
pub(crate) struct Entries<'a>(EntriesOf<'a>);

enum EntriesOf<'a> {
    Value(map::Iter<'a>),
    Listed(std::vec::IntoIter<(&'a str, Node<'a>)>),
    Packed(Level<'a>, slice::Iter<'a, [Word; 2]>),
    Reordered(Level<'a>, std::vec::IntoIter<[Word; 2]>),
}

impl<'a> Iterator for Entries<'a> {
    type Item = (&'a str, Node<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (level, [key, word]) = match &mut self.0 {
            EntriesOf::Value(entries) => {
                return entries.next().map(|(key, value)| (&**key, value.into()));
            }
            EntriesOf::Listed(entries) => return entries.next(),
            EntriesOf::Packed(level, entries) => (*level, *entries.next()?),
            EntriesOf::Reordered(level, entries) => (*level, entries.next()?),
        };
        Some((level.packed.text(key), level.node(word)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.0 {
            EntriesOf::Value(entries) => entries.size_hint(),
            EntriesOf::Listed(entries) => entries.size_hint(),
            EntriesOf::Packed(_, entries) => entries.size_hint(),
            EntriesOf::Reordered(_, entries) => entries.size_hint(),
        }
    }
}

impl ExactSizeIterator for Entries<'_> {}
