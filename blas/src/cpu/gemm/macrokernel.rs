//! The macrokernel: the loops that cover a block of `c` with tiles, and run the microkernel on
//! each.
//!
//! Each size of tile has a function of its own, which also holds the loops over equal tiles and
//! over a batch, so that a small product pays for one indirect call.

use std::hint::black_box;

use warpmath_simt::prefetch::StridePrefetcher;
use warpmath_simt::{Float, Lanes, Stores, Warp};

use super::microkernel::Microkernel;
use crate::cpu::strided::Strided;
use crate::plan::cpu::MicroTile;
use crate::plan::cpu::tuning::PREFETCH_C_FROM_K;

/// `c = alpha a b + beta c` for `count` matrices.
///
/// `a` has any strides. The rows of `b` and `c` are contiguous. With `beta = 0`, `c` is not read.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Macrokernel<T> {
    pub count: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub alpha: T,
    pub beta: T,
    pub a: Strided<T>,
    pub b: Strided<T>,
    /// The distance in `b` from one tile's columns to the next tile's. Packing makes it longer.
    pub b_strip: usize,
    pub c: Strided<T>,
    /// Streaming needs the rows of `c` to be whole, aligned registers.
    pub stores: Stores,
}

impl<T: Float> Macrokernel<T> {
    /// Covers `c` with whole tiles, and its right and bottom edges with smaller ones.
    ///
    /// # Safety
    /// Every entry of the operands must be readable, and those of `c` this thread's to write.
    #[inline(never)]
    pub unsafe fn run<W: Warp>(
        &self,
        warp: W,
        tile: MicroTile,
        prefetcher: &mut StridePrefetcher<2>,
    ) {
        let width = tile.registers * Lanes::<T, W>::COUNT;
        // A division would be a noticeable part of one tile's time.
        let down = if self.m == tile.rows { 1 } else { self.m / tile.rows };
        let across = if self.n == width { 1 } else { self.n / width };
        for strips in [[0, across, width], [across, 1, self.n - across * width]] {
            let (edge, left) = (down * tile.rows, self.m - down * tile.rows);
            // Without fixed-size kernels, the bottom edge goes a row at a time.
            let bottom = if W::HAS_FIXED_SIZE_KERNELS { [edge, 1, left] } else { [edge, left, 1] };
            for tiles in [[0, down, tile.rows], bottom] {
                if strips[1] * strips[2] * tiles[1] * tiles[2] > 0 {
                    // SAFETY: these tiles lie inside the caller's operands.
                    unsafe { self.run_tiles(warp, tiles, strips, width, prefetcher) };
                }
            }
        }
    }

    /// Like [`run`](Self::run), where one tile is all of `c`.
    ///
    /// # Safety
    /// The operands must be valid as for [`run`](Self::run).
    #[inline(always)]
    pub unsafe fn run_one_tile<W: Warp>(&self, warp: W) {
        // SAFETY: the one tile is exactly the caller's `c`.
        unsafe {
            self.run_tiles(warp, [0, 1, self.m], [0, 1, self.n], 0, &mut { StridePrefetcher::IDLE })
        }
    }

    /// Runs `tiles` tiles of `rows` by `columns` from `row` on, in each of `strips` strips from
    /// number `strip` on.
    ///
    /// # Safety
    /// The operands must be valid as for [`run`](Self::run), and the tiles must lie inside them.
    #[inline(always)]
    unsafe fn run_tiles<W: Warp>(
        &self,
        warp: W,
        [row, tiles, rows]: [usize; 3],
        [strip, strips, columns]: [usize; 3],
        width: usize,
        prefetcher: &mut StridePrefetcher<2>,
    ) {
        let batch = TileLoop { count: self.count, by: [self.a.next, self.b.next, self.c.next] };
        let across = TileLoop { count: strips, by: [0, self.b_strip as isize, width as isize] };
        let down = TileLoop {
            count: tiles,
            by: [self.a.strides.row * rows as isize, 0, self.c.strides.row * rows as isize],
        };
        let grid = TileGrid {
            origins: [
                self.a.at(row, 0),
                self.b.origin.wrapping_add(strip * self.b_strip),
                self.c.at(row, strip * width),
            ],
            // The loops follow memory, except that those of one step go outside, where they are
            // free.
            loops: if tiles * strips == 1 { [across, down, batch] } else { [batch, across, down] },
            columns,
        };
        // SAFETY: `grid` describes the caller's tiles, and the function is the one for their size.
        unsafe { select::<T, W>(rows, columns)(warp, self, &grid, prefetcher) };
    }
}

