//! Python's exceptions for the libraries' errors.

use std::any::Any;

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use warpmath::{Error, ErrorKind};

pyo3::import_exception!(numpy.linalg, LinAlgError);

pub fn exception(cause: Error) -> PyErr {
    let message = cause.to_string();
    match cause.kind() {
        ErrorKind::Shape
        | ErrorKind::InvalidArgument
        | ErrorKind::WrongDevice
        | ErrorKind::TooLarge => PyValueError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        ErrorKind::Singular | ErrorKind::NotConverged => LinAlgError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// PyO3's own exception for a panic is one that `except Exception` does not catch.
pub fn of_panic(routine: &str, payload: Box<dyn Any + Send>) -> PyErr {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    PyRuntimeError::new_err(format!("{routine}: warpmath has a bug ({message}); please report it"))
}
