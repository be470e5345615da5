//! L'Ecuyer's MRG32k3a: two multiple recursive generators of order 3, combined by subtraction.
//!
//! Each step multiplies a state by a matrix, so a power of that matrix jumps ahead.

pub(crate) const MODULI: [u64; 2] = [(1 << 32) - 209, (1 << 32) - 22853];
/// The next value of the first recurrence is `FACTORS[0][0] * x[1] - FACTORS[0][1] * x[0]`. That of
/// the second has `x[2]` for `x[1]`.
pub(crate) const FACTORS: [[u64; 2]; 2] = [[1_403_580, 810_728], [527_612, 1_370_589]];
/// Turns an output into L'Ecuyer's uniform value.
pub(crate) const NORM: f64 = 1.0 / (MODULI[0] + 1) as f64;

/// Entry `i` jumps ahead by 2^i steps.
pub(crate) static POWER_OF_TWO_JUMPS: [Jump; 192] = {
    let mut all = [Jump::STEP; _];
    let mut bit = 1;
    while bit < all.len() {
        all[bit] = all[bit - 1].then(&all[bit - 1]);
        bit += 1;
    }
    all
};

/// The last three values of each recurrence, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct State(pub [[u64; 3]; 2]);

impl State {
    /// Takes a step and returns its output, which is from 1 to the first modulus.
    #[inline]
    pub fn step(&mut self) -> u64 {
        for (part, x) in self.0.iter_mut().enumerate() {
            let ([plus, minus], modulus) = (FACTORS[part], MODULI[part]);
            *x = [x[1], x[2], (plus * x[1 + part] + minus * (modulus - x[0])) % modulus];
        }
        let [[.., first], [.., second]] = self.0;
        if first > second { first - second } else { first + MODULI[0] - second }
    }

    /// The state after `count` times 2^`shift` steps.
    pub fn skipped(self, count: u128, shift: usize) -> Self {
        let bits =
            (0..(u128::BITS - count.leading_zeros()) as usize).filter(|bit| count >> bit & 1 == 1);
        bits.fold(self, |state, bit| POWER_OF_TWO_JUMPS[shift + bit].apply(state))
    }
}

/// The words that follow a state. With `UNITS` they are the bits of L'Ecuyer's uniform values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MrgWords<const UNITS: bool>(pub State);

impl<const UNITS: bool> MrgWords<UNITS> {
    pub const WORDS_PER_STEP: usize = if UNITS { 2 } else { 1 };
}

/// Spreads the outputs over all 32-bit words, with 209 evenly spaced ones left out.
#[inline]
pub(crate) fn word_of(output: u64) -> u32 {
    (output - 1 + ((209 * (output - 1) + (1 << 31)) >> 32)) as u32
}

/// A jump ahead by some number of steps: a transition matrix for each recurrence.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Jump(pub [[[u64; 3]; 3]; 2]);

impl Jump {
    const STEP: Self = Self([
        [[0, 1, 0], [0, 0, 1], [MODULI[0] - FACTORS[0][1], FACTORS[0][0], 0]],
        [[0, 1, 0], [0, 0, 1], [MODULI[1] - FACTORS[1][1], 0, FACTORS[1][0]]],
    ]);

    /// The jump by `steps`, which must be positive.
    pub const fn by(steps: usize) -> Self {
        if steps == 1 {
            return Self::STEP;
        }
        let half = Self::by(steps / 2);
        let even = half.then(&half);
        if steps.is_multiple_of(2) { even } else { even.then(&Self::STEP) }
    }

    /// This jump followed by `other`.
    const fn then(&self, other: &Self) -> Self {
        let (mut product, mut entry) = (*self, 0);
        while entry < 18 {
            let (part, row, column) = (entry / 9, entry / 3 % 3, entry % 3);
            let [top, middle, bottom] = &self.0[part];
            product.0[part][row][column] = dot(
                other.0[part][row],
                [top[column], middle[column], bottom[column]],
                MODULI[part],
            );
            entry += 1;
        }
        product
    }

    pub fn apply(&self, State(values): State) -> State {
        State([0, 1].map(|part| self.0[part].map(|row| dot(row, values[part], MODULI[part]))))
    }
}

#[inline(always)]
const fn dot(a: [u64; 3], b: [u64; 3], modulus: u64) -> u64 {
    (a[0] * b[0] % modulus + a[1] * b[1] % modulus + a[2] * b[2] % modulus) % modulus
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_reach_both_ends_and_mirror_each_other() {
        assert_eq!([1, 2, MODULI[0]].map(word_of), [0, 1, u32::MAX]);
        for output in (1..MODULI[0]).step_by(99_991) {
            assert!(word_of(output).abs_diff(!word_of(MODULI[0] + 1 - output)) <= 1);
        }
    }
}
