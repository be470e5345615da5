//! A second route for one tiny product, for speed. Choosing tiles and setting up their loops would
//! take longer than the product, so this has a few tiles in one function, and packs on the stack. It
//! gives the same bits as the general route.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_runtime::ElementType;
use warpmath_simt::{Error, Float, Kernel, Lanes, Level, MAX_LANES, Shared, Stores, Warp, unroll};

use super::microkernel::Microkernel;
use crate::cpu::entries::copy_run;
use crate::cpu::interleaved::{alternating, complex_times};
use crate::cpu::strided::Strided;
use crate::engine::{Matrix, Strides};
use crate::plan::cpu::tuning::{GENERAL_TILE_ROWS, MAX_TINY_SIDE};

/// The distance between the real rows of a packed complex matrix.
const PITCH: usize = (2 * MAX_TINY_SIDE).next_multiple_of(MAX_LANES);

/// `c = alpha a b + beta c`. Returns `None`, having done nothing, if the entries have 16 bits.
///
/// # Safety
/// The matrices must be valid as for a task, have one type, and have the shapes of a product with no
/// side above [`MAX_TINY_SIDE`]. The rows of `c` must be contiguous.
#[inline(always)]
pub(crate) unsafe fn multiply_tiny(
    scalars @ [alpha, beta]: [Complex64; 2],
    a: Matrix,
    b: Matrix,
    c: Matrix,
) -> Option<Result<(), Error>> {
    // SAFETY: the caller vouches for the matrices, and each arm names their real type.
    unsafe {
        match a.element() {
            ElementType::F32 => Some(multiply([alpha.re as f32, beta.re as f32], a, b, c)),
            ElementType::F64 => Some(multiply([alpha.re, beta.re], a, b, c)),
            ElementType::ComplexF32 => Some(multiply_complex::<f32>(scalars, a, b, c)),
            ElementType::ComplexF64 => Some(multiply_complex::<f64>(scalars, a, b, c)),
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
    Level::run_once(&TinyKernel { sizes, scalars, a: reals(a), b: reals(b), c: reals(c) })
}

/// Reduces the product to a real one, by the 1m method.
///
/// # Safety
/// As for [`multiply_tiny`], and the matrices must be made of pairs of `T`.
#[inline(always)]
unsafe fn multiply_complex<T: Float>(
    scalars: [Complex64; 2],
    a: Matrix,
    b: Matrix,
    c: Matrix,
) -> Result<(), Error> {
    Level::run_once(&ComplexKernel::<T> { scalars, a, b, c, real: PhantomData })
}

struct ComplexKernel<T> {
    scalars: [Complex64; 2],
    a: Matrix,
    b: Matrix,
    c: Matrix,
    real: PhantomData<T>,
}

/// Room for so many real `ROWS` of a complex matrix.
#[repr(align(64))]
struct Packed<T, const ROWS: usize>([[T; PITCH]; ROWS]);

impl<T: Float> Kernel for ComplexKernel<T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        let (&Self { scalars: [alpha, beta], ref a, ref b, ref c, .. }, lanes) =
            (self, Lanes::<T, W>::COUNT);
        let ([m, n], k) = ([c.rows(), 2 * c.columns()], a.columns());
        let mut room_for_a = MaybeUninit::<Packed<T, MAX_TINY_SIDE>>::uninit();
        let mut room_for_b = MaybeUninit::<Packed<T, { 2 * MAX_TINY_SIDE }>>::uninit();
        let expanded = Strided::packed(room_for_b.as_mut_ptr().cast::<T>(), [2 * k, PITCH]);
        let conjugation = alternating(warp, [1.0, b.imaginary_sign()]);
        let turn = alternating(warp, [-a.imaginary_sign(), a.imaginary_sign()]);
        // SAFETY: the rooms hold `a`, and two rows for each of `b`. Loads and stores are masked to
        // the rows of the operands.
        unsafe {
            let real_a = with_contiguous_rows(a, room_for_a.as_mut_ptr().cast(), PITCH);
            let real_b = with_contiguous_rows(b, expanded.origin, 2 * PITCH);
            let real_c = c.every(0).reals::<T>();
            for column in (0..n.div_ceil(lanes)).map(|register| register * lanes) {
                let used = lanes.min(n - column);
                for row in 0..k {
                    let mut value =
                        Lanes::load_first(warp, real_b.at(row, column), used) * conjugation;
                    if alpha.im != 0.0 {
                        value = complex_times(value, alpha).optimization_barrier();
                    }
                    value.store(expanded.at(2 * row, column));
                    (value.swap_pairs() * turn).store(expanded.at(2 * row + 1, column));
                }
                for at in (0..if beta.im == 0.0 { 0 } else { m }).map(|row| real_c.at(row, column))
                {
                    complex_times(Lanes::load_first(warp, at, used), beta).store_first(at, used);
                }
            }
            let real = |own: Complex64| if own.im == 0.0 { T::nearest(own.re) } else { T::ONE };
            let (sizes, scalars) = ([m, n, 2 * k], [real(alpha), real(beta)]);
            let kernel = &TinyKernel { sizes, scalars, a: real_a, b: expanded, c: real_c };
            kernel.run_tiles(warp, expanded);
        }
    }
}

/// The reals of a complex matrix: where they lie if its rows are contiguous, and else copied to rows
/// that are `pitch` apart in `room`.
///
/// # Safety
/// The matrix must be readable, and fit the room.
#[inline(always)]
unsafe fn with_contiguous_rows<T: Float>(
    matrix: &Matrix,
    room: *mut T,
    pitch: usize,
) -> Strided<T> {
    if matrix.strides().column == 1 {
        return matrix.every(0).reals();
    }
    let (packed, stride) = (Strided::packed(room, [0, pitch]), matrix.strides().column);
    for row in 0..matrix.rows() {
        let (from, to) = (matrix.entry(row, 0), packed.at(row, 0).cast());
        // SAFETY: the row exists on both sides.
        unsafe { copy_run::<[T; 2], true>(from, stride, to, matrix.columns()) };
    }
    packed
}

