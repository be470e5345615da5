//! Decides which least-squares problems of a batch are stiff, and solves those a second time.
//!
//! Heavy rows show in two ways after QR with scaled columns. Dense ones make the rank look too low.
//! Sparse ones look like large columns, and make some unknowns so large in the scaled problem that
//! their rounding errors swamp the others.

use warpmath_device::{Complex64, Result, Scalar};
use warpmath_runtime::{RawView, RawViewMut, for_scalar, host_vec, widen};

use super::{CheckedSystem, Statuses};
use crate::plan::{Equilibration, epsilon, ldexp};

pub(super) fn lstsq(system: &CheckedSystem, x: &mut RawViewMut) -> Result<()> {
    let [m, n] = [1, 0].map(|axis| system.a.len_from_end(axis));
    let by_qr = system.run(|job, system| job.lstsq(system), if m > n { n } else { 0 }, x)?;
    if m == n || by_qr.are_all_zero() {
        return by_qr.refuse_singular(system.routine);
    }
    for_scalar!(x.element(), S => solve_stiff_members::<S>(system, &by_qr, x))
}

/// Solves the batch again by elimination, and takes that solution for the stiff members only, since
/// elimination is less stable than QR.
fn solve_stiff_members<S: Scalar>(
    system @ &CheckedSystem { routine, backend, .. }: &CheckedSystem,
    by_qr: &Statuses,
    x: &mut RawViewMut,
) -> Result<()> {
    let download = |x: &RawView| host_vec(routine, x.shape(), |to| backend.copy(routine, x, to));
    let mut solutions: Vec<S> = download(x.view())?;
    let members: usize = system.batch().iter().product();
    let len = solutions.len() / members;
    let is_stiff = |member: usize, solution: &[S]| {
        let matrix = system.matrix_of(member);
        by_qr.is_singular(matrix) || is_swamped(solution, by_qr.exponents(matrix))
    };
    if !(0..members).any(|member| is_stiff(member, &solutions[member * len..][..len])) {
        return Ok(());
    }

    let by_elimination = system.run(|job, system| job.lstsq_stiff(system), 0, x)?;
    let candidates: Vec<S> = download(x.view())?;
    for member in 0..members {
        let (matrix, own) = (system.matrix_of(member), member * len..(member + 1) * len);
        let (solution, candidate) = (&mut solutions[own.clone()], &candidates[own]);
        let is_better = match [by_qr, &by_elimination].map(|method| method.is_singular(matrix)) {
            [true, true] => return Err(by_qr.refusal(routine, matrix)),
            [true, false] => true,
            [false, true] => false,
            [false, false] => {
                is_stiff(member, solution) && agree(solution, candidate, by_qr.exponents(matrix))
            }
        };
        if is_better {
            solution.copy_from_slice(candidate);
        }
    }
    let from = RawViewMut::of_slice(&mut solutions).into_reshaped(x.shape())?;
    backend.copy(routine, from.view(), x)
}

/// True if the error that QR leaves in the unknown of the smallest column could be far above the
/// rounding error of the largest unknown. `x` has a row for each of the columns' `exponents`.
fn is_swamped<S: Scalar>(x: &[S], exponents: &[i32]) -> bool {
    let Some(&least) = exponents.iter().min() else { return false };
    // The threshold is the one at which a matrix with many columns counts as unevenly scaled.
    let (sides, fraction) = (
        x.len() / exponents.len(),
        Equilibration::least_fraction(usize::MAX, size_of::<S::Real>()),
    );
    (0..sides).any(|side| {
        let unknowns = || x[side..].iter().step_by(sides).map(|&value| widen(value));
        let largest = unknowns().map(|value| value.l1_norm()).fold(0.0, f64::max);
        scaled_norm(unknowns(), exponents, least) * fraction > largest
    })
}

/// True if `x` and `other` agree to half their digits in the scaled problem, where QR is accurate.
fn agree<S: Scalar>(x: &[S], other: &[S], exponents: &[i32]) -> bool {
    let (sides, greatest) = (x.len() / exponents.len(), *exponents.iter().max().unwrap_or(&0));
    let tolerance = epsilon(size_of::<S::Real>()).sqrt();
    other.iter().all(|&value| widen(value).is_finite())
        && (0..sides).all(|side| {
            let rows = || (side..x.len()).step_by(sides);
            let differences = rows().map(|i| widen(x[i]) - widen(other[i]));
            scaled_norm(differences, exponents, greatest)
                <= tolerance * scaled_norm(rows().map(|i| widen(x[i])), exponents, greatest)
        })
}

/// The largest of the `values` in the scaled problem, in units of `2^unit`.
fn scaled_norm(values: impl Iterator<Item = Complex64>, exponents: &[i32], unit: i32) -> f64 {
    (values.zip(exponents))
        .map(|(value, exponent)| ldexp(value.l1_norm(), (exponent - unit).into()))
        .fold(0.0, f64::max)
}
