//! The basis of LOBPCG on the device: vectors that are orthonormal in `B`, with their products.
//!
//! Each vector is a row, so an operator reads and writes contiguous memory.

use std::ops::Range;

use warpmath_blas::{adjoint, dotc_into, gemm, nrm2_into};
use warpmath_device::ndarray::{Array2, s};
use warpmath_device::{AnyDevice, Array, AsView, AsViewMut, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::{ElementType, ensure, narrow, widen};
use warpmath_sparse::internal::Precision;
use warpmath_sparse::{LinearOperator, Matrix};

use super::Lobpcg;
use super::iteration::ROUTINE;
use super::projected::{diagonal, orthonormaliser};

/// Below so many epsilons, the square of a direction among unit vectors is only rounding.
const DEPENDENCE: f64 = 16.0;
/// The second pass drops a direction whose square it shrinks this far, since the first had left only
/// rounding of it.
const SHRINKAGE: f64 = 0.01;

pub(super) struct Basis<'a, T> {
    dev: &'a AnyDevice,
    /// The first `len` rows are the vectors.
    pub vectors: Array<T>,
    pub len: usize,
    times_a: Array<T>,
    /// `None` if `B` is the identity.
    times_b: Option<Array<T>>,
    pub spare: Array<T>,
}

pub(super) fn rows<T: Scalar>(array: &Array<T>, range: Range<usize>) -> Result<View<'_, T>> {
    array.slice(s![range, ..])
}

pub(super) fn rows_mut<T: Scalar>(
    array: &mut Array<T>,
    range: Range<usize>,
) -> Result<ViewMut<'_, T>> {
    array.slice_mut(s![range, ..])
}

/// Applies `operator` to each of these rows.
pub(super) fn apply<T: Scalar>(
    dev: &AnyDevice,
    operator: &mut dyn LinearOperator<T>,
    pairs: impl IntoIterator<Item = (usize, usize)>,
    from: &Array<T>,
    to: &mut Array<T>,
) -> Result<()> {
    pairs.into_iter().try_for_each(|(x, y)| {
        operator.apply(dev, from.slice(s![x, ..])?, to.slice_mut(s![y, ..])?)
    })
}

impl<'a, T: Scalar> Basis<'a, T> {
    pub fn new(dev: &'a AnyDevice, shape: [usize; 2], has_b: bool) -> Result<Self> {
        let (vectors, times_a, spare) = (dev.zeros(shape)?, dev.zeros(shape)?, dev.zeros(shape)?);
        Ok(Self {
            dev,
            vectors,
            len: 0,
            times_a,
            times_b: has_b.then(|| dev.zeros(shape)).transpose()?,
            spare,
        })
    }

    /// The least square of a direction that is kept.
    pub fn least_square() -> f64 {
        DEPENDENCE * Precision::of(ElementType::of::<T>()).epsilon()
    }

    fn times_b(&self) -> &Array<T> {
        self.times_b.as_ref().unwrap_or(&self.vectors)
    }

    /// Waits for the norm of each row.
    pub fn norms(&self, of: View<T>) -> Result<Vec<f64>> {
        let mut norms = self.dev.zeros::<T::Real>(of.shape()[0])?;
        nrm2_into(self.dev, &of, &mut norms)?;
        Ok(norms.to_vec()?.into_iter().map(|norm| widen(norm).re).collect())
    }

    /// Waits for `u vᴴ`.
    fn gram(&self, u: View<T>, v: View<T>) -> Result<Array2<T>> {
        let shape = [u.shape()[0], v.shape()[0]];
        let (mut product, mut on_host) = (self.dev.zeros(shape)?, Array2::zeros(shape));
        gemm(self.dev, T::one(), &u, &adjoint(&v), T::zero(), &mut product)?;
        self.dev.copy(&product, &mut on_host).map(|()| on_host)
    }

    /// The projections of `A` and of `B`.
    pub fn project(&self) -> Result<[Array2<T>; 2]> {
        let project =
            |products| self.gram(rows(products, 0..self.len)?, rows(&self.vectors, 0..self.len)?);
        Ok([project(&self.times_a)?, project(self.times_b())?])
    }

    /// Replaces the vectors with their combinations by `coefficients`.
    pub fn combine(&mut self, coefficients: &Array2<T>) -> Result<()> {
        let (count, coefficients) = (coefficients.nrows(), &self.dev.upload(coefficients)?);
        for array in [&mut self.vectors, &mut self.times_a].into_iter().chain(&mut self.times_b) {
            let to = &mut rows_mut(&mut self.spare, 0..count)?;
            gemm(self.dev, T::one(), coefficients, &rows(array, 0..self.len)?, T::zero(), to)?;
            std::mem::swap(array, &mut self.spare);
        }
        self.len = count;
        Ok(())
    }

    /// Computes the products afresh, since combinations gather rounding.
    pub fn recompute(&mut self, problem: &mut Lobpcg<T>) -> Result<()> {
        self.multiply_by_b(problem, 0..self.len)?;
        apply(
            self.dev,
            &mut problem.a,
            (0..self.len).map(|row| (row, row)),
            &self.vectors,
            &mut self.times_a,
        )
    }

    fn multiply_by_b(&mut self, problem: &mut Lobpcg<T>, range: Range<usize>) -> Result<()> {
        let (Some(b), Some(to)) = (&mut problem.b, &mut self.times_b) else { return Ok(()) };
        apply(self.dev, b, range.map(|row| (row, row)), &self.vectors, to)
    }

