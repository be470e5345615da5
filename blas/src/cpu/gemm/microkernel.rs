//! The microkernel: a tile of `c` in registers, updated by one outer product for each step of `k`.
//!
//! Its contract is `c = alpha a b + beta c` for one tile, in three calls:
//! [`accumulate`](Microkernel::accumulate), [`blend`](Microkernel::blend) and
//! [`store`](Microkernel::store). `a` has any strides, and the rows of `b` and `c` are contiguous.
//! Nothing outside the tile's columns is read or written, and with `beta = 0` the old `c` is not
//! read.
//!
//! Every entry is one chain of FMAs in the order of `k`, so its bits do not depend on the tile.

use warpmath_simt::prefetch::StridePrefetcher;
use warpmath_simt::{CACHE_LINE, Float, Lanes, Stores, Warp, prefetch, unroll};

use crate::plan::cpu::tuning::{MAX_TILE_ROWS, UNROLLED_STEPS};

/// The sums of a tile of `ROWS` by `REGISTERS`. A `RAGGED` tile does not fill its last register.
#[derive(Clone, Copy)]
pub(super) struct Microkernel<
    T: Float,
    W: Warp,
    const ROWS: usize,
    const REGISTERS: usize,
    const RAGGED: bool,
> {
    pub sums: [[Lanes<T, W>; REGISTERS]; ROWS],
    /// The lanes in use in the last register of a row.
    last: usize,
}

