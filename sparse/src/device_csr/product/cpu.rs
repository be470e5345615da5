//! The product on the CPU. Each thread has a table with a word for every column, which says where
//! that column is in the row that it is working on.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use warpmath_device::{Result, Scalar};
use warpmath_runtime::memory::{collect, zeros};
use warpmath_runtime::{RawArray, for_scalar};
use warpmath_simt::{Global, Grid, Kernel, Shared, ThreadPool, Warp};

use super::LeftOperand;
use crate::device_csr::raw::{HostRows, RawCsr};
use crate::device_csr::tuning::{HYPERSPARSE_COLUMNS_PER_ENTRY, MAX_RANKED, ROWS_PER_TASK};

pub(super) struct Product<'a> {
    pool: &'a ThreadPool,
    a: HostRows<'a>,
    a_values: &'a RawArray,
    b_starts: &'a [usize],
    /// The columns of the right operand, or their places in `used` if that is not empty.
    b_columns: Cow<'a, [u32]>,
    b_values: &'a RawArray,
    /// The columns that a hypersparse right operand has entries in.
    used: Vec<u32>,
    /// A table for each thread.
    idle: Mutex<Vec<Places>>,
    grid: Grid,
}

/// The place of each column in a row. Places count on from row to row, so nothing is cleared.
struct Places {
    of_column: Vec<u32>,
    /// The place of the row's first entry. A column with a lower one is not in the row.
    first: u32,
}

impl Places {
    /// Ends a row of `len` entries.
    #[inline(always)]
    fn advance(&mut self, len: usize) {
        self.first += len as u32;
        if self.first > i32::MAX as u32 {
            self.of_column.fill(0);
            self.first = 1;
        }
    }

    /// The place of `column` in a row that has `len` entries so far. A new one gets the next place.
    ///
    /// # Safety
    /// The table must have this column.
    #[inline(always)]
    unsafe fn insert(&mut self, column: u32, len: &mut usize) -> usize {
        // SAFETY: the caller vouches for the column.
        let place = unsafe { self.of_column.get_unchecked_mut(column as usize) };
        let is_new = *place < self.first;
        *place = std::hint::select_unpredictable(is_new, self.first + *len as u32, *place);
        *len += usize::from(is_new);
        (*place - self.first) as usize
    }
}

impl<'a> Product<'a> {
    pub fn new(
        routine: &str,
        pool: &'a ThreadPool,
        a: &LeftOperand<'a>,
        b: &'a RawCsr,
    ) -> Result<Self> {
        let HostRows { starts: b_starts, columns } = b.pattern.rows().on_cpu();
        let (mut b_columns, mut used, mut width) = (Cow::from(columns), Vec::new(), b.shape()[1]);
        if width / HYPERSPARSE_COLUMNS_PER_ENTRY > columns.len() {
            used = collect(routine, columns.iter().copied())?;
            used.sort_unstable();
            used.dedup();
            let place = |column: &u32| used.partition_point(|other| other < column) as u32;
            (b_columns, width) = (collect(routine, columns.iter().map(place))?.into(), used.len());
        }
        let terms = a.rows.mean_len().saturating_mul(b.pattern.rows().mean_len() + 2);
        let cycles = terms.saturating_mul(4 * ROWS_PER_TASK).min(1 << 32);
        let grid = Grid::new(a.rows.range.len().div_ceil(ROWS_PER_TASK), cycles);
        let tables = (0..pool.threads().min(a.rows.range.len().div_ceil(ROWS_PER_TASK)))
            .map(|_| Ok(Places { of_column: zeros(routine, width)?, first: 1 }));
        Ok(Self {
            pool,
            a: a.rows.on_cpu(),
            a_values: a.values,
            b_starts,
            b_columns,
            b_values: &b.values,
            used,
            idle: Mutex::new(tables.collect::<Result<_>>()?),
            grid,
        })
    }

