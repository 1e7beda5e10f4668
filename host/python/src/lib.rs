//! The native half of the Python package: JSON text in and out, with the GIL released. `callward/` has the API.

mod plain;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;

use callward::{Event, Store};
use callward_service::{Failure, Opened, call_store, caught};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use waiting::Cancel;

/// Runs work without the GIL. A failure or a panic becomes one of the package's exceptions.
fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> PyResult<T> {
    py.detach(|| caught(work))
        .or_else(|Failure { kind, message }| {
            let name = match kind {
                "load" => "LoadError",
                "store" => "StoreError",
                "approval" => "ApprovalError",
                "request" => return Err(pyo3::exceptions::PyValueError::new_err(message)),
                _ => "CallwardError",
            };
            Err(PyErr::from_type(
                py.import("callward._errors")?
                    .getattr(name)?
                    .cast_into::<PyType>()?,
                message,
            ))
        })
}

#[pyclass(frozen, name = "Store")]
struct NativeStore(Store);

#[pymethods]
impl NativeStore {
    #[new]
    fn new(py: Python<'_>, place: Option<PathBuf>) -> PyResult<Self> {
        detached(py, || {
            Ok(Self(
                place
                    .map(Store::open)
                    .transpose()?
                    .unwrap_or_else(Store::memory),
            ))
        })
    }

    fn call(&self, py: Python<'_>, operation: &str, request: &[u8]) -> PyResult<String> {
        detached(py, || {
            Ok(call_store(&self.0, operation, request)?.to_string())
        })
    }
}

#[pyclass(frozen, name = "Host")]
struct NativeHost(Opened);

#[pymethods]
impl NativeHost {
    #[new]
    fn new(py: Python<'_>, options: &[u8], store: &NativeStore) -> PyResult<Self> {
        detached(py, || Opened::new(options, Some(store.0.clone())).map(Self))
    }

    /// Returns the decision's fields: as a dict if they are all text, as most are, and otherwise as JSON.
    fn evaluate<'py>(&self, py: Python<'py>, event: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        let decision = detached(py, || Ok(self.0.host.evaluate(&Event::from_json(event))))?;
        if decision.data().is_some() || decision.approval().is_some() {
            return Ok(detached(py, || Ok(serde_json::to_string(&decision)?))?
                .into_pyobject(py)?
                .into_any());
        }
        let fields = PyDict::new(py);
        for (name, text) in [
            (intern!(py, "result"), Some(decision.result().as_str())),
            (intern!(py, "cause"), Some(decision.cause().as_str())),
            (intern!(py, "id"), Some(decision.id())),
            (intern!(py, "revision"), Some(decision.revision())),
            (intern!(py, "policy"), decision.policy()),
            (intern!(py, "rule"), decision.rule()),
            (intern!(py, "reason"), decision.reason()),
        ] {
            text.map_or(Ok(()), |text| fields.set_item(name, text))?;
        }
        Ok(fields.into_any())
    }

    fn call(&self, py: Python<'_>, operation: &str, request: &[u8]) -> PyResult<String> {
        detached(py, || Ok(self.0.call(operation, request)?.to_string()))
    }

    /// Settles an event, or with a tool guards it. Returns `None` if it was cancelled.
    fn wait(
        &self,
        py: Python<'_>,
        event: &[u8],
        approver: Option<Py<PyAny>>,
        tool: Option<Py<PyAny>>,
        cancel: &Cancel,
    ) -> PyResult<Option<String>> {
        detached(py, || {
            waiting::run(
                &self.0.host,
                &Event::from_json(event),
                approver,
                tool,
                cancel,
            )
        })
    }
}

#[pyfunction]
fn plain_json<'py>(value: &Bound<'py, PyAny>) -> Option<Bound<'py, PyBytes>> {
    plain::json(value).map(|text| PyBytes::new(value.py(), &text))
}

#[pyfunction]
fn command(py: Python<'_>, words: Vec<OsString>) -> PyResult<u8> {
    detached(py, || Ok(callward_cli::run(words)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Cancel, NativeHost, NativeStore, command, plain_json};
}
