//! The bits of a result depend on neither the run, nor the threads, nor other calls under way.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rayon::prelude::*;
use warpmath_sparse::device::{AnyDevice, Cpu, Device, Result};
use warpmath_sparse::{Csr, Matrix};
use warpmath_test_support::Layout::RowMajor;
use warpmath_test_support::{RngExt, cpu_with_threads, hardware, random_reals, seeded};

use crate::harness::patterns::{POPULAR, Pattern, mixture};
use crate::harness::problem::Preconditioner::Diagonal;
use crate::harness::problem::{METHODS, Problem};
use crate::harness::rounded;
use crate::triangular::{Kind, check_solve, levels};

/// The bits of `Aᵀ y`, `A x` and `A X`, for inputs drawn from `seed`.
fn products(dev: &AnyDevice, matrix: &Matrix<f32>, seed: u64) -> Result<Vec<u32>> {
    let (random, [rows, columns]) = (&mut seeded(seed), matrix.shape());
    let mut draw = |shape: &[usize]| dev.upload(&random_reals::<f32>(random, shape));
    let (mut x, mut y, mut block) = (dev.zeros(columns)?, draw(&[rows])?, dev.zeros([rows, 2])?);
    matrix.spmv_transposed(1.0, &y, 0.0, &mut x)?;
    matrix.spmv(1.0, &x, 0.5, &mut y)?;
    matrix.spmm(1.0, &draw(&[columns, 2])?, 0.0, &mut block)?;
    Ok([x.to_vec()?, y.to_vec()?, block.to_vec()?].concat().into_iter().map(f32::to_bits).collect())
}

#[track_caller]
fn assert_any_threads_agree<R: PartialEq>(result: impl Fn(&AnyDevice) -> Result<R>) -> Result<()> {
    assert!(result(&Cpu::with_threads(1)?.into())? == result(&cpu_with_threads(4).into())?);
    for gpu in hardware().iter().filter(|dev| dev.as_cuda().is_some()) {
        assert!(result(gpu)? == result(gpu)?);
    }
    Ok(())
}

#[test]
fn fifty_runs_give_the_same_bits() -> Result<()> {
    let quarter = Pattern::new("a quarter full", [1000; 2], &[], |random, _| {
        (0..1000).filter(|_| random.random_bool(0.25)).collect()
    });
    let csr = quarter.entries(&mut seeded(1), rounded::<f32>).csr();
    for dev in hardware() {
        let matrix = Matrix::new(&dev, &csr)?;
        let first = products(&dev, &matrix, 1)?;
        for run in 1..50 {
            assert!(products(&dev, &matrix, 1)? == first, "run {run} on {}", dev.info().name);
        }
    }
    Ok(())
}

#[test]
fn products_have_the_same_bits_with_any_threads() -> Result<()> {
    for pattern in [&mixture(50_000), &POPULAR] {
        let csr = pattern.entries(&mut seeded(1), rounded::<f32>).csr();
        assert_any_threads_agree(|dev| products(dev, &Matrix::new(dev, &csr)?, 1))?;
        let plain = |dev: &AnyDevice| Matrix::builder(&csr).plain_csr().build(dev);
        assert_any_threads_agree(|dev| products(dev, &plain(dev)?, 1))?;
    }
    Ok(())
}

#[test]
fn large_solves_have_the_same_bits_with_any_threads() -> Result<()> {
    let (below, kind) = (levels(25_000), Kind { upper: false, unit: false });
    assert_any_threads_agree(|dev| check_solve::<f32>(dev, &below, kind, [RowMajor; 2]))?;
    let problem =
        Problem { preconditioner: Diagonal, ..Problem::suiting::<f32>(METHODS[0], 70_001) };
    METHODS.into_iter().try_for_each(|method| {
        assert_any_threads_agree(|dev| Ok(problem.solve(dev, &mut method.solver::<f32>())))
    })
}

/// The calls race to build the transposed copy, and each needs scratch for `x` and for long rows.
#[test]
fn one_matrix_serves_a_parallel_loop() -> Result<()> {
    let csr = POPULAR.entries(&mut seeded(1), rounded::<f32>).csr();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    for dev in hardware() {
        let shared = Matrix::new(&dev, &csr)?;
        let together: Vec<_> = pool
            .install(|| (0..8).into_par_iter().map(|seed| products(&dev, &shared, seed)).collect());
        let alone = Matrix::new(&dev, &csr)?;
        for (seed, bits) in (0..).zip(together) {
            assert!(bits? == products(&dev, &alone, seed)?, "call {seed} on {}", dev.info().name);
        }
    }
    Ok(())
}

/// The pool's other thread is held until the end, and a job of the caller's waits in its queue.
#[test]
fn reading_and_sorting_need_no_idle_thread_and_run_no_other_job() {
    let lines = (0..200_000).map(|i| format!("{} {} 1\n", i % 1000 + 1, 200 - i / 1000));
    let banner = "%%MatrixMarket matrix coordinate real general\n1000 200 200000\n";
    let (text, has_run) =
        (String::from(banner) + &String::from_iter(lines), AtomicBool::new(false));
    let (pool, gate) = (rayon::ThreadPoolBuilder::new().num_threads(2).build(), Barrier::new(2));
    let (entries, ran_early) = pool.unwrap().scope(|scope| {
        scope.spawn(|_| {
            gate.wait();
            gate.wait();
        });
        gate.wait();
        scope.spawn(|_| has_run.store(true, SeqCst));
        let csr = Csr::<f32>::read_matrix_market_from(text.as_bytes());
        let ran_early = has_run.load(SeqCst);
        gate.wait();
        (csr.unwrap().nnz(), ran_early)
    });
    assert_eq!((entries, ran_early), (200_000, false));
}
