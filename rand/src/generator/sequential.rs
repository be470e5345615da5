//! What XORWOW and PCG64 share. A sequential generator steps from one state to the next, and seeks by jumps.

use std::fmt::Debug;

use warpmath_device::Result;
use warpmath_runtime::{Backend, RawViewMut, ensure};

use super::fill_from;
use crate::plan::Mapping;
use crate::plan::philox::CounterState;
use crate::{cpu, cuda};

/// The seed of a sequential generator.
pub(super) trait SequentialSeed: Copy {
    type State: cpu::WordSource + cuda::WordSource + Debug;

    /// The state at the start of `stream`.
    fn start(self, stream: u64) -> Self::State;

    fn skipped(state: Self::State, words: u128) -> Self::State;

    fn next_word(state: &mut Self::State) -> u32;

    /// The numbers of the saved state that come before the position.
    fn identity(self, stream: u64) -> impl AsRef<[u64]>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Sequential<Seed: SequentialSeed> {
    place: CounterState<Seed>,
    current: Seed::State,
}

impl<Seed: SequentialSeed> Sequential<Seed> {
    pub fn at(place: CounterState<Seed>) -> Self {
        Self { place, current: Seed::skipped(place.seed.start(place.stream), place.position) }
    }

    pub fn state(&self) -> CounterState<Seed> {
        self.place
    }

    pub fn seek(&mut self, position: u128) {
        *self = Self::at(CounterState { position, ..self.place });
    }

    pub fn fill(&mut self, backend: Backend, mapping: Mapping, out: &mut RawViewMut) -> Result<()> {
        let CounterState { seed, stream, position } = self.place;
        let words = out.layout().count() as u128 * mapping.words_per_value(out.element()) as u128;
        ensure!(
            position.checked_add(words).is_some(),
            TooLarge,
            "fill: `out` takes {words} words from position {position}; expected to stay below 2^128"
        );
        fill_from(
            &self.current,
            (seed.identity(stream).as_ref(), position),
            backend,
            mapping,
            out,
        )?;
        (self.place.position, self.current) =
            (position + words, Seed::skipped(self.current, words));
        Ok(())
    }

    #[inline]
    pub fn next_word(&mut self) -> u32 {
        let word = Seed::next_word(&mut self.current);
        match self.place.position.checked_add(1) {
            Some(next) => self.place.position = next,
            None => self.seek(0),
        }
        word
    }
}
