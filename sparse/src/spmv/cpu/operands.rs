//! The arrays and factors of a product, as every CPU kernel reads and writes them.

use std::ops::Range;

use warpmath_device::f16;
use warpmath_runtime::narrow;
use warpmath_simt::convert::widen_scaled;
use warpmath_simt::{CACHE_LINE, Float, Global, Stores, Warp, prefetch_far};

use super::tuning::ENTRIES_AHEAD;
use crate::common::pack::{Number, Pack};
use crate::spmv::decode::MAX_BLOCK_SLOTS;
use crate::spmv::plan::Format;
use crate::spmv::{DeviceMatrix, Product, Scratch};

/// The operands of `y = alpha A x + beta y`. Every row, column and slot that the format names
/// exists in these arrays.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a, S> {
    format: &'a Format,
    values: Global<u8>,
    /// The size of each real part of a stored value, which is an `f16`, an `f32` or an `f64`.
    stored_bytes: usize,
    /// Narrow values are stored divided by this power of two.
    scale: f64,
    conjugates: bool,
    alpha: S,
    x: Global<S>,
    wide_x: Global<S>,
    beta: S,
    y: Global<S>,
    pieces: Global<S>,
    /// The number of columns of `x` and `y`.
    width: usize,
}

macro_rules! getters {
    ($($field:ident: $type:ty),*) => {$(
        #[inline(always)]
        pub fn $field(&self) -> $type {
            self.$field
        }
    )*};
}

impl<'a, S: Number> Operands<'a, S> {
    /// # Safety
    /// All arrays must be contiguous, on the host, of the type `S`, and as large as `matrix` and
    /// `job.width` require. Nothing else may use `y` or the scratch while the result is in use.
    pub unsafe fn new(matrix: &'a DeviceMatrix, job: &'a Product, scratch: &'a Scratch) -> Self {
        let values = matrix.values.view();
        Self {
            format: &matrix.format,
            values: values.origin(),
            stored_bytes: values.element().real().size(),
            scale: matrix.scale,
            conjugates: job.conjugates,
            alpha: narrow(job.alpha),
            x: job.x.origin(),
            wide_x: scratch.wide_x.origin(),
            beta: narrow(job.beta),
            y: job.y.origin(),
            pieces: scratch.pieces.origin(),
            width: job.width,
        }
    }

    /// A copy of these operands with `beta = 1`.
    pub fn adding_to_y(self) -> Self {
        Self { beta: S::one(), ..self }
    }

    getters!(format: &'a Format, conjugates: bool, width: usize);
    getters!(x: Global<S>, wide_x: Global<S>, y: Global<S>, pieces: Global<S>);

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.format.layout.shape[0]
    }

    #[inline(always)]
    fn is_narrow(&self) -> bool {
        self.stored_bytes < size_of::<S::Part>()
    }

    /// The size of the scratch that [`values`](Self::values) needs.
    pub fn widening_bytes(&self) -> usize {
        if self.is_narrow() { MAX_BLOCK_SLOTS * size_of::<S>() + CACHE_LINE } else { 0 }
    }

    /// The values in a block's `slots`, followed by a cache line that may be read. Narrow values
    /// are widened into `scratch`, which stays in the cache, so that no kernel needs a version for
    /// them.
    ///
    /// # Safety
    /// `slots` must be those of a block of the format.
    #[inline(always)]
    pub unsafe fn values<W: Warp>(
        &self,
        warp: W,
        slots: Range<usize>,
        scratch: &mut [u8],
    ) -> *const S {
        let first = self.values.add(slots.start * S::PARTS * self.stored_bytes);
        if !self.is_narrow() {
            return first.cast();
        }
        let wide = bytemuck::cast_slice_mut(&mut scratch[..slots.len() * size_of::<S>()]);
        // SAFETY: the matrix has a stored value for each slot of a block.
        unsafe {
            widen::<S::Part, W>(warp, first, self.stored_bytes, Float::nearest(self.scale), wide)
        };
        scratch.as_ptr().cast()
    }

    /// Chooses between cached and streaming stores, for a kernel that writes whole rows of `y` and
    /// moves `bytes` in all.
    pub fn stores(&self, bytes: usize) -> Stores {
        let may_stream = self.beta.is_zero() && self.y.add(0).addr().is_multiple_of(CACHE_LINE);
        if may_stream { Stores::for_traffic(bytes) } else { Stores::Cached }
    }

    /// Sets `count` elements of `y` from `at` on to `alpha sums + beta y`.
    ///
    /// # Safety
    /// The elements must exist, and be this thread's to write. `at` must be aligned if the stores
    /// stream.
    #[inline(always)]
    pub unsafe fn finish<W: Warp>(
        &self,
        at: usize,
        count: usize,
        sums: Pack<S, W>,
        stores: Stores,
    ) {
        let (warp, y) = (sums.0.warp(), self.y.add(at));
        let mut result = Pack::splat(warp, self.alpha) * sums;
        // SAFETY: only the caller's `count` elements are read and written.
        unsafe {
            if !self.beta.is_zero() {
                result = result + Pack::splat(warp, self.beta) * Pack::load_first(warp, y, count);
            }
            result.store_first(y, count, stores);
        }
    }

    /// Sets `y[at]` to `alpha sum + beta y[at]`.
    ///
    /// # Safety
    /// The element must exist, and be this thread's to write.
    #[inline(always)]
    pub unsafe fn finish_one(&self, at: usize, sum: S) {
        let (y, product) = (self.y.add(at), self.alpha * sum);
        // SAFETY: the element exists, and no other thread uses it.
        unsafe { *y = if self.beta.is_zero() { product } else { product + self.beta * *y } };
    }
}

/// Prefetches the value and the column of an entry well beyond `at`. A gather takes so many
/// instructions that the processor would see only a few cache lines ahead.
#[inline(always)]
pub(super) fn prefetch_entries<S, C>(values: *const S, columns: *const C, at: usize) {
    prefetch_far(values.wrapping_add(at + ENTRIES_AHEAD));
    prefetch_far(columns.wrapping_add(at + ENTRIES_AHEAD));
}

/// # Safety
/// `from` must be valid for reading a float of `stored_bytes` for each of `to`.
#[inline(always)]
unsafe fn widen<T: Float, W: Warp>(
    warp: W,
    from: *const u8,
    stored_bytes: usize,
    scale: T,
    to: &mut [T],
) {
    warp.codelet(
        #[inline(always)]
        // SAFETY: both branches read one float of `stored_bytes` for each of `to`.
        || unsafe {
            if stored_bytes == size_of::<f16>() {
                return widen_scaled(warp, from.cast::<f16>(), scale, to);
            }
            let from = std::slice::from_raw_parts(from.cast::<f32>(), to.len());
            to.iter_mut().zip(from).for_each(|(to, &from)| *to = T::nearest(from.into()) * scale);
        },
    );
}
