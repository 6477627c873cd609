//! Softmax attention inside windows of uneven length that lie end to end, and its adjoint.
//!
//! A token's row holds its query, key and value, each cut into equal heads. Nothing is padded, so
//! a window costs what its own length does.

use std::ops::Range;

use super::Result;
use super::arrays::Matrix;
use super::cpu::Cpu;

const LANES: usize = 8;

pub struct Attention<'a> {
    tokens: Matrix<'a, f32>,
    starts: &'a [i64],
    heads: usize,
    /// Whether a token sees only itself and those before it.
    causal: bool,
}

/// One head of one window.
#[derive(Clone, Copy)]
struct Head<'a> {
    rows: &'a [f32],
    dim: usize,
    offset: usize,
    width: usize,
}

impl<'a> Head<'a> {
    /// Where a token's query (0), key (1) or value (2) lies in `rows`.
    #[inline(always)]
    fn span(&self, token: usize, part: usize) -> Range<usize> {
        let start = (3 * token + part) * self.dim + self.offset;
        start..start + self.width
    }

    #[inline(always)]
    fn get(&self, token: usize, part: usize) -> &'a [f32] {
        &self.rows[self.span(token, part)]
    }

    #[inline(always)]
    fn scale(&self) -> f32 {
        1.0 / (self.width as f32).sqrt()
    }

    /// The token's weights on the first `weights.len()` tokens.
    #[inline(always)]
    fn weigh(&self, token: usize, weights: &mut [f32]) {
        let (query, scale) = (self.get(token, 0), self.scale());
        let mut most = f32::MIN;
        for (other, weight) in weights.iter_mut().enumerate() {
            *weight = dot(query, self.get(other, 1)) * scale;
            most = most.max(*weight);
        }
        weights.iter_mut().for_each(|weight| *weight = (*weight - most).exp());
        let share = 1.0 / weights.iter().sum::<f32>();
        weights.iter_mut().for_each(|weight| *weight *= share);
    }
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let half: [f32; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    let total = (half[0] + half[2]) + (half[1] + half[3]);
    a_rest.iter().zip(b_rest).fold(total, |total, (a, b)| total + a * b)
}

#[inline(always)]
fn add(into: &mut [f32], factor: f32, values: &[f32]) {
    let ((into, into_rest), (values, rest)) =
        (into.as_chunks_mut::<LANES>(), values.as_chunks::<LANES>());
    for (into, values) in into.iter_mut().zip(values) {
        *into = std::array::from_fn(|lane| into[lane] + factor * values[lane]);
    }
    into_rest.iter_mut().zip(rest).for_each(|(sum, value)| *sum += factor * value);
}

impl<'a> Attention<'a> {
    pub fn new(
        tokens: Matrix<'a, f32>,
        starts: &'a [i64],
        heads: usize,
        causal: bool,
    ) -> Result<Self> {
        require!(
            (1..=tokens.columns).contains(&heads) && tokens.columns.is_multiple_of(3 * heads),
            "a token must hold a query, a key and a value for each of {heads} heads"
        );
        require!(
            starts.first() == Some(&0)
                && starts.last() == Some(&(tokens.rows as i64))
                && starts.is_sorted(),
            "the starts of windows must rise from 0 to the number of tokens"
        );
        Ok(Self { tokens, starts, heads, causal })
    }

    pub fn dim(&self) -> usize {
        self.tokens.columns / 3
    }

    /// Give `work` each token of each head: the head, the window's first row, the token's place
    /// and weights, spare room as long as those, and the window's part of a result that has
    /// `columns` values for each token.
    #[inline(always)]
    fn each(
        &self,
        cpu: &Cpu,
        columns: usize,
        work: impl Fn(Head, usize, usize, &[f32], &mut [f32], &mut [f32]) + Sync + Send,
    ) -> Result<Vec<f32>> {
        let mut result = vec![0.0; self.tokens.rows * columns];
        let mut rest = result.as_mut_slice();
        let windows = self.starts.windows(2).map(|ends| {
            let (first, count) = (ends[0] as usize, (ends[1] - ends[0]) as usize);
            (first, count, rest.split_off_mut(..count * columns).unwrap_or_default())
        });
        let dim = self.dim();
        cpu.each(windows, Vec::new, |room, (first, count, own)| {
            room.resize(2 * count, 0.0);
            let (weights, spare) = room.split_at_mut(count);
            vectorised_rows!(cpu, dim, {
                let (rows, width) = (&self.tokens.values[first * 3 * dim..], dim / self.heads);
                for offset in (0..dim).step_by(width) {
                    let head = Head { rows, dim, offset, width };
                    for token in 0..count {
                        let seen = if self.causal { token + 1 } else { count };
                        head.weigh(token, &mut weights[..seen]);
                        work(head, first, token, &weights[..seen], &mut spare[..seen], own);
                    }
                }
            });
            Ok(())
        })?;
        Ok(result)
    }

    /// For each token, the weighted mean of the values that it sees, head beside head.
    pub fn forward(&self, cpu: &Cpu) -> Result<Vec<f32>> {
        self.each(
            cpu,
            self.dim(),
            #[inline(always)]
            |head, _, token, weights, _, mixed| {
                let mixed = &mut mixed[token * head.dim + head.offset..][..head.width];
                for (other, &weight) in weights.iter().enumerate() {
                    add(mixed, weight, head.get(other, 2));
                }
            },
        )
    }

    /// The gradient of the tokens, given that of `forward`'s result.
    pub fn backward(&self, cpu: &Cpu, upstream: Matrix<f32>) -> Result<Vec<f32>> {
        require!(
            (upstream.rows, upstream.columns) == (self.tokens.rows, self.dim()),
            "the gradient must have the shape of the result"
        );
        self.each(
            cpu,
            self.tokens.columns,
            #[inline(always)]
            |head, first, token, weights, gains, gradient| {
                let pull = &upstream.row(first + token)[head.offset..][..head.width];
                for (other, gain) in gains.iter_mut().enumerate() {
                    *gain = dot(pull, head.get(other, 2));
                }
                let (mean, scale) = (dot(weights, gains), head.scale());
                for (other, (&weight, &gain)) in weights.iter().zip(&*gains).enumerate() {
                    let slope = weight * (gain - mean) * scale;
                    add(&mut gradient[head.span(token, 0)], slope, head.get(other, 1));
                    add(&mut gradient[head.span(other, 1)], slope, head.get(token, 0));
                    add(&mut gradient[head.span(other, 2)], weight, pull);
                }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::cpu::extremes;

    #[test]
    fn equal_keys_average_the_values_that_a_token_may_see() {
        let rows = [1.0, 1.0, 2.0, 5.0, 1.0, 4.0, 1.0, 1.0, 9.0];
        let tokens = Matrix::new(&rows, 3, 3).unwrap();
        for cpu in extremes() {
            let mixed = |causal| Attention::new(tokens, &[0, 2, 2, 3], 1, causal)?.forward(&cpu);
            assert_eq!(mixed(true), Ok(vec![2.0, 3.0, 9.0]));
            assert_eq!(mixed(false), Ok(vec![3.0, 3.0, 9.0]));
        }
        assert!(Attention::new(tokens, &[0, 2], 1, true).is_err());
        assert!(Attention::new(tokens, &[0, 3], 2, true).is_err());
    }
}
