//! Greedy multicolouring, which gives a triangular factor as few levels as there are colours.

use warpmath_device::Result;

use crate::csr::{Pattern, push, zeros};
use crate::triangular::plan::Triangle::Lower;
use crate::triangular::plan::sorted_by;

/// The rows by colour, where each has the first colour that no earlier row coupled to it has. The
/// upper triangle counts only if it `reads_upper`.
pub(super) fn order(routine: &str, pattern: &Pattern, reads_upper: bool) -> Result<Vec<u32>> {
    let count = pattern.shape[0];
    let transposed = reads_upper.then(|| pattern.transpose(routine)).transpose()?;
    // For each colour, the last row that had a neighbour of it.
    let (mut colours, mut taken_for) = (zeros::<u32>(routine, count)?, Vec::new());
    for row in 0..count {
        for pattern in [pattern].into_iter().chain(&transposed) {
            for &other in &pattern.columns[Lower.entries(pattern, row)] {
                taken_for[colours[other as usize] as usize] = row;
            }
        }
        let free = taken_for.iter().position(|&last| last != row);
        colours[row] = free.unwrap_or(taken_for.len()) as u32;
        if free.is_none() {
            push(routine, &mut taken_for, row)?;
        }
    }
    sorted_by(routine, 0..count, taken_for.len(), |row| colours[row] as usize)
}

#[test]
fn a_path_is_red_and_black_by_either_triangle() -> Result<()> {
    for is_lower in [true, false] {
        let places = (1..6).map(|i| if is_lower { (i, i - 1) } else { (i - 1, i) });
        assert_eq!(
            order("test", &crate::csr::test_pattern([6, 6], places), true)?,
            [0, 2, 4, 1, 3, 5]
        );
    }
    Ok(())
}
