//! Building and converting matrices on the host.

use std::collections::BTreeMap;

use warpmath_sparse::device::ndarray::{Array2, ArrayD, s};
use warpmath_sparse::device::{AsView, Complex32, Complex64, Device, ErrorKind, Result};
use warpmath_sparse::{Csr, Index};
use warpmath_test_support::{RngExt, assert_error, devices, seeded};

type Triplet = (usize, usize, Complex32);

const SHAPE: [usize; 2] = [45, 30];

/// Entries with many duplicates, and with empty rows and columns first, inside and last.
fn random_triplets(seed: u64) -> Vec<Triplet> {
    let random = &mut seeded(seed);
    let triplet = |_| {
        let value = Complex32::new(random.random(), random.random());
        (2 * random.random_range(1..20), 3 * random.random_range(1..9), value)
    };
    (0..400).map(triplet).collect()
}

fn sums(triplets: &[Triplet]) -> BTreeMap<(usize, usize), Complex32> {
    let mut sums = BTreeMap::new();
    for &(row, column, value) in triplets {
        *sums.entry((row, column)).or_default() += value;
    }
    sums
}

#[track_caller]
fn assert_holds(csr: &Csr<Complex32>, shape: [usize; 2], triplets: &[Triplet]) {
    let sums = sums(triplets);
    assert_eq!((csr.shape(), csr.nnz()), (shape, sums.len()));
    assert!(csr.triplets().eq(sums.iter().map(|(&(row, column), &sum)| (row, column, sum))));
    let starts = (0..=shape[0]).map(|row| sums.range(..(row, 0)).count());
    assert!(csr.row_starts().iter().copied().eq(starts));
    assert!(csr.columns().iter().copied().eq(sums.keys().map(|&(_, column)| column as u32)));
    assert!(csr.values().iter().eq(sums.values()));
}

fn swapped(triplets: &[Triplet]) -> Vec<Triplet> {
    triplets.iter().map(|&(row, column, value)| (column, row, value)).collect()
}

/// One set of entries in several orders: in none, by row, by row and column, and also without
/// duplicates.
fn orders(triplets: Vec<Triplet>) -> [Vec<Triplet>; 4] {
    let (mut by_row, mut by_place) = (triplets.clone(), triplets.clone());
    by_row.sort_by_key(|&(row, ..)| row);
    by_place.sort_by_key(|&(row, column, _)| (row, column));
    let summed = sums(&triplets).into_iter().map(|((row, column), sum)| (row, column, sum));
    [triplets, by_row, by_place, summed.collect()]
}

#[test]
fn triplets_are_sorted_and_summed_in_their_order() -> Result<()> {
    for mut triplets in orders(random_triplets(1)) {
        assert_holds(&Csr::from_triplets(SHAPE, triplets.clone())?, SHAPE, &triplets);
        // Disorder that shows only at the very end.
        for row in [38, 20] {
            triplets.push((row, 3, Complex32::ONE));
            assert_holds(&Csr::from_triplets(SHAPE, triplets.clone())?, SHAPE, &triplets);
        }
    }
    Ok(())
}

#[test]
fn rows_shared_among_threads_close_up_after_duplicates() -> Result<()> {
    // One row has more entries than a thread takes, and the rows before it have no duplicates.
    let random = &mut seeded(7);
    let triplet = |i: usize| {
        let (row, column) = match i % 3 {
            0 => (i % 11, i),
            1 => (20, random.random_range(0..50_000)),
            _ => (random.random_range(30..40), random.random_range(0..5000)),
        };
        (row, column, Complex32::new(random.random(), 1.0))
    };
    let (shape, triplets) = ([45, 120_000], (0..120_000).map(triplet).collect::<Vec<_>>());
    assert_holds(&Csr::from_triplets(shape, triplets.clone())?, shape, &triplets);
    Ok(())
}

#[test]
fn parts_of_every_index_type_are_sorted_and_summed() -> Result<()> {
    fn check<S: Index, I: Index>(start: fn(usize) -> S, index: fn(usize) -> I) -> Result<()> {
        for triplets in &orders(random_triplets(2))[1..] {
            let starts: Vec<_> =
                (0..=SHAPE[0]).map(|row| start(triplets.partition_point(|t| t.0 < row))).collect();
            let (indices, values): (Vec<_>, Vec<_>) =
                triplets.iter().map(|&(_, column, value)| (index(column), value)).unzip();
            assert_holds(&Csr::from_csr_parts(SHAPE, &starts, &indices, &values)?, SHAPE, triplets);
            let shape = [SHAPE[1], SHAPE[0]];
            let by_columns = Csr::from_csc_parts(shape, &starts, &indices, &values)?;
            assert_holds(&by_columns, shape, &swapped(triplets));
        }
        Ok(())
    }
    check(|start| start, |index| index as u32)?;
    check(|start| start as i64, |index| index as i32)?;
    check(|start| start as u32, |index| index as u64)
}

