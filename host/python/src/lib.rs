//! The native half of the Python package. `callward/` holds the API that users see.
//!
//! Each function takes and returns JSON text, and calls the service layer with the GIL released.
//! `callward/_native.pyi` gives their Python types.

mod errors;
mod executor;

use std::ffi::OsString;
use std::path::PathBuf;

use callward::{Event, Store};
use callward_service::{Error, Service, StoreSource, call_store, catch_panic, json};
use pyo3::prelude::*;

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
}

/// Runs the `callward` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    without_gil(py, || Ok(callward_cli::run(arguments)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::executor::{NativeCancel, NativeExecutor, NativePromise};
    #[pymodule_export]
    use super::{NativeHost, NativeStore, command};
}
