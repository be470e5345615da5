//! Plans for 3-D transforms of data that is spread over ranks, in a slab or a pencil decomposition.

mod block;
mod builder;
mod call;
mod pipeline;
mod plan;
mod redistribute;
mod route;
mod stages;

use std::fmt;
use std::ops::Range;

use mpi::traits::Communicator;
use warpmath_device::{AsView, AsViewMut, Complex, Device, Real, Result};
use warpmath_fft::{Fft, RealFft};

pub use builder::FftBuilder;
use pipeline::Pipeline;

/// A plan for complex 3-D transforms, of which each rank holds a block.
///
/// The conventions are those of [`Fft`]. The local arrays may have any strides.
pub struct DistributedFft<T: Real>(Pipeline<T, Fft<T>>);

/// Like [`DistributedFft`], but for real signals. The spectrum keeps `n / 2 + 1` points of the last
/// axis.
pub struct DistributedRealFft<T: Real>(Pipeline<T, RealFft<T>>);

macro_rules! plans {
    ($($plan:ident of $signal:ty),*) => {$(
        impl<T: Real> $plan<T> {
            /// A plan in slabs for a signal of `shape` in all. Both the signal and the spectrum
            /// are split along their first axis.
            pub fn new(
                comm: &impl Communicator,
                dev: &impl Device,
                shape: [usize; 3],
            ) -> Result<Self> {
                Self::builder(shape).build(comm, dev)
            }

            /// Starts a plan with a choice of decomposition, order and scaling.
            pub fn builder(shape: [usize; 3]) -> FftBuilder<Self> {
                FftBuilder::new(shape, |comm, dev, options| {
                    Pipeline::new(comm, dev, options).map(Self)
                })
            }

            /// The indices of the whole signal that this rank holds. It may be empty.
            pub fn signal_block(&self) -> [Range<usize>; 3] {
                self.0.plan.signal.0.clone()
            }

            /// The indices of the whole spectrum that this rank holds. If the spectrum is
            /// transposed, the first two ranges are swapped as its axes are.
            pub fn spectrum_block(&self) -> [Range<usize>; 3] {
                self.0.plan.spectrum.0.clone()
            }

            /// The shape of this rank's array for the signal.
            pub fn signal_shape(&self) -> [usize; 3] {
                self.0.plan.signal.shape()
            }

            /// The shape of this rank's array for the spectrum.
            pub fn spectrum_shape(&self) -> [usize; 3] {
                self.0.plan.spectrum.shape()
            }

            /// The memory that the plan holds on this rank, pinned memory included, and the most
            /// that a call borrows besides. Its tables, of a few lines, are not counted.
            pub fn workspace_bytes(&self) -> usize {
                self.0.workspace_bytes()
            }

            /// Writes the transform of `signal` to `spectrum`.
            pub fn forward(
                &self,
                signal: &(impl AsView<Elem = $signal> + ?Sized),
                spectrum: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
            ) -> Result<()> {
                self.0.forward(signal.as_view(), spectrum.as_view_mut())
            }

            /// Writes the inverse transform of `spectrum` to `signal`.
            pub fn inverse(
                &self,
                spectrum: &(impl AsView<Elem = Complex<T>> + ?Sized),
                signal: &mut (impl AsViewMut<Elem = $signal> + ?Sized),
            ) -> Result<()> {
                self.0.inverse(spectrum.as_view(), signal.as_view_mut())
            }
        }

        impl<T: Real> fmt::Debug for $plan<T> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.debug_struct(stringify!($plan))
                    .field("signal_block", &self.signal_block())
                    .field("spectrum_block", &self.spectrum_block())
                    .finish_non_exhaustive()
            }
        }
    )*};
}
plans!(DistributedFft of Complex<T>, DistributedRealFft of T);

impl<T: Real> DistributedFft<T> {
    /// Replaces `data` with its transform. The plan must not be transposed.
    pub fn forward_in_place(
        &self,
        data: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        self.0.forward_in_place(data.as_view_mut())
    }

    /// Replaces `data` with its inverse transform. The plan must not be transposed.
    pub fn inverse_in_place(
        &self,
        data: &mut (impl AsViewMut<Elem = Complex<T>> + ?Sized),
    ) -> Result<()> {
        self.0.inverse_in_place(data.as_view_mut())
    }
}
