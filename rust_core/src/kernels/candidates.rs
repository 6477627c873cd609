//! Gather-and-dot of each user with several items of their own. It has no adjoint.

use super::Result;
use super::arrays::{Matrix, check_indices};
use super::cpu::{Cpu, prefetch};
use super::lanes::{Lanes, WIDTH, store, totals};

/// The scores, in the shape of `candidates`, which has a column for each of `users`.
pub fn candidate_scores(
    cpu: &Cpu,
    [user_table, item_table]: [Matrix<f32>; 2],
    users: &[i64],
    candidates: Matrix<i64>,
) -> Result<Vec<f32>> {
    let dim = user_table.columns;
    require!(dim == item_table.columns, "user and item vectors must have one length");
    require!(users.len() == candidates.columns, "candidates must have a column for each user");
    check_indices("users", users, user_table.rows)?;
    check_indices("candidates", candidates.values, item_table.rows)?;

    let mut scores = vec![0.0; candidates.values.len()];
    let chunk = users.len().div_ceil(cpu.parts(scores.len() * dim / 2)).max(1);
    let mut rows: Vec<_> =
        scores.chunks_mut(users.len().max(1)).map(|row| row.chunks_mut(chunk)).collect();
    let jobs = (0..users.len())
        .step_by(chunk)
        .map(|first| (first, rows.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>()));
    let work = |sums: &mut [Lanes; WIDTH], (first, mut runs): (usize, Vec<&mut [f32]>)| {
        vectorised_rows!(cpu, dim, {
            let user = |n: usize| &user_table.values[users[n] as usize * dim..][..dim];
            let item = |id: i64| &item_table.values[id as usize * dim..][..dim];
            let end = users.len().min(first + chunk);
            for start in (first..end).step_by(WIDTH) {
                for (row, run) in runs.iter_mut().enumerate() {
                    let items = candidates.row(row);
                    for (n, sum) in (start..end).zip(sums.iter_mut()) {
                        let later = (n + WIDTH).min(end - 1);
                        if row == 0 {
                            prefetch(user(later));
                        }
                        prefetch(item(items[later]));
                        *sum = Lanes::dot(user(n), item(items[n]));
                    }
                    store(totals(sums), &mut run[start - first..]);
                }
            }
        });
        Ok(())
    };
    cpu.each(jobs, || [Lanes::ZERO; WIDTH], work)?;
    Ok(scores)
}
