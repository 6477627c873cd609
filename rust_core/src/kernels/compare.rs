//! Similarity of two top-k lists for each user: the survey's equations 26 to 28.

use super::arrays::Matrix;
use super::cpu::{Columns, Cpu};
use super::{Invalid, Result};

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
) -> Result<Columns<4>> {
    let shapes = ((clean.rows, clean.columns), (perturbed.rows, perturbed.columns));
    require!(shapes.0 == shapes.1, "the lists have different shapes: {shapes:?}");
    require!((1..1 << 24).contains(&clean.columns), "lists must have 1 to 2^24 places");
    require!(p > 0.0 && p < 1.0, "p must lie strictly between 0 and 1, not {p}");
    let weights = Weights::new(clean.columns, p);
    cpu.columns(clean.rows, 2048, Marks::default, |marks, row| {
        let (a, b) = (clean.row(row), perturbed.row(row));
        let found = marks.compare(a, b, &weights).or_else(|| {
            // Either the table is too short for these ids, or the lists are bad.
            let ids = || a.iter().chain(b).map(|&id| id.into());
            let (low, high) = (ids().min()?, ids().max()?);
            if low < -1 {
                None
            } else if high < DIRECT {
                marks.reach(high as usize).compare(a, b, &weights)
            } else {
                let [a, b] = renumber(a, b);
                marks.reach(2 * a.len()).compare(&a, &b, &weights)
            }
        });
        found.ok_or_else(|| {
            Invalid(match a.iter().chain(b).map(|&id| id.into()).find(|&id| id < -1) {
                Some(id) => format!("row {row} holds {id}; ids are at least 0, and -1 is padding"),
                None => format!("a list in row {row} holds the same item twice"),
            })
        })
    })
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
    fn reach(&mut self, highest: usize) -> &mut Self {
        self.table.resize(self.table.len().max((highest + 1).next_power_of_two()), 0);
        self
    }

    /// `None` if a list repeats an item, or holds one that is not in the table.
    fn compare<T: Copy + Into<i64>>(
        &mut self,
        a: &[T],
        b: &[T],
        weights: &Weights,
    ) -> Option<[f64; 4]> {
        let k = a.len() as u32;
        if self.base > u32::MAX - 3 * (k + 1) {
            self.table.fill(0);
            self.base = 0;
        }
        self.base += k + 1;
        let (base, table) = (self.base, &mut self.table[..]);

        let (mut latest, mut padding) = (0, [0, 0]);
        for (own, &id) in (base..).zip(a) {
            match table.get_mut(id.into() as usize) {
                Some(mark) => latest = latest.max(std::mem::replace(mark, own)),
                None if id.into() == -1 => padding[0] += 1,
                None => return None,
            }
        }
        let top = table.get(b[0].into() as usize).is_some_and(|&mark| mark >= base);
        let (mut repeated, mut rbo, mut shared) = (latest >= base, 0.0, 0_u32);
        let worth = &weights.shared[..=k as usize];
        for (rank, &id) in (0..).zip(b) {
            match table.get_mut(id.into() as usize) {
                Some(mark) => {
                    let other = std::mem::replace(mark, base + k).wrapping_sub(base);
                    repeated |= other == k;
                    shared += u32::from(other < k);
                    rbo += worth[other.max(rank).min(k) as usize];
                }
                None if id.into() == -1 => padding[1] += 1,
                None => return None,
            }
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
        Ok(compare_lists(&Cpu::new(1, true)?, a, b, 0.5)?.map(|measure| measure[0]))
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
            assert_eq!(marks.compare(&[1, 2], &[3, 1], &weights).unwrap()[2], 1.0 / 3.0);
        }
    }
}
