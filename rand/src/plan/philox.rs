//! The Philox generators of Salmon, Moraes, Dror and Shaw, as functions of a counter and a key
//! ("Parallel random numbers: as easy as 1, 2, 3", 2011).

pub(crate) const ROUNDS: usize = 10;
pub(crate) const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
const WIDE_MULTIPLIERS: [u128; 2] = [0xD2E7_470E_E14C_6C93, 0xCA5A_8263_9512_1157];
const WIDE_KEY_STEPS: [u64; 2] = [0x9E37_79B9_7F4A_7C15, 0xBB67_AE85_84CA_A73B];

#[inline(always)]
pub(crate) fn round_key(key: u64, round: usize) -> [u32; 2] {
    let steps = [KEY_STEPS[0].wrapping_mul(round as u32), KEY_STEPS[1].wrapping_mul(round as u32)];
    [steps[0].wrapping_add(key as u32), steps[1].wrapping_add((key >> 32) as u32)]
}

/// The four words of Philox4x32-10 for a counter and a key.
#[inline]
pub(crate) fn block(counter: u128, key: u64) -> [u32; 4] {
    (0..ROUNDS).fold([0, 32, 64, 96].map(|bit| (counter >> bit) as u32), |[a, b, c, d], round| {
        let (left, right) = (MULTIPLIERS[0] * u64::from(a), MULTIPLIERS[1] * u64::from(c));
        let key = round_key(key, round);
        [
            (right >> 32) as u32 ^ b ^ key[0],
            right as u32,
            (left >> 32) as u32 ^ d ^ key[1],
            left as u32,
        ]
    })
}

/// Block number `index` of the words that another generator takes from `seed`. They lie where no
/// use of Philox with the same seed comes in practice: in the middle of a stream named `purpose`.
pub(crate) fn seeding(purpose: [u8; 8], index: usize, seed: u64) -> [u32; 4] {
    block(u128::from(u64::from_le_bytes(purpose)) << 64 | 1 << 63 | index as u128, seed)
}

/// Hashes `parts` by chaining Philox: each part is the counter of a block, whose first two words
/// are the key for the next part.
pub(crate) fn hash(parts: &[u64]) -> u64 {
    parts.iter().fold(0, |key, &part| {
        let [low, high, ..] = block(part.into(), key);
        u64::from(high) << 32 | u64::from(low)
    })
}

/// A position among the 32-bit words of a counter-based generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CounterState<Seed> {
    pub seed: Seed,
    pub stream: u64,
    pub position: u128,
}

/// The seed of Philox4x32-10 is its key.
pub(crate) type Philox4x32State = CounterState<u64>;
pub(crate) type Philox4x64State = CounterState<Philox4x64Seed>;

impl Philox4x32State {
    /// The counter whose four words include the one that is `words` further on.
    #[inline(always)]
    pub fn counter(&self, words: usize) -> u128 {
        (self.position.wrapping_add(words as u128) / 4).wrapping_add(u128::from(self.stream) << 64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Philox4x64Seed {
    pub key: [u64; 2],
    /// One less than the counter of the first words of stream 0, as in NumPy. Low half first.
    pub origin: [u128; 2],
}

impl Philox4x64State {
    /// The counter of block number `index` of the stream.
    #[inline(always)]
    pub fn counter(&self, index: u128) -> [u64; 4] {
        let (low, carry) = self.seed.origin[0].overflowing_add(index + 1);
        let high = self.seed.origin[1].wrapping_add(u128::from(self.stream) + u128::from(carry));
        [low as u64, (low >> 64) as u64, high as u64, (high >> 64) as u64]
    }

    /// The block that includes the word that is `words` further on.
    #[inline(always)]
    pub fn block(&self, words: usize) -> [u64; 4] {
        let [mut a, mut b, mut c, mut d] =
            self.counter(self.position.wrapping_add(words as u128) / 8);
        let mut key = self.seed.key;
        for _ in 0..ROUNDS {
            let (left, right) =
                (WIDE_MULTIPLIERS[0] * u128::from(a), WIDE_MULTIPLIERS[1] * u128::from(c));
            [a, b, c, d] = [
                (right >> 64) as u64 ^ b ^ key[0],
                right as u64,
                (left >> 64) as u64 ^ d ^ key[1],
                left as u64,
            ];
            key = [key[0].wrapping_add(WIDE_KEY_STEPS[0]), key[1].wrapping_add(WIDE_KEY_STEPS[1])];
        }
        [a, b, c, d]
    }
}
