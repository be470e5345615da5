//! The time to a solution by each sparse method, for the manual's choice among them.

use std::time::{Duration, Instant};

use anyhow::Result;
use warpmath::sparse::{
    BlockJacobi, Chebyshev, Csr, DeviceCsr, IncompleteCholesky, IncompleteLu, Jacobi,
    LinearOperator, Matrix, Solver,
};
use warpmath::sparse_linalg::Amg;
use warpmath::{Device, ErrorKind};
use warpmath_sparse::{Cholesky, Lu};

use crate::{Arena, duration, matrices};

const MAX_ITERATIONS: usize = 20_000;
/// Beyond this order, the fill of a three-dimensional problem may not fit memory.
const MAX_DIRECT_ORDER: usize = 300_000;
/// A method runs again until it has had this long, and keeps its best time.
const LEAST_TIME: Duration = Duration::from_millis(300);

/// Builds a preconditioner, and hands it to a solve.
type Method<'a> = &'a dyn Fn(Solve) -> warpmath::Result<()>;
type Solve<'a> = &'a mut dyn FnMut(&mut dyn LinearOperator<f64>) -> warpmath::Result<()>;

/// Prints the iterations, the set-up and the solve of each method that suits `matrix`. The set-up
/// starts from CSR on the host, or on the device for multigrid.
pub fn report_solvers(arena: &Arena, matrix: &str) -> Result<()> {
    let csr = &match matrix.split(':').next() {
        Some("poisson") => matrices::laplacian(matrix)?,
        Some("file") => matrices::named(matrix)?,
        _ => matrices::definite(matrix)?,
    };
    let (dev, rows) = (&arena.device, csr.shape()[0]);
    let (a, on_device, mut b) =
        (Matrix::new(dev, csr)?, DeviceCsr::new(dev, csr)?, dev.zeros(rows)?);
    a.spmv(1.0, &arena.random::<f64>(1, rows)?, 0.0, &mut b)?;
    let definite: [(_, Method); _] = [
        ("Jacobi", &|solve| solve(&mut &Jacobi::new(dev, csr)?)),
        ("Chebyshev of degree 4", &|solve| solve(&mut &Chebyshev::new(dev, csr, 4)?)),
        ("IC(0)", &|solve| solve(&mut &IncompleteCholesky::new(dev, csr)?)),
        ("coloured IC(0)", &|solve| solve(&mut &IncompleteCholesky::coloured(dev, csr)?)),
        ("multigrid", &|solve| solve(&mut &Amg::new(&on_device)?)),
        ("Cholesky", &|solve| solve(&mut &Cholesky::new(csr)?)),
    ];
    let general: [(_, Method); _] = [
        ("blocks of 8", &|solve| solve(&mut &BlockJacobi::new(dev, csr, 8)?)),
        ("ILU(0)", &|solve| solve(&mut &IncompleteLu::new(dev, csr)?)),
        ("coloured ILU(0)", &|solve| solve(&mut &IncompleteLu::coloured(dev, csr)?)),
        ("LU", &|solve| solve(&mut &Lu::new(csr)?)),
    ];
    let (name, solver, methods) = match is_maybe_definite(csr)? {
        true => ("CG", Solver::cg(), &definite[..]),
        false => ("BiCGSTAB", Solver::bicgstab(), &general[..]),
    };
    let mut solver = solver.max_iterations(MAX_ITERATIONS);
    println!("{matrix}: {rows} rows and {} entries, by {name}", csr.nnz());
    for (name, method) in &methods[..methods.len() - usize::from(rows > MAX_DIRECT_ORDER)] {
        let (mut best, mut iterations, mut first) = ([f64::INFINITY; 2], 0, None);
        let outcome = loop {
            let (mut x, start) = (dev.zeros(rows)?, Instant::now());
            let outcome = method(&mut |m| {
                let set_up = dev.synchronize().map(|()| start.elapsed())?;
                iterations = solver.with(&a).preconditioner(m).solve(dev, &b, &mut x)?.iterations;
                best = [
                    best[0].min(set_up.as_secs_f64()),
                    best[1].min((start.elapsed() - set_up).as_secs_f64()),
                ];
                Ok(())
            });
            // The first run may have compiled its kernels.
            if outcome.is_err() || first.get_or_insert_with(Instant::now).elapsed() > LEAST_TIME {
                break outcome;
            }
        };
        match outcome {
            Ok(()) => {
                let [set_up, solve, both] = [best[0], best[1], best[0] + best[1]].map(duration);
                println!(
                    "  {name:<22} {iterations:>6} iterations {set_up:>10} + {solve:>10} = {both:>10}"
                );
            }
            Err(cause) if matches!(cause.kind(), ErrorKind::Singular | ErrorKind::NotConverged) => {
                println!("  {name:<22} {cause}");
            }
            Err(cause) => return Err(cause.into()),
        }
    }
    Ok(())
}

fn is_maybe_definite(csr: &Csr<f64>) -> Result<bool> {
    Ok(csr.diagonal()?.iter().all(|&value| value > 0.0) && csr.transpose()? == *csr)
}
