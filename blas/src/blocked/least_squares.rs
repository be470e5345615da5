//! Least-squares problems of full rank, by Householder QR.
//!
//! A wide matrix is handled through the factors of its adjoint, and gets the solution of least
//! norm.

use warpmath_device::Result;

use super::{Job, LinearSystem, ONE, WorkspaceSpec, ZERO};
use crate::engine::{Factorisation, Matrices, Strides, Triangular, Update};
use crate::plan::Equilibration::{Columns, RightSides, RowsAndColumns};
use crate::plan::Rescaling;

fn is_wide(a: &Matrices) -> bool {
    a.columns() > a.rows()
}

/// The matrix, or its adjoint if it is wide.
fn tall(a: Matrices) -> Matrices {
    if is_wide(&a) { a.adjoint() } else { a }
}

/// What [`Job::lstsq_stiff`] makes of a matrix, which has the rows `B` and `C`.
struct StiffFactors {
    /// `[B; C]`, and then `[B; C B⁻¹]`.
    reduced: Matrices,
    /// The QR factorisation of `[I; C B⁻¹]`.
    qr: Matrices,
    tau: Matrices,
    /// `Bᵀ`, with each row of `B` divided by 2 to the power of its weight.
    unweighted: Matrices,
    weights: Matrices,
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
    /// This is a form of the method of Peters and Wilkinson. Partial pivoting picks `n` rows `B`,
    /// and leaves the rows `C`. In the unknowns `y = B x` the matrix is `[I; C B⁻¹]`, which is well
    /// conditioned, and the weights are left to solves with `B`, which can be equilibrated.
    pub fn lstsq_stiff(&mut self, system @ LinearSystem { a, b, .. }: LinearSystem) -> Result<()> {
        let (is_wide, [m, n], k) = (is_wide(&a), tall(a).shape(), b.columns());
        let (matrix, words) =
            (|shape| WorkspaceSpec::new(a.element(), shape), WorkspaceSpec::words);
        self.factorise_and_solve(
            system,
            [
                matrix([m, n]),
                matrix([m, n]),
                matrix([n, n]),
                matrix([n, 1]),
                words(n),
                words(m),
                words(n),
                words(1),
            ],
            [words(1), words(k), matrix([m, k]), matrix([n, k])],
            |job, a, status, [reduced, qr, unweighted, tau, pivots, rows, columns, verdict]| {
                // Pivoting seeks out the largest rounding error, so `B` alone can hide a low rank.
                job.equilibrate(RowsAndColumns, tall(a), qr, Some(rows), columns)?;
                job.geqrf(qr, tau)?;
                job.find_singular(Factorisation::Qr, qr, status)?;

                job.equilibrate(Columns, tall(a), qr, None, columns)?;
                job.getrf(qr, pivots, verdict)?;
                job.copy(tall(a), qr)?;
                job.laswp(false, 0, qr, pivots)?;
                job.scale_as_a_whole(qr, reduced, rows)?;
                let factors = StiffFactors { reduced, qr, tau, unweighted, weights: columns };
                job.reduce_rows(factors, verdict, status)
            },
            |job, b, x, factors, [status, shifts, z, y]| {
                let [reduced, qr, unweighted, tau, pivots, exponents, weights, _] = factors;
                let ([basis, multipliers], scaled_b) =
                    (reduced.split_rows(n), z.with_rows(0..b.rows()));
                job.equilibrate(RightSides, b, scaled_b, None, shifts)?;
                // The entries that belong to `B` never pass through QR, where the errors of the
                // heavy ones would reach the light ones.
                if is_wide {
                    let [top, bottom] = x.split_rows(n);
                    job.solve(LinearSystem { a: basis.adjoint(), b: scaled_b, x: y, status })?;
                    job.copy(y, top)?;
                    job.least_norm(qr, tau, x)?;
                    job.copy(y, top)?;
                    job.gemm(-ONE, multipliers.adjoint(), bottom, ONE, top)?;
                    job.laswp(true, 0, x, pivots)?;
                } else {
                    let [top, bottom] = z.split_rows(n);
                    job.laswp(false, 0, z, pivots)?;
                    job.copy(top, y)?;
                    job.gemm(-ONE, multipliers, y, ONE, bottom)?;
                    job.fill(top, ZERO)?;
                    job.least_squares(qr, tau, z)?;
                    job.update(Update::Axpy, ONE, Some(top), y)?;
                    job.rescale(Rescaling::Inverse, y.transposed(), None, weights)?;
                    job.solve(LinearSystem { a: unweighted.transposed(), b: y, x, status })?;
                }
                job.rescale(Rescaling::Solution, x, Some(exponents.with_rows(0..x.rows())), shifts)
            },
        )
    }

    /// Copies one workspace to another, times one power of two that keeps it in the normal range.
    /// Each of the `exponents` becomes that of the matrix.
    fn scale_as_a_whole(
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

    /// Fills in the other factors from `reduced`, and adds any failure to `status`. `verdict` is a
    /// workspace for the status of each step.
    fn reduce_rows(
        &mut self,
        StiffFactors { reduced, qr, tau, unweighted, weights }: StiffFactors,
        verdict: Matrices,
        status: Matrices,
    ) -> Result<()> {
        let ([basis, others], [top, bottom]) =
            (reduced.split_rows(qr.columns()), qr.split_rows(qr.columns()));

        // The error of `C B⁻¹` is relative to the terms of its sums. They are huge, and cancel, if
        // a heavy row of `C` depends on those of `B`, and then `[I; C diag(B⁻¹ 1)]` has a low rank.
        let ones = top.with_columns(0..1);
        self.fill(ones, ONE)?;
        self.solve(LinearSystem { a: basis, b: ones, x: tau, status: verdict })?;
        self.add_status(verdict, status)?;
        self.fill(top, ZERO)?;
        self.copy(tau, top.diagonal())?;
        self.gemm(ONE, others, top, ZERO, bottom)?;
        self.identity(top)?;
        self.geqrf(qr, tau)?;
        self.find_singular(Factorisation::Qr, qr, verdict)?;
        self.add_status(verdict, status)?;

        // `C B⁻¹` is the transpose of `B⁻ᵀ Cᵀ`. The weights come off `B` first, or one huge entry
        // could pass for a large column, and the tiny multipliers of its row would lose their digits.
        self.equilibrate(Columns, basis.transposed(), unweighted, None, weights)?;
        let [b, x] = [others, bottom].map(Matrices::transposed);
        self.solve(LinearSystem { a: unweighted, b, x, status: verdict })?;
        self.rescale(Rescaling::Inverse, bottom, None, weights)?;
        self.copy(bottom, others)?;
        self.identity(top)?;
        self.geqrf(qr, tau)
    }

    /// `to += from`. Small words add up as the subnormal floats with the same bits do.
    fn add_status(&mut self, from: Matrices, to: Matrices) -> Result<()> {
        self.update(Update::Axpy, ONE, Some(from.words_as_floats()), to.words_as_floats())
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
