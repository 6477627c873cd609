//! DegSim: the mean similarity of a user with their most similar users.

use num_traits::{AsPrimitive, Float};

use super::Result;
use super::arrays::Ratings;
use super::cpu::Cpu;

/// A pair with fewer than `min_overlap` co-rated items has similarity 0, and one with fewer than
/// `full_overlap` has that share of its own.
#[derive(Clone, Copy)]
pub struct Similarity {
    /// The cosine of whole rows, in place of Pearson's correlation over co-rated items.
    pub cosine: bool,
    pub min_overlap: usize,
    pub full_overlap: usize,
}

/// Sums over the items that two users both rated: n, Σx, Σxx, Σy, Σxy, Σyy, and padding, so that an
/// update is whole vector operations.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Sums<T>([T; 8]);

impl Sums<f64> {
    fn correlation(&self) -> f64 {
        let [n, x, xx, y, xy, yy, ..] = self.0;
        let (spread_x, spread_y) = (n * xx - x * x, n * yy - y * y);
        // Rounding can leave a trace of spread where all ratings are equal.
        if spread_x <= 1e-12 * n * xx || spread_y <= 1e-12 * n * yy {
            return 0.0;
        }
        ((n * xy - x * y) / (spread_x * spread_y).sqrt()).clamp(-1.0, 1.0)
    }
}

/// For a cosine, a user's ratings at length 1. Otherwise less their first, so that sums cancel less.
#[inline(always)]
fn shifted(ratings: Ratings, user: usize, cosine: bool) -> impl Iterator<Item = (usize, f64)> {
    let (shift, scale) = if cosine {
        let length = ratings.row(user).map(|(_, rating)| rating * rating).sum::<f64>().sqrt();
        (0.0, if length > 0.0 { 1.0 / length } else { 0.0 })
    } else {
        (ratings.row(user).next().map_or(0.0, |(_, rating)| rating), 1.0)
    };
    ratings.row(user).map(move |(item, rating)| (item, (rating - shift) * scale))
}

/// A pair with no variance has correlation 0. With fewer than `neighbors` other users, all of them
/// are averaged.
pub fn degsim(
    cpu: &Cpu,
    ratings: Ratings,
    neighbors: usize,
    similarity: Similarity,
) -> Result<Vec<f64>> {
    require!(neighbors > 0, "neighbors must be at least 1");
    let users = ratings.pattern.rows();
    require!(users <= u32::MAX as usize, "there must be fewer than 2^32 users");
    match !similarity.cosine && (0..users).all(|user| exact_in_singles(ratings, user)) {
        true => search::<f32>(cpu, ratings, neighbors, similarity),
        false => search::<f64>(cpu, ratings, neighbors, similarity),
    }
}

/// Whether single precision holds all of a user's sums exactly, as for whole or half stars.
fn exact_in_singles(ratings: Ratings, user: usize) -> bool {
    let halves = || shifted(ratings, user, false).map(|(_, x)| 2.0 * x);
    halves().all(|x| x == f64::from(x as i32)) && halves().map(|x| x * x).sum::<f64>() < 1e7
}

