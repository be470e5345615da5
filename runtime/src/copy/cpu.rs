//! Strided copies in host memory.

use std::ops::Range;

use warpmath_simt::{Global, Grid, Kernel, Shared, ThreadPool, Warp, copy_strided};

use super::plan::{CopyPlan, Planes};
use super::tuning::{CPU_BLOCK_ELEMENTS, CPU_SMALL_BYTES, CPU_TILE_SIDE};
use crate::{FROM, LoopNest, RawView, RawViewMut, Result, Run, TO};

/// Copies between two views of one shape.
pub(super) fn copy(pool: &ThreadPool, from: &RawView, to: &mut RawViewMut) -> Result<()> {
    let bytes = to.layout().count() * to.element().size();
    if bytes <= CPU_SMALL_BYTES && from.layout().is_contiguous() && to.layout().is_contiguous() {
        // SAFETY: these bytes are the two views, and a view that is written overlaps no other.
        unsafe { to.origin::<u8>().add(0).copy_from_nonoverlapping(from.origin().add(0), bytes) };
        return Ok(());
    }
    let plan = CopyPlan::new(from.layout(), to.layout());
    let blocks = match &plan {
        CopyPlan::Runs(nest) => nest.count().div_ceil(CPU_BLOCK_ELEMENTS),
        CopyPlan::Tiles(planes) => planes.tiles(CPU_TILE_SIDE)[2],
    };
    let size = from.element().size();
    let kernel = StridedCopy { plan, size, from: from.origin(), to: to.origin() };
    Ok(pool.launch(Grid::new(blocks, CPU_BLOCK_ELEMENTS * size / 8), &kernel)?)
}

struct StridedCopy {
    plan: CopyPlan,
    size: usize,
    from: Global<u8>,
    to: Global<u8>,
}

impl Kernel for StridedCopy {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, blocks: Range<usize>, _: &mut Shared) {
        match &self.plan {
            CopyPlan::Runs(nest) => {
                let elements = blocks.start * CPU_BLOCK_ELEMENTS
                    ..nest.count().min(blocks.end * CPU_BLOCK_ELEMENTS);
                // SAFETY: the nest was made from the two views, and each block has its own
                // elements.
                unsafe { copy_range(self.size, nest, elements, self.from.add(0), self.to.add(0)) };
            }
            CopyPlan::Tiles(planes) => blocks.for_each(|tile| self.copy_tile(planes, tile)),
        }
    }
}

impl StridedCopy {
    fn copy_tile(&self, planes: &Planes, tile: usize) {
        let [across, down, _] = planes.tiles(CPU_TILE_SIDE);
        let mut offsets = planes.stack.offsets(tile / (across * down));
        let corner = [tile / across % down, tile % across].map(|index| index * CPU_TILE_SIDE);
        let mut sides = [planes.along_from, planes.along_to];
        for (side, start) in sides.iter_mut().zip(corner) {
            side.len = CPU_TILE_SIDE.min(side.len - start);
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
