//! Solves `A x = b` for the matrix in a Matrix Market file. Without a file for `b`, that is `A` times a ramp.
//! With a third file, it writes `x` there.
//!
//! `cargo run --release --example solve -- MATRIX.mtx[.gz] [B.mtx [X.mtx]]`

use std::error::Error;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use warpmath::prelude::*;
use warpmath::sparse::{Csr, IncompleteCholesky, IncompleteLu, Jacobi, Matrix, Report, Solver};
use warpmath::{Array, ErrorKind};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MAX_ITERATIONS: usize = 20_000;

#[derive(Clone, Copy, Debug)]
enum Method {
    Cg,
    BiCgStab,
    Gmres,
}

#[derive(Clone, Copy, Debug)]
enum Preconditioner {
    IncompleteCholesky,
    IncompleteLu,
    Jacobi,
    Identity,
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
    if rows != columns {
        return Err(
            format!("{} is {rows} x {columns}; expected a square matrix", file.display()).into()
        );
    }
    let b = files.get(1).map(sparse::read_matrix_market_vector::<Complex64>).transpose()?;
    if let Some(len) = b.as_ref().map(Vec::len).filter(|&len| len != rows) {
        return Err(format!("{} has {len} values; expected {rows}", files[1].display()).into());
    }
    let maybe_definite =
        csr.diagonal()?.iter().all(|value| value.re > 0.0) && csr.adjoint()? == csr;
    let destination = files.get(2).map(PathBuf::as_path);
    if csr.values().iter().chain(b.iter().flatten()).any(|value| value.im != 0.0) {
        return solve(&csr, b, maybe_definite, destination, out);
    }
    let real_parts = |values: &[Complex64]| Vec::from_iter(values.iter().map(|value| value.re));
    let real = Csr::from_csr_parts(
        csr.shape(),
        csr.row_starts(),
        csr.columns(),
        &real_parts(csr.values()),
    )?;
    drop(csr);
    solve(&real, b.as_deref().map(real_parts), maybe_definite, destination, out)
}

/// Tries the most promising pairs of a method and a preconditioner first.
fn solve<T: Scalar + From<f64>>(
    csr: &Csr<T>,
    given: Option<Vec<T>>,
    maybe_definite: bool,
    destination: Option<&Path>,
    out: &mut impl Write,
) -> Result<()> {
    use Method::*;
    use Preconditioner::*;
    let (dev, rows) = (AnyDevice::auto()?, csr.shape()[0]);
    let (a, mut b) = (Matrix::new(&dev, csr)?, dev.zeros(rows)?);
    if let Some(given) = given {
        dev.copy(&given, &mut b)?;
    } else {
        // A constant solution would make `b` zero for a Laplacian.
        let ramp = Vec::from_iter((0..rows).map(|row| T::from(1.0 + row as f64 / rows as f64)));
        a.spmv(T::one(), &dev.upload(&ramp)?, T::zero(), &mut b)?;
    }
    writeln!(out, "{rows} x {rows} with {} entries, on {}", csr.nnz(), dev.info().name)?;

    let definite = [(Cg, IncompleteCholesky), (Cg, Jacobi)].into_iter().filter(|_| maybe_definite);
    let general = [IncompleteLu, Jacobi, Identity].map(|each| [(BiCgStab, each), (Gmres, each)]);
    for (method, preconditioner) in definite.chain(general.into_iter().flatten()) {
        let (name, start) = (format!("{method:?} with {preconditioner:?}"), Instant::now());
        match attempt(&dev, csr, &a, &b, method, preconditioner) {
            Ok((x, Report { iterations, relative_residual, .. })) => {
                let time = start.elapsed();
                destination.map_or(Ok(()), |path| sparse::write_matrix_market_vector(path, &x))?;
                let result =
                    format!("{iterations} iterations, relative residual {relative_residual:.1e}");
                return Ok(writeln!(out, "{name}: {result}, {time:.1?}")?);
            }
            Err(cause) if matches!(cause.kind(), ErrorKind::Singular | ErrorKind::NotConverged) => {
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
    };
    let (mut solver, mut x) = (solver.max_iterations(MAX_ITERATIONS), dev.zeros(b.shape())?);
    let mut progress = Progress::new();
    let run = solver.with(a).on_iteration(|report| progress.show(report));
    let report = match preconditioner {
        Preconditioner::IncompleteCholesky => {
            run.preconditioner(&IncompleteCholesky::new(dev, csr)?).solve(dev, b, &mut x)
        }
        Preconditioner::IncompleteLu => {
            run.preconditioner(&IncompleteLu::new(dev, csr)?).solve(dev, b, &mut x)
        }
        Preconditioner::Jacobi => run.preconditioner(&Jacobi::new(dev, csr)?).solve(dev, b, &mut x),
        Preconditioner::Identity => run.solve(dev, b, &mut x),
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
