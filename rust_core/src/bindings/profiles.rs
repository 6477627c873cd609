//! Features of users' rating profiles.

use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::convert::{Sparse, named};
use super::runtime::run;
use crate::kernels::arrays::Ratings;
use crate::kernels::{self, overlaps, profile};

#[pyfunction]
pub fn profile_features<'py>(
    py: Python<'py>,
    pattern: Sparse,
    values: PyReadonlyArray1<f64>,
) -> PyResult<Bound<'py, PyDict>> {
    let (pattern, values) = (pattern.pattern()?, values.as_slice()?);
    let found = run(py, |cpu| profile::profile_features(cpu, Ratings::new(pattern, values)?))?;
    named(py, profile::FEATURES, found)
}

#[pyfunction]
pub fn degree_features<'py>(
    py: Python<'py>,
    pattern: Sparse,
    values: PyReadonlyArray1<f64>,
) -> PyResult<Bound<'py, PyDict>> {
    let (pattern, values) = (pattern.pattern()?, values.as_slice()?);
    let found = run(py, |cpu| profile::degree_features(cpu, Ratings::new(pattern, values)?))?;
    named(py, profile::DEGREES, found)
}

#[pyfunction]
pub fn degsim<'py>(
    py: Python<'py>,
    pattern: Sparse,
    values: PyReadonlyArray1<f64>,
    neighbors: usize,
    min_overlap: usize,
    full_overlap: usize,
    cosine: bool,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (pattern, values) = (pattern.pattern()?, values.as_slice()?);
    let similarity = kernels::degsim::Similarity { cosine, min_overlap, full_overlap };
    let found = run(py, |cpu| {
        kernels::degsim::degsim(cpu, Ratings::new(pattern, values)?, neighbors, similarity)
    })?;
    Ok(found.into_pyarray(py))
}

#[pyfunction]
pub fn peers<'py>(
    py: Python<'py>,
    pattern: Sparse,
    weights: PyReadonlyArray1<f64>,
    counted: usize,
    k: usize,
) -> PyResult<Bound<'py, PyTuple>> {
    let (pattern, weights) = (pattern.pattern()?, weights.as_slice()?);
    let (ids, shared) = run(py, |cpu| overlaps::peers(cpu, pattern, weights, counted, k))?;
    let shape = [pattern.rows(), k];
    (ids.into_pyarray(py).reshape(shape)?, shared.into_pyarray(py).reshape(shape)?)
        .into_pyobject(py)
}

#[pyfunction]
pub fn pair_lifts<'py>(
    py: Python<'py>,
    pattern: Sparse,
    counted: usize,
    tight: f64,
) -> PyResult<Bound<'py, PyDict>> {
    let pattern = pattern.pattern()?;
    let found = run(py, |cpu| overlaps::pair_lifts(cpu, pattern, counted, tight))?;
    named(py, overlaps::LIFTS, found)
}
