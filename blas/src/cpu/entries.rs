//! Single entries and strided runs of them, for the parts of kernels that are not vector code.

use warpmath_device::{Complex64, bf16, f16};
use warpmath_runtime::ElementType;
use warpmath_simt::Float;

use crate::plan::ldexp;

/// Copies `len` elements to `dense` if `IN`, and else back.
///
/// # Safety
/// Both sides must have them, and the side that is written be this thread's.
#[inline(always)]
pub(super) unsafe fn copy_run<E: Copy, const IN: bool>(
    strided: *mut E,
    stride: isize,
    dense: *mut E,
    len: usize,
) {
    for index in 0..len {
        // SAFETY: both sides have `len` elements, and the one that is written is this thread's.
        unsafe {
            let (strided, dense) = (strided.offset(index as isize * stride), dense.add(index));
            if IN { *dense = *strided } else { *strided = *dense }
        }
    }
}

/// Reads an entry of any type, exactly.
///
/// # Safety
/// `at` must point to an `element`, which is a float or a complex number.
#[inline(always)]
pub(super) unsafe fn read_entry(element: ElementType, at: *const u8) -> Complex64 {
    // SAFETY: the caller vouches that `at` points to an `element`.
    unsafe {
        match element {
            ElementType::F16 => (*at.cast::<f16>()).to_f64().into(),
            ElementType::Bf16 => (*at.cast::<bf16>()).to_f64().into(),
            ElementType::F32 => f64::from(*at.cast::<f32>()).into(),
            ElementType::F64 => (*at.cast::<f64>()).into(),
            ElementType::ComplexF32 => {
                let [re, im] = (*at.cast::<[f32; 2]>()).map(f64::from);
                Complex64::new(re, im)
            }
            _ => *at.cast(),
        }
    }
}

/// Multiplies an entry by `2^exponent`.
///
/// # Safety
/// `entry` must be writable.
#[inline(always)]
pub(super) unsafe fn scale_entry<T: Float, const COMPLEX: bool>(entry: *mut T, exponent: i32) {
    for part in 0..1 + usize::from(COMPLEX) {
        // SAFETY: the part is in the entry.
        unsafe { *entry.add(part) = T::nearest(ldexp((*entry.add(part)).into(), exponent.into())) };
    }
}

/// True if the exponents scale nothing.
#[inline(always)]
pub(super) fn are_zero(exponents: &[i32]) -> bool {
    exponents.iter().all(|&exponent| exponent == 0)
}
