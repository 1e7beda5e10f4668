//! Runs the service's futures for a binding, on a few threads however many calls there are.

use std::future::poll_fn;
use std::num::NonZero;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::task::Poll;
use std::thread::{self, JoinHandle};

use callward::Event;
use serde_json::json;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Notify, oneshot};

use crate::caller::{Caller, Message};
use crate::error::{Error, catch_panic};
use crate::json::write_guarded;
use crate::service::Service;

/// One thread judges for each core, within these bounds. The least allows for some that wait for
/// the store.
const MIN_JUDGING_THREADS: usize = 4;
const MAX_JUDGING_THREADS: usize = 16;

/// A call's work, which gives the JSON of its outcome.
type Work = Pin<Box<dyn Future<Output = String> + Send>>;

/// A call that was cancelled, and has yet to write its record.
struct Cancelled {
    work: Work,
    caller: Caller,
}

/// The threads that a binding's calls share.
///
/// One thread does all the waiting for approvers and tools, a few judge, and one writes the records
/// of cancelled calls. None of them runs the binding's language: each call sends [`Message`]s to
/// its [`Caller`]. A forked child must make an executor of its own, and never drop its parent's.
#[derive(Debug)]
pub struct Executor {
    runtime: Handle,
    running: Mutex<Option<Running>>,
}

#[derive(Debug)]
struct Running {
    /// Dropping this stops the runtime.
    stop: oneshot::Sender<()>,
    cancelled: mpsc::Sender<Cancelled>,
    threads: [JoinHandle<()>; 2],
}

/// Stops one call of [`Executor::settle`] or [`Executor::guard`], from any thread.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Notify>);

impl Cancel {
    /// Stops the call, unless it has ended. Its last message is then [`Message::Cancelled`].
    pub fn cancel(&self) {
        self.0.notify_one();
    }
}

impl Executor {
    /// Starts the threads.
    ///
    /// # Errors
    ///
    /// Returns [`Error::System`] if one cannot be started.
    pub fn start() -> Result<Self, Error> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let runtime = Builder::new_current_thread()
            .enable_time()
            .thread_name("callward-judge")
            .max_blocking_threads(cores.clamp(MIN_JUDGING_THREADS, MAX_JUDGING_THREADS))
            .build()?;
        let handle = runtime.handle().clone();

        let (stop, stopped) = oneshot::channel();
        let waiting = thread::Builder::new()
            .name("callward-wait".to_owned())
            .spawn(move || drop(runtime.block_on(stopped)))?;
        let (cancelled, queue) = mpsc::channel();
        let recording = thread::Builder::new()
            .name("callward-cancel".to_owned())
            .spawn(move || record_cancelled(queue))?;

        let running = Running {
            stop,
            cancelled,
            threads: [waiting, recording],
        };
        Ok(Self {
            runtime: handle,
            running: Mutex::new(Some(running)),
        })
    }

    /// Starts to [settle](Service::settle) the event in this JSON. The outcome is its decision.
    pub fn settle(&self, service: &Service, event: Vec<u8>, caller: Caller) -> Cancel {
        let service = caller.lend_approver(service);
        let work = async move {
            let decision = service.settle(&Event::from_json(event)).await;
            json!(decision).to_string()
        };
        self.spawn(Box::pin(work), caller)
    }

    /// Starts to [guard](Service::guard) the call in this JSON, with the caller running the tool.
    ///
    /// The outcome is as [`write_guarded`] gives it.
    pub fn guard(&self, service: &Service, call: Vec<u8>, caller: Caller) -> Cancel {
        let service = caller.lend_approver(service);
        let runner = caller.clone();
        let work = async move {
            let call = Event::from_json(call);
            let guarded = service.guard(&call, |arguments| runner.run_tool(arguments));
            write_guarded(guarded.await.as_ref()).to_string()
        };
        self.spawn(Box::pin(work), caller)
    }

    /// Runs blocking work on a judging thread, and gives `done` its result. A panic is an error.
    pub fn run<T>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
        done: impl FnOnce(Result<T, Error>) + Send + 'static,
    ) {
        // The task is in between, since tokio panics in whoever finds that no thread can start.
        self.runtime.spawn(async move {
            drop(tokio::task::spawn_blocking(move || done(catch_panic(work))));
        });
    }

    /// Cancels every call, and waits until their records are written. They send no more messages.
    pub fn close(&self) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(running) = running.take() else {
            return;
        };
        drop(running.stop);
        drop(running.cancelled);
        for thread in running.threads {
            drop(thread.join());
        }
    }

    fn spawn(&self, mut work: Work, caller: Caller) -> Cancel {
        let cancel = Cancel::default();
        let Some(cancelled) = self.cancelled_queue() else {
            caller.post(Message::Failed(Error::Closed));
            return cancel;
        };
        let signal = Arc::clone(&cancel.0);
        self.runtime.spawn(async move {
            tokio::select! {
                // The work is polled first, so that even a call that is cancelled at once is begun
                // and so leaves a record.
                biased;
                ended = without_panic(&mut work) => caller.post(match ended {
                    Ok(outcome) => Message::Done(outcome),
                    Err(error) => Message::Failed(error),
                }),
                () = signal.notified() => drop(cancelled.send(Cancelled { work, caller })),
            }
        });
        cancel
    }

    fn cancelled_queue(&self) -> Option<mpsc::Sender<Cancelled>> {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        Some(running.as_ref()?.cancelled.clone())
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.close();
    }
}

/// A guard that is dropped outside any runtime writes its record there and then. So the record is
/// in the store by the time that the caller hears of the cancellation.
fn record_cancelled(queue: mpsc::Receiver<Cancelled>) {
    for Cancelled { work, caller } in queue {
        let dropped = catch_panic(|| {
            drop(work);
            Ok(())
        });
        caller.post(match dropped {
            Ok(()) => Message::Cancelled,
            Err(error) => Message::Failed(error),
        });
    }
}

async fn without_panic(work: &mut Work) -> Result<String, Error> {
    poll_fn(
        |context| match catch_panic(|| Ok(work.as_mut().poll(context))) {
            Ok(poll) => poll.map(Ok),
            Err(error) => Poll::Ready(Err(error)),
        },
    )
    .await
}
