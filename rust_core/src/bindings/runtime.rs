//! The threads and vector instructions that this process's calls share.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;

use crate::kernels::Result;
use crate::kernels::cpu::Cpu;

/// The settings, and the process that started their threads.
static SHARED: Mutex<Option<(u32, Arc<Cpu>)>> = Mutex::new(None);

/// The shared settings, replaced first if `wanted` is given.
fn shared(wanted: Option<(usize, bool)>) -> Result<Arc<Cpu>> {
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    let (threads, simd) = match (&*shared, wanted) {
        (_, Some(wanted)) => wanted,
        (Some((owner, cpu)), None) if *owner == process => return Ok(cpu.clone()),
        (Some((_, cpu)), None) => (cpu.threads(), cpu.simd()),
        (None, None) => (0, true),
    };
    let cpu = Arc::new(Cpu::new(threads, simd)?);
    let old = shared.replace((process, cpu.clone()));
    // A forked child has the pool but not its threads, and must not signal them.
    std::mem::forget(old.filter(|(owner, _)| *owner != process));
    Ok(cpu)
}

/// Run a kernel without the GIL.
pub fn run<T: Send>(py: Python, kernel: impl FnOnce(&Cpu) -> Result<T> + Send) -> PyResult<T> {
    let cpu = shared(None)?;
    Ok(py.detach(|| kernel(&cpu))?)
}

#[pyfunction]
pub fn configure(threads: usize, simd: bool) -> PyResult<()> {
    shared(Some((threads, simd)))?;
    Ok(())
}

#[pyfunction]
pub fn configuration() -> PyResult<(usize, bool)> {
    let cpu = shared(None)?;
    Ok((cpu.threads(), cpu.simd()))
}
