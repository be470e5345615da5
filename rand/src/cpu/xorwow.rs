//! XORWOW on the CPU, with a state in each lane. The lanes make consecutive runs of a tile. A jump is a sum of
//! the states that follow, so those that made the tile also give the jump to the next one.

use std::ops::Range;

use warpmath_simt::{Lanes, MAX_LANES, Shared, Warp};

use super::tuning::TILE_WORDS;
use super::{WordBuffer, WordSource};
use crate::plan::xorwow::{DEGREE, Jump, WEYL_STEP, XorwowState};

/// The powers in the polynomial of the jump by a tile, and their number.
const TILE_JUMP: ([u8; DEGREE], usize) = {
    let (jump, mut powers, mut count, mut power) = (Jump::by(TILE_WORDS), [0; DEGREE], 0, 0);
    while power < DEGREE {
        powers[count] = power as u8;
        (count, power) = (count + jump.has(power) as usize, power + 1);
    }
    (powers, count)
};

pub(crate) struct Cursor<'a, W: Warp> {
    warp: W,
    /// Row `i` has each lane's value number `i`, counting from the oldest in its state.
    history: &'a mut [u32],
    /// The first word of the tile that the history gives the jump to.
    next: Option<usize>,
}

impl WordSource for XorwowState {
    type Cursor<'a, W: Warp> = Cursor<'a, W>;

    fn shared_bytes(&self) -> usize {
        HISTORY_WORDS * size_of::<u32>()
    }

    #[inline(always)]
    fn cursor<'a, W: Warp>(&self, warp: W, shared: &'a mut Shared) -> Cursor<'a, W> {
        Cursor { warp, history: shared.values(), next: None }
    }

    #[inline(always)]
    fn generate<'p, W: Warp>(
        &self,
        cursor: &mut Cursor<W>,
        words: Range<usize>,
        pairs: &'p mut WordBuffer,
    ) -> &'p [u32] {
        let (warp, lanes, out) =
            (cursor.warp, Lanes::<u32, W>::COUNT, bytemuck::cast_slice_mut::<_, u32>(pairs));
        let run = TILE_WORDS / lanes;
        let start = match cursor.next.take() == Some(words.start) {
            true => cursor.jumped(),
            false => {
                let mut state = self.skipped(words.start as u128, 0);
                if words.len() < TILE_WORDS {
                    out[..words.len()].fill_with(|| state.step());
                    return &out[..words.len()];
                }
                let mut starts = [state.values; MAX_LANES];
                for start in &mut starts[1..lanes] {
                    (0..run).for_each(|_| _ = state.step());
                    *start = state.values;
                }
                let mut values = [Lanes::zero(warp); 5];
                for (i, values) in values.iter_mut().enumerate() {
                    *values = Lanes::from_fn(warp, |lane| starts[lane][i]);
                }
                values
            }
        };
        cursor.record(start, run.max(DEGREE));
        cursor.next = Some(words.start + TILE_WORDS);

        let steps = Lanes::from_fn(warp, |lane| (lane as u32).wrapping_mul(WEYL_STEP));
        for first in (0..run).step_by(lanes) {
            let mut square = [Lanes::zero(warp); MAX_LANES];
            for (i, row) in square[..lanes].iter_mut().enumerate() {
                *row = cursor.row(5 + first + i);
            }
            Lanes::transpose(&mut square);
            for (lane, &row) in square[..lanes].iter().enumerate() {
                let place = lane * run + first;
                let weyl = ((words.start + place + 1) as u32)
                    .wrapping_mul(WEYL_STEP)
                    .wrapping_add(self.weyl);
                out[place..][..lanes]
                    .copy_from_slice((row + steps + Lanes::splat(warp, weyl)).as_slice());
            }
        }
        &out[..words.len()]
    }
}

/// The most lanes have the longest history, since theirs goes on past the tile.
const HISTORY_WORDS: usize = (DEGREE + 5) * MAX_LANES;

impl<W: Warp> Cursor<'_, W> {
    #[inline(always)]
    fn row(&self, index: usize) -> Lanes<u32, W> {
        let lanes = Lanes::<u32, W>::COUNT;
        // SAFETY: the slice has a value for each lane.
        unsafe { Lanes::load(self.warp, self.history[index * lanes..][..lanes].as_ptr()) }
    }

    /// Makes the history of so many `steps` from the lanes' states.
    #[inline(always)]
    fn record(&mut self, mut values: [Lanes<u32, W>; 5], steps: usize) {
        for row in self.history.chunks_exact_mut(Lanes::<u32, W>::COUNT).take(steps + 5) {
            let [a, b, c, d, e] = values;
            row.copy_from_slice(a.as_slice());
            let mixed = a ^ a >> 2;
            values = [b, c, d, e, e << 4 ^ (e ^ mixed ^ mixed << 1)];
        }
    }

    /// The lanes' states a tile after the start of the history.
    #[inline(always)]
    fn jumped(&self) -> [Lanes<u32, W>; 5] {
        let mut sums = [Lanes::zero(self.warp); 5];
        for &power in &TILE_JUMP.0[..TILE_JUMP.1] {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = *sum ^ self.row(usize::from(power) + i);
            }
        }
        sums
    }
}
