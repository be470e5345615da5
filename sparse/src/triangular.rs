//! Sparse triangular solves, by forward or back substitution.

mod cpu;
mod cuda;
pub(crate) mod factors;
pub(crate) mod pivots;
pub(crate) mod plan;
mod tuning;

use std::marker::PhantomData;

use warpmath_device::{AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawView, RawViewMut};

use crate::Csr;
use crate::common::precompiled::precompiled;
use factors::{Diagonal, Factors};
use plan::Schedule;
use plan::Triangle::{self, Lower, Upper};

/// One triangle of a square matrix, on a device and ready for solves. The other is ignored.
///
/// A diagonal entry that is missing, zero or not finite is a `Singular` error, whose index is its
/// row.
///
/// ```
/// use warpmath_sparse::device::Cpu;
/// use warpmath_sparse::{Csr, Triangular};
///
/// let csr = Csr::from_triplets([2, 2], [(0, 0, 2.0), (1, 0, 1.0), (1, 1, 4.0)])?;
/// let mut x = [0.0; 2];
/// Triangular::lower(&Cpu::new(), &csr)?.solve(&[2.0, 9.0], &mut x)?;
/// assert_eq!(x, [1.0, 2.0]);
/// # Ok::<(), warpmath_sparse::device::Error>(())
/// ```
#[derive(Debug)]
pub struct Triangular<T> {
    factors: Factors,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Triangular<T> {
    /// The entries on and below the diagonal.
    pub fn lower(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        Self::new("Triangular::lower", dev, csr, Lower, Diagonal::Stored)
    }

    /// The entries on and above the diagonal.
    pub fn upper(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        Self::new("Triangular::upper", dev, csr, Upper, Diagonal::Stored)
    }

    /// The entries below the diagonal, and ones on it.
    pub fn unit_lower(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        Self::new("Triangular::unit_lower", dev, csr, Lower, Diagonal::Ones)
    }

    /// The entries above the diagonal, and ones on it.
    pub fn unit_upper(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        Self::new("Triangular::unit_upper", dev, csr, Upper, Diagonal::Ones)
    }

    fn new(
        routine: &str,
        dev: &impl Device,
        csr: &Csr<T>,
        triangle: Triangle,
        diagonal: Diagonal,
    ) -> Result<Self> {
        let mut factors = Factors::new(routine, dev.to_any(), csr.shape())?;
        let schedule = Schedule::new(routine, Backend::of(dev), &csr.pattern, triangle)?;
        let push = precompiled!(
            T => |factors, routine, csr, schedule, diagonal| {
                factors.push(routine, (&csr.pattern, csr.values()), schedule, diagonal, None)
            },
            fn(&mut Factors, &str, &Csr<T>, &Schedule, Diagonal) -> Result<()>
        );
        push(&mut factors, routine, csr, &schedule, diagonal)?;
        Ok(Self { factors, scalar: PhantomData })
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.factors.shape
    }

    /// Solves `T x = b`, with the same bits every time.
    pub fn solve(
        &self,
        b: &(impl AsView<Elem = T> + ?Sized),
        x: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        let (b, x) = (&b.as_view(), &mut x.as_view_mut());
        self.factors.solve("Triangular::solve", ["b", "x"], RawView::of(b), &mut RawViewMut::of(x))
    }
}
