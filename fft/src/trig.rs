//! Plans for cosine and sine transforms.

use std::marker::PhantomData;

use warpmath_device::{
    AsView, AsViewMut, Complex, Device, Element, FloatElement, IntoShape, Result,
};
use warpmath_runtime::{RawView, RawViewMut};

use crate::builder::plan_methods;
use crate::plan::{Direction, Family};
use crate::transform::Transform;

/// A discrete cosine or sine transform, numbered and defined as in SciPy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trig {
    /// `y[k] = x[0] + (-1)^k x[n-1] + 2 Σ x[j] cos(π jk / (n-1))`, summed over the inner points.
    /// It needs two points or more.
    Dct1,
    /// `y[k] = 2 Σ x[j] cos(π (2j+1) k / 2n)`: "the" DCT.
    Dct2,
    /// `y[k] = x[0] + 2 Σ x[j] cos(π j (2k+1) / 2n)`, summed from 1.
    Dct3,
    /// `y[k] = 2 Σ x[j] cos(π (2j+1) (2k+1) / 4n)`.
    Dct4,
    /// `y[k] = 2 Σ x[j] sin(π (j+1) (k+1) / (n+1))`.
    Dst1,
    /// `y[k] = 2 Σ x[j] sin(π (2j+1) (k+1) / 2n)`.
    Dst2,
    /// `y[k] = (-1)^k x[n-1] + 2 Σ x[j] sin(π (j+1) (2k+1) / 2n)`, summed over the other points.
    Dst3,
    /// `y[k] = 2 Σ x[j] sin(π (2j+1) (2k+1) / 4n)`.
    Dst4,
}

impl Trig {
    /// The transform that computes this one in `direction`, up to a scale factor.
    pub(crate) fn in_direction(self, direction: Direction) -> Self {
        match (direction, self) {
            (Direction::Inverse, Self::Dct2) => Self::Dct3,
            (Direction::Inverse, Self::Dct3) => Self::Dct2,
            (Direction::Inverse, Self::Dst2) => Self::Dst3,
            (Direction::Inverse, Self::Dst3) => Self::Dst2,
            _ => self,
        }
    }

    pub(crate) fn is_sine(self) -> bool {
        matches!(self, Self::Dst1 | Self::Dst2 | Self::Dst3 | Self::Dst4)
    }

    /// The type of the transform, from 1 to 4.
    pub(crate) fn number(self) -> usize {
        self as usize % 4 + 1
    }
}

/// A plan for cosine or sine transforms. See [`Fft`](crate::Fft) for what all plans share.
///
/// A [`Norm`](crate::Norm) counts `2n` points, but `2(n-1)` for [`Trig::Dct1`] and `2(n+1)` for
/// [`Trig::Dst1`]. `Ortho` also weighs the end points so that the matrix is orthogonal.
///
/// ```
/// use warpmath_fft::device::Cpu;
/// use warpmath_fft::{Trig, TrigFft};
///
/// let mut data = [1.0; 4];
/// TrigFft::<f64>::last_axis(&Cpu::new(), Trig::Dct2, 4)?.forward_in_place(&mut data)?;
/// assert_eq!(data, [8.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), warpmath_fft::device::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TrigFft<T> {
    transform: Transform,
    element: PhantomData<T>,
}

impl<T: FloatElement> TrigFft<T>
where
    Complex<T>: Element,
{
    plan_methods!(Family::Trig(trig), T, trig: Trig);

    /// Writes the transform of `signal` to `spectrum`.
    pub fn forward(
        &self,
        signal: &(impl AsView<Elem = T> + ?Sized),
        spectrum: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (&signal.as_view(), &mut spectrum.as_view_mut());
        self.transform.run(Direction::Forward, RawView::of(from), &mut RawViewMut::of(to))
    }

    /// Writes the inverse transform of `spectrum` to `signal`.
    pub fn inverse(
        &self,
        spectrum: &(impl AsView<Elem = T> + ?Sized),
        signal: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (&spectrum.as_view(), &mut signal.as_view_mut());
        self.transform.run(Direction::Inverse, RawView::of(from), &mut RawViewMut::of(to))
    }

    /// Replaces `data` with its transform.
    pub fn forward_in_place(&self, data: &mut (impl AsViewMut<Elem = T> + ?Sized)) -> Result<()> {
        self.transform
            .run_in_place(Direction::Forward, &mut RawViewMut::of(&mut data.as_view_mut()))
    }

    /// Replaces `data` with its inverse transform.
    pub fn inverse_in_place(&self, data: &mut (impl AsViewMut<Elem = T> + ?Sized)) -> Result<()> {
        self.transform
            .run_in_place(Direction::Inverse, &mut RawViewMut::of(&mut data.as_view_mut()))
    }
}
