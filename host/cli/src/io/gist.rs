//! A payload in a few words.
//!
//! It is read as JSON text, since a tree of values can take a hundred times a payload's size.

use callward::Approval;
use serde_json::Value;
use serde_json::value::RawValue;

use super::question::{COMMANDS, PATHS};
use super::raw_object::RawObject;
use super::terminal::clip;

const MAX_CHARS: usize = 80;
/// The keys of a payload that hold what it is about.
const MAIN_PARTS: [&str; 3] = ["arguments", "result", "user_content"];
/// The other arguments, and the field of a result, that say most about their payload.
const TELLING: [&str; 4] = ["url", "pattern", "query", "stdout"];

/// The JSON of a payload, without the keys around its main part.
pub(crate) struct Gist(String);

impl Gist {
    pub(crate) fn of(data: &Value) -> Self {
        Self::of_json(&data.to_string())
    }

    pub(crate) fn of_approval(approval: &Approval) -> Self {
        let json = serde_json::to_string(approval).unwrap_or_default();
        match fields(&json).raw("data") {
            Some(data) => Self::of_json(data.get()),
            None => Self::of(approval.data()),
        }
    }

    fn of_json(json: &str) -> Self {
        let data = fields(json);
        let main_part = MAIN_PARTS.iter().find_map(|key| data.raw(key));
        Self(main_part.map_or(json, RawValue::get).to_owned())
    }

    /// The start of a text, or of a call's arguments, or of a result.
    pub(crate) fn start(&self) -> String {
        // A lone text needs no key to explain it: `{"command": "ls"}` is shown as `ls`.
        let fields = fields(&self.0);
        let text: Option<String> = match Vec::from_iter(fields.keys()).as_slice() {
            [only] => fields.get(only),
            _ => serde_json::from_str(&self.0).ok(),
        };
        clip(text.as_deref().unwrap_or(&self.0), MAX_CHARS)
    }

    /// The field that says most, for a list. An ellipsis stands for what is left out.
    pub(crate) fn telling(&self) -> String {
        let fields = fields(&self.0);
        let mut names = PATHS.iter().chain(&COMMANDS).chain(&TELLING);
        let name = names.find(|name| fields.has(name));
        match name.and_then(|name| fields.get::<String>(name)) {
            Some(text) if !text.is_empty() && fields.keys().count() > 1 => {
                format!("{} …", clip(&text, MAX_CHARS).trim_end_matches('…'))
            }
            _ => self.start(),
        }
    }
}

/// Anything but an object has none. Nor has a stored one with a key that serde_json reserves.
fn fields(json: &str) -> RawObject {
    serde_json::from_str(json).unwrap_or_default()
}
