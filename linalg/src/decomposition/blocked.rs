//! The decompositions of large matrices on the CPU, each on all threads.
//!
//! The reductions are blocked over the BLAS, and divide and conquer takes the place of the QR iteration.
//! A tall matrix is first reduced to a triangle.

mod deflation;
mod dense;
mod divide_and_conquer;
mod householder;
mod products;
mod scaling;
mod secular;
mod transfer;

use warpmath_blas::{Diagonal, Side, Triangle, adjoint, gemm, geqrf, ormqr, potrf, trsm};
use warpmath_device::ndarray::{arr0, s};
use warpmath_device::{AnyDevice, Result, Scalar};
use warpmath_runtime::{for_scalar, widen};
use warpmath_simt::ThreadPool;

use super::Goal;
use super::problem::{A, B, LEFT, Problem, Status, Structure};
use super::tuning::{Limits, MIN_ROWS_PER_COLUMN_FOR_QR, SCALED_SIZE};
use crate::scalar::{Scale, epsilon, real};
pub(super) use dense::{Dense, Threads};
use householder::Reduction;
use transfer::Member;

/// `dev` must be the device of `pool`, and the matrices must have entries.
pub(super) fn decompose(dev: &AnyDevice, pool: &ThreadPool, problem: &Problem) -> Result<()> {
    let (threads, shape, count) = (Threads { dev, pool }, problem.shape, problem.batch.count());
    let work = |number| {
        // SAFETY: each number comes once.
        let member = unsafe { Member::new(pool, problem, number) };
        for_scalar!(problem.element(), S => decompose_one::<S>(threads, problem, &member))
    };
    if count < pool.threads() {
        return (0..count).try_for_each(work);
    }
    threads.for_each(count, shape.rows.saturating_mul(shape.columns.saturating_pow(2)), &work)
}

fn decompose_one<T: Scalar>(threads: Threads, problem: &Problem, member: &Member) -> Result<()> {
    let shape = problem.shape;
    let (dev, one) = (threads.dev, T::one());
    let Standard { a, exponent, cholesky, length } =
        match standardize::<T>(threads, problem, member)? {
            Ok(standard) => standard,
            Err(status) => return member.fail::<T>(status),
        };
    let Factors { values, mut left, right } = factorize(threads, problem, a)?;
    if let Some(l) = cholesky.filter(|_| shape.goal.needs_vectors()) {
        trsm(
            dev,
            Side::Left,
            Triangle::Upper,
            Diagonal::Stored,
            one,
            &adjoint(&l.view()),
            &mut left.view_mut(),
        )?;
    }
    let mut order = Vec::from_iter(0..shape.columns);
    order.sort_by(|&i, &j| values[i].total_cmp(&values[j]));
    if shape.structure == Structure::General {
        order.reverse();
    }
    let (largest, smallest) = (values[order[0]], values[order[shape.columns - 1]]);
    let counts = |value: f64| value > problem.rtol * largest;
    match shape.goal {
        Goal::Exponential => unreachable!("it has its own route"),
        Goal::Values | Goal::Vectors | Goal::FullVectors => {
            member.write_numbers::<T>(
                order.iter().map(|&j| libm::scalbn(values[j] / SCALED_SIZE, exponent)),
            );
            member.write_vectors([&left, &right], &order, length)?;
        }
        Goal::Rank => {
            member.write_rank(values.iter().filter(|value| counts(**value)).count() as i64)
        }
        Goal::Condition => member.write_numbers::<T>([if smallest > 0.0 {
            largest / smallest
        } else {
            f64::INFINITY
        }]),
        Goal::PseudoInverse => {
            for (j, &value) in values.iter().enumerate() {
                let weight = real::<T>(if counts(value) { SCALED_SIZE / value } else { 0.0 });
                left.column_mut(j).iter_mut().for_each(|entry| *entry *= weight);
            }
            let mut inverse = Dense::new(shape.rows, shape.columns)?;
            gemm(
                dev,
                one,
                &left.view(),
                &adjoint(&right.view()),
                T::zero(),
                &mut inverse.view_mut(),
            )?;
            let scale = Scale::of_exponent(-exponent);
            member.write_matrix(LEFT, |i, j| scale.times(inverse.column(j)[i]))?;
        }
    }
    member.set_status(Status::Done);
    Ok(())
}

/// One scaled matrix whose decomposition gives that of the member.
struct Standard<T> {
    a: Dense<T>,
    /// The member's values are those of `a` times `2^exponent / SCALED_SIZE`.
    exponent: i32,
    /// For a pair, `a` is `L⁻¹ A L⁻ᴴ`, where this is the `L` of the scaled `B = L Lᴴ`.
    cholesky: Option<Dense<T>>,
    /// What the vectors must be multiplied by, to undo the scaling of `B`.
    length: f64,
}

