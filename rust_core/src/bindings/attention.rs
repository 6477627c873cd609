//! Attention over windows of uneven length, with its adjoint.

use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::convert::matrix;
use super::runtime::run;
use crate::kernels::attention::Attention;

/// The tokens, the starts of their windows, the number of heads, and whether it is causal.
#[derive(FromPyObject)]
pub struct Tokens<'py>(PyReadonlyArray2<'py, f32>, PyReadonlyArray1<'py, i64>, usize, bool);

impl Tokens<'_> {
    fn attention(&self) -> PyResult<Attention<'_>> {
        Ok(Attention::new(matrix(&self.0)?, self.1.as_slice()?, self.2, self.3)?)
    }
}

#[pyfunction]
pub fn attend<'py>(py: Python<'py>, tokens: Tokens) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let attention = tokens.attention()?;
    let mixed = run(py, |cpu| attention.forward(cpu))?;
    mixed.into_pyarray(py).reshape([tokens.0.shape()[0], attention.dim()])
}

#[pyfunction]
pub fn attend_backward<'py>(
    py: Python<'py>,
    tokens: Tokens,
    upstream: PyReadonlyArray2<f32>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (attention, upstream) = (tokens.attention()?, matrix(&upstream)?);
    let gradient = run(py, |cpu| attention.backward(cpu, upstream))?;
    gradient.into_pyarray(py).reshape([upstream.rows, 3 * upstream.columns])
}
