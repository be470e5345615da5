//! The up-looking Cholesky factorisation of one matrix.
//!
//! Each step transposes a few rows into a strip, solves it with the rows above, and
//! factorises the block that is then left on the diagonal.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, MAX_LANES, Shared, Warp, unroll};

use super::substitution::{Strip, Weight};
use super::{in_scratch, report};
use crate::Triangle;
use crate::cpu::compact::minors::confirm_zero_pivot;
use crate::cpu::gemm::{unpack_rows, unpack_triangle};
use crate::cpu::strided::Strided;
use crate::engine::{FactorTask, Symmetry};
use crate::plan::cpu::padded_pitch;
use crate::plan::cpu::tuning::MAX_LONE_CHOLESKY;
use crate::plan::singular::EXACT_COLUMNS;

/// The width of the strip.
const REGISTERS: usize = 4;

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

/// A block is one matrix. The scratch has its factor, and then a strip.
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
        let l = Strided::packed(scratch, [n, pitch]);
        let reals = Strided::packed(l.skip(1).origin, [n * parts, width]);
        let strip = Strip { warp, reals, parts, conjugates: true };
        let weights = &mut [Weight::new(Complex64::ONE, 1.0); MAX_LONE_CHOLESKY][..n];
        let steps = (0..n).step_by(width / parts).map(|top| top..n.min(top + width / parts));
        for offsets in task.batch.iterations(blocks) {
            // SAFETY: the matrix is this block's, and the scratch was sized for it.
            unsafe {
                let (a, mut failure, mut written) = (task.a.at(offsets).every(0), 0, 0);
                let factor = in_scratch(scratch, &task.a, pitch);
                for own @ Range { start: top, end } in steps.clone() {
                    let transposed =
                        |columns| factor.every(0).part(own.clone(), columns).transposed();
                    strip.fill(a.part(own.clone(), 0..end).transposed());
                    strip.solve(l, Triangle::Lower, &weights[..top]);
                    unpack_rows(warp, strip.rows(), transposed(0..top), 1);

                    strip.subtract(l, [top, own.len()], [0, top]);
                    let step = factorise_block(strip, top, &mut weights[own.clone()]);
                    failure =
                        if failure == 0 { step.map_or(0, |step| top + step + 1) } else { failure };
                    unpack_rows(warp, strip.rows().starting_at(top, 0), transposed(own.clone()), 1);

                    // The exact test reads the first rows of `a`, so none is written before it.
                    if end < n.min(EXACT_COLUMNS) {
                        continue;
                    }
                    if written == 0 {
                        failure = confirm_zero_pivot(task.kind, &a.first(), &factor, failure);
                    }
                    let own = std::mem::replace(&mut written, end)..end;
                    let (left, lower) =
                        (own.start, Symmetry { triangle: Triangle::Lower, hermitian: false });
                    unpack_rows(warp, l.starting_at(left, 0), a.part(own.clone(), 0..left), 1);
                    unpack_triangle(
                        l.starting_at(left, left * parts),
                        a.part(own.clone(), own),
                        lower,
                        [0; 2],
                        1,
                    );
                }
                report(task, offsets, failure);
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
