//! Distributed products and solves, against those of one process.

use std::ops::{ControlFlow, Range};

use mpi::traits::CommunicatorCollectives;
use warpmath_mpi::device::ndarray::{Array1, s};
use warpmath_mpi::device::{
    AnyDevice, Complex64, Cpu, Device, ErrorKind, Result, Scalar, View, ViewMut,
};
use warpmath_mpi::sparse::{Csr, IncompleteLu, Jacobi, LinearOperator, Matrix, Report, Solver};
use warpmath_mpi::{DistributedMatrix, agree, distribute, share};
use warpmath_runtime::{narrow, widen};
use warpmath_test_support::{Placed, RngExt, assert_error, seeded};

use crate::Setting;

fn random_vector<T: Scalar>(seed: u64, len: usize) -> Vec<T> {
    let random = &mut seeded(seed);
    let mut part = || random.random_range(-1.0..1.0);
    (0..len).map(|_| narrow(Complex64::new(part(), part()))).collect()
}

/// Hermitian and diagonally dominant, with neighbours at most `reach` away.
pub fn definite<T: Scalar>(len: usize, reach: usize) -> Result<Csr<T>> {
    let (random, mut entries) = (&mut seeded(len as u64), Vec::new());
    for (number, value) in random_vector::<T>(1, 3 * len).into_iter().enumerate() {
        let (row, size) = (number / 3, narrow((1.05 * widen(value).norm()).into()));
        let column = (row + random.random_range(1..=reach)).min(len - 1);
        entries.extend([(row, column, value), (column, row, narrow(widen(value).conj()))]);
        entries.extend([(row, row, size), (column, column, size)]);
    }
    Csr::from_triplets([len; 2], entries)
}

fn block<T: Scalar>(whole: &Csr<T>, rows: &Range<usize>, columns: &Range<usize>) -> Result<Csr<T>> {
    let own = whole.triplets().filter(|(i, j, _)| rows.contains(i) && columns.contains(j));
    let own = own.map(|(row, column, value)| (row - rows.start, column - columns.start, value));
    Csr::from_triplets([rows.len(), columns.len()], own)
}

pub fn spread<T: Scalar>(
    setting: &Setting,
    whole: &Csr<T>,
    rows: &Range<usize>,
) -> Result<DistributedMatrix<T>> {
    DistributedMatrix::new(
        &setting.comm,
        &setting.dev,
        &block(whole, rows, &(0..whole.shape()[1]))?,
    )
}

/// Gives each entry as two halves, so that the rows come out of order.
fn spread_in_halves<T: Scalar>(
    setting: &Setting,
    whole: &Csr<T>,
    rows: &Range<usize>,
) -> Result<DistributedMatrix<T>> {
    let halves = || {
        let own = whole.triplets().filter(|(row, ..)| rows.contains(row));
        own.map(|(row, column, value)| (row, column, value / (T::one() + T::one())))
    };
    let triplets = halves().chain(halves());
    DistributedMatrix::from_triplets(&setting.comm, &setting.dev, rows.len(), triplets)
}

/// Equal shares; then none for the first rank, and ever more for the others.
fn partitions(setting: &Setting, len: usize) -> [Range<usize>; 2] {
    let last = setting.ranks - 1;
    let end = |rank: usize| if rank == last { len } else { len * rank * rank / (last * last) };
    [share(&setting.comm, len), setting.rank.checked_sub(1).map_or(0, end)..end(setting.rank)]
}

fn assert_close<T: Scalar>(got: &[T], whole: &[T], rows: &Range<usize>, tolerance: f64) {
    assert_eq!(got.len(), rows.len());
    let largest = whole.iter().map(|&x| widen(x).norm()).fold(0.0, f64::max);
    for (&got, &expected) in got.iter().zip(&whole[rows.clone()]) {
        assert!(widen(got - expected).norm() <= tolerance * largest, "{got:?} for {expected:?}");
    }
}

