//! Loops that are unrolled in the source.

/// A `for` loop from 0 to a constant of at most 16, written out in full.
///
/// The compiler will not unroll a loop with a large body, and arrays that it indexes then leave
/// the registers.
///
/// LLVM inlines every copy before it simplifies any, and a loop in an inlined helper then costs
/// compile time in proportion to the whole codelet. So use a plain `for` where the body is small,
/// and skip a copy with `if const`, which keeps it from LLVM altogether.
#[macro_export]
macro_rules! unroll {
    ($index:ident in 0..$end:expr => $body:block) => {{
        const { assert!($end <= 16) };
        $crate::unroll!(@each $index, $end, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }};
    (@each $index:ident, $end:expr, $body:block, $($value:literal)*) => {$(
        if const { $value < $end } {
            // The index goes through a call, or lints would see dead copies index out of bounds.
            let $index: usize = ::std::convert::identity($value);
            $body
        }
    )*};
}
