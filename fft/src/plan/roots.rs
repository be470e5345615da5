//! Roots of unity (twiddle factors), worked out in fixed point and rounded once.
//!
//! Integer arithmetic makes them the same on every platform, and lets a butterfly have them as
//! compile-time constants.

use warpmath_device::{Complex64, Result};

use super::try_table;

const BITS: u32 = 62;
const ONE: i128 = 1 << BITS;
/// An eighth of a turn, in units of 2^-64 radians.
const EIGHTH: u128 = 0xc90f_daa2_2168_c235;

/// A complex number in units of 2^-[`BITS`].
#[derive(Clone, Copy)]
struct Fixed([i64; 2]);

impl Fixed {
    const fn root(k: usize, n: usize) -> Self {
        let (eighths, n) = ((k % n) as u128 * 8, n as u128);
        let (octant, past) = (eighths / n, eighths % n);
        let from_axis = if octant % 2 == 0 { past } else { n - past };
        let angle = ((EIGHTH * from_axis / n) >> (64 - BITS)) as i128;

        // Taylor's series, of which ten terms are enough within an octant.
        let square = (angle * angle) >> BITS;
        let (mut cos, mut sinc, mut power) = (ONE, ONE, 20);
        while power > 0 {
            cos = ONE - (((cos * square) >> BITS) as i64 / (power * (power - 1))) as i128;
            sinc = ONE - (((sinc * square) >> BITS) as i64 / (power * (power + 1))) as i128;
            power -= 2;
        }
        let (cos, sin) = (cos as i64, ((sinc * angle) >> BITS) as i64);
        let (across, up) = if matches!(octant, 0 | 3 | 4 | 7) { (cos, sin) } else { (sin, cos) };
        Self([
            if matches!(octant, 2..6) { -across } else { across },
            if octant < 4 { -up } else { up },
        ])
    }

    #[inline]
    fn times(self, Self([c, d]): Self) -> Self {
        let (Self([a, b]), product) = (self, |x: i64, y: i64| i128::from(x) * i128::from(y));
        let (re, im) = (product(a, c) - product(b, d), product(a, d) + product(b, c));
        Self([(re >> BITS) as i64, (im >> BITS) as i64])
    }

    #[inline]
    const fn rounded(self) -> Complex64 {
        Complex64::new(self.0[0] as f64 / ONE as f64, self.0[1] as f64 / ONE as f64)
    }
}

/// `exp(-2πi k / n)`.
pub(crate) const fn root(k: usize, n: usize) -> Complex64 {
    Fixed::root(k, n).rounded()
}

/// All roots of one order, each as the product of a coarse and a fine root from two tables of about
/// the square root of that size.
pub(crate) struct Roots {
    fine_bits: u32,
    coarse: Vec<Fixed>,
    fine: Vec<Fixed>,
}

impl Roots {
    pub fn new(order: usize) -> Result<Self> {
        let fine_bits = Self::fine_bits(order);
        let root = |k| Fixed::root(k, order);
        Ok(Self {
            fine_bits,
            coarse: try_table(order.div_ceil(1 << fine_bits), |k| root(k << fine_bits))?,
            fine: try_table(1 << fine_bits, root)?,
        })
    }

    /// The low bits of an exponent that choose the fine root.
    pub fn fine_bits(order: usize) -> u32 {
        order.ilog2() / 2
    }

    /// [`root`]`(k, order)`, for a `k` below the order.
    #[inline]
    pub fn at(&self, k: usize) -> Complex64 {
        self.coarse[k >> self.fine_bits].times(self.fine[k & (self.fine.len() - 1)]).rounded()
    }

    /// A table from which a kernel can make any root: each fine root minus one, and then the coarse
    /// roots. `coarse + coarse * fine` is then nearly as exact as `coarse`.
    pub fn factors(&self) -> Result<Vec<Complex64>> {
        try_table(self.fine.len() + self.coarse.len(), |k| match self.fine.get(k) {
            Some(&Fixed([re, im])) => Fixed([re - ONE as i64, im]).rounded(),
            None => self.coarse[k - self.fine.len()].rounded(),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_1_SQRT_2, TAU};

    use super::*;

    #[test]
    fn roots_match_the_exponential_in_every_octant() {
        for n in [1, 2, 3, 8, 12, 1009] {
            let roots = Roots::new(n).unwrap();
            for k in 0..n {
                let expected = Complex64::cis(-TAU * k as f64 / n as f64);
                assert!((root(k + n, n) - expected).norm() < 2e-15, "{k} of {n}");
                assert!((roots.at(k) - root(k, n)).norm() < 1.2e-16, "{k} of {n}");
            }
        }
    }

    #[test]
    fn known_roots_are_rounded_correctly() {
        assert_eq!(root(1024, 4096), Complex64::new(0.0, -1.0));
        assert_eq!(root(3, 8), Complex64::new(-FRAC_1_SQRT_2, -FRAC_1_SQRT_2));
        assert_eq!(root(1, 3), Complex64::new(-0.5, -0.75f64.sqrt()));
    }
}