    /// Waits for `xᴴ A x` of the first `count` vectors, which is their Rayleigh quotient.
    pub fn quotients(&self, count: usize) -> Result<Vec<f64>> {
        let mut dots = self.dev.zeros::<T>(count)?;
        dotc_into(
            self.dev,
            &rows(&self.vectors, 0..count)?,
            &rows(&self.times_a, 0..count)?,
            &mut dots,
        )?;
        Ok(dots.to_vec()?.into_iter().map(|dot| widen(dot).re).collect())
    }

    /// Waits for about the norm of `|A| |x|` for the first `count` vectors, to which the rounding of
    /// `A x` is in proportion. Random `signs` in `x` keep the terms from cancelling.
    pub fn sizes_of_terms(
        &mut self,
        problem: &mut Lobpcg<T>,
        mut signs: &Matrix<T>,
        count: usize,
    ) -> Result<Vec<f64>> {
        for row in 0..count {
            let (mut product, mut signed) =
                rows_mut(&mut self.spare, row..row + 2)?.split_at(0, 1)?;
            signs.apply(
                self.dev,
                self.vectors.slice(s![row, ..])?,
                signed.slice_mut(s![0, ..])?,
            )?;
            problem.a.apply(
                self.dev,
                signed.as_view().slice(s![0, ..])?,
                product.slice_mut(s![0, ..])?,
            )?;
        }
        self.norms(rows(&self.spare, 0..count)?)
    }

    /// Writes `A x - λ B x` to the first spare rows. Returns the norms of those, of `B x` and of `x`.
    pub fn residuals(&mut self, values: &[f64]) -> Result<[Vec<f64>; 3]> {
        let (all, factors) = (0..values.len(), Vec::from_iter(values.iter().map(|value| -value)));
        let to = &mut rows_mut(&mut self.spare, all.clone())?;
        self.dev.copy(&rows(&self.times_a, all.clone())?, to)?;
        let times_b = rows(self.times_b.as_ref().unwrap_or(&self.vectors), all.clone())?;
        gemm(self.dev, T::one(), &diagonal_on::<T>(self.dev, &factors)?, &times_b, T::one(), to)?;
        let norms = |array| self.norms(rows(array, all.clone())?);
        let own = norms(&self.vectors)?;
        let of_b = self.times_b.as_ref().map_or(Ok(own.clone()), norms)?;
        Ok([norms(&self.spare)?, of_b, own])
    }

    /// Adds what is new in the `count` rows after the vectors.
    pub fn extend(&mut self, problem: &mut Lobpcg<T>, count: usize) -> Result<()> {
        let (dev, old, mut new) = (self.dev, 0..self.len, self.len..self.len + count);
        let norms = self.norms(rows(&self.vectors, new.clone())?)?;
        ensure!(
            norms.iter().all(|norm| norm.is_finite()),
            InvalidArgument,
            "{ROUTINE}: the start or a preconditioned residual is not finite; expected finite values"
        );
        let scales = Vec::from_iter(
            norms.iter().map(|&norm| if norm.is_normal() { norm.recip() } else { 0.0 }),
        );
        new = self.transform(new, &diagonal_on(dev, &scales)?, false)?;
        for is_second in [false, true] {
            let mut projections = dev.zeros::<T>([new.len(), old.len()])?;
            let (own, times_b) =
                (rows(&self.vectors, new.clone())?, rows(self.times_b(), old.clone())?);
            gemm(dev, T::one(), &own, &adjoint(&times_b), T::zero(), &mut projections)?;
            let (earlier, mut own) =
                rows_mut(&mut self.vectors, 0..new.end)?.split_at(0, old.end)?;
            gemm(
                dev,
                -T::one(),
                &projections,
                &earlier.as_view(),
                T::one(),
                &mut own.as_view_mut(),
            )?;
            self.multiply_by_b(problem, new.clone())?;

            let gram =
                self.gram(rows(self.times_b(), new.clone())?, rows(&self.vectors, new.clone())?)?;
            let squares = diagonal(&gram);
            ensure!(
                squares.iter().all(|square| (0.0..f64::INFINITY).contains(square)),
                InvalidArgument,
                "{ROUTINE}: `xᴴ B x` is negative or not finite; expected a positive definite mass"
            );
            let coefficients = match is_second {
                false => orthonormaliser(&gram, &squares, Self::least_square()),
                true => orthonormaliser(&gram, &vec![1.0; new.len()], SHRINKAGE),
            };
            new = self.transform(new, &dev.upload(&coefficients?)?, is_second)?;
        }
        self.len = new.end;
        apply(dev, &mut problem.a, new.map(|row| (row, row)), &self.vectors, &mut self.times_a)
    }

    /// Replaces some rows with their combinations, and returns where those are.
    fn transform(
        &mut self,
        range: Range<usize>,
        coefficients: &Array<T>,
        with_b: bool,
    ) -> Result<Range<usize>> {
        let (count, times_b) = (coefficients.shape()[0], self.times_b.as_mut().filter(|_| with_b));
        let result = range.start..range.start + count;
        for array in [&mut self.vectors].into_iter().chain(times_b) {
            let spare = &mut rows_mut(&mut self.spare, 0..count)?;
            gemm(self.dev, T::one(), coefficients, &rows(array, range.clone())?, T::zero(), spare)?;
            self.dev.copy(spare, &mut rows_mut(array, result.clone())?)?;
        }
        Ok(result)
    }
}

fn diagonal_on<T: Scalar>(dev: &AnyDevice, entries: &[f64]) -> Result<Array<T>> {
    let entry = |(i, j): (usize, usize)| narrow::<T>(if i == j { entries[i] } else { 0.0 }.into());
    dev.upload(&Array2::from_shape_fn([entries.len(); 2], entry))
}
