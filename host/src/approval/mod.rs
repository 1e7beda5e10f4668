//! Questions for people, and their answers.

mod admin;
mod answer;
mod approver;
mod binding;
pub(crate) mod expiry;
pub(crate) mod held;
mod identity;
mod ledger;
mod pending;
mod remembered;
mod rules;
mod stored;

pub use answer::{Answer, Remember};
pub use approver::Approver;
pub(crate) use approver::{AnyApprover, Waited, wait};

pub use admin::ApprovalError;
pub(crate) use identity::{Asked, Origin, RuleId};
pub(crate) use ledger::Ledger;
pub use pending::{Approval, ApprovalStatus, Ask};
pub use remembered::Remembered;
pub(crate) use rules::Settlement;
