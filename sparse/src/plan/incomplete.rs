//! Factorisations that keep the pattern of the matrix, and drop all fill.

use std::ops::Range;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::memory::reserve_exact;
use warpmath_runtime::{error, narrow, widen};

use super::levels::Triangle::{Lower, Upper};
use super::pivots::{Pivot, Reciprocal, diagonal_entry};
use crate::csr::Pattern;

/// ILU(0) in place. `L` has ones on its diagonal, which are not stored.
pub(crate) fn lu<T: Scalar>(routine: &str, pattern: &Pattern, values: &mut [T]) -> Result<()> {
    let mut reciprocals = Vec::<Reciprocal<T>>::new();
    reserve_exact(routine, &mut reciprocals, pattern.shape[0])?;
    for row in 0..pattern.shape[0] {
        for entry in Lower.entries(pattern, row) {
            let earlier = pattern.columns[entry] as usize;
            values[entry] = reciprocals[earlier].times(values[entry]);
            let factor = values[entry];
            let runs = [entry + 1..pattern.starts[row + 1], Upper.entries(pattern, earlier)];
            for_each_match(pattern, runs, |own, other| values[own] -= factor * values[other]);
        }
        reciprocals.push(Pivot::new([routine, "pivot"], pattern, values, row)?.reciprocal(&[])?);
    }
    Ok(())
}

/// IC(0) in place, of the lower triangle.
pub(crate) fn cholesky<T: Scalar>(
    routine: &str,
    pattern: &Pattern,
    values: &mut [T],
) -> Result<()> {
    let conjugate = |value: T| narrow::<T>(widen(value).conj());
    let mut reciprocals = Vec::<Reciprocal<T>>::new();
    reserve_exact(routine, &mut reciprocals, pattern.shape[0])?;
    for row in 0..pattern.shape[0] {
        let (entries, diagonal) = (Lower.entries(pattern, row), diagonal_entry(pattern, row));
        let mut pivot = diagonal.map_or(0.0, |entry| widen(values[entry]).re);
        for entry in entries.clone() {
            let (earlier, mut rest) = (pattern.columns[entry] as usize, values[entry]);
            let runs = [entries.start..entry, Lower.entries(pattern, earlier)];
            for_each_match(pattern, runs, |own, other| {
                rest -= values[own] * conjugate(values[other])
            });
            values[entry] = reciprocals[earlier].times(rest);
            pivot -= widen(values[entry]).norm_sqr();
        }
        let Some(diagonal) = diagonal.filter(|_| pivot > 0.0) else {
            return Err(error!(
                Singular,
                "{routine}: the pivot of row {row} is {pivot:?}; expected a positive one"
            ));
        };
        values[diagonal] = narrow(pivot.sqrt().into());
        reciprocals.push(Pivot::new([routine, "pivot"], pattern, values, row)?.reciprocal(&[])?);
    }
    Ok(())
}

/// Visits the pairs of entries from two runs that have the same column. It takes time by the
/// shorter run, so that one dense row does not slow all the others.
fn for_each_match(
    pattern: &Pattern,
    [first, second]: [Range<usize>; 2],
    mut visit: impl FnMut(usize, usize),
) {
    let is_swapped = second.len() < first.len();
    let (short, mut long) = if is_swapped { (second, first) } else { (first, second) };
    for entry in short {
        match pattern.columns[long.clone()].binary_search(&pattern.columns[entry]) {
            Ok(at) if is_swapped => visit(long.start + at, entry),
            Ok(at) => visit(entry, long.start + at),
            Err(at) => long.start += at,
        }
    }
}