pub(super) struct TinyKernel<T> {
    pub sizes: [usize; 3],
    pub scalars: [T; 2],
    pub a: Strided<T>,
    pub b: Strided<T>,
    pub c: Strided<T>,
}

// SAFETY: it runs only on the thread that made it.
unsafe impl<T> Sync for TinyKernel<T> {}

impl<T: Float> Kernel for TinyKernel<T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        let ([m, n, k], mut b) = (self.sizes, self.b);
        let mut packed = MaybeUninit::<[T; MAX_TINY_SIDE * MAX_TINY_SIDE]>::uninit();
        // SAFETY: `packed` has room for `b`.
        unsafe {
            if b.strides.column != 1 {
                b = Strided {
                    origin: packed.as_mut_ptr().cast(),
                    strides: Strides::row_major(n),
                    next: 0,
                };
                self.b.copy_to(warp, b, 1, [k, n]);
            }
            let lanes = Lanes::<T, W>::COUNT;
            if m % GENERAL_TILE_ROWS == 0 && n % (2 * lanes) == 0 {
                self.run_whole_tiles::<W, GENERAL_TILE_ROWS, 2>(warp, b);
            } else if const { W::BYTES == 64 } && m % (2 * GENERAL_TILE_ROWS) == 0 && n == lanes {
                self.run_whole_tiles::<W, { 2 * GENERAL_TILE_ROWS }, 1>(warp, b);
            } else {
                self.run_tiles(warp, b);
            }
        }
    }
}

impl<T: Float> TinyKernel<T> {
    /// Spares a product that has no edges the arithmetic on them, which takes a sixth of the time.
    ///
    /// # Safety
    /// As for [`run_tiles`](Self::run_tiles), and tiles of so many `ROWS` and `REGISTERS` must divide `c`.
    #[inline(always)]
    unsafe fn run_whole_tiles<W: Warp, const ROWS: usize, const REGISTERS: usize>(
        &self,
        warp: W,
        b: Strided<T>,
    ) {
        let &Self { a, c, scalars: [alpha, beta], sizes: [m, n, k], .. } = self;
        let (width, steps) = (REGISTERS * Lanes::<T, W>::COUNT, [a.strides.column, b.strides.row]);
        let a_rows = std::array::from_fn(|i| i as isize * a.strides.row);
        // The compiler would step through the rows by a chain of additions, which in a tall tile
        // takes longer than the products.
        let a_rows = if ROWS > GENERAL_TILE_ROWS { std::hint::black_box(a_rows) } else { a_rows };
        let [mut row, mut column] = [0; 2];
        while row < m {
            let mut tile = Microkernel::<T, W, ROWS, REGISTERS, false>::new(warp, width);
            // SAFETY: the tile lies inside `c`.
            unsafe {
                tile.accumulate([a.at(row, 0), b.at(0, column)], a_rows, steps, k, None);
                tile.blend(alpha, beta, c.at(row, column), c.strides.row);
                tile.store(c.at(row, column), c.strides.row, Stores::Cached);
            }
            [row, column] =
                if column + width < n { [row, column + width] } else { [row + ROWS, 0] };
        }
    }

    /// # Safety
    /// The matrices must be valid, and `b` must be the kernel's, with contiguous rows.
    #[inline(always)]
    pub unsafe fn run_tiles<W: Warp>(&self, warp: W, b: Strided<T>) {
        let ([m, n, _], lanes, mut row) = (self.sizes, Lanes::<T, W>::COUNT, 0);
        while row < m {
            let mut column = 0;
            // SAFETY: the tiles cover `c` once.
            unsafe {
                while column + lanes < n {
                    self.tile::<W, 2>(warp, b, [row, column], (2 * lanes).min(n - column));
                    column += 2 * lanes;
                }
                if column < n {
                    self.tile::<W, 1>(warp, b, [row, column], n - column);
                }
            }
            row += GENERAL_TILE_ROWS;
        }
    }

    /// A tile that overhangs the last row repeats that row, and stores it once.
    ///
    /// # Safety
    /// The tile must start inside `c`, its `columns` must lie there and reach into the last register,
    /// and `b` must have contiguous rows.
    #[inline(always)]
    unsafe fn tile<W: Warp, const REGISTERS: usize>(
        &self,
        warp: W,
        b: Strided<T>,
        [row, column]: [usize; 2],
        columns: usize,
    ) {
        let (&Self { a, c, scalars: [alpha, beta], sizes: [m, _, k], .. }, mut a_rows) =
            (self, [0; GENERAL_TILE_ROWS]);
        let mut tile = Microkernel::<T, W, GENERAL_TILE_ROWS, REGISTERS, true>::new(warp, columns);
        unroll!(i in 0..GENERAL_TILE_ROWS => { a_rows[i] = i.min(m - 1 - row) as isize * a.strides.row });
        // SAFETY: the caller vouches for the tile, and only rows of `c` are blended and stored.
        unsafe {
            let steps = [a.strides.column, b.strides.row];
            tile.accumulate([a.at(row, 0), b.at(0, column)], a_rows, steps, k, None);
            unroll!(i in 0..GENERAL_TILE_ROWS => {
                if i == 0 || row + i < m {
                    let (mut own, to) = (tile.row(i), c.at(row + i, column));
                    own.blend(alpha, beta, to, 0);
                    own.store(to, 0, Stores::Cached);
                }
            });
        }
    }
}