#[test]
fn faulty_parts_are_refused() {
    use ErrorKind::{InvalidArgument, Shape};
    let refused = |starts: &[i32], columns: &[i64], kind, words: &[&str]| {
        assert_error(Csr::from_csr_parts([3, 4], starts, columns, &[1.0; 2]), kind, words);
    };
    refused(&[0, 1, 2], &[0, 1], Shape, &["from_csr_parts", "`row_starts` has 3", "expected 4"]);
    refused(&[0, 1, 2, 3], &[0, 1, 2], Shape, &["`values` has 2", "expected 3"]);
    refused(&[1, 1, 2, 2], &[0, 1], InvalidArgument, &["`row_starts[0]` is 1; expected 0"]);
    refused(&[0, 1, 1, 1], &[0, 1], InvalidArgument, &["`row_starts[3]` is 1; expected 2"]);
    refused(&[0, 2, 1, 2], &[0, 1], InvalidArgument, &["`row_starts[2]` is 1; expected 2 to 2"]);
    refused(&[0, -1, 1, 2], &[0, 1], InvalidArgument, &["`row_starts[1]` is -1"]);
    refused(&[0, 3, 1, 2], &[0, 1], InvalidArgument, &["`row_starts[1]` is 3"]);
    for column in [4, -1, 1 << 32] {
        refused(
            &[0, 1, 1, 2],
            &[3, column],
            Shape,
            &[&format!("`columns[1]` is {column}"), "0..4"],
        );
    }
    assert_error(
        Csr::from_csc_parts([3, 1], &[0, 1], &[3], &[1.0]),
        Shape,
        &["from_csc_parts", "`rows[0]` is 3", "0..3"],
    );
    assert_error(
        Csr::<f32>::from_csr_parts::<u32, u32>([usize::MAX, 1], &[], &[], &[]),
        ErrorKind::TooLarge,
        &["`shape`", "2147483647"],
    );
}

#[test]
fn places_are_looked_up() -> Result<()> {
    let triplets = random_triplets(3);
    let (mut csr, sums) = (Csr::from_triplets(SHAPE, triplets.clone())?, sums(&triplets));
    for row in (0..50).chain([usize::MAX]) {
        for column in (0..35).chain([(1 << 32) + 3]) {
            assert_eq!(csr.get(row, column), sums.get(&(row, column)).copied());
        }
    }
    let diagonal: Vec<_> =
        (0..30).map(|i| sums.get(&(i, i)).copied().unwrap_or_default()).collect();
    assert!(diagonal.iter().any(|value| value.re > 0.0));
    assert_eq!((&csr.diagonal()?, &csr.transpose()?.diagonal()?), (&diagonal, &diagonal));

    csr.values_mut()[0] = Complex32::I;
    let &(row, column) = sums.keys().next().unwrap();
    assert_eq!(csr.get(row, column), Some(Complex32::I));
    Ok(())
}

#[test]
fn only_the_adjoint_conjugates() -> Result<()> {
    let triplets = random_triplets(4);
    let (csr, shape) = (Csr::from_triplets(SHAPE, triplets.clone())?, [SHAPE[1], SHAPE[0]]);
    let mut expected = swapped(&triplets);
    assert_holds(&csr.transpose()?, shape, &expected);
    expected.iter_mut().for_each(|(.., value)| value.im = -value.im);
    assert_holds(&csr.adjoint()?, shape, &expected);
    assert!(Csr::from_triplets([1, 2], [(0, 1, 3.0)])?.adjoint()?.triplets().eq([(1, 0, 3.0)]));
    Ok(())
}

