//! The Python exception for each kind of error.

use callward_service::{Error, ErrorKind};
use pyo3::prelude::*;

/// The Python module that defines the package's exceptions.
const ERRORS_MODULE: &str = "callward._errors";

/// Returns the exception to raise for an error. It fails only if Python cannot create that.
pub(crate) fn to_exception(py: Python<'_>, error: &Error) -> PyResult<PyErr> {
    let (module, class) = match error.kind() {
        ErrorKind::Load => (ERRORS_MODULE, "LoadError"),
        ErrorKind::Store => (ERRORS_MODULE, "StoreError"),
        ErrorKind::Approval => (ERRORS_MODULE, "ApprovalError"),
        ErrorKind::Internal => (ERRORS_MODULE, "CallwardError"),
        ErrorKind::Request => ("builtins", "ValueError"),
    };
    let class = py.import(module)?.getattr(class)?;
    let exception = class.call1((error.to_string(),))?;
    Ok(PyErr::from_value(exception))
}
