//! Computes the true residual, and measures how far rounding lets it be trusted.
//!
//! Where `x` is huge, as after a pivot that is only rounding, the computed `b - A x` is noise, and
//! may even be zero. Measuring the rounding takes several more products, so it is skipped for a
//! residual that agrees with the method's own estimate.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4, LN_2};

use warpmath_device::Result;
use warpmath_runtime::{RawArray, RawView, RawViewMut};

use super::kernels::chain::{Coefficient, RESIDUAL, UNUSED};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::runner::Runner;
use super::tuning::{
    MAX_SENSITIVITY, MAX_USUAL_ROUNDING, MISMATCH_AT_END, MISMATCH_IN_GAIN, NEAR_END,
    ROUNDING_MARGIN, USUAL_ROUNDING,
};
use super::workspace::Vectors;
use crate::common::precision::power_of_two;

/// The number of vectors, from the first, that these functions overwrite.
pub(super) const VECTORS: usize = 3;

/// Factors of `x` that have no pattern in their digits.
const PERTURBATIONS: [f64; 3] = [LN_2, FRAC_1_SQRT_2, FRAC_PI_4];

/// A true residual. Its norms are in the unit of `b`.
#[derive(Clone, Copy)]
pub(super) struct Residual {
    pub square: f64,
    /// How much of the residual rounding may hide. It is zero unless that is unusually much.
    pub rounding_bound: f64,
}

impl Residual {
    pub fn norm(self) -> f64 {
        self.square.sqrt()
    }

    /// True if rounding is so large that the next residual may match a prediction by chance.
    pub fn is_noisy(self) -> bool {
        self.rounding_bound > MISMATCH_IN_GAIN * self.norm()
    }

    /// An upper bound on the exact norm.
    pub fn bound(self) -> f64 {
        self.norm() + self.rounding_bound
    }
}

/// What a solve must reach.
pub(super) struct Goal<'a> {
    pub b: &'a RawView<'a>,
    pub square_of_b: f64,
    pub tolerance: f64,
}

impl Goal<'_> {
    pub fn relative(&self, norm: f64) -> f64 {
        norm / self.square_of_b.sqrt()
    }

    pub fn is_met_by(&self, norm: f64) -> bool {
        self.relative(norm) <= self.tolerance
    }

    /// Sets the first vector to the residual of `x`, and [checks](Self::check) it.
    pub fn assess(
        &self,
        runner: &mut Runner,
        vectors: &mut Vectors,
        x: &RawView,
        expected: Option<f64>,
        to_beat: f64,
    ) -> Result<Residual> {
        let [square, _] = compute(runner, vectors, self.b, x, 1.0)?;
        self.check(runner, vectors, x, square, expected, to_beat)
    }

    /// The first vector holds the residual of `x`, and `square` is its squared norm. Measures its
    /// rounding if it meets the goal or lies below `to_beat`, unless it is near an `expected` norm.
    pub fn check(
        &self,
        runner: &mut Runner,
        vectors: &mut Vectors,
        x: &RawView,
        square: f64,
        expected: Option<f64>,
        to_beat: f64,
    ) -> Result<Residual> {
        let (norm, trusted) = (square.sqrt(), Residual { square, rounding_bound: 0.0 });
        let reachable = self.tolerance.max(runner.units.precision.epsilon());
        let usual = (USUAL_ROUNDING * reachable).min(MAX_USUAL_ROUNDING) * self.square_of_b.sqrt();
        let usual = if norm <= NEAR_END * usual { usual } else { 0.0 };
        let mismatch = if self.is_met_by(norm) {
            MISMATCH_AT_END * norm
        } else if norm < to_beat {
            usual.max(MISMATCH_IN_GAIN * (to_beat - norm))
        } else {
            return Ok(trusted);
        };
        if expected.is_some_and(|expected| (norm - expected).abs() < mismatch) {
            return Ok(trusted);
        }
        // One sample may repeat the rounding of `A x` by chance, so a missed prediction gets more.
        let has_missed = expected.is_some() && !self.is_met_by(norm);
        let mut sensitivity = 0.0_f64;
        for &c in &PERTURBATIONS[..if has_missed { PERTURBATIONS.len() } else { 1 }] {
            sensitivity = sensitivity.max(measure_sensitivity(runner, vectors, self.b, x, c)?);
        }
        let mut rounding = measure_rounding(runner, vectors, self.b, x)?;
        let harmless = if self.is_met_by(norm) { MAX_SENSITIVITY } else { MAX_USUAL_ROUNDING };
        if self.relative(sensitivity) > harmless {
            rounding = rounding.max(sensitivity);
        }
        let rounding_bound =
            if rounding.is_finite() && rounding > usual { ROUNDING_MARGIN * rounding } else { 0.0 };
        // A solve that meets its goal has no more use for the first vector.
        if !self.is_met_by(norm + rounding_bound) {
            compute(runner, vectors, self.b, x, 1.0)?;
        }
        Ok(Residual { square, rounding_bound })
    }
}

