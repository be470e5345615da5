//! Products, sums, transposes and assembly on a device. Small whole numbers make them exact.

use std::collections::BTreeMap;

use warpmath_runtime::{narrow, widen};
use warpmath_sparse::device::ErrorKind::{InvalidArgument, OutOfMemory, Shape, WrongDevice};
use warpmath_sparse::device::ndarray::{Array3, s};
use warpmath_sparse::device::{AnyDevice, Complex32, Complex64, Cpu, Device, Result, Scalar};
use warpmath_sparse::{Assembly, Csr, DeviceCsr, Matrix};
use warpmath_test_support::{
    RngExt, Target, assert_error, cpu_with_threads, devices, gpu, hardware, same_bits, seeded,
};

use crate::harness::entries::Entries;
use crate::harness::patterns::{self, Pattern, band, scatter};
use crate::harness::{each_type, rounded};

fn whole<T: Scalar>(pattern: &Pattern, seed: u64) -> Entries {
    let entries = pattern.entries(&mut seeded(seed), |value| value * 4.0);
    entries.map(|_, _, z| rounded::<T>(Complex64::new(z.re.round(), z.im.round())))
}

/// Adds up the terms at each place, and keeps the sums that are zero.
fn summed(shape: [usize; 2], terms: impl Iterator<Item = (usize, usize, Complex64)>) -> Entries {
    let mut sums = BTreeMap::new();
    terms.for_each(|(i, j, term)| *sums.entry((i, j)).or_insert(Complex64::ZERO) += term);
    Entries { shape, list: sums.into_iter().map(|((i, j), sum)| (i, j, sum)).collect() }
}

fn product(a: &Entries, b: &Entries) -> Entries {
    let mut rows = vec![Vec::new(); b.shape[0]];
    b.list.iter().for_each(|&(k, j, value)| rows[k].push((j, value)));
    let terms =
        a.list.iter().flat_map(|&(i, k, a)| rows[k].iter().map(move |&(j, b)| (i, j, a * b)));
    summed([a.shape[0], b.shape[1]], terms)
}

#[track_caller]
fn assert_is<T: Scalar>(got: &DeviceCsr<T>, expected: &Entries) {
    let (got, expected) = (got.to_csr().unwrap(), expected.csr::<T>());
    assert!(got.row_starts() == expected.row_starts(), "the lengths of the rows differ");
    assert!(got.columns() == expected.columns(), "the columns differ");
    assert!(got == expected, "the values differ");
}

fn scattered(shape: [usize; 2], len_of: impl Fn(usize) -> usize) -> Pattern {
    Pattern::new("scattered", shape, &[], |random, row| {
        scatter(random, len_of(row)..len_of(row) + 1, 0..shape[1])
    })
}

/// Pairs whose rows reach each size of hash table, the bitmap and its later ranges, and the chunks.
fn pairs(rows: usize) -> Vec<[Pattern; 2]> {
    let stencil = || {
        Pattern::new("stencil", [rows; 2], &[], |random, row| band(random, row, &[-9, -1, 0, 1, 9]))
    };
    let uneven = |row: usize| {
        [0, 1, 3, 2, 9, 1, 30, 0, 2, 90, 4, 400][row % 12] * usize::from(row < 36) + row % 2
    };
    vec![
        [stencil(), stencil()],
        [scattered([rows, 500], uneven), scattered([500, 700_000], |row| row % 25)],
        [
            scattered([rows, 60], |_| 2),
            scattered([60, 3000], |row| if row == 7 { 2500 } else { 1 }),
        ],
        // The columns of a row are few and far apart.
        [scattered([9, 90_000], |_| 3), scattered([90_000, 700_000], |_| 1)],
        // One row has many terms for a few entries.
        [scattered([3, 9000], |row| 8000 * (row % 2)), scattered([9000, 4], |_| 1)],
        [scattered([9, 40], |_| 30), scattered([40, 70], |_| 60)],
        [scattered([5, 5], |_| 3), scattered([5, i32::MAX as usize], |_| 4)],
        [scattered([0, 3], |_| 0), scattered([3, 2], |_| 1)],
        [scattered([3, 0], |_| 0), scattered([0, 2], |_| 0)],
        [scattered([3, 3], |_| 2), scattered([3, 0], |_| 0)],
    ]
}

fn check_products<T: Scalar>(dev: &AnyDevice, rows: usize) -> Result<()> {
    for [left, right] in &pairs(rows) {
        println!("{:?} times {:?}", left.shape, right.shape);
        let (a, b) = (whole::<T>(left, 1), whole::<T>(right, 2));
        let (mut on_a, mut on_b) =
            (DeviceCsr::new(dev, &a.csr::<T>())?, DeviceCsr::new(dev, &b.csr())?);
        let mut c = on_a.matmul(&on_b)?;
        assert_is(&c, &product(&a, &b));

        let a = whole::<T>(left, 3);
        dev.copy(a.csr::<T>().values(), &mut on_a.values_mut())?;
        on_b.scale(narrow((-2.0).into()))?;
        on_a.matmul_values(&on_b, &mut c)?;
        assert_is(&c, &product(&a, &b.map(|_, _, value| value * -2.0)));
    }
    Ok(())
}

