//! Solves `A x = b` for the matrix in a Matrix Market file. Without a file for `b`, that is `A` times a ramp.
//! With a third file, it writes `x` there. A matrix that is not square gets its least-squares solution.
//!
//! `cargo run --release --features direct --example solve -- MATRIX.mtx[.gz] [B.mtx [X.mtx]]`

use std::error::Error;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use warpmath::prelude::*;
use warpmath::sparse::{Csr, DeviceCsr, Matrix, Report, Solver};
use warpmath::sparse_linalg::Amg;
use warpmath::{Array, ErrorKind};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MAX_ITERATIONS: usize = 20_000;
/// A direct factorisation comes first up to this order.
const SMALL: usize = 10_000;
/// Beyond this order it comes last, since its fill may be too great.
const LARGE: usize = 300_000;

#[derive(Clone, Copy, Debug)]
enum Method {
    Cg,
    BiCgStab,
    Gmres,
    Minres,
    Lsqr,
    /// It keeps what the preconditioner gave, so ill-conditioned factors cost it no digits.
    Fgmres,
}

#[derive(Clone, Copy, Debug)]
enum Preconditioner {
    Amg,
    IncompleteCholesky,
    IncompleteLu,
    Chebyshev,
    BlockJacobi,
    Identity,
    Cholesky,
    Lu,
}

#[derive(Clone, Copy, PartialEq)]
enum Structure {
    /// Hermitian with a positive diagonal.
    MaybeDefinite,
    Hermitian,
    Square,
    Oblong,
}

fn main() -> ExitCode {
    let files: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let Err(cause) = run(&files, &mut stdout()) else { return ExitCode::SUCCESS };
    eprintln!("solve: {cause}");
    ExitCode::FAILURE
}

pub(crate) fn run(files: &[PathBuf], out: &mut impl Write) -> Result<()> {
    let ([file] | [file, _] | [file, _, _]) = files else {
        return Err(
            "expected a Matrix Market file, then perhaps one of b, and then one to write x to"
                .into(),
        );
    };
    // Every file can be read as complex. A real matrix is then converted, to halve its memory.
    let csr = Csr::<Complex64>::read_matrix_market(file)?;
    let [rows, columns] = csr.shape();
    let b = files.get(1).map(sparse::read_matrix_market_vector::<Complex64>).transpose()?;
    if let Some(len) = b.as_ref().map(Vec::len).filter(|&len| len != rows) {
        return Err(format!("{} has {len} values; expected {rows}", files[1].display()).into());
    }
    let structure = if rows != columns {
        Structure::Oblong
    } else if csr.adjoint()? != csr {
        Structure::Square
    } else if csr.diagonal()?.iter().all(|value| value.re > 0.0) {
        Structure::MaybeDefinite
    } else {
        Structure::Hermitian
    };
    let destination = files.get(2).map(PathBuf::as_path);
    if csr.values().iter().chain(b.iter().flatten()).any(|value| value.im != 0.0) {
        return solve(&csr, b, structure, destination, out);
    }
    let real_parts = |values: &[Complex64]| Vec::from_iter(values.iter().map(|value| value.re));
    let real = Csr::from_csr_parts(
        csr.shape(),
        csr.row_starts(),
        csr.columns(),
        &real_parts(csr.values()),
    )?;
    drop(csr);
    solve(&real, b.as_deref().map(real_parts), structure, destination, out)
}

/// The pairs of a method and a preconditioner that may suit a matrix, the most promising first.
fn candidates(structure: Structure, rows: usize) -> Vec<(Method, Preconditioner)> {
    use Method::*;
    use Preconditioner::*;
    let general =
        [(BiCgStab, IncompleteLu), (Gmres, IncompleteLu), (Gmres, BlockJacobi), (Gmres, Identity)];
    let (iterative, direct): (&[_], &[_]) = match structure {
        Structure::MaybeDefinite => (
            &[(Cg, Amg), (Cg, IncompleteCholesky), (Cg, Chebyshev), (Minres, Identity)],
            &[(Cg, Cholesky), (Fgmres, Lu)],
        ),
        Structure::Hermitian => (&[(Minres, Identity), (Gmres, IncompleteLu)], &[(Fgmres, Lu)]),
        Structure::Square => (&general, &[(Fgmres, Lu)]),
        Structure::Oblong => (&[], &[]),
    };
    let direct = if cfg!(feature = "direct") { direct } else { &[] };
    let (before, after) = iterative.split_at(match rows {
        ..=SMALL => 0,
        _ if rows <= LARGE => iterative.len().min(1),
        _ => iterative.len(),
    });
    // The last one also finds the best fit of a singular system.
    [before, direct, after, &[(Lsqr, Identity)]].concat()
}

