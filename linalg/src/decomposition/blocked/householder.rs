//! Householder's reductions in panels, as in LAPACK's `hetrd` and `gebrd`.
//!
//! Within a panel the matrix is `A - L Rᴴ`, where each step adds two columns to `L` and to `R`. One matrix
//! product then brings the rest of `A` up to date.

use warpmath_blas::{adjoint, dotc, gemm, gemv};
use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, Complex64, Result, Scalar};
use warpmath_runtime::{ElementType, narrow, widen};

use super::dense::{Dense, Threads};
use super::products::{Products, TILE};
use crate::decomposition::tuning::{Limits, PANEL_STEPS, UPDATE_COLUMNS};
use crate::scalar::{conjugate, real};

/// The reflectors are in the form of `geqrf`. The left ones replace the matrix.
pub(super) struct Reduction<T> {
    pub diagonal: Vec<f64>,
    pub off_diagonal: Vec<f64>,
    /// The factors of the left and of the right reflectors.
    pub taus: [Vec<T>; 2],
    pub right_reflectors: Dense<T>,
}

impl<T: Scalar> Reduction<T> {
    fn new(right_reflectors: Dense<T>) -> Self {
        Self {
            diagonal: Vec::new(),
            off_diagonal: Vec::new(),
            taus: [Vec::new(), Vec::new()],
            right_reflectors,
        }
    }
}

/// `L` or `R`.
struct Factor<'a, T> {
    dev: &'a AnyDevice,
    columns: Dense<T>,
    count: usize,
}

/// A value for each column of a [`Factor`].
type Weights<T> = [T; 2 * PANEL_STEPS];

impl<'a, T: Scalar> Factor<'a, T> {
    fn new(dev: &'a AnyDevice, rows: usize) -> Result<Self> {
        Ok(Self { dev, columns: Dense::zeros(rows, 2 * PANEL_STEPS)?, count: 0 })
    }

    /// Only its rows from `first` on count.
    fn push(&mut self, first: usize, column: &[T]) {
        self.columns.column_mut(self.count)[first..].copy_from_slice(&column[first..]);
        self.count += 1;
    }

    /// The adjoint of a row.
    fn row(&self, row: usize) -> Weights<T> {
        std::array::from_fn(|j| {
            if j < self.count { conjugate(self.columns.column(j)[row]) } else { T::zero() }
        })
    }

    /// `selfᴴ x`, over the rows from `first` on.
    fn project(&self, first: usize, x: &[T]) -> Result<Weights<T>> {
        let (own, mut weights) =
            (self.columns.view().slice_move(s![first.., ..self.count]), [T::zero(); _]);
        gemv(
            self.dev,
            T::one(),
            &adjoint(&own),
            &x[first..][..own.nrows()],
            T::zero(),
            &mut weights[..self.count],
        )?;
        Ok(weights)
    }

    /// `x -= self weights`, in the rows from `first` on.
    fn subtract_from(&self, first: usize, weights: &Weights<T>, x: &mut [T]) -> Result<()> {
        let own = self.columns.view().slice_move(s![first.., ..self.count]);
        gemv(
            self.dev,
            -T::one(),
            &own,
            &weights[..self.count],
            T::one(),
            &mut x[first..][..own.nrows()],
        )
    }
}

/// `A -= L Rᴴ` from row and column `first` on, which empties both. A Hermitian matrix goes in strips, to
/// skip most of its upper triangle.
fn update<T: Scalar>(
    a: &mut Dense<T>,
    first: usize,
    is_hermitian: bool,
    [left, right]: [&mut Factor<T>; 2],
) -> Result<()> {
    const { assert!(PANEL_STEPS.is_multiple_of(TILE) && UPDATE_COLUMNS.is_multiple_of(TILE)) };
    let (n, count) = (a.sizes()[1], left.count);
    let width = if is_hermitian { UPDATE_COLUMNS } else { n };
    for start in (first..n).step_by(width) {
        let end = n.min(start + width);
        let (l, r) = (
            left.columns.view().slice_move(s![start.., ..count]),
            right.columns.view().slice_move(s![start..end, ..count]),
        );
        gemm(
            left.dev,
            -T::one(),
            &l,
            &adjoint(&r),
            T::one(),
            &mut a.view_mut().slice_move(s![start.., start..end]),
        )?;
    }
    (left.count, right.count) = (0, 0);
    Ok(())
}

/// `H = I - tau v vᴴ`, whose adjoint takes a vector `x` to `beta` times its first unit vector.
struct Reflector<T> {
    tau: T,
    beta: f64,
    /// `v = factor (x - beta e₀)`, unless `tau` is zero.
    factor: T,
}

