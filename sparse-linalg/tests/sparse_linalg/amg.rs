//! Conjugate gradients with multigrid, judged on iterations and on residuals that the host computes.

use warpmath_runtime::{narrow, widen};
use warpmath_sparse_linalg::Amg;
use warpmath_sparse_linalg::device::ErrorKind::{InvalidArgument, Shape, Singular};
use warpmath_sparse_linalg::device::ndarray::{Array2, Axis, concatenate, s};
use warpmath_sparse_linalg::device::{
    AnyDevice, AsView, AsViewMut, Complex64, Device, Result, Scalar,
};
use warpmath_sparse_linalg::sparse::{Csr, DeviceCsr, LinearOperator, Solver};
use warpmath_test_support::{
    RngExt, assert_error, cpu_with_threads, data_folder, devices, hardware, random_complex,
    real_gpu, same_bits, seeded,
};

use crate::models::Boundary::{Dirichlet, Neumann};
use crate::models::{converted, diffusion, elasticity, in_every_type, norm, poisson, times};

fn random<T: Scalar>(len: usize, seed: u64) -> Vec<T> {
    let random = &mut seeded(seed);
    Vec::from_iter((0..len).map(|_| narrow(random_complex(random))))
}

/// The iterations for `b`, which must meet the default tolerance.
fn count_for<T: Scalar>(dev: &AnyDevice, csr: &Csr<T>, amg: &Amg<T>, b: &[T]) -> Result<usize> {
    let (a, mut x) = (DeviceCsr::new(dev, csr)?.to_matrix()?, dev.zeros(b.len())?);
    let report = Solver::cg().with(&a).preconditioner(amg).solve(dev, &dev.upload(b)?, &mut x)?;
    let rows = Vec::from_iter(amg.levels().iter().map(|level| level.rows));
    println!(
        "{} iterations; rows {rows:?}, complexity {:.2}",
        report.iterations,
        amg.operator_complexity()
    );
    let residual = norm(times(csr, &x.to_vec()?).into_iter().zip(b).map(|(y, &b)| y - widen(b)));
    let tolerance = if size_of::<T::Real>() == 4 { 1.1e-5 } else { 1.1e-8 };
    assert!(residual <= tolerance * norm(b.iter().map(|&b| widen(b))));
    Ok(report.iterations)
}

fn count<T: Scalar>(dev: &AnyDevice, csr: &Csr<T>) -> Result<usize> {
    count_for(dev, csr, &Amg::new(&DeviceCsr::new(dev, csr)?)?, &random(csr.shape()[0], 1))
}

/// A right-hand side in the range of the matrix.
fn consistent<T: Scalar>(csr: &Csr<T>) -> Vec<T> {
    times(csr, &random(csr.shape()[0], 2)).into_iter().map(narrow).collect()
}

fn applied<T: Scalar>(dev: &AnyDevice, mut amg: &Amg<T>, b: &[T]) -> Result<Vec<T>> {
    let mut x = dev.full([b.len(), 2], narrow::<T>(f64::NAN.into()))?;
    amg.apply(dev, dev.upload(b)?.as_view(), x.slice_mut(s![.., 1])?.as_view_mut())?;
    x.slice(s![.., 1])?.to_vec()
}

fn solves_poisson<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    for shape in [[32; 3], [1, 90, 100], [1, 4, 150], [5, 5, 5]] {
        assert!(count::<T>(dev, &converted(&poisson(shape)))? <= 20, "{shape:?}");
    }
    Ok(())
}

#[test]
fn poisson_problems_take_few_iterations_in_every_type() {
    in_every_type!(solves_poisson);
}

