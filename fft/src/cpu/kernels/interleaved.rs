//! The Cooley-Tukey passes of one short line, whose points stay interleaved.
//!
//! A register then holds half as many points as a split vector, so an awkward radix leaves fewer
//! lanes idle, and no pass has to separate the parts. Each radix is `FIRST * SECOND`, for
//! [Good-Thomas](super::good_thomas).

use std::mem::MaybeUninit;

use warpmath_simt::complex::Interleaved;
use warpmath_simt::{Float, Global, Lanes, Warp, unroll};

use super::butterfly::any_odd;
use super::good_thomas::good_thomas;
use crate::cpu::job::Scaling;
use crate::plan::cpu::{MAX_RADIX, MAX_UNROLLED_INTERLEAVED};

/// One line, and the work area between its passes.
pub(crate) struct Line<'a, T> {
    pub from: *const T,
    pub work: *mut T,
    pub to: *mut T,
    pub scaling: &'a Scaling<T>,
}

/// The first pass, which sees the line as a matrix with a row for each input of a butterfly.
pub(crate) struct FirstPass {
    pub columns: usize,
    /// Where in the work area each column's transform goes, in reals. It is padded to whole registers.
    pub positions: Vec<u16>,
}

/// A pass that combines the transforms in the work area.
pub(crate) struct LaterPass<T> {
    pub butterflies: Vec<Offsets>,
    /// The distance between a butterfly's inputs, and that between its outputs, in reals.
    pub steps: [usize; 2],
    /// Two registers for each input of a butterfly but the first: see [`Interleaved::times_expanded`].
    pub twiddles: Global<T>,
    /// True if it writes the line, and not the work area.
    pub is_last: bool,
}

/// Where a butterfly's first input, output and twiddle are, in reals.
pub(crate) struct Offsets {
    pub from: u16,
    pub to: u16,
    pub twiddles: u16,
}

/// Multiplies the real and the imaginary parts of `points` by two `factors`, unless both are 1.
#[inline(always)]
fn scale<T: Float, W: Warp>(points: &mut [Lanes<T, W>], factors: [T; 2], are_ones: bool) {
    if !are_ones {
        // The barrier keeps this a branch.
        let factors = Lanes::alternating(points[0].warp(), factors).optimization_barrier();
        points.iter_mut().for_each(|point| *point = *point * factors);
    }
}

/// Multiplies all `points` but the first by their twiddles.
///
/// # Safety
/// There must be two registers at `twiddles` for each of those points.
#[inline(always)]
unsafe fn twiddle<T: Float, W: Warp>(points: &mut [Lanes<T, W>], twiddles: *const T) {
    let (warp, lanes) = (points[0].warp(), Lanes::<T, W>::COUNT);
    for (j, point) in points[1..].iter_mut().enumerate() {
        // SAFETY: these are the two registers of this point.
        let factors = unsafe {
            let own = twiddles.add(2 * lanes * j);
            [Lanes::load(warp, own), Lanes::load(warp, own.add(lanes))]
        };
        *point = Interleaved(*point).times_expanded(factors).0;
    }
}

/// One `register` of each column of `rows`, and the row that it starts with. If the rows do not fill
/// whole registers, the last one overlaps the one before.
#[inline(always)]
fn transposed_square<T: Float, W: Warp>(
    rows: &[Lanes<T, W>],
    register: usize,
) -> (usize, [Lanes<T, W>; 4]) {
    let count = Interleaved::<T, W>::COUNT;
    let top = (register * count).min(rows.len() - count);
    let mut square = [rows[top]; 4];
    (1..count).for_each(|i| square[i] = rows[top + i]);
    Interleaved::transpose(&mut square);
    (top, square)
}

