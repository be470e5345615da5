//! The types that arrays hold.

use std::fmt::{Debug, Display};
use std::ops::Neg;

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::ToPrimitive;

use crate::ElementType;
use sealed::Opaque;

mod sealed {
    use super::ElementType;

    /// Users can reach the constants of a supertrait, but cannot open this.
    #[derive(Debug)]
    pub struct Opaque(pub(crate) ElementType);

    pub trait Element: bytemuck::Pod + super::Mixes<Self, Output = Self> {
        const TYPE: Opaque;
    }

    pub trait Real {
        const COMPLEX_TYPE: Opaque;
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
pub trait Scalar:
    Element + num_traits::NumAssign + Neg<Output = Self> + Mixes<f64, Output = Self>
{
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
    + Mixes<Complex<Self>, Output = Complex<Self>>
{
    /// The nearest value to `x`.
    fn of(x: f64) -> Self;
}

/// Matrices of `Self` can be multiplied into a matrix of `C`. Sealed.
pub trait GemmInput<C>: sealed::GemmInput<C> + Element {
    /// The type of the sums, and of `alpha` and `beta`: `f32` for 16-bit inputs, else `Self`.
    type Compute: Scalar;
}

/// An expression of `Self` takes a plain `Number` as its second operand.
///
/// The bounds of `Scalar` include `f64`, which is what lets generic code write a literal.
pub trait Mixes<Number> {
    /// The type of the result.
    type Output: Element;
}

/// `f32` or `f64`. One implementation for both keeps the result's type known while a literal's is not.
pub trait Literal {}

impl Literal for f32 {}
impl Literal for f64 {}
impl<Number: Literal> Mixes<Number> for f32 {
    type Output = Self;
}

/// Two floating-point types, both real or both complex. Sealed.
pub trait ConvertsTo<T>: sealed::ConvertsTo<T> + Element {}

impl<S: FloatElement, T: FloatElement> sealed::ConvertsTo<T> for S {}
impl<S: FloatElement, T: FloatElement> ConvertsTo<T> for S {}
impl<S, T> sealed::ConvertsTo<Complex<T>> for Complex<S> {}
impl<S, T> ConvertsTo<Complex<T>> for Complex<S> where Self: Element {}

macro_rules! elements {
    ($($element:ty: $variant:ident),*) => {$(
        impl sealed::Element for $element {
            const TYPE: Opaque = Opaque(ElementType::$variant);
        }
        impl Element for $element {}
    )*};
}
elements!(i8: I8, u8: U8, i16: I16, u16: U16, i32: I32, u32: U32, i64: I64, u64: U64);
elements!(f16: F16, bf16: Bf16, f32: F32, f64: F64, Complex<f16>: ComplexF16);

impl<T: Real> sealed::Element for Complex<T> {
    const TYPE: Opaque = T::COMPLEX_TYPE;
}
impl<T: Real> Element for Complex<T> {}
impl<T: Real> Scalar for Complex<T> {
    type Real = T;
}

macro_rules! mixes {
    ($([$($generics:tt)*] $own:ty, $number:ty => $output:ty;)+) => {$(
        impl<$($generics)*> Mixes<$number> for $own {
            type Output = $output;
        }
    )+};
    ($($own:ty),*) => { mixes! { $([] $own, Self => Self;)* } };
}
mixes! {
    [] f32, Complex<f32> => Complex<f32>;
    [] f64, Complex<f64> => Complex<f64>;
    [T: Real] Complex<T>, Self => Self;
    [T: Real + Mixes<Number>, Number: Real] Complex<T>, Number => Self;
}
mixes!(i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f64, Complex<f16>);

impl FloatElement for f16 {}
impl FloatElement for bf16 {}

macro_rules! reals {
    ($($real:ty: $complex:ident),*) => {$(
        impl sealed::Real for $real {
            const COMPLEX_TYPE: Opaque = Opaque(ElementType::$complex);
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
