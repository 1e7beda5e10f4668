//! Lets the threads that commit at the same time share one transaction, and so one sync.
//!
//! Each puts its batch in a queue. One of them leads: once it has the file's lock, it takes all
//! that is queued, writes it, and hands out the outcomes. None returns before that is durable.

use std::collections::BTreeMap;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::failure::Failure;
use crate::store::StoreError;
use crate::store::backend::{Batch, Commit};

/// Batches are numbered in the order that they come.
type Ticket = u64;
type Outcome = Result<Commit, StoreError>;

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    /// Signals that a leader has finished.
    has_finished: Condvar,
}

#[derive(Default)]
struct State {
    next_ticket: Ticket,
    waiting: BTreeMap<Ticket, Batch>,
    outcomes: BTreeMap<Ticket, Outcome>,
    has_leader: bool,
}

/// A thread's turn to write. Dropping it hands out the outcomes, and lets another thread lead.
pub(super) struct Turn<'a> {
    queue: &'a Queue,
    own: Ticket,
    taken: BTreeMap<Ticket, Batch>,
    outcomes: BTreeMap<Ticket, Outcome>,
}

impl Queue {
    /// Waits for a batch to be committed, and calls `lead` whenever it is this thread's turn.
    ///
    /// Returns `None` if no leader has taken the batch by the deadline.
    pub(super) fn commit(
        &self,
        batch: Batch,
        deadline: Instant,
        lead: impl Fn(&mut Turn),
    ) -> Option<Outcome> {
        let mut state = self.state.lock();
        let own = state.next_ticket;
        state.next_ticket += 1;
        state.waiting.insert(own, batch);
        loop {
            if let Some(outcome) = state.outcomes.remove(&own) {
                return Some(outcome);
            }
            if !state.has_leader {
                state.has_leader = true;
                MutexGuard::unlocked(&mut state, || lead(&mut Turn::new(self, own)));
            } else if !state.waiting.contains_key(&own) {
                // It is being written, and so it is too late to give up.
                self.has_finished.wait(&mut state);
            } else if Instant::now() < deadline {
                self.has_finished.wait_until(&mut state, deadline);
            } else {
                state.waiting.remove(&own);
                return None;
            }
        }
    }
}

impl<'a> Turn<'a> {
    fn new(queue: &'a Queue, own: Ticket) -> Self {
        Self {
            queue,
            own,
            taken: BTreeMap::new(),
            outcomes: BTreeMap::new(),
        }
    }

    /// Takes all that is queued, and has `write` write each batch, in order.
    ///
    /// If one fails, the transaction must be rolled back. Only that one then gets the error, and
    /// the others go back into the queue.
    pub(super) fn write_all(
        &mut self,
        write: impl Fn(&Batch) -> rusqlite::Result<Commit>,
    ) -> Result<Vec<Commit>, Failure> {
        self.taken = std::mem::take(&mut self.queue.state.lock().waiting);
        let mut commits = Vec::with_capacity(self.taken.len());
        let failed = self
            .taken
            .iter()
            .find_map(|(&ticket, batch)| match write(batch) {
                Ok(commit) => {
                    commits.push(commit);
                    None
                }
                Err(error) => Some((ticket, error)),
            });
        let Some((ticket, error)) = failed else {
            return Ok(commits);
        };
        let others = self.taken.extract_if(.., |other, _| *other != ticket);
        self.queue.state.lock().waiting.extend(others);
        Err(error.into())
    }

    /// Notes how the transaction ended. If it could not begin, only the leader's own batch fails.
    pub(super) fn finish(&mut self, written: Result<Vec<Commit>, StoreError>) {
        let tickets = std::mem::take(&mut self.taken).into_keys();
        match written {
            Ok(commits) => self
                .outcomes
                .extend(tickets.zip(commits.into_iter().map(Ok))),
            Err(error) if tickets.len() == 0 => {
                self.queue.state.lock().waiting.remove(&self.own);
                self.outcomes.insert(self.own, Err(error));
            }
            Err(error) => self
                .outcomes
                .extend(tickets.map(|it| (it, Err(error.clone())))),
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        // Batches are left only after a panic, which has rolled their transaction back.
        state.waiting.append(&mut self.taken);
        if std::thread::panicking() {
            state.waiting.remove(&self.own);
        }
        state.outcomes.append(&mut self.outcomes);
        state.has_leader = false;
        self.queue.has_finished.notify_all();
    }
}
