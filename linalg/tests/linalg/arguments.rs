//! What the decompositions do with any layout, an empty or bad argument, and entries that are not finite.

use warpmath_linalg::device::ndarray::{Array3, ArrayD, Axis, s};
use warpmath_linalg::device::{AnyDevice, AsView, Complex32, Device, ErrorKind, Result};
use warpmath_linalg::{
    cond, cond_into, eigh, eigh_into, eigvalsh, eigvalsh_into, matrix_rank, matrix_rank_into, pinv,
    pinv_into, svd, svd_full, svd_into, svdvals, svdvals_into,
};
use warpmath_test_support::{
    Number, Placed, Random, assert_error, cpu_with_threads, devices, random_complex, random_reals,
    same_bits, seeded,
};

use crate::matrices::affordable;

/// An output in a random layout, which notices a write to its gaps.
fn output<T: Number>(
    dev: &AnyDevice,
    random: &mut Random,
    batch: &[usize],
    sizes: &[usize],
) -> Placed<T> {
    Placed::anyhow(
        dev,
        random,
        &ArrayD::from_elem([batch, sizes].concat(), T::real(5.0)),
        T::real(7.0),
    )
}

#[test]
fn any_layout_and_a_broadcast_input_give_the_bits_of_the_plain_call() -> Result<()> {
    for dev in &devices() {
        let cases = affordable(
            dev,
            &[([2, 3], [3, 2])],
            &[([2, 19], [2, 5]), ([1, 1], [20, 9]), ([3, 7], [4, 4]), ([1, 1], [50, 70])],
        );
        for (seed, (batch, [m, n])) in affordable(dev, &[0], &[1, 2, 3])
            .into_iter()
            .flat_map(|seed| cases.iter().map(move |case| (seed, case)))
        {
            let (random, m, n, k) = (&mut seeded(seed), *m, *n, *m.min(n));
            let entries = ArrayD::from_shape_simple_fn(&[batch[1], m, n][..], || {
                Complex32::narrow(random_complex(random))
            });
            let a = Placed::anyhow(dev, random, &entries, Complex32::real(f64::NAN));
            let whole = dev.upload(&entries.broadcast([batch[0], batch[1], m, n]).unwrap())?;
            let (mut values, mut status) =
                (output(dev, random, batch, &[k]), output(dev, random, batch, &[]));

            for ([u_columns, vh_rows], expected) in
                [([k, k], svd(dev, &whole)?), ([m, n], svd_full(dev, &whole)?)]
            {
                let (mut u, mut vh) = (
                    output(dev, random, batch, &[m, u_columns]),
                    output(dev, random, batch, &[vh_rows, n]),
                );
                svd_into(dev, &a, &mut u, &mut values, &mut vh, &mut status)?;
                assert_eq!(u.read(), expected.0.to_ndarray()?);
                assert_eq!(values.read(), expected.1.to_ndarray()?);
                assert_eq!(vh.read(), expected.2.to_ndarray()?);
            }
            svdvals_into(dev, &a, &mut values, &mut status)?;
            assert_eq!(values.read(), svdvals(dev, &whole)?.to_ndarray()?);

            let (mut rank, mut condition) =
                (dev.zeros(batch.to_vec())?, output(dev, random, batch, &[]));
            let mut inverse = output(dev, random, batch, &[n, m]);
            matrix_rank_into(dev, &a, None, &mut rank, &mut status)?;
            cond_into(dev, &a, &mut condition, &mut status)?;
            pinv_into(dev, &a, None, &mut inverse, &mut status)?;
            assert!(rank.to_vec()?.iter().all(|rank| *rank == k as i64));
            assert_eq!(condition.read(), cond(dev, &whole)?.to_ndarray()?);
            assert_eq!(inverse.read(), pinv(dev, &whole)?.to_ndarray()?);

            let (square, whole) =
                (a.as_view().slice(s![.., ..k, ..k])?, whole.slice(s![.., .., ..k, ..k])?);
            let (mut vectors, expected) = (output(dev, random, batch, &[k, k]), eigh(dev, &whole)?);
            eigh_into(dev, &square, &mut values, &mut vectors, &mut status)?;
            assert_eq!(
                (values.read(), vectors.read()),
                (expected.0.to_ndarray()?, expected.1.to_ndarray()?)
            );
            eigvalsh_into(dev, &square, &mut values, &mut status)?;
            assert_eq!(values.read(), eigvalsh(dev, &whole)?.to_ndarray()?);
            assert!(status.read().iter().all(|status| *status == 0));
        }
    }
    Ok(())
}

