//! Substitution on a packed strip of right-hand sides, as in BLIS's `gemmtrsm`.
//!
//! For each few rows, the microkernel subtracts what the solved rows contribute, and the small
//! triangle that is left is solved in registers.

use warpmath_device::Complex64;
use warpmath_simt::complex::Interleaved;
use warpmath_simt::prefetch::StridePrefetcher;
use warpmath_simt::{Float, Lanes, Stores, Warp, unroll};

use crate::Triangle;
use crate::cpu::gemm::{Macrokernel, pack_rows};
use crate::cpu::interleaved::alternating;
use crate::cpu::strided::Strided;
use crate::engine::{StridedBatch, Strides};
use crate::plan::cpu::MicroTile;
use crate::plan::cpu::tuning::MAX_TILE_ROWS;

/// What a row is multiplied by, to divide it by its pivot.
#[derive(Clone, Copy)]
pub(super) struct Weight<T> {
    factor: [T; 2],
    /// A power of two, which is 1 unless the pivot's reciprocal is no normal number.
    scale: T,
}

impl<T: Float> Weight<T> {
    #[inline(always)]
    pub fn new(factor: Complex64, scale: f64) -> Self {
        Self { factor: [T::nearest(factor.re), T::nearest(factor.im)], scale: T::nearest(scale) }
    }
}

/// Rows in scratch, each a whole number of registers long.
///
/// As in the 1m method, a solved complex row is followed by the row that multiplies the imaginary
/// parts of the triangle.
#[derive(Clone, Copy)]
pub(super) struct Strip<T, W> {
    pub warp: W,
    /// The real rows.
    pub reals: Strided<T>,
    /// The reals in an entry.
    pub parts: usize,
    /// True if the triangle stands for its conjugate.
    pub conjugates: bool,
}

impl<T: Float, W: Warp> Strip<T, W> {
    /// The rows of entries, without those that follow complex ones.
    #[inline(always)]
    pub fn rows(self) -> Strided<T> {
        let strides = Strides::row_major(self.reals.strides.row as usize * self.parts);
        Strided { strides, ..self.reals }
    }

    /// Copies `from` in. Lanes that it leaves over become zero, since old scratch could be subnormal,
    /// which is slow.
    ///
    /// # Safety
    /// `from` must be readable, and the strip must have room for it.
    #[inline(always)]
    pub unsafe fn fill(self, from: StridedBatch) {
        let width = self.reals.strides.row as usize;
        // SAFETY: the strip has these rows.
        unsafe {
            if from.columns() * self.parts < width {
                self.reals.origin.write_bytes(0, from.rows() * self.parts * width);
            }
            pack_rows(self.warp, from, self.rows(), 1);
        }
    }

    /// Makes the row that follows a complex one from its lanes, with their pairs swapped.
    #[inline(always)]
    pub fn turn(self) -> Lanes<T, W> {
        alternating(self.warp, if self.conjugates { [1.0, -1.0] } else { [-1.0, 1.0] })
    }

    /// Subtracts from `rows` rows at `target` the product of their rows of `a` with the `solved`
    /// rows at `source`. The first `skipped` reals of each row are left alone.
    ///
    /// # Safety
    /// All those rows must exist, and `a` must have those entries.
    #[inline(always)]
    pub unsafe fn subtract(
        self,
        a: Strided<T>,
        [target, rows]: [usize; 2],
        [source, solved]: [usize; 2],
        skipped: usize,
    ) {
        let n = self.reals.strides.row as usize - skipped;
        let tile = MicroTile::for_warp::<T, W>(rows, n);
        let product = Macrokernel {
            count: 1,
            m: rows,
            n,
            k: solved * self.parts,
            alpha: -T::ONE,
            beta: T::ONE,
            a: Strided { next: 0, ..a.starting_at(target, source * self.parts) },
            b: self.reals.starting_at(source * self.parts, skipped),
            b_strip: tile.registers * Lanes::<T, W>::COUNT,
            c: self.rows().starting_at(target, skipped),
            stores: Stores::Cached,
        };
        if solved > 0 && rows > 0 {
            // SAFETY: the caller vouches for the operands.
            unsafe { product.run(self.warp, tile, &mut { StridePrefetcher::IDLE }) };
        }
    }

