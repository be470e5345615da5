//! Fills on every backend, against a scalar Philox that the published vectors pin.

use warpmath_rand::device::ndarray::ArrayD;
use warpmath_rand::device::{AnyDevice, Device, Element, ErrorKind, Result};
use warpmath_rand::{Bits, Distribution, Philox, Uniform};
use warpmath_test_support::{
    Placed, RngExt, assert_error, cpu_with_threads, data_folder, devices, gpu, seeded,
};

fn philox(counter: u128, key: u64) -> [u32; 4] {
    let mut x = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
    let mut key = [key as u32, (key >> 32) as u32];
    for _ in 0..10 {
        let (p, q) = (0xD2511F53 * u64::from(x[0]), 0xCD9E8D57 * u64::from(x[2]));
        x = [
            (q >> 32) as u32 ^ x[1] ^ key[0],
            q as u32,
            (p >> 32) as u32 ^ x[3] ^ key[1],
            p as u32,
        ];
        key = [key[0].wrapping_add(0x9E3779B9), key[1].wrapping_add(0xBB67AE85)];
    }
    x
}

/// A place in the generator's output.
#[derive(Clone, Copy, Debug)]
struct Start {
    seed: u64,
    stream: u64,
    position: u128,
}

impl Start {
    fn generator(self) -> Philox {
        let mut generator = Philox::new(self.seed).with_stream(self.stream);
        generator.seek(self.position);
        generator
    }

    fn word(self, index: usize) -> u32 {
        let position = self.position.wrapping_add(index as u128);
        philox((position / 4).wrapping_add(u128::from(self.stream) << 64), self.seed)
            [position as usize % 4]
    }

    fn double_word(self, index: usize) -> u64 {
        u64::from(self.word(2 * index)) | u64::from(self.word(2 * index + 1)) << 32
    }

    fn check<T: Element>(
        self,
        dev: &AnyDevice,
        from: &impl Distribution<T>,
        mut out: Placed<T>,
        expected: impl Fn(usize) -> T,
    ) {
        let mut generator = self.generator();
        generator.fill(dev, from, &mut out).unwrap();
        let got = out.read();
        assert!(
            got.iter().enumerate().all(|(i, &value)| value == expected(i)),
            "{self:?} into {out:?}"
        );
        assert_eq!(
            generator.position(),
            self.position.wrapping_add((got.len() * size_of::<T>() / 4) as u128)
        );
    }

    /// Checks every distribution, in a layout that `layout` seeds or else a dense one.
    fn check_all(self, dev: &AnyDevice, shape: &[usize], layout: Option<u64>) {
        fn place<T: Element>(dev: &AnyDevice, shape: &[usize], layout: Option<u64>) -> Placed<T> {
            let zeros = ArrayD::default(shape);
            layout.map_or_else(
                || Placed::dense(dev, &zeros),
                |seed| Placed::anyhow(dev, &mut seeded(seed), &zeros, T::default()),
            )
        }
        self.check(dev, &Bits, place(dev, shape, layout), |i| self.word(i));
        self.check(dev, &Bits, place(dev, shape, layout), |i| self.double_word(i));
        self.check(dev, &Uniform::new(-0.3f32, 1.9).unwrap(), place(dev, shape, layout), |i| {
            -0.3 + (1.9f32 + 0.3) * ((self.word(i) >> 8) as f32 / 2f32.powi(24))
        });
        self.check(dev, &Uniform::new(-0.3f64, 1.9).unwrap(), place(dev, shape, layout), |i| {
            -0.3 + (1.9f64 + 0.3) * ((self.double_word(i) >> 11) as f64 / 2f64.powi(53))
        });
    }
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn the_published_vectors_hold() -> Result<()> {
    let text = std::fs::read_to_string(data_folder().join("random/philox-kat.txt")).unwrap();
    let vectors: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("philox4x32 10 ")).collect();
    assert_eq!(vectors.len(), 3);
    for vector in vectors {
        let words: Vec<u32> =
            vector.split_whitespace().map(|word| u32::from_str_radix(word, 16).unwrap()).collect();
        let pair = |at: usize| u64::from(words[at]) | u64::from(words[at + 1]) << 32;
        assert_eq!(philox(u128::from(pair(0)) | u128::from(pair(2)) << 64, pair(4)), words[6..]);
        for dev in devices() {
            let mut got = dev.zeros::<u32>(4)?;
            Start { seed: pair(4), stream: pair(2), position: 4 * u128::from(pair(0)) }
                .generator()
                .fill(&dev, &Bits, &mut got)?;
            assert_eq!(got.to_vec()?, words[6..]);
        }
    }
    Ok(())
}

#[test]
fn any_start_and_layout_gives_the_words_in_row_major_order() {
    assert_eq!(philox(0, 0), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
    for dev in devices() {
        let random = &mut seeded(1);
        for round in 0..16 {
            let start =
                Start { seed: random.random(), stream: random.random(), position: random.random() };
            let shape: Vec<usize> = (0..round % 4).map(|_| random.random_range(0..40)).collect();
            start.check_all(&dev, &shape, Some(random.random()));
        }
    }
}

#[test]
fn a_fill_crosses_every_carry_of_the_counter() {
    for dev in devices() {
        for (bits, before) in [(34, 1000), (66, 1001), (98, 6), (128, 4003), (128, 8)] {
            let carry = 1u128.checked_shl(bits).unwrap_or(0);
            for stream in [0, u64::MAX] {
                Start { seed: 5, stream, position: carry.wrapping_sub(before) }.check_all(
                    &dev,
                    &[9000],
                    None,
                );
            }
        }
    }
}

#[test]
fn a_fill_beyond_the_cache_is_the_same_on_several_threads() -> Result<()> {
    let (start, mut values) = (Start { seed: 9, stream: 2, position: 0 }, vec![0u64; 3_300_000]);
    start.generator().fill(&cpu_with_threads(3), &Bits, &mut values[1..])?;
    assert!(values[1..].iter().enumerate().all(|(i, &value)| value == start.double_word(i)));
    Ok(())
}

#[test]
fn uniforms_stay_below_high_where_rounding_would_reach_it() -> Result<()> {
    for dev in devices() {
        let (mut single, mut double) = (dev.zeros(1000)?, dev.zeros(1000)?);
        Philox::new(0).fill(&dev, &Uniform::new(1.0, 1f32.next_up())?, &mut single)?;
        Philox::new(0).fill(&dev, &Uniform::new((-2f64).next_down(), -2.0)?, &mut double)?;
        assert_eq!(single.to_vec()?, [1.0; 1000]);
        assert_eq!(double.to_vec()?, [(-2f64).next_down(); 1000]);
    }
    Ok(())
}

#[test]
fn bad_bounds_are_refused() {
    for (low, high) in
        [(1.0, 1.0), (2.0, 1.0), (f32::NAN, 1.0), (0.0, f32::INFINITY), (f32::MIN, f32::MAX)]
    {
        assert_error(Uniform::new(low, high), ErrorKind::InvalidArgument, &["`low`", "`high`"]);
    }
}

#[test]
#[ignore = "needs the emulator, or a GPU"]
fn a_wrong_device_is_refused() -> Result<()> {
    let gpu = gpu().expect("set WARPMATH_DEVICE=emulator");
    let (mut generator, mut on_host) = (Philox::new(1), [7u32; 4]);
    assert_error(
        generator.fill(&gpu, &Bits, &mut on_host),
        ErrorKind::WrongDevice,
        &["fill", "`out`"],
    );
    assert_eq!((generator.position(), on_host), (0, [7; 4]));
    Ok(())
}
