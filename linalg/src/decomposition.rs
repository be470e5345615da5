//! The routines on dense matrices. They share the checks of their arguments, which are here.
//!
//! The Hermitian eigenproblem and the SVD share nearly all of their work too. A matrix is scaled, and
//! Householder reflections reduce it to a real tridiagonal or bidiagonal one. The implicit QR iteration then
//! makes that diagonal, and its rotations make the vectors. A large matrix takes divide and conquer instead.

mod blocked;
mod cpu;
mod cuda;
mod exponential;
mod problem;
mod schur;
mod tuning;

use smallvec::{SmallVec, smallvec};
use warpmath_device::{AnyDevice, Device, Result};
use warpmath_runtime::{
    Backend, ElementType, Purpose, RawArray, RawView, RawViewMut, common_shape, ensure, error,
};

use crate::scalar::epsilon;
use crate::status::check_statuses;
use problem::{LEFT, NUMBERS, Problem, RIGHT, Status, Structure};

/// What a call gives for each matrix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    Values,
    /// The values and their vectors.
    Vectors,
    /// The values, and a whole basis on each side.
    FullVectors,
    Rank,
    Condition,
    PseudoInverse,
    Exponential,
}

impl Goal {
    #[inline]
    fn needs_vectors(self) -> bool {
        matches!(self, Self::Vectors | Self::FullVectors | Self::PseudoInverse)
    }
}

/// The input of a routine, which the backend has acquired.
pub(crate) struct Call<'a> {
    routine: &'static str,
    dev: AnyDevice,
    structure: Structure,
    goal: Goal,
    a: &'a RawView<'a>,
    b: Option<&'a RawView<'a>>,
    /// The rows and the columns of each matrix.
    sizes: [usize; 2],
    /// The share of the largest singular value that the others must exceed to count.
    rtol: f64,
}

/// One of a routine's results.
struct Output {
    name: &'static str,
    operand: usize,
    element: ElementType,
    /// The lengths of its axes after those of the batch.
    sizes: SmallVec<[usize; 2]>,
}

impl<'a> Call<'a> {
    /// The SVD of `a`.
    pub fn general(
        routine: &'static str,
        dev: &impl Device,
        a: &'a RawView,
        goal: Goal,
    ) -> Result<Self> {
        Self::new(routine, dev.to_any(), Structure::General, a, goal)
    }

    /// The eigenproblem of `a`.
    pub fn hermitian(
        routine: &'static str,
        dev: &impl Device,
        a: &'a RawView,
        goal: Goal,
    ) -> Result<Self> {
        Self::new(routine, dev.to_any(), Structure::Hermitian, a, goal)
    }

    /// The eigenproblem or the exponential of any square `a`.
    pub fn square(
        routine: &'static str,
        dev: &impl Device,
        a: &'a RawView,
        goal: Goal,
    ) -> Result<Self> {
        Self::new(routine, dev.to_any(), Structure::Square, a, goal)
    }

    fn new(
        routine: &'static str,
        dev: AnyDevice,
        structure: Structure,
        a: &'a RawView,
        goal: Goal,
    ) -> Result<Self> {
        Backend::of(&dev).acquire_read(routine, "a", a)?;
        let shape = a.shape();
        let Some(&sizes @ [m, n]) = shape.last_chunk() else {
            return Err(error!(Shape, "{routine}: `a` has shape {shape:?}; expected matrices"));
        };
        ensure!(
            goal != Goal::Condition || m.min(n) > 0,
            Shape,
            "{routine}: `a` has shape {shape:?}; expected matrices that have entries"
        );
        ensure!(
            structure == Structure::General || m == n,
            Shape,
            "{routine}: `a` has shape {shape:?}; expected square matrices"
        );
        let rtol = m.max(n) as f64 * epsilon(a.element());
        Ok(Self { routine, dev, structure, goal, a, b: None, sizes, rtol })
    }

    /// The eigenproblem of `a` and a positive definite `b`.
    pub fn with_b(self, b: &'a RawView) -> Result<Self> {
        let Self { routine, sizes: [n, _], .. } = self;
        Backend::of(&self.dev).acquire_read(routine, "b", b)?;
        ensure!(
            b.shape().ends_with(&[n, n]),
            Shape,
            "{routine}: `b` has shape {:?}; expected matrices of {n} x {n}, as in `a`",
            b.shape()
        );
        Ok(Self { b: Some(b), ..self })
    }

    pub fn with_rtol(self, rtol: Option<f64>) -> Result<Self> {
        let (routine, rtol) = (self.routine, rtol.unwrap_or(self.rtol));
        ensure!(rtol >= 0.0, InvalidArgument, "{routine}: `rtol` is {rtol}; expected at least 0");
        Ok(Self { rtol, ..self })
    }

