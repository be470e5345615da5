//! One small `gemv`. Either layout of the matrix gives its sums as whole registers of `y`.

use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_runtime::for_scalar;
use warpmath_simt::{Error, Float, Global, Kernel, Lanes, Level, Shared, Warp, unroll};

use crate::cpu::interleaved::{alternating, complex_times};
use crate::engine::Matrix;
use crate::plan::cpu::tuning::{CHUNK, COLUMN_CHUNK, MAX_SHORT_BYTES};

/// So many sums hide the latency of an FMA.
const SUMS: usize = 8;

/// `y = alpha a x + beta y`. Returns `None`, having done nothing, for a size or layout that it does
/// not take.
///
/// # Safety
/// The operands must be valid as for a task, have one type, and have the shapes of a product.
#[inline(always)]
pub(crate) unsafe fn gemv(
    scalars: [Complex64; 2],
    a: Matrix,
    x: Matrix,
    y: Matrix,
) -> Option<Result<(), Error>> {
    let ([m, n], strides, x_stride) = (a.shape(), a.strides(), x.strides().row);
    let by_rows = [strides.column, x_stride] == [1; 2] && n <= CHUNK;
    let by_columns = strides.row == 1 && n <= COLUMN_CHUNK;
    if !(by_rows || by_columns) || y.strides().row != 1 || a.bytes() > MAX_SHORT_BYTES {
        return None;
    }
    Some(for_scalar!(y.element(), T, COMPLEX => {
        let (parts, start) = (1 + isize::from(COMPLEX), |own: Matrix| Global::new(own.start().cast::<T>()));
        Level::run_once(&GemvKernel::<T, COMPLEX> {
            scalars,
            shape: [m, n],
            by_rows,
            a: start(a),
            pitch: parts * if by_rows { strides.row } else { strides.column },
            sign: a.imaginary_sign(),
            x: start(x),
            x_stride: parts * x_stride,
            y: start(y),
        })
    }))
}

/// Only [`gemv`] makes one, of valid operands. Distances are in reals.
struct GemvKernel<T, const COMPLEX: bool> {
    scalars: [Complex64; 2],
    shape: [usize; 2],
    /// True if the rows of `a` are contiguous, and so is `x`. Otherwise its columns are.
    by_rows: bool,
    a: Global<T>,
    /// The distance between the contiguous lines of `a`.
    pitch: isize,
    /// -1 if `a` stands for its conjugate, and else 1.
    sign: f64,
    x: Global<T>,
    x_stride: isize,
    y: Global<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for GemvKernel<T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        if self.by_rows {
            // A wider register would need more rows than there are sums, to fill a transposition.
            if const { W::BYTES == <W::Narrow>::BYTES } {
                return self.by_rows(warp);
            }
            let narrow = warp.narrow();
            return narrow.codelet(
                #[inline(always)]
                || self.by_rows(narrow),
            );
        }
        let (reals, lanes, mut first) = (self.shape[0] * Self::PARTS, Lanes::<T, W>::COUNT, 0);
        while first < reals {
            first += match reals - first {
                left if left <= lanes => self.by_columns::<W, 1, 2>(warp, first),
                left if const { !COMPLEX } && left > SUMS / 2 * lanes => {
                    self.by_columns::<W, SUMS, 1>(warp, first)
                }
                _ => self.by_columns::<W, { SUMS / 2 }, 2>(warp, first),
            };
        }
    }
}

