//! Whether a few changes to binary features can change a factorization machine's class.
//!
//! The class is positive when the score is above 0. A verdict is given only where rounding cannot
//! have decided it.

mod bounds;
mod changes;
mod greedy;
mod machine;
mod screen;
mod search;
#[cfg(test)]
mod tests;

use bounds::{Candidate, DEEPEST, Tables, shortlist};
use changes::{Change, Threat};
use greedy::Walk;
pub use machine::Machine;
use search::{Search, Stop};

use super::Result;
use super::arrays::{Pattern, filled};
use super::cpu::Cpu;

/// Instances in a job.
const CHUNK: usize = 16;
/// With more mutable features, a search is cheaper than finding each flip's largest products.
const MOST_TIGHTENED: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Only refutes.
    Greedy,
    /// Only proves.
    Bound,
    /// Does both, unless a search needs more nodes than it is given.
    Exact,
}

pub struct Problem<'a> {
    machine: Machine<'a>,
    threat: Threat<'a>,
    instances: Pattern<'a>,
    budget: usize,
}

/// For each instance.
pub struct Certificates {
    /// 1 robust, -1 not, 0 undecided.
    pub status: Vec<i8>,
    /// The most changes that it is proved to withstand.
    pub radius: Vec<i64>,
    pub scores: Vec<f64>,
    /// The features to toggle: `Problem::width` of them, padded with -1.
    pub flips: Vec<i64>,
}

#[derive(Clone, Default)]
struct Finding {
    radius: usize,
    witness: Vec<Change>,
}

impl<'a> Problem<'a> {
    /// `fields` is negative for a fixed feature. If `replaces`, a change gives a field another
    /// value, or one that has none its first; otherwise it flips one feature.
    pub fn new(
        machine: Machine<'a>,
        instances: Pattern<'a>,
        fields: &'a [i64],
        replaces: bool,
        budget: usize,
    ) -> Result<Self> {
        let (features, columns) = (machine.linear.len(), instances.columns);
        require!(features == columns, "w has {features} features, but X has {columns} columns");
        let threat = Threat::new(fields, replaces, instances)?;
        Ok(Self { machine, budget: budget.min(threat.most()), threat, instances })
    }

    /// The most features that the budget can toggle.
    pub fn width(&self) -> usize {
        self.threat.touched(self.budget)
    }

    /// A radius of `cap` stands for the whole budget, which may exceed the possible changes.
    pub fn certify(
        &self,
        cpu: &Cpu,
        method: Method,
        nodes: usize,
        cap: i64,
    ) -> Result<Certificates> {
        let mut walks = self.start(cpu, |_, score| score <= 0.0)?;
        if method != Method::Bound {
            greedy::advance(cpu, self, &mut walks, |walk| walk.crossed(self))?;
        }
        let tables = (method != Method::Greedy && !self.threat.replaces).then(|| Tables::new(self));
        let chunk = if method == Method::Greedy { 256 * CHUNK } else { CHUNK };
        let found = cpu.rows(
            walks.len(),
            chunk,
            || (),
            |_, row| {
                let walk = &walks[row];
                let witness = if walk.crossed(self) { walk.path.clone() } else { vec![] };
                let finding = Finding { radius: 0, witness };
                Ok(match method {
                    Method::Greedy => finding,
                    Method::Bound => self.prove(cpu, walk, finding, tables.as_ref(), None),
                    Method::Exact => self.prove(cpu, walk, finding, tables.as_ref(), Some(nodes)),
                })
            },
        )?;
        let robust = |each: &Finding| each.radius == self.budget;
        let status = |each: &Finding| i8::from(robust(each)) - i8::from(!each.witness.is_empty());
        Ok(Certificates {
            status: found.iter().map(status).collect(),
            radius: found.iter().map(|f| if robust(f) { cap } else { f.radius as i64 }).collect(),
            scores: walks.iter().map(|walk| walk.start).collect(),
            flips: self.flips(found.iter().map(|each| &each.witness))?,
        })
    }

    /// The changes that most raise each score, or lower it: the best that so many nodes find.
    pub fn worst(&self, cpu: &Cpu, raise: &[bool], nodes: usize) -> Result<Vec<i64>> {
        require!(raise.len() == self.instances.rows(), "each row of X needs one direction");
        let mut walks = self.start(cpu, |row, _| raise[row])?;
        greedy::advance(cpu, self, &mut walks, |_| false)?;
        let found = cpu.rows(
            walks.len(),
            CHUNK,
            || (),
            |_, row| {
                let Walk { active, sign, ref path, .. } = walks[row];
                let (mut gained, mut most, mut best) = (0.0, 0.0, vec![]);
                for (place, change) in path.iter().enumerate() {
                    gained += change.gain;
                    if gained > most {
                        (most, best) = (gained, path[..=place].to_vec());
                    }
                }
                if nodes > 0 && self.budget > 1 {
                    let slack = self.machine.slack(self.touched(active, self.budget));
                    let visit = |path: &[Change], gain: f64, need: &mut f64| {
                        (best, *need) = (path.to_vec(), gain + slack);
                        false
                    };
                    let (machine, candidates) = (&self.machine, self.options(cpu, active, sign).1);
                    Search { cpu, machine, sign, need: most + slack, nodes, visit }
                        .run(candidates, self.budget.min(DEEPEST));
                }
                Ok(best)
            },
        )?;
        self.flips(found.iter())
    }

