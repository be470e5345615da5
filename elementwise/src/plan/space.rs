//! The iteration space of a pass, as a batch of lines. A fold combines the points of each line, and
//! a map is one line.

use std::cmp::Reverse;

use super::Operand;
use super::tuning::MIN_LINES_ACROSS;
use crate::ShortVec;

#[derive(Clone, Debug)]
pub(crate) struct IterationSpace {
    pub shape: ShortVec<usize>,
    /// The axes that number the lines, with the fastest last and without those of length 1.
    pub batch_axes: ShortVec<usize>,
    /// The axes along a line, with the fastest last and without those of length 1.
    pub line_axes: ShortVec<usize>,
    /// How many of the batch's axes are faster than those of a line.
    inner_axes: usize,
}

impl IterationSpace {
    /// Orders the axes as `guide` lies in memory.
    pub fn new(shape: &[usize], line_axes: &[usize], guide: Option<&Operand>) -> Self {
        let mut axes = ShortVec::<_>::from_iter((0..shape.len()).filter(|&axis| shape[axis] != 1));
        if let Some(Operand { strides, .. }) = guide {
            // An axis along which the guide is broadcast is the slowest.
            axes.sort_by_key(|&axis| Reverse(strides[axis].unsigned_abs().wrapping_sub(1)));
        }
        let inner_axes = axes.iter().rev().take_while(|axis| !line_axes.contains(axis)).count();
        let (line_axes, batch_axes) =
            axes.iter().copied().partition(|axis| line_axes.contains(axis));
        Self { shape: shape.into(), batch_axes, line_axes, inner_axes }
    }

    /// The outer axes of the batch, those of a line, and the inner axes of the batch.
    pub fn axes_in_memory(&self) -> [&[usize]; 3] {
        let (outer, inner) = self.batch_axes.split_at(self.batch_axes.len() - self.inner_axes);
        [outer, &self.line_axes, inner]
    }

    /// The number of lines that lie side by side.
    pub fn row_len(&self) -> usize {
        self.axes_in_memory()[2].iter().map(|&axis| self.shape[axis]).product()
    }

    pub fn lines(&self) -> usize {
        self.batch_axes.iter().map(|&axis| self.shape[axis]).product()
    }

    /// The number of points in each line.
    pub fn len(&self) -> usize {
        self.line_axes.iter().map(|&axis| self.shape[axis]).product()
    }

    /// True if the lanes should go along a line, which only pays from `min_len` points, and false
    /// if each should take a line.
    pub fn goes_along(&self, min_len: usize) -> bool {
        let (lines, len) = (self.lines(), self.len());
        self.inner_axes == 0 && len >= min_len || lines < MIN_LINES_ACROSS && lines < len
    }

    /// A space with the same batch of lines, each of `len` points along one axis.
    pub fn with_len(&self, len: usize) -> Self {
        let mut space = self.clone();
        space.line_axes.truncate(1);
        space.shape[space.line_axes[0]] = len;
        space
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_follow_the_guide_through_memory() {
        let shape = [50, 1, 60, 70, 80];
        let column_major = Operand::counting(&shape, &[3, 2, 0]);
        let space = IterationSpace::new(&shape, &[0, 1, 3], Some(&column_major));
        assert_eq!((&space.batch_axes[..], &space.line_axes[..]), (&[4, 2][..], &[3, 0][..]));
        assert!(space.goes_along(3500) && !space.goes_along(3501));
    }

    #[test]
    fn lanes_go_along_a_few_strided_lines() {
        assert!(IterationSpace::new(&[1000, 3], &[0], None).goes_along(128));
        assert!(!IterationSpace::new(&[1000, 300], &[0], None).goes_along(128));
    }
}
