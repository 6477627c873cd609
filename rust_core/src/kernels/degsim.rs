//! DegSim: the mean Pearson correlation of a user with their most similar users.

use super::Result;
use super::arrays::Ratings;
use super::cpu::Cpu;

/// Sums over the items that two users both rated: n, Σx, Σxx, Σy, Σxy, Σyy, and padding to one
/// cache line, so that an update is one vector operation.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Sums([f64; 8]);

impl Sums {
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

/// A user's ratings less their first. Correlation is unchanged, and sums cancel less.
#[inline(always)]
fn shifted(ratings: Ratings, user: usize) -> impl Iterator<Item = (usize, f64)> {
    let first = ratings.row(user).next().map_or(0.0, |(_, rating)| rating);
    ratings.row(user).map(move |(item, rating)| (item, rating - first))
}

/// Correlation is over co-rated items. It is 0 for a pair with fewer than `min_overlap` of them,
/// or with no variance. With fewer than `neighbors` other users, all of them are averaged.
pub fn degsim(
    cpu: &Cpu,
    ratings: Ratings,
    neighbors: usize,
    min_overlap: usize,
) -> Result<Vec<f64>> {
    require!(neighbors > 0, "neighbors must be at least 1");
    let users = ratings.pattern.rows();
    require!(users <= u32::MAX as usize, "there must be fewer than 2^32 users");
    let overlap = min_overlap.max(2);
    let can_correlate = |user: usize| {
        ratings.pattern.row(user).len() >= overlap && shifted(ratings, user).any(|(_, x)| x != 0.0)
    };
    let mut raters = vec![Vec::new(); ratings.pattern.columns];
    for user in (0..users).filter(|&user| can_correlate(user)) {
        shifted(ratings, user).for_each(|(item, y)| raters[item].push((user as u32, y)));
    }

    let scratch = || (vec![Sums::default(); users], Vec::new());
    cpu.rows(users, 32, scratch, |(sums, found), user| {
        if !can_correlate(user) {
            return Ok(0.0);
        }
        let mut visits = 0;
        vectorised!(cpu, {
            for (item, x) in shifted(ratings, user) {
                // The update is constant + (linear + square * y) * y in every lane.
                let constant = [1.0, x, x * x, 0.0, 0.0, 0.0, 0.0, 0.0];
                let linear = [0.0, 0.0, 0.0, 1.0, x, 0.0, 0.0, 0.0];
                let square = [0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0];
                let (constant, linear, square) = std::hint::black_box((constant, linear, square));
                for &(other, y) in &raters[item] {
                    let Sums(sums) = &mut sums[other as usize];
                    for lane in 0..8 {
                        sums[lane] += constant[lane] + (linear[lane] + square[lane] * y) * y;
                    }
                }
                visits += raters[item].len();
            }
        });

        found.clear();
        sums[user] = Sums::default();
        let mut collect = |other: usize| {
            let pair = std::mem::take(&mut sums[other]);
            if pair.0[0] >= overlap as f64 {
                found.push(pair.correlation());
            }
        };
        if visits < users {
            let met = ratings.row(user).flat_map(|(item, _)| &raters[item]);
            met.for_each(|&(other, _)| collect(other as usize));
        } else {
            (0..users).for_each(collect);
        }
        Ok(mean_of_best(found, users - 1, neighbors))
    })
}

/// The mean of the `k` largest of `count` values, of which those not in `found` are 0.
fn mean_of_best(found: &mut Vec<f64>, count: usize, k: usize) -> f64 {
    let k = k.min(count);
    found.resize(count.min(found.len() + k), 0.0);
    if k == 0 {
        return 0.0;
    }
    found.select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a));
    found[..k].iter().sum::<f64>() / k as f64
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
        for cpu in extremes() {
            assert_eq!(degsim(&cpu, ratings, 1, 2).unwrap(), [0.0; 3]);
            assert_eq!(degsim(&cpu, ratings, 9, 2).unwrap(), [-0.5, -0.5, 0.0]);
            assert_eq!(degsim(&cpu, ratings, 9, 3).unwrap(), [0.0; 3]);
        }
    }
}