fn check_sums_and_transposes<T: Scalar>(dev: &AnyDevice, rows: usize) -> Result<()> {
    let [alpha, beta] = [Complex64::new(2.0, 1.0), Complex64::new(-3.0, 2.0)].map(rounded::<T>);
    for pattern in pairs(rows).iter().flatten().filter(|pattern| pattern.shape[1] < 10_000) {
        println!("{:?}", pattern.shape);
        let a = whole::<T>(pattern, 1);
        let on_a = DeviceCsr::new(dev, &a.csr::<T>())?;
        assert_is(&on_a.transpose()?, &a.transposed());
        assert_is(&on_a.adjoint()?.transpose()?, &a.map(|_, _, value| value.conj()));
        let shifted =
            a.list.iter().map(|&(i, j, value)| (i, (j + i % 2) % a.shape[1], value + 1.0));
        let b = summed(a.shape, shifted.filter(|&(i, j, _)| (i + j) % 5 > 0));
        let terms =
            [a.map(|_, _, value| alpha * value).list, b.map(|_, _, value| beta * value).list];
        let sum = on_a.add(narrow(alpha), &DeviceCsr::new(dev, &b.csr())?, narrow(beta))?;
        assert_is(&sum, &summed(a.shape, terms.into_iter().flatten()));
    }
    Ok(())
}

/// The analysis on the device must give the products of the analysis on the host.
fn check_analysis<T: Scalar>(dev: &AnyDevice, pattern: &Pattern) -> Result<String> {
    let (csr, [rows, columns]) = (whole::<T>(pattern, 1).csr::<T>(), pattern.shape);
    let mut a = DeviceCsr::new(dev, &csr)?.to_matrix()?;
    println!("{}: {}", pattern.name, a.format());
    let ramp = |len: usize| {
        dev.upload(&Vec::from_iter((0..len).map(|i| narrow::<T>(((i % 7) as f64).into()))))
    };
    let products = |a: &Matrix<T>| {
        let (mut y, mut x) = (dev.full(rows, T::one())?, dev.zeros(columns)?);
        a.spmv(T::one(), &ramp(columns)?, T::one(), &mut y)?;
        a.spmv_transposed(T::one(), &ramp(rows)?, T::zero(), &mut x)?;
        Result::<_>::Ok([y.to_vec()?, x.to_vec()?])
    };
    assert!(products(&a)? == products(&Matrix::new(dev, &csr)?)?);
    let other = whole::<T>(pattern, 2).csr::<T>();
    a.set_values(other.values())?;
    assert!(products(&a)? == products(&Matrix::new(dev, &other)?)?);
    Ok(a.format())
}

#[test]
fn products_are_exact_in_every_type() {
    each_type!(|dev| check_products::<T>(dev, 3000));
}

#[test]
fn sums_and_transposes_are_exact_in_every_type() {
    each_type!(|dev| check_sums_and_transposes::<T>(dev, 9000));
}

#[test]
fn a_matrix_is_analysed_where_it_is() {
    each_type!(|dev| patterns::all().try_for_each(|pattern| check_analysis::<T>(dev, pattern).map(drop)); f64, Complex32);
}

#[test]
fn each_kernel_runs_on_any_gpu() -> Result<()> {
    let Some(dev) = &gpu() else { return Ok(()) };
    check_products::<f64>(dev, 70)?;
    check_sums_and_transposes::<f64>(dev, 70)?;
    // Only a matrix that is too large for one launch takes every format.
    let rows = if Target::of(dev) == Target::Emulator { 12_000 } else { 600_000 };
    let large =
        Pattern::new("large", [rows, rows + 70_000], &[], |random, row| match row / 256 % 3 {
            _ if row % 5000 == 300 => scatter(random, 2500..2600, 0..rows),
            0 => band(random, row, &[-40, -3, -2, -1, 0, 1, 2, 3, 40]),
            1 => scatter(random, 0..16, row..row + 900),
            _ => scatter(random, 0..16, 0..rows + 70_000),
        });
    let format = check_analysis::<f64>(dev, &large)?;
    assert!(
        ["DIA", "near", "32-bit", "CSR-adaptive"].iter().all(|name| format.contains(name)),
        "{format}"
    );
    check_analysis::<f64>(dev, &pairs(700)[0][0]).map(drop)
}

