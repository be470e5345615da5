//! Products on every backend, against the definition.

use warpmath_blas::device::ndarray::{ArrayD, Dimension, s};
use warpmath_blas::device::{
    AnyDevice, AsView, AsViewMut, Complex64, Cpu, Device, ErrorKind, Real, Result, f16,
};
use warpmath_blas::{gemm, matmul};
use warpmath_test_support::{
    Placed, Random, RngExt, assert_error, devices, gpu, random_reals, seeded,
};

/// Holds each entry of `got` to the rounding error that a sum of its terms can have.
fn assert_product<T: Real>(got: &ArrayD<T>, alpha: f64, [a, b, old]: [&ArrayD<T>; 3], beta: f64) {
    let (&[ref batch @ .., m, n], &[.., k]) = (got.shape(), a.shape()) else {
        panic!("not matrices")
    };
    let wide = |values: &ArrayD<T>, matrix: [usize; 2]| -> Vec<f64> {
        values
            .broadcast([batch, &matrix].concat())
            .unwrap()
            .iter()
            .map(|x| x.to_f64().unwrap())
            .collect()
    };
    let (a, b, old) = (wide(a, [m, k]), wide(b, [k, n]), wide(old, [m, n]));
    for (entry, (index, got)) in got.indexed_iter().enumerate() {
        let (matrix, row, column) = (entry / (m * n), entry / n, entry % n);
        let terms = (0..k).map(|p| alpha * a[row * k + p] * b[(matrix * k + p) * n + column]);
        let terms = terms.chain((beta != 0.0).then(|| beta * old[entry]));
        let (sum, size) =
            terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        let bound = 4.0 * T::epsilon().to_f64().unwrap() * size;
        assert!(
            (got.to_f64().unwrap() - sum).abs() <= bound,
            "{:?} of {m}x{n}x{k} is {got}, not {sum}",
            index.slice()
        );
    }
}

fn check_dense<T: Real>(dev: &AnyDevice, random: &mut Random, count: usize, [m, n, k]: [usize; 3]) {
    let (a, b) = (random_reals::<T>(random, &[count, m, k]), random_reals(random, &[count, k, n]));
    let mut c = dev.full([count, m, n], T::nan()).unwrap();
    gemm(dev, T::one(), &dev.upload(&a).unwrap(), &dev.upload(&b).unwrap(), T::zero(), &mut c)
        .unwrap();
    let c = c.to_ndarray().unwrap();
    assert_product(&c, 1.0, [&a, &b, &c], 0.0);
}

/// Random factors, layouts and broadcasting, with NaN in every gap.
fn check_anyhow<T: Real>(
    dev: &AnyDevice,
    random: &mut Random,
    batch: &[usize],
    [m, n, k]: [usize; 3],
) {
    let factor = |random: &mut Random, matrix: [usize; 2]| {
        let mut shape: Vec<_> = batch
            .iter()
            .map(|&len| if random.random_bool(0.2) { 1 } else { len })
            .chain(matrix)
            .collect();
        shape.drain(..usize::from(!batch.is_empty() && random.random_bool(0.2)));
        random_reals::<T>(random, &shape)
    };
    let (a, b) = (factor(random, [m, k]), factor(random, [k, n]));
    let (alpha, beta) =
        [(1.0, 0.0), (-0.75, 0.0), (1.0, 1.0), (2.0, -0.5)][random.random_range(0..4)];
    let old = random_reals::<T>(random, &[batch, &[m, n]].concat())
        .mapv(|x| if beta == 0.0 { T::nan() } else { x });
    let [on_a, on_b, mut c] =
        [&a, &b, &old].map(|values| Placed::anyhow(dev, random, values, T::nan()));
    gemm(dev, T::of(alpha), &on_a, &on_b, T::of(beta), &mut c).unwrap();
    assert_product(&c.read(), alpha, [&a, &b, &old], beta);
}

#[test]
fn dense_batches_of_small_squares() {
    for dev in devices() {
        let random = &mut seeded(1);
        for n in [1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 23, 32, 33] {
            check_dense::<f64>(&dev, random, 2000 / (n * n) + 3, [n; 3]);
            check_dense::<f32>(&dev, random, 2000 / (n * n) + 3, [n; 3]);
        }
    }
}

#[test]
fn every_tile_of_the_cpu() {
    let (cpu, random) = (Cpu::new().to_any(), &mut seeded(2));
    for (m, n) in (1..=14).flat_map(|m| (1..=70).map(move |n| (m, n))) {
        check_dense::<f64>(&cpu, random, 2, [m, n, 3]);
        check_dense::<f32>(&cpu, random, 2, [m, n, 3]);
    }
}

#[test]
fn small_products_in_any_layout() {
    for dev in devices() {
        let random = &mut seeded(3);
        for round in 0..40 {
            let batch: Vec<usize> = (0..round % 3).map(|_| random.random_range(0..12)).collect();
            let sizes = [(); 3].map(|()| random.random_range(0..20));
            [check_anyhow::<f64>, check_anyhow::<f32>][round % 2](&dev, random, &batch, sizes);
        }
    }
}

