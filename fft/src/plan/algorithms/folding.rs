//! Folding: the symmetries that let the four-step FFT of a long real line store only a half or a
//! quarter of its intermediate array.
//!
//! The four-step FFT sees the line as an array, and transforms its axes from the outermost in. The
//! line is real, so once the outermost axis is transformed, its second half is the conjugate mirror
//! image of its first (Hermitian symmetry). If the line is also even or odd, the second half of the
//! innermost axis mirrors the first until that axis is transformed.

use crate::Trig;
use crate::plan::{Axis, AxisKind};

/// The symmetry of a folded line. The values start at 1, since the GPU's kernel takes 0 for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Folding {
    /// A real line of odd length.
    Real = 1,
    /// The even period of a DCT of type 1.
    Even,
    /// The odd period of a DST of type 1.
    Odd,
}

impl Folding {
    /// The folding of the lines along `axis`, and the length of their real transform. Only lines
    /// whose complex transform would take two copies of them are folded.
    pub fn of(axis: &Axis) -> Option<(Self, usize)> {
        let len = axis.real_len()?;
        match axis.kind {
            AxisKind::Trig { trig: Trig::Dct1, .. } => Some((Self::Even, len)),
            AxisKind::Trig { trig: Trig::Dst1, .. } => Some((Self::Odd, len)),
            _ => (len % 2 == 1).then_some((Self::Real, len)),
        }
    }

    /// How many points of the outermost and of the innermost axis are stored between passes.
    pub fn kept(self, [outermost, innermost]: [usize; 2]) -> [usize; 2] {
        [outermost / 2 + 1, if self == Self::Real { innermost } else { innermost / 2 + 1 }]
    }
}
