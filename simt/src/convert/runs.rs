//! Conversions of runs of any length. They round to nearest, with ties to even.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::tuning::CONVERSION_CHUNK;
use crate::{Float, Lanes, Warp};

/// Widens `len` values of `f16` or `bf16` that are `stride` elements apart.
///
/// # Safety
/// `from` must have `len` readable values, `stride` apart, and `to` must have room for `len` values.
pub unsafe fn widen_strided<H: Copy + Default>(
    from: *const H,
    stride: isize,
    to: *mut f32,
    len: usize,
) where
    [H]: HalfFloatSliceExt,
{
    let mut chunk = [H::default(); CONVERSION_CHUNK];
    for first in (0..len).step_by(CONVERSION_CHUNK) {
        let chunk = &mut chunk[..CONVERSION_CHUNK.min(len - first)];
        // SAFETY: the chunk ends at or before value `len` of both sides.
        unsafe {
            let from = from.offset(first as isize * stride);
            for (index, value) in chunk.iter_mut().enumerate() {
                *value = *from.offset(index as isize * stride);
            }
            chunk.convert_to_f32_slice(from_raw_parts_mut(to.add(first), chunk.len()));
        }
    }
}

/// Rounds `len` values to `f16` or `bf16`, and stores them `stride` elements apart.
///
/// # Safety
/// `from` must be valid for reading `len` values, and their places at `to` must be writable.
pub unsafe fn narrow_strided<H: Copy + Default>(
    from: *const f32,
    to: *mut H,
    stride: isize,
    len: usize,
) where
    [H]: HalfFloatSliceExt,
{
    let mut chunk = [H::default(); CONVERSION_CHUNK];
    for first in (0..len).step_by(CONVERSION_CHUNK) {
        let chunk = &mut chunk[..CONVERSION_CHUNK.min(len - first)];
        // SAFETY: the chunk ends at or before value `len` of both sides.
        unsafe {
            chunk.convert_from_f32_slice(from_raw_parts(from.add(first), chunk.len()));
            let to = to.offset(first as isize * stride);
            for (index, &value) in chunk.iter().enumerate() {
                *to.offset(index as isize * stride) = value;
            }
        }
    }
}

/// Fills `to` with consecutive values of `f16`, each times `scale`. Call it within a codelet.
///
/// # Safety
/// `from` must be valid for reading `to.len()` values.
#[inline(always)]
pub unsafe fn widen_scaled<T: Float, W: Warp>(
    warp: W,
    mut from: *const f16,
    scale: T,
    to: &mut [T],
) {
    let mut registers = to.chunks_exact_mut(Lanes::<f32, W>::COUNT);
    // SAFETY: one value is read for each value of `to`, in order.
    unsafe {
        for to in &mut registers {
            let wide = Lanes::load_f16(warp, from);
            for (to, &value) in to.iter_mut().zip(wide.as_slice()) {
                *to = T::nearest(value.into()) * scale;
            }
            from = from.add(to.len());
        }
        for (at, to) in registers.into_remainder().iter_mut().enumerate() {
            *to = T::nearest((*from.add(at)).into()) * scale;
        }
    }
}

/// The nearest `f16`. The step to `f32` rounds to odd, which avoids the error of double rounding.
#[inline]
pub fn f16_from_f64(value: f64) -> f16 {
    let near = value as f32;
    let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f16::from_f32(f32::from_bits(toward_zero | u32::from(f64::from(near) != value)))
}
