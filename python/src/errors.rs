//! The engine's errors as Python's exceptions, and the other way.

use std::io;

use pregolya::{Error, ProgramError};
use pregolya_io::Cause;
use pyo3::prelude::*;

const ERRORS: &str = "pregolya.errors";

pub fn exception(error: &Error) -> PyErr {
    let is_input = match error {
        Error::Io(pregolya_io::Error::File { cause: Cause::System(cause), .. }) => {
            return io::Error::new(cause.kind(), error.to_string()).into();
        }
        Error::Io(pregolya_io::Error::Exchange(_)) | Error::Build(pregolya::partition::Error::Exchange(_)) => false,
        Error::Program(ProgramError::Graph(pregolya_graph::Error::Exchange(_))) => false,
        Error::Io(_) | Error::Build(_) | Error::Usage(_) => true,
        Error::Program(ProgramError::Setting { .. } | ProgramError::Graph(_)) => true,
        _ => false,
    };
    Python::attach(|py| {
        let made =
            py.import(ERRORS).and_then(|errors| errors.call_method1("_from_engine", (error.to_string(), is_input)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Runs a user's code. What it raises becomes text that can pass between processes, and that gives the exception back.
pub fn users<T>(call: impl for<'py> FnOnce(Python<'py>) -> PyResult<T>) -> Result<T, ProgramError> {
    Python::attach(|py| {
        call(py).map_err(|raised| {
            let fallback = raised.to_string();
            let packed =
                py.import(ERRORS).and_then(|errors| errors.call_method1("_pack", (raised.into_value(py),))?.extract());
            ProgramError::Program(packed.unwrap_or(fallback))
        })
    })
}
