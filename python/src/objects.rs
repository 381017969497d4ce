//! Python's objects and arrays, as the engine keeps them.

use bytemuck::Pod;
use pregolya_graph::{Graph, IdRef, IdType};
use pyo3::IntoPyObjectExt;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

const PICKLES: &str = "pregolya._pickles";

/// Any object, or none yet. It is pickled when it must leave the process.
#[derive(Default)]
pub struct Object(pub Option<Py<PyAny>>);

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pickle = |object: &Py<PyAny>| {
            Python::attach(|py| Ok(py.import(PICKLES)?.call_method1("dumps", (object,))?.extract::<PyBackedBytes>()?))
        };
        let pickled: PyResult<_> = self.0.as_ref().map(pickle).transpose();
        serializer.serialize_bytes(pickled.map_err(ser::Error::custom)?.as_deref().unwrap_or_default())
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        let load = || Python::attach(|py| py.import(PICKLES)?.call_method1("loads", (bytes,)).map(Bound::unbind));
        (!bytes.is_empty()).then(load).transpose().map(Self).map_err(de::Error::custom)
    }
}

/// A copy that NumPy can view as an array.
pub fn bytes_of<'py, T: Pod>(py: Python<'py>, items: &[T]) -> Bound<'py, PyBytes> {
    PyBytes::new(py, bytemuck::cast_slice(items))
}

/// A copy of a NumPy array of this type.
pub fn items_of<T: Element + Copy>(array: &Bound<'_, PyAny>) -> PyResult<Vec<T>> {
    PyBuffer::<T>::get(array)?.to_vec(array.py())
}

/// Whether the input had strings, even if all of them spell integers.
pub fn has_text_ids(graph: &Graph) -> bool {
    graph.edge_columns().id_type == IdType::Text
}

pub fn id_of<'py>(py: Python<'py>, id: IdRef<'_>, as_text: bool) -> PyResult<Bound<'py, PyAny>> {
    match id {
        IdRef::Integer(number) if as_text => number.to_string().into_bound_py_any(py),
        IdRef::Integer(number) => number.into_bound_py_any(py),
        IdRef::Text(text) => text.into_bound_py_any(py),
    }
}
