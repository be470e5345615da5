//! The loop of LOBPCG.
//!
//! The basis has the Ritz vectors, the directions of their last steps, and their preconditioned
//! residuals. A pair that has converged stays in it, and adds no residual or direction.

use warpmath_blas::scal;
use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, AsView, Device, Result, Scalar, ViewMut};
use warpmath_runtime::memory::collect;
use warpmath_runtime::{ElementType, ErrorExt, ensure, error, narrow, widen};
use warpmath_sparse::internal::{Precision, square, start_sign};
use warpmath_sparse::{Csr, Matrix, Report};

use super::Lobpcg;
use super::basis::{Basis, apply, rows, rows_mut};
use super::convergence::{Judge, Verdict};
use super::projected::{Ritz, rayleigh_ritz};

pub(super) const ROUTINE: &str = "Lobpcg::solve";
/// The products are computed afresh after so many iterations at the latest.
const RECOMPUTE_INTERVAL: usize = 16;
/// They are also computed afresh once a residual is within so many epsilons of what they were made of.
const STALE_ROUNDING: f64 = 100.0;
/// The guards of a check must be independent of the vectors that filled the start.
const START_SEED: u64 = 0;
const GUARD_SEED: u64 = 1;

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
    let needs_check = basis.len > 0 && count < order;
    let judge = |problem: &Lobpcg<T>, spent| Judge::new(problem, [wanted, count], spent);
    fill(problem, dev, basis, count, START_SEED)?;
    let (mut found, mut verdict, mut spent) = iterate(problem, dev, basis, judge(problem, 0))?;
    // Keeps so many pairs, and goes on with random vectors in place of the others.
    let mut restart = |problem: &mut Lobpcg<T>, kept, seed, judge| {
        basis.len = kept;
        fill(problem, dev, basis, count, seed)?;
        iterate(problem, dev, basis, judge)
    };
    let mut more;
    if needs_check && verdict.failure.is_none() {
        let check = judge(problem, spent).checking(verdict);
        (found, verdict, more) = restart(problem, wanted, GUARD_SEED, check)?;
        spent += more;
    }
    if verdict.has_missed {
        (found, verdict, more) = restart(problem, 0, START_SEED, judge(problem, spent))?;
        spent += more;
    }

    let report = Report::new(spent, verdict.worst);
    let found =
        Vec::from_iter(found[..wanted].iter().map(|&value| narrow::<T::Real>(value.into())));
    dev.copy(&found, &mut values)?;
    dev.copy(&rows(&basis.vectors, 0..wanted)?.matrix_transpose(), &mut vectors)?;
    let Some(why) = verdict.failure else { return Ok(report) };
    let advice = match size_of::<T::Real>() {
        4 => {
            ". Single precision may go no further with this matrix: raise the tolerance, or use f64"
        }
        _ => ". A preconditioner may help",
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
    pub(super) fn target(&self) -> f64 {
        self.tolerance.unwrap_or(if size_of::<T::Real>() == 4 { 1e-4 } else { 1e-8 })
    }

    /// Returns the order and the number of pairs.
    fn check(&self, values: &[usize], vectors: &[usize]) -> Result<[usize; 2]> {
        let (shape, target) = (self.a.shape(), self.target());
        let order = square(ROUTINE, "the operator", shape)?;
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
    seed: u64,
) -> Result<()> {
    // The high bits of Knuth's linear congruential generator.
    let (order, mut state) = (basis.vectors.shape()[1], seed);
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

/// Returns the Ritz values, the last verdict and the number of iterations.
fn iterate<T: Scalar>(
    problem: &mut Lobpcg<T>,
    dev: &AnyDevice,
    basis: &mut Basis<T>,
    mut judge: Judge,
) -> Result<(Vec<f64>, Verdict, usize)> {
    let (count, epsilon, order) =
        (basis.len, Precision::of(ElementType::of::<T>()).epsilon(), problem.a.shape()[0]);
    let signs = (0..order).map(|row| (row, row, narrow::<T>(start_sign(row).into())));
    let signs = &Matrix::new(dev, &Csr::from_triplets([order; 2], signs)?)?;
    // The largest entry of a projection since the products were fresh.
    let (mut active, mut stale_size) = (Vec::new(), 0f64);
    for iterations in 0.. {
        let [a, b] = &basis.project()?;
        ensure!(
            a.iter().all(|&value| widen(value).is_finite()),
            InvalidArgument,
            "{ROUTINE}: a product with the operator is not finite; expected finite values"
        );
        stale_size = a.iter().fold(stale_size, |most, &value| most.max(widen(value).norm()));
        let Ritz { mut values, coefficients } = rayleigh_ritz(
            [a, b],
            count,
            problem.wants_highest,
            &active,
            Basis::<T>::least_square(),
        )?;
        basis.combine(&coefficients)?;

        // A solve ends only on fresh products.
        let mut is_fresh = iterations % RECOMPUTE_INTERVAL == RECOMPUTE_INTERVAL - 1;
        let residuals = loop {
            if is_fresh {
                basis.recompute(problem)?;
                (values, stale_size) = (basis.quotients(count)?, 0.0);
                judge.sizes_of_terms = basis.sizes_of_terms(problem, signs, count)?;
            }
            let [residuals, of_b, own] = basis.residuals(&values)?;
            let verdict = judge.verdict(iterations, &values, [&residuals, &of_b, &own]);
            let is_stale =
                |&pair: &usize| residuals[pair] * own[pair] < STALE_ROUNDING * epsilon * stale_size;
            if !is_fresh && (verdict.has_ended || verdict.active.iter().any(is_stale)) {
                is_fresh = true;
            } else if verdict.has_ended {
                // Rounding may have swapped the quotients of a repeated value.
                let in_order = if problem.wants_highest { f64::min } else { f64::max };
                (1..count).for_each(|pair| values[pair] = in_order(values[pair - 1], values[pair]));
                return Ok((values, verdict, iterations));
            } else {
                active = verdict.active;
                break residuals;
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
