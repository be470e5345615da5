//! The product of a spectrum and a convolution's weights.

use std::ops::Range;

use warpmath_runtime::{FROM, LoopNest, TO};
use warpmath_simt::{Error, Executor, Float, Global, Lanes, Stores, Warp};

use super::lanes::Split;
use super::sweep::{Sweep, sweep};
use crate::plan::{Place, Region};

/// Multiplies the array at `place` by the weights, or by their conjugates.
///
/// # Safety
/// Both must be complex arrays of `T` that cover the region.
pub(super) unsafe fn weigh<T: Float>(
    executor: &mut Executor,
    region: &Region,
    place: Place,
    conjugate: bool,
) -> Result<(), Error> {
    let nest = region.batch(0, [place, Place::Weights]);
    let origin = |place| Global::new(region.operand(place).origin.add(0).cast());
    let sign = if conjugate { -T::ONE } else { T::ONE };
    let size = [nest.count() / nest.inner().len, nest.inner().len];
    sweep(
        executor,
        size,
        &Weigh { data: origin(place), weights: origin(Place::Weights), nest, sign },
    )
}

struct Weigh<T> {
    data: Global<[T; 2]>,
    weights: Global<[T; 2]>,
    nest: LoopNest<2>,
    sign: T,
}

impl<T: Float> Sweep for Weigh<T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, run: usize, mut points: Range<usize>) {
        let (inner, lanes) = (self.nest.inner(), Lanes::<T, W>::COUNT);
        let (starts, sign) = (self.nest.offsets(run * inner.len), Lanes::splat(warp, self.sign));
        let (data, weights) = (self.data.offset(starts[TO]), self.weights.offset(starts[FROM]));
        // SAFETY: these are points of the region.
        unsafe {
            while inner.strides == [1, 1] && points.len() >= lanes {
                let (at, weight) =
                    (data.add(points.start).cast(), weights.add(points.start).cast());
                let product = Split::read(warp, at).times(Split::read(warp, weight).signed(sign));
                product.write(at, Stores::Cached);
                points.start += lanes;
            }
            for k in points {
                let [at, weight] = [(data, TO), (weights, FROM)]
                    .map(|(start, side)| start.offset(k as isize * inner.strides[side]));
                *at =
                    Split::splat(warp, *at).times(Split::splat(warp, *weight).signed(sign)).lane(0);
            }
        }
    }
}