/// Reads a member, or returns the status with which it fails.
fn standardize<T: Scalar>(
    Threads { dev, pool }: Threads,
    problem: &Problem,
    member: &Member,
) -> Result<Result<Standard<T>, Status>> {
    let mut a = member.read(A)?;
    let Some(exponent) = scaling::scale(pool, &mut a)? else { return Ok(Err(Status::NotFinite)) };
    if !problem.shape.has_b {
        return Ok(Ok(Standard { a, exponent, cholesky: None, length: 1.0 }));
    }
    let (mut l, mut status) = (member.read(B)?, arr0(0));
    let Some(b_exponent) = scaling::scale(pool, &mut l)? else { return Ok(Err(Status::NotFinite)) };
    potrf(dev, Triangle::Lower, &mut l.view_mut(), &mut status)?;
    let least_root = Limits::of(problem.element()).least.sqrt();
    if status[[]] != 0 || l.view().diag().iter().any(|root| widen(*root).re <= least_root) {
        return Ok(Err(Status::NotDefinite));
    }
    trsm(
        dev,
        Side::Left,
        Triangle::Lower,
        Diagonal::Stored,
        T::one(),
        &l.view(),
        &mut a.view_mut(),
    )?;
    trsm(
        dev,
        Side::Right,
        Triangle::Upper,
        Diagonal::Stored,
        T::one(),
        &adjoint(&l.view()),
        &mut a.view_mut(),
    )?;
    // Only a `B` that is as good as singular makes the transformed matrix overflow.
    let Some(growth) = scaling::scale(pool, &mut a)? else { return Ok(Err(Status::NotDefinite)) };
    let length = SCALED_SIZE.sqrt() / libm::scalbn(1.0, b_exponent).sqrt();
    Ok(Ok(Standard { a, exponent: exponent - b_exponent + growth, cholesky: Some(l), length }))
}

/// The values in no order, and their vectors. Those that are not needed have no columns.
struct Factors<T> {
    values: Vec<f64>,
    left: Dense<T>,
    right: Dense<T>,
}

fn factorize<T: Scalar>(
    threads: Threads,
    problem: &Problem,
    mut a: Dense<T>,
) -> Result<Factors<T>> {
    let (shape, m, n) = (problem.shape, problem.shape.rows, problem.shape.columns);
    if (m as f64) < MIN_ROWS_PER_COLUMN_FOR_QR * n as f64 {
        return factorize_directly(threads, problem, a, shape.left_columns());
    }
    let (mut taus, mut triangle) = (vec![T::zero(); n], Dense::zeros(n, n)?);
    geqrf(threads.dev, &mut a.view_mut(), &mut taus)?;
    (0..n).for_each(|j| triangle.column_mut(j)[..=j].copy_from_slice(&a.column(j)[..=j]));
    let mut factors = factorize_directly(threads, problem, triangle, n)?;
    if shape.goal.needs_vectors() {
        factors.left = factors.left.bordered(m, shape.left_columns(), |entry| entry)?;
        ormqr(threads.dev, Side::Left, &a.view(), &taus, &mut factors.left.view_mut())?;
    }
    Ok(factors)
}

fn factorize_directly<T: Scalar>(
    threads: Threads,
    problem: &Problem,
    mut a: Dense<T>,
    left_columns: usize,
) -> Result<Factors<T>> {
    let (shape, [m, n]) = (problem.shape, a.sizes());
    let Reduction { diagonal, off_diagonal, taus, right_reflectors } = match shape.structure {
        Structure::Hermitian => householder::tridiagonalize(threads, &mut a)?,
        _ => householder::bidiagonalize(threads, &mut a)?,
    };
    let solution = divide_and_conquer::solve::<T::Real>(
        threads,
        shape,
        epsilon(problem.element()),
        diagonal,
        &off_diagonal,
    )?;
    // The reflectors start at row `first` of their first column.
    let transformed =
        |vectors: &Dense<T::Real>, reflectors: &Dense<T>, taus: &[T], first: usize, columns| {
            let mut vectors =
                vectors.bordered(reflectors.sizes()[0], columns, |entry| real(widen(entry).re))?;
            let reflectors = reflectors.view().slice_move(s![first.., ..n - first]);
            ormqr(
                threads.dev,
                Side::Left,
                &reflectors,
                taus,
                &mut vectors.view_mut().slice_move(s![first.., ..]),
            )?;
            Ok::<_, warpmath_device::Error>(vectors)
        };
    let none = || Dense::new(m, 0);
    let (left, right) = match (shape.goal.needs_vectors(), shape.structure) {
        (false, _) => (none()?, none()?),
        (true, Structure::Hermitian) => {
            (transformed(&solution.right, &a, &taus[0], 1, n)?, none()?)
        }
        (true, _) => (
            transformed(&solution.left, &a, &taus[0], 0, left_columns)?,
            transformed(&solution.right, &right_reflectors, &taus[1], 1, n)?,
        ),
    };
    Ok(Factors { values: solution.values, left, right })
}
