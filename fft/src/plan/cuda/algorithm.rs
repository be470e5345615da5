//! How a block transforms a line.
//!
//! Costs are for a point, in accesses to shared memory. About 19 of them take as long as reading
//! and writing the point in global memory, and 8 operations on `f64` as long as one.

use std::fmt;

use warpmath_device::{Complex64, Result};

use crate::plan::numbers::{largest_prime_factor, prime_factors};
use crate::plan::prime::Bluestein;
use crate::plan::roots::Roots;
use crate::plan::{cheapest, product_text};

/// A thread can hold a butterfly of this radix with room to spare.
const ROOMY_RADIX: usize = 16;
const MAX_COMPOSITE_RADIX: usize = 32;
const MAX_PRIME_RADIX: usize = 47;
/// With a larger prime in its correlation, Rader's algorithm loses to Bluestein's.
const MAX_RADER_RADIX: usize = 19;
/// A short line with no larger prime has two thirds of the error without Bluestein's algorithm,
/// and gains little by it.
const SMALL_PRIME: usize = 43;

/// `tile.cuh` has the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    Direct,
    Rader,
    Bluestein,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Algorithm {
    pub method: Method,
    pub len: usize,
    /// Of the line itself, or of its correlation. Largest first, since the last pass stores runs
    /// of all but its own factor.
    pub radices: Vec<usize>,
}

impl Algorithm {
    /// The cheapest one whose passes work on at most `most_points`, and its cost.
    pub fn new(len: usize, most_points: usize) -> Option<(f64, Self)> {
        if len > most_points {
            return None;
        }
        let largest = largest_prime_factor(len);
        let mut choices = vec![(Method::Direct, len)];
        if largest > ROOMY_RADIX {
            let has_rader = largest == len && largest_prime_factor(len - 1) <= MAX_RADER_RADIX;
            choices.extend(has_rader.then_some((Method::Rader, len - 1)));
            let has_bluestein = largest > SMALL_PRIME || len > ROOMY_RADIX.pow(2);
            choices.extend(has_bluestein.then(|| (Method::Bluestein, padded_len(len))));
        }
        choices.retain(|&(_, points)| points <= most_points);
        cheapest(choices.into_iter().filter_map(|(method, points)| {
            let radices = radices(points)?;
            let passes: f64 = radices.iter().copied().map(pass_cost).sum();
            let cost = match method {
                Method::Direct => passes - 3.0,
                Method::Rader => 2.0 * passes,
                Method::Bluestein => 1.2 * passes * points as f64 / len as f64,
            };
            Some((cost, Self { method, len, radices }))
        }))
    }

    /// Of the lines that the passes work on.
    pub fn points(&self) -> usize {
        self.radices.iter().product()
    }

    /// The lanes that the passes take for `lines`, for each one that they use.
    pub fn waste(&self, lines: usize) -> f64 {
        let tasks = self.radices.iter().map(|radix| lines * self.points() / radix);
        let wastes = tasks.map(|tasks| tasks.next_multiple_of(32) as f64 / tasks as f64);
        wastes.sum::<f64>() / self.radices.len() as f64
    }

    /// For each pass and each output after the first, a factor for each point of the axes below.
    pub fn twiddles(&self) -> Result<Vec<Complex64>> {
        let (roots, mut table, mut above) = (Roots::new(self.points())?, Vec::new(), 1);
        for &radix in &self.radices {
            let below = self.points() / above / radix;
            let exponents = (1..radix).flat_map(|k| (0..below).map(move |rest| k * rest * above));
            table.extend(exponents.map(|exponent| roots.at(exponent)));
            above *= radix;
        }
        Ok(table)
    }
}

/// Only lengths that are nearly powers of two fill every warp in every pass, which matters more
/// than a few points.
fn padded_len(len: usize) -> usize {
    let least = Bluestein::least_padded_len(len);
    let unit = least.next_power_of_two() / 16;
    // In a long line, a factor 9 leaves more threads idle than it saves points.
    let units = if unit < ROOMY_RADIX.pow(2) { &[9, 10, 12, 16][..] } else { &[10, 12, 16] };
    units.iter().map(|units| units * unit).find(|&padded| padded >= least).expect("16 do")
}

/// The most even of the shortest lists of radices for `points`, largest first.
fn radices(points: usize) -> Option<Vec<usize>> {
    let largest = largest_prime_factor(points);
    // Wider butterflies cost nothing where a prime needs the registers anyway. They also pay where
    // they fill every warp, in a tile that leaves room for few others.
    let roomy = largest.clamp(ROOMY_RADIX, MAX_COMPOSITE_RADIX);
    let is_bulky = points > ROOMY_RADIX.pow(3) && points.is_multiple_of(ROOMY_RADIX.pow(2));
    let wide = if is_bulky { MAX_COMPOSITE_RADIX } else { roomy };
    let limits = [(1, roomy), (2, roomy), (3, wide), (4, wide), (5, wide), (6, wide)];
    let limits = limits.into_iter().filter(|_| largest <= MAX_PRIME_RADIX);
    limits.filter_map(|(passes, most)| split(points, passes, most, MAX_PRIME_RADIX)).next()
}

/// `passes` radices, none above `most`, and none but a prime above `most_composite`.
fn split(points: usize, passes: u32, most_composite: usize, most: usize) -> Option<Vec<usize>> {
    let fits =
        |radix| radix <= most && (radix <= most_composite || largest_prime_factor(radix) == radix);
    if passes == 1 {
        return fits(points).then(|| vec![points]);
    }
    let mut firsts =
        (2..=most).filter(|&first| points.is_multiple_of(first) && first.pow(passes) >= points);
    firsts.find_map(|first| {
        let rest =
            fits(first).then(|| split(points / first, passes - 1, most_composite, first))??;
        Some([vec![first], rest].concat())
    })
}

fn pass_cost(radix: usize) -> f64 {
    let operations = |&prime: &usize| if prime == 2 { 2.6 } else { prime as f64 + 1.5 };
    let operations = 4.0 + prime_factors(radix).iter().map(operations).sum::<f64>();
    // A large prime's butterfly needs all of its values at once, and spills them.
    3.0 + operations / 10.0 + (largest_prime_factor(radix) as f64 / 16.0).powi(3)
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.method {
            Method::Direct => f.write_str(&product_text(&self.radices)),
            method => write!(f, "{method:?} by {}", product_text(&self.radices)),
        }
    }
}
