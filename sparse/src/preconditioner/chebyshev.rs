//! Chebyshev iteration on the Jacobi-scaled matrix, as a preconditioner and as a smoother.
//!
//! The polynomial is that of the fourth kind (Lottes, 2023), which needs only the largest
//! eigenvalue. It is applied as one weighted Jacobi step for each root, which takes the fewest
//! passes over the vectors.

use std::f64::consts::PI;

use warpmath_device::{AnyDevice, Array, AsView, Device, ErrorKind, Result, Scalar, View, ViewMut};
use warpmath_runtime::{
    Backend, ElementType, ErrorExt, Purpose, RawArray, RawView, RawViewMut, ensure, error, narrow,
    typed, typed_mut, widen,
};

use crate::common::arguments::{Signature, square};
use crate::common::precompiled::precompiled;
use crate::csr::{collect, zeros};
use crate::solver::kernels::{FusedVectorOp, VectorKernel};
use crate::solver::lanczos::largest_eigenvalue;
use crate::{Csr, LinearOperator, Matrix};

const ROUTINE: &str = "Chebyshev::new";
/// A higher degree would only repeat what the solver around it does better.
const MAX_DEGREE: usize = 64;

/// A polynomial in the matrix that approximates its inverse. It takes only products and no dot
/// products, so it suits a GPU, and it is positive definite as CG needs.
#[derive(Debug)]
pub struct Chebyshev<T>(Smoother<T>);

impl<T: Scalar> Chebyshev<T> {
    /// Prepares `degree` steps, which may be 1 to 64, for a Hermitian positive definite matrix.
    /// Each step but the first is a product with its own copy of the matrix.
    ///
    /// A diagonal entry that is not positive is a `Singular` error, whose index is its row.
    pub fn new(dev: &impl Device, csr: &Csr<T>, degree: usize) -> Result<Self> {
        square(ROUTINE, "the matrix", csr.shape())?;
        ensure!(
            (1..=MAX_DEGREE).contains(&degree),
            InvalidArgument,
            "{ROUTINE}: `degree` is {degree}; expected 1 to {MAX_DEGREE}"
        );
        type Prepare<T> = fn(AnyDevice, &Csr<T>, usize) -> Result<Smoother<T>>;
        precompiled!(T => prepare::<T>, Prepare<T>)(dev.to_any(), csr, degree).map(Self)
    }
}

fn prepare<T: Scalar>(device: AnyDevice, csr: &Csr<T>, degree: usize) -> Result<Smoother<T>> {
    let (diagonal, mut bound) = (csr.diagonal()?, 1f64);
    let mut inverse = zeros::<T>(ROUTINE, diagonal.len())?;
    for (row, pivot) in diagonal.iter().map(|&pivot| widen(pivot).re).enumerate() {
        let sum: f64 =
            csr.values()[csr.pattern.entries(row)].iter().map(|&a| widen(a).norm() / pivot).sum();
        inverse[row] = narrow(pivot.recip().into());
        if !(pivot > 0.0 && sum.is_finite() && widen(inverse[row]).is_finite()) {
            return Err(error!(
                Singular,
                "{ROUTINE}: row {row} has {pivot:?} on the diagonal; expected finite values, and a \
                 positive one with a reciprocal there"
            )
            .with_index(&[row]));
        }
        bound = bound.max(sum);
    }
    let start =
        |(row, &pivot): (usize, &T)| narrow::<T>((start_sign(row) * widen(pivot).re.sqrt()).into());
    let start = device.upload(&collect(ROUTINE, diagonal.iter().enumerate().map(start))?)?;
    let a = narrowed::<T>(|stored| match stored == ElementType::of::<T>() {
        true => Matrix::new(&device, csr),
        false => Matrix::builder(csr).stored_as::<f32>().build(&device),
    })?;
    Smoother::new(
        &device,
        a,
        device.upload(&inverse)?,
        Some(RawView::of(&start.as_view())),
        bound,
        degree,
    )
}

/// A matrix for a preconditioner, which `build` stores in single precision if the values fit that.
pub fn narrowed<T: Scalar>(build: impl Fn(ElementType) -> Result<Matrix<T>>) -> Result<Matrix<T>> {
    let scalar = ElementType::of::<T>();
    match build(if scalar == scalar.real() { ElementType::F32 } else { ElementType::ComplexF32 }) {
        Err(cause) if cause.kind() == ErrorKind::InvalidArgument => build(scalar),
        outcome => outcome,
    }
}

