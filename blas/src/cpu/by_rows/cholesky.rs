//! The up-looking Cholesky factorisation of one matrix.
//!
//! Each step transposes a few rows into a strip, solves it with the rows above, and
//! factorises the block that is then left on the diagonal.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, MAX_LANES, Shared, Warp, unroll};

use super::substitution::{Strip, Weight};
use super::{in_scratch, report};
use crate::Triangle;
use crate::cpu::compact::minors::confirm_zero_pivot;
use crate::cpu::gemm::{pack_rows, unpack_rows, unpack_triangle};
use crate::cpu::strided::Strided;
use crate::engine::{FactorTask, Symmetry};
use crate::plan::cpu::tuning::MAX_LONE_CHOLESKY;
use crate::plan::cpu::{are_rows_near, padded_pitch};
use crate::plan::singular::EXACT_COLUMNS;

/// The width of the strip.
const REGISTERS: usize = 4;
/// The factor of a block on the diagonal, as the strip holds it.
const UPPER: Symmetry = Symmetry { triangle: Triangle::Upper, hermitian: false };

pub(in crate::cpu) fn run<T: Float>(
    executor: &mut Executor,
    task: &FactorTask,
) -> Result<(), Error> {
    let (n, parts) = (task.a.rows(), task.a.parts());
    let pitch = padded_pitch(n * parts, size_of::<T>());
    let reals = n * (pitch + parts * REGISTERS * MAX_LANES);
    let grid = Grid::new(task.batch.count(), task.a.bytes() * (n * parts + 100) / 300);
    let kernel = CholeskyKernel::<T> { task, pitch, real: PhantomData };
    executor.launch(grid.with_shared(reals * size_of::<T>()), &kernel)
}

/// A block is one matrix. The scratch has room for a copy of its factor, and then a strip.
struct CholeskyKernel<'a, T> {
    task: &'a FactorTask,
    pitch: usize,
    real: PhantomData<T>,
}

impl<T: Float> Kernel for CholeskyKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (&Self { task, pitch, .. }, scratch) = (self, shared.start().cast::<T>());
        let (n, parts, width) = (task.a.rows(), task.a.parts(), REGISTERS * Lanes::<T, W>::COUNT);
        let reals = Strided::packed(scratch.wrapping_add(n * pitch), [n * parts, width]);
        let strip = Strip { warp, reals, parts, conjugates: true };
        let weights = &mut [Weight::new(Complex64::ONE, 1.0); MAX_LONE_CHOLESKY][..n];
        let steps = (0..n).step_by(width / parts).map(|top| top..n.min(top + width / parts));
        for offsets in task.batch.iterations(blocks) {
            // SAFETY: the matrix is this block's, and the scratch was sized for it.
            unsafe {
                let (a, mut failure) = (task.a.at(offsets).every(0), 0);
                // The exact test needs the first rows as they are now.
                let mut kept = MaybeUninit::<[[T; 2 * EXACT_COLUMNS]; EXACT_COLUMNS]>::uninit();
                let (kept, corner) = (kept.as_mut_ptr().cast::<T>(), 0..n.min(EXACT_COLUMNS));
                let corner = a.part(corner.clone(), corner);
                pack_rows(warp, corner, Strided::packed(kept, [0, 2 * EXACT_COLUMNS]), 1);

                let is_in_place = are_rows_near(&task.a);
                let factor =
                    if is_in_place { a } else { in_scratch(scratch, &task.a, pitch).every(0) };
                let l = factor.reals::<T>();
                for own @ Range { start: top, end } in steps.clone() {
                    let transposed = |columns| factor.part(own.clone(), columns).transposed();
                    strip.fill(a.part(own.clone(), 0..end).transposed());
                    strip.solve(l, Triangle::Lower, &weights[..top]);
                    unpack_rows(warp, strip.rows(), transposed(0..top), 1);

                    // The lower left quarter of the block on the diagonal is not needed.
                    let half = own.len().min(width / parts / 2);
                    for (first, rows, skipped) in
                        [(top, half, 0), (top + half, own.len() - half, width / 2)]
                    {
                        strip.subtract(l, [first, rows], [0, top], skipped);
                    }
                    let step = factorise_block(strip, top, &mut weights[own.clone()]);
                    failure =
                        if failure == 0 { step.map_or(0, |step| top + step + 1) } else { failure };
                    let block = strip.rows().starting_at(top, 0);
                    unpack_triangle(block, transposed(own.clone()), UPPER, [0; 2], 1);
                    if !is_in_place {
                        unpack_rows(warp, l.starting_at(top, 0), a.part(own.clone(), 0..top), 1);
                        unpack_triangle(
                            block,
                            a.part(own.clone(), own).transposed(),
                            UPPER,
                            [0; 2],
                            1,
                        );
                    }
                }
                let original = &in_scratch(kept, &corner.first(), 2 * EXACT_COLUMNS);
                report(task, offsets, confirm_zero_pivot(task.kind, original, &a.first(), failure));
            }
        }
    }
}

/// Factorises the block at row `top` of the strip, and sets the weights of its rows. Returns
/// the first step whose pivot is not positive.
///
/// # Safety
/// The strip must have those rows, and at least as many columns.
#[inline(always)]
unsafe fn factorise_block<T: Float, W: Warp>(
    strip: Strip<T, W>,
    top: usize,
    weights: &mut [Weight<T>],
) -> Option<usize> {
    let (Strip { warp, parts, .. }, lanes) = (strip, Lanes::<T, W>::COUNT);
    let (block, turn) = (strip.reals.starting_at(top * parts, 0), strip.turn());
    let (mut failure, mut roots) = (None, [T::ZERO; REGISTERS * MAX_LANES]);
    // SAFETY: every row and column is one of the block's.
    unsafe {
        let load = |row: usize, register: usize| Lanes::load(warp, block.at(row, register * lanes));
        for (i, weight) in weights.iter_mut().enumerate() {
            let mut row = [turn; REGISTERS];
            unroll!(register in 0..REGISTERS => { row[register] = load(i * parts, register) });
            for real in 0..i * parts {
                let part = real & (parts - 1);
                let factor = -Lanes::splat(warp, *block.at(real - part, i * parts + part));
                unroll!(register in 0..REGISTERS => {
                    row[register] = factor.mul_add(load(real, register), row[register]);
                });
            }
            let square: f64 = row[i * parts / lanes].as_slice()[i * parts % lanes].into();
            failure = if square > 0.0 { failure } else { failure.or(Some(i)) };
            roots[i] = T::nearest(square.sqrt());
            let reciprocal = 1.0 / roots[i].into();
            *weight = Weight::new(reciprocal.into(), 1.0);
            for (register, value) in row.into_iter().enumerate() {
                let value = value * Lanes::splat(warp, T::nearest(reciprocal));
                (value.swap_pairs() * turn)
                    .store(block.at(i * parts + parts - 1, register * lanes));
                value.store(block.at(i * parts, register * lanes));
            }
        }
        for (i, &root) in roots[..weights.len()].iter().enumerate() {
            *block.at(i * parts, i * parts + parts - 1) = T::ZERO;
            *block.at(i * parts, i * parts) = root;
        }
    }
    failure
}
