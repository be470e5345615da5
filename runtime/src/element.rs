//! The types that arrays hold.

use std::fmt::{self, Debug, Display};
use std::ops::Neg;

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::ToPrimitive;

mod sealed {
    use super::ElementType;

    pub trait Element: bytemuck::Pod {
        const TYPE: ElementType;
    }

    pub trait Real {
        const COMPLEX_TYPE: ElementType;
    }

    pub trait GemmInput<C> {}

    pub trait ConvertsTo<T> {}
}

/// What an array can hold: integers of 8 to 64 bits, floats, and complex numbers. Sealed.
pub trait Element:
    sealed::Element + Copy + Debug + Default + PartialEq + Send + Sync + 'static
{
}

/// What arithmetic is done in: `f32`, `f64` and their complex forms. Sealed.
pub trait Scalar: Element + num_traits::NumAssign + Neg<Output = Self> {
    /// The type of the real part.
    type Real: Real;
}

/// A real floating-point storage format: `f16`, `bf16`, `f32` or `f64`. Sealed.
pub trait FloatElement: Element {}

/// `f32` or `f64`. `T: Real` alone is enough to use every library generically. Sealed.
pub trait Real:
    sealed::Real
    + Scalar<Real = Self>
    + FloatElement
    + num_traits::Float
    + num_traits::FloatConst
    + Display
{
    /// The nearest value to `x`.
    fn of(x: f64) -> Self;
}

/// Matrices of `Self` can be multiplied into a matrix of `C`. Sealed.
pub trait GemmInput<C>: sealed::GemmInput<C> + Element {
    /// The type of the sums, and of `alpha` and `beta`: `f32` for 16-bit inputs, else `Self`.
    type Compute: Scalar;
}

/// Two floating-point types, both real or both complex. Sealed.
pub trait ConvertsTo<T>: sealed::ConvertsTo<T> + Element {}

impl<S: FloatElement, T: FloatElement> sealed::ConvertsTo<T> for S {}
impl<S: FloatElement, T: FloatElement> ConvertsTo<T> for S {}
impl<S, T> sealed::ConvertsTo<Complex<T>> for Complex<S> {}
impl<S, T> ConvertsTo<Complex<T>> for Complex<S> where Self: Element {}

/// Which neighbour stands for a number that a type does not hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The nearer one, or in a tie the one whose last bit is 0.
    #[default]
    Nearest,
    /// The one that is smaller in size.
    TowardZero,
    /// The one toward positive infinity.
    Up,
    /// The one toward negative infinity.
    Down,
}

macro_rules! elements {
    ($($element:ty: $variant:ident),*) => {$(
        impl sealed::Element for $element {
            const TYPE: ElementType = ElementType::$variant;
        }
        impl Element for $element {}
    )*};
}
elements!(i8: I8, u8: U8, i16: I16, u16: U16, i32: I32, u32: U32, i64: I64, u64: U64);
elements!(f16: F16, bf16: Bf16, f32: F32, f64: F64, Complex<f16>: ComplexF16);

impl<T: Real> sealed::Element for Complex<T> {
    const TYPE: ElementType = T::COMPLEX_TYPE;
}
impl<T: Real> Element for Complex<T> {}
impl<T: Real> Scalar for Complex<T> {
    type Real = T;
}

impl FloatElement for f16 {}
impl FloatElement for bf16 {}

macro_rules! reals {
    ($($real:ty: $complex:ident),*) => {$(
        impl sealed::Real for $real {
            const COMPLEX_TYPE: ElementType = ElementType::$complex;
        }
        impl FloatElement for $real {}
        impl Scalar for $real {
            type Real = Self;
        }
        impl Real for $real {
            #[inline]
            fn of(x: f64) -> Self {
                x as Self
            }
        }
    )*};
}
reals!(f32: ComplexF32, f64: ComplexF64);

impl<T: Scalar> sealed::GemmInput<T> for T {}
impl<T: Scalar> GemmInput<T> for T {
    type Compute = T;
}

macro_rules! narrow_gemm_inputs {
    ($($input:ty => $output:ty),*) => {$(
        impl sealed::GemmInput<$output> for $input {}
        impl GemmInput<$output> for $input {
            type Compute = f32;
        }
    )*};
}
narrow_gemm_inputs!(f16 => f16, f16 => f32, bf16 => bf16, bf16 => f32);

