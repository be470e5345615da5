//! The matrix exponential on the CPU, by scaling and squaring.
//!
//! The scaled matrix goes through Taylor's polynomial in the form of Paterson and Stockmeyer. That needs only
//! products, so the zeros of a triangular matrix stay exact. The result is kept as `D + E`, where the diagonal
//! `D` has a 1 until that entry has moved far from it. So a slow mode beside a fast one keeps its digits,
//! however many squarings the fast one needs. A matrix whose scaling would make an entry underflow is
//! balanced first.

mod balance;

use std::convert::Infallible;
use std::marker::PhantomData;

use warpmath_blas::gemm;
use warpmath_device::{AnyDevice, Result, Scalar};
use warpmath_simt::{Lanes, ThreadPool, Warp};

use self::balance::Balance;
use super::problem::{A, LEFT, Problem, STATUS, Status};
use super::tuning::{MIN_BLOCKED_EXPONENTIAL, NORM_UNIT, Taylor};
use crate::number::{
    Groups, Number, One, Origins, Precision, Reals, Scratch, Square, add_multiple, bytes_for,
    for_number, run_groups,
};

/// `dev` must be the device of `pool`.
pub(super) fn compute(dev: &AnyDevice, pool: &ThreadPool, problem: &Problem) -> Result<()> {
    let taylor = &Taylor::of(problem.element());
    for_number!(problem.element(), S, PARTS => {
        let work = Exponentials::<S, PARTS> { dev, problem, taylor, scalar: PhantomData };
        run_groups(pool, problem.batch.count(), &work)
    })
}

struct Exponentials<'a, S, const PARTS: usize> {
    dev: &'a AnyDevice,
    problem: &'a Problem<'a>,
    taylor: &'a Taylor,
    scalar: PhantomData<S>,
}

impl<S: Scalar<Real: Precision>, const PARTS: usize> Groups for Exponentials<'_, S, PARTS> {
    type Lane = S::Real;

    fn scratch_bytes(&self, real_bytes: usize) -> usize {
        bytes_for(self.problem.shape.columns, PARTS * real_bytes, [6, 1])
    }

    fn cycles(&self) -> usize {
        (self.problem.shape.columns + 2).saturating_pow(3).saturating_mul(8)
    }

    #[inline(always)]
    fn in_lanes<W: Warp>(&self, first: usize, scratch: Scratch<Lanes<S::Real, W>>) {
        let Ok(()) = self.run::<_, Infallible>(first, scratch, &|a, b, c| {
            add_product(a, b, c);
            Ok(())
        });
    }

    #[inline(always)]
    fn alone<W: Warp>(&self, number: usize, scratch: Scratch<One<S::Real, W>>) -> Result<()> {
        self.run(number, scratch, &|a, b, c| match a.n {
            ..MIN_BLOCKED_EXPONENTIAL => {
                add_product(a, b, c);
                Ok(())
            }
            _ => gemm(
                self.dev,
                S::one(),
                &a.view::<S>(),
                &b.view::<S>(),
                S::one(),
                &mut c.view_mut::<S>(),
            ),
        })
    }
}

/// `c += a b`
type Product<'a, R, const PARTS: usize, E> =
    &'a dyn Fn(&Square<R, PARTS>, &Square<R, PARTS>, &mut Square<R, PARTS>) -> Result<(), E>;

