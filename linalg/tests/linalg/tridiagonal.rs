//! Tridiagonal systems of every kind, length and layout.

use std::any::type_name;

use warpmath_linalg::device::ndarray::{ArrayD, Axis, Dimension, IxDyn, array, s};
use warpmath_linalg::device::{
    AnyDevice, AsView, AsViewMut, Complex32, Complex64, Cpu, Device, ErrorKind, Result, Scalar,
};
use warpmath_linalg::{gtsv, gtsv_periodic, solve_periodic_tridiagonal, solve_tridiagonal};
use warpmath_test_support::{
    Number, Placed, Random, RngExt, Target, assert_error, cpu_with_threads, devices, hardware,
    random_complex, same_bits, seeded,
};

use crate::reference::{Rows, backward_error, dense_solve};

/// The backward error, in units of the type's epsilon.
const TOLERANCE: f64 = 8.0;
const NAN: Complex64 = Complex64::new(f64::NAN, f64::NAN);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Dominant,
    /// A step of the heat equation that is so long that its rows are barely dominant.
    BarelyDominant,
    /// Positive definite but not dominant, since its rows and columns are scaled.
    Definite,
    Random,
    /// Some diagonal entries are zero or tiny.
    TinyDiagonal,
    /// Dominant, with rows of very different scales.
    ScaledRows,
}

const KINDS: [Kind; 6] = [
    Kind::Dominant,
    Kind::BarelyDominant,
    Kind::Definite,
    Kind::Random,
    Kind::TinyDiagonal,
    Kind::ScaledRows,
];

impl Kind {
    /// The three diagonals and `b` in row `i`.
    fn row(self, random: &mut Random, i: usize) -> [Complex64; 4] {
        let [lower, diagonal, upper, b] = [(); 4].map(|()| random_complex(random));
        let weight = |i: usize| [1.0, 30.0, 0.1][i % 3];
        match self {
            Self::Dominant => [lower, diagonal + 4f64.copysign(diagonal.re), upper, b],
            Self::BarelyDominant => [(-1000.0).into(), 2001.0.into(), (-1000.0).into(), b],
            Self::Definite => {
                let row = [-weight(i + 2), 2.5 * weight(i), -weight(i + 1)];
                let [lower, diagonal, upper] = row.map(|entry| (entry * weight(i)).into());
                [lower, diagonal, upper, b]
            }
            // Equal sizes on both sides keep a long system's condition number small.
            Self::Random => [(1.0).into(), diagonal + Complex64::I, (-1.0).into(), b],
            Self::TinyDiagonal => {
                let diagonal = [3.0, 0.0, 3.0, 1e-12, 3.0][i % 5];
                [(1.0).into(), diagonal.into(), (-0.5).into(), b]
            }
            Self::ScaledRows => {
                let scale = 2f64.powi(random.random_range(-90..90));
                Self::Dominant.row(random, i).map(|entry| entry * scale)
            }
        }
    }
}

/// Systems along one axis of four arrays.
struct Problem<T> {
    arrays: [ArrayD<T>; 4],
    axis: usize,
    is_periodic: bool,
}

impl<T: Number + Scalar> Problem<T> {
    /// The systems take turns among `kinds`. The entries outside the matrix are NaN.
    fn new(seed: u64, shape: &[usize], axis: usize, is_periodic: bool, kinds: &[Kind]) -> Self {
        let (random, n) = (&mut seeded(seed), shape[axis]);
        let mut rows = ArrayD::from_elem(shape, [NAN; 4]);
        for (mut system, kind) in rows.lanes_mut(Axis(axis)).into_iter().zip(kinds.iter().cycle()) {
            system.indexed_iter_mut().for_each(|(i, row)| *row = kind.row(random, i));
            if !is_periodic && n > 0 {
                (system[0][0], system[n - 1][2]) = (NAN, NAN);
            }
        }
        Self { arrays: [0, 1, 2, 3].map(|i| rows.map(|row| T::narrow(row[i]))), axis, is_periodic }
    }

    fn lanes(&self, array: &ArrayD<T>) -> Vec<Vec<Complex64>> {
        let lanes = array.lanes(Axis(self.axis)).into_iter();
        lanes.map(|lane| lane.iter().map(|value| value.widen()).collect()).collect()
    }

