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
