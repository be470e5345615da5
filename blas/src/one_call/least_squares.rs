//! Decides which least-squares problems of a batch are stiff or of low rank, and solves those again.
//!
//! Heavy rows show in two ways after QR with scaled columns. Dense ones make the rank look too low.
//! Sparse ones look like large columns, and make some unknowns so large in the scaled problem that
//! their rounding errors swamp the others.

use warpmath_device::{Complex64, Result, Scalar};
use warpmath_runtime::{RawView, RawViewMut, for_scalar, host_vec, widen};

use super::{CheckedSystem, Statuses};
use crate::engine::CompletePivotingTask;
use crate::plan::{Equilibration, epsilon, ldexp};

/// The members of a batch whose rank is not full, each with that rank.
pub(super) type LowRanks = Vec<(usize, i64)>;

pub(super) fn lstsq(system: &CheckedSystem, x: &mut RawViewMut) -> Result<LowRanks> {
    let [m, n] = [1, 0].map(|axis| system.a.len_from_end(axis));
    let by_qr = system.run(|job, system| job.lstsq(system), if m > n { n } else { 0 }, x)?;
    if by_qr.are_all_zero() {
        return Ok(Vec::new());
    }
    for_scalar!(x.element(), S => solve_again::<S>(system, &by_qr, x))
}

/// Solves the batch again by elimination, and takes those solutions only for the members that need them,
/// since elimination is less stable than QR.
fn solve_again<S: Scalar>(
    system @ &CheckedSystem { routine, backend, .. }: &CheckedSystem,
    by_qr: &Statuses,
    x: &mut RawViewMut,
) -> Result<LowRanks> {
    let download = |x: &RawView| host_vec(routine, x.shape(), |to| backend.copy(routine, x, to));
    let mut solutions: Vec<S> = download(x.view())?;
    let members: usize = system.batch().iter().product();
    let own = |member: usize, len: usize| member * (len / members)..(member + 1) * (len / members);
    let is_suspect = |member: usize| {
        let (matrix, solution) =
            (system.matrix_of(member), &solutions[own(member, solutions.len())]);
        by_qr.is_singular(matrix) || is_swamped(solution, by_qr.exponents(matrix))
    };
    let mut suspects = Vec::from_iter((0..members).filter(|&member| is_suspect(member)));
    if suspects.is_empty() {
        return Ok(Vec::new());
    }

    let mut swamped = Vec::new();
    // A square system has had its rows scaled, so it is never stiff.
    if system.a.len_from_end(0) != system.a.len_from_end(1) {
        let by_elimination = system.run(|job, system| job.lstsq_stiff(system), 0, x)?;
        let candidates: Vec<S> = download(x.view())?;
        for member in std::mem::take(&mut suspects) {
            let (matrix, own) = (system.matrix_of(member), own(member, solutions.len()));
            let (solution, candidate) = (&mut solutions[own.clone()], &candidates[own]);
            match (by_qr.is_singular(matrix), by_elimination.status(matrix)) {
                (true, 0) => solution.copy_from_slice(candidate),
                (true, CompletePivotingTask::SWAMPED) => {
                    swamped.push(member);
                    suspects.push(member);
                }
                (true, _) => suspects.push(member),
                (false, 0) if agree(solution, candidate, by_qr.exponents(matrix)) => {
                    solution.copy_from_slice(candidate)
                }
                (false, _) => (),
            }
        }
    }
    let mut ranks = Vec::new();
    if !suspects.is_empty() {
        let by_truncation = system.run(|job, system| job.lstsq_low_rank(system), 0, x)?;
        let candidates: Vec<S> = download(x.view())?;
        let full = system.a.len_from_end(0).min(system.a.len_from_end(1));
        let mut matrices = swamped.iter().map(|&member| system.matrix_of(member));
        if let Some(matrix) = matrices.find(|&own| by_truncation.status(own) as usize == full) {
            return Err(by_qr.swamping(routine, matrix));
        }
        for member in suspects {
            let own = own(member, solutions.len());
            solutions[own.clone()].copy_from_slice(&candidates[own]);
            ranks.push((member, by_truncation.status(system.matrix_of(member)).into()));
        }
    }
    let from = RawViewMut::of_slice(&mut solutions).into_reshaped(x.shape())?;
    backend.copy(routine, from.view(), x).map(|()| ranks)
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
