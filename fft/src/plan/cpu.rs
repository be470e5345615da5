//! The cost model that chooses the CPU's recipes.
//!
//! Costs are in cycles for one entry: a pair of registers that holds a point in each lane.

mod recipe;

pub(crate) use recipe::{Head, Leaf, Lockstep, Recipe};

use super::cheapest;
use super::numbers::{common_divisor, divisors, largest_prime_factor, prime_factors};
use super::prime::Bluestein;

/// Primes up to the first always have a butterfly, which is more accurate than a correlation, and
/// primes up to the second may.
const SMALL_PRIME: usize = 43;
pub(crate) const MAX_RADIX: usize = 61;
/// The caches that every supported processor has for each core.
const L1_BYTES: usize = 32 << 10;
const L2_BYTES: usize = 512 << 10;
/// A line from this size on is cut in two phases, which threads can share.
const LONG_BYTES: usize = 6 << 20;
/// Longer lines are gathered one by one, even where their neighbours are adjacent.
const MAX_LANES_LEN: usize = 1 << 14;
/// What a call of a pass costs, in cycles.
const CALL: f64 = 25.0;

/// The registers to plan for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine {
    pub lanes: usize,
    pub real_bytes: usize,
}

impl Machine {
    /// For `lines` lines that each have stride 1.
    pub fn recipe(self, len: usize, lines: usize) -> Recipe {
        self.costed(len, lines).1
    }

    /// For lines that lie side by side in runs of `neighbours`.
    pub fn recipe_across(self, len: usize, neighbours: usize, lines: usize) -> Recipe {
        let (gathered, recipe) = self.costed(len, lines);
        let in_lanes = (len <= MAX_LANES_LEN).then(|| self.in_lanes(len, neighbours));
        let gathering = 4.0 * self.lanes as f64;
        cheapest(in_lanes.into_iter().chain([(gathered + gathering, recipe)])).expect("one is").1
    }

    fn costed(self, len: usize, lines: usize) -> (f64, Recipe) {
        let mut choices = Vec::from_iter(self.direct(len, lines));
        let largest = largest_prime_factor(len);
        if largest > SMALL_PRIME {
            let permuting = 2.5 * self.lanes as f64;
            let has_rader = largest == len
                && u32::try_from(len).is_ok()
                && largest_prime_factor(len - 1) <= MAX_RADIX;
            if let Some((cost, inner)) = self.direct(len - 1, 1).filter(|_| has_rader) {
                let cost = 2.0 * cost + permuting + 4.0 + self.calls(8.0, len);
                choices.push((cost, Recipe::Rader(inner.into())));
            }
            choices.extend(Bluestein::padded_lens(len, 8).filter_map(|padded| {
                let (cost, inner) = self.direct(padded, 1)?;
                let cost = (2.0 * cost + 9.0) * padded as f64 / len as f64 + self.calls(8.0, len);
                Some((cost, Recipe::Bluestein { len, padded: inner.into() }))
            }));
        }
        cheapest(choices).expect("a power of two has a direct recipe")
    }

    /// Any recipe that is no correlation of the whole line.
    fn direct(self, len: usize, lines: usize) -> Option<(f64, Recipe)> {
        if 2 * len * self.real_bytes >= LONG_BYTES {
            return self.long(len);
        }
        let in_lanes = (len <= MAX_LANES_LEN).then(|| self.in_lanes(len, lines));
        let heads = divisors(len).into_iter().filter(|&head| head >= self.lanes && head < len);
        cheapest(heads.filter_map(|head| self.spread(len, head)).chain(in_lanes))
    }

    fn in_lanes(self, len: usize, lines: usize) -> (f64, Recipe) {
        let (cost, lockstep) = self.lockstep(len);
        let moves = 7.5 + 2.0 * self.misses(len);
        ((cost + moves) * self.waste(lines), Recipe::Lanes(lockstep))
    }