    /// The matrix and the right-hand side of each system.
    fn systems(&self) -> Vec<(Rows, Vec<Complex64>)> {
        let [lower, diagonal, upper, b] = self.arrays.each_ref().map(|array| self.lanes(array));
        let system = |(s, b): (usize, Vec<Complex64>)| {
            let n = b.len();
            let row = |i: usize| {
                let mut row = vec![(i, diagonal[s][i])];
                row.extend((self.is_periodic || i > 0).then(|| ((i + n - 1) % n, lower[s][i])));
                row.extend((self.is_periodic || i + 1 < n).then(|| ((i + 1) % n, upper[s][i])));
                row
            };
            ((0..n).map(row).collect(), b)
        };
        b.into_iter().enumerate().map(system).collect()
    }

    /// Solves in place, with each array placed by `place`, and returns `x` and the statuses.
    fn solve(
        &self,
        dev: &AnyDevice,
        mut place: impl FnMut(&ArrayD<T>) -> Placed<T>,
    ) -> Result<(ArrayD<T>, Vec<u32>)> {
        let [lower, diagonal, upper, mut b] = self.arrays.each_ref().map(&mut place);
        let mut batch = self.arrays[3].shape().to_vec();
        batch.remove(self.axis);
        let mut status = dev.full(&batch[..], 77)?;
        let routine = if self.is_periodic { gtsv_periodic } else { gtsv };
        routine(dev, self.axis as isize, &lower, &diagonal, &upper, &mut b, &mut status)?;
        Ok((b.read(), status.to_vec()?))
    }

    fn solve_dense(&self, dev: &AnyDevice) -> Result<(ArrayD<T>, Vec<u32>)> {
        self.solve(dev, |array| Placed::dense(dev, array))
    }

    #[track_caller]
    fn assert_solved(&self, dev: &AnyDevice, (x, statuses): (ArrayD<T>, Vec<u32>)) {
        for (s, ((rows, b), x)) in self.systems().iter().zip(self.lanes(&x)).enumerate() {
            let error = backward_error(rows, &x, b) / T::EPS;
            // The last row of a periodic system sums a term of every other row.
            let allowance =
                if self.is_periodic { (b.len() as f64).sqrt().clamp(1.0, 8.0) } else { 1.0 };
            assert!(
                statuses[s] == 0 && error < TOLERANCE * allowance,
                "system {s} of {:?} along {} in {}, periodic {}, on {}: status {}, error {error:.1}",
                self.arrays[3].shape(),
                self.axis,
                type_name::<T>(),
                self.is_periodic,
                dev.info().name,
                statuses[s],
            );
        }
    }
}

fn check_lengths<T: Number + Scalar>(on_emulator: &[usize]) -> Result<()> {
    let all = Vec::from_iter(
        (3..=20).chain([31, 32, 33, 64, 100, 257, 1000, 2048, 2049, 4096, 4097, 9001]),
    );
    for dev in devices() {
        let lens = if Target::of(&dev) == Target::Emulator { on_emulator } else { &all };
        for (&n, is_periodic) in lens.iter().flat_map(|n| [(n, false), (n, true)]) {
            let count = if n < 300 { 37 } else { 6 };
            // A long random system is too ill-conditioned for f32.
            let kinds =
                Vec::from_iter(KINDS.into_iter().filter(|&kind| kind != Kind::Random || n < 300));
            for (shape, axis) in [([count, n], 1), ([n, count], 0)] {
                let problem = Problem::<T>::new(n as u64, &shape, axis, is_periodic, &kinds);
                problem.assert_solved(&dev, problem.solve_dense(&dev)?);
            }
        }
    }
    Ok(())
}

#[test]
fn f64_is_stable_at_every_length() -> Result<()> {
    check_lengths::<f64>(&[3, 8, 100, 4097])
}

#[test]
fn f32_is_stable_at_every_length() -> Result<()> {
    check_lengths::<f32>(&[17])
}

#[test]
fn complex_f64_is_stable_at_every_length() -> Result<()> {
    check_lengths::<Complex64>(&[5])
}

#[test]
fn complex_f32_is_stable_at_every_length() -> Result<()> {
    check_lengths::<Complex32>(&[33])
}

