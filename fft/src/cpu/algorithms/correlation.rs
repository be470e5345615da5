//! The circular correlation inside Rader's and Bluestein's algorithms: a forward transform, a
//! product with fixed weights, and another forward transform.
//!
//! It has two forms: [`Correlation`] for one whole line, and [`BatchedCorrelation`] for a line in
//! each lane.

use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{Error, Executor, Float, Global, Lanes, Shared, Stores, Warp};

use super::complex::{ComplexTransform, Footprint};
use crate::cpu::job::{Job, Scaling};
use crate::cpu::kernels::cooley_tukey::{Passes, digit_reversed};
use crate::cpu::kernels::table::{Table, nearest};
use crate::cpu::layout::lines::Lines;
use crate::cpu::pointwise::{PointwiseKernel, pointwise};
use crate::plan::cpu::Recipe;
use crate::plan::try_table;

/// The correlation of one line. It works between two lines of a buffer, `a` and `b`.
pub(crate) struct Correlation<T> {
    inner: ComplexTransform<T>,
    weights: Table<T>,
}

impl<T: Float> Correlation<T> {
    pub fn new(recipe: &Recipe, weights: Vec<Complex64>) -> Result<Self> {
        let weights = Table::of_points(weights.len(), move |k| weights[k])?;
        Ok(Self { inner: ComplexTransform::new(recipe)?, weights })
    }

    pub fn len(&self) -> usize {
        self.inner.len()
    }

    /// The size of the buffer that each line needs while it is transformed.
    pub fn buffer_bytes(&self) -> usize {
        Lines::<T>::bytes(2, 2 * self.len())
    }

    pub fn footprint(&self) -> Footprint {
        Footprint { buffers: self.buffer_bytes(), ..self.inner.footprint(false, 1) }
    }

    /// The lines `a` and `b` in `buffer`.
    pub fn lines(&self, buffer: &Shared) -> [Lines<T>; 2] {
        let a = Lines::within(buffer, 2 * self.len());
        [a, a.skip(1)]
    }

    /// Writes the forward transform of `a` to `b`.
    ///
    /// # Safety
    /// They must be the [`lines`](Self::lines) of a buffer of [`buffer_bytes`](Self::buffer_bytes)
    /// that nothing else uses.
    pub unsafe fn transform(
        &self,
        executor: &mut Executor,
        [a, b]: [Lines<T>; 2],
    ) -> Result<(), Error> {
        // SAFETY: both are dense lines of the inner transform's length, apart from each other.
        unsafe { self.inner.run(executor, &Job::new(a, b, 1)) }
    }

    /// Writes the product of `b` and the weights to `a`.
    ///
    /// # Safety
    /// They must be the [`lines`](Self::lines) of a buffer of [`buffer_bytes`](Self::buffer_bytes)
    /// that nothing else uses.
    pub unsafe fn weigh(
        &self,
        executor: &mut Executor,
        [a, b]: [Lines<T>; 2],
    ) -> Result<(), Error> {
        let from = Source::Forwards(b.start);
        // SAFETY: both lines and the weights have this many points.
        unsafe { multiply(executor, self.len(), from, &self.weights, a.start, Scaling::NONE) }
    }
}

/// The points that [`multiply`] reads.
#[derive(Clone, Copy)]
pub(super) enum Source<T> {
    /// The points from this address on.
    Forwards(Global<T>),
    /// The points before this address, last first.
    Backwards(Global<T>),
}

/// `to[j] = from[j] * table[j]` for `j` below `len`, within the factors of `scaling`.
///
/// # Safety
/// All three must have `len` points, and nothing else may use those of `to`. A source that is read
/// backwards must have `len` rounded up to whole vectors.
pub(super) unsafe fn multiply<T: Float>(
    executor: &mut Executor,
    len: usize,
    from: Source<T>,
    table: &Table<T>,
    to: Global<T>,
    scaling: Scaling<T>,
) -> Result<(), Error> {
    pointwise(executor, [1, len], &TableProduct { from, table, to, scaling })
}

