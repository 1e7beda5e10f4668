//! Deciding and, on an ASK, waiting for the approver and deciding again.

use std::sync::Arc;

use super::{Answering, Host};
use crate::approval::{self, Waited};
use crate::decide::Decision;
use crate::event::Event;
use crate::fault::Fault;
use crate::verdict::Cause;

/// A call whose payload changes each time that it is judged could otherwise ask for ever.
const MAX_QUESTIONS: usize = 8;

impl Host {
    /// Does what [`settle_async`](Self::settle_async) does, and blocks until it is done.
    pub fn settle(&self, event: &Event) -> Decision {
        let decision = self.evaluate(event);
        let has_approver = matches!(self.answering, Answering::Approver(_));
        if !has_approver || decision.approval().is_none() {
            return decision;
        }
        block_on(self.wait_for_answers(event, decision)).unwrap_or_else(|| {
            let message = "No thread could be started for the approver.";
            let fault = Fault::new(Cause::Undelivered, message);
            self.with_evaluation(event, None, |evaluation| evaluation.give_up(&fault))
        })
    }

    /// Judges an event and, on an ASK, waits for the approver and judges it again.
    ///
    /// The wait ends at the folder's `ask_timeout`, and uses none of the policies' time. A wait
    /// that fails is a DENY. With no [approver](Self::with_approver), this only evaluates.
    pub async fn settle_async(&self, event: &Event) -> Decision {
        let decision = self.evaluate_async(event).await;
        self.wait_for_answers(event, decision).await
    }

    /// Asks the approver and decides again, for as long as the decision is an ASK.
    async fn wait_for_answers(&self, event: &Event, mut decision: Decision) -> Decision {
        let Answering::Approver(approver) = &self.answering else {
            return decision;
        };
        let mut questions = 0;
        while let Some(approval) = decision.approval() {
            questions += 1;
            decision = match approval::wait(&self.store, Arc::clone(approver), approval).await {
                Waited::Answered if questions < MAX_QUESTIONS => self.evaluate_async(event).await,
                Waited::Answered => {
                    let message = "The call changed each time that it was approved.";
                    self.give_up(event, Fault::new(Cause::Undelivered, message))
                        .await
                }
                Waited::GaveUp(fault) => self.give_up(event, fault).await,
            };
        }
        decision
    }

    async fn give_up(&self, event: &Event, why: Fault) -> Decision {
        self.with_evaluation_async(event, move |evaluation| evaluation.give_up(&why))
            .await
    }
}

/// Runs a future to its end. Returns `None` if no thread or runtime could be started for it.
///
/// It uses a thread of its own, since the caller's may belong to a runtime already.
fn block_on<T: Send>(future: impl Future<Output = T> + Send) -> Option<T> {
    let run = || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().build().ok()?;
        Some(runtime.block_on(future))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, run).ok()?;
        thread.join().ok()?
    })
}
