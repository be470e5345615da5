//! Least-squares problems of full rank, by Householder QR.
//!
//! A wide matrix is handled through the factors of its adjoint, and gets the solution of least
//! norm.

use warpmath_device::Result;
use warpmath_runtime::ElementType;

use super::{Job, LinearSystem, ONE, WorkspaceSpec, ZERO};
use crate::engine::{CompletePivotingTask, Factorisation, Matrices, Strides, Triangular, Update};
use crate::plan::Equilibration::{Columns, RightSides, RowsAndColumns};
use crate::plan::Rescaling;
use crate::plan::singular::cancellation_margin;

pub(super) fn is_wide(a: &Matrices) -> bool {
    a.columns() > a.rows()
}

/// The matrix, or its adjoint if it is wide.
pub(super) fn tall(a: Matrices) -> Matrices {
    if is_wide(&a) { a.adjoint() } else { a }
}

impl Job<'_> {
    /// Finds the `x` of least norm that minimises `|a x - b|`.
    ///
    /// Scaling the rows would change any but a square problem, so rows of very different sizes can
    /// need [`lstsq_stiff`](Self::lstsq_stiff). So that the caller can tell, the exponents of a tall
    /// matrix's columns are left after its status.
    pub fn lstsq(&mut self, system @ LinearSystem { a, b, .. }: LinearSystem) -> Result<()> {
        let (is_wide, [m, n]) = (is_wide(&a), tall(a).shape());
        let (matrix, words) =
            (|shape| WorkspaceSpec::new(a.element(), shape), WorkspaceSpec::words);
        // A square system has no residual, so its rows can be scaled too.
        let (kind, scaled_rows) = if m == n { (RowsAndColumns, m) } else { (Columns, 0) };
        let if_square = |rows: Matrices| (m == n).then_some(rows);
        self.factorise_and_solve(
            system,
            [matrix([m, n]), matrix([n, 1]), words(scaled_rows), words(n)],
            [words(b.columns()), matrix(if is_wide { [0, 0] } else { b.shape() })],
            |job, a, status, [qr, tau, rows, columns]| {
                let [status, exponents] = status.split_rows(1);
                job.equilibrate(kind, tall(a), qr, if_square(rows), columns)?;
                let reported = columns.with_rows(0..exponents.rows());
                job.copy(reported.words_as_floats(), exponents.words_as_floats())?;
                job.geqrf(qr, tau)?;
                job.find_singular(Factorisation::Qr, qr, status)
            },
            |job, b, x, [qr, tau, rows, columns], [shifts, copy]| {
                if is_wide {
                    // The columns of the adjoint are the rows of the system.
                    job.equilibrate(RightSides, b, x.with_rows(0..n), Some(columns), shifts)?;
                    job.least_norm(qr, tau, x)?;
                    return job.rescale(Rescaling::Solution, x, None, shifts);
                }
                job.equilibrate(RightSides, b, copy, if_square(rows), shifts)?;
                job.least_squares(qr, tau, copy)?;
                job.copy(copy.with_rows(0..n), x)?;
                job.rescale(Rescaling::Solution, x, Some(columns), shifts)
            },
        )
    }

    /// [`lstsq`](Self::lstsq) for a stiff problem: one whose rows differ so much in size that the
    /// rounding errors of QR in the heavy ones would swamp the light ones.
    ///
    /// This is the method of Peters and Wilkinson. Complete pivoting gives `P A Q = L U`, in which
    /// `L` is well conditioned and `U` has the weights. So QR solves the problem with `L` alone.
    pub fn lstsq_stiff(&mut self, system @ LinearSystem { a, b, .. }: LinearSystem) -> Result<()> {
        let (is_wide, [m, n], k) = (is_wide(&a), tall(a).shape(), b.columns());
        let (matrix, words) =
            (|shape| WorkspaceSpec::new(a.element(), shape), WorkspaceSpec::words);
        let pivots = WorkspaceSpec::new(ElementType::U32, [n, 2]);
        self.factorise_and_solve(
            system,
            [matrix([m, n]), matrix([m, n]), matrix([n, 1]), pivots, words(m), words(n)],
            [words(k), matrix([m, k]), matrix([n, k])],
            |job, a, status, [lu, qr, tau, pivots, rows, columns]| {
                // Pivoting seeks out the largest rounding error, so it alone can hide a low rank.
                job.equilibrate(RowsAndColumns, tall(a), qr, Some(rows), columns)?;
                job.geqrf(qr, tau)?;
                job.find_nearly_singular(
                    Factorisation::Qr,
                    qr,
                    cancellation_margin([m, n]),
                    status,
                )?;

                job.copy(tall(a), qr)?;
                job.scale_as_a_whole(qr, lu, rows)?;
                let task = &CompletePivotingTask::new(&job.batch, &lu, &pivots, &qr, &status);
                job.engine.complete_pivoting(task)?;
                let [top, bottom] = qr.split_rows(n);
                job.unit_lower_triangle(lu.with_rows(0..n), top)?;
                job.copy(lu.with_rows(n..m), bottom)?;
                job.geqrf(qr, tau)
            },
            |job, b, x, [lu, qr, tau, pivots, exponents, _], [shifts, z, y]| {
                let ([square, multipliers], [p, q]) = (lu.split_rows(n), pivots.split_columns(1));
                // The entries of the pivots' rows never pass through QR, where the errors of the
                // heavy ones would reach the light ones.
                if is_wide {
                    let [top, bottom] = x.split_rows(n);
                    job.equilibrate(RightSides, b, y, None, shifts)?;
                    job.laswp(false, 0, y, q)?;
                    job.trsm(Triangular::LOWER, square.adjoint(), y)?;
                    job.copy(y, top)?;
                    job.least_norm(qr, tau, x)?;
                    job.copy(y, top)?;
                    job.gemm(-ONE, multipliers.adjoint(), bottom, ONE, top)?;
                    job.trsm(Triangular::UNIT_LOWER.transposed(), square.adjoint(), top)?;
                    job.laswp(true, 0, x, p)?;
                } else {
                    let [top, bottom] = z.split_rows(n);
                    job.equilibrate(RightSides, b, z, None, shifts)?;
                    job.laswp(false, 0, z, p)?;
                    job.copy(top, x)?;
                    job.trsm(Triangular::UNIT_LOWER, square, x)?;
                    job.gemm(-ONE, multipliers, x, ONE, bottom)?;
                    job.fill(top, ZERO)?;
                    job.least_squares(qr, tau, z)?;
                    job.update(Update::Axpy, ONE, Some(top), x)?;
                    job.trsm(Triangular::UPPER, square, x)?;
                    job.laswp(true, 0, x, q)?;
                }
                job.rescale(Rescaling::Solution, x, Some(exponents.with_rows(0..x.rows())), shifts)
            },
        )
    }

    /// Copies one workspace to another, times one power of two that keeps it in the normal range.
    /// Each of the `exponents` becomes that of the matrix.
    pub(super) fn scale_as_a_whole(
        &mut self,
        from: Matrices,
        to: Matrices,
        exponents: Matrices,
    ) -> Result<()> {
        let [from, to] = [from, to].map(|whole| {
            assert_eq!(whole.strides(), Strides::row_major(whole.columns()));
            // SAFETY: the rows follow each other, so this column has the same entries.
            unsafe { whole.with_layout([whole.entries(), 1], Strides::row_major(1)) }
        });
        let [first, others] = exponents.split_rows(1);
        self.equilibrate(RightSides, from, to, None, first)?;
        self.copy(first.repeated(others.rows()).words_as_floats(), others.words_as_floats())
    }

    /// Solves `(Q R)ᴴ x = b`, given `b` in the first rows of `x`.
    fn least_norm(&mut self, qr: Matrices, tau: Matrices, x: Matrices) -> Result<()> {
        let [top, bottom] = x.split_rows(qr.columns());
        self.fill(bottom, ZERO)?;
        self.trsm(Triangular::LOWER, qr.with_rows(0..qr.columns()).adjoint(), top)?;
        self.ormqr(false, qr, tau, x)
    }

    /// LAPACK's `gels`, which works in place.
    pub fn gels(&mut self, a: Matrices, b: Matrices, status: Matrices) -> Result<()> {
        let (n, words) = (a.columns(), WorkspaceSpec::words);
        let specs = [WorkspaceSpec::new(a.element(), [n, 1]), words(n), words(b.columns())];
        self.in_slabs(a, [b, status], specs, |job, a, [b, status], [tau, columns, shifts]| {
            let [x, residual] = b.split_rows(n);
            job.equilibrate(Columns, a, a, None, columns)?;
            job.equilibrate(RightSides, b, b, None, shifts)?;
            job.geqrf(a, tau)?;
            job.first_zero(a, status)?;
            job.least_squares(a, tau, b)?;
            job.rescale(Rescaling::Triangle, a.with_rows(0..n), None, columns)?;
            job.rescale(Rescaling::Solution, x, Some(columns), shifts)?;
            job.rescale(Rescaling::Solution, residual, None, shifts)
        })
    }
}
