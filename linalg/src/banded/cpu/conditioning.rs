//! Scales a band, and tells whether it is singular to working precision.

use super::Group;
use super::band::Band;
use crate::banded::tuning::{PROBES, SINGULAR_ERRORS};
use crate::number::{Number, Reals};

/// A number of moderate size and either sign, which looks random in `index` and in `probe`.
#[inline(always)]
fn noise(index: usize, probe: usize) -> f64 {
    let bits = ((index * (PROBES + 1) + probe + 1) as u32).wrapping_mul(0x9e37_79b9);
    let bits = (bits ^ bits >> 15).wrapping_mul(0x85eb_ca6b) as i32;
    f64::from(bits) / 4_294_967_296.0 + if bits < 0 { -0.75 } else { 0.75 }
}

impl<R: Reals, const PARTS: usize> Group<'_, R, PARTS> {
    /// Finds where the scaled matrix `A` is singular to working precision.
    ///
    /// If its inverse is large, `A⁻¹ e` is near a null vector `z` for most `e`. A change `E` of the entries
    /// makes it singular if `A⁻¹ E z` is about as large as `z`, which does not depend on the columns' scales.
    /// The last change follows the signs of `z`, as the rounding errors of equal rows can. An inverse that
    /// overflows counts as singular.
    #[inline(always)]
    pub(super) fn probe(
        &self,
        band: &Band<R, PARTS>,
        above: usize,
        scales: &[Number<R, 1>],
        [z, terms]: [&mut [Number<R, PARTS>]; 2],
    ) -> R::Mask {
        let zero = self.zero;
        for (i, entry) in z.iter_mut().enumerate() {
            *entry = Number::real(zero.like(noise(i, 0)));
        }
        band.solve(above, z);
        let size = largest(zero, z);
        let is_suspect = zero.epsilon().sqrt().recip().below(size);
        let mut is_singular = size.recip().equals(zero) & is_suspect;
        if !R::any(is_suspect) {
            return is_singular;
        }
        terms.fill(Number::real(zero));
        for j in 0..band.n {
            for i in band.rows(j, self.systems.bands[1]) {
                // SAFETY: the entry is within the matrix and its diagonals.
                let entry = unsafe { self.entry([i, j]) }.scaled(scales[i].re());
                let entry =
                    if band.is_definite { entry.scaled(scales[j].re()) } else { entry }.size();
                terms[i] = terms[i] + Number::real(entry * (z[j].size() / size));
                if band.is_definite && i > j {
                    terms[j] = terms[j] + Number::real(entry * (z[i].size() / size));
                }
            }
        }
        for (term, entry) in terms.iter_mut().zip(&*z) {
            *term = entry.scaled(term.re() / entry.size().max(zero.epsilon()));
        }
        for probe in 1..=PROBES + 1 {
            for (i, (entry, term)) in z.iter_mut().zip(&*terms).enumerate() {
                let errors = if probe > PROBES { 1.0 } else { SINGULAR_ERRORS * noise(i, probe) };
                *entry = term.scaled(zero.epsilon() * zero.like(errors));
            }
            band.solve(above, z);
            is_singular = is_singular | zero.like(1.0).below(largest(zero, z));
        }
        is_singular & is_suspect
    }
}

#[inline(always)]
fn largest<R: Reals, const PARTS: usize>(zero: R, x: &[Number<R, PARTS>]) -> R {
    let mut largest = zero;
    for entry in x {
        largest = largest.max(entry.size());
    }
    largest
}

/// Multiplies each row by a power of two that brings it near 1. A Hermitian matrix also has its columns
/// multiplied by those `scales`, which then bring its diagonal near 1.
#[inline(always)]
pub(super) fn equilibrate<R: Reals, const PARTS: usize>(
    band: &mut Band<R, PARTS>,
    above: usize,
    scales: &mut [Number<R, 1>],
) {
    for (i, scale) in scales.iter_mut().enumerate() {
        let mut size = band[[i, i]].size();
        if band.is_definite {
            size = size.sqrt();
        } else {
            for j in i.saturating_sub(band.lower)..band.n.min(i + above + 1) {
                size = size.max(band[[i, j]].size());
            }
        }
        *scale = Number::real(size.power_of_two().recip());
    }
    for j in 0..band.n {
        for i in band.rows(j, above) {
            let entry = band[[i, j]].scaled(scales[i].re());
            band[[i, j]] = if band.is_definite { entry.scaled(scales[j].re()) } else { entry };
        }
    }
}
