//! Prints the time to a solution by each sparse method.

use anyhow::Result;
use clap::Parser;
use warpmath_benches::{ArenaOptions, report_solvers};

/// Solves to a relative residual of 1e-8 with each preconditioner that suits a matrix.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    arena: ArenaOptions,
    /// poisson:N, file:PATH, or the graph Laplacian of a pattern such as mesh:N
    #[arg(required = true, value_name = "MATRIX")]
    matrices: Vec<String>,
}

fn main() -> Result<()> {
    let Options { arena, matrices } = Options::parse();
    let arena = arena.open()?;
    matrices.iter().try_for_each(|matrix| report_solvers(&arena, matrix))
}
