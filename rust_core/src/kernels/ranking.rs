//! Accuracy of ranked lists against each user's relevant items.

use super::Result;
use super::arrays::{Matrix, Pattern};
use super::cpu::{Columns, Cpu};

/// The order of each user's results.
pub const MEASURES: [&str; 3] = ["ndcg", "recall", "hr"];

/// NDCG, recall and hit rate at `k`; NaN for a user with no relevant item. -1 marks an empty
/// place, and a repeated item is a hit only once.
pub fn ranking_metrics<T: Copy + Into<i64> + Sync>(
    cpu: &Cpu,
    lists: Matrix<T>,
    relevant: Pattern,
    k: usize,
) -> Result<Columns<3>> {
    require!(k > 0, "k must be at least 1");
    require!(
        lists.rows == relevant.rows(),
        "there are {} lists, but relevant items for {} users",
        lists.rows,
        relevant.rows()
    );
    let depth = k.min(lists.columns.max(relevant.indices.len()));
    let gains: Vec<f64> = (0..depth).map(|rank| 1.0 / (rank as f64 + 2.0).log2()).collect();
    let ideal: Vec<f64> = gains
        .iter()
        .scan(0.0, |sum, gain| {
            *sum += gain;
            Some(*sum)
        })
        .collect();

    cpu.columns(
        lists.rows,
        4096,
        || vec![false; relevant.columns],
        |wanted, user| {
            let items = relevant.row(user);
            items.iter().for_each(|&item| wanted[item as usize] = true);
            let (mut dcg, mut hits) = (0.0, 0.0);
            for (&id, gain) in lists.row(user).iter().zip(&gains) {
                let id: i64 = id.into();
                let Some(wanted) = wanted.get_mut(id as usize) else {
                    require!(
                        id == -1,
                        "list {user} holds {id}, which is not in 0..{}",
                        wanted.len()
                    );
                    continue;
                };
                let hit = f64::from(std::mem::take(wanted));
                dcg += hit * gain;
                hits += hit;
            }
            items.iter().for_each(|&item| wanted[item as usize] = false);
            Ok(match items.len() {
                0 => [f64::NAN; 3],
                n => [dcg / ideal[n.min(k) - 1], hits / n as f64, f64::min(hits, 1.0)],
            })
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_case() {
        let lists = Matrix::new(&[5, 1, 1, 0, 2, -1], 2, 3).unwrap();
        let relevant = Pattern::new(&[0, 2, 2], &[1, 3], 6).unwrap();
        let found = ranking_metrics(&Cpu::new(1, true).unwrap(), lists, relevant, 3).unwrap();
        let second = 1.0 / 3_f64.log2();
        assert_eq!(found.each_ref().map(|each| each[0]), [second / (1.0 + second), 0.5, 1.0]);
        assert!(found[0][1].is_nan());
    }
}
