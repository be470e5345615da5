//! Solves small systems in one kernel, with a matrix in each lane.
//!
//! It takes the steps of [`Job::solve_square`](crate::blocked::Job::solve_square) for matrices that
//! need no equilibration. Their ways into the lanes and back would cost more than the arithmetic.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use warpmath_runtime::ElementType;
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Global, Grid, Kernel, Lanes, Level, MAX_LANES, Shared,
    Warp, prefetch_far,
};

use super::apply::Columns;
use super::lanewise::{Lanewise, room, set_batch_offsets};
use super::lu::Pivots;
use super::number::{Number, constant, is_safe};
use super::panel::Panel;
use super::singular::{error_ratios, report};
use crate::Triangle;
use crate::plan::{
    Equilibration, Factorisation, Matrix, Strides, Task, Triangular, Weights, singular,
};

const LOOKAHEAD_BYTES: usize = 2 << 10;

/// Returns false, with arbitrary outputs, if a matrix or a right-hand side needs scaling.
pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    inverts: bool,
    task: &Task<4>,
) -> Result<bool, Error> {
    let (x, lanes) = (&task.operands[0], Level::active()?.lanes::<T>());
    let [n, columns] = x.shape;
    let entries = room([n, n]) + room(x.shape) + 3 * room([n, 1]);
    let grid = Grid::new(task.batch.count().div_ceil(lanes), n * (n + columns) * (20 + n / 2));
    let kernel = Launch::<T, COMPLEX> { task, inverts, gave_up: false.into(), real: PhantomData };
    executor.launch(grid.with_shared(entries * lanes * x.element.size()), &kernel)?;
    Ok(!kernel.gave_up.into_inner())
}

struct Launch<'a, T, const COMPLEX: bool> {
    task: &'a Task<4>,
    /// Whether the right-hand side is the identity.
    inverts: bool,
    gave_up: AtomicBool,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Task { operands: [to, a, b, status], batch, .. } = self.task;
        let (lanes, shape @ [n, _]) = (Lanes::<T, W>::COUNT, to.shape);
        let mut scratch = shared.start().cast::<T>();
        let [factors, x, vector, squares] = [[n, n], shape, [n, 1], [n, 1]]
            .map(|shape| Lanewise::<T, W, COMPLEX>::take(warp, &mut scratch, shape, false));
        let pivots = Pivots {
            matrix: &Matrix {
                origin: Global::new(scratch.cast()),
                element: ElementType::U32,
                shape: [n, 1],
                strides: Strides::row_major(lanes),
                conjugate: false,
                steps: (),
            },
            offsets: &std::array::from_fn(|lane| lane as isize),
            first_row: 0,
        };
        let tolerance = singular::tolerance(Factorisation::Lu, [n, n], size_of::<T>());
        let ahead = if self.task.is_dense(1) { lanes * a.bytes() } else { 0 };
        let offsets = &mut [[0; MAX_LANES]; 4];
        for first in blocks.map(|block| block * lanes) {
            let end = batch.count().min(first + lanes);
            set_batch_offsets(offsets, lanes, first..end, batch);
            let later = a.moved(offsets[1][0]).origin.add(ahead.max(LOOKAHEAD_BYTES));
            let fetch_half = |half: usize| {
                let lines = (half * ahead / 2..(half + 1) * ahead / 2).step_by(CACHE_LINE);
                lines.for_each(|line| prefetch_far(later.wrapping_add(line)));
            };
            // SAFETY: the matrices are this block's, and the scratch was sized for them.
            unsafe {
                factors.copy::<true>(a, &offsets[1]);
                if self.inverts {
                    set_identity(x, n);
                } else {
                    x.copy::<true>(b, &offsets[2]);
                }
                if !is_well_scaled(factors, n, vector) || !is_in_range(x, shape) {
                    return self.gave_up.store(true, Relaxed);
                }
                fetch_half(0);
                Panel { entries: factors, shape: [n, n], top: n }.lu(pivots, &mut [0; MAX_LANES]);
                let ratios = error_ratios(Factorisation::Lu, n, [factors, vector, squares]);
                let regular = ratios.below(constant(warp, 1.0 / tolerance)).votes();
                for lane in 0..end - first {
                    let offsets = [offsets[3][lane], offsets[1][lane]];
                    report([status, a], offsets, regular >> lane & 1 == 1);
                }
                fetch_half(1);
                let columns = Columns { a: factors, x, spare: x, shape };
                columns.swap(false, pivots.matrix, pivots.offsets);
                // The test left the reciprocals of the pivots on the diagonal.
                let upper = Triangular { triangle: Triangle::Upper, weights: Weights::Inverted };
                for form in [Triangular::UNIT_LOWER, upper] {
                    columns.triangular::<true>(form);
                }
                x.copy::<false>(to, &offsets[0]);
            }
        }
    }
}

/// # Safety
/// `x` must have order `n`.
#[inline(always)]
unsafe fn set_identity<T: Float, W: Warp, const COMPLEX: bool>(
    x: Lanewise<T, W, COMPLEX>,
    n: usize,
) {
    for i in 0..n {
        for j in 0..n {
            // SAFETY: the entry is in `x`.
            unsafe { x.set(i, j, Number::real(constant(x.warp, f64::from(i == j)))) };
        }
    }
}

/// Whether no lane's matrix needs an [`Equilibration`].
///
/// # Safety
/// `a` must have order `n` and lie by rows, and the scratch `columns` must have `n` rows.
#[inline(always)]
unsafe fn is_well_scaled<T: Float, W: Warp, const COMPLEX: bool>(
    a: Lanewise<T, W, COMPLEX>,
    n: usize,
    columns: Lanewise<T, W, COMPLEX>,
) -> bool {
    let (a, columns, zero) = (a.by_rows(), columns.dense::<1>(), Lanes::zero(a.warp));
    // The largest entry of all, and the least of the largest of each row and column.
    let (mut largest, mut least) = (zero, constant(a.warp, f64::INFINITY));
    // SAFETY: every index is below `n`.
    unsafe {
        for i in 0..n {
            let mut row = zero;
            for j in 0..n {
                let size = a.get(i, j).magnitude();
                let column = if i == 0 { size } else { size.max(columns.get(j, 0).re) };
                columns.set(j, 0, Number::real(column));
                row = row.max(size);
            }
            (largest, least) = (largest.max(row), row.below(least).select(row, least));
        }
        for j in 0..n {
            let column = columns.get(j, 0).re;
            least = column.below(least).select(column, least);
        }
    }
    let fraction = constant(a.warp, Equilibration::least_fraction(n, size_of::<T>()));
    is_safe(largest) && least.below(largest * fraction).votes() == 0
}

/// Whether each lane's right-hand sides are zero, or have their largest entry in the safe range.
///
/// # Safety
/// `x` must have this shape.
#[inline(always)]
unsafe fn is_in_range<T: Float, W: Warp, const COMPLEX: bool>(
    x: Lanewise<T, W, COMPLEX>,
    [rows, columns]: [usize; 2],
) -> bool {
    let mut largest = Lanes::zero(x.warp);
    for i in 0..rows {
        for j in 0..columns {
            // SAFETY: the entry is in `x`.
            largest = largest.max(unsafe { x.get(i, j) }.magnitude());
        }
    }
    is_safe(largest.equals(Lanes::zero(x.warp)).select(constant(x.warp, 1.0), largest))
}
