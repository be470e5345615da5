//! The kernel that takes columns through the [`Step`]s of a small matrix: row exchanges,
//! substitution, and products with a triangle, a symmetric matrix or `Q`. Each lane has a few
//! columns of one matrix.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_simt::complex::Split;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Warp};

use super::arithmetic::{constant, constant_number, only_lane, pivot_scale, reciprocal};
use super::matrix::{CompactMatrix, Offsets, compact_entries, set_batch_offsets, set_offsets};
use super::panel::Panel;
use crate::Triangle;
use crate::engine::{ApplyTask, Diag, Matrix, Step, Triangular};
use crate::plan::SafeRange;
use crate::plan::cpu::tuning::MAX_APPLIED_COLUMNS;

pub(in crate::cpu) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &ApplyTask,
) -> Result<(), Error> {
    let (ApplyTask { to, a, .. }, lanes) = (task, Level::active()?.lanes::<T>());
    let (count, [rows, columns]) = (task.batch.count(), to.shape());
    let width = columns.div_ceil(lanes.div_ceil(count)).min(MAX_APPLIED_COLUMNS);
    let whole = columns - columns % width;
    [(0..whole, width), (whole..columns, columns - whole)].into_iter().try_for_each(
        |(own, width)| {
            let Some(tiles) = own.len().checked_div(width) else { return Ok(()) };
            let entries = compact_entries(a.shape())
                + compact_entries([rows, 1])
                + 2 * compact_entries([rows, width]);
            let grid =
                Grid::new((count * tiles).div_ceil(lanes), rows * (rows / 2 + 10) * (width + 2));
            let kernel = ApplyKernel::<T, COMPLEX> {
                task,
                left: own.start,
                width,
                tiles,
                real: PhantomData,
            };
            executor.launch(grid.with_shared(entries * lanes * a.element().size()), &kernel)
        },
    )
}

/// Works on `tiles` of `width` columns in each matrix, from column `left` on.
struct ApplyKernel<'a, T, const COMPLEX: bool> {
    task: &'a ApplyTask<'a>,
    left: usize,
    width: usize,
    tiles: usize,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for ApplyKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { task: task @ ApplyTask { a, batch, .. }, left, width, tiles, .. } = *self;
        let [to, from] = [*task.to, *task.from].map(|all| all.with_columns(left..left + width));
        let (lanes, scratch) = (Lanes::<T, W>::COUNT, &mut shared.start().cast::<T>());
        let mut take = |like: &Matrix| {
            CompactMatrix::<T, W, COMPLEX>::take(
                warp,
                scratch,
                like.shape(),
                like.strides().by_columns(),
            )
        };
        let (factor, tau, x, spare) =
            (take(a), take(&to.with_columns(0..1)), take(&from), take(&to));
        let (mut fetched, mut offsets) = (None, [[0; MAX_LANES]; 4]);
        let (count, may_repeat) = (batch.count(), tiles > 1 || !a.is_dense(batch));
        for block in blocks {
            let items = block * lanes..count * tiles;
            if tiles == 1 {
                set_batch_offsets(&mut offsets, lanes, items, batch);
            } else {
                set_offsets(
                    &mut offsets,
                    lanes,
                    items,
                    #[inline(always)]
                    |item| {
                        let (mut own, column) =
                            (batch.offsets(item / tiles), (item % tiles * width) as isize);
                        *task.to.pick_mut(&mut own) += column * to.strides().column;
                        *task.from.pick_mut(&mut own) += column * from.strides().column;
                        own
                    },
                );
            }
            let of_a = a.pick(&offsets);
            let mut columns = CompactColumns { a: factor, x, spare, shape: to.shape() };
            // SAFETY: the columns are this block's, and the scratch was sized for them.
            unsafe {
                if !may_repeat
                    || fetched.replace(*of_a).is_none_or(|old| old[..lanes] != of_a[..lanes])
                {
                    factor.copy::<true>(a, of_a);
                }
                x.copy::<true>(&from, task.from.pick(&offsets));
                for &step in task.steps {
                    match step {
                        Step::Laswp { backwards } => {
                            let pivots = task.pivots.as_ref().expect("a swap has pivots");
                            columns.swap(backwards, pivots, pivots.pick(&offsets));
                        }
                        Step::Trsm(form) => columns.triangular::<true>(form),
                        Step::Trmm(form) => columns.triangular::<false>(form),
                        Step::TrsmAdjoint => {
                            factor.conjugate(a.shape());
                            CompactColumns { a: factor.transposed(), ..columns }
                                .triangular::<true>(Triangular::UPPER);
                            factor.conjugate(a.shape());
                        }
                        Step::Symm { hermitian } => {
                            columns = warp.codelet(
                                #[inline(always)]
                                move || columns.symm(hermitian),
                            );
                        }
                        Step::Ormqr { adjoint } => {
                            let stored = task.tau.as_ref().expect("`Q` has a `tau`");
                            tau.copy::<true>(stored, stored.pick(&offsets));
                            columns.reflect(adjoint, tau, stored.rows());
                        }
                    }
                }
                columns.put_back([task.alpha, task.beta], &to, task.to.pick(&offsets));
            }
        }
    }
}

