//! The pointwise product of a spectrum and a convolution's weights.

use std::ops::Range;

use warpmath_runtime::{FROM, LoopNest, TO};
use warpmath_simt::complex::Split;
use warpmath_simt::{Error, Executor, Float, Global, Lanes, Stores, Warp};

use super::pointwise::{PointwiseKernel, pointwise};
use crate::plan::{Region, Role};

/// Multiplies the array in `role` by the weights, or by their conjugates.
///
/// # Safety
/// Both must be complex arrays of `T` that cover the region, and nothing else may use the first.
pub(crate) unsafe fn multiply_by_spectrum<T: Float>(
    executor: &mut Executor,
    region: &Region,
    role: Role,
    conjugate: bool,
) -> Result<(), Error> {
    let nest = region.batch(0, [role, Role::Weights]);
    let origin = |role| Global::new(region.operand(role).origin.add(0).cast());
    let sign = if conjugate { -T::ONE } else { T::ONE };
    let size = [nest.count() / nest.inner().len, nest.inner().len];
    pointwise(
        executor,
        size,
        &SpectrumProduct { data: origin(role), weights: origin(Role::Weights), nest, sign },
    )
}

/// The kernel of [`multiply_by_spectrum`], whose lines are the runs of the innermost loop.
struct SpectrumProduct<T> {
    data: Global<[T; 2]>,
    weights: Global<[T; 2]>,
    nest: LoopNest<2>,
    sign: T,
}

impl<T: Float> PointwiseKernel for SpectrumProduct<T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, run: usize, mut points: Range<usize>) {
        let (inner, lanes) = (self.nest.inner(), Lanes::<T, W>::COUNT);
        let (starts, sign) = (self.nest.offsets(run * inner.len), Lanes::splat(warp, self.sign));
        let (data, weights) = (self.data.offset(starts[TO]), self.weights.offset(starts[FROM]));
        // SAFETY: these are points of the region that `multiply_by_spectrum` was given, and no
        // other block has them.
        unsafe {
            while inner.strides == [1, 1] && points.len() >= lanes {
                let (at, weight) =
                    (data.add(points.start).cast(), weights.add(points.start).cast());
                let product = Split::read(warp, at) * Split::read(warp, weight).signed(sign);
                product.write(at, Stores::Cached);
                points.start += lanes;
            }
            for k in points {
                let [at, weight] = [(data, TO), (weights, FROM)]
                    .map(|(start, side)| start.offset(k as isize * inner.strides[side]));
                *at = (Split::<T, W>::splat(warp, *at) * Split::splat(warp, *weight).signed(sign))
                    .lane(0);
            }
        }
    }
}
