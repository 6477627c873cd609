//! Similarity of two top-k lists for each user: the survey's equations 26 to 28.

use super::Result;
use super::arrays::Matrix;
use super::cpu::Cpu;

/// The order of each user's results.
pub const MEASURES: [&str; 4] = ["rbo", "rbo_normalized", "jaccard", "top_output"];

/// Ids below this index a table directly. A row with larger ones is renumbered first.
const DIRECT: i64 = 1 << 22;

/// Compare lists row by row. -1 marks an empty place, and an empty list agrees with nothing.
pub fn compare_lists<T: Copy + Into<i64> + Sync>(
    cpu: &Cpu,
    clean: Matrix<T>,
    perturbed: Matrix<T>,
    p: f64,
) -> Result<Vec<[f64; 4]>> {
    let shapes = ((clean.rows, clean.columns), (perturbed.rows, perturbed.columns));
    require!(shapes.0 == shapes.1, "the lists have different shapes: {shapes:?}");
    require!((1..1 << 24).contains(&clean.columns), "lists must have 1 to 2^24 places");
    require!(p > 0.0 && p < 1.0, "p must lie strictly between 0 and 1, not {p}");
    let weights = Weights::new(clean.columns, p);
    cpu.rows(clean.rows, 2048, Marks::default, |marks, row| {
        vectorised!(cpu, {
            let (a, b) = (clean.row(row), perturbed.row(row));
            let (low, high) = range(b, range(a, (0, 0)));
            require!(low >= -1, "row {row} holds {low}; ids are at least 0, and -1 is padding");
            let found = if high < DIRECT {
                marks.compare(a, b, high, &weights)
            } else {
                let [a, b] = renumber(a, b);
                marks.compare(&a, &b, 2 * a.len() as i64, &weights)
            };
            require!(found.is_some(), "a list in row {row} holds the same item twice");
            Ok(found.unwrap_or_default())
        })
    })
}

#[inline(always)]
fn range<T: Copy + Into<i64>>(ids: &[T], start: (i64, i64)) -> (i64, i64) {
    ids.iter().fold(start, |(low, high), &id| (low.min(id.into()), high.max(id.into())))
}

fn renumber<T: Copy + Into<i64>>(a: &[T], b: &[T]) -> [Vec<i64>; 2] {
    let mut known: Vec<i64> = a.iter().chain(b).map(|&id| id.into()).chain([-1]).collect();
    known.sort_unstable();
    known.dedup();
    let number = |&id: &T| known.partition_point(|&other| other < id.into()) as i64 - 1;
    [a, b].map(|list| list.iter().map(number).collect())
}

struct Weights {
    /// What a shared item adds to RBO, by the later of its two ranks; 0 at rank `k`.
    shared: Vec<f64>,
    /// The RBO of a list against itself, by its length.
    ceiling: Vec<f64>,
}

impl Weights {
    fn new(k: usize, p: f64) -> Self {
        let mut shared = vec![0.0; k + 1];
        for rank in (0..k).rev() {
            shared[rank] = shared[rank + 1] + (1.0 - p) * p.powi(rank as i32) / (rank + 1) as f64;
        }
        let mut ceiling = vec![0.0; k + 1];
        for rank in 0..k {
            ceiling[rank + 1] = ceiling[rank] + shared[rank];
        }
        Self { shared, ceiling }
    }
}

/// For each id, where it was last seen. A row owns the marks from `base` to `base + k`, so the
/// table needs no clearing between rows, and the loops need no branch that depends on the data.
#[derive(Default)]
struct Marks {
    table: Vec<u32>,
    base: u32,
}

impl Marks {
    /// `None` if a list repeats an item.
    #[inline(always)]
    fn compare<T: Copy + Into<i64>>(
        &mut self,
        a: &[T],
        b: &[T],
        highest: i64,
        weights: &Weights,
    ) -> Option<[f64; 4]> {
        let k = a.len() as u32;
        if self.table.len() < highest as usize + 1 || self.base > u32::MAX - 3 * (k + 1) {
            (self.table, self.base) = (vec![0; (highest as usize + 1).next_power_of_two()], 0);
        }
        self.base += k + 1;
        let (base, table) = (self.base, &mut self.table[..]);

        let (mut repeated, mut padding) = (false, [0, 0]);
        for (rank, &id) in (0..).zip(a) {
            match table.get_mut(id.into() as usize) {
                Some(mark) => repeated |= std::mem::replace(mark, base + rank) >= base,
                None => padding[0] += 1,
            }
        }
        let top = table.get(b[0].into() as usize).is_some_and(|&mark| mark >= base);
        let (mut rbo, mut shared) = (0.0, 0_u32);
        for (rank, &id) in (0..).zip(b) {
            let Some(mark) = table.get_mut(id.into() as usize) else {
                padding[1] += 1;
                continue;
            };
            let other = std::mem::replace(mark, base + k).wrapping_sub(base);
            repeated |= other == k;
            shared += u32::from(other < k);
            rbo += weights.shared[other.max(rank).min(k) as usize];
        }
        let [first, second] = padding.map(|empty: u32| k - empty);
        let ceiling = weights.ceiling[first.max(second).max(1) as usize];
        let jaccard = f64::from(shared) / f64::from((first + second - shared).max(1));
        (!repeated).then_some([rbo, rbo / ceiling, jaccard, f64::from(top)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(a: [i64; 3], b: [i64; 3]) -> Result<[f64; 4]> {
        let (a, b) = (Matrix::new(&a, 1, 3)?, Matrix::new(&b, 1, 3)?);
        Ok(compare_lists(&Cpu::new(1, true)?, a, b, 0.5)?[0])
    }

    #[test]
    fn equal_lists_give_one_minus_p_to_the_k() {
        let [rbo, rest @ ..] = compare([4, 0, 9], [4, 0, 9]).unwrap();
        assert!((rbo - 0.875).abs() < 1e-15);
        assert_eq!(rest, [1.0; 3]);
    }

    #[test]
    fn huge_ids_behave_like_small_ones() {
        let huge = i64::MAX;
        assert_eq!(compare([huge, 1, -1], [1, 7, huge]), compare([5, 1, -1], [1, 7, 5]));
    }

    #[test]
    fn repeats_and_negative_ids_are_refused() {
        assert!(compare([1, 1, 2], [1, 2, 3]).is_err());
        assert!(compare([1, 2, 3], [7, 2, 7]).is_err());
        assert!(compare([1, 2, 3], [1, 2, -2]).is_err());
    }

    #[test]
    fn marks_survive_the_end_of_their_range() {
        let weights = Weights::new(2, 0.9);
        let mut marks = Marks { table: vec![0; 4], base: u32::MAX - 20 };
        for _ in 0..20 {
            assert_eq!(marks.compare(&[1, 2], &[3, 1], 3, &weights).unwrap()[2], 1.0 / 3.0);
        }
    }
}
