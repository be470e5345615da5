//! The transform that the caller asked for, once its shape and axes are checked.

use warpmath_device::Result;
use warpmath_runtime::{ElementType, Layout, ensure};

use crate::plan::axes::resolve;
use crate::{Norm, Trig};

/// The longest axis. It is longer than any memory, and short enough to factorise quickly.
const MAX_LEN: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Family {
    /// The Fourier transform of a complex or a real signal.
    Fourier,
    Trig(Trig),
    Convolution,
}

/// Everything that a plan depends on, except its device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    pub family: Family,
    /// The element type of the signal.
    pub element: ElementType,
    /// The shape of the signal.
    pub shape: Vec<usize>,
    /// The transformed axes, in the caller's order.
    pub axes: Vec<usize>,
    pub norm: Norm,
}

impl Problem {
    pub fn new(
        family: Family,
        element: ElementType,
        shape: &[usize],
        given_axes: &[isize],
        norm: Norm,
    ) -> Result<Self> {
        Layout::contiguous("fft", shape)?;
        let axes = resolve("fft", given_axes, shape)?;
        ensure!(
            !axes.is_empty(),
            InvalidArgument,
            "fft: there is no axis to transform; expected at least one"
        );
        let least = if family == Family::Trig(Trig::Dct1) { 2 } else { 1 };
        for &axis in &axes {
            let len = shape[axis];
            ensure!(
                len >= least,
                InvalidArgument,
                "fft: axis {axis} of shape {shape:?} has length {len}; expected at least {least}"
            );
            ensure!(
                len as u64 <= MAX_LEN,
                TooLarge,
                "fft: axis {axis} of shape {shape:?} has length {len}; expected at most 2^40"
            );
        }
        Ok(Self { family, element, shape: shape.to_vec(), axes, norm })
    }

    /// The axis of a real signal whose spectrum is kept only as far as its middle.
    pub fn halved_axis(&self) -> Option<usize> {
        let halves = self.element == self.element.real() && !matches!(self.family, Family::Trig(_));
        self.axes.last().copied().filter(|_| halves)
    }

    pub fn spectrum_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if let Some(axis) = self.halved_axis() {
            shape[axis] = shape[axis] / 2 + 1;
        }
        shape
    }

    pub fn spectrum_element(&self) -> ElementType {
        self.halved_axis().and_then(|_| self.element.complex()).unwrap_or(self.element)
    }

    /// The type of the spectrum while it is being worked on.
    pub fn working_element(&self) -> ElementType {
        self.spectrum_element().widened()
    }
}
