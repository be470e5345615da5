//! Times `warpmath-mpi` beside FFTW-MPI, and beside one process with as many threads as there are
//! ranks.

use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use warpmath::fft::Fft;
use warpmath::ndarray::s;
use warpmath::rand::{Philox, Uniform};
use warpmath::sparse::{Jacobi, LinearOperator, Matrix, Report, Solver};
use warpmath::{Array, Complex64, Cpu, Device};
use warpmath_mpi::mpi::topology::SimpleCommunicator;
use warpmath_mpi::mpi::traits::{Communicator, CommunicatorCollectives};
use warpmath_mpi::{DistributedFft, DistributedMatrix, share};

use crate::peers::fftw_mpi;
use crate::{duration, matrices};

const ROUNDS: usize = 10;
const ITERATIONS: usize = 100;

/// Prints the times of a transform of `side`³ points and of CG on the named matrix, with one thread
/// on each rank.
pub fn report_distributed(comm: &SimpleCommunicator, side: usize, matrix: &str) -> Result<()> {
    ensure!(
        side.is_multiple_of(comm.size() as usize),
        "the ranks must divide {side}, as FFTW's do"
    );
    ensure!(
        available_parallelism()?.get() >= comm.size() as usize,
        "rank 0 needs a core for each rank, to time one process; pass `--bind-to none` to mpirun"
    );
    transforms(comm, side, false)?;
    transforms(comm, side, true)?;
    conjugate_gradients(comm, matrix)
}

fn transforms(comm: &SimpleCommunicator, side: usize, is_transposed: bool) -> Result<()> {
    let (dev, team) = (Cpu::with_threads(1)?, Cpu::with_threads(comm.size() as usize)?);
    let builder = DistributedFft::<f64>::builder([side; 3]);
    let builder = if is_transposed { builder.transposed() } else { builder };
    let slabs = builder.clone().build(comm, &dev)?;
    let pencils = builder.grid([1, comm.size() as usize]).build(comm, &dev)?;
    let single = Fft::<f64>::all_axes(&team, [side; 3])?;
    let mut fftw = fftw_mpi::Transform::new(comm, side, is_transposed)?;

    let mut signal = dev.zeros::<Complex64>([side; 3])?;
    let parts: &mut [f64] = bytemuck::cast_slice_mut(signal.host_mut()?);
    Philox::new(1).fill(&dev, &Uniform::new(-1.0, 1.0)?, parts)?;
    let mut spectrum = dev.zeros(if comm.rank() == 0 { [side; 3] } else { [0; 3] })?;
    let arrays = |plan: &DistributedFft<f64>| {
        let ([x, y, z], mut own) = (plan.signal_block(), dev.zeros(plan.signal_shape())?);
        dev.copy(&signal.slice(s![x, y, z])?, &mut own)?;
        anyhow::Ok((own, dev.zeros(plan.spectrum_shape())?))
    };
    let (mut in_slabs, mut in_pencils) = (arrays(&slabs)?, arrays(&pencils)?);

    let mut best = [f64::INFINITY; 4];
    for _ in 0..ROUNDS {
        let slab = in_slabs.0.host()?;
        dev.copy(slab, &mut fftw.signal.slice_mut(s![..slab.len()])?)?;
        let times = [
            together(comm, || Ok(slabs.forward(&in_slabs.0, &mut in_slabs.1)?))?,
            together(comm, || Ok(pencils.forward(&in_pencils.0, &mut in_pencils.1)?))?,
            together(comm, || {
                fftw.run();
                Ok(())
            })?,
            alone(comm, || Ok(single.forward(&signal, &mut spectrum)?))?,
        ];
        best = std::array::from_fn(|entrant| best[entrant].min(times[entrant]));
    }
    let pairs = in_slabs.1.host()?.iter().zip(fftw.spectrum.host()?);
    ensure_close(pairs.map(|(&ours, &theirs)| (ours, theirs)), 1e-14)?;
    if comm.rank() == 0 {
        let (whole, [x, y, z]) = (spectrum.slice(s![.., .., ..])?, pencils.spectrum_block());
        let whole = if is_transposed { whole.permute(&[1, 0, 2])? } else { whole };
        let expected = whole.slice(s![x, y, z])?.to_vec()?;
        ensure_close(in_pencils.1.host()?.iter().copied().zip(expected), 1e-14)?;
    }
    let title = format!("fft of {side}^3{}", if is_transposed { ", transposed" } else { "" });
    print_times(comm, &title, ["slabs", "pencils", "FFTW-MPI", "one process"], best);
    Ok(())
}

