//! Products of matrices.

use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use warpmath::half_float::{download_as, upload_as};
use warpmath::ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder, linalg};
use warpmath::{Array, Complex64, Device, GemmInput, Scalar, blas, f16};
use warpmath_runtime::{ElementType, narrow};

use super::{Entry, oriented, work};
use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands, Value};
use crate::peers::fortran::{self, Vendor};
use crate::peers::{GemmShape, cublas, is_complex, libxsmm, mkl};
use crate::sample::Sample;
use crate::{Arena, Contest};

/// The peers that generate a kernel for each size are made for products up to this one.
const MAX_GENERATED: usize = 64 * 64 * 64;

pub(super) fn contest<T: Entry>(arena: &Arena, shape: GemmShape) -> Result<Contest> {
    let ([a, b], [m, n, k]) = (factors::<T>(arena, shape)?, shape.sizes);
    let expected = Expected {
        sample: Sample::All,
        values: reference(shape, &a.to_vec()?, &b.to_vec()?),
        tolerance: 2.0 * T::EPSILON * (k as f64).sqrt(),
    };
    let mut entries = enter(arena, shape, [a, b], expected, gemm_work::<T>(shape))?;
    if arena.cuda_stream().is_some() {
        entries.peer("cublas", |arena| cublas::gemm::<T>(arena, shape))?;
        return Ok(entries.close());
    }
    for vendor in Vendor::ALL {
        entries.peer(vendor.name(), |arena| fortran::gemm::<T>(vendor, arena, shape))?;
    }
    entries.peer("mkl", |arena| mkl::batch::gemm::<T>(arena, shape))?;
    if m * n * k <= MAX_GENERATED {
        entries.peer("mkl", |arena| mkl::batch::generated_gemm::<T>(arena, shape))?;
        for prefetch in libxsmm::PREFETCHES.into_iter().filter(|_| !is_complex::<T>()) {
            entries.peer("libxsmm", |arena| libxsmm::gemm::<T::Real>(arena, shape, prefetch))?;
        }
    }
    Ok(entries.close())
}

/// A product of `f16` matrices into `f16`, with sums in `f32`. It has no peer on the CPU.
pub(super) fn half(arena: &Arena, shape: GemmShape) -> Result<Contest> {
    let dev = &arena.device;
    let [a, b] =
        factors::<f32>(arena, shape)?.map(|wide| upload_as::<f16>(dev, &wide.to_ndarray()?));
    let (a, b) = (a?, b?);
    let sums = reference::<f32>(shape, &download_as(dev, &a)?, &download_as(dev, &b)?);
    let expected = Expected {
        sample: Sample::All,
        values: sums.into_par_iter().map(f16::from_f32).collect(),
        tolerance: f16::EPSILON.into(),
    };
    let wide = gemm_work::<f32>(shape);
    let work = Work { bytes: wide.bytes / 2, real: ElementType::F16, ..wide };
    let mut entries = enter(arena, shape, [a, b], expected, work)?;
    if arena.cuda_stream().is_some() {
        entries.peer("cublas", |arena| cublas::half_gemm(arena, shape))?;
    }
    Ok(entries.close())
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

/// Sets up a contest with our product as the one entrant.
fn enter<T: GemmInput<T> + Value>(
    arena: &Arena,
    GemmShape { sizes: [m, n, _], transposed, batch }: GemmShape,
    factors: [Array<T>; 2],
    expected: Expected<T>,
    work: Work,
) -> Result<Entries<T, T>> {
    let dev = arena.device.clone();
    let operands = Operands { inputs: factors.into(), output: dev.zeros([batch, m, n])? };
    let [one, zero] = [Complex64::ONE, Complex64::ZERO].map(narrow::<T::Compute>);
    let ours = move |Operands { inputs, output }: &mut Operands<T, T>| match transposed {
        [false, false] => blas::gemm(&dev, one, &inputs[0], &inputs[1], zero, output),
        [a, b] => {
            blas::gemm(&dev, one, &oriented(&inputs[0], a), &oriented(&inputs[1], b), zero, output)
        }
    };
    Entries::new(arena, operands, expected, work, (ours, Duration::ZERO))
}

/// The reference product, which ndarray computes.
fn reference<T: Scalar>(
    GemmShape { sizes: [m, n, k], transposed, batch }: GemmShape,
    a: &[T],
    b: &[T],
) -> Vec<T> {
    let mut c = vec![T::zero(); batch * m * n];
    (c.par_chunks_mut(m * n), a.par_chunks(m * k), b.par_chunks(k * n)).into_par_iter().for_each(
        |(c, a, b)| {
            let a = ArrayView2::from_shape((m, k).set_f(transposed[0]), a)
                .expect("the chunk is one matrix");
            let b = ArrayView2::from_shape((k, n).set_f(transposed[1]), b)
                .expect("the chunk is one matrix");
            let mut c = ArrayViewMut2::from_shape((m, n), c).expect("the chunk is one matrix");
            linalg::general_mat_mul(T::one(), &a, &b, T::zero(), &mut c);
        },
    );
    c
}