/// Transforms a whole line by one butterfly, with a register for each point.
///
/// # Safety
/// The line must have `FIRST * SECOND` points.
pub(crate) unsafe fn only_pass<T: Float, W: Warp, const FIRST: usize, const SECOND: usize>(
    warp: W,
    line: &Line<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let Line { from, to, scaling: &Scaling { sign, output }, .. } = *line;
            let points = &mut [Lanes::zero(warp); MAX_UNROLLED_INTERLEAVED][..FIRST * SECOND];
            for (j, point) in points.iter_mut().enumerate() {
                // SAFETY: it is a point of the line.
                *point = unsafe { Interleaved::broadcast(warp, from.add(2 * j)).0 };
            }
            scale(points, [T::ONE, sign], sign > T::ZERO);
            good_thomas::<T, W, FIRST, SECOND>(points);
            scale(points, output, output == [T::ONE; 2]);
            for (k, point) in points.iter().enumerate() {
                // SAFETY: it is a point of the line.
                unsafe { point.store_first(to.add(2 * k), 2) };
            }
        },
    );
}

/// The first and the last pass together, for a line whose rows are one register each. It never leaves
/// the registers.
///
/// # Safety
/// The line must have `FIRST * SECOND` such rows, and `last` must be its last pass. A register must
/// have two or four points, and no more than a column.
pub(crate) unsafe fn both_passes<T: Float, W: Warp, const FIRST: usize, const SECOND: usize>(
    warp: W,
    last: &LaterPass<T>,
    line: &Line<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let Line { from, to, scaling: &Scaling { sign, output }, .. } = *line;
            let (radix, count, twiddles) =
                (FIRST * SECOND, Interleaved::<T, W>::COUNT, last.twiddles);
            let (points, is_unscaled) = (
                &mut [Lanes::zero(warp); MAX_UNROLLED_INTERLEAVED][..radix],
                output == [T::ONE; 2],
            );
            for (j, point) in points.iter_mut().enumerate() {
                // SAFETY: it is a row of the line.
                *point = unsafe { Lanes::load(warp, from.add(2 * count * j)) };
            }
            scale(points, [T::ONE, sign], sign > T::ZERO);
            good_thomas::<T, W, FIRST, SECOND>(points);
            unroll!(register in 0..(FIRST * SECOND).div_ceil(Interleaved::<T, W>::COUNT) => {
                let (top, mut square) = transposed_square(points, register);
                let square = &mut square[..count];
                // SAFETY: the last pass has a butterfly for each register of a column.
                unsafe { twiddle(square, twiddles.add(4 * count * (count - 1) * register)) };
                match count {
                    4 => good_thomas::<T, W, 4, 1>(square),
                    _ => good_thomas::<T, W, 2, 1>(square),
                }
                scale(square, output, is_unscaled);
                for (k, point) in square.iter().enumerate() {
                    // SAFETY: the register ends at most with output `k` of the last butterfly.
                    unsafe { point.store(to.add(2 * (k * radix + top))) };
                }
            });
        },
    );
}

/// Transforms the columns, a register of them at a time, and transposes each into the work area.
///
/// # Safety
/// The line must have `FIRST * SECOND` rows of at least two columns, and each position must have room
/// for a column. A register must have at most four points, and no more than a column.
pub(crate) unsafe fn first_pass<T: Float, W: Warp, const FIRST: usize, const SECOND: usize>(
    warp: W,
    pass: &FirstPass,
    line: &Line<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let Line { mut from, work, scaling: &Scaling { sign, .. }, .. } = *line;
            let (radix, count, step) = (FIRST * SECOND, Interleaved::<T, W>::COUNT, 2 * pass.columns);
            let mut left = step;
            for positions in pass.positions.chunks_exact(count) {
                let points = &mut [Lanes::zero(warp); MAX_UNROLLED_INTERLEAVED][..radix];
                // SAFETY: a register that overhangs its row reads the next one, or is masked in the
                // last. Each register that is stored lies within its column's room.
                unsafe {
                    for (j, point) in points[..radix - 1].iter_mut().enumerate() {
                        *point = Lanes::load(warp, from.add(j * step));
                    }
                    points[radix - 1] =
                        Lanes::load_first(warp, from.add((radix - 1) * step), left.min(2 * count));
                    scale(points, [T::ONE, sign], sign > T::ZERO);
                    good_thomas::<T, W, FIRST, SECOND>(points);
                    let mut rows = [work; 4];
                    (0..count).for_each(|i| rows[i] = work.add(positions[i].into()));
                    unroll!(register in 0..(FIRST * SECOND).div_ceil(Interleaved::<T, W>::COUNT) => {
                        let (_, square) = transposed_square(points, register);
                        (0..count).for_each(|i| square[i].store(rows[i].add(2 * count * register)));
                    });
                }
                (from, left) = (from.wrapping_add(2 * count), left.wrapping_sub(2 * count));
            }
        },
    );
}

