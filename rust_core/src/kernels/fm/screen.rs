//! The best feature to turn on, for many instances at once.
//!
//! Features are scored in single precision, the most promising first, and an instance stops as soon
//! as no later one can beat its best. The choice is only a proposal: its gain is recomputed.

use std::sync::OnceLock;

use super::changes::NONE;
use super::machine::{Machine, dot};
use crate::kernels::arrays::Matrix;
use crate::kernels::cpu::Cpu;
use crate::kernels::tiles::{TILE, lanes, pack, tile};

/// The mutable features in panels of `N`, for attackers of one direction.
pub struct Screen<'a, const N: usize> {
    machine: &'a Machine<'a>,
    sign: f64,
    /// By falling gain for a sum of length `typical` that points their way.
    order: Vec<i32>,
    typical: f64,
    panels: Vec<Panel<N>>,
}

struct Panel<const N: usize> {
    /// Over this and all later panels: that gain at its highest, and the range of the norms.
    promise: f64,
    shortest: f64,
    longest: f64,
    /// Most panels are never reached.
    packed: OnceLock<Vec<[f32; N]>>,
}

struct Query {
    asker: usize,
    length: f64,
    /// Gains are divided by this, so that no model overflows single precision.
    scale: f64,
    bar: f32,
    best: i32,
}

impl<'a, const N: usize> Screen<'a, N> {
    pub fn new(machine: &'a Machine<'a>, mutable: &[i32], sign: f64, typical: f64) -> Self {
        let norm = |feature: i32| machine.norms[feature as usize];
        let promise = |each: i32| sign * machine.linear[each as usize] + typical * norm(each);
        // A key is a rising whole number above the feature: these sort much faster than pairs.
        let top = positive(machine.largest_linear + typical * machine.largest_norm);
        let key = |each: i32| ((1.0 - promise(each) / top) * 1e9) as u64;
        let mut keys: Vec<u64> = mutable.iter().map(|&j| key(j) << 32 | j as u64).collect();
        keys.sort_unstable();
        let order: Vec<i32> = keys.iter().map(|&key| key as i32).collect();

        let (mut most, mut shortest, mut longest) = (f64::NEG_INFINITY, f64::INFINITY, 0.0_f64);
        let mut panels = vec![];
        for features in order.chunks(N).rev() {
            for &each in features {
                most = most.max(promise(each));
                (shortest, longest) = (shortest.min(norm(each)), longest.max(norm(each)));
            }
            panels.push(Panel { promise: most, shortest, longest, packed: OnceLock::new() });
        }
        panels.reverse();
        Self { machine, sign, order, typical, panels }
    }

    /// For each sum of factors, the feature of most gain that is `free` for it, or `NONE`.
    pub fn best(&self, cpu: &Cpu, sums: &[&[f64]], free: impl Fn(usize, i32) -> bool) -> Vec<i32> {
        let (linear, norm) = (self.machine.largest_linear, self.machine.largest_norm);
        let width = self.machine.factors.columns + 1;
        let mut queries: Vec<Query> = (sums.iter().enumerate())
            .map(|(asker, sum)| {
                let length = dot(sum, sum).sqrt();
                let scale = positive(linear + length * norm);
                Query { asker, length, scale, bar: f32::NEG_INFINITY, best: NONE }
            })
            .collect();
        // Sums of like length stop at like depths.
        queries.sort_unstable_by(|a, b| a.length.total_cmp(&b.length));
        let mut values = Vec::with_capacity(queries.len() * width);
        for query in &queries {
            let factor = self.sign / query.scale;
            values.extend(sums[query.asker].iter().map(|value| (value * norm * factor) as f32));
            values.push((linear * factor) as f32);
        }
        let rows = Matrix { values: &values, rows: queries.len(), columns: width };
        let groups = pack::<f32, TILE>(rows, 0, rows.rows);
        let mut open: Vec<_> = groups.chunks(width).zip(queries.chunks_mut(TILE)).collect();
        let error = 4.0 * f64::from(f32::EPSILON) * width as f64;

        vectorised!(cpu, {
            for (number, (panel, features)) in
                self.panels.iter().zip(self.order.chunks(N)).enumerate()
            {
                if number % (128 / N) == 0 {
                    let hopeful = |query: &Query| {
                        let excess = query.length - self.typical;
                        let rest = (excess * panel.longest).max(excess * panel.shortest);
                        panel.promise + rest >= (f64::from(query.bar) - error) * query.scale
                    };
                    open.retain(|(_, queries)| queries.iter().any(hopeful));
                }
                if open.is_empty() {
                    break;
                }
                let packed = panel.packed.get_or_init(|| self.pack(features));
                for (group, queries) in &mut open {
                    for (scores, query) in tile(group, packed).iter().zip(queries.iter_mut()) {
                        let bar = query.bar;
                        let above = lanes(scores, |score| score >= bar);
                        if above != 0 {
                            query.offer(above, scores, features, &free);
                        }
                    }
                }
            }
        });
        let mut best = vec![NONE; sums.len()];
        queries.iter().for_each(|query| best[query.asker] = query.best);
        best
    }

    fn pack(&self, features: &[i32]) -> Vec<[f32; N]> {
        let machine = self.machine;
        let (linear, norm) = (positive(machine.largest_linear), positive(machine.largest_norm));
        let columns = machine.factors.columns + 1;
        let mut values = Vec::with_capacity(features.len() * columns);
        for &feature in features {
            values.extend(machine.vector(feature).iter().map(|value| (value / norm) as f32));
            values.push((machine.linear[feature as usize] / linear) as f32);
        }
        pack(Matrix { values: &values, rows: features.len(), columns }, 0, features.len())
    }
}

impl Query {
    /// Ties go to the lower feature.
    #[inline(always)]
    fn offer(
        &mut self,
        mut lanes: u64,
        scores: &[f32],
        features: &[i32],
        free: impl Fn(usize, i32) -> bool,
    ) {
        while let Some(&feature) = features.get(lanes.trailing_zeros() as usize) {
            let score = scores[lanes.trailing_zeros() as usize];
            let better = score > self.bar || (score == self.bar && feature < self.best);
            if better && free(self.asker, feature) {
                (self.bar, self.best) = (score, feature);
            }
            lanes &= lanes - 1;
        }
    }
}

/// A divisor.
fn positive(value: f64) -> f64 {
    value.max(f64::MIN_POSITIVE)
}
