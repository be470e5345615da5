//! Conversions between the floating-point formats of memory and `f32`, by registers and by runs.

mod runs;

use bytemuck::Pod;
use fearless_simd::{SimdNarrow, SimdWiden};
use half::{bf16, f16};

use crate::operation;
use crate::warp::reinterpret;
use crate::{Lanes, LanesArray, Stores, Warp, unroll};
pub use runs::{f16_from_f64, narrow_strided, widen_scaled, widen_strided};

/// As many values as fill one register when they have 16 bits.
pub type Singles<W> = LanesArray<f32, W, 2>;

/// A floating-point format. Where a value is rounded, it is to nearest with ties to even.
pub trait Storage: Pod {
    /// Reads consecutive values.
    ///
    /// # Safety
    /// `from` must be valid for reading a value for each lane of [`Singles`].
    unsafe fn load<W: Warp>(warp: W, from: *const Self) -> Singles<W>;

    /// Reads values that will be stored in 16 bits, so that they are rounded only then.
    ///
    /// # Safety
    /// `from` must be valid for reading a value for each lane of [`Singles`].
    #[inline(always)]
    unsafe fn load_to_narrow<W: Warp>(warp: W, from: *const Self) -> Singles<W> {
        // SAFETY: `load` reads the same values.
        unsafe { Self::load(warp, from) }
    }

    /// Writes consecutive values.
    ///
    /// # Safety
    /// `to` must be valid for writing all of `values`. Streaming stores need it aligned to a
    /// register, and [`Stores::finish`] before the values are used.
    unsafe fn store<W: Warp>(values: Singles<W>, to: *mut Self, stores: Stores);
}

impl<W: Warp> Lanes<f32, W> {
    /// Reads and widens one `f16` for each lane.
    ///
    /// # Safety
    /// `from` must be valid for reading [`COUNT`](Self::COUNT) values.
    #[inline(always)]
    pub unsafe fn load_f16(warp: W, from: *const f16) -> Self {
        // SAFETY: the warp reads one value for each lane.
        unsafe { warp.load_f16(from) }
    }
}

impl Storage for f16 {
    #[inline(always)]
    unsafe fn load<W: Warp>(warp: W, from: *const Self) -> Singles<W> {
        // SAFETY: the two loads are the two halves of the values at `from`.
        unsafe {
            LanesArray([warp.load_f16(from), warp.load_f16(from.add(Lanes::<f32, W>::COUNT))])
        }
    }

    #[inline(always)]
    unsafe fn store<W: Warp>(values: Singles<W>, to: *mut Self, stores: Stores) {
        // SAFETY: the packed register has the size of the values at `to`.
        unsafe { values.warp().pack_f16(values.0).store_as(to.cast(), stores) }
    }
}

impl Storage for bf16 {
    #[inline(always)]
    unsafe fn load<W: Warp>(warp: W, from: *const Self) -> Singles<W> {
        type Halves<W> = <<W as Warp>::U32 as SimdNarrow<<W as Warp>::Simd>>::Narrowed;
        // SAFETY: the caller vouches for the values, and the warp for the instruction set.
        let halves = unsafe { from.cast::<Halves<W>>().read_unaligned() };
        let (low, high) = operation!(warp, halves.widen());
        (LanesArray::<u32, W, 2>([Lanes(low), Lanes(high)]) << 16).cast_bits()
    }

    #[inline(always)]
    unsafe fn store<W: Warp>(values: Singles<W>, to: *mut Self, stores: Stores) {
        let rounded = values.wrapping_add(0x7fffu64).wrapping_add((values >> 16) & 1u64);
        // A NaN must not round up to infinity, or beyond.
        let kept = values.equals(values).select(rounded, values | (1u64 << 22));
        let [low, high] = (kept >> 16).cast_bits::<u32>().0;
        let halves = operation!(low.warp(), low.0.narrow(high.0));
        // SAFETY: both are registers of this warp, and the caller vouches for `to`.
        unsafe { reinterpret::<_, Lanes<u32, W>>(halves).store_as(to.cast(), stores) }
    }
}

impl Storage for f32 {
    #[inline(always)]
    unsafe fn load<W: Warp>(_: W, from: *const Self) -> Singles<W> {
        // SAFETY: the caller vouches for the values, and the warp for the instruction set.
        unsafe { from.cast::<Singles<W>>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store<W: Warp>(values: Singles<W>, to: *mut Self, stores: Stores) {
        unroll!(i in 0..2 => {
            // SAFETY: register `i` is a part of the values at `to`, and is aligned if they are.
            unsafe { values.0[i].store_as(to.add(i * Lanes::<f32, W>::COUNT), stores) }
        });
    }
}

impl Storage for f64 {
    #[inline(always)]
    unsafe fn load<W: Warp>(_: W, from: *const Self) -> Singles<W> {
        // SAFETY: the caller vouches for the values, and the warp for the instruction set.
        narrow(unsafe { from.cast::<LanesArray<f64, W, 4>>().read_unaligned() })
    }

    /// Rounds to odd at 13 bits: the last one also tells whether any later one was set. That is all
    /// that rounding to 11 bits or fewer looks at, and an `f32` holds it.
    #[inline(always)]
    unsafe fn load_to_narrow<W: Warp>(_: W, from: *const Self) -> Singles<W> {
        const LATER: u64 = (1 << 40) - 1;
        // SAFETY: the caller vouches for the values, and the warp for the instruction set.
        let wide = unsafe { from.cast::<LanesArray<f64, W, 4>>().read_unaligned() };
        narrow((wide | (wide & LATER).wrapping_add(LATER)) & !LATER)
    }

    #[inline(always)]
    unsafe fn store<W: Warp>(values: Singles<W>, to: *mut Self, stores: Stores) {
        unroll!(i in 0..2 => {
            let (low, high) = operation!(values.warp(), values.0[i].0.widen());
            let to = to.wrapping_add(i * Lanes::<f32, W>::COUNT);
            // SAFETY: the four registers are the values at `to`, and are aligned if they are.
            unsafe {
                Lanes::<f64, W>(low).store_as(to, stores);
                Lanes::<f64, W>(high).store_as(to.add(Lanes::<f64, W>::COUNT), stores);
            }
        });
    }
}

#[inline(always)]
fn narrow<W: Warp>(LanesArray([a, b, c, d]): LanesArray<f64, W, 4>) -> Singles<W> {
    operation!(a.warp(), LanesArray([Lanes(a.0.narrow(b.0)), Lanes(c.0.narrow(d.0))]))
}
