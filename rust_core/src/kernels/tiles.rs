//! Dot products of a few rows with a panel of others, computed in registers.
//!
//! Each product is one chain of fused multiply-adds, so it is the same for any width of panel.

use num_traits::Float;

use super::arrays::Matrix;

/// Rows in a group.
pub const TILE: usize = 6;

/// Rows `first..end` in groups of `N`, each group transposed, and padded with zeros.
pub fn pack<T: Float, const N: usize>(matrix: Matrix<T>, first: usize, end: usize) -> Vec<[T; N]> {
    let mut packed = vec![[T::zero(); N]; (end - first).div_ceil(N) * matrix.columns];
    for offset in 0..end - first {
        let group = &mut packed[offset / N * matrix.columns..];
        for (lanes, &value) in group.iter_mut().zip(matrix.row(first + offset)) {
            lanes[offset % N] = value;
        }
    }
    packed
}

#[inline(always)]
pub fn tile<T: Float, const N: usize>(group: &[[T; TILE]], panel: &[[T; N]]) -> [[T; N]; TILE] {
    #[inline(always)]
    fn add<T: Float, const N: usize>(sums: &mut [T; N], user: T, items: &[T; N]) {
        for (sum, &item) in sums.iter_mut().zip(items) {
            *sum = user.mul_add(item, *sum);
        }
    }
    // Named sums stay in registers; an indexed array of them does not.
    let [mut a, mut b, mut c, mut d, mut e, mut f] = [[T::zero(); N]; TILE];
    for (users, items) in group.iter().zip(panel) {
        add(&mut a, users[0], items);
        add(&mut b, users[1], items);
        add(&mut c, users[2], items);
        add(&mut d, users[3], items);
        add(&mut e, users[4], items);
        add(&mut f, users[5], items);
    }
    [a, b, c, d, e, f]
}

/// A bit for each score that passes the test.
#[inline(always)]
pub fn lanes<T: Copy, const N: usize>(scores: &[T; N], test: impl Fn(T) -> bool) -> u64 {
    // Usually none does, which is quicker to see than to collect the bits.
    if !scores.iter().fold(false, |any, &score| any | test(score)) {
        return 0;
    }
    scores.iter().enumerate().fold(0, |bits, (lane, &score)| bits | u64::from(test(score)) << lane)
}
