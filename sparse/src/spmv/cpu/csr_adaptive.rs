//! The product with CSR-adaptive on the CPU. A block is one row block, and a row's entries run
//! across the lanes.

use std::ops::Range;

use warpmath_runtime::{narrow, widen};
use warpmath_simt::{Kernel, Shared, Warp, prefetch_far};

use super::operands::{Operands, prefetch_entries};
use super::spmv::Part;
use super::tuning::X_AHEAD;
use crate::common::pack::{Number, Pack, Products};
use crate::spmv::plan::Format;
use crate::spmv::plan::csr_adaptive::ROW_BLOCK_ENTRIES;
use crate::spmv::plan::tuning::MIN_X_BYTES;

pub(super) fn part<'a, S: Number>(operands: &'a Operands<S>) -> Part<impl Kernel + 'a> {
    let blocks = operands.format().layout.row_blocks.len;
    let (kernel, cycles) = (CsrAdaptiveKernel(operands), 2 * blocks * ROW_BLOCK_ENTRIES);
    Part { kernel, blocks, cycles, shared_bytes: operands.widening_bytes() }
}

struct CsrAdaptiveKernel<'a, S>(&'a Operands<'a, S>);

impl<S: Number> Kernel for CsrAdaptiveKernel<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, row_blocks: Range<usize>, shared: &mut Shared) {
        let operands = *self.0;
        let Format { tables, layout } = operands.format();
        let (rows, ends) = (tables.get(layout.csr_rows), tables.get(layout.row_ends));
        let is_x_cached = layout.shape[1] * size_of::<S>() < MIN_X_BYTES;
        for row_block in &tables.get(layout.row_blocks)[row_blocks] {
            // SAFETY: the row block is a block of the format.
            let values = unsafe { operands.values(warp, row_block.slots(), shared.values()) };
            let (columns, mut start) =
                (&tables.get(layout.columns)[row_block.first_column as usize..], 0);
            let coming = columns.get(X_AHEAD..).filter(|_| !is_x_cached).unwrap_or_default();
            for (&row, &end) in rows[row_block.rows()].iter().zip(&ends[row_block.rows()]) {
                let entries = std::mem::replace(&mut start, end.into())..end.into();
                // SAFETY: the row block's entries exist, and its rows and pieces are its own.
                unsafe {
                    let sum = dot(warp, &operands, columns.as_ptr(), coming, values, entries);
                    match (row as usize).checked_sub(operands.rows()) {
                        None => operands.finish_one(row as usize, sum),
                        Some(piece) => *operands.pieces().add(piece) = sum,
                    }
                }
            }
        }
    }
}

/// The product of one row with `x`. Each entry prefetches `x` at its column in `coming`, if it has
/// one.
///
/// # Safety
/// `columns` and `values` must be those of a row block that has the `entries`.
#[inline(always)]
unsafe fn dot<S: Number, W: Warp>(
    warp: W,
    operands: &Operands<S>,
    columns: *const u32,
    coming: &[u32],
    values: *const S,
    mut entries: Range<usize>,
) -> S {
    let (wide_x, conjugates) = (operands.wide_x(), operands.conjugates());
    let (lanes, mut sum) = (Pack::<S, W>::COUNT, S::zero());
    // SAFETY: only `entries` are read, and their columns are indices into `wide_x`.
    unsafe {
        if entries.len() >= lanes {
            let mut sums = Products::zero(warp);
            while entries.len() >= lanes {
                prefetch_entries(values, columns, entries.start);
                if let Some(coming) = coming.get(entries.start..entries.start + lanes) {
                    coming.iter().for_each(|&column| prefetch_far(wide_x.add(column as usize)));
                }
                let x = Pack::gather(warp, wide_x.add(0), columns.add(entries.start));
                sums = sums.plus(Pack::load(warp, values.add(entries.start)), x);
                entries.start += lanes;
            }
            sum = sums.total(conjugates).sum();
        }
        for entry in entries {
            let value = *values.add(entry);
            let value = if conjugates { narrow(widen(value).conj()) } else { value };
            sum += value * *wide_x.add(*columns.add(entry) as usize);
        }
    }
    sum
}
