//! Carries out what a session asks of the host and its store.

use callward::{ApprovalStatus, Host, Store};

use super::session::{HostRequest, Input};
use crate::io::terminal::{self, Safe};

/// Returns the input that answers the request, if it has one.
pub(super) fn carry_out(host: &Host, request: HostRequest) -> Option<Input> {
    let store = host.store();
    match request {
        HostRequest::Judge { ticket, event } => {
            let decision = Box::new(host.evaluate(&event));
            return Some(Input::Decision { ticket, decision });
        }
        HostRequest::CheckApproval { approval_id } => {
            if has_ended(store, &approval_id) {
                return Some(Input::ApprovalEnded { approval_id });
            }
        }
        HostRequest::AnswerApproval {
            approval_id,
            answer,
        } => {
            // An operator's rejection stands. An error is dropped here because the session judges
            // the call again, and that decision says why it cannot go ahead.
            if !has_status(store, &approval_id, ApprovalStatus::Rejected) {
                drop(store.answer(&approval_id, &answer));
            }
        }
        HostRequest::WithdrawApproval { approval_id } => {
            if has_status(store, &approval_id, ApprovalStatus::Pending) {
                drop(store.revoke(&approval_id, Some("callward mcp")));
            }
        }
        HostRequest::RecordRefusal { event, reason } => {
            if let Err(error) = store.record_refusal(&event, &reason) {
                terminal::note(format_args!(
                    "callward: a refusal could not be recorded. {}",
                    Safe(error)
                ));
            }
        }
    }
    None
}

/// Whether an approval has been answered, used or withdrawn, or has expired.
fn has_ended(store: &Store, approval_id: &str) -> bool {
    match store.approval(approval_id) {
        Ok(Some(approval)) => approval.status() != ApprovalStatus::Pending,
        Ok(None) => true,
        // The call goes on waiting, and the store is tried again at the next tick.
        Err(_) => false,
    }
}

fn has_status(store: &Store, approval_id: &str, status: ApprovalStatus) -> bool {
    matches!(store.approval(approval_id), Ok(Some(approval)) if approval.status() == status)
}
