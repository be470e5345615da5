//! The Philox generators on the CPU.
//!
//! Philox4x32-10 has one counter in each 64-bit lane. A word sits in the low half of its lane,
//! where the widening multiply looks for it. What the high half holds does not matter.

use std::ops::Range;

use warpmath_simt::{Lanes, LanesArray, Shared, Warp, unroll};

use super::tuning::PHILOX_CHAINS as CHAINS;
use super::{WordBuffer, WordSource};
use crate::plan::RetryStream;
use crate::plan::philox::{MULTIPLIERS, Philox4x32State, Philox4x64State, ROUNDS, round_key};

/// The most pairs of words that either generator writes beside those asked for.
pub(super) const SLACK: usize = 2 + 2 * CHAINS * 8;

impl WordSource for Philox4x32State {
    type Cursor<'a, W: Warp> = PhiloxLanes<W>;

    #[inline(always)]
    fn cursor<W: Warp>(&self, warp: W, _: &mut Shared) -> PhiloxLanes<W> {
        PhiloxLanes::new(warp, self.seed)
    }

    #[inline(always)]
    fn generate<'p, W: Warp>(
        &self,
        generator: &mut PhiloxLanes<W>,
        words: Range<usize>,
        pairs: &'p mut WordBuffer,
    ) -> &'p [u32] {
        let offset_in_block = (self.position as usize).wrapping_add(words.start) % 4;
        let (mut done, counters) = (0, (offset_in_block + words.len()).div_ceil(4));
        while done < counters {
            let first = self.counter(words.start + 4 * done);
            let before_carry = (1 << 32) - u64::from(first as u32);
            let count = before_carry.min((counters - done) as u64) as usize;
            generator.generate(first, count, &mut pairs[2 * done..]);
            done += count;
        }
        &bytemuck::cast_slice(pairs)[offset_in_block..][..words.len()]
    }
}

/// No instruction set has a vector product of 64-bit numbers with its high half, and to build one
/// takes 14 instructions. So the scalar multiplier does the work.
impl WordSource for Philox4x64State {
    type Cursor<'a, W: Warp> = ();

    #[inline(always)]
    fn cursor<W: Warp>(&self, _: W, _: &mut Shared) {}

    #[inline(always)]
    fn generate<'p, W: Warp>(
        &self,
        _: &mut (),
        words: Range<usize>,
        pairs: &'p mut WordBuffer,
    ) -> &'p [u32] {
        let offset_in_block = (self.position as usize).wrapping_add(words.start) % 8;
        let blocks =
            pairs.as_chunks_mut().0.iter_mut().take((offset_in_block + words.len()).div_ceil(8));
        for (index, block) in blocks.enumerate() {
            *block = self.block(words.start + 8 * index);
        }
        &bytemuck::cast_slice(pairs)[offset_in_block..][..words.len()]
    }
}

/// The 128 random bits of one attempt of a rejection sampler, for each of the consecutive values
/// whose own words are `bits`. They are the Philox block at the counter
/// `[bits, position, attempt]`.
#[inline(always)]
pub(super) fn retry_bits<W: Warp, const N: usize>(
    bits: LanesArray<u64, W, N>,
    retry_stream: RetryStream,
    attempt: u32,
) -> [LanesArray<u64, W, N>; 2] {
    let warp = bits.warp();
    let positions = LanesArray::from_fn(
        warp,
        #[inline(always)]
        |lane| 2 * lane as u64,
    ) + retry_stream.position;
    let mut states = [[Lanes::splat(warp, attempt.into()); 4]; N];
    for ((state, bits), position) in states.iter_mut().zip(bits.0).zip::<[_; N]>(positions.0) {
        *state = [bits, bits >> 32, position, state[3]];
    }
    for index in 0..ROUNDS {
        let key = splat_key(warp, retry_stream.key, index);
        for state in &mut states {
            *state = round(*state, key);
        }
    }
    let mut halves = [bits; 2];
    for (index, [a, b, c, d]) in states.into_iter().enumerate() {
        (halves[0].0[index], halves[1].0[index]) = (pair(a, b), pair(c, d));
    }
    halves
}

#[inline(always)]
fn splat_key<W: Warp>(warp: W, key: u64, round: usize) -> [Lanes<u64, W>; 2] {
    let [first, second] = round_key(key, round);
    [Lanes::splat(warp, first.into()), Lanes::splat(warp, second.into())]
}

/// Philox4x32-10 with its round keys in every lane.
pub(crate) struct PhiloxLanes<W: Warp> {
    /// A copy for each chain, so that each is read straight from memory and takes no register.
    keys: [[[Lanes<u64, W>; 2]; CHAINS]; ROUNDS],
}

impl<W: Warp> PhiloxLanes<W> {
    #[inline(always)]
    fn new(warp: W, seed: u64) -> Self {
        let mut keys = [[[Lanes::zero(warp); 2]; CHAINS]; ROUNDS];
        for (round, keys) in keys.iter_mut().enumerate() {
            *keys = [splat_key(warp, seed, round); CHAINS];
        }
        Self { keys }
    }

    /// Writes the words of `count` counters from `first` on to `pairs`, which has [`SLACK`].
    ///
    /// The counters must differ in their lowest 32 bits alone.
    #[inline(always)]
    fn generate(&self, first: u128, count: usize, pairs: &mut [u64]) {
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
                    batch[(2 * chain + half) * lanes..][..lanes].copy_from_slice(words.as_slice());
                }
            }
        }
    }
}

/// One round of Philox4x32.
#[inline(always)]
fn round<W: Warp>([a, b, c, d]: [Lanes<u64, W>; 4], key: [Lanes<u64, W>; 2]) -> [Lanes<u64, W>; 4] {
    let left = a.mul_low_words(Lanes::splat(a.warp(), MULTIPLIERS[0]));
    let right = c.mul_low_words(Lanes::splat(a.warp(), MULTIPLIERS[1]));
    [(right >> 32) ^ (b ^ key[0]), right, (left >> 32) ^ (d ^ key[1]), left]
}

/// Packs the low words of two lanes into one lane.
#[inline(always)]
fn pair<W: Warp>(low: Lanes<u64, W>, high: Lanes<u64, W>) -> Lanes<u64, W> {
    (low & Lanes::splat(low.warp(), u32::MAX.into())) | (high << 32)
}
