//! Sparse and tensor primitives of llmrec.
//!
//! [`kernels`] is plain Rust over slices. The `python` feature adds the module `llmrec._core`.

#[cfg(feature = "python")]
mod bindings;
pub mod kernels;
