//! The calls that wait for Python: for an approver's answer, or for a tool's result.
//!
//! Each runs on a thread that Python started, on a runtime of its own. So no thread of ours ever calls
//! Python, and there is no shared runtime to lose in a `fork`.

use std::sync::{Arc, Mutex};

use callward::{Approval, Event, Guarded, Host};
use callward_service::{Failure, answer_of};
use pyo3::prelude::*;
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

/// Stops one waiting call.
#[pyclass(frozen)]
#[derive(Default)]
pub(crate) struct Cancel(Notify);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn cancel(&self) {
        self.0.notify_one();
    }
}

/// Python calls this once, with JSON text and `True`, or with an error's message and `False`.
#[pyclass(frozen)]
struct Reply(Mutex<Option<oneshot::Sender<Result<String, String>>>>);

#[pymethods]
impl Reply {
    fn __call__(&self, text: String, succeeded: bool) {
        if let Some(sender) = self.0.lock().ok().and_then(|mut sender| sender.take()) {
            drop(sender.send(if succeeded { Ok(text) } else { Err(text) }));
        }
    }
}

/// Calls `start(json, reply)`, which must not block, and waits for the reply.
async fn ask_python(start: &Py<PyAny>, request: Value) -> Result<String, String> {
    let (sender, receiver) = oneshot::channel();
    let call = |py: Python<'_>| {
        start
            .call1(py, (request.to_string(), Reply(Mutex::new(Some(sender)))))
            .map(drop)
            .map_err(|error| error.to_string())
    };
    Python::try_attach(call).ok_or("Python is shutting down")??;
    receiver.await.map_err(|_| "it gave no reply")?
}

pub(crate) fn run(
    host: &Host,
    event: &Event,
    approver: Option<Py<PyAny>>,
    tool: Option<Py<PyAny>>,
    cancel: &Cancel,
) -> Result<Option<String>, Failure> {
    let with_approver = |approver: Arc<Py<PyAny>>| {
        host.with_approver(move |approval: Approval| {
            let approver = Arc::clone(&approver);
            async move {
                Ok(
                    answer_of(ask_python(&approver, json!(approval)).await?.as_bytes())
                        .map_err(|failure| failure.message)?
                        .1,
                )
            }
        })
    };
    let host = approver
        .map(Arc::new)
        .map_or_else(|| host.clone(), with_approver);
    let work = async {
        let Some(tool) = tool else {
            return json!(host.settle_async(event).await);
        };
        let run = async |arguments| {
            let result = ask_python(&tool, arguments).await?;
            serde_json::from_str::<Value>(&result)
                .map_err(|error| format!("Its result cannot be judged: {error}"))
        };
        match host.guard_async(event, run).await {
            Guarded::Success(result) => json!({"outcome": "success", "value": result}),
            Guarded::Error(message) => json!({"outcome": "error", "value": message}),
            Guarded::Withheld { decision, .. } => json!({"outcome": "withheld", "value": decision}),
            Guarded::Blocked(decision) => json!({"outcome": "blocked", "value": decision}),
            _ => json!({"outcome": "error", "value": "The call ended in a way that is not known."}),
        }
    };
    // Dropping the runtime waits for the record of a cancelled call.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    Ok(runtime.block_on(async {
        tokio::select! {
            outcome = work => Some(outcome.to_string()),
            () = cancel.0.notified() => None,
        }
    }))
}
