//! What the two Philox generators share. A counter-based generator computes any block of its words
//! directly from the block's number, so it seeks in constant time.

use warpmath_device::Result;
use warpmath_runtime::{Backend, RawViewMut};

use super::fill_from;
use crate::plan::Mapping;
use crate::plan::philox::CounterState;
use crate::{cpu, cuda};

/// The seed of a counter-based generator that makes `N` words at a time.
pub(super) trait CounterSeed<const N: usize>: Copy {
    /// The block that includes the word at the position of `state`.
    fn block(state: &CounterState<Self>) -> [u32; N];

    /// The numbers of the saved state that come before the position.
    fn identity(self, stream: u64) -> impl AsRef<[u64]>;
}

#[derive(Clone, Debug, Eq)]
pub(super) struct CounterBased<Seed, const N: usize> {
    state: CounterState<Seed>,
    /// The block of the last single draw. It is a cache, and no part of the state.
    block: Option<[u32; N]>,
}

impl<Seed: PartialEq, const N: usize> PartialEq for CounterBased<Seed, N> {
    fn eq(&self, other: &Self) -> bool {
        self.state == other.state
    }
}

impl<Seed: CounterSeed<N>, const N: usize> CounterBased<Seed, N> {
    pub fn at(state: CounterState<Seed>) -> Self {
        Self { state, block: None }
    }

    pub fn state(&self) -> CounterState<Seed> {
        self.state
    }

    pub fn seek(&mut self, position: u128) {
        *self = Self::at(CounterState { position, ..self.state });
    }

    pub fn fill(&mut self, backend: Backend, mapping: Mapping, out: &mut RawViewMut) -> Result<()>
    where
        CounterState<Seed>: cpu::WordSource + cuda::WordSource,
    {
        let CounterState { seed, stream, position } = self.state;
        let identity = seed.identity(stream);
        let words = fill_from(&self.state, (identity.as_ref(), position), backend, mapping, out)?;
        self.seek(position.wrapping_add(words));
        Ok(())
    }

    #[inline]
    pub fn next_word(&mut self) -> u32 {
        let state = &mut self.state;
        let word = cached_word(&mut self.block, state.position, || Seed::block(state));
        state.position = state.position.wrapping_add(1);
        word
    }
}

/// The word at `position`, which must follow that of the last call with this `cache`.
#[inline]
fn cached_word<const N: usize>(
    cache: &mut Option<[u32; N]>,
    position: u128,
    block: impl FnOnce() -> [u32; N],
) -> u32 {
    let index = position as usize % N;
    match cache {
        Some(words) if index > 0 => words[index],
        _ => cache.insert(block())[index],
    }
}

/// Gives a public wrapper of [`CounterBased`] the methods and traits that do not involve its seed.
macro_rules! counter_based_api {
    ($generator:ty) => {
        const _: () = {
            use warpmath_device::{AsViewMut, Device, Element, Result};
            use warpmath_runtime::{Backend, RawViewMut};
            use $crate::plan::Mapping;

            impl $generator {
                /// Moves to another stream, and keeps the seed and the position.
                #[must_use]
                pub fn with_stream(self, stream: u64) -> Self {
                    Self(CounterBased::at(CounterState { stream, ..self.0.state() }))
                }

                /// The number of the next 32-bit word in the stream.
                pub fn position(&self) -> u128 {
                    self.0.state().position
                }

                /// Moves to word number `position`, in constant time.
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
pub(super) use counter_based_api;
