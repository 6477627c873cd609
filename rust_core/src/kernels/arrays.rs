//! Checked views of dense and sparse matrices.

use std::ops::Range;

use super::{Invalid, Result};

/// A row-major matrix.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    pub values: &'a [T],
    pub rows: usize,
    pub columns: usize,
}

impl<'a, T> Matrix<'a, T> {
    pub fn new(values: &'a [T], rows: usize, columns: usize) -> Result<Self> {
        require!(
            rows.checked_mul(columns) == Some(values.len()),
            "{} values do not fill {rows} rows of {columns}",
            values.len()
        );
        Ok(Self { values, rows, columns })
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        &self.values[row * self.columns..][..self.columns]
    }
}

/// The positions of a compressed sparse row matrix's entries, sorted and distinct in each row.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub starts: &'a [i64],
    pub indices: &'a [i32],
    pub columns: usize,
}

impl<'a> Pattern<'a> {
    pub fn new(starts: &'a [i64], indices: &'a [i32], columns: usize) -> Result<Self> {
        require!(
            starts.first() == Some(&0)
                && starts.last() == Some(&(indices.len() as i64))
                && starts.is_sorted(),
            "row pointers must rise from 0 to the number of entries"
        );
        let pattern = Self { starts, indices, columns };
        for row in 0..pattern.rows() {
            let ids = pattern.row(row);
            let rising = ids.windows(2).fold(true, |rising, pair| rising & (pair[0] < pair[1]));
            let inside = |id: &i32| (*id as usize) < columns;
            require!(
                rising && ids.first().is_none_or(inside) && ids.last().is_none_or(inside),
                "row {row} must hold rising column indices below {columns}"
            );
        }
        Ok(pattern)
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [i32] {
        &self.indices[self.span(row)]
    }
}

/// A sparse matrix of finite ratings.
#[derive(Clone, Copy)]
pub struct Ratings<'a> {
    pub pattern: Pattern<'a>,
    pub values: &'a [f64],
}

impl<'a> Ratings<'a> {
    pub fn new(pattern: Pattern<'a>, values: &'a [f64]) -> Result<Self> {
        require!(values.len() == pattern.indices.len(), "each entry needs one rating");
        // Products of four ratings must not overflow.
        let sound = values.iter().fold(true, |sound, value| sound & (value.abs() < 1e50));
        require!(sound, "ratings must be finite, and smaller than 1e50");
        Ok(Self { pattern, values })
    }

    /// A user's items with their ratings.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        let values = &self.values[self.pattern.span(row)];
        self.pattern.row(row).iter().zip(values).map(|(&item, &value)| (item as usize, value))
    }
}

/// Check that every index names one of `count` rows.
pub fn check_indices(what: &str, indices: &[i64], count: usize) -> Result<()> {
    // The sign bit shows an index below 0 or above the last, in a loop with no branch.
    let last = count as i64 - 1;
    let outside = |&index: &i64| index | last.wrapping_sub(index);
    if indices.iter().fold(0, |signs, index| signs | outside(index)) >= 0 {
        return Ok(());
    }
    let index = indices.iter().find(|index| outside(index) < 0).unwrap_or(&-1);
    Err(Invalid(format!("{what} holds {index}, which is not in 0..{count}")))
}

/// A filled vector whose size the caller chose: too large a size is an error, not an abort.
pub fn filled<T: Clone>(rows: usize, columns: usize, value: T) -> Result<Vec<T>> {
    let size = rows.saturating_mul(columns);
    let mut values = Vec::new();
    let fits = values.try_reserve_exact(size).is_ok();
    require!(fits, "{rows} rows of {columns} values do not fit in memory");
    values.resize(size, value);
    Ok(values)
}

/// Row pointers and column indices of the given rows.
#[cfg(test)]
pub fn compress<R: IntoIterator<Item = i32>>(
    rows: impl IntoIterator<Item = R>,
) -> (Vec<i64>, Vec<i32>) {
    let (mut starts, mut indices) = (vec![0], vec![]);
    for row in rows {
        indices.extend(row);
        starts.push(indices.len() as i64);
    }
    (starts, indices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_patterns_are_refused() {
        assert!(Pattern::new(&[0, 2], &[0, 2], 3).is_ok());
        assert!(Pattern::new(&[], &[], 3).is_err());
        assert!(Pattern::new(&[0, 3], &[0, 2], 3).is_err());
        assert!(Pattern::new(&[0, 5, 2], &[0, 2], 3).is_err());
        assert!(Pattern::new(&[0, 2], &[2, 2], 3).is_err());
        assert!(Pattern::new(&[0, 2], &[-1, 2], 3).is_err());
        assert!(Pattern::new(&[0, 2], &[0, 3], 3).is_err());
    }

    #[test]
    fn an_impossible_allocation_is_an_error() {
        assert!(filled(usize::MAX / 2, 4, 0_i64).is_err());
    }
}
