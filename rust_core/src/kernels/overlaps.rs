//! Counting what profiles and items have in common, in time linear in any item's audience.
//!
//! Only the first `counted` rows are evidence. Later rows are described as if each were the only
//! one added, so that simulated profiles and real ones stand on one footing.

use super::Result;
use super::arrays::{Pattern, filled};
use super::cpu::{Columns, Cpu};

/// A profile looks for its peers through this many of its items, the rarest.
const RAREST: usize = 24;
/// Of each such item's audience, it meets this many, those nearest to it in length.
const WINDOW: usize = 384;
/// Candidates that are compared in full, beyond those that are asked for.
const SPARE: usize = 5;

/// For each column, the given rows that have it, in the order given.
fn audiences(pattern: Pattern, rows: impl Iterator<Item = (u32, usize)>) -> Vec<Vec<u32>> {
    let mut found = vec![vec![]; pattern.columns];
    for (name, row) in rows {
        pattern.row(row).iter().for_each(|&item| found[item as usize].push(name));
    }
    found
}

fn check(pattern: Pattern, counted: usize) -> Result<()> {
    require!(counted <= pattern.rows(), "counted must be at most the number of rows");
    require!(pattern.rows() <= u32::MAX as usize, "there must be fewer than 2^32 rows");
    Ok(())
}

/// For each row, `k` other rows of high weighted cosine, best first and padded with -1, and the
/// weight of what it shares with each. With no audience above `WINDOW` and no profile above
/// `RAREST`, they are the best.
pub fn peers(
    cpu: &Cpu,
    pattern: Pattern,
    weights: &[f64],
    counted: usize,
    k: usize,
) -> Result<(Vec<i64>, Vec<f64>)> {
    check(pattern, counted)?;
    require!(k > 0, "k must be at least 1");
    require!(weights.len() == pattern.columns, "each column needs one weight");
    require!(weights.iter().all(|&w| w > 0.0 && w < 1e50), "weights must be positive and finite");
    let mut by_length: Vec<usize> = (0..counted).collect();
    by_length.sort_by_key(|&row| pattern.row(row).len());
    let holders = audiences(pattern, (0..).zip(by_length.iter().copied()));
    let total =
        |row: usize| pattern.row(row).iter().map(|&item| weights[item as usize]).sum::<f64>();
    let sizes: Vec<f64> = by_length.iter().map(|&row| total(row).sqrt()).collect();

    let (mut ids, mut shared) = (filled(pattern.rows(), k, -1)?, filled(pattern.rows(), k, 0.0)?);
    let size = k.saturating_mul(512);
    cpu.each(
        ids.chunks_mut(size).zip(shared.chunks_mut(size)).enumerate(),
        || vec![0.0_f64; counted],
        |sums, (job, (ids, shared))| {
            let best_first =
                |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
            for (row, (ids, shared)) in
                (job * 512..).zip(ids.chunks_mut(k).zip(shared.chunks_mut(k)))
            {
                let own = pattern.row(row);
                let place = by_length
                    .partition_point(|&other| (pattern.row(other).len(), other) < (own.len(), row));
                let mut rarest = own.to_vec();
                rarest.sort_by_key(|&item| holders[item as usize].len());
                let mut met = vec![];
                for &item in rarest.iter().take(RAREST) {
                    let audience = &holders[item as usize];
                    let middle = audience.partition_point(|&other| (other as usize) < place);
                    let first = middle
                        .saturating_sub(WINDOW / 2)
                        .min(audience.len().saturating_sub(WINDOW));
                    for &other in audience[first..].iter().take(WINDOW) {
                        if sums[other as usize] == 0.0 {
                            met.push((0.0, other));
                        }
                        sums[other as usize] += weights[item as usize];
                    }
                }
                for (cosine, other) in &mut met {
                    *cosine = std::mem::take(&mut sums[*other as usize]) / sizes[*other as usize];
                }
                met.retain(|&(_, other)| row >= counted || other as usize != place);
                if met.len() > k + SPARE {
                    met.select_nth_unstable_by(k + SPARE, best_first);
                    met.truncate(k + SPARE);
                }
                let common = |other: u32| {
                    let theirs = pattern.row(by_length[other as usize]);
                    let both = own.iter().filter(|item| theirs.binary_search(item).is_ok());
                    both.map(|&item| weights[item as usize]).sum::<f64>()
                };
                met.iter_mut()
                    .for_each(|(cosine, other)| *cosine = common(*other) / sizes[*other as usize]);
                met.sort_unstable_by(best_first);
                for ((id, shared), &(cosine, other)) in ids.iter_mut().zip(shared).zip(&met) {
                    (*id, *shared) =
                        (by_length[other as usize] as i64, cosine * sizes[other as usize]);
                }
            }
            Ok(())
        },
    )?;
    Ok((ids, shared))
}

