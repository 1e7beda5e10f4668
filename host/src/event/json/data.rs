//! JSON that is owned. It never changes: an edit makes a copy.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::node::{Node, Shape};
use super::packed::{Open, Packed, Word};

/// A packed JSON value. Its clones and its parts share one copy.
#[derive(Clone)]
pub(crate) struct Data {
    packed: Arc<Packed>,
    word: Word,
    depth: u32,
    /// See [`Data::value`].
    value: OnceLock<Arc<Value>>,
}

impl Data {
    pub(super) fn new(packed: Packed, root: Word) -> Self {
        Self {
            packed: Arc::new(packed),
            word: root,
            depth: 0,
            value: OnceLock::new(),
        }
    }

    /// Copies a value, which must be within an event's limit on depth.
    pub(crate) fn copy_of<'a>(value: impl Into<Node<'a>>) -> Self {
        let mut packed = Packed::default();
        let root = copy(&mut packed, value.into(), 0);
        Self::new(packed, root)
    }

    /// An object with copies of these entries, whose keys must differ.
    pub(crate) fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Node<'a>)>) -> Self {
        let mut object = Builder::new();
        for (key, value) in entries {
            object.add_entry(key, value);
        }
        object.into_object()
    }

    pub(crate) fn node(&self) -> Node<'_> {
        Node::packed(&self.packed, self.word, self.depth)
    }

    /// The tree that the public API gives. It is made when it is first asked for, and the library
    /// itself never asks.
    pub(crate) fn value(&self) -> &Value {
        self.value.get_or_init(|| Arc::new(self.node().to_value()))
    }

    /// The part that a JSON pointer names.
    pub(crate) fn part(&self, pointer: &str) -> Option<Self> {
        self.sharing(self.node().pointer(pointer)?)
    }

    /// The value of a key, unless it is absent or null.
    pub(crate) fn field(&self, key: &str) -> Option<Self> {
        self.sharing(self.node().get(key).filter(|value| !value.is_null())?)
    }

    fn sharing(&self, part: Node) -> Option<Self> {
        let (word, depth) = part.position()?;
        Some(Self {
            packed: Arc::clone(&self.packed),
            word,
            depth,
            value: OnceLock::new(),
        })
    }

    /// This object, with this value for a key.
    pub(crate) fn with<'a>(&'a self, key: &'a str, value: impl Into<Node<'a>>) -> Self {
        let value = value.into();
        let is_new = self.node().get(key).is_none();
        let entries = self.entries();
        let kept = entries.map(|(own, old)| (own, if own == key { value } else { old }));
        Self::object(kept.chain(is_new.then_some((key, value))))
    }

    /// This object, without a key.
    pub(crate) fn without(&self, key: &str) -> Self {
        Self::object(self.entries().filter(|(own, _)| *own != key))
    }

    /// Its entries in the order of writing. Anything but an object has none.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, Node<'_>)> {
        let object = self.node().as_object().into_iter();
        object.flat_map(|object| object.as_written())
    }
}

impl<'a> From<&'a Data> for Node<'a> {
    fn from(data: &'a Data) -> Self {
        data.node()
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        self.node() == other.node()
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.node().serialize(serializer)
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node().fmt(f)
    }
}

/// Makes a list or an object, one child at a time.
pub(crate) struct Builder {
    packed: Packed,
    open: Open,
}

impl Builder {
    pub(crate) fn new() -> Self {
        let mut packed = Packed::default();
        let open = packed.open(0);
        Self { packed, open }
    }

    pub(crate) fn add_item(&mut self, item: Node) {
        let word = copy(&mut self.packed, item, 1);
        self.packed.add_child(self.open, word);
    }

    pub(crate) fn add_entry(&mut self, key: &str, value: Node) {
        let key = self.packed.add_text(key);
        self.packed.add_child(self.open, key);
        self.add_item(value);
    }

    pub(crate) fn into_list(mut self) -> Data {
        let root = self.packed.close_list(self.open);
        Data::new(self.packed, root)
    }

    pub(crate) fn into_object(mut self) -> Data {
        let (root, _) = self.packed.close_object(self.open);
        Data::new(self.packed, root)
    }
}

fn copy(packed: &mut Packed, value: Node, depth: usize) -> Word {
    match value.shape() {
        Shape::Null => Word::NULL,
        Shape::Bool(flag) => Word::of_bool(flag),
        Shape::Number(number) => packed.add_number(&number),
        Shape::Text(text) => packed.add_text(text),
        Shape::List(items) => {
            let open = packed.open(depth);
            for item in items {
                let item = copy(packed, item, depth + 1);
                packed.add_child(open, item);
            }
            packed.close_list(open)
        }
        Shape::Object(object) => {
            let open = packed.open(depth);
            for (key, item) in object.as_written() {
                let key = packed.add_text(key);
                packed.add_child(open, key);
                let item = copy(packed, item, depth + 1);
                packed.add_child(open, item);
            }
            packed.close_object(open).0
        }
    }
}

/// A value that is borrowed, or that had to be made.
#[derive(Clone)]
pub(crate) enum Held<'a> {
    Borrowed(Node<'a>),
    /// Only for a value that is known to be small.
    Small(Value),
    Made(Data),
}

impl Held<'_> {
    pub(crate) fn node(&self) -> Node<'_> {
        match self {
            Self::Borrowed(node) => *node,
            Self::Small(value) => value.into(),
            Self::Made(data) => data.node(),
        }
    }

    /// The part that a JSON pointer names. Nothing is copied.
    pub(crate) fn into_part(self, pointer: &str) -> Option<Self> {
        match self {
            _ if pointer.is_empty() => Some(self),
            Self::Borrowed(node) => node.pointer(pointer).map(Self::Borrowed),
            Self::Small(mut value) => Some(Self::Small(value.pointer_mut(pointer)?.take())),
            Self::Made(data) => data.part(pointer).map(Self::Made),
        }
    }
}
