//! The scalars of a solve, and the chain that lets the host queue operations ahead of them.
//!
//! The scalars stay on the device, in a numbered array. An operation writes its sums there, and
//! forms its coefficients from the sums of earlier operations. Operations form a chain, in which
//! one runs only if the one before it did. So a solver can queue several iterations, and find out
//! later where convergence or a breakdown halted them. `chain.cuh` is the GPU's side of this file.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Complex64;
use warpmath_runtime::RawViewMut;
use warpmath_runtime::cuda::cuda_struct;

use super::{MAX_COEFFICIENTS, MAX_VECTORS};

/// The index of a scalar, which is a `Complex64`.
pub(crate) type ScalarId = u32;

/// The number of the last operation that ran, with an imaginary part of 1 if the chain has halted.
pub(crate) const REACHED: ScalarId = 0;
/// The squared norm of the residual.
pub(crate) const RESIDUAL: ScalarId = 1;
/// Takes the sums that nothing reads.
pub(crate) const UNUSED: ScalarId = 2;
/// BiCGSTAB's `rho = <shadow, r>`.
pub(crate) const RHO: ScalarId = 3;
/// The first of the scalars that each method numbers for itself.
pub(crate) const FIRST_FREE: ScalarId = 4;

/// A constant, times up to two quotients of scalars.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Coefficient {
    constant: Complex64,
    /// The numerator and the denominator of each quotient. [`Self::ONE`] stands for 1.
    quotients: [[ScalarId; 2]; 2],
    /// Nonzero to take the square root of the first quotient, which must be real.
    is_root: u32,
    /// Nonzero if a value of zero is a breakdown. Otherwise `0 / 0` counts as zero.
    is_pivot: u32,
}

cuda_struct!(Coefficient { constant, quotients, is_root, is_pivot });

impl Coefficient {
    const ONE: ScalarId = REACHED;

    pub fn constant(value: impl Into<Complex64>) -> Self {
        Self { constant: value.into(), ..Self::zeroed() }
    }

    pub fn of(id: ScalarId) -> Self {
        Self::quotient(id, Self::ONE)
    }

    pub fn quotient(over: ScalarId, under: ScalarId) -> Self {
        Self { quotients: [[over, under], [Self::ONE; 2]], ..Self::constant(1.0) }
    }

    pub fn inverse_root(id: ScalarId) -> Self {
        Self { is_root: 1, ..Self::quotient(Self::ONE, id) }
    }

    /// Multiplies by a second quotient, which replaces any earlier second one.
    pub fn times_quotient(self, over: ScalarId, under: ScalarId) -> Self {
        Self { quotients: [self.quotients[0], [over, under]], ..self }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { constant: self.constant * factor, ..self }
    }

    /// Makes a value of zero a breakdown.
    pub fn as_pivot(self) -> Self {
        Self { is_pivot: 1, ..self }
    }

    /// Evaluates the coefficient. NaN stands for a breakdown.
    pub fn value(&self, scalars: &[Complex64]) -> Complex64 {
        let read = |id| if id == Self::ONE { Complex64::ONE } else { scalars[id as usize] };
        let divide = |[over, under]: [Complex64; 2]| match (over, under) {
            (Complex64::ZERO, _) => over,
            (_, Complex64 { re, im: 0.0 }) => over / re,
            _ => over / under,
        };
        let [first, second] = self.quotients.map(|scalars| divide(scalars.map(read)));
        let value = if self.is_root != 0 { first.re.sqrt().into() } else { first * second };
        let is_breakdown = self.is_pivot != 0 && value == Complex64::ZERO;
        if is_breakdown { f64::NAN.into() } else { value * self.constant }
    }
}

/// When a cycle of iterations ends.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct StoppingCriterion {
    /// The cycle has converged once [`RESIDUAL`] is at most this.
    pub target: f64,
    /// BiCGSTAB has broken down once `|rho|^2` is below this multiple of [`RESIDUAL`].
    pub rho_noise: f64,
}

cuda_struct!(StoppingCriterion { target, rho_noise });

impl StoppingCriterion {
    /// Never stops.
    pub const NONE: Self = Self { target: f64::NAN, rho_noise: 0.0 };

    pub fn is_met(self, scalars: &[Complex64]) -> bool {
        scalars[RESIDUAL as usize].re <= self.target
    }

    pub fn is_rho_breakdown(self, scalars: &[Complex64]) -> bool {
        scalars[RHO as usize].norm_sqr() < self.rho_noise * scalars[RESIDUAL as usize].re
    }
}

/// The conditions on which an operation runs, and the scalars that it reads and writes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ChainLink {
    /// The number of an operation that runs even if the chain has halted. It is 0 for any other, which
    /// counts on from [`REACHED`], so that all iterations have the same launches.
    pub resumes_at: f64,
    /// The operation halts if this is met, or shows a breakdown.
    pub criterion: StoppingCriterion,
    /// The operation halts if one of these is not finite in the type of the vectors.
    pub coefficients: [Coefficient; MAX_COEFFICIENTS],
    /// The scalars that take its two sums.
    pub sums: [ScalarId; 2],
    /// The factor of each vector.
    pub factors: [f64; MAX_VECTORS],
}

cuda_struct!(ChainLink { resumes_at, criterion, coefficients, sums, factors });

impl ChainLink {
    /// The highest scalar that the operation reads or writes.
    pub fn last_scalar(&self) -> ScalarId {
        let quotients = self.coefficients.iter().flat_map(|it| it.quotients.as_flattened());
        quotients.chain(&self.sums).fold(RHO, |last, &id| last.max(id))
    }
}

/// The memory of a chain.
pub(crate) struct Chain<'a> {
    pub scalars: &'a RawViewMut<'a>,
    /// The partial sums of the blocks: as many `f64` as the backend's `scratch_len` gives, at first
    /// zeros.
    pub scratch: &'a RawViewMut<'a>,
}
