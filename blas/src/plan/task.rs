//! What the kernels of either backend are asked to do.
//!
//! The `.cu` files have the same values for the enums.

use warpmath_device::Complex64;
use warpmath_runtime::{ElementType, LoopNest};

use super::{Batch, Matrices, Matrix, Strides};
use crate::{Diagonal, Triangle};

/// The places of a product's operands, in `c = alpha a b + beta c`.
pub(crate) const C: usize = 0;
pub(crate) const A: usize = 1;
pub(crate) const B: usize = 2;

/// The operands of a kernel, of which the first is written. The batch is not empty.
#[derive(Debug)]
pub(crate) struct Task<const N: usize> {
    pub operands: [Matrix; N],
    pub batch: LoopNest<N>,
    pub alpha: Complex64,
    /// If it is 0, the output is not read.
    pub beta: Complex64,
}

impl<const N: usize> Task<N> {
    /// The first `axes` of the matrices join the batch.
    #[inline]
    pub fn new(batch: &Batch, axes: usize, operands: &[Matrices; N]) -> Self {
        Self {
            operands: operands.each_ref().map(Matrices::first),
            batch: batch.nest(operands, axes),
            alpha: Complex64::ONE,
            beta: Complex64::ZERO,
        }
    }

    /// The type of the arithmetic.
    #[inline(always)]
    pub fn scalar(&self) -> ElementType {
        self.operands[0].element.widened()
    }

    /// Whether an operand's matrices follow each other without gaps, by rows or by columns.
    #[inline]
    pub fn is_dense(&self, operand: usize) -> bool {
        let Matrix { shape: [rows, columns], strides, .. } = self.operands[operand];
        (strides == Strides::row_major(columns) || strides == Strides::row_major(rows).transposed())
            && self.batch.advances_by(operand, rows * columns)
    }
}

impl Task<3> {
    /// `m`, `n` and `k` of a product.
    #[inline(always)]
    pub fn sizes(&self) -> [usize; 3] {
        [self.operands[C].rows(), self.operands[C].columns(), self.operands[A].columns()]
    }
}

/// The half of a square matrix that stands for all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symmetry {
    pub triangle: Triangle,
    /// Whether the other half is its conjugate, and the diagonal real.
    pub hermitian: bool,
}

/// What becomes of each entry of `y`, given that of `x`. The operands are `[y, x]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Update {
    /// `alpha`
    Fill,
    /// `x`
    Copy,
    /// `alpha y`
    Scale,
    /// `alpha x + y`
    Add,
    /// `x`, which becomes `y`.
    Swap,
    /// `beta y - conj(alpha) x`, while `x` becomes `beta x + alpha y`. `beta` is real.
    Rotate,
}

/// What a row of `a` and a row of `x` come to. The operands are `[out, a, x]`, and the rows are
/// part of the batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reduction {
    /// `alpha Σ a x + beta out`
    Dot,
    /// `alpha Σ a + beta out`. `x` is never read: its offset says how deep `out` lies in a
    /// triangle, and an entry outside that is left alone.
    Sum,
    /// The same, but real on the triangle's diagonal.
    HermitianSum,
    Norm,
    /// `Σ |re| + |im|`
    Magnitudes,
    /// The index of the first largest `|re| + |im|`, or of the first NaN.
    Largest,
    /// One more than the index of the first zero, or else 0.
    FirstZero,
    /// Of the diagonal of an LU factorisation, whose pivots are `x`. If `x` is three times as long,
    /// the exponents of an equilibration's rows and columns follow them.
    Determinant,
    DeterminantSign,
    DeterminantLog,
}

/// The operands are `[a, pivots or tau, status]`. `a` stands in for one that there is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Factorisation {
    Lu,
    /// Of the lower triangle.
    Cholesky,
    Qr,
}

/// What the diagonal of a triangular matrix stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Weights {
    Stored,
    Unit,
    /// The reciprocals of what is stored. Only for solving.
    Inverted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Triangular {
    pub triangle: Triangle,
    pub weights: Weights,
}

/// What a matrix `a` does to each column of another. After all steps, that is `x` in
/// `to = alpha x + beta to`. The operands are `[to, a, pivots or tau, from]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// Exchanges rows as the pivots say. If one is out of range, every entry becomes NaN.
    Swap {
        backwards: bool,
    },
    Solve(Triangular),
    /// With the adjoint of the lower triangle.
    SolveAdjoint,
    Multiply(Triangular),
    /// Multiplies by the matrix whose lower triangle this is.
    Mirror {
        hermitian: bool,
    },
    /// Multiplies by the `Q` of a QR factorisation.
    Reflect {
        adjoint: bool,
    },
}

impl Triangular {
    pub const UNIT_LOWER: Self = Self { triangle: Triangle::Lower, weights: Weights::Unit };
    pub const LOWER: Self = Self { triangle: Triangle::Lower, weights: Weights::Stored };
    pub const UPPER: Self = Self { triangle: Triangle::Upper, weights: Weights::Stored };

    pub fn new(triangle: Triangle, diagonal: Diagonal) -> Self {
        let weights = if diagonal == Diagonal::Unit { Weights::Unit } else { Weights::Stored };
        Self { triangle, weights }
    }

    pub fn transposed(self) -> Self {
        Self { triangle: self.triangle.transposed(), ..self }
    }
}
