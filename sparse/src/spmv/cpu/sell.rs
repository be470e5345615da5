//! The product with SELL-C-sigma on the CPU. A block is one window, and C is the number of scalars
//! in a cache line.

use std::ops::Range;

use bytemuck::Pod;
use warpmath_simt::{CACHE_LINE, Float, Kernel, Lanes, MAX_LANES, Shared, Stores, Warp, unroll};

use super::operands::{Operands, prefetch_entries};
use super::spmv::Part;
use crate::common::pack::{Number, Pack, Products};
use crate::spmv::plan::sell::{ColumnCoding, SEGMENT, Window};
use crate::spmv::plan::tuning::CPU_GATHERED_BYTES;
use crate::spmv::plan::{Format, WINDOW_ROWS};

/// The registers in a cache line, at the narrowest SIMD level.
const MAX_REGISTERS: usize = 4;
/// The sums of a window, and room to read a register from the last of them.
const PADDED_ROWS: usize = WINDOW_ROWS + MAX_LANES;

pub(super) fn part<'a, S: Number>(operands: &'a Operands<S>) -> Part<impl Kernel + 'a> {
    let layout = &operands.format().layout;
    let (windows, entries) = (layout.windows.len, layout.nnz.sell.iter().sum::<usize>());
    let gathered_bytes =
        if layout.nnz.has(ColumnCoding::Gathered) { CPU_GATHERED_BYTES } else { 0 };
    let stores = match layout.row_blocks.len {
        0 => operands.stores((entries + 2 * windows * WINDOW_ROWS) * size_of::<S>()),
        _ => Stores::Cached,
    };
    Part {
        kernel: SellKernel { operands, stores, gathered_bytes },
        blocks: windows,
        cycles: 2 * (entries + windows * WINDOW_ROWS),
        shared_bytes: gathered_bytes + operands.widening_bytes(),
    }
}

struct SellKernel<'a, S> {
    operands: &'a Operands<'a, S>,
    stores: Stores,
    gathered_bytes: usize,
}

impl<S: Number> Kernel for SellKernel<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, windows: Range<usize>, shared: &mut Shared) {
        let (operands, lanes) = (*self.operands, Pack::<S, W>::COUNT);
        let Format { tables, layout } = operands.format();
        let (codes, columns) = (tables.get(layout.codes), tables.get(layout.columns));
        let (gathered, widened) = shared.values::<u8>().split_at_mut(self.gathered_bytes);
        let sums = &mut [S::zero(); PADDED_ROWS];
        for window in &tables.get(layout.windows)[windows] {
            // SAFETY: the window is a block of the format.
            let values = unsafe { operands.values(warp, window.slots(), widened) };
            let first = window.first_code as usize;
            let x = match window.coding() {
                ColumnCoding::Near => operands.x().add(window.reach as usize),
                ColumnCoding::Wide => operands.wide_x().add(0),
                ColumnCoding::Gathered => {
                    let copies: &mut [[S; SEGMENT]] = bytemuck::cast_slice_mut(gathered);
                    for (copy, &segment) in
                        copies.iter_mut().zip(&tables.get(layout.segments)[window.segments()])
                    {
                        // SAFETY: a segment lies within `x`.
                        *copy = unsafe { *operands.x().add(segment as usize).cast() };
                    }
                    copies.as_mut_ptr().cast()
                }
            };
            // SAFETY: the codes and values are the window's, and `x` is what its codes refer to.
            unsafe {
                if window.coding() == ColumnCoding::Wide {
                    sum_rows(
                        warp,
                        window,
                        columns[first..].as_ptr(),
                        values,
                        x,
                        operands.conjugates(),
                        sums,
                    );
                } else {
                    sum_rows(
                        warp,
                        window,
                        codes[first..].as_ptr(),
                        values,
                        x,
                        operands.conjugates(),
                        sums,
                    );
                }
            }
            let (first_row, mut start) = (window.first_row as usize, 0);
            let rows = WINDOW_ROWS.min(operands.rows() - first_row);
            let left_out = window.left_out().iter().map(|&place| usize::from(place));
            for end in left_out.take_while(|&place| place < rows).chain([rows]) {
                for at in (start..end).step_by(lanes) {
                    // SAFETY: these rows exist and are this block's, and a register may be read
                    // beyond the sums. Stores stream only if no row is long, so that `at` is aligned.
                    unsafe {
                        let sums = Pack::load(warp, sums.as_ptr().add(at));
                        operands.finish(first_row + at, lanes.min(end - at), sums, self.stores);
                    }
                }
                start = end + 1;
            }
        }
        self.stores.finish();
    }
}

/// Leaves the sum of each row at its place in `to`.
///
/// A step in which some rows have ended reads on into the next, and masks what it finds there.
///
/// # Safety
/// There must be a code and a value for each entry and for a slice beyond, and each of those
/// codes must be an index into `x`.
#[inline(always)]
unsafe fn sum_rows<S: Number, C: Pod + Into<u32>, W: Warp>(
    warp: W,
    window: &Window,
    codes: *const C,
    values: *const S,
    x: *const S,
    conjugates: bool,
    to: &mut [S; PADDED_ROWS],
) {
    let (lanes, slice_rows, mut at) = (Pack::<S, W>::COUNT, CACHE_LINE / size_of::<S>(), 0);
    let one = Lanes::splat(warp, <S::Part as Float>::ONE);
    for (lens, places) in
        window.lens.chunks_exact(slice_rows).zip(window.places.chunks_exact(slice_rows))
    {
        let mut sums = [Products::<S, W>::zero(warp); MAX_REGISTERS];
        let shortest = lens[slice_rows - 1];
        for _ in 0..shortest {
            prefetch_entries(values, codes, at);
            unroll!(index in 0..CACHE_LINE / W::BYTES => {
                let at = at + index * lanes;
                // SAFETY: all rows have an entry in this step, and `x` has each code.
                sums[index] = unsafe {
                    let values = Pack::load(warp, values.add(at));
                    sums[index].plus(values, Pack::gather(warp, x, codes.add(at)))
                };
            });
            at += slice_rows;
        }
        let mut step = Lanes::splat(warp, Float::nearest(shortest.into()));
        for _ in shortest..lens[0] {
            prefetch_entries(values, codes, at);
            let mut parts = 0;
            unroll!(index in 0..CACHE_LINE / W::BYTES => {
                let at = at + index * lanes;
                let remains = step.below(Lanes::from_fn(
                    warp,
                    #[inline(always)]
                    |lane| Float::nearest(lens[index * lanes + lane / S::PARTS].into()),
                ));
                // SAFETY: no load starts beyond the last entry, and a slice of valid codes and
                // values follows that.
                sums[index] = unsafe {
                    let values = Pack::load(warp, values.add(at));
                    sums[index].plus_where(remains, values, Pack::gather(warp, x, codes.add(at)))
                };
                parts += remains.votes().count_ones();
            });
            (at, step) = (at + parts as usize / S::PARTS, step + one);
        }
        unroll!(index in 0..CACHE_LINE / W::BYTES => {
            let Pack(totals) = sums[index].total(conjugates);
            let totals = bytemuck::cast_slice(totals.as_slice());
            for (&place, &sum) in places[index * lanes..].iter().zip(totals) {
                to[usize::from(place)] = sum;
            }
        });
    }
}
