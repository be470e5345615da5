//! Householder QR factorisation, and products with its `Q`.

use warpmath_device::Result;

use super::{Job, ONE, Product, ZERO};
use crate::Triangle;
use crate::plan::{Factorisation, Matrices, Reduction, Step, Triangular, Weights};

/// The most reflections that are applied as one.
const BLOCK: usize = 64;
/// The most columns that they are applied to at a time, which bounds the workspace.
const COLUMNS: usize = 4096;

impl Job<'_> {
    pub fn geqrf(&mut self, a: Matrices, tau: Matrices) -> Result<()> {
        self.factorise(Factorisation::Qr, [a, tau, a], |job, [a, tau, _]| job.qr(a, tau))
    }

    /// `b = Q b`, or the same with the adjoint of `Q`.
    pub fn ormqr(&mut self, adjoint: bool, qr: Matrices, tau: Matrices, b: Matrices) -> Result<()> {
        match tau.rows() {
            0 => Ok(()),
            count => {
                self.apply(&[Step::Reflect { adjoint }], ONE, [b, qr.with_columns(0..count), tau])
            }
        }
    }

    /// Leaves the solution in the first rows of `b`.
    pub fn least_squares(&mut self, qr: Matrices, tau: Matrices, b: Matrices) -> Result<()> {
        self.ormqr(true, qr, tau, b)?;
        let [r, x] = [qr, b].map(|matrices| matrices.with_rows(0..qr.columns()));
        self.solve(Triangular::UPPER, r, x)
    }

    /// On the diagonal.
    pub fn first_zero(&mut self, qr: Matrices, status: Matrices) -> Result<()> {
        let diagonal = qr.diagonal().transposed();
        self.reduce(Reduction::FirstZero, [ONE, ZERO], [status, diagonal, diagonal])
    }

    fn qr(&mut self, a: Matrices, tau: Matrices) -> Result<()> {
        let Some(at) = self.factor_or_cut(Factorisation::Qr, 0, [a, tau, a])? else {
            return Ok(());
        };
        let ([left, right], [early, late]) = (a.split_columns(at), tau.split_rows(at));
        self.qr(left, early)?;
        self.ormqr(true, left, early, right)?;
        if at == a.rows() { Ok(()) } else { self.qr(right.split_rows(at)[1], late) }
    }

    pub(super) fn reflect(
        &mut self,
        adjoint: bool,
        v: Matrices,
        tau: Matrices,
        b: Matrices,
    ) -> Result<()> {
        let blocks = tau.rows().div_ceil(BLOCK);
        (0..blocks).try_for_each(|number| {
            let start = BLOCK * if adjoint { number } else { blocks - 1 - number };
            let (own, rows) = (start..tau.rows().min(start + BLOCK), start..b.rows());
            let (v, tau) = (v.part(rows.clone(), own.clone()), tau.with_rows(own));
            self.reflect_block(adjoint, v, tau, b.with_rows(rows))
        })
    }

    /// The reflections' product is `I - V T Vᴴ`. The inverse of `T` is the upper triangle of
    /// `Vᴴ V`, with the reciprocals of `tau` on the diagonal.
    fn reflect_block(
        &mut self,
        adjoint: bool,
        v: Matrices,
        tau: Matrices,
        b: Matrices,
    ) -> Result<()> {
        let (count, width) = (v.columns(), b.columns().min(COLUMNS));
        let rooms = [count, count, width].map(|columns| (b.element, [count, columns]));
        self.in_slabs([b, v, tau], rooms, |job, [b, v, tau], [top, gram, weights]| {
            // Where `V` has ones and zeros, `R` is stored.
            let [stored_top, bottom] = v.split_rows(count);
            job.identity(top)?;
            job.apply(&[Step::Multiply(Triangular::UNIT_LOWER)], ONE, [top, stored_top, top])?;
            let project = |job: &mut Job, [upper, lower]: [Matrices; 2], to| {
                job.gemm(ONE, top.adjoint(), upper, ZERO, to)?;
                // In a tall matrix these sums are long, and their parts take little room.
                let is_accurate = lower.rows() >= 4 * lower.columns();
                let product = Product::new(ONE, bottom.adjoint(), lower, ONE, to);
                job.multiply(Product { is_accurate, ..product })
            };
            project(job, [top, bottom], gram)?;
            job.copy(tau, gram.diagonal())?;
            let form = Triangular { triangle: Triangle::Upper, weights: Weights::Inverted };
            let (form, gram) =
                if adjoint { (form.transposed(), gram.adjoint()) } else { (form, gram) };

            (0..b.columns()).step_by(width).try_for_each(|first| {
                let b = b.with_columns(first..b.columns().min(first + width));
                let ([upper, lower], weights) =
                    (b.split_rows(count), weights.with_columns(0..b.columns()));
                project(job, [upper, lower], weights)?;
                job.solve(form, gram, weights)?;
                job.gemm(-ONE, top, weights, ONE, upper)?;
                job.gemm(-ONE, bottom, weights, ONE, lower)
            })
        })
    }
}
