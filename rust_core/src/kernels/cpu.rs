//! The threads and vector instructions that kernels run on.

use pulp::Arch;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Invalid, Result};

pub struct Cpu {
    arch: Arch,
    /// Absent for one thread: work then stays on the caller's.
    pool: Option<ThreadPool>,
}

impl Cpu {
    /// Zero threads means `RAYON_NUM_THREADS`, or else one for each core.
    pub fn new(threads: usize, simd: bool) -> Result<Self> {
        require!(threads <= 4096, "threads must be at most 4096, not {threads}");
        let pool = (threads != 1)
            .then(|| ThreadPoolBuilder::new().num_threads(threads).build())
            .transpose()
            .map_err(|error| Invalid(format!("cannot start {threads} threads: {error}")))?
            .filter(|pool| pool.current_num_threads() > 1);
        let arch = if simd { Arch::new() } else { Arch::Scalar };
        Ok(Self { arch, pool })
    }

    /// See `vectorised!`. The `FnOnce` bound keeps a shim, which is not inlined, out of the call.
    #[inline(always)]
    pub fn dispatch<R>(&self, work: impl FnOnce() -> R) -> R {
        self.arch.dispatch(work)
    }

    pub fn simd(&self) -> bool {
        !matches!(self.arch, Arch::Scalar)
    }

    /// Whether there are 32 registers of 512 bits.
    pub fn wide(&self) -> bool {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if matches!(self.arch, Arch::V4(_)) {
            return true;
        }
        false
    }

    pub fn threads(&self) -> usize {
        self.pool.as_ref().map_or(1, ThreadPool::current_num_threads)
    }

    /// Into how many parts to cut `work` arithmetic steps. Waking a thread costs more than a
    /// small job takes.
    pub fn parts(&self, work: usize) -> usize {
        (work >> 18).clamp(1, self.threads())
    }

    /// Run every job, with a scratch value that consecutive jobs share. The error, if any, is
    /// that of the first job that fails.
    pub fn each<J: Send, S>(
        &self,
        jobs: impl Iterator<Item = J>,
        scratch: impl Fn() -> S + Sync + Send,
        work: impl Fn(&mut S, J) -> Result<()> + Sync + Send,
    ) -> Result<()> {
        let jobs: Vec<J> = jobs.collect();
        match &self.pool {
            Some(pool) if jobs.len() > 1 => pool.install(|| {
                let done = jobs.into_par_iter().map_init(scratch, work);
                done.find_first(Result::is_err).unwrap_or(Ok(()))
            }),
            _ => {
                let mut scratch = scratch();
                jobs.into_iter().try_for_each(|job| work(&mut scratch, job))
            }
        }
    }

    /// One value for each of `rows` rows, computed `chunk` rows to a job.
    pub fn rows<T: Send + Clone + Default, S>(
        &self,
        rows: usize,
        chunk: usize,
        scratch: impl Fn() -> S + Sync + Send,
        work: impl Fn(&mut S, usize) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        let mut values = vec![T::default(); rows];
        self.each(values.chunks_mut(chunk).enumerate(), scratch, |scratch, (job, values)| {
            for (offset, value) in values.iter_mut().enumerate() {
                *value = work(scratch, job * chunk + offset)?;
            }
            Ok(())
        })?;
        Ok(values)
    }
}

/// Start loading a row that is about to be used. Large tables do not fit in the cache, and their
/// rows are visited in an order that the processor cannot guess.
#[inline(always)]
pub fn prefetch(row: &[f32]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        for line in row.chunks(16) {
            sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.as_ptr().cast());
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = row;
}

/// One thread without vector instructions, and three threads with them.
#[cfg(test)]
pub fn extremes() -> [Cpu; 2] {
    [Cpu::new(1, false).unwrap(), Cpu::new(3, true).unwrap()]
}
