//! O'Neill's PCG XSL RR 128/64: a linear congruential generator, whose state is permuted into the output.
//!
//! Any number of steps is again an affine map, so jumps take logarithmic time (Brown, 1994).

const MULTIPLIER: u128 = 0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645;
/// The steps of NumPy's `jumped`: the period divided by the golden ratio, made odd.
pub(crate) const STREAM_STEPS: u128 = 0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pcg64State {
    /// The state before the step whose output has the next word.
    pub state: u128,
    pub increment: u128,
    /// True if the next word is the high half of that output.
    pub is_halfway: bool,
}

impl Pcg64State {
    /// The state after so many steps, of two words each.
    pub fn advanced(self, steps: u128) -> Self {
        Self { state: Jump::by(steps).apply(self.state, self.increment), ..self }
    }

    pub fn skipped(self, words: u128) -> Self {
        let is_odd = words % 2 == 1;
        let steps = words / 2 + u128::from(is_odd && self.is_halfway);
        Self { is_halfway: self.is_halfway != is_odd, ..self.advanced(steps) }
    }

    #[inline]
    pub fn next_word(&mut self) -> u32 {
        let next = Jump::STEP.apply(self.state, self.increment);
        self.is_halfway = !self.is_halfway;
        if self.is_halfway {
            return output(next) as u32;
        }
        self.state = next;
        (output(next) >> 32) as u32
    }
}

#[inline(always)]
pub(crate) fn output(state: u128) -> u64 {
    ((state >> 64) as u64 ^ state as u64).rotate_right((state >> 122) as u32)
}

/// A jump ahead by some number of steps: the factors of the state and of the increment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Jump(pub [u128; 2]);

impl Jump {
    pub const STEP: Self = Self([MULTIPLIER, 1]);

    pub const fn by(mut steps: u128) -> Self {
        let (mut total, mut power) = (Self([1, 0]), Self::STEP);
        while steps > 0 {
            if steps % 2 == 1 {
                total = total.then(power);
            }
            (steps, power) = (steps / 2, power.then(power));
        }
        total
    }

    /// This jump followed by `other`.
    const fn then(self, other: Self) -> Self {
        Self([other.apply(self.0[0], 0), other.apply(self.0[1], 1)])
    }

    #[inline(always)]
    pub const fn apply(self, state: u128, increment: u128) -> u128 {
        state.wrapping_mul(self.0[0]).wrapping_add(increment.wrapping_mul(self.0[1]))
    }
}