#[test]
fn one_or_two_systems_are_stable() -> Result<()> {
    for dev in hardware() {
        for (kind, n) in KINDS.into_iter().flat_map(|kind| [3, 8, 100].map(|n| (kind, n))) {
            let problem = Problem::<f64>::new(7, &[n], 0, false, &[kind]);
            problem.assert_solved(&dev, problem.solve_dense(&dev)?);
            let problem = Problem::<Complex32>::new(8, &[n, 2], 0, false, &[Kind::Dominant, kind]);
            problem.assert_solved(&dev, problem.solve_dense(&dev)?);
        }
    }
    Ok(())
}

#[test]
fn solutions_agree_with_dense_elimination() -> Result<()> {
    for dev in devices() {
        for (n, is_periodic) in [1, 2, 3, 8].into_iter().flat_map(|n| [(n, false), (n, true)]) {
            let kinds = [Kind::Dominant, Kind::Random];
            let problem = Problem::<Complex64>::new(5, &[9, n], 1, is_periodic, &kinds);
            let x = problem.lanes(&problem.solve_dense(&dev)?.0);
            for ((rows, b), x) in problem.systems().iter().zip(x) {
                let expected = dense_solve(rows, b);
                let is_close =
                    |(x, y): (&Complex64, &Complex64)| (x - y).norm() < 1e-13 * (1.0 + y.norm());
                assert!(x.iter().zip(&expected).all(is_close), "{x:?} is not {expected:?}");
            }
        }
    }
    Ok(())
}

fn check_layouts<T: Number + Scalar>() -> Result<()> {
    for dev in devices() {
        let random = &mut seeded(3);
        for seed in 0..if Target::of(&dev) == Target::Emulator { 3 } else { 40 } {
            let mut shape = [(); 3].map(|()| random.random_range(1..24));
            let axis = random.random_range(0..3);
            shape[axis] += 2;
            let problem = Problem::<T>::new(seed, &shape, axis, seed % 2 == 1, &KINDS);
            let place = |array: &ArrayD<T>| Placed::anyhow(&dev, random, array, T::real(7.0));
            problem.assert_solved(&dev, problem.solve(&dev, place)?);
        }
    }
    Ok(())
}

#[test]
fn any_axis_and_layout_is_right() -> Result<()> {
    check_layouts::<f64>().and_then(|()| check_layouts::<Complex32>())
}

#[test]
fn long_systems_and_wide_batches_are_right() -> Result<()> {
    for dev in hardware() {
        for (shape, axis) in [([1, 300_001], 1), ([5000, 70], 0), ([40_000, 9], 1)] {
            for is_periodic in [false, true] {
                let kinds = [Kind::BarelyDominant, Kind::Dominant, Kind::TinyDiagonal];
                let problem = Problem::<f64>::new(1, &shape, axis, is_periodic, &kinds);
                problem.assert_solved(&dev, problem.solve_dense(&dev)?);
            }
        }
    }
    Ok(())
}

#[test]
fn diagonals_and_b_broadcast_together() -> Result<()> {
    for dev in devices() {
        let (off, diagonal) = (dev.upload(&[-1.0])?, dev.upload(&array![[3.0], [4.0], [3.0]])?);
        let b = ArrayD::from_shape_fn(IxDyn(&[3, 50]), |at| 2.0 * at[1] as f64);
        let x =
            solve_tridiagonal(&dev, 0, &off, &diagonal, &off, &dev.upload(&b)?)?.to_ndarray()?;
        assert!(x.indexed_iter().all(|(at, x)| (x - at[1] as f64).abs() < 1e-13));

        let x = solve_periodic_tridiagonal(&dev, -1, &off, &diagonal, &off, &dev.full(5, 2.0)?)?;
        assert_eq!(x.shape(), [3, 5]);
        let is_right = |(at, x): (IxDyn, &f64)| (x - [2.0, 1.0, 2.0][at.slice()[0]]).abs() < 1e-14;
        assert!(x.to_ndarray()?.indexed_iter().all(is_right));
    }
    Ok(())
}

