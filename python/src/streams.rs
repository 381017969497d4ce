//! Tables to and from Python, through the Arrow C stream interface. This is the only `unsafe` code of the crate.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatchIterator, RecordBatchReader};
use pregolya::{Frame, OutputFormat, Table};
use pregolya_io::Output;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::exception;

const CAPSULE: &CStr = c"arrow_array_stream";

/// All the batches of anything that has `__arrow_c_stream__`. They are shared, not copied.
pub fn frame_of(table: &Bound<'_, PyAny>) -> PyResult<Frame> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(CAPSULE))?;
    // SAFETY: by the interface, a capsule of this name holds a valid stream, which its consumer may move out. The capsule
    // is alive, and no one else has it.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    let read = table.py().detach(|| {
        let reader = RecordBatchStreamReader::try_new(stream)?;
        let schema = reader.schema();
        reader.collect::<Result<Vec<_>, _>>().map(|batches| Frame::new(schema, &batches))
    });
    read.map_err(|error| PyValueError::new_err(format!("the table cannot be read: {error}")))
}

/// The rows of a result.
#[pyclass(frozen, module = "pregolya._native")]
pub struct Rows(pub pregolya::command::Rows);

#[pymethods]
impl Rows {
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let (schema, batches) = &self.0;
        let reader = RecordBatchIterator::new(batches.clone().into_iter().map(Ok), Arc::clone(schema));
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), CAPSULE)
    }

    fn write(&self, py: Python<'_>, path: PathBuf, format: Option<&str>) -> PyResult<()> {
        let format = format.map(|name| <OutputFormat as clap::ValueEnum>::from_str(name, true)).transpose();
        let (format, (schema, batches)) = (format.map_err(PyValueError::new_err)?, &self.0);
        let written =
            py.detach(|| Output::of_table(&Table::of_record_batches(schema, batches), &path, format)?.commit());
        written.map_err(|error| exception(&error.into()))
    }
}
