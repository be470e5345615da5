//! Permutations are whole, equally likely, and the same everywhere.

use std::collections::HashMap;

use warpmath_rand::device::{Cpu, Result};
use warpmath_rand::{Pcg64, Philox, permutation};
use warpmath_test_support::devices;

use crate::catalogue::hash;

#[test]
fn each_number_comes_once_in_the_same_order_on_every_device() -> Result<()> {
    for len in [0, 1, 2, 255, 256, 257, 1000, 33_000] {
        let expected = permutation(&Cpu::new(), &mut Philox::new(3), len)?.to_vec()?;
        for dev in devices() {
            let mut generator = Philox::new(3);
            assert_eq!(permutation(&dev, &mut generator, len)?.to_vec()?, expected);
            assert_eq!(generator.position(), 4);
        }
        let mut sorted = expected;
        sorted.sort_unstable();
        assert!(sorted.into_iter().eq(0..len as i64));
    }
    Ok(())
}

#[test]
fn the_order_never_changes() -> Result<()> {
    assert_eq!(
        hash(1, &permutation(&Cpu::new(), &mut Philox::new(3), 33_000)?.to_vec()?),
        0x94a3a97eb71c91d1
    );
    Ok(())
}

/// Asserts that `counts` fit equal chances for so many `cells`, within 4 standard deviations of Pearson's sum.
fn assert_even(counts: impl IntoIterator<Item = u32>, cells: f64, samples: f64) {
    let squares: f64 = counts.into_iter().map(|count| f64::from(count).powi(2)).sum();
    let deviation =
        (squares * cells / samples - samples - (cells - 1.0)) / (2.0 * (cells - 1.0)).sqrt();
    assert!(deviation.abs() < 4.0, "{deviation}");
}

#[test]
fn all_orders_of_five_are_equally_likely() -> Result<()> {
    let (cpu, mut generator, mut counts) = (Cpu::new(), Pcg64::new(1), HashMap::new());
    for _ in 0..12_000 {
        *counts.entry(permutation(&cpu, &mut generator, 5)?.to_vec()?).or_insert(0) += 1;
    }
    assert_even(counts.into_values(), 120.0, 12e3);
    Ok(())
}

#[test]
fn an_entry_says_nothing_of_its_place_or_of_the_next() -> Result<()> {
    let entries = permutation(&Cpu::new(), &mut Pcg64::new(2), 3 << 18)?.to_vec()?;
    let (mut by_place, mut by_next) = ([0; 4096], [0; 4096]);
    // A sixteenth of the entries are nearly independent draws.
    for (place, pair) in entries.chunks(2).enumerate().take(3 << 13) {
        by_place[place % 64 * 64 + pair[0] as usize % 64] += 1;
        by_next[pair[1] as usize / (3 << 12) * 64 + pair[0] as usize / (3 << 12)] += 1;
    }
    assert_even(by_place, 4096.0, f64::from(3 << 13));
    assert_even(by_next, 4096.0, f64::from(3 << 13));
    Ok(())
}

#[test]
fn half_of_the_permutations_of_a_power_of_two_are_odd() -> Result<()> {
    let (cpu, mut generator, mut odd) = (Cpu::new(), Pcg64::new(3), 0);
    for _ in 0..400 {
        let entries = permutation(&cpu, &mut generator, 256)?.to_vec()?;
        odd += (0..256)
            .map(|i| entries[..i].iter().filter(|&&own| own > entries[i]).count())
            .sum::<usize>()
            % 2;
    }
    assert!((160..240).contains(&odd), "{odd}");
    Ok(())
}
