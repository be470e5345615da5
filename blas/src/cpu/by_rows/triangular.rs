//! The kernel of `trsm` and `trmm` with one triangle and many columns. The triangle is packed once for
//! all threads, and a block is two registers of the columns.

use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_simt::{Error, Executor, Float, Global, Grid, Kernel, Lanes, Level, Shared, Warp};

use super::substitution::{Strip, Weight};
use crate::Triangle;
use crate::cpu::entries::read_entry;
use crate::cpu::gemm::{pack_rows, unpack_rows};
use crate::cpu::interleaved::complex_times;
use crate::cpu::strided::Strided;
use crate::engine::{ApplyTask, Diag, Matrix, Triangular};
use crate::plan::cpu::padded_pitch;
use crate::plan::cpu::tuning::{BLOCK_REGISTER_UNIT, MAX_SOLVED_ROWS, SOLVED_ROW_BYTES};
use crate::plan::scale_and_inverse;

/// Solves with the triangle if `solves`, and else multiplies by it.
pub(in crate::cpu) fn run<T: Float>(
    executor: &mut Executor,
    task: &ApplyTask,
    (form, solves): (Triangular, bool),
) -> Result<(), Error> {
    let cycles = task.a.bytes() * task.to.columns() * task.a.parts() / 128;
    executor.parallel_for(task.batch.count(), cycles, &|executor, numbers| {
        task.batch.iterations(numbers).try_for_each(|offsets| {
            apply::<T>(
                executor,
                task.a.at(offsets),
                (form, solves),
                task.alpha,
                task.to.at(offsets),
            )
        })
    })
}

fn apply<T: Float>(
    executor: &mut Executor,
    a: Matrix,
    (Triangular { triangle, diag }, solves): (Triangular, bool),
    alpha: Complex64,
    b: Matrix,
) -> Result<(), Error> {
    let (level, n, parts) = (Level::active()?, a.rows(), a.parts());
    assert_eq!(a.shape(), [b.rows(); 2]);
    let pitch = padded_pitch(n * parts, size_of::<T>());
    let workspace = Shared::lease(n * pitch * size_of::<T>())?;
    let packed = Global::new(workspace.start().cast::<T>());
    Level::run_once(&PackKernel { a, packed, pitch })?;

    let weights = &mut [Weight::new(Complex64::ONE, 1.0); MAX_SOLVED_ROWS][..n];
    for (i, weight) in weights.iter_mut().enumerate().filter(|_| diag != Diag::Unit) {
        // SAFETY: the entry is on the diagonal of the packed triangle.
        let pivot = unsafe { read_entry(a.element(), packed.add(i * (pitch + parts)).cast()) };
        let pivot = if a.is_conjugate() { pivot.conj() } else { pivot };
        let (scale, factor) = match diag {
            Diag::Stored if solves => scale_and_inverse(pivot, size_of::<T>()),
            _ => (1.0, pivot),
        };
        *weight = Weight::new(factor, scale);
    }
    let width = BLOCK_REGISTER_UNIT * level.lanes::<T>();
    let group = (SOLVED_ROW_BYTES / size_of::<T>()).div_ceil(width);
    let block_bytes = n * parts * width * size_of::<T>();
    let grid = Grid::new((b.columns() * parts).div_ceil(width), block_bytes * (n + 32) / 128);
    let conjugates = a.is_conjugate();
    let kernel =
        TriangularKernel { packed, pitch, triangle, solves, conjugates, weights, alpha, b, group };
    executor.launch(grid.with_shared(group * block_bytes), &kernel)
}

/// Copies the whole square of the triangle to rows that are `pitch` reals apart.
struct PackKernel<T> {
    a: Matrix,
    packed: Global<T>,
    pitch: usize,
}

impl<T: Float> Kernel for PackKernel<T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        let to = Strided::packed(self.packed.add(0), [0, self.pitch]);
        // SAFETY: the workspace was sized for these rows.
        unsafe { pack_rows(warp, self.a.every(0), to, 1) };
    }
}

struct TriangularKernel<'a, T> {
    packed: Global<T>,
    pitch: usize,
    triangle: Triangle,
    solves: bool,
    conjugates: bool,
    weights: &'a [Weight<T>],
    alpha: Complex64,
    b: Matrix,
    /// The most blocks that are worked on together.
    group: usize,
}

impl<T: Float> Kernel for TriangularKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { triangle, conjugates, weights, alpha, b, group, .. } = *self;
        let (a, parts, lanes) =
            (Strided::packed(self.packed.add(0), [0, self.pitch]), b.parts(), Lanes::<T, W>::COUNT);
        let columns = BLOCK_REGISTER_UNIT * lanes / parts;
        for first in blocks.clone().step_by(group) {
            let b = b.every(0).with_columns(
                first * columns..b.columns().min(blocks.end.min(first + group) * columns),
            );
            let width = (b.columns() * parts).next_multiple_of(lanes);
            let reals = Strided::packed(shared.start().cast::<T>(), [b.rows() * parts, width]);
            let strip = Strip { warp, reals, parts, conjugates };
            // SAFETY: the columns are these blocks' own, and the scratch holds a group of them.
            unsafe {
                strip.fill(b);
                match self.solves {
                    true => strip.solve(a, triangle, weights),
                    false => strip.multiply(a, triangle, weights),
                }
                let scaled = if alpha == Complex64::ONE { 0 } else { reals.next as usize };
                for at in (0..scaled / lanes).map(|register| reals.origin.add(register * lanes)) {
                    match alpha.im == 0.0 {
                        true => Lanes::load(warp, at) * Lanes::splat(warp, T::nearest(alpha.re)),
                        false => complex_times(Lanes::load(warp, at), alpha),
                    }
                    .store(at);
                }
                unpack_rows(warp, strip.rows(), b, 1);
            }
        }
    }
}
