//! Keeps generic host code out of the user's crate.
//!
//! A generic function is compiled by whoever instantiates it, with their settings, which are often
//! those of a debug build. So public generic functions only look up an instance that was made here.

/// The instance of a generic function for the scalar type `T`, compiled inside the calling crate.
///
/// `precompiled!(T => sort::<T>, fn(&mut [T]))(values)` has the effect of `sort(values)`.
#[doc(hidden)]
#[macro_export]
macro_rules! __precompiled {
    ($T:ident => $function:expr, $signature:ty) => {{
        // A nested function does not inherit generic parameters, so it is compiled once.
        #[inline(never)]
        fn instance(element: warpmath_runtime::ElementType) -> &'static dyn std::any::Any {
            warpmath_runtime::for_scalar!(element, $T => {
                const INSTANCE: $signature = $function;
                &INSTANCE
            })
        }
        let instance = instance(warpmath_runtime::ElementType::of::<$T>());
        *instance.downcast_ref::<$signature>().expect("each scalar type has an instance")
    }};
}
pub(crate) use crate::__precompiled as precompiled;
