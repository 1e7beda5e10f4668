//! The threads that examine calls.
//!
//! The caller's own stack may be too small for the shell parser, and another thread can be left
//! behind if the file system hangs. Starting a thread takes longer than examining most calls, so a
//! few are kept.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use parking_lot::Mutex;

use super::failure;
use crate::fault::Fault;
use crate::fork;
use crate::verdict::Cause;

/// The shell parser recurses deeply.
const STACK_BYTES: usize = 32 * 1024 * 1024;
const MAX_IDLE_WORKERS: usize = 16;

static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

type Job = Box<dyn FnOnce() + Send>;

/// A thread that runs jobs until it is dropped. Between them it holds no lock.
struct Worker {
    jobs: Sender<Job>,
    thread: JoinHandle<()>,
    /// The [`fork::generation`] of the process that has the thread.
    generation: u64,
}

/// Runs `examine` on another thread, and waits for it until `deadline`.
pub(super) fn run<T: Send + 'static>(
    deadline: Instant,
    examine: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let worker = Worker::take()?;
    let (sender, receiver) = mpsc::sync_channel(1);
    // Sending fails only if the deadline has passed, and then nobody wants the result.
    let job = move || drop(sender.send(examine()));
    // If the thread has gone, the job is dropped, and the receiver says so.
    drop(worker.jobs.send(Box::new(job)));

    let timeout = deadline.saturating_duration_since(Instant::now());
    match receiver.recv_timeout(timeout) {
        Ok(found) => {
            worker.put_back();
            found
        }
        Err(RecvTimeoutError::Timeout) => Err(failure(Cause::Timeout, "it took too long")),
        Err(RecvTimeoutError::Disconnected) => Err(failure(Cause::Trap, "callward itself failed")),
    }
}

impl Worker {
    fn take() -> Result<Self, Fault> {
        let generation = fork::generation();
        while let Some(worker) = IDLE.lock().pop() {
            if worker.generation == generation {
                return Ok(worker);
            }
            // Its thread is the parent's, and must be neither woken nor detached here.
            std::mem::forget(worker);
        }
        let (jobs, inbox) = mpsc::channel::<Job>();
        let thread = thread::Builder::new()
            .name("callward facts".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(move || inbox.into_iter().for_each(|job| job()))
            .map_err(|error| failure(Cause::Trap, format!("no thread: {error}")))?;
        Ok(Self {
            jobs,
            thread,
            generation,
        })
    }

    fn put_back(self) {
        let mut idle = IDLE.lock();
        if idle.len() < MAX_IDLE_WORKERS {
            idle.push(self);
            return;
        }
        drop((idle, self.jobs));
        // A thread holds locks while it exits. Wait for it, so that a `fork` after this decision
        // does not inherit them.
        drop(self.thread.join());
    }
}
