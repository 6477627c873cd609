//! Draws of seen and unseen items. Draw `n` depends only on the seed and on `n`.

use super::Result;
use super::arrays::{Pattern, check_indices, filled};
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
    /// One hashed bit for each entry. A clear bit proves an item unseen without a search.
    filter: Vec<u64>,
}

impl Sampler {
    pub fn new(seen: Pattern) -> Self {
        let mut sampler = Self {
            starts: seen.starts.to_vec(),
            indices: seen.indices.to_vec(),
            items: seen.columns,
            filter: vec![0; (seen.indices.len() / 4).next_power_of_two()],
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
        let hash = Random((user as u64) << 32 | item as u64).next();
        ((hash >> 6) as usize & (self.filter.len() - 1), 1 << (hash & 63))
    }

    /// For each user, one unseen item, uniformly.
    pub fn negatives(&self, cpu: &Cpu, users: &[i64], seed: u64) -> Result<Vec<i64>> {
        check_indices("users", users, self.seen().rows())?;
        require!(users.is_empty() || self.items > 0, "there are no items to draw");
        cpu.rows(
            users.len(),
            CHUNK,
            || (),
            |_, draw| {
                let (user, mut random) = (users[draw] as usize, Random::new(seed, draw));
                let item = random.below(self.items);
                let (word, bit) = self.slot(user, item);
                if self.filter[word] & bit == 0 {
                    return Ok(item as i64);
                }
                let seen = self.seen().row(user);
                if seen.binary_search(&(item as i32)).is_err() {
                    return Ok(item as i64);
                }
                require!(seen.len() < self.items, "user {user} has seen every item");
                Ok(nth_unseen(seen, random.below(self.items - seen.len())) as i64)
            },
        )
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
                        let clash = span.len() >= k && picks[..pick].contains(&entry);
                        picks[pick] = if clash { (span.start + width - 1) as i64 } else { entry };
                    }
                }
                Ok(())
            },
        )?;
        Ok(entries)
    }
}

/// The `n`-th smallest id that is not in `seen`.
fn nth_unseen(seen: &[i32], n: usize) -> usize {
    let (mut low, mut high) = (0, seen.len());
    while low < high {
        let middle = (low + high) / 2;
        let passed = seen[middle] as usize - middle <= n;
        (low, high) = if passed { (middle + 1, high) } else { (low, middle) };
    }
    n + low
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
