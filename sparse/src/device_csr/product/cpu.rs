//! The product on the CPU, in which each thread has a dense row of sums.
//!
//! No address of a store waits for a load from the tables. A processor that may not speculate past a
//! store, as in many virtual machines, would stall on each.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use warpmath_device::{Result, Scalar};
use warpmath_runtime::RawArray;
use warpmath_runtime::memory::{collect, zeros};
use warpmath_simt::{Global, Grid, ThreadPool, prefetch};

use super::LeftOperand;
use crate::device_csr::raw::{HostRows, RawCsr};
use crate::device_csr::tuning::{
    HYPERSPARSE_COLUMNS_PER_ENTRY, LOOK_AHEAD, ROWS_PER_TASK, SCANNED_WORDS_PER_ENTRY,
};

/// The columns that a word of a bitmap has, and that a word of its summary has.
const WORD: usize = u64::BITS as usize;
const SUMMARY_WORD: usize = WORD * WORD;

pub(super) struct Product<'a> {
    routine: &'a str,
    pool: &'a ThreadPool,
    a: HostRows<'a>,
    a_values: &'a RawArray,
    b_starts: &'a [usize],
    /// The columns of the right operand, or their places in `used` if that is not empty.
    b_columns: Cow<'a, [u32]>,
    b_values: &'a RawArray,
    /// The columns that a hypersparse right operand has entries in.
    used: Vec<u32>,
    /// A bound on `b_columns`.
    width: usize,
    cycles_per_task: usize,
}

/// A dense row, which is all zeros between two rows of the product.
struct Accumulator<S> {
    sums: Vec<S>,
    /// A bit for each column that the row has, and one for each word of those that has any.
    bitmap: Vec<u64>,
    summary: Vec<u64>,
}

impl<'a> Product<'a> {
    pub fn new(
        routine: &'a str,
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
        let cycles_per_task = terms.saturating_mul(4 * ROWS_PER_TASK).min(1 << 32);
        let (a, a_values, b_values) = (a.rows.on_cpu(), a.values, &b.values);
        Ok(Self {
            routine,
            pool,
            a,
            a_values,
            b_starts,
            b_columns,
            b_values,
            used,
            width,
            cycles_per_task,
        })
    }

    /// Shares out the rows. Each thread's `work` gets a scratch that `make` has made.
    fn share<Scratch: Send>(
        &self,
        make: impl Fn() -> Result<Scratch>,
        work: impl Fn(&mut Scratch, Range<usize>) + Sync,
    ) -> Result<()> {
        let (rows, tasks) = (self.a.count(), self.a.count().div_ceil(ROWS_PER_TASK));
        let idle = (0..self.pool.threads().min(tasks)).map(|_| make());
        let idle = Mutex::new(idle.collect::<Result<Vec<_>>>()?);
        let lock = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(self.pool.launch_scalar(Grid::new(tasks, self.cycles_per_task), &|tasks, _| {
            let mut scratch = lock().pop().expect("each thread has one");
            work(&mut scratch, tasks.start * ROWS_PER_TASK..rows.min(tasks.end * ROWS_PER_TASK));
            lock().push(scratch);
        })?)
    }

    /// Visits each entry of a row of the left operand, with the entries of the right one that it
    /// multiplies. Those are looked up for a batch at a time, so that their cache misses overlap.
    #[inline(always)]
    fn for_each_entry(
        &self,
        row: usize,
        look_ahead: impl Fn(usize),
        mut visit: impl FnMut(usize, Range<usize>),
    ) {
        let (mut entry, mut ends) = (self.a.starts[row], [[0; 2]; LOOK_AHEAD]);
        for batch in self.a.row(row).chunks(LOOK_AHEAD) {
            for (ends, &k) in ends.iter_mut().zip(batch) {
                *ends = [self.b_starts[k as usize], self.b_starts[k as usize + 1]];
                prefetch(self.b_columns.as_ptr().wrapping_add(ends[0]));
                look_ahead(ends[0]);
            }
            for &[first, end] in &ends[..batch.len()] {
                visit(entry, first..end);
                entry += 1;
            }
        }
    }