#[test]
fn a_product_has_the_same_bits_every_time() -> Result<()> {
    let [left, right] = [[4000, 300], [300, 900]].map(|shape| scattered(shape, |row| row % 80));
    let [a, b] =
        [left, right].map(|pattern| pattern.entries(&mut seeded(1), rounded::<f32>).csr::<f32>());
    let values = |dev: &AnyDevice| {
        let (a, b) = (DeviceCsr::new(dev, &a)?, DeviceCsr::new(dev, &b)?);
        let mut c = a.matmul(&b)?;
        let first = c.values().to_vec()?;
        a.matmul_values(&b, &mut c)?;
        assert!(same_bits(&first, &c.values().to_vec()?));
        Result::<_>::Ok(first)
    };
    for dev in &hardware() {
        assert!(same_bits(&values(dev)?, &values(dev)?));
    }
    assert!(same_bits(
        &values(&cpu_with_threads(1).to_any())?,
        &values(&cpu_with_threads(5).to_any())?
    ));
    Ok(())
}

#[test]
fn a_product_beyond_memory_is_refused() -> Result<()> {
    const N: usize = 1_000_000;
    let column = Csr::from_triplets([N, 1], (0..N).map(|i| (i, 0, 1.0)))?;
    for dev in &hardware() {
        let column = DeviceCsr::new(dev, &column)?;
        let row = column.transpose()?;
        assert_error(column.matmul(&row), OutOfMemory, &["matmul", "1000000 x 1000000"]);
        assert_eq!(row.matmul(&column)?.to_csr()?.values(), [N as f64]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU with 32 GB"]
fn a_product_of_billions_of_entries_is_built_on_a_gpu() -> Result<()> {
    const N: usize = 50_000;
    let dev = &warpmath_test_support::real_gpu();
    let column =
        DeviceCsr::new(dev, &Csr::from_triplets([N, 1], (0..N).map(|i| (i, 0, (i % 9) as f32)))?)?;
    let square = column.matmul(&column.transpose()?)?;
    assert_eq!(square.nnz(), N * N);
    let last = Vec::from_iter((0..N).map(|j| ((N - 1) % 9 * (j % 9)) as f32));
    assert!(square.values().slice(s![N * N - N..])?.to_vec()? == last);
    Ok(())
}

#[test]
fn operands_that_do_not_fit_are_refused() -> Result<()> {
    let csr = Csr::from_triplets([2, 3], [(0, 1, 1.0), (1, 2, 2.0)])?;
    for dev in &devices() {
        let (a, twin) = (DeviceCsr::new(dev, &csr)?, DeviceCsr::new(dev, &csr)?);
        let b = a.transpose()?;
        assert_error(a.matmul(&a), Shape, &["`b`", "3 rows"]);
        assert_error(a.add(1.0, &b, 1.0), Shape, &["`b`", "[3, 2]"]);
        assert_error(twin.matmul_values(&b, &mut a.matmul(&b)?), InvalidArgument, &["`c`"]);
        if dev.as_cuda().is_some() {
            let on_host = DeviceCsr::new(&Cpu::new(), &csr)?;
            assert_error(on_host.matmul(&b), WrongDevice, &["`b`"]);
            assert_error(a.add(1.0, &on_host, 1.0), WrongDevice, &["`b`"]);
        }
    }
    Ok(())
}

#[test]
fn contributions_are_assembled_again_and_again() {
    each_type!(|dev| {
        let random = &mut seeded(3);
        let elements = Vec::from_iter(
            (0..3000).map(|_| [0, random.random_range(0..90), random.random_range(0..90)]),
        );
        let places =
            elements.iter().flat_map(|nodes| nodes.iter().flat_map(|&i| nodes.map(|j| (i, j))));
        let assembly = Assembly::<T>::new(dev, [91, 92], places.clone())?;
        let mut draw = || {
            Array3::from_shape_simple_fn([3000, 3, 3], || {
                narrow::<T>(Complex64::new(random.random_range(-4..5).into(), 1.0))
            })
        };
        let expected = |values: &Array3<T>| {
            summed(
                [91, 92],
                places.clone().zip(values).map(|((i, j), &value)| (i, j, widen(value))),
            )
        };
        let (first, second) = (draw(), draw());
        let mut a = assembly.assemble(&dev.upload(&first)?)?;
        assert_is(&a, &expected(&first));
        assembly.assemble_into(&dev.upload(&second)?.matrix_transpose(), &mut a)?;
        assert_is(&a, &expected(&second.permuted_axes([0, 2, 1])));

        assert_error(assembly.assemble(&dev.zeros(5)?), Shape, &["27000"]);
        assert_error(
            assembly.assemble_into(&dev.upload(&first)?, &mut a.transpose()?),
            InvalidArgument,
            &["`a`"],
        );
        assert_error(Assembly::<T>::new(dev, [2, 2], [(0, 0), (2, 0)]), Shape, &["contribution 1"]);
        assert_eq!(Assembly::<T>::new(dev, [2, 2], [])?.assemble(&dev.zeros(0)?)?.nnz(), 0);
        Ok(())
    });
}
