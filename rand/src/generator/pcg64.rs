//! The public generator PCG64. `plan/pcg64.rs` has its steps and jumps.

use rand_core::SeedableRng;
use warpmath_device::Result;
use warpmath_runtime::ensure;

use super::saved::{Format, halves, whole};
use super::sequential::{Sequential, SequentialSeed};
use super::streams::stream_api;
use crate::plan::pcg64::{Jump, Pcg64State, STREAM_STEPS};
use crate::plan::philox::CounterState;
use crate::plan::seed_sequence;

const SAVED: Format<7> = Format { routine: "Pcg64::from_bytes", tag: b"PCG64         v1" };

/// O'Neill's PCG64, with the bits and the uniform values of NumPy's `default_rng(seed)`.
///
/// Each 64-bit output counts as two words, the low one first. Stream `n` is NumPy's `jumped(n)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pcg64(Sequential<Pcg64State>);

impl SequentialSeed for Pcg64State {
    type State = Self;

    fn start(self, stream: u64) -> Self {
        self.advanced(STREAM_STEPS.wrapping_mul(stream.into()))
    }

    fn skipped(state: Self, words: u128) -> Self {
        state.skipped(words)
    }

    #[inline]
    fn next_word(state: &mut Self) -> u32 {
        state.next_word()
    }

    fn identity(self, stream: u64) -> impl AsRef<[u64]> {
        let [[a, b], [c, d]] = [self.state, self.increment].map(halves);
        [a, b, c, d, stream]
    }
}

impl Pcg64 {
    /// NumPy's `default_rng(seed)`.
    pub fn new(seed: u64) -> Self {
        let [a, b, c, d] = seed_sequence(seed);
        let increment = whole(d, c) << 1 | 1;
        Self::at(Jump::STEP.apply(increment.wrapping_add(whole(b, a)), increment), increment, 0, 0)
    }

    /// The generator with NumPy's `state` and `inc`, such as one that `spawn` made. The increment must be odd.
    pub fn from_state(state: u128, increment: u128) -> Result<Self> {
        check_increment("Pcg64::from_state", increment)?;
        Ok(Self::at(state, increment, 0, 0))
    }

    fn at(state: u128, increment: u128, stream: u64, position: u128) -> Self {
        let seed = Pcg64State { state, increment, is_halfway: false };
        Self(Sequential::at(CounterState { seed, stream, position }))
    }

    /// The whole state, in a form that every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let CounterState { seed, stream, position } = self.0.state();
        let [[a, b], [c, d], [low, high]] = [seed.state, seed.increment, position].map(halves);
        SAVED.write([a, b, c, d, stream, low, high])
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [a, b, c, d, stream, low, high] = SAVED.read(bytes)?;
        check_increment(SAVED.routine, whole(c, d))?;
        Ok(Self::at(whole(a, b), whole(c, d), stream, whole(low, high)))
    }
}

fn check_increment(routine: &str, increment: u128) -> Result<()> {
    ensure!(
        increment % 2 == 1,
        InvalidArgument,
        "{routine}: the increment is {increment}; expected an odd number"
    );
    Ok(())
}

stream_api!(Pcg64, Sequential, "logarithmic");

/// Both constructors call [`Pcg64::new`]. The bytes are a little-endian `u64`.
impl SeedableRng for Pcg64 {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
