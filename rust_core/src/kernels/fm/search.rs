//! Branch and bound over sets of changes.

use std::ops::ControlFlow::{self, Break, Continue};

use super::bounds::{Candidate, direction, leaders, shortlist};
use super::changes::{Change, NONE};
use super::machine::{Machine, dot};
use crate::kernels::cpu::Cpu;

#[derive(PartialEq)]
pub enum Stop {
    Found,
    OutOfNodes,
}

/// Visits every set of changes that gains `need`.
pub struct Search<'a, F> {
    pub cpu: &'a Cpu,
    pub machine: &'a Machine<'a>,
    pub sign: f64,
    pub need: f64,
    /// How many more sets may be scored.
    pub nodes: usize,
    /// Is given such a set, its gain and `need`, which it may raise. True ends the search.
    pub visit: F,
}

impl<F: FnMut(&[Change], f64, &mut f64) -> bool> Search<'_, F> {
    pub fn run(&mut self, candidates: Vec<Candidate>, changes: usize) -> Option<Stop> {
        self.descend(&mut vec![], 0.0, candidates, changes).break_value()
    }

    /// Add up to `left` of the candidates to `path`. Their gains are those on top of it.
    fn descend(
        &mut self,
        path: &mut Vec<Change>,
        gained: f64,
        mut candidates: Vec<Candidate>,
        left: usize,
    ) -> ControlFlow<Stop> {
        shortlist(&mut candidates, left, self.need - gained);
        candidates.sort_by(|a, b| b.hope.total_cmp(&a.hope));
        for (place, first) in candidates.iter().enumerate() {
            let gain = gained + first.change.gain;
            path.push(first.change);
            if gain >= self.need && (self.visit)(path, gain, &mut self.need) {
                return Break(Stop::Found);
            }
            if left > 1 {
                let short = self.need - gained - first.hope;
                let next = self.followers(first, &candidates[place + 1..], left - 1, short)?;
                if !next.is_empty() {
                    self.descend(path, gain, next, left - 1)?;
                }
            }
            path.pop();
        }
        Continue(())
    }

    /// Those of `rest` that could, `left` at a time, make up what `first` is `short` of.
    fn followers(
        &mut self,
        first: &Candidate,
        rest: &[Candidate],
        left: usize,
        short: f64,
    ) -> ControlFlow<Stop, Vec<Candidate>> {
        let within = |others: f64| rest.partition_point(|each| each.hope + others >= short);
        let rest =
            &rest[..within((left - 1) as f64 * rest.first().map_or(0.0, |c| c.hope.max(0.0)))];
        let apart = |each: &&Candidate| each.change.group != first.change.group;
        let best = leaders(rest.iter().filter(apart).map(|c| (c.hope, c.change.group)), left);
        let sum = |count: usize| best.iter().take(count).map(|each| each.0).sum::<f64>();
        let Some(nodes) = self.nodes.checked_sub(rest.len()) else {
            return Break(Stop::OutOfNodes);
        };
        self.nodes = nodes;
        if sum(left) < short {
            return Continue(vec![]);
        }
        let mut next: Vec<_> =
            rest.iter().take(within(sum(left - 1))).filter(apart).copied().collect();
        vectorised!(self.cpu, {
            let mut moved = vec![];
            direction(self.machine, &first.change, &mut moved);
            for Candidate { change, .. } in &mut next {
                for (feature, sign) in [(change.on, self.sign), (change.off, -self.sign)] {
                    if feature != NONE {
                        change.gain += sign * dot(&moved, self.machine.vector(feature));
                    }
                }
            }
        });
        Continue(next)
    }
}
