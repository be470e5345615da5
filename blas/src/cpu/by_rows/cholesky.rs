//! The up-looking Cholesky factorisation of one matrix.
//!
//! Each step transposes a few rows into a micro-panel, solves it with the rows above, and
//! factorises the block that is then left on the diagonal.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, MAX_LANES, Shared, Warp};

use super::substitution::{MicroPanels, Weight};
use super::{in_scratch, report};
use crate::Triangle;
use crate::cpu::gemm::{pack_rows, unpack_rows, unpack_triangle};
use crate::cpu::strided::Strided;
use crate::engine::{FactorTask, Symmetry};
use crate::plan::cpu::tuning::MAX_LONE_CHOLESKY;
use crate::plan::cpu::{MicroTile, padded_pitch};

const REGISTERS: usize = MicroTile::SUBSTITUTION_REGISTERS;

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

/// A block is one matrix. The scratch has its factor, and then a micro-panel.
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
        let tile = MicroTile::for_substitution::<W>();
        let panel = MicroPanels { warp, reals, count: 1, tile, parts, conjugates: true };
        let weights = &mut [Weight::new(Complex64::ONE, 1.0); MAX_LONE_CHOLESKY][..n];
        let steps = (0..n).step_by(width / parts).map(|top| top..n.min(top + width / parts));
        for offsets in task.batch.iterations(blocks) {
            // SAFETY: the matrix is this block's, and the scratch was sized for it.
            unsafe {
                let (a, mut failure) = (task.a.at(offsets).every(0), 0);
                let factor = in_scratch(scratch, &task.a, pitch);
                for own @ Range { start: top, end } in steps.clone() {
                    let transposed =
                        |columns| factor.every(0).part(own.clone(), columns).transposed();
                    if own.len() * parts < width {
                        reals.origin.write_bytes(0, reals.next as usize);
                    }
                    pack_rows(warp, a.part(own.clone(), 0..end).transposed(), panel.rows(), 1);
                    panel.solve(l, Triangle::Lower, &weights[..top]);
                    unpack_rows(warp, panel.rows(), transposed(0..top), 1);

                    panel.subtract(l, [top, own.len()], [0, top]);
                    let step = factorise_block(panel, top, &mut weights[own.clone()]);
                    failure =
                        if failure == 0 { step.map_or(0, |step| top + step + 1) } else { failure };
                    unpack_rows(warp, panel.rows().starting_at(top, 0), transposed(own.clone()), 1);
                }
                report(task, offsets, &factor, failure);
                let lower = Symmetry { triangle: Triangle::Lower, hermitian: false };
                for own @ Range { start: top, .. } in steps.clone() {
                    unpack_rows(warp, l.starting_at(top, 0), a.part(own.clone(), 0..top), 1);
                    let block = a.part(own.clone(), own);
                    unpack_triangle(l.starting_at(top, top * parts), block, lower, [0; 2], 1);
                }
            }
        }
    }
}

/// Factorises the block at row `top` of the micro-panel, and sets the weights of its rows. Returns
/// the first step whose pivot is not positive.
///
/// # Safety
/// The micro-panel must have those rows, and at least as many columns.
#[inline(always)]
unsafe fn factorise_block<T: Float, W: Warp>(
    panel: MicroPanels<T, W>,
    top: usize,
    weights: &mut [Weight<T>],
) -> Option<usize> {
    let (MicroPanels { warp, parts, .. }, lanes) = (panel, Lanes::<T, W>::COUNT);
    let (block, turn) = (panel.reals.starting_at(top * parts, 0), panel.turn());
    let (mut failure, mut roots) = (None, [T::ZERO; REGISTERS * MAX_LANES]);
    // SAFETY: every row and column is one of the block's.
    unsafe {
        let load = |row: usize, register: usize| Lanes::load(warp, block.at(row, register * lanes));
        for (i, weight) in weights.iter_mut().enumerate() {
            let mut row: [_; REGISTERS] = [load(i * parts, 0), load(i * parts, 1)];
            for real in 0..i * parts {
                let part = real & (parts - 1);
                let factor = -Lanes::splat(warp, *block.at(real - part, i * parts + part));
                row =
                    [factor.mul_add(load(real, 0), row[0]), factor.mul_add(load(real, 1), row[1])];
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