    fn spread(self, len: usize, rows: usize) -> Option<(f64, Recipe)> {
        let (columns, entries) = (len / rows, len / self.lanes);
        let merges = radices(columns)?;
        let (head_cost, head) =
            if has_head(rows, self.lanes, self.real_bytes) && 2 * columns >= self.lanes {
                // Interleaved points take half the registers, so a wide butterfly spills nothing.
                (1.3 * f64::from(rows.ilog2()) + 1.6, Head::Butterfly(rows))
            } else if rows <= MAX_LANES_LEN {
                let (cost, lockstep) = self.lockstep(rows);
                let calls = self.calls(3.0 + lockstep.radices.len() as f64, len);
                ((cost + 5.5) * self.waste(columns) + calls, Head::Lockstep(lockstep))
            } else {
                return None;
            };
        let merging =
            (self.passes_cost(&merges, entries) + self.misses(entries)) * self.waste(rows);
        let cost = head_cost + merging + self.calls(merges.len() as f64, len);
        Some((cost, Recipe::Spread { head, merges }))
    }

    fn long(self, len: usize) -> Option<(f64, Recipe)> {
        let near_the_root = |&rows: &usize| {
            let (short, long) = (rows.min(len / rows), rows.max(len / rows));
            // With only small primes, the best split is within the root of one of them.
            short >= self.lanes && long <= MAX_LANES_LEN.max(6 * len.isqrt())
        };
        cheapest(divisors(len).into_iter().filter(near_the_root).map(|rows| {
            let sides = [rows, len / rows];
            let [first, second] = sides.map(|side| self.lockstep(side));
            let passes = first.0 * self.waste(sides[1]) + second.0 * self.waste(sides[0]);
            let imbalance = (sides[0].max(sides[1]) as f64 / len.isqrt() as f64).log2();
            // In place, the transposition moves runs of this many points.
            let moving = 32.0 / common_divisor(sides[0], sides[1]) as f64;
            (passes + 40.0 + imbalance + moving, Recipe::Long([first.1, second.1]))
        }))
    }

    fn lockstep(self, len: usize) -> (f64, Lockstep) {
        let costed = |leaf: Option<(f64, Leaf)>| {
            let (leaf_cost, leaf) = leaf.map_or((0.0, None), |(cost, leaf)| (cost, Some(leaf)));
            let radices = radices(len / leaf.as_ref().map_or(1, |leaf| leaf.len))?;
            Some((leaf_cost + self.passes_cost(&radices, len), Lockstep { leaf, radices }))
        };
        let factors = prime_factors(len);
        let awkward: usize = factors.iter().filter(|&&prime| prime > MAX_RADIX).product();
        let largest = factors.last().copied().filter(|&prime| prime > SMALL_PRIME);
        let leaf = if awkward > 1 { Some(awkward) } else { largest }.map(|len| self.leaf(len));
        cheapest([costed(None), costed(leaf)].into_iter().flatten()).expect("the rest is smooth")
    }

    fn leaf(self, len: usize) -> (f64, Leaf) {
        let rader = (largest_prime_factor(len) == len).then_some(len - 1);
        let choices = rader.into_iter().chain(Bluestein::padded_lens(len, 8)).filter_map(|inner| {
            let correlation = radices(inner)?;
            let moves = if inner < len { 7.0 } else { 8.0 } + 3.0 * self.misses(2 * inner);
            let cost = (2.0 * self.passes_cost(&correlation, inner) + moves) * inner as f64;
            let calls = CALL * (2 * correlation.len() + 2) as f64;
            Some(((cost + calls) / len as f64, Leaf { len, correlation }))
        });
        cheapest(choices).expect("a power of two has radices")
    }

    /// Of passes that end in a transform of `entries`, going depth first.
    fn passes_cost(self, radices: &[usize], mut entries: usize) -> f64 {
        let costs = radices.iter().rev().map(|&radix| {
            let cost = pass_cost(radix) + self.misses(entries);
            entries /= radix;
            cost
        });
        costs.sum()
    }

