//! A value depends on the generator and the position alone, in this release and in all later ones.

use warpmath_rand::device::ndarray::{ArrayD, s};
use warpmath_rand::device::{AnyDevice, AsView, Cpu, Device, Element, Result};
use warpmath_rand::{Bernoulli, Distribution};
use warpmath_test_support::{
    Placed, Target, cpu_with_threads, devices, gpu, real_gpu, same_bits, seeded,
};

use crate::catalogue::{DIMENSIONS, Generator, Visitor, hash, visit_all};

/// A fill refuses the origin for these distributions, but their golden lines start with this value.
fn at_origin<T: Element>(name: &str) -> T {
    let bits = match name {
        "f32 : Normal::new(0.1, 1.7)?" => (-10.491_442f32).to_bits().into(),
        "f64 : Normal::new(0.1, 1.7)?" => (-13.856_211_457_722_358f64).to_bits(),
        "f64 : Normal::new(0.0, 1.0)?" => (-8.209_536_151_601_387f64).to_bits(),
        // The log-normal ones underflow.
        _ => 0,
    };
    bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
}

#[test]
fn the_values_are_those_of_the_first_release() -> Result<()> {
    struct Hashes(Vec<String>);
    impl Visitor for Hashes {
        fn visit<T: Element>(
            &mut self,
            mut generator: Generator,
            name: &str,
            from: impl Distribution<T>,
        ) {
            let mut values = match &generator {
                Generator::Sobol(sobol) if sobol.position() == 1 => {
                    vec![at_origin(name); DIMENSIONS]
                }
                _ => Vec::new(),
            };
            values.extend(generator.draw(
                &Cpu::new().into(),
                &from,
                4000 - values.len() / DIMENSIONS,
            ));
            let kind = format!("{generator:?}");
            let kind = kind.split('(').next().unwrap();
            self.0.push(format!("{:016x} {kind} {name} {:?}", hash(1, &values), &values[5..7]));
        }
    }
    let mut hashes = Hashes(Vec::new());
    visit_all(&mut hashes)?;
    let golden =
        Vec::from_iter(include_str!("golden.txt").lines().filter(|line| !line.starts_with('#')));
    assert!(hashes.0 == golden, "now:\n{}\n", hashes.0.join("\n"));
    Ok(())
}

/// The emulator takes long to compile a kernel, so it sees only every so many cases.
fn skips(dev: &AnyDevice, turn: &mut usize, step: usize) -> bool {
    *turn += 1;
    Target::of(dev) == Target::Emulator && !turn.is_multiple_of(step)
}

#[test]
#[ignore = "needs a GPU"]
fn the_bits_are_those_of_the_cpu_on_a_gpu() -> Result<()> {
    compare_with_the_cpu(real_gpu())
}

/// The emulator is compared with the CPU, and without it the CPU with itself on other threads.
#[test]
fn long_fills_agree_between_devices() -> Result<()> {
    let emulator = gpu().filter(|dev| Target::of(dev) == Target::Emulator);
    compare_with_the_cpu(emulator.unwrap_or(cpu_with_threads(3).into()))
}

fn compare_with_the_cpu(dev: AnyDevice) -> Result<()> {
    struct Compare(AnyDevice, usize);
    impl Visitor for Compare {
        fn visit<T: Element>(
            &mut self,
            generator: Generator,
            name: &str,
            from: impl Distribution<T>,
        ) {
            if !matches!(generator, Generator::Philox(_)) && skips(&self.0, &mut self.1, 7) {
                return;
            }
            let count = match Target::of(&self.0) {
                Target::Gpu => 100_000_000,
                _ if matches!(generator, Generator::Philox(_)) => 10_000,
                _ => 140_000,
            };
            let [ours, theirs] = [&Cpu::new().into(), &self.0]
                .map(|dev| generator.clone().draw(dev, &from, count / DIMENSIONS));
            assert!(same_bits(&ours, &theirs), "{name} from {generator:?}");
        }
    }
    visit_all(&mut Compare(dev, 0))
}

#[test]
fn odd_pieces_in_any_layout_make_up_one_fill() -> Result<()> {
    struct Pieces(AnyDevice, usize);
    impl Visitor for Pieces {
        fn visit<T: Element>(
            &mut self,
            mut generator: Generator,
            name: &str,
            from: impl Distribution<T>,
        ) {
            let Self(dev, turn) = self;
            if skips(dev, turn, 13) || Target::of(dev) == Target::Gpu && !turn.is_multiple_of(4) {
                return;
            }
            let whole = generator.clone().draw(&cpu_with_threads(3).into(), &from, 9000);
            let mut pieces = Vec::new();
            for rows in [1, 0, 1202, 7797] {
                let zeros = ArrayD::default([rows, DIMENSIONS].as_slice());
                let mut out =
                    Placed::anyhow(dev, &mut seeded((*turn + rows) as u64), &zeros, T::default());
                generator.fill(dev, &from, &mut out).unwrap();
                pieces.extend(out.read().iter());
            }
            assert!(same_bits(&whole, &pieces), "{name} from {generator:?}");
        }
    }
    devices().into_iter().try_for_each(|dev| visit_all(&mut Pieces(dev, 0)))
}

#[test]
#[ignore = "needs a GPU"]
fn a_fill_of_billions_ends_where_seeking_does_on_a_gpu() -> Result<()> {
    const ROWS: usize = (1 << 32) / DIMENSIONS + 999;
    let gpu = real_gpu();
    let (coin, mut out) = (Bernoulli::new(0.4)?, gpu.zeros::<u8>([ROWS, DIMENSIONS])?);
    for mut generator in Generator::all() {
        generator.clone().fill(&gpu, &coin, &mut out)?;
        let words = (2 * DIMENSIONS * (ROWS - 2000)) as u128;
        match &mut generator {
            Generator::Philox(generator) => generator.seek(words),
            Generator::Philox4x64(generator) => generator.seek(words),
            Generator::Mrg32k3a(generator) => generator.seek(words),
            Generator::Xorwow(generator) => generator.seek(words),
            Generator::Pcg64(generator) => generator.seek(words),
            Generator::Sobol(generator) => generator.seek(ROWS as u64 - 2000),
        }
        let last = out.as_view().slice(s![ROWS - 2000.., ..])?.to_vec()?;
        assert!(last == generator.draw(&Cpu::new().into(), &coin, 2000), "{generator:?}");
    }
    Ok(())
}