/// The columns `x` in each lane, and the matrix `a` that is applied to them.
///
/// They are *valid* if `x` and `spare` have this shape, and `a` has as many rows.
#[derive(Clone, Copy)]
pub(super) struct CompactColumns<T, W, const COMPLEX: bool> {
    pub a: CompactMatrix<T, W, COMPLEX>,
    pub x: CompactMatrix<T, W, COMPLEX>,
    pub spare: CompactMatrix<T, W, COMPLEX>,
    pub shape: [usize; 2],
}

impl<T: Float, W: Warp, const COMPLEX: bool> CompactColumns<T, W, COMPLEX> {
    /// Exchanges rows as each lane's pivots say. A pivot that is out of range makes its lane NaN.
    ///
    /// # Safety
    /// The columns must be valid, and `pivots` must have an entry for each row at each offset.
    #[inline(always)]
    unsafe fn swap(self, backwards: bool, pivots: &Matrix, offsets: &Offsets) {
        let Self { x, shape: [rows, columns], .. } = self;
        x.warp.codelet(
            #[inline(always)]
            move || {
                let (mut others, mut spoiled) = ([0; MAX_LANES], Lanes::<T, W>::zero(x.warp));
                // SAFETY: `x` has this shape, and each lane a pivot for each row. A pivot that names no row
                // is not followed.
                unsafe {
                    for row in (0..rows).map(|i| if backwards { rows - 1 - i } else { i }) {
                        for lane in 0..Lanes::<T, W>::COUNT {
                            others[lane] =
                                *pivots.entry::<u32>(row, 0).offset(offsets[lane]) as usize;
                            if others[lane] >= rows {
                                others[lane] = row;
                                spoiled =
                                    only_lane(x.warp, lane).select(constant(x.warp, 1.0), spoiled);
                            }
                        }
                        x.swap_rows(row, &others, columns);
                    }
                    let spoiled = Lanes::zero(x.warp).below(spoiled);
                    let nan = constant_number(x.warp, Complex64::new(f64::NAN, f64::NAN));
                    for entry in 0..if spoiled.votes() == 0 { 0 } else { rows * columns } {
                        let (row, column) = (entry / columns, entry % columns);
                        x.set(row, column, Split::select(spoiled, nan, x.get(row, column)));
                    }
                }
            },
        );
    }

    /// Solves with a triangle by substitution, or multiplies by it. An upper triangle is a lower
    /// one with its rows and columns reversed.
    ///
    /// # Safety
    /// The columns must be valid, and `a` square.
    #[inline(always)]
    pub unsafe fn triangular<const SOLVE: bool>(self, Triangular { triangle, diag }: Triangular) {
        let Self { a, x, shape: [rows, columns], .. } = self;
        let (a, x) = match triangle {
            Triangle::Lower => (a, x),
            Triangle::Upper => (
                a.transposed().upside_down(rows).transposed().upside_down(rows),
                x.upside_down(rows),
            ),
        };
        a.warp.codelet(
            #[inline(always)]
            move || {
                // SAFETY: `a` has order `rows`, and `x` has this shape.
                let scales = SOLVE && diag == Diag::Stored && unsafe { has_extremes(a, rows) };
                for i in (0..rows).map(|i| if SOLVE { i } else { rows - 1 - i }) {
                    // SAFETY: `a` has order `rows`, and `x` has this shape.
                    unsafe {
                        let weight = match diag {
                            Diag::Unit => constant_number(a.warp, Complex64::ONE),
                            _ if scales => reciprocal(a.get(i, i).scaled(pivot_scale(a.get(i, i)))),
                            Diag::Stored if SOLVE => reciprocal(a.get(i, i)),
                            _ => a.get(i, i),
                        };
                        x.transposed().dots::<false>(
                            [columns, i],
                            a.starting_at(i, 0),
                            #[inline(always)]
                            |column, sum| {
                                let old = x.get(i, column);
                                x.set(
                                    i,
                                    column,
                                    if SOLVE {
                                        (old - sum) * weight
                                    } else {
                                        old.mul_add(weight, sum)
                                    },
                                );
                            },
                        );
                        for column in 0..if scales { columns } else { 0 } {
                            x.set(i, column, x.get(i, column).scaled(pivot_scale(a.get(i, i))));
                        }
                    }
                }
            },
        );
    }

