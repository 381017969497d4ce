//! The native module of the Python package. It converts and calls; `pregolya/_native.pyi` lists what it offers.

mod errors;
mod objects;
mod programs;
mod session;
mod streams;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use pregolya::Error;
use pregolya::command::{Request, Resident, Runner};
use pregolya_cluster::launch::InPython;
use pyo3::prelude::*;

fn menu(request: &Request, run: Runner<'_>) -> Result<(), Error> {
    if request.payload.is_empty() { pregolya_cli::menu(request, run) } else { programs::run(request, run) }
}

/// Says which Python starts the workers, and which file this module is.
#[pyfunction]
fn declare(python: PathBuf, library: PathBuf) {
    InPython { python, library }.declare();
}

/// Runs the command line, and tells whether it succeeded.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> bool {
    py.detach(|| {
        Resident::serve_if_asked(arguments, menu);
        pregolya_cli::main() == ExitCode::SUCCESS
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        declare, main,
        session::{FirstRead, Session},
        streams::Rows,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
