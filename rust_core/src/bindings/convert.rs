//! Between NumPy arrays and the kernels' views.

use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::kernels::Invalid;
use crate::kernels::arrays::{Matrix, Pattern};
use crate::kernels::cpu::Columns;

impl From<Invalid> for PyErr {
    fn from(Invalid(message): Invalid) -> Self {
        PyValueError::new_err(message)
    }
}

pub fn matrix<'a, T: Element>(array: &'a PyReadonlyArray2<T>) -> PyResult<Matrix<'a, T>> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the array must be contiguous, in row order"));
    }
    Ok(Matrix::new(array.as_slice()?, array.shape()[0], array.shape()[1])?)
}

/// Row pointers, column indices and the number of columns.
#[derive(FromPyObject)]
pub struct Sparse<'py>(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i32>, usize);

impl Sparse<'_> {
    pub fn pattern(&self) -> PyResult<Pattern<'_>> {
        let (starts, indices, columns) = (self.0.as_slice()?, self.1.as_slice()?, self.2);
        Ok(self.0.py().detach(|| Pattern::new(starts, indices, columns))?)
    }
}

/// A dictionary with one array for each name.
pub fn named<'py, const N: usize>(
    py: Python<'py>,
    names: [&str; N],
    values: Columns<N>,
) -> PyResult<Bound<'py, PyDict>> {
    let columns = PyDict::new(py);
    for (name, column) in names.into_iter().zip(values) {
        columns.set_item(name, column.into_pyarray(py))?;
    }
    Ok(columns)
}