fn check_product<T: Scalar>(
    setting: &Setting,
    whole: &Csr<T>,
    partitions: [Range<usize>; 2],
    tolerance: f64,
) -> Result<()> {
    let [len, _] = whole.shape();
    let [x, y, factors] =
        [(2, len), (3, len), (4, 2)].map(|(seed, len)| random_vector::<T>(seed, len));
    for (rows, beta) in partitions.into_iter().zip([factors[1], T::zero()]) {
        let mut expected = y.clone();
        Matrix::new(&Cpu::new(), whole)?.spmv(factors[0], &x, beta, &mut expected)?;

        let spread = if beta.is_zero() { spread_in_halves } else { spread };
        let a = spread(setting, whole, &rows)?;
        assert_eq!((a.global_shape(), a.rows()), ([len; 2], rows.clone()));
        let unread = vec![narrow(f64::NAN.into()); len];
        let [x, mut y] = [&x, if beta.is_zero() { &unread } else { &y }].map(|whole| {
            let own = Array1::from(whole[rows.clone()].to_vec()).into_dyn();
            Placed::anyhow(&setting.dev, &mut seeded(rows.end as u64), &own, T::one())
        });
        // Nothing of an earlier product may linger.
        let ones = setting.dev.full(rows.len(), T::one())?;
        a.spmv(T::one(), &ones, T::zero(), &mut setting.dev.zeros(rows.len())?)?;
        a.spmv(factors[0], &x, beta, &mut y)?;
        assert_close(&Vec::from_iter(y.read()), &expected, &rows, tolerance);
    }
    Ok(())
}

pub fn products_match_one_process(setting: &Setting) -> Result<()> {
    fn check<T: Scalar>(setting: &Setting, [len, reach]: [usize; 2], tolerance: f64) -> Result<()> {
        // Without its mirror image, a rank sends to others than it receives from.
        let upper = definite::<T>(len, reach)?;
        let entries = upper.triplets().filter(|&(i, j, _)| j >= i || i % 7 == 0);
        let whole = Csr::from_triplets([len; 2], entries)?;
        check_product(setting, &whole, partitions(setting, len), tolerance)
    }
    for size in [[0, 1], [1, 1], [3, 2], [2000, 9], [20_000, 20_000]] {
        check::<f64>(setting, size, 2e-15)?;
    }
    check::<f32>(setting, [500, 200], 1e-6)?;
    check::<Complex64>(setting, [500, 200], 2e-15)
}

/// Each row has an entry in every other rank's columns, and so many of those are needed.
fn all_to_all<T: Scalar>(ranks: usize, rows: usize, needed: usize) -> Result<Csr<T>> {
    let places = (0..ranks * rows).flat_map(|row| {
        (1..ranks).map(move |by| {
            (row, (row / rows + by) % ranks * rows + (row % rows % needed * 7 + by) % rows)
        })
    });
    let entries = places.zip(random_vector(9, ranks * ranks * rows));
    Csr::from_triplets([ranks * rows; 2], entries.map(|((i, j), value)| (i, j, value)))
}

/// From three ranks on, some of them have no room for all the lists of what the others need.
pub fn products_with_hubs_match_one_process(setting: &Setting) -> Result<()> {
    for rows in [20, 20_000] {
        // Two lists fit. On five ranks, the two others share a round.
        let len = setting.ranks * rows;
        let partitions = [around_hubs(setting, len, rows), share(&setting.comm, len)];
        check_product(setting, &with_hubs::<Complex64>(len, rows)?, partitions, 2e-15)?;

        // Here every rank both asks and answers.
        let whole = all_to_all::<f64>(setting.ranks, rows, rows - rows / 10)?;
        check_product(setting, &whole, self::partitions(setting, setting.ranks * rows), 2e-15)?;
    }
    Ok(())
}

pub fn each_solver_matches_one_process(setting: &Setting) -> Result<()> {
    fn check<T: Scalar>(setting: &Setting, len: usize, which: usize) -> Result<()> {
        let (whole, b, cpu, dev) =
            (definite::<T>(len, 40)?, random_vector(5, len), Cpu::new(), &setting.dev);
        let rows = &partitions(setting, len)[which];
        let (single, a) = (Matrix::new(&cpu, &whole)?, spread(setting, &whole, rows)?);
        let (single_jacobi, jacobi) = (Jacobi::new(&cpu, &whole)?, a.jacobi()?);
        let own_lu = IncompleteLu::new(dev, &block(&whole, rows, rows)?)?;
        let own_b = dev.upload(&b[rows.clone()])?;
        for solver in [Solver::cg(), Solver::bicgstab(), Solver::gmres(12)] {
            let mut solver = solver.tolerance(1e-11);
            for preconditioner in ["none", "jacobi", "lu"] {
                let (mut expected, mut x) = (vec![T::zero(); len], dev.zeros(rows.len())?);
                let run = solver.with(&single);
                let run =
                    if preconditioner == "none" { run } else { run.preconditioner(&single_jacobi) };
                let alone = run.solve(&cpu, &b, &mut expected)?;
                let report = match preconditioner {
                    "none" => solver.with(&a),
                    "jacobi" => solver.with(&a).preconditioner(&jacobi),
                    _ => solver.with(&a).preconditioner(&own_lu),
                }
                .solve(dev, &own_b, &mut x)?;

                assert_close(&x.to_vec()?, &expected, rows, 1e-8);
                let most = alone.iterations + alone.iterations / 5 + 1;
                assert!(report.iterations <= most, "{solver:?}: {report:?}, alone {alone:?}");
                let own = [report.iterations as f64, report.relative_residual];
                let mut all = vec![0.0; 2 * setting.ranks];
                setting.comm.all_gather_into(&own[..], &mut all[..]);
                assert!(own[1] <= 1e-11 && all.chunks(2).all(|other| other == own), "{all:?}");
            }
        }
        Ok(())
    }
    check::<f64>(setting, 2, 0)?;
    check::<f64>(setting, 300, 1)?;
    if warpmath_test_support::gpu().is_none() {
        check::<Complex64>(setting, 3000, 0)?;
    }
    Ok(())
}

