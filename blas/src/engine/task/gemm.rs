//! The task of a matrix product.

use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_runtime::{ElementType, Loop, LoopNest, RawView};

use super::{Slot, loops_over};
use crate::Triangle;
use crate::blocked::{ONE, ZERO};
use crate::engine::{Batch, Matrices, Matrix, Strides};

/// The triangle that stands for all of a symmetric or Hermitian matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symmetry {
    pub triangle: Triangle,
    /// True if the other triangle is its conjugate, and the diagonal is real.
    pub hermitian: bool,
}

/// `c = alpha a b + beta c`, on matrices of any layout.
#[derive(Clone, Copy)]
pub(crate) struct Gemm {
    pub alpha: Complex64,
    pub a: Matrices,
    pub b: Matrices,
    pub beta: Complex64,
    pub c: Matrices,
    /// The only triangle of `c` to write.
    pub mask: Option<Symmetry>,
    /// True to split a long sum even where that costs time.
    pub is_accurate: bool,
}

impl Gemm {
    pub fn new(alpha: Complex64, a: Matrices, b: Matrices, beta: Complex64, c: Matrices) -> Self {
        assert!(a.shape() == [c.rows(), b.rows()] && b.columns() == c.columns());
        Self { alpha, a, b, beta, c, mask: None, is_accurate: false }
    }

    /// True if [`canonical`](Self::canonical) transposes the product.
    pub fn is_by_columns(&self) -> bool {
        self.c.rows() > 1 && (self.c.columns() == 1 || self.c.strides().by_columns())
    }

    /// An equal product with the rows of `c` along its memory, and with `k = 0` if `alpha` is 0.
    pub fn canonical(self) -> Self {
        let Self { a, b, c, mask, .. } = self;
        let (alpha, a, b) = match self.alpha == ZERO || a.columns() == 0 {
            true => (ZERO, a.with_columns(0..0), b.with_rows(0..0)),
            false => (self.alpha, a, b),
        };
        if self.is_by_columns() {
            let mask = mask.map(|mask| Symmetry { triangle: mask.triangle.transposed(), ..mask });
            Self { alpha, a: b.transposed(), b: a.transposed(), c: c.transposed(), mask, ..self }
        } else {
            Self { alpha, a, b, ..self }
        }
    }

    /// The product for some `rows` and `columns` of `c`. It must have no mask.
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(self.mask.is_none());
        let (a, b) = (self.a.with_rows(rows.clone()), self.b.with_columns(columns.clone()));
        Self { a, b, c: self.c.part(rows, columns), ..self }
    }

    /// The product of some `steps` of `k`, which adds to that of any earlier ones.
    pub fn partial(self, steps: Range<usize>) -> Self {
        let beta = if steps.start == 0 { self.beta } else { ONE };
        Self { a: self.a.with_columns(steps.clone()), b: self.b.with_rows(steps), beta, ..self }
    }

    /// The task of this product over `batch`.
    #[inline]
    pub fn task(&self, batch: &Batch) -> GemmTask {
        let Self { alpha, a, b, beta, c, mask, .. } = self;
        GemmTask {
            c: Slot::of(c),
            a: Slot::of(a),
            b: Slot::of(b),
            batch: loops_over(batch, [Some(c), Some(a), Some(b)]),
            alpha: *alpha,
            beta: *beta,
            mask: *mask,
        }
    }
}

/// `c = alpha a b + beta c`, where the rows of `c` run along its memory as far as either axis does.
#[derive(Debug)]
pub(crate) struct GemmTask {
    pub c: Slot<0>,
    pub a: Slot<1>,
    pub b: Slot<2>,
    pub batch: LoopNest<3>,
    pub alpha: Complex64,
    /// If it is 0, `c` is not read.
    pub beta: Complex64,
    /// The only triangle of `c` to write.
    pub mask: Option<Symmetry>,
}

impl GemmTask {
    /// A task for whole row-major arrays, which skips the general work of [`Gemm::task`].
    ///
    /// # Safety
    /// Each view must hold `count` row-major matrices of its sizes without gaps, for as long as the
    /// task is used. `c` must be writable, and overlap neither factor.
    #[inline(always)]
    pub unsafe fn of_whole_arrays(
        [alpha, beta]: [Complex64; 2],
        a: &RawView,
        b: &RawView,
        c: &RawView,
        [m, n, k]: [usize; 3],
        count: usize,
    ) -> Self {
        // SAFETY: each view holds row-major matrices of the shape that it is given here.
        let first = |view: &RawView, shape: [usize; 2]| unsafe {
            Matrix::new(view.origin(), view.element(), shape, Strides::row_major(shape[1]), ())
        };
        let strides = [(m * n) as isize, (m * k) as isize, (k * n) as isize];
        Self {
            c: Slot(first(c, [m, n])),
            a: Slot(first(a, [m, k])),
            b: Slot(first(b, [k, n])),
            batch: LoopNest::of_one(Loop { len: count, strides }),
            alpha,
            beta,
            mask: None,
        }
    }

    /// The task of one product, whose `c` has its rows along its memory.
    ///
    /// # Safety
    /// The matrices must be valid as [`Matrices::new`] demands, and have the shapes of a product.
    #[inline(always)]
    pub unsafe fn lone([alpha, beta]: [Complex64; 2], a: Matrix, b: Matrix, c: Matrix) -> Self {
        let batch = LoopNest::of_one(Loop::ONCE);
        Self { c: Slot(c), a: Slot(a), b: Slot(b), batch, alpha, beta, mask: None }
    }

    /// The product for some `rows` and `columns` of `c`. It must have no mask.
    pub fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(self.mask.is_none());
        let (a, b) =
            (Slot(self.a.with_rows(rows.clone())), Slot(self.b.with_columns(columns.clone())));
        Self { c: Slot(self.c.part(rows, columns)), a, b, batch: self.batch.clone(), ..*self }
    }

    /// `[m, n, k]`, where `c` is `m` by `n` and each of its entries is a sum of `k` terms.
    #[inline(always)]
    pub fn sizes(&self) -> [usize; 3] {
        [self.c.rows(), self.c.columns(), self.a.columns()]
    }

    /// The type of the arithmetic.
    #[inline(always)]
    pub fn scalar(&self) -> ElementType {
        self.c.element().widened()
    }
}
