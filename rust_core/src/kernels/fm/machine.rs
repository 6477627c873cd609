//! A factorization machine on binary features, and how far its computed scores can be trusted.

use crate::kernels::Result;
use crate::kernels::arrays::Matrix;
use crate::kernels::cpu::Cpu;

/// f(x) = bias + the active features' `linear` + the inner products of their pairs' `factors`.
pub struct Machine<'a> {
    pub bias: f64,
    pub linear: &'a [f64],
    pub factors: Matrix<'a, f64>,
    /// The length of each feature's factors.
    pub norms: Vec<f64>,
    pub largest_linear: f64,
    pub largest_norm: f64,
    /// Every score is a whole multiple of this. Zero if no useful such number exists.
    grain: f64,
}

/// The score of a set of features, and the sum of their factors.
#[derive(Clone, Default)]
pub struct State {
    pub score: f64,
    pub sum: Vec<f64>,
}

impl<'a> Machine<'a> {
    pub fn new(cpu: &Cpu, bias: f64, linear: &'a [f64], factors: Matrix<'a, f64>) -> Result<Self> {
        require!(
            linear.len() == factors.rows,
            "w has {} features, but V has {} rows",
            linear.len(),
            factors.rows
        );
        let mut norms = vec![0.0; factors.rows];
        vectorised!(cpu, {
            for (feature, norm) in norms.iter_mut().enumerate() {
                *norm = dot(factors.row(feature), factors.row(feature)).sqrt();
            }
        });
        let sound = linear.iter().chain(&norms).chain([&bias]).all(|value| value.abs() < 1e50);
        require!(sound, "w0, w and V must be finite, and smaller than 1e50");
        let largest = |values: &[f64]| values.iter().fold(0.0, |most, value| value.abs().max(most));
        let (largest_linear, largest_norm) = (largest(linear), largest(&norms));

        let floor = f64::EPSILON * (bias.abs() + largest_linear + largest_norm * largest_norm);
        let grains = linear.iter().chain([&bias]).map(|&value| lowest_bit(value));
        let mut grains = grains.chain(factors.values.iter().map(|&v| lowest_bit(v).powi(2)));
        let finest = grains.try_fold(1.0, |finest, each| (each > floor).then(|| each.min(finest)));
        let grain = finest.unwrap_or(0.0);
        Ok(Self { bias, linear, factors, norms, largest_linear, largest_norm, grain })
    }

    #[inline(always)]
    pub fn vector(&self, feature: i32) -> &'a [f64] {
        self.factors.row(feature as usize)
    }

    /// What the feature adds to a set whose factors have this sum.
    #[inline(always)]
    pub fn worth(&self, feature: i32, sum: &[f64]) -> f64 {
        self.linear[feature as usize] + dot(self.vector(feature), sum)
    }

    #[inline(always)]
    pub fn state(&self, active: &[i32]) -> State {
        let mut state = State { score: self.bias, sum: vec![0.0; self.factors.columns] };
        for &feature in active {
            self.add(&mut state, feature);
        }
        state
    }

    #[inline(always)]
    pub fn add(&self, state: &mut State, feature: i32) {
        state.score += self.worth(feature, &state.sum);
        state.sum.iter_mut().zip(self.vector(feature)).for_each(|(sum, value)| *sum += value);
    }

    #[inline(always)]
    pub fn remove(&self, state: &mut State, feature: i32) {
        state.sum.iter_mut().zip(self.vector(feature)).for_each(|(sum, value)| *sum -= value);
        state.score -= self.worth(feature, &state.sum);
    }

    /// More than rounding can move a score, a gain or a bound that involves so many features.
    pub fn slack(&self, features: usize) -> f64 {
        let count = features as f64;
        let size =
            self.bias.abs() + count * self.largest_linear + (count * self.largest_norm).powi(2);
        2.0 * f64::EPSILON * (count + self.factors.columns as f64 + 4.0) * size + f64::MIN_POSITIVE
    }

    /// The step between scores of so many features if they are computed without any rounding.
    pub fn step(&self, features: usize) -> Option<f64> {
        (self.grain > 4.0 * self.slack(features)).then_some(self.grain)
    }

    /// Whether the class is positive, unless rounding could have decided that.
    pub fn class(&self, score: f64, features: usize) -> Option<bool> {
        (score.abs() > self.slack(features) || self.step(features).is_some()).then_some(score > 0.0)
    }
}

/// The largest power of two that divides the value.
fn lowest_bit(value: f64) -> f64 {
    let bits = value.abs().to_bits();
    match bits {
        0 => f64::INFINITY,
        _ if bits.trailing_zeros() >= 52 => value.abs(),
        _ => value.abs() - f64::from_bits(bits & (bits - 1)),
    }
}

/// Summed in eight lanes, whatever the vector instructions.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let halves: [f64; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    let whole = (halves[0] + halves[2]) + (halves[1] + halves[3]);
    a_rest.iter().zip(b_rest).fold(whole, |sum, (a, b)| sum + a * b)
}
