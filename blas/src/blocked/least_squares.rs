//! Least-squares problems of full rank, by Householder QR.
//!
//! A wide matrix is handled through the factors of its adjoint, and gets the solution of least
//! norm.

use warpmath_device::Result;
use warpmath_runtime::ElementType;

use super::drivers::words;
use super::scaling::unscaled;
use super::{Job, ONE, ZERO};
use crate::plan::Equilibration::{Columns, RightSides, RowsAndColumns};
use crate::plan::{Factorisation, Matrices, Rescaling, Triangular, Update};

fn is_wide(a: &Matrices) -> bool {
    a.columns() > a.rows()
}

fn tall(a: Matrices) -> Matrices {
    if is_wide(&a) { a.adjoint() } else { a }
}

impl Job<'_> {
    /// The operands are `[x, a, b, status]`.
    ///
    /// Scaling the rows would change any but a square problem, so rows of very different sizes can
    /// look like a low rank. [`fit_stiff`](Self::fit_stiff) takes those.
    pub fn fit(&mut self, operands @ [_, a, b, _]: [Matrices; 4]) -> Result<()> {
        let (element, is_wide, [m, n]) = (a.element, is_wide(&a), tall(a).shape);
        // A square system has no residual, so its rows can be scaled too.
        let (kind, scaled_rows) = if m == n { (RowsAndColumns, m) } else { (Columns, 0) };
        let copy = (element, if is_wide { [0, 0] } else { b.shape });
        self.factorise_and_solve(
            operands,
            [
                (element, [m, n]),
                (element, [n, 1]),
                words(n + scaled_rows),
                words(b.columns()),
                copy,
            ],
            |job, a, status, [qr, tau, words]| {
                let [columns, rows] = words.split_rows(n);
                job.equilibrate(kind, [qr, tall(a), rows, columns])?;
                job.geqrf(qr, tau)?;
                job.find_singular(Factorisation::Qr, qr, status)
            },
            |job, [x, b, qr, tau, words], [shifts, copy]| {
                let [columns, rows] = words.split_rows(n);
                if is_wide {
                    job.equilibrate(RightSides, [x.with_rows(0..n), b, columns, shifts])?;
                    job.least_norm(qr, tau, x)?;
                    return job.rescale(Rescaling::Solution, [x, rows, shifts]);
                }
                job.equilibrate(RightSides, [copy, b, rows, shifts])?;
                job.least_squares(qr, tau, copy)?;
                job.copy(copy.with_rows(0..n), x)?;
                job.rescale(Rescaling::Solution, [x, columns, shifts])
            },
        )
    }

    /// [`fit`](Self::fit) for a stiff problem: one whose rows differ so much in size that the
    /// rounding errors of QR in the heavy ones would swamp the light ones.
    ///
    /// This is a form of the method of Peters and Wilkinson. Partial pivoting picks `n` rows `B`,
    /// and leaves the rows `C`. In the unknowns `y = B x` the matrix is `[I; C B⁻¹]`, which is well
    /// conditioned, and the weights are left to solves with `B`, which can be equilibrated.
    pub fn fit_stiff(&mut self, operands @ [_, a, b, _]: [Matrices; 4]) -> Result<()> {
        let (element, is_wide, [m, n]) = (a.element, is_wide(&a), tall(a).shape);
        // The last row of `factors` is tau, and the last word is a status.
        let (reduced, factors) = ((element, [m, n]), (element, [m + 1, n]));
        let scratch = (element, [m + n, b.columns()]);
        let with_tau = |factors: Matrices| {
            let [qr, tau] = factors.split_rows(m);
            [qr, tau.transposed()]
        };
        self.factorise_and_solve(
            operands,
            [reduced, factors, words(2 * n + m + 1), words(1), scratch],
            |job, a, status, [reduced, factors, words]| {
                let [qr, tau] = with_tau(factors);
                job.reduce_rows(tall(a), status, [reduced, qr, tau, words])
            },
            |job, [x, b, reduced, factors, words], [status, scratch]| {
                let ([qr, tau], pivots) = (with_tau(factors), words.with_rows(0..n));
                let ([basis, multipliers], [z, y]) = (reduced.split_rows(n), scratch.split_rows(m));
                // The entries that belong to `B` never pass through QR, where the errors of the
                // heavy ones would reach the light ones.
                if is_wide {
                    let [top, bottom] = x.split_rows(n);
                    job.solve_square([y, basis.adjoint(), b, status])?;
                    job.copy(y, top)?;
                    job.least_norm(qr, tau, x)?;
                    job.copy(y, top)?;
                    job.gemm(-ONE, multipliers.adjoint(), bottom, ONE, top)?;
                    return job.swap_rows(true, 0, x, pivots);
                }
                let [top, bottom] = z.split_rows(n);
                job.copy(b, z)?;
                job.swap_rows(false, 0, z, pivots)?;
                job.copy(top, y)?;
                job.gemm(-ONE, multipliers, y, ONE, bottom)?;
                job.fill(top, ZERO)?;
                job.least_squares(qr, tau, z)?;
                job.update(Update::Add, [ONE, ZERO], y, top)?;
                job.solve_square([x, basis, y, status])
            },
        )
    }

    /// Leaves `[B; C B⁻¹]` in `reduced`, the factors of `[I; C B⁻¹]` in `qr` and `tau`, and the row
    /// interchanges in the first `words`.
    fn reduce_rows(
        &mut self,
        a: Matrices,
        status: Matrices,
        [reduced, qr, tau, words]: [Matrices; 4],
    ) -> Result<()> {
        let [m, n] = a.shape;
        let [pivots, rest] = words.split_rows(n);
        let ([columns, rows], verdict) =
            (rest.with_rows(0..n + m).split_rows(n), rest.with_rows(n + m..n + m + 1));
        // Pivoting seeks out the largest rounding error, so `B` alone can hide a low rank.
        self.equilibrate(RowsAndColumns, [qr, a, rows, columns])?;
        self.geqrf(qr, tau)?;
        self.find_singular(Factorisation::Qr, qr, status)?;

        self.equilibrate(Columns, [qr, a, unscaled(columns), columns])?;
        self.getrf([qr, pivots, verdict])?;
        self.copy(a, reduced)?;
        self.swap_rows(false, 0, reduced, pivots)?;
        let ([basis, others], [top, bottom]) = (reduced.split_rows(n), qr.split_rows(n));

        // The error of `C B⁻¹` is relative to the terms of its sums. They are huge, and cancel, if a
        // heavy row of `C` depends on those of `B`, and then `[I; C diag(B⁻¹ 1)]` has a low rank.
        let ones = top.with_columns(0..1);
        self.fill(ones, ONE)?;
        self.solve_square([tau, basis, ones, verdict])?;
        self.add_status(verdict, status)?;
        self.fill(top, ZERO)?;
        self.copy(tau, top.diagonal())?;
        self.gemm(ONE, others, top, ZERO, bottom)?;
        self.identity(top)?;
        self.geqrf(qr, tau)?;
        self.find_singular(Factorisation::Qr, qr, verdict)?;
        self.add_status(verdict, status)?;

        let [multipliers, basis, transposed] = [bottom, basis, others].map(Matrices::transposed);
        self.solve_square([multipliers, basis, transposed, verdict])?;
        self.copy(bottom, others)?;
        self.identity(top)?;
        self.geqrf(qr, tau)
    }

    /// Small words add up as the subnormal floats with the same bits do.
    fn add_status(&mut self, from: Matrices, to: Matrices) -> Result<()> {
        let [from, to] = [from, to].map(|words| Matrices { element: ElementType::F32, ..words });
        self.update(Update::Add, [ONE, ZERO], to, from)
    }

    /// Solves `(Q R)ᴴ x = b`, given `b` in the first rows of `x`.
    fn least_norm(&mut self, qr: Matrices, tau: Matrices, x: Matrices) -> Result<()> {
        let [top, bottom] = x.split_rows(qr.columns());
        self.fill(bottom, ZERO)?;
        self.solve(Triangular::LOWER, qr.with_rows(0..qr.columns()).adjoint(), top)?;
        self.ormqr(false, qr, tau, x)
    }

    /// LAPACK's `gels`. The operands are `[a, b, status]`.
    pub fn fit_in_place(&mut self, operands @ [a, b, _]: [Matrices; 3]) -> Result<()> {
        let n = a.columns();
        let rooms = [(a.element, [n, 1]), words(n), words(b.columns())];
        self.in_slabs(operands, rooms, |job, [a, b, status], [tau, columns, shifts]| {
            let ([x, residual], none) = (b.split_rows(n), unscaled(columns));
            job.equilibrate(Columns, [a, a, none, columns])?;
            job.equilibrate(RightSides, [b, b, none, shifts])?;
            job.geqrf(a, tau)?;
            job.first_zero(a, status)?;
            job.least_squares(a, tau, b)?;
            job.rescale(Rescaling::Triangle, [a.with_rows(0..n), none, columns])?;
            job.rescale(Rescaling::Solution, [x, columns, shifts])?;
            job.rescale(Rescaling::Solution, [residual, none, shifts])
        })
    }
}
