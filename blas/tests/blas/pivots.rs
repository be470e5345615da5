//! The choice of pivots, and pivots that are out of range.

use warpmath_blas::device::ndarray::{Array2, Array3, array, s};
use warpmath_blas::device::{Complex64, Cpu, Device, Result};
use warpmath_blas::{adjoint, getrf, getri, getrs, lu_det, lu_slogdet};
use warpmath_test_support::{Random, Target, devices, hardware};

use crate::harness::{BlasScalar, Trial, every_type, pick, sample};
use crate::reference::{Matrix, ZERO};

/// Random signs stay exact for four steps of elimination; Hadamard's matrices for all of them.
fn tied(random: &mut Random, [m, n]: [usize; 2]) -> Matrix {
    let mut sign = || Complex64::from(pick(random, &[1.0, -1.0]));
    if m.min(n) <= 4 {
        return Matrix::from_fn([m, n], |_, _| sign());
    }
    let signs = Vec::from_iter((0..m).map(|_| sign()));
    Matrix::from_fn([m, n], |i, j| if (i & j).count_ones() % 2 == 0 { signs[i] } else { -signs[i] })
}

fn ties<T: BlasScalar>(trial: &mut Trial) {
    let [m, n, _] = trial.sizes;
    let mut a = trial.updated::<T>(&[m, n], &tied);
    let (mut pivots, mut status) = (trial.output(&[m.min(n)]), trial.output(&[]));
    getrf(trial.dev, &mut a, &mut pivots, &mut status).unwrap();
    for (i, (pivots, status)) in pivots.after().iter().zip(status.after()).enumerate() {
        let (lu, expected) = a[i].lu();
        assert_eq!(pivots.indices(), expected, "the pivots of matrix {i}");
        let first_zero = lu.diagonal().position(|z| z == ZERO);
        assert_eq!(
            status.indices(),
            [first_zero.map_or(0, |step| step + 1)],
            "the status of matrix {i}"
        );
    }
}

#[test]
fn the_first_of_equal_entries_is_the_pivot() {
    let shapes = [
        [2, 2],
        [3, 3],
        [4, 4],
        [8, 4],
        [4, 9],
        [40, 4],
        [700, 3],
        [8203, 3],
        [8, 8],
        [32, 32],
        [64, 64],
        [128, 128],
    ];
    let mut cases = vec![];
    for routine in every_type!(ties) {
        cases.extend(shapes.map(|[m, n]| routine.case(&[if m <= 8 { 37 } else { 1 }], [m, n, 0])));
    }
    sample(cases, 10);
}

#[test]
fn a_complex_pivot_is_chosen_by_the_sum_of_its_parts() -> Result<()> {
    for dev in &hardware() {
        let mut a = dev.upload(&array![[Complex64::new(3.0, 0.0)], [Complex64::new(2.0, -2.0)]])?;
        let (mut pivots, mut status) = (dev.zeros(1)?, dev.zeros([])?);
        getrf(dev, &mut a, &mut pivots, &mut status)?;
        assert_eq!(pivots.to_vec()?, [1]);
    }
    Ok(())
}

#[test]
fn a_pivot_out_of_range_makes_only_its_own_problem_nan() -> Result<()> {
    for dev in &devices() {
        let sizes: &[usize] = if Target::of(dev) == Target::Emulator { &[4] } else { &[4, 100] };
        for &n in sizes {
            let identities = Array3::from_shape_fn([4, n, n], |(_, i, j)| f32::from(i == j));
            let mut pivots = Array2::from_shape_fn([4, n], |(_, i)| i as u32);
            (pivots[[1, n - 1]], pivots[[2, 0]]) = (n as u32, u32::MAX);
            let (lu, pivots) = (dev.upload(&identities)?, dev.upload(&pivots)?);
            let assert_middle_is_nan = |routine: &str, got: Vec<f32>, right: &[f32]| {
                for (problem, got) in got.chunks(right.len()).enumerate() {
                    let is_right = if matches!(problem, 1 | 2) {
                        got.iter().all(|x| x.is_nan())
                    } else {
                        got == right
                    };
                    assert!(
                        is_right,
                        "{routine} of order {n} on {}, problem {problem}: {got:?}",
                        dev.info().name
                    );
                }
            };

            let mut b = dev.full([4, n, 1], 2.0)?;
            getrs(dev, &lu, &pivots, &mut b)?;
            assert_middle_is_nan("getrs", b.to_vec()?, &vec![2.0; n]);
            let mut b = dev.full([4, n, 1], 2.0)?;
            getrs(dev, &adjoint(&lu), &pivots, &mut b)?;
            assert_middle_is_nan("getrs with the adjoint", b.to_vec()?, &vec![2.0; n]);

            let mut inverse = dev.zeros([4, n, n])?;
            getri(dev, &lu, &pivots, &mut inverse)?;
            assert_middle_is_nan(
                "getri",
                inverse.to_vec()?,
                identities.slice(s![0, .., ..]).as_slice().unwrap(),
            );

            let (mut det, mut sign, mut log) = (dev.zeros(4)?, dev.zeros(4)?, dev.full(4, 7.0)?);
            lu_det(dev, &lu, &pivots, &mut det)?;
            lu_slogdet(dev, &lu, &pivots, &mut sign, &mut log)?;
            assert_middle_is_nan("lu_det", det.to_vec()?, &[1.0]);
            assert_middle_is_nan("the sign of lu_slogdet", sign.to_vec()?, &[1.0]);
            assert_middle_is_nan("the logarithm of lu_slogdet", log.to_vec()?, &[0.0]);
        }
    }
    Ok(())
}

/// The heights take each of the CPU's kernels for one matrix. Scaling by a power of two is exact.
#[test]
fn subnormal_huge_and_zero_columns_are_eliminated_at_every_height() -> Result<()> {
    let (dev, scales) = (&Cpu::new(), [f64::MIN_POSITIVE / 1024.0, 2f64.powi(1020), 1.0, 0.0]);
    for m in [30, 300, 9000] {
        // The first three rows are the pivots' rows, and the columns are orthogonal there.
        let entry = |(i, j): (usize, usize)| match i {
            ..3 => f64::from(i == j),
            _ => ((i * (j + 3)) % 7) as f64 / 8.0,
        };
        let mut a = dev.upload(&Array2::from_shape_fn([m, 4], |at| entry(at) * scales[at.1]))?;
        let (mut pivots, mut status) = (dev.zeros(4)?, dev.zeros([])?);
        getrf(dev, &mut a, &mut pivots, &mut status)?;
        assert_eq!((pivots.to_vec()?, status.item()?), (vec![0, 1, 2, 3], 4));
        let multipliers = Array2::from_shape_fn([m, 3], entry);
        assert_eq!(a.to_ndarray()?.slice(s![3.., ..3]), multipliers.slice(s![3.., ..]));
    }
    Ok(())
}
