//! Both products of a reduction's step, `Aᴴ u` and `A x`, in one pass over the matrix.
//!
//! That pass is limited by the caches, so each column is added to `A x` while it is still near.

use std::ops::Range;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::{ElementType, for_scalar};
use warpmath_simt::complex::{Interleaved, ProductSums};
use warpmath_simt::{Float, Global, Grid, Kernel, Lanes, MAX_LANES, Shared, ThreadPool, Warp};

use super::dense::Dense;
use crate::decomposition::tuning::{MAX_PARTIAL_PRODUCTS, MIN_COLUMNS_PER_PARTIAL_PRODUCT};

/// A Hermitian matrix is stored from its diagonal tiles down, and those have both triangles.
pub(super) const TILE: usize = MAX_LANES;
/// The columns that go through the registers together.
const GROUP: usize = 4;

/// The vectors of a step. Each has a column's padding, which is zero.
pub(super) struct Products<T> {
    /// Its columns are `Aᴴ u` and `x`.
    across: Dense<T>,
    /// Parts of `A x`. Their number depends only on the sizes, so the threads change no bits.
    partial: Dense<T>,
}

impl<T: Scalar> Products<T> {
    pub fn new([rows, columns]: [usize; 2]) -> Result<Self> {
        Ok(Self {
            across: Dense::zeros(columns, 2)?,
            partial: Dense::zeros(rows, Self::parts(columns))?,
        })
    }

    fn parts(columns: usize) -> usize {
        1 << (columns / MIN_COLUMNS_PER_PARTIAL_PRODUCT).clamp(1, MAX_PARTIAL_PRODUCTS).ilog2()
    }

    pub fn x(&mut self) -> &mut [T] {
        self.across.column_mut(1)
    }

    /// Finds `A u` from row `first` on. `u` must be zero before that.
    pub fn hermitian(
        &mut self,
        pool: &ThreadPool,
        a: &Dense<T>,
        first: usize,
        u: &[T],
    ) -> Result<&mut [T]> {
        self.x().copy_from_slice(u);
        self.run(pool, a, None, first, u, T::zero())?;
        let (product, dots) = (self.partial.column_mut(0), self.across.column(0));
        product.iter_mut().zip(dots).skip(first).for_each(|(sum, dot)| *sum += *dot);
        Ok(product)
    }

    /// Over the columns after `k`, finds `y = Aᴴ u`, adds `factor y` to `x`, and then finds `A x` from row `k`
    /// on. `u` must be zero before that row. Returns `y`, `x` and `A x`.
    pub fn general(
        &mut self,
        pool: &ThreadPool,
        a: &Dense<T>,
        k: usize,
        u: &[T],
        factor: T,
    ) -> Result<[&[T]; 3]> {
        self.run(pool, a, Some(k), k + 1, u, factor)?;
        Ok([self.across.column(0), self.across.column(1), self.partial.column(0)])
    }

    /// Leaves the sum of the parts in the first. Only a general matrix has a `first_row`.
    fn run(
        &mut self,
        pool: &ThreadPool,
        a: &Dense<T>,
        first_row: Option<usize>,
        first: usize,
        u: &[T],
        factor: T,
    ) -> Result<()> {
        let ([rows, columns], pitch) = (a.sizes(), a.pitch());
        assert!(
            u.len() == pitch && self.partial.pitch() == pitch && self.across.sizes()[0] == columns
        );
        let (parts, top) = (Self::parts(columns - first), first_row.unwrap_or(first) / TILE * TILE);
        let cycles = (rows - top) * (columns - first) * size_of::<T>()
            / parts
            / if first_row.is_some() { 24 } else { 48 };
        let (across_pitch, across) = (self.across.pitch(), self.across.entries_mut().as_mut_ptr());
        let partial = self.partial.entries_mut().as_mut_ptr();
        for_scalar!(ElementType::of::<T>(), R, COMPLEX => {
            let factor: &[R] = bytemuck::cast_slice(std::slice::from_ref(&factor));
            let kernel = Pass::<R, COMPLEX> {
                a: bytemuck::cast_slice(a.entries()),
                u: bytemuck::cast_slice(u),
                y: Global::new(across.cast()),
                x: Global::new(across.wrapping_add(across_pitch).cast()),
                partial: Global::new(partial.cast()),
                factor: [factor[0], factor[factor.len() - 1]],
                is_hermitian: first_row.is_none(),
                rows: top..rows.next_multiple_of(TILE),
                columns: first..columns,
                parts,
            };
            pool.launch(Grid::new(parts, cycles), &kernel)
        })?;
        let (sums, others) = self.partial.entries_mut().split_at_mut(pitch);
        for part in others.chunks_exact(pitch).take(parts - 1) {
            sums[top..rows].iter_mut().zip(&part[top..rows]).for_each(|(sum, term)| *sum += *term);
        }
        Ok(())
    }
}

/// Block `b` makes part `b` of `A x`, from the tiles of columns whose number is `b` modulo `parts`.
struct Pass<'a, T, const COMPLEX: bool> {
    a: &'a [T],
    /// It is as long as a column with its padding, and so is each part.
    u: &'a [T],
    /// These two have an entry for each column.
    y: Global<T>,
    x: Global<T>,
    partial: Global<T>,
    factor: [T; 2],
    is_hermitian: bool,
    /// Whole tiles.
    rows: Range<usize>,
    columns: Range<usize>,
    parts: usize,
}

