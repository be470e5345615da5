//! Roots of unity.

use std::f64::consts::FRAC_PI_4;

use warpmath_device::Complex64;

/// `exp(-2πi k / n)`.
///
/// The angle is reduced to the first octant in integers, so the error stays below an ulp for any
/// `k`, and symmetric roots are symmetric to the bit.
pub(crate) fn root(k: usize, n: usize) -> Complex64 {
    let eighths = k % n * 8;
    let (octant, past) = (eighths / n, eighths % n);
    let from_axis = if octant % 2 == 0 { past } else { n - past };
    let (sin, cos) = (FRAC_PI_4 * (from_axis as f64 / n as f64)).sin_cos();
    let (across, up) = if matches!(octant, 0 | 3 | 4 | 7) { (cos, sin) } else { (sin, cos) };
    Complex64::new(
        if (2..6).contains(&octant) { -across } else { across },
        if octant < 4 { -up } else { up },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_match_the_exponential_in_every_octant() {
        for n in [1, 2, 3, 8, 12, 1009] {
            for k in 0..2 * n {
                let expected = Complex64::cis(-std::f64::consts::TAU * (k % n) as f64 / n as f64);
                assert!((root(k, n) - expected).norm() < 2e-15, "{k} of {n}");
            }
        }
    }

    #[test]
    fn quarter_turns_are_exact() {
        let expected = [(1.0, 0.0), (0.0, -1.0), (-1.0, 0.0), (0.0, 1.0)];
        assert_eq!(
            [0, 1, 2, 3].map(|k| root(k << 10, 4096)),
            expected.map(|(re, im)| Complex64::new(re, im))
        );
    }
}
