//! The public generator Philox4x32-10. `plan/philox.rs` has its rounds.

use rand_core::SeedableRng;
use warpmath_device::Result;

use super::counter_based::{CounterBased, CounterSeed};
use super::saved::{Format, halves, whole};
use super::streams::stream_api;
use crate::plan::philox::{CounterState, block};

const SAVED: Format<4> = Format { routine: "Philox::from_bytes", tag: b"Philox4x32-10 v1" };

/// The counter-based generator Philox4x32-10 of Salmon, Moraes, Dror and Shaw. It is the fastest.
///
/// Its 32-bit words are those of `curand_init(seed, stream, position, ..)` in cuRAND's device API.
/// Each stream has 2^66 words, and the next stream follows on from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Philox(CounterBased<u64, 4>);

impl CounterSeed<4> for u64 {
    #[inline]
    fn block(state: &CounterState<Self>) -> [u32; 4] {
        block(state.counter(0), state.seed)
    }

    fn identity(self, stream: u64) -> impl AsRef<[u64]> {
        [self, stream]
    }
}

impl Philox {
    /// The generator at the start of stream 0.
    pub fn new(seed: u64) -> Self {
        Self(CounterBased::at(CounterState { seed, stream: 0, position: 0 }))
    }

    /// The whole state, in a form that every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let CounterState { seed, stream, position } = self.0.state();
        let [low, high] = halves(position);
        SAVED.write([seed, stream, low, high])
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [seed, stream, low, high] = SAVED.read(bytes)?;
        Ok(Self(CounterBased::at(CounterState { seed, stream, position: whole(low, high) })))
    }
}

stream_api!(Philox, CounterBased, "constant");

/// Both constructors call [`Philox::new`]. The bytes are a little-endian `u64`.
impl SeedableRng for Philox {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
