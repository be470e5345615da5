//! x86's 512-bit vectors, as in Ice Lake, Zen 4 and later.

use std::arch::x86_64::*;

use fearless_simd::Simd;
use half::f16;

use super::{Avx2, Warp, native_registers, reinterpret};
use crate::{Lane, Lanes};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(fearless_simd::Avx512);

impl Avx512 {
    pub(crate) fn detect() -> Option<Self> {
        fearless_simd::Level::new().as_avx512().map(Self)
    }
}

impl Warp for Avx512 {
    const NAME: &'static str = "avx512";
    const BYTES: usize = 64;
    const REGISTERS: usize = 32;

    native_registers!(fearless_simd::Avx512);
    type Narrow = Avx2;

    #[inline(always)]
    fn narrow(self) -> Avx2 {
        Avx2(self.0.level().as_avx2().expect("AVX-512 includes it"))
    }

    #[inline(always)]
    unsafe fn load_masked<T: Lane>(self, from: *const T, mask: u32) -> Lanes<T, Self> {
        // SAFETY: `self` proves AVX-512, and the caller vouches for the lanes in the mask.
        unsafe {
            match size_of::<T>() {
                4 => reinterpret(_mm512_maskz_loadu_ps(mask as u16, from.cast())),
                _ => reinterpret(_mm512_maskz_loadu_pd(mask as u8, from.cast())),
            }
        }
    }

    #[inline(always)]
    unsafe fn store_first<T: Lane>(self, lanes: Lanes<T, Self>, to: *mut T, count: usize) {
        let mask = (1u32 << count) - 1;
        // SAFETY: `self` proves AVX-512, and the caller vouches for `count` values.
        unsafe {
            match size_of::<T>() {
                4 => _mm512_mask_storeu_ps(to.cast(), mask as u16, reinterpret(lanes)),
                _ => _mm512_mask_storeu_pd(to.cast(), mask as u8, reinterpret(lanes)),
            }
        }
    }

    #[inline(always)]
    unsafe fn store_streaming<T: Lane>(self, lanes: Lanes<T, Self>, to: *mut T) {
        // SAFETY: `self` proves AVX-512, and the caller vouches for a whole, aligned register.
        unsafe { _mm512_stream_si512(to.cast(), reinterpret(lanes)) }
    }

    #[inline(always)]
    fn interleave_pairs<T: Lane>(
        self,
        a: Lanes<T, Self>,
        b: Lanes<T, Self>,
    ) -> [Lanes<T, Self>; 2] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let (a, b) = (reinterpret(a), reinterpret(b));
            reinterpret([
                _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), b),
                _mm512_permutex2var_pd(a, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), b),
            ])
        }
    }

    #[inline(always)]
    fn deinterleave_pairs<T: Lane>(
        self,
        a: Lanes<T, Self>,
        b: Lanes<T, Self>,
    ) -> [Lanes<T, Self>; 2] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let (a, b) = (reinterpret(a), reinterpret(b));
            reinterpret([_mm512_shuffle_f64x2::<0x88>(a, b), _mm512_shuffle_f64x2::<0xdd>(a, b)])
        }
    }

    #[inline(always)]
    fn swap_pairs<T: Lane>(self, lanes: Lanes<T, Self>) -> Lanes<T, Self> {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            match size_of::<T>() {
                4 => reinterpret(_mm512_permute_ps::<0b1011_0001>(reinterpret(lanes))),
                _ => reinterpret(_mm512_permute_pd::<0b0101_0101>(reinterpret(lanes))),
            }
        }
    }

    #[inline(always)]
    fn mul_low_words(self, a: Lanes<u64, Self>, b: Lanes<u64, Self>) -> Lanes<u64, Self> {
        // SAFETY: `self` proves AVX-512.
        unsafe { reinterpret(_mm512_mul_epu32(reinterpret(a), reinterpret(b))) }
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> Lanes<f32, Self> {
        // SAFETY: `self` proves AVX-512, and the caller vouches for sixteen values.
        unsafe { reinterpret(_mm512_cvtph_ps(_mm256_loadu_si256(from.cast()))) }
    }

    #[inline(always)]
    fn pack_f16(self, [low, high]: [Lanes<f32, Self>; 2]) -> Lanes<u32, Self> {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let low = _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(reinterpret(low));
            let high = _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(reinterpret(high));
            reinterpret(_mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high))
        }
    }
}
