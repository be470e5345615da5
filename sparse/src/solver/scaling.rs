//! Keeps a solve in range at any scale of the operator, the preconditioner and `b`.
//!
//! Each vector has a unit, a power of two, and a method's sums and coefficients are those of the
//! vectors divided by their units. So they are near 1, and no result changes by a bit. The unit of
//! the residual is chosen so that the operators' results neither overflow nor underflow.

use super::kernels::chain::{Coefficient, ScalarId};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::tuning::MIN_MOVE;
use crate::common::precision::{Precision, exponent_of, power_of_two};

/// The exponent of the factor under which a sum of magnitudes cannot overflow.
const SHRINK: i32 = -64;
/// The unit of the residual moves at most so often: once out of an overflow, and then to its place.
const MAX_MOVES: usize = 3;

/// How large a vector is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Magnitude {
    Zero,
    /// Divided by two to this power, its norm lies between about 1 and the root of its length.
    Exponent(i32),
    NotFinite,
}

impl Magnitude {
    /// The operation that leaves the sums for [`of`](Self::of) in these scalars.
    pub fn operation(sums: [ScalarId; 2]) -> FusedVectorOp {
        FusedVectorOp::new(VectorKernel::AbsSums)
            .with([Coefficient::constant(power_of_two(SHRINK))])
            .summing(sums)
    }

    /// The magnitude of a vector of `len` elements, from the two sums of that operation.
    pub fn of([sum, shrunk]: [f64; 2], len: usize) -> Self {
        let root = len.max(1).ilog2() as i32 / 2;
        match sum {
            0.0 => Self::Zero,
            _ if sum.is_finite() => Self::Exponent(exponent_of(sum) - root),
            _ if shrunk.is_normal() => Self::Exponent(exponent_of(shrunk) - SHRINK - root),
            _ => Self::NotFinite,
        }
    }
}

/// The exponents of the units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Units {
    /// The unit of the right-hand side.
    pub b: i32,
    /// The unit of the residual, which is stored as `2^(r - b) (b - A x)`.
    pub r: i32,
    /// The unit of the preconditioner's results, `z = M r`.
    pub z: i32,
    /// The unit of the operator's results, `q = A z`.
    pub q: i32,
    pub precision: Precision,
    moves: usize,
    is_settled: bool,
}

impl Units {
    pub fn new(precision: Precision) -> Self {
        Self { b: 0, r: 0, z: 0, q: 0, precision, moves: 0, is_settled: false }
    }

    pub fn with_b(self, exponent: i32) -> Self {
        Self { b: exponent.clamp(-self.precision.limit, self.precision.limit), ..self }
    }

    /// Leaves all units as they are, for vectors that are known to be in range.
    pub fn keep(&mut self) {
        self.is_settled = true;
    }

    /// True once `z` and `q` are known.
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// A vector whose unit is within this many bits of 1 keeps all its digits while it converges.
    fn window(&self) -> i32 {
        self.precision.limit - 2 * self.precision.digits
    }

    /// Returns 0 for an exponent that is too small to matter, since the CPU skips factors of 1.
    fn unless_small(&self, exponent: i32) -> i32 {
        if exponent.abs() <= self.precision.limit / 8 { 0 } else { exponent }
    }

    /// The exponent of the factor of `x` that keeps `A x`, which is near `b`, within the window.
    pub fn shift_of_x(&self) -> i32 {
        self.b.clamp(-self.window(), self.window()) - self.b
    }

    /// How to add a vector in the unit `z` to `x`: the exponent of its factor, and a multiplier of
    /// its coefficient. They are apart because their product may be out of range.
    pub fn step(&self) -> (i32, f64) {
        let exponent = self.b - self.q;
        let factor = self.unless_small(exponent / 2);
        (factor, power_of_two(exponent - factor))
    }

    /// Takes the magnitudes of some `r`, `z = M r` and `q = A z`. If they show that the unit of the
    /// residual must move, it does, and they have to be found again.
    pub fn settle(&mut self, [r, z, q]: [Magnitude; 3]) {
        let (Precision { digits, limit }, window) = (self.precision, self.window());
        let gain = |result| match (r, result) {
            (Magnitude::Exponent(from), Magnitude::Exponent(to)) => Some(to - from),
            _ => None,
        };
        // A result that left the range did so by an unknown amount, and spoilt the one after it.
        let guess = |result| match result {
            Magnitude::Zero => -limit - 2 * digits,
            _ => limit + digits,
        };
        let [first, second] = match gain(z) {
            Some(first) => [first, gain(q).unwrap_or(guess(q))],
            None => [guess(z), 0],
        };
        let (least, most) = (-window - first.min(second).min(0), window - first.max(second).max(0));
        let best = if least <= most { self.r.clamp(least, most) } else { (least + most) / 2 };
        let best = best.clamp(-window, window);
        if (best - self.r).abs() >= MIN_MOVE && self.moves < MAX_MOVES {
            (self.r, self.moves) = (best, self.moves + 1);
            return;
        }
        let unit = |result| {
            (self.r + self.unless_small(gain(result).unwrap_or(0)).clamp(-limit, limit))
                .clamp(-limit, limit)
        };
        (self.z, self.q, self.is_settled) = (unit(z), unit(q), true);
    }
}
