//! Kernels take slices and return [`Result`]. They never panic on bad input, and their results
//! depend on neither the number of threads nor the vector instructions in use.

/// Return an [`Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::kernels::Invalid(format!($($message)+)));
        }
    };
}

/// Compile a block once for each instruction set, and run the version that `$cpu` supports.
/// Only code that is inlined into the block benefits.
macro_rules! vectorised {
    ($cpu:expr, $body:expr) => {
        $cpu.dispatch(
            #[inline(always)]
            || $body,
        )
    };
}

/// `vectorised!`, and compiled again for the default vector length, at which loops unroll fully.
macro_rules! vectorised_rows {
    ($cpu:expr, $dim:ident, $body:expr) => {
        if $dim == 64 {
            vectorised!($cpu, {
                let $dim = 64;
                $body
            })
        } else {
            vectorised!($cpu, $body)
        }
    };
}

pub mod adam;
pub mod arrays;
pub mod attention;
pub mod candidates;
pub mod compare;
pub mod cpu;
pub mod degsim;
pub mod fm;
mod lanes;
pub mod overlaps;
pub mod profile;
pub mod ranking;
pub mod sampler;
mod tiles;
pub mod top_k;
pub mod triples;

/// Bad input, described for the caller.
#[derive(Debug, PartialEq)]
pub struct Invalid(pub String);

pub type Result<T> = std::result::Result<T, Invalid>;

/// Settings under which property tests are quick and repeatable.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
