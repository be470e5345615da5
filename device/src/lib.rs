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

#[doc(inline)]
pub use warpmath_runtime::{
    AnyDevice, Array, AsView, AsViewMut, Complex, Complex32, Complex64, ConvertsTo, Cpu, Cuda,
    Device, DeviceInfo, Element, Error, ErrorKind, Event, FloatElement, Foreign, GemmInput,
    IntoShape, Loan, Real, Result, Rounding, Scalar, Slicing, View, ViewMut, Waiting, bf16, f16,
    half, ndarray, num_complex,
};