impl<T: Float, W: Warp, const ROWS: usize, const REGISTERS: usize, const RAGGED: bool>
    Microkernel<T, W, ROWS, REGISTERS, RAGGED>
{
    /// True if a row is less than one register, and so needs masked accesses.
    const IS_MASKED: bool = RAGGED && REGISTERS == 1;
    /// True for the tile that large products use.
    const IS_FULL: bool = !RAGGED && ROWS == MAX_TILE_ROWS && 8 * REGISTERS == W::REGISTERS;

    /// A tile of zeros, with so many `columns`.
    #[inline(always)]
    pub fn new(warp: W, columns: usize) -> Self {
        let last = columns - (REGISTERS - 1) * Lanes::<T, W>::COUNT;
        Self { sums: [[Lanes::zero(warp); REGISTERS]; ROWS], last }
    }

    /// One row of the tile, as a tile of its own.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Microkernel<T, W, 1, REGISTERS, RAGGED> {
        Microkernel { sums: [self.sums[row]], last: self.last }
    }

    /// The first column of a register. A ragged one overlaps the one before, if there is one.
    #[inline(always)]
    fn column(&self, index: usize) -> usize {
        let overlaps = RAGGED && index > 0 && index + 1 == REGISTERS;
        if overlaps {
            (index - 1) * Lanes::<T, W>::COUNT + self.last
        } else {
            index * Lanes::<T, W>::COUNT
        }
    }

    /// Loads the tile's columns from a row of `b` or `c`.
    ///
    /// # Safety
    /// The tile's columns of the row must be readable.
    #[inline(always)]
    pub unsafe fn load_row(&self, row: *const T) -> [Lanes<T, W>; REGISTERS] {
        let (mut registers, warp) = (self.sums[0], self.sums[0][0].warp());
        for (index, register) in registers.iter_mut().enumerate() {
            // SAFETY: the register, or its unmasked lanes, lie within the tile's columns.
            *register = unsafe {
                let from = row.add(self.column(index));
                if Self::IS_MASKED {
                    Lanes::load_masked(warp, from, (1 << self.last) - 1)
                } else {
                    Lanes::load(warp, from)
                }
            };
        }
        registers
    }

    /// Prefetches the tile of `c`, whose rows are `c_row` apart.
    #[inline(always)]
    pub fn prefetch(&self, c: *const T, c_row: isize) {
        for row in (0..ROWS).map(|row| c.wrapping_offset(row as isize * c_row)) {
            for line in 0..(REGISTERS * W::BYTES).div_ceil(CACHE_LINE) {
                prefetch(row.wrapping_byte_add(line * CACHE_LINE));
            }
            prefetch(row.wrapping_byte_add(REGISTERS * W::BYTES - 1));
        }
    }

    /// Adds `a b` to the sums. Row `i` of `a` is at offset `a_rows[i]`, and `steps` is how far `a`
    /// and `b` move with each step of `k`. A `prefetcher` fetches a little with each step, since
    /// bursts would stall the arithmetic.
    ///
    /// # Safety
    /// The tile's rows of `a` and columns of `b` must be readable for `k` steps.
    #[inline(always)]
    pub unsafe fn accumulate(
        &mut self,
        [mut a, mut b]: [*mut T; 2],
        a_rows: [isize; ROWS],
        steps: [isize; 2],
        mut k: usize,
        prefetcher: Option<&mut StridePrefetcher<2>>,
    ) {
        // SAFETY: the loops take `k` steps in all.
        unsafe {
            if let Some(prefetcher) = prefetcher {
                let mut own = *prefetcher;
                for _ in 0..k {
                    own.advance();
                    self.step(a, a_rows, b);
                    (a, b) = (a.wrapping_offset(steps[0]), b.wrapping_offset(steps[1]));
                }
                prefetcher.next = own.next;
                return;
            }
            // Contiguous rows of `a` need no arithmetic on addresses but once in a few steps.
            if Self::IS_FULL && steps[0] == 1 {
                while k >= UNROLLED_STEPS {
                    unroll!(i in 0..UNROLLED_STEPS => {
                        self.step(a.add(i), a_rows, b.offset(i as isize * steps[1]));
                    });
                    (a, b, k) = (
                        a.add(UNROLLED_STEPS),
                        b.offset(UNROLLED_STEPS as isize * steps[1]),
                        k - UNROLLED_STEPS,
                    );
                }
            }
            for _ in 0..k {
                self.step(a, a_rows, b);
                (a, b) = (a.wrapping_offset(steps[0]), b.wrapping_offset(steps[1]));
            }
        }
    }

    /// Adds the outer product of a column of `a` and a row of `b`.
    ///
    /// # Safety
    /// The tile's entries of both must be readable.
    #[inline(always)]
    unsafe fn step(&mut self, a: *const T, a_rows: [isize; ROWS], b: *const T) {
        // SAFETY: the caller vouches for this column of `a` and row of `b`.
        let row_of_b = unsafe { self.load_row(b) };
        for (row, sums) in self.sums.iter_mut().enumerate() {
            // SAFETY: the caller vouches for this column of `a` and row of `b`.
            let factor = Lanes::splat(sums[0].warp(), unsafe { *a.offset(a_rows[row]) });
            for index in 0..REGISTERS {
                sums[index] = factor.mul_add(row_of_b[index], sums[index]);
            }
        }
    }

    /// `sums = alpha sums + beta c`
    ///
    /// # Safety
    /// Unless `beta` is 0, the tile of `c` must be readable.
    #[inline(always)]
    pub unsafe fn blend(&mut self, alpha: T, beta: T, c: *const T, c_row: isize) {
        let warp = self.sums[0][0].warp();
        for sum in self.sums.as_flattened_mut() {
            *sum = *sum * Lanes::splat(warp, alpha);
        }
        if beta != T::ZERO {
            for row in 0..ROWS {
                // SAFETY: the row is one of the tile's.
                let old = unsafe { self.load_row(c.offset(row as isize * c_row)) };
                for (sum, old) in self.sums[row].iter_mut().zip(&old) {
                    *sum = old.mul_add(Lanes::splat(warp, beta), *sum);
                }
            }
        }
    }

    /// Writes the sums to `c`.
    ///
    /// # Safety
    /// The tile of `c` must be this thread's to write. For streaming stores, its rows must be
    /// aligned to registers.
    #[inline(always)]
    pub unsafe fn store(&self, c: *mut T, c_row: isize, stores: Stores) {
        // SAFETY: the caller vouches for the tile, and ragged rows are never streamed.
        unsafe {
            match stores {
                Stores::Streaming if !RAGGED => self.store_as(c, c_row, Stores::Streaming),
                _ => self.store_as(c, c_row, Stores::Cached),
            }
        }
    }

    /// The body of [`store`](Self::store), which each kind of store gets a copy of.
    ///
    /// # Safety
    /// The tile must be valid as for [`store`](Self::store), and not ragged if it is streamed.
    #[inline(always)]
    unsafe fn store_as(&self, c: *mut T, c_row: isize, stores: Stores) {
        for (row, sums) in self.sums.iter().enumerate() {
            for (index, sum) in sums.iter().enumerate() {
                // SAFETY: the register, or its first `last` lanes, lie within the tile.
                unsafe {
                    let to = c.offset(row as isize * c_row).add(self.column(index));
                    if Self::IS_MASKED {
                        sum.store_first(to, self.last)
                    } else {
                        sum.store_as(to, stores)
                    }
                }
            }
        }
    }
}
