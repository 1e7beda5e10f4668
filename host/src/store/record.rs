//! A record, as it is read back.

use std::time::SystemTime;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use crate::event::Tool;
use crate::event::json::Stored;
use crate::time::Time;
use crate::verdict::{Cause, Verdict};

/// One entry of the audit log. It holds no secret that the detector knows.
///
/// Its JSON is documented with the audit log; the methods here read the common fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    sequence: u64,
    json: Value,
}

impl Record {
    pub(crate) fn read(sequence: u64, text: &str) -> Self {
        let json = match serde_json::from_str(text) {
            Ok(Stored(json @ Value::Object(_))) => json,
            _ => json!({"kind": "unreadable", "sequence": sequence}),
        };
        Self { sequence, json }
    }

    /// Its place in the log. Later records have higher numbers: see [`RecordFilter::after`](crate::RecordFilter::after).
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// Its id. A decision's record has the decision's.
    pub fn id(&self) -> &str {
        self.text("/id").unwrap_or_default()
    }

    /// `decision`, `answer` or `call`. It is `unreadable` if the store is damaged there.
    pub fn kind(&self) -> &str {
        self.text("/kind").unwrap_or_default()
    }

    /// When it was made.
    pub fn time(&self) -> SystemTime {
        self.json
            .get("time")
            .and_then(|time| Time::deserialize(time).ok())
            .unwrap_or_default()
            .into()
    }

    /// The session, or empty.
    pub fn session(&self) -> &str {
        self.text("/session").unwrap_or_default()
    }

    /// The id that pairs the records of one call.
    pub fn call_id(&self) -> Option<&str> {
        self.text("/call_id")
    }

    /// The tool, in the two tool phases.
    pub fn tool(&self) -> Option<Tool> {
        Tool::deserialize(self.json.get("tool")?).ok()
    }

    /// A decision's result.
    pub fn result(&self) -> Option<Verdict> {
        self.text("/result")?.parse().ok()
    }

    /// A decision's cause.
    pub fn cause(&self) -> Option<Cause> {
        self.text("/cause")?.parse().ok()
    }

    /// The whole record.
    pub fn json(&self) -> &Value {
        &self.json
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.json.pointer(pointer)?.as_str()
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}
