//! Draws of seen and unseen items. Draw `n` depends only on the seed and on `n`.

use super::Result;
use super::arrays::{Matrix, Pattern, check_indices, filled};
use super::cpu::Cpu;

const CHUNK: usize = 1 << 14;
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// The SplitMix64 generator.
struct Random(u64);

impl Random {
    /// An independent stream for each seed and draw.
    fn new(seed: u64, draw: usize) -> Self {
        Self(Self(Self(seed).next().wrapping_add((draw as u64).wrapping_mul(GOLDEN))).next())
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    }

    fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next()) * bound as u128) >> 64) as usize
    }
}

pub struct Sampler {
    starts: Vec<i64>,
    indices: Vec<i32>,
    items: usize,
    /// A bit for each entry. A clear bit proves an item unseen without a search.
    filter: Vec<u64>,
    /// Whether every pair has a bit of its own, so that a set bit proves an item seen.
    exact: bool,
}

impl Sampler {
    pub fn new(seen: Pattern) -> Self {
        let hashed = (seen.indices.len() / 4).next_power_of_two();
        let whole = seen.rows().saturating_mul(seen.columns).div_ceil(64);
        let exact = whole <= 4 * hashed;
        let mut sampler = Self {
            starts: seen.starts.to_vec(),
            indices: seen.indices.to_vec(),
            items: seen.columns,
            filter: vec![0; if exact { whole } else { hashed }],
            exact,
        };
        for user in 0..seen.rows() {
            for &item in seen.row(user) {
                let (word, bit) = sampler.slot(user, item as usize);
                sampler.filter[word] |= bit;
            }
        }
        sampler
    }

    fn seen(&self) -> Pattern<'_> {
        Pattern { starts: &self.starts, indices: &self.indices, columns: self.items }
    }

    fn slot(&self, user: usize, item: usize) -> (usize, u64) {
        if self.exact {
            let pair = user * self.items + item;
            return (pair / 64, 1 << (pair % 64));
        }
        let hash = Random((user as u64) << 32 | item as u64).next();
        ((hash >> 6) as usize & (self.filter.len() - 1), 1 << (hash & 63))
    }

    /// For each user, one unseen item, uniformly.
    pub fn negatives(&self, cpu: &Cpu, users: &[i64], seed: u64) -> Result<Vec<i64>> {
        check_indices("users", users, self.seen().rows())?;
        require!(users.is_empty() || self.items > 0, "there are no items to draw");
        let mut items = vec![0; users.len()];
        let jobs = items.chunks_mut(CHUNK).zip(users.chunks(CHUNK)).enumerate();
        // No branch here depends on a load, so that many loads are under way at once.
        let work = |doubts: &mut Vec<usize>,
                    (job, (items, users)): (usize, (&mut [i64], &[i64]))| {
            let random = |offset: usize| Random::new(seed, job * CHUNK + offset);
            for (offset, item) in items.iter_mut().enumerate() {
                *item = random(offset).below(self.items) as i64;
            }
            let mut count = 0;
            for (offset, (&item, &user)) in items.iter().zip(users).enumerate() {
                let (word, bit) = self.slot(user as usize, item as usize);
                doubts[count] = offset;
                count += usize::from(self.filter[word] & bit != 0);
            }
            let mut clashes: Vec<(usize, &[i32])> = doubts[..count]
                .iter()
                .map(|&at| (at, self.seen().row(users[at] as usize)))
                .collect();
            if !self.exact {
                let below = |n: usize, _, item: i32| i64::from(item) < items[clashes[n].0];
                let mut places = partition_points(&clashes, below).into_iter();
                clashes.retain(|&(at, seen)| {
                    places.next().and_then(|place| seen.get(place)) == Some(&(items[at] as i32))
                });
            }
            // Draw again, this time a rank among the unseen items.
            for &(at, seen) in &clashes {
                require!(seen.len() < self.items, "user {} has seen every item", users[at]);
                let mut random = random(at);
                random.next();
                items[at] = random.below(self.items - seen.len()) as i64;
            }
            let passed =
                |n: usize, place, item: i32| i64::from(item) - place as i64 <= items[clashes[n].0];
            for (passed, &(at, _)) in partition_points(&clashes, passed).into_iter().zip(&clashes) {
                items[at] += passed as i64;
            }
            Ok(())
        };
        cpu.each(jobs, || vec![0; users.len().min(CHUNK)], work)?;
        Ok(items)
    }

    /// For each user, the positions of `k` of their entries, uniformly. They are distinct unless
    /// the user has fewer than `k`.
    pub fn positives(&self, cpu: &Cpu, users: &[i64], k: usize, seed: u64) -> Result<Vec<i64>> {
        require!((1..=1024).contains(&k), "k must be from 1 to 1024, not {k}");
        check_indices("users", users, self.seen().rows())?;
        let mut entries = filled(users.len(), k, 0)?;
        let jobs = entries.chunks_mut(CHUNK * k).zip(users.chunks(CHUNK)).enumerate();
        cpu.each(
            jobs,
            || (),
            |_, (job, (entries, users))| {
                for (offset, (picks, &user)) in entries.chunks_mut(k).zip(users).enumerate() {
                    let span = self.seen().span(user as usize);
                    require!(!span.is_empty(), "user {user} has no item to draw");
                    let mut random = Random::new(seed, job * CHUNK + offset);
                    for pick in 0..k {
                        // Floyd's sampling: widen the range, and take its new end on a clash.
                        let width =
                            if span.len() < k { span.len() } else { span.len() - k + pick + 1 };
                        let entry = (span.start + random.below(width)) as i64;
                        let clash = (span.len() >= k)
                            & picks[..pick]
                                .iter()
                                .fold(false, |clash, &each| clash | (each == entry));
                        picks[pick] = if clash { (span.start + width - 1) as i64 } else { entry };
                    }
                }
                Ok(())
            },
        )?;
        Ok(entries)
    }
}

