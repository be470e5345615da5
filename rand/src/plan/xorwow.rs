//! Marsaglia's XORWOW: a xorshift generator of 160 bits, plus a Weyl sequence.
//!
//! A step of the xorshift part is linear over GF(2), so a jump is a polynomial in the step, reduced by its
//! characteristic polynomial (Haramoto, Matsumoto, Nishimura, Panneton and L'Ecuyer, 2008).

use bytemuck::{Pod, Zeroable};

pub(crate) const DEGREE: usize = 160;
pub(crate) const WEYL_STEP: u32 = 362_437;
/// The base-2 logarithm of the length of one of cuRAND's subsequences.
pub(crate) const SUBSEQUENCE_BITS: usize = 67;
/// The characteristic polynomial of a step.
const CHARACTERISTIC: [u64; 3] = [0x0861_0030_0006_0001, 0x0F3C_0035_0006_2121, 0x1_0000_0F0E];
/// Up to 2 to this power of steps are quicker to take than to jump.
const WALKED_BITS: usize = 8;

/// Entry `i` jumps ahead by 2^i steps.
pub(crate) static POWER_OF_TWO_JUMPS: [Jump; SUBSEQUENCE_BITS + 64] = {
    let mut all = [Jump::by(1); _];
    let mut bit = 1;
    while bit < all.len() {
        all[bit] = all[bit - 1].then(all[bit - 1]);
        bit += 1;
    }
    all
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct XorwowState {
    /// The last five values of the xorshift part, oldest first.
    pub values: [u32; 5],
    pub weyl: u32,
}

impl XorwowState {
    /// The state that `curand_init` makes of a seed.
    pub fn seeded(seed: u64) -> Self {
        let low = (seed as u32 ^ 0xAAD2_6B49).wrapping_mul(1_099_087_573);
        let high = ((seed >> 32) as u32 ^ 0xF7DC_EFDD).wrapping_mul(2_591_861_531);
        let values = [
            low.wrapping_add(123_456_789),
            low ^ 362_436_069,
            high.wrapping_add(521_288_629),
            high ^ 88_675_123,
            low.wrapping_add(5_783_321),
        ];
        Self { values, weyl: low.wrapping_add(high).wrapping_add(6_615_241) }
    }

    /// Takes a step and returns its word.
    #[inline]
    pub fn step(&mut self) -> u32 {
        let [a, b, c, d, e] = self.values;
        let mixed = a ^ a >> 2;
        self.values = [b, c, d, e, e << 4 ^ (e ^ mixed ^ mixed << 1)];
        self.weyl = self.weyl.wrapping_add(WEYL_STEP);
        self.values[4].wrapping_add(self.weyl)
    }

    /// The state after `count` times 2^`shift` steps.
    pub fn skipped(mut self, count: u128, shift: usize) -> Self {
        let steps = (count as u32).unbounded_shl(shift as u32);
        let weyl = self.weyl.wrapping_add(steps.wrapping_mul(WEYL_STEP));
        for _ in 0..steps % (1 << WALKED_BITS) {
            self.step();
        }
        for bit in WALKED_BITS.saturating_sub(shift)..(u128::BITS - count.leading_zeros()) as usize
        {
            if count >> bit & 1 == 1 {
                self.values = POWER_OF_TWO_JUMPS[shift + bit].apply(self);
            }
        }
        Self { weyl, ..self }
    }
}

/// A jump ahead by some number of steps: the coefficients of its polynomial, the lowest first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Jump(pub [u64; 3]);

impl Jump {
    pub const fn by(steps: usize) -> Self {
        if steps == 0 {
            return Self([1, 0, 0]);
        }
        let half = Self::by(steps / 2);
        let even = half.then(half);
        if steps.is_multiple_of(2) { even } else { even.and_a_step() }
    }

    /// This jump followed by `other`.
    pub const fn then(self, other: Self) -> Self {
        let (mut product, mut power) = (Self([0; 3]), DEGREE);
        while power > 0 {
            power -= 1;
            product = product.and_a_step().plus_if(other.has(power), self.0);
        }
        product
    }

    #[inline(always)]
    pub const fn has(self, power: usize) -> bool {
        self.0[power / 64] >> (power % 64) & 1 == 1
    }

    const fn and_a_step(self) -> Self {
        let [a, b, c] = self.0;
        Self([a << 1, b << 1 | a >> 63, c << 1 | b >> 63])
            .plus_if(self.has(DEGREE - 1), CHARACTERISTIC)
    }

    const fn plus_if(self, is_added: bool, [a, b, c]: [u64; 3]) -> Self {
        if is_added { Self([self.0[0] ^ a, self.0[1] ^ b, self.0[2] ^ c]) } else { self }
    }

    fn apply(self, mut state: XorwowState) -> [u32; 5] {
        let mut sum = [0; 5];
        for power in 0..DEGREE {
            let mask = u32::from(self.has(power)).wrapping_neg();
            sum = std::array::from_fn(|i| sum[i] ^ state.values[i] & mask);
            state.step();
        }
        sum
    }
}
