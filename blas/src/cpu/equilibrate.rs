//! The kernel that copies matrices, and scales those that need it by powers of two.
//! [`Equilibration`] describes the method.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Shared, Warp};

use super::entries::{are_zero, scale_entry};
use super::interleaved::alternating;
use crate::engine::{EquilibrateTask, Matrix, Strides};
use crate::plan::cpu::tuning::EQUILIBRATED_RUN;
use crate::plan::{Equilibration, SafeRange, Start};

/// The exponent of an entry that is zero or not finite, and so has no say. Subtracting any real
/// exponent leaves it below `NONE / 2`.
const NONE: i32 = i32::MIN / 2;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &EquilibrateTask,
) -> Result<(), Error> {
    let [rows, columns] = task.to.shape();
    let width = task.kind.tile_width(&task.to);
    let tiles = columns.div_ceil(width);
    let grid = Grid::new(task.batch.count() * tiles, 10 + rows * width);
    executor
        .launch(grid, &EquilibrateKernel::<T, COMPLEX> { task, width, tiles, real: PhantomData })
}

/// A block is one of the `tiles` of a matrix, which have `width` columns.
struct EquilibrateKernel<'a, T, const COMPLEX: bool> {
    task: &'a EquilibrateTask,
    width: usize,
    tiles: usize,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for EquilibrateKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        let Self { task, width, tiles, .. } = *self;
        let whole = ColumnBlock::<T, COMPLEX>::of(task, 0..task.to.columns());
        // SAFETY: each tile is one block's, and its operands are the task's.
        unsafe {
            if tiles == 1 {
                return self.run_whole(warp, whole, blocks);
            }
            for block in blocks {
                let left = block % tiles * width;
                let tile =
                    ColumnBlock::<T, COMPLEX>::of(task, left..task.to.columns().min(left + width));
                tile.moved(task, task.batch.offsets(block / tiles)).equilibrate(
                    warp,
                    task.kind,
                    task.least_fraction,
                );
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> EquilibrateKernel<'_, T, COMPLEX> {
    /// Small matrices that follow each other are copied as one. The largest entry of all bounds
    /// that of each, which is mostly enough to show that it is well scaled.
    ///
    /// # Safety
    /// The matrices `numbers` must be the caller's, and `first` must be the first of the batch.
    #[inline(always)]
    unsafe fn run_whole<W: Warp>(
        &self,
        warp: W,
        first: ColumnBlock<T, COMPLEX>,
        numbers: Range<usize>,
    ) {
        let task @ &EquilibrateTask { kind, ref to, ref from, ref batch, least_fraction, .. } =
            self.task;
        let (entries, by_rows) = (first.to.entries(), Strides::row_major(first.to.columns()));
        let are_dense = to.is_dense(batch)
            && from.is_dense(batch)
            && [to.strides(), from.strides()] == [by_rows; 2];
        let at_a_time = if are_dense { EQUILIBRATED_RUN.div_ceil(entries) } else { 1 };
        for start in numbers.clone().step_by(at_a_time) {
            let run = start..numbers.end.min(start + at_a_time);
            // SAFETY: the matrices of the run are the caller's, and they follow each other.
            unsafe {
                let mut bound = f64::INFINITY;
                if run.len() > 1 {
                    let mut all = first.moved(task, batch.offsets(start));
                    all.to = all.to.with_layout([to.rows() * run.len(), to.columns()], by_rows);
                    bound = all.copy(warp);
                }
                for offsets in batch.iterations(run) {
                    let own = first.moved(task, offsets);
                    if own.is_surely_well_scaled(kind, bound, least_fraction) {
                        own.clear_exponents(kind);
                    } else {
                        own.equilibrate(warp, kind, least_fraction);
                    }
                }
            }
        }
    }
}

/// The columns of one matrix that are equilibrated together, with their exponents and those of the
/// rows.
///
/// It is *valid* if all of those exist, and if what it writes is this thread's.
#[derive(Clone, Copy)]
struct ColumnBlock<T, const COMPLEX: bool> {
    to: Matrix,
    from: Matrix,
    rows: *mut [i32],
    columns: *mut [i32],
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> ColumnBlock<T, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };

    /// The columns `own` of the task's first matrix.
    #[inline(always)]
    fn of(task: &EquilibrateTask, own: Range<usize>) -> Self {
        let slice = |all: Matrix| std::ptr::slice_from_raw_parts_mut(all.entry(0, 0), all.rows());
        let no_rows = std::ptr::slice_from_raw_parts_mut(std::ptr::dangling_mut(), 0);
        Self {
            to: task.to.with_columns(own.clone()),
            from: task.from.with_columns(own.clone()),
            rows: task.row_exponents.map_or(no_rows, |rows| slice(*rows)),
            columns: slice(task.column_exponents.with_rows(own)),
            real: PhantomData,
        }
    }

    /// These columns in the iteration of the batch that has these `offsets`.
    #[inline(always)]
    fn moved(self, task: &EquilibrateTask, offsets: [isize; 4]) -> Self {
        let slice = |all: *mut [i32], offset| {
            std::ptr::slice_from_raw_parts_mut(all.cast::<i32>().wrapping_offset(offset), all.len())
        };
        let matrix = |all: Matrix, offset: isize| {
            all.moved_by_bytes(offset * (Self::PARTS * size_of::<T>()) as isize)
        };
        Self {
            to: matrix(self.to, *task.to.pick(&offsets)),
            from: matrix(self.from, *task.from.pick(&offsets)),
            rows: slice(
                self.rows,
                task.row_exponents.as_ref().map_or(0, |rows| *rows.pick(&offsets)),
            ),
            columns: slice(self.columns, *task.column_exponents.pick(&offsets)),
            ..self
        }
    }

    #[inline(always)]
    fn at(matrix: &Matrix, row: usize, column: usize) -> *mut T {
        if COMPLEX { matrix.entry::<[T; 2]>(row, column).cast() } else { matrix.entry(row, column) }
    }

    /// The larger of `|re|` and `|im|` of an entry of `to`.
    ///
    /// # Safety
    /// The entry must exist.
    #[inline(always)]
    unsafe fn size(&self, row: usize, column: usize) -> f64 {
        let at = Self::at(&self.to, row, column);
        // SAFETY: the part is in the entry.
        let part = |part: usize| unsafe { Into::<f64>::into(*at.add(part)).abs() };
        if COMPLEX { part(0).max(part(1)) } else { part(0) }
    }

    /// Copies the block, and scales it unless it is well scaled.
    ///
    /// # Safety
    /// The block must be valid.
    #[inline(always)]
    unsafe fn equilibrate<W: Warp>(self, warp: W, kind: Equilibration, fraction: f64) {
        let limit = SafeRange::of(size_of::<T>()).limit;
        warp.codelet(
            #[inline(always)]
            move || {
                // SAFETY: the block is valid, and `to` is written before it is read.
                unsafe {
                    let largest = self.copy(warp);
                    let is_well_scaled = (1.0 / limit..=limit).contains(&largest)
                        && match kind {
                            Equilibration::RightSides => are_zero(&*self.rows),
                            _ => self.has_large_probes(largest * fraction),
                        };
                    if is_well_scaled { self.clear_exponents(kind) } else { self.scale(kind) }
                }
            },
        );
    }

    /// True if the diagonal alone shows that no scaling is needed, given a `bound` on the entries.
    ///
    /// # Safety
    /// The block must be valid.
    #[inline(always)]
    unsafe fn is_surely_well_scaled(&self, kind: Equilibration, bound: f64, fraction: f64) -> bool {
        let (limit, n) = (SafeRange::of(size_of::<T>()).limit, self.to.columns());
        let least = (bound * fraction).max(1.0 / limit);
        // SAFETY: the diagonal is in the block. `to` has been written if the bound is finite.
        unsafe {
            bound <= limit
                && match kind {
                    Equilibration::RightSides => {
                        self.size(0, 0) >= 1.0 / limit && are_zero(&*self.rows)
                    }
                    _ => self.rows.len() <= n && (0..n).all(|j| self.size(j, j) >= least),
                }
        }
    }

    /// Sets the exponents that `kind` chooses to 0.
    ///
    /// # Safety
    /// The block must be valid.
    #[inline(always)]
    unsafe fn clear_exponents(&self, kind: Equilibration) {
        let rows = if kind == Equilibration::RowsAndColumns { self.rows.len() } else { 0 };
        for (exponents, len) in [(self.rows, rows), (self.columns, self.columns.len())] {
            for i in 0..len {
                // SAFETY: `i` is below the length. A plain write would become a call of `memset`,
                // which takes
                // longer than all else for a small matrix.
                unsafe { exponents.cast::<i32>().add(i).write_volatile(0) };
            }
        }
    }

    /// Copies `from` to `to`, and returns the largest part of any entry that is not NaN.
    ///
    /// # Safety
    /// The block must be valid.
    #[inline(always)]
    unsafe fn copy<W: Warp>(&self, warp: W) -> f64 {
        let (Self { to, from, .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let [mut lines, mut len] = to.shape();
        let is_contiguous = [to, from].map(|matrix| matrix.strides().column == 1) == [true; 2];
        if is_contiguous && [to.strides().row, from.strides().row] == [len as isize; 2] {
            (lines, len) = (1, lines * len);
        }
        let sign = alternating(warp, [1.0, from.imaginary_sign()]);
        let (step, mut largest) = (lanes / Self::PARTS, [Lanes::zero(warp); 2]);
        for line in 0..lines {
            let mut column = 0;
            macro_rules! copy {
                ($chain:literal, $entries:expr) => {{
                    let (entries, old) = ($entries, largest[$chain]);
                    let (from, to) = (Self::at(from, line, column), Self::at(to, line, column));
                    // SAFETY: both matrices exist. The entries are in this line.
                    let values = unsafe {
                        let values = Lanes::load_first(warp, from, entries * Self::PARTS);
                        let values = if COMPLEX { values * sign } else { values };
                        values.store_first(to, entries * Self::PARTS);
                        values.abs()
                    };
                    largest[$chain] = old.below(values).select(values, old);
                    column += entries;
                }};
            }
            while is_contiguous && column + 2 * step <= len {
                copy!(0, step);
                copy!(1, step);
            }
            while column < len {
                copy!(0, if is_contiguous { step.min(len - column) } else { 1 });
            }
        }
        largest[0].max(largest[1]).largest().into()
    }

    /// True if each row and column has an entry of at least `least` near the diagonal. The one on
    /// the diagonal mostly answers for both.
    ///
    /// # Safety
    /// The block must be valid.
    #[inline(always)]
    unsafe fn has_large_probes(&self, least: f64) -> bool {
        let [m, n] = self.to.shape();
        // SAFETY: the indices wrap around within the shape.
        let is_large = |i: usize, j: usize| unsafe { self.size(i, j) >= least };
        let probes = || 0..Equilibration::PROBES;
        let row_is_large = |i: usize| probes().any(|t| is_large(i, (i + t) % n));
        let column_is_large = |j: usize| probes().any(|t| is_large((j + t) % m, j));
        let has_rows = !self.rows.is_empty();
        (0..n).all(|j| is_large(j, j) || column_is_large(j) && (!has_rows || row_is_large(j)))
            && (n..self.rows.len()).all(row_is_large)
    }

    /// Chooses the exponents, and scales `to` in place. It is rare, and not vector code, so all
    /// instruction sets share one copy.
    ///
    /// # Safety
    /// The block must be valid.
    #[inline(never)]
    unsafe fn scale(self, kind: Equilibration) {
        // SAFETY: the block is valid. Given rows are only read, since other blocks read them too.
        unsafe {
            let columns = &mut *self.columns;
            if kind != Equilibration::RowsAndColumns {
                self.fit_columns(&*self.rows, columns);
            } else {
                let best = Start::ALL.into_iter().min_by_key(|&start| self.fit_both(start));
                self.fit_both(best.expect("there are three"));
            }
            let (rows, columns) = (&*self.rows, &mut *self.columns);
            if kind == Equilibration::RightSides {
                let highest = Equilibration::highest_exponent(size_of::<T>());
                columns.iter_mut().for_each(|column| *column -= (*column).clamp(0, highest));
            }
            for i in 0..self.to.rows() {
                let row = rows.get(i).copied().unwrap_or(0);
                for (j, column) in columns.iter().enumerate() {
                    scale_entry::<T, COMPLEX>(Self::at(&self.to, i, j), -row - column);
                }
            }
        }
    }

    /// Chooses the exponents of rows and columns from `start`. Returns the sum of the exponents
    /// that the entries get.
    ///
    /// # Safety
    /// The block must be valid, and its row exponents this thread's.
    unsafe fn fit_both(&self, start: Start) -> i64 {
        // SAFETY: the block is valid.
        unsafe {
            let (rows, columns) = (&mut *self.rows, &mut *self.columns);
            match start {
                Start::FromRows => columns.fill(0),
                Start::FromColumns => self.fit_columns(&[], columns),
                Start::Balanced => self.balance(rows, columns),
            }
            for (i, row) in rows.iter_mut().enumerate() {
                let mut largest = NONE;
                for (j, column) in columns.iter().enumerate() {
                    largest = largest.max(exponent(self.size(i, j)) - column);
                }
                *row = or_zero(largest);
            }
            if start != Start::FromColumns {
                self.fit_columns(rows, columns);
            }
            let sum = |all: &[i32]| all.iter().map(|&each| i64::from(each)).sum::<i64>();
            sum(rows) * columns.len() as i64 + sum(columns) * rows.len() as i64
        }
    }

    /// Chooses the exponents of [`Start::Balanced`].
    ///
    /// # Safety
    /// The block must be valid, and the slices as long as its rows and columns.
    unsafe fn balance(&self, rows: &mut [i32], columns: &mut [i32]) {
        let limit = Equilibration::balance_limit(size_of::<T>());
        // SAFETY: the block is valid. There are no fewer rows than columns.
        let at = |i: usize, j: usize| exponent(unsafe { self.size(i, j) });
        let known = |exponent: Option<i32>| exponent.filter(|&exponent| exponent > NONE / 2);
        for k in 0..columns.len() {
            let left = known((0..k).map(|j| at(k, j) - columns[j]).max());
            let above = known((0..k).map(|i| at(i, k) - rows[i]).max());
            let diagonal = known(Some(at(k, k)));
            let row = match (left, above, diagonal) {
                (Some(left), Some(above), Some(diagonal)) => (left - above + diagonal) >> 1,
                (Some(left), ..) => left,
                (None, Some(above), Some(diagonal)) => diagonal - above,
                _ => 0,
            };
            rows[k] = row.clamp(-limit, limit);
            columns[k] = diagonal.map(|diagonal| diagonal - rows[k]).or(above).unwrap_or(0);
        }
    }

    /// Finds the largest exponent in each column, once the rows are scaled by `rows`.
    ///
    /// # Safety
    /// The block must be valid, and `columns` no longer than its columns.
    unsafe fn fit_columns(&self, rows: &[i32], columns: &mut [i32]) {
        columns.fill(NONE);
        for i in 0..self.to.rows() {
            let row = rows.get(i).copied().unwrap_or(0);
            for (j, column) in columns.iter_mut().enumerate() {
                // SAFETY: the block is valid.
                *column = (*column).max(exponent(unsafe { self.size(i, j) }) - row);
            }
        }
        columns.iter_mut().for_each(|column| *column = or_zero(*column));
    }
}

/// The binary exponent of a magnitude.
#[inline(always)]
fn exponent(size: f64) -> i32 {
    match size.to_bits() >> 52 {
        0 if size != 0.0 => size.to_bits().ilog2() as i32 - 1074,
        0 | 2047.. => NONE,
        biased => biased as i32 - 1023,
    }
}

#[inline(always)]
fn or_zero(exponent: i32) -> i32 {
    if exponent < NONE / 2 { 0 } else { exponent }
}
