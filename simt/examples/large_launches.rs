//! Makes a small launch and two large ones. Built without optimisation, it warns once.

use std::ops::Range;

use warpmath_simt::{Error, Grid, Kernel, Shared, ThreadPool, Warp};

struct Nothing;

impl Kernel for Nothing {
    fn run<W: Warp>(&self, _: W, _: Range<usize>, _: &mut Shared) {}
}

fn main() -> Result<(), Error> {
    for (size, cycles) in [("small", 100), ("large", 1 << 30), ("large", 1 << 30)] {
        eprintln!("a {size} launch");
        ThreadPool::ambient().launch(Grid::new(1, cycles), &Nothing)?;
    }
    Ok(())
}
