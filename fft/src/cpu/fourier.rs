//! Chooses the kind of Fourier transform behind an axis: complex, real or folded. A cosine or sine
//! transform has one of these inside it.

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float};

use super::algorithms::complex::{ComplexTransform, Footprint};
use super::algorithms::folded::Folded;
use super::algorithms::real::RealTransform;
use super::job::{Job, Scaling};
use crate::plan::cpu::{CpuModel, Recipe};
use crate::plan::{Axis, AxisKind, Direction, Folding};

#[allow(clippy::large_enum_variant, reason = "a box would add a load to every short call")]
pub(crate) enum Fourier<T> {
    Unfolded(Unfolded<T>),
    /// A long real transform, which reads and writes its line in runs of points.
    Folded(Box<Folded<T>>),
}

/// A transform that takes whole lines, as a [`Job`].
pub(crate) enum Unfolded<T> {
    Complex(ComplexTransform<T>),
    Real(RealTransform<T>),
}

impl<T: Float> Fourier<T> {
    pub fn new(model: CpuModel, axis: &Axis) -> Result<(Self, Recipe)> {
        let len = axis.complex_len();
        let recipe = match axis.kind {
            AxisKind::Complex if axis.stride > 1 => {
                model.recipe_across(len, axis.stride, axis.lines)
            }
            _ => model.recipe(len, axis.lines),
        };
        if let Some((folding, real_len)) = Folding::of(axis) {
            let unpacked =
                if real_len == len { recipe.clone() } else { model.recipe(real_len, axis.lines) };
            if let Recipe::FourStep(phases) = &unpacked {
                return Ok((Self::Folded(Box::new(Folded::new(phases, folding)?)), unpacked));
            }
        }
        let unfolded = match axis.real_len() {
            Some(len) => Unfolded::Real(RealTransform::new(len, &recipe)?),
            None => Unfolded::Complex(ComplexTransform::new(&recipe)?),
        };
        Ok((Self::Unfolded(unfolded), recipe))
    }

    /// True if each line has a SIMD lane of its own.
    pub fn is_batched(&self) -> bool {
        match self {
            Self::Unfolded(
                Unfolded::Complex(complex) | Unfolded::Real(RealTransform { complex, .. }),
            ) => complex.is_batched(),
            Self::Folded(_) => false,
        }
    }

    pub fn footprint(&self, direction: Direction, in_place: bool, count: usize) -> Footprint {
        match self {
            Self::Unfolded(Unfolded::Complex(complex)) => complex.footprint(in_place, count),
            Self::Unfolded(Unfolded::Real(real)) => real.footprint(direction, in_place, count),
            Self::Folded(folded) => folded.footprint(),
        }
    }
}

impl<T: Float> Unfolded<T> {
    /// Runs the job in `direction` and with `scale`, which replace its own scaling.
    ///
    /// # Safety
    /// The job must be made for this transform. Its lines must be dense, unless the transform is
    /// complex and batched.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        direction: Direction,
        scale: f64,
    ) -> Result<(), Error> {
        // SAFETY: the job is made for the transform in `self`, with strides that it takes.
        unsafe {
            match self {
                Self::Complex(complex) => {
                    complex.run(executor, &job.with_scaling(Scaling::new(direction, scale)))
                }
                Self::Real(real) => real.run(executor, job, direction, scale),
            }
        }
    }
}
