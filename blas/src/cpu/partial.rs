//! What a part of a row comes to in each [`Reduction`], how parts join, and what is written.

use std::f64::consts::LN_2;

use warpmath_device::{Complex32, Complex64, bf16, f16};
use warpmath_runtime::ElementType;

use crate::plan::{Reduction, SafeRange, Task, ldexp, power_of_two};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Partial {
    /// A sum, a largest magnitude, or the mantissa of a product.
    pub value: Complex64,
    /// Where the largest or the zero is, a product's exponent, or how often a norm's squares were
    /// scaled down.
    pub index: i64,
}

impl Partial {
    pub const NOWHERE: i64 = i64::MAX;

    #[inline(always)]
    pub fn of(value: impl Into<Complex64>, index: i64) -> Self {
        Self { value: value.into(), index }
    }

    /// That of no entries.
    #[inline(always)]
    pub fn neutral(reduction: Reduction) -> Self {
        match reduction {
            Reduction::Dot | Reduction::Sum | Reduction::HermitianSum | Reduction::Magnitudes => {
                Self::of(0.0, 0)
            }
            Reduction::Norm => Self::of(0.0, -1),
            Reduction::Largest | Reduction::FirstZero => Self::of(-1.0, Self::NOWHERE),
            _ => Self::of(1.0, 0),
        }
    }

    /// `value 2^exponent`, with a mantissa that can be multiplied by another.
    pub fn factor(value: Complex64, exponent: i64) -> Self {
        let own = (value.re.abs().max(value.im.abs()).to_bits() >> 52) as i64 - 1023;
        let own = own.clamp(-1000, 1000);
        Self::of(value * power_of_two(-own), exponent + own)
    }

    /// With the part that follows. `real_bytes` is the size of the entries' real type.
    #[inline(always)]
    pub fn join(self, later: Self, reduction: Reduction, real_bytes: usize) -> Self {
        match reduction {
            Reduction::Dot | Reduction::Sum | Reduction::HermitianSum | Reduction::Magnitudes => {
                Self::of(self.value + later.value, 0)
            }
            Reduction::Norm => {
                let (index, scale) = (self.index.max(later.index), SafeRange::of(real_bytes).scale);
                let rescaled = |part: Self| {
                    (part.index..index).fold(part.value.re, |sum, _| sum / scale / scale)
                };
                Self::of(rescaled(self) + rescaled(later), index)
            }
            Reduction::Largest => {
                let (own, other) = (self.value.re, later.value.re);
                if other > own || other.is_nan() && !own.is_nan() { later } else { self }
            }
            Reduction::FirstZero => Self { index: self.index.min(later.index), ..self },
            _ if self.value.im == 0.0 && later.value.im == 0.0 => {
                Self::factor((self.value.re * later.value.re).into(), self.index + later.index)
            }
            _ => Self::factor(self.value * later.value, self.index + later.index),
        }
    }

    /// # Safety
    /// The offsets must be those of a row of the task, which is this thread's.
    #[inline(always)]
    pub unsafe fn write(
        self,
        reduction: Reduction,
        task: &Task<3>,
        [offset, _, depth]: [isize; 3],
    ) {
        let (Self { value, index }, out) = (self, task.operands[0].moved(offset));
        let (element, at) = (out.element, out.origin.add(0));
        // SAFETY: passed on to the caller. The output has the type of the result.
        unsafe {
            let blended = || match task.beta {
                Complex64::ZERO => times(task.alpha, value),
                beta => times(task.alpha, value) + times(beta, read(element, at)),
            };
            let result = match reduction {
                Reduction::Sum | Reduction::HermitianSum if depth < 0 => return,
                Reduction::HermitianSum if depth == 0 => blended().re.into(),
                Reduction::Dot | Reduction::Sum | Reduction::HermitianSum => blended(),
                Reduction::Magnitudes => value,
                Reduction::Norm => (value.re.sqrt()
                    * SafeRange::of(element.size()).scale.powi(index as i32))
                .into(),
                Reduction::Largest => return *at.cast() = index as u64,
                Reduction::FirstZero => {
                    return *at.cast() = if index == Self::NOWHERE { 0 } else { index as u32 + 1 };
                }
                Reduction::Determinant => {
                    Complex64::new(ldexp(value.re, index), ldexp(value.im, index))
                }
                Reduction::DeterminantSign if value == Complex64::ZERO => Complex64::ZERO,
                Reduction::DeterminantSign => value / value.norm(),
                Reduction::DeterminantLog => (index as f64).mul_add(LN_2, value.norm().ln()).into(),
            };
            match element {
                ElementType::F16 => *at.cast() = f16::from_f32(result.re as f32),
                ElementType::Bf16 => *at.cast() = bf16::from_f32(result.re as f32),
                ElementType::F32 => *at.cast() = result.re as f32,
                ElementType::F64 => *at.cast() = result.re,
                ElementType::ComplexF32 => {
                    *at.cast() = Complex32::new(result.re as f32, result.im as f32)
                }
                _ => *at.cast() = result,
            }
        }
    }
}

/// # Safety
/// `at` must point to an `element`, which is a float or a complex number.
#[inline(always)]
pub(super) unsafe fn read(element: ElementType, at: *const u8) -> Complex64 {
    // SAFETY: passed on to the caller.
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

/// A real factor leaves an infinite part from spoiling the other.
#[inline(always)]
fn times(factor: Complex64, value: Complex64) -> Complex64 {
    if factor.im == 0.0 { value * factor.re } else { value * factor }
}
