//! Solves `-∇²u = f` in a periodic cube that is spread over the ranks.
//!
//! `cargo build --release -p warpmath-mpi --examples`, and then
//! `mpirun -n 4 target/release/examples/distributed_fft`

use std::f64::consts::TAU;

use mpi::traits::Communicator;
use warpmath_elementwise::{Expr, index, map, sum, update};
use warpmath_mpi::device::{AnyDevice, Device, Result};
use warpmath_mpi::{DistributedRealFft, mpi};

const N: usize = 100;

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
    let plan =
        DistributedRealFft::<f64>::builder([N; 3]).pencils().transposed().build(world, &dev)?;
    let (mut u, mut spectrum) =
        (dev.zeros(plan.signal_shape())?, dev.zeros(plan.spectrum_shape())?);

    // An index into this rank's array becomes one into the whole by the start of its block.
    let (points, waves) = (plan.signal_block(), plan.spectrum_block());
    let angle = |axis| (index(axis) + points[axis].start as i64).cast::<f64>() * (TAU / N as f64);
    let exact = || angle(0).sin() * (2.0 * angle(1)).cos() * (3.0 * angle(2)).sin();
    let square_of_wave = |axis| -> Expr<f64> {
        let k = index(axis) + waves[axis].start as i64;
        k.min(N as i64 - k).cast::<f64>().powi(2)
    };

    map(&dev, (), &mut u, |()| 14.0 * exact())?;
    plan.forward(&u, &mut spectrum)?;
    update(&dev, (), &mut spectrum, |(), f| {
        f / (square_of_wave(0) + square_of_wave(1) + square_of_wave(2)).max(1.0)
    })?;
    plan.inverse(&spectrum, &mut u)?;

    let error = sum(&dev, &u, |u| (u - exact()).powi(2))?.sqrt();
    println!("Rank {} holds {points:?}, with an error of {error:.1e}.", world.rank());
    assert!(error < 1e-11);
    Ok(())
}
