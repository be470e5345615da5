//! Scales a matrix, so that nothing overflows or underflows in the work on it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpmath_device::{Result, Scalar};
use warpmath_runtime::ElementType;
use warpmath_simt::{Float, Grid, Kernel, Lanes, Shared, ThreadPool, Warp};

use super::dense::Dense;
use crate::decomposition::tuning::SCALED_SIZE;
use crate::scalar::{Scale, exponent_of};

/// Multiplies a matrix by `SCALED_SIZE / 2^exponent`, and returns that exponent, which is its largest
/// entry's. There is none if the matrix is not finite. Its padding must be zero.
pub(super) fn scale<T: Scalar>(pool: &ThreadPool, matrix: &mut Dense<T>) -> Result<Option<i32>> {
    let (pitch, largest) = (matrix.pitch(), &AtomicU64::new(0));
    let grid = Grid::new(matrix.sizes()[1], pitch * size_of::<T>() / 16);
    let parts: &[T::Real] = bytemuck::cast_slice(matrix.entries());
    let len = pitch * ElementType::of::<T>().parts();
    match size_of::<T::Real>() {
        4 => {
            pool.launch(grid, &Largest::<f32> { parts: bytemuck::cast_slice(parts), len, largest })
        }
        _ => {
            pool.launch(grid, &Largest::<f64> { parts: bytemuck::cast_slice(parts), len, largest })
        }
    }?;
    let largest = f64::from_bits(largest.load(Relaxed));
    if !largest.is_finite() {
        return Ok(None);
    }
    let (exponent, columns) = (exponent_of(largest), matrix.share());
    let scale = Scale::<T::Real>::of_exponent(exponent_of(SCALED_SIZE) - exponent);
    pool.launch_scalar(grid, &|range, _| {
        for j in range {
            // SAFETY: each column comes once.
            let parts: &mut [T::Real] = bytemuck::cast_slice_mut(unsafe { columns.get(j) });
            parts.iter_mut().for_each(|part| *part = scale.times(*part));
        }
    })?;
    Ok(Some(exponent))
}

/// Finds the bits of the largest size of any part, which are those of infinity if one is not finite.
struct Largest<'a, T> {
    parts: &'a [T],
    /// The parts of a block, which are whole registers.
    len: usize,
    largest: &'a AtomicU64,
}

impl<T: Float> Kernel for Largest<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        let zero = Lanes::zero(warp);
        // Zero times a part is NaN unless that is finite.
        let (mut largest, mut poison) = (zero, zero);
        for parts in self.parts[blocks.start * self.len..blocks.end * self.len]
            .chunks_exact(Lanes::<T, W>::COUNT)
        {
            let parts = Lanes::read(warp, parts);
            (largest, poison) = (largest.max(parts.abs()), poison + parts * zero);
        }
        let largest =
            if poison.sum() == T::ZERO { largest.largest().into() } else { f64::INFINITY };
        self.largest.fetch_max(largest.to_bits(), Relaxed);
    }
}
