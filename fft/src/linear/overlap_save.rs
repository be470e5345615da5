//! A filter along one axis by overlap-save: the signal's overlapping blocks go through circular convolutions,
//! and the points that have not wrapped around are the results.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::{Backend, MAX_RANK, Purpose, RawArray, RawView, RawViewMut};

use super::filter::{Filter, reversed, whole};
use super::spectrum_of;
use super::tuning::{BLOCK_TO_TAPS, MIN_BLOCK_LEN, MIN_BLOCKS, SLAB_BYTES};
use crate::Norm;
use crate::padding::with_padding;
use crate::plan::{Family, Problem};
use crate::transform::cache;

pub(super) struct Blocks<'a> {
    filter: &'a Filter<'a>,
    axis: usize,
    /// The points of a block, and the results that it gives.
    len: usize,
    hop: usize,
}

impl Filter<'_> {
    /// The blocks of overlap-save, if that suits. They take an axis of their own.
    pub fn blocks(&self) -> Option<Blocks<'_>> {
        let [axis] = self.wide_axes()[..] else { return None };
        let taps = self.taps_along(axis);
        let len = taps.checked_mul(BLOCK_TO_TAPS)?.checked_next_power_of_two()?.max(MIN_BLOCK_LEN);
        let hop = len + 1 - taps;
        let suits = self.shape[axis] / hop >= MIN_BLOCKS
            && self.shape.len() < MAX_RANK
            && !self.conjugates[0];
        suits.then_some(Blocks { filter: self, axis, len, hop })
    }
}

impl Blocks<'_> {
    pub fn overlap_save(&self, result: &mut RawViewMut) -> Result<()> {
        let &Self {
            filter: filter @ &Filter { routine, dev, ref taps, ref shape, .. },
            axis,
            len,
            hop,
        } = self;
        let backend = Backend::of(dev);
        // A plan correlates with conjugates, and convolves with the taps in the other order.
        let kernel = if filter.conjugates[1] { *taps } else { reversed(taps, &[axis])? };
        let kernel = kernel.windows(axis, filter.taps_along(axis), 1)?;
        let padded = Vec::from_iter(
            kernel.shape()[..shape.len()].iter().chain([&len]).map(|&len| 0..len as isize),
        );
        let spectrum = with_padding(routine, backend, &kernel, &padded, |kernel| {
            spectrum_of(routine, dev, kernel, &[-1])
        })?;

        let bytes = match backend {
            Backend::Cpu(pool) => SLAB_BYTES[0] * pool.threads(),
            Backend::Cuda(_) => SLAB_BYTES[1],
        };
        let slab =
            (bytes / taps.element().size() / len / (result.layout().count() / shape[axis])).max(1);
        // Only the blocks at the ends need a padded copy.
        let interior = filter.interior(axis);
        let first = interior.start.div_ceil(hop);
        let ends = [0, first, first.max(interior.end / hop), shape[axis].div_ceil(hop)];
        for &[start, end] in ends.array_windows() {
            for start in (start..end).step_by(slab) {
                self.run_slab(start..end.min(start + slab), &spectrum.view(), result)?;
            }
        }
        Ok(())
    }

    fn run_slab(
        &self,
        blocks: Range<usize>,
        spectrum: &RawView,
        result: &mut RawViewMut,
    ) -> Result<()> {
        let &Self {
            filter: filter @ &Filter { routine, dev, ref signal, ref shape, .. },
            axis,
            len,
            hop,
        } = self;
        let (backend, mut results) = (Backend::of(dev), whole(shape));
        results[axis] = blocks.start * hop..blocks.end * hop;
        let circular = with_padding(routine, backend, signal, &filter.reach(&results), |signal| {
            let blocks = &signal.windows(axis, len, hop)?;
            let (element, shape) = (blocks.element(), blocks.shape());
            let plan = cache::plan(
                dev.clone(),
                Problem::new(Family::Convolution, element, shape, &[-1], Norm::Backward)?,
            )?;
            let mut circular = RawArray::new(routine, backend, element, shape, Purpose::Workspace)?;
            plan.convolve(Some(blocks), spectrum, filter.conjugates[1], &mut circular.view_mut())?;
            Ok(circular)
        })?;

        // The very last block may have fewer results.
        let (count, skipped) = (
            shape[axis].min(results[axis].end) - results[axis].start,
            if filter.conjugates[1] { 0 } else { len - hop },
        );
        let order = Vec::from_iter((0..=axis).chain([shape.len()]).chain(axis + 1..shape.len()));
        for (own, each) in [(0..count / hop, hop), (count / hop..blocks.len(), count % hop)] {
            if own.is_empty() {
                continue;
            }
            let (mut from, start) = (whole(circular.shape()), (blocks.start + own.start) * hop);
            results[axis] = start..start + own.len() * each;
            (from[axis], from[shape.len()]) = (own, skipped..skipped + each);
            let from = &circular.view().part(routine, &from)?.permute(&order)?;
            backend.copy(
                routine,
                from,
                &mut result.part_mut(routine, &results)?.into_reshaped(from.shape())?,
            )?;
        }
        Ok(())
    }
}
