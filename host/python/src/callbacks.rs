//! Lets the service wait for Python: for an approver's answer, or for a tool's result.
//!
//! `block_on` polls these futures on its caller's thread, which Python started. So no thread that
//! Rust started ever calls Python, and Python can shut down safely.

use std::error::Error;
use std::sync::{Mutex, PoisonError};

use callward::{Answer, Approval, Approver};
use callward_service::json;
use pyo3::prelude::*;
use serde_json::{Value, json};
use tokio::sync::oneshot;

/// The JSON text that Python produced, or the message of its exception.
type PythonResult = Result<String, String>;

/// A Python function `start(json, promise)`, which starts some work and returns without blocking.
///
/// Drop it while the GIL is held. Otherwise pyo3 takes a lock, which a `fork` in another thread
/// would leave locked in the child.
pub(crate) struct Callback(Py<PyAny>);

impl Callback {
    pub(crate) fn new(start: Py<PyAny>) -> Self {
        Self(start)
    }

    /// Has Python run a guarded tool. Returns the tool's result, or the message of its failure.
    pub(crate) async fn run_as_tool(&self, arguments: Value) -> Result<Value, String> {
        let result = self.call(arguments.to_string()).await?;
        json::read_tool_result(&result)
    }

    /// Starts the work, and waits until Python resolves or rejects its promise.
    async fn call(&self, request: String) -> PythonResult {
        let (sender, receiver) = oneshot::channel();
        let promise = Promise(Mutex::new(Some(sender)));
        let started = Python::try_attach(|py| match self.0.call1(py, (request, promise)) {
            Ok(_) => Ok(()),
            Err(error) => Err(error.to_string()),
        });
        match started {
            Some(Ok(())) => receiver.await.map_err(|_| "it gave no reply")?,
            Some(Err(message)) => Err(message),
            None => Err("Python is shutting down".to_owned()),
        }
    }
}

impl Approver for Callback {
    async fn ask(&self, approval: Approval) -> Result<Answer, Box<dyn Error + Send + Sync>> {
        let request = json!(approval).to_string();
        let answer = self.call(request).await?;
        Ok(json::read_answer(answer.as_bytes())?)
    }
}

/// How Python hands back the result of a [`Callback`], from any thread. Only the first one counts.
#[pyclass(frozen)]
pub(crate) struct Promise(Mutex<Option<oneshot::Sender<PythonResult>>>);

#[pymethods]
impl Promise {
    fn resolve(&self, json: String) {
        self.send(Ok(json));
    }

    fn reject(&self, message: String) {
        self.send(Err(message));
    }
}

impl Promise {
    fn send(&self, result: PythonResult) {
        let sender = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(sender) = sender {
            // Nobody is waiting if the call was cancelled, or if its approval has expired.
            let _ = sender.send(result);
        }
    }
}
