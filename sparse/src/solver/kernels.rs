//! The fused vector kernels of the solvers. Each makes one pass over its vectors, with all the
//! updates and dot products that it can take along.
//!
//! Each vector has a factor, a power of two, which keeps sums and coefficients in range whatever
//! the scale of the vector. That costs a multiplication and no access to memory.
//!
//! The arithmetic of each kernel is in the function `update` of `kernels/cpu.rs`, and in that of
//! `kernels/kernels.cu`.

pub(super) mod chain;
pub(super) mod cpu;
pub(super) mod cuda;

use bytemuck::Zeroable;
use warpmath_device::Result;
use warpmath_runtime::cuda::cuda_enum;
use warpmath_runtime::{Backend, RawView, RawViewMut};

use crate::common::precision::power_of_two;
use chain::{Chain, ChainLink, Coefficient, ScalarId, StoppingCriterion, UNUSED};

pub(crate) const MAX_VECTORS: usize = 6;
pub(crate) const MAX_COEFFICIENTS: usize = 3;

/// What an operation does to its vectors, which are listed as (outputs; inputs).
///
/// `a`, `b` and `c` are its coefficients, `<u, v>` conjugates `u`, and `x'` is `x` times its
/// factor.
/// `d` is Jacobi's inverse diagonal, which multiplies element by element. Its factor is applied
/// last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum VectorKernel {
    /// (; x): sums `|re| + |im|` of `x`, and of `a x`.
    AbsSums,
    /// (r; y): with `e = y' - r'`, `r = a e`; sums `<e, e>` and `<y', y'>`.
    ComputeResidual,
    /// (; u, v): sums `<u', u'>` and `<u', v'>`.
    Dots,
    /// (y; x): `y = a x'`.
    Scale,
    /// (y; x, d): `y = d' x`.
    ApplyJacobi,
    /// (y; x): `y -= a x'`; both sums are `<y', y'>`.
    Subtract,
    /// (w; v, u): `w -= a v'`; sums `<w', w'>` and the next projection, `<u', w'>`.
    GramSchmidtStep,
    /// (r; q, d): `r -= a q'`; sums `<r', r'>` and `<r', d' r>`.
    CgUpdateRJacobi,
    /// (x, p; z): `x += a p'`, `p = z + b p`.
    CgUpdateXP,
    /// (x, p; r, d): `x += a p'`, `p = d r + b p`.
    CgUpdateXPJacobi,
    /// (x, r; y, z, t, shadow): `x += a y' + b z'`, `r -= c t'`; sums `<r', r'>` and `<shadow',
    /// r'>`.
    BicgstabUpdateXR,
    /// (p; r, v): `p = r + a (p - b v')`.
    BicgstabUpdateP,
    /// (y; u, v): `y = a u' + b v' + c y`; both sums are `<y', y'>`.
    Combine,
    /// (x; b, q, d): `x += d' (b - q)`.
    Relax,
    /// (r; b): `r = b - r`.
    SubtractFrom,
}

cuda_enum!(VectorKernel {
    AbsSums,
    ComputeResidual,
    Dots,
    Scale,
    ApplyJacobi,
    Subtract,
    GramSchmidtStep,
    CgUpdateRJacobi,
    CgUpdateXP,
    CgUpdateXPJacobi,
    BicgstabUpdateXR,
    BicgstabUpdateP,
    Combine,
    Relax,
    SubtractFrom
});

impl VectorKernel {
    pub const ALL: [Self; 15] = [
        Self::AbsSums,
        Self::ComputeResidual,
        Self::Dots,
        Self::Scale,
        Self::ApplyJacobi,
        Self::Subtract,
        Self::GramSchmidtStep,
        Self::CgUpdateRJacobi,
        Self::CgUpdateXP,
        Self::CgUpdateXPJacobi,
        Self::BicgstabUpdateXR,
        Self::BicgstabUpdateP,
        Self::Combine,
        Self::Relax,
        Self::SubtractFrom,
    ];

    pub const fn outputs(self) -> usize {
        match self {
            Self::AbsSums | Self::Dots => 0,
            Self::CgUpdateXP | Self::CgUpdateXPJacobi | Self::BicgstabUpdateXR => 2,
            _ => 1,
        }
    }

