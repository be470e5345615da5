//! Matrix products.

use warpmath_device::{Array, AsViewMut, Complex64, Device, Element, GemmInput, Result};
use warpmath_runtime::{Backend, Loop, LoopNest, RawView, RawViewMut, widen};
use warpmath_simt::Executor;

use crate::blocked::{ONE, Product, ZERO};
use crate::call::{ANY, Call, batch_of, common_batch};
use crate::operand::Input;
use crate::plan::{Matrix, Strides, Task};
use crate::{Operand, cpu};

/// `c = alpha a b + beta c`, for `a` of `[.., m, k]`, `b` of `[.., k, n]` and `c` of `[.., m, n]`.
///
/// Factors in `f16` or `bf16` are summed in `f32`, and `c` is `f32` or their own type.
#[inline]
pub fn gemm<A: GemmInput<C>, C: Element>(
    dev: &impl Device,
    alpha: A::Compute,
    a: &(impl Operand<Elem = A> + ?Sized),
    b: &(impl Operand<Elem = A> + ?Sized),
    beta: A::Compute,
    c: &mut (impl AsViewMut<Elem = C> + ?Sized),
) -> Result<()> {
    multiply(
        "gemm",
        Backend::of(dev),
        [widen(alpha), widen(beta)],
        &Input::of(a),
        &Input::of(b),
        &RawViewMut::of(&mut c.as_view_mut()),
    )
}

/// The products `a b`, as a new array.
///
/// `a` is `[.., m, k]` and `b` is `[.., k, n]`, and their batches broadcast against each other.
pub fn matmul<T: GemmInput<T>>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (backend, a, b) = (Backend::of(dev), &Input::of(a), &Input::of(b));
    let mut c = backend.output("matmul", product_shape(backend, a, b)?)?;
    multiply("matmul", backend, [ONE, ZERO], a, b, &RawViewMut::of(&mut c.as_view_mut()))?;
    Ok(c)
}

fn multiply(
    routine: &str,
    backend: Backend,
    factors: [Complex64; 2],
    a: &Input,
    b: &Input,
    c: &RawViewMut,
) -> Result<()> {
    if let Backend::Cpu(pool) = backend
        && let Some(product) = &tiny_product(factors, a, b, c)
    {
        backend.acquire_write(routine, "c", c)?;
        backend.acquire_read(routine, "a", &a.view)?;
        backend.acquire_read(routine, "b", &b.view)?;
        return cpu::multiply(&mut Executor::Parallel(pool), product, None);
    }
    multiply_any(Call::new(routine, backend), factors, a, b, c)
}

#[inline(never)]
fn multiply_any<'a>(
    mut call: Call<'a>,
    factors: [Complex64; 2],
    a: &'a Input,
    b: &'a Input,
    c: &'a RawViewMut,
) -> Result<()> {
    let product = checked(&mut call, factors, a, b, c)?;
    call.run(|job| job.multiply(product))
}

pub(crate) fn checked<'a>(
    call: &mut Call<'a>,
    [alpha, beta]: [Complex64; 2],
    a: &'a Input,
    b: &'a Input,
    c: &'a RawViewMut,
) -> Result<Product> {
    let [m, n] = sides(call.routine, a, b)?;
    let c = call.output("c", c, &[m, n])?;
    let (a, b) = (call.input("a", a, &[m, ANY])?, call.input("b", b, &[ANY, n])?);
    Ok(Product::new(alpha, a, b, beta, c))
}

/// Those of the product, if the factors fit each other.
fn sides(routine: &str, a: &Input, b: &Input) -> Result<[usize; 2]> {
    batch_of(routine, "a", &a.view, &[ANY, ANY])?;
    batch_of(routine, "b", &b.view, &[a.len_from_end(0), ANY])?;
    Ok([a.len_from_end(1), b.len_from_end(0)])
}

fn product_shape(backend: Backend, a: &Input, b: &Input) -> Result<Vec<usize>> {
    let sides = sides("matmul", a, b)?;
    let batch = |name, factor: &Input| {
        backend.acquire_read("matmul", name, &factor.view)?;
        batch_of("matmul", name, &factor.view, &[ANY, ANY]).map(<[usize]>::to_vec)
    };
    Ok([common_batch("matmul", &batch("a", a)?, &batch("b", b)?)?, sides.to_vec()].concat())
}

/// Whole arrays of small matrices with one batch, for which working out the general form would
/// take longer than a product.
#[inline(always)]
fn tiny_product(
    [alpha, beta]: [Complex64; 2],
    a: &Input,
    b: &Input,
    c: &RawView,
) -> Option<Task<3>> {
    let (a, b) = (&a.view, &b.view);
    let (batch, &[m, n]) = c.layout().shape().split_last_chunk()?;
    let k = *a.layout().shape().last()?;
    let fits = |factor: &RawView, sides: [usize; 2]| {
        let own = factor.layout().shape().split_last_chunk();
        factor.is_whole_array()
            && own.is_some_and(|(own, &last)| last == sides && own.iter().eq(batch))
    };
    let (len, is_tiny) = (batch.iter().product(), |side| (2..=32).contains(&side));
    let is_plain = c.is_whole_array() && fits(a, [m, k]) && fits(b, [k, n]);
    if !(is_plain && is_tiny(m) && is_tiny(n) && is_tiny(k) && len > 0 && alpha != ZERO) {
        return None;
    }
    let matrix = |view: &RawView, shape: [usize; 2]| Matrix {
        origin: view.origin(),
        element: view.element(),
        shape,
        strides: Strides::row_major(shape[1]),
        conjugate: false,
        steps: (),
    };
    let strides = [(m * n) as isize, (m * k) as isize, (k * n) as isize];
    let operands = [matrix(c, [m, n]), matrix(a, [m, k]), matrix(b, [k, n])];
    Some(Task { operands, batch: LoopNest::of_one(Loop { len, strides }), alpha, beta })
}
