//! The right-looking LU factorisation of one small matrix, with partial pivoting.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_simt::complex::Interleaved;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, Shared, Warp};

use super::{in_scratch, report};
use crate::cpu::compact::arithmetic::{constant, lane_numbers};
use crate::cpu::compact::minors::confirm_zero_pivot;
use crate::cpu::gemm::{pack_rows, unpack_rows};
use crate::cpu::interleaved::alternating;
use crate::cpu::pivot::{l1_norm, multiplier};
use crate::cpu::strided::Strided;
use crate::engine::{FactorTask, Matrix, StridedBatch};

pub(in crate::cpu) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &FactorTask,
) -> Result<(), Error> {
    let a = &task.a;
    let pitch = (a.columns() * a.parts()).next_multiple_of(Level::active()?.lanes::<T>());
    let bytes = a.rows() * pitch * size_of::<T>();
    let grid = Grid::new(task.batch.count(), a.bytes() * (a.columns() + 50) / 100);
    let kernel = LuKernel::<T, COMPLEX> { task, real: PhantomData };
    executor
        .launch(grid.with_shared(if bytes > size_of::<StackRoom>() { bytes } else { 0 }), &kernel)
}

/// Scratch for a matrix that is factorised in less time than it takes to borrow some.
#[repr(align(64))]
struct StackRoom(#[allow(dead_code, reason = "it is used through a pointer")] [u8; 2048]);

/// A block is one matrix.
struct LuKernel<'a, T, const COMPLEX: bool> {
    task: &'a FactorTask,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for LuKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (task, lanes) = (self.task, Lanes::<T, W>::COUNT);
        let ([m, n], pivots) = (task.a.shape(), task.pivots.expect("LU has pivots"));
        let pitch = (n * task.a.parts()).next_multiple_of(lanes);
        let mut room = MaybeUninit::<StackRoom>::uninit();
        let fits = m * pitch * size_of::<T>() <= size_of::<StackRoom>();
        let scratch = if fits { room.as_mut_ptr().cast() } else { shared.start().cast::<T>() };
        let rows = Rows::<T, W, COMPLEX> { warp, start: scratch, pitch, shape: [m, n] };
        for offsets in task.batch.iterations(blocks) {
            let a = task.a.at(offsets).every(0);
            // SAFETY: the matrix is this block's, and the scratch was sized for it.
            unsafe {
                rows.copy::<true>(a);
                let failure = rows.factorise(&pivots.at(offsets), task.first_row);
                let factors = &in_scratch(scratch, &task.a, pitch);
                report(task, offsets, confirm_zero_pivot(task.kind, &a.first(), factors, failure));
                rows.copy::<false>(a);
            }
        }
    }
}

/// A matrix in scratch, whose rows are `pitch` reals long. That is a whole number of registers.
#[derive(Clone, Copy)]
struct Rows<T, W, const COMPLEX: bool> {
    warp: W,
    start: *mut T,
    pitch: usize,
    shape: [usize; 2],
}

/// The first largest entry of a column so far.
struct PivotSearch {
    largest: f64,
    row: usize,
}

