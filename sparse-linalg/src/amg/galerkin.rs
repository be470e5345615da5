//! The coarse matrix `R A P`. `R A` is the largest matrix of a set-up, so it exists only a slab of
//! rows at a time.

use std::ops::Range;
use std::sync::Arc;

use warpmath_device::Result;
use warpmath_sparse::internal::{DevicePattern, RawCsr};

use super::tuning::SLABS;

/// The three matrices of a level, which are on one device and have one type.
#[derive(Clone, Copy)]
pub(super) struct Galerkin<'a> {
    pub routine: &'a str,
    pub restrictor: &'a RawCsr,
    pub a: &'a RawCsr,
    pub prolongator: &'a RawCsr,
    pub finest_nnz: usize,
}

impl Galerkin<'_> {
    fn slabs(self) -> impl Iterator<Item = Range<usize>> {
        let ([rows, width], [order, _]) = (self.restrictor.shape(), self.a.shape());
        assert!(width == order && self.prolongator.shape() == [order, rows]);
        let step = rows.div_ceil((SLABS * self.a.nnz()).div_ceil(self.finest_nnz.max(1)).max(1));
        (0..rows).step_by(step).map(move |first| first..rows.min(first + step))
    }

    /// A slab of `R A`, or `None` if it has more than `limit` entries.
    fn restricted(self, slab: Range<usize>, limit: usize) -> Result<Option<RawCsr>> {
        // SAFETY: `slabs` has checked that the matrices fit.
        unsafe { self.restrictor.left_operand(slab).times(self.routine, self.a, self.a, limit) }
    }

    /// It is `None` if the result, or a slab of `R A`, has more than `limit` entries.
    pub fn product(self, limit: usize) -> Result<Option<RawCsr>> {
        let (mut parts, mut left) = (Vec::new(), limit);
        for slab in self.slabs() {
            let Some(r_a) = self.restricted(slab.clone(), limit)? else { return Ok(None) };
            let rows = r_a.left_operand(0..slab.len());
            // SAFETY: `slabs` has checked that the matrices fit.
            let part = unsafe { rows.times(self.routine, self.a, self.prolongator, left) }?;
            let Some(part) = part else { return Ok(None) };
            left -= part.nnz();
            parts.push(part);
        }
        RawCsr::stack(self.routine, parts).map(Some)
    }

    /// [`product`](Self::product) of matrices whose patterns have given `pattern` before.
    pub fn values(self, pattern: Arc<DevicePattern>) -> Result<RawCsr> {
        let Self { routine, a, prolongator, .. } = self;
        let mut coarse = RawCsr::with_pattern(routine, a.device(), pattern, a.values().element())?;
        for slab in self.slabs() {
            let r_a = self.restricted(slab.clone(), usize::MAX)?.expect("it has no limit");
            // SAFETY: these rows of the product have the rows of `pattern`.
            unsafe {
                r_a.left_operand(0..slab.len()).times_into(
                    routine,
                    prolongator,
                    &mut coarse,
                    slab.start,
                )
            }?;
        }
        Ok(coarse)
    }
}