/// `A + 3 I`
struct Shifted<'a>(&'a DistributedMatrix<f64>, &'a Setting);

impl LinearOperator<f64> for Shifted<'_> {
    fn shape(&self) -> [usize; 2] {
        [self.0.rows().len(); 2]
    }

    fn apply(&mut self, dev: &AnyDevice, x: View<f64>, mut y: ViewMut<f64>) -> Result<()> {
        agree(&self.1.comm, dev.copy(&x, &mut y))?;
        self.0.spmv(1.0, &x, 3.0, &mut y)
    }
}

pub fn an_operator_of_the_callers_can_be_distributed(setting: &Setting) -> Result<()> {
    let (whole, b, cpu, dev) =
        (definite::<f64>(200, 40)?, random_vector(7, 200), Cpu::new(), &setting.dev);
    let shift = (0..200).map(|row| (row, row, 3.0));
    let single = Matrix::new(&cpu, &Csr::from_triplets([200; 2], whole.triplets().chain(shift))?)?;
    let (mut solver, mut expected) = (Solver::cg().tolerance(1e-12), vec![0.0; 200]);
    solver.with(&single).solve(&cpu, &b, &mut expected)?;

    let rows = &partitions(setting, 200)[1];
    let (a, mut x) = (spread(setting, &whole, rows)?, dev.zeros(rows.len())?);
    // A box must pass the communicator on.
    let shifted: Box<dyn LinearOperator<f64>> =
        Box::new(distribute(&setting.comm, Shifted(&a, setting))?);
    solver.with(shifted).solve(dev, &dev.upload(&b[rows.clone()])?, &mut x)?;
    assert_close(&x.to_vec()?, &expected, rows, 1e-10);
    Ok(())
}

pub fn every_rank_stops_together(setting: &Setting) -> Result<()> {
    let (dev, rows) = (&setting.dev, share(&setting.comm, 200));
    let a = spread(setting, &definite::<f64>(200, 40)?, &rows)?;
    let b = dev.upload(&random_vector::<f64>(6, 200)[rows.clone()])?;
    let x = || dev.zeros(rows.len());
    for mut solver in [Solver::cg(), Solver::bicgstab(), Solver::gmres(12)] {
        let mut run = solver.with(&a);
        if setting.on_last(true, false) {
            run = run.on_iteration(|report| match report.iterations {
                3 => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            });
        }
        let words = ["the callback stopped it after 3 iterations"];
        assert_error(run.solve(dev, &b, &mut x()?), ErrorKind::NotConverged, &words);

        // What only one rank has in `b` counts on all.
        let mut lonely = x()?;
        assert_eq!(solver.with(&a).solve(dev, &lonely, &mut x()?)?.iterations, 0);
        dev.copy(&[setting.on_last(1e-200, 0.0)], &mut lonely.slice_mut(s![..1])?)?;
        assert!(solver.with(&a).solve(dev, &lonely, &mut x()?)?.iterations > 0);
        dev.copy(&[setting.on_last(f64::NAN, 0.0)], &mut lonely.slice_mut(s![..1])?)?;
        let outcome = solver.with(&a).solve(dev, &lonely, &mut x()?);
        assert_error(outcome, ErrorKind::NotConverged, &["not finite"]);

        let outcome = solver.max_iterations(4).with(&a).solve(dev, &b, &mut x()?);
        let report = outcome.as_ref().err().and_then(|cause| cause.detail::<Report>());
        assert_eq!(report.map(|report| report.iterations), Some(4));
        assert_error(outcome, ErrorKind::NotConverged, &["limit after 4 iterations"]);
    }

    let swaps = Csr::from_triplets([200; 2], (0..200).map(|row| (row, 199 - row, 1.0)))?;
    let first = dev.upload(&Vec::from_iter(rows.clone().map(|row| f64::from(row == 0))))?;
    let outcome = Solver::cg().with(&spread(setting, &swaps, &rows)?).solve(dev, &first, &mut x()?);
    assert_error(outcome, ErrorKind::NotConverged, &["broke down"]);
    Ok(())
}

