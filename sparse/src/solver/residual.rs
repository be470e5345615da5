//! The true residual, and how far rounding lets it be trusted.
//!
//! Where `x` is huge, as after a pivot that is only rounding, the computed `b - A x` is noise, and
//! may even be zero. A check takes several more products, so a residual that confirms the method's
//! own is spared it.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4, LN_2};

use warpmath_device::Result;
use warpmath_runtime::{RawArray, RawView, RawViewMut};

use super::runner::Runner;
use super::workspace::Vectors;
use crate::precision::power_of_two;
use crate::sweep::{Coefficient, Kind, RESIDUAL, SPARE, Sweep};

/// How many of the first vectors it overwrites.
pub(super) const VECTORS: usize = 3;

/// A residual that meets the tolerance is checked if it is off the expected one by this share.
const SURPRISE_AT_END: f64 = 1.0 / 16.0;
/// Any other residual is checked if it is off the expected one by this share of its gain.
const SURPRISE_IN_GAIN: f64 = 1.0 / 256.0;
/// Rounding of up to so many tolerances is usual near the end of a solve at the type's limit.
const USUAL_ROUNDING: f64 = 4.0;
/// Relative rounding above this is unusual at any tolerance.
const MAX_USUAL_ROUNDING: f64 = 1e-3;
/// A solve is near its end when its residual is within this multiple of the usual rounding.
const NEAR_END: f64 = 64.0;
/// If the last digits of `x` move the relative residual by more, even an exact one means nothing.
const MAX_SENSITIVITY: f64 = 1.0 / 16.0;
/// Factors of `x` that have no pattern in their digits.
const PERTURBATIONS: [f64; 3] = [LN_2, FRAC_1_SQRT_2, FRAC_PI_4];
/// Rounding is measured from few samples, so this multiple of it is allowed for.
const SAFETY: f64 = 2.0;

/// Its norms are in the unit of `b`.
#[derive(Clone, Copy)]
pub(super) struct Residual {
    pub square: f64,
    /// How much rounding may hide, if that is unusual, and else zero.
    pub doubt: f64,
}

impl Residual {
    pub fn norm(self) -> f64 {
        self.square.sqrt()
    }

    /// True if rounding is so large that the next residual may agree with a promise by chance.
    pub fn is_noisy(self) -> bool {
        self.doubt > SURPRISE_IN_GAIN * self.norm()
    }

