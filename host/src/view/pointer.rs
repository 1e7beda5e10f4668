//! Following a JSON pointer (RFC 6901) one key at a time.

use std::borrow::Cow;

use serde_json::Value;

/// A pointer's first key, and the rest of the pointer. `None` if it has no key.
pub(super) fn first_key(pointer: &str) -> Option<(Cow<'_, str>, &str)> {
    let pointer = pointer.strip_prefix('/')?;
    let end = pointer.find('/').unwrap_or(pointer.len());
    let (key, rest) = pointer.split_at(end);
    if key.contains('~') {
        let unescaped = key.replace("~1", "/").replace("~0", "~");
        return Some((Cow::Owned(unescaped), rest));
    }
    Some((Cow::Borrowed(key), rest))
}

/// The part of a value that a pointer names. Nothing is copied.
pub(super) fn descend<'a>(value: Cow<'a, Value>, pointer: &str) -> Option<Cow<'a, Value>> {
    match value {
        Cow::Borrowed(value) => Some(Cow::Borrowed(value.pointer(pointer)?)),
        Cow::Owned(mut value) => Some(Cow::Owned(value.pointer_mut(pointer)?.take())),
    }
}
