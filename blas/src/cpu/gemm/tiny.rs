//! A second route for one tiny real product, for speed. Choosing tiles and setting up their loops
//! would take longer than the product, so this has four tiles in one function. It gives the same
//! bits as the general route.

use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_runtime::ElementType;
use warpmath_simt::{Error, Float, Kernel, Lanes, Level, Shared, Stores, Warp};

use super::microkernel::Microkernel;
use crate::cpu::strided::Strided;
use crate::engine::{Matrix, Strides};
use crate::plan::cpu::tuning::{
    GENERAL_TILE_ROWS, MAX_NARROW_STEPS, MAX_TINY_GEMV_BYTES, MAX_TINY_SIDE,
};

/// The widest tile of one row. It has enough sums to hide the latency of an FMA.
const ROW_REGISTERS: usize = 8;

/// `c = alpha a b + beta c`. Returns `None`, having done nothing, unless the entries are `f32` or `f64`.
///
/// # Safety
/// The matrices must be valid as for a task, have one type, and have the shapes of a product. The
/// rows of `c` must be contiguous, and so must those of a `b` with a side above [`MAX_TINY_SIDE`].
#[inline(always)]
pub(crate) unsafe fn multiply_tiny(
    [alpha, beta]: [Complex64; 2],
    a: Matrix,
    b: Matrix,
    c: Matrix,
) -> Option<Result<(), Error>> {
    // SAFETY: the caller vouches for the matrices, and the reals are their entries.
    unsafe {
        match a.element() {
            ElementType::F32 => Some(multiply([alpha.re as f32, beta.re as f32], a, b, c)),
            ElementType::F64 => Some(multiply([alpha.re, beta.re], a, b, c)),
            _ => None,
        }
    }
}

/// # Safety
/// As for [`multiply_tiny`], and the matrices must be made of `T`.
#[inline(always)]
unsafe fn multiply<T: Float>(
    scalars: [T; 2],
    a: Matrix,
    b: Matrix,
    c: Matrix,
) -> Result<(), Error> {
    let reals =
        |own: Matrix| Strided { origin: own.start().cast(), strides: own.strides(), next: 0 };
    let sizes = [c.rows(), c.columns(), a.columns()];
    let kernel = TinyKernel { sizes, scalars, a: reals(a), b: reals(b), c: reals(c) };
    Level::run_once(&kernel)
}

/// True if the tiles suit one row times `b`, which has contiguous rows. What the widest leaves over
/// goes a register at a time, and waits for each FMA.
#[inline(always)]
pub(crate) fn suits_one_row(b: &Matrix) -> bool {
    let register = Level::active().map_or(1, Level::lanes::<u8>);
    let left = (b.columns() * b.element().size()) & (ROW_REGISTERS * register - 1);
    b.bytes() <= MAX_TINY_GEMV_BYTES
        && (left <= register || left * b.rows() <= MAX_NARROW_STEPS * register)
}

struct TinyKernel<T> {
    sizes: [usize; 3],
    scalars: [T; 2],
    a: Strided<T>,
    b: Strided<T>,
    c: Strided<T>,
}

// SAFETY: it runs only on the thread that made it.
unsafe impl<T> Sync for TinyKernel<T> {}

impl<T: Float> Kernel for TinyKernel<T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        let ([m, n, k], lanes, mut b) = (self.sizes, Lanes::<T, W>::COUNT, self.b);
        let mut packed = MaybeUninit::<[T; MAX_TINY_SIDE * MAX_TINY_SIDE]>::uninit();
        // SAFETY: `packed` has room for `b`, and the tiles cover `c` once.
        unsafe {
            if b.strides.column != 1 {
                b = Strided {
                    origin: packed.as_mut_ptr().cast(),
                    strides: Strides::row_major(n),
                    next: 0,
                };
                self.b.copy_to(warp, b, 1, [k, n]);
            }
            let mut row = 0;
            while row < m {
                let (is_tall, mut column) = (row + GENERAL_TILE_ROWS <= m, 0);
                while is_tall && column + 2 * lanes <= n {
                    self.tile::<W, GENERAL_TILE_ROWS, 2, false>(warp, b, [row, column], 2 * lanes);
                    column += 2 * lanes;
                }
                while !is_tall && column + ROW_REGISTERS * lanes <= n {
                    self.tile::<W, 1, ROW_REGISTERS, false>(
                        warp,
                        b,
                        [row, column],
                        ROW_REGISTERS * lanes,
                    );
                    column += ROW_REGISTERS * lanes;
                }
                while column < n {
                    let columns = lanes.min(n - column);
                    match is_tall {
                        true => self.tile::<W, GENERAL_TILE_ROWS, 1, true>(
                            warp,
                            b,
                            [row, column],
                            columns,
                        ),
                        false => self.tile::<W, 1, 1, true>(warp, b, [row, column], columns),
                    }
                    column += lanes;
                }
                row += if is_tall { GENERAL_TILE_ROWS } else { 1 };
            }
        }
    }
}

impl<T: Float> TinyKernel<T> {
    /// # Safety
    /// The tile of so many `columns` must lie inside `c`, and `b` must have contiguous rows.
    #[inline(always)]
    unsafe fn tile<W: Warp, const ROWS: usize, const REGISTERS: usize, const RAGGED: bool>(
        &self,
        warp: W,
        b: Strided<T>,
        [row, column]: [usize; 2],
        columns: usize,
    ) {
        let (Self { a, c, scalars: [alpha, beta], .. }, k) = (self, self.sizes[2]);
        let mut tile = Microkernel::<T, W, ROWS, REGISTERS, RAGGED>::new(warp, columns);
        let (a_rows, to) = (std::array::from_fn(|i| i as isize * a.strides.row), c.at(row, column));
        // SAFETY: the caller vouches for the tile.
        unsafe {
            tile.accumulate(
                [a.at(row, 0), b.at(0, column)],
                a_rows,
                [a.strides.column, b.strides.row],
                k,
                None,
            );
            tile.blend(*alpha, *beta, to, c.strides.row);
            tile.store(to, c.strides.row, Stores::Cached);
        }
    }
}
