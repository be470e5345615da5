//! Raw views, allocation and the CUDA runtime of warpmath. Internal: it has no stable API.

mod any;
mod array;
mod as_view;
mod backend;
mod copy;
mod cpu;
pub mod cuda;
mod device;
mod element;
mod error;
mod event;
mod layout;
pub mod memory;
mod nest;
mod raw;
mod shape;
mod view;

pub use any::AnyDevice;
pub use array::Array;
pub use as_view::{AsView, AsViewMut};
pub use backend::*;
pub use cpu::Cpu;
pub use cuda::{Cuda, Foreign, Loan, Waiting};
pub use device::{Device, DeviceInfo};
pub use element::{ConvertsTo, Element, FloatElement, GemmInput, Real, Rounding, Scalar};
pub use error::{Error, ErrorExt, ErrorKind, Result, error_kind};
pub use event::Event;
pub use half::{self, bf16, f16};
pub use ndarray;
pub use num_complex::{self, Complex, Complex32, Complex64};
pub use shape::{IntoShape, Slicing};
pub use view::{View, ViewMut};
