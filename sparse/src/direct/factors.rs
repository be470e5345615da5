//! Equilibration, the calls of faer, iterative refinement, and the test for a singular matrix.
//!
//! faer runs on the calling thread, so the bits do not depend on its global setting.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::linalg::LuError;
use faer::sparse::linalg::cholesky::{LltRef, SymbolicCholesky, factorize_symbolic_cholesky};
use faer::sparse::linalg::lu::{LuRef, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::sparse::{FaerError, SparseColMatRef, SymbolicSparseColMatRef};
use faer::traits::ComplexField;
use faer::{Conj, MatMut, Par, Side};
use warpmath_device::{Error, Result, Scalar};
use warpmath_runtime::{
    Backend, ElementType, ErrorExt, RawView, RawViewMut, ensure, error, narrow, widen,
};

use crate::Csr;
use crate::common::arguments::square;
use crate::common::precision::{Precision, power_of_two};
use crate::csr::{collect, conjugate, zeros};
use crate::device_csr::raw::download;
use crate::preconditioner::chebyshev::start_sign;
use crate::triangular::pivots::exponent;

/// The most steps of iterative refinement, which makes up for pivots that a poor scaling has chosen.
const MAX_REFINEMENTS: usize = 2;
/// The right-hand sides that test the factors. One alone might pass by chance.
const PROBES: usize = 3;
/// A matrix is singular if refinement changes a solution by more than this share.
const MAX_CORRECTION: f64 = 1.0 / 16.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Lu,
    Cholesky,
}

/// Factors without their type.
pub(super) trait Factors: Send + Sync {
    fn order(&self) -> usize;
    fn solve(&self, routine: &str, backend: Backend, b: &RawView, x: &mut RawViewMut)
    -> Result<()>;
}

struct Equilibrated<T> {
    /// The exponents of the powers of two that the rows and the columns are divided by.
    exponents: [Vec<i32>; 2],
    /// The transpose of the scaled matrix, or of its lower triangle for Cholesky.
    by_columns: Csr<T>,
    factors: Faer<T>,
}

enum Faer<T> {
    Lu(SymbolicLu<usize>, NumericLu<usize, T>),
    Cholesky(SymbolicCholesky<usize>, Vec<T>),
}

pub(super) fn new<T: Scalar + ComplexField>(
    routine: &str,
    csr: &Csr<T>,
    kind: Kind,
) -> Result<Box<dyn Factors>> {
    let order = square(routine, "the matrix", csr.shape())?;
    let used = || csr.triplets().filter(|&(row, column, _)| kind == Kind::Lu || column <= row);
    if let Some((row, column, _)) = used().find(|&(_, _, value)| !widen(value).is_finite()) {
        let message = format_args!("{routine}: the value at ({row}, {column}) is not finite");
        return Err(error!(Singular, "{message}; expected finite ones").with_index(&[row]));
    }
    let [of_rows, of_columns] = equilibrate(routine, csr, kind)?;
    let scaled = used().map(|(i, j, value)| (j, i, divided(value, of_rows[i] + of_columns[j])));
    let by_columns = Csr::from_triplets(csr.shape(), scaled)?;
    let rows = collect(routine, by_columns.columns().iter().map(|&row| row as usize))?;
    let pattern =
        SymbolicSparseColMatRef::new_checked(order, order, by_columns.row_starts(), None, &rows);
    let factors = Faer::new(routine, SparseColMatRef::new(pattern, by_columns.values()), kind)?;
    let own = Equilibrated { exponents: [of_rows, of_columns], by_columns, factors };
    if own.is_regular(routine)? { Ok(Box::new(own)) } else { Err(singular(routine, kind)) }
}

impl<T: Scalar + ComplexField> Equilibrated<T> {
    /// The residual of `x` in the scaled system, and the size of each entry's terms.
    fn residual(&self, routine: &str, b: &[T], x: &[T]) -> Result<(Vec<T>, Vec<f64>)> {
        let mut r = zeros::<T>(routine, b.len())?;
        let mut sizes = collect(routine, b.iter().map(|&value| widen(value).l1_norm()))?;
        let mut subtract = |row: usize, term: T| {
            r[row] -= term;
            sizes[row] += widen(term).l1_norm();
        };
        for (column, row, value) in self.by_columns.triplets() {
            subtract(row, value * x[column]);
            if row != column && matches!(self.factors, Faer::Cholesky(..)) {
                subtract(column, conjugate(value) * x[row]);
            }
        }
        // Added first, `b` could vanish in the rounding of a huge `x`, and leave no residual.
        r.iter_mut().zip(b).for_each(|(r, &b)| *r += b);
        Ok((r, sizes))
    }