    /// Multiplies by the matrix whose lower triangle is that of `a`. The result has `x` and `spare`
    /// exchanged.
    ///
    /// # Safety
    /// The columns must be valid, and `a` square.
    #[inline(always)]
    unsafe fn symm(self, hermitian: bool) -> Self {
        let Self { a, x, spare, shape: [rows, columns] } = self;
        // SAFETY: `a` has order `rows`, and `x` and `spare` have this shape.
        unsafe {
            for i in 0..rows {
                if hermitian {
                    a.set(i, i, Split::real(a.get(i, i).re));
                }
                for k in i + 1..rows {
                    a.set(i, k, if hermitian { a.get(k, i).conjugate() } else { a.get(k, i) });
                }
            }
            for column in 0..columns {
                a.dots::<false>(
                    [rows, rows],
                    x.transposed().starting_at(column, 0),
                    #[inline(always)]
                    |i, sum| spare.set(i, column, sum),
                );
            }
        }
        Self { x: spare, spare: x, ..self }
    }

    /// Applies the first `count` Householder reflections of `a`, or their adjoints.
    ///
    /// # Safety
    /// The columns must be valid, and `a` and `tau` must have `count` reflections.
    #[inline(always)]
    unsafe fn reflect(self, adjoint: bool, tau: CompactMatrix<T, W, COMPLEX>, count: usize) {
        let Self { a, x, shape: [rows, columns], .. } = self;
        for j in (0..count).map(|j| if adjoint { j } else { count - 1 - j }) {
            let below = Panel { entries: x.starting_at(j, 0), shape: [rows - j, columns] };
            // SAFETY: `j` is below `count`, and the panel ends where `x` does.
            unsafe {
                let tau = if adjoint { tau.get(j, 0).conjugate() } else { tau.get(j, 0) };
                below.reflect(a.starting_at(j, j), tau);
            }
        }
    }

    /// `to = alpha x + beta to`
    ///
    /// # Safety
    /// The columns must be valid, and the offsets those of this block's matrices of `to`.
    #[inline(always)]
    unsafe fn put_back(self, [alpha, beta]: [Complex64; 2], to: &Matrix, offsets: &Offsets) {
        let Self { x, spare, shape: [rows, columns], .. } = self;
        let (blends, factors) = (
            beta != Complex64::ZERO,
            [constant_number(x.warp, alpha), constant_number(x.warp, beta)],
        );
        // SAFETY: `x` and `spare` have this shape. The caller vouches for `to`.
        unsafe {
            if blends {
                spare.copy::<true>(to, offsets);
            }
            for row in 0..if blends || alpha != Complex64::ONE { rows } else { 0 } {
                for column in 0..columns {
                    let new = x.get(row, column) * factors[0];
                    x.set(
                        row,
                        column,
                        if blends { spare.get(row, column).mul_add(factors[1], new) } else { new },
                    );
                }
            }
            x.copy::<false>(to, offsets);
        }
    }
}

/// True if any pivot has a [`pivot_scale`] other than 1.
///
/// # Safety
/// `a` must have order `n`.
#[inline(always)]
unsafe fn has_extremes<T: Float, W: Warp, const COMPLEX: bool>(
    a: CompactMatrix<T, W, COMPLEX>,
    n: usize,
) -> bool {
    let [mut least, mut most] = [constant(a.warp, 1.0); 2];
    for i in 0..n {
        // SAFETY: the entry is on the diagonal.
        let size = unsafe { a.get(i, i) }.l1_norm();
        (least, most) =
            (size.below(least).select(size, least), most.below(size).select(size, most));
    }
    let limit = SafeRange::of_divisors(size_of::<T>()).limit;
    least.below(constant(a.warp, 1.0 / limit)).votes() | constant(a.warp, limit).below(most).votes()
        != 0
}
