//! Where each setting is written in a TOML file.

use std::ops::Range;

/// The location of every key and value in a file, at any depth.
#[derive(Default)]
pub(super) struct Locations(Vec<Location>);

pub(super) struct Location {
    /// The JSON pointer of the value, such as `/rules/0/when`.
    pub(super) pointer: String,
    /// The span of its key. An item of an array has no key, so this is then the item's span.
    pub(super) key: Range<usize>,
    /// The span of the value, with its quotes or brackets.
    pub(super) value: Range<usize>,
    /// The value without quotes and escapes, if it is a string.
    pub(super) string: Option<String>,
}

impl Locations {
    pub(super) fn add(&mut self, location: Location) {
        self.0.push(location);
    }

    pub(super) fn has(&self, pointer: &str) -> bool {
        self.0.iter().any(|location| location.pointer == pointer)
    }

    /// The location of the value that a pointer names, or else of the nearest one that holds it.
    pub(super) fn nearest(&self, pointer: &str) -> Option<&Location> {
        self.0
            .iter()
            .filter(|location| location.holds(pointer))
            .max_by_key(|location| location.pointer.len())
    }
}

impl Location {
    fn holds(&self, pointer: &str) -> bool {
        match pointer.strip_prefix(&self.pointer) {
            Some(rest) => rest.is_empty() || rest.starts_with('/'),
            None => false,
        }
    }

    /// Turns a span of this string into a span of the file, where the string has quotes and
    /// perhaps escapes. Returns `None` if that part cannot be found.
    pub(super) fn span_in_file(&self, file_text: &str, span: Range<usize>) -> Option<Range<usize>> {
        let written = file_text.get(self.value.clone())?;
        let string = self.string.as_deref()?;
        let part = string.get(span.clone())?;
        if part.is_empty() {
            return None;
        }
        let offset = match written.rfind(string) {
            Some(string_start) => string_start + span.start,
            None => {
                // Escapes have moved things, so count which occurrence of the part this is.
                let occurrence = string.get(..span.start)?.matches(part).count();
                let (offset, _) = written.match_indices(part).nth(occurrence)?;
                offset
            }
        };
        let start = self.value.start + offset;
        Some(start..start + part.len())
    }
}
