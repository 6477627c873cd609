//! Gather-and-dot over (user, positive, negative) triples, and its adjoint.
//!
//! For vectors p, a and b the products are p·a, p·b, |p|², |a - b|² and |p|² + |a|² + |b|².
//! Ranking losses, their penalty and their worst-case shifts are functions of these five, so
//! nothing the size of batch × dimension is ever built.

use super::Result;
use super::arrays::{Matrix, check_indices};
use super::cpu::{Cpu, in_step, prefetch};
use super::lanes::{Lanes, WIDTH, store, totals};

pub const PRODUCTS: usize = 5;
/// How many triples ahead their rows are requested.
const AHEAD: usize = 6;

pub struct Triples<'a> {
    user_table: Matrix<'a, f32>,
    item_table: Matrix<'a, f32>,
    /// Users, positives and negatives.
    indices: [&'a [i64]; 3],
}

/// A table's gradient, with a flag on each row that has received some.
pub struct Gradient<'a> {
    pub values: &'a mut [f32],
    pub touched: &'a mut [bool],
}

#[inline(always)]
fn products([p, a, b]: [&[f32]; 3]) -> [Lanes; PRODUCTS] {
    let [mut positive, mut negative, mut user, mut gap, mut items] = [Lanes::ZERO; PRODUCTS];
    for start in (0..p.len()).step_by(WIDTH) {
        let (p, a, b) = (Lanes::read(p, start), Lanes::read(a, start), Lanes::read(b, start));
        positive = positive + p * a;
        negative = negative + p * b;
        user = user + p * p;
        gap = gap + (a - b) * (a - b);
        items = items + (a * a + b * b);
    }
    [positive, negative, user, gap, user + items]
}

