//! x86's 256-bit vectors, with FMA and F16C.

use std::arch::asm;
use std::arch::x86_64::*;

use half::f16;

use super::{Warp, native_registers, reinterpret};
use crate::{Lane, Lanes, unroll};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(pub(super) fearless_simd::Avx2);

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        fearless_simd::Level::new().as_avx2().map(Self)
    }
}

impl Warp for Avx2 {
    const NAME: &'static str = "avx2";
    const BYTES: usize = 32;
    const REGISTERS: usize = 16;

    native_registers!(fearless_simd::Avx2);
    type Narrow = Self;

    #[inline(always)]
    fn narrow(self) -> Self {
        self
    }

    #[inline(always)]
    unsafe fn load_masked<T: Lane>(self, from: *const T, mask: u32) -> Lanes<T, Self> {
        // SAFETY: `self` proves AVX2, and the caller vouches for the lanes in the mask.
        unsafe {
            // Moves each lane's bit to the sign of its 32-bit words.
            let shifts = match size_of::<T>() {
                4 => _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24),
                _ => _mm256_setr_epi32(31, 31, 30, 30, 29, 29, 28, 28),
            };
            let signs = _mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), shifts);
            reinterpret(_mm256_maskload_ps(from.cast(), signs))
        }
    }

    #[inline(always)]
    fn optimization_barrier<T: Lane>(self, lanes: Lanes<T, Self>) -> Lanes<T, Self> {
        #[inline]
        #[target_feature(enable = "avx")]
        fn through_assembly(mut register: __m256d) -> __m256d {
            // SAFETY: there is no instruction.
            unsafe { asm!("/* {} */", inout(ymm_reg) register, options(nostack, preserves_flags)) };
            register
        }
        // SAFETY: `self` proves AVX2, and lanes are plain data.
        unsafe { reinterpret(through_assembly(reinterpret(lanes))) }
    }

    /// Stores halves, quarters and eighths: a masked store takes dozens of cycles on AMD.
    #[inline(always)]
    unsafe fn store_first<T: Lane>(self, lanes: Lanes<T, Self>, to: *mut T, count: usize) {
        let bytes = count * size_of::<T>();
        // SAFETY: `self` proves AVX2, and the pieces add up to the caller's `count` values.
        unsafe {
            if bytes == Self::BYTES {
                return lanes.store(to);
            }
            let (whole, mut to) = (reinterpret(lanes), to.cast::<u8>());
            let mut rest = _mm256_castsi256_si128(whole);
            if bytes & 16 != 0 {
                _mm_storeu_si128(to.cast(), rest);
                (rest, to) = (_mm256_extracti128_si256::<1>(whole), to.add(16));
            }
            if bytes & 8 != 0 {
                _mm_storeu_si64(to, rest);
                (rest, to) = (_mm_unpackhi_epi64(rest, rest), to.add(8));
            }
            if bytes & 4 != 0 {
                _mm_storeu_si32(to, rest);
            }
        }
    }

    #[inline(always)]
    unsafe fn store_streaming<T: Lane>(self, lanes: Lanes<T, Self>, to: *mut T) {
        // SAFETY: `self` proves AVX2, and the caller vouches for a whole, aligned register.
        unsafe { _mm256_stream_si256(to.cast(), reinterpret(lanes)) }
    }

    /// Stays within the 128-bit halves, which takes half the instructions of a true interleave.
    #[inline(always)]
    fn zip<T: Lane>(self, a: Lanes<T, Self>, b: Lanes<T, Self>) -> [Lanes<T, Self>; 2] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            if size_of::<T>() == 4 {
                let (a, b) = (reinterpret(a), reinterpret(b));
                reinterpret([_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)])
            } else {
                let (a, b) = (reinterpret(a), reinterpret(b));
                reinterpret([_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)])
            }
        }
    }

    #[inline(always)]
    fn unzip<T: Lane>(self, low: Lanes<T, Self>, high: Lanes<T, Self>) -> [Lanes<T, Self>; 2] {
        if size_of::<T>() == 8 {
            return self.zip(low, high);
        }
        // SAFETY: `self` proves AVX2.
        unsafe {
            let (low, high) = (reinterpret(low), reinterpret(high));
            reinterpret([
                _mm256_shuffle_ps::<0x88>(low, high),
                _mm256_shuffle_ps::<0xdd>(low, high),
            ])
        }
    }

    #[inline(always)]
    fn zip_lane<T: Lane>(pair: usize) -> usize {
        match size_of::<T>() {
            4 => [0, 1, 4, 5, 2, 3, 6, 7][pair],
            _ => [0, 2, 1, 3][pair],
        }
    }

    #[inline(always)]
    fn interleave_pairs<T: Lane>(
        self,
        a: Lanes<T, Self>,
        b: Lanes<T, Self>,
    ) -> [Lanes<T, Self>; 2] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let (a, b) = (reinterpret(a), reinterpret(b));
            reinterpret([
                _mm256_permute2f128_pd::<0x20>(a, b),
                _mm256_permute2f128_pd::<0x31>(a, b),
            ])
        }
    }

    #[inline(always)]
    fn deinterleave_pairs<T: Lane>(
        self,
        a: Lanes<T, Self>,
        b: Lanes<T, Self>,
    ) -> [Lanes<T, Self>; 2] {
        self.interleave_pairs(a, b)
    }

    #[inline(always)]
    fn swap_pairs<T: Lane>(self, lanes: Lanes<T, Self>) -> Lanes<T, Self> {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match size_of::<T>() {
                4 => reinterpret(_mm256_permute_ps::<0b1011_0001>(reinterpret(lanes))),
                _ => reinterpret(_mm256_permute_pd::<0b0101>(reinterpret(lanes))),
            }
        }
    }

    /// Transposes the squares within the 128-bit halves, and then exchanges halves.
    #[inline(always)]
    fn transpose<T: Lane>(self, rows: &mut [Lanes<T, Self>]) {
        let half = Lanes::<T, Self>::COUNT / 2;
        unroll!(side in 0..2 => {
            let rows = &mut rows[side * half..][..half];
            if half == 2 {
                [rows[0], rows[1]] = self.zip(rows[0], rows[1]);
            } else {
                let (even, odd) = (self.zip(rows[0], rows[2]), self.zip(rows[1], rows[3]));
                [rows[0], rows[1]] = self.zip(even[0], odd[0]);
                [rows[2], rows[3]] = self.zip(even[1], odd[1]);
            }
        });
        unroll!(row in 0..Lanes::<T, Self>::COUNT / 2 => {
            // SAFETY: `self` proves AVX2.
            unsafe {
                let (top, bottom) = (reinterpret(rows[row]), reinterpret(rows[row + half]));
                rows[row] = reinterpret(_mm256_permute2f128_pd::<0x20>(top, bottom));
                rows[row + half] = reinterpret(_mm256_permute2f128_pd::<0x31>(top, bottom));
            }
        });
    }

    #[inline(always)]
    fn mul_low_words(self, a: Lanes<u64, Self>, b: Lanes<u64, Self>) -> Lanes<u64, Self> {
        // SAFETY: `self` proves AVX2.
        unsafe { reinterpret(_mm256_mul_epu32(reinterpret(a), reinterpret(b))) }
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> Lanes<f32, Self> {
        // SAFETY: `self` proves F16C, and the caller vouches for eight values.
        unsafe { reinterpret(_mm256_cvtph_ps(_mm_loadu_si128(from.cast()))) }
    }

    #[inline(always)]
    fn pack_f16(self, [low, high]: [Lanes<f32, Self>; 2]) -> Lanes<u32, Self> {
        // SAFETY: `self` proves F16C.
        unsafe {
            let low = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(reinterpret(low));
            let high = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(reinterpret(high));
            reinterpret(_mm256_set_m128i(high, low))
        }
    }
}
