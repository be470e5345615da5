//! The product with DIA on the CPU. A block is one band, with a row in each lane of a few
//! registers.
//!
//! The hardware prefetcher follows these few straight streams; software prefetching is a tenth
//! slower.

use std::ops::Range;

use warpmath_simt::{Kernel, Shared, Stores, Warp, unroll};

use super::operands::Operands;
use super::spmv::Part;
use super::tuning::MAX_DIA_REGISTERS;
use crate::common::pack::{Number, Pack, Products};
use crate::spmv::plan::Format;
use crate::spmv::plan::dia::BAND_ROWS;

pub(super) fn part<'a, S: Number>(operands: &'a Operands<S>) -> Part<impl Kernel + 'a> {
    let layout = &operands.format().layout;
    let (bands, slots) = (layout.bands.len, layout.diagonals.len * BAND_ROWS);
    let stores = operands.stores((slots + 2 * bands * BAND_ROWS) * size_of::<S>());
    let (kernel, cycles) = (DiaKernel { operands, stores }, slots + bands * BAND_ROWS);
    Part { kernel, blocks: bands, cycles, shared_bytes: operands.widening_bytes() }
}

struct DiaKernel<'a, S> {
    operands: &'a Operands<'a, S>,
    stores: Stores,
}

/// The registers of sums that walk the diagonals together.
const fn registers<S: Number, W: Warp>() -> usize {
    let (all, most) = (BAND_ROWS / Pack::<S, W>::COUNT, MAX_DIA_REGISTERS / S::PARTS);
    if all < most { all } else { most }
}

impl<S: Number> Kernel for DiaKernel<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, bands: Range<usize>, shared: &mut Shared) {
        let (operands, lanes) = (*self.operands, Pack::<S, W>::COUNT);
        let Format { tables, layout } = operands.format();
        let diagonals = tables.get(layout.diagonals);
        for band in &tables.get(layout.bands)[bands] {
            // SAFETY: the band is a block of the format.
            let values = unsafe { operands.values(warp, band.slots(), shared.values()) };
            for first in (0..BAND_ROWS).step_by(registers::<S, W>() * lanes) {
                let (row, mut values) =
                    (band.first_row as usize + first, values.wrapping_add(first));
                let mut sums = [Products::zero(warp); MAX_DIA_REGISTERS];
                for diagonal in &diagonals[band.diagonals()] {
                    let x = operands.x().offset(row as isize + diagonal.offset as isize);
                    unroll!(index in 0..registers::<S, W>() => {
                        let lane = index * lanes;
                        let (x, rows) = (x.wrapping_add(lane), diagonal.rows >> (first + lane));
                        // SAFETY: each row in the mask has an entry here, so `x` has its column.
                        sums[index] = unsafe {
                            let x = match diagonal.rows {
                                u32::MAX => Pack::load(warp, x),
                                _ => Pack::load_masked(warp, x, rows),
                            };
                            sums[index].plus(Pack::load(warp, values.add(lane)), x)
                        };
                    });
                    values = values.wrapping_add(BAND_ROWS);
                }
                let mut totals = [Pack::zero(warp); MAX_DIA_REGISTERS];
                unroll!(index in 0..registers::<S, W>() => {
                    totals[index] = sums[index].total(operands.conjugates());
                });
                // SAFETY: both branches write only rows that exist and are this block's.
                unsafe {
                    if row + registers::<S, W>() * lanes <= operands.rows() {
                        unroll!(index in 0..registers::<S, W>() => {
                            operands.finish(row + index * lanes, lanes, totals[index], self.stores);
                        });
                        continue;
                    }
                    for (row, totals) in (row..operands.rows()).step_by(lanes).zip(totals) {
                        operands.finish(row, lanes.min(operands.rows() - row), totals, self.stores);
                    }
                }
            }
        }
        self.stores.finish();
    }
}