/// Columns whose entries of `x` are known, and which are still to be added to the product.
#[derive(Clone, Copy)]
struct Pending<T: Float, W: Warp> {
    columns: [*const T; GROUP],
    /// The entries of `x`, as [`Interleaved::times_expanded`] takes them.
    weights: [[Lanes<T, W>; 2]; GROUP],
    /// The first real of a column that counts.
    start: usize,
}

impl<T: Float, const COMPLEX: bool> Kernel for Pass<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        let (reals, pitch, zero) = (1 + usize::from(COMPLEX), self.u.len(), Lanes::zero(warp));
        let (Range { start: first, end: n }, end) = (self.columns.clone(), self.rows.end * reals);
        assert!(end <= pitch && n * pitch <= self.a.len());
        for part in blocks {
            // SAFETY: the block has this part to itself.
            let product =
                unsafe { std::slice::from_raw_parts_mut(self.partial.add(part * pitch), end) };
            product[self.rows.start * reals..].fill(T::ZERO);
            let mut pending = Pending {
                columns: [self.a.as_ptr(); GROUP],
                weights: [[zero; 2]; GROUP],
                start: end,
            };
            for tile in (first / TILE..n.div_ceil(TILE)).filter(|tile| tile % self.parts == part) {
                let [dot_start, start] = if self.is_hermitian {
                    [tile * TILE, (tile + 1) * TILE]
                } else {
                    [self.rows.start; 2]
                };
                let own = first.max(tile * TILE)..n.min((tile + 1) * TILE);
                for group in own.clone().step_by(GROUP) {
                    // A short group repeats its last column, with a weight of zero.
                    let columns = std::array::from_fn(|i| {
                        self.a[(group + i).min(own.end - 1) * pitch..].as_ptr()
                    });
                    // SAFETY: these are whole columns, and the rows are whole tiles.
                    let dots =
                        unsafe { self.step(warp, columns, dot_start * reals, &pending, product) };
                    pending =
                        Pending { columns, weights: [[zero; 2]; GROUP], start: start * reals };
                    for (j, (dot, weight)) in
                        (group..own.end).zip(dots.iter().zip(&mut pending.weights))
                    {
                        // SAFETY: only this block has the column.
                        let [re, im] = unsafe { self.finish(j * reals, *dot) };
                        *weight = [Lanes::splat(warp, re), Lanes::alternating(warp, [-im, im])];
                    }
                }
            }
            // SAFETY: the pending columns were those of an earlier step.
            unsafe { self.step(warp, pending.columns, pending.start, &pending, product) };
        }
    }
}

impl<T: Float, const COMPLEX: bool> Pass<'_, T, COMPLEX> {
    /// Returns the products of `columns` with `u` from `start` on, and adds the `pending` ones to `product`.
    ///
    /// # Safety
    /// The columns and `u` must be as long as `product`. That length and both starts must be whole
    /// registers.
    #[inline(always)]
    unsafe fn step<W: Warp>(
        &self,
        warp: W,
        columns: [*const T; GROUP],
        start: usize,
        pending: &Pending<T, W>,
        product: &mut [T],
    ) -> [[T; 2]; GROUP] {
        let (mut sums, mut row) = ([ProductSums::zero(warp); GROUP], start.min(pending.start));
        while row < product.len() {
            // SAFETY: the caller vouches for a register from this row on.
            unsafe {
                if row >= start {
                    let u = Interleaved(Lanes::load(warp, self.u.as_ptr().add(row)));
                    for (sum, column) in sums.iter_mut().zip(columns) {
                        let entries = Lanes::load(warp, column.add(row));
                        match COMPLEX {
                            true => *sum = sum.plus(Interleaved(entries), u),
                            false => sum.straight = entries.mul_add(u.0, sum.straight),
                        }
                    }
                }
                if row >= pending.start {
                    let mut total = Lanes::load(warp, product.as_ptr().add(row));
                    for (column, [re, im]) in pending.columns.into_iter().zip(pending.weights) {
                        let entries = Lanes::load(warp, column.add(row));
                        total = entries.mul_add(
                            re,
                            if COMPLEX { entries.swap_pairs().mul_add(im, total) } else { total },
                        );
                    }
                    total.store(product.as_mut_ptr().add(row));
                }
            }
            row += Lanes::<T, W>::COUNT;
        }
        let mut dots = [[T::ZERO; 2]; GROUP];
        for (dot, sum) in dots.iter_mut().zip(sums) {
            let im = if COMPLEX {
                (sum.crossed * Interleaved::alternating(warp, T::ONE)).sum()
            } else {
                T::ZERO
            };
            *dot = [sum.straight.sum(), im];
        }
        dots
    }

    /// Stores an entry of `y`, and updates and returns that of `x`.
    ///
    /// # Safety
    /// `at` must be the first real of a column's entry, which no other thread uses.
    #[inline(always)]
    unsafe fn finish(&self, at: usize, [re, im]: [T; 2]) -> [T; 2] {
        let (x, y, [a, b]) = (self.x.add(at), self.y.add(at), self.factor);
        // SAFETY: the caller vouches for the entry.
        unsafe {
            (*y, *x) = (re, *x + a * re);
            if !COMPLEX {
                return [*x, T::ZERO];
            }
            (*y.add(1), *x, *x.add(1)) = (im, *x - b * im, *x.add(1) + a * im + b * re);
            [*x, *x.add(1)]
        }
    }
}