/// Any scalar as a value that code compiled once can take. Nothing is rounded.
#[inline]
pub fn widen<T: Scalar>(scalar: T) -> Complex<f64> {
    let parts: &[T::Real] = bytemuck::cast_slice(std::slice::from_ref(&scalar));
    let part = |index: usize| parts.get(index).and_then(ToPrimitive::to_f64).unwrap_or(0.0);
    Complex::new(part(0), part(1))
}

/// The nearest `T`. A real type takes the real part.
#[inline]
pub fn narrow<T: Scalar>(value: Complex<f64>) -> T {
    let parts = [T::Real::of(value.re), T::Real::of(value.im)];
    bytemuck::cast_slice(&parts)[0]
}

/// An [`Element`] type as a value, for code that is compiled once for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is named after its type")]
pub enum ElementType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    ComplexF16,
    ComplexF32,
    ComplexF64,
}

impl ElementType {
    /// The value that stands for `T`.
    #[inline]
    pub const fn of<T: Element>() -> Self {
        T::TYPE
    }

    /// The complex type whose parts have this type, if there is one.
    #[inline]
    pub const fn complex(self) -> Option<Self> {
        match self {
            Self::F16 => Some(Self::ComplexF16),
            Self::F32 => Some(Self::ComplexF32),
            Self::F64 => Some(Self::ComplexF64),
            _ => None,
        }
    }

    /// The type of the real part.
    #[inline]
    pub const fn real(self) -> Self {
        match self {
            Self::ComplexF16 => Self::F16,
            Self::ComplexF32 => Self::F32,
            Self::ComplexF64 => Self::F64,
            real => real,
        }
    }

    /// The type of its arithmetic: 16-bit floats become `f32`.
    #[inline]
    pub const fn widened(self) -> Self {
        match self {
            Self::F16 | Self::Bf16 => Self::F32,
            Self::ComplexF16 => Self::ComplexF32,
            wide => wide,
        }
    }

    /// The size in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::ComplexF16 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::ComplexF32 => 8,
            Self::ComplexF64 => 16,
        }
    }

    /// The real values in one element: 2 if it is complex, and else 1.
    #[inline]
    pub const fn parts(self) -> usize {
        if matches!(self, Self::ComplexF16 | Self::ComplexF32 | Self::ComplexF64) { 2 } else { 1 }
    }

    /// The type's name in Rust, which `common.cuh` gives it in CUDA C++ too.
    pub const fn name(self) -> &'static str {
        match self {
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::ComplexF16 => "Complex<f16>",
            Self::ComplexF32 => "Complex<f32>",
            Self::ComplexF64 => "Complex<f64>",
        }
    }

    /// The type's name within the name of a kernel. A complex type is `c` and its bits, as `c64`.
    pub const fn short_name(self) -> &'static str {
        match self {
            Self::ComplexF16 => "c32",
            Self::ComplexF32 => "c64",
            Self::ComplexF64 => "c128",
            real => real.name(),
        }
    }
}

/// Evaluates an expression for the scalar type that an [`ElementType`] stands for.
///
/// `for_scalar!(element, S => ..)` names the type `S`, and panics unless it is a [`Scalar`].
/// `for_scalar!(element, T, COMPLEX => ..)` names its real type `T` and the constant `COMPLEX`, and
/// takes every other type as `f32`, in which the 16-bit types are computed.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_scalar {
    ($element:expr, $S:ident => $body:expr) => {
        match $element {
            $crate::ElementType::F32 => $crate::for_scalar!(@ $S = f32; $body),
            $crate::ElementType::F64 => $crate::for_scalar!(@ $S = f64; $body),
            $crate::ElementType::ComplexF32 => $crate::for_scalar!(@ $S = $crate::Complex32; $body),
            $crate::ElementType::ComplexF64 => $crate::for_scalar!(@ $S = $crate::Complex64; $body),
            other => unreachable!("{other} is no scalar"),
        }
    };
    ($element:expr, $T:ident, $COMPLEX:ident => $body:expr) => {
        match $element {
            $crate::ElementType::F64 => $crate::for_scalar!(@ $T = f64, $COMPLEX = false; $body),
            $crate::ElementType::ComplexF64 => {
                $crate::for_scalar!(@ $T = f64, $COMPLEX = true; $body)
            }
            $crate::ElementType::ComplexF32 => {
                $crate::for_scalar!(@ $T = f32, $COMPLEX = true; $body)
            }
            _ => $crate::for_scalar!(@ $T = f32, $COMPLEX = false; $body),
        }
    };
    (@ $name:ident = $type:ty $(, $flag:ident = $value:literal)?; $body:expr) => {{
        type $name = $type;
        $(const $flag: bool = $value;)?
        $body
    }};
}

impl Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