/// Equal tiles: a rectangle of them in each matrix.
struct TileGrid<T> {
    /// The first entries of `a`, `b` and `c`.
    origins: [*mut T; 3],
    /// The loops over the batch, across and down, with the outermost first.
    loops: [TileLoop; 3],
    /// The columns of a tile.
    columns: usize,
}

/// A loop over tiles.
#[derive(Clone, Copy)]
struct TileLoop {
    /// The number of steps, which is at least 1.
    count: usize,
    /// How far a step moves `a`, `b` and `c`.
    by: [isize; 3],
}

impl TileLoop {
    #[inline(always)]
    fn for_each<T>(&self, [mut a, mut b, mut c]: [*mut T; 3], mut body: impl FnMut([*mut T; 3])) {
        let mut left = self.count;
        loop {
            body([a, b, c]);
            left -= 1;
            if left == 0 {
                return;
            }
            (a, b, c) = (
                a.wrapping_offset(self.by[0]),
                b.wrapping_offset(self.by[1]),
                c.wrapping_offset(self.by[2]),
            );
        }
    }
}

type TileFunction<T, W> = unsafe fn(W, &Macrokernel<T>, &TileGrid<T>, &mut StridePrefetcher<2>);

const fn exists<W: Warp>(rows: usize, registers: usize) -> bool {
    MicroTile { rows, registers }.exists::<W>()
}

/// The function for tiles of this size. Only the tiles that exist for `W` are compiled.
#[inline(always)]
fn select<T: Float, W: Warp>(rows: usize, columns: usize) -> TileFunction<T, W> {
    let lanes = Lanes::<T, W>::COUNT;
    macro_rules! codelets {
        ($($registers:literal: $($rows:literal)*;)*) => {
            match (columns.div_ceil(lanes), rows, columns % lanes != 0) {
                $($(
                    ($registers, $rows, true) if const { exists::<W>($rows, $registers) } => {
                        multiply_tiles::<T, W, $rows, $registers, true>
                    }
                    ($registers, $rows, false) if const { exists::<W>($rows, $registers) } => {
                        multiply_tiles::<T, W, $rows, $registers, false>
                    }
                )*)*
                _ => unreachable!("the planner has no such tile"),
            }
        };
    }
    codelets! {
        1: 1 2 3 4 5 6;
        2: 1 2 3 4 5 6;
        3: 1 2 3 4 5 6;
        4: 1 2 3 4 5 6;
    }
}

/// Runs the microkernel on each tile of `grid`. `RAGGED` tiles do not fill their last register.
///
/// # Safety
/// The tiles must have this size, and lie inside operands that are valid as for
/// [`Macrokernel::run`].
unsafe fn multiply_tiles<
    T: Float,
    W: Warp,
    const ROWS: usize,
    const REGISTERS: usize,
    const RAGGED: bool,
>(
    warp: W,
    product: &Macrokernel<T>,
    grid: &TileGrid<T>,
    prefetcher: &mut StridePrefetcher<2>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let Macrokernel { k, alpha, beta, stores, .. } = *product;
            let (a_strides, b_row, c_row) =
                (product.a.strides, product.b.strides.row, product.c.strides.row);
            let tile = Microkernel::<T, W, ROWS, REGISTERS, RAGGED>::new(warp, grid.columns);
            let (plain, prefetches) =
                (product.alpha == T::ONE && product.beta == T::ZERO, !prefetcher.is_idle());
            // Were it to see their even spacing, the compiler would chain an addition for each row.
            let mut a_rows: [isize; ROWS] = std::array::from_fn(|row| row as isize * a_strides.row);
            if ROWS > 4 {
                a_rows = black_box(a_rows);
                a_rows[0] = 0;
            }
            let [outer, middle, inner] = &grid.loops;
            outer.for_each(
                grid.origins,
                #[inline(always)]
                |origins| {
                    middle.for_each(
                        origins,
                        #[inline(always)]
                        |origins| {
                            inner.for_each(
                                origins,
                                #[inline(always)]
                                |[a, b, c]| {
                                    if k >= PREFETCH_C_FROM_K && stores == Stores::Cached {
                                        tile.prefetch(c, c_row);
                                    }
                                    let mut tile = tile;
                                    // SAFETY: the tile lies inside the grid.
                                    unsafe {
                                        tile.accumulate(
                                            [a, b],
                                            a_rows,
                                            [a_strides.column, b_row],
                                            k,
                                            prefetches.then_some(&mut *prefetcher),
                                        );
                                        if !plain {
                                            tile.blend(alpha, beta, c, c_row);
                                        }
                                        tile.store(c, c_row, stores);
                                    }
                                },
                            );
                        },
                    );
                },
            );
        },
    );
}