    /// Writes the `results`, which are in the order of the routine's arguments.
    pub fn run(&self, results: &[RawViewMut], status: &RawViewMut) -> Result<()> {
        let problem = Problem::new(self, results, status)?;
        match Backend::of(&self.dev) {
            _ if problem.batch.count() == 0 => Ok(()),
            Backend::Cpu(pool) if self.goal == Goal::Exponential => {
                exponential::compute(&self.dev, pool, &problem)
            }
            Backend::Cpu(pool) if self.structure == Structure::Square => {
                schur::decompose(&self.dev, pool, &problem)
            }
            Backend::Cpu(pool) => match cpu::Plan::new(pool, &problem)? {
                Some(plan) => cpu::decompose(pool, &problem, plan),
                None => blocked::decompose(&self.dev, pool, &problem),
            },
            Backend::Cuda(stream) => cuda::decompose(&self.dev, stream, &problem),
        }
    }

    /// Returns the results in new arrays, and waits. `N` must be their number.
    pub fn results<const N: usize>(&self) -> Result<[RawArray; N]> {
        Ok(self.run_and_wait()?.try_into().expect("the goal has so many results"))
    }

    fn run_and_wait(&self) -> Result<Vec<RawArray>> {
        let (routine, backend) = (self.routine, Backend::of(&self.dev));
        let batch = common_shape([self.a].into_iter().chain(self.b).map(batch_of));
        let allocate = |Output { element, sizes, .. }| {
            RawArray::new(
                routine,
                backend,
                element,
                &[&batch[..], &sizes].concat(),
                Purpose::Output,
            )
        };
        let mut results = self.outputs().into_iter().map(allocate).collect::<Result<Vec<_>>>()?;
        // The other results can be NaN, which tells of the failure and spares the rest of the batch.
        let least_failure =
            if self.goal == Goal::Rank { Status::NotFinite } else { Status::NotConverged };
        let refusal = |status, matrix: &str| match status {
            _ if status == Status::NotFinite as u32 => error!(
                InvalidArgument,
                "{routine}: {matrix} has NaN or infinity; expected finite entries"
            ),
            _ if status == Status::NotDefinite as u32 => error!(
                InvalidArgument,
                "{routine}: for {matrix}, `b` is not positive definite to working precision"
            ),
            _ if status == Status::OutOfRange as u32 => error!(
                InvalidArgument,
                "{routine}: the result for {matrix} is too large for {}",
                self.a.element()
            ),
            _ => error!(NotConverged, "{routine}: the QR iteration on {matrix} did not converge"),
        };
        check_statuses(
            routine,
            backend,
            ("matrix", &batch),
            least_failure as u32,
            |status| self.run(&Vec::from_iter(results.iter_mut().map(RawArray::view_mut)), status),
            refusal,
        )?;
        Ok(results)
    }

    /// The results, in the order of the routine's arguments.
    fn outputs(&self) -> SmallVec<[Output; 3]> {
        let ([m, n], element) = (self.sizes, self.a.element());
        let output = |name, operand, element, sizes: &[usize]| Output {
            name,
            operand,
            element,
            sizes: SmallVec::from_slice(sizes),
        };
        let values = |name| output(name, NUMBERS, element.real(), &[m.min(n)]);
        let [u, vh] = if m < n { [RIGHT, LEFT] } else { [LEFT, RIGHT] };
        let [u_columns, vh_rows] =
            if self.goal == Goal::FullVectors { [m, n] } else { [m.min(n); 2] };
        let complex = element.real().complex().expect("a scalar has a complex form");
        match (self.structure, self.goal) {
            (_, Goal::Exponential) => smallvec![output("exponential", LEFT, element, &[n, n])],
            (Structure::Square, Goal::Values) => {
                smallvec![output("values", NUMBERS, complex, &[n])]
            }
            (Structure::Square, _) => smallvec![
                output("values", NUMBERS, complex, &[n]),
                output("vectors", LEFT, complex, &[n, n]),
            ],
            (Structure::Hermitian, Goal::Values) => smallvec![values("values")],
            (Structure::Hermitian, _) => {
                smallvec![values("values"), output("vectors", LEFT, element, &[n, n])]
            }
            (_, Goal::Values) => smallvec![values("s")],
            (_, Goal::Vectors | Goal::FullVectors) => {
                smallvec![
                    output("u", u, element, &[m, u_columns]),
                    values("s"),
                    output("vh", vh, element, &[vh_rows, n]),
                ]
            }
            (_, Goal::Rank) => smallvec![output("rank", NUMBERS, ElementType::I64, &[])],
            (_, Goal::Condition) => smallvec![output("cond", NUMBERS, element.real(), &[])],
            (_, Goal::PseudoInverse) => smallvec![output("inverse", LEFT, element, &[n, m])],
        }
    }
}

/// The axes of some `matrices` before their last two.
fn batch_of<'a>(matrices: &'a RawView) -> &'a [usize] {
    &matrices.shape()[..matrices.shape().len() - 2]
}
