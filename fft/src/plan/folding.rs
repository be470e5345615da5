//! What the symmetries of a long real line let its passes leave out.

use super::{Axis, Kind};
use crate::Trig;

/// The line is an array whose axes are transformed in turn, from the outermost in.
///
/// As it is real, the later half of the outermost axis mirrors the earlier once that is
/// transformed. If it is also even or odd, so does that of the innermost until it is.
///
/// `long.cu` has the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Folding {
    Real = 1,
    Even,
    Odd,
}

impl Folding {
    /// With the length of the real transform, for the lines whose complex transform would take two
    /// copies of them.
    pub fn of(axis: &Axis) -> Option<(Self, usize)> {
        let len = axis.real_len()?;
        match axis.kind {
            Kind::Trig { trig: Trig::Dct1, .. } => Some((Self::Even, len)),
            Kind::Trig { trig: Trig::Dst1, .. } => Some((Self::Odd, len)),
            _ => (len % 2 == 1).then_some((Self::Real, len)),
        }
    }

    /// The points to keep of the outermost axis and of the innermost.
    pub fn kept(self, [outermost, innermost]: [usize; 2]) -> [usize; 2] {
        [outermost / 2 + 1, if self == Self::Real { innermost } else { innermost / 2 + 1 }]
    }
}
