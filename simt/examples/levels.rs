//! Prints each value of `WARPMATH_SIMD` that this processor can run, best first.

fn main() {
    warpmath_simt::Level::available().for_each(|level| println!("{}", level.name()));
}
