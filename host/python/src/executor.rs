//! Runs `settle` and `guard` on the service's executor, and queues their messages for Python.
//!
//! A thread that Python started reads the queue. So no thread that Rust started ever calls Python,
//! and Python can shut down safely.

use std::mem::ManuallyDrop;
use std::sync::{Mutex, PoisonError, mpsc};

use callward_service::{Caller, Cancel, Executor, Message, Promise, json};
use pyo3::prelude::*;

use crate::{NativeHost, without_gil};

/// A message, with the number that Python gave its call. `None` says that no more will come.
type Envelope = Option<(u64, Message)>;

/// What `next` gives Python: the call's number, and the message's name, JSON and promise.
type Delivery = (u64, &'static str, String, Option<NativePromise>);

#[pyclass(frozen, name = "Executor")]
pub(crate) struct NativeExecutor {
    /// A forked child must not drop its parent's, so none is ever dropped. Python calls `close`.
    shared: ManuallyDrop<Shared>,
}

struct Shared {
    executor: Executor,
    sender: mpsc::Sender<Envelope>,
    receiver: Mutex<mpsc::Receiver<Envelope>>,
}

#[pymethods]
impl NativeExecutor {
    #[new]
    fn new(py: Python<'_>) -> PyResult<Self> {
        let (sender, receiver) = mpsc::channel();
        let shared = Shared {
            executor: without_gil(py, Executor::start)?,
            sender,
            receiver: Mutex::new(receiver),
        };
        Ok(Self {
            shared: ManuallyDrop::new(shared),
        })
    }

    fn settle(&self, number: u64, host: &NativeHost, event: &[u8], asks: bool) -> NativeCancel {
        let caller = self.caller(number, asks);
        NativeCancel(self.shared.executor.settle(&host.0, event.into(), caller))
    }

    fn guard(&self, number: u64, host: &NativeHost, call: &[u8], asks: bool) -> NativeCancel {
        let caller = self.caller(number, asks);
        NativeCancel(self.shared.executor.guard(&host.0, call.into(), caller))
    }

    /// Blocks until a call has a message. Returns `None` once the executor is closed.
    fn next(&self, py: Python<'_>) -> Option<Delivery> {
        let (number, message) = py.detach(|| {
            let receiver = self.shared.receiver.lock();
            let receiver = receiver.unwrap_or_else(PoisonError::into_inner);
            receiver.recv().ok()?
        })?;
        let (name, text, promise) = json::write_message(message);
        Some((number, name, text, promise.map(NativePromise)))
    }

    /// Cancels every call, and blocks until their records are written.
    fn close(&self, py: Python<'_>) {
        py.detach(|| self.shared.executor.close());
        drop(self.shared.sender.send(None));
    }
}

impl NativeExecutor {
    fn caller(&self, number: u64, has_approver: bool) -> Caller {
        let sender = self.shared.sender.clone();
        let post = move |message| drop(sender.send(Some((number, message))));
        Caller::new(post, has_approver)
    }
}

/// Stops one call of `settle` or `guard`.
#[pyclass(frozen, name = "Cancel")]
pub(crate) struct NativeCancel(Cancel);

#[pymethods]
impl NativeCancel {
    fn cancel(&self) {
        self.0.cancel();
    }
}

/// How Python hands back an approver's answer or a tool's result, from any thread.
#[pyclass(frozen, name = "Promise")]
pub(crate) struct NativePromise(Promise);

#[pymethods]
impl NativePromise {
    fn resolve(&self, json: String) {
        self.0.resolve(json);
    }

    fn reject(&self, message: String) {
        self.0.reject(message);
    }

    fn pause(&self) {
        self.0.pause();
    }
}
