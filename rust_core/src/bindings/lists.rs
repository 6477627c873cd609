//! Making, scoring and comparing top-k lists.

use num_traits::Float;
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::convert::{Sparse, matrix, named};
use super::runtime::run;
use crate::kernels::{self, compare, ranking};

/// An array in either of two widths, so that neither is copied.
#[derive(FromPyObject)]
pub enum Either<'py, A: Element, B: Element> {
    Narrow(PyReadonlyArray2<'py, A>),
    Wide(PyReadonlyArray2<'py, B>),
}

#[pyfunction]
pub fn top_k<'py>(
    users: Either<'py, f32, f64>,
    items: &Bound<'py, PyAny>,
    k: usize,
    exclude: Option<Sparse>,
) -> PyResult<Bound<'py, PyTuple>> {
    fn typed<'py, T: Element + Float>(
        users: PyReadonlyArray2<'py, T>,
        items: PyReadonlyArray2<'py, T>,
        k: usize,
        exclude: Option<Sparse>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, users, items) = (users.py(), matrix(&users)?, matrix(&items)?);
        let exclude = exclude.as_ref().map(Sparse::pattern).transpose()?;
        let (ids, scores) = run(py, |cpu| kernels::top_k::top_k(cpu, users, items, k, exclude))?;
        let shape = [users.rows, k];
        (ids.into_pyarray(py).reshape(shape)?, scores.into_pyarray(py).reshape(shape)?)
            .into_pyobject(py)
    }
    match users {
        Either::Narrow(users) => typed(users, items.extract()?, k, exclude),
        Either::Wide(users) => typed(users, items.extract()?, k, exclude),
    }
}

#[pyfunction]
pub fn compare_lists<'py>(
    clean: Either<'py, i32, i64>,
    perturbed: &Bound<'py, PyAny>,
    p: f64,
) -> PyResult<Bound<'py, PyDict>> {
    fn typed<'py, T: Element + Copy + Into<i64>>(
        clean: PyReadonlyArray2<'py, T>,
        perturbed: PyReadonlyArray2<'py, T>,
        p: f64,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, clean, perturbed) = (clean.py(), matrix(&clean)?, matrix(&perturbed)?);
        let found = run(py, |cpu| compare::compare_lists(cpu, clean, perturbed, p))?;
        named(py, compare::MEASURES, found)
    }
    match clean {
        Either::Narrow(clean) => typed(clean, perturbed.extract()?, p),
        Either::Wide(clean) => typed(clean, perturbed.extract()?, p),
    }
}

#[pyfunction]
pub fn ranking_metrics<'py>(
    lists: Either<'py, i32, i64>,
    relevant: Sparse,
    k: usize,
) -> PyResult<Bound<'py, PyDict>> {
    fn typed<'py, T: Element + Copy + Into<i64>>(
        lists: PyReadonlyArray2<'py, T>,
        relevant: Sparse,
        k: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, lists, relevant) = (lists.py(), matrix(&lists)?, relevant.pattern()?);
        let found = run(py, |cpu| ranking::ranking_metrics(cpu, lists, relevant, k))?;
        named(py, ranking::MEASURES, found)
    }
    match lists {
        Either::Narrow(lists) => typed(lists, relevant, k),
        Either::Wide(lists) => typed(lists, relevant, k),
    }
}