#[test]
fn a_matrix_that_is_not_finite_spoils_only_its_own_results() -> Result<()> {
    for dev in &devices() {
        for n in affordable(dev, &[3], &[12, 200]) {
            let clean = random_reals::<f64>(&mut seeded(1), &[7, n, n]);
            let mut spoilt = clean.clone();
            (spoilt[[2, n - 1, 0]], spoilt[[5, 1, 1]]) = (f64::NAN, f64::NEG_INFINITY);
            let (clean, spoilt) = (dev.upload(&clean)?, dev.upload(&spoilt)?);
            let results = |a| {
                let ((values, vectors), (u, s, vh)) = (eigh(dev, a)?, svd(dev, a)?);
                let all = [values, vectors, u, s, vh, pinv(dev, a)?, cond(dev, a)?];
                all.iter().map(|array| array.to_ndarray()).collect::<Result<Vec<_>>>()
            };
            for (got, expected) in results(&spoilt)?.iter().zip(results(&clean)?) {
                for (number, (got, expected)) in
                    got.outer_iter().zip(expected.outer_iter()).enumerate()
                {
                    if number == 2 || number == 5 {
                        assert!(got.iter().all(|entry| entry.is_nan()));
                    } else {
                        assert!(same_bits(got.as_slice().unwrap(), expected.as_slice().unwrap()));
                    }
                }
            }
            let (mut rank, mut status, full) = (dev.zeros(7)?, dev.zeros(7)?, n as i64);
            matrix_rank_into(dev, &spoilt, None, &mut rank, &mut status)?;
            assert_eq!(status.to_vec()?, [0, 0, 1, 0, 0, 1, 0]);
            assert_eq!(rank.to_vec()?, [full, full, -1, full, full, -1, full]);
            assert_error(
                matrix_rank(dev, &spoilt),
                ErrorKind::InvalidArgument,
                &["matrix [2]", "NaN"],
            );
        }
    }
    Ok(())
}

#[test]
fn the_bits_do_not_depend_on_the_threads() -> Result<()> {
    for shape in [[1000, 3, 3], [70, 17, 17], [3, 150, 150]] {
        let a = random_reals::<f64>(&mut seeded(3), &shape);
        let results = |threads| {
            let dev = &cpu_with_threads(threads);
            let ((values, vectors), (u, s, vh)) = (eigh(dev, &a)?, svd(dev, &a)?);
            Ok([values.to_vec()?, vectors.to_vec()?, u.to_vec()?, s.to_vec()?, vh.to_vec()?]
                .concat())
        };
        let [one, several]: [Result<_>; 2] = [1, 7].map(results);
        assert!(same_bits(&one?, &several?));
    }
    Ok(())
}

