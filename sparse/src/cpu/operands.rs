//! What every kernel of a product reads and writes.

use std::ops::Range;

use warpmath_device::f16;
use warpmath_runtime::ElementType;
use warpmath_simt::{CACHE_LINE, Float, Global, Lanes, Stores, Warp, prefetch_far};

use super::pack::{Number, Pack};
use crate::plan::Format;
use crate::plan::decoded::MAX_BLOCK_SLOTS;

/// Its arrays fit the format.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a, S> {
    pub format: &'a Format,
    pub values: Global<u8>,
    /// The type of each part of a value.
    pub stored: ElementType,
    /// Narrow values are stored divided by this power of two.
    pub scale: f64,
    pub conjugates: bool,
    pub alpha: S,
    pub x: Global<S>,
    pub wide_x: Global<S>,
    pub beta: S,
    pub y: Global<S>,
    pub pieces: Global<S>,
    /// The columns of `x` and `y`.
    pub width: usize,
}

impl<S: Number> Operands<'_, S> {
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.format.parts.shape[0]
    }

    #[inline(always)]
    fn is_narrow(&self) -> bool {
        self.stored.size() < size_of::<S::Part>()
    }

    /// The scratch that [`values`](Self::values) needs.
    pub fn widening_bytes(&self) -> usize {
        if self.is_narrow() { MAX_BLOCK_SLOTS * size_of::<S>() + CACHE_LINE } else { 0 }
    }

    /// The values of a block's `slots`, and a cache line of any values after them. Narrow ones are
    /// widened into `scratch`, where the cache keeps them, so no kernel needs a copy for them.
    #[inline(always)]
    pub fn values<W: Warp>(&self, warp: W, slots: Range<usize>, scratch: &mut [u8]) -> *const S {
        let first = self.values.add(slots.start * S::PARTS * self.stored.size());
        if !self.is_narrow() {
            return first.cast();
        }
        let wide = bytemuck::cast_slice_mut(&mut scratch[..slots.len() * size_of::<S>()]);
        // SAFETY: the slots exist.
        unsafe { widen::<S::Part, W>(warp, first, self.stored, Float::nearest(self.scale), wide) };
        scratch.as_ptr().cast()
    }

    /// How to write whole rows of `y` after reading `bytes` in all.
    pub fn stores(&self, bytes: usize) -> Stores {
        let may_stream = self.beta.is_zero() && self.y.add(0).addr().is_multiple_of(CACHE_LINE);
        if may_stream { Stores::for_traffic(bytes) } else { Stores::Cached }
    }

    /// Writes `count` elements of `y` from `at` on.
    ///
    /// # Safety
    /// They must exist, and be this thread's to write. `at` must be aligned if they stream.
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
        // SAFETY: passed on to the caller.
        unsafe {
            if !self.beta.is_zero() {
                result = result + Pack::splat(warp, self.beta) * Pack::load_first(warp, y, count);
            }
            result.store_first(y, count, stores);
        }
    }

    /// Writes one element of `y`.
    ///
    /// # Safety
    /// It must exist, and be this thread's to write.
    #[inline(always)]
    pub unsafe fn finish_one(&self, at: usize, sum: S) {
        let (y, product) = (self.y.add(at), self.alpha * sum);
        // SAFETY: passed on to the caller.
        unsafe { *y = if self.beta.is_zero() { product } else { product + self.beta * *y } };
    }
}

/// Prefetches the value and the column of an entry well beyond `at`. A gather takes so many
/// instructions that the processor would see only a few cache lines ahead.
#[inline(always)]
pub(super) fn fetch_ahead<S, C>(values: *const S, columns: *const C, at: usize) {
    const ENTRIES_AHEAD: usize = 512;
    prefetch_far(values.wrapping_add(at + ENTRIES_AHEAD));
    prefetch_far(columns.wrapping_add(at + ENTRIES_AHEAD));
}

/// # Safety
/// `from` must be valid for reading a value of the type `stored` for each of `to`.
#[inline(always)]
unsafe fn widen<T: Float, W: Warp>(
    warp: W,
    from: *const u8,
    stored: ElementType,
    scale: T,
    to: &mut [T],
) {
    #[inline(always)]
    fn convert<T: Float>(from: &[f32], scale: T, to: &mut [T]) {
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = T::nearest(from.into()) * scale);
    }
    warp.codelet(
        #[inline(always)]
        // SAFETY: passed on to the caller.
        || unsafe {
            if stored == ElementType::F32 {
                return convert(std::slice::from_raw_parts(from.cast(), to.len()), scale, to);
            }
            let (mut from, mut registers) =
                (from.cast::<f16>(), to.chunks_exact_mut(Lanes::<f32, W>::COUNT));
            for to in &mut registers {
                convert(Lanes::load_f16(warp, from).as_slice(), scale, to);
                from = from.add(to.len());
            }
            for (at, to) in registers.into_remainder().iter_mut().enumerate() {
                *to = T::nearest((*from.add(at)).into()) * scale;
            }
        },
    );
}
