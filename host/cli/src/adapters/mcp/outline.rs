//! Finds whose message a text is, even if it is too long to keep or is not quite JSON.
//!
//! A request whose reply cannot be read must still get an answer, and that needs the reply's id.

use serde_json::Value;

/// A longer key or value is not an id or a name that matters here.
const MAX_TOKEN_BYTES: usize = 1024;

/// What the top level of a JSON-RPC message says. It is read a piece at a time.
#[derive(Clone, Default)]
pub(crate) struct Outline {
    /// The last `id` that is a string or a whole number.
    pub(super) id: Option<Value>,
    pub(super) has_method: bool,
    /// How many arrays and objects are open.
    depth: usize,
    string: Option<InString>,
    /// The key whose value is being read.
    key: Option<String>,
    /// The text of the key or value so far, without what is nested in it.
    token: Vec<u8>,
}

#[derive(Clone, Copy)]
enum InString {
    Plain,
    AfterBackslash,
}

impl Outline {
    pub(super) fn of(text: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.read(text);
        outline
    }

    pub(super) fn read(&mut self, piece: &[u8]) {
        for &byte in piece {
            match (self.string, byte) {
                (Some(InString::Plain), b'"') => self.string = None,
                (Some(InString::Plain), b'\\') => self.string = Some(InString::AfterBackslash),
                (Some(_), _) | (None, b'"') => self.string = Some(InString::Plain),
                (None, b'{' | b'[' | b'}' | b']' | b':' | b',') => {
                    self.read_punctuation(byte);
                    continue;
                }
                (None, _) => {}
            }
            if self.depth == 1 && self.token.len() < MAX_TOKEN_BYTES {
                self.token.push(byte);
            }
        }
    }

    /// Whether it is the reply to the request with this id.
    pub(super) fn answers(&self, id: &Value) -> bool {
        !self.has_method && self.id.as_ref() == Some(id)
    }

    pub(super) fn is_request(&self) -> bool {
        self.has_method && self.id.is_some()
    }

    fn read_punctuation(&mut self, byte: u8) {
        match (self.depth, byte) {
            (1, b':') => self.key = self.take_token(),
            (1, b',' | b'}') => self.end_field(),
            _ => {}
        }
        match byte {
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    fn end_field(&mut self) {
        let value = self.take_token();
        match self.key.take().as_deref() {
            Some("id") => self.id = value.filter(is_id).or(self.id.take()),
            Some("method") => self.has_method = true,
            _ => {}
        }
    }

    fn take_token<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_slice(&std::mem::take(&mut self.token)).ok()
    }
}

/// Whether a value can be the id of a request.
pub(super) fn is_id(value: &Value) -> bool {
    value.is_string() || value.is_i64() || value.is_u64()
}