fn solve<T: Scalar + From<f64>>(
    csr: &Csr<T>,
    given: Option<Vec<T>>,
    structure: Structure,
    destination: Option<&Path>,
    out: &mut impl Write,
) -> Result<()> {
    let (dev, [rows, columns]) = (AnyDevice::auto()?, csr.shape());
    let (a, mut b) = (Matrix::new(&dev, csr)?, dev.zeros(rows)?);
    if let Some(given) = given {
        dev.copy(&given, &mut b)?;
    } else {
        // A constant solution would make `b` zero for a Laplacian.
        let ramp = Vec::from_iter((0..columns).map(|at| T::from(1.0 + at as f64 / columns as f64)));
        a.spmv(T::one(), &dev.upload(&ramp)?, T::zero(), &mut b)?;
    }
    writeln!(out, "{rows} x {columns} with {} entries, on {}", csr.nnz(), dev.info().name)?;

    for (method, preconditioner) in candidates(structure, rows) {
        let (name, start) = (format!("{method:?} with {preconditioner:?}"), Instant::now());
        match attempt(&dev, csr, &a, &b, method, preconditioner) {
            Ok((x, Report { iterations, relative_residual, .. })) => {
                let time = start.elapsed();
                destination.map_or(Ok(()), |path| sparse::write_matrix_market_vector(path, &x))?;
                let result =
                    format!("{iterations} iterations, relative residual {relative_residual:.1e}");
                return Ok(writeln!(out, "{name}: {result}, {time:.1?}")?);
            }
            Err(cause)
                if matches!(
                    cause.kind(),
                    ErrorKind::Singular | ErrorKind::NotConverged | ErrorKind::OutOfMemory
                ) =>
            {
                writeln!(out, "{name} failed: {cause}")?;
            }
            Err(cause) => return Err(cause.into()),
        }
    }
    Err("no method converged".into())
}

fn attempt<T: Scalar>(
    dev: &AnyDevice,
    csr: &Csr<T>,
    a: &Matrix<T>,
    b: &Array<T>,
    method: Method,
    preconditioner: Preconditioner,
) -> warpmath::Result<(Array<T>, Report)> {
    let solver = match method {
        Method::Cg => Solver::cg(),
        Method::BiCgStab => Solver::bicgstab(),
        Method::Gmres => Solver::gmres(30),
        Method::Minres => Solver::minres(),
        Method::Lsqr => Solver::lsqr(),
        Method::Fgmres => Solver::fgmres(30),
    };
    let (mut solver, mut x) = (solver.max_iterations(MAX_ITERATIONS), dev.zeros(a.shape()[1])?);
    let mut progress = Progress::new();
    let run = solver.with(a).on_iteration(|report| progress.show(report));
    // A colouring costs iterations, which pays only where many threads can share each.
    let is_gpu = dev.as_cuda().is_some();
    let report = match preconditioner {
        Preconditioner::Amg => {
            run.preconditioner(&Amg::new(&DeviceCsr::new(dev, csr)?)?).solve(dev, b, &mut x)
        }
        Preconditioner::IncompleteCholesky => {
            let new = if is_gpu {
                sparse::IncompleteCholesky::coloured
            } else {
                sparse::IncompleteCholesky::new
            };
            run.preconditioner(&new(dev, csr)?).solve(dev, b, &mut x)
        }
        Preconditioner::IncompleteLu => {
            let new =
                if is_gpu { sparse::IncompleteLu::coloured } else { sparse::IncompleteLu::new };
            run.preconditioner(&new(dev, csr)?).solve(dev, b, &mut x)
        }
        Preconditioner::Chebyshev => {
            run.preconditioner(&sparse::Chebyshev::new(dev, csr, 4)?).solve(dev, b, &mut x)
        }
        Preconditioner::BlockJacobi => {
            run.preconditioner(&sparse::BlockJacobi::new(dev, csr, 8)?).solve(dev, b, &mut x)
        }
        Preconditioner::Identity => run.solve(dev, b, &mut x),
        #[cfg(feature = "direct")]
        Preconditioner::Cholesky => {
            run.preconditioner(&sparse::Cholesky::new(csr)?).solve(dev, b, &mut x)
        }
        #[cfg(feature = "direct")]
        Preconditioner::Lu => run.preconditioner(&sparse::Lu::new(csr)?).solve(dev, b, &mut x),
        #[cfg(not(feature = "direct"))]
        Preconditioner::Cholesky | Preconditioner::Lu => unreachable!("they are no candidates"),
    }?;
    Ok((x, report))
}

/// Shows a solver's progress. A terminal gets one line that is redrawn, and a pipe gets a new line
/// each time the iterations double.
struct Progress {
    on_terminal: bool,
    drawn: Instant,
}

impl Progress {
    const ERASE_LINE: &str = "\r\x1b[K";

    fn new() -> Self {
        Self { on_terminal: stderr().is_terminal(), drawn: Instant::now() }
    }

    fn show(&mut self, Report { iterations, relative_residual, .. }: &Report) -> ControlFlow<()> {
        let line = format_args!("  iteration {iterations:>5}: residual {relative_residual:.1e}");
        if self.on_terminal && self.drawn.elapsed() > Duration::from_millis(100) {
            eprint!("{}{line}", Self::ERASE_LINE);
            self.drawn = Instant::now();
        } else if !self.on_terminal && iterations.is_power_of_two() {
            eprintln!("{line}");
        }
        ControlFlow::Continue(())
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.on_terminal {
            eprint!("{}", Self::ERASE_LINE);
        }
    }
}
