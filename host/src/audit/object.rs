//! Writes one JSON object. serde's own writer took a quarter of a decision's time, escaping keys that never change.

use serde::Serialize;

/// Room for a usual record.
const CAPACITY: usize = 768;

pub(crate) struct Object {
    bytes: Vec<u8>,
    is_empty: bool,
}

impl Object {
    pub(crate) fn new() -> Self {
        let mut bytes = Vec::with_capacity(CAPACITY);
        bytes.push(b'{');
        Self {
            bytes,
            is_empty: true,
        }
    }

    pub(crate) fn finish(mut self) -> String {
        self.bytes.push(b'}');
        String::from_utf8(self.bytes).unwrap_or_default()
    }

    /// The key must need no escape.
    #[inline]
    pub(crate) fn text(&mut self, key: &'static str, text: &str) -> &mut Self {
        self.key(key).string(text)
    }

    /// Leaves the key out if there is no text.
    #[inline]
    pub(crate) fn optional(&mut self, key: &'static str, text: Option<&str>) -> &mut Self {
        if let Some(text) = text {
            self.text(key, text)
        } else {
            self
        }
    }

    #[inline]
    pub(crate) fn value(&mut self, key: &'static str, value: &impl Serialize) -> &mut Self {
        self.key(key).json(value)
    }

    /// For a key that comes from an event.
    pub(crate) fn entry(&mut self, key: &str, value: &impl Serialize) -> &mut Self {
        self.comma().string(key).raw(":").json(value)
    }

    pub(crate) fn object(&mut self, key: &'static str, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.key(key).nested(["{", "}"], fill)
    }

    pub(crate) fn objects<T>(
        &mut self,
        key: &'static str,
        items: &[T],
        fill: impl Fn(&mut Self, &T),
    ) -> &mut Self {
        let each = |list: &mut Self| {
            items
                .iter()
                .for_each(|item| _ = list.comma().nested(["{", "}"], |one| fill(one, item)))
        };
        self.key(key).nested(["[", "]"], each)
    }

    fn nested(&mut self, [open, close]: [&str; 2], fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.is_empty = true;
        fill(self.raw(open));
        self.is_empty = false;
        self.raw(close)
    }

    #[inline]
    fn key(&mut self, key: &'static str) -> &mut Self {
        self.comma().raw("\"").raw(key).raw("\":")
    }

    #[inline]
    fn comma(&mut self) -> &mut Self {
        if std::mem::take(&mut self.is_empty) {
            self
        } else {
            self.raw(",")
        }
    }

    fn string(&mut self, text: &str) -> &mut Self {
        // With no early exit, so that it is done many bytes at a time.
        let needs_escape = text.bytes().fold(false, |any, byte| {
            any | (byte < 0x20) | (byte == b'"') | (byte == b'\\')
        });
        if needs_escape {
            self.json(&text)
        } else {
            self.raw("\"").raw(text).raw("\"")
        }
    }

    fn json(&mut self, value: &impl Serialize) -> &mut Self {
        let start = self.bytes.len();
        if serde_json::to_writer(&mut self.bytes, value).is_err() {
            self.bytes.truncate(start);
            self.raw("null");
        }
        self
    }

    #[inline]
    fn raw(&mut self, text: &str) -> &mut Self {
        self.bytes.extend_from_slice(text.as_bytes());
        self
    }
}
