//! The public interface of the generators whose place is a seed, a stream and a position.

/// Gives a public wrapper of `CounterBased` or `Sequential` the methods and traits that do not involve its seed.
macro_rules! stream_api {
    ($generator:ty, $core:ident, $seek_time:literal) => {
        const _: () = {
            use warpmath_device::{AsViewMut, Device, Element, Result};
            use warpmath_runtime::{Backend, RawViewMut};
            use $crate::plan::Mapping;

            impl $generator {
                /// Moves to another stream, and keeps the seed and the position.
                #[must_use]
                pub fn with_stream(self, stream: u64) -> Self {
                    Self($core::at(CounterState { stream, ..self.0.state() }))
                }

                /// The number of the next 32-bit word in the stream.
                pub fn position(&self) -> u128 {
                    self.0.state().position
                }

                #[doc = concat!("Moves to word number `position`, in ", $seek_time, " time.")]
                pub fn seek(&mut self, position: u128) {
                    self.0.seek(position);
                }

                /// Fills `out` in row-major order of its shape, whatever its strides, and moves
                /// past the words used. An error leaves the position as it was.
                pub fn fill<T: Element>(
                    &mut self,
                    dev: &impl Device,
                    from: &impl $crate::Distribution<T>,
                    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
                ) -> Result<()> {
                    let mut out = out.as_view_mut();
                    self.fill_raw(Backend::of(dev), from.mapping(), &mut RawViewMut::of(&mut out))
                }

                /// Has no type parameters, so that the kernels are compiled in this crate.
                fn fill_raw(
                    &mut self,
                    backend: Backend,
                    mapping: Mapping,
                    out: &mut RawViewMut,
                ) -> Result<()> {
                    self.0.fill(backend, mapping, out)
                }

                #[inline]
                fn next_word(&mut self) -> u32 {
                    self.0.next_word()
                }
            }
        };

        $crate::generator::words_as_rng!($generator);
    };
}
pub(super) use stream_api;
