//! The steps that need nothing but their arguments. `cuda/steps.cuh` mirrors them.

use warpmath_runtime::ElementType::{self, F32, F64};
use warpmath_simt::{Warp, math};

use super::register::{LaneLoop, Registers};
use crate::cpu::prefetcher::Prefetcher;
use crate::program::Op;

/// Evaluates `$body` with `$alias` as the type that `$ty` names, among a set of words.
macro_rules! with_type {
    (floats, $($rest:tt)*) => { with_type!([F32 f32, F64 f64], $($rest)*) };
    (integers, $($rest:tt)*) => { with_type!([I32 i32, U32 u32, I64 i64, U64 u64], $($rest)*) };
    (all, $($rest:tt)*) => {
        with_type!([I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64], $($rest)*)
    };
    // A step for which only the width matters takes the signed type of that width.
    (signed, $($rest:tt)*) => { with_type!([I32|U32|F32 i32, I64|U64|F64 i64], $($rest)*) };
    ([$($($variant:ident)|+ $word:ty),*], $ty:expr, $alias:ident => $body:expr) => {
        match $ty {
            $($(ElementType::$variant)|+ => {
                type $alias = $word;
                $body
            })*
            other => unreachable!("no such step takes {other}"),
        }
    };
}
pub(crate) use with_type;

/// The minimum of two floats of type `T`, in which NaN wins and -0 is below 0. It ORs both orders
/// of the comparison, since each gives a NaN or a zero that the other might miss.
macro_rules! minimum {
    ($a:expr, $b:expr) => {{
        let (a, b) = ($a, $b);
        T::from_bits(if a < b { a } else { b }.to_bits() | if b < a { b } else { a }.to_bits())
    }};
}

/// Runs [`LaneLoop::partial_reduce`] with a sum, a minimum or a maximum.
#[inline(always)]
pub(crate) fn partial_reduce(
    op: Op,
    ty: ElementType,
    lane_loop: LaneLoop,
    prefetcher: &mut Prefetcher,
) {
    macro_rules! with {
        ($set:tt, |$a:ident, $b:ident| $value:expr) => {
            with_type!($set, ty, T => {
                lane_loop.partial_reduce(prefetcher, #[inline(always)] |$a: T, $b: T| $value)
            })
        };
    }
    match (op, matches!(ty, F32 | F64)) {
        (Op::Minimum, true) => with!(floats, |a, b| minimum!(a, b)),
        (Op::Maximum, true) => with!(floats, |a, b| -minimum!(-a, -b)),
        (_, true) => with!(floats, |a, b| a + b),
        (Op::Minimum, _) => with!(integers, |a, b| a.min(b)),
        (Op::Maximum, _) => with!(integers, |a, b| a.max(b)),
        _ => with!(signed, |a, b| a.wrapping_add(b)),
    }
}

/// Runs `op` on arguments of type `ty`, for a result of type `result`.
#[inline(always)]
pub(crate) fn run<W: Warp>(warp: W, op: Op, [ty, result]: [ElementType; 2], lane_loop: LaneLoop) {
    macro_rules! each {
        (@inline $set:tt, |$($argument:ident),*| $value:expr) => {
            with_type!($set, ty, T => {
                lane_loop.each(#[inline(always)] |[$($argument),*]: [T; _]| $value)
            })
        };
        (floats, $($function:tt)*) => { each!(@inline floats, $($function)*) };
        // One function with the loops of all types would take several times as long to compile.
        ($($all:tt)*) => { warp.codelet(#[inline(always)] move || each!(@inline $($all)*)) };
    }
    macro_rules! compare {
        (|$a:ident, $b:ident| $holds:expr) => {
            match ty.size() {
                4 => each!([I32 i32, U32 u32, F32 f32], |$a, $b| -i32::from($holds)),
                _ => each!([I64 i64, U64 u64, F64 f64], |$a, $b| -i64::from($holds)),
            }
        };
    }
    macro_rules! function {
        (|$x:ident| $value:expr) => {
            with_type!(floats, ty, T => {
                lane_loop.function(warp, #[inline(always)] |$x: Registers<T, W>| $value)
            })
        };
    }
    let is_float = matches!(ty, F32 | F64);
    match op {
        Op::Cast => with_type!(all, result, R => each!(all, |a| a as R)),
        Op::Add if is_float => each!(floats, |a, b| a + b),
        Op::Subtract if is_float => each!(floats, |a, b| a - b),
        Op::Multiply if is_float => each!(floats, |a, b| a * b),
        Op::Divide if is_float => each!(floats, |a, b| a / b),
        Op::Minimum if is_float => each!(floats, |a, b| minimum!(a, b)),
        Op::Maximum if is_float => each!(floats, |a, b| -minimum!(-a, -b)),
        Op::Add => each!(signed, |a, b| a.wrapping_add(b)),
        Op::Subtract => each!(signed, |a, b| a.wrapping_sub(b)),
        Op::Multiply => each!(signed, |a, b| a.wrapping_mul(b)),
        Op::Divide => each!(integers, |a, b| if b == 0 { 0 } else { a.wrapping_div(b) }),
        Op::Minimum => each!(integers, |a, b| a.min(b)),
        Op::Maximum => each!(integers, |a, b| a.max(b)),
        Op::MultiplyAdd => each!(floats, |a, b, c| a.mul_add(b, c)),
        Op::Remainder => with_type!(floats, ty, T => lane_loop.each_or(
            #[inline(always)]
            |a: T, b: T| {
                // The rounded quotient is right or one too large, as long as it has a fraction.
                let (size, divisor) = (a.abs(), b.abs());
                let quotient = (size / divisor).floor();
                let rest = quotient.mul_add(-divisor, size);
                let rest = if rest < 0.0 { rest + divisor } else { rest };
                (rest.copysign(a), quotient < 1.0 / T::EPSILON && divisor < T::INFINITY)
            },
            |a, b| a % b,
        )),
        Op::Less => compare!(|a, b| a < b),
        Op::LessOrEqual => compare!(|a, b| a <= b),
        Op::Equal => compare!(|a, b| a == b),
        Op::Select => each!(signed, |mask, yes, no| no ^ (mask & (yes ^ no))),
        Op::And => each!(signed, |a, b| a & b),
        Op::Or => each!(signed, |a, b| a | b),
        Op::Xor => each!(signed, |a, b| a ^ b),
        Op::ShiftLeft => each!(signed, |a, count| a << (count & (T::BITS - 1) as T)),
        Op::ShiftRight => each!(integers, |a, count| a >> (count & (T::BITS - 1) as T)),
        Op::ReverseBits => each!(signed, |a| a.reverse_bits()),
        Op::SwapBytes => each!(signed, |a| a.swap_bytes()),
        Op::Floor => each!(floats, |a| a.floor()),
        Op::Sqrt => each!(floats, |a| a.sqrt()),
        Op::Exp => function!(|x| math::exp(x)),
        Op::Ln => function!(|x| math::ln(x)),
        Op::Sin => function!(|x| math::sin_cos(x)[0]),
        Op::Cos => function!(|x| math::sin_cos(x)[1]),
        Op::Polynomial(series) => {
            let (&last, earlier) = series.terms(ty).split_last().expect("a series has terms");
            function!(|x| {
                let mut sum = x.like(last);
                for &term in earlier.iter().rev() {
                    sum = sum.fma(x, term);
                }
                sum
            })
        }
        _ => unreachable!("{op:?} needs more than its arguments"),
    }
}
