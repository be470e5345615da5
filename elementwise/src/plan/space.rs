//! The points that a pass visits: lines along the swept axes, one for each point of the kept ones.

use std::cmp::Reverse;

use super::Operand;

/// With fewer lines than this, lanes that each took one would mostly idle.
const MIN_LINES_ACROSS: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Space {
    pub shape: Vec<usize>,
    /// Both without axes of length 1, and with the fastest last.
    pub kept: Vec<usize>,
    pub swept: Vec<usize>,
    /// Whether the neighbours in memory belong to one line.
    pub has_lines_in_memory: bool,
}

impl Space {
    /// Orders the axes as `guide` lies in memory.
    pub fn new(shape: &[usize], swept: &[usize], guide: Option<&Operand>) -> Self {
        let mut axes = Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] != 1));
        if let Some(Operand { strides, .. }) = guide {
            // An axis that repeats it is the slowest.
            axes.sort_by_key(|&axis| Reverse(strides[axis].unsigned_abs().wrapping_sub(1)));
        }
        let has_lines_in_memory = axes.last().is_none_or(|axis| swept.contains(axis));
        let (swept, kept) = axes.iter().partition(|axis| swept.contains(axis));
        Self { shape: shape.to_vec(), kept, swept, has_lines_in_memory }
    }

    pub fn lines(&self) -> usize {
        self.kept.iter().map(|&axis| self.shape[axis]).product()
    }

    /// Of each line.
    pub fn len(&self) -> usize {
        self.swept.iter().map(|&axis| self.shape[axis]).product()
    }

    /// Whether lanes should go along a line, which only pays from `min_len`, or across the lines.
    pub fn goes_along(&self, min_len: usize) -> bool {
        let (lines, len) = (self.lines(), self.len());
        self.has_lines_in_memory && len >= min_len || lines < MIN_LINES_ACROSS && lines < len
    }

    /// The same lines with a new length, along one axis.
    pub fn with_len(&self, len: usize) -> Self {
        let mut space = self.clone();
        space.swept.truncate(1);
        space.shape[space.swept[0]] = len;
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
        let space = Space::new(&shape, &[0, 1, 3], Some(&column_major));
        assert_eq!((&space.kept[..], &space.swept[..]), (&[4, 2][..], &[3, 0][..]));
        assert!(space.goes_along(3500) && !space.goes_along(3501));
    }

    #[test]
    fn lanes_go_along_a_few_strided_lines() {
        assert!(Space::new(&[1000, 3], &[0], None).goes_along(128));
        assert!(!Space::new(&[1000, 300], &[0], None).goes_along(128));
    }
}
