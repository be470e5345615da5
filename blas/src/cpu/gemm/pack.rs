//! GEMM packing: copies operands of any type and layout into the real, row-major blocks that the
//! microkernel reads, and copies a staged `c` back.
//!
//! `a` is packed by [`pack_rows`] and `b` by [`RealGemm::pack_b`]. The loops that call them, as in
//! Goto's algorithm, are in `goto.rs`.

use warpmath_simt::{Float, Lanes, Warp};

use super::RealGemm;
use super::copy::convert_rows;
use crate::Triangle;
use crate::cpu::interleaved::{alternating, complex_times};
use crate::cpu::strided::Strided;
use crate::engine::{StridedBatch, Strides, Symmetry};

impl<T: Float> RealGemm<'_, T> {
    /// Packs columns of `b` as micro-panels like `to`, of which the last may be partly filled.
    ///
    /// # Safety
    /// `from` must be a part of `b`, and `to` have room for it in whole micro-panels.
    #[inline(always)]
    pub unsafe fn pack_micro_panels<W: Warp>(&self, warp: W, from: StridedBatch, to: Strided<T>) {
        let width = to.strides.row as usize / self.parts;
        let panels = from.columns() / width;
        let [whole, last] = from.split_columns(panels * width);
        // SAFETY: the whole micro-panels and the last one make up `from`.
        unsafe {
            self.pack_b(warp, whole.column_strips(width), to, panels);
            self.pack_b(warp, last, to.skip(panels), usize::from(last.columns() > 0));
        }
    }

    /// Packs micro-panels of `b`, or whole small matrices. A complex row becomes two real ones.
    ///
    /// # Safety
    /// `from` must be `count` parts of `b`, and `to` have room for them as real matrices.
    #[inline(always)]
    pub unsafe fn pack_b<W: Warp>(
        &self,
        warp: W,
        from: StridedBatch,
        to: Strided<T>,
        count: usize,
    ) {
        let strides = Strides { row: to.strides.row * self.parts as isize, column: 1 };
        // SAFETY: `to` has room for `parts` real rows for each row of `from`. Complex rows go to
        // every other row.
        unsafe {
            pack_rows(warp, from, Strided { strides, ..to }, count);
            if self.parts == 2 {
                self.expand_complex_b(warp, from, Strided { strides, ..to }, count);
            }
        }
    }

    /// The 1m method's expansion: scales each packed row by a complex `alpha`, and puts below it
    /// the row that multiplies the imaginary parts of `a`.
    ///
    /// # Safety
    /// `rows` must hold the packed rows of `from`, with room for another after each.
    #[inline(always)]
    unsafe fn expand_complex_b<W: Warp>(
        &self,
        warp: W,
        from: StridedBatch,
        rows: Strided<T>,
        count: usize,
    ) {
        let (alpha, conjugates_a) = (self.task.alpha, self.task.a.is_conjugate());
        warp.codelet(
            #[inline(always)]
            move || {
                let (lanes, reals) = (Lanes::<T, W>::COUNT, 2 * from.columns());
                let sign = |negative| if negative { -1.0 } else { 1.0 };
                let conjugation = alternating(warp, [1.0, sign(from.is_conjugate())]);
                let turn = alternating(warp, [sign(!conjugates_a), sign(conjugates_a)]);
                for rows in (0..count).map(|index| rows.skip(index)) {
                    for row in 0..from.rows() {
                        for column in (0..reals).step_by(lanes) {
                            let (at, used) = (rows.at(row, column), lanes.min(reals - column));
                            // SAFETY: the `used` reals lie in the packed row, and in the one after
                            // it.
                            unsafe {
                                let mut value = Lanes::load_first(warp, at, used) * conjugation;
                                if alpha.im != 0.0 {
                                    value = complex_times(value, alpha);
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

    /// Copies the old `c` to scratch unless `beta` is 0, and scales it by a complex `beta`.
    ///
    /// # Safety
    /// `from` must be `count` parts of `c`, and `to` be packed room for them.
    #[inline(always)]
    pub unsafe fn stage_c<W: Warp>(
        &self,
        warp: W,
        from: StridedBatch,
        to: Strided<T>,
        count: usize,
    ) {
        let (beta, lanes) = (self.task.beta, Lanes::<T, W>::COUNT);
        // SAFETY: `to` is dense, and has `count` matrices like those of `from`.
        unsafe {
            if self.beta != T::ZERO {
                pack_rows(warp, from, to, count);
            }
            let reals = if beta.im == 0.0 { 0 } else { count * to.next as usize };
            for first in (0..reals).step_by(lanes) {
                let (at, used) = (to.origin.add(first), lanes.min(reals - first));
                complex_times(Lanes::load_first(warp, at, used), beta).store_first(at, used);
            }
        }
    }

    /// Copies a staged `c` back, or only the triangle that the task writes.
    ///
    /// # Safety
    /// `to` must be `count` parts of `c` that start at `corner`, and this thread's to write.
    #[inline(always)]
    pub unsafe fn unstage_c<W: Warp>(
        &self,
        warp: W,
        from: Strided<T>,
        to: StridedBatch,
        corner: [usize; 2],
        count: usize,
    ) {
        // SAFETY: `from` was staged for these matrices of `c`, which are this thread's.
        unsafe {
            match self.task.mask {
                None => unpack_rows(warp, from, to, count),
                Some(mask) => unpack_triangle(from, to, mask, corner, count),
            }
        }
    }
}

impl StridedBatch {
    /// The matrices as real ones, where they lie. That is valid if [`has_reals`](Self::has_reals).
    #[inline(always)]
    pub(in crate::cpu) fn reals<T>(&self) -> Strided<T> {
        let (parts, Strides { row, column }) = (self.parts() as isize, self.strides());
        let strides = Strides { row: row * parts, column };
        Strided { origin: self.start().cast(), strides, next: self.steps() * parts }
    }

    /// True if the matrices are made of `T`, and are real or have contiguous rows.
    #[inline(always)]
    fn has_reals<T>(&self) -> bool {
        self.element().size() == self.parts() * size_of::<T>()
            && (self.parts() == 1 || self.strides().column == 1)
    }
}

/// Packs matrices by rows, with a real column for each part of an entry.
///
/// # Safety
/// Both sides must have `count` matrices, and `to` contiguous rows that are this thread's.
#[inline(always)]
pub(in crate::cpu) unsafe fn pack_rows<T: Float, W: Warp>(
    warp: W,
    from: StridedBatch,
    to: Strided<T>,
    count: usize,
) {
    // SAFETY: both sides have `count` matrices of this shape.
    unsafe {
        if from.has_reals::<T>() {
            from.reals().copy_to(warp, to, count, [from.rows(), from.columns() * from.parts()]);
        } else {
            convert_rows::<T, true>(from, to, count, |_| 0..from.columns());
        }
    }
}

/// Undoes [`pack_rows`].
///
/// # Safety
/// Both sides must have `count` matrices, `from` contiguous rows, and `to` be this thread's.
#[inline(always)]
pub(in crate::cpu) unsafe fn unpack_rows<T: Float, W: Warp>(
    warp: W,
    from: Strided<T>,
    to: StridedBatch,
    count: usize,
) {
    // SAFETY: both sides have `count` matrices of this shape.
    unsafe {
        if to.has_reals::<T>() {
            from.copy_to(warp, to.reals(), count, [to.rows(), to.columns() * to.parts()]);
        } else {
            convert_rows::<T, false>(to, from, count, |_| 0..to.columns());
        }
    }
}

/// Like [`unpack_rows`] for one triangle. The matrices are parts of square ones, from row `top` and
/// column `left`.
///
/// # Safety
/// Both sides must have `count` matrices, `from` contiguous rows, and `to` be this thread's.
pub(in crate::cpu) unsafe fn unpack_triangle<T: Float>(
    from: Strided<T>,
    to: StridedBatch,
    Symmetry { triangle, hermitian }: Symmetry,
    [top, left]: [usize; 2],
    count: usize,
) {
    let before = |row: usize| (top + row).saturating_sub(left).min(to.columns());
    if hermitian && to.parts() == 2 {
        for (index, row) in (0..count).flat_map(|index| (0..to.rows()).map(move |row| (index, row)))
        {
            for column in before(row)..before(row + 1) {
                // SAFETY: it is the imaginary part of an entry on the diagonal.
                unsafe { *from.skip(index).at(row, 2 * column + 1) = T::ZERO };
            }
        }
    }
    let columns = |row| match triangle {
        Triangle::Lower => 0..before(row + 1),
        Triangle::Upper => before(row)..to.columns(),
    };
    // SAFETY: the columns of the triangle lie within each row.
    unsafe { convert_rows::<T, false>(to, from, count, columns) }
}
