//! The exact best `k` items for each user under a dot product, with some items masked.
//!
//! Scores are computed a tile at a time and compared, while still in registers, with each user's
//! current `k`-th best. No users-by-items array exists.

use num_traits::Float;

use super::Result;
use super::arrays::{Matrix, Pattern, filled};
use super::cpu::Cpu;
use super::tiles::{TILE, lanes, pack, tile};

/// Users in a job. They share each panel of items while it is in the nearest cache.
const BLOCK: usize = 16 * TILE;

/// Ids and scores, `k` to a user, best first. Ties go to the lower id. Short lists are padded
/// with -1 and negative infinity.
pub fn top_k<T: Float + Send + Sync>(
    cpu: &Cpu,
    users: Matrix<T>,
    items: Matrix<T>,
    k: usize,
    exclude: Option<Pattern>,
) -> Result<(Vec<i64>, Vec<T>)> {
    require!(k > 0, "k must be at least 1");
    require!(
        users.columns == items.columns && users.columns > 0,
        "user and item vectors must have one positive length, not {} and {}",
        users.columns,
        items.columns
    );
    require!(items.rows <= i32::MAX as usize, "there must be fewer than 2^31 items");
    let shape = exclude.map_or((users.rows, items.rows), |seen| (seen.rows(), seen.columns));
    require!(
        shape == (users.rows, items.rows),
        "exclude has shape {shape:?}, but there are {} users and {} items",
        users.rows,
        items.rows
    );
    let terms = T::from(users.columns).unwrap_or(T::infinity());
    let bound = largest(cpu, users.values) * largest(cpu, items.values) * terms;
    require!(bound.is_finite(), "vectors must be finite, and small enough for their products");

    // A tile's sums fill most of the vector registers.
    match (cpu.wide(), size_of::<T>()) {
        (true, 4) => search::<T, 64>(cpu, users, items, k, exclude),
        (true, _) => search::<T, 32>(cpu, users, items, k, exclude),
        (false, 4) => search::<T, 16>(cpu, users, items, k, exclude),
        (false, _) => search::<T, 8>(cpu, users, items, k, exclude),
    }
}

/// The largest magnitude, or NaN if any value is not finite.
fn largest<T: Float>(cpu: &Cpu, values: &[T]) -> T {
    vectorised!(cpu, {
        let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
        let most = values.iter().fold(T::zero(), |most, value| most.max(value.abs()));
        if finite { most } else { T::nan() }
    })
}

fn search<T: Float + Send + Sync, const N: usize>(
    cpu: &Cpu,
    users: Matrix<T>,
    items: Matrix<T>,
    k: usize,
    exclude: Option<Pattern>,
) -> Result<(Vec<i64>, Vec<T>)> {
    let mut ids = filled(users.rows, k, -1)?;
    let mut scores = filled(users.rows, k, T::neg_infinity())?;
    let panels = pack::<T, N>(items, 0, items.rows);
    let size = BLOCK.saturating_mul(k);
    let jobs = ids.chunks_mut(size).zip(scores.chunks_mut(size)).enumerate();
    cpu.each(
        jobs,
        || (),
        |_, (job, (ids, scores))| {
            let (first, end) = (job * BLOCK, users.rows.min((job + 1) * BLOCK));
            let groups = pack::<T, TILE>(users, first, end);
            let mut leaders: Vec<_> = (first..end)
                .map(|user| {
                    Leaders::new(k.min(items.rows), exclude.map_or(&[], |seen| seen.row(user)))
                })
                .collect();
            vectorised!(cpu, {
                for (number, panel) in panels.chunks(items.columns).enumerate() {
                    let real = u64::MAX >> (64 - N.min(items.rows - number * N));
                    for (group, leaders) in
                        groups.chunks(users.columns).zip(leaders.chunks_mut(TILE))
                    {
                        for (scores, leaders) in tile(group, panel).iter().zip(leaders) {
                            leaders.offer(number * N, scores, real);
                        }
                    }
                }
            });
            for ((leaders, ids), scores) in
                leaders.iter_mut().zip(ids.chunks_mut(k)).zip(scores.chunks_mut(k))
            {
                for (rank, &(score, id)) in leaders.ranked().iter().enumerate() {
                    (ids[rank], scores[rank]) = (id.into(), score);
                }
            }
            Ok(())
        },
    )?;
    Ok((ids, scores))
}

