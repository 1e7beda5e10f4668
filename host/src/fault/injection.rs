//! Lets a test make one of the steps that [`may_fail`](super::may_fail) marks fail.

use std::cell::RefCell;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Failure {
    Error,
    Panic,
}

/// Which step of this thread's is to fail, and how. Only one does.
pub(crate) struct Plan {
    /// How many steps succeed first.
    pub(crate) passes: usize,
    pub(crate) failure: Failure,
    /// The name of the step that has failed.
    pub(crate) failed: Option<&'static str>,
}

thread_local!(pub(crate) static PLAN: RefCell<Option<Plan>> = const { RefCell::new(None) });

#[allow(clippy::panic, reason = "a test's own failure")]
pub(crate) fn is_to_fail(step: &'static str) -> bool {
    let failure = PLAN.with_borrow_mut(|plan| {
        let plan = plan.as_mut().filter(|plan| plan.failed.is_none())?;
        if plan.passes > 0 {
            plan.passes -= 1;
            return None;
        }
        plan.failed = Some(step);
        Some(plan.failure)
    });
    match failure {
        Some(Failure::Panic) => panic!("{step} failed"),
        Some(Failure::Error) => true,
        None => false,
    }
}
