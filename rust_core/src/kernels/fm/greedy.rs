//! Make the change of largest gain, again and again.

use std::sync::OnceLock;

use super::Problem;
use super::changes::{Change, NONE, Threat};
use super::machine::{State, dot};
use super::screen::Screen;
use crate::kernels::Result;
use crate::kernels::cpu::Cpu;

/// Instances in a job.
const BLOCK: usize = 192;

/// One instance under attack.
#[derive(Clone, Default)]
pub struct Walk<'a> {
    pub active: &'a [i32],
    /// 1 if the attacker raises the score, and else -1.
    pub sign: f64,
    /// The score before any change.
    pub start: f64,
    pub state: State,
    pub path: Vec<Change>,
}

impl Walk<'_> {
    /// Whether the class has surely changed.
    pub fn crossed(&self, problem: &Problem) -> bool {
        let class = |score, changes| problem.class(score, self.active, changes);
        let classes = class(self.start, 0).zip(class(self.state.score, self.path.len()));
        classes.is_some_and(|(before, after)| before != after)
    }

    fn unchanged(&self, group: i32) -> bool {
        self.path.iter().all(|change| change.group != group)
    }
}

/// Extend each walk to `budget` changes, or until it is `done`.
pub fn advance(
    cpu: &Cpu,
    problem: &Problem,
    walks: &mut [Walk],
    done: impl Fn(&Walk) -> bool + Sync + Send,
) -> Result<()> {
    match cpu.wide() {
        true => in_panels::<64>(cpu, problem, walks, done),
        false => in_panels::<16>(cpu, problem, walks, done),
    }
}

fn in_panels<const N: usize>(
    cpu: &Cpu,
    problem: &Problem,
    walks: &mut [Walk],
    done: impl Fn(&Walk) -> bool + Sync + Send,
) -> Result<()> {
    let (machine, threat) = (&problem.machine, &problem.threat);
    let lengths = walks.iter().map(|walk| dot(&walk.state.sum, &walk.state.sum).sqrt());
    let typical = lengths.sum::<f64>() / walks.len() as f64;
    let screens = [OnceLock::new(), OnceLock::new()];
    let (mut raised, mut lowered): (Vec<_>, Vec<_>) = walks.iter_mut().partition(|w| w.sign > 0.0);
    cpu.each(
        raised.chunks_mut(BLOCK).chain(lowered.chunks_mut(BLOCK)),
        || (),
        |_, block| {
            let sign = block[0].sign;
            let mut open: Vec<&mut Walk> = block.iter_mut().map(|walk| &mut **walk).collect();
            for _ in 0..problem.budget {
                let mut proposals = vec![];
                if !threat.replaces {
                    let screen: &Screen<N> = screens[usize::from(sign > 0.0)]
                        .get_or_init(|| Screen::new(machine, &threat.mutable, sign, typical));
                    let sums: Vec<&[f64]> = open.iter().map(|walk| &walk.state.sum[..]).collect();
                    proposals = screen.best(cpu, &sums, |walk, feature| {
                        let walk = &open[walk];
                        walk.active.binary_search(&feature).is_err() && walk.unchanged(feature)
                    });
                }
                let mut proposals = proposals.into_iter();
                open.retain_mut(|walk| {
                    vectorised!(cpu, step(problem, walk, proposals.next())) && !done(walk)
                });
                if open.is_empty() {
                    break;
                }
            }
            Ok(())
        },
    )
}

/// Make the best change, if any is left. A `proposal` stands for all features that are off.
#[inline(always)]
fn step(problem: &Problem, walk: &mut Walk, proposal: Option<i32>) -> bool {
    let (machine, threat, sum) = (&problem.machine, &problem.threat, &walk.state.sum);
    let mut best: Option<Change> = None;
    let mut consider = |change: Change| {
        let rank = |change: Change| (change.gain, -change.group);
        if best.is_none_or(|best| rank(change) > rank(best)) && walk.unchanged(change.group) {
            best = Some(change);
        }
    };
    if let Some(on) = proposal {
        for &feature in walk.active.iter().filter(|&&feature| threat.allows(feature)) {
            consider(Threat::removal(machine, feature, sum, walk.sign));
        }
        if on != NONE {
            consider(Change::flip(on, false, walk.sign * machine.worth(on, sum)));
        }
    } else {
        threat.list(machine, walk.active, sum, walk.sign).into_iter().for_each(consider);
    }
    if let Some(change) = best {
        change.apply(machine, &mut walk.state);
        walk.path.push(change);
    }
    best.is_some()
}