#[test]
fn dense_views_convert_on_every_device() -> Result<()> {
    let triplets = random_triplets(5);
    let mut dense = Array2::zeros(SHAPE);
    triplets.iter().for_each(|&(row, column, value)| dense[[row, column]] += value);
    assert_eq!(Csr::from_triplets(SHAPE, triplets.clone())?.to_dense()?, dense);
    assert_holds(&Csr::from_dense(&dense.t())?, [SHAPE[1], SHAPE[0]], &swapped(&triplets));
    for dev in devices() {
        let upside_down = dev.upload(&dense.slice(s![..;-1, ..]))?;
        assert_holds(&Csr::from_dense(&upside_down.slice(s![..;-1, ..])?)?, SHAPE, &triplets);
    }
    let odd = Csr::from_dense(&[-0.0, f64::NAN, 0.0, 5e-324].as_view().reshape([1, 4])?)?;
    assert_eq!(odd.columns(), [1, 3]);
    assert_error(
        Csr::from_dense(&ArrayD::<f32>::zeros(vec![2, 3, 4])),
        ErrorKind::Shape,
        &["from_dense", "[2, 3, 4]", "two axes"],
    );
    Ok(())
}

#[test]
fn matrices_without_entries_convert() -> Result<()> {
    for shape @ [rows, columns] in [[0, 0], [0, 3], [3, 0], [2, 3]] {
        let csr = Csr::<f64>::from_triplets(shape, [])?;
        assert_eq!(csr.row_starts(), vec![0; rows + 1]);
        assert_eq!(Csr::from_csr_parts(shape, csr.row_starts(), csr.columns(), &[])?, csr);
        assert_eq!(Csr::from_csc_parts(shape, &vec![0; columns + 1], csr.columns(), &[])?, csr);
        assert_eq!(Csr::from_dense(&csr.to_dense()?)?, csr);
        assert_eq!(csr.transpose()?.shape(), [columns, rows]);
        assert_eq!(csr.diagonal()?, vec![0.0; rows.min(columns)]);
    }
    Ok(())
}

#[test]
fn explicit_zeros_are_kept() -> Result<()> {
    let csr = Csr::from_triplets([2, 2], [(1, 1, -0.0f64), (0, 0, 1.0), (0, 0, -1.0)])?;
    assert!(csr.values().iter().map(|value| value.to_bits()).eq([0, 1 << 63]));
    Ok(())
}

#[test]
fn entries_outside_and_shapes_past_the_limit_are_refused() {
    assert_error(
        Csr::from_triplets([2, 2], [(0, 0, 1.0), (1, 2, 1.0)]),
        ErrorKind::Shape,
        &["entry 1", "(1, 2)", "[2, 2]"],
    );
    assert_error(Csr::<f64>::from_triplets([1 << 31, 1], []), ErrorKind::TooLarge, &["2147483647"]);
}

#[test]
fn what_memory_cannot_hold_is_an_error() -> Result<()> {
    let endless = std::iter::repeat_n((0, 0, 1.0), 1 << 56);
    assert_error(Csr::from_triplets([1, 1], endless), ErrorKind::OutOfMemory, &["from_triplets"]);
    let wide = Csr::<Complex64>::from_triplets([1 << 20, (1 << 31) - 1], [])?;
    assert_error(wide.to_dense(), ErrorKind::OutOfMemory, &["to_dense"]);
    let broadcast = [1.0].as_view().broadcast([1 << 28, 1 << 28])?;
    assert_error(Csr::from_dense(&broadcast), ErrorKind::OutOfMemory, &["from_dense"]);
    Ok(())
}

#[cfg(feature = "sprs")]
#[test]
fn sprs_matrices_convert_both_ways() -> Result<()> {
    use sprs::{CsMat, CsMatI, TriMat};

    let [.., triplets] = orders(random_triplets(6));
    let mut builder = TriMat::new(SHAPE.into());
    triplets.iter().for_each(|&(row, column, value)| builder.add_triplet(row, column, value));
    let theirs: CsMat<_> = builder.to_csr();
    let ours = Csr::try_from(&theirs)?;
    assert_holds(&ours, SHAPE, &triplets);
    assert_eq!(CsMat::try_from(&ours)?, theirs);
    assert_eq!(Csr::try_from(&theirs.to_csc())?, ours);
    assert_eq!(Csr::try_from(&CsMatI::<_, i32, u64>::try_from(&ours)?)?, ours);
    let lower_rows = Csr::try_from(&theirs.slice_outer(10..))?;
    assert_eq!(lower_rows.to_dense()?, ours.to_dense()?.slice(s![10.., ..]));

    for column in [5, 69_999] {
        let wide = Csr::from_triplets([1, 70_000], [(0, column, 1.0)])?;
        assert_error(CsMatI::<_, u16>::try_from(&wide), ErrorKind::TooLarge, &["CsMat::try_from"]);
    }
    Ok(())
}
