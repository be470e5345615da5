//! How much memory a call takes, and what happens when there is none. Each case needs a process to
//! itself.

#[cfg(target_os = "linux")]
mod peak;

use std::fmt::Debug;

use warpmath_sparse::device::{Cpu, ErrorKind, Result, f16};
use warpmath_sparse::{Csr, IncompleteCholesky, IncompleteLu, Jacobi, Matrix, Solver};

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;

/// Refuses each large request of `call` in turn. It must fail cleanly, or give its usual result.
fn check_refusals<R: PartialEq + Debug>(name: &str, call: impl Fn() -> Result<R>) {
    let (usual, mut errors) = (call().unwrap(), 0);
    for number in 0.. {
        let (outcome, was_refused) = warpmath_test_support::refusing(number, &call);
        match outcome {
            Ok(result) => assert!(result == usual, "{name}, without request {number}"),
            Err(cause) => {
                assert!(was_refused && cause.kind() == ErrorKind::OutOfMemory, "{name}: {cause}");
                errors += 1;
            }
        }
        if !was_refused {
            break;
        }
    }
    assert!(errors > 0, "{name} made no large request");
}

/// The other tests of this program only start processes, and so make no large request.
#[test]
fn every_large_allocation_may_be_refused() -> Result<()> {
    const N: usize = 12_000;
    // A band, scattered entries in the later rows, and one full row and column.
    let lower = (0..N).rev().flat_map(|i| {
        let scattered = if i > N / 2 { i * 7919 % (N / 2) } else { i };
        [(i, i, 4.0 * N as f64), (i, i.max(1) - 1, -1.0), (i, scattered, 1.0), (N - 1, i, 0.5)]
    });
    let both = lower.clone().chain(lower.map(|(i, j, value)| (j, i, value)));
    let (dev, csr) = (&Cpu::with_threads(2)?, &Csr::from_triplets([N; 2], both.clone())?);
    check_refusals("triplets", || Csr::from_triplets([N; 2], both.clone())?.adjoint());
    check_refusals("parts", || {
        Csr::from_csc_parts([N; 2], csr.row_starts(), csr.columns(), csr.values())
    });
    let dense = Csr::from_triplets([200; 2], (0..20_000).map(|i| (i / 100, i % 100, 1.0)))?;
    check_refusals("dense", || Csr::from_dense(&dense.to_dense()?));

    let listed = Vec::from_iter(csr.triplets().skip(1).filter(|&(i, j, _)| j <= i || i % 2 == 0));
    let lines = listed.iter().map(|(i, j, value)| format!("{} {} {value}\n", i + 1, j + 1));
    let banner = "%%MatrixMarket matrix coordinate real symmetric";
    let (comment, lines) = ("%".repeat(100_000), String::from_iter(lines));
    let text = format!("{banner}\n{comment}\n{N} {N} {}\n{lines}", listed.len());
    check_refusals("reading", || Csr::<f64>::read_matrix_market_from(text.as_bytes()));

    let ones = vec![1.0; N];
    let output = || warpmath_runtime::memory::zeros::<f64>("test", N);
    for builder in [Matrix::builder(csr), Matrix::builder(csr).plain_csr().stored_as::<f16>()] {
        check_refusals("products", || {
            let (mut a, mut y) = (builder.clone().build(dev)?, output()?);
            a.spmv_transposed(1.0, &ones, 0.0, &mut y)?;
            a.set_values(csr.values())?;
            a.spmv(1.0, &ones, 1.0, &mut y).map(|()| y)
        });
    }
    let a = &Matrix::new(dev, csr)?;
    check_refusals("solves", || {
        let mut xs = [output()?, output()?, output()?];
        let [x, y, z] = &mut xs;
        Solver::cg()
            .with(a)
            .preconditioner(&IncompleteCholesky::new(dev, csr)?)
            .solve(dev, &ones, x)?;
        Solver::bicgstab()
            .with(a)
            .preconditioner(&IncompleteLu::new(dev, csr)?)
            .solve(dev, &ones, y)?;
        Solver::gmres(9).with(a).preconditioner(&Jacobi::new(dev, csr)?).solve(dev, &ones, z)?;
        Ok(xs)
    });
    // A cyclic shift takes GMRES as many iterations as it has rows, and its small problem grows.
    let shift = Csr::from_triplets([150; 2], (0..150).map(|i| (i, (i + 1) % 150, 1.0)))?;
    let (shift, unit) =
        (Matrix::new(dev, &shift)?, std::array::from_fn::<_, 150, _>(|i| f64::from(i == 0)));
    check_refusals("a long cycle", || {
        Solver::gmres(150).with(&shift).solve(dev, &unit, &mut [0.0; 150])
    });
    Ok(())
}
