//! Equilibration: how matrices are scaled by powers of two before they are factorised.
//!
//! A matrix `A` becomes `B = 2^-r A 2^-c`, with an exponent in `r` for each row and one in `c` for
//! each column. Exponents are `i32`, kept in arrays of `u32`.

use super::power_of_two;
use crate::engine::Matrix;

/// What an equilibration chooses.
///
/// A matrix that is well scaled is only copied, with exponents of 0, and so is factorised as
/// LAPACK's drivers would factorise it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Equilibration {
    /// Both `r` and `c`, so that the largest entry of every row and column is in `[1, 2)`.
    ///
    /// Each [`Start`] leads to one such scaling, and they choose different pivots for a sparse
    /// matrix. The first with the least sum of exponents wins, since it leaves the largest
    /// determinant.
    RowsAndColumns,
    /// Only `c`, which leaves a least-squares problem the same. There is no `r`.
    Columns,
    /// `A` holds right-hand sides, and `r` is given or absent. Each column is scaled up if it is
    /// small, and down only as far as a solve needs, so that its small entries survive.
    RightSides,
}

/// The column exponents that an equilibration starts from. It fits the rows to them, and then the
/// columns to the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// The exponents are zero, which suits uneven rows.
    FromRows,
    /// The exponents are those of each column's largest entry, which suits uneven columns.
    FromColumns,
    /// The exponents make the diagonal 1, and balance each row against its column in the block
    /// above and left of them. They undo any scaling of both, if the diagonal dominates.
    Balanced,
}

impl Start {
    pub const ALL: [Self; 3] = [Self::FromRows, Self::FromColumns, Self::Balanced];
}

impl Equilibration {
    /// The entries of a row or column, from the diagonal on, that are searched for a large one.
    pub const PROBES: usize = 8;

    /// The columns of `a` that are judged together. Right-hand sides are independent, so many of
    /// them can be shared out.
    pub fn tile_width(self, a: &Matrix) -> usize {
        if self == Self::RightSides { a.columns().min(256) } else { a.columns() }
    }

    /// A matrix is well scaled if its largest entry is in the [`SafeRange`](super::SafeRange), and
    /// each row and column has a probe of at least this fraction of it. With few columns, a row of
    /// random numbers is often small by chance.
    pub const fn least_fraction(columns: usize, real_bytes: usize) -> f64 {
        power_of_two(match (real_bytes, columns) {
            (8, _) => -17,
            (_, ..=3) => -12,
            _ => -7,
        })
    }

    /// The largest exponent of a row in [`Start::Balanced`]. Along a band that is not symmetric
    /// they would grow without bound, and take the right-hand sides out of range.
    pub const fn balance_limit(real_bytes: usize) -> i32 {
        if real_bytes == 8 { 400 } else { 48 }
    }

    /// The largest exponent that is left to a right-hand side.
    pub const fn highest_exponent(real_bytes: usize) -> i32 {
        if real_bytes == 8 { 1023 - 32 } else { 127 - 32 }
    }
}

/// How a result is scaled back. Without row exponents, `rows` is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rescaling {
    /// `x = 2^-rows x 2^columns`
    Solution,
    /// `x = 2^-rows x 2^-columns`
    Inverse,
    /// The scaling of `Solution`, in the upper triangle alone.
    Triangle,
}
