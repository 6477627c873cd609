//! Features of users' rating profiles.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::convert::{Sparse, named};
use super::runtime::run;
use crate::kernels::arrays::Ratings;
use crate::kernels::{self, profile};

#[pyfunction]
pub fn profile_features<'py>(
    py: Python<'py>,
    pattern: Sparse,
    values: PyReadonlyArray1<f64>,
) -> PyResult<Bound<'py, PyDict>> {
    let (pattern, values) = (pattern.pattern()?, values.as_slice()?);
    let rows = run(py, |cpu| profile::profile_features(cpu, Ratings::new(pattern, values)?))?;
    named(py, profile::FEATURES, &rows)
}

#[pyfunction]
pub fn degsim<'py>(
    py: Python<'py>,
    pattern: Sparse,
    values: PyReadonlyArray1<f64>,
    neighbors: usize,
    min_overlap: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (pattern, values) = (pattern.pattern()?, values.as_slice()?);
    let found = run(py, |cpu| {
        kernels::degsim::degsim(cpu, Ratings::new(pattern, values)?, neighbors, min_overlap)
    })?;
    Ok(found.into_pyarray(py))
}