    fn rows_of(&self, tasks: Range<usize>) -> Range<usize> {
        tasks.start * ROWS_PER_TASK..self.a.count().min(tasks.end * ROWS_PER_TASK)
    }

    fn take_places(&self) -> Places {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.pop().expect("each thread has a table")
    }

    fn give_back(&self, places: Places) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(places);
    }

    #[inline(always)]
    fn b(&self) -> HostRows<'_> {
        HostRows { starts: self.b_starts, columns: &self.b_columns }
    }

    /// Writes the length of each row, and returns their sum. It stops once that no longer `fits`.
    pub fn count(
        &self,
        lens: &mut [usize],
        fits: &(dyn Fn(usize) -> bool + Sync),
    ) -> Result<usize> {
        assert!(lens.len() >= self.a.count());
        let (lens, total) = (Global::new(lens.as_mut_ptr()), AtomicUsize::new(0));
        self.pool.launch_scalar(self.grid, &|tasks, _| {
            let (mut places, mut own) = (self.take_places(), 0);
            for task in tasks {
                if !fits(total.load(Relaxed) + own) {
                    break;
                }
                for row in self.rows_of(task..task + 1) {
                    let len = self.count_row(&mut places, row);
                    // SAFETY: each row belongs to one task.
                    unsafe { *lens.add(row) = len };
                    own += len;
                }
            }
            total.fetch_add(own, Relaxed);
            self.give_back(places);
        })?;
        Ok(total.into_inner())
    }

    #[inline(always)]
    fn count_row(&self, places: &mut Places, row: usize) -> usize {
        let (b, mut len, first) = (self.b(), 0, places.first);
        if let &[only] = self.a.row(row) {
            return b.entries(only as usize).len();
        }
        for &k in self.a.row(row) {
            for &column in b.row(k as usize) {
                // SAFETY: the table has every column of the right operand.
                let place = unsafe { places.of_column.get_unchecked_mut(column as usize) };
                len += usize::from(std::mem::replace(place, first) != first);
            }
        }
        places.advance(1);
        len
    }

    /// Writes the sorted rows that [`count`](Self::count) has made room for.
    pub fn fill(&self, starts: &[usize], columns: &mut [u32], values: &mut RawArray) -> Result<()> {
        assert!(starts[self.a.count()] == columns.len() && values.shape() == [columns.len()]);
        let to = Global::new(columns.as_mut_ptr());
        for_scalar!(values.element(), S => {
            let values = Global::new(values.on_cpu_mut::<S>().as_mut_ptr());
            self.pool.launch(self.grid, &Fill { product: self, starts, columns: to, values })
        })?;
        if !self.used.is_empty() {
            columns.iter_mut().for_each(|column| *column = self.used[*column as usize]);
        }
        Ok(())
    }

    /// Writes the values of rows whose columns are known.
    pub fn refill(&self, c: HostRows, values: &mut RawArray) -> Result<()> {
        assert!(c.count() == self.a.count() && values.shape() == [c.columns.len()]);
        let renumbered = |column: u32| match self.used.is_empty() {
            true => column,
            false => self.used.partition_point(|&other| other < column) as u32,
        };
        for_scalar!(values.element(), S => {
            let values = Global::new(values.on_cpu_mut::<S>().as_mut_ptr());
            Ok(self.pool.launch_scalar(self.grid, &|tasks, _| {
                let mut places = self.take_places();
                for row in self.rows_of(tasks) {
                    let columns = c.row(row).iter().map(|&column| renumbered(column));
                    // SAFETY: each row belongs to one task.
                    let sums = unsafe { part(values, c.entries(row)) };
                    self.accumulate(&mut places, row, columns, sums);
                }
                self.give_back(places);
            })?)
        })
    }

    /// Visits the column and the value of each term of `row`, in the order of their sums.
    #[inline(always)]
    fn for_each_term<S: Scalar>(&self, row: usize, mut visit: impl FnMut(u32, S)) {
        let (b, b_values) = (self.b(), self.b_values.on_cpu::<S>());
        let a_values = &self.a_values.on_cpu::<S>()[self.a.entries(row)];
        for (&k, &left) in self.a.row(row).iter().zip(a_values) {
            let entries = b.entries(k as usize);
            for (&column, &right) in b.columns[entries.clone()].iter().zip(&b_values[entries]) {
                visit(column, left * right);
            }
        }
    }

    /// Sets the `sums` of a row that has these `columns`.
    #[inline(always)]
    fn accumulate<S: Scalar>(
        &self,
        places: &mut Places,
        row: usize,
        columns: impl Iterator<Item = u32>,
        sums: &mut [S],
    ) {
        let first = places.first;
        for ((place, column), sum) in (first..).zip(columns).zip(&mut *sums) {
            (places.of_column[column as usize], *sum) = (place, S::zero());
        }
        self.for_each_term(row, |column, term| {
            sums[(places.of_column[column as usize] - first) as usize] += term;
        });
        places.advance(sums.len());
    }
}

