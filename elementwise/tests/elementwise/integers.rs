//! Each operation beside its meaning in Rust.

use warpmath_elementwise::Expr;
use warpmath_test_support::{RngExt, seeded};

use crate::{assert_exact, cases};

macro_rules! check {
    ($cases:expr, |$a:ident, $b:ident, $c:ident| $($ours:expr => $reference:expr;)*) => {
        // A narrow result halves correctly only if its word has been narrowed.
        assert_exact(
            $cases,
            |[$a, $b, $c]| [$($ours),*].map(|x: Expr<T>| x ^ (x >> 1)),
            |[$a, $b, $c]| [$($reference),*].map(|x: T| x ^ (x >> 1)),
        )
    };
}

macro_rules! integers {
    ($($test:ident: $int:ty),*) => {$(
        #[test]
        fn $test() {
            type T = $int;
            let random = &mut seeded(1);
            let special = [0, 1, 7, !0, !1, T::MIN, T::MAX, T::BITS as T];
            let draw = || random.random::<T>() >> random.random_range(0..T::BITS);
            check! { &cases(&special, 300, draw), |a, b, c|
                a + b => a.wrapping_add(b);
                5 - a => T::wrapping_sub(5, a);
                a * b => a.wrapping_mul(b);
                a / b => if b == 0 { 0 } else { a.wrapping_div(b) };
                a % b => if b == 0 { a } else { a.wrapping_rem(b) };
                -a => a.wrapping_neg();
                a.abs() => a.abs_diff(0) as T;
                a.mul_add(b, c) => a.wrapping_mul(b).wrapping_add(c);
                a.clamp(b, c) => a.max(b).min(c);
                a << b => a.wrapping_shl(b as u32);
                a >> b => a.wrapping_shr(b as u32);
                (a & b) | (!a ^ c) => (a & b) | (!a ^ c);
                (T::from(true) << b.cast::<i64>()) | (a >> 2u8) => T::wrapping_shl(1, b as u32) | (a >> 2);
                ((a.lt(b) & true) ^ (false | b.lt(c))).select(1, 0) => T::from((a < b) != (b < c));
                a.reverse_bits() => a.reverse_bits();
                a.swap_bytes() => a.swap_bytes();
                (a.lt(b) ^ b.le(c)).select(1, 0) => T::from((a < b) != (b <= c));
                (a.gt(b) | a.eq(c)).select(a, b) => if a > b || a == c { a } else { b };
                (a.ge(b) & a.ne(c)).select(a, 3) => if a >= b && a != c { a } else { 3 };
            }
        }
    )*};
}
integers!(of_i8: i8, of_u8: u8, of_i16: i16, of_u16: u16);
integers!(of_i32: i32, of_u32: u32, of_i64: i64, of_u64: u64);