impl<T: Scalar> Reflector<T> {
    /// Replaces `x` by `v`.
    fn of(dev: &AnyDevice, x: &mut [T]) -> Result<Self> {
        let alpha = widen(std::mem::replace(&mut x[0], T::one()));
        let rest = widen(dotc(dev, &x[1..], &x[1..])?).re + alpha.im * alpha.im;
        let mut reflector = Self { tau: T::zero(), beta: alpha.re, factor: T::zero() };
        if rest >= Limits::of(ElementType::of::<T>()).negligible_square {
            // The sign avoids cancellation in the difference.
            let beta = -(alpha.re * alpha.re + rest).sqrt().copysign(alpha.re);
            reflector = Self {
                tau: narrow((beta - alpha) / beta),
                beta,
                factor: narrow(Complex64::ONE / (alpha - beta)),
            };
        }
        x[1..].iter_mut().for_each(|entry| *entry *= reflector.factor);
        Ok(reflector)
    }
}

pub(super) fn tridiagonalize<T: Scalar>(
    Threads { dev, pool }: Threads,
    a: &mut Dense<T>,
) -> Result<Reduction<T>> {
    let n = a.sizes()[0];
    let (mut reduction, mut products) =
        (Reduction::new(Dense::new(0, 0)?), Products::new(a.sizes())?);
    let (left, right) = (&mut Factor::new(dev, n)?, &mut Factor::new(dev, n)?);
    for k in 0..n {
        let (v, next) = (a.column_mut(k), k + 1);
        left.subtract_from(k, &right.row(k), v)?;
        reduction.diagonal.push(widen(v[k]).re);
        if next == n {
            break;
        }
        v[..next].fill(T::zero());
        let Reflector { tau, beta, .. } = Reflector::of(dev, &mut v[next..n])?;
        reduction.off_diagonal.push(beta);
        reduction.taus[0].push(tau);

        // w = p - tau (pᴴ v) v / 2, where p = tau A v
        let v = a.column(k);
        let w = products.hermitian(pool, a, next, v)?;
        // R has the columns of L, with each pair exchanged. Reading only L keeps it in the cache.
        let weights = left.project(next, v)?;
        left.subtract_from(next, &std::array::from_fn(|j| weights[j ^ 1]), w)?;
        let factor = real::<T>(-0.5 * widen(tau).norm_sqr()) * dotc(dev, &w[next..n], &v[next..n])?;
        w[next..n].iter_mut().zip(&v[next..n]).for_each(|(w, v)| *w = tau * *w + factor * *v);
        // A -= v wᴴ + w vᴴ
        [v, w].into_iter().for_each(|column| left.push(next, column));
        [w, v].into_iter().for_each(|column| right.push(next, column));
        if next % PANEL_STEPS == 0 {
            update(a, next, true, [left, right])?;
        }
    }
    Ok(reduction)
}

pub(super) fn bidiagonalize<T: Scalar>(
    Threads { dev, pool }: Threads,
    a: &mut Dense<T>,
) -> Result<Reduction<T>> {
    let [m, n] = a.sizes();
    let (mut reduction, mut products) =
        (Reduction::new(Dense::new(n, n)?), Products::new(a.sizes())?);
    let (left, right) = (&mut Factor::new(dev, m)?, &mut Factor::new(dev, n)?);
    let (mut x, mut y) = (Dense::zeros(m, 1)?, Dense::zeros(n, 1)?);
    let (x, y) = (x.column_mut(0), y.column_mut(0));
    for k in 0..n {
        let (u, next) = (a.column_mut(k), k + 1);
        left.subtract_from(k, &right.row(k), u)?;
        u[..k].fill(T::zero());
        let Reflector { tau, beta, .. } = Reflector::of(dev, &mut u[k..m])?;
        reduction.diagonal.push(beta);
        reduction.taus[0].push(tau);
        if next == n {
            break;
        }

        // The left reflector subtracts u yᴴ, where y = tau Aᴴ u. The pass over the matrix adds the term of
        // its stored entries to y, and so completes row k, which it then multiplies the matrix by.
        let (u, row) = (a.column(k), products.x());
        y[next..].fill(T::zero());
        right.subtract_from(next, &left.project(k, u)?, y)?;
        (next..n).for_each(|j| row[j] = conjugate(a.column(j)[k]) - tau * y[j]);
        right.subtract_from(next, &left.row(k), row)?;
        let [dots, row, product] = products.general(pool, a, k, u, -tau)?;
        y[next..n].iter_mut().zip(&dots[next..n]).for_each(|(y, dot)| *y = tau * (*y + *dot));
        left.push(k, u);
        right.push(next, y);

        // The right reflector subtracts x vᴴ, where x = tau A v.
        let v = reduction.right_reflectors.column_mut(k);
        v.copy_from_slice(row);
        let Reflector { tau, beta, factor } = Reflector::of(dev, &mut v[next..n])?;
        reduction.off_diagonal.push(beta);
        reduction.taus[1].push(tau);
        let (beta, factor) = (real::<T>(beta), tau * factor);
        for ((x, sum), first) in
            x[next..m].iter_mut().zip(&product[next..]).zip(&a.column(next)[next..])
        {
            *x = factor * (*sum - beta * *first);
        }
        left.subtract_from(next, &right.project(next, v)?.map(|weight| tau * weight), x)?;
        left.push(next, x);
        right.push(next, v);
        if next % PANEL_STEPS == 0 {
            update(a, next, false, [left, right])?;
        }
    }
    Ok(reduction)
}
