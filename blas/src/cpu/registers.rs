//! A tile of `c` in registers.
//!
//! Each step of `k` loads a row of `b`, and adds its multiples by a column of `a` to the tile. So
//! every entry is one chain of FMAs in the order of `k`, whatever the tile.

use warpmath_simt::{CACHE_LINE, Float, Lanes, Stores, Warp, prefetch, prefetch_far, unroll};

use crate::plan::cpu::MAX_TILE_ROWS;

const UNROLLED: usize = 4;

/// Two runs of memory to bring into the cache, a little with each step of `k`. Bursts would stall
/// the arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Prefetcher {
    pub next: [*const u8; 2],
    pub bytes_per_step: [usize; 2],
}

impl Prefetcher {
    pub const IDLE: Self = Self { next: [std::ptr::null(); 2], bytes_per_step: [0; 2] };

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.bytes_per_step == [0; 2]
    }

    #[inline(always)]
    fn advance(&mut self) {
        for (next, bytes) in self.next.iter_mut().zip(self.bytes_per_step) {
            prefetch_far(std::mem::replace(next, next.wrapping_add(bytes)));
        }
    }
}

/// Its methods need the memory under the tile to be valid.
#[derive(Clone, Copy)]
pub(super) struct Registers<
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
    Registers<T, W, ROWS, REGISTERS, RAGGED>
{
    const IS_MASKED: bool = RAGGED && REGISTERS == 1;
    /// Whether it is the tile of large products.
    const IS_FULL: bool = !RAGGED && ROWS == MAX_TILE_ROWS && 8 * REGISTERS == W::REGISTERS;

    /// Of zeros, with so many `columns`.
    #[inline(always)]
    pub fn new(warp: W, columns: usize) -> Self {
        let last = columns - (REGISTERS - 1) * Lanes::<T, W>::COUNT;
        Self { sums: [[Lanes::zero(warp); REGISTERS]; ROWS], last }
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

    #[inline(always)]
    pub unsafe fn load_row(&self, row: *const T) -> [Lanes<T, W>; REGISTERS] {
        let (mut registers, warp) = (self.sums[0], self.sums[0][0].warp());
        for (index, register) in registers.iter_mut().enumerate() {
            // SAFETY: passed on to the caller.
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

    #[inline(always)]
    pub fn prefetch(&self, c: *const T, c_row: isize) {
        for row in (0..ROWS).map(|row| c.wrapping_offset(row as isize * c_row)) {
            for line in 0..(REGISTERS * W::BYTES).div_ceil(CACHE_LINE) {
                prefetch(row.wrapping_byte_add(line * CACHE_LINE));
            }
            prefetch(row.wrapping_byte_add(REGISTERS * W::BYTES - 1));
        }
    }

    #[inline(always)]
    pub unsafe fn accumulate(
        &mut self,
        [mut a, mut b]: [*mut T; 2],
        a_rows: [isize; ROWS],
        steps: [isize; 2],
        mut k: usize,
        prefetcher: Option<&mut Prefetcher>,
    ) {
        let width = REGISTERS * Lanes::<T, W>::COUNT;
        // SAFETY: passed on to the caller.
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
            // Packed operands need no arithmetic on addresses but once in a few steps.
            if Self::IS_FULL && steps == [1, width as isize] {
                while k >= UNROLLED {
                    unroll!(i in 0..UNROLLED => { self.step(a.add(i), a_rows, b.add(i * width)) });
                    (a, b, k) = (a.add(UNROLLED), b.add(UNROLLED * width), k - UNROLLED);
                }
            }
            for _ in 0..k {
                self.step(a, a_rows, b);
                (a, b) = (a.wrapping_offset(steps[0]), b.wrapping_offset(steps[1]));
            }
        }
    }

    #[inline(always)]
    unsafe fn step(&mut self, a: *const T, a_rows: [isize; ROWS], b: *const T) {
        // SAFETY: passed on to the caller.
        let row_of_b = unsafe { self.load_row(b) };
        for (row, sums) in self.sums.iter_mut().enumerate() {
            // SAFETY: passed on to the caller.
            let factor = Lanes::splat(sums[0].warp(), unsafe { *a.offset(a_rows[row]) });
            for index in 0..REGISTERS {
                sums[index] = factor.mul_add(row_of_b[index], sums[index]);
            }
        }
    }

    #[inline(always)]
    pub unsafe fn blend(&mut self, alpha: T, beta: T, c: *const T, c_row: isize) {
        let warp = self.sums[0][0].warp();
        for sum in self.sums.as_flattened_mut() {
            *sum = *sum * Lanes::splat(warp, alpha);
        }
        if beta != T::ZERO {
            for row in 0..ROWS {
                // SAFETY: passed on to the caller.
                let old = unsafe { self.load_row(c.offset(row as isize * c_row)) };
                for (sum, old) in self.sums[row].iter_mut().zip(&old) {
                    *sum = old.mul_add(Lanes::splat(warp, beta), *sum);
                }
            }
        }
    }

    /// Streaming needs the rows to be aligned to registers.
    #[inline(always)]
    pub unsafe fn store(&self, c: *mut T, c_row: isize, stores: Stores) {
        // SAFETY: passed on to the caller.
        unsafe {
            match stores {
                Stores::Streaming if !RAGGED => self.store_as(c, c_row, Stores::Streaming),
                _ => self.store_as(c, c_row, Stores::Cached),
            }
        }
    }

    #[inline(always)]
    unsafe fn store_as(&self, c: *mut T, c_row: isize, stores: Stores) {
        for (row, sums) in self.sums.iter().enumerate() {
            for (index, sum) in sums.iter().enumerate() {
                // SAFETY: passed on to the caller.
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
