//! Answers in the place of a message that cannot be read, or that will not come, so nobody waits.

use serde_json::Value;

use super::route::Forwarded;
use super::{HostRequest, Session};
use crate::adapters::mcp::message::{self, STOPPED, Unreadable};
use crate::io::raw_object::RawObject;

impl Session {
    pub(super) fn on_unreadable_from_client(
        &mut self,
        Unreadable { invalid, outline }: Unreadable,
    ) {
        match (outline.id, outline.has_method) {
            // An error with an id that is in use would be taken for the reply to the first request.
            (Some(id), true) if !self.is_in_flight(&id) => self.refuse_message(Some(&id), invalid),
            (Some(id), false) => {
                let text = format!(
                    "callward could not read the client's reply. {}",
                    invalid.reason
                );
                self.on_client_reply(Some(&id), message::error(Some(&id), STOPPED, &text));
                self.refuse_message(None, invalid);
            }
            _ => self.refuse_message(None, invalid),
        }
    }

    pub(super) fn on_unreadable_from_server(
        &mut self,
        Unreadable { invalid, outline }: Unreadable,
    ) {
        let reason = invalid.reason;
        self.warn(format!("dropped a line from the server. {reason}"));
        let Some(id) = outline.id else {
            return;
        };
        if outline.has_method {
            return self.send_to_server(message::error(Some(&id), invalid.code, reason));
        }
        let text = format!(
            "The server has answered, but callward cannot read the answer and has withheld it. \
             {reason} A call may have run, so check before you repeat it."
        );
        self.on_no_reply(&id, text);
    }

    /// Fails the request with this id, if it still waits for the server.
    pub(super) fn on_no_reply(&mut self, id: &Value, reason: String) {
        if self.tools.take_listing(id).is_some() {
            return self.give_up_listing(&reason);
        }
        let Some(forwarded) = self.forwarded.remove(id) else {
            return;
        };
        self.send_to_client(message::error(Some(id), STOPPED, &reason));
        if let Forwarded::Call(call) = forwarded {
            let data = RawObject::default().with("is_error", &true);
            let event = call.result_event(&self.config, &data);
            self.ask_host(HostRequest::RecordRefusal { event, reason });
        }
    }
}