    fn start(
        &self,
        cpu: &Cpu,
        raise: impl Fn(usize, f64) -> bool + Sync + Send,
    ) -> Result<Vec<Walk<'a>>> {
        cpu.rows(
            self.instances.rows(),
            64 * CHUNK,
            || (),
            |_, row| {
                let active = self.instances.row(row);
                let state = vectorised!(cpu, self.machine.state(active));
                let sign = if raise(row, state.score) { 1.0 } else { -1.0 };
                Ok(Walk { active, sign, start: state.score, state, path: vec![] })
            },
        )
    }

    fn touched(&self, active: &[i32], changes: usize) -> usize {
        active.len() + self.threat.touched(changes)
    }

    fn class(&self, score: f64, active: &[i32], changes: usize) -> Option<bool> {
        self.machine.class(score, self.touched(active, changes))
    }

    /// Every single change to an instance.
    fn options(&self, cpu: &Cpu, active: &[i32], sign: f64) -> (Vec<Change>, Vec<Candidate>) {
        vectorised!(cpu, {
            let changes =
                self.threat.list(&self.machine, active, &self.machine.state(active).sum, sign);
            let candidates = Candidate::all(&self.machine, &changes);
            (changes, candidates)
        })
    }

    /// Raise the radius one change at a time: by bounds, and then by a search if it has `nodes`.
    /// So the witness is a shortest one, unless a search ran out.
    fn prove(
        &self,
        cpu: &Cpu,
        walk: &Walk,
        mut finding: Finding,
        tables: Option<&Tables>,
        nodes: Option<usize>,
    ) -> Finding {
        let (machine, &Walk { active, sign, start, .. }) = (&self.machine, walk);
        let open = finding.witness.len().checked_sub(1).unwrap_or(self.budget);
        let Some(class) = self.class(start, active, 0).filter(|_| open > 0) else {
            return finding;
        };
        let (changes, all) = self.options(cpu, active, sign);
        let need = |count: usize| {
            let features = self.touched(active, count);
            // A negative instance must pass 0; a positive one need only reach it.
            let beyond = machine.step(features).filter(|_| !class).unwrap_or(0.0);
            start.abs() + beyond - machine.slack(features)
        };
        let tight = nodes.is_none() || self.threat.mutable.len() <= MOST_TIGHTENED;
        let suspects = |count: usize| {
            let mut candidates = all.clone();
            shortlist(&mut candidates, count, need(count));
            if let Some(tables) = tables.filter(|_| count > 1 && !candidates.is_empty()) {
                if tables.by_factor(&changes, count, sign) < need(count) {
                    candidates.clear();
                } else if tight {
                    candidates.iter_mut().for_each(|each| tables.tighten(cpu, each));
                    shortlist(&mut candidates, count, need(count));
                }
            }
            candidates
        };
        if open > DEEPEST && suspects(open).is_empty() {
            return Finding { radius: open, ..finding };
        }
        for count in 1..=open.min(DEEPEST) {
            let candidates = suspects(count);
            let (mut stop, mut doubt) = (None, !candidates.is_empty());
            if let Some(nodes) = nodes.filter(|_| doubt) {
                doubt = false;
                let visit = |path: &[Change], _: f64, _: &mut f64| {
                    let mut state = machine.state(active);
                    path.iter().for_each(|change| change.apply(machine, &mut state));
                    let after = self.class(state.score, active, path.len());
                    doubt |= after.is_none();
                    if after == Some(!class) {
                        finding.witness = path.to_vec();
                    }
                    after == Some(!class)
                };
                stop = Search { cpu, machine, sign, need: need(count), nodes, visit }
                    .run(candidates, count);
            }
            match stop {
                None if !doubt => finding.radius = count,
                Some(Stop::Found) => break,
                // A larger budget may still show a witness at once.
                _ if nodes.is_some() && finding.witness.is_empty() => {}
                _ => break,
            }
        }
        finding
    }

    fn flips<'b>(&self, paths: impl ExactSizeIterator<Item = &'b Vec<Change>>) -> Result<Vec<i64>> {
        let mut flips = filled(paths.len(), self.width(), -1)?;
        for (row, path) in flips.chunks_mut(self.width().max(1)).zip(paths) {
            let features = path.iter().flat_map(Change::features);
            row.iter_mut().zip(features).for_each(|(place, feature)| *place = feature.into());
        }
        Ok(flips)
    }
}
