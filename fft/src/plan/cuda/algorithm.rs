//! Chooses how a block transforms a line: by Cooley-Tukey passes alone, or by Rader's or
//! Bluestein's algorithm around them, and with which radices.

use std::fmt;

use warpmath_runtime::cuda::WARP;

use super::tuning::*;
use crate::plan::numbers::{largest_prime_factor, prime_factors};
use crate::plan::{bluestein, cheapest, product_text};

/// The algorithm for a tile's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    CooleyTukey,
    Rader,
    Bluestein,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Algorithm {
    pub method: Method,
    pub len: usize,
    /// The radices of the line itself, or of its correlation. The largest comes first, since the
    /// last pass stores runs of all but its own factor.
    pub radices: Vec<usize>,
}

impl Algorithm {
    /// The cheapest algorithm whose passes work on at most `most_points`, and its cost.
    pub fn new(len: usize, most_points: usize) -> Option<(f64, Self)> {
        if len > most_points {
            return None;
        }
        let largest = largest_prime_factor(len);
        let mut choices = vec![(Method::CooleyTukey, len)];
        if largest > ROOMY_RADIX {
            let has_rader = largest == len && largest_prime_factor(len - 1) <= MAX_RADER_RADIX;
            choices.extend(has_rader.then_some((Method::Rader, len - 1)));
            let has_bluestein = largest > SMALL_PRIME || len > ROOMY_RADIX.pow(2);
            choices.extend(has_bluestein.then(|| (Method::Bluestein, padded_len(len))));
        }
        choices.retain(|&(_, points)| points <= most_points);
        cheapest(choices.into_iter().filter_map(|(method, points)| {
            let radices = radices(points)?;
            let passes: f64 = radices.iter().map(|&radix| pass_cost(&prime_factors(radix))).sum();
            let cost = match method {
                Method::CooleyTukey => passes - PASS_ACCESS_COST,
                Method::Rader => 2.0 * passes,
                Method::Bluestein => BLUESTEIN_FACTOR * passes * points as f64 / len as f64,
            };
            Some((cost, Self { method, len, radices }))
        }))
    }

    /// The length that the passes work on: that of the line, or of its correlation.
    pub fn points(&self) -> usize {
        self.radices.iter().product()
    }

    /// True if the first pass loads only a few twiddles of a butterfly, and multiplies those to
    /// get the others. A correlation gains little by that, since it loads them all on its way back.
    pub fn factors_twiddles(&self) -> bool {
        self.method == Method::CooleyTukey && self.points() > MAX_UNFACTORED_POINTS
    }

    /// Takes wider butterflies if that brings a dense line, of values of this size, to three passes.
    pub fn widened(self, value_bytes: usize) -> Self {
        let gains = self.method == Method::CooleyTukey
            && self.radices.len() > 3
            && self.len * value_bytes <= MAX_WIDENED_BYTES;
        match split(self.len, 3, MAX_WIDENED_RADIX, MAX_WIDENED_RADIX).filter(|_| gains) {
            Some(radices) => Self { radices, ..self },
            None => self,
        }
    }

    /// The mean factor by which the passes over `lines` grow when they are rounded up to whole
    /// warps.
    pub fn waste(&self, lines: usize) -> f64 {
        let tasks = self.radices.iter().map(|radix| lines * self.points() / radix);
        let wastes = tasks.map(|tasks| tasks.next_multiple_of(WARP) as f64 / tasks as f64);
        wastes.sum::<f64>() / self.radices.len() as f64
    }
}

/// The length of Bluestein's correlation within a block.
fn padded_len(len: usize) -> usize {
    let least = bluestein::least_padded_len(len);
    let unit = least.next_power_of_two() / 16;
    let units = if unit < ROOMY_RADIX.pow(2) { PADDED_SIXTEENTHS } else { LONG_PADDED_SIXTEENTHS };
    units
        .iter()
        .map(|units| units * unit)
        .find(|&padded| padded >= least)
        .expect("the power of two is long enough")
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

/// Splits `points` into `passes` radices. None is above `most`, and only a prime may be above
/// `most_composite`.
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

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.method {
            Method::CooleyTukey => f.write_str(&product_text(&self.radices)),
            method => write!(f, "{method:?} by {}", product_text(&self.radices)),
        }
    }
}
