//! Adam on the rows of a table that a batch touched. Other rows and their moments stand still.

use super::Result;
use super::cpu::{Cpu, prefetch};
use super::triples::Gradient;

/// How many rows ahead they are requested.
const AHEAD: usize = 4;

#[derive(Clone, Copy)]
pub struct Step {
    /// The learning rate, with the bias correction of this step applied.
    pub rate: f32,
    pub betas: (f32, f32),
    pub epsilon: f32,
}

/// Update the touched rows, then clear their gradients and flags. For each row, `moments` holds
/// the first moment and then the second.
pub fn adam_rows(
    cpu: &Cpu,
    table: &mut [f32],
    gradient: Gradient,
    moments: &mut [f32],
    step: Step,
) -> Result<()> {
    let rows = gradient.touched.len();
    let dim = table.len().checked_div(rows).unwrap_or(0);
    require!(
        dim > 0
            && table.len() == rows * dim
            && gradient.values.len() == table.len()
            && moments.len() == 2 * table.len(),
        "the table, its gradient, its flags and its moments must have matching shapes"
    );
    let mut marked = Vec::new();
    vectorised!(cpu, {
        for (word, flags) in gradient.touched.chunks_mut(64).enumerate() {
            let bits = flags.iter().enumerate();
            let mut bits = bits.fold(0, |bits, (bit, &flag)| bits | u64::from(flag) << bit);
            flags.fill(false);
            while bits != 0 {
                marked.push(word * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    });

    let chunk = rows.div_ceil(cpu.parts(2 * marked.len() * dim));
    let jobs = table.chunks_mut(chunk * dim).zip(moments.chunks_mut(2 * chunk * dim));
    let jobs = jobs.zip(gradient.values.chunks_mut(chunk * dim)).enumerate();
    cpu.each(
        jobs,
        || (),
        |_, (job, ((table, moments), values))| {
            let [begin, end] =
                [job, job + 1].map(|job| marked.partition_point(|&row| row < job * chunk));
            let row = |n: usize| marked[n.min(end - 1)] - job * chunk;
            vectorised_rows!(cpu, dim, {
                for n in begin..end {
                    let (start, later) = (row(n) * dim, row(n + AHEAD) * dim);
                    prefetch(&moments[2 * later..][..2 * dim]);
                    prefetch(&table[later..][..dim]);
                    prefetch(&values[later..][..dim]);
                    let (first, second) = moments[2 * start..][..2 * dim].split_at_mut(dim);
                    update(
                        &mut table[start..][..dim],
                        &mut values[start..][..dim],
                        first,
                        second,
                        step,
                    );
                }
            });
            Ok(())
        },
    )
}

#[inline(always)]
fn update(
    row: &mut [f32],
    gradient: &mut [f32],
    first: &mut [f32],
    second: &mut [f32],
    step: Step,
) {
    for (((value, gradient), first), second) in row.iter_mut().zip(gradient).zip(first).zip(second)
    {
        let g = std::mem::take(gradient);
        *first += (g - *first) * (1.0 - step.betas.0);
        *second += (g * g - *second) * (1.0 - step.betas.1);
        *value -= step.rate * *first / (second.sqrt() + step.epsilon);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_touched_rows_move() {
        let (mut table, mut values, mut touched) = ([1.0, 1.0], [4.0, 4.0], [true, false]);
        let mut moments = [0.0; 4];
        let gradient = Gradient { values: &mut values, touched: &mut touched };
        let step = Step { rate: 0.25, betas: (0.5, 0.75), epsilon: 0.0 };
        adam_rows(&Cpu::new(1, true).unwrap(), &mut table, gradient, &mut moments, step).unwrap();
        assert_eq!((table, moments), ([0.75, 1.0], [2.0, 4.0, 0.0, 0.0]));
        assert_eq!((values[0], touched), (0.0, [false; 2]));
    }
}