/// For each row, how many of its leading items pass `test(row number, place, item)`. The binary
/// searches advance together, so that their cache misses overlap.
fn partition_points(
    rows: &[(usize, &[i32])],
    test: impl Fn(usize, usize, i32) -> bool,
) -> Vec<usize> {
    let mut counts = vec![0; rows.len()];
    let longest = rows.iter().map(|(_, row)| row.len()).max().unwrap_or(0);
    for level in (0..usize::BITS - longest.leading_zeros()).rev() {
        for (n, (count, (_, row))) in counts.iter_mut().zip(rows).enumerate() {
            let Some(last) = row.len().checked_sub(1) else { continue };
            let place = *count + (1 << level) - 1;
            *count += usize::from((place <= last) & test(n, place, row[place.min(last)])) << level;
        }
    }
    counts
}

/// For each column of `weights`, which sum to 1, the row in whose share its `lot` falls.
pub fn pick(weights: Matrix<f32>, lots: &[f32]) -> Result<Vec<i64>> {
    require!(weights.rows > 0 && weights.columns == lots.len(), "each column needs one lot");
    let (mut bounds, mut picks) = (vec![0.0; lots.len()], vec![0_i32; lots.len()]);
    for row in 0..weights.rows - 1 {
        let columns = bounds.iter_mut().zip(&mut picks).zip(weights.row(row)).zip(lots);
        for (((bound, pick), weight), lot) in columns {
            *bound += weight;
            *pick += i32::from(*bound < *lot);
        }
    }
    Ok(picks.into_iter().map(i64::from).collect())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;
    use crate::kernels::arrays::compress;
    use crate::kernels::cpu::extremes;

    proptest! {
        #![proptest_config(crate::kernels::seeded())]

        #[test]
        fn negatives_are_exactly_the_unseen_items(seen in btree_set(0..20, 0..19), seed: u64) {
            let unseen: BTreeSet<i64> = (0..20).filter(|i| !seen.contains(i)).map(i64::from).collect();
            let (starts, indices) = compress([seen]);
            let sampler = Sampler::new(Pattern::new(&starts, &indices, 20).unwrap());
            let users = vec![0; CHUNK + 9];
            let [one, many] = extremes().map(|cpu| sampler.negatives(&cpu, &users, seed).unwrap());
            prop_assert_eq!(&one, &many);
            prop_assert_eq!(BTreeSet::from_iter(one), unseen);
        }
    }

    #[test]
    fn a_user_with_nothing_to_draw_is_an_error() {
        let sampler = Sampler::new(Pattern::new(&[0, 2, 2], &[0, 1], 2).unwrap());
        let cpu = Cpu::new(1, true).unwrap();
        assert!(sampler.negatives(&cpu, &[0], 0).is_err());
        assert!(sampler.positives(&cpu, &[1], 1, 0).is_err());
        assert!(sampler.negatives(&cpu, &[2], 0).is_err());
    }
}
