//! A solver's passes over its vectors, each with all the updates and sums that it can take along.
//!
//! Their scalars stay on the device, in numbered slots: a sweep writes its sums there, and makes its
//! coefficients of those of earlier sweeps. Sweeps form a chain, in which one runs only if the one
//! before it did. So a solver can queue iterations ahead, and find out later where they halted.
//!
//! Each vector of a sweep has a factor, a power of two, which keeps sums and coefficients in range
//! whatever the scale of the vector. That costs a multiplication and no access to memory.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Complex64, Result};
use warpmath_runtime::{Backend, RawView, RawViewMut};

use crate::precision::power_of_two;
use crate::{cpu, cuda};

/// The index of a scalar, which is a `Complex64`.
pub(crate) type Slot = u32;

/// The number of the last sweep that ran.
pub(crate) const REACHED: Slot = 0;
/// The squared norm of the residual.
pub(crate) const RESIDUAL: Slot = 1;
/// For sums that nobody needs.
pub(crate) const SPARE: Slot = 2;
/// BiCGSTAB's `<shadow, r>`.
pub(crate) const RHO: Slot = 3;
pub(crate) const FIRST_FREE: Slot = 4;

pub(crate) const MAX_VECTORS: usize = 6;
pub(crate) const MAX_COEFFICIENTS: usize = 3;

/// What a sweep does to its vectors, with coefficients `a`, `b` and `c`. `sweeps.cu` has the same
/// values. `<u, v>` conjugates `u`, `w` multiplies element by element, and `x'` is `x` times its
/// factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// (x): sums `|re| + |im|` of `x`, and of `a x`.
    Measure,
    /// (r; y): with `d = y' - r'`, `r = a d`; sums `<d, d>` and `<y', y'>`.
    Residual,
    /// (u, v): sums `<u', u'>` and `<u', v'>`.
    Dots,
    /// (y; x): `y = a x'`.
    Scale,
    /// (y; x, w): `y = w' x`, where the factor of `w` is applied last.
    Weigh,
    /// (y; x): `y -= a x'`; sums `<y', y'>`, twice.
    Subtract,
    /// (y; x, u): `y -= a x'`; sums `<y', y'>` and `<u', y'>`.
    SubtractAndProject,
    /// (y; x, w): `y -= a x'`; sums `<y', y'>` and `<y', w' y>`, with the factor of `w` last.
    SubtractAndWeigh,
    /// (x, p; z): `x += a p'`, `p = z + b p`.
    Advance,
    /// (x, p; r, w): `x += a p'`, `p = w r + b p`.
    AdvanceAndWeigh,
    /// (x, r; p, s, t, u): `x += a p' + b s'`, `r -= c t'`; sums `<r', r'>` and `<u', r'>`.
    Stabilize,
    /// (p; r, v): `p = r + a (p - b v')`.
    Turn,
}

impl Kind {
    pub const ALL: [Self; 12] = [
        Self::Measure,
        Self::Residual,
        Self::Dots,
        Self::Scale,
        Self::Weigh,
        Self::Subtract,
        Self::SubtractAndProject,
        Self::SubtractAndWeigh,
        Self::Advance,
        Self::AdvanceAndWeigh,
        Self::Stabilize,
        Self::Turn,
    ];

    pub const fn outputs(self) -> usize {
        match self {
            Self::Measure | Self::Dots => 0,
            Self::Advance | Self::AdvanceAndWeigh | Self::Stabilize => 2,
            _ => 1,
        }
    }

    /// The outputs, and then the inputs.
    pub const fn vectors(self) -> usize {
        match self {
            Self::Measure => 1,
            Self::Residual | Self::Dots | Self::Scale | Self::Subtract => 2,
            Self::AdvanceAndWeigh => 4,
            Self::Stabilize => 6,
            _ => 3,
        }
    }

    /// The vectors before this one are only written.
    pub const fn first_read(self) -> usize {
        if matches!(self, Self::Scale | Self::Weigh) { 1 } else { 0 }
    }

    pub const fn coefficients(self) -> usize {
        match self {
            Self::Dots | Self::Weigh => 0,
            Self::Advance | Self::AdvanceAndWeigh | Self::Turn => 2,
            Self::Stabilize => 3,
            _ => 1,
        }
    }

    pub const fn has_sums(self) -> bool {
        !matches!(
            self,
            Self::Scale | Self::Weigh | Self::Advance | Self::AdvanceAndWeigh | Self::Turn
        )
    }
}

/// A constant, times up to two quotients of slots. `chain.cuh` has the same layout.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Coefficient {
    constant: Complex64,
    /// `REACHED` stands for 1.
    quotients: [[Slot; 2]; 2],
    /// Whether to take the square root, of a real value.
    is_root: u32,
    /// Whether zero is a breakdown. If not, a quotient of zeros counts as zero.
    is_pivot: u32,
}

impl Coefficient {
    const ONE: Slot = REACHED;

    pub fn constant(value: impl Into<Complex64>) -> Self {
        Self { constant: value.into(), ..Self::zeroed() }
    }

    pub fn of(slot: Slot) -> Self {
        Self::quotient(slot, Self::ONE)
    }

    pub fn quotient(over: Slot, under: Slot) -> Self {
        Self { quotients: [[over, under], [Self::ONE; 2]], ..Self::constant(1.0) }
    }