    /// Solves the scaled system.
    fn refined(&self, routine: &str, b: &[T]) -> Result<Vec<T>> {
        let mut x = collect(routine, b.iter().copied())?;
        self.factors.solve(routine, &mut x)?;
        for _ in 0..MAX_REFINEMENTS {
            let (mut step, sizes) = self.residual(routine, b, &x)?;
            let errors = step.iter().zip(sizes).map(|(&value, size)| widen(value).l1_norm() / size);
            if errors.fold(0.0, f64::max) <= 4.0 * Precision::of(ElementType::of::<T>()).epsilon() {
                break;
            }
            self.factors.solve(routine, &mut step)?;
            x.iter_mut().zip(step).for_each(|(x, step)| *x += step);
        }
        Ok(x)
    }

    /// True if solutions have some right digits. Unlike a bound on the pivots, that does not depend on
    /// a perfect scaling.
    fn is_regular(&self, routine: &str) -> Result<bool> {
        let (order, epsilon) = (self.order(), Precision::of(ElementType::of::<T>()).epsilon());
        let size = |x: &[T]| x.iter().map(|&value| widen(value).l1_norm()).sum::<f64>();
        for probe in 0..PROBES {
            let value =
                |at: usize| narrow::<T>((start_sign(at) * (2.0 + (at as f64).sin())).into());
            let b = collect(routine, (probe * order..(probe + 1) * order).map(value))?;
            let x = self.refined(routine, &b)?;
            let (mut step, sizes) = self.residual(routine, &b, &x)?;
            // With a huge null vector in `x`, the roundings of the residual can cancel by chance.
            for ((step, size), &b) in step.iter_mut().zip(sizes).zip(&b) {
                *step += b * narrow::<T>((epsilon / 4.0 * size).into());
            }
            self.factors.solve(routine, &mut step)?;
            if !(size(&x).is_finite() && size(&step) <= MAX_CORRECTION * size(&x)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Brings the diagonal near 1 for Cholesky, and else the largest entry of each row and column.
fn equilibrate<T: Scalar>(routine: &str, csr: &Csr<T>, kind: Kind) -> Result<[Vec<i32>; 2]> {
    let entries = || csr.triplets().filter(|(_, _, value)| !value.is_zero());
    let lowest = || collect(routine, (0..csr.shape()[0]).map(|_| i32::MIN));
    let (mut of_rows, mut of_columns) = (lowest()?, lowest()?);
    if kind == Kind::Cholesky {
        for (i, _, value) in entries().filter(|(i, j, _)| i == j) {
            (of_rows[i], of_columns[i]) = (exponent(value) / 2, exponent(value) / 2);
        }
    } else {
        entries().for_each(|(i, _, value)| of_rows[i] = of_rows[i].max(exponent(value)));
        entries().for_each(|(i, j, value)| {
            of_columns[j] = of_columns[j].max(exponent(value) - of_rows[i])
        });
    }
    let exponents = [of_rows, of_columns];
    if exponents.iter().any(|all| all.contains(&i32::MIN)) {
        Err(singular(routine, kind))
    } else {
        Ok(exponents)
    }
}

/// `value / 2^exponent`, in steps that stay in range.
fn divided<T: Scalar>(value: T, exponent: i32) -> T {
    let third = (exponent / 3).clamp(-1000, 1000);
    let rest = (exponent - 2 * third).clamp(-1000, 1000);
    narrow(widen(value) * power_of_two(-third) * power_of_two(-third) * power_of_two(-rest))
}

fn singular(routine: &str, kind: Kind) -> Error {
    let (fault, expected) = match kind {
        Kind::Lu => ("singular", "a regular one"),
        Kind::Cholesky => ("not positive definite", "one that is; `Lu` takes any regular matrix"),
    };
    error!(Singular, "{routine}: the matrix is {fault} to working precision; expected {expected}")
}

fn too_large(routine: &str, _: FaerError) -> Error {
    error!(
        OutOfMemory,
        "{routine}: the factors do not fit memory; expected a matrix with less fill"
    )
}

fn stack(routine: &str, size: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(size).map_err(|_| too_large(routine, FaerError::OutOfMemory))
}

impl<T: Scalar + ComplexField> Faer<T> {
    fn new(routine: &str, a: SparseColMatRef<usize, T>, kind: Kind) -> Result<Self> {
        let (refusal, par) = (|cause| too_large(routine, cause), Par::Seq);
        if kind == Kind::Lu {
            let symbolic =
                factorize_symbolic_lu(a.symbolic(), Default::default()).map_err(refusal)?;
            let memory = &mut stack(
                routine,
                symbolic.factorize_numeric_lu_scratch::<T>(par, Default::default()),
            )?;
            let mut numeric = NumericLu::new();
            match symbolic.factorize_numeric_lu(
                &mut numeric,
                a,
                par,
                MemStack::new(memory),
                Default::default(),
            ) {
                Ok(_) => Ok(Self::Lu(symbolic, numeric)),
                Err(LuError::SymbolicSingular { .. }) => Err(singular(routine, kind)),
                Err(LuError::Generic(cause)) => Err(refusal(cause)),
            }
        } else {
            let symbolic = factorize_symbolic_cholesky(
                a.symbolic(),
                Side::Lower,
                Default::default(),
                Default::default(),
            )
            .map_err(refusal)?;
            let memory = &mut stack(
                routine,
                symbolic.factorize_numeric_llt_scratch::<T>(par, Default::default()),
            )?;
            let (mut values, memory) = (zeros(routine, symbolic.len_val())?, MemStack::new(memory));
            symbolic
                .factorize_numeric_llt(
                    &mut values,
                    a,
                    Side::Lower,
                    Default::default(),
                    par,
                    memory,
                    Default::default(),
                )
                .map_err(|_| singular(routine, kind))?;
            Ok(Self::Cholesky(symbolic, values))
        }
    }

    fn solve(&self, routine: &str, x: &mut [T]) -> Result<()> {
        let (order, par) = (x.len(), Par::Seq);
        let x = MatMut::from_column_major_slice_mut(x, order, 1);
        match self {
            Self::Lu(symbolic, numeric) => {
                let memory = &mut stack(routine, symbolic.solve_in_place_scratch::<T>(1, par))?;
                LuRef::new_unchecked(symbolic, numeric).solve_in_place_with_conj(
                    Conj::No,
                    x,
                    par,
                    MemStack::new(memory),
                );
            }
            Self::Cholesky(symbolic, values) => {
                let memory = &mut stack(routine, symbolic.solve_in_place_scratch::<T>(1, par))?;
                LltRef::new(symbolic, values).solve_in_place_with_conj(
                    Conj::No,
                    x,
                    par,
                    MemStack::new(memory),
                );
            }
        }
        Ok(())
    }
}

impl<T: Scalar + ComplexField> Factors for Equilibrated<T> {
    fn order(&self) -> usize {
        self.exponents[0].len()
    }

    fn solve(
        &self,
        routine: &str,
        backend: Backend,
        b: &RawView,
        x: &mut RawViewMut,
    ) -> Result<()> {
        let order = self.order();
        for (name, shape) in [("b", b.shape()), ("x", x.shape())] {
            ensure!(
                shape == [order],
                Shape,
                "{routine}: `{name}` has shape {shape:?}; expected [{order}]"
            );
        }
        let divide = |values: &mut [T], exponents: &[i32]| {
            values.iter_mut().zip(exponents).for_each(|(value, &by)| *value = divided(*value, by));
        };
        let mut values = download::<T>(routine, backend, b)?;
        let is_finite = |values: &[T]| values.iter().all(|&value| widen(value).is_finite());
        let was_finite = is_finite(&values);
        divide(&mut values, &self.exponents[0]);
        let mut values = self.refined(routine, &values)?;
        divide(&mut values, &self.exponents[1]);
        ensure!(
            is_finite(&values) || !was_finite,
            InvalidArgument,
            "{routine}: the solution overflows; expected a smaller `b`, or a wider type"
        );
        backend.copy(routine, &RawView::of_slice(&values), x)
    }
}
