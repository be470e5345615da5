//! The public generator Philox4x64-10. `plan/philox.rs` has its rounds.

use rand_core::SeedableRng;
use warpmath_device::Result;

use super::counter_based::{CounterBased, CounterSeed};
use super::saved::{Format, halves, whole};
use super::streams::stream_api;
use crate::plan::philox::{CounterState, Philox4x64Seed};
use crate::plan::seed_sequence;

const SAVED: Format<9> = Format { routine: "Philox4x64::from_bytes", tag: b"Philox4x64-10 v1" };

/// Philox4x64-10, with the bits and the uniform values of NumPy's `Generator(Philox(seed))`.
///
/// Each 64-bit output counts as two words, the low one first. Stream `n` is NumPy's `jumped(n)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Philox4x64(CounterBased<Philox4x64Seed, 8>);

impl CounterSeed<8> for Philox4x64Seed {
    #[inline]
    fn block(state: &CounterState<Self>) -> [u32; 8] {
        bytemuck::cast(state.block(0))
    }

    fn identity(self, stream: u64) -> impl AsRef<[u64]> {
        let ([first, second], [[a, b], [c, d]]) = (self.key, self.origin.map(halves));
        [first, second, a, b, c, d, stream]
    }
}

impl Philox4x64 {
    /// NumPy's `Philox(seed)`.
    pub fn new(seed: u64) -> Self {
        let [key @ .., _, _] = seed_sequence(seed);
        Self::from_key(key, [0; 4])
    }

    /// NumPy's `Philox(key=key, counter=counter)`, with the lowest part of each first. As there,
    /// the first block is that of `counter + 1`.
    pub fn from_key(key: [u64; 2], counter: [u64; 4]) -> Self {
        let origin = [whole(counter[0], counter[1]), whole(counter[2], counter[3])];
        let seed = Philox4x64Seed { key, origin };
        Self(CounterBased::at(CounterState { seed, stream: 0, position: 0 }))
    }

    /// The whole state, in a form that every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let CounterState { seed: Philox4x64Seed { key, origin }, stream, position } =
            self.0.state();
        let ([[a, b], [c, d]], [low, high]) = (origin.map(halves), halves(position));
        SAVED.write([key[0], key[1], a, b, c, d, stream, low, high])
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [first, second, counter @ .., stream, low, high] = SAVED.read(bytes)?;
        let seed = Self::from_key([first, second], counter).0.state().seed;
        Ok(Self(CounterBased::at(CounterState { seed, stream, position: whole(low, high) })))
    }
}

stream_api!(Philox4x64, CounterBased, "constant");

/// The bytes are the little-endian key. A `u64` goes to [`Philox4x64::new`].
impl SeedableRng for Philox4x64 {
    type Seed = [u8; 16];

    fn from_seed(key: [u8; 16]) -> Self {
        Self::from_key(halves(u128::from_le_bytes(key)), [0; 4])
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
