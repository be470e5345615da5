//! Products against a sum over the triplets.

use warpmath_sparse::device::ndarray::ArrayD;
use warpmath_sparse::device::{AnyDevice, Complex64, Cpu, Device, ErrorKind, Real, Result};
use warpmath_sparse::{Csr, Matrix};
use warpmath_test_support::{
    Placed, Random, RngExt, assert_error, devices, gpu, random_reals, seeded,
};

const DIAGONALS: &str = "sliced diagonals";
const TILES: &str = "balanced CSR";

type Places = Vec<(usize, usize)>;

/// Diagonals with a few holes.
fn banded(random: &mut Random, [rows, columns]: [usize; 2], offsets: &[isize]) -> Places {
    let places = (0..rows).flat_map(|row| {
        offsets.iter().filter_map(move |&offset| Some((row, row.checked_add_signed(offset)?)))
    });
    places.filter(|&(_, column)| column < columns && random.random_bool(0.98)).collect()
}

/// Empty, short, medium and very long rows.
fn irregular(random: &mut Random, [rows, columns]: [usize; 2]) -> Places {
    let mut places = Vec::new();
    for row in 3..rows - 3 {
        let most = [1, 4, 9, 30, 200][random.random_range(0..5)]
            + if row % 500 == 7 { 3 * columns } else { 0 };
        places.extend(
            (0..random.random_range(most / 2..most))
                .map(|_| (row, random.random_range(0..columns))),
        );
    }
    places
}

fn with_values<T: Real>(random: &mut Random, shape: [usize; 2], places: &Places) -> Csr<T> {
    Csr::from_triplets(
        shape,
        places.iter().map(|&(row, column)| (row, column, T::of(random.random_range(-1.0..1.0)))),
    )
    .unwrap()
}

fn check<T: Real>(
    dev: &AnyDevice,
    random: &mut Random,
    shape: [usize; 2],
    places: &Places,
    format: &str,
) {
    let csr = with_values::<T>(random, shape, places);
    let matrix = Matrix::new(dev, &csr).unwrap();
    assert!(format!("{matrix:?}").contains(format), "{matrix:?}");
    let wide = |value: T| value.to_f64().unwrap();
    for (alpha, beta) in [(1.0, 0.0), (-0.5, 0.0), (2.0, 0.25)] {
        let mut x = random_reals::<T>(random, &shape[1..]);
        // It must reach the rows that refer to it, and no others.
        x.iter_mut()
            .skip(40)
            .step_by(1 << 20)
            .for_each(|x| *x = if alpha < 0.0 { T::nan() } else { *x });
        let old =
            random_reals::<T>(random, &shape[..1]).mapv(|y| if beta == 0.0 { T::nan() } else { y });
        let mut y = Placed::anyhow(dev, random, &old, T::nan());
        matrix
            .spmv(T::of(alpha), &Placed::anyhow(dev, random, &x, T::nan()), T::of(beta), &mut y)
            .unwrap();

        let mut sums = old.mapv(|y| if beta == 0.0 { 0.0 } else { beta * wide(y) });
        let mut sizes: ArrayD<f64> = sums.abs();
        for (row, column, value) in csr.triplets() {
            let term = alpha * wide(value) * wide(x[column]);
            (sums[row], sizes[row]) = (sums[row] + term, sizes[row] + term.abs());
        }
        for (row, &got) in y.read().iter().enumerate() {
            let close = (wide(got) - sums[row]).abs() <= 4.0 * wide(T::epsilon()) * sizes[row];
            assert!(
                close || got.is_nan() && sums[row].is_nan(),
                "row {row} of {matrix:?} is {got}, not {}",
                sums[row]
            );
        }
    }
}

#[test]
fn banded_matrices_of_any_proportions() {
    let wide_band: Vec<isize> = (-11..12).collect();
    for dev in devices() {
        let random = &mut seeded(1);
        for (shape, offsets) in [
            ([1000, 1000], &[-50, -1, 0, 1, 50][..]),
            ([333, 900], &[0, 7, 500]),
            ([901, 300], &[-400, 0]),
            ([250, 250], &wide_band),
        ] {
            let places = banded(random, shape, offsets);
            check::<f64>(&dev, random, shape, &places, DIAGONALS);
            check::<f32>(&dev, random, shape, &places, DIAGONALS);
        }
    }
}

#[test]
fn irregular_matrices_with_rows_longer_than_a_tile() {
    for dev in devices() {
        let random = &mut seeded(2);
        for shape in [[1200, 6000], [3000, 50]] {
            let places = irregular(random, shape);
            check::<f64>(&dev, random, shape, &places, TILES);
            check::<f32>(&dev, random, shape, &places, TILES);
        }
        let sparse_rows = (0..5000).step_by(3).map(|row| (row, row * row % 77)).collect();
        check::<f64>(&dev, random, [5000, 77], &sparse_rows, TILES);
    }
}

#[test]
fn matrices_without_entries_give_zeros() {
    for dev in devices() {
        for shape in [[0, 0], [0, 5], [5, 0], [70, 3]] {
            check::<f64>(&dev, &mut seeded(3), shape, &Vec::new(), DIAGONALS);
        }
    }
}

#[test]
fn a_matrix_beyond_the_cache() {
    let (random, shape) = (&mut seeded(4), [700_001; 2]);
    let places = banded(random, shape, &[-900, 0, 1]);
    check::<f64>(&Cpu::new().to_any(), random, shape, &places, DIAGONALS);
}

#[test]
fn the_bits_do_not_depend_on_the_run_or_the_threads() -> Result<()> {
    let (random, shape) = (&mut seeded(5), [4000, 5000]);
    let places = irregular(random, shape);
    let (csr, x) =
        (with_values::<f32>(random, shape, &places), random_reals::<f32>(random, &shape[1..]));
    let product = |dev: &AnyDevice| {
        let mut y = dev.zeros(shape[0])?;
        Matrix::new(dev, &csr)?.spmv(1.0, &dev.upload(&x)?, 0.0, &mut y)?;
        y.to_vec()
    };
    assert!(product(&Cpu::with_threads(1)?.into())? == product(&Cpu::with_threads(4)?.into())?);
    for dev in devices() {
        assert!(product(&dev)? == product(&dev)?);
    }
    Ok(())
}

#[test]
fn a_wrong_shape_type_or_device_leaves_the_output_untouched() -> Result<()> {
    for dev in devices() {
        let matrix = Matrix::new(&dev, &Csr::from_triplets([2, 3], [(0, 0, 1.0)])?)?;
        let mut y = dev.full(2, 7.0)?;
        assert_error(
            matrix.spmv(1.0, &dev.zeros(2)?, 0.0, &mut y),
            ErrorKind::Shape,
            &["spmv", "`x`", "[2]", "[3]"],
        );
        assert_error(
            matrix.spmv(1.0, &dev.zeros(3)?, 0.0, &mut dev.zeros([2, 1])?),
            ErrorKind::Shape,
            &["`y`", "[2, 1]"],
        );
        if let Some(gpu) = gpu() {
            let other = if dev.as_cuda().is_some() { Cpu::new().to_any() } else { gpu };
            assert_error(
                matrix.spmv(1.0, &other.zeros(3)?, 0.0, &mut y),
                ErrorKind::WrongDevice,
                &["`x`"],
            );
        }
        assert_eq!(y.to_vec()?, [7.0; 2]);
        assert_error(
            Matrix::new(&dev, &Csr::<Complex64>::from_triplets([1, 1], [])?),
            ErrorKind::InvalidArgument,
            &["f32 and f64"],
        );
    }
    Ok(())
}
