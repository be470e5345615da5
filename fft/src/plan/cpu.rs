//! The cost model that chooses the CPU's [`Recipe`] for a length.
//!
//! Costs are in cycles for one vector: a pair of registers that holds a complex point in each lane.
//! The model knows neither the threads nor the core that it runs on, so neither can change a
//! result's bits.

mod interleaved;
mod recipe;
mod tuning;

pub(crate) use recipe::{BatchedRecipe, FirstPass, Leaf, Recipe};
use tuning::*;
pub(crate) use tuning::{MAX_INTERLEAVED_LEN, MAX_RADIX, MAX_UNROLLED_INTERLEAVED};

use super::numbers::{divisors, gcd, largest_prime_factor, prime_factors};
use super::{bluestein, cheapest};

/// The registers to plan for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CpuModel {
    /// The reals in a register.
    pub lanes: usize,
    pub real_bytes: usize,
    /// True if the level has the kernels of a [`Recipe::Interleaved`].
    pub has_fixed_size_kernels: bool,
}

impl CpuModel {
    /// The recipe for `lines` lines that each have stride 1.
    pub fn recipe(self, len: usize, lines: usize) -> Recipe {
        self.costed(len, lines).1
    }

    /// The recipe for strided lines that lie side by side, in runs of `neighbours`.
    pub fn recipe_across(self, len: usize, neighbours: usize, lines: usize) -> Recipe {
        let (gathered, recipe) = self.costed(len, lines);
        let batched = (len <= MAX_BATCHED_LEN).then(|| self.batched(len, neighbours));
        let gathering = GATHER_COST * self.lanes as f64;
        let choices = batched.into_iter().chain([(gathered + gathering, recipe)]);
        cheapest(choices).expect("gathering is always a choice").1
    }

    /// The cheapest of the direct recipes, Rader's algorithm and Bluestein's, with its cost.
    fn costed(self, len: usize, lines: usize) -> (f64, Recipe) {
        let mut choices = Vec::from_iter(self.direct(len, lines));
        let largest = largest_prime_factor(len);
        if largest > SMALL_PRIME {
            let permuting = RADER_PERMUTATION_COST * self.lanes as f64;
            let calls = self.calls(CORRELATION_CALLS, len);
            let has_rader = largest == len
                && u32::try_from(len).is_ok()
                && largest_prime_factor(len - 1) <= MAX_RADIX;
            if let Some((cost, inner)) = self.direct(len - 1, 1).filter(|_| has_rader) {
                let cost = 2.0 * cost + permuting + RADER_PRODUCT_COST + calls;
                choices.push((cost, Recipe::Rader(inner.into())));
            }
            choices.extend(bluestein::padded_lens(len, PADDING_STEP).filter_map(|padded| {
                let (cost, inner) = self.direct(padded, 1)?;
                let cost =
                    (2.0 * cost + BLUESTEIN_PRODUCT_COST) * padded as f64 / len as f64 + calls;
                Some((cost, Recipe::Bluestein { len, padded: inner.into() }))
            }));
        }
        cheapest(choices).expect("a power of two has a direct recipe")
    }

    /// The cheapest recipe that does not turn the whole line into a correlation.
    fn direct(self, len: usize, lines: usize) -> Option<(f64, Recipe)> {
        if 2 * len * self.real_bytes >= FOUR_STEP_BYTES {
            return self.four_step(len);
        }
        if let Some(interleaved) = self.interleaved(len, lines) {
            return Some(interleaved);
        }
        let batched = (len <= MAX_BATCHED_LEN).then(|| self.batched(len, lines));
        let rows = divisors(len).into_iter().filter(|&rows| rows >= self.lanes && rows < len);
        cheapest(rows.filter_map(|rows| self.single(len, rows)).chain(batched))
    }

    fn batched(self, len: usize, lines: usize) -> (f64, Recipe) {
        let (cost, passes) = self.batched_passes(len);
        let moves = PANEL_COST + 2.0 * self.misses(len);
        ((cost + moves) * self.waste(lines), Recipe::Batched(passes))
    }

    /// The [`Recipe::Single`] whose first pass has length `rows`, if there is one.
    fn single(self, len: usize, rows: usize) -> Option<(f64, Recipe)> {
        let (columns, vectors) = (len / rows, len / self.lanes);
        let radices = radices(columns)?;
        let (first_cost, first_pass) = if has_first_butterfly(rows, self.lanes, self.real_bytes)
            && 2 * columns >= self.lanes
        {
            (first_butterfly_cost(rows), FirstPass::Butterfly(rows))
        } else if rows <= MAX_BATCHED_LEN && len > MAX_UNSPLIT_LEN {
            let (cost, passes) = self.batched_passes(rows);
            let calls = self.calls(FIRST_PASS_CALLS + passes.radices.len() as f64, len);
            let cost = (cost + FIRST_PASS_PANEL_COST) * self.waste(columns) + calls;
            (cost, FirstPass::Batched(passes))
        } else {
            return None;
        };
        let later_cost =
            (self.passes_cost(&radices, vectors) + self.misses(vectors)) * self.waste(rows);
        let cost = first_cost + later_cost + self.calls(radices.len() as f64, len);
        Some((cost, Recipe::Single { first_pass, radices }))
    }

