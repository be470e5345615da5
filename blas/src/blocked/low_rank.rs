//! Least-squares problems of any rank, by the full-rank factorisation `P A Q = L U`.
//!
//! With `r` columns in `L` and `r` rows in `U`, the pseudo-inverse is `Q U⁺ L⁺ P`, and QR gives both of those.
//! Each member of a batch has its own `r`, so the factors are completed by the identity. The first columns of a
//! QR factorisation do not depend on the others, and a mask then drops what the others add.

use warpmath_device::Result;
use warpmath_runtime::ElementType;

use super::least_squares::{is_wide, tall};
use super::{Job, LinearSystem, ONE, WorkspaceSpec, ZERO};
use crate::engine::{CompletePivotingTask, Matrices, Triangular, Update};
use crate::plan::Equilibration::{Columns, RightSides};
use crate::plan::Rescaling;

/// The QR factorisation of `L` or of `Uᴴ`, of which only the columns in the `mask` count.
#[derive(Clone, Copy)]
struct MaskedQr {
    qr: Matrices,
    tau: Matrices,
    mask: Matrices,
}

impl MaskedQr {
    /// Writes the least-squares solution for `b`, which it spoils, to `x`.
    fn fit(self, job: &mut Job, b: Matrices, x: Matrices) -> Result<()> {
        job.ormqr(true, self.qr, self.tau, b)?;
        job.gemm(ONE, self.mask, b.with_rows(0..x.rows()), ZERO, x)?;
        job.trsm(Triangular::UPPER, self.qr.with_rows(0..x.rows()), x)
    }

    /// Writes the solution of least norm with the adjoint for `b`, which it spoils, to `x`.
    fn least_norm(self, job: &mut Job, b: Matrices, x: Matrices) -> Result<()> {
        let [top, bottom] = x.split_rows(b.rows());
        job.trsm(Triangular::LOWER, self.qr.with_rows(0..b.rows()).adjoint(), b)?;
        job.gemm(ONE, self.mask, b, ZERO, top)?;
        job.fill(bottom, ZERO)?;
        job.ormqr(false, self.qr, self.tau, x)
    }
}

impl Job<'_> {
    /// [`lstsq`](Self::lstsq) for any rank, which becomes the status.
    ///
    /// Each entry is judged against its own rounding errors, so the scales of the rows and the columns do not
    /// count. As in [`lstsq_stiff`](Self::lstsq_stiff), the entries of the pivots' rows never pass through QR.
    pub fn lstsq_low_rank(
        &mut self,
        system @ LinearSystem { a, b, .. }: LinearSystem,
    ) -> Result<()> {
        let (is_wide, [m, n], k) = (is_wide(&a), tall(a).shape(), b.columns());
        let (matrix, words) =
            (|shape| WorkspaceSpec::new(a.element(), shape), WorkspaceSpec::words);
        let pivots = WorkspaceSpec::new(ElementType::U32, [n, 2]);
        // A square and a tall matrix with the same columns share a workspace.
        let parts = |[tall, square]: [Matrices; 2], taus: Matrices| {
            let ([lower, upper], [first, second]) = (square.split_rows(m), taus.split_rows(n));
            let [lu, terms] = tall.split_rows(m);
            let mask = terms.with_rows(0..n);
            (
                lu,
                terms,
                [(lower, first), (upper, second)].map(|(qr, tau)| MaskedQr { qr, tau, mask }),
            )
        };
        self.factorise_and_solve(
            system,
            [
                matrix([2 * m, n]),
                matrix([m + n, n]),
                matrix([2 * n, 1]),
                pivots,
                words(m),
                words(n),
            ],
            [words(k), words(k), matrix([m + 2 * n, k])],
            |job, a, status, [eliminated, factors, taus, pivots, whole, columns]| {
                let (lu, terms, [l, u]) = parts([eliminated, factors], taus);
                job.copy(tall(a), terms)?;
                job.scale_as_a_whole(terms, lu, whole)?;
                let task = CompletePivotingTask::new(&job.batch, &lu, &pivots, &terms, &status);
                job.engine.complete_pivoting(&CompletePivotingTask { truncates: true, ..task })?;
                let ([square, multipliers], [top, bottom]) = (lu.split_rows(n), l.qr.split_rows(n));
                job.unit_lower_triangle(square, top)?;
                job.copy(multipliers, bottom)?;
                job.geqrf(l.qr, l.tau)?;
                job.unit_lower_triangle(square.adjoint(), u.qr)?;
                job.copy(square.adjoint().diagonal(), u.qr.diagonal())?;
                job.equilibrate(Columns, u.qr, u.qr, None, columns)?;
                job.geqrf(u.qr, u.tau)
            },
            |job,
             b,
             x,
             [eliminated, factors, taus, pivots, whole, columns],
             [shifts, inner_shifts, vectors]| {
                let (lu, _, [l, u]) = parts([eliminated, factors], taus);
                let ([square, multipliers], [p, q]) = (lu.split_rows(n), pivots.split_columns(1));
                let [z, rest] = vectors.split_rows(m);
                let [y, w] = rest.split_rows(n);
                if is_wide {
                    let [top, bottom] = x.split_rows(n);
                    job.equilibrate(RightSides, b, y, None, shifts)?;
                    job.laswp(false, 0, y, q)?;
                    job.equilibrate(RightSides, y, w, None, inner_shifts)?;
                    u.fit(job, w, y)?;
                    job.rescale(Rescaling::Solution, y, Some(columns), inner_shifts)?;
                    job.copy(y, w)?;
                    l.least_norm(job, w, x)?;
                    // `x` keeps its unknowns that have no pivot, and the others are solved for again.
                    job.copy(top, w)?;
                    job.gemm(-ONE, l.mask, w, ONE, top)?;
                    job.update(Update::Axpy, ONE, Some(y), top)?;
                    job.gemm(-ONE, multipliers.adjoint(), bottom, ONE, top)?;
                    job.trsm(Triangular::UNIT_LOWER.transposed(), square.adjoint(), top)?;
                    job.laswp(true, 0, x, p)?;
                } else {
                    let [top, bottom] = z.split_rows(n);
                    job.equilibrate(RightSides, b, z, None, shifts)?;
                    job.laswp(false, 0, z, p)?;
                    // `w` satisfies the pivots' rows, and `z` becomes its residual.
                    job.trsm(Triangular::UNIT_LOWER, square, top)?;
                    job.gemm(ONE, l.mask, top, ZERO, w)?;
                    job.update(Update::Axpy, -ONE, Some(w), top)?;
                    job.gemm(-ONE, multipliers, w, ONE, bottom)?;
                    l.fit(job, z, y)?;
                    job.update(Update::Axpy, ONE, Some(w), y)?;
                    job.equilibrate(RightSides, y, w, Some(columns), inner_shifts)?;
                    u.least_norm(job, w, x)?;
                    job.laswp(true, 0, x, q)?;
                    job.rescale(Rescaling::Solution, x, None, inner_shifts)?;
                }
                job.rescale(Rescaling::Solution, x, Some(whole.with_rows(0..x.rows())), shifts)
            },
        )
    }
}