/// The matrices of a grid of this `side` that are hard for multigrid.
fn hard_problems(side: usize) -> Vec<(&'static str, Csr<f64>)> {
    let jumping = |is_high: &dyn Fn([usize; 3]) -> bool| {
        diffusion([side; 3], Dirichlet, |cell, _| if is_high(cell) { 1e6 } else { 1.0 })
    };
    let along = |axes: [f64; 3]| diffusion([side; 3], Dirichlet, |_, axis| axes[axis]);
    let coin = |cell: [usize; 3]| {
        seeded(((cell[0] * side + cell[1]) * side + cell[2]) as u64).random_bool(0.3)
    };
    vec![
        ("one strong axis", along([1.0, 1000.0, 1.0])),
        ("one weak axis", along([1000.0, 1000.0, 1.0])),
        ("a chessboard", jumping(&|cell| cell.iter().map(|at| at / 5).sum::<usize>() % 2 == 0)),
        (
            "an inclusion",
            jumping(&|cell| cell.iter().all(|at| (side / 4..side * 3 / 4).contains(at))),
        ),
        ("layers", jumping(&|cell| cell[1] / 3 % 2 == 0)),
        ("random blocks", jumping(&|cell| coin(cell.map(|at| at / 4)))),
        ("random cells", jumping(&coin)),
    ]
}

fn check_hard_problems(dev: &AnyDevice, side: usize) -> Result<()> {
    for (name, csr) in hard_problems(side) {
        print!("{name}: ");
        assert!(count(dev, &csr)? <= 50, "{name}");
    }
    Ok(())
}

#[test]
fn anisotropy_and_jumps_cost_few_more() -> Result<()> {
    hardware().iter().try_for_each(|dev| check_hard_problems(dev, 32))
}

fn check_elasticity<T: Scalar>(
    dev: &AnyDevice,
    cubes: [usize; 3],
    is_clamped: bool,
) -> Result<usize> {
    let (csr, motions) = elasticity(cubes, is_clamped);
    let csr = Csr::from_triplets(
        csr.shape(),
        csr.triplets().map(|(i, j, value)| (i, j, narrow::<T>(value.into()))),
    )?;
    // A vector that depends on the others adds nothing, and does no harm.
    let motions = concatenate(Axis(1), &[motions.view(), motions.slice(s![.., 4..5])]).unwrap();
    let motions = motions
        .slice(s![.., ..7 - usize::from(is_clamped)])
        .mapv(|value| narrow::<T>(value.into()));
    let amg = Amg::with_near_null_space(&DeviceCsr::new(dev, &csr)?, 3, &motions)?;
    let is_easy = is_clamped && size_of::<T::Real>() == 8;
    count_for(dev, &csr, &amg, &if is_easy { random(csr.shape()[0], 1) } else { consistent(&csr) })
}

fn solves_elasticity<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    for (cubes, is_clamped) in [([14; 3], true), ([60, 5, 4], true), ([9; 3], false)] {
        assert!(check_elasticity::<T>(dev, cubes, is_clamped)? <= 40, "{cubes:?}");
    }
    Ok(())
}

#[test]
fn rigid_motions_make_elasticity_easy() {
    in_every_type!(solves_elasticity);
}

#[test]
#[ignore = "needs a GPU"]
fn large_problems_take_as_few_iterations_on_a_gpu() -> Result<()> {
    let dev = &real_gpu();
    for side in [64, 128, 256] {
        assert!(count(dev, &poisson([side; 3]))? <= 25);
    }
    assert!(check_elasticity::<f64>(dev, [40; 3], true)? <= 50);
    check_hard_problems(dev, 100)
}

#[test]
fn each_kernel_runs_on_any_device() -> Result<()> {
    for dev in &devices() {
        assert!(count(dev, &poisson([5, 6, 7]))? <= 15);
        assert!(check_elasticity::<f64>(dev, [8, 2, 2], true)? <= 25);
    }
    Ok(())
}