/// Each of the first `hubs` rows needs a late element. A later row needs one of theirs, from a half
/// that changes with every `hubs` rows.
pub fn with_hubs<T: Scalar>(len: usize, hubs: usize) -> Result<Csr<T>> {
    let hub = |row: usize| (2 * row + row / hubs) % hubs;
    let places = (0..len).map(|row| (row, if row < hubs { len - 1 - row } else { hub(row) }));
    let entries = places.zip(random_vector(8, len));
    Csr::from_triplets([len; 2], entries.map(|((row, column), value)| (row, column, value)))
}

/// Rank 0 has the hubs, and the others share the rest.
pub fn around_hubs(setting: &Setting, len: usize, hubs: usize) -> Range<usize> {
    let end = |rank: usize| {
        setting
            .ranks
            .checked_sub(2)
            .map_or(len, |_| hubs + (len - hubs) * rank / (setting.ranks - 1))
    };
    setting.rank.checked_sub(1).map_or(0, end)..end(setting.rank)
}

pub fn a_rank_holds_at_most_four_shares(setting: &Setting) -> Result<()> {
    fn check<T: Scalar>(setting: &Setting) -> Result<()> {
        let (len, hubs) = (40_000, 5_000);
        let random = &mut seeded(9);
        let scattered = (0..2 * len).map(|at| (at / 2, random.random_range(0..len), T::one()));
        let cases = [
            (definite::<T>(len, 10)?, share(&setting.comm, len)),
            (definite(len, len)?, share(&setting.comm, len)),
            (Csr::from_triplets([len; 2], scattered)?, share(&setting.comm, len)),
            (all_to_all(setting.ranks, hubs, hubs)?, share(&setting.comm, setting.ranks * hubs)),
            (with_hubs(len, hubs)?, around_hubs(setting, len, hubs)),
        ];
        for (whole, rows) in cases {
            let own = block(&whole, &rows, &(0..whole.shape()[1]))?;
            let share = (4 + size_of::<T>()) * own.nnz() + (8 + 2 * size_of::<T>()) * rows.len();
            let bytes = DistributedMatrix::new(&setting.comm, &setting.dev, &own)?.bytes();
            // The caller's rows and two vectors are the fourth.
            assert!((share / 4..=3 * share).contains(&bytes), "{bytes} for a share of {share}");
        }
        Ok(())
    }
    check::<f32>(setting)?;
    check::<f64>(setting)?;
    check::<Complex64>(setting)
}

/// The solution of a system does not change when both of its sides are scaled.
pub fn a_solve_takes_any_scale(setting: &Setting) -> Result<()> {
    let (dev, rows) = (&setting.dev, share(&setting.comm, 40));
    let solve = |scale: f32, solver: &mut Solver<f32>, has_jacobi: bool| {
        let entries = rows.clone().flat_map(|i| {
            let diagonal = 3.0 + (i % 4) as f32;
            [(i, diagonal), ((i + 1) % 40, -1.0), ((i + 39) % 40, -1.0)]
                .map(|(j, it)| (i, j, it * scale))
        });
        let a = DistributedMatrix::from_triplets(&setting.comm, dev, rows.len(), entries)?;
        let (b, mut x) = (dev.full(rows.len(), scale)?, dev.zeros(rows.len())?);
        let (run, jacobi) = (solver.with(&a), a.jacobi()?);
        if has_jacobi { run.preconditioner(&jacobi) } else { run }.solve(dev, &b, &mut x)?;
        x.to_vec()
    };
    for solver in &mut [Solver::cg(), Solver::bicgstab(), Solver::gmres(9)] {
        let expected = solve(1.0, solver, false)?;
        for (scale, has_jacobi) in
            [1e-42, 5e37].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            let x = solve(scale, solver, has_jacobi)?;
            assert!(x.iter().zip(&expected).all(|(x, expected)| (x - expected).abs() < 1e-4));
        }
    }
    Ok(())
}
