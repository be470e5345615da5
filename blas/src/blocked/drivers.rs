//! Whole problems, as LAPACK's expert drivers solve them: equilibrate, factorise, test the factors,
//! solve, and scale back.

use warpmath_device::Result;
use warpmath_runtime::ElementType;

use super::scaling::unscaled;
use super::{Job, Room, ZERO};
use crate::plan::Equilibration::{Columns, RightSides, RowsAndColumns};
use crate::plan::{Factorisation, Matrices, Reduction, Rescaling, Task, Triangular};

fn words(len: usize) -> Room {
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
            return self.solve_in_steps(operands);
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

    fn solve_in_steps(&mut self, operands @ [x, a, ..]: [Matrices; 4]) -> Result<()> {
        let ([lu, extra], nothing) = (lu_rooms(&a), words(0));
        self.factorise_and_solve(
            operands,
            [lu, extra, nothing, words(x.columns()), nothing],
            |job, a, status, [lu, words, _]| {
                job.scaled_lu(a, lu, words, status)?;
                job.find_singular(Factorisation::Lu, lu, status)
            },
            |job, [x, b, lu, words, _], [shifts, _]| {
                let [pivots, rows, columns] = thirds(words);
                job.equilibrate(RightSides, [x, b, rows, shifts])?;
                job.getrs(false, [x, lu, pivots])?;
                job.rescale(Rescaling::Solution, [x, columns, shifts])
            },
        )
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

    /// The `x` of least norm that minimises `|a x - b|`. A wide matrix is `Rᴴ Qᴴ`, by the factors
    /// of its adjoint.
    ///
    /// Scaling the rows would change any but a square problem, so rows of very different sizes can
    /// look like a low rank.
    ///
    /// If `is_weighted`, the rank is judged on a copy with scaled rows, and the heavy rows are
    /// moved to the top, where their rounding errors cannot swamp the others (Powell and Reid).
    pub fn fit(&mut self, is_weighted: bool, operands @ [_, a, b, _]: [Matrices; 4]) -> Result<()> {
        let (element, is_wide) = (a.element, a.columns() > a.rows());
        let tall = |a: Matrices| if is_wide { a.adjoint() } else { a };
        let [m, n] = tall(a).shape;
        // A square system has no residual, so its rows can be scaled too.
        let (is_square, is_weighted) = (m == n, is_weighted && m > n);
        let extra = words(
            n + if is_weighted {
                n + m
            } else if is_square {
                m
            } else {
                0
            },
        );
        let copy = (element, if is_wide { [0, 0] } else { b.shape });
        self.factorise_and_solve(
            operands,
            [(element, [m, n]), (element, [n, 1]), extra, words(b.columns()), copy],
            |job, a, status, [qr, tau, words]| {
                let [columns, rest] = words.split_rows(n);
                let scale_columns = [qr, tall(a), unscaled(columns), columns];
                if !is_weighted {
                    let kind = if is_square { RowsAndColumns } else { Columns };
                    job.equilibrate(kind, [qr, tall(a), rest, columns])?;
                    job.geqrf(qr, tau)?;
                    return job.find_singular(Factorisation::Qr, qr, status);
                }
                // Partial pivoting finds the heavy rows.
                let [pivots, rows] = rest.split_rows(n);
                job.equilibrate(Columns, scale_columns)?;
                job.getrf([qr, pivots, status])?;
                job.equilibrate(RowsAndColumns, [qr, tall(a), rows, columns])?;
                job.geqrf(qr, tau)?;
                job.find_singular(Factorisation::Qr, qr, status)?;
                job.equilibrate(Columns, scale_columns)?;
                job.swap_rows(false, 0, qr, pivots)?;
                job.geqrf(qr, tau)
            },
            |job, [x, b, qr, tau, words], [shifts, copy]| {
                let (columns, none) = (words.with_rows(0..n), unscaled(words));
                let pivots = if is_weighted { words.with_rows(n..2 * n) } else { none };
                if is_wide {
                    let [top, bottom] = x.split_rows(n);
                    job.equilibrate(RightSides, [top, b, columns, shifts])?;
                    job.fill(bottom, ZERO)?;
                    job.solve(Triangular::LOWER, qr.with_rows(0..n).adjoint(), top)?;
                    job.ormqr(false, qr, tau, x)?;
                    job.swap_rows(true, 0, x, pivots)?;
                    return job.rescale(Rescaling::Solution, [x, none, shifts]);
                }
                let rows = if is_square { words.with_rows(n..2 * n) } else { none };
                job.equilibrate(RightSides, [copy, b, rows, shifts])?;
                job.swap_rows(false, 0, copy, pivots)?;
                job.least_squares(qr, tau, copy)?;
                job.copy(copy.with_rows(0..n), x)?;
                job.rescale(Rescaling::Solution, [x, columns, shifts])
            },
        )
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

    /// Takes the batch through both steps, a slab at a time. A matrix that is broadcast is
    /// factorised only once.
    ///
    /// `factorise` gets `a`, `status` and the first three `rooms`. `solve` gets `x`, `b` and those
    /// rooms, and then the last two.
    fn factorise_and_solve(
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