#[test]
fn matrices_with_little_to_coarsen_are_solved() -> Result<()> {
    const N: usize = 27_000;
    let diagonal = (0..N).map(|i| (i, i, 1.0 + (i % 100) as f64));
    let beside = (1..N).flat_map(|i| [(i, i - 1, -1.0), (i - 1, i, -1.0)]);
    let dominant = Csr::from_triplets([N; 2], (0..N).map(|i| (i, i, 26.0)).chain(beside))?;
    let grid = poisson([20; 3]);
    let isolated = Csr::from_triplets(
        grid.shape(),
        grid.triplets().filter(|&(i, j, _)| i == j || i % 7 > 0 && j % 7 > 0),
    )?;
    for dev in &hardware() {
        assert_eq!(count(dev, &Csr::from_triplets([N; 2], diagonal.clone())?)?, 1);
        assert!(count(dev, &dominant)? <= 5 && count(dev, &isolated)? <= 15);
        assert_eq!(count(dev, &Csr::from_triplets([1; 2], [(0, 0, 3.0)])?)?, 1);
        assert_eq!(count(dev, &Csr::<f64>::from_triplets([0; 2], [])?)?, 0);
    }
    Ok(())
}

fn solves_singular<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    let uneven = |cell: [usize; 3], _| 0.1 + (cell[0] * cell[2] % 7) as f64;
    // Cells that conduct nothing are empty rows, and cut the rest into many pieces.
    let pieces = |cell: [usize; 3], _| f64::from(cell.iter().all(|at| at % 4 < 3));
    for csr in [
        diffusion([24; 3], Neumann, uneven),
        diffusion([1, 1, 3000], Neumann, uneven),
        diffusion([4; 3], Neumann, uneven),
        diffusion([30; 3], Neumann, pieces),
    ] {
        let csr = Csr::from_triplets(
            csr.shape(),
            csr.triplets().map(|(i, j, value)| (i, j, narrow::<T>(value.into()))),
        )?;
        assert!(
            count_for(dev, &csr, &Amg::new(&DeviceCsr::new(dev, &csr)?)?, &consistent(&csr))? <= 20
        );
    }
    Ok(())
}

#[test]
fn pure_neumann_problems_converge() {
    in_every_type!(solves_singular);
}

#[test]
fn the_scale_of_the_matrix_changes_nothing() -> Result<()> {
    let csr = poisson([16; 3]);
    for dev in &hardware() {
        for scale in [2f64.powi(-900), 2f64.powi(900)] {
            let scaled = Csr::from_triplets(
                csr.shape(),
                csr.triplets().map(|(i, j, value)| (i, j, value * scale)),
            )?;
            assert_eq!(count(dev, &scaled)?, count(dev, &csr)?);
        }
    }
    Ok(())
}

#[test]
fn a_cycle_is_hermitian_and_has_the_same_bits_every_time() -> Result<()> {
    let csr = converted::<Complex64>(&hard_problems(30).pop().unwrap().1);
    let (u, v) = (random::<Complex64>(27_000, 1), random::<Complex64>(27_000, 2));
    let cycle = |dev: &AnyDevice, b| applied(dev, &Amg::new(&DeviceCsr::new(dev, &csr)?)?, b);
    let dot = |u: &[Complex64], v: &[Complex64]| {
        u.iter().zip(v).map(|(u, v)| u.conj() * v).sum::<Complex64>()
    };
    for dev in &hardware() {
        let (m_u, m_v) = (cycle(dev, &u)?, cycle(dev, &v)?);
        assert!(same_bits(&m_u, &cycle(dev, &u)?));
        assert!((dot(&v, &m_u) - dot(&m_v, &u)).norm() < 1e-7 * dot(&u, &m_u).re);
    }
    assert!(same_bits(
        &cycle(&cpu_with_threads(1).to_any(), &u)?,
        &cycle(&cpu_with_threads(5).to_any(), &u)?
    ));
    Ok(())
}

