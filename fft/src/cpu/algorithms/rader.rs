//! Rader's algorithm: a transform of prime length `p` as a circular correlation of length `p - 1`.
//! [`plan::rader`](crate::plan::rader) has the formula and makes the tables.
//!
//! [`Rader`] takes one whole line. [`BatchedRader`] is a second route with a line in each lane, for
//! batches and for a prime factor of a longer line.
//!
//! In both, `x[0]` is added to the weighted DC term, which adds it to every point of the
//! correlation. Output 0 is `x[0]` plus the unweighted DC term.

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{Error, Executor, Float, Global, Shared, Warp};

use super::correlation::{BatchedCorrelation, Correlation};
use crate::cpu::host_transform;
use crate::cpu::job::Job;
use crate::cpu::pointwise::each_piece;
use crate::plan::cpu::Recipe;
use crate::plan::rader::RaderTables;
use crate::plan::try_table;

/// Rader's algorithm on one line at a time.
pub(crate) struct Rader<T> {
    pub correlation: Correlation<T>,
    order: Vec<u32>,
    logarithms: Vec<u32>,
}

impl<T: Float> Rader<T> {
    /// Makes the transform that is one point longer than `inner`.
    pub fn new(inner: &Recipe) -> Result<Self> {
        let RaderTables { order, logarithms, weights } =
            RaderTables::new(inner.len() + 1, host_transform)?;
        Ok(Self { correlation: Correlation::new(inner, weights)?, order, logarithms })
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
        let (from, to, scaling) = (job.input().start, job.output().start, job.scaling());
        let (correlation, lines) = (&self.correlation, self.correlation.lines(buffer));
        let [a, b] = lines.map(|line| line.start);
        let first_point = |line: Global<T>| line.add(0).cast::<[T; 2]>();
        // SAFETY: `a` and `b` each hold `p - 1` points. `order` indexes the job's `p` points, and
        // the logarithms of all points but the first index `b`.
        unsafe {
            let origin = scaled(*first_point(from), [T::ONE, scaling.sign]);
            gather(executor, from, &self.order, [T::ONE, scaling.sign], a)?;
            correlation.transform(executor, lines)?;
            let total = sum(origin, *first_point(b));
            correlation.weigh(executor, lines)?;
            *first_point(a) = sum(origin, *first_point(a));
            correlation.transform(executor, lines)?;
            *first_point(to) = scaled(total, scaling.output);
            gather(executor, b, &self.logarithms[1..], scaling.output, Global::new(to.add(2)))
        }
    }
}

/// Multiplies each part of `point` by the same part of `factors`.
#[inline(always)]
fn scaled<T: Float>(point: [T; 2], factors: [T; 2]) -> [T; 2] {
    [point[0] * factors[0], point[1] * factors[1]]
}

fn sum<T: Float>(a: [T; 2], b: [T; 2]) -> [T; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

/// `to[i] = from[indices[i]]`, with each part scaled.
///
/// # Safety
/// `from` must have the indexed points. `to` must have room for a point for each index, apart from
/// those, and nothing else may use it.
unsafe fn gather<T: Float>(
    executor: &mut Executor,
    from: Global<T>,
    indices: &[u32],
    scale: [T; 2],
    to: Global<T>,
) -> Result<(), Error> {
    each_piece(executor, [1, indices.len()], &move |_, points| {
        let (from, to) = (from.add(0).cast::<[T; 2]>(), to.add(2 * points.start).cast::<[T; 2]>());
        let scale = scale;
        for (i, &index) in indices[points].iter().enumerate() {
            // SAFETY: `from` has the indexed point, and this piece of `to` is this block's alone.
            unsafe { *to.add(i) = scaled(*from.add(index as usize), scale) };
        }
    })
}

/// Rader's algorithm with a line in each lane.
pub(super) struct BatchedRader<T> {
    correlation: BatchedCorrelation<T>,
    order: Vec<u32>,
}

impl<T: Float> BatchedRader<T> {
    /// Makes the transform of length `prime`, with a correlation of these `radices`.
    pub fn new(prime: usize, radices: &[usize]) -> Result<Self> {
        let RaderTables { order, weights, .. } = RaderTables::new(prime, host_transform)?;
        Ok(Self { correlation: BatchedCorrelation::new(radices, &weights)?, order })
    }

    /// The vector at which each input must be put: input 0 first, and then the others, already
    /// permuted for the correlation.
    pub fn positions(&self) -> Result<Vec<u32>> {
        let mut positions = try_table(self.order.len() + 1, |_| 0)?;
        for (&input, position) in self.order.iter().zip(&self.correlation.positions) {
            positions[input as usize] = 1 + position;
        }
        Ok(positions)
    }

    pub fn spare_vectors(&self) -> usize {
        self.correlation.len()
    }

    /// Transforms a row in place, whose inputs are at their [`positions`](Self::positions).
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
        let Self { correlation, order } = self;
        let vector = |row: *mut T, index: usize| row.wrapping_add(index * Split::<T, W>::REALS);
        // SAFETY: `spare`, and `data` after its first vector, each hold the correlation's `p - 1`
        // vectors. `order` has `p - 1` indices, each below `p`.
        unsafe {
            correlation.transform(warp, vector(data, 1), prefetcher);
            correlation.weigh(warp, vector(data, 1), spare);
            warp.codelet(
                #[inline(always)]
                || {
                    let first = Split::load(warp, data);
                    (first + Split::load(warp, vector(data, 1))).store(data);
                    (first + Split::load(warp, spare)).store(spare);
                },
            );
            correlation.transform(warp, spare, prefetcher);
            warp.codelet(
                #[inline(always)]
                || {
                    for (i, &k) in order.iter().enumerate() {
                        Split::load(warp, vector(spare, i)).store(vector(data, k as usize));
                    }
                },
            );
        }
    }
}
