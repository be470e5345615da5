//! Square systems, as LAPACK's expert drivers solve them: equilibrate, factorise, test the factors,
//! solve, and scale back.

use warpmath_device::Result;
use warpmath_runtime::ElementType;

use super::{Job, Room};
use crate::plan::Equilibration::{RightSides, RowsAndColumns};
use crate::plan::{Factorisation, Matrices, Reduction, Rescaling, Task, singular};

pub(super) fn words(len: usize) -> Room {
    (ElementType::U32, [len, 1])
}

/// For the factors of a square matrix, and its pivots followed by its exponents.
fn lu_rooms(a: &Matrices) -> [Room; 2] {
    [(a.element, a.shape), words(a.rows().saturating_mul(3))]
}

/// The pivots, the rows' exponents and the columns' exponents, in the words of [`lu_rooms`].
fn thirds(words: Matrices) -> [Matrices; 3] {
    let n = words.rows() / 3;
    [0, 1, 2].map(|third| words.with_rows(third * n..(third + 1) * n))
}

impl Job<'_> {
    /// `x = a⁻¹ b`
    pub fn solve_square(&mut self, operands @ [x, a, b, status]: [Matrices; 4]) -> Result<()> {
        let is_broadcast = self.batch.distinct(&a) != self.batch;
        if is_broadcast {
            let ([lu, extra], nothing) = (lu_rooms(&a), words(0));
            return self.factorise_and_solve(
                operands,
                [lu, extra, nothing, words(x.columns()), nothing],
                |job, a, status, [lu, words, _]| {
                    job.scaled_lu(a, lu, words, status)?;
                    job.find_singular(Factorisation::Lu, lu, status)
                },
                |job, [x, b, lu, words, _], [shifts, _]| job.substitute([x, b, lu, words, shifts]),
            );
        }
        self.in_slabs([a, x, b, status], [], |job, [a, x, b, status], []| {
            match job.solve_at_once(false, [x, a, b, status])? {
                true => Ok(()),
                false => job.solve_in_steps([x, a, b, status]),
            }
        })
    }

    fn solve_at_once(&mut self, inverts: bool, operands: [Matrices; 4]) -> Result<bool> {
        let task = &Task::new(&self.batch, 0, &operands);
        Ok(operands[0].entries() > 0 && self.engine.solve_at_once(inverts, task)?)
    }

    fn solve_in_steps(&mut self, [x, a, b, status]: [Matrices; 4]) -> Result<()> {
        let [lu, extra] = lu_rooms(&a);
        let rooms = [lu, extra, words(x.columns())];
        self.in_slabs([a, x, b, status], rooms, |job, [a, x, b, status], [lu, words, shifts]| {
            job.scaled_lu(a, lu, words, status)?;
            let real_bytes = lu.element.real().size();
            let alpha = singular::tolerance(Factorisation::Lu, lu.shape, real_bytes).into();
            let task = &Task { alpha, ..Task::new(&job.batch, 0, &[status, lu, x, b, words]) };
            if x.entries() > 0 && job.engine.solve_with_factors(task)? {
                return Ok(());
            }
            job.find_singular(Factorisation::Lu, lu, status)?;
            job.substitute([x, b, lu, words, shifts])
        })
    }

    fn substitute(&mut self, [x, b, lu, words, shifts]: [Matrices; 5]) -> Result<()> {
        let [pivots, rows, columns] = thirds(words);
        self.equilibrate(RightSides, [x, b, rows, shifts])?;
        self.getrs(false, [x, lu, pivots])?;
        self.rescale(Rescaling::Solution, [x, columns, shifts])
    }

    /// The operands are `[inverse, a, status]`.
    pub fn invert(&mut self, operands: [Matrices; 3]) -> Result<()> {
        self.in_slabs(operands, lu_rooms(&operands[0]), |job, [inverse, a, status], [lu, words]| {
            if job.solve_at_once(true, [inverse, a, a, status])? {
                return Ok(());
            }
            let [pivots, rows, columns] = thirds(words);
            job.scaled_lu(a, lu, words, status)?;
            job.find_singular(Factorisation::Lu, lu, status)?;
            job.getri([inverse, lu, pivots])?;
            job.rescale(Rescaling::Inverse, [inverse, columns, rows])
        })
    }

    /// With a `log`, `det` gets the sign.
    pub fn determinants(
        &mut self,
        a: Matrices,
        det: Matrices,
        log: Option<Matrices>,
    ) -> Result<()> {
        let ([lu, extra], has_log) = (lu_rooms(&a), log.is_some());
        let (operands, rooms) = ([a, det, log.unwrap_or(det)], [lu, extra, words(1)]);
        self.in_slabs(operands, rooms, |job, [a, det, log], [lu, words, status]| {
            job.scaled_lu(a, lu, words, status)?;
            if !has_log {
                return job.determinant(Reduction::Determinant, [det, lu, words]);
            }
            job.determinant(Reduction::DeterminantSign, [det, lu, words])?;
            job.determinant(Reduction::DeterminantLog, [log, lu, words])
        })
    }

    fn scaled_lu(
        &mut self,
        a: Matrices,
        lu: Matrices,
        words: Matrices,
        status: Matrices,
    ) -> Result<()> {
        let [pivots, rows, columns] = thirds(words);
        self.equilibrate(RowsAndColumns, [lu, a, rows, columns])?;
        self.getrf([lu, pivots, status])
    }

    /// Takes the batch through both steps, a slab at a time. A matrix that is broadcast is
    /// factorised only once.
    ///
    /// `factorise` gets `a`, `status` and the first three `rooms`. `solve` gets `x`, `b` and those
    /// rooms, and then the last two.
    pub(super) fn factorise_and_solve(
        &mut self,
        [x, a, b, status]: [Matrices; 4],
        rooms: [Room; 5],
        factorise: impl Fn(&mut Job, Matrices, Matrices, [Matrices; 3]) -> Result<()> + Sync,
        solve: impl Fn(&mut Job, [Matrices; 5], [Matrices; 2]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (whole, distinct) = (self.batch, self.batch.distinct(&a));
        if distinct == whole {
            return self.in_slabs([a, x, b, status], rooms, |job, [a, x, b, status], rooms| {
                let [first, second, third, scratch @ ..] = rooms;
                factorise(job, a, status, [first, second, third])?;
                solve(job, [x, b, first, second, third], scratch)
            });
        }
        let [first, second, third, scratch @ ..] = rooms;
        self.over(distinct).with_workspace([first, second, third], |job, factors| {
            factorise(job, a, status, factors)?;
            let [first, second, third] = factors;
            job.over(whole).in_slabs([x, b, first, second, third], scratch, &solve)
        })
    }
}
