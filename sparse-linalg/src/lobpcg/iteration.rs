//! The loop of LOBPCG, and when it ends.
//!
//! The basis has the Ritz vectors, the directions of their last steps, and their preconditioned
//! residuals. A pair that has converged stays in it, and adds no residual or direction.

use warpmath_blas::scal;
use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, AsView, Device, Result, Scalar, ViewMut};
use warpmath_runtime::memory::collect;
use warpmath_runtime::{ElementType, ErrorExt, ensure, error, narrow, widen};
use warpmath_sparse::Report;

use super::Lobpcg;
use super::basis::{Basis, apply, rows, rows_mut};
use super::projected::rayleigh_ritz;
use crate::epsilon;

pub(super) const ROUTINE: &str = "Lobpcg::solve";
/// The rounding of a residual, in epsilons of `|A| |x|`.
const ROUNDING: f64 = 32.0;
/// The products are computed afresh after so many iterations.
const RECOMPUTE_INTERVAL: usize = 16;
/// A solve has stalled once so many iterations improve neither its residual nor its eigenvalues.
const PATIENCE: usize = 40;

pub(super) fn solve<T: Scalar>(
    problem: &mut Lobpcg<T>,
    dev: &AnyDevice,
    mut values: ViewMut<T::Real>,
    mut vectors: ViewMut<T>,
) -> Result<Report> {
    let [order, wanted] = problem.check(values.shape(), vectors.shape())?;
    if wanted == 0 {
        return Ok(Report::new(0, 0.0));
    }
    // A few more vectors keep a cluster at the edge of those wanted from slowing them.
    let count = order.min(wanted + 1 + wanted / 8);
    let basis = &mut Basis::new(dev, [3 * count, order], problem.b.is_some())?;
    dev.copy(&vectors.as_view().matrix_transpose(), &mut rows_mut(&mut basis.vectors, 0..wanted)?)?;
    basis.extend(problem, wanted)?;
    fill(problem, dev, basis, count)?;

    let (found, report, failure) = iterate(problem, dev, basis, wanted)?;
    let found =
        Vec::from_iter(found[..wanted].iter().map(|&value| narrow::<T::Real>(value.into())));
    dev.copy(&found, &mut values)?;
    dev.copy(&rows(&basis.vectors, 0..wanted)?.matrix_transpose(), &mut vectors)?;
    let Some(why) = failure else { return Ok(report) };
    let advice = match size_of::<T::Real>() {
        4 => {
            ". Single precision may go no further with this matrix: raise the tolerance, or use f64"
        }
        _ => "",
    };
    Err(error!(
        NotConverged,
        "{ROUTINE}: {why} after {} iterations, at a relative residual of {:.3e}; expected at most {:e}{advice}",
        report.iterations,
        report.relative_residual,
        problem.target()
    )
    .with_detail(report))
}

impl<T: Scalar> Lobpcg<'_, T> {
    fn target(&self) -> f64 {
        self.tolerance.unwrap_or(if size_of::<T::Real>() == 4 { 1e-4 } else { 1e-8 })
    }

    /// Returns the order and the number of pairs.
    fn check(&self, values: &[usize], vectors: &[usize]) -> Result<[usize; 2]> {
        let (shape @ [order, columns], target) = (self.a.shape(), self.target());
        ensure!(
            order == columns,
            Shape,
            "{ROUTINE}: the operator has shape {shape:?}; expected a square one"
        );
        for (name, other) in [("mass", &self.b), ("preconditioner", &self.preconditioner)] {
            let own = other.as_ref().map_or(shape, |other| other.shape());
            ensure!(
                own == shape,
                Shape,
                "{ROUTINE}: the {name} has shape {own:?}; expected {shape:?}, as the operator"
            );
        }
        ensure!(
            matches!(*values, [count] if count <= order && vectors == [order, count]),
            Shape,
            "{ROUTINE}: `values` has shape {values:?} and `vectors` {vectors:?}; expected [k] and \
             [{order}, k], with k at most {order}"
        );
        ensure!(
            target >= 0.0,
            InvalidArgument,
            "{ROUTINE}: the tolerance is {target}; expected 0 or more"
        );
        Ok([order, values[0]])
    }
}

/// Adds pseudo-random vectors until the basis has `count`.
fn fill<T: Scalar>(
    problem: &mut Lobpcg<T>,
    dev: &AnyDevice,
    basis: &mut Basis<T>,
    count: usize,
) -> Result<()> {
    // The high bits of Knuth's linear congruential generator.
    let (order, mut state) = (basis.vectors.shape()[1], 0u64);
    let mut draw = |_| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        narrow::<T>(f64::from((state >> 32) as i32).into())
    };
    // Random vectors are dependent only by chance, or if `B` is singular.
    for _ in 0..8 {
        let missing = basis.len..count;
        if missing.is_empty() {
            return Ok(());
        }
        for row in missing.clone() {
            dev.copy(
                &collect(ROUTINE, (0..order).map(&mut draw))?,
                &mut basis.vectors.slice_mut(s![row, ..])?,
            )?;
        }
        basis.extend(problem, missing.len())?;
    }
    Err(error!(
        InvalidArgument,
        "{ROUTINE}: the mass has a rank below {count}; expected a positive definite one"
    ))
}