#[test]
fn empty_batches_and_matrices_are_fine() -> Result<()> {
    for dev in &devices() {
        let zeros = |shape| dev.zeros::<f64>(shape);
        assert_eq!(eigh(dev, &zeros([0, 3, 3])?)?.1.shape(), [0, 3, 3]);
        assert_eq!(eigh(dev, &zeros([2, 0, 0])?)?.0.shape(), [2, 0]);
        let (u, s, vh) = svd(dev, &zeros([2, 3, 0])?)?;
        assert_eq!([u.shape(), s.shape(), vh.shape()], [&[2, 3, 0][..], &[2, 0], &[2, 0, 0]]);
        let identities = Array3::from_shape_fn([2, 3, 3], |(_, i, j)| f64::from(i == j)).into_dyn();
        assert_eq!(svd_full(dev, &zeros([2, 3, 0])?)?.0.to_ndarray()?, identities);
        assert_eq!(svd_full(dev, &zeros([2, 0, 3])?)?.2.to_ndarray()?, identities);
        let large = svd_full(dev, &zeros([1, 200, 0])?)?.0.to_vec()?;
        assert!(large.iter().enumerate().all(|(at, entry)| *entry == f64::from(at % 201 == 0)));
        assert_eq!(pinv(dev, &zeros([2, 3, 0])?)?.shape(), [2, 0, 3]);
        for rows in [0, 1 << 40] {
            assert_eq!(matrix_rank(dev, &zeros([2, rows, 0])?)?.to_vec()?, [0, 0]);
        }
    }
    Ok(())
}

#[test]
fn a_bad_argument_is_named_before_any_write() -> Result<()> {
    use ErrorKind::{InvalidArgument, Shape, WrongDevice};
    for dev in &devices() {
        let (a, wide) = (dev.full([4, 3, 3], 1.0)?, dev.full([4, 2, 3], 1.0)?);
        assert_error(eigh(dev, &wide), Shape, &["eigh", "[4, 2, 3]", "square"]);
        assert_error(svd(dev, &dev.full(3, 1.0)?), Shape, &["svd", "[3]", "matrices"]);
        assert_error(cond(dev, &dev.zeros::<f32>([3, 0])?), Shape, &["cond", "[3, 0]"]);

        let (mut values, mut u, mut status) =
            (dev.full([4, 3], 9.0)?, dev.full([4, 3, 3], 9.0)?, dev.full(4, 9)?);
        let mut narrow = dev.full([4, 3, 2], 9.0)?;
        assert_error(
            eigh_into(dev, &a, &mut values, &mut narrow, &mut status),
            Shape,
            &["`vectors`", "[4, 3, 2]", "[4, 3, 3]"],
        );
        assert_error(
            svd_into(dev, &a, &mut u, &mut values, &mut narrow, &mut status),
            Shape,
            &["`vh`", "[4, 3, 3]"],
        );
        assert_error(svdvals_into(dev, &wide, &mut values, &mut status), Shape, &["`s`", "[4, 2]"]);
        assert_error(
            eigvalsh_into(dev, &a, &mut values, &mut dev.zeros(5)?),
            Shape,
            &["`status` has shape [5]"],
        );
        assert_error(
            eigvalsh_into(dev, &dev.full([2, 3, 3], 1.0)?, &mut values, &mut status),
            Shape,
            &["`a`", "[2, 3, 3]"],
        );
        for rtol in [-1.0, f64::NAN] {
            assert_error(
                pinv_into(dev, &a, Some(rtol), &mut u, &mut status),
                InvalidArgument,
                &["`rtol`"],
            );
        }
        if dev.as_cuda().is_some() {
            let on_host = Array3::from_elem([4, 3, 3], 1.0);
            assert_error(eigvalsh(dev, &on_host), WrongDevice, &["`a`"]);
            let mut on_host = on_host.index_axis_move(Axis(1), 0);
            assert_error(
                eigvalsh_into(dev, &a, &mut on_host, &mut status),
                WrongDevice,
                &["`values`"],
            );
        }
        assert!(
            [values.to_vec()?, u.to_vec()?, narrow.to_vec()?].concat().iter().all(|x| *x == 9.0)
        );
        assert_eq!(status.to_vec()?, [9; 4]);
    }
    Ok(())
}

#[test]
fn a_matrix_that_no_memory_holds_is_refused() -> Result<()> {
    for dev in &devices() {
        let one = dev.full(1, 1.0)?;
        let kind = svdvals(dev, &one.as_view().broadcast([1 << 55, 2])?).unwrap_err().kind();
        assert!(matches!(kind, ErrorKind::OutOfMemory | ErrorKind::TooLarge), "{kind:?}");
    }
    Ok(())
}