/// One user's best items so far. Items arrive by rising id.
struct Leaders<'a, T> {
    k: usize,
    /// What a newcomer must beat.
    bar: T,
    /// Up to `2k` candidates, cut back to `k` when full.
    found: Vec<(T, i32)>,
    /// Masked items that have not been passed yet.
    masked: &'a [i32],
}

impl<'a, T: Float> Leaders<'a, T> {
    fn new(k: usize, masked: &'a [i32]) -> Self {
        Self { k, bar: T::neg_infinity(), found: Vec::with_capacity(2 * k + 64), masked }
    }

    /// Consider the items from `first` on. `real` has a bit for each that is not padding.
    #[inline(always)]
    fn offer<const N: usize>(&mut self, first: usize, scores: &[T; N], real: u64) {
        let bar = self.bar;
        let mut above = lanes(scores, |score| score > bar);
        if above == 0 {
            return;
        }
        above &= real;
        while let Some((&id, rest)) = self.masked.split_first() {
            match (id as usize).checked_sub(first) {
                Some(lane) if lane >= N => break,
                Some(lane) => above &= !(1 << lane),
                None => {}
            }
            self.masked = rest;
        }
        while above != 0 {
            let lane = above.trailing_zeros() as usize;
            self.found.push((scores[lane], (first + lane) as i32));
            above &= above - 1;
        }
        if self.found.len() >= 2 * self.k {
            self.cut();
        }
    }

    fn order(a: &(T, i32), b: &(T, i32)) -> std::cmp::Ordering {
        if (a.0 > b.0) | ((a.0 == b.0) & (a.1 < b.1)) {
            std::cmp::Ordering::Less
        } else {
            (a.1 != b.1).cmp(&false)
        }
    }

    #[inline(never)]
    fn cut(&mut self) {
        self.bar = self.found.select_nth_unstable_by(self.k - 1, Self::order).1.0;
        self.found.truncate(self.k);
    }

    fn ranked(&mut self) -> &[(T, i32)] {
        if self.found.len() > self.k {
            self.cut();
        }
        self.found.sort_unstable_by(Self::order);
        &self.found
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;

    use super::*;
    use crate::kernels::arrays::compress;
    use crate::kernels::cpu::extremes;

    proptest! {
        #![proptest_config(crate::kernels::seeded())]

        /// Small whole numbers make many ties.
        #[test]
        fn agrees_with_a_full_sort(
            users in vec(-2..3_i8, 3 * 7),
            items in vec(-2..3_i8, 3 * 150),
            masks in vec(btree_set(0..150, 0..140), 7),
            k in 1..40_usize,
        ) {
            let floats = |values: &[i8]| values.iter().map(|&v| f32::from(v)).collect::<Vec<_>>();
            let (users, items) = (floats(&users), floats(&items));
            let users = Matrix::new(&users, 7, 3).unwrap();
            let items = Matrix::new(&items, 150, 3).unwrap();
            let mut expected = vec![];
            for (user, mask) in masks.iter().enumerate() {
                let score = |id: i64| {
                    let pairs = users.row(user).iter().zip(items.row(id as usize));
                    pairs.map(|(a, b)| a * b).sum::<f32>() as i32
                };
                let mut ids: Vec<i64> = (0..150).filter(|id| !mask.contains(id)).map(i64::from).collect();
                ids.sort_by_key(|&id| -score(id));
                ids.resize(k, -1);
                expected.extend(ids);
            }
            let (starts, indices) = compress(masks);
            let exclude = Pattern::new(&starts, &indices, 150).unwrap();
            for cpu in extremes() {
                prop_assert_eq!(&top_k(&cpu, users, items, k, Some(exclude)).unwrap().0, &expected);
            }
        }
    }

    #[test]
    fn values_that_are_not_finite_are_refused() {
        let cpu = Cpu::new(1, true).unwrap();
        for bad in [f32::NAN, f32::INFINITY, 1e30] {
            let vectors = [1.0, bad];
            let vectors = Matrix::new(&vectors, 2, 1).unwrap();
            assert!(top_k(&cpu, vectors, vectors, 1, None).is_err());
        }
    }
}
