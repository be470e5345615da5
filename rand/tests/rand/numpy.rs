//! Philox4x64 and PCG64 against NumPy 2.4 and the published vectors.

use rand::Rng;
use warpmath_rand::device::ndarray::s;
use warpmath_rand::device::{Device, Result};
use warpmath_rand::{Bits, Pcg64, Philox4x64, Uniform};
use warpmath_test_support::{data_folder, devices};

use crate::catalogue::hash;

#[test]
fn the_values_are_numpys() -> Result<()> {
    for dev in devices() {
        let (mut doubles, mut singles, mut raw) =
            (dev.zeros(10_000)?, dev.zeros(10_000)?, dev.zeros::<u64>(10_000)?);
        // Generator(Philox(42)).random(10000)
        Philox4x64::new(42).fill(&dev, &Uniform::new(0.0, 1.0)?, &mut doubles)?;
        assert_eq!(doubles.to_vec()?[..2], [0.086_077_630_735_284_74, 0.141_557_323_779_132_33]);
        assert_eq!(hash(1, &doubles.to_vec()?), 0x303945b1e1c13b61);
        // Generator(Philox(2**64 - 5).jumped(3)).random(10000, float32)
        Philox4x64::new(u64::MAX - 4).with_stream(3).fill(
            &dev,
            &Uniform::new(0f32, 1.0)?,
            &mut singles,
        )?;
        assert_eq!(hash(1, &singles.to_vec()?), 0x8e9fe9ba2b67a570);
        // Philox(key=.., counter=..).random_raw(10000), which carries into the counter's last part.
        Philox4x64::from_key([1, 2], [u64::MAX - 99, u64::MAX, u64::MAX, 7])
            .fill(&dev, &Bits, &mut raw)?;
        assert_eq!(hash(1, &raw.to_vec()?), 0x4d0a1c118aa76070);
    }
    Ok(())
}

#[test]
fn pcg64_is_numpys_default() -> Result<()> {
    for dev in devices() {
        let (mut doubles, mut singles, mut raw) =
            (dev.zeros(10_000)?, dev.zeros(10_000)?, dev.zeros::<u64>(10_000)?);
        // default_rng(42).random(10000)
        Pcg64::new(42).fill(&dev, &Uniform::new(0.0, 1.0)?, &mut doubles)?;
        assert_eq!(doubles.to_vec()?[..2], [0.773_956_048_555_963_3, 0.438_878_439_752_052_3]);
        assert_eq!(hash(1, &doubles.to_vec()?), 0x1732ee7d91c5cc09);
        // Generator(PCG64(2**64 - 5).jumped(3)).random(10000, float32), in two pieces of odd length.
        let mut generator = Pcg64::new(u64::MAX - 4).with_stream(3);
        for piece in [0..777, 777..10_000] {
            generator.fill(&dev, &Uniform::new(0f32, 1.0)?, &mut singles.slice_mut(s![piece])?)?;
        }
        assert_eq!(hash(1, &singles.to_vec()?), 0x530684e13e3b4e34);
        // PCG64(7).advance(2**100 + 5).random_raw(10000)
        let mut generator = Pcg64::new(7);
        generator.seek(2 * ((1 << 100) + 5));
        generator.fill(&dev, &Bits, &mut raw)?;
        assert_eq!(hash(1, &raw.to_vec()?), 0x6206d5229df3799c);
    }
    Ok(())
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn the_published_vectors_hold() -> Result<()> {
    let text = std::fs::read_to_string(data_folder().join("random/philox-kat.txt")).unwrap();
    let vectors =
        Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("philox4x64 10 ")));
    assert_eq!(vectors.len(), 3);
    for vector in vectors {
        let words = Vec::from_iter(
            vector.split_whitespace().map(|word| u64::from_str_radix(word, 16).unwrap()),
        );
        let mut borrow = true;
        let before = std::array::from_fn(|part| {
            let difference;
            (difference, borrow) = words[part].overflowing_sub(borrow.into());
            difference
        });
        for dev in devices() {
            let mut got = dev.zeros::<u64>(4)?;
            Philox4x64::from_key([words[4], words[5]], before).fill(&dev, &Bits, &mut got)?;
            assert_eq!(got.to_vec()?, words[6..]);
        }
    }
    Ok(())
}

#[test]
fn a_fill_across_a_carry_is_the_same_as_seeking() -> Result<()> {
    for dev in devices() {
        for counter in [[0; 4], [5, u64::MAX, u64::MAX, 0], [u64::MAX; 4]] {
            for carry in [1u128 << 67, 0] {
                let (mut generator, mut words) =
                    (Philox4x64::from_key([3, 4], counter), dev.zeros::<u32>(3000)?);
                let first = carry.wrapping_sub(1003);
                generator.seek(first);
                generator.fill(&dev, &Bits, &mut words)?;
                for (index, word) in (0..).zip(words.to_vec()?) {
                    generator.seek(first.wrapping_add(index));
                    assert_eq!(word, generator.next_u32());
                }
            }
        }
    }
    Ok(())
}
