use proptest::collection::{btree_set, vec};
use proptest::prelude::*;

use super::*;
use crate::kernels::arrays::{Matrix, compress};
use crate::kernels::cpu::extremes;

const FEATURES: usize = 9;

proptest! {
    #![proptest_config(crate::kernels::seeded())]

    /// Small whole numbers make many scores of exactly 0.
    #[test]
    fn the_radius_is_that_of_enumeration(
        bias in -12..13_i8,
        linear in vec(-2..3_i8, FEATURES),
        factors in vec(-1..2_i8, 2 * FEATURES),
        rows in vec(btree_set(0..FEATURES as i32, 0..5), 8),
        budget in 0..5_usize,
    ) {
        let floats = |values: &[i8]| values.iter().map(|&v| f64::from(v)).collect::<Vec<_>>();
        let (bias, linear, factors) = (f64::from(bias), floats(&linear), floats(&factors));
        let factors = Matrix::new(&factors, FEATURES, 2).unwrap();
        let positive = |bits: u32| {
            let on = || (0..FEATURES).filter(|j| bits >> j & 1 == 1);
            let pair = |j, l| machine::dot(factors.row(j), factors.row(l));
            let pairs = on().flat_map(|j| on().filter(move |&l| l < j).map(move |l| pair(j, l)));
            bias + on().map(|j| linear[j]).sum::<f64>() + pairs.sum::<f64>() > 0.0
        };
        let expected: Vec<i64> = rows.iter().map(|row| {
            let bits = row.iter().map(|j| 1_u32 << j).sum::<u32>();
            let others = (0..1 << FEATURES).filter(|&other| positive(other) != positive(bits));
            let nearest = others.map(|other| (other ^ bits).count_ones()).min().unwrap_or(99);
            i64::from(nearest - 1).min(budget as i64)
        }).collect();
        let (starts, indices) = compress(rows);
        let instances = Pattern::new(&starts, &indices, FEATURES).unwrap();
        for cpu in extremes() {
            let machine = Machine::new(&cpu, bias, &linear, factors).unwrap();
            let problem = Problem::new(machine, instances, &[0; FEATURES], false, budget).unwrap();
            let found = problem.certify(&cpu, Method::Exact, 1000, budget as i64).unwrap();
            prop_assert_eq!(&found.radius, &expected);
            prop_assert!(!found.status.contains(&0));
        }
    }
}

#[test]
fn a_field_with_two_values_is_refused() {
    let instances = Pattern::new(&[0, 2], &[0, 2], 3).unwrap();
    assert!(Threat::new(&[4, 1, 4], true, instances).is_err());
    assert!(Threat::new(&[-1, 1, -1], true, instances).is_ok());
}
