//! PCG64 on the CPU. No instruction set has a vector product of 128-bit numbers, so the scalar multiplier does
//! the work, and two states leapfrog to hide its latency.

use std::ops::Range;

use warpmath_simt::{Shared, Warp};

use super::{WordBuffer, WordSource};
use crate::plan::pcg64::{Jump, Pcg64State, output};

impl WordSource for Pcg64State {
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
        const LEAP: Jump = Jump::by(2);
        let start = self.skipped(words.start as u128);
        let (mut states, offset) =
            ([1, 2].map(|steps| start.advanced(steps).state), usize::from(start.is_halfway));
        let addend = LEAP.apply(0, self.increment);
        for outputs in pairs.as_chunks_mut().0.iter_mut().take((offset + words.len()).div_ceil(4)) {
            *outputs = states.map(output);
            states = states.map(|state| LEAP.apply(state, 0).wrapping_add(addend));
        }
        &bytemuck::cast_slice(pairs)[offset..][..words.len()]
    }
}