#[test]
fn tiny_orders_zero_pivots_and_extreme_scales_are_solved() -> Result<()> {
    for dev in devices() {
        let solved = |[lower, diagonal, upper, b]: [&[f64]; 4], scale: f64| -> Result<Vec<f64>> {
            let up = |values: &[f64]| {
                dev.upload(&Vec::from_iter(values.iter().map(|value| value * scale)))
            };
            let copies = up(b)?;
            let b = copies.as_view().broadcast([512, b.len()])?;
            solve_tridiagonal(&dev, 1, &up(lower)?, &up(diagonal)?, &up(upper)?, &b)?.to_vec()
        };
        let subnormal = 2f64.powi(-1000) * 2f64.powi(-30);
        for scale in [1.0, 2f64.powi(500), 2f64.powi(-500), 2f64.powi(1020), subnormal] {
            let cases: [([&[f64]; 4], &[f64]); 4] = [
                ([&[9.0], &[2.0], &[9.0], &[3.0]], &[1.5]),
                ([&[1.0], &[2.0, 3.0], &[1.0], &[4.0, 7.0]], &[1.0, 2.0]),
                ([&[1.0], &[0.0, 0.0], &[2.0], &[4.0, 7.0]], &[7.0, 2.0]),
                ([&[1.0], &[4.0], &[1.0], &[5.0, 6.0, 5.0]], &[1.0; 3]),
            ];
            for (system, expected) in cases {
                let x = solved(system, scale)?;
                let is_close = |(x, y): (&f64, &f64)| (x - y).abs() <= 2.0 * f64::EPSILON * y;
                assert!(
                    x.iter().zip(expected.iter().cycle()).all(is_close),
                    "{scale:e}: {:?}",
                    &x[..3]
                );
            }
        }
    }
    Ok(())
}

#[test]
fn columns_of_very_different_scales_are_not_singular() -> Result<()> {
    for dev in devices() {
        let scales = [1.0, 1e-30, 1e30, 1.0, 1e-30];
        let column =
            |shift: usize, entry: f64| [0, 1, 2, 3, 4].map(|i| entry * scales[(i + shift) % 5]);
        let [lower, diagonal, upper, b] =
            [column(4, 1.0), column(0, 4.0), column(1, 1.0), [5.0, 6.0, 6.0, 6.0, 5.0]]
                .map(|values| dev.upload(&values).unwrap());
        let x = solve_tridiagonal(&dev, 0, &lower, &diagonal, &upper, &b)?.to_vec()?;
        assert!(x.iter().zip(scales).all(|(x, scale)| (x * scale - 1.0).abs() < 1e-14), "{x:?}");
    }
    Ok(())
}

/// Diffusion with no boundary that fixes the level, in system 2 of 4.
fn check_singular<T: Number + Scalar>(dev: &AnyDevice, n: usize, is_periodic: bool) -> Result<()> {
    let mut problem = Problem::<T>::new(2, &[4, n], 1, is_periodic, &[Kind::Dominant]);
    let regular = problem.lanes(&problem.solve_dense(dev)?.0);
    let random = &mut seeded(n as u64);
    let mut links = Vec::from_iter((0..n).map(|_| T::real(random.random_range(0.5..2.0))));
    if !is_periodic {
        links[n - 1] = T::zero();
    }
    for i in 0..n {
        let [before, after] = [links[(i + n - 1) % n], links[i]];
        let row = [-before, before + after, -after];
        problem.arrays.iter_mut().zip(row).for_each(|(array, entry)| array[[2, i]] = entry);
    }
    let (x, statuses) = problem.solve_dense(dev)?;
    assert_eq!(statuses, [0, 0, 1, 0], "{n} in {}, periodic {is_periodic}", type_name::<T>());
    let x = problem.lanes(&x);
    assert!(x[2].iter().all(|x| x.is_nan()) && x[..2] == regular[..2] && x[3] == regular[3]);

    let [lower, diagonal, upper, b] =
        problem.arrays.each_ref().map(|array| dev.upload(array).unwrap());
    let routine = if is_periodic { solve_periodic_tridiagonal } else { solve_tridiagonal };
    let outcome = routine(dev, 1, &lower, &diagonal, &upper, &b);
    assert_eq!(outcome.as_ref().err().and_then(|error| error.index()), Some(&[2][..]));
    assert_error(outcome, ErrorKind::Singular, &["tridiagonal", "system [2]"]);
    Ok(())
}

