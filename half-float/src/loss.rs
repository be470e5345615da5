//! Measures what a conversion would lose, without storing its results.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{AsView, ConvertsTo, Device, Element, Result};
use warpmath_runtime::cuda::cuda_struct;
use warpmath_runtime::{Backend, ElementType, RawView};

use crate::plan::Plan;
use crate::{Conversion, cpu, cuda};

/// What a conversion would lose.
///
/// Each part of a complex element counts as a value. Infinities and NaN lose nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Loss {
    /// The values that round beyond the largest finite one, whether or not they then saturate.
    pub overflows: usize,
    /// The values that become zero, and were not.
    pub underflows: usize,
    /// The values that become subnormal, and so keep fewer digits.
    pub subnormals: usize,
    /// The largest change of a value that does not overflow.
    pub largest_error: f64,
    /// The largest change of a value that does not overflow, as a share of that value. It is 1 for
    /// an underflow.
    pub largest_relative_error: f64,
}

/// What [converting](crate::convert()) `values` to `T` would lose. Waits for the device.
pub fn loss<T: Element>(
    dev: &impl Device,
    values: &(impl AsView<Elem: ConvertsTo<T>> + ?Sized),
) -> Result<Loss> {
    Conversion::new().loss(dev, values)
}

impl Conversion {
    /// Does what [`loss`] does, in this mode.
    pub fn loss<T: Element>(
        &self,
        dev: &impl Device,
        values: &(impl AsView<Elem: ConvertsTo<T>> + ?Sized),
    ) -> Result<Loss> {
        self.measure(Backend::of(dev), RawView::of(&values.as_view()), ElementType::of::<T>())
    }

    fn measure(&self, backend: Backend, values: &RawView, to: ElementType) -> Result<Loss> {
        backend.acquire_read("loss", "values", values)?;
        let plan = Plan::new(self, [to, values.element()], [values.layout(); 2]).overflowing();
        // SAFETY: the view was acquired on this backend, and the plan was made from it.
        let Tally { counts: [overflows, underflows, subnormals], errors } = unsafe {
            match backend {
                Backend::Cpu(pool) => cpu::loss(pool, &plan, values)?,
                Backend::Cuda(stream) => cuda::loss(stream, &plan, values)?,
            }
        };
        let [largest_error, largest_relative_error] = errors;
        Ok(Loss { overflows, underflows, subnormals, largest_error, largest_relative_error })
    }
}

/// The fields of a [`Loss`], for a part of the values.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Tally {
    /// The overflows, the underflows and the subnormal results.
    pub counts: [usize; 3],
    /// The largest absolute and relative error.
    pub errors: [f64; 2],
}
cuda_struct!(Tally { counts, errors });

impl Tally {
    /// The tally of both parts. The order of joining makes no difference.
    pub fn join(self, other: Self) -> Self {
        Self {
            counts: std::array::from_fn(|i| self.counts[i] + other.counts[i]),
            errors: std::array::from_fn(|i| self.errors[i].max(other.errors[i])),
        }
    }
}
