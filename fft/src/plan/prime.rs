//! The two ways to turn a transform of an awkward length into a circular correlation of a smooth
//! one, which is `F(F(a) · weights)` with two forward transforms `F`.

use warpmath_device::{Complex64, Result};

use super::numbers::{generator, product_modulo, smooth_multiples};
use super::roots::Roots;
use super::try_table;
use crate::cpu::host_transform;

/// For a prime length `p`: with `a[i] = x[order[i]]`, point `order[i]` of the transform is `x[0]`
/// plus point `i` of the correlation, of length `p - 1`.
pub(crate) struct Rader {
    /// The powers of a generator.
    pub order: Vec<u32>,
    /// Where `order` has each point. Point 0 comes after them all.
    pub logarithms: Vec<u32>,
    pub weights: Vec<Complex64>,
}

impl Rader {
    /// `prime` is below 2^32.
    pub fn new(prime: usize) -> Result<Self> {
        let (len, generator) = (prime - 1, generator(prime));
        let mut power = 1;
        let order = try_table(len, |_| {
            let next = product_modulo(power, generator, prime);
            std::mem::replace(&mut power, next) as u32
        })?;
        let mut logarithms = try_table(prime, |_| len as u32)?;
        order.iter().zip(0..).for_each(|(&k, i)| logarithms[k as usize] = i);
        let roots = Roots::new(prime)?;
        let mut weights = weights(len, |i| roots.at(order[i] as usize))?;
        // They are Gauss sums, whose known magnitude takes out half of the rounding error.
        let square = prime as f64 / (len as f64 * len as f64);
        for weight in &mut weights[1..] {
            let excess = weight.re.mul_add(weight.re, weight.im.mul_add(weight.im, -square));
            *weight -= *weight * (0.5 * excess / square);
        }
        weights[0] = Complex64::from(-1.0 / len as f64);
        Ok(Self { order, logarithms, weights })
    }
}

/// For any length `n`: with `a[j] = x[j] chirp[j]` and zeros after it, point `k` of the transform
/// is `chirp[k]` times point `padded - 1 - k` of the correlation.
pub(crate) struct Bluestein {
    pub chirp: Vec<Complex64>,
    pub weights: Vec<Complex64>,
}

impl Bluestein {
    /// The chirp is even, so its two ends can share a point.
    pub fn least_padded_len(len: usize) -> usize {
        2 * len - 2
    }

    /// The shortest few padded lengths that are smooth multiples of `step`, and the power of two.
    pub fn padded_lens(len: usize, step: usize) -> impl Iterator<Item = usize> {
        let least = Self::least_padded_len(len);
        smooth_multiples(step, least).take(6).chain([least.next_power_of_two()])
    }

    pub fn new(len: usize, padded: usize) -> Result<Self> {
        let mut chirp = try_table(len, |_| Complex64::ZERO)?;
        let roots = Roots::new(2 * len)?;
        for (j, factor) in chirp.iter_mut().enumerate() {
            *factor = roots.at(product_modulo(j, j, 2 * len));
        }
        // Input `j` meets output `k` at `j + padded - 1 - k`.
        let weights = weights(padded, |i| {
            let distance = (i + 1).min(padded - 1 - i);
            chirp.get(distance).map_or(Complex64::ZERO, Complex64::conj)
        })?;
        Ok(Self { chirp, weights })
    }
}

/// Those that make point `q` of the correlation `Σ a[i] kernel(i + q)`.
fn weights(len: usize, kernel: impl Fn(usize) -> Complex64) -> Result<Vec<Complex64>> {
    let mut weights = host_transform(&try_table(len, |i| kernel(i).conj())?)?;
    weights.iter_mut().for_each(|weight| *weight = weight.conj() / len as f64);
    Ok(weights)
}
