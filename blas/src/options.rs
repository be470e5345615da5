//! The options that several routines share.

/// The part of a square matrix that a routine uses, the diagonal included.
///
/// It refers to the operand as it is passed: the lower triangle of a transpose is the upper one of
/// the original. The other triangle has no effect, and keeps its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// The diagonal and all below it.
    Lower,
    /// The diagonal and all above it.
    Upper,
}

impl Triangle {
    pub(crate) fn transposed(self) -> Self {
        if self == Self::Lower { Self::Upper } else { Self::Lower }
    }
}

/// The diagonal of a triangular matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Diagonal {
    /// What the matrix holds there.
    Stored,
    /// All ones, whatever the matrix holds there.
    Unit,
}

/// Where a symmetric or triangular matrix `a` stands in a product with `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// `a b`
    Left,
    /// `b a`
    Right,
}