impl<T: Float, const COMPLEX: bool> GemvKernel<T, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };

    /// Takes the dot products of several rows at a time, and adds up their lanes by a transposition.
    #[inline(always)]
    fn by_rows<W: Warp>(&self, warp: W) {
        let (&Self { shape: [m, n], a, pitch, sign, x, .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let (reals, rows) = (n * Self::PARTS, SUMS / Self::PARTS);
        for top in (0..m.div_ceil(rows)).map(|group| group * rows) {
            let (mut sums, mut starts) = ([Lanes::zero(warp); SUMS], [a.add(0); SUMS]);
            // Beyond the last row, the sums repeat it.
            (0..rows).for_each(|i| starts[i] = a.offset((top + i).min(m - 1) as isize * pitch));
            macro_rules! add_products {
                ($at:expr, $used:expr) => {
                    // SAFETY: these reals lie in `x` and in each row.
                    unsafe {
                        let weights = Lanes::load_first(warp, x.add($at), $used);
                        unroll!(i in 0..SUMS => {
                            let own = Lanes::load_first(warp, starts[i / Self::PARTS].add($at), $used);
                            let is_crossed = i % Self::PARTS == 1;
                            sums[i] = own.mul_add(if is_crossed { weights.swap_pairs() } else { weights }, sums[i]);
                        });
                    }
                };
            }
            for register in 0..reals / lanes {
                add_products!(register * lanes, lanes);
            }
            if reals % lanes > 0 {
                add_products!(reals / lanes * lanes, reals % lanes);
            }
            if COMPLEX {
                let signs = [alternating(warp, [1.0, -sign]), alternating(warp, [1.0, sign])];
                (0..SUMS).for_each(|i| sums[i] = sums[i] * signs[i % 2]);
            }
            unroll!(square in 0..SUMS / Lanes::<T, W>::COUNT => {
                let (own, first) = (&mut sums[square * lanes..][..lanes], top * Self::PARTS + square * lanes);
                if first < m * Self::PARTS {
                    Lanes::transpose(own);
                    unroll!(round in 0..Lanes::<T, W>::COUNT.ilog2() as usize => {
                        let half = lanes >> (round + 1);
                        (0..half).for_each(|i| own[i] = own[i] + own[half + i]);
                    });
                    self.finish(own[0], first);
                }
            });
        }
    }

    /// Sums the columns into up to so many `REGISTERS` of `y`, from the real `first` on. Returns how
    /// many reals that was. Two `CHAINS` of sums take alternate columns, or the two parts of `x`.
    #[inline(always)]
    fn by_columns<W: Warp, const REGISTERS: usize, const CHAINS: usize>(
        &self,
        warp: W,
        first: usize,
    ) -> usize {
        let (&Self { shape: [m, n], pitch, sign, x_stride, .. }, lanes) =
            (self, Lanes::<T, W>::COUNT);
        let reals = (m * Self::PARTS - first).min(REGISTERS * lanes);
        // The last register may be ragged. Those that are not needed repeat the first.
        let last = (reals - 1) / lanes * lanes;
        let mut offsets = [last; REGISTERS];
        (0..REGISTERS - 1).for_each(|i| offsets[i] = if i * lanes < last { i * lanes } else { 0 });
        let mut sums = [[Lanes::zero(warp); REGISTERS]; CHAINS];
        let (mut column, mut x, mask) =
            (self.a.add(first), self.x.add(0), (1 << (reals - last)) - 1);
        macro_rules! add_column {
            ($chain:expr) => {
                // SAFETY: the column and its entry of `x` exist, and the last register is masked.
                unsafe {
                    let weights = [Lanes::splat(warp, *x), Lanes::splat(warp, *x.add(Self::PARTS - 1))];
                    unroll!(i in 0..REGISTERS => {
                        let own = match i + 1 == REGISTERS {
                            true => Lanes::load_masked(warp, column.add(last), mask),
                            false => Lanes::load(warp, column.add(offsets[i])),
                        };
                        for (sums, &weight) in sums[$chain..].iter_mut().zip(&weights[..Self::PARTS]) {
                            sums[i] = own.mul_add(weight, sums[i]);
                        }
                    });
                    (column, x) = (column.wrapping_offset(pitch), x.wrapping_offset(x_stride));
                }
            };
        }
        let alternates = CHAINS == 2 && !COMPLEX;
        if alternates && n % 2 == 1 {
            add_column!(0);
        }
        for _ in 0..if alternates { n / 2 } else { n } {
            add_column!(0);
            if alternates {
                add_column!(CHAINS - 1);
            }
        }
        unroll!(i in 0..REGISTERS => {
            if i + 1 == REGISTERS || i * lanes < last {
                let (early, late) = (sums[0][i], sums[CHAINS - 1][i]);
                let sum = match (COMPLEX, CHAINS) {
                    (true, _) => {
                        let turned = late.swap_pairs() * alternating(warp, [-sign, 1.0]);
                        early.mul_add(alternating(warp, [1.0, sign]), turned)
                    }
                    (false, 2) => early + late,
                    (false, _) => early,
                };
                self.finish(sum, first + offsets[i]);
            }
        });
        reals
    }

    /// Blends `sums` into the register of `y` that starts with the real `first`, as far as it exists.
    #[inline(always)]
    fn finish<W: Warp>(&self, sums: Lanes<T, W>, first: usize) {
        let ([alpha, beta], warp) = (self.scalars, sums.warp());
        let (to, used) =
            (self.y.add(first), Lanes::<T, W>::COUNT.min(self.shape[0] * Self::PARTS - first));
        // SAFETY: the `used` reals lie in `y`.
        unsafe {
            let mut new = Self::times(sums, alpha);
            if beta.re != 0.0 || COMPLEX && beta.im != 0.0 {
                new = new + Self::times(Lanes::load_first(warp, to, used), beta);
            }
            new.store_first(to, used);
        }
    }

    /// A real factor is applied as one, so that an infinite part does not make the other NaN.
    #[inline(always)]
    fn times<W: Warp>(values: Lanes<T, W>, factor: Complex64) -> Lanes<T, W> {
        match COMPLEX && factor.im != 0.0 {
            true => complex_times(values, factor),
            false => values * Lanes::splat(values.warp(), T::nearest(factor.re)),
        }
    }
}