impl<T: Float, W: Warp, const COMPLEX: bool> Rows<T, W, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };

    #[inline(always)]
    fn row(self, i: usize) -> *mut T {
        self.start.wrapping_add(i * self.pitch)
    }

    /// Copies `a` here if `IN`, and else back. Lanes beyond its rows become zero, since old scratch
    /// could be subnormal, which is slow.
    ///
    /// # Safety
    /// `a` must be a matrix of this shape that is this thread's, and the scratch must have room.
    #[inline(always)]
    unsafe fn copy<const IN: bool>(self, a: StridedBatch) {
        let (Self { warp, shape: [m, n], pitch, .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let (own, stored) = (Strided::packed(self.start, [m, pitch]), a.reals::<T>());
        // SAFETY: both sides have these rows, and accesses to `a` are masked to its columns.
        unsafe {
            if a.strides().column != 1 && IN {
                (0..m).for_each(|i| Lanes::zero(warp).store(own.at(i, pitch - lanes)));
                return pack_rows(warp, a, own, 1);
            } else if a.strides().column != 1 {
                return unpack_rows(warp, own, a, 1);
            }
            for at in (0..pitch / lanes).map(|register| register * lanes) {
                let used = lanes.min(n * Self::PARTS - at);
                for i in 0..m {
                    match IN {
                        true => {
                            Lanes::load_first(warp, stored.at(i, at), used).store(own.at(i, at))
                        }
                        false => {
                            Lanes::load(warp, own.at(i, at)).store_first(stored.at(i, at), used)
                        }
                    }
                }
            }
        }
    }

    /// # Safety
    /// The entry must exist.
    #[inline(always)]
    unsafe fn entry(self, i: usize, j: usize) -> [T; 2] {
        let at = self.row(i).wrapping_add(j * Self::PARTS);
        // SAFETY: the parts are those of the entry.
        unsafe { [*at, if COMPLEX { *at.add(1) } else { T::ZERO }] }
    }

    /// # Safety
    /// The entry must exist.
    #[inline(always)]
    unsafe fn consider(self, search: &mut PivotSearch, i: usize, j: usize) {
        // SAFETY: the caller vouches for the entry.
        let size = l1_norm::<T, COMPLEX>(unsafe { self.entry(i, j) });
        search.row = std::hint::select_unpredictable(size > search.largest, i, search.row);
        search.largest = if size > search.largest { size } else { search.largest };
    }

    /// Returns 0, or one more than the first step whose pivot is zero.
    ///
    /// # Safety
    /// The scratch must hold the matrix, and `pivots` must be this thread's, with one for each step.
    #[inline(always)]
    unsafe fn factorise(self, pivots: &Matrix, first_row: usize) -> usize {
        let (Self { warp, shape: [m, n], .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let (mut search, mut failure) = (PivotSearch { largest: 0.0, row: 0 }, 0);
        // SAFETY: every row is below `m`, and every register within `pitch`.
        unsafe {
            (0..m).for_each(|i| self.consider(&mut search, i, 0));
            for j in 0..m.min(n) {
                *pivots.entry(j, 0) = (first_row + search.row) as u32;
                let pivot = self.entry(search.row, j);
                for at in (0..self.pitch / lanes).map(|register| register * lanes) {
                    let (own, other) = (self.row(j).add(at), self.row(search.row).add(at));
                    let (old, new) = (Lanes::load(warp, own), Lanes::load(warp, other));
                    old.store(other);
                    new.store(own);
                }
                let parts =
                    |i| (0..Self::PARTS).map(move |part| self.row(i).add(j * Self::PARTS + part));
                let below = (j + 1..m).flat_map(parts);
                search = self.eliminate(j, multiplier::<T, COMPLEX>(pivot, below, j, &mut failure));
            }
        }
        failure
    }

    /// Clears column `j` below the diagonal, and searches the next for its pivot.
    ///
    /// # Safety
    /// The scratch must hold the matrix, and `j` must be a step.
    #[inline(always)]
    unsafe fn eliminate(self, j: usize, reciprocal: [T; 2]) -> PivotSearch {
        let (Self { warp, shape: [m, n], pitch, .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let (lane, turn) = (j * Self::PARTS % lanes, alternating(warp, [-1.0, 1.0]));
        let [is_left, is_done] = [lane, lane + Self::PARTS]
            .map(|end| lane_numbers(warp).below(constant(warp, end as f64)));
        let (first, pivot_row) = (j * Self::PARTS - lane, self.row(j));
        let mut search = PivotSearch { largest: 0.0, row: j + 1 };
        // SAFETY: every row is below `m`, and every register within `pitch`.
        unsafe {
            let head = Lanes::load(warp, pivot_row.add(first));
            for i in j + 1..m {
                let [re, im] = self.entry(i, j);
                let factor = match COMPLEX {
                    true => {
                        Interleaved(Lanes::alternating(warp, [re, im]))
                            .times_fusing_re(reciprocal)
                            .0
                    }
                    false => Lanes::splat(warp, re) * Lanes::splat(warp, reciprocal[0]),
                };
                let [re, im] = match COMPLEX {
                    true => [0, 1].map(|part| -Lanes::splat(warp, factor.as_slice()[part])),
                    false => [-factor; 2],
                };
                let updated = |own: Lanes<T, W>, above: Lanes<T, W>| match COMPLEX {
                    true => (im * turn).mul_add(above.swap_pairs(), re.mul_add(above, own)),
                    false => re.mul_add(above, own),
                };
                let (row, mut at) = (self.row(i), first + lanes);
                // A plain read would let the compiler make this a masked store, which is slow on AMD.
                let old = row.add(first).cast::<Lanes<T, W>>().read_volatile();
                is_done
                    .select(is_left.select(old, factor), updated(old, head))
                    .store(row.add(first));
                while at < pitch {
                    let above = Lanes::load(warp, pivot_row.add(at));
                    updated(Lanes::load(warp, row.add(at)), above).store(row.add(at));
                    at += lanes;
                }
                self.consider(&mut search, i, (j + 1).min(n - 1));
            }
        }
        search
    }
}