/// The kernel of [`multiply`].
#[derive(Clone, Copy)]
struct TableProduct<'a, T> {
    from: Source<T>,
    table: &'a Table<T>,
    to: Global<T>,
    scaling: Scaling<T>,
}

impl<T: Float> PointwiseKernel for TableProduct<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: usize, points: Range<usize>) {
        let (Self { from, table, to, scaling }, lanes) = (*self, Lanes::<T, W>::COUNT);
        let (sign, scale) = (Lanes::splat(warp, scaling.sign), Split::splat(warp, scaling.output));
        let mut j = points.start;
        while j < points.end {
            let count = lanes.min(points.end - j);
            // SAFETY: `j` is a multiple of the lanes, and these points are among those that
            // `multiply` was given.
            unsafe {
                let value = match from {
                    Source::Backwards(end) => {
                        Split::read(warp, end.offset(-2 * (j + lanes) as isize)).reverse()
                    }
                    Source::Forwards(start) => Split::read_first(warp, start.add(2 * j), count),
                };
                let product = (value.signed(sign) * table.vector(warp, j)).scaled_by_parts(scale);
                if count == lanes {
                    product.write(to.add(2 * j), Stores::Cached);
                } else {
                    product.write_first(to.add(2 * j), count);
                }
            }
            j += lanes;
        }
    }
}

/// The correlation of a line in each lane, on rows of vectors.
pub(super) struct BatchedCorrelation<T> {
    /// The vector at which each input of a transform must be put.
    pub positions: Vec<u32>,
    passes: Passes<T>,
    weights: Vec<[T; 2]>,
}

impl<T: Float> BatchedCorrelation<T> {
    pub fn new(radices: &[usize], weights: &[Complex64]) -> Result<Self> {
        Ok(Self {
            positions: digit_reversed(vec![0], radices)?,
            passes: Passes::batched(1, radices)?,
            weights: try_table(weights.len(), |k| nearest(weights[k]))?,
        })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Transforms a row in place, whose inputs are at their [`positions`](Self::positions).
    ///
    /// # Safety
    /// `row` must hold [`len`](Self::len) vectors, and `warp` must be of the active level.
    #[inline(always)]
    pub unsafe fn transform<W: Warp>(
        &self,
        warp: W,
        row: *mut T,
        prefetcher: &mut RangePrefetcher,
    ) {
        // SAFETY: the row is one whole transform.
        unsafe { self.passes.run(warp, row, self.len(), prefetcher) }
    }

    /// Multiplies a spectrum by the weights, and leaves it at `to`, ready for the next transform.
    ///
    /// # Safety
    /// `from` and `to` must each hold [`len`](Self::len) vectors, apart from the other's.
    #[inline(always)]
    pub unsafe fn weigh<W: Warp>(&self, warp: W, from: *const T, to: *mut T) {
        // SAFETY: there is a weight for each vector.
        unsafe { self.multiply_and_permute(warp, from, &self.weights, to) }
    }

    /// `to[positions[i]] = from[i] * factors[i]`, for each factor.
    ///
    /// # Safety
    /// `from` must hold a vector for each factor, and `to` must hold [`len`](Self::len) others.
    pub unsafe fn multiply_and_permute<W: Warp>(
        &self,
        warp: W,
        from: *const T,
        factors: &[[T; 2]],
        to: *mut T,
    ) {
        let positions = &self.positions[..];
        warp.codelet(
            #[inline(always)]
            move || {
                let reals = Split::<T, W>::REALS;
                for (i, (&factor, &position)) in factors.iter().zip(positions).enumerate() {
                    // SAFETY: `i` is below the number of factors, and each position below `len`.
                    unsafe {
                        let value = Split::load(warp, from.add(i * reals));
                        let product = value * Split::splat(warp, factor);
                        product.store(to.add(position as usize * reals));
                    }
                }
            },
        );
    }
}