    /// Solves with a `triangle` of `a`, which has a weight for each of its rows.
    ///
    /// # Safety
    /// The strip must have as many rows, and `a` must be a real row-major matrix.
    #[inline(always)]
    pub unsafe fn solve(self, a: Strided<T>, triangle: Triangle, weights: &[Weight<T>]) {
        let (n, scales) = (weights.len(), weights.iter().any(|weight| weight.scale != T::ONE));
        for solved in (0..n).step_by(MAX_TILE_ROWS) {
            let rows = MAX_TILE_ROWS.min(n - solved);
            let (target, source, first, direction) = match triangle {
                Triangle::Lower => (solved, 0, solved, 1),
                Triangle::Upper => (n - solved - rows, n - solved, n - solved - 1, -1),
            };
            let strides =
                Strides { row: direction * a.strides.row, column: direction * self.parts as isize };
            let corner = Strided { strides, ..a.starting_at(first, first * self.parts) };
            let weights = (weights.as_ptr().wrapping_add(first), scales);
            // SAFETY: the `rows` from `first` on, in this direction, are rows of the triangle.
            unsafe {
                self.subtract(a, [target, rows], [source, solved], 0);
                match self.parts {
                    1 => self.solve_corner::<false>(corner, weights, [first, rows], direction),
                    _ => self.solve_corner::<true>(corner, weights, [first, rows], direction),
                }
            }
        }
    }

    /// Solves so many `rows`, from `first` on in `direction`, with the lower triangle of `corner`.
    /// The scales of the weights are ignored unless `scales` is true.
    ///
    /// # Safety
    /// The strip must have `rows` rows from `first` on, each with a weight and a row of `corner`.
    #[inline(always)]
    unsafe fn solve_corner<const COMPLEX: bool>(
        self,
        corner: Strided<T>,
        (weights, scales): (*const Weight<T>, bool),
        [first, rows]: [usize; 2],
        direction: isize,
    ) {
        self.warp.codelet(
            #[inline(always)]
            move || {
                let (warp, turn, all) = (self.warp, self.turn(), self.rows());
                let step = direction * all.strides.row;
                for register in 0..self.reals.strides.row as usize / Lanes::<T, W>::COUNT {
                    let top = all.at(first, register * Lanes::<T, W>::COUNT);
                    let mut solved = [[turn; 2]; MAX_TILE_ROWS];
                    unroll!(i in 0..MAX_TILE_ROWS => {
                        if i >= rows {
                            continue;
                        }
                        // SAFETY: the caller vouches for row `i`.
                        unsafe {
                            let at = top.offset(i as isize * step);
                            let mut value = Lanes::load(warp, at);
                            for (k, &[straight, turned]) in solved[..i].iter().enumerate() {
                                let entry = corner.at(i, k);
                                value = (-Lanes::splat(warp, *entry)).mul_add(straight, value);
                                if COMPLEX {
                                    value = (-Lanes::splat(warp, *entry.add(1))).mul_add(turned, value);
                                }
                            }
                            let Weight { factor, scale } = *weights.offset(i as isize * direction);
                            value = match COMPLEX {
                                true => Interleaved(value).times_fusing_re(factor).0,
                                false => value * Lanes::splat(warp, factor[0]),
                            };
                            if scales {
                                // The barrier keeps this a branch, and so off the chain of each row.
                                value = (value * Lanes::splat(warp, scale)).optimization_barrier();
                            }
                            value.store(at);
                            solved[i] = [value, value.swap_pairs() * turn];
                            if COMPLEX {
                                solved[i][1].store(at.offset(self.reals.strides.row));
                            }
                        }
                    });
                }
            },
        );
    }
}