/// # Safety
/// The `entries` must exist, and be the caller's alone for `'a`.
#[inline(always)]
unsafe fn part<'a, T>(all: Global<T>, entries: Range<usize>) -> &'a mut [T] {
    // SAFETY: the caller vouches for them.
    unsafe { std::slice::from_raw_parts_mut(all.add(entries.start), entries.len()) }
}

/// The second pass. It is a kernel so that its sort is compiled for each instruction set.
struct Fill<'a, S> {
    product: &'a Product<'a>,
    starts: &'a [usize],
    columns: Global<u32>,
    values: Global<S>,
}

impl<S: Scalar> Kernel for Fill<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, tasks: Range<usize>, _: &mut Shared) {
        let (product, mut places) = (self.product, self.product.take_places());
        let (mut found, mut sums) = ([0; MAX_RANKED], [S::zero(); MAX_RANKED]);
        for row in product.rows_of(tasks) {
            let (entries, mut len) = (self.starts[row]..self.starts[row + 1], 0);
            // SAFETY: each row belongs to one task.
            let (columns, values) =
                unsafe { (part(self.columns, entries.clone()), part(self.values, entries)) };
            if columns.len() <= MAX_RANKED {
                product.for_each_term(
                    row,
                    #[inline(always)]
                    |column, term| {
                        // SAFETY: the table has every column of the right operand.
                        let place = unsafe { places.insert(column, &mut len) } % MAX_RANKED;
                        found[place] = column as i32;
                        sums[place] += term;
                    },
                );
                places.advance(len);
                sort_by_rank(&found, &mut sums, columns, values);
            } else {
                // SAFETY: the table has every column of the right operand.
                let mut insert =
                    |column| columns[unsafe { places.insert(column, &mut len) }] = column;
                product.for_each_term(row, |column, _: S| insert(column));
                places.advance(len);
                columns.sort_unstable();
                product.accumulate(&mut places, row, columns.iter().copied(), values);
            }
        }
        product.give_back(places);
    }
}

/// Moves the first of the `found` columns and of their `sums` to a sorted row, and clears the sums.
#[inline(always)]
fn sort_by_rank<S: Scalar>(
    found: &[i32; MAX_RANKED],
    sums: &mut [S; MAX_RANKED],
    columns: &mut [u32],
    values: &mut [S],
) {
    const LANES: usize = 16;
    let len = columns.len();
    for (own, sums) in found.as_chunks::<LANES>().0.iter().zip(sums[..len].chunks_mut(LANES)) {
        let mut ranks = [0i32; LANES];
        for &other in &found[..len] {
            ranks = std::array::from_fn(|lane| ranks[lane] + i32::from(other < own[lane]));
        }
        for ((&column, sum), rank) in own.iter().zip(sums).zip(ranks) {
            (columns[rank as usize], values[rank as usize]) = (column as u32, std::mem::take(sum));
        }
    }
}
