//! Gather-and-dot over (user, positive, negative) triples, and its adjoint.
//!
//! For vectors p, a and b the products are p·a, p·b, |p|², |a - b|² and |p|² + |a|² + |b|².
//! Ranking losses, their penalty and their worst-case shifts are functions of these five, so
//! nothing the size of batch × dimension is ever built.

use super::Result;
use super::arrays::{Matrix, check_indices};
use super::cpu::{Cpu, prefetch};

pub const PRODUCTS: usize = 5;
const LANES: usize = 16;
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

type Lanes = [f32; LANES];

/// The sum of `term` over three vectors, in `LANES` parts whatever the width of the registers.
#[inline(always)]
fn parts(vectors: [&[f32]; 3], term: impl Fn(f32, f32, f32) -> f32, into: &mut Lanes) {
    let [(p, p_rest), (a, a_rest), (b, b_rest)] =
        [vectors[0].as_chunks::<LANES>(), vectors[1].as_chunks(), vectors[2].as_chunks()];
    let mut sums = [0.0; LANES];
    for ((p, a), b) in p.iter().zip(a).zip(b) {
        for lane in 0..LANES {
            sums[lane] += term(p[lane], a[lane], b[lane]);
        }
    }
    *into = sums;
    for (((sum, &p), &a), &b) in into.iter_mut().zip(p_rest).zip(a_rest).zip(b_rest) {
        *sum += term(p, a, b);
    }
}

/// Add up the parts of `LANES` sums at once, by adding neighbours four times over.
#[inline(always)]
fn totals(parts: &[Lanes; LANES]) -> Lanes {
    #[inline(always)]
    fn halve<const N: usize>(values: &[f32]) -> [f32; N] {
        let mut sums = [0.0; N];
        for (sum, [a, b]) in sums.iter_mut().zip(values.as_chunks().0) {
            *sum = a + b;
        }
        sums
    }
    halve(&halve::<32>(&halve::<64>(&halve::<128>(parts.as_flattened()))))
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
        let mut products = [(); PRODUCTS].map(|()| vec![0.0; self.count()]);
        let chunk = self.count().div_ceil(self.jobs(cpu)).max(1);
        let mut runs = products.each_mut().map(|product| product.chunks_mut(chunk));
        let jobs = (0..self.count())
            .step_by(chunk)
            .map(|first| (first, runs.each_mut().map(|run| run.next().unwrap_or_default())));
        let dim = self.user_table.columns;
        let scratch = || [[[0.0; LANES]; LANES]; PRODUCTS];
        cpu.each(jobs, scratch, |sums, (first, mut runs)| {
            vectorised_rows!(cpu, dim, {
                for start in (0..runs[0].len()).step_by(LANES) {
                    let count = LANES.min(runs[0].len() - start);
                    let [positive, negative, user, gap, total] = sums;
                    for n in 0..count {
                        let vectors = self.vectors(first + start + n, dim);
                        self.prefetch(first + start + n, dim);
                        parts(vectors, |p, a, _| p * a, &mut positive[n]);
                        parts(vectors, |p, _, b| p * b, &mut negative[n]);
                        parts(vectors, |p, _, _| p * p, &mut user[n]);
                        parts(vectors, |_, a, b| (a - b) * (a - b), &mut gap[n]);
                        parts(vectors, |p, a, b| p * p + a * a + b * b, &mut total[n]);
                    }
                    for (run, sums) in runs.iter_mut().zip(&*sums) {
                        run[start..][..count].copy_from_slice(&totals(sums)[..count]);
                    }
                }
            });
            Ok(())
        })?;
        Ok(products)
    }

    /// Add to the tables' gradients what follows from the gradients of the five products.
    ///
    /// Each job owns a range of rows and visits the triples in order, so sums have one order.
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
        let (dim, parts) = (self.user_table.columns, self.jobs(cpu));
        let mut jobs = Vec::new();
        for (gradient, table, roles) in
            [(items, self.item_table, 1..3), (users, self.user_table, 0..1)]
        {
            require!(
                gradient.values.len() == table.values.len() && gradient.touched.len() == table.rows,
                "a gradient must have the shape of its table"
            );
            let rows = table.rows.div_ceil(parts.div_ceil(2)).max(1);
            let pieces =
                gradient.values.chunks_mut(rows * dim).zip(gradient.touched.chunks_mut(rows));
            jobs.extend(pieces.enumerate().map(|(job, piece)| (job * rows, piece, roles.clone())));
        }
        let work = |_: &mut (), (first, (values, touched), roles): Piece| {
            vectorised_rows!(cpu, dim, {
                for n in 0..self.count() {
                    let [p, a, b] = self.vectors(n, dim);
                    let [positive, negative, user, gap, total] = column(upstream, n);
                    let (gap, total) = (2.0 * gap, 2.0 * total);
                    let factors = [
                        [2.0 * user + total, positive, negative],
                        [positive, total + gap, -gap],
                        [negative, -gap, total + gap],
                    ];
                    for role in roles.clone() {
                        let later =
                            (self.indices[role][self.ahead(n)] as usize).wrapping_sub(first);
                        if later < touched.len() {
                            prefetch(&values[later * dim..][..dim]);
                        }
                        let row = (self.indices[role][n] as usize).wrapping_sub(first);
                        let Some(flag) = touched.get_mut(row) else { continue };
                        *flag = true;
                        add_mixture(&mut values[row * dim..][..dim], factors[role], p, a, b);
                    }
                }
            });
            Ok(())
        };
        match parts {
            1 => jobs.into_iter().try_for_each(|job| work(&mut (), job)),
            _ => cpu.each(jobs.into_iter(), || (), work),
        }
    }
}

/// A range of a gradient's rows: the first, their values and flags, and the roles that reach them.
type Piece<'a> = (usize, (&'a mut [f32], &'a mut [bool]), std::ops::Range<usize>);

#[inline(always)]
fn column(runs: [&[f32]; PRODUCTS], n: usize) -> [f32; PRODUCTS] {
    [runs[0][n], runs[1][n], runs[2][n], runs[3][n], runs[4][n]]
}

#[inline(always)]
fn add_mixture(sums: &mut [f32], [x, y, z]: [f32; 3], p: &[f32], a: &[f32], b: &[f32]) {
    for (((sum, p), a), b) in sums.iter_mut().zip(p).zip(a).zip(b) {
        *sum += x * p + y * a + z * b;
    }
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
