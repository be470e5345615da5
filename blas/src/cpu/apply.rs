//! Takes columns through the steps of a small matrix. Each lane has a few columns of one matrix.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Warp};

use super::lanewise::{Lanewise, Offsets, room, set_batch_offsets, set_offsets};
use super::number::{Number, constant, only_lane, scale_into};
use super::panel::Panel;
use crate::Triangle;
use crate::plan::{Matrix, SafeRange, Step, Task, Triangular, Weights};

/// The most columns in a lane.
const WIDTH: usize = 16;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    steps: &[Step],
    task: &Task<4>,
) -> Result<(), Error> {
    let ([to, a, ..], lanes) = (&task.operands, Level::active()?.lanes::<T>());
    let (count, [rows, columns]) = (task.batch.count(), to.shape);
    let width = columns.div_ceil(lanes.div_ceil(count)).min(WIDTH);
    let whole = columns - columns % width;
    [(0..whole, width), (whole..columns, columns - whole)].into_iter().try_for_each(
        |(own, width)| {
            let Some(tiles) = own.len().checked_div(width) else { return Ok(()) };
            let entries = room(a.shape) + room([rows, 1]) + 2 * room([rows, width]);
            let grid =
                Grid::new((count * tiles).div_ceil(lanes), rows * (rows / 2 + 10) * (width + 2));
            let kernel = Launch::<T, COMPLEX> {
                task,
                steps,
                left: own.start,
                width,
                tiles,
                real: PhantomData,
            };
            executor.launch(grid.with_shared(entries * lanes * a.element.size()), &kernel)
        },
    )
}

/// Works on `tiles` of `width` columns in each matrix, from column `left` on.
struct Launch<'a, T, const COMPLEX: bool> {
    task: &'a Task<4>,
    steps: &'a [Step],
    left: usize,
    width: usize,
    tiles: usize,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self {
            task: Task { operands: [to, a, extra, from], batch, .. },
            left,
            width,
            tiles,
            ..
        } = *self;
        let [to, from] = [to, from].map(|all| all.with_columns(left..left + width));
        let (lanes, scratch) = (Lanes::<T, W>::COUNT, &mut shared.start().cast::<T>());
        let mut take = |like: &Matrix| {
            Lanewise::<T, W, COMPLEX>::take(warp, scratch, like.shape, like.strides.by_columns())
        };
        let (factor, tau, x, spare) =
            (take(a), take(&to.with_columns(0..1)), take(&from), take(&to));
        let (mut fetched, mut offsets) = (None, [[0; MAX_LANES]; 4]);
        let (count, may_repeat) = (batch.count(), tiles > 1 || !self.task.is_dense(1));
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
                        let ([c, a, extra, b], column) =
                            (batch.offsets(item / tiles), (item % tiles * width) as isize);
                        [c + column * to.strides.column, a, extra, b + column * from.strides.column]
                    },
                );
            }
            let mut columns = Columns { a: factor, x, spare, shape: to.shape };
            // SAFETY: the columns are this block's, and the scratch was sized for them.
            unsafe {
                if !may_repeat
                    || fetched
                        .replace(offsets[1])
                        .is_none_or(|old| old[..lanes] != offsets[1][..lanes])
                {
                    factor.copy::<true>(a, &offsets[1]);
                }
                x.copy::<true>(&from, &offsets[3]);
                for &step in self.steps {
                    match step {
                        Step::Swap { backwards } => columns.swap(backwards, extra, &offsets[2]),
                        Step::Solve(form) => columns.triangular::<true>(form),
                        Step::Multiply(form) => columns.triangular::<false>(form),
                        Step::SolveAdjoint => {
                            factor.conjugate(a.shape);
                            Columns { a: factor.transposed(), ..columns }
                                .triangular::<true>(Triangular::UPPER);
                            factor.conjugate(a.shape);
                        }
                        Step::Mirror { hermitian } => columns = columns.mirror(hermitian),
                        Step::Reflect { adjoint } => {
                            tau.copy::<true>(extra, &offsets[2]);
                            columns.reflect(adjoint, tau, extra.rows());
                        }
                    }
                }
                columns.put_back([self.task.alpha, self.task.beta], &to, &offsets[0]);
            }
        }
    }
}

/// The unsafe methods need `x` and `spare` to have this shape, and `a` as many rows.
#[derive(Clone, Copy)]
pub(super) struct Columns<T, W, const COMPLEX: bool> {
    pub a: Lanewise<T, W, COMPLEX>,
    pub x: Lanewise<T, W, COMPLEX>,
    pub spare: Lanewise<T, W, COMPLEX>,
    pub shape: [usize; 2],
}

