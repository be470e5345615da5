//! The bits of a result do not depend on the number of threads.

use warpmath_blas::device::ndarray::ArrayD;
use warpmath_blas::device::{Complex32, Cpu, Result};
use warpmath_blas::*;
use warpmath_test_support::{cpu_with_threads, random_reals, seeded};

fn random(shape: &[usize]) -> ArrayD<f32> {
    random_reals(&mut seeded(shape[0] as u64), shape)
}

/// Either triangle is well conditioned, and is that of a positive definite matrix.
fn dominant(n: usize) -> ArrayD<f32> {
    let mut a = random(&[n, n]);
    a.diag_mut().fill(n as f32);
    a
}

/// Runs `call` on a copy of `output`, with one thread and with several numbers of them.
#[track_caller]
fn assert_reproducible(output: &ArrayD<f32>, call: impl Fn(&Cpu, &mut ArrayD<f32>) -> Result<()>) {
    let [alone, shared @ ..] = [1, 2, 3, 16].map(|threads| {
        let mut output = output.clone();
        call(&cpu_with_threads(threads), &mut output).unwrap();
        output.mapv(f32::to_bits)
    });
    assert!(
        shared.iter().all(|bits| *bits == alone),
        "the bits differ in an output of shape {:?}",
        output.shape()
    );
}

#[test]
fn products_have_the_same_bits_with_any_threads() {
    for [m, n, k] in
        [[400, 400, 400], [8, 8, 50_000], [3000, 3, 200], [100, 90, 101], [97, 99, 110]]
    {
        let (a, b) = (random(&[m, k]), random(&[k, n]));
        assert_reproducible(&random(&[m, n]), |cpu, c| gemm(cpu, 0.5, &a, &b, 1.0, c));
    }
}

#[test]
fn sums_over_vectors_have_the_same_bits_with_any_threads() {
    let x = random(&[1_000_003]);
    assert_reproducible(&ArrayD::zeros(vec![]), |cpu, out| dot_into(cpu, &x, &x, out));
    assert_reproducible(&ArrayD::zeros(vec![]), |cpu, out| nrm2_into(cpu, &x, out));
    for [m, n] in [[800, 801], [5, 100_000], [333, 5000]] {
        let (a, x, y) = (random(&[m, n]), random(&[n]), random(&[m]));
        assert_reproducible(&y, |cpu, y| gemv(cpu, 1.0, &a, &x, 1.0, y));
        assert_reproducible(&x, |cpu, x| gemv(cpu, 1.0, &a.t(), &y, 1.0, x));
    }
}

#[test]
fn factors_have_the_same_bits_with_any_threads() {
    let status = || ArrayD::zeros(vec![]);
    for [m, n] in [[400, 400], [20_000, 12], [900, 260], [260, 500]] {
        let a = random(&[m, n]);
        assert_reproducible(&a, |cpu, a| getrf(cpu, a, &mut vec![0; n.min(m)], &mut status()));
        assert_reproducible(&a, |cpu, a| geqrf(cpu, a, &mut vec![0.0; n.min(m)]));
    }
    let a = dominant(400);
    assert_reproducible(&a, |cpu, a| potrf(cpu, Triangle::Lower, a, &mut status()));
    let factor = random(&[400, 300]);
    assert_reproducible(&a, |cpu, c| syrk(cpu, Triangle::Upper, 0.5, &factor, 1.0, c));
    assert_reproducible(&factor, |cpu, b| {
        trmm(cpu, Side::Left, Triangle::Lower, Diagonal::Stored, 1.0, &a, b)
    });
    assert_reproducible(&factor, |cpu, b| {
        trsm(cpu, Side::Left, Triangle::Upper, Diagonal::Stored, 1.0, &a, b)
    });
}

#[test]
fn complex_factors_have_the_same_bits_with_any_threads() {
    const N: usize = 300;
    type Factorise = fn(&Cpu, &mut ArrayD<Complex32>, &mut ArrayD<u32>) -> Result<()>;
    let routines: [Factorise; 3] = [
        |cpu, a, status| getrf(cpu, a, &mut vec![0; N], status),
        |cpu, a, status| potrf(cpu, Triangle::Lower, a, status),
        |cpu, a, _| geqrf(cpu, a, &mut vec![Complex32::ZERO; N]),
    ];
    let real = dominant(N);
    let a =
        ArrayD::from_shape_fn(vec![N, N], |at| Complex32::new(real[&at], real[[at[1], 0]] / 1e3));
    for factorise in routines {
        assert_reproducible(&ArrayD::zeros(vec![N * N * 2]), |cpu, parts| {
            let mut factors = a.clone();
            factorise(cpu, &mut factors, &mut ArrayD::zeros(vec![]))?;
            parts
                .iter_mut()
                .zip(factors.iter().flat_map(|z| [z.re, z.im]))
                .for_each(|(to, part)| *to = part);
            Ok(())
        });
    }
}