/// A [`first_pass`] whose radix is any odd one up to [`MAX_RADIX`], with the constants of
/// [`odd_table`](super::butterfly::odd_table). With one column it is the only pass.
///
/// # Safety
/// As for [`first_pass`], but for the number of columns.
pub(crate) unsafe fn odd_first_pass<T: Float, W: Warp>(
    warp: W,
    (pass, radix, table): &(FirstPass, usize, Vec<[T; 4]>),
    line: &Line<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let Line { from, work, to, scaling: &Scaling { sign, output }, .. } = *line;
            let (radix, count, step) = (*radix, Interleaved::<T, W>::COUNT, 2 * pass.columns);
            let signs = Lanes::alternating(warp, [T::ONE, sign]);
            let mut results = MaybeUninit::<[Lanes<T, W>; MAX_RADIX]>::uninit();
            let results = results.as_mut_ptr().cast::<Lanes<T, W>>();
            for (block, positions) in pass.positions.chunks_exact(count).enumerate() {
                let (from, left) = (from.wrapping_add(2 * count * block), step - 2 * count * block);
                let mask = (1 << left.min(2 * count)) - 1;
                // SAFETY: the loads are masked to the columns that exist, the butterfly writes every
                // result, and each register that is stored lies within the line or its column's room.
                unsafe {
                    any_odd(
                        radix,
                        table,
                        #[inline(always)]
                        |j| Interleaved(Lanes::load_masked(warp, from.add(j * step), mask) * signs),
                        #[inline(always)]
                        |k, value| results.add(k).write(value.0),
                    );
                    let results = std::slice::from_raw_parts(results, radix);
                    if pass.columns == 1 {
                        let scale = Lanes::alternating(warp, output);
                        for (k, &point) in results.iter().enumerate() {
                            (point * scale).store_first(to.add(2 * k), 2);
                        }
                        return;
                    }
                    for register in 0..radix.div_ceil(count) {
                        let (_, square) = transposed_square(results, register);
                        for (&position, row) in positions.iter().zip(square) {
                            row.store(work.add(usize::from(position) + 2 * count * register));
                        }
                    }
                }
            }
        },
    );
}

/// Runs a pass after the first.
///
/// # Safety
/// Each butterfly must have `FIRST * SECOND` registers at its offsets, and their twiddles.
pub(crate) unsafe fn later_pass<T: Float, W: Warp, const FIRST: usize, const SECOND: usize>(
    warp: W,
    pass: &LaterPass<T>,
    line: &Line<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let LaterPass { steps, twiddles, is_last, .. } = *pass;
            let Line { work, to, scaling: &Scaling { output, .. }, .. } = *line;
            let (to, is_unscaled) =
                (if is_last { to } else { work }, !is_last || output == [T::ONE; 2]);
            for offsets in &pass.butterflies {
                let points = &mut [Lanes::zero(warp); MAX_UNROLLED_INTERLEAVED][..FIRST * SECOND];
                // SAFETY: the caller vouches for the butterfly.
                unsafe {
                    let (from, to) = (work.add(offsets.from.into()), to.add(offsets.to.into()));
                    for (j, point) in points.iter_mut().enumerate() {
                        *point = Lanes::load(warp, from.add(j * steps[0]));
                    }
                    twiddle(points, twiddles.add(offsets.twiddles.into()));
                    good_thomas::<T, W, FIRST, SECOND>(points);
                    scale(points, output, is_unscaled);
                    for (k, point) in points.iter().enumerate() {
                        point.store(to.add(k * steps[1]));
                    }
                }
            }
        },
    );
}