impl<'a> Triples<'a> {
    pub fn new(
        user_table: Matrix<'a, f32>,
        item_table: Matrix<'a, f32>,
        indices: [&'a [i64]; 3],
    ) -> Result<Self> {
        let [users, positives, negatives] = indices;
        require!(
            user_table.columns == item_table.columns && user_table.columns > 0,
            "user and item vectors must have one positive length"
        );
        require!(
            users.len() == positives.len() && users.len() == negatives.len(),
            "users, positives and negatives must have one length"
        );
        check_indices("users", users, user_table.rows)?;
        check_indices("positives", positives, item_table.rows)?;
        check_indices("negatives", negatives, item_table.rows)?;
        Ok(Self { user_table, item_table, indices })
    }

    pub fn count(&self) -> usize {
        self.indices[0].len()
    }

    fn jobs(&self, cpu: &Cpu) -> usize {
        cpu.parts(self.count() * self.user_table.columns)
    }

    #[inline(always)]
    fn vectors(&self, n: usize, dim: usize) -> [&'a [f32]; 3] {
        [
            &self.user_table.values[self.indices[0][n] as usize * dim..][..dim],
            &self.item_table.values[self.indices[1][n] as usize * dim..][..dim],
            &self.item_table.values[self.indices[2][n] as usize * dim..][..dim],
        ]
    }

    #[inline(always)]
    fn ahead(&self, n: usize) -> usize {
        (n + AHEAD).min(self.count() - 1)
    }

    #[inline(always)]
    fn prefetch(&self, n: usize, dim: usize) {
        for vector in self.vectors(self.ahead(n), dim) {
            prefetch(vector);
        }
    }

    /// The five products, each as one run of `count` values.
    pub fn products(&self, cpu: &Cpu) -> Result<[Vec<f32>; PRODUCTS]> {
        let mut found = [(); PRODUCTS].map(|()| vec![0.0; self.count()]);
        let chunk = self.count().div_ceil(self.jobs(cpu)).max(1);
        let jobs = in_step(&mut found, chunk);
        let dim = self.user_table.columns;
        cpu.each(
            jobs,
            || [[Lanes::ZERO; WIDTH]; PRODUCTS],
            |sums, (first, mut runs)| {
                vectorised_rows!(cpu, dim, {
                    for start in (0..runs[0].len()).step_by(WIDTH) {
                        let count = WIDTH.min(runs[0].len() - start);
                        let [positive, negative, user, gap, total] = sums;
                        for n in 0..count {
                            self.prefetch(first + start + n, dim);
                            [positive[n], negative[n], user[n], gap[n], total[n]] =
                                products(self.vectors(first + start + n, dim));
                        }
                        for (run, sums) in runs.iter_mut().zip(&*sums) {
                            store(totals(sums), &mut run[start..]);
                        }
                    }
                });
                Ok(())
            },
        )?;
        Ok(found)
    }

    /// Add to the tables' gradients what follows from the gradients of the five products.
    ///
    /// A job owns a whole table and visits the triples in order, so sums have one order.
    pub fn backward(
        &self,
        cpu: &Cpu,
        upstream: [&[f32]; PRODUCTS],
        users: Gradient,
        items: Gradient,
    ) -> Result<()> {
        require!(
            upstream.iter().all(|run| run.len() == self.count()),
            "each product needs one gradient for each triple"
        );
        for (gradient, table) in [(&users, self.user_table), (&items, self.item_table)] {
            require!(
                gradient.values.len() == table.values.len() && gradient.touched.len() == table.rows,
                "a gradient must have the shape of its table"
            );
        }
        let dim = self.user_table.columns;
        if self.jobs(cpu) == 1 {
            vectorised_rows!(cpu, dim, self.scatter(dim, upstream, Some(users), Some(items)));
            return Ok(());
        }
        let work = |_: &mut (), (of_users, gradient): (bool, Gradient)| {
            match of_users {
                true => {
                    vectorised_rows!(cpu, dim, self.scatter(dim, upstream, Some(gradient), None))
                }
                false => {
                    vectorised_rows!(cpu, dim, self.scatter(dim, upstream, None, Some(gradient)))
                }
            }
            Ok(())
        };
        cpu.each([(false, items), (true, users)].into_iter(), || (), work)
    }

    #[inline(always)]
    fn scatter(
        &self,
        dim: usize,
        upstream: [&[f32]; PRODUCTS],
        mut users: Option<Gradient>,
        mut items: Option<Gradient>,
    ) {
        for n in 0..self.count() {
            let [p, a, b] = self.vectors(n, dim);
            let [positive, negative, user, gap, total] = column(upstream, n);
            let own = Lanes::all(2.0 * (user + total));
            let (gap, total) = (Lanes::all(2.0 * gap), Lanes::all(2.0 * total));
            let (positive, negative) = (Lanes::all(positive), Lanes::all(negative));
            self.prefetch(n, dim);
            if let Some(users) = &mut users {
                let row = self.touch(users, 0, n, dim);
                for at in (0..dim).step_by(WIDTH) {
                    let (p, a, b) = (Lanes::read(p, at), Lanes::read(a, at), Lanes::read(b, at));
                    (own * p + positive * a + negative * b)
                        .add_to(&mut users.values[row..][..dim], at);
                }
            }
            if let Some(items) = &mut items {
                let (first, second) = (self.touch(items, 1, n, dim), self.touch(items, 2, n, dim));
                for at in (0..dim).step_by(WIDTH) {
                    let (p, a, b) = (Lanes::read(p, at), Lanes::read(a, at), Lanes::read(b, at));
                    let apart = gap * (a - b);
                    (positive * p + total * a + apart)
                        .add_to(&mut items.values[first..][..dim], at);
                    (negative * p + total * b - apart)
                        .add_to(&mut items.values[second..][..dim], at);
                }
            }
        }
    }

    /// Flag the row of a triple's user, positive or negative, and give its place in the gradient.
    #[inline(always)]
    fn touch(&self, gradient: &mut Gradient, role: usize, n: usize, dim: usize) -> usize {
        let rows = self.indices[role];
        prefetch(&gradient.values[rows[self.ahead(n)] as usize * dim..][..dim]);
        gradient.touched[rows[n] as usize] = true;
        rows[n] as usize * dim
    }
}

#[inline(always)]
fn column(runs: [&[f32]; PRODUCTS], n: usize) -> [f32; PRODUCTS] {
    [runs[0][n], runs[1][n], runs[2][n], runs[3][n], runs[4][n]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_case() {
        let users = Matrix::new(&[1.0, 2.0], 1, 2).unwrap();
        let items = Matrix::new(&[3.0, 0.0, 1.0, 1.0, 9.0, 9.0], 3, 2).unwrap();
        let triples = Triples::new(users, items, [&[0], &[0], &[1]]).unwrap();
        let cpu = Cpu::new(1, true).unwrap();
        assert_eq!(triples.products(&cpu).unwrap(), [[3.0], [3.0], [5.0], [5.0], [16.0]]);

        let (mut user_values, mut item_values, mut touched) = ([0.0; 2], [0.0; 6], [false; 3]);
        let user_gradient = Gradient { values: &mut user_values, touched: &mut [false] };
        let item_gradient = Gradient { values: &mut item_values, touched: &mut touched };
        let upstream: [&[f32]; 5] = [&[1.0], &[-1.0], &[0.0], &[0.0], &[0.0]];
        triples.backward(&cpu, upstream, user_gradient, item_gradient).unwrap();
        assert_eq!(user_values, [2.0, -1.0]);
        assert_eq!(item_values, [1.0, 2.0, -1.0, -2.0, 0.0, 0.0]);
        assert_eq!(touched, [true, true, false]);
    }

    #[test]
    fn an_index_outside_its_table_is_refused() {
        let table = Matrix::new(&[1.0], 1, 1).unwrap();
        assert!(Triples::new(table, table, [&[0], &[1], &[0]]).is_err());
        assert!(Triples::new(table, table, [&[-1], &[0], &[0]]).is_err());
    }
}
