//! Vectors and square matrices of numbers, in a thread's scratch.

use std::ops::{Index, IndexMut, Range};

use warpmath_device::Scalar;
use warpmath_device::ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};
use warpmath_simt::{CACHE_LINE, Shared, Warp};

use super::{Number, One, Precision, Reals};

/// What is left of some scratch. Each part of it starts at a cache line, and has arbitrary contents.
pub(crate) struct Scratch<'a, R> {
    bytes: &'a mut [u8],
    pub zero: R,
}

impl<'a, R: Reals> Scratch<'a, R> {
    #[inline(always)]
    pub fn new(shared: &'a mut Shared, zero: R) -> Self {
        Self { bytes: shared.values(), zero }
    }

    /// Lends the scratch out. What the borrower takes is free again when the borrow ends.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Scratch<'_, R> {
        Scratch { bytes: self.bytes, zero: self.zero }
    }

    #[inline(always)]
    fn take(&mut self, bytes: usize) -> &'a mut [u8] {
        self.bytes
            .split_off_mut(..bytes.next_multiple_of(CACHE_LINE))
            .expect("the scratch has room")
    }

    #[inline(always)]
    pub fn indices(&mut self, len: usize) -> &'a mut [usize] {
        &mut bytemuck::cast_slice_mut(self.take(len * size_of::<usize>()))[..len]
    }

    #[inline(always)]
    pub fn vector<const PARTS: usize>(&mut self, len: usize) -> &'a mut [Number<R, PARTS>] {
        const {
            assert!(
                size_of::<R>() == R::LANES * size_of::<R::Lane>() && align_of::<R>() <= CACHE_LINE
            )
        };
        let bytes = self.take(len * size_of::<Number<R, PARTS>>());
        // SAFETY: the bytes are aligned and enough, and any bits are valid, since `zero` exists.
        unsafe { std::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), len) }
    }

    #[inline(always)]
    pub fn square<const PARTS: usize>(&mut self, n: usize) -> Square<'a, R, PARTS> {
        let pitch = pitch_of(n, size_of::<Number<R, PARTS>>());
        Square { entries: self.vector(n * pitch), n, pitch, zero: self.zero }
    }
}

/// An odd number of cache lines keeps a row out of one set of the cache.
#[inline(always)]
fn pitch_of(n: usize, entry_bytes: usize) -> usize {
    let unit = CACHE_LINE.div_ceil(entry_bytes);
    (n.div_ceil(unit) | 1).saturating_mul(unit)
}

/// A column-major matrix.
pub(crate) struct Square<'a, R, const PARTS: usize> {
    entries: &'a mut [Number<R, PARTS>],
    pub n: usize,
    pitch: usize,
    pub zero: R,
}

/// The scratch for so many `squares` of order `n` and vectors, all with entries of so many bytes.
pub(crate) fn bytes_for(n: usize, entry_bytes: usize, [squares, vectors]: [usize; 2]) -> usize {
    let column = pitch_of(n, entry_bytes).saturating_mul(entry_bytes);
    column.saturating_mul(n.saturating_mul(squares).saturating_add(vectors))
}

impl<R: Reals, const PARTS: usize> Square<'_, R, PARTS> {
    #[inline(always)]
    pub fn column(&self, j: usize) -> &[Number<R, PARTS>] {
        &self.entries[j * self.pitch..][..self.n]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, j: usize) -> &mut [Number<R, PARTS>] {
        &mut self.entries[j * self.pitch..][..self.n]
    }

    /// Some columns, with their padding.
    #[inline(always)]
    pub fn columns_mut(
        &mut self,
        columns: Range<usize>,
    ) -> std::slice::ChunksExactMut<'_, Number<R, PARTS>> {
        self.entries[columns.start * self.pitch..columns.end * self.pitch]
            .chunks_exact_mut(self.pitch)
    }

    /// Makes it `diagonal` times the identity.
    #[inline(always)]
    pub fn set_to(&mut self, diagonal: f64) {
        let zero = self.zero;
        for j in 0..self.n {
            self.column_mut(j).fill(Number::real(zero));
            self[[j, j]] = Number::real(zero.like(diagonal));
        }
    }
}

impl<R, const PARTS: usize> Index<[usize; 2]> for Square<'_, R, PARTS> {
    type Output = Number<R, PARTS>;

    #[inline(always)]
    fn index(&self, [i, j]: [usize; 2]) -> &Self::Output {
        &self.entries[j * self.pitch + i]
    }
}

impl<R, const PARTS: usize> IndexMut<[usize; 2]> for Square<'_, R, PARTS> {
    #[inline(always)]
    fn index_mut(&mut self, [i, j]: [usize; 2]) -> &mut Self::Output {
        &mut self.entries[j * self.pitch + i]
    }
}

/// The matrix of one problem as the BLAS takes it. `S` must have its number of parts.
impl<T: Precision, W: Warp, const PARTS: usize> Square<'_, One<T, W>, PARTS> {
    pub fn view<S: Scalar<Real = T>>(&self) -> ArrayView2<'_, S> {
        assert_eq!(size_of::<S>(), size_of::<[T; PARTS]>());
        // SAFETY: both types are so many values of `T`.
        let entries =
            unsafe { std::slice::from_raw_parts(self.entries.as_ptr().cast(), self.entries.len()) };
        ArrayView2::from_shape([self.n; 2].strides([1, self.pitch]), entries)
            .expect("the columns fit")
    }

    pub fn view_mut<S: Scalar<Real = T>>(&mut self) -> ArrayViewMut2<'_, S> {
        assert_eq!(size_of::<S>(), size_of::<[T; PARTS]>());
        let (start, len) = (self.entries.as_mut_ptr().cast(), self.entries.len());
        // SAFETY: both types are so many values of `T`.
        let entries = unsafe { std::slice::from_raw_parts_mut(start, len) };
        ArrayViewMut2::from_shape([self.n; 2].strides([1, self.pitch]), entries)
            .expect("the columns fit")
    }
}
