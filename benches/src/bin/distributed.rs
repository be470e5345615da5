//! Times the distributed FFT and CG. Start it with `mpirun --bind-to none`.

use clap::Parser;
use warpmath_mpi::mpi::traits::Communicator;
use warpmath_mpi::mpi::{Threading, initialize_with_threading};

/// Times warpmath-mpi beside FFTW-MPI, and beside one process with a thread for each rank.
#[derive(Parser)]
struct Options {
    /// The side of the cube that is transformed
    #[arg(long, value_name = "N", default_value = "256")]
    side: usize,
    /// The matrix of CG, named as for `compare`
    #[arg(long, default_value = "stencil7:128")]
    matrix: String,
}

fn main() {
    let Options { side, matrix } = Options::parse();
    let (universe, _) =
        initialize_with_threading(Threading::Funneled).expect("it starts only once");
    if let Err(cause) = warpmath_benches::report_distributed(&universe.world(), side, &matrix) {
        eprintln!("distributed: {cause:#}");
        universe.world().abort(1);
    }
}
