//! The little number theory that planning needs.

use std::iter::successors;

/// With repeats, smallest first.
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

/// 1 for 1.
pub(crate) fn largest_prime_factor(n: usize) -> usize {
    prime_factors(n).pop().unwrap_or(1)
}

/// The greatest.
pub(crate) fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// Smallest first.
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
    let times_powers = move |n: usize, prime: usize| {
        successors(Some(n), move |n| n.checked_mul(prime)).take_while(move |&n| n <= most)
    };
    let first_from = move |least: usize| {
        (times_powers(step, 7).flat_map(|n| times_powers(n, 5)).flat_map(|n| times_powers(n, 3)))
            .filter_map(|n| n.checked_mul(least.div_ceil(n).checked_next_power_of_two()?))
            .min()
            .filter(|&n| n <= most)
    };
    // Each is found only when it is asked for.
    let mut from = Some(least);
    std::iter::from_fn(move || first_from(from.take()?).inspect(|n| from = n.checked_add(1)))
}

pub(crate) fn product_modulo(a: usize, b: usize, modulus: usize) -> usize {
    a.checked_mul(b).map_or_else(
        || (a as u128 * b as u128 % modulus as u128) as usize,
        |product| product % modulus,
    )
}

/// A number whose powers are all of `1..prime`.
pub(crate) fn generator(prime: usize) -> usize {
    let power = |base: usize, exponent: usize| {
        (0..usize::BITS).rev().fold(1, |power, bit| {
            let square = product_modulo(power, power, prime);
            if exponent >> bit & 1 == 1 { product_modulo(square, base, prime) } else { square }
        })
    };
    let factors = prime_factors(prime - 1);
    (1..prime)
        .find(|&base| factors.iter().all(|factor| power(base, (prime - 1) / factor) != 1))
        .expect("every prime has a generator")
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
        assert_eq!([2, 7, 1009, 65537].map(generator), [1, 3, 11, 3]);
        assert_eq!(product_modulo(1 << 40, 1 << 40, (1 << 40) + 1), 1);
    }
}
