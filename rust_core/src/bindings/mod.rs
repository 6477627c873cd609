//! The module `llmrec._core`. Each function borrows its arrays, releases the GIL for the kernel,
//! and turns bad input into `ValueError`. Callers use the wrappers in `llmrec.core`.

mod attention;
mod convert;
mod fm;
mod lists;
mod profiles;
mod runtime;
mod training;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::attention::{attend, attend_backward};
    #[pymodule_export]
    use super::fm::{certify_fm, worst_flips};
    #[pymodule_export]
    use super::lists::{compare_lists, ranking_metrics, top_k};
    #[pymodule_export]
    use super::profiles::{degree_features, degsim, pair_lifts, peers, profile_features};
    #[pymodule_export]
    use super::runtime::{configuration, configure};
    #[pymodule_export]
    use super::training::{
        Sampler, adam_rows, candidate_scores, pick, triple_backward, triple_products,
    };
}