/// Sets the first vector to `b - A (multiple x)`. Returns the squared norms of that and of `b`,
/// both in the unit of `b`. It may overwrite the second vector.
pub(super) fn compute(
    runner: &mut Runner,
    vectors: &mut Vectors,
    b: &RawView,
    x: &RawView,
    multiple: f64,
) -> Result<[f64; 2]> {
    let [r, scratch] = vectors.first(2)? else { unreachable!() };
    let (r, shift) = (&mut r.view_mut(), runner.units.shift_of_x());
    let multiple = multiple * power_of_two(shift);
    if multiple == 1.0 {
        runner.apply(x, r)?;
    } else {
        let scale = FusedVectorOp::new(VectorKernel::Scale).with([Coefficient::constant(multiple)]);
        runner.resume().run(scale, &[&scratch.view_mut()], &[x])?;
        runner.apply(&scratch.view(), r)?;
    }
    subtract_from_b(runner, b, r)
}

/// Turns a product with the shifted `x` into a residual. Returns its squared norm and that of `b`.
fn subtract_from_b(runner: &mut Runner, b: &RawView, r: &RawViewMut) -> Result<[f64; 2]> {
    let (unit, shift) = (runner.units, runner.units.shift_of_x());
    let subtract = FusedVectorOp::new(VectorKernel::ComputeResidual)
        .with([Coefficient::constant(power_of_two(unit.r))])
        .scaling(&[-unit.b - shift, -unit.b])
        .summing([RESIDUAL, UNUSED]);
    runner.resume().run(subtract, &[r], &[b])?;
    runner.read([RESIDUAL, UNUSED])
}

/// The distance from the residual in the first vector to `b - A (c x) / c`, for a `c` that fills
/// the digits of `x`. It shows the rounding that a split misses where `x` has few digits, but it is
/// large for some exact solutions too.
fn measure_sensitivity(
    runner: &mut Runner,
    vectors: &mut Vectors,
    b: &RawView,
    x: &RawView,
    c: f64,
) -> Result<f64> {
    let [r, product, scratch] = vectors.first(VECTORS)? else { unreachable!() };
    let [r, product, scratch] = &mut [r, product, scratch].map(RawArray::view_mut);
    let scale =
        |factor: f64| FusedVectorOp::new(VectorKernel::Scale).with([Coefficient::constant(factor)]);
    let multiple = c * power_of_two(runner.units.shift_of_x());
    runner.resume().run(scale(multiple), &[scratch], &[x])?;
    runner.apply(scratch.view(), product)?;
    runner.resume().run(scale(c.recip()), &[scratch], &[product.view()])?;
    subtract_from_b(runner, b, scratch)?;
    let subtract = FusedVectorOp::new(VectorKernel::Subtract)
        .with([Coefficient::constant(1.0)])
        .scaling(&[-runner.units.r, 0]);
    runner.resume().run(subtract.summing([RESIDUAL, UNUSED]), &[scratch], &[r.view()])?;
    runner.read([RESIDUAL]).map(|[square]| square.sqrt())
}

/// The distance from the residual in the first vector to `b - A high - A low`, where `high` has the
/// leading half of the digits of `x`, and `low` the rest.
///
/// The split is exact. If the entries of `A` have few digits, so are the products, and an exact
/// solution shows no rounding. If not, they are rounded independently of `A x`.
fn measure_rounding(
    runner: &mut Runner,
    vectors: &mut Vectors,
    b: &RawView,
    x: &RawView,
) -> Result<f64> {
    let [r, scratch, part] = vectors.first(VECTORS)? else { unreachable!() };
    let [r, scratch, part] = &mut [r, scratch, part].map(RawArray::view_mut);
    let (unit, shift) = (runner.units, runner.units.shift_of_x());
    let (multiple, splitter) = (power_of_two(shift), power_of_two(unit.precision.digits / 2));
    let op = |kernel, coefficient: f64| {
        FusedVectorOp::new(kernel).with([Coefficient::constant(coefficient)])
    };
    let subtract = |sign: f64, exponent| {
        op(VectorKernel::Subtract, sign * power_of_two(unit.r)).scaling(&[-unit.r, exponent])
    };
    let mut run = |op, y: &RawViewMut, x: &RawView| runner.resume().run(op, &[y], &[x]);

    // Veltkamp's split, scaled down so that it does not overflow: part = high
    run(op(VectorKernel::Scale, multiple * (1.0 - splitter.recip())), scratch, x)?;
    run(op(VectorKernel::Subtract, multiple), scratch, x)?;
    run(op(VectorKernel::Scale, -splitter), part, scratch.view())?;
    runner.apply(part.view(), scratch)?;
    runner.resume().run(subtract(-1.0, -unit.b - shift), &[r], &[scratch.view()])?;

    // part = -low
    runner.resume().run(op(VectorKernel::Subtract, multiple), &[part], &[x])?;
    runner.apply(part.view(), scratch)?;
    runner.resume().run(subtract(1.0, -unit.b - shift), &[r], &[scratch.view()])?;
    runner.resume().run(subtract(1.0, -unit.b).summing([RESIDUAL, UNUSED]), &[r], &[b])?;
    runner.read([RESIDUAL]).map(|[square]| square.sqrt())
}
