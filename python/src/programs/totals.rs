//! The aggregators of a Python program, by name.

use std::collections::BTreeMap;

use pregolya::{Combine, FloatSum, Max, Min, Sum};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::{Deserialize, Serialize};

use crate::objects::items_of;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Total {
    Sum(FloatSum),
    Min(Min<f64>),
    Max(Max<f64>),
    #[serde(rename = "whole sum")]
    WholeSum(Sum<i128>),
    #[serde(rename = "whole min")]
    WholeMin(Min<i64>),
    #[serde(rename = "whole max")]
    WholeMax(Max<i64>),
}

fn all<T: Combine>(parts: impl IntoIterator<Item = T>) -> T {
    parts.into_iter().fold(T::identity(), T::combined)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Totals(BTreeMap<String, Total>);

/// An aggregator's name, its rule, and an array of terms.
pub type Terms<'py> = (String, String, Bound<'py, PyAny>);

impl Totals {
    pub fn add(&mut self, (name, rule, terms): Terms<'_>) -> PyResult<()> {
        let (floats, wholes) =
            (|| items_of::<f64>(&terms).map(Vec::into_iter), || items_of::<i64>(&terms).map(Vec::into_iter));
        let total = match rule.as_str() {
            "float sum" => Total::Sum(all(floats()?.map(FloatSum::new))),
            "float min" => Total::Min(all(floats()?.map(Min))),
            "float max" => Total::Max(all(floats()?.map(Max))),
            "int sum" => Total::WholeSum(all(wholes()?.map(|term| Sum(term.into())))),
            "int min" => Total::WholeMin(all(wholes()?.map(Min))),
            "int max" => Total::WholeMax(all(wholes()?.map(Max))),
            _ => return Err(PyValueError::new_err(format!("{rule} is no rule for an aggregator"))),
        };
        self.combine(Self([(name, total)].into()));
        Ok(())
    }

    pub fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let totals = PyDict::new(py);
        for (name, &total) in &self.0 {
            let value = match total {
                Total::Sum(sum) => sum.get().into_bound_py_any(py),
                Total::Min(Min(value)) | Total::Max(Max(value)) => value.into_bound_py_any(py),
                Total::WholeSum(Sum(value)) => value.into_bound_py_any(py),
                Total::WholeMin(Min(value)) | Total::WholeMax(Max(value)) => value.into_bound_py_any(py),
            };
            totals.set_item(name, value?)?;
        }
        Ok(totals)
    }
}

impl Combine for Totals {
    fn identity() -> Self {
        Self::default()
    }

    fn combine(&mut self, other: Self) {
        for (name, theirs) in other.0 {
            let merge = |ours: &mut Total| match (ours, theirs) {
                (Total::Sum(ours), Total::Sum(theirs)) => ours.combine(theirs),
                (Total::Min(ours), Total::Min(theirs)) => ours.combine(theirs),
                (Total::Max(ours), Total::Max(theirs)) => ours.combine(theirs),
                (Total::WholeSum(ours), Total::WholeSum(theirs)) => ours.combine(theirs),
                (Total::WholeMin(ours), Total::WholeMin(theirs)) => ours.combine(theirs),
                (Total::WholeMax(ours), Total::WholeMax(theirs)) => ours.combine(theirs),
                // A name has one rule for the whole run.
                _ => {}
            };
            self.0.entry(name).and_modify(merge).or_insert(theirs);
        }
    }
}
