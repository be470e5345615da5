//! Building matrices on the host.

use std::collections::BTreeMap;

use warpmath_sparse::Csr;
use warpmath_sparse::device::{ErrorKind, Result};
use warpmath_test_support::{RngExt, assert_error, seeded};

#[test]
fn triplets_are_sorted_and_summed_in_their_order() -> Result<()> {
    let random = &mut seeded(1);
    let triplets: Vec<(usize, usize, f32)> = (0..2000)
        .map(|_| (2 * random.random_range(0..20), random.random_range(0..30), random.random()))
        .collect();
    let mut sums = BTreeMap::new();
    for &(row, column, value) in &triplets {
        *sums.entry((row, column)).or_insert(0.0) += value;
    }
    let csr = Csr::from_triplets([45, 30], triplets)?;
    assert!(csr.triplets().eq(sums.iter().map(|(&(row, column), &sum)| (row, column, sum))));
    let transpose = csr.transpose()?;
    assert_eq!((transpose.shape(), transpose.nnz()), ([30, 45], sums.len()));
    assert!(transpose.triplets().all(|(row, column, value)| sums[&(column, row)] == value));
    Ok(())
}

#[test]
fn explicit_zeros_are_kept() -> Result<()> {
    assert_eq!(
        Csr::from_triplets([2, 2], [(1, 1, 0.0), (0, 0, 1.0), (0, 0, -1.0)])?.values(),
        [0.0, 0.0]
    );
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
