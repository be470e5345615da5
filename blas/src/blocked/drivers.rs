//! Square systems, inverses and determinants, as LAPACK's expert drivers find them: equilibrate,
//! factorise, test the factors, solve, and scale back.

use warpmath_device::Result;
use warpmath_runtime::ElementType;

use super::{Job, WorkspaceSpec};
use crate::engine::{
    Batched, Factorisation, Matrices, Reduction, ScaledLu, SolveTask, SubstituteTask,
};
use crate::plan::Equilibration::{RightSides, RowsAndColumns};
use crate::plan::Rescaling;

/// The most matrices in the two workspaces of [`Job::factorise_and_solve`].
const MAX_SPECS: usize = 9;

/// `a x = b`. Only `x` and `status` are written, and `status` becomes 0 unless `a` is singular.
#[derive(Clone, Copy)]
pub(crate) struct LinearSystem {
    pub a: Matrices,
    pub b: Matrices,
    pub x: Matrices,
    pub status: Matrices,
}

impl Batched for LinearSystem {
    fn map_matrices(self, change: &impl Fn(Matrices) -> Matrices) -> Self {
        let Self { a, b, x, status } = self;
        Self { a: change(a), b: change(b), x: change(x), status: change(status) }
    }
}

/// The workspace for the `lu`, the `pivots` and the `exponents` of a [`ScaledLu`] of `a`.
fn scaled_lu_specs(a: &Matrices) -> [WorkspaceSpec; 3] {
    let exponents = WorkspaceSpec::new(ElementType::U32, [2, a.rows()]);
    [WorkspaceSpec::new(a.element(), a.shape()), WorkspaceSpec::words(a.rows()), exponents]
}