fn conjugate_gradients(comm: &SimpleCommunicator, matrix: &str) -> Result<()> {
    let (dev, team) = (Cpu::with_threads(1)?, Cpu::with_threads(comm.size() as usize)?);
    let csr = matrices::definite::<f64>(matrix)?;
    let (len, rows) = (csr.shape()[0], share(comm, csr.shape()[0]));
    let own = csr.triplets().filter(|(row, ..)| rows.contains(row));
    let spread = DistributedMatrix::from_triplets(comm, &dev, rows.len(), own)?;
    let (spread_jacobi, whole, jacobi) =
        (spread.jacobi()?, Matrix::new(&team, &csr)?, Jacobi::new(&team, &csr)?);
    let mut b = dev.zeros(len)?;
    Philox::new(1).fill(&dev, &Uniform::new(-1.0, 1.0)?, &mut b)?;

    let [mut ranks, mut threads] =
        [Iterate::new(&dev, &b.host()?[rows.clone()])?, Iterate::new(&team, b.host()?)?];
    let mut best = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        best[0] = best[0].min(together(comm, || ranks.solve(&spread, &spread_jacobi))?);
        best[1] = best[1].min(alone(comm, || threads.solve(&whole, &jacobi))?);
    }
    if comm.rank() == 0 {
        let pairs = ranks.x.host()?.iter().zip(threads.x.host()?);
        ensure_close(pairs.map(|(&ours, &theirs)| (ours.into(), theirs.into())), 1e-6)?;
    }
    print_times(
        comm,
        &format!("{ITERATIONS} steps of cg on {matrix}"),
        ["rows", "one process"],
        best,
    );
    Ok(())
}

struct Iterate {
    dev: Cpu,
    solver: Solver<f64>,
    b: Array<f64>,
    x: Array<f64>,
}

impl Iterate {
    fn new(dev: &Cpu, b: &[f64]) -> Result<Self> {
        let solver = Solver::cg().tolerance(0.0).max_iterations(ITERATIONS);
        Ok(Self { dev: dev.clone(), solver, b: dev.upload(b)?, x: dev.zeros(b.len())? })
    }

    fn solve(&mut self, a: impl LinearOperator<f64>, jacobi: &Jacobi<f64>) -> Result<()> {
        let Self { dev, solver, b, x } = self;
        x.host_mut()?.fill(0.0);
        let outcome = solver.with(a).preconditioner(jacobi).solve(dev, b, x);
        let took_all = |cause: &warpmath::Error| {
            cause.detail::<Report>().is_some_and(|report| report.iterations == ITERATIONS)
        };
        ensure!(outcome.as_ref().is_err_and(took_all), "cg stops early: {outcome:?}");
        Ok(())
    }
}

/// Until the slowest rank is done.
fn together(comm: &SimpleCommunicator, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    comm.barrier();
    let start = Instant::now();
    work()?;
    comm.barrier();
    Ok(start.elapsed().as_secs_f64())
}

/// On rank 0. The others sleep, since a rank that waits in MPI keeps its core busy.
fn alone(comm: &SimpleCommunicator, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    if comm.rank() == 0 {
        work()?;
    }
    let (seconds, mut barrier) = (start.elapsed().as_secs_f64(), comm.immediate_barrier());
    while let Err(pending) = barrier.test() {
        barrier = pending;
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(seconds)
}

fn ensure_close(pairs: impl Iterator<Item = (Complex64, Complex64)>, tolerance: f64) -> Result<()> {
    let [difference, size] = pairs.fold([0.0; 2], |[difference, size], (ours, theirs)| {
        [difference + (ours - theirs).norm_sqr(), size + theirs.norm_sqr()]
    });
    let error = (difference / size).sqrt();
    ensure!(error <= tolerance, "the results differ by {error:.1e}");
    Ok(())
}

fn print_times<const N: usize>(
    comm: &SimpleCommunicator,
    title: &str,
    names: [&str; N],
    times: [f64; N],
) {
    if comm.rank() == 0 {
        let times =
            names.iter().zip(times).map(|(name, time)| format!("{name} {}", duration(time)));
        println!("{title} on {} ranks: {}", comm.size(), Vec::from_iter(times).join(", "));
    }
}
