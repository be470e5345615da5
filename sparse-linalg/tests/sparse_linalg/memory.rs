//! The peak of memory during a set-up and a refresh.

use warpmath_sparse_linalg::Amg;
use warpmath_sparse_linalg::device::{Cpu, Device, Result};
use warpmath_sparse_linalg::sparse::DeviceCsr;
use warpmath_test_support::{is_own_process, peak_bytes, real_gpu};

use crate::models::Boundary::Dirichlet;
use crate::models::{converted, diffusion, poisson};

#[test]
fn a_hierarchy_peaks_under_four_times_its_matrix() -> Result<()> {
    if !is_own_process("a_hierarchy_peaks") {
        return Ok(());
    }
    let single = DeviceCsr::new(&Cpu::new(), &converted::<f32>(&poisson([100; 3])))?;
    let (amg, peak) = peak_bytes(|| Amg::new(&single));
    assert!(amg.is_ok() && peak <= 4 * single.bytes());
    let along = |axes: [f64; 3]| diffusion([100; 3], Dirichlet, |_, axis| axes[axis]);
    for csr in [
        poisson([100; 3]),
        poisson([1, 1100, 1100]),
        poisson([1, 1, 2_000_000]),
        along([1.0, 1e3, 1.0]),
        along([1e3, 1e3, 1.0]),
    ] {
        let a = DeviceCsr::new(&Cpu::new(), &csr)?;
        let (amg, set_up) = peak_bytes(|| Amg::new(&a));
        let mut amg = amg?;
        let (outcome, added) = peak_bytes(|| amg.refresh(&a));
        let [held, set_up, refresh] =
            [amg.bytes(), set_up, amg.bytes() + added].map(|bytes| bytes as f64 / a.bytes() as f64);
        println!("it holds {held:.2} times the matrix, and peaks at {set_up:.2} and {refresh:.2}");
        assert!(outcome.is_ok() && held < set_up && set_up.max(refresh) <= 4.0);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU to itself"]
fn a_set_up_fits_four_times_its_matrix_alone_on_a_gpu() -> Result<()> {
    const BALLAST: usize = 64 << 20;
    let dev = &real_gpu();
    // The kernels take memory too, so they are loaded first.
    Amg::new(&DeviceCsr::new(dev, &poisson([100; 3]))?)?;
    let a = DeviceCsr::new(dev, &poisson([200; 3]))?;
    let mut ballast = Vec::from_iter(std::iter::from_fn(|| dev.zeros::<u8>(BALLAST).ok()));
    ballast.truncate(ballast.len() - 4 * a.bytes() / BALLAST + 1);
    let mut amg = Amg::new(&a)?;
    assert!(amg.operator_complexity() > 1.3, "the prolongator is smoothed");
    amg.refresh(&a)
}
