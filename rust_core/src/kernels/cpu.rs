//! The threads and vector instructions that kernels run on.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pulp::Arch;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Invalid, Result};

pub struct Cpu {
    arch: Arch,
    /// The threads beside the caller's, if any.
    pool: Option<ThreadPool>,
}

impl Cpu {
    /// Zero threads means `RAYON_NUM_THREADS`, or else one for each core.
    pub fn new(threads: usize, simd: bool) -> Result<Self> {
        require!(threads <= 4096, "threads must be at most 4096, not {threads}");
        let pool = |threads: usize| {
            let started = ThreadPoolBuilder::new().num_threads(threads).build();
            started.map_err(|error| Invalid(format!("cannot start {threads} threads: {error}")))
        };
        let threads = if threads == 0 { pool(0)?.current_num_threads() } else { threads };
        let pool = (threads > 1).then(|| pool(threads - 1)).transpose()?;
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
        self.pool.as_ref().map_or(1, |pool| pool.current_num_threads() + 1)
    }

    /// Into how many parts to cut `work` arithmetic steps. Waking a thread costs more than a
    /// small job takes.
    pub fn parts(&self, work: usize) -> usize {
        (work >> 16).clamp(1, self.threads())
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
        let helpers = jobs.len().min(self.threads()).saturating_sub(1);
        let (queue, failures) = (Mutex::new(jobs.into_iter().enumerate()), Mutex::new(vec![]));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let serve = || {
            let mut scratch = scratch();
            while let Some((number, job)) = next() {
                if let Err(error) = work(&mut scratch, job) {
                    failures.lock().unwrap_or_else(PoisonError::into_inner).push((number, error));
                    while next().is_some() {}
                }
            }
        };
        match &self.pool {
            Some(pool) if helpers > 0 => share(pool, helpers, serve),
            _ => serve(),
        }
        let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
        failures.into_iter().min_by_key(|failure| failure.0).map_or(Ok(()), |first| Err(first.1))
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

    /// `rows` for `N` numbers to a row, as one run for each.
    pub fn columns<const N: usize, S>(
        &self,
        rows: usize,
        chunk: usize,
        scratch: impl Fn() -> S + Sync + Send,
        work: impl Fn(&mut S, usize) -> Result<[f64; N]> + Sync + Send,
    ) -> Result<Columns<N>> {
        let mut columns = [(); N].map(|()| vec![0.0; rows]);
        self.each(in_step(&mut columns, chunk), scratch, |scratch, (first, mut runs)| {
            for offset in 0..runs[0].len() {
                let values = work(scratch, first + offset)?;
                runs.iter_mut().zip(values).for_each(|(run, value)| run[offset] = value);
            }
            Ok(())
        })?;
        Ok(columns)
    }
}

pub type Columns<const N: usize> = [Vec<f64>; N];

/// Runs of one length, cut at the same places: where each piece starts, and its part of each run.
pub fn in_step<T, const N: usize>(
    runs: &mut [Vec<T>; N],
    chunk: usize,
) -> impl Iterator<Item = (usize, [&mut [T]; N])> {
    let starts = (0..runs[0].len()).step_by(chunk);
    let mut runs = runs.each_mut().map(|run| run.chunks_mut(chunk));
    starts.map(move |first| (first, runs.each_mut().map(|run| run.next().unwrap_or_default())))
}

/// Run `serve` here and on so many of the pool's threads.
///
/// A training step makes several short calls, and waking a thread takes as long as one of them.
/// So both sides stay awake for a moment: the caller for the helpers, and they for the next call.
fn share(pool: &ThreadPool, helpers: usize, serve: impl Fn() + Sync) {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let (call, busy) = (CALLS.fetch_add(1, Ordering::Relaxed) + 1, AtomicUsize::new(helpers));
    pool.in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                serve();
                rayon::spawn(move || linger(|| CALLS.load(Ordering::Relaxed) != call));
                busy.fetch_sub(1, Ordering::Relaxed);
            });
        }
        serve();
        linger(|| busy.load(Ordering::Relaxed) == 0);
    });
}

fn linger(done: impl Fn() -> bool) {
    let started = Instant::now();
    while !done() && started.elapsed() < Duration::from_micros(400) {
        std::thread::yield_now();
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
