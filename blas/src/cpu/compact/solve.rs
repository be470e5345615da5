//! A second route for `solve` and `inv`, for speed: one fused kernel with a small system in each
//! lane.
//!
//! It takes the steps of [`Job::solve`](crate::blocked::Job::solve) for matrices that need no
//! equilibration. Copying them to the compact layout and back for each step would cost more than
//! the arithmetic.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_simt::complex::Split;
use warpmath_simt::{
    Error, Executor, Float, Global, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Warp,
};

use super::apply::CompactColumns;
use super::arithmetic::{constant, is_safe};
use super::lu::Pivots;
use super::matrix::{CompactMatrix, compact_entries, set_batch_offsets};
use super::panel::Panel;
use super::prefetch::LaterMatrices;
use crate::Triangle;
use crate::cpu::singular::compact::error_ratios;
use crate::cpu::singular::report_singular;
use crate::engine::{Diag, Factorisation, Matrix, SolveTask, Strides, Triangular};
use crate::plan::Equilibration;
use crate::plan::singular::tolerance;

/// Returns false, with arbitrary outputs, if a matrix or a right-hand side needs scaling.
pub(in crate::cpu) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &SolveTask,
) -> Result<bool, Error> {
    let (x, lanes) = (&task.x, Level::active()?.lanes::<T>());
    let [n, columns] = x.shape();
    let entries =
        compact_entries([n, n]) + compact_entries(x.shape()) + 3 * compact_entries([n, 1]);
    let grid = Grid::new(task.batch.count().div_ceil(lanes), n * (n + columns) * (20 + n / 2));
    let kernel = SolveKernel::<T, COMPLEX> { task, gave_up: false.into(), real: PhantomData };
    executor.launch(grid.with_shared(entries * lanes * x.element().size()), &kernel)?;
    Ok(!kernel.gave_up.into_inner())
}

struct SolveKernel<'a, T, const COMPLEX: bool> {
    task: &'a SolveTask,
    /// Set once a block has met a system that needs scaling.
    gave_up: AtomicBool,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for SolveKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let SolveTask { x: to, a, b, status, batch } = self.task;
        let (lanes, shape @ [n, _]) = (Lanes::<T, W>::COUNT, to.shape());
        let mut scratch = shared.start().cast::<T>();
        let [factors, x, vector, squares] = [[n, n], shape, [n, 1], [n, 1]]
            .map(|shape| CompactMatrix::<T, W, COMPLEX>::take(warp, &mut scratch, shape, false));
        // SAFETY: the rest of the scratch has a register for each row, so a word for each lane.
        let matrix = &unsafe {
            Matrix::new(
                Global::new(scratch.cast()),
                ElementType::U32,
                [n, 1],
                Strides::row_major(lanes),
                (),
            )
        };
        let pivots =
            Pivots { matrix, offsets: &std::array::from_fn(|lane| lane as isize), first_row: 0 };
        let tolerance = tolerance(Factorisation::Lu, [n, n], size_of::<T>());
        let block_bytes = if a.is_dense(batch) { lanes * a.bytes() } else { 0 };
        let offsets = &mut [[0; MAX_LANES]; 4];
        for first in blocks.map(|block| block * lanes) {
            let end = batch.count().min(first + lanes);
            set_batch_offsets(offsets, lanes, first..end, batch);
            let of_a = a.pick(offsets);
            let later = LaterMatrices::after(&a.moved(of_a[0]), block_bytes);
            // SAFETY: the matrices are this block's, and the scratch was sized for them.
            unsafe {
                factors.copy::<true>(a, of_a);
                match b {
                    Some(b) => x.copy::<true>(b, b.pick(offsets)),
                    None => set_identity(x, n),
                }
                if !is_well_scaled(factors, n, vector) || !is_in_range(x, shape) {
                    return self.gave_up.store(true, Relaxed);
                }
                later.prefetch_half(0);
                Panel { entries: factors, shape: [n, n] }.lu(pivots, &mut [0; MAX_LANES]);
                let ratios = error_ratios(Factorisation::Lu, n, [factors, vector, squares]);
                let regular = ratios.below(constant(warp, 1.0 / tolerance)).votes();
                for (lane, &offset) in of_a[..end - first].iter().enumerate() {
                    let status = status.entry::<u32>(0, 0).offset(status.pick(offsets)[lane]);
                    report_singular(status, a, offset, regular >> lane & 1 == 1);
                }
                later.prefetch_half(1);
                // These pivots need no check, and the last one names its own row.
                let mut others = [0; MAX_LANES];
                for row in 0..n - 1 {
                    for (lane, other) in others[..lanes].iter_mut().enumerate() {
                        *other = *matrix.entry::<u32>(row, 0).add(lane) as usize;
                    }
                    x.swap_rows(row, &others, shape[1]);
                }
                let columns = CompactColumns { a: factors, x, spare: x, shape };
                // The test left the reciprocals of the pivots on the diagonal.
                let upper = Triangular { triangle: Triangle::Upper, diag: Diag::Inverted };
                for form in [Triangular::UNIT_LOWER, upper] {
                    columns.triangular::<true>(form);
                }
                x.copy::<false>(to, to.pick(offsets));
            }
        }
    }
}

/// # Safety
/// `x` must have order `n`.
#[inline(always)]
unsafe fn set_identity<T: Float, W: Warp, const COMPLEX: bool>(
    x: CompactMatrix<T, W, COMPLEX>,
    n: usize,
) {
    for i in 0..n {
        for j in 0..n {
            // SAFETY: the entry is in `x`.
            unsafe { x.set(i, j, Split::real(constant(x.warp, f64::from(i == j)))) };
        }
    }
}

/// True if no lane's matrix needs an [`Equilibration`].
///
/// # Safety
/// `a` must have order `n` and lie by rows, and the scratch `columns` must have `n` rows.
#[inline(always)]
unsafe fn is_well_scaled<T: Float, W: Warp, const COMPLEX: bool>(
    a: CompactMatrix<T, W, COMPLEX>,
    n: usize,
    columns: CompactMatrix<T, W, COMPLEX>,
) -> bool {
    let (a, columns, zero) = (a.by_rows(), columns.dense::<1>(), Lanes::zero(a.warp));
    // The largest entry of all, and the least of the largest of each row and column.
    let (mut largest, mut least) = (zero, constant(a.warp, f64::INFINITY));
    // SAFETY: every index is below `n`.
    unsafe {
        for i in 0..n {
            let mut row = zero;
            for j in 0..n {
                let size = a.get(i, j).l1_norm();
                let column = if i == 0 { size } else { size.max(columns.get(j, 0).re) };
                columns.set(j, 0, Split::real(column));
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

/// True if each lane's right-hand sides are zero, or have their largest entry in the safe range.
///
/// # Safety
/// `x` must have this shape.
#[inline(always)]
unsafe fn is_in_range<T: Float, W: Warp, const COMPLEX: bool>(
    x: CompactMatrix<T, W, COMPLEX>,
    [rows, columns]: [usize; 2],
) -> bool {
    let mut largest = Lanes::zero(x.warp);
    for i in 0..rows {
        for j in 0..columns {
            // SAFETY: the entry is in `x`.
            largest = largest.max(unsafe { x.get(i, j) }.l1_norm());
        }
    }
    is_safe(largest.equals(Lanes::zero(x.warp)).select(constant(x.warp, 1.0), largest))
}
