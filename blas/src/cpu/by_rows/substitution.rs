//! Substitution on a packed strip of right-hand sides, as in BLIS's `gemmtrsm`.
//!
//! For each few rows, the microkernel subtracts what the solved rows contribute, and the small
//! triangle that is left is solved in registers. A product with the triangle takes the same steps in
//! the opposite order, so that it reads each row before it overwrites it.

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

/// What a row is multiplied by for its entry on the diagonal: that entry, or in a solve its reciprocal.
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

    /// `values` times the factor, without the scale.
    #[inline(always)]
    fn applied_to<W: Warp, const COMPLEX: bool>(self, values: Lanes<T, W>) -> Lanes<T, W> {
        match COMPLEX {
            true => Interleaved(values).times_fusing_re(self.factor).0,
            false => values * Lanes::splat(values.warp(), self.factor[0]),
        }
    }
}

/// Rows in scratch, each a whole number of registers long.
///
/// As in the 1m method, a complex row that the microkernel reads is followed by the row that
/// multiplies the imaginary parts of the triangle.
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
        // SAFETY: it asks the same of the rows.
        unsafe { self.add(-T::ONE, a, [target, rows], [source, solved], skipped) }
    }

    /// [`subtract`](Self::subtract), but it adds `alpha` times the product.
    ///
    /// # Safety
    /// All those rows must exist, and `a` must have those entries.
    #[inline(always)]
    unsafe fn add(
        self,
        alpha: T,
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
            alpha,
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
            let corner = Corner::new(a, triangle, weights, solved, self.parts);
            // SAFETY: the corner and the rows before it are rows of the triangle.
            unsafe {
                self.subtract(a, corner.target, corner.source, 0);
                match self.parts {
                    1 => self.solve_corner::<false>(corner, scales),
                    _ => self.solve_corner::<true>(corner, scales),
                }
            }
        }
    }

    /// Multiplies by a `triangle` of `a`, which has a weight for each of its rows.
    ///
    /// # Safety
    /// The strip must have as many rows, and `a` must be a real row-major matrix.
    #[inline(always)]
    pub unsafe fn multiply(self, a: Strided<T>, triangle: Triangle, weights: &[Weight<T>]) {
        let (lanes, width) = (Lanes::<T, W>::COUNT, self.reals.strides.row as usize);
        // SAFETY: a complex row is followed by room for another. The corner and the rows before it
        // are rows of the triangle.
        unsafe {
            for row in 0..if self.parts == 2 { weights.len() } else { 0 } {
                for at in (0..width / lanes).map(|register| self.rows().at(row, register * lanes)) {
                    (Lanes::load(self.warp, at).swap_pairs() * self.turn()).store(at.add(width));
                }
            }
            for earlier in (0..weights.len()).step_by(MAX_TILE_ROWS).rev() {
                let corner = Corner::new(a, triangle, weights, earlier, self.parts);
                match self.parts {
                    1 => self.multiply_corner::<false>(corner),
                    _ => self.multiply_corner::<true>(corner),
                }
                self.add(T::ONE, a, corner.target, corner.source, 0);
            }
        }
    }

    /// Multiplies the rows of `corner` by its triangle.
    ///
    /// # Safety
    /// The strip must have those rows.
    #[inline(always)]
    unsafe fn multiply_corner<const COMPLEX: bool>(self, corner: Corner<T>) {
        self.warp.codelet(
            #[inline(always)]
            move || {
                let (warp, turn, all) = (self.warp, self.turn(), self.rows());
                let step = corner.direction * all.strides.row;
                for register in 0..self.reals.strides.row as usize / Lanes::<T, W>::COUNT {
                    let top = all.at(corner.first, register * Lanes::<T, W>::COUNT);
                    let mut old = [[turn; 2]; MAX_TILE_ROWS];
                    unroll!(i in 0..MAX_TILE_ROWS => {
                        if i >= corner.target[1] {
                            continue;
                        }
                        // SAFETY: the caller vouches for row `i`.
                        unsafe {
                            let at = top.offset(i as isize * step);
                            let own = Lanes::load(warp, at);
                            old[i] = [own, own.swap_pairs() * turn];
                            let weighted = corner.weight(i).applied_to::<W, COMPLEX>(own);
                            corner.add_row::<W, COMPLEX, false>(weighted, &old[..i]).store(at);
                        }
                    });
                }
            },
        );
    }

    /// Solves the rows of `corner` with its triangle. The scales of the weights are ignored unless
    /// `scales` is true.
    ///
    /// # Safety
    /// The strip must have those rows.
    #[inline(always)]
    unsafe fn solve_corner<const COMPLEX: bool>(self, corner: Corner<T>, scales: bool) {
        self.warp.codelet(
            #[inline(always)]
            move || {
                let (warp, turn, all) = (self.warp, self.turn(), self.rows());
                let step = corner.direction * all.strides.row;
                for register in 0..self.reals.strides.row as usize / Lanes::<T, W>::COUNT {
                    let top = all.at(corner.first, register * Lanes::<T, W>::COUNT);
                    let mut solved = [[turn; 2]; MAX_TILE_ROWS];
                    unroll!(i in 0..MAX_TILE_ROWS => {
                        if i >= corner.target[1] {
                            continue;
                        }
                        // SAFETY: the caller vouches for row `i`.
                        unsafe {
                            let (at, weight) = (top.offset(i as isize * step), corner.weight(i));
                            let left = corner.add_row::<W, COMPLEX, true>(Lanes::load(warp, at), &solved[..i]);
                            let mut value = weight.applied_to::<W, COMPLEX>(left);
                            if scales {
                                // The barrier keeps this a branch, and so off the chain of each row.
                                value = (value * Lanes::splat(warp, weight.scale)).optimization_barrier();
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

/// A block on the diagonal of a triangle that fits the registers. Its rows and columns count towards
/// the triangle's long side, which makes it a lower triangle.
#[derive(Clone, Copy)]
struct Corner<T> {
    entries: Strided<T>,
    weights: *const Weight<T>,
    /// Its first row in the triangle, and the distance to the next, which is 1 or -1.
    first: usize,
    direction: isize,
    /// The top one of its rows, and their number.
    target: [usize; 2],
    /// The top one of the rows that come before it, and their number.
    source: [usize; 2],
}

impl<T: Float> Corner<T> {
    /// The corner that follows so many `earlier` rows of a `triangle` of `a`.
    #[inline(always)]
    fn new(
        a: Strided<T>,
        triangle: Triangle,
        weights: &[Weight<T>],
        earlier: usize,
        parts: usize,
    ) -> Self {
        let (n, rows) = (weights.len(), MAX_TILE_ROWS.min(weights.len() - earlier));
        let (target, source, first, direction) = match triangle {
            Triangle::Lower => (earlier, 0, earlier, 1),
            Triangle::Upper => (n - earlier - rows, n - earlier, n - earlier - 1, -1),
        };
        let strides =
            Strides { row: direction * a.strides.row, column: direction * parts as isize };
        Self {
            entries: Strided { strides, ..a.starting_at(first, first * parts) },
            weights: weights.as_ptr().wrapping_add(first),
            first,
            direction,
            target: [target, rows],
            source: [source, earlier],
        }
    }

    /// # Safety
    /// The corner must have row `i`.
    #[inline(always)]
    unsafe fn weight(&self, i: usize) -> Weight<T> {
        // SAFETY: each row has a weight.
        unsafe { *self.weights.offset(i as isize * self.direction) }
    }

    /// Adds to `sum`, or subtracts if it `NEGATES`, what the `earlier` rows contribute to the next.
    /// Each comes with the row that multiplies imaginary parts.
    ///
    /// # Safety
    /// The corner must have that next row.
    #[inline(always)]
    unsafe fn add_row<W: Warp, const COMPLEX: bool, const NEGATES: bool>(
        &self,
        mut sum: Lanes<T, W>,
        earlier: &[[Lanes<T, W>; 2]],
    ) -> Lanes<T, W> {
        for (k, rows) in earlier.iter().enumerate() {
            for (part, &row) in rows[..1 + usize::from(COMPLEX)].iter().enumerate() {
                // SAFETY: it is a part of an entry below the diagonal.
                let factor = Lanes::splat(sum.warp(), unsafe {
                    *self.entries.at(earlier.len(), k).add(part)
                });
                sum = if NEGATES { -factor } else { factor }.mul_add(row, sum);
            }
        }
        sum
    }
}
