//! Solves Poisson's equation on a square grid, whose matrix no rank holds whole.
//!
//! `cargo build --release -p warpmath-mpi --examples`, and then
//! `mpirun -n 4 target/release/examples/distributed_cg`

use mpi::traits::Communicator;
use warpmath_mpi::device::{AnyDevice, Device, Result};
use warpmath_mpi::sparse::Solver;
use warpmath_mpi::{DistributedMatrix, mpi, share};

const SIDE: usize = 100;

fn entries(row: usize) -> impl Iterator<Item = (usize, usize, f64)> {
    let neighbours =
        [(row / SIDE, SIDE), (row % SIDE, 1)].into_iter().flat_map(move |(at, step)| {
            [(at > 0).then(|| row - step), (at + 1 < SIDE).then(|| row + step)]
        });
    neighbours.flatten().map(move |column| (row, column, -1.0)).chain([(row, row, 4.0)])
}

fn main() {
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("only once");
    if let Err(cause) = run(&universe.world()) {
        eprintln!("{cause}");
        // The error may be this rank's alone, and the others would wait for it.
        universe.world().abort(1);
    }
}

fn run(world: &impl Communicator) -> Result<()> {
    let dev = AnyDevice::auto()?;
    let rows = share(world, SIDE * SIDE);
    let a =
        DistributedMatrix::from_triplets(world, &dev, rows.len(), rows.clone().flat_map(entries))?;

    let (mut b, mut x) = (dev.zeros(rows.len())?, dev.zeros(rows.len())?);
    a.spmv(1.0, &dev.full(rows.len(), 1.0)?, 0.0, &mut b)?;
    let mut solver = Solver::cg().tolerance(1e-11);
    let report = solver.with(&a).preconditioner(&a.jacobi()?).solve(&dev, &b, &mut x)?;

    if world.rank() == 0 {
        println!("{} ranks took {} iterations.", world.size(), report.iterations);
    }
    assert!(x.to_vec()?.iter().all(|x| (x - 1.0).abs() < 1e-8));
    Ok(())
}
