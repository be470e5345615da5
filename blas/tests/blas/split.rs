//! `gemm_split` is no less accurate than `gemm`, whatever the scales of the entries.

use warpmath_blas::device::ndarray::{Array2, Array3, Axis};
use warpmath_blas::device::{AnyDevice, Device, Result};
use warpmath_blas::{gemm, gemm_split};
use warpmath_test_support::{RngExt, Target, devices, seeded};

/// Each device, with sizes that it splits at if it can.
fn devices_and_sizes() -> Vec<(AnyDevice, [usize; 3])> {
    let with_sizes = |dev| match Target::of(&dev) {
        Target::Emulator => ("emulator:16".parse().unwrap(), [256, 256, 512]),
        _ if dev.as_cuda().is_some() => (dev, [770, 771, 512]),
        _ => (dev, [50, 60, 70]),
    };
    devices().into_iter().map(with_sizes).collect()
}

/// The products by `gemm` and by `gemm_split`.
fn products(dev: &AnyDevice, a: &Array3<f32>, b: &Array2<f32>) -> Result<[Vec<f32>; 2]> {
    let shape = [a.shape()[0], a.shape()[1], b.ncols()];
    let (a, b) = (&dev.upload(a)?, &dev.upload(b)?);
    let (mut plain, mut split) = (dev.full(shape, f32::NAN)?, dev.full(shape, f32::NAN)?);
    gemm(dev, 1.0, a, b, 0.0, &mut plain)?;
    gemm_split(dev, 1.0, a, b, 0.0, &mut split)?;
    Ok([plain.to_vec()?, split.to_vec()?])
}

#[test]
fn its_error_is_no_larger_than_that_of_gemm() -> Result<()> {
    // The share of entries that are negative, and the range of their exponents. Positive entries
    // show a bias. The last products are subnormal, which tensor cores would round badly.
    let kinds = [
        (0.5, -50..50),
        (0.0, 0..1),
        (0.5, 0..1),
        (0.5, -8..8),
        (0.0, 50..55),
        (0.5, -51..-49),
        (0.5, -70..-64),
    ];
    // The emulator does not round as the tensor cores do.
    for (dev, [m, n, k]) in devices_and_sizes() {
        for (negative, exponents) in kinds.iter().filter(|_| Target::of(&dev) != Target::Emulator) {
            let random = &mut seeded(1);
            let mut entry = || {
                let sign = if random.random_bool(*negative) { -1.0 } else { 1.0 };
                sign * random.random_range(0.5..1.0f32)
                    * 2f32.powi(random.random_range(exponents.clone()))
            };
            let a = Array3::from_shape_simple_fn((1, m, k), &mut entry);
            let b = Array2::from_shape_simple_fn((k, n), &mut entry);
            let (wide_a, wide_b) = (a.index_axis(Axis(0), 0).mapv(f64::from), b.mapv(f64::from));
            let (exact, sizes) = (wide_a.dot(&wide_b), wide_a.abs().dot(&wide_b.abs()));
            let [plain, split] = products(&dev, &a, &b)?.map(|got| {
                let errors = got.iter().zip(&exact).zip(&sizes);
                let errors = Vec::from_iter(
                    errors.map(|((&got, exact), size)| (f64::from(got) - exact).abs() / size),
                );
                [errors.iter().sum::<f64>(), errors.into_iter().fold(0.0, f64::max)]
            });
            println!("{negative} {exponents:?}: {split:?} beside {plain:?}");
            let is_split = dev.info().name.contains("H100") && exponents.start > -52;
            assert!(!is_split || split != plain, "{exponents:?} was not split");
            assert!(
                split[0] <= plain[0] && split[1] <= plain[1],
                "{exponents:?}: {split:?}, {plain:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn entries_that_cannot_be_split_give_the_results_of_gemm() -> Result<()> {
    let hard = [f32::INFINITY, f32::NAN, f32::MAX, 1.2345e-37, 1e-44];
    for (dev, [m, n, k]) in devices_and_sizes() {
        let count = if Target::of(&dev) == Target::Emulator { 1 } else { hard.len() };
        // Every sum of these is exact, so the last matrix of the batch has the same bits either way.
        let mut a =
            Array3::from_shape_fn((count + 1, m, k), |(_, i, j)| ((i * j + j) % 7) as f32 - 3.0);
        let b = Array2::from_shape_fn((k, n), |(i, j)| ((i + 2 * j) % 3) as f32 / 2.0);
        for (matrix, &entry) in hard[..count].iter().enumerate() {
            a.index_axis_mut(Axis(0), matrix).row_mut(5).fill(0.0);
            a[[matrix, 5, k - 1]] = entry;
        }
        let [plain, split] = products(&dev, &a, &b)?;
        assert!(plain.iter().any(|value| value.is_nan()) && plain.contains(&f32::INFINITY));
        assert!(plain.iter().zip(&split).all(|(a, b)| a == b || a.is_nan() && b.is_nan()));
    }
    Ok(())
}
