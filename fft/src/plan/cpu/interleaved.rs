//! The cost model for a few short lines, whose points stay interleaved. Its own costs are in cycles.

use super::tuning::*;
use super::{CpuModel, Recipe};
use crate::plan::cheapest;
use crate::plan::numbers::largest_prime_factor;

impl CpuModel {
    /// The cheapest [`Recipe::Interleaved`], if the lines are few and short and there is one.
    pub(super) fn interleaved(self, len: usize, lines: usize) -> Option<(f64, Recipe)> {
        // A power of two with this many points is faster in split vectors, which need fewer shuffles.
        // In f64, even the widest registers have a fused kernel for 32 points.
        let least_split = if self.real_bytes == 8 { 8 * self.lanes.min(4) } else { 8 * self.lanes };
        let fills_vectors = len.is_power_of_two() && len >= least_split;
        let is_small = lines < self.lanes && len <= MAX_INTERLEAVED_LEN;
        if !self.has_fixed_size_kernels || !is_small || fills_vectors {
            return None;
        }
        let count = self.lanes.min(INTERLEAVED_REGISTER_BYTES / self.real_bytes) / 2;
        let pass = |radix: usize, butterflies: usize, moving: f64| {
            let each = radix as f64 * (interleaved_butterfly_cost(radix) + moving);
            INTERLEAVED_CALL_COST + butterflies as f64 * each
        };
        let only = (2..=MAX_UNROLLED_INTERLEAVED)
            .contains(&len)
            .then(|| (pass(len, 1, POINT_COST), vec![len]));
        let first_radices = match largest_prime_factor(len) {
            ..=MAX_INTERLEAVED_RADIX => 4..=MAX_INTERLEAVED_RADIX.min(len - 1),
            prime => prime..=prime.min(MAX_RADIX),
        };
        let several = first_radices.filter(|&rows| len.is_multiple_of(rows)).flat_map(|rows| {
            let (columns, registers) = (len / rows, rows.div_ceil(count));
            let first = pass(rows, columns.div_ceil(count), INTERLEAVED_TRANSPOSE_COST);
            factorisations(columns, MAX_INTERLEAVED_RADIX).into_iter().map(move |later| {
                let costs = later.iter().map(|&radix| {
                    pass(radix, registers * columns / radix, INTERLEAVED_TWIDDLE_COST)
                });
                // Rows of one register take both passes in one call.
                let saved = if later == [count] && rows <= MAX_INTERLEAVED_RADIX {
                    INTERLEAVED_CALL_COST
                } else {
                    0.0
                };
                (first + costs.sum::<f64>() - saved, [&[rows], &later[..]].concat())
            })
        });
        let (cycles, radices) = cheapest(only.into_iter().chain(several))?;
        Some((cycles * self.lanes as f64 / len as f64, Recipe::Interleaved(radices)))
    }
}

/// The ways to write `len` as a falling product of radices up to `most`, other than 12, which only a
/// first pass has.
fn factorisations(len: usize, most: usize) -> Vec<Vec<usize>> {
    if len == 1 {
        return vec![vec![]];
    }
    let radices = (2..=most).filter(|&radix| radix != 12 && len.is_multiple_of(radix));
    let starting_with = |radix| {
        let rests = factorisations(len / radix, radix).into_iter();
        rests.map(move |rest| [vec![radix], rest].concat())
    };
    radices.flat_map(starting_with).collect()
}
