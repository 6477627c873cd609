//! Upper bounds on what a few changes can gain together.
//!
//! Their gain is the sum of their own gains and of an inner product for each pair. Half of each
//! product is charged to either change, so a set gains at most the sum of its changes' `hope`.

use std::sync::OnceLock;

use super::Problem;
use super::changes::{Change, NONE};
use super::machine::{Machine, dot};
use crate::kernels::cpu::Cpu;

/// How many of a change's largest products are kept. The last stands for all further ones.
const PARTNERS: usize = 4;
/// The most changes that a search combines.
pub const DEEPEST: usize = 64;

type Largest = [f64; PARTNERS];

#[derive(Clone, Copy)]
pub struct Candidate {
    pub change: Change,
    /// At least the sizes of its largest products with changes of other groups.
    partners: Largest,
    /// Its gain with its share of the products, as of the last `shortlist`.
    pub hope: f64,
}

impl Candidate {
    /// Products are bounded by lengths (Cauchy and Schwarz).
    #[inline(always)]
    pub fn all(machine: &Machine, changes: &[Change]) -> Vec<Self> {
        let (mut lengths, mut difference) = (Vec::with_capacity(changes.len()), vec![]);
        for change in changes {
            lengths.push(if change.off == NONE || change.on == NONE {
                machine.norms[change.off.max(change.on) as usize]
            } else {
                direction(machine, change, &mut difference);
                dot(&difference, &difference).sqrt()
            });
        }
        let groups = changes.iter().map(|change| change.group);
        let longest = leaders(lengths.iter().copied().zip(groups), PARTNERS + 1);
        let candidate = |(&change, length): (&Change, f64)| {
            let mut others = longest.iter().filter(|(_, group)| *group != change.group);
            let partners = [(); PARTNERS].map(|_| length * others.next().map_or(0.0, |o| o.0));
            Self { change, partners, hope: 0.0 }
        };
        changes.iter().zip(lengths).map(candidate).collect()
    }

    fn hope_among(&self, changes: usize) -> f64 {
        let (known, beyond) = ((changes - 1).min(PARTNERS), (changes - 1).saturating_sub(PARTNERS));
        let products: f64 = self.partners[..known].iter().sum();
        self.change.gain + (products + beyond as f64 * self.partners[PARTNERS - 1]) / 2.0
    }
}

/// What the change adds to the sum of the factors.
#[inline(always)]
pub fn direction(machine: &Machine, change: &Change, into: &mut Vec<f64>) {
    into.clear();
    into.resize(machine.factors.columns, 0.0);
    for (feature, sign) in [(change.on, 1.0), (change.off, -1.0)] {
        if feature != NONE {
            into.iter_mut().zip(machine.vector(feature)).for_each(|(sum, v)| *sum += sign * v);
        }
    }
}

/// The `count` largest positive values, falling, with no two of one group.
pub fn leaders(values: impl Iterator<Item = (f64, i32)>, count: usize) -> Vec<(f64, i32)> {
    let (mut found, mut bar) = (Vec::<(f64, i32)>::with_capacity(count + 1), 0.0);
    for (value, group) in values {
        if value <= bar || found.iter().any(|each| each.1 == group && each.0 >= value) {
            continue;
        }
        found.retain(|each| each.1 != group);
        found.insert(found.partition_point(|each| each.0 >= value), (value, group));
        found.truncate(count);
        if found.len() == count {
            bar = found.last().map_or(f64::INFINITY, |last| last.0);
        }
    }
    found
}

/// Keep the candidates that could be in a set of at most `changes` which gains `need`.
pub fn shortlist(candidates: &mut Vec<Candidate>, changes: usize, need: f64) {
    candidates.iter_mut().for_each(|each| each.hope = each.hope_among(changes));
    if changes > DEEPEST {
        let all: f64 = candidates.iter().map(|each| each.hope.max(0.0)).sum();
        return candidates.retain(|_| all >= need);
    }
    let best = leaders(candidates.iter().map(|each| (each.hope, each.change.group)), changes);
    candidates.retain(|each| {
        let others = best.iter().filter(|(_, group)| *group != each.change.group);
        each.hope + others.take(changes - 1).map(|(hope, _)| hope).sum::<f64>() >= need
    });
}

/// Tighter bounds for flips. They depend on the model alone, so all instances share them.
pub struct Tables<'a> {
    problem: &'a Problem<'a>,
    /// For each feature, its largest products with other mutable ones, once they are asked for.
    partners: Vec<OnceLock<Largest>>,
    /// For each number of flips, the most that their pairs can lower the score, and raise it.
    by_factor: OnceLock<Vec<[f64; 2]>>,
}

impl<'a> Tables<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let partners = vec![OnceLock::new(); problem.machine.linear.len()];
        Self { problem, partners, by_factor: OnceLock::new() }
    }

    /// Replace the flip's bound by lengths with its true largest products.
    pub fn tighten(&self, cpu: &Cpu, candidate: &mut Candidate) {
        let (machine, own) = (&self.problem.machine, candidate.change.group);
        candidate.partners = *self.partners[own as usize].get_or_init(|| {
            let mut largest = [0.0; PARTNERS];
            vectorised!(cpu, {
                for &other in &self.problem.threat.mutable {
                    let size = dot(machine.vector(own), machine.vector(other)).abs();
                    if size > largest[PARTNERS - 1] && other != own {
                        largest[PARTNERS - 1] = size;
                        largest.sort_unstable_by(|a, b| b.total_cmp(a));
                    }
                }
            });
            largest
        });
    }

    /// The paper's bound: the best gains, and in each factor the pairs of its largest entries.
    pub fn by_factor(&self, changes: &[Change], flips: usize, sign: f64) -> f64 {
        let (machine, mutable) = (&self.problem.machine, &self.problem.threat.mutable);
        let deepest = self.problem.budget.min(DEEPEST);
        if flips > deepest {
            return f64::INFINITY;
        }
        let pairs = self.by_factor.get_or_init(|| {
            let mut table = vec![[0.0; 2]; deepest + 1];
            for factor in 0..machine.factors.columns {
                let sizes = mutable.iter().map(|&j| (machine.vector(j)[factor].abs(), j));
                let largest = leaders(sizes, deepest);
                let (mut sum, mut squares, mut pairs) = (0.0, 0.0, 0.0);
                for (count, [lower, raise]) in table.iter_mut().skip(1).enumerate() {
                    let size = largest.get(count).map_or(0.0, |each| each.0);
                    (pairs, sum, squares) = (pairs + sum * size, sum + size, squares + size * size);
                    (*lower, *raise) = (*lower + f64::min(pairs, squares / 2.0), *raise + pairs);
                }
            }
            table
        });
        let best = leaders(changes.iter().map(|each| (each.gain, each.group)), flips);
        best.iter().map(|each| each.0).sum::<f64>() + pairs[flips][usize::from(sign > 0.0)]
    }
}
