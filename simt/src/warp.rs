//! The instruction sets. Each replaces the portable operations for which it has a better way.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod level;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use std::fmt::Debug;
use std::hint::black_box;
use std::mem::MaybeUninit;

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdInt, SimdNarrow, SimdWiden};
use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::{Lane, Lanes};
pub use level::Level;
#[cfg(target_arch = "aarch64")]
pub(crate) use neon::Neon;
pub(crate) use portable::Portable;
#[cfg(feature = "wide-lanes")]
pub(crate) use portable::Portable512;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

/// The most lanes that any warp has.
pub const MAX_LANES: usize = 16;

/// Proof that the processor has an instruction set, and the shape of that set's registers.
///
/// Kernels use the constants, [`codelet`](Self::codelet), and [`Lanes`], which documents the
/// hidden operations.
pub trait Warp: Copy + Debug + Send + Sync + 'static {
    /// The name that selects this instruction set in `WARPMATH_SIMD`.
    const NAME: &'static str;
    /// The size of a vector register.
    const BYTES: usize;
    /// The number of vector registers.
    const REGISTERS: usize;
    /// True if kernels that are unrolled for one size are worth compiling for this instruction set.
    /// If not, only the general loops are compiled, which keeps the build short.
    const HAS_FIXED_SIZE_KERNELS: bool = true;

    /// A set with shorter registers and the same arithmetic, for rows that would leave half of
    /// these empty. It is this one if there is no other.
    type Narrow: Warp;

    #[doc(hidden)]
    type Simd: Simd;
    #[doc(hidden)]
    type F32: SimdFloat<Self::Simd, Element = f32> + SimdWiden<Self::Simd, Widened = Self::F64>;
    #[doc(hidden)]
    type F64: SimdFloat<Self::Simd, Element = f64> + SimdNarrow<Self::Simd, Narrowed = Self::F32>;
    #[doc(hidden)]
    type U32: SimdInt<Self::Simd, Element = u32> + SimdNarrow<Self::Simd>;
    #[doc(hidden)]
    type U64: SimdInt<Self::Simd, Element = u64>;

    /// The proof of [`Narrow`](Self::Narrow). Its vector code needs a codelet of its own.
    fn narrow(self) -> Self::Narrow;

    /// Runs `body` as a function of its own, compiled for this instruction set.
    ///
    /// `body` and all vector code that it calls must be `#[inline(always)]`: what is not inlined
    /// loses the target features, and calls a function for every instruction. What `body` captures
    /// is no constant to it, so it must name the lane count itself.
    #[inline(always)]
    fn codelet<R, F: FnOnce() -> R>(self, body: F) -> R {
        <F as CodeletOwner>::codelet(self, body)
    }

    /// Runs a part of a codelet. At opt-level 0 it has a stack frame of its own.
    #[cfg_attr(not(unoptimized), inline(always))]
    fn in_own_frame<R>(part: impl FnOnce() -> R) -> R {
        part()
    }

    /// Runs an operation of a few instructions on [`Lanes`], or a part of a codelet that is called
    /// in one place.
    ///
    /// It becomes a function with this set's target features, which LLVM simplifies once and then
    /// inlines. With `#[inline(always)]`, it would have to simplify every copy of the layers below.
    fn operation<R>(self, operation: impl FnOnce() -> R) -> R;

    /// Runs an operation for which the portable level has no instruction: an FMA or a masked access.
    #[doc(hidden)]
    #[inline(always)]
    fn emulated<R>(operation: impl FnOnce() -> R) -> R {
        operation()
    }

    #[doc(hidden)]
    fn simd(self) -> Self::Simd;

    /// # Safety
    /// `from + lane` must be valid for reading in each lane whose bit is set in `mask`.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn load_masked<T: Lane>(self, from: *const T, mask: u32) -> Lanes<T, Self> {
        Self::emulated(
            #[inline(always)]
            move || {
                let mut lanes = Lanes::zero(self);
                for (lane, value) in lanes.as_mut_slice().iter_mut().enumerate() {
                    if mask >> lane & 1 != 0 {
                        // SAFETY: the caller vouches for the lanes in the mask.
                        *value = unsafe { *from.wrapping_add(lane) };
                    }
                }
                lanes
            },
        )
    }

    /// # Safety
    /// `count` must be at most the number of lanes, and `to` valid for writing that many values.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn store_first<T: Lane>(self, lanes: Lanes<T, Self>, to: *mut T, count: usize) {
        Self::emulated(
            #[inline(always)]
            move || {
                for (lane, &value) in lanes.as_slice().iter().enumerate() {
                    if lane < count {
                        // SAFETY: the caller vouches for `count` values.
                        unsafe { *to.add(lane) = value };
                    }
                }
            },
        );
    }

    /// # Safety
    /// `to` must be valid for writing a register, and aligned to one. A fence must follow.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn store_streaming<T: Lane>(self, lanes: Lanes<T, Self>, to: *mut T) {
        // SAFETY: the caller vouches for a whole register.
        unsafe { lanes.store(to) }
    }

    #[doc(hidden)]
    #[inline(always)]
    fn optimization_barrier<T: Lane>(self, lanes: Lanes<T, Self>) -> Lanes<T, Self> {
        lanes
    }

    #[doc(hidden)]
    #[inline(always)]
    fn zip<T: Lane>(self, a: Lanes<T, Self>, b: Lanes<T, Self>) -> [Lanes<T, Self>; 2] {
        let (low, high) = a.0.interleave(b.0);
        [Lanes(low), Lanes(high)]
    }

    #[doc(hidden)]
    #[inline(always)]
    fn unzip<T: Lane>(self, low: Lanes<T, Self>, high: Lanes<T, Self>) -> [Lanes<T, Self>; 2] {
        let (first, second) = low.0.deinterleave(high.0);
        [Lanes(first), Lanes(second)]
    }

    /// Only lanes of 8 bytes come to this operation and to its inverse.
    #[doc(hidden)]
    #[inline(always)]
    fn interleave_pairs<T: Lane>(
        self,
        a: Lanes<T, Self>,
        b: Lanes<T, Self>,
    ) -> [Lanes<T, Self>; 2] {
        let mut both = [a, b];
        for lane in 0..2 * Lanes::<T, Self>::COUNT {
            both[lane / Lanes::<T, Self>::COUNT].as_mut_slice()[lane % Lanes::<T, Self>::COUNT] =
                [a, b][lane / 2 % 2].as_slice()[lane / 4 * 2 + lane % 2];
        }
        both
    }

    #[doc(hidden)]
    #[inline(always)]
    fn deinterleave_pairs<T: Lane>(
        self,
        a: Lanes<T, Self>,
        b: Lanes<T, Self>,
    ) -> [Lanes<T, Self>; 2] {
        let mut both = [a, b];
        for lane in 0..2 * Lanes::<T, Self>::COUNT {
            both[lane / 2 % 2].as_mut_slice()[lane / 4 * 2 + lane % 2] =
                [a, b][lane / Lanes::<T, Self>::COUNT].as_slice()[lane % Lanes::<T, Self>::COUNT];
        }
        both
    }

    #[doc(hidden)]
    #[inline(always)]
    fn zip_lane<T: Lane>(pair: usize) -> usize {
        pair
    }

    #[doc(hidden)]
    #[inline(always)]
    fn swap_pairs<T: Lane>(self, lanes: Lanes<T, Self>) -> Lanes<T, Self> {
        Lanes::from_fn(
            self,
            #[inline(always)]
            |lane| lanes.as_slice()[lane ^ 1],
        )
    }

    #[doc(hidden)]
    #[inline(always)]
    fn transpose<T: Lane>(self, rows: &mut [Lanes<T, Self>]) {
        transpose_by_interleaving(self, rows);
    }

    #[doc(hidden)]
    #[inline(always)]
    fn mul_low_words(self, a: Lanes<u64, Self>, b: Lanes<u64, Self>) -> Lanes<u64, Self> {
        Lanes::from_fn(
            self,
            #[inline(always)]
            |lane| u64::from(a.as_slice()[lane] as u32) * u64::from(b.as_slice()[lane] as u32),
        )
    }

    /// # Safety
    /// `from` must be valid for reading one value for each lane.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> Lanes<f32, Self> {
        let mut wide = Lanes::zero(self);
        // SAFETY: the caller vouches for one value in each lane.
        let narrow = unsafe { std::slice::from_raw_parts(from, Lanes::<f32, Self>::COUNT) };
        narrow.convert_to_f32_slice(wide.as_mut_slice());
        wide
    }

    #[doc(hidden)]
    #[inline(always)]
    fn pack_f16(self, wide: [Lanes<f32, Self>; 2]) -> Lanes<u32, Self> {
        let mut packed = Lanes::<u32, Self>::zero(self);
        let narrow: &mut [f16] = bytemuck::cast_slice_mut(packed.as_mut_slice());
        let (low, high) = narrow.split_at_mut(Lanes::<f32, Self>::COUNT);
        low.convert_from_f32_slice(wide[0].as_slice());
        high.convert_from_f32_slice(wide[1].as_slice());
        packed
    }
}

