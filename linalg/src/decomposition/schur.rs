//! The eigenproblem of any square matrix on the CPU, as in LAPACK's `geev`.
//!
//! A matrix is permuted, balanced and reduced to Hessenberg form. Francis's QR iteration takes that to a Schur
//! form `T` with blocks of order 1 and 2 on its diagonal, and the vectors come from `T` by back substitution.

mod balance;
mod blocked;
mod francis;
mod hessenberg;
mod multishift;
mod transfer;
mod vectors;

use std::convert::Infallible;
use std::marker::PhantomData;

use warpmath_device::{AnyDevice, Result, Scalar};
use warpmath_simt::{Lanes, ThreadPool, Warp};

use super::problem::Problem;
use super::tuning::MIN_BLOCKED_SCHUR;
use crate::number::{
    Complex, Groups, Number, One, Precision, Reals, Scratch, Square, add_multiple, bytes_for,
    for_number, run_groups,
};
use transfer::Transfer;

/// `dev` must be the device of `pool`.
pub(super) fn decompose(dev: &AnyDevice, pool: &ThreadPool, problem: &Problem) -> Result<()> {
    for_number!(problem.element(), S, PARTS => {
        let work = Eigenproblems::<S, PARTS> { dev, pool, problem, scalar: PhantomData };
        run_groups(pool, problem.batch.count(), &work)
    })
}

struct Eigenproblems<'a, S, const PARTS: usize> {
    dev: &'a AnyDevice,
    pool: &'a ThreadPool,
    problem: &'a Problem<'a>,
    scalar: PhantomData<S>,
}

/// A group of matrices on its way to the Schur form `Z T Zᴴ`.
struct Schur<'a, R, const PARTS: usize> {
    t: Square<'a, R, PARTS>,
    /// There is none if only the values are wanted. Then only the diagonal blocks of `T` are right.
    z: Option<Square<'a, R, PARTS>>,
}

impl<S: Scalar<Real: Precision>, const PARTS: usize> Groups for Eigenproblems<'_, S, PARTS> {
    type Lane = S::Real;

    fn scratch_bytes(&self, real_bytes: usize) -> usize {
        let (n, sides) =
            (self.problem.shape.columns, 1 + usize::from(self.problem.shape.goal.needs_vectors()));
        bytes_for(n, PARTS * real_bytes, [sides, 0]).saturating_add(bytes_for(
            n,
            2 * real_bytes,
            [0, 8],
        ))
    }

    fn cycles(&self) -> usize {
        let n = self.problem.shape.columns + 1;
        (n * n).saturating_mul(200 + 8 * n)
    }

    #[inline(always)]
    fn in_lanes<W: Warp>(&self, first: usize, scratch: Scratch<Lanes<S::Real, W>>) {
        self.unblocked(first, scratch);
    }

    #[inline(always)]
    fn alone<W: Warp>(&self, number: usize, scratch: Scratch<One<S::Real, W>>) -> Result<()> {
        if self.problem.shape.columns >= MIN_BLOCKED_SCHUR {
            return self.solve(number, scratch, |transfer, schur, scratch| {
                self.blocked(transfer, schur, scratch)
            });
        }
        self.unblocked(number, scratch);
        Ok(())
    }
}

impl<S: Scalar<Real: Precision>, const PARTS: usize> Eigenproblems<'_, S, PARTS> {
    /// Reads and balances a group, whose results `route` finds and writes. It starts again without the
    /// balancing of each matrix whose vectors that has spoilt.
    #[inline(always)]
    fn solve<R: Reals<Lane = S::Real>, E>(
        &self,
        first: usize,
        mut scratch: Scratch<R>,
        route: impl Fn(&mut Transfer<R>, Schur<R, PARTS>, Scratch<R>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (shape, mut may_balance) = (self.problem.shape, scratch.zero.equals(scratch.zero));
        loop {
            let mut scratch = scratch.reborrow();
            let mut t = scratch.square(shape.columns);
            let z = if shape.goal.needs_vectors() { Some(scratch.square(t.n)) } else { None };
            // SAFETY: each group comes once, and the numbers have the type of the matrices.
            let mut transfer =
                unsafe { Transfer::read(self.problem, first, may_balance, &mut t, &mut scratch) };
            route(&mut transfer, Schur { t, z }, scratch.reborrow())?;
            // SAFETY: the route has written all results, and the matrices have so many parts.
            let is_spoilt = unsafe { transfer.is_spoilt::<PARTS>(scratch.vector(shape.columns)) };
            if !R::any(is_spoilt) {
                return Ok(());
            }
            may_balance = may_balance & !is_spoilt;
        }
    }

    #[inline(always)]
    fn unblocked<R: Reals<Lane = S::Real>>(&self, first: usize, scratch: Scratch<R>) {
        let Ok(()) = self.solve(
            first,
            scratch,
            #[inline(always)]
            |transfer, schur, scratch| {
                Self::iterate(transfer, schur, scratch);
                Ok::<_, Infallible>(())
            },
        );
    }

    #[inline(always)]
    fn iterate<R: Reals<Lane = S::Real>>(
        transfer: &mut Transfer<R>,
        mut schur: Schur<R, PARTS>,
        mut scratch: Scratch<R>,
    ) {
        let (n, zero) = (schur.t.n, scratch.zero);
        if let Some(z) = &mut schur.z {
            z.set_to(1.0);
        }
        hessenberg::reduce(&mut schur, scratch.reborrow());
        let is_stalled = francis::iterate(&mut schur);
        let (values, x, vector) = (scratch.vector(n), scratch.vector(n), scratch.vector::<2>(n));
        francis::read_values(&schur.t, values);
        transfer.write_values(values, is_stalled);
        let Some(z) = &schur.z else { return };
        for (k, value) in values.iter().enumerate() {
            let x: &[Complex<R>] = vectors::back_substitute(&schur.t, k, *value, x);
            vector.fill(Number::real(zero));
            for (j, weight) in x.iter().enumerate() {
                add_multiple(vector, z.column(j), *weight);
            }
            // SAFETY: each vector comes once.
            unsafe { transfer.write_vector(k, vector) };
        }
    }
}
