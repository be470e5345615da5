//! Products of matrices.

use std::time::Duration;

use ::faer::traits::ComplexField;
use anyhow::Result;
use rayon::prelude::*;
use warpmath::half_float::{download_as, upload_as};
use warpmath::ndarray::{ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, linalg};
use warpmath::{Array, Complex64, Device, GemmInput, Scalar, blas, f16};
use warpmath_runtime::{ElementType, narrow};

use super::{Entry, MAX_ONE_BY_ONE, oriented, work};
use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands, Value, address, on_host};
use crate::peers::fortran::{self, Vendor};
use crate::peers::{Addresses, GemmShape, cublas, faer, is_complex, libxsmm, mkl};
use crate::{Arena, Contest};

/// The peers that generate a kernel for each size are made for products up to this one.
const MAX_GENERATED: usize = 64 * 64 * 64;

pub(super) fn contest<T: Entry + ComplexField>(arena: &Arena, shape: GemmShape) -> Result<Contest> {
    let ([a, b], [m, n, k]) = (factors::<T>(arena, shape)?, shape.sizes);
    let expected = Expected {
        values: arena.reference(|| Ok(reference(shape, &on_host(&a)?, &on_host(&b)?)))?,
        tolerance: 2.0 * T::EPSILON * (k as f64).sqrt(),
    };
    let mut entries = enter(arena, shape, [a, b], expected, gemm_work::<T>(shape))?;
    if arena.cuda_stream().is_some() {
        return Ok(entries.close());
    }
    for vendor in Vendor::ALL {
        entries.peer(vendor.name(), |arena| fortran::gemm::<T>(vendor, arena, shape))?;
    }
    entries.peer(("mkl", "strided batch"), |arena| mkl::batch::gemm::<T>(arena, shape))?;
    entries.peer(faer::label(arena, shape.batch), |arena| faer::gemm::<T>(arena, shape))?;
    if m * n * k <= MAX_GENERATED {
        entries.peer(("mkl", "generated kernel"), |arena| {
            mkl::batch::generated_gemm::<T>(arena, shape)
        })?;
        for prefetch in libxsmm::PREFETCHES.into_iter().filter(|_| !is_complex::<T>()) {
            let way = if prefetch == 0 { "no prefetching" } else { "prefetching" };
            entries.peer(("libxsmm", way), |arena| {
                libxsmm::gemm::<<T as Scalar>::Real>(arena, shape, prefetch)
            })?;
        }
    }
    Ok(entries.close())
}

/// The `f32` product on tensor cores, which must be as accurate as its peer's true `f32`.
pub(super) fn split(arena: &Arena, shape: GemmShape) -> Result<Contest> {
    let ([a, b], dev) = (factors::<f32>(arena, shape)?, arena.device.clone());
    let expected = Expected {
        values: arena.reference(|| Ok(reference(shape, &on_host(&a)?, &on_host(&b)?)))?,
        tolerance: 2.0 * f64::from(f32::EPSILON) * (shape.sizes[2] as f64).sqrt(),
    };
    let ours = move |on: &mut Operands<f32, f32>| {
        blas::gemm_split(&dev, 1.0, &on.inputs[0], &on.inputs[1], 0.0, &mut on.output)
    };
    Ok(enter_with(arena, shape, [a, b], expected, gemm_work::<f32>(shape), ours)?.close())
}

/// A product of `f16` matrices into `f16`, with sums in `f32`. It has no peer on the CPU.
pub(super) fn half(arena: &Arena, shape: GemmShape) -> Result<Contest> {
    let dev = &arena.device;
    let [a, b] =
        factors::<f32>(arena, shape)?.map(|wide| upload_as::<f16>(dev, &wide.to_ndarray()?));
    let (a, b) = (a?, b?);
    let sums = arena.reference(|| {
        Ok(reference::<f32>(shape, &download_as(dev, &a)?, &download_as(dev, &b)?))
    })?;
    let expected = Expected {
        values: sums.into_par_iter().map(f16::from_f32).collect(),
        tolerance: f16::EPSILON.into(),
    };
    let wide = gemm_work::<f32>(shape);
    let work =
        Work { bytes: wide.bytes / 2, footprint: wide.bytes / 2, real: ElementType::F16, ..wide };
    Ok(enter(arena, shape, [a, b], expected, work)?.close())
}

