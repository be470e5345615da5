//! The twiddles between the two sets of transforms of the four-step FFT.
//!
//! A table of them would be as large as the line, so each is made from a coarse and a fine root.

use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, MAX_LANES, Warp};

use super::table::nearest;
use crate::cpu::layout::panel::Panel;
use crate::cpu::tuning::TWIDDLE_RUN;
use crate::plan::roots::Roots;

/// Multiplies point `k` of column `j` by `exp(-2πi jk / len)`.
pub(crate) struct FourStepTwiddles {
    fine_bits: u32,
    /// The table of [`Roots::factors`].
    factors: Vec<Complex64>,
}

impl FourStepTwiddles {
    pub fn new(len: usize) -> Result<Self> {
        Ok(Self { fine_bits: Roots::fine_bits(len), factors: Roots::new(len)?.factors()? })
    }

    /// `exp(-2πi exponent / len)`, for an exponent below the length.
    #[inline(always)]
    pub fn root(&self, exponent: usize) -> Complex64 {
        let fine_len = 1 << self.fine_bits;
        let coarse = self.factors[fine_len + (exponent >> self.fine_bits)];
        coarse + coarse * self.factors[exponent & (fine_len - 1)]
    }

    /// The twiddle of point `k` of each of these `lines`.
    #[inline(always)]
    fn roots<T: Float, W: Warp>(&self, warp: W, lines: &Range<usize>, k: usize) -> Split<T, W> {
        let mut roots = [[T::ZERO; 2]; MAX_LANES];
        for (root, line) in roots.iter_mut().zip(lines.clone()) {
            *root = nearest(self.root(line * k));
        }
        // SAFETY: there is a root for each lane.
        unsafe { Split::read(warp, roots.as_ptr().cast()) }
    }

    /// Multiplies one group of a panel by its twiddles. The panel starts at column `first`.
    ///
    /// # Safety
    /// The panel must have this group, valid for reading and writing.
    pub unsafe fn apply<T: Float, W: Warp>(
        &self,
        warp: W,
        panel: Panel<T>,
        first: usize,
        group: usize,
    ) {
        let start = first + group * Lanes::<T, W>::COUNT;
        let lines = start..(start + Lanes::<T, W>::COUNT).min(first + panel.lines);
        warp.codelet(
            #[inline(always)]
            move || {
                let mut fine = [Split::<T, W>::splat(warp, [T::ZERO; 2]); TWIDDLE_RUN];
                for (k, roots) in fine.iter_mut().take(panel.len).enumerate() {
                    *roots = self.roots(warp, &lines, k);
                }
                let mut next = self.roots(warp, &lines, 0);
                for run in (0..panel.len).step_by(TWIDDLE_RUN) {
                    let coarse = next;
                    next = self.roots(warp, &lines, (run + TWIDDLE_RUN).min(panel.len - 1));
                    for (k, &fine) in (run..panel.len).zip(&fine) {
                        let at = panel.vector::<W>(group, k);
                        // SAFETY: `k` is below the length, so the vector is in the group.
                        unsafe { (Split::load(warp, at) * (coarse * fine)).store(at) };
                    }
                }
            },
        );
    }
}
