//! Tests of what the libraries share, through the facade: memory, threads and the environment.

mod subprocess;
mod threads;

use rayon::prelude::*;
use warpmath::prelude::*;
use warpmath::rand::{Philox, Uniform};
use warpmath::{Array, Result};
use warpmath_test_support::{cpu_with_threads, devices};

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;

/// Calls each of the six libraries, on views that start `skip` elements into their arrays.
fn pipeline(dev: &AnyDevice, batch: usize, skip: usize, pinned: bool) -> Result<Vec<Complex64>> {
    fn allocate<T: warpmath::Element>(
        dev: &AnyDevice,
        len: usize,
        pinned: bool,
    ) -> Result<Array<T>> {
        if pinned {
            dev.pinned(len)
        } else {
            dev.zeros(len)
        }
    }
    let (len, part) = (64 * batch, s![skip..]);
    let (mut a, mut b) = (
        allocate::<f32>(dev, skip + len, pinned)?,
        allocate::<f32>(dev, skip + len, pinned)?,
    );
    let mut narrow = allocate::<f16>(dev, skip + len, pinned)?;
    Philox::new(1).fill(dev, &Uniform::new(-1.0, 1.0)?, &mut a.slice_mut(part)?)?;
    half_float::convert(dev, &a.slice(part)?, &mut narrow.slice_mut(part)?)?;
    half_float::convert(dev, &narrow.slice(part)?, &mut a.slice_mut(part)?)?;
    elementwise::update(
        dev,
        &narrow.slice(part)?,
        &mut a.slice_mut(part)?,
        |x, a| a - x.cast::<f32>() * 0.5,
    )?;
    let matrices = a.slice(part)?.reshape([batch, 8, 8])?;
    blas::gemm(
        dev,
        1.0,
        &matrices,
        &matrices,
        0.0,
        &mut b.slice_mut(part)?.reshape([batch, 8, 8])?,
    )?;
    let shift = sparse::Csr::from_triplets([len; 2], (1..len).map(|i| (i, i - 1, 2.0)))?;
    sparse::Matrix::new(dev, &shift)?.spmv(1.0, &b.slice(part)?, 0.0, &mut a.slice_mut(part)?)?;

    let signal: Vec<_> = a
        .slice(part)?
        .to_vec()?
        .into_iter()
        .map(|x| Complex64::from(f64::from(x)))
        .collect();
    let mut data = allocate(dev, skip + len, pinned)?;
    dev.copy(&signal, &mut data.slice_mut(part)?)?;
    fft::Fft::last_axis(dev, [batch, 64])?
        .forward_in_place(&mut data.slice_mut(part)?.reshape([batch, 64])?)?;
    data.slice(part)?.to_vec()
}

#[test]
fn misaligned_views_and_pinned_arrays_change_nothing() -> Result<()> {
    let on_cpu = pipeline(&Cpu::new().into(), 70, 0, false)?;
    for dev in devices() {
        let plain = pipeline(&dev, 70, 0, false)?;
        assert!(
            plain
                .iter()
                .zip(&on_cpu)
                .all(|(a, b)| (a - b).norm() < 1e-4)
                && plain[1].norm() > 0.0
        );
        assert!(pipeline(&dev, 70, 1, false)? == plain && pipeline(&dev, 70, 0, true)? == plain);
    }
    Ok(())
}

#[test]
fn routines_run_inside_the_callers_parallel_iterator() -> Result<()> {
    for dev in devices().into_iter().chain([cpu_with_threads(3).into()]) {
        // The CPU's batch is large enough that each call is itself spread over threads.
        let batch = if dev.as_cuda().is_some() { 70 } else { 8000 };
        let alone = pipeline(&dev, batch, 0, false)?;
        // This upload is large enough to be staged by several threads.
        let values: Vec<u32> = (0..2_000_000).collect();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(4)
            .build()
            .unwrap();
        pool.install(|| {
            (0..8).into_par_iter().for_each(|_| {
                assert!(pipeline(&dev, batch, 0, false).unwrap() == alone);
                assert!(dev.upload(&values).unwrap().to_vec().unwrap() == values);
            });
        });
    }
    Ok(())
}
