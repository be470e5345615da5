//! The Householder QR factorisation, and products with its `Q`. It is recursive, or right-looking
//! with look-ahead and recursive panels.
//!
//! Reflections are applied in blocks, in the compact WY form `I - V T Vᴴ` (Schreiber and Van Loan,
//! 1989). `T` is never formed: its inverse comes from one product, and is applied by a triangular
//! solve.

use warpmath_device::Result;

use super::{Job, ONE, WorkspaceSpec, ZERO};
use crate::Triangle;
use crate::engine::{
    ApplyOperands, Diag, FactorTask, Factorisation, Gemm, Matrices, Reduction, Step, Triangular,
};
use crate::plan::tuning::{REFLECTED_COLUMNS, REFLECTOR_BLOCK};

impl Job<'_> {
    pub fn geqrf(&mut self, a: Matrices, tau: Matrices) -> Result<()> {
        if a.entries() == 0 {
            return Ok(());
        }
        match self.recursion_point(Factorisation::Qr, &a) {
            None => self.engine.factor(&FactorTask::qr(&self.batch, &a, &tau)),
            Some(_) => self.in_slabs(a, tau, [], |job, a, tau, []| {
                match job.look_ahead_columns(Factorisation::Qr, &a) {
                    Some(width) => job.qr_looking_ahead(width, a, tau),
                    None => job.qr(a, tau),
                }
            }),
        }
    }

    /// `b = Q b`, or `b = Qᴴ b` if `adjoint`.
    pub fn ormqr(&mut self, adjoint: bool, qr: Matrices, tau: Matrices, b: Matrices) -> Result<()> {
        if tau.rows() == 0 {
            return Ok(());
        }
        let q = &ApplyOperands { a: qr.with_columns(0..tau.rows()), pivots: None, tau: Some(tau) };
        self.apply(&[Step::Ormqr { adjoint }], ONE, q, b)
    }

    /// Solves the least-squares problem with these factors. The solution is left in the first rows
    /// of `b`.
    pub(super) fn least_squares(&mut self, qr: Matrices, tau: Matrices, b: Matrices) -> Result<()> {
        self.ormqr(true, qr, tau, b)?;
        let [r, x] = [qr, b].map(|matrices| matrices.with_rows(0..qr.columns()));
        self.trsm(Triangular::UPPER, r, x)
    }

    /// Sets `status` to one more than the index of the first zero on the diagonal of `R`, or to 0.
    pub(super) fn first_zero(&mut self, qr: Matrices, status: Matrices) -> Result<()> {
        self.reduce(Reduction::FirstZero, qr.diagonal().transposed(), None, status)
    }

    fn qr_looking_ahead(&mut self, width: usize, a: Matrices, tau: Matrices) -> Result<()> {
        let ([m, n], steps) = (a.shape(), tau.rows());
        let columns = |first: usize| first..steps.min(first + width);
        let factorise = |job: &mut Job, first: usize| match columns(first) {
            own if own.is_empty() => Ok(()),
            own => job.qr(a.part(first..m, own.clone()), tau.with_rows(own)),
        };
        factorise(self, 0)?;
        (0..steps).step_by(width).map(columns).filter(|own| own.end < n).try_for_each(|own| {
            let [v, b] = a.part(own.start..m, own.start..n).split_columns(own.len());
            let next = ([m - own.end, columns(own.end).len()], (m - own.end) * width * width);
            self.apply_compact_wy(
                true,
                v,
                tau.with_rows(own.clone()),
                b,
                &|job, update, is_first| match is_first {
                    true => {
                        job.multiply_looking_ahead(update, next, &|job| factorise(job, own.end))
                    }
                    false => job.multiply(update),
                },
            )
        })
    }

    fn qr(&mut self, a: Matrices, tau: Matrices) -> Result<()> {
        let Some(at) = self.recursion_point(Factorisation::Qr, &a) else {
            return self.engine.factor(&FactorTask::qr(&self.batch, &a, &tau));
        };
        let ([left, right], [early, late]) = (a.split_columns(at), tau.split_rows(at));
        self.qr(left, early)?;
        self.ormqr(true, left, early, right)?;
        if at == a.rows() { Ok(()) } else { self.qr(right.split_rows(at)[1], late) }
    }

    /// [`ormqr`](Self::ormqr) for any number of rows, a block of reflections at a time.
    pub(super) fn apply_block_reflectors(
        &mut self,
        adjoint: bool,
        v: Matrices,
        tau: Matrices,
        b: Matrices,
    ) -> Result<()> {
        let blocks = tau.rows().div_ceil(REFLECTOR_BLOCK);
        (0..blocks).try_for_each(|number| {
            let start = REFLECTOR_BLOCK * if adjoint { number } else { blocks - 1 - number };
            let (own, rows) = (start..tau.rows().min(start + REFLECTOR_BLOCK), start..b.rows());
            let (v, tau) = (v.part(rows.clone(), own.clone()), tau.with_rows(own));
            self.apply_compact_wy(adjoint, v, tau, b.with_rows(rows), &|job, update, _| {
                job.multiply(update)
            })
        })
    }

    /// Applies a block of reflections in the compact WY form, `I - V T Vᴴ`. The inverse of `T` is
    /// the upper triangle of `Vᴴ V`, with the reciprocals of `tau` on the diagonal.
    ///
    /// `finish` runs the last product of each group of columns, which updates the rows below the
    /// block. It is told whether the group is the first.
    fn apply_compact_wy(
        &mut self,
        adjoint: bool,
        v: Matrices,
        tau: Matrices,
        b: Matrices,
        finish: &(dyn Fn(&mut Job, Gemm, bool) -> Result<()> + Sync),
    ) -> Result<()> {
        let (count, width) = (v.columns(), b.columns().min(REFLECTED_COLUMNS));
        let specs =
            [count, count, width].map(|columns| WorkspaceSpec::new(b.element(), [count, columns]));
        self.in_slabs(b, [v, tau], specs, |job, b, [v, tau], [top, gram, w]| {
            // `R` is stored where `V` has its ones and zeros, so the top of `V` is made anew.
            let [stored_top, bottom] = v.split_rows(count);
            job.unit_lower_triangle(stored_top, top)?;
            // to = Vᴴ [upper; lower]
            let project = |job: &mut Job, [upper, lower]: [Matrices; 2], to| {
                job.gemm(ONE, top.adjoint(), upper, ZERO, to)?;
                // In a tall matrix these sums are long, and their parts take little room.
                let is_accurate = lower.rows() >= 4 * lower.columns();
                let product = Gemm::new(ONE, bottom.adjoint(), lower, ONE, to);
                job.multiply(Gemm { is_accurate, ..product })
            };
            // The upper triangle of `gram` becomes T⁻¹.
            project(job, [top, bottom], gram)?;
            job.copy(tau, gram.diagonal())?;
            let form = Triangular { triangle: Triangle::Upper, diag: Diag::Inverted };
            let (form, gram) =
                if adjoint { (form.transposed(), gram.adjoint()) } else { (form, gram) };

            (0..b.columns()).step_by(width).try_for_each(|first| {
                let b = b.with_columns(first..b.columns().min(first + width));
                let ([upper, lower], w) = (b.split_rows(count), w.with_columns(0..b.columns()));
                // W = T Vᴴ B, and then B -= V W.
                project(job, [upper, lower], w)?;
                job.trsm(form, gram, w)?;
                job.gemm(-ONE, top, w, ONE, upper)?;
                finish(job, Gemm::new(-ONE, bottom, w, ONE, lower), first == 0)
            })
        })
    }
}
