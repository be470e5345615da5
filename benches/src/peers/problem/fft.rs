//! What an FFT peer is asked to plan.

use anyhow::{Result, ensure};

use crate::peers::Addresses;

/// A dense batch of row-major transforms.
#[derive(Clone, Debug)]
pub(crate) struct FftShape {
    /// The lengths of one signal.
    pub lengths: Vec<usize>,
    pub batch: usize,
}

impl FftShape {
    pub fn new(lengths: Vec<usize>, batch: usize) -> Result<Self> {
        ensure!((1..=3).contains(&lengths.len()), "the shape is {lengths:?}; expected 1 to 3 axes");
        ensure!(
            lengths.iter().try_fold(1i32, |points, &len| points.checked_mul(len as i32)).is_some(),
            "the shape is {lengths:?}; expected fewer than 2^31 points"
        );
        Ok(Self { lengths, batch })
    }

    /// The number of points in one signal.
    pub fn points(&self) -> usize {
        self.lengths.iter().product()
    }

    /// The shape of the array that holds the batch.
    pub fn batched(&self) -> Vec<usize> {
        [&[self.batch], &*self.lengths].concat()
    }

    /// The spectra of real signals of this shape.
    pub fn halved(&self) -> Self {
        let (mut half, last) = (self.clone(), self.lengths.len() - 1);
        half.lengths[last] = self.lengths[last] / 2 + 1;
        half
    }

    /// The lengths as C's `int`.
    pub(in crate::peers) fn dimensions(&self) -> Vec<i32> {
        self.lengths.iter().map(|&len| len as i32).collect()
    }
}

/// One call of an FFT library, unscaled. It goes from the first input to the output unless its name
/// says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transform {
    Forward,
    ForwardInPlace,
    InverseInPlace,
    RealToComplex,
    ComplexToReal,
    Dct2,
}

impl Transform {
    /// The shapes of the input and the output, for signals of `shape`.
    pub fn sides(self, shape: &FftShape) -> [FftShape; 2] {
        match self {
            Self::RealToComplex => [shape.clone(), shape.halved()],
            Self::ComplexToReal => [shape.halved(), shape.clone()],
            _ => [shape.clone(), shape.clone()],
        }
    }

    /// The address that it reads.
    pub(in crate::peers) fn source(self, on: Addresses) -> usize {
        if matches!(self, Self::ForwardInPlace | Self::InverseInPlace) {
            on.output
        } else {
            on.inputs[0]
        }
    }
}

/// A linear convolution of real values, where the taps lie wholly within the signal. The inputs are
/// the signal and the taps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FilterShape {
    pub len: usize,
    pub taps: usize,
}

impl FilterShape {
    pub fn outputs(self) -> usize {
        self.len + 1 - self.taps
    }
}