impl<S: Scalar<Real: Precision>, const PARTS: usize> Exponentials<'_, S, PARTS> {
    #[inline(always)]
    fn run<R: Reals<Lane = S::Real>, E>(
        &self,
        first: usize,
        mut scratch: Scratch<R>,
        product: Product<R, PARTS, E>,
    ) -> Result<(), E> {
        let (Problem { batch, strides, shape, .. }, zero) = (self.problem, scratch.zero);
        let (n, one, origins) = (
            shape.columns,
            zero.like(1.0),
            Origins::new::<R>(batch, self.problem.views(), |lane| first + lane),
        );
        let address = |operand: usize, lane, i: usize, j: usize| {
            let offset = i as isize * strides[operand][0] + j as isize * strides[operand][1];
            origins.at(operand, lane, offset * PARTS as isize)
        };
        let mut powers = [(); 4].map(|()| scratch.square::<PARTS>(n));
        let (mut e, mut next, d) = (scratch.square(n), scratch.square(n), scratch.vector::<1>(n));

        // A lane that has a balance keeps its balanced matrix where its result will be.
        let mut balances: Vec<Option<Balance>> = Vec::new();
        let least = zero.like(1.0 / NORM_UNIT);
        let (mut fewest, twice) = (least, least + least);
        let (is_finite, mut steps, mut poison) = loop {
            let source = |lane| if matches!(balances.get(lane), Some(Some(_))) { LEFT } else { A };
            let (mut norm, mut smallest, mut poison) = (zero, one, zero);
            for j in 0..n {
                let mut sum = zero;
                for (i, entry) in powers[0].column_mut(j).iter_mut().enumerate() {
                    // SAFETY: the entry is within each lane's matrix.
                    *entry = unsafe {
                        match balances.is_empty() {
                            true => Number::gather(zero, |lane| address(A, lane, i, j)),
                            false => Number::gather(zero, |lane| address(source(lane), lane, i, j)),
                        }
                    };
                    let size = entry.size();
                    smallest = R::select(zero.below(size) & size.below(smallest), size, smallest);
                    sum = sum + entry.scaled(least).l1_norm();
                }
                (norm, poison) = (norm.max(sum), sum.mul_add(zero, poison));
            }
            // The matrix is divided by `steps` times the unit, which each squaring halves.
            let is_finite = poison.equals(zero);
            let steps = (norm * zero.like(2.0 / self.taylor.norm)).max(fewest).power_of_two();
            let steps = R::select(is_finite, steps, least);
            let underflows = smallest.below(zero.least() / least * steps);
            fewest = R::select(underflows & least.below(steps), twice, least);
            let unbalanced = R::votes(least.below(fewest));
            if unbalanced == 0 || !balances.is_empty() {
                break (is_finite, steps, poison);
            }
            let balance = |lane: usize| {
                let at = |operand, i, j| address(operand, lane, i, j).cast::<S>();
                // SAFETY: these are the lane's matrix and its result.
                (unbalanced >> lane & 1 == 1).then(|| unsafe { write_balanced(n, at) })
            };
            balances = (0..R::LANES).map(balance).collect();
        };
        for j in 0..n {
            for entry in powers[0].column_mut(j) {
                *entry = entry.scaled(least / steps);
            }
        }

        for k in 1..4 {
            let (lower, [power, ..]) = powers.split_at_mut(k) else { unreachable!() };
            power.set_to(0.0);
            product(&lower[k - 1], &lower[0], power)?;
        }
        // Horner's rule in the fourth power.
        let (terms, degree) = (&self.taylor.coefficients, self.taylor.degree);
        combine(&mut e, &powers, &terms[degree - 4..=degree]);
        for first in (0..degree - 4).step_by(4).rev() {
            combine(&mut next, &powers, &terms[first..first + 4]);
            product(&powers[3], &e, &mut next)?;
            std::mem::swap(&mut e, &mut next);
        }

        d.fill(Number::real(one));
        while R::any(least.below(steps)) {
            // The balance is undone before the last squaring, since the balanced result could underflow.
            if !balances.is_empty() {
                // The lanes past the end repeat the last matrix, whose balance must be undone only once.
                let own = &balances[..R::LANES.min(batch.count() - first)];
                let at = |lane, i, j| address(LEFT, lane, i, j);
                // SAFETY: these are the results of the group, which comes once.
                unsafe {
                    indices(n).for_each(|(i, j)| e[[i, j]].scatter(|lane| at(lane, i, j)));
                    undo_balances::<S>(n, own, R::votes(steps.equals(twice)), |lane, i, j| {
                        at(lane, i, j).cast()
                    });
                    for (i, j) in indices(n) {
                        e[[i, j]] = Number::gather(zero, |lane| at(lane, i, j));
                    }
                }
            }
            for (i, d) in d.iter_mut().enumerate() {
                let is_far = zero.like(0.5).below(e[[i, i]].size());
                e[[i, i]] = Number::select(is_far, e[[i, i]] + d.cast(), e[[i, i]]);
                *d = Number::select(is_far, Number::real(zero), *d);
            }
            // (D + E)² = D + (D E + E D + E²)
            for j in 0..n {
                for ((to, from), own) in next.column_mut(j).iter_mut().zip(e.column(j)).zip(&*d) {
                    *to = from.scaled(own.re() + d[j].re());
                }
            }
            product(&e, &e, &mut next)?;
            for j in 0..n {
                for (to, from) in e.column_mut(j).iter_mut().zip(next.column(j)) {
                    *to = Number::select(least.below(steps), *from, *to);
                }
            }
            steps = steps * zero.like(0.5);
        }

        for (j, d) in d.iter().enumerate() {
            e[[j, j]] = e[[j, j]] + d.cast();
            for entry in e.column(j) {
                poison = poison + entry.poison();
            }
        }
        // SAFETY: these are the results of the group, which comes once.
        unsafe {
            for j in 0..n {
                for (i, entry) in e.column(j).iter().enumerate() {
                    (*entry + Number::new(poison, poison))
                        .scatter(|lane| address(LEFT, lane, i, j));
                }
            }
            for lane in 0..R::LANES {
                let status =
                    match [is_finite, poison.equals(zero)].map(|mask| R::votes(mask) >> lane & 1) {
                        [0, _] => Status::NotFinite,
                        [_, 0] => Status::OutOfRange,
                        _ => Status::Done,
                    };
                *origins.at(STATUS, lane, 0) = status as u32;
            }
        }
        Ok(())
    }
}

