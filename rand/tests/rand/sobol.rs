//! Sobol points against SciPy 1.17, and what scrambling must keep.

use warpmath_rand::device::{Cpu, Device, Result};
use warpmath_rand::{Bernoulli, Bits, Exponential, LogNormal, Normal, Sobol, Uniform, UniformInt};
use warpmath_test_support::devices;

use crate::catalogue::hash;

#[test]
fn plain_points_are_scipys() -> Result<()> {
    // The dimensions, the first point, the points, and the hash of those of
    // qmc.Sobol(d, scramble=False, bits=32).
    let cases = [
        (1, 0, 5000, 0x7cfd5c69b91a349d),
        (3, 1000003, 3000, 0xf7a93b30cff87af3),
        (300, 77, 100, 0x209493e960aedf94),
        (21201, 0, 8, 0x6c8f35b218c1cae4),
        (21201, 524285, 6, 0xa81b82e459ae5d7e),
        (40, 4294967287, 9, 0x94de0d09e38145a4),
    ];
    for (dimensions, first, points, expected) in cases {
        // One generator follows the devices with its table.
        let mut sobol = Sobol::new(dimensions)?;
        for dev in devices() {
            let mut out = dev.zeros([points, dimensions])?;
            sobol.seek(first);
            sobol.fill(&dev, &Uniform::new(0.0, 1.0)?, &mut out)?;
            assert_eq!(hash(1, &out.to_vec()?), expected, "{dimensions} dimensions from {first}");
            assert_eq!(sobol.position(), first + points as u64);
        }
    }
    Ok(())
}

#[test]
fn points_go_through_the_inverse_distribution_function() -> Result<()> {
    for dev in devices() {
        macro_rules! at_the_first_points {
            ($value:ty: $from:expr $(, $skipped:literal)?) => {{
                let (mut sobol, mut out) = (Sobol::new(1)?, dev.zeros::<$value>([4, 1])?);
                sobol.seek(0 $(+ $skipped)?);
                sobol.fill(&dev, &$from?, &mut out)?;
                out.to_vec()?
            }};
        }
        // They are 0, 1/2, 3/4, 1/4 and 3/8.
        let close = |got: Vec<f64>, expected: [f64; 4]| {
            got.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12)
        };
        let normal = [0.0, 0.674_489_750_196_082, -0.674_489_750_196_082, -0.318_639_363_964_375];
        assert!(close(at_the_first_points!(f64: Normal::new(0.0, 1.0), 1), normal));
        assert!(close(
            at_the_first_points!(f64: LogNormal::new(0.0, 1.0), 1),
            normal.map(f64::exp)
        ));
        assert!(close(
            at_the_first_points!(f64: Exponential::new(1.0)),
            [1.0, 2.0, 4.0, 4.0 / 3.0].map(f64::ln)
        ));
        assert_eq!(at_the_first_points!(i16: UniformInt::new(10, 20)), [10, 15, 17, 12]);
        assert_eq!(at_the_first_points!(u8: Bernoulli::new(0.5)), [0, 1, 1, 0]);
    }
    Ok(())
}

fn scrambled(dimensions: usize, points: usize, seed: u64) -> Result<Vec<u64>> {
    let mut out = Cpu::new().zeros([points, dimensions])?;
    Sobol::new(dimensions)?.scrambled(seed).fill(&Cpu::new(), &Bits, &mut out)?;
    out.to_vec()
}

#[test]
fn scrambled_points_keep_one_in_every_box() -> Result<()> {
    for (seed, bits) in (0..4).flat_map(|seed| (0..=10).map(move |bits| (seed, bits))) {
        let top = |word: u64, bits: u32| word >> 1 >> (63 - bits);
        let points = scrambled(2, 1024, seed)?;
        let mut boxes = Vec::from_iter(
            points.chunks(2).map(|xy| top(xy[0], bits) << (10 - bits) | top(xy[1], 10 - bits)),
        );
        boxes.sort_unstable();
        assert!(boxes.into_iter().eq(0..1024), "seed {seed}, {bits} bits");
    }
    Ok(())
}

#[test]
fn scrambling_has_owens_variance_and_no_bias() -> Result<()> {
    const SEEDS: u64 = 400;
    for points in [1, 16, 1024] {
        let errors = (0..SEEDS).map(|seed| {
            let last = scrambled(3, points, seed).unwrap().into_iter().skip(2).step_by(3);
            last.map(|word| word as f64 / 2f64.powi(64) - 0.5).sum::<f64>() / points as f64
        });
        // Each point is uniform in a cell of its own. A mere shift would leave `points` times more.
        let errors =
            Vec::from_iter(errors.map(|error| error * (12.0 * (points as f64).powi(3)).sqrt()));
        let [mean, variance] = [1, 2]
            .map(|power| errors.iter().map(|error| error.powi(power)).sum::<f64>() / SEEDS as f64);
        assert!(mean.abs() < 0.2 && (0.7..1.4).contains(&variance), "{points}: {mean}, {variance}");
    }
    Ok(())
}
