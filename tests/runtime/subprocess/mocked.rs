//! Runs the libraries on a mock driver, which stands in for other GPUs than the one at hand. It
//! runs no kernel, so these tests look at what is compiled.

// The mock is formatted with the settings of its own crate.
#[rustfmt::skip]
#[path = "../../../device/tests/mock/mod.rs"]
mod mock;

use std::sync::atomic::{AtomicBool, Ordering};

use warpmath::prelude::*;
use warpmath::{Cuda, Result};

/// The values of `MmaUnit` in `blas/src/plan/cuda/tiled.rs`.
const CORES: &str = "MMA_UNIT = 0";
const DOUBLES: &str = "MMA_UNIT = 1";
const HALVES: &str = "MMA_UNIT = 2";

#[test]
fn products_use_tensor_cores_only_where_they_are_fast() -> Result<()> {
    if mock::is_inside() {
        let gpu = Cuda::new(0)?;
        let (a, mut c) = (gpu.zeros::<f64>([256, 256])?, gpu.zeros([256, 256])?);
        blas::gemm(&gpu, 1.0, &a, &a, 0.0, &mut c)?;
        // A longer sum would take the persistent kernel on sm_90, which has no choice of unit.
        let (a, mut c) = (
            gpu.zeros::<bf16>([192, 192])?,
            gpu.zeros::<f32>([192, 192])?,
        );
        return blas::gemm(&gpu, 1.0, &a, &a, 0.0, &mut c);
    }
    for (gpu, units) in [
        ("75", [CORES, CORES]),
        ("80", [DOUBLES, HALVES]),
        ("86", [CORES, HALVES]),
        ("89", [CORES, HALVES]),
        ("90", [DOUBLES, HALVES]),
        ("120", [CORES, HALVES]),
    ] {
        let output = mock::run(&[("MOCK_GPUS", gpu)]);
        let lines = Vec::from_iter(output.lines().filter(|line| line.contains("MMA_UNIT")));
        assert_eq!(lines.len(), units.len(), "{output}");
        for (line, unit) in lines.into_iter().zip(units) {
            mock::assert_says(line, &[unit]);
        }
    }
    Ok(())
}

#[test]
fn a_plan_compiles_all_its_kernels_although_no_thread_can_start() -> Result<()> {
    if mock::is_inside() {
        return fft::Fft::<f32>::last_axis(&Cuda::new(0)?, [1 << 20]).map(drop);
    }
    let [with_threads, without] = [&[][..], &[mock::NO_THREADS]]
        .map(|machine| mock::run(machine).matches("compiled warpmath_fft").count());
    assert!(with_threads > 1 && without == with_threads);
    Ok(())
}

#[test]
fn a_transfer_runs_none_of_the_callers_other_jobs() -> Result<()> {
    if !mock::is_inside() {
        mock::run(&[]);
        return Ok(());
    }
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    let (gpu, values) = (Cuda::new(0)?, Vec::from_iter(0..3_000_000u32));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    pool.unwrap().install(|| {
        rayon::spawn(|| HAS_RUN.store(true, Ordering::Relaxed));
        for _ in 0..4 {
            assert!(gpu.upload(&values)?.to_vec()? == values);
        }
        assert!(!HAS_RUN.load(Ordering::Relaxed));
        Ok(())
    })
}
