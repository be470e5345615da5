//! Level scheduling of a triangular solve (Anderson and Saad, 1989).
//!
//! A row's level is one more than the highest level of the rows that it depends on, so the rows of
//! a level are independent.

use std::ops::Range;

use warpmath_device::Result;

use crate::csr::{Pattern, collect, push, zeros};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Triangle {
    Lower,
    Upper,
}

impl Triangle {
    /// The entries of `row` that lie in this triangle, without the diagonal.
    pub fn entries(self, pattern: &Pattern, row: usize) -> Range<usize> {
        let all = pattern.entries(row);
        let up_to = |end| {
            all.start + pattern.columns[all.clone()].partition_point(|&at| (at as usize) < end)
        };
        if self == Self::Lower { all.start..up_to(row) } else { up_to(row + 1)..all.end }
    }

    /// The rows in the order of plain substitution.
    fn rows(self, count: usize) -> impl ExactSizeIterator<Item = usize> {
        (0..count).map(move |step| if self == Self::Lower { step } else { count - 1 - step })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Levels {
    /// The rows, by level.
    pub order: Vec<u32>,
    /// Where each level starts in that order, and then its length.
    pub starts: Vec<u32>,
}

/// One launch: a level that is worth sharing out, or consecutive ones for a single block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stage {
    pub levels: Range<usize>,
    /// Its positions in [`Levels::order`].
    pub rows: Range<usize>,
    pub is_wide: bool,
}

impl Levels {
    pub fn new(routine: &str, pattern: &Pattern, triangle: Triangle) -> Result<Self> {
        let count = pattern.shape[0];
        let (mut levels, mut starts) = (zeros::<u32>(routine, count)?, vec![0]);
        for row in triangle.rows(count) {
            let needed = pattern.columns[triangle.entries(pattern, row)].iter();
            levels[row] = needed.map(|&column| levels[column as usize] + 1).max().unwrap_or(0);
            if levels[row] as usize + 1 == starts.len() {
                push(routine, &mut starts, 0)?;
            }
            starts[levels[row] as usize + 1] += 1;
        }
        // A counting sort. Placing the rows moves each level's start to its end.
        starts[1..].iter_mut().fold(0, |start, rows| start + std::mem::replace(rows, start));
        let mut order = zeros(routine, count)?;
        for row in triangle.rows(count) {
            let next = &mut starts[levels[row] as usize + 1];
            order[*next as usize] = row as u32;
            *next += 1;
        }
        Ok(Self { order, starts })
    }

    /// Plain substitution as one stage, which keeps the locality of the matrix.
    pub fn sequential(
        routine: &str,
        count: usize,
        triangle: Triangle,
    ) -> Result<(Self, Vec<Stage>)> {
        let order = collect(routine, triangle.rows(count).map(|row| row as u32))?;
        let stage = Stage { levels: 0..0, rows: 0..count, is_wide: false };
        Ok((Self { order, starts: Vec::new() }, vec![stage]))
    }

    /// Groups the levels into launches. A level with more than `narrow` rows is wide.
    pub fn stages(&self, routine: &str, narrow: usize) -> Result<Vec<Stage>> {
        let mut stages: Vec<Stage> = Vec::new();
        for (level, ends) in self.starts.windows(2).enumerate() {
            let rows = ends[0] as usize..ends[1] as usize;
            let is_wide = rows.len() > narrow;
            match stages.last_mut() {
                Some(last) if !last.is_wide && !is_wide => {
                    (last.levels.end, last.rows.end) = (level + 1, rows.end);
                }
                _ => push(routine, &mut stages, Stage { levels: level..level + 1, rows, is_wide })?,
            }
        }
        Ok(stages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::csr::test_pattern;

    #[test]
    fn narrow_levels_share_a_stage() -> Result<()> {
        let places = [(1, 0), (2, 1), (3, 2), (4, 2), (5, 2), (3, 3), (0, 5)];
        let levels = Levels::new("test", &test_pattern([7, 7], places), Triangle::Lower)?;
        assert_eq!(
            levels,
            Levels { order: vec![0, 6, 1, 2, 3, 4, 5], starts: vec![0, 2, 3, 4, 7] }
        );
        let narrow = Stage { levels: 0..3, rows: 0..4, is_wide: false };
        assert_eq!(
            levels.stages("test", 2)?,
            [narrow, Stage { levels: 3..4, rows: 4..7, is_wide: true }]
        );
        Ok(())
    }
}