    /// What a sweep over `entries` and as many twiddles adds for the caches that they overflow.
    fn misses(self, entries: usize) -> f64 {
        let bytes = 4 * entries * self.lanes * self.real_bytes;
        f64::from(bytes > L1_BYTES) * 1.2 + f64::from(bytes > L2_BYTES) * 2.5
    }

    fn calls(self, count: f64, len: usize) -> f64 {
        count * CALL * self.lanes as f64 / len as f64
    }

    /// The lanes that it takes to cover `count`, for each of them.
    fn waste(self, count: usize) -> f64 {
        count.max(1).next_multiple_of(self.lanes) as f64 / count.max(1) as f64
    }
}

/// Whether there is a [`Head::Butterfly`] of this radix. Only 512-bit registers have use for 16.
pub(crate) const fn has_head(radix: usize, lanes: usize, real_bytes: usize) -> bool {
    radix >= lanes && (radix == 4 || radix == 8 || radix == 16 && lanes * real_bytes == 64)
}

fn pass_cost(radix: usize) -> f64 {
    match radix {
        2 => 2.3,
        3 => 2.6,
        4 => 3.1,
        5 => 3.8,
        6 => 4.1,
        7 | 8 => 4.8,
        9 => 5.0,
        11 => 7.0,
        13 | 16 => 8.0,
        _ => 5.0 + 0.55 * radix as f64,
    }
}

/// The passes for a length, unless it has a prime factor that is too large.
fn radices(len: usize) -> Option<Vec<usize>> {
    let mut radices = prime_factors(len);
    if radices.last() > Some(&MAX_RADIX) {
        return None;
    }
    let [mut twos, mut threes] =
        [2, 3].map(|prime| radices.iter().filter(|&&p| p == prime).count());
    radices.retain(|&prime| prime > 3);
    radices.reverse();
    if twos % 3 == 1 && threes % 2 == 1 || twos == 1 && threes > 0 {
        radices.push(6);
        (twos, threes) = (twos - 1, threes - 1);
    }
    // Radix 8 is the widest whose values nearly fit 16 registers. Radix 4 comes last, where the
    // inputs of a butterfly are furthest apart and compete for the same sets of the cache.
    let fours = if twos == 1 { 0 } else { [0, 2, 1][twos % 3] };
    let eights = (twos - 2 * fours) / 3;
    let counts =
        [(9, threes / 2), (8, eights), (3, threes % 2), (4, fours), (2, (twos == 1).into())];
    radices.extend(counts.into_iter().flat_map(|(radix, count)| std::iter::repeat_n(radix, count)));
    Some(radices)
}

#[cfg(test)]
mod tests {
    use super::*;

    const AVX2: Machine = Machine { lanes: 4, real_bytes: 8 };

    #[test]
    fn every_length_has_a_recipe_of_that_length() {
        for lanes in [2, 16] {
            let machine = Machine { lanes, real_bytes: 4 };
            for len in (1..300).chain([
                4093,
                65537,
                2 * 1_000_003,
                31usize.pow(5),
                1 << 31,
                (1 << 32) + 15,
            ]) {
                assert_eq!(machine.recipe(len, 1).len(), len);
                assert_eq!(machine.recipe_across(len, 100, 100).len(), len);
            }
        }
    }

    #[test]
    fn each_kind_of_length_gets_its_algorithm() {
        assert_eq!(AVX2.recipe(1000, 1).to_string(), "8 x 5 x 5 x 5");
        assert_eq!(AVX2.recipe(7, 1000).to_string(), "7, a line in each lane");
        assert!(matches!(AVX2.recipe(1 << 20, 1), Recipe::Long(_)));
        assert!(matches!(AVX2.recipe(1009, 1), Recipe::Rader(_)));
        assert!(matches!(AVX2.recipe(2039, 1), Recipe::Bluestein { .. }));
        assert!(AVX2.recipe(12 * 257, 1).to_string().contains("[257: Rader"));
    }
}