fn search<T: Float + Default + Send + Sync + Into<f64> + 'static>(
    cpu: &Cpu,
    ratings: Ratings,
    neighbors: usize,
    similarity: Similarity,
) -> Result<Vec<f64>>
where
    f64: AsPrimitive<T>,
{
    let users = ratings.pattern.rows();
    let Similarity { cosine, min_overlap, full_overlap } = similarity;
    let overlap = min_overlap.max(if cosine { 1 } else { 2 });
    let shifted = |ratings, user| shifted(ratings, user, cosine);
    let can_correlate = |user: usize| {
        ratings.pattern.row(user).len() >= overlap && shifted(ratings, user).any(|(_, x)| x != 0.0)
    };
    let mut raters = vec![Vec::new(); ratings.pattern.columns];
    for user in (0..users).filter(|&user| can_correlate(user)) {
        shifted(ratings, user).for_each(|(item, y)| raters[item].push((user as u32, y.as_())));
    }

    // Each pair is correlated once, in the job of its first user, and offered to both.
    let k = neighbors.min(users.saturating_sub(1)).max(1);
    let mut found = vec![vec![Best::default(); users]; cpu.parts(ratings.values.len() * 64)];
    let jobs = found.len();
    cpu.each(
        found.iter_mut().enumerate(),
        || vec![Sums::<T>::default(); users],
        |sums, (job, best)| {
            for user in (job..users).step_by(jobs).filter(|&user| can_correlate(user)) {
                let later = |item: usize| {
                    &raters[item]
                        [raters[item].partition_point(|&(other, _)| other as usize <= user)..]
                };
                let mut visits = 0;
                vectorised!(cpu, {
                    for (item, x) in shifted(ratings, user) {
                        visits += add_item(sums, x.as_(), later(item));
                    }
                });
                let mut collect = |other: usize| {
                    let pair = Sums(std::mem::take(&mut sums[other]).0.map(Into::into));
                    if pair.0[0] >= overlap as f64 {
                        let mut correlation = if cosine { pair.0[4] } else { pair.correlation() };
                        if pair.0[0] < full_overlap as f64 {
                            correlation *= pair.0[0] / full_overlap as f64;
                        }
                        best[user].offer(correlation, k);
                        best[other].offer(correlation, k);
                    }
                };
                if visits < users - user {
                    let met = ratings.row(user).flat_map(|(item, _)| later(item));
                    met.for_each(|&(other, _)| collect(other as usize));
                } else {
                    (user + 1..users).for_each(collect);
                }
            }
            Ok(())
        },
    )?;

    cpu.rows(users, 1024, Vec::new, |values, user| {
        let met: usize = found.iter().map(|best| best[user].offered).sum();
        values.clear();
        values.resize(k.min(users - 1 - met), 0.0);
        found.iter().for_each(|best| values.extend(&best[user].values));
        values.sort_unstable_by(|a: &f64, b| b.total_cmp(a));
        Ok(values.iter().take(k).fold(0.0, |sum, value| sum + value) / k as f64)
    })
}

/// Add one item, which the user rated `x`, to the sums of its other raters, and count them.
#[inline(always)]
fn add_item<T: Float>(sums: &mut [Sums<T>], x: T, raters: &[(u32, T)]) -> usize {
    // The update is constant + (linear + square * y) * y in every lane. Hiding the zeros from the
    // compiler keeps it one vector operation.
    let (o, one) = (T::zero(), T::one());
    let constant = [one, x, x * x, o, o, o, o, o];
    let linear = [o, o, o, one, x, o, o, o];
    let square = [o, o, o, o, o, one, o, o];
    let (constant, linear, square) = std::hint::black_box((constant, linear, square));
    for &(other, y) in raters {
        let Sums(sums) = &mut sums[other as usize];
        for lane in 0..8 {
            sums[lane] = sums[lane] + (constant[lane] + (linear[lane] + square[lane] * y) * y);
        }
    }
    raters.len()
}

/// Values that include the `k` largest of those offered.
#[derive(Clone, Default)]
struct Best {
    values: Vec<f64>,
    bar: Option<f64>,
    offered: usize,
}

impl Best {
    fn offer(&mut self, value: f64, k: usize) {
        self.offered += 1;
        if self.bar.is_none_or(|bar| value > bar) {
            self.values.push(value);
            if self.values.len() == 2 * k {
                self.bar =
                    Some(*self.values.select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a)).1);
                self.values.truncate(k);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::arrays::Pattern;
    use crate::kernels::cpu::extremes;

    #[test]
    fn strangers_outrank_opposites() {
        let pattern = Pattern::new(&[0, 2, 4, 5], &[0, 1, 0, 1, 2], 3).unwrap();
        let ratings = Ratings::new(pattern, &[1.0, 5.0, 4.0, 2.0, 3.0]).unwrap();
        let at_least = |min_overlap| Similarity { cosine: false, min_overlap, full_overlap: 1 };
        for cpu in extremes() {
            assert_eq!(degsim(&cpu, ratings, 1, at_least(2)).unwrap(), [0.0; 3]);
            assert_eq!(degsim(&cpu, ratings, 9, at_least(2)).unwrap(), [-0.5, -0.5, 0.0]);
            assert_eq!(degsim(&cpu, ratings, 9, at_least(3)).unwrap(), [0.0; 3]);
        }
    }
}
