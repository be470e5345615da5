//! The directions of rounding, which conversions and expressions share.

/// Which neighbour stands for a number that a type does not hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The nearer one, or in a tie the one whose last bit is 0.
    #[default]
    Nearest,
    /// The one that is smaller in size.
    TowardZero,
    /// The one toward positive infinity.
    Up,
    /// The one toward negative infinity.
    Down,
}
