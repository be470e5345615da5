//! The tables of Rader's algorithm, which turns a transform of a prime length `p` into a circular
//! [correlation](super::correlation) of length `p - 1`.
//!
//! Let `a[i] = x[order[i]]`. Point `order[i]` of the transform is then `x[0]` plus point `i` of the
//! correlation of `a`.

use warpmath_device::{Complex64, Result};

use super::correlation::{HostTransform, weights};
use crate::plan::numbers::{mul_mod, primitive_root};
use crate::plan::roots::Roots;
use crate::plan::try_table;

pub(crate) struct RaderTables {
    /// The powers of a primitive root modulo `p`.
    pub order: Vec<u32>,
    /// The discrete logarithm of each point: its index in `order`. Point 0 gets `p - 1`.
    pub logarithms: Vec<u32>,
    /// The weights of the correlation.
    pub weights: Vec<Complex64>,
}

impl RaderTables {
    /// Makes the tables for a `prime` below 2^32.
    pub fn new(prime: usize, transform: HostTransform) -> Result<Self> {
        let (len, generator) = (prime - 1, primitive_root(prime));
        let mut power = 1;
        let order = try_table(len, |_| {
            let next = mul_mod(power, generator, prime);
            std::mem::replace(&mut power, next) as u32
        })?;
        let mut logarithms = try_table(prime, |_| len as u32)?;
        order.iter().zip(0..).for_each(|(&k, i)| logarithms[k as usize] = i);
        let roots = Roots::new(prime)?;
        let mut weights = weights(len, |i| roots.at(order[i] as usize), transform)?;
        // The weights are Gauss sums. Scaling each to its known magnitude takes out half of the
        // rounding error.
        let square = prime as f64 / (len as f64 * len as f64);
        for weight in &mut weights[1..] {
            let excess = weight.re.mul_add(weight.re, weight.im.mul_add(weight.im, -square));
            *weight -= *weight * (0.5 * excess / square);
        }
        weights[0] = Complex64::from(-1.0 / len as f64);
        Ok(Self { order, logarithms, weights })
    }
}