#[test]
fn large_and_skinny_products_in_any_layout() {
    for dev in devices() {
        let random = &mut seeded(4);
        for sizes in [
            [130, 141, 77],
            [67, 50, 530],
            [1100, 20, 9],
            [3, 1300, 11],
            [1, 1, 13000],
            [700, 1, 30],
            [120, 120, 0],
        ] {
            for batch in [&[][..], &[2]] {
                check_anyhow::<f64>(&dev, random, batch, sizes);
                check_anyhow::<f32>(&dev, random, batch, sizes);
            }
        }
        // Enough for a GPU's largest tiles.
        check_anyhow::<f64>(&dev, random, &[140], [125, 127, 9]);
        check_anyhow::<f32>(&dev, random, &[140], [125, 127, 9]);
    }
}

#[test]
fn batches_beyond_the_cache_and_the_second_axis_of_a_grid() {
    let (cpu, random) = (Cpu::new().to_any(), &mut seeded(5));
    check_dense::<f64>(&cpu, random, 45_000, [5; 3]);
    check_dense::<f32>(&cpu, random, 9_000, [16; 3]);
    for dev in devices() {
        check_dense::<f64>(&dev, random, 100_000, [1; 3]);
    }
}

#[test]
fn a_view_that_starts_one_element_into_an_array() -> Result<()> {
    for dev in devices() {
        let values = random_reals::<f32>(&mut seeded(6), &[1 + 50 * 16]);
        let (array, mut c) = (dev.upload(&values)?, dev.zeros::<f32>(values.len())?);
        let a = array.slice(s![1..])?.reshape([50, 4, 4])?;
        let mut c = c.slice_mut(s![1..])?.reshape([50, 4, 4])?;
        gemm(&dev, 1.0, &a, &a, 0.0, &mut c)?;
        let a = a.to_ndarray()?;
        assert_product(&c.as_view().to_ndarray()?, 1.0, [&a; 3], 0.0);
    }
    Ok(())
}

#[test]
fn a_zero_alpha_does_not_read_the_factors() -> Result<()> {
    for dev in devices() {
        let (a, mut c) = (dev.full([3, 3], f64::NAN)?, dev.full([3, 3], 2.0)?);
        gemm(&dev, 0.0, &a, &a, 1.5, &mut c)?;
        let (tall, flat) = (a.slice(s![.., ..0])?, a.slice(s![..0, ..])?);
        gemm(&dev, f64::INFINITY, &tall, &flat, 2.0, &mut c)?;
        assert_eq!(c.to_vec()?, [6.0; 9]);
    }
    Ok(())
}

#[test]
fn the_bits_do_not_depend_on_the_threads() -> Result<()> {
    let a = random_reals::<f32>(&mut seeded(7), &[400, 400]);
    let product = |threads| matmul(&Cpu::with_threads(threads)?, &a, &a)?.to_vec();
    assert!(product(1)? == product(5)?);
    Ok(())
}

#[test]
fn matmul_broadcasts_both_batches() -> Result<()> {
    let random = &mut seeded(8);
    let (a, b) = (random_reals::<f64>(random, &[4, 1, 2, 3]), random_reals(random, &[5, 3, 6]));
    for dev in devices() {
        let c = matmul(&dev, &dev.upload(&a)?, &dev.upload(&b)?)?.to_ndarray()?;
        assert_eq!(c.shape(), [4, 5, 2, 6]);
        assert_product(&c, 1.0, [&a, &b, &c], 0.0);
        assert_error(
            matmul(&dev, &dev.zeros::<f64>([4, 2, 2])?, &dev.zeros([5, 2, 2])?),
            ErrorKind::Shape,
            &["matmul", "[4]", "[5]"],
        );
    }
    Ok(())
}

#[test]
fn a_wrong_shape_type_or_device_leaves_the_output_untouched() -> Result<()> {
    for dev in devices() {
        let mut c = dev.full([2, 3, 4], 7.0)?;
        let mut refused = |a: &[usize], b: &[usize], words| {
            assert_error(
                gemm(
                    &dev,
                    1.0,
                    &dev.zeros::<f64>(a).unwrap(),
                    &dev.zeros(b).unwrap(),
                    0.0,
                    &mut c.as_view_mut(),
                ),
                ErrorKind::Shape,
                words,
            );
        };
        refused(&[3, 5], &[6, 4], &["gemm", "`b`", "[6, 4]", "[.., 5, n]"]);
        refused(&[3, 5], &[5, 5], &["`c`", "[2, 3, 4]", "[.., 3, 5]"]);
        refused(&[3, 3, 5], &[5, 4], &["`a`", "[3]", "[2]"]);
        refused(&[5], &[5, 4], &["`a`", "[5]"]);
        if let Some(gpu) = gpu() {
            let other = if dev.as_cuda().is_some() { Cpu::new().to_any() } else { gpu };
            assert_error(
                gemm(&dev, 1.0, &dev.zeros::<f64>([3, 5])?, &other.zeros([5, 4])?, 0.0, &mut c),
                ErrorKind::WrongDevice,
                &["`b`"],
            );
        }
        assert_eq!(c.to_vec()?, [7.0; 24]);

        let (complex, half) = (dev.zeros::<Complex64>([2, 2])?, dev.zeros::<f16>([2, 2])?);
        assert_error(
            matmul(&dev, &complex, &complex),
            ErrorKind::InvalidArgument,
            &["f32 and f64"],
        );
        assert_error(
            gemm(&dev, 1.0, &half, &half, 0.0, &mut dev.zeros::<f32>([2, 2])?),
            ErrorKind::InvalidArgument,
            &["f16", "f32 and f64"],
        );
    }
    Ok(())
}
