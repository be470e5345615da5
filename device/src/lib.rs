//! Devices, arrays and strided views for the warpmath libraries.
//!
//! A [`Device`] is the [`Cpu`] or a [`Cuda`] GPU. An [`Array`] lives on one of them, and a [`View`]
//! is any strided part of an array, a slice or an ndarray array.
//!
//! ```
//! use warpmath_device::ndarray::{array, s};
//! use warpmath_device::{AnyDevice, Device};
//!
//! let dev = AnyDevice::auto()?;
//! let matrix = dev.upload(&array![[1, 2, 3], [4, 5, 6]])?;
//! let mut column = dev.zeros(2)?;
//! dev.copy(&matrix.slice(s![..;-1, 1])?, &mut column)?;
//! assert_eq!(column.to_vec()?, [5, 2]);
//! # Ok::<(), warpmath_device::Error>(())
//! ```

mod any;
mod array;
mod as_view;
mod cpu;
mod cuda;
mod device;
mod event;
mod interop;
mod methods;
mod recording;
mod rounding;
mod shape;
mod view;

pub use any::AnyDevice;
pub use array::Array;
pub use as_view::{AsView, AsViewMut};
pub use cpu::Cpu;
pub use cuda::Cuda;
pub use device::{Device, DeviceInfo};
pub use event::Event;
pub use half::{self, bf16, f16};
pub use interop::{Foreign, Loan};
pub use ndarray;
pub use num_complex::{self, Complex, Complex32, Complex64};
pub use recording::Recording;
pub use rounding::Rounding;
pub use shape::{IntoShape, Slicing};
pub use view::{View, ViewMut};
#[doc(inline)]
pub use warpmath_runtime::{
    ConvertsTo, Element, Error, ErrorKind, FloatElement, GemmInput, Real, Result, Scalar,
    cuda::Waiting,
};

/// Generic code can call the methods of a bound's supertraits, but these give it no internals.
///
/// ```compile_fail,E0061
/// fn open(dev: &impl warpmath_device::Device) {
///     dev.backend();
/// }
/// ```
///
/// ```compile_fail,E0616
/// fn open<T: warpmath_device::Element>() {
///     T::TYPE.0;
/// }
/// ```
#[cfg(doctest)]
struct InternalsAreOutOfReach;
