//! MRG32k3a on the CPU, with a state in each 64-bit lane. The lanes make consecutive runs of a
//! tile, and then jump ahead to the next tile.

use std::ops::Range;

use warpmath_simt::math::Format;
use warpmath_simt::{Lanes, LanesArray, MAX_LANES, Shared, Warp, unroll};

use super::tuning::TILE_WORDS;
use super::{WordBuffer, WordSource};
use crate::plan::mrg32k3a::{FACTORS, Jump, MODULI, MrgWords, NORM};

type Values<W> = LanesArray<u64, W, 1>;

pub(crate) struct Cursor<W: Warp> {
    states: [[Values<W>; 3]; 2],
    /// The first word of the tile that follows the last one, or `None` before the first tile.
    next: Option<usize>,
}

impl<const UNITS: bool> WordSource for MrgWords<UNITS> {
    type Cursor<'a, W: Warp> = Cursor<W>;

    #[inline(always)]
    fn cursor<W: Warp>(&self, warp: W, _: &mut Shared) -> Cursor<W> {
        Cursor { states: [[LanesArray([Lanes::zero(warp)]); 3]; 2], next: None }
    }

    #[inline(always)]
    fn generate<'p, W: Warp>(
        &self,
        cursor: &mut Cursor<W>,
        words: Range<usize>,
        pairs: &'p mut WordBuffer,
    ) -> &'p [u32] {
        let (warp, lanes) = (cursor.states[0][0].warp(), Values::<W>::COUNT);
        let [to_next_lane, to_next_tile] = &const {
            let tile = TILE_WORDS / Self::WORDS_PER_STEP;
            [Jump::by(tile / Values::<W>::COUNT), Jump::by(tile - tile / Values::<W>::COUNT)]
        };
        if cursor.next.replace(words.start + TILE_WORDS) == Some(words.start) {
            cursor.jump(to_next_tile);
        } else {
            let mut states =
                [self.0.skipped((words.start / Self::WORDS_PER_STEP) as u128, 0); MAX_LANES];
            (1..lanes).for_each(|lane| states[lane] = to_next_lane.apply(states[lane - 1]));
            for (index, values) in cursor.states.as_flattened_mut().iter_mut().enumerate() {
                *values = LanesArray::from_fn(warp, |lane| states[lane].0[index / 3][index % 3]);
            }
        }
        let run = TILE_WORDS / 2 / lanes;
        for first in (0..run).step_by(lanes) {
            let mut square = [Lanes::zero(warp); MAX_LANES];
            for row in &mut square[..lanes] {
                LanesArray([*row]) = if UNITS {
                    unit_of(cursor.step())
                } else {
                    word_of(cursor.step()) | word_of(cursor.step()) << 32
                };
            }
            Lanes::transpose(&mut square);
            for (lane, row) in square[..lanes].iter().enumerate() {
                pairs[lane * run + first..][..lanes].copy_from_slice(row.as_slice());
            }
        }
        &bytemuck::cast_slice(pairs)[..words.len()]
    }
}

impl<W: Warp> Cursor<W> {
    /// Takes a step, and returns its output minus one.
    #[inline(always)]
    fn step(&mut self) -> Values<W> {
        unroll!(part in 0..2 => {
            let (x, [plus, minus], modulus) = (self.states[part], FACTORS[part], MODULI[part]);
            let negated = x[0].like(modulus) - x[0];
            let sum = x[1 + part].mul_low_words(plus) + negated.mul_low_words(minus);
            self.states[part] = [x[1], x[2], reduced(sum, modulus)];
        });
        subtract_modulus(self.states[0][2] + (MODULI[0] - 1) - self.states[1][2], MODULI[0])
    }

    #[inline(always)]
    fn jump(&mut self, Jump(matrices): &Jump) {
        unroll!(part in 0..2 => {
            let (x, modulus) = (self.states[part], MODULI[part]);
            for (value, row) in self.states[part].iter_mut().zip(matrices[part]) {
                let mut sum = value.like(0u64);
                unroll!(i in 0..3 => { sum = sum + folded(x[i].mul_low_words(row[i]), modulus) });
                *value = reduced(sum, modulus);
            }
        });
    }
}

/// A smaller number that is congruent to `x`, found by replacing 2^32 with `2^32 - modulus`.
#[inline(always)]
fn folded<W: Warp>(x: Values<W>, modulus: u64) -> Values<W> {
    (x >> 32).mul_low_words((1 << 32) - modulus) + (x & u64::from(u32::MAX))
}

/// The remainder of a number below twice the modulus.
#[inline(always)]
fn subtract_modulus<W: Warp>(x: Values<W>, modulus: u64) -> Values<W> {
    let less = x - modulus;
    less + ((less >> 32) & modulus)
}

/// The remainder of a number below 2^54.
#[inline(always)]
fn reduced<W: Warp>(x: Values<W>, modulus: u64) -> Values<W> {
    subtract_modulus(folded(folded(x, modulus), modulus), modulus)
}

/// The vector form of [`word_of`](crate::plan::mrg32k3a::word_of).
#[inline(always)]
fn word_of<W: Warp>(less_one: Values<W>) -> Values<W> {
    less_one + ((less_one.mul_low_words(209u64) + (1u64 << 31)) >> 32)
}

/// The bits of L'Ecuyer's uniform value.
#[inline(always)]
fn unit_of<W: Warp>(less_one: Values<W>) -> Values<W> {
    (((less_one.cast_bits::<f64>() | f64::WHOLE) - (f64::WHOLE - 1.0)) * NORM).cast_bits()
}