impl<T: Float, W: Warp, const COMPLEX: bool> Columns<T, W, COMPLEX> {
    #[inline(always)]
    pub unsafe fn swap(self, backwards: bool, pivots: &Matrix, offsets: &Offsets) {
        let Self { x, shape: [rows, columns], .. } = self;
        let (mut others, mut spoiled) = ([0; MAX_LANES], Lanes::<T, W>::zero(x.warp));
        // SAFETY: see the type. A pivot that names no row is not followed.
        unsafe {
            for row in (0..rows).map(|i| if backwards { rows - 1 - i } else { i }) {
                for lane in 0..Lanes::<T, W>::COUNT {
                    others[lane] = *pivots.entry::<u32>(row, 0).offset(offsets[lane]) as usize;
                    if others[lane] >= rows {
                        others[lane] = row;
                        spoiled = only_lane(x.warp, lane).select(constant(x.warp, 1.0), spoiled);
                    }
                }
                x.swap_rows(row, &others, columns);
            }
            let spoiled = Lanes::zero(x.warp).below(spoiled);
            let nan = Number::splat(x.warp, Complex64::new(f64::NAN, f64::NAN));
            for entry in 0..if spoiled.votes() == 0 { 0 } else { rows * columns } {
                let (row, column) = (entry / columns, entry % columns);
                x.set(row, column, nan.or(spoiled, x.get(row, column)));
            }
        }
    }

    /// Solves with a triangle, or multiplies by it.
    #[inline(always)]
    pub unsafe fn triangular<const SOLVE: bool>(
        self,
        Triangular { triangle, weights }: Triangular,
    ) {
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
                // SAFETY: see the type.
                let scales =
                    SOLVE && weights == Weights::Stored && unsafe { has_extremes(a, rows) };
                for i in (0..rows).map(|i| if SOLVE { i } else { rows - 1 - i }) {
                    // SAFETY: see the type.
                    unsafe {
                        let weight = match weights {
                            Weights::Unit => Number::splat(a.warp, Complex64::ONE),
                            _ if scales => {
                                a.get(i, i).scaled(pivot_scale(a.get(i, i))).reciprocal()
                            }
                            Weights::Stored if SOLVE => a.get(i, i).reciprocal(),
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

    /// The product is in what was the spare.
    #[inline(always)]
    unsafe fn mirror(self, hermitian: bool) -> Self {
        let Self { a, x, spare, shape: [rows, columns] } = self;
        // SAFETY: see the type.
        unsafe {
            for i in 0..rows {
                if hermitian {
                    a.set(i, i, Number::real(a.get(i, i).re));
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

    #[inline(always)]
    unsafe fn reflect(self, adjoint: bool, tau: Lanewise<T, W, COMPLEX>, count: usize) {
        let Self { a, x, shape: [rows, columns], .. } = self;
        for j in (0..count).map(|j| if adjoint { j } else { count - 1 - j }) {
            let below =
                Panel { entries: x.starting_at(j, 0), shape: [rows - j, columns], top: rows - j };
            // SAFETY: see the type.
            unsafe {
                let tau = if adjoint { tau.get(j, 0).conjugate() } else { tau.get(j, 0) };
                below.reflect(a.starting_at(j, j), tau);
            }
        }
    }

    /// `to = alpha x + beta to`
    #[inline(always)]
    unsafe fn put_back(self, [alpha, beta]: [Complex64; 2], to: &Matrix, offsets: &Offsets) {
        let Self { x, spare, shape: [rows, columns], .. } = self;
        let (blends, factors) =
            (beta != Complex64::ZERO, [Number::splat(x.warp, alpha), Number::splat(x.warp, beta)]);
        // SAFETY: see the type. The caller vouches for `to`.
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

/// A subnormal pivot has no reciprocal, and a huge one an inexact one. This power of two mends both.
#[inline(always)]
fn pivot_scale<T: Float, W: Warp, const COMPLEX: bool>(
    pivot: Number<T, W, COMPLEX>,
) -> Lanes<T, W> {
    scale_into(SafeRange::of_divisors(size_of::<T>()), pivot.magnitude())
}

/// Whether any pivot has a [`pivot_scale`] other than 1.
///
/// # Safety
/// `a` must have order `n`.
#[inline(always)]
unsafe fn has_extremes<T: Float, W: Warp, const COMPLEX: bool>(
    a: Lanewise<T, W, COMPLEX>,
    n: usize,
) -> bool {
    let [mut least, mut most] = [constant(a.warp, 1.0); 2];
    for i in 0..n {
        // SAFETY: the entry is on the diagonal.
        let size = unsafe { a.get(i, i) }.magnitude();
        (least, most) =
            (size.below(least).select(size, least), most.below(size).select(size, most));
    }
    let limit = SafeRange::of_divisors(size_of::<T>()).limit;
    least.below(constant(a.warp, 1.0 / limit)).votes() | constant(a.warp, limit).below(most).votes()
        != 0
}