    /// The number of outputs and inputs together.
    pub const fn vectors(self) -> usize {
        match self {
            Self::AbsSums => 1,
            Self::ComputeResidual
            | Self::Dots
            | Self::Scale
            | Self::Subtract
            | Self::SubtractFrom => 2,
            Self::CgUpdateXPJacobi | Self::Relax => 4,
            Self::BicgstabUpdateXR => 6,
            _ => 3,
        }
    }

    /// The index of the first vector that is read. Any before it are only written.
    pub const fn first_read(self) -> usize {
        if matches!(self, Self::Scale | Self::ApplyJacobi) { 1 } else { 0 }
    }

    pub const fn coefficients(self) -> usize {
        match self {
            Self::Dots | Self::ApplyJacobi | Self::Relax | Self::SubtractFrom => 0,
            Self::CgUpdateXP | Self::CgUpdateXPJacobi | Self::BicgstabUpdateP => 2,
            Self::BicgstabUpdateXR | Self::Combine => 3,
            _ => 1,
        }
    }

    pub const fn has_sums(self) -> bool {
        !matches!(
            self,
            Self::Scale
                | Self::ApplyJacobi
                | Self::CgUpdateXP
                | Self::CgUpdateXPJacobi
                | Self::BicgstabUpdateP
                | Self::Relax
                | Self::SubtractFrom
        )
    }
}

/// One call of a kernel, without its vectors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FusedVectorOp {
    pub kernel: VectorKernel,
    pub link: ChainLink,
}

impl FusedVectorOp {
    pub fn new(kernel: VectorKernel) -> Self {
        let (criterion, sums, factors) = (StoppingCriterion::NONE, [UNUSED; 2], [1.0; MAX_VECTORS]);
        Self { kernel, link: ChainLink { criterion, sums, factors, ..ChainLink::zeroed() } }
    }

    /// Gives each vector the factor `2^exponent`, which must be a normal value of its type.
    pub fn scaling(mut self, exponents: &[i32]) -> Self {
        assert_eq!(exponents.len(), self.kernel.vectors());
        for (factor, &exponent) in self.link.factors.iter_mut().zip(exponents) {
            *factor = power_of_two(exponent);
        }
        self
    }

    /// Gives the last vector, which is `d`, any `factor`.
    pub fn weighting(mut self, factor: f64) -> Self {
        self.link.factors[self.kernel.vectors() - 1] = factor;
        self
    }

    /// Sets the coefficients `a`, `b` and `c`.
    pub fn with<const N: usize>(mut self, coefficients: [Coefficient; N]) -> Self {
        assert_eq!(N, self.kernel.coefficients());
        self.link.coefficients[..N].copy_from_slice(&coefficients);
        self
    }

    /// Chooses the scalars that take the two sums.
    pub fn summing(mut self, sums: [ScalarId; 2]) -> Self {
        self.link.sums = sums;
        self
    }

    /// Halts the chain at this operation once `criterion` says so.
    pub fn until(mut self, criterion: StoppingCriterion) -> Self {
        self.link.criterion = criterion;
        self
    }

    /// Queues the operation. Outside a chain it always runs, and has neither coefficients nor sums.
    ///
    /// # Safety
    /// `backend` must have acquired the vectors, which are contiguous and alike in type and length.
    /// The chain must have the scalars of the link, and scratch for vectors of this length.
    pub unsafe fn run(
        &self,
        backend: Backend,
        chain: Option<&Chain>,
        outputs: &[&RawViewMut],
        inputs: &[&RawView],
    ) -> Result<()> {
        let kernel = self.kernel;
        assert_eq!(
            (outputs.len(), outputs.len() + inputs.len()),
            (kernel.outputs(), kernel.vectors())
        );
        assert!(chain.is_some() || !kernel.has_sums());
        let vector = |at: usize| match outputs.get(at) {
            Some(output) => output.view(),
            None => inputs[(at - outputs.len()).min(inputs.len() - 1)],
        };
        let vectors: [&RawView; MAX_VECTORS] = std::array::from_fn(vector);
        // SAFETY: both backends ask only what this function's caller guarantees.
        unsafe {
            match backend {
                Backend::Cpu(pool) => cpu::run(pool, self, chain, vectors),
                Backend::Cuda(stream) => cuda::run(stream, self, chain, vectors, outputs),
            }
        }
    }
}
