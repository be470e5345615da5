//! Copies matrices, and scales those that need it. See [`Equilibration`].

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_simt::{Error, Executor, Float, Global, Grid, Kernel, Lanes, Shared, Warp};

use super::pack::alternating;
use super::piece::imaginary_sign;
use crate::plan::{Equilibration, Matrix, SafeRange, Start, Strides, Task, ldexp};

/// The exponent of an entry that is zero or not finite, and so has no say. Subtracting any real
/// exponent leaves it below `NONE / 2`.
const NONE: i32 = i32::MIN / 2;

/// The entries of small matrices that are copied at a time.
const RUN_ENTRIES: usize = 1024;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    kind: Equilibration,
    task: &Task<4>,
) -> Result<(), Error> {
    let [rows, columns] = task.operands[0].shape;
    let width = kind.tile_width(&task.operands[0]);
    let tiles = columns.div_ceil(width);
    let grid = Grid::new(task.batch.count() * tiles, 10 + rows * width);
    executor.launch(grid, &Launch::<T, COMPLEX> { kind, task, width, tiles, real: PhantomData })
}

/// A block is one of the `tiles` of a matrix, which have `width` columns.
struct Launch<'a, T, const COMPLEX: bool> {
    kind: Equilibration,
    task: &'a Task<4>,
    width: usize,
    tiles: usize,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        let Self { kind, task: Task { operands, batch, alpha, .. }, width, tiles, .. } = *self;
        let (whole, fraction) = (Tile::<T, COMPLEX>::of(*operands), alpha.re);
        // SAFETY: each tile is one block's, and the operands have the shapes that `kind` asks for.
        unsafe {
            if tiles == 1 {
                return self.run_whole(warp, whole, blocks);
            }
            for block in blocks {
                let ([to, from, rows, columns], left) = (*operands, block % tiles * width);
                let own = left..to.columns().min(left + width);
                let [to, from] = [to, from].map(|all| all.with_columns(own.clone()));
                let tile = Tile::<T, COMPLEX>::of([to, from, rows, columns.with_rows(own)]);
                tile.moved(batch.offsets(block / tiles)).equilibrate(warp, kind, fraction);
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> Launch<'_, T, COMPLEX> {
    /// Small matrices that follow each other are copied as one. The largest entry of all bounds that
    /// of each, which is mostly enough to show that it is well scaled.
    ///
    /// # Safety
    /// The matrices `numbers` must be the caller's, and `first` must be the first of the batch.
    #[inline(always)]
    unsafe fn run_whole<W: Warp>(&self, warp: W, first: Tile<T, COMPLEX>, numbers: Range<usize>) {
        let Self { kind, task: task @ Task { batch, alpha, .. }, .. } = *self;
        let (entries, by_rows) = (first.to.entries(), Strides::row_major(first.to.columns()));
        let are_dense = (0..2).all(|i| task.is_dense(i) && task.operands[i].strides == by_rows);
        let at_a_time = if are_dense { RUN_ENTRIES.div_ceil(entries) } else { 1 };
        for start in numbers.clone().step_by(at_a_time) {
            let run = start..numbers.end.min(start + at_a_time);
            // SAFETY: the matrices of the run are the caller's, and they follow each other.
            unsafe {
                let mut bound = f64::INFINITY;
                if run.len() > 1 {
                    let mut all = first.moved(batch.offsets(start));
                    all.to.shape[0] *= run.len();
                    bound = all.copy(warp);
                }
                for offsets in batch.iterations(run) {
                    let own = first.moved(offsets);
                    if own.is_surely_well_scaled(kind, bound, alpha.re) {
                        own.clear_exponents(kind);
                    } else {
                        own.equilibrate(warp, kind, alpha.re);
                    }
                }
            }
        }
    }
}

/// The unsafe methods need these matrices to exist and to be the caller's alone. The exponents are
/// contiguous.
#[derive(Clone, Copy)]
struct Tile<T, const COMPLEX: bool> {
    to: Matrix,
    from: Matrix,
    rows: *mut [i32],
    columns: *mut [i32],
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Tile<T, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };

    #[inline(always)]
    fn of([to, from, rows, columns]: [Matrix; 4]) -> Self {
        let slice = |all: Matrix| std::ptr::slice_from_raw_parts_mut(all.entry(0, 0), all.rows());
        Self { to, from, rows: slice(rows), columns: slice(columns), real: PhantomData }
    }

    #[inline(always)]
    fn moved(self, offsets: [isize; 4]) -> Self {
        let slice = |all: *mut [i32], offset| {
            std::ptr::slice_from_raw_parts_mut(all.cast::<i32>().wrapping_offset(offset), all.len())
        };
        let matrix = |all: Matrix, offset: isize| {
            let bytes = offset * (Self::PARTS * size_of::<T>()) as isize;
            Matrix { origin: Global::new(all.origin.offset(bytes)), ..all }
        };
        Self {
            to: matrix(self.to, offsets[0]),
            from: matrix(self.from, offsets[1]),
            rows: slice(self.rows, offsets[2]),
            columns: slice(self.columns, offsets[3]),
            ..self
        }
    }

    #[inline(always)]
    fn at(matrix: &Matrix, row: usize, column: usize) -> *mut T {
        if COMPLEX { matrix.entry::<[T; 2]>(row, column).cast() } else { matrix.entry(row, column) }
    }

    /// The larger part of an entry of `to`.
    #[inline(always)]
    unsafe fn size(&self, row: usize, column: usize) -> f64 {
        let at = Self::at(&self.to, row, column);
        // SAFETY: see the type.
        let part = |part: usize| unsafe { Into::<f64>::into(*at.add(part)).abs() };
        if COMPLEX { part(0).max(part(1)) } else { part(0) }
    }

    #[inline(always)]
    unsafe fn equilibrate<W: Warp>(self, warp: W, kind: Equilibration, fraction: f64) {
        let limit = SafeRange::of(size_of::<T>()).limit;
        warp.codelet(
            #[inline(always)]
            move || {
                // SAFETY: see the type.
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

    /// Whether the diagonal alone shows it, given a `bound` on the entries.
    #[inline(always)]
    unsafe fn is_surely_well_scaled(&self, kind: Equilibration, bound: f64, fraction: f64) -> bool {
        let (limit, n) = (SafeRange::of(size_of::<T>()).limit, self.to.columns());
        let least = (bound * fraction).max(1.0 / limit);
        // SAFETY: see the type. `to` has been written if the bound is finite.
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

    #[inline(always)]
    unsafe fn clear_exponents(&self, kind: Equilibration) {
        let rows = if kind == Equilibration::RowsAndColumns { self.rows.len() } else { 0 };
        for (exponents, len) in [(self.rows, rows), (self.columns, self.columns.len())] {
            for i in 0..len {
                // SAFETY: see the type. A plain write would become a call of `memset`, which takes
                // longer than all else for a small matrix.
                unsafe { exponents.cast::<i32>().add(i).write_volatile(0) };
            }
        }
    }

    /// Returns the largest part of any entry. NaN has no say.
    #[inline(always)]
    unsafe fn copy<W: Warp>(&self, warp: W) -> f64 {
        let (Self { to, from, .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let [mut lines, mut len] = to.shape;
        let is_contiguous = [to, from].map(|matrix| matrix.strides.column == 1) == [true; 2];
        if is_contiguous && [to.strides.row, from.strides.row] == [len as isize; 2] {
            (lines, len) = (1, lines * len);
        }
        let sign = alternating(warp, [1.0, imaginary_sign(from)]);
        let (step, mut largest) = (lanes / Self::PARTS, [Lanes::zero(warp); 2]);
        for line in 0..lines {
            let mut column = 0;
            macro_rules! copy {
                ($chain:literal, $entries:expr) => {{
                    let (entries, old) = ($entries, largest[$chain]);
                    let (from, to) = (Self::at(from, line, column), Self::at(to, line, column));
                    // SAFETY: see the type. The entries are in this line.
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

    /// An entry on the diagonal mostly answers for both its row and its column.
    #[inline(always)]
    unsafe fn has_large_probes(&self, least: f64) -> bool {
        let [m, n] = self.to.shape;
        // SAFETY: see the type.
        let is_large = |i: usize, j: usize| unsafe { self.size(i, j) >= least };
        let probes = || 0..Equilibration::PROBES;
        let row_is_large = |i: usize| probes().any(|t| is_large(i, (i + t) % n));
        let column_is_large = |j: usize| probes().any(|t| is_large((j + t) % m, j));
        let has_rows = !self.rows.is_empty();
        (0..n).all(|j| is_large(j, j) || column_is_large(j) && (!has_rows || row_is_large(j)))
            && (n..self.rows.len()).all(row_is_large)
    }

    /// Chooses the exponents, and scales `to` in place.
    #[inline(always)]
    unsafe fn scale(self, kind: Equilibration) {
        // SAFETY: see the type. Given rows are only read, since other blocks read them too.
        unsafe {
            let columns = &mut *self.columns;
            if kind != Equilibration::RowsAndColumns {
                self.fit_columns(&*self.rows, columns);
            } else {
                let starts = [Start::Rows, Start::Columns, Start::Balanced];
                let best = starts.into_iter().min_by_key(|&start| self.fit_both(start));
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

    /// Returns the sum of the exponents that the entries get.
    unsafe fn fit_both(&self, start: Start) -> i64 {
        // SAFETY: see the type.
        unsafe {
            let (rows, columns) = (&mut *self.rows, &mut *self.columns);
            match start {
                Start::Rows => columns.fill(0),
                Start::Columns => self.fit_columns(&[], columns),
                Start::Balanced => self.balance(rows, columns),
            }
            for (i, row) in rows.iter_mut().enumerate() {
                let mut largest = NONE;
                for (j, column) in columns.iter().enumerate() {
                    largest = largest.max(exponent(self.size(i, j)) - column);
                }
                *row = or_zero(largest);
            }
            if start != Start::Columns {
                self.fit_columns(rows, columns);
            }
            let sum = |all: &[i32]| all.iter().map(|&each| i64::from(each)).sum::<i64>();
            sum(rows) * columns.len() as i64 + sum(columns) * rows.len() as i64
        }
    }

    /// See [`Start::Balanced`].
    unsafe fn balance(&self, rows: &mut [i32], columns: &mut [i32]) {
        let limit = Equilibration::balance_limit(size_of::<T>());
        // SAFETY: see the type. There are no fewer rows than columns.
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

    /// The largest exponent in each column, once the rows are scaled by `rows`.
    #[inline(always)]
    unsafe fn fit_columns(&self, rows: &[i32], columns: &mut [i32]) {
        columns.fill(NONE);
        for i in 0..self.to.rows() {
            let row = rows.get(i).copied().unwrap_or(0);
            for (j, column) in columns.iter_mut().enumerate() {
                // SAFETY: see the type.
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

/// Multiplies an entry by `2^exponent`.
///
/// # Safety
/// `entry` must be writable.
#[inline(always)]
pub(super) unsafe fn scale_entry<T: Float, const COMPLEX: bool>(entry: *mut T, exponent: i32) {
    for part in 0..1 + usize::from(COMPLEX) {
        // SAFETY: the part is in the entry.
        unsafe { *entry.add(part) = T::nearest(ldexp((*entry.add(part)).into(), exponent.into())) };
    }
}

#[inline(always)]
pub(super) fn are_zero(exponents: &[i32]) -> bool {
    exponents.iter().all(|&exponent| exponent == 0)
}
