//! The public generator XORWOW. `plan/xorwow.rs` has its steps and jumps.

use rand_core::SeedableRng;
use warpmath_device::Result;

use super::saved::{Format, halves, whole};
use super::sequential::{Sequential, SequentialSeed};
use super::streams::stream_api;
use crate::plan::philox::CounterState;
use crate::plan::xorwow::{SUBSEQUENCE_BITS, XorwowState};

const SAVED: Format<4> = Format { routine: "Xorwow::from_bytes", tag: b"XORWOW        v1" };

/// Marsaglia's XORWOW, with the words of cuRAND's default device generator.
///
/// A stream is one of cuRAND's subsequences: it has 2^67 words, and the next stream follows on from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Xorwow(Sequential<Seed>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Seed(u64);

impl SequentialSeed for Seed {
    type State = XorwowState;

    fn start(self, stream: u64) -> XorwowState {
        XorwowState::seeded(self.0).skipped(stream.into(), SUBSEQUENCE_BITS)
    }

    fn skipped(state: XorwowState, words: u128) -> XorwowState {
        state.skipped(words, 0)
    }

    #[inline]
    fn next_word(state: &mut XorwowState) -> u32 {
        state.step()
    }

    fn identity(self, stream: u64) -> impl AsRef<[u64]> {
        [self.0, stream]
    }
}

impl Xorwow {
    /// The generator of `curand_init(seed, 0, 0, &state)`.
    pub fn new(seed: u64) -> Self {
        Self(Sequential::at(CounterState { seed: Seed(seed), stream: 0, position: 0 }))
    }

    /// The whole state, in a form that every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let CounterState { seed: Seed(seed), stream, position } = self.0.state();
        let [low, high] = halves(position);
        SAVED.write([seed, stream, low, high])
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [seed, stream, low, high] = SAVED.read(bytes)?;
        Ok(Self(Sequential::at(CounterState {
            seed: Seed(seed),
            stream,
            position: whole(low, high),
        })))
    }
}

stream_api!(Xorwow, Sequential, "logarithmic");

/// Both constructors call [`Xorwow::new`]. The bytes are a little-endian `u64`.
impl SeedableRng for Xorwow {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
