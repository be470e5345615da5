//! The rounding mode and the overflow rule of a conversion.

use warpmath_device::Rounding;

/// How to treat the values that the new type does not hold.
///
/// The default is what the free functions do: it rounds to nearest, and overflows to infinity. In
/// every mode a value is rounded once, and zeros, infinities and NaN stay what they are.
///
/// ```
/// use warpmath_half_float::device::{Cpu, f16};
/// use warpmath_half_float::{Conversion, Rounding};
///
/// let mut bounds = [f16::ZERO; 2];
/// let upward = Conversion::new().rounding(Rounding::Up).saturating();
/// upward.convert(&Cpu::new(), &[2048.1, 1e9], &mut bounds)?;
/// assert_eq!(bounds.map(f16::to_f32), [2050.0, 65504.0]);
/// # Ok::<(), warpmath_half_float::device::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Conversion {
    pub(crate) mode: Mode,
    pub(crate) saturates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Fixed(Rounding),
    Stochastic { seed: u64 },
}

impl Default for Mode {
    fn default() -> Self {
        Self::Fixed(Rounding::Nearest)
    }
}

impl Conversion {
    /// The default conversion, which rounds to nearest and overflows to infinity.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Rounds as IEEE 754 does in that direction. It replaces [`stochastic`](Self::stochastic).
    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { mode: Mode::Fixed(rounding), ..self }
    }

    /// Picks one of a value's two neighbours at random, so that the mean is the value itself.
    ///
    /// The choice depends only on `seed`, the value, and its row-major position in the result. It
    /// replaces [`rounding`](Self::rounding).
    pub fn stochastic(self, seed: u64) -> Self {
        Self { mode: Mode::Stochastic { seed }, ..self }
    }

    /// Keeps finite values finite: one that would overflow becomes the largest of its sign.
    pub fn saturating(self) -> Self {
        Self { saturates: true, ..self }
    }
}
