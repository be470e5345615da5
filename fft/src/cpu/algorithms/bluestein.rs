//! Bluestein's algorithm (the chirp z-transform): a transform of any length as a circular
//! correlation of a padded, smooth length. [`plan::bluestein`](crate::plan::bluestein) has the
//! formula and makes the tables.
//!
//! [`Bluestein`] takes one whole line. [`BatchedBluestein`] is a second route with a line in each
//! lane, for batches and for the awkward factors of a longer line.

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{Error, Executor, Float, Global, Shared, Warp};

use super::correlation::{BatchedCorrelation, Correlation, Source, multiply};
use crate::cpu::host_transform;
use crate::cpu::job::Job;
use crate::cpu::kernels::table::{Table, nearest};
use crate::cpu::pointwise::each_piece;
use crate::plan::bluestein::BluesteinTables;
use crate::plan::cpu::Recipe;
use crate::plan::try_table;

/// Bluestein's algorithm on one line at a time.
pub(crate) struct Bluestein<T> {
    pub correlation: Correlation<T>,
    len: usize,
    chirp: Table<T>,
}

impl<T: Float> Bluestein<T> {
    pub fn new(len: usize, padded: &Recipe) -> Result<Self> {
        let BluesteinTables { chirp, weights } =
            BluesteinTables::new(len, padded.len(), host_transform)?;
        let chirp = Table::of_points(len, move |j| chirp[j])?;
        Ok(Self { correlation: Correlation::new(padded, weights)?, len, chirp })
    }

    /// Transforms the job's first line.
    ///
    /// # Safety
    /// The job must be made for dense lines of this length, and `buffer` must have the
    /// correlation's [`buffer_bytes`](Correlation::buffer_bytes).
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        buffer: &Shared,
    ) -> Result<(), Error> {
        let (Self { correlation, len, chirp }, scaling) = (self, job.scaling());
        let (len, padded, lines) = (*len, correlation.len(), correlation.lines(buffer));
        let [a, b] = lines.map(|line| line.start);
        let input = Source::Forwards(job.input().start);
        let result = Source::Backwards(Global::new(b.add(2 * padded)));
        // SAFETY: the job's lines and the chirp have `len` points. `a` and `b` have `padded`, which
        // is about twice as many, so `b` can be read backwards in whole vectors.
        unsafe {
            multiply(executor, len, input, chirp, a, scaling.of_input())?;
            each_piece(executor, [1, padded - len], &|_, zeros| {
                a.add(2 * (len + zeros.start)).write_bytes(0, 2 * zeros.len());
            })?;
            correlation.transform(executor, lines)?;
            correlation.weigh(executor, lines)?;
            correlation.transform(executor, lines)?;
            multiply(executor, len, result, chirp, job.output().start, scaling.of_output())
        }
    }
}

/// Bluestein's algorithm with a line in each lane.
pub(super) struct BatchedBluestein<T> {
    correlation: BatchedCorrelation<T>,
    chirp: Vec<[T; 2]>,
}

impl<T: Float> BatchedBluestein<T> {
    /// Makes the transform of `len` points, with a correlation of these `radices`.
    pub fn new(len: usize, radices: &[usize]) -> Result<Self> {
        let BluesteinTables { chirp, weights } =
            BluesteinTables::new(len, radices.iter().product(), host_transform)?;
        let chirp = try_table(len, |j| nearest(chirp[j]))?;
        Ok(Self { correlation: BatchedCorrelation::new(radices, &weights)?, chirp })
    }

    pub fn spare_vectors(&self) -> usize {
        2 * self.correlation.len()
    }

    /// Transforms a row in place, whose inputs are in natural order.
    ///
    /// # Safety
    /// `data` must hold a vector for each point, `spare` must hold
    /// [`spare_vectors`](Self::spare_vectors) others, and `warp` must be of the active level.
    pub unsafe fn run<W: Warp>(
        &self,
        warp: W,
        data: *mut T,
        spare: *mut T,
        prefetcher: &mut RangePrefetcher,
    ) {
        let (Self { correlation, chirp }, padded) = (self, self.correlation.len());
        let vector = |row: *mut T, index: usize| row.wrapping_add(index * Split::<T, W>::REALS);
        let second = vector(spare, padded);
        // SAFETY: `spare` and `second` each hold `padded` vectors. `data` has one for each point of
        // the chirp, which is shorter.
        unsafe {
            spare.write_bytes(0, padded * Split::<T, W>::REALS);
            correlation.multiply_and_permute(warp, data, chirp, spare);
            correlation.transform(warp, spare, prefetcher);
            correlation.weigh(warp, spare, second);
            correlation.transform(warp, second, prefetcher);
            warp.codelet(
                #[inline(always)]
                || {
                    for (k, &factor) in chirp.iter().enumerate() {
                        let value = Split::load(warp, vector(second, padded - 1 - k));
                        (value * Split::splat(warp, factor)).store(vector(data, k));
                    }
                },
            );
        }
    }
}