/// Balances the matrix `A` into `LEFT`.
///
/// # Safety
/// `at` must give the entries of those operands, and `LEFT` must be this thread's.
#[cold]
unsafe fn write_balanced<S: Scalar>(
    n: usize,
    at: impl Fn(usize, usize, usize) -> *mut S,
) -> Balance {
    // SAFETY: the caller vouches for the entries.
    unsafe {
        let balance = Balance::of(n, |i, j| *at(A, i, j));
        indices(n).for_each(|(i, j)| *at(LEFT, i, j) = balance.apply(i, j, *at(A, i, j)));
        balance
    }
}

/// Undoes the `balances` in the results of the `lanes` whose bits are set.
///
/// # Safety
/// `at` must give the entries of each lane's result, which must be this thread's.
#[cold]
unsafe fn undo_balances<S: Scalar>(
    n: usize,
    balances: &[Option<Balance>],
    lanes: u32,
    at: impl Fn(usize, usize, usize) -> *mut S,
) {
    for (lane, balance) in balances.iter().enumerate().filter(|(lane, _)| lanes >> lane & 1 == 1) {
        let Some(balance) = balance else { continue };
        for (i, j) in indices(n) {
            // SAFETY: the caller vouches for the entries.
            unsafe { *at(lane, i, j) = balance.apply(j, i, *at(lane, i, j)) };
        }
    }
}

fn indices(n: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..n).flat_map(move |i| (0..n).map(move |j| (i, j)))
}

/// Makes `to` the polynomial with these coefficients, given the `powers` from the first on.
#[inline(always)]
fn combine<R: Reals, const PARTS: usize>(
    to: &mut Square<R, PARTS>,
    powers: &[Square<R, PARTS>],
    coefficients: &[f64],
) {
    to.set_to(0.0);
    let zero = to.zero;
    for j in 0..to.n {
        // The smallest terms come first.
        for (power, &coefficient) in powers.iter().zip(&coefficients[1..]).rev() {
            for (to, from) in to.column_mut(j).iter_mut().zip(power.column(j)) {
                *to = Number::<R, 1>::real(zero.like(coefficient)).mul_add(*from, *to);
            }
        }
        to[[j, j]] = to[[j, j]] + Number::real(zero.like(coefficients[0]));
    }
}

/// `c += a b`. The sums of several rows stay in registers.
#[inline(always)]
fn add_product<R: Reals, const PARTS: usize>(
    a: &Square<R, PARTS>,
    b: &Square<R, PARTS>,
    c: &mut Square<R, PARTS>,
) {
    const ROWS: usize = 4;
    a.zero.codelet(
        #[inline(always)]
        || {
            for j in 0..a.n {
                let (runs, rest) = c.column_mut(j).as_chunks_mut::<ROWS>();
                for (number, run) in runs.iter_mut().enumerate() {
                    let mut sums = *run;
                    for (k, weight) in b.column(j).iter().enumerate() {
                        add_multiple(&mut sums, &a.column(k)[number * ROWS..][..ROWS], *weight);
                    }
                    *run = sums;
                }
                for (i, entry) in (a.n - rest.len()..).zip(rest) {
                    for (k, weight) in b.column(j).iter().enumerate() {
                        *entry = a[[i, k]].mul_add(*weight, *entry);
                    }
                }
            }
        },
    );
}
