//! Matrix products.

use warpmath_device::backend::{Backend, ElementType, RawView, RawViewMut, ensure, error, widen};
use warpmath_device::{Array, AsViewMut, Complex64, Device, Element, GemmInput, Result};

use crate::plan::Product;
use crate::{Operand, cpu, cuda};

/// `c = alpha a b + beta c`, for each matrix of `c`.
///
/// `a` is `[.., m, k]`, `b` is `[.., k, n]` and `c` is `[.., m, n]`. The batches of `a` and `b`
/// broadcast to that of `c`. With `beta = 0`, `c` is not read; with `alpha = 0`, `a` and `b` are
/// not.
pub fn gemm<A: GemmInput<C>, C: Element>(
    dev: &impl Device,
    alpha: A::Compute,
    a: &(impl Operand<Elem = A> + ?Sized),
    b: &(impl Operand<Elem = A> + ?Sized),
    beta: A::Compute,
    c: &mut (impl AsViewMut<Elem = C> + ?Sized),
) -> Result<()> {
    let (a, b, c) = (&a.matrices(), &b.matrices(), &mut c.as_view_mut());
    let factors = [widen(alpha), widen(beta)];
    multiply("gemm", Backend::of(dev), factors, RawView::of(a), RawView::of(b), RawViewMut::of(c))
}

/// The products `a b`, as a new array.
///
/// `a` is `[.., m, k]` and `b` is `[.., k, n]`, and their batches broadcast against each other.
pub fn matmul<T: GemmInput<T>>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (backend, a, b) = (Backend::of(dev), &a.matrices(), &b.matrices());
    let (a, b) = (RawView::of(a), RawView::of(b));
    let mut c = backend.output("matmul", product_shape(backend, a, b)?)?;
    multiply(
        "matmul",
        backend,
        [Complex64::ONE, Complex64::ZERO],
        a,
        b,
        RawViewMut::of(&mut c.as_view_mut()),
    )?;
    Ok(c)
}

fn multiply(
    routine: &str,
    backend: Backend,
    [alpha, beta]: [Complex64; 2],
    a: &RawView,
    b: &RawView,
    c: &mut RawViewMut,
) -> Result<()> {
    let [m, n, k] = check_factors(routine, backend, a, b)?;
    backend.admit_output(routine, "c", c)?;
    let Some((batch, _)) = c
        .layout()
        .shape()
        .split_last_chunk()
        .filter(|&(_, &[rows, columns])| rows == m && columns == n)
    else {
        return Err(error!(
            Shape,
            "{routine}: `c` has shape {:?}; expected [.., {m}, {n}]",
            c.shape()
        ));
    };
    let is_plain = |factor: &RawView| {
        let shape = factor.layout().shape();
        factor.is_whole_array()
            && shape.len() == batch.len() + 2
            && shape.iter().zip(batch).all(|(own, all)| own == all)
    };
    if c.is_whole_array() && is_plain(a) && is_plain(b) && m.min(n).min(k) > 1 && alpha.re != 0.0 {
        let product = Product::dense(alpha.re, [m, n, k], beta.re, batch.iter().product());
        return run(backend, &product, a, b, c);
    }
    multiply_views(routine, backend, [alpha.re, beta.re], a, b, c)
}

#[inline(never)]
fn multiply_views(
    routine: &str,
    backend: Backend,
    [alpha, beta]: [f64; 2],
    a: &RawView,
    b: &RawView,
    c: &mut RawViewMut,
) -> Result<()> {
    let Some(product) = &Product::new(alpha, a.layout(), b.layout(), beta, c.layout()) else {
        let [a, b, c] = [a, b, c].map(batch);
        return Err(error!(
            Shape,
            "{routine}: `a` has the batch {a:?} and `b` {b:?}; expected both to broadcast to \
             that of `c`, {c:?}"
        ));
    };
    let (a, b) = if product.transposed { (b, a) } else { (a, b) };
    run(backend, product, a, b, c)
}

#[inline(always)]
fn run(
    backend: Backend,
    product: &Product,
    a: &RawView,
    b: &RawView,
    c: &mut RawViewMut,
) -> Result<()> {
    match (backend, c.element()) {
        _ if product.m == 0 || product.n == 0 || product.batch.count() == 0 => Ok(()),
        (Backend::Cpu(processor), ElementType::F32) => {
            cpu::gemm::<f32>(processor, product, a, b, c)
        }
        (Backend::Cpu(processor), _) => cpu::gemm::<f64>(processor, product, a, b, c),
        (Backend::Cuda(stream), _) => cuda::gemm(stream, product, a, b, c),
    }
}

/// Checks all that does not involve the output, and returns `m`, `n` and `k`.
#[inline(always)]
fn check_factors(routine: &str, backend: Backend, a: &RawView, b: &RawView) -> Result<[usize; 3]> {
    ensure!(
        matches!(a.element(), ElementType::F32 | ElementType::F64),
        InvalidArgument,
        "{routine}: the type is {}; only f32 and f64 are supported",
        a.element()
    );
    backend.admit_input(routine, "a", a)?;
    backend.admit_input(routine, "b", b)?;
    match (a.layout().shape(), b.layout().shape()) {
        (&[.., m, k], &[.., inner, n]) if inner == k => Ok([m, n, k]),
        (&[.., _, k], given) => Err(error!(
            Shape,
            "{routine}: `b` has shape {given:?}; expected [.., {k}, n], since `a` has shape {:?}",
            a.shape()
        )),
        (given, _) => Err(error!(Shape, "{routine}: `a` has shape {given:?}; expected [.., m, k]")),
    }
}

#[inline]
fn batch<'a>(matrices: &'a RawView) -> &'a [usize] {
    &matrices.shape()[..matrices.shape().len() - 2]
}

fn product_shape(backend: Backend, a: &RawView, b: &RawView) -> Result<Vec<usize>> {
    let [m, n, _] = check_factors("matmul", backend, a, b)?;
    let (longer, shorter) =
        if batch(a).len() >= batch(b).len() { (batch(a), batch(b)) } else { (batch(b), batch(a)) };
    let mut shape = longer.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        ensure!(
            *len == other || *len == 1 || other == 1,
            Shape,
            "matmul: `b` has the batch {:?}; expected one that broadcasts with {:?}",
            batch(b),
            batch(a)
        );
        *len = if *len == 1 { other } else { *len };
    }
    shape.extend([m, n]);
    Ok(shape)
}
