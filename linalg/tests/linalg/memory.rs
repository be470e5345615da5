//! The memory that a call takes beside its arrays.

use warpmath_linalg::device::{Complex64, Cpu, Device, Result};
use warpmath_linalg::{eig_into, eigh_into, expm_into, svd_into};
use warpmath_test_support::{is_own_process, peak_bytes};

#[test]
fn the_workspace_does_not_grow_with_the_batch() -> Result<()> {
    if !is_own_process("the_workspace_does_not_grow") {
        return Ok(());
    }
    let dev = &Cpu::with_threads(2)?;
    // The first and small batches bring in the code and the threads' stacks.
    for [count, n] in [[1000, 3], [50, 20], [200_000, 3], [5000, 20]] {
        let (matrices, lines) = ([count, n, n], [count, n]);
        let (a, mut status) = (dev.full(matrices, 1.0)?, dev.full(count, 1)?);
        let (mut u, mut s, mut vh) = (a.try_clone()?, dev.full(lines, 1.0)?, a.try_clone()?);
        let mut values = dev.full(lines, Complex64::ONE)?;
        let mut vectors = dev.full(matrices, Complex64::ONE)?;
        let (outcome, peak) = peak_bytes(|| {
            eigh_into(dev, &a, &mut s, &mut u, &mut status)?;
            svd_into(dev, &a, &mut u, &mut s, &mut vh, &mut status)?;
            eig_into(dev, &a, &mut values, &mut vectors, &mut status)?;
            expm_into(dev, &a, &mut u, &mut status)
        });
        outcome?;
        assert!(count <= 1000 || peak < 1 << 20, "{peak} bytes for {count} of order {n}");
    }
    Ok(())
}