    /// The cheapest four-step FFT, if `len` has two factors near its square root.
    fn four_step(self, len: usize) -> Option<(f64, Recipe)> {
        let near_the_root = |&rows: &usize| {
            let (short, long) = (rows.min(len / rows), rows.max(len / rows));
            short >= self.lanes && long <= MAX_BATCHED_LEN.max(MAX_FOUR_STEP_SKEW * len.isqrt())
        };
        cheapest(divisors(len).into_iter().filter(near_the_root).map(|rows| {
            let sides = [rows, len / rows];
            let [first, second] = sides.map(|side| self.batched_passes(side));
            let passes = first.0 * self.waste(sides[1]) + second.0 * self.waste(sides[0]);
            let imbalance = (sides[0].max(sides[1]) as f64 / len.isqrt() as f64).log2();
            // In place, the transposition moves runs as long as the sides' common divisor.
            let moving = TRANSPOSE_COST / gcd(sides[0], sides[1]) as f64;
            (passes + FOUR_STEP_COST + imbalance + moving, Recipe::FourStep([first.1, second.1]))
        }))
    }

    /// The cheapest passes for a line in each lane, with a leaf if `len` has a large prime factor.
    fn batched_passes(self, len: usize) -> (f64, BatchedRecipe) {
        let costed = |leaf: Option<(f64, Leaf)>| {
            let (leaf_cost, leaf) = leaf.map_or((0.0, None), |(cost, leaf)| (cost, Some(leaf)));
            let radices = radices(len / leaf.as_ref().map_or(1, |leaf| leaf.len))?;
            Some((leaf_cost + self.passes_cost(&radices, len), BatchedRecipe { leaf, radices }))
        };
        let factors = prime_factors(len);
        let awkward: usize = factors.iter().filter(|&&prime| prime > MAX_RADIX).product();
        let largest = factors.last().copied().filter(|&prime| prime > SMALL_PRIME);
        let leaf = if awkward > 1 { Some(awkward) } else { largest }.map(|len| self.leaf(len));
        cheapest([costed(None), costed(leaf)].into_iter().flatten()).expect("the rest is smooth")
    }

    /// The cheapest correlation for a leaf of `len` points.
    fn leaf(self, len: usize) -> (f64, Leaf) {
        let rader = (largest_prime_factor(len) == len).then_some(len - 1);
        let lens = rader.into_iter().chain(bluestein::padded_lens(len, PADDING_STEP));
        let choices = lens.filter_map(|inner| {
            let correlation = radices(inner)?;
            let products = if inner < len { RADER_LEAF_COST } else { BLUESTEIN_LEAF_COST };
            let moves = products + LEAF_MISSES * self.misses(2 * inner);
            let cost = (2.0 * self.passes_cost(&correlation, inner) + moves) * inner as f64;
            let calls = CALL_COST * (2 * correlation.len() + 2) as f64;
            Some(((cost + calls) / len as f64, Leaf { len, correlation }))
        });
        cheapest(choices).expect("a power of two has radices")
    }

    /// The cost of passes that run depth first, and end in a transform of `vectors`.
    fn passes_cost(self, radices: &[usize], mut vectors: usize) -> f64 {
        let costs = radices.iter().rev().map(|&radix| {
            let cost = pass_cost(radix) + self.misses(vectors);
            vectors /= radix;
            cost
        });
        costs.sum()
    }

    /// What a pass over `vectors` and as many twiddles adds for the caches that they overflow.
    fn misses(self, vectors: usize) -> f64 {
        let bytes = 4 * vectors * self.lanes * self.real_bytes;
        f64::from(bytes > L1_BYTES) * L1_MISS_COST + f64::from(bytes > L2_BYTES) * L2_MISS_COST
    }

    /// The cost of `count` calls, shared among the vectors of a line of `len` points.
    fn calls(self, count: f64, len: usize) -> f64 {
        count * CALL_COST * self.lanes as f64 / len as f64
    }

    /// The factor by which work grows when `count` is rounded up to whole registers.
    fn waste(self, count: usize) -> f64 {
        count.max(1).next_multiple_of(self.lanes) as f64 / count.max(1) as f64
    }
}

/// True if there is a [`FirstPass::Butterfly`] of this radix. Only 512-bit registers gain by 16.
pub(crate) const fn has_first_butterfly(radix: usize, lanes: usize, real_bytes: usize) -> bool {
    radix >= lanes && (radix == 4 || radix == 8 || radix == 16 && lanes * real_bytes == 64)
}

/// The radices of the passes for a length, unless it has a prime factor that is too large.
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

    const AVX2: CpuModel = CpuModel { lanes: 4, real_bytes: 8, has_fixed_size_kernels: true };

    #[test]
    fn every_length_has_a_recipe_of_that_length() {
        for lanes in [2, 16] {
            let model = CpuModel { lanes, real_bytes: 4, has_fixed_size_kernels: lanes > 2 };
            for len in (1..300).chain([
                4093,
                65537,
                2 * 1_000_003,
                31usize.pow(5),
                1 << 31,
                (1 << 32) + 15,
            ]) {
                assert_eq!(model.recipe(len, 1).len(), len);
                assert_eq!(model.recipe_across(len, 100, 100).len(), len);
            }
        }
    }

    #[test]
    fn each_kind_of_length_gets_its_algorithm() {
        assert_eq!(AVX2.recipe(1000, 1).to_string(), "8 x 5 x 5 x 5");
        assert_eq!(AVX2.recipe(24, 1).to_string(), "12 x 2, interleaved");
        assert_eq!(AVX2.recipe(7, 1000).to_string(), "7, a line in each lane");
        assert!(matches!(AVX2.recipe(1 << 20, 1), Recipe::FourStep(_)));
        assert!(matches!(AVX2.recipe(1009, 1), Recipe::Rader(_)));
        assert!(matches!(AVX2.recipe(2039, 1), Recipe::Bluestein { .. }));
        assert!(AVX2.recipe(12 * 257, 1).to_string().contains("[257: Rader"));
    }
}
