//! A product of any type, as one of real matrices.
//!
//! A complex `a` or `c` is a real matrix of twice the columns, as it lies. Each entry of `b` is
//! packed as the 2 x 2 matrix that multiplies by it. 16-bit entries are widened as they are packed.

use warpmath_simt::{Error, Executor, Float, Lanes, Stores, Warp};

use super::microkernel::Multiply;
use super::pack::{self, Stored};
use super::strided::Strided;
use super::{large, small};
use crate::plan::cpu::is_small;
use crate::plan::{A, B, C, Matrices, Matrix, Strides, Symmetry, Task};

pub(super) struct Product<'a, T> {
    pub task: &'a Task<3>,
    mask: Option<Symmetry>,
    /// The reals of an entry.
    pub parts: usize,
    /// Of the real product, like the factors.
    pub m: usize,
    pub n: usize,
    pub k: usize,
    alpha: T,
    pub beta: T,
}

impl<'a, T: Float> Product<'a, T> {
    #[inline(always)]
    pub fn new(task: &'a Task<3>, mask: Option<Symmetry>) -> Self {
        let (parts, [m, n, k]) = (task.operands[C].parts(), task.sizes());
        // One that is not real goes in with the packing of `b` or `c`.
        let [alpha, beta] = [task.alpha, task.beta]
            .map(|factor| if factor.im == 0.0 { T::nearest(factor.re) } else { T::ONE });
        Self { task, mask, parts, m, n: n * parts, k: k * parts, alpha, beta }
    }

    #[inline(always)]
    pub fn run(&self, executor: &mut Executor) -> Result<(), Error> {
        if is_small([self.m, self.n, self.k], size_of::<T>()) {
            small::multiply(executor, self)
        } else {
            large::multiply(executor, self)
        }
    }

    /// Of an operand of the real product.
    #[inline(always)]
    pub fn shape(&self, operand: usize) -> [usize; 2] {
        [[self.m, self.n], [self.m, self.k], [self.k, self.n]][operand]
    }

    /// Whether the microkernel can use an operand where it lies.
    #[inline(always)]
    pub fn is_ready(&self, operand: usize) -> bool {
        let Matrix { element, strides, .. } = &self.task.operands[operand];
        let (is_real, has_rows) = (self.parts == 1, strides.column == 1);
        element.size() == self.parts * size_of::<T>()
            && match operand {
                A => is_real || has_rows,
                B => is_real && has_rows,
                _ => has_rows && self.task.beta.im == 0.0 && self.mask.is_none(),
            }
    }

    /// `c`, `a` and `b` at these offsets in their batches.
    #[inline(always)]
    pub fn stored(&self, offsets: [isize; 3]) -> [Stored; 3] {
        let stored = |operand: usize| {
            let Matrix { origin, element, shape, strides, conjugate, .. } =
                self.task.operands[operand];
            let steps = self.task.batch.inner().strides[operand];
            Matrices { origin, element, shape, strides, conjugate, steps }.moved(offsets[operand])
        };
        [stored(C), stored(A), stored(B)]
    }

    /// One product of these operands, which cover all of it.
    #[inline(always)]
    pub fn multiply(&self, [c, a, b]: [Strided<T>; 3], b_strip: usize) -> Multiply<T> {
        let Self { m, n, k, alpha, beta, .. } = *self;
        Multiply { count: 1, m, n, k, alpha, beta, a, b, b_strip, c, stores: Stores::Cached }
    }

    /// # Safety
    /// `from` must be `count` parts of `b`, and `to` have room for them as real matrices.
    #[inline(always)]
    pub unsafe fn pack_b<W: Warp>(&self, warp: W, from: Stored, to: Strided<T>, count: usize) {
        let strides = Strides { row: to.strides.row * self.parts as isize, column: 1 };
        // SAFETY: passed on to the caller. Complex rows go to every other row.
        unsafe {
            pack::copy_in(warp, from, Strided { strides, ..to }, count);
            if self.parts == 2 {
                self.complete_b(warp, from, Strided { strides, ..to }, count);
            }
        }
    }

    /// Scales each packed row, and adds the one that meets the imaginary parts of `a`.
    #[inline(always)]
    unsafe fn complete_b<W: Warp>(&self, warp: W, from: Stored, rows: Strided<T>, count: usize) {
        let (alpha, conjugates_a) = (self.task.alpha, self.task.operands[A].conjugate);
        warp.codelet(
            #[inline(always)]
            move || {
                let (lanes, reals) = (Lanes::<T, W>::COUNT, 2 * from.columns());
                let sign = |negative| if negative { -1.0 } else { 1.0 };
                let conjugation = pack::alternating(warp, [1.0, sign(from.conjugate)]);
                let turn = pack::alternating(warp, [sign(!conjugates_a), sign(conjugates_a)]);
                for rows in (0..count).map(|index| rows.skip(index)) {
                    for row in 0..from.rows() {
                        for column in (0..reals).step_by(lanes) {
                            let (at, used) = (rows.at(row, column), lanes.min(reals - column));
                            // SAFETY: passed on to the caller.
                            unsafe {
                                let mut value = Lanes::load_first(warp, at, used) * conjugation;
                                if alpha.im != 0.0 {
                                    value = pack::times(value, alpha);
                                }
                                value.store_first(at, used);
                                (value.swap_pairs() * turn)
                                    .store_first(at.offset(rows.strides.row / 2), used);
                            }
                        }
                    }
                }
            },
        );
    }

    /// Fetches the old `c`, unless `beta` is 0.
    ///
    /// # Safety
    /// `from` must be `count` parts of `c`, and `to` be packed room for them.
    #[inline(always)]
    pub unsafe fn stage_c<W: Warp>(&self, warp: W, from: Stored, to: Strided<T>, count: usize) {
        let (beta, lanes) = (self.task.beta, Lanes::<T, W>::COUNT);
        // SAFETY: passed on to the caller.
        unsafe {
            if self.beta != T::ZERO {
                pack::copy_in(warp, from, to, count);
            }
            let reals = if beta.im == 0.0 { 0 } else { count * to.next as usize };
            for first in (0..reals).step_by(lanes) {
                let (at, used) = (to.origin.add(first), lanes.min(reals - first));
                pack::times(Lanes::load_first(warp, at, used), beta).store_first(at, used);
            }
        }
    }

    /// # Safety
    /// `to` must be `count` parts of `c` that start at `corner`, and this thread's to write.
    #[inline(always)]
    pub unsafe fn unstage_c<W: Warp>(
        &self,
        warp: W,
        from: Strided<T>,
        to: Stored,
        corner: [usize; 2],
        count: usize,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            match self.mask {
                None => pack::copy_out(warp, from, to, count),
                Some(mask) => pack::copy_triangle_out(from, to, mask, corner, count),
            }
        }
    }
}
