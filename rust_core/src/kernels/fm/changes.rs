//! The two threat models: what one unit of the budget may do to an instance.

use super::machine::{Machine, State, dot};
use crate::kernels::Result;
use crate::kernels::arrays::Pattern;

/// Stands for no feature.
pub const NONE: i32 = -1;

/// Turn one feature off, one on, or both. Changes of one `group` exclude one another.
#[derive(Clone, Copy, Default)]
pub struct Change {
    pub off: i32,
    pub on: i32,
    pub group: i32,
    /// How far it moves the score in the attacker's direction.
    pub gain: f64,
}

impl Change {
    pub fn flip(feature: i32, active: bool, gain: f64) -> Self {
        let (off, on) = if active { (feature, NONE) } else { (NONE, feature) };
        Self { off, on, group: feature, gain }
    }

    pub fn features(&self) -> impl Iterator<Item = i32> + use<> {
        [self.off, self.on].into_iter().filter(|&feature| feature != NONE)
    }

    #[inline(always)]
    pub fn apply(&self, machine: &Machine, state: &mut State) {
        if self.off != NONE {
            machine.remove(state, self.off);
        }
        if self.on != NONE {
            machine.add(state, self.on);
        }
    }
}

pub struct Threat<'a> {
    /// For each feature, its field; any negative number if it is fixed.
    field_of: &'a [i64],
    /// The features that may change, field by field.
    pub mutable: Vec<i32>,
    /// Whether a change replaces a field's value. Otherwise it flips one feature.
    pub replaces: bool,
}

impl<'a> Threat<'a> {
    pub fn new(field_of: &'a [i64], replaces: bool, instances: Pattern) -> Result<Self> {
        require!(field_of.len() == instances.columns, "each feature needs a field");
        require!(field_of.len() <= i32::MAX as usize, "there must be fewer than 2^31 features");
        let mut mutable: Vec<i32> =
            (0..field_of.len() as i32).filter(|&each| field_of[each as usize] >= 0).collect();
        if replaces {
            mutable.sort_by_key(|&feature| field_of[feature as usize]);
            let mut fields = vec![];
            for row in 0..instances.rows() {
                fields.clear();
                fields.extend(instances.row(row).iter().map(|&each| field_of[each as usize]));
                fields.sort_unstable();
                let twice = fields.windows(2).any(|pair| pair[0] == pair[1] && pair[0] >= 0);
                require!(!twice, "row {row} of X has two values of one field");
            }
        }
        Ok(Self { field_of, mutable, replaces })
    }

    fn fields(&self) -> impl Iterator<Item = &[i32]> {
        self.mutable.chunk_by(|&a, &b| self.field_of[a as usize] == self.field_of[b as usize])
    }

    /// The most changes that can be made together.
    pub fn most(&self) -> usize {
        if self.replaces { self.fields().count() } else { self.mutable.len() }
    }

    /// The most features that so many changes touch.
    pub fn touched(&self, changes: usize) -> usize {
        changes << usize::from(self.replaces)
    }

    pub fn allows(&self, feature: i32) -> bool {
        self.field_of[feature as usize] >= 0
    }

    /// Turning off an active feature.
    #[inline(always)]
    pub fn removal(machine: &Machine, feature: i32, sum: &[f64], sign: f64) -> Change {
        let own = dot(machine.vector(feature), machine.vector(feature));
        Change::flip(feature, true, sign * (own - machine.worth(feature, sum)))
    }

    /// Every change of a group in which `active` is still as it was. `sum` is that of the factors
    /// that are active now, and `sign` is 1 if the attacker raises the score and else -1.
    #[inline(always)]
    pub fn list(&self, machine: &Machine, active: &[i32], sum: &[f64], sign: f64) -> Vec<Change> {
        let mut changes = Vec::with_capacity(self.mutable.len());
        if !self.replaces {
            let mut ahead = active.iter().filter(|&&each| self.allows(each)).peekable();
            for &feature in &self.mutable {
                changes.push(match ahead.next_if_eq(&&feature) {
                    Some(_) => Self::removal(machine, feature, sum, sign),
                    None => Change::flip(feature, false, sign * machine.worth(feature, sum)),
                });
            }
            return changes;
        }
        for values in self.fields() {
            let (group, field) = (values[0], self.field_of[values[0] as usize]);
            let held = active.iter().find(|&&each| self.field_of[each as usize] == field);
            let (off, mut without) =
                (*held.unwrap_or(&NONE), State { score: 0.0, sum: sum.into() });
            Change { off, on: NONE, group, gain: 0.0 }.apply(machine, &mut without);
            for &on in values {
                if on != off {
                    let gain = sign * (without.score + machine.worth(on, &without.sum));
                    changes.push(Change { off, on, group, gain });
                }
            }
        }
        changes
    }
}
