/// A `for` loop from 0 to a constant of at most 16, written out in full.
///
/// The compiler will not unroll a loop with a large body, and arrays that it indexes then leave
/// the registers.
#[macro_export]
macro_rules! unroll {
    ($index:ident in 0..$end:expr => $body:block) => {{
        const { assert!($end <= 16) };
        $crate::unroll!(@each $index, $end, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }};
    (@each $index:ident, $end:expr, $body:block, $($value:literal)*) => {$(
        if const { $value < $end } {
            // Through a call, or lints would take the dead copies for indexing out of bounds.
            let $index: usize = ::std::convert::identity($value);
            $body
        }
    )*};
}
