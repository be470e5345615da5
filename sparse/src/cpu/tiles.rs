//! Balanced CSR. A block is one tile, and a row runs across the lanes.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::{narrow, widen};
use warpmath_simt::{Grid, Kernel, Shared, ThreadPool, Warp, prefetch_far};

use super::operands::{Operands, fetch_ahead};
use super::pack::{Number, Pack, Products};
use crate::plan::Format;
use crate::plan::popular::MIN_X_BYTES;
use crate::plan::tiles::TILE_ENTRIES;

/// The entries between the prefetch of an element of `x` and its use.
const X_AHEAD: usize = 128;

pub(super) fn multiply<S: Number>(pool: &ThreadPool, operands: &Operands<S>) -> Result<()> {
    let grid = Grid::new(operands.format.parts.tiles.len, 2 * TILE_ENTRIES);
    Ok(pool.launch(grid.with_shared(operands.widening_bytes()), &Tiles(operands))?)
}

struct Tiles<'a, S>(&'a Operands<'a, S>);

impl<S: Number> Kernel for Tiles<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, tiles: Range<usize>, shared: &mut Shared) {
        let operands = *self.0;
        let Format { tables, parts } = operands.format;
        let (rows, ends) = (tables.get(parts.tile_rows), tables.get(parts.row_ends));
        let is_x_cached = parts.shape[1] * size_of::<S>() < MIN_X_BYTES;
        for tile in &tables.get(parts.tiles)[tiles] {
            let values = operands.values(warp, tile.slots(), shared.values());
            let (columns, mut start) =
                (&tables.get(parts.columns)[tile.first_column as usize..], 0);
            let coming = columns.get(X_AHEAD..).filter(|_| !is_x_cached).unwrap_or_default();
            for (&row, &end) in rows[tile.rows()].iter().zip(&ends[tile.rows()]) {
                let entries = std::mem::replace(&mut start, end.into())..end.into();
                // SAFETY: the tile's entries exist, and its rows and pieces are its own.
                unsafe {
                    let sum = dot(warp, &operands, columns.as_ptr(), coming, values, entries);
                    match (row as usize).checked_sub(operands.rows()) {
                        None => operands.finish_one(row as usize, sum),
                        Some(piece) => *operands.pieces.add(piece) = sum,
                    }
                }
            }
        }
    }
}

/// Each entry prefetches `x` at its column in `coming`, if it has one.
///
/// # Safety
/// The `entries` must exist.
#[inline(always)]
unsafe fn dot<S: Number, W: Warp>(
    warp: W,
    &Operands { wide_x, conjugates, .. }: &Operands<S>,
    columns: *const u32,
    coming: &[u32],
    values: *const S,
    mut entries: Range<usize>,
) -> S {
    let (lanes, mut sum) = (Pack::<S, W>::COUNT, S::zero());
    // SAFETY: passed on to the caller.
    unsafe {
        if entries.len() >= lanes {
            let mut sums = Products::zero(warp);
            while entries.len() >= lanes {
                fetch_ahead(values, columns, entries.start);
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
