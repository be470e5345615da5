//! Philox4x32-10 with one counter in each 64-bit lane.
//!
//! A word sits in the low half of its lane, where the widening multiply looks for it. What the
//! high half holds does not matter.

use std::mem::MaybeUninit;

use warpmath_simt::{Lanes, Warp, unroll};

const ROUNDS: usize = 10;
const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

/// Independent registers of counters, to hide the latency of a round.
const CHAINS: usize = 3;
/// The most pairs of words that [`Generator::generate`] writes past those asked for.
pub(super) const SLACK: usize = 2 * CHAINS * 8;

pub(super) struct Generator<W: Warp> {
    /// A copy for each chain, so that each is read straight from memory and takes no register.
    keys: [[[Lanes<u64, W>; 2]; CHAINS]; ROUNDS],
}

impl<W: Warp> Generator<W> {
    #[inline(always)]
    pub fn new(warp: W, seed: u64) -> Self {
        let mut keys = [[[Lanes::zero(warp); 2]; CHAINS]; ROUNDS];
        for (round, keys) in keys.iter_mut().enumerate() {
            for half in 0..2 {
                let key = ((seed >> (32 * half)) as u32)
                    .wrapping_add(KEY_STEPS[half].wrapping_mul(round as u32));
                keys.iter_mut().for_each(
                    #[inline(always)]
                    |keys| keys[half] = Lanes::splat(warp, key.into()),
                );
            }
        }
        Self { keys }
    }

    /// Writes the words of `count` counters from `first` on to `pairs`, which has [`SLACK`].
    ///
    /// The counters must differ in their lowest 32 bits alone.
    #[inline(always)]
    pub fn generate(&self, first: u128, count: usize, pairs: &mut [MaybeUninit<u64>]) {
        let (warp, lanes) = (self.keys[0][0][0].warp(), Lanes::<u64, W>::COUNT);
        let mut counter = [Lanes::zero(warp); 4];
        for (index, word) in counter.iter_mut().enumerate() {
            *word = Lanes::splat(warp, (first >> (32 * index)) as u64);
        }
        counter[0] = counter[0]
            + Lanes::from_fn(
                warp,
                #[inline(always)]
                |lane| Lanes::<u64, W>::zip_lane(lane) as u64,
            );

        let later_keys = std::hint::black_box(&self.keys[3..]);
        for batch in pairs.chunks_exact_mut(2 * CHAINS * lanes).take(count.div_ceil(CHAINS * lanes))
        {
            let mut states = [counter; CHAINS];
            for state in &mut states {
                state[0] = counter[0];
                counter[0] = counter[0] + Lanes::splat(warp, lanes as u64);
            }
            // The first rounds have terms that all counters share, which the compiler hoists. A
            // loop for the others keeps the chains in step; unrolled, they are run one by one.
            unroll!(index in 0..3 => {
                for state in &mut states {
                    *state = round(*state, self.keys[index][0]);
                }
            });
            for keys in later_keys {
                for (state, &key) in states.iter_mut().zip(keys) {
                    *state = round(*state, key);
                }
            }
            for (chain, [a, b, c, d]) in states.into_iter().enumerate() {
                for (half, words) in pair(a, b).zip(pair(c, d)).into_iter().enumerate() {
                    batch[(2 * chain + half) * lanes..][..lanes]
                        .write_copy_of_slice(words.as_slice());
                }
            }
        }
    }
}

#[inline(always)]
fn round<W: Warp>([a, b, c, d]: [Lanes<u64, W>; 4], key: [Lanes<u64, W>; 2]) -> [Lanes<u64, W>; 4] {
    let left = a.mul_low_words(Lanes::splat(a.warp(), MULTIPLIERS[0]));
    let right = c.mul_low_words(Lanes::splat(a.warp(), MULTIPLIERS[1]));
    [(right >> 32) ^ (b ^ key[0]), right, (left >> 32) ^ (d ^ key[1]), left]
}

#[inline(always)]
fn pair<W: Warp>(low: Lanes<u64, W>, high: Lanes<u64, W>) -> Lanes<u64, W> {
    (low & Lanes::splat(low.warp(), u32::MAX.into())) | (high << 32)
}