#[test]
fn a_singular_system_is_reported_and_spares_its_neighbours() -> Result<()> {
    for dev in devices() {
        let lens: &[usize] = if Target::of(&dev) == Target::Emulator {
            &[1, 17]
        } else {
            &[1, 2, 3, 17, 100, 1000, 20_000]
        };
        for (&n, is_periodic) in lens.iter().flat_map(|n| [(n, false), (n, true)]) {
            check_singular::<f64>(&dev, n, is_periodic)?;
            check_singular::<f32>(&dev, n, is_periodic)?;
        }
    }
    Ok(())
}

/// Each row sums to exactly zero, and `flows` gives its two neighbours' entries.
fn check_conserving<T: Number + Scalar>(
    dev: &AnyDevice,
    [count, n]: [usize; 2],
    is_periodic: bool,
    flows: impl Fn(usize) -> [f64; 2],
) -> Result<()> {
    let mut problem = Problem::<T>::new(0, &[count, n], 1, is_periodic, &[Kind::Dominant]);
    for (system, i) in (0..count).flat_map(|system| (0..n).map(move |i| (system, i))) {
        let [lower, upper] = flows(i);
        let kept = |flow: f64, is_inside: bool| if is_periodic || is_inside { flow } else { 0.0 };
        let row = [-lower, kept(lower, i > 0) + kept(upper, i + 1 < n), -upper];
        problem
            .arrays
            .iter_mut()
            .zip(row)
            .for_each(|(array, entry)| array[[system, i]] = T::real(entry));
    }
    let case = (n, is_periodic, flows(1), type_name::<T>(), dev.info().name);
    assert_eq!(problem.solve_dense(dev)?.1, vec![1; count], "{case:?}");
    Ok(())
}

#[test]
fn the_errors_of_earlier_rows_do_not_hide_a_zero_pivot() -> Result<()> {
    let random = &mut seeded(9);
    for dev in devices() {
        let is_emulated = Target::of(&dev) == Target::Emulator;
        let lens: &[usize] = if is_emulated { &[4, 30] } else { &[4, 30, 100, 300, 3000, 9001] };
        for (&n, is_periodic) in lens.iter().flat_map(|n| [(n, false), (n, true)]) {
            for count in [1, 3] {
                for convection in [[3.0, 1.0], [1.0, 3.0], [11.0, 10.0]] {
                    check_conserving::<f64>(&dev, [count, n], is_periodic, |_| convection)?;
                    check_conserving::<f32>(&dev, [count, n], is_periodic, |_| convection)?;
                }
                for _ in 0..20 {
                    let links =
                        Vec::from_iter((0..n).map(|_| 1e6f64.powf(random.random()).round()));
                    let flows = |i: usize| [links[(i + n - 1) % n], links[i]];
                    check_conserving::<f32>(&dev, [count, n], is_periodic, flows)?;
                    check_conserving::<f64>(&dev, [count, n], is_periodic, |i| {
                        flows(i).map(|flow| flow * flow)
                    })?;
                }
            }
        }
    }
    Ok(())
}

