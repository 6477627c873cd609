//! Arithmetic on vectors in eight parts, whatever the width of the registers.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

pub const WIDTH: usize = 8;

#[derive(Clone, Copy)]
pub struct Lanes([f32; WIDTH]);

macro_rules! lanewise {
    ($operation:ident, $method:ident) => {
        impl $operation for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for lane in 0..WIDTH {
                    self.0[lane] = self.0[lane].$method(other.0[lane]);
                }
                self
            }
        }
    };
}
lanewise!(Add, add);
lanewise!(Sub, sub);
lanewise!(Mul, mul);

impl Lanes {
    pub const ZERO: Self = Self([0.0; WIDTH]);

    #[inline(always)]
    pub fn all(value: f32) -> Self {
        Self([value; WIDTH])
    }

    /// The values from `start` on, with zeros past the vector's end.
    #[inline(always)]
    pub fn read(vector: &[f32], start: usize) -> Self {
        match vector[start..].first_chunk() {
            Some(whole) => Self(*whole),
            None => Self(from_fn(|lane| *vector.get(start + lane).unwrap_or(&0.0))),
        }
    }

    #[inline(always)]
    pub fn dot(a: &[f32], b: &[f32]) -> Self {
        let mut sum = Self::ZERO;
        for start in (0..a.len()).step_by(WIDTH) {
            sum = sum + Self::read(a, start) * Self::read(b, start);
        }
        sum
    }

    /// Add to the values from `start` on, as far as the vector goes.
    #[inline(always)]
    pub fn add_to(self, vector: &mut [f32], start: usize) {
        match vector[start..].first_chunk_mut() {
            Some(whole) => *whole = (Self(*whole) + self).0,
            None => vector[start..].iter_mut().zip(self.0).for_each(|(sum, term)| *sum += term),
        }
    }
}

/// The sums of eight sets of lanes at once. Summing each where it is made stops the compiler from
/// keeping it in a vector register.
#[inline(always)]
pub fn totals(sets: &[Lanes; WIDTH]) -> [f32; WIDTH] {
    let mut sums = [0.0; WIDTH];
    for (sum, &Lanes([a, b, c, d, e, f, g, h])) in sums.iter_mut().zip(std::hint::black_box(sets)) {
        *sum = ((a + b) + (c + d)) + ((e + f) + (g + h));
    }
    sums
}

/// Write as many of the values as fit.
#[inline(always)]
pub fn store(values: [f32; WIDTH], into: &mut [f32]) {
    match into.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => into.copy_from_slice(&values[..into.len()]),
    }
}
