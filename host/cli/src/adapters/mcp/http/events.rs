//! Reads server-sent events, a piece at a time. Each event is bounded, and the stream is not.

use std::mem;
use std::time::Duration;

use crate::adapters::mcp::framing::Line;

/// The most that is kept of a field's name, or of any value but the data.
const MAX_FIELD_BYTES: usize = 4096;

/// What is known of one stream, through all the connections that carry it.
#[derive(Default)]
pub(super) struct Events {
    /// The id of the last whole event that had one. The stream can be resumed after it.
    pub(super) last_id: Option<String>,
    /// How long the server wants a client to wait before it connects again.
    pub(super) retry: Option<Duration>,
    partial: Partial,
}

/// The event that is being read.
#[derive(Default)]
struct Partial {
    data: Line,
    id: Option<String>,
    /// Whether it has a type other than `message`, such as the `endpoint` of the old transport.
    is_other_type: bool,
    /// The start of the current line, up to the colon if the line holds data.
    line: Vec<u8>,
    is_in_data: bool,
    is_after_carriage_return: bool,
}

impl Events {
    /// Drops the event that a connection ended in the middle of.
    pub(super) fn start_connection(&mut self) {
        self.partial = Partial::default();
    }

    /// Returns the data of each message that this piece completes.
    pub(super) fn read(&mut self, piece: &[u8]) -> Vec<Line> {
        let mut messages = Vec::new();
        for part in piece.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let follows_return = mem::replace(
                &mut self.partial.is_after_carriage_return,
                part.ends_with(b"\r"),
            );
            match part {
                b"\n" if follows_return => {}
                [text @ .., b'\r' | b'\n'] => {
                    self.partial.add(text);
                    messages.extend(self.end_line());
                }
                text => self.partial.add(text),
            }
        }
        messages
    }

    fn end_line(&mut self) -> Option<Line> {
        let partial = &mut self.partial;
        let line = String::from_utf8_lossy(&mem::take(&mut partial.line)).into_owned();
        if mem::take(&mut partial.is_in_data) {
            // The lines of the data are JSON, in which white space at their ends does not count.
            partial.data.push(b"\n");
            return None;
        }
        let (name, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match name {
            "" if line.is_empty() => return self.end_event(),
            "id" => partial.id = Some(value.to_owned()),
            "event" => partial.is_other_type = !matches!(value, "" | "message"),
            "retry" => self.retry = value.parse().ok().map(Duration::from_millis),
            _ => {}
        }
        None
    }

    fn end_event(&mut self) -> Option<Line> {
        if let Some(id) = self.partial.id.take() {
            self.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let data = mem::take(&mut self.partial.data);
        let is_other_type = mem::take(&mut self.partial.is_other_type);
        (!is_other_type && !data.is_blank()).then_some(data)
    }
}

impl Partial {
    /// Adds text to the current line.
    fn add(&mut self, mut text: &[u8]) {
        while !self.is_in_data
            && self.line.len() < MAX_FIELD_BYTES
            && let Some(&byte) = text.split_off_first()
        {
            self.line.push(byte);
            let start = self.line.strip_prefix("\u{feff}".as_bytes());
            self.is_in_data = start.unwrap_or(&self.line) == b"data:";
        }
        if self.is_in_data {
            self.data.push(text);
        }
    }
}
