//! The little number theory that planning needs.

use std::iter::successors;
use std::ops::RangeInclusive;

/// The prime factors of `n` with repeats, smallest first.
pub(crate) fn prime_factors(mut n: usize) -> Vec<usize> {
    let (mut factors, mut trial) = (Vec::new(), 2);
    while trial * trial <= n {
        while n.is_multiple_of(trial) {
            factors.push(trial);
            n /= trial;
        }
        trial += 1 + trial % 2;
    }
    factors.extend((n > 1).then_some(n));
    factors
}

/// The largest prime factor of `n`, or 1 for `n = 1`.
pub(crate) fn largest_prime_factor(n: usize) -> usize {
    prime_factors(n).pop().unwrap_or(1)
}

/// The greatest common divisor, by Euclid's algorithm.
pub(crate) fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// All divisors of `n`, smallest first.
pub(crate) fn divisors(n: usize) -> Vec<usize> {
    let mut divisors = vec![1];
    for prime in prime_factors(n) {
        divisors.extend(divisors.clone().iter().map(|divisor| divisor * prime));
        divisors.sort_unstable();
        divisors.dedup();
    }
    divisors
}

/// The multiples of `step` with no prime factor above 7, from `least` to the next power of two, in
/// order. `step` is a power of two.
pub(crate) fn smooth_multiples(step: usize, least: usize) -> impl Iterator<Item = usize> {
    let most = least.max(2).checked_next_power_of_two().unwrap_or(usize::MAX);
    // The search is lazy, since most callers want only the first few.
    let mut from = Some(least);
    std::iter::from_fn(move || {
        least_smooth(step, from.take()?..=most).inspect(|n| from = n.checked_add(1))
    })
}

/// The least of the [`smooth_multiples`] of `step` in `range`.
fn least_smooth(step: usize, range: RangeInclusive<usize>) -> Option<usize> {
    let (least, most) = range.into_inner();
    let times_powers = |n: usize, prime: usize| {
        successors(Some(n), move |n| n.checked_mul(prime)).take_while(move |&n| n <= most)
    };
    (times_powers(step, 7).flat_map(|n| times_powers(n, 5)).flat_map(|n| times_powers(n, 3)))
        .filter_map(|n| n.checked_mul(least.div_ceil(n).checked_next_power_of_two()?))
        .min()
        .filter(|&n| n <= most)
}

/// `a * b % modulus`, without overflow.
pub(crate) fn mul_mod(a: usize, b: usize, modulus: usize) -> usize {
    a.checked_mul(b).map_or_else(
        || (a as u128 * b as u128 % modulus as u128) as usize,
        |product| product % modulus,
    )
}

/// The least number whose powers modulo `prime` are all of `1..prime`.
pub(crate) fn primitive_root(prime: usize) -> usize {
    let power = |base: usize, exponent: usize| {
        (0..usize::BITS).rev().fold(1, |power, bit| {
            let square = mul_mod(power, power, prime);
            if exponent >> bit & 1 == 1 { mul_mod(square, base, prime) } else { square }
        })
    };
    let factors = prime_factors(prime - 1);
    (1..prime)
        .find(|&base| factors.iter().all(|factor| power(base, (prime - 1) / factor) != 1))
        .expect("every prime has a primitive root")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_taken_apart() {
        assert_eq!(prime_factors(4 * 9 * 65537), [2, 2, 3, 3, 65537]);
        assert_eq!(divisors(12), [1, 2, 3, 4, 6, 12]);
        assert!(smooth_multiples(2, 101).eq([108, 112, 120, 126, 128]));
        assert!(smooth_multiples(8, 101).eq([112, 120, 128]));
        assert_eq!([2, 7, 1009, 65537].map(primitive_root), [1, 3, 11, 3]);
        assert_eq!(mul_mod(1 << 40, 1 << 40, (1 << 40) + 1), 1);
    }
}