/// A sign with no pattern from row to row.
pub fn start_sign(row: usize) -> f64 {
    let mixed = (row as u32).wrapping_mul(0x9e37_79b9);
    if (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 31 == 0 { 1.0 } else { -1.0 }
}

impl<T: Scalar> LinearOperator<T> for &Chebyshev<T> {
    fn shape(&self) -> [usize; 2] {
        self.0.a.shape()
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
        let routine = "Chebyshev::apply";
        self.0.call(routine, RawView::of(&x), &mut RawViewMut::of(&mut y), |b, x| {
            // SAFETY: `call` has checked and acquired both.
            unsafe { self.0.smooth(b, x, &mut self.0.scratch(routine)?.view_mut(), true) }
        })
    }
}

/// A matrix with the steps of its Chebyshev iteration.
#[derive(Debug)]
pub struct Smoother<T> {
    device: AnyDevice,
    a: Matrix<T>,
    inverse_diagonal: Array<T>,
    /// A bound on the eigenvalues of the Jacobi-scaled matrix, or an estimate with a margin.
    largest: f64,
    weights: Vec<f64>,
}

impl<T: Scalar> Smoother<T> {
    /// `start` has the root of each diagonal entry times its [`start_sign`], and `bound` is
    /// Gershgorin's for the scaled matrix. Without a start, that stands for the largest eigenvalue.
    pub fn new(
        device: &AnyDevice,
        a: Matrix<T>,
        inverse_diagonal: Array<T>,
        start: Option<&RawView>,
        bound: f64,
        degree: usize,
    ) -> Result<Self> {
        let view = inverse_diagonal.as_view();
        let (d, bound) = (RawView::of(&view), bound.max(1.0));
        let largest =
            start.map_or(Ok(bound), |start| largest_eigenvalue(device, &a, [d, start], bound))?;
        let weights =
            Vec::from_iter(roots(degree).into_iter().map(|root| (largest * root).recip()));
        Ok(Self { device: device.clone(), a, inverse_diagonal, largest, weights })
    }

    /// About the largest eigenvalue of the Jacobi-scaled matrix.
    pub fn largest_eigenvalue(&self) -> f64 {
        self.largest
    }

    /// The reciprocal of each diagonal entry.
    pub fn inverse_diagonal(&self) -> &Array<T> {
        &self.inverse_diagonal
    }

    /// The device of the matrix.
    pub fn device(&self) -> &AnyDevice {
        &self.device
    }

    /// The matrix.
    pub fn matrix(&self) -> &Matrix<T> {
        &self.a
    }

    /// A vector of its order, for one call.
    pub fn scratch(&self, routine: &str) -> Result<RawArray> {
        let (backend, shape) = (Backend::of(&self.device), &self.a.shape()[..1]);
        RawArray::new(routine, backend, ElementType::of::<T>(), shape, Purpose::Workspace)
    }

    /// Checks and acquires the user's `x` and `y`, and calls `run` with them or contiguous copies.
    pub fn call(
        &self,
        routine: &'static str,
        x: &RawView,
        y: &mut RawViewMut,
        run: impl FnOnce(&RawView, &mut RawViewMut) -> Result<()>,
    ) -> Result<()> {
        let shape = self.a.shape();
        let signature = Signature { routine, names: ["x", "y"], shape, reads_output: false };
        signature.call(Backend::of(&self.device), (x, y), [&shape[..1]; 2], run)
    }

    /// Moves `x` toward the solution of `A x = b`. If it `starts_at_zero`, `x` is not read.
    ///
    /// # Safety
    /// The vectors must be acquired and contiguous, with the order and the type of the matrix.
    pub unsafe fn smooth(
        &self,
        b: &RawView,
        x: &mut RawViewMut,
        scratch: &mut RawViewMut,
        starts_at_zero: bool,
    ) -> Result<()> {
        let (backend, d) = (Backend::of(&self.device), self.inverse_diagonal.as_view());
        for (step, &weight) in self.weights.iter().enumerate() {
            let (op, d) = (|kernel| FusedVectorOp::new(kernel).weighting(weight), RawView::of(&d));
            // SAFETY: the caller vouches for the vectors.
            unsafe {
                if step == 0 && starts_at_zero {
                    op(VectorKernel::ApplyJacobi).run(backend, None, &[x], &[b, d])?;
                } else {
                    multiply(&self.a, x.view(), T::zero(), scratch)?;
                    op(VectorKernel::Relax).run(backend, None, &[x], &[b, scratch.view(), d])?;
                }
            }
        }
        Ok(())
    }

    /// `r = b - A x`
    ///
    /// # Safety
    /// As for [`smooth`](Self::smooth).
    pub unsafe fn residual(&self, b: &RawView, x: &RawView, r: &mut RawViewMut) -> Result<()> {
        multiply(&self.a, x, T::zero(), r)?;
        let op = FusedVectorOp::new(VectorKernel::SubtractFrom);
        // SAFETY: the caller vouches for the vectors.
        unsafe { op.run(Backend::of(&self.device), None, &[r], &[b]) }
    }
}

/// `y = A x + beta y`, for vectors without their type.
pub fn multiply<T: Scalar>(a: &Matrix<T>, x: &RawView, beta: T, y: &mut RawViewMut) -> Result<()> {
    a.spmv(T::one(), &typed::<View<T>>(x), beta, &mut typed_mut::<ViewMut<T>>(y))
}

/// The roots for a largest eigenvalue of 1. Leja's order keeps the partial products small.
fn roots(degree: usize) -> Vec<f64> {
    let root = |k: usize| (PI * k as f64 / (2 * degree + 1) as f64).sin().powi(2);
    let mut roots = Vec::from_iter((1..=degree).rev().map(root));
    for next in 1..degree {
        let distance = |&at: &usize| {
            roots[..next].iter().map(|root| (root - roots[at]).abs().ln()).sum::<f64>()
        };
        let farthest = (next..degree).max_by(|a, b| distance(a).total_cmp(&distance(b)));
        roots.swap(next, farthest.expect("a root is left"));
    }
    roots
}
