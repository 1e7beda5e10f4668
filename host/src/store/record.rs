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
/// The methods here read the common fields. The rest are in [`Record::json`], whose form is
/// documented with the audit log.
///
/// # Examples
///
/// ```
/// use callward::{RecordFilter, Store, Verdict};
///
/// # let store = Store::memory();
/// let latest_denials = RecordFilter::default().result(Verdict::Deny).last(10);
/// for record in store.records(&latest_denials)? {
///     println!("{} in {}: {}", record.id(), record.session(), record.json()["reason"]);
/// }
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    sequence: u64,
    json: Value,
}

impl Record {
    /// Damaged text becomes a record of its own kind, so that the others can still be read.
    pub(crate) fn read(sequence: u64, text: &str) -> Self {
        let json = match serde_json::from_str(text) {
            Ok(Stored(json @ Value::Object(_))) => json,
            _ => json!({"kind": "unreadable", "sequence": sequence}),
        };
        Self { sequence, json }
    }

    /// Its position in the log. Later records have higher numbers.
    ///
    /// Pass it to [`RecordFilter::after`](crate::RecordFilter::after) to read on from this record.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// Its id, which for a decision is [`Decision::id`](crate::Decision::id).
    ///
    /// It is empty for an unreadable record.
    pub fn id(&self) -> &str {
        self.text("id").unwrap_or_default()
    }

    /// `decision`, `answer`, `call`, `reset` or `access`, or `unreadable` if it is damaged.
    pub fn kind(&self) -> &str {
        self.text("kind").unwrap_or_default()
    }

    /// When it was made, or the Unix epoch for an unreadable record.
    pub fn time(&self) -> SystemTime {
        match self.json.get("time").map(Time::deserialize) {
            Some(Ok(time)) => time.into(),
            _ => SystemTime::UNIX_EPOCH,
        }
    }

    /// The session, or an empty string if there was none.
    pub fn session(&self) -> &str {
        self.text("session").unwrap_or_default()
    }

    /// The id that all the records of one call share, if the call has one.
    pub fn call_id(&self) -> Option<&str> {
        self.text("call_id")
    }

    /// The tool, or `None` outside the two tool phases.
    pub fn tool(&self) -> Option<Tool> {
        Tool::deserialize(self.json.get("tool")?).ok()
    }

    /// A decision's result, or `None` for a record of another kind.
    pub fn result(&self) -> Option<Verdict> {
        self.text("result")?.parse().ok()
    }

    /// A decision's cause, or `None` for a record of another kind.
    pub fn cause(&self) -> Option<Cause> {
        self.text("cause")?.parse().ok()
    }

    /// The whole record, as a JSON object.
    pub fn json(&self) -> &Value {
        &self.json
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.json.get(key)?.as_str()
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}