impl Job<'_> {
    /// Solves a square system.
    pub fn solve(&mut self, system: LinearSystem) -> Result<()> {
        if self.batch.distinct(&system.a) != self.batch {
            return self.factorise_and_solve(
                system,
                scaled_lu_specs(&system.a),
                [WorkspaceSpec::words(system.x.columns())],
                |job, a, status, [lu, pivots, exponents]| {
                    job.scaled_lu(a, &ScaledLu { lu, pivots, exponents }, status)?;
                    job.find_singular(Factorisation::Lu, lu, status)
                },
                |job, b, x, [lu, pivots, exponents], [shifts]| {
                    job.substitute(&ScaledLu { lu, pivots, exponents }, b, x, shifts)
                },
            );
        }
        self.in_slabs(
            system.a,
            system,
            [],
            |job, _, system @ LinearSystem { a, b, x, status }, []| match job.try_fused_solve(
                a,
                Some(b),
                x,
                status,
            )? {
                true => Ok(()),
                false => job.solve_in_steps(system),
            },
        )
    }

    /// Without a `b`, `x` becomes the inverse. Returns false if the engine has no such kernel.
    fn try_fused_solve(
        &mut self,
        a: Matrices,
        b: Option<Matrices>,
        x: Matrices,
        status: Matrices,
    ) -> Result<bool> {
        let task = &SolveTask::new(&self.batch, &a, b.as_ref(), &x, &status);
        Ok(x.entries() > 0 && self.engine.try_fused_solve(task)?)
    }

    fn solve_in_steps(&mut self, LinearSystem { a, b, x, status }: LinearSystem) -> Result<()> {
        let [lu, pivots, exponents] = scaled_lu_specs(&a);
        let specs = [lu, pivots, exponents, WorkspaceSpec::words(x.columns())];
        self.in_slabs(
            a,
            [b, x, status],
            specs,
            |job, a, [b, x, status], [lu, pivots, exponents, shifts]| {
                let factors = &ScaledLu { lu, pivots, exponents };
                job.scaled_lu(a, factors, status)?;
                let task = &SubstituteTask::new(&job.batch, factors, &b, &x, &status);
                if x.entries() > 0 && job.engine.try_fused_substitute(task)? {
                    return Ok(());
                }
                job.find_singular(Factorisation::Lu, lu, status)?;
                job.substitute(factors, b, x, shifts)
            },
        )
    }

    /// Solves with the factors. `shifts` is a workspace for the exponent of each right-hand side.
    fn substitute(
        &mut self,
        factors: &ScaledLu,
        b: Matrices,
        x: Matrices,
        shifts: Matrices,
    ) -> Result<()> {
        self.equilibrate(RightSides, b, x, Some(factors.row_exponents()), shifts)?;
        self.getrs(false, factors.lu, factors.pivots, x)?;
        self.rescale(Rescaling::Solution, x, Some(factors.column_exponents()), shifts)
    }

    /// `status` becomes 0 unless `a` is singular.
    pub fn invert(&mut self, a: Matrices, inverse: Matrices, status: Matrices) -> Result<()> {
        self.in_slabs(
            inverse,
            [a, status],
            scaled_lu_specs(&a),
            |job, inverse, [a, status], [lu, pivots, exponents]| {
                if job.try_fused_solve(a, None, inverse, status)? {
                    return Ok(());
                }
                let factors = &ScaledLu { lu, pivots, exponents };
                job.scaled_lu(a, factors, status)?;
                job.find_singular(Factorisation::Lu, lu, status)?;
                job.getri(lu, pivots, inverse)?;
                // The inverse's rows belong to the matrix's columns.
                job.rescale(
                    Rescaling::Inverse,
                    inverse,
                    Some(factors.column_exponents()),
                    factors.row_exponents(),
                )
            },
        )
    }

    /// Writes the determinant to `det`. If there is a `log`, that gets its logarithm, and `det` its
    /// sign.
    pub fn determinants(
        &mut self,
        a: Matrices,
        det: Matrices,
        log: Option<Matrices>,
    ) -> Result<()> {
        let [lu, pivots, exponents] = scaled_lu_specs(&a);
        let specs = [lu, pivots, exponents, WorkspaceSpec::words(1)];
        self.in_slabs(
            a,
            (det, log),
            specs,
            |job, a, (det, log), [lu, pivots, exponents, status]| {
                job.scaled_lu(a, &ScaledLu { lu, pivots, exponents }, status)?;
                let mut write = |kind, out| job.determinant(kind, lu, pivots, Some(exponents), out);
                let Some(log) = log else { return write(Reduction::Determinant, det) };
                write(Reduction::DeterminantSign, det)?;
                write(Reduction::DeterminantLog, log)
            },
        )
    }

    /// Equilibrates a copy of `a`, and factorises that.
    fn scaled_lu(&mut self, a: Matrices, factors: &ScaledLu, status: Matrices) -> Result<()> {
        let (rows, columns) = (factors.row_exponents(), factors.column_exponents());
        self.equilibrate(RowsAndColumns, a, factors.lu, Some(rows), columns)?;
        self.getrf(factors.lu, factors.pivots, status)
    }

    /// Takes the batch through both steps, a slab at a time. A matrix that is broadcast is
    /// factorised only once.
    ///
    /// `factorise` gets `a`, `status` and the workspace of `factors`. `solve` gets `b`, `x`, that
    /// workspace, and the one of `scratch`.
    pub(super) fn factorise_and_solve<const F: usize, const S: usize>(
        &mut self,
        LinearSystem { a, b, x, status }: LinearSystem,
        factors: [WorkspaceSpec; F],
        scratch: [WorkspaceSpec; S],
        factorise: impl Fn(&mut Job, Matrices, Matrices, [Matrices; F]) -> Result<()> + Sync,
        solve: impl Fn(&mut Job, Matrices, Matrices, [Matrices; F], [Matrices; S]) -> Result<()> + Sync,
    ) -> Result<()> {
        const { assert!(F + S <= MAX_SPECS) };
        let (whole, distinct) = (self.batch, self.batch.distinct(&a));
        if distinct == whole {
            let mut both = [WorkspaceSpec::words(0); MAX_SPECS];
            both[..F].copy_from_slice(&factors);
            both[F..F + S].copy_from_slice(&scratch);
            return self.in_slabs(a, [b, x, status], both, |job, a, [b, x, status], both| {
                let factors = std::array::from_fn(|i| both[i]);
                factorise(job, a, status, factors)?;
                solve(job, b, x, factors, std::array::from_fn(|i| both[F + i]))
            });
        }
        self.over(distinct).with_workspace(factors, &mut |job, factors| {
            factorise(job, a, status, factors)?;
            job.over(whole).in_slabs(x, (b, factors), scratch, |job, x, (b, factors), scratch| {
                solve(job, b, x, factors, scratch)
            })
        })
    }
}