    pub fn bound(self) -> f64 {
        self.norm() + self.doubt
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
        let (norm, trusted) = (square.sqrt(), Residual { square, doubt: 0.0 });
        let reachable = self.tolerance.max(runner.units.precision.epsilon());
        let usual = (USUAL_ROUNDING * reachable).min(MAX_USUAL_ROUNDING) * self.square_of_b.sqrt();
        let usual = if norm <= NEAR_END * usual { usual } else { 0.0 };
        let surprise = if self.is_met_by(norm) {
            SURPRISE_AT_END * norm
        } else if norm < to_beat {
            usual.max(SURPRISE_IN_GAIN * (to_beat - norm))
        } else {
            return Ok(trusted);
        };
        if expected.is_some_and(|expected| (norm - expected).abs() < surprise) {
            return Ok(trusted);
        }
        // One sample may repeat the rounding of `A x` by chance, so a broken promise gets more.
        let is_broken = expected.is_some() && !self.is_met_by(norm);
        let mut sensitivity = 0.0_f64;
        for &c in &PERTURBATIONS[..if is_broken { PERTURBATIONS.len() } else { 1 }] {
            sensitivity = sensitivity.max(measure_sensitivity(runner, vectors, self.b, x, c)?);
        }
        let mut rounding = measure_rounding(runner, vectors, self.b, x)?;
        let harmless = if self.is_met_by(norm) { MAX_SENSITIVITY } else { MAX_USUAL_ROUNDING };
        if self.relative(sensitivity) > harmless {
            rounding = rounding.max(sensitivity);
        }
        let doubt = if rounding.is_finite() && rounding > usual { SAFETY * rounding } else { 0.0 };
        // A solve that meets its goal has no more use for the first vector.
        if !self.is_met_by(norm + doubt) {
            compute(runner, vectors, self.b, x, 1.0)?;
        }
        Ok(Residual { square, doubt })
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
    let [r, room] = vectors.first(2)? else { unreachable!() };
    let (r, shift) = (&mut r.view_mut(), runner.units.shift_of_x());
    let multiple = multiple * power_of_two(shift);
    if multiple == 1.0 {
        runner.apply(x, r)?;
    } else {
        let scale = Sweep::new(Kind::Scale).with([Coefficient::constant(multiple)]);
        runner.resume().sweep(scale, &[&room.view_mut()], &[x])?;
        runner.apply(&room.view(), r)?;
    }
    subtract_from_b(runner, b, r)
}

/// Turns a product with the shifted `x` into a residual. Returns its squared norm and that of `b`.
fn subtract_from_b(runner: &mut Runner, b: &RawView, r: &RawViewMut) -> Result<[f64; 2]> {
    let (unit, shift) = (runner.units, runner.units.shift_of_x());
    let subtract = Sweep::new(Kind::Residual)
        .with([Coefficient::constant(power_of_two(unit.r))])
        .scaling(&[-unit.b - shift, -unit.b])
        .summing([RESIDUAL, SPARE]);
    runner.resume().sweep(subtract, &[r], &[b])?;
    runner.read([RESIDUAL, SPARE])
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
    let [r, product, room] = vectors.first(VECTORS)? else { unreachable!() };
    let [r, product, room] = &mut [r, product, room].map(RawArray::view_mut);
    let scale = |factor: f64| Sweep::new(Kind::Scale).with([Coefficient::constant(factor)]);
    let multiple = c * power_of_two(runner.units.shift_of_x());
    runner.resume().sweep(scale(multiple), &[room], &[x])?;
    runner.apply(room, product)?;
    runner.resume().sweep(scale(c.recip()), &[room], &[product])?;
    subtract_from_b(runner, b, room)?;
    let subtract = Sweep::new(Kind::Subtract)
        .with([Coefficient::constant(1.0)])
        .scaling(&[-runner.units.r, 0]);
    runner.resume().sweep(subtract.summing([RESIDUAL, SPARE]), &[room], &[r])?;
    runner.read([RESIDUAL]).map(|[square]| square.sqrt())
}

/// The distance from the residual in the first vector to `b - A high - A low`, where `high` has the
/// leading half of the digits of `x`, and `low` the rest.
///
/// The split is exact. If the entries of `A` have few digits, so are the products, and an exact
/// solution raises no doubt. If not, they are rounded independently of `A x`.
fn measure_rounding(
    runner: &mut Runner,
    vectors: &mut Vectors,
    b: &RawView,
    x: &RawView,
) -> Result<f64> {
    let [r, room, part] = vectors.first(VECTORS)? else { unreachable!() };
    let [r, room, part] = &mut [r, room, part].map(RawArray::view_mut);
    let (unit, shift) = (runner.units, runner.units.shift_of_x());
    let (multiple, splitter) = (power_of_two(shift), power_of_two(unit.precision.digits / 2));
    let sweep =
        |kind, coefficient: f64| Sweep::new(kind).with([Coefficient::constant(coefficient)]);
    let subtract = |sign: f64, exponent| {
        sweep(Kind::Subtract, sign * power_of_two(unit.r)).scaling(&[-unit.r, exponent])
    };
    let mut run = |sweep, y: &RawViewMut, x: &RawView| runner.resume().sweep(sweep, &[y], &[x]);

    // Veltkamp's split, scaled down so that it does not overflow: part = high
    run(sweep(Kind::Scale, multiple * (1.0 - splitter.recip())), room, x)?;
    run(sweep(Kind::Subtract, multiple), room, x)?;
    run(sweep(Kind::Scale, -splitter), part, room)?;
    runner.apply(part, room)?;
    runner.resume().sweep(subtract(-1.0, -unit.b - shift), &[r], &[room])?;

    // part = -low
    runner.resume().sweep(sweep(Kind::Subtract, multiple), &[part], &[x])?;
    runner.apply(part, room)?;
    runner.resume().sweep(subtract(1.0, -unit.b - shift), &[r], &[room])?;
    runner.resume().sweep(subtract(1.0, -unit.b).summing([RESIDUAL, SPARE]), &[r], &[b])?;
    runner.read([RESIDUAL]).map(|[square]| square.sqrt())
}
