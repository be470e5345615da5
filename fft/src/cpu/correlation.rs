//! Rader's and Bluestein's algorithms on a whole line.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Global, Lanes, Shared, Stores, Warp};

use super::complex::ComplexFft;
use super::lanes::Split;
use super::lines::{Job, Lines, Scaling};
use super::sweep::{Sweep, each_piece, sweep};
use super::table::Table;
use crate::plan::cpu::Recipe;
use crate::plan::prime::{Bluestein, Rader};

pub(super) struct Correlation<T> {
    len: usize,
    inner: ComplexFft<T>,
    weights: Table<T>,
    algorithm: Algorithm<T>,
}

enum Algorithm<T> {
    Rader { order: Vec<u32>, logarithms: Vec<u32> },
    Bluestein { chirp: Table<T> },
}

impl<T: Float> Correlation<T> {
    /// It is Rader's if `inner` is the shorter.
    pub fn new(len: usize, inner: &Recipe) -> Result<Self> {
        let (algorithm, weights) = if inner.len() < len {
            let Rader { order, logarithms, weights } = Rader::new(len)?;
            (Algorithm::Rader { order, logarithms }, weights)
        } else {
            let Bluestein { chirp, weights } = Bluestein::new(len, inner.len())?;
            (Algorithm::Bluestein { chirp: Table::of_points(len, |j| chirp[j])? }, weights)
        };
        let weights = Table::of_points(weights.len(), |k| weights[k])?;
        Ok(Self { len, inner: ComplexFft::new(inner)?, weights, algorithm })
    }

    pub fn inner(&self) -> &ComplexFft<T> {
        &self.inner
    }

    /// For each line that is under way.
    pub fn buffer_bytes(&self) -> usize {
        Lines::<T>::bytes(2, 2 * self.inner.len())
    }

    /// # Safety
    /// The job must be sound, for one dense line of this length, and `buffer` have
    /// [`buffer_bytes`](Self::buffer_bytes).
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        buffer: &Shared,
    ) -> Result<(), Error> {
        let (from, to, scaling, len) = (job.from.start, job.to.start, job.scaling, self.len);
        let (padded, first) = (self.inner.len(), Lines::within(buffer, 2 * self.inner.len()));
        let (transform, a, b) =
            (Job::near(first, first.skip(1), 1), first.start, first.skip(1).start);
        let product =
            |from, table, to, scaling| Product { from, reversed: false, table, to, scaling };
        let weighted = product(b, &self.weights, a, Scaling::NONE);
        let point = |line: Global<T>, index: usize| line.add(2 * index).cast::<[T; 2]>();
        // SAFETY: `a` and `b` each hold `padded` points, and the tables' indices are in range.
        unsafe {
            match &self.algorithm {
                Algorithm::Rader { order, logarithms } => {
                    let origin = scaled(*point(from, 0), [T::ONE, scaling.sign]);
                    gather(executor, from, order, [T::ONE, scaling.sign], a)?;
                    self.inner.run(executor, &transform)?;
                    let total = sum(origin, *point(b, 0));
                    sweep(executor, [1, padded], &weighted)?;
                    *point(a, 0) = sum(origin, *point(a, 0));
                    self.inner.run(executor, &transform)?;
                    *point(to, 0) = scaled(total, scaling.output);
                    gather(executor, b, &logarithms[1..], scaling.output, Global::new(to.add(2)))
                }
                Algorithm::Bluestein { chirp } => {
                    sweep(executor, [1, len], &product(from, chirp, a, scaling.of_input()))?;
                    each_piece(executor, [1, padded - len], &|_, zeros| {
                        point(a, len + zeros.start).write_bytes(0, zeros.len());
                    })?;
                    self.inner.run(executor, &transform)?;
                    sweep(executor, [1, padded], &weighted)?;
                    self.inner.run(executor, &transform)?;
                    let last =
                        product(Global::new(b.add(2 * padded)), chirp, to, scaling.of_output());
                    sweep(executor, [1, len], &Product { reversed: true, ..last })
                }
            }
        }
    }
}

#[inline(always)]
fn scaled<T: Float>(a: [T; 2], b: [T; 2]) -> [T; 2] {
    [a[0] * b[0], a[1] * b[1]]
}

fn sum<T: Float>(a: [T; 2], b: [T; 2]) -> [T; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

/// `to[i] = from[indices[i]]`, with each part scaled.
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
            // SAFETY: the caller vouches for these points.
            unsafe { *to.add(i) = scaled(*from.add(index as usize), scale) };
        }
    })
}

/// `to[j] = from[j] * table[j]`. Its maker vouches for the points.
#[derive(Clone, Copy)]
struct Product<'a, T> {
    from: Global<T>,
    /// Whether `from` is an end, from which it is read backwards. The points before those that are
    /// needed must exist, to the width of a register.
    reversed: bool,
    table: &'a Table<T>,
    to: Global<T>,
    scaling: Scaling<T>,
}

impl<T: Float> Sweep for Product<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: usize, points: Range<usize>) {
        let (Self { from, reversed, table, to, scaling }, lanes) = (*self, Lanes::<T, W>::COUNT);
        let (sign, scale) = (Lanes::splat(warp, scaling.sign), Split::splat(warp, scaling.output));
        let mut j = points.start;
        while j < points.end {
            let count = lanes.min(points.end - j);
            // SAFETY: see the type.
            unsafe {
                let value = if reversed {
                    Split::read(warp, from.offset(-2 * (j + lanes) as isize)).reverse()
                } else {
                    Split::read_first(warp, from.add(2 * j), count)
                };
                let product = value.signed(sign).times(table.entry(warp, j)).scaled(scale);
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
