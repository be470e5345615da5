//! The problems that the plain loops over arrays are given.

/// An operation along axis 1 of an array of shape `[a, b, c]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AlongMiddle {
    Sum,
    /// Subtracts the second input, of shape `[a, 1, c]`.
    Centre,
    Cumsum,
}

impl AlongMiddle {
    pub fn output_shape(self, [a, b, c]: [usize; 3]) -> Vec<usize> {
        if self == Self::Sum { vec![a, c] } else { vec![a, b, c] }
    }
}