pub const LIFTS: [&str; 3] = ["mean", "best", "tight"];
/// Added to a pair's count and to its expectation.
const SMOOTHING: f64 = 0.5;

/// For each entry, over the other items of its row: the mean and the best logarithm of how much
/// more often than by chance other rows have both, and the number of `tight` partners.
///
/// A pair is tight if it is in five or more rows, five times as many as by chance, and in that
/// share of the rarer item's. Tight pairs count in neither logarithm. Time is in the sum of the
/// squared lengths of the rows.
pub fn pair_lifts(cpu: &Cpu, pattern: Pattern, counted: usize, tight: f64) -> Result<Columns<3>> {
    check(pattern, counted)?;
    let holders = audiences(pattern, (0..).zip(0..pattern.rows()));
    let evidence = |item: usize| holders[item].partition_point(|&row| (row as usize) < counted);
    let sizes: Vec<f64> = (0..pattern.columns).map(|item| evidence(item) as f64).collect();
    let lengths = || (0..counted).map(|row| pattern.row(row).len() as f64);
    let chance =
        lengths().map(|n| n * (n - 1.0)).sum::<f64>() / lengths().sum::<f64>().powi(2).max(1.0);

    let by_item = cpu.rows(
        pattern.columns,
        16,
        || vec![0_u32; pattern.columns],
        |counts, item| {
            let real = &holders[item][..evidence(item)];
            let partners = || real.iter().flat_map(|&row| pattern.row(row as usize));
            partners().for_each(|&other| counts[other as usize] += 1);
            let describe = |&row: &u32| {
                let own = f64::from((row as usize) < counted);
                let (mut sum, mut product, mut best, mut loose, mut bound) =
                    (0.0, 1.0_f64, 0.0_f64, 0.0_f64, 0.0);
                for other in pattern.row(row as usize).iter().map(|&other| other as usize) {
                    let (both, a, b) =
                        (f64::from(counts[other]) - own, sizes[item] - own, sizes[other] - own);
                    if other == item {
                        continue;
                    } else if both >= (5.0 * chance * a * b).max(5.0).max(tight * a.min(b)) {
                        bound += 1.0;
                        continue;
                    }
                    let lift = (both + SMOOTHING) / (chance * a * b + SMOOTHING);
                    (product, best, loose) = (product * lift, best.max(lift), loose + 1.0);
                    if !(1e-200..1e200).contains(&product) {
                        (sum, product) = (sum + product.ln(), 1.0);
                    }
                }
                if loose == 0.0 {
                    [f64::NAN, f64::NAN, bound]
                } else {
                    [(sum + product.ln()) / loose, best.ln(), bound]
                }
            };
            let found: Vec<_> = holders[item].iter().map(describe).collect();
            partners().for_each(|&other| counts[other as usize] = 0);
            Ok(found)
        },
    )?;
    let mut next: Vec<_> = by_item.into_iter().map(Vec::into_iter).collect();
    let entries = pattern.indices.iter().filter_map(|&item| next[item as usize].next());
    let (mean, best, bound) = entries.map(|[mean, best, bound]| (mean, best, bound)).collect();
    Ok([mean, best, bound])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::arrays::compress;
    use crate::kernels::cpu::extremes;

    #[test]
    fn a_copy_is_found_among_an_audience_wider_than_the_window() {
        let rows = (0..3000).map(|row| [vec![0, 1], (2..3 + row % 50).collect()].concat());
        let (starts, indices) = compress(rows);
        let pattern = Pattern::new(&starts, &indices, 60).unwrap();
        for cpu in extremes() {
            let (ids, _) = peers(&cpu, pattern, &[1.0; 60], 3000, 1).unwrap();
            assert!((0..).zip(ids).all(|(row, id)| id != row && id % 50 == row % 50));
        }
    }
}