#[test]
fn a_refresh_follows_new_values() -> Result<()> {
    let (old, b) = (poisson([36; 3]), random(46_656, 1));
    let new = diffusion([36; 3], Dirichlet, |cell, _| 1.0 + cell[0] as f64);
    for dev in &hardware() {
        let mut a = DeviceCsr::new(dev, &old)?;
        let (mut amg, mut twin) = (Amg::new(&a)?, Amg::new(&a)?);
        let (first, stale) = (applied(dev, &amg, &b)?, count_for(dev, &new, &amg, &b)?);
        amg.refresh(&a)?;
        assert!(same_bits(&first, &applied(dev, &amg, &b)?));

        dev.copy(new.values(), &mut a.values_mut())?;
        amg.refresh(&a)?;
        twin.refresh(&DeviceCsr::new(dev, &new)?)?;
        a.scale(-1.0)?;
        assert_error(amg.refresh(&a), Singular, &["row 0"]);
        dev.copy(old.values(), &mut a.values_mut())?;
        a.scale(f64::MAX / 16.0)?;
        assert_error(amg.refresh(&a), Singular, &["coarse matrix has overflowed"]);
        assert!(same_bits(&applied(dev, &amg, &b)?, &applied(dev, &twin, &b)?));
        assert!(count_for(dev, &new, &amg, &b)? <= 20 && stale > 40);
    }
    Ok(())
}

#[test]
fn bad_arguments_are_refused() -> Result<()> {
    let good = poisson([1, 1, 6]);
    for dev in &devices() {
        for (column, bad) in [(4, -1.0), (4, 0.0), (4, 1e-320), (3, f64::NAN), (5, f64::INFINITY)] {
            let entries = good
                .triplets()
                .map(|(i, j, value)| (i, j, if [i, j] == [4, column] { bad } else { value }));
            let cause =
                Amg::new(&DeviceCsr::new(dev, &Csr::from_triplets([6; 2], entries)?)?).unwrap_err();
            assert_eq!((cause.kind(), cause.index()), (Singular, Some(&[4][..])), "{bad}");
        }
        let (a, oblong) = (
            DeviceCsr::new(dev, &good)?,
            DeviceCsr::new(dev, &Csr::from_triplets([6, 7], good.triplets())?)?,
        );
        assert_error(Amg::new(&oblong), Shape, &["square"]);
        assert_error(Amg::new(&a)?.refresh(&oblong), Shape, &["[6, 6]"]);
        let with = |size, shape: [usize; 2], value| {
            Amg::with_near_null_space(&a, size, &Array2::from_elem(shape, value))
        };
        assert_error(with(4, [6, 1], 1.0), InvalidArgument, &["`block_size`"]);
        assert_error(with(3, [1, 6], 1.0), Shape, &["`vectors`"]);
        assert_error(with(3, [6, 1], f64::NAN), InvalidArgument, &["`vectors`"]);
    }
    Ok(())
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn every_definite_matrix_of_the_collection_is_solved() -> Result<()> {
    let path = |name| data_folder().join(format!("matrices/{name}.mtx.gz"));
    for dev in &hardware() {
        for name in ["1138_bus", "bcsstk13", "bcsstk15", "s3rmt3m3"] {
            let csr = Csr::<f64>::read_matrix_market(path(name))?;
            count_for(dev, &csr, &Amg::new(&DeviceCsr::new(dev, &csr)?)?, &consistent(&csr))?;
        }
        let csr = Csr::<Complex64>::read_matrix_market(path("mhd1280b"))?;
        count_for(dev, &csr, &Amg::new(&DeviceCsr::new(dev, &csr)?)?, &consistent(&csr))?;
        // The Laplacians of a road map and of a graph with hubs, which could fill the coarse levels.
        for name in ["luxembourg_osm", "ca-AstroPh"] {
            let graph = Csr::<f64>::read_matrix_market(path(name))?;
            let edges = graph.triplets().flat_map(|(i, j, _)| [(i, j, -1.0), (i, i, 1.0)]);
            let csr = Csr::from_triplets(graph.shape(), edges)?;
            let amg = Amg::new(&DeviceCsr::new(dev, &csr)?)?;
            assert!(
                count_for(dev, &csr, &amg, &consistent(&csr))? <= 50
                    && amg.operator_complexity() < 2.5
            );
        }
    }
    Ok(())
}