/// Returns the Ritz values, the report, and why the solve has failed if it has.
fn iterate<T: Scalar>(
    problem: &mut Lobpcg<T>,
    dev: &AnyDevice,
    basis: &mut Basis<T>,
    wanted: usize,
) -> Result<(Vec<f64>, Report, Option<&'static str>)> {
    let (count, epsilon, target) = (basis.len, epsilon(ElementType::of::<T>()), problem.target());
    let (mut active, mut norm_of_a, mut progress) = (Vec::new(), 0f64, Progress::new());
    for iterations in 0.. {
        let [a, b] = &basis.project()?;
        ensure!(
            a.iter().all(|&value| widen(value).is_finite()),
            InvalidArgument,
            "{ROUTINE}: a product with the operator is not finite; expected finite values"
        );
        let ritz = rayleigh_ritz(
            [a, b],
            count,
            problem.wants_highest,
            &active,
            Basis::<T>::least_square(),
        )?;
        basis.combine(&ritz.coefficients)?;

        // A solve ends only on residuals from fresh products.
        let mut is_fresh = iterations % RECOMPUTE_INTERVAL == RECOMPUTE_INTERVAL - 1;
        let residuals = loop {
            if is_fresh {
                basis.recompute(problem)?;
            }
            let [residuals, of_b, of_a, own] = basis.residuals(&ritz.values)?;
            norm_of_a = of_a
                .iter()
                .zip(&own)
                .fold(norm_of_a, |most, (product, own)| most.max(product / own));
            let rounding = |pair: usize| ROUNDING * epsilon * norm_of_a * own[pair];
            let relative = |pair: usize| match ritz.values[pair].abs() * of_b[pair] {
                _ if residuals[pair] == 0.0 => 0.0,
                size if size > rounding(pair) => residuals[pair] / size,
                _ => residuals[pair] / (norm_of_a * own[pair]),
            };
            let is_rounding =
                |pair: usize| problem.tolerance.is_none() && residuals[pair] <= rounding(pair);
            // The default asks of a zero eigenvalue's vector all that rounding allows.
            let is_done = |pair: usize| {
                is_rounding(pair)
                    || relative(pair) <= target
                        && (problem.tolerance.is_some()
                            || ritz.values[pair].abs() * of_b[pair] > rounding(pair))
            };
            active = Vec::from_iter((0..count).filter(|&pair| !is_done(pair)));
            let worst = (0..wanted).map(relative).fold(0.0, f64::max);
            let unfinished = active
                .iter()
                .filter(|&&pair| pair < wanted)
                .map(|&pair| residuals[pair] / own[pair]);
            let sum = ritz.values[..wanted].iter().sum::<f64>()
                * if problem.wants_highest { -1.0 } else { 1.0 };
            let ending = if active.first().is_none_or(|&pair| pair >= wanted) {
                Some(None)
            } else if iterations == problem.max_iterations {
                Some(Some("it reached its limit"))
            } else {
                progress
                    .has_stalled(iterations, unfinished.fold(0.0, f64::max), sum, epsilon)
                    .then_some(Some("the residual no longer falls"))
            };
            match ending {
                Some(failure) if is_fresh => {
                    return Ok((ritz.values, Report::new(iterations, worst), failure));
                }
                Some(_) => is_fresh = true,
                None => break residuals,
            }
        };

        let pairs = active.iter().copied().zip(basis.len..);
        for (pair, row) in pairs.clone() {
            // A unit residual keeps the preconditioner's result in range.
            let residual = &mut basis.spare.slice_mut(s![pair, ..])?;
            if residuals[pair].is_normal() {
                scal(dev, narrow::<T>(residuals[pair].recip().into()), residual)?;
            }
            if problem.preconditioner.is_none() {
                dev.copy(residual, &mut basis.vectors.slice_mut(s![row, ..])?)?;
            }
        }
        if let Some(m) = &mut problem.preconditioner {
            apply(dev, m, pairs, &basis.spare, &mut basis.vectors)?;
        }
        basis.extend(problem, active.len())?;
    }
    unreachable!("the limit ends the loop")
}

/// The best that a solve has reached, and when.
struct Progress {
    residual: f64,
    /// The sum of the wanted Ritz values, with the sign that makes it fall.
    sum: f64,
    iteration: usize,
}

impl Progress {
    fn new() -> Self {
        Self { residual: f64::INFINITY, sum: f64::INFINITY, iteration: 0 }
    }

    fn has_stalled(&mut self, iteration: usize, residual: f64, sum: f64, epsilon: f64) -> bool {
        if residual < 0.9 * self.residual {
            (self.residual, self.iteration) = (residual, iteration);
        }
        if sum < self.sum - ROUNDING * epsilon * sum.abs() {
            (self.sum, self.iteration) = (sum, iteration);
        }
        iteration - self.iteration > PATIENCE.max(iteration / 4)
    }
}