fn factors<T: Entry>(arena: &Arena, shape: GemmShape) -> Result<[Array<T>; 2]> {
    let GemmShape { sizes: [m, n, k], transposed, batch } = shape;
    let stored = |factor: usize, rows, columns| {
        let shape =
            if transposed[factor] { [batch, columns, rows] } else { [batch, rows, columns] };
        T::random(arena, factor as u64, &shape)
    };
    Ok([stored(0, m, k)?, stored(1, k, n)?])
}

fn gemm_work<T: Scalar>(shape: GemmShape) -> Work {
    let GemmShape { sizes: [m, n, k], batch, .. } = shape;
    work::<T>(batch * shape.entries().iter().sum::<usize>(), (batch * m * n) as f64 * k as f64)
}

/// Sets up a contest with our product and, on a GPU, its peers.
fn enter<T: GemmInput<T> + Value>(
    arena: &Arena,
    shape @ GemmShape { transposed, .. }: GemmShape,
    factors: [Array<T>; 2],
    expected: Expected<T>,
    work: Work,
) -> Result<Entries<T, T>> {
    let dev = arena.device.clone();
    let [one, zero] = [Complex64::ONE, Complex64::ZERO].map(narrow::<T::Compute>);
    let ours = move |Operands { inputs, output }: &mut Operands<T, T>| match transposed {
        [false, false] => blas::gemm(&dev, one, &inputs[0], &inputs[1], zero, output),
        [a, b] => {
            blas::gemm(&dev, one, &oriented(&inputs[0], a), &oriented(&inputs[1], b), zero, output)
        }
    };
    enter_with(arena, shape, factors, expected, work, ours)
}

/// Like [`enter`], with any product as `ours`.
fn enter_with<T: GemmInput<T> + Value>(
    arena: &Arena,
    shape @ GemmShape { sizes: [m, n, _], batch, .. }: GemmShape,
    factors: [Array<T>; 2],
    expected: Expected<T>,
    work: Work,
    ours: impl FnMut(&mut Operands<T, T>) -> warpmath::Result<()> + 'static,
) -> Result<Entries<T, T>> {
    let operands = Operands { inputs: factors.into(), output: arena.device.zeros([batch, m, n])? };
    let inputs = [0, 1].map(|factor| address(&operands.inputs[factor]));
    let trial = Addresses { inputs, output: address(&operands.output) };
    let mut entries = Entries::new(arena, operands, expected, work, (ours, Duration::ZERO))?;
    if arena.cuda_stream().is_some() {
        entries
            .peer(("cublas", "strided batch"), |arena| cublas::gemm::strided::<T>(arena, shape))?;
        entries.peer(("cublas", "cublasLt"), |arena| cublas::lt::gemm::<T>(arena, shape, trial))?;
        if batch > 1 {
            entries.peer(("cublas", "batch of pointers"), |arena| {
                cublas::gemm::by_pointers::<T>(arena, shape)
            })?;
        }
        if batch <= MAX_ONE_BY_ONE {
            entries.peer(("cublas", "plain calls"), |arena| {
                cublas::gemm::one_by_one::<T>(arena, shape)
            })?;
        }
    }
    Ok(entries)
}

/// The reference product, which ndarray computes.
pub(super) fn reference<T: Scalar>(
    GemmShape { sizes: [m, n, k], transposed, batch }: GemmShape,
    a: &[T],
    b: &[T],
) -> Vec<T> {
    const BAND_ROWS: usize = 256;
    let mut c = bytemuck::zeroed_vec(batch * m * n);
    (c.par_chunks_mut(m * n), a.par_chunks(m * k), b.par_chunks(k * n)).into_par_iter().for_each(
        |(c, a, b)| {
            let a = ArrayView2::from_shape((m, k).set_f(transposed[0]), a)
                .expect("the chunk is one matrix");
            let b = ArrayView2::from_shape((k, n).set_f(transposed[1]), b)
                .expect("the chunk is one matrix");
            let mut c = ArrayViewMut2::from_shape((m, n), c).expect("the chunk is one matrix");
            let bands = c.axis_chunks_iter_mut(Axis(0), BAND_ROWS).into_par_iter();
            bands.zip(a.axis_chunks_iter(Axis(0), BAND_ROWS)).for_each(|(mut c, a)| {
                linalg::general_mat_mul(T::one(), &a, &b, T::zero(), &mut c);
            });
        },
    );
    c
}
