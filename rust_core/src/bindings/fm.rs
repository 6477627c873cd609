//! Certifying a factorization machine.

use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::convert::{Sparse, matrix};
use super::runtime::run;
use crate::kernels::Result;
use crate::kernels::cpu::Cpu;
use crate::kernels::fm::{Machine, Method, Problem};

/// w0, w, V, X, each feature's field, whether fields are replaced, and the budget.
#[derive(FromPyObject)]
pub struct Posed<'py>(
    f64,
    PyReadonlyArray1<'py, f64>,
    PyReadonlyArray2<'py, f64>,
    Sparse<'py>,
    PyReadonlyArray1<'py, i64>,
    bool,
    usize,
);

impl Posed<'_> {
    /// The work's result, and the shape of its flips.
    fn solve<T: Send>(
        &self,
        work: impl FnOnce(&Cpu, &Problem) -> Result<T> + Send,
    ) -> PyResult<(T, [usize; 2])> {
        let &Self(bias, ref linear, ref factors, ref instances, ref fields, replaces, budget) =
            self;
        let (py, linear, factors) = (linear.py(), linear.as_slice()?, matrix(factors)?);
        let (instances, fields) = (instances.pattern()?, fields.as_slice()?);
        run(py, |cpu| {
            let machine = Machine::new(cpu, bias, linear, factors)?;
            let problem = Problem::new(machine, instances, fields, replaces, budget)?;
            Ok((work(cpu, &problem)?, [instances.rows(), problem.width()]))
        })
    }
}

#[pyfunction]
pub fn certify_fm<'py>(
    py: Python<'py>,
    problem: Posed,
    method: &str,
    nodes: usize,
) -> PyResult<Bound<'py, PyTuple>> {
    let method = match method {
        "greedy" => Method::Greedy,
        "bound" => Method::Bound,
        "exact" => Method::Exact,
        _ => return Err(PyValueError::new_err("method must be 'greedy', 'bound' or 'exact'")),
    };
    let cap = problem.6 as i64;
    let (found, shape) = problem.solve(|cpu, problem| problem.certify(cpu, method, nodes, cap))?;
    let flips = found.flips.into_pyarray(py).reshape(shape)?;
    let (radius, scores) = (found.radius.into_pyarray(py), found.scores.into_pyarray(py));
    (found.status.into_pyarray(py), flips, radius, scores).into_pyobject(py)
}

#[pyfunction]
pub fn worst_flips<'py>(
    py: Python<'py>,
    problem: Posed,
    upward: PyReadonlyArray1<bool>,
    nodes: usize,
) -> PyResult<Bound<'py, PyArray2<i64>>> {
    let upward = upward.as_slice()?;
    let (flips, shape) = problem.solve(|cpu, problem| problem.worst(cpu, upward, nodes))?;
    flips.into_pyarray(py).reshape(shape)
}
