//! Questions for people, and their answers.
//!
//! A decision that asks opens the call's [`Ledger`], which reads the approvals and remembered
//! answers that bear on the call. [`rules::resolve`] says what they add up to. If a rule has no
//! answer yet, the ledger stores a pending [`Approval`].
//!
//! An operator answers through the store's methods in [`admin`] and [`answering`], and a host can
//! wait for an [`Approver`]. Either way the call is then decided again from the start.
//!
//! An answer is tied to its call by a [`binding`], and to its rule by an [`identity`]. Several
//! hosts share one for an [`attempt`].

mod admin;
mod answer;
mod answering;
mod approver;
mod attempt;
mod binding;
mod entries;
mod error;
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
pub(crate) use attempt::Attempt;
pub use error::ApprovalError;
pub(crate) use identity::{Asked, Origin, RuleId};
pub(crate) use ledger::Ledger;
pub use pending::{Approval, ApprovalStatus, Ask};
pub use remembered::Remembered;
pub(crate) use rules::{AnswerSource, Resolution};
