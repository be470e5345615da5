//! Strided copies in host memory.

use std::ops::Range;

use warpmath_simt::{Global, Grid, Kernel, Shared, ThreadPool, Warp, copy_strided};

use super::plan::{Plan, Planes};
use crate::Result;
use crate::backend::{FROM, LoopNest, RawView, RawViewMut, Run, TO};

/// Too little for a second thread, so a contiguous copy of this size needs no plan.
const SMALL_BYTES: usize = 64 << 10;
const TILE_SIDE: usize = 32;
const BLOCK_ELEMENTS: usize = TILE_SIDE * TILE_SIDE;

/// `from` and `to` have one shape.
pub(super) fn copy(pool: &ThreadPool, from: &RawView, to: &mut RawViewMut) -> Result<()> {
    let bytes = to.layout().count() * to.element().size();
    if bytes <= SMALL_BYTES && from.layout().is_contiguous() && to.layout().is_contiguous() {
        // SAFETY: these bytes are the two views, and a view that is written overlaps no other.
        unsafe { to.origin::<u8>().add(0).copy_from_nonoverlapping(from.origin().add(0), bytes) };
        return Ok(());
    }
    let plan = Plan::new(from.layout(), to.layout());
    let blocks = match &plan {
        Plan::Runs(nest) => nest.count().div_ceil(BLOCK_ELEMENTS),
        Plan::Tiles(planes) => planes.tiles(TILE_SIDE)[2],
    };
    let size = from.element().size();
    let kernel = StridedCopy { plan, size, from: from.origin(), to: to.origin() };
    Ok(pool.launch(Grid::new(blocks, BLOCK_ELEMENTS * size / 8), &kernel)?)
}

struct StridedCopy {
    plan: Plan,
    size: usize,
    from: Global<u8>,
    to: Global<u8>,
}

impl Kernel for StridedCopy {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, blocks: Range<usize>, _: &mut Shared) {
        match &self.plan {
            Plan::Runs(nest) => {
                let elements =
                    blocks.start * BLOCK_ELEMENTS..nest.count().min(blocks.end * BLOCK_ELEMENTS);
                // SAFETY: the nest was made from the two views, and each block has its own
                // elements.
                unsafe { copy_range(self.size, nest, elements, self.from.add(0), self.to.add(0)) };
            }
            Plan::Tiles(planes) => blocks.for_each(|tile| self.copy_tile(planes, tile)),
        }
    }
}

impl StridedCopy {
    fn copy_tile(&self, planes: &Planes, tile: usize) {
        let [across, down, _] = planes.tiles(TILE_SIDE);
        let mut offsets = planes.stack.offsets(tile / (across * down));
        let corner = [tile / across % down, tile % across].map(|index| index * TILE_SIDE);
        let mut sides = [planes.along_from, planes.along_to];
        for (side, start) in sides.iter_mut().zip(corner) {
            side.len = TILE_SIDE.min(side.len - start);
            offsets[TO] += start as isize * side.strides[TO];
            offsets[FROM] += start as isize * side.strides[FROM];
        }
        let (nest, size) = (LoopNest::new(2, |axis| sides[axis]), self.size as isize);
        let (from, to) =
            (self.from.offset(offsets[FROM] * size), self.to.offset(offsets[TO] * size));
        // SAFETY: the tile is cut to lie inside the two views, and belongs to this block.
        unsafe { copy_range(self.size, &nest, 0..nest.count(), from, to) };
    }
}

/// Copies the `elements` of `nest`, which are `size` bytes each.
///
/// # Safety
/// Those elements must be readable at `from`, and be this thread's to write at `to`.
pub(super) unsafe fn copy_range(
    size: usize,
    nest: &LoopNest<2>,
    elements: Range<usize>,
    from: *const u8,
    to: *mut u8,
) {
    let (strides, bytes) = (nest.inner().strides, size as isize);
    for Run { len, offsets } in nest.runs(elements) {
        let from = (from.wrapping_offset(offsets[FROM] * bytes), strides[FROM]);
        let to = (to.wrapping_offset(offsets[TO] * bytes), strides[TO]);
        // SAFETY: the run is a part of the elements that the caller vouches for.
        unsafe { copy_strided(size, from, to, len) };
    }
}
