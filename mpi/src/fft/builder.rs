//! The options of a plan.

use mpi::traits::Communicator;
use warpmath_device::{AnyDevice, Device, Result};
use warpmath_fft::Norm;

use super::plan::{Grid, Options, ROUTINE};
use crate::comm::Comm;

/// Collects the options of a `Plan`. See
/// [`DistributedFft::builder`](crate::DistributedFft::builder).
#[derive(Debug)]
#[must_use]
pub struct FftBuilder<Plan> {
    options: Options,
    make: Make<Plan>,
}

type Make<Plan> = fn(Comm, AnyDevice, Options) -> Result<Plan>;

// Deriving `Clone` would require that plans be `Clone` too.
impl<Plan> Clone for FftBuilder<Plan> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<Plan> FftBuilder<Plan> {
    pub(super) fn new(shape: [usize; 3], make: Make<Plan>) -> Self {
        let (grid, norm) = (Grid::Slabs, Norm::default());
        Self { options: Options { shape, grid, is_transposed: false, norm }, make }
    }

    /// Splits the first two axes, over the squarest grid of the ranks that has no more columns than
    /// either of the spectrum's last two axes has points. That takes one more exchange than slabs,
    /// and gives work to more ranks than the first axis has points.
    pub fn pencils(mut self) -> Self {
        self.options.grid = Grid::Pencils;
        self
    }

    /// Splits the first two axes into these numbers of parts, whose product is the number of ranks.
    /// SolverComm take the blocks in row-major order.
    pub fn grid(mut self, parts: [usize; 2]) -> Self {
        self.options.grid = Grid::Given(parts);
        self
    }

    /// Leaves the spectrum with its first two axes swapped, which saves an exchange in each
    /// direction. It is then split along its new first axis, and in pencils also along its last.
    pub fn transposed(mut self) -> Self {
        self.options.is_transposed = true;
        self
    }

    /// How to scale the results. The default is [`Norm::Backward`].
    pub fn norm(mut self, norm: Norm) -> Self {
        self.options.norm = norm;
        self
    }

    /// Makes the plan, for the ranks of `comm`. Each may have another kind of device.
    pub fn build(self, comm: &impl Communicator, dev: &impl Device) -> Result<Plan> {
        (self.make)(Comm::new(ROUTINE, comm)?, dev.to_any(), self.options)
    }
}