    /// Writes the length of each row, and returns their sum. It stops once that no longer `fits`.
    pub fn count(
        &self,
        lens: &mut [usize],
        fits: &(dyn Fn(usize) -> bool + Sync),
    ) -> Result<usize> {
        assert!(lens.len() >= self.a.count());
        let (lens, total) = (Global::new(lens.as_mut_ptr()), AtomicUsize::new(0));
        self.share(
            || zeros::<u32>(self.routine, self.width),
            |last_rows, rows| {
                let mut own = 0;
                for row in rows {
                    if row % ROWS_PER_TASK == 0 && !fits(total.load(Relaxed) + own) {
                        break;
                    }
                    let len = self.count_row(last_rows, row);
                    // SAFETY: each row belongs to one task.
                    unsafe { *lens.add(row) = len };
                    own += len;
                }
                total.fetch_add(own, Relaxed);
            },
        )?;
        Ok(total.into_inner())
    }

    /// `last_rows` has the complement of the last row that had each column.
    #[inline(always)]
    fn count_row(&self, last_rows: &mut [u32], row: usize) -> usize {
        let (b_columns, mut len, mark) = (&self.b_columns[..], 0, !(row as u32));
        if let &[only] = self.a.row(row) {
            return self.b_starts[only as usize + 1] - self.b_starts[only as usize];
        }
        let mut visit = |column: u32| {
            // SAFETY: the columns are below the width.
            let last = unsafe { last_rows.get_unchecked_mut(column as usize) };
            len += usize::from(std::mem::replace(last, mark) != mark);
        };
        self.for_each_entry(
            row,
            |_| (),
            #[inline(always)]
            |_, of_b| {
                let (pairs, rest) = b_columns[of_b].as_chunks::<2>();
                pairs.iter().for_each(|&pair| pair.into_iter().for_each(&mut visit));
                rest.iter().copied().for_each(&mut visit);
            },
        );
        len
    }

    /// Writes the sorted rows that [`count`](Self::count) has made room for.
    pub fn fill<S: Scalar>(
        &self,
        starts: &[usize],
        columns: &mut [u32],
        values: &mut [S],
    ) -> Result<()> {
        assert!(starts[self.a.count()] == columns.len() && values.len() == columns.len());
        let (to_columns, to) =
            (Global::new(columns.as_mut_ptr()), Global::new(values.as_mut_ptr()));
        let make = || {
            let [bitmap, summary] =
                [WORD, SUMMARY_WORD].map(|each| zeros(self.routine, self.width.div_ceil(each)));
            Ok(Accumulator {
                sums: zeros(self.routine, self.width)?,
                bitmap: bitmap?,
                summary: summary?,
            })
        };
        self.share(make, |accumulator, rows| {
            for row in rows.filter(|&row| starts[row] < starts[row + 1]) {
                let entries = starts[row]..starts[row + 1];
                // SAFETY: each row belongs to one task.
                let (columns, values) =
                    unsafe { (part(to_columns, entries.clone()), part(to, entries)) };
                self.fill_row(accumulator, row, columns);
                for (value, &column) in values.iter_mut().zip(&*columns) {
                    *value = std::mem::take(&mut accumulator.sums[column as usize]);
                }
            }
        })?;
        if !self.used.is_empty() {
            columns.iter_mut().for_each(|column| *column = self.used[*column as usize]);
        }
        Ok(())
    }

