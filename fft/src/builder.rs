//! The options of a plan.

use std::marker::PhantomData;

use warpmath_device::IntoShape;

use crate::plan::Direction;

/// Which direction is scaled, for transforms of `n` points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse, by `1 / n`. NumPy's default.
    #[default]
    Backward,
    /// Both, by `1 / sqrt(n)`.
    Ortho,
    /// The forward transform, by `1 / n`.
    Forward,
    /// Neither, as in FFTW and cuFFT.
    Unscaled,
}

impl Norm {
    pub(crate) fn scale(self, direction: Direction, points: usize) -> f64 {
        match (self, direction) {
            (Self::Ortho, _) => (1.0 / points as f64).sqrt(),
            (Self::Backward, Direction::Inverse) | (Self::Forward, Direction::Forward) => {
                1.0 / points as f64
            }
            _ => 1.0,
        }
    }
}

/// Collects the options of a `Plan`. See [`Fft::builder`](crate::Fft::builder).
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder<Plan> {
    pub(crate) options: Options,
    plan: PhantomData<Plan>,
}

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub shape: Vec<usize>,
    pub axes: Vec<isize>,
    pub norm: Norm,
}

impl<Plan> Builder<Plan> {
    pub(crate) fn new(shape: impl IntoShape) -> Self {
        let shape = warpmath_device::backend::with_lengths(shape, <[usize]>::to_vec);
        Self {
            options: Options { shape, axes: vec![-1], norm: Norm::default() },
            plan: PhantomData,
        }
    }

    pub(crate) fn all_axes(mut self) -> Self {
        self.options.axes = (0..self.options.shape.len() as isize).collect();
        self
    }

    /// The axes to transform; negative ones count from the end. The default is `[-1]`.
    ///
    /// The other axes are the batch.
    pub fn axes(mut self, axes: &[isize]) -> Self {
        self.options.axes = axes.to_vec();
        self
    }

    /// How to scale the results. The default is [`Norm::Backward`].
    pub fn norm(mut self, norm: Norm) -> Self {
        self.options.norm = norm;
        self
    }
}
