//! The peak of the host's memory during a set-up and a refresh, in a process of its own.

use warpmath_sparse_linalg::Amg;
use warpmath_sparse_linalg::device::{Cpu, Result};
use warpmath_sparse_linalg::sparse::DeviceCsr;
use warpmath_test_support::{is_own_process, peak_bytes};

use crate::models::Boundary::Dirichlet;
use crate::models::{diffusion, poisson};

#[test]
fn a_hierarchy_peaks_under_four_times_its_matrix() -> Result<()> {
    if !is_own_process("a_hierarchy_peaks") {
        return Ok(());
    }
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
