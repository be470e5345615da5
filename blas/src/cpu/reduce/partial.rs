//! The partial result of each [`Reduction`]: its identity, how two are joined, and how the last is
//! written.

use std::f64::consts::LN_2;

use warpmath_device::{Complex32, Complex64, bf16, f16};
use warpmath_runtime::ElementType;

use crate::cpu::entries::read_entry;
use crate::engine::{Matrix, ReduceTask, Reduction};
use crate::plan::{SafeRange, ldexp, power_of_two};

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
    /// The `index` of a search that has found nothing.
    pub const NOWHERE: i64 = i64::MAX;

    #[inline(always)]
    pub fn of(value: impl Into<Complex64>, index: i64) -> Self {
        Self { value: value.into(), index }
    }

    /// The identity of the reduction.
    #[inline(always)]
    pub fn neutral(reduction: Reduction) -> Self {
        match reduction {
            Reduction::Dot | Reduction::Sum | Reduction::HermitianSum | Reduction::Asum => {
                Self::of(0.0, 0)
            }
            Reduction::Nrm2 => Self::of(0.0, -1),
            Reduction::Iamax | Reduction::FirstZero => Self::of(-1.0, Self::NOWHERE),
            _ => Self::of(1.0, 0),
        }
    }

    /// `value 2^exponent`, with a mantissa that can be multiplied by another.
    pub fn factor(value: Complex64, exponent: i64) -> Self {
        let own = (value.re.abs().max(value.im.abs()).to_bits() >> 52) as i64 - 1023;
        let own = own.clamp(-1000, 1000);
        Self::of(value * power_of_two(-own), exponent + own)
    }

    /// Joins this with the result of the entries that follow. `real_bytes` is the size of their
    /// real type.
    #[inline(always)]
    pub fn join(self, later: Self, reduction: Reduction, real_bytes: usize) -> Self {
        match reduction {
            Reduction::Dot | Reduction::Sum | Reduction::HermitianSum | Reduction::Asum => {
                Self::of(self.value + later.value, 0)
            }
            Reduction::Nrm2 => {
                let (index, scale) = (self.index.max(later.index), SafeRange::of(real_bytes).scale);
                let rescaled = |part: Self| {
                    (part.index..index).fold(part.value.re, |sum, _| sum / scale / scale)
                };
                Self::of(rescaled(self) + rescaled(later), index)
            }
            Reduction::Iamax => {
                let (own, other) = (self.value.re, later.value.re);
                if other > own || other.is_nan() && !own.is_nan() { later } else { self }
            }
            Reduction::FirstZero => Self { index: self.index.min(later.index), ..self },
            _ => self.product(later),
        }
    }

    /// Joins two parts of a determinant.
    #[inline(never)]
    fn product(self, later: Self) -> Self {
        let are_real = self.value.im == 0.0 && later.value.im == 0.0;
        let value = if are_real {
            (self.value.re * later.value.re).into()
        } else {
            self.value * later.value
        };
        Self::factor(value, self.index + later.index)
    }

    /// The norm that this sum of squares stands for, in the real type of this size.
    #[inline(always)]
    pub fn norm(self, real_bytes: usize) -> f64 {
        let scale = SafeRange::of(real_bytes).scale;
        match self.index {
            0 => self.value.re.sqrt(),
            1 => self.value.re.sqrt() * scale,
            _ => self.value.re.sqrt() / scale,
        }
    }

    /// The determinant that this stands for, or its sign or logarithm.
    #[inline(never)]
    fn determinant(self, reduction: Reduction) -> Complex64 {
        let Self { value, index } = self;
        match reduction {
            Reduction::DeterminantSign if value == Complex64::ZERO => Complex64::ZERO,
            Reduction::DeterminantSign => value / value.norm(),
            Reduction::DeterminantLog => (index as f64).mul_add(LN_2, value.norm().ln()).into(),
            _ => Complex64::new(ldexp(value.re, index), ldexp(value.im, index)),
        }
    }

    /// Finishes the reduction of a row, and writes its entry of `out`.
    ///
    /// # Safety
    /// The offsets must be those of a row of the task, which is this thread's.
    pub unsafe fn write(self, task: &ReduceTask, offsets: [isize; 4]) {
        let (out, diagonal) = (task.out.at(offsets), task.diagonal.map(|own| own.at(offsets)));
        if diagonal.is_some_and(isize::is_negative) {
            return;
        }
        // SAFETY: that entry is this thread's. The output has the type of the result.
        unsafe {
            let old = || read_entry(out.element(), out.start());
            let blended = || blend([task.alpha, task.beta], self.value, old);
            let value = match task.kind {
                Reduction::HermitianSum if diagonal == Some(0) => blended().re.into(),
                Reduction::Dot | Reduction::Sum | Reduction::HermitianSum => blended(),
                _ => self.value,
            };
            Self { value, ..self }.store(task.kind, &out);
        }
    }

    /// Writes the result that this stands for to the first entry of `out`.
    ///
    /// # Safety
    /// That entry must be this thread's, and have the type of the result.
    #[inline(always)]
    pub unsafe fn store(self, reduction: Reduction, out: &Matrix) {
        let (Self { value, index }, element, at) = (self, out.element(), out.start());
        // SAFETY: the caller vouches for the entry.
        unsafe {
            let result = match reduction {
                Reduction::Dot | Reduction::Sum | Reduction::HermitianSum | Reduction::Asum => {
                    value
                }
                Reduction::Nrm2 => self.norm(element.size()).into(),
                Reduction::Iamax => return *at.cast() = index as u64,
                Reduction::FirstZero => {
                    return *at.cast() = if index == Self::NOWHERE { 0 } else { index as u32 + 1 };
                }
                Reduction::Determinant | Reduction::DeterminantSign | Reduction::DeterminantLog => {
                    self.determinant(reduction)
                }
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

/// `alpha value + beta old`, where `old` is not read if `beta` is 0.
#[inline(always)]
pub(super) fn blend(
    [alpha, beta]: [Complex64; 2],
    value: Complex64,
    old: impl FnOnce() -> Complex64,
) -> Complex64 {
    if beta == Complex64::ZERO {
        times(alpha, value)
    } else {
        times(alpha, value) + times(beta, old())
    }
}

/// `factor value`. A real factor is applied as one, so that an infinite part does not make the
/// other NaN.
#[inline(always)]
fn times(factor: Complex64, value: Complex64) -> Complex64 {
    if factor.im == 0.0 { value * factor.re } else { value * factor }
}