    pub fn inverse_root(slot: Slot) -> Self {
        Self { is_root: 1, ..Self::quotient(Self::ONE, slot) }
    }

    /// At most once.
    pub fn times_quotient(self, over: Slot, under: Slot) -> Self {
        Self { quotients: [self.quotients[0], [over, under]], ..self }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { constant: self.constant * factor, ..self }
    }

    pub fn as_pivot(self) -> Self {
        Self { is_pivot: 1, ..self }
    }

    /// NaN stands for a breakdown.
    pub fn value(&self, slots: &[Complex64]) -> Complex64 {
        let read = |slot| if slot == Self::ONE { Complex64::ONE } else { slots[slot as usize] };
        let divide = |[over, under]: [Complex64; 2]| match (over, under) {
            (Complex64::ZERO, _) => over,
            (_, Complex64 { re, im: 0.0 }) => over / re,
            _ => over / under,
        };
        let [first, second] = self.quotients.map(|slots| divide(slots.map(read)));
        let value = if self.is_root != 0 { first.re.sqrt().into() } else { first * second };
        let is_breakdown = self.is_pivot != 0 && value == Complex64::ZERO;
        if is_breakdown { f64::NAN.into() } else { value * self.constant }
    }
}

/// Where a cycle ends. `chain.cuh` has the same layout.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Aim {
    /// The squared residual that is enough.
    pub target: f64,
    /// The square of a [`RHO`] that is mostly rounding, for each unit of [`RESIDUAL`].
    pub noise: f64,
}

impl Aim {
    const NONE: Self = Self { target: f64::NAN, noise: 0.0 };

    pub fn is_met(self, slots: &[Complex64]) -> bool {
        slots[RESIDUAL as usize].re <= self.target
    }

    pub fn is_lost(self, slots: &[Complex64]) -> bool {
        slots[RHO as usize].norm_sqr() < self.noise * slots[RESIDUAL as usize].re
    }
}

/// When a sweep runs, and with which scalars. `chain.cuh` has the same layout.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Link {
    /// It halts unless [`REACHED`] is at least `after`, and else sets that to `number`.
    pub after: f64,
    pub number: f64,
    /// It halts if this is met or lost.
    pub aim: Aim,
    /// It halts if one is not finite in the type of the vectors.
    pub coefficients: [Coefficient; MAX_COEFFICIENTS],
    pub sums: [Slot; 2],
    /// One for each vector.
    pub factors: [f64; MAX_VECTORS],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sweep {
    pub kind: Kind,
    pub link: Link,
}

/// The memory of a chain.
pub(crate) struct Chain<'a> {
    pub slots: &'a RawViewMut<'a>,
    /// [`cpu::sweeps::scratch_len`] or [`cuda::sweeps::SCRATCH`] values of `f64`, at first zeros.
    pub scratch: &'a RawViewMut<'a>,
}

impl Sweep {
    pub fn new(kind: Kind) -> Self {
        let (aim, sums, factors) = (Aim::NONE, [SPARE; 2], [1.0; MAX_VECTORS]);
        Self { kind, link: Link { aim, sums, factors, ..Link::zeroed() } }
    }

    /// Gives each vector the factor `2^exponent`, which must be a normal value of its type.
    pub fn scaling(mut self, exponents: &[i32]) -> Self {
        assert_eq!(exponents.len(), self.kind.vectors());
        for (factor, &exponent) in self.link.factors.iter_mut().zip(exponents) {
            *factor = power_of_two(exponent);
        }
        self
    }

    pub fn with<const N: usize>(mut self, coefficients: [Coefficient; N]) -> Self {
        assert_eq!(N, self.kind.coefficients());
        self.link.coefficients[..N].copy_from_slice(&coefficients);
        self
    }

    pub fn summing(mut self, sums: [Slot; 2]) -> Self {
        self.link.sums = sums;
        self
    }

    pub fn until(mut self, aim: Aim) -> Self {
        self.link.aim = aim;
        self
    }

    /// Outside a chain it always runs, and has neither coefficients nor sums.
    ///
    /// # Safety
    /// `backend` must have admitted the vectors, which are contiguous and alike in type and length.
    /// The chain must have the slots of the link, and scratch for vectors of this length.
    pub unsafe fn run(
        &self,
        backend: Backend,
        chain: Option<&Chain>,
        outputs: &[&RawViewMut],
        inputs: &[&RawView],
    ) -> Result<()> {
        let kind = self.kind;
        assert_eq!((outputs.len(), outputs.len() + inputs.len()), (kind.outputs(), kind.vectors()));
        assert!(chain.is_some() || !kind.has_sums());
        let vector = |at: usize| match outputs.get(at) {
            Some(&output) => output,
            None => inputs[(at - outputs.len()).min(inputs.len() - 1)],
        };
        let vectors: [&RawView; MAX_VECTORS] = std::array::from_fn(vector);
        // SAFETY: passed on to the caller.
        unsafe {
            match backend {
                Backend::Cpu(pool) => cpu::sweeps::run(pool, self, chain, vectors),
                Backend::Cuda(stream) => cuda::sweeps::run(stream, self, chain, vectors, outputs),
            }
        }
    }
}
