//! Features of a rating profile that need only the items' means and counts.
//!
//! These are the survey's Table 1, with MeanVar taken about each item's mean, and the filler
//! features of Burke et al. 2006. A mean over no ratings is 0.

use super::Result;
use super::arrays::{Ratings, filled};
use super::cpu::{Columns, Cpu};

/// The order of each user's results.
pub const FEATURES: [&str; 10] =
    ["rdma", "wda", "wdma", "meanvar", "lengthvar", "fmv", "fmd", "fac", "fmtd", "tmf"];

#[derive(Clone, Copy, Default)]
struct Item {
    mean: f64,
    /// One over the number of ratings.
    rarity: f64,
    /// The item's share of all the ratings that are their user's highest.
    focus: f64,
}

fn highest(ratings: Ratings, user: usize) -> f64 {
    let (fours, rest) = ratings.values[ratings.pattern.span(user)].as_chunks::<4>();
    let mut tops = [f64::NEG_INFINITY; 4];
    for four in fours {
        tops = std::array::from_fn(|lane| larger(tops[lane], four[lane]));
    }
    tops.iter().chain(rest).fold(f64::NEG_INFINITY, |top, &rating| larger(top, rating))
}

/// `f64::max` takes several instructions more, to handle NaN.
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

fn item_statistics(ratings: Ratings) -> Result<Vec<Item>> {
    let mut sums = filled(ratings.pattern.columns, 1, (0.0, 0_u32, 0_u32))?;
    for user in 0..ratings.pattern.rows() {
        let top = highest(ratings, user);
        for (item, rating) in ratings.row(user) {
            let (total, count, tops) = &mut sums[item];
            *total += rating;
            *count += 1;
            *tops += u32::from(rating == top);
        }
    }
    let all_tops: f64 = sums.iter().map(|&(_, _, tops)| f64::from(tops)).sum();
    let item = |&(total, count, tops): &(f64, u32, u32)| Item {
        mean: ratio(total, count.into()),
        rarity: ratio(1.0, count.into()),
        focus: ratio(tops.into(), all_tops),
    };
    Ok(sums.iter().map(item).collect())
}

fn ratio(sum: f64, count: f64) -> f64 {
    if count > 0.0 { sum / count } else { 0.0 }
}

pub fn profile_features(cpu: &Cpu, ratings: Ratings) -> Result<Columns<10>> {
    let items = item_statistics(ratings)?;
    let users = ratings.pattern.rows();
    let length = |user: usize| ratings.pattern.row(user).len() as f64;
    let mean_length = ratio(ratings.values.len() as f64, users as f64);
    let length_spread: f64 = (0..users).map(|user| (length(user) - mean_length).powi(2)).sum();

    cpu.columns(
        users,
        512,
        || (),
        |_, user| {
            let (n, top) = (length(user), highest(ratings, user));
            // Sums are taken about the first values, so that a constant series has no spread at all.
            let origin = ratings.row(user).next().map_or((0.0, 0.0), |(i, r)| (r, items[i].mean));
            let [mut wda, mut wdma, mut absolute, mut squares, mut filler_squares] = [0.0; 5];
            let [mut fillers, mut filler_gap, mut worst_top, mut focus] = [0.0_f64; 4];
            let [mut x, mut y, mut xx, mut yy, mut xy] = [0.0; 5];
            for (item, rating) in ratings.row(user) {
                let item = items[item];
                let deviation = (rating - item.mean).abs();
                let (square, filler) = (deviation * deviation, f64::from(rating < top));
                wda += deviation * item.rarity;
                wdma += deviation * item.rarity * item.rarity;
                absolute += deviation;
                squares += square;
                filler_squares += filler * square;
                fillers += filler;
                filler_gap += top - rating;
                worst_top = larger(worst_top, (1.0 - filler) * square);
                focus = larger(focus, (1.0 - filler) * item.focus);
                let (a, b) = (rating - origin.0, item.mean - origin.1);
                (x, y, xx, yy, xy) = (x + a, y + b, xx + a * a, yy + b * b, xy + a * b);
            }
            // Means that are equal but for rounding have no spread either.
            let varied = yy > 1e-24 * origin.1 * origin.1;
            let spread = f64::from(varied) * (n * xx - x * x) * (n * yy - y * y);
            Ok([
                ratio(wda, n),
                wda,
                ratio(wdma, n),
                ratio(squares - worst_top, n - 1.0),
                ratio((n - mean_length).abs(), length_spread),
                ratio(filler_squares, fillers),
                ratio(absolute, n),
                ratio(n * xy - x * y, spread.sqrt()).clamp(-1.0, 1.0),
                ratio(filler_gap, fillers),
                focus,
            ])
        },
    )
}

pub const DEGREES: [&str; 4] = ["mud", "rud", "qud", "entropy"];

/// The mean, range and lower quartile of the popularity of each user's items, and the entropy of
/// their ratings in bits.
pub fn degree_features(cpu: &Cpu, ratings: Ratings) -> Result<Columns<4>> {
    let items = item_statistics(ratings)?;
    cpu.columns(ratings.pattern.rows(), 512, Vec::new, |values: &mut Vec<f64>, user| {
        values.clear();
        values.extend(ratings.row(user).map(|(item, _)| (1.0 / items[item].rarity).round()));
        let Some(last) = values.len().checked_sub(1) else { return Ok([0.0; 4]) };
        values.sort_unstable_by(f64::total_cmp);
        let n = values.len() as f64;
        let (mean, range) = (values.iter().sum::<f64>() / n, values[last] - values[0]);
        let quartile = values[last / 4];
        values.clear();
        values.extend(ratings.row(user).map(|(_, rating)| rating));
        values.sort_unstable_by(f64::total_cmp);
        let shares = values.chunk_by(|a, b| a == b).map(|level| level.len() as f64 / n);
        Ok([mean, range, quartile, shares.map(|share| share * (1.0 / share).log2()).sum()])
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::arrays::Pattern;

    #[test]
    fn a_worked_case() {
        let pattern = Pattern::new(&[0, 2, 4, 4], &[0, 1, 0, 1], 2).unwrap();
        let ratings = Ratings::new(pattern, &[5.0, 2.0, 1.0, 4.0]).unwrap();
        let found = profile_features(&Cpu::new(1, true).unwrap(), ratings).unwrap();
        // Both items have mean 3 and two ratings.
        let expected = [0.75, 1.5, 0.375, 1.0, 0.25, 1.0, 1.5, 0.0, 3.0, 0.5];
        assert!(found.iter().zip(expected).all(|(a, b)| (a[0] - b).abs() < 1e-12), "{found:?}");
        assert_eq!(found.iter().filter(|each| each[2] != 0.0).count(), 1);
    }
}
