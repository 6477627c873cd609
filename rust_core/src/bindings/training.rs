//! What a training step needs: samples, products with their adjoint, and the optimiser.

use numpy::prelude::*;
use numpy::{
    PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2,
};
use pyo3::prelude::*;

use super::convert::{Sparse, matrix};
use super::runtime::run;
use crate::kernels::triples::{Gradient, PRODUCTS, Triples};
use crate::kernels::{Invalid, adam, candidates, sampler};

#[pyclass(frozen, module = "llmrec._core")]
pub struct Sampler(sampler::Sampler);

#[pymethods]
impl Sampler {
    #[new]
    fn new(py: Python, seen: Sparse) -> PyResult<Self> {
        let seen = seen.pattern()?;
        Ok(Self(py.detach(|| sampler::Sampler::new(seen))))
    }

    fn negatives<'py>(
        &self,
        users: PyReadonlyArray1<'py, i64>,
        seed: u64,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let (py, users) = (users.py(), users.as_slice()?);
        Ok(run(py, |cpu| self.0.negatives(cpu, users, seed))?.into_pyarray(py))
    }

    fn positives<'py>(
        &self,
        users: PyReadonlyArray1<'py, i64>,
        k: usize,
        seed: u64,
    ) -> PyResult<Bound<'py, PyArray2<i64>>> {
        let (py, users) = (users.py(), users.as_slice()?);
        let entries = run(py, |cpu| self.0.positives(cpu, users, k, seed))?;
        entries.into_pyarray(py).reshape([users.len(), k])
    }
}

/// The user table and the item table; then users, positives and negatives.
#[derive(FromPyObject)]
pub struct Gather<'py>(
    PyReadonlyArray2<'py, f32>,
    PyReadonlyArray2<'py, f32>,
    PyReadonlyArray1<'py, i64>,
    PyReadonlyArray1<'py, i64>,
    PyReadonlyArray1<'py, i64>,
);

impl Gather<'_> {
    fn triples(&self) -> PyResult<Triples<'_>> {
        let indices = [self.2.as_slice()?, self.3.as_slice()?, self.4.as_slice()?];
        Ok(Triples::new(matrix(&self.0)?, matrix(&self.1)?, indices)?)
    }
}

fn writable<'a>(array: &'a mut PyReadwriteArray2<f32>) -> PyResult<&'a mut [f32]> {
    matrix(array)?;
    Ok(array.as_slice_mut()?)
}

/// A table's gradient and its flags.
#[derive(FromPyObject)]
pub struct Sink<'py>(PyReadwriteArray2<'py, f32>, PyReadwriteArray1<'py, bool>);

impl Sink<'_> {
    fn gradient(&mut self) -> PyResult<Gradient<'_>> {
        Ok(Gradient { values: writable(&mut self.0)?, touched: self.1.as_slice_mut()? })
    }
}

#[pyfunction]
pub fn triple_products<'py>(
    py: Python<'py>,
    gather: Gather,
) -> PyResult<[Bound<'py, PyArray1<f32>>; PRODUCTS]> {
    let triples = gather.triples()?;
    Ok(run(py, |cpu| triples.products(cpu))?.map(|product| product.into_pyarray(py)))
}

#[pyfunction]
pub fn triple_backward(
    py: Python,
    gather: Gather,
    upstream: Vec<PyReadonlyArray1<f32>>,
    mut users: Sink,
    mut items: Sink,
) -> PyResult<()> {
    let runs = upstream.iter().map(|run| run.as_slice()).collect::<Result<Vec<_>, _>>()?;
    let runs = runs.try_into().map_err(|_| Invalid(format!("give {PRODUCTS} gradients")))?;
    let (triples, users, items) = (gather.triples()?, users.gradient()?, items.gradient()?);
    run(py, |cpu| triples.backward(cpu, runs, users, items))
}

#[pyfunction]
pub fn candidate_scores<'py>(
    user_table: PyReadonlyArray2<'py, f32>,
    item_table: PyReadonlyArray2<'py, f32>,
    users: PyReadonlyArray1<'py, i64>,
    items: PyReadonlyArray2<'py, i64>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (py, tables) = (users.py(), [matrix(&user_table)?, matrix(&item_table)?]);
    let (users, items) = (users.as_slice()?, matrix(&items)?);
    let scores = run(py, |cpu| candidates::candidate_scores(cpu, tables, users, items))?;
    scores.into_pyarray(py).reshape([items.rows, items.columns])
}

#[pyfunction]
pub fn pick<'py>(
    weights: PyReadonlyArray2<'py, f32>,
    lots: PyReadonlyArray1<'py, f32>,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let (py, weights, lots) = (lots.py(), matrix(&weights)?, lots.as_slice()?);
    Ok(run(py, |_| sampler::pick(weights, lots))?.into_pyarray(py))
}

#[pyfunction]
pub fn adam_rows(
    mut table: PyReadwriteArray2<f32>,
    mut gradient: Sink,
    mut moments: PyReadwriteArray2<f32>,
    rate: f32,
    betas: (f32, f32),
    epsilon: f32,
) -> PyResult<()> {
    let (py, step) = (table.py(), adam::Step { rate, betas, epsilon });
    let (table, moments) = (writable(&mut table)?, writable(&mut moments)?);
    let gradient = gradient.gradient()?;
    run(py, |cpu| adam::adam_rows(cpu, table, gradient, moments, step))
}
