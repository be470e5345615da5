//! The options of a plan, and the methods that all plans have.

use warpmath_device::{Device, IntoShape, Result};
use warpmath_runtime::{ElementType, with_lengths};

use crate::plan::{Direction, Family, Problem, axes};
use crate::transform::Transform;

/// Which direction is scaled, for transforms of `n` points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse is scaled by `1 / n`. This is NumPy's default.
    #[default]
    Backward,
    /// Both directions are scaled by `1 / sqrt(n)`.
    Ortho,
    /// The forward transform is scaled by `1 / n`.
    Forward,
    /// Neither direction is scaled, as in FFTW and cuFFT.
    Unscaled,
}

impl Norm {
    pub(crate) fn scale(self, direction: Direction, points: f64) -> f64 {
        match (self, direction) {
            (Self::Ortho, _) => (1.0 / points).sqrt(),
            (Self::Backward, Direction::Inverse) | (Self::Forward, Direction::Forward) => {
                1.0 / points
            }
            _ => 1.0,
        }
    }
}

/// Collects the options of a `Plan`. See [`Fft::builder`](crate::Fft::builder).
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder<Plan> {
    family: Family,
    element: ElementType,
    shape: Vec<usize>,
    axes: Vec<isize>,
    norm: Norm,
    wrap: fn(Transform) -> Plan,
}

impl<Plan> Builder<Plan> {
    pub(crate) fn new(
        family: Family,
        element: ElementType,
        shape: impl IntoShape,
        wrap: fn(Transform) -> Plan,
    ) -> Self {
        let shape = with_lengths(shape, <[usize]>::to_vec);
        Self { family, element, shape, axes: vec![-1], norm: Norm::default(), wrap }
    }

    pub(crate) fn all_axes(self) -> Self {
        Self { axes: axes::all(&self.shape), ..self }
    }

    /// The axes to transform; negative ones count from the end. The default is `[-1]`.
    ///
    /// The other axes are the batch. A real transform halves the last one listed.
    pub fn axes(self, axes: &[isize]) -> Self {
        Self { axes: axes.to_vec(), ..self }
    }

    /// How to scale the results. The default is [`Norm::Backward`].
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    /// Makes the plan. On a GPU this compiles its kernels, unless they are cached.
    pub fn build(self, dev: &impl Device) -> Result<Plan> {
        let problem = Problem::new(self.family, self.element, &self.shape, &self.axes, self.norm)?;
        Transform::new(dev.to_any(), problem).map(self.wrap)
    }
}

/// Declares the methods that all plans have. Its constructors take `$option`s before the shape.
macro_rules! plan_methods {
    ($family:expr, $signal:ty $(, $option:ident: $type:ty)*) => {
        fn wrap(transform: $crate::transform::Transform) -> Self {
            Self { transform, element: std::marker::PhantomData }
        }

        /// Transforms along the last axis; the others are the batch.
        pub fn last_axis(
            dev: &impl Device,
            $($option: $type,)*
            signal_shape: impl IntoShape,
        ) -> Result<Self> {
            Self::builder($($option,)* signal_shape).build(dev)
        }

        /// Transforms along every axis.
        pub fn all_axes(
            dev: &impl Device,
            $($option: $type,)*
            signal_shape: impl IntoShape,
        ) -> Result<Self> {
            Self::builder($($option,)* signal_shape).all_axes().build(dev)
        }

        /// Starts a plan with a choice of axes and scaling.
        pub fn builder($($option: $type,)* signal_shape: impl IntoShape) -> $crate::Builder<Self> {
            let element = warpmath_runtime::ElementType::of::<$signal>();
            $crate::Builder::new($family, element, signal_shape, Self::wrap)
        }

        /// Returns this plan on another stream of its device. A plan runs on the stream that it was
        /// built with.
        pub fn on(&self, stream: &impl Device) -> Result<Self> {
            self.transform.on(stream.to_any()).map(Self::wrap)
        }

        /// The shape of the spectrum.
        pub fn spectrum_shape(&self) -> &[usize] {
            self.transform.spectrum_shape()
        }

        /// How the plan works, for people to read: a line for each step, or on a GPU for each
        /// kernel. The wording may change.
        pub fn recipe(&self) -> String {
            self.transform.recipe()
        }

        /// The most memory that a call on contiguous arrays borrows from its device's pool.
        pub fn workspace_bytes(&self) -> usize {
            self.transform.workspace_bytes()
        }
    };
}
pub(crate) use plan_methods;
