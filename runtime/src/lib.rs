//! Raw views, allocation and the CUDA runtime of warpmath. Internal: it has no stable API.
//!
//! A library's public function turns its arguments into [`RawView`]s and its device into a
//! [`Backend`]. All that follows is then compiled once, inside the library.
//!
//! The few public names that this crate needs are defined here, and `warpmath-device` exports them:
//! [`Error`], the element traits and [`cuda::Waiting`].

mod backend;
pub mod communicator;
mod copy;
pub mod cuda;
mod element;
mod element_type;
mod error;
pub mod file;
mod layout;
mod loop_nest;
pub mod memory;
mod raw;
mod typed;

pub use crate::{__ensure as ensure, __error as error, __for_scalar as for_scalar};
pub use backend::{Backend, host_vec};
pub use copy::copy_to_host;
pub use element::{
    ConvertsTo, Element, FloatElement, GemmInput, Mixes, Real, Scalar, narrow, widen,
};
pub use element_type::ElementType;
pub use error::{Error, ErrorExt, ErrorKind, Result, error_kind};
pub use layout::{Layout, MAX_RANK, broadcasts_to, common_shape, resolve_axes};
pub use loop_nest::{FROM, Loop, LoopNest, Loops, Run, TO};
pub use num_complex::{Complex32, Complex64};
pub use raw::{Purpose, RawArray, RawView, RawViewMut};
pub use typed::{
    HasBackend, IntoTyped, Lengths, Token, TypedView, TypedViewMut, typed, typed_mut, with_lengths,
};
