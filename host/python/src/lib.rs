//! The native half of the Python package. `callward/` holds the API that users see.
//!
//! Each function takes and returns JSON text, and calls the service layer with the GIL released.
//! `callward/_native.pyi` gives their Python types.

mod callbacks;
mod errors;

use std::ffi::OsString;
use std::path::PathBuf;

use callward::{Event, Store};
use callward_service::{
    Cancel, Error, Service, StoreSource, block_on, call_store, catch_panic, json,
};
use pyo3::prelude::*;
use serde_json::json;

use callbacks::Callback;

/// Runs `work` with the GIL released. An error or a panic becomes a Python exception.
fn without_gil<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    match py.detach(|| catch_panic(work)) {
        Ok(value) => Ok(value),
        Err(error) => Err(errors::to_exception(py, &error)?),
    }
}

#[pyclass(frozen, name = "Store")]
struct NativeStore(Store);

#[pymethods]
impl NativeStore {
    #[new]
    fn new(py: Python<'_>, location: Option<PathBuf>) -> PyResult<Self> {
        without_gil(py, || StoreSource::from(location).open().map(Self))
    }

    fn call(&self, py: Python<'_>, operation: &str, request: &[u8]) -> PyResult<String> {
        without_gil(py, || {
            let request = json::read_store_request(operation, request)?;
            let reply = call_store(&self.0, request)?;
            Ok(json::write_reply(&reply).to_string())
        })
    }
}

#[pyclass(frozen, name = "Host")]
struct NativeHost(Service);

#[pymethods]
impl NativeHost {
    #[new]
    fn new(py: Python<'_>, options: &[u8], store: &NativeStore) -> PyResult<Self> {
        without_gil(py, || {
            let mut options = json::read_options(options)?;
            options.store = StoreSource::Shared(store.0.clone());
            Service::open(options).map(Self)
        })
    }

    fn evaluate(&self, py: Python<'_>, event: &[u8]) -> PyResult<String> {
        without_gil(py, || {
            let decision = self.0.evaluate(&Event::from_json(event));
            Ok(serde_json::to_string(&decision)?)
        })
    }

    fn call(&self, py: Python<'_>, operation: &str, request: &[u8]) -> PyResult<String> {
        without_gil(py, || {
            let request = json::read_request(operation, request)?;
            let reply = self.0.call(request)?;
            Ok(json::write_reply(&reply).to_string())
        })
    }

    /// Blocks until the event is settled. Returns the decision, or `None` if it was cancelled.
    fn settle(
        &self,
        py: Python<'_>,
        event: &[u8],
        approver: Option<Py<PyAny>>,
        cancel: &NativeCancel,
    ) -> PyResult<Option<String>> {
        let service = self.service_with(approver);
        without_gil(py, || {
            let event = Event::from_json(event);
            let decision = block_on(service.settle(&event), &cancel.0)?;
            Ok(decision.map(|decision| json!(decision).to_string()))
        })
    }

    /// Blocks until the guarded call has ended. Returns how, or `None` if it was cancelled.
    fn guard(
        &self,
        py: Python<'_>,
        call: &[u8],
        approver: Option<Py<PyAny>>,
        tool: Py<PyAny>,
        cancel: &NativeCancel,
    ) -> PyResult<Option<String>> {
        let service = self.service_with(approver);
        let tool = Callback::new(tool);
        without_gil(py, || {
            let call = Event::from_json(call);
            let guarding = service.guard(&call, |arguments| tool.run_as_tool(arguments));
            let guarded = block_on(guarding, &cancel.0)?;
            Ok(guarded.map(|guarded| json::write_guarded(&guarded).to_string()))
        })
    }
}

impl NativeHost {
    /// The approver is given for each call, because it runs in that caller's context and loop.
    fn service_with(&self, approver: Option<Py<PyAny>>) -> Service {
        match approver {
            Some(approver) => self.0.with_approver(Callback::new(approver)),
            None => self.0.clone(),
        }
    }
}

/// Stops one call of `settle` or `guard`.
#[pyclass(frozen, name = "Cancel")]
struct NativeCancel(Cancel);

#[pymethods]
impl NativeCancel {
    #[new]
    fn new() -> Self {
        Self(Cancel::default())
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

/// Runs the `callward` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    without_gil(py, || Ok(callward_cli::run(arguments)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::callbacks::Promise;
    #[pymodule_export]
    use super::{NativeCancel, NativeHost, NativeStore, command};
}