#[test]
fn a_huge_or_tiny_right_hand_side_keeps_its_digits() -> Result<()> {
    for (dev, count) in devices().iter().flat_map(|dev| [(dev, 1), (dev, 9)]) {
        let (huge, tiny) = (2f64.powi(1023) * 1.75, 2f64.powi(-1000) * 2f64.powi(-74));
        let small = 2f64.powi(-850);
        for ([lower, diagonal, upper], b, expected) in [
            ([-1.0, 4.0, 1.0], huge, [huge / 17.0 * 3.0, huge / 17.0 * 5.0]),
            ([-1.0, 1.0, 1.0], huge, [0.0, huge]),
            ([small, 4.0 * small, small], 7.0 * tiny, [7.0 * tiny / small / 5.0; 2]),
        ] {
            let [lower, diagonal, upper] =
                [lower, diagonal, upper].map(|entry| dev.full(1, entry).unwrap());
            let x =
                solve_tridiagonal(dev, 1, &lower, &diagonal, &upper, &dev.full([count, 2], b)?)?
                    .to_vec()?;
            let is_close = |(x, y): (&f64, &f64)| (x - y).abs() <= 4.0 * f64::EPSILON * expected[1];
            assert!(
                x.iter().zip(expected.iter().cycle()).all(is_close),
                "{x:?} is not {expected:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn an_ill_conditioned_poisson_problem_is_solved() -> Result<()> {
    for dev in hardware() {
        // With b = 2, the solution is the parabola (i + 1) (n - i).
        let n = 100_000;
        let (off, diagonal) = (dev.upload(&[-1.0])?, dev.upload(&[2.0])?);
        let x = solve_tridiagonal(&dev, 0, &off, &diagonal, &off, &dev.full(n, 2.0)?)?.to_vec()?;
        let error = |(i, x): (usize, &f64)| (x / ((i + 1) * (n - i)) as f64 - 1.0).abs();
        assert!(x.iter().enumerate().map(error).all(|error| error < 1e-7));
    }
    Ok(())
}

#[test]
fn nan_and_infinity_stay_in_their_system() -> Result<()> {
    for dev in devices() {
        for (operand, bad) in
            (0..4).flat_map(|operand| [(operand, f64::NAN), (operand, f64::INFINITY)])
        {
            let mut problem = Problem::<f64>::new(4, &[11, 100], 1, operand % 2 == 0, &KINDS);
            let clean = problem.solve_dense(&dev)?.0;
            problem.arrays[operand][[6, 40]] = bad;
            let (x, statuses) = problem.solve_dense(&dev)?;
            assert!(!x[[6, 40]].is_finite() && statuses == [0; 11], "{operand} {bad}");
            assert!(
                x.slice(s![..6, ..]) == clean.slice(s![..6, ..])
                    && x.slice(s![7.., ..]) == clean.slice(s![7.., ..])
            );
        }
    }
    Ok(())
}

#[test]
fn the_bits_do_not_depend_on_the_threads() -> Result<()> {
    for (shape, axis) in [([700, 300], 0), ([300, 700], 1)] {
        let problem = Problem::<f32>::new(6, &shape, axis, axis == 0, &KINDS[..3]);
        let [one, many] = [1, 7].map(|threads| {
            problem
                .solve_dense(&cpu_with_threads(threads).into())
                .unwrap()
                .0
                .into_raw_vec_and_offset()
                .0
        });
        assert!(same_bits(&one, &many));
    }
    Ok(())
}

#[test]
fn empty_batches_and_systems_are_fine() -> Result<()> {
    for dev in devices() {
        for (shape, statuses) in [([0, 5], 0), ([3, 0], 3)] {
            for is_periodic in [false, true] {
                let problem = Problem::<f64>::new(0, &shape, 1, is_periodic, &KINDS);
                assert_eq!(problem.solve_dense(&dev)?.1, vec![0; statuses]);
            }
        }
    }
    Ok(())
}

#[test]
fn wrong_arguments_are_refused_before_any_write() -> Result<()> {
    for dev in devices() {
        let (full, short) = (dev.full([2, 5], 1.0)?, dev.full([2, 4], 1.0)?);
        let (mut b, mut status) = (dev.full([2, 5], 3.0)?, dev.zeros(2)?);
        let outcome = gtsv(&dev, 1, &short, &full, &full, &mut b, &mut status);
        assert_error(outcome, ErrorKind::Shape, &["gtsv", "`lower`", "[2, 4]", "[2, 5]"]);
        let outcome = gtsv_periodic(&dev, 0, &full, &full, &full, &mut b, &mut status);
        assert_error(outcome, ErrorKind::Shape, &["gtsv_periodic", "`status`", "[5]"]);
        let outcome = gtsv(&dev, 2, &full, &full, &full, &mut b.as_view_mut(), &mut status);
        assert_error(outcome, ErrorKind::InvalidArgument, &["`axis`"]);
        let outcome = solve_tridiagonal(&dev, 1, &full, &full, &short, &b);
        assert_error(outcome, ErrorKind::Shape, &["solve_tridiagonal", "`upper`"]);
        if dev.as_cuda().is_some() {
            let outcome = solve_tridiagonal(&Cpu::new(), 1, &[1.0], &full, &[1.0], &[1.0]);
            assert_error(outcome, ErrorKind::WrongDevice, &["`diagonal`"]);
        }
        assert_eq!(b.to_vec()?, [3.0; 10]);
    }
    Ok(())
}
