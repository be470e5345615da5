//! Cosine and sine transforms (DCT and DST), each as an FFT between two cheap maps.
//!
//! | Type | Before | Transform | After |
//! |---|---|---|---|
//! | 1 | Extend to a whole even or odd period | Real | Take the real or the imaginary parts |
//! | 2 | Even points, then odd ones backwards (Makhoul) | Real | Twiddle; each point gives two |
//! | 3 | The steps of type 2, undone | Inverse real | |
//! | 4, even | Pair the points from both ends; twiddle | Complex, half as long | Twiddle; unpair |
//! | 4, odd | Every fourth point of the extended line | Real | Rotate by odd multiples of π/4 |
//!
//! Except for type 1, a sine transform is the cosine transform with one side reversed, and every
//! other point of the other side negated.

use warpmath_device::{Complex64, Result};

use crate::Trig;
use crate::plan::roots::Roots;
use crate::plan::{Direction, try_table};

/// The roots of unity of one `order` with exponents `step * k + offset`, for `k` below `count`.
pub(crate) struct Progression {
    pub order: usize,
    count: usize,
    step: usize,
    offset: usize,
}

impl Progression {
    /// The twiddles that untangle the half-length complex transform of a real line of even `len`.
    pub fn real_twiddles(len: usize) -> Self {
        Self { order: len, count: len / 2 + 1, step: 1, offset: 0 }
    }

    pub fn table<T>(&self, convert: impl Fn(Complex64) -> T) -> Result<Vec<T>> {
        let roots = Roots::new(self.order)?;
        try_table(self.count, |k| convert(roots.at(self.step * k + self.offset)))
    }
}

/// The twiddles of a transform of `len` points, if it has any.
pub(crate) fn twiddles(trig: Trig, len: usize) -> Option<Progression> {
    match trig.number() {
        2 | 3 => Some(Progression { order: 4 * len, count: len / 2 + 1, step: 1, offset: 0 }),
        4 if len.is_multiple_of(2) => {
            Some(Progression { order: 16 * len, count: len / 2, step: 8, offset: 1 })
        }
        _ => None,
    }
}

/// The factor by which the inner Fourier transform must be scaled.
pub(crate) fn gain(trig: Trig, len: usize) -> f64 {
    match trig.number() {
        1 | 3 => 1.0,
        4 if len % 2 == 1 => std::f64::consts::SQRT_2,
        _ => 2.0,
    }
}

/// The direction of the inner Fourier transform.
pub(crate) fn direction(trig: Trig) -> Direction {
    if trig.number() == 3 { Direction::Inverse } else { Direction::Forward }
}