/// A type beside which a codelet is compiled.
///
/// The compiler puts a method in the codegen unit of the module that defines its `Self` type. As
/// methods of a warp, all of a crate's kernels for one instruction set would share one unit, and be
/// optimised by one thread. So `Self` is the kernel, or the closure.
trait CodeletOwner {
    #[inline(never)]
    fn codelet<W: Warp, R>(warp: W, body: impl FnOnce() -> R) -> R {
        warp.simd().vectorize(
            #[inline(always)]
            || {
                // The compiler aligns the stack for a variable, but not for spilled registers,
                // which would then straddle cache lines.
                black_box(&MaybeUninit::<W::F32>::uninit());
                body()
            },
        )
    }
}

impl<T> CodeletOwner for T {}

/// Each round rotates the bits of (row, lane) by one, so log2(lanes) rounds swap the two.
#[inline(always)]
fn transpose_by_interleaving<T: Lane, W: Warp>(warp: W, rows: &mut [Lanes<T, W>]) {
    let count = Lanes::<T, W>::COUNT;
    for _ in 0..count.ilog2() {
        let mut next = [Lanes::zero(warp); MAX_LANES];
        for row in 0..count / 2 {
            let (low, high) = rows[row].0.interleave(rows[row + count / 2].0);
            (next[2 * row], next[2 * row + 1]) = (Lanes(low), Lanes(high));
        }
        rows.copy_from_slice(&next[..count]);
    }
}

/// Reinterprets one register type as another of the same size.
///
/// # Safety
/// Every bit pattern must be a valid `To`, and the processor must have its instruction set.
#[inline(always)]
pub(crate) unsafe fn reinterpret<From: Copy, To: Copy>(from: From) -> To {
    const { assert!(size_of::<From>() == size_of::<To>()) };
    // SAFETY: the sizes are equal, and the caller vouches for the rest.
    unsafe { std::mem::transmute_copy(&from) }
}

/// Declares the register types of a warp that wraps a token of `fearless_simd`.
macro_rules! native_registers {
    ($simd:ty) => {
        type Simd = $simd;
        type F32 = <$simd as fearless_simd::Simd>::f32s;
        type F64 = <$simd as fearless_simd::Simd>::f64s;
        type U32 = <$simd as fearless_simd::Simd>::u32s;
        type U64 = <$simd as fearless_simd::Simd>::u64s;

        #[inline(always)]
        fn simd(self) -> $simd {
            self.0
        }

        #[cfg_attr(not(unoptimized), inline(always))]
        fn operation<R>(self, operation: impl FnOnce() -> R) -> R {
            fearless_simd::Simd::vectorize(self.0, operation)
        }
    };
}
use native_registers;
