//! The interface of FFTW 3, as its manual describes it, in one precision.
//!
//! Each exported function asks of its pointers what that manual does, which makes it sound.

#[cfg(not(feature = "single"))]
type Real = f64;
#[cfg(feature = "single")]
type Real = f32;

/// Exports each function under its name with the prefix of the precision.
macro_rules! export {
    ($($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$meta])*
        #[cfg_attr(not(feature = "single"), unsafe(export_name = concat!("fftw_", stringify!($name))))]
        #[cfg_attr(feature = "single", unsafe(export_name = concat!("fftwf_", stringify!($name))))]
        #[allow(unsafe_op_in_unsafe_fn, reason = "the crate's docs give the one reason for all")]
        unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? $body
    )*};
}

mod guru;
mod memory;
mod plan;
mod planners;
mod plans;
mod problem;
mod real_to_real;
mod threads;
mod wisdom;
