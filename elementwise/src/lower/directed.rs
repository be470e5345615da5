//! Directed rounding: round to nearest, find the side of the exact result, and step toward it.

use warpmath_device::Rounding;

use super::Word;
use crate::program::Op;

impl Word {
    pub fn add_rounded(self, other: Self, rounding: Rounding) -> Self {
        // Rounding down is the one mode in which opposites add up to -0.
        if rounding == Rounding::Down {
            return -(-self).add_rounded(-other, Rounding::Up);
        }
        let (sum, is_smaller) = (self + other, self.abs().below(other.abs()));
        let error = is_smaller.select(self, other) - (sum - is_smaller.select(other, self));
        sum.stepped(rounding, [error.above(0.0), error.below(0.0)])
    }

    pub fn mul_rounded(self, other: Self, rounding: Rounding) -> Self {
        let product = self * other;
        product.stepped(rounding, compare_product(self, other, product))
    }

    pub fn div_rounded(self, other: Self, rounding: Rounding) -> Self {
        let quotient = self / other;
        let [above, below] = compare_product(quotient, other.abs(), self.times_sign_of(other));
        quotient.stepped(rounding, [below, above])
    }

    pub fn sqrt_rounded(self, rounding: Rounding) -> Self {
        let root = self.unary(Op::Sqrt);
        let [above, below] = compare_product(root, root, self.abs());
        root.stepped(rounding, [below, above])
    }

    /// Corrects a result that was rounded to nearest. The masks say where the exact result is
    /// `above` or `below` it.
    fn stepped(self, rounding: Rounding, [above, below]: [Self; 2]) -> Self {
        // A mask is -1, and the bits count away from zero.
        let (bits, is_negative) = (self.reinterpret(above.ty), self.has_sign());
        let stepped = match rounding {
            Rounding::Up => bits + is_negative.select(above, -above),
            Rounding::Down => bits + is_negative.select(-below, below),
            Rounding::TowardZero => bits + is_negative.select(above, below),
            _ => bits,
        };
        stepped.reinterpret(self.ty)
    }
}

/// The masks of where the exact product `a b` is above `c`, and of where it is below.
///
/// A difference that underflows keeps its sign, and an exact zero has none.
fn compare_product(a: Word, b: Word, c: Word) -> [Word; 2] {
    let (shortfall, excess) = ((-a).fma(b, c), a.fma(b, -c));
    let is_number = excess.equals(excess);
    [shortfall.has_sign() & is_number, excess.has_sign() & is_number]
}
