//! The intersection of two sparse rows, which is the inner loop of ILU(0) and IC(0).

use std::ops::Range;

use crate::csr::Pattern;

/// Visits the pairs of entries from two runs that have the same column. It searches the longer run
/// for each entry of the shorter, so that one dense row does not slow all the others.
pub(super) fn for_each_match(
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