    /// Finds the sorted `columns` of a row that has some, and leaves its sums in the accumulator.
    #[inline(always)]
    fn fill_row<S: Scalar>(
        &self,
        accumulator: &mut Accumulator<S>,
        row: usize,
        columns: &mut [u32],
    ) {
        let (Accumulator { sums, bitmap, summary }, mut len) = (accumulator, 0);
        self.accumulate(row, sums, |column| {
            // SAFETY: the bitmap has a bit for each column below the width.
            let word = unsafe { bitmap.get_unchecked_mut(column / WORD) };
            if *word >> (column % WORD) & 1 == 0 {
                *word |= 1 << (column % WORD);
                columns[len] = column as u32;
                len += 1;
            }
        });
        let (least, greatest) = columns.iter().fold((u32::MAX, 0), |(least, greatest), &column| {
            (least.min(column), greatest.max(column))
        });
        let words = least as usize / SUMMARY_WORD..greatest as usize / SUMMARY_WORD + 1;
        if words.len() > SCANNED_WORDS_PER_ENTRY * len {
            columns.iter().for_each(|&column| bitmap[column as usize / WORD] = 0);
            return columns.sort_unstable();
        }
        for column in columns.iter().map(|&column| column as usize) {
            summary[column / SUMMARY_WORD] |= 1 << (column / WORD % WORD);
        }
        len = 0;
        for at in words {
            take_bits(summary, at, |word| {
                take_bits(bitmap, word, |column| {
                    columns[len] = column as u32;
                    len += 1;
                });
            });
        }
    }

    /// Writes the values of rows whose columns are known.
    pub fn refill<S: Scalar>(&self, c: HostRows, values: &mut [S]) -> Result<()> {
        assert!(c.count() == self.a.count() && values.len() == c.columns.len());
        let renumbered = |column: u32| match self.used.is_empty() {
            true => column as usize,
            false => self.used.partition_point(|&other| other < column),
        };
        let to = Global::new(values.as_mut_ptr());
        self.share(
            || zeros(self.routine, self.width),
            |sums, rows| {
                for row in rows {
                    self.accumulate(row, sums, |_| ());
                    // SAFETY: each row belongs to one task.
                    let values = unsafe { part(to, c.entries(row)) };
                    for (value, &column) in values.iter_mut().zip(c.row(row)) {
                        *value = std::mem::take(&mut sums[renumbered(column)]);
                    }
                }
            },
        )
    }

    /// Adds the terms of `row` to the dense `sums`, and visits the column of each.
    #[inline(always)]
    fn accumulate<S: Scalar>(&self, row: usize, sums: &mut [S], mut visit: impl FnMut(usize)) {
        assert_eq!(sums.len(), self.width);
        let (b_columns, [a_values, b_values]) =
            (&self.b_columns[..], [self.a_values, self.b_values].map(RawArray::on_cpu::<S>));
        let look_ahead = |first| prefetch(b_values.as_ptr().wrapping_add(first));
        self.for_each_entry(
            row,
            look_ahead,
            #[inline(always)]
            |entry, of_b| {
                let left = a_values[entry];
                let mut add = |column: u32, right: S| {
                    // SAFETY: the columns are below the width.
                    unsafe { *sums.get_unchecked_mut(column as usize) += left * right };
                    visit(column as usize);
                };
                // Two columns are read before either is stored to, which halves the waits.
                let (columns, last) = b_columns[of_b.clone()].as_chunks::<2>();
                let (values, last_value) = b_values[of_b].as_chunks::<2>();
                for (&[first, second], &[own, next]) in columns.iter().zip(values) {
                    add(first, own);
                    add(second, next);
                }
                if let (&[column], &[value]) = (last, last_value) {
                    add(column, value);
                }
            },
        );
    }
}

/// Clears word `at` of a bitmap, and visits the number of each bit that it had, in order.
#[inline(always)]
fn take_bits(bitmap: &mut [u64], at: usize, mut visit: impl FnMut(usize)) {
    let mut bits = std::mem::take(&mut bitmap[at]);
    while bits != 0 {
        visit(at * WORD + bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

/// # Safety
/// The `entries` must exist, and be the caller's alone for `'a`.
#[inline(always)]
unsafe fn part<'a, T>(all: Global<T>, entries: Range<usize>) -> &'a mut [T] {
    // SAFETY: the caller vouches for them.
    unsafe { std::slice::from_raw_parts_mut(all.add(entries.start), entries.len()) }
}
