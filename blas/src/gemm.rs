//! General matrix products: `gemm`, `gemm_split` and `matmul`.

use warpmath_device::{Array, AsViewMut, Complex64, Device, Element, GemmInput, Result};
use warpmath_runtime::{
    Backend, ElementType, IntoTyped, Purpose, RawArray, RawView, RawViewMut, widen,
};
use warpmath_simt::Executor;

use crate::Operand;
use crate::blocked::{ONE, ZERO};
use crate::cpu::{multiply_square, multiply_tiny};
use crate::engine::{
    ANY, Call, Engine, Gemm, GemmTask, Input, Lone, Matrix, batch_of, common_batch,
};
use crate::plan::cpu::tuning::{MAX_SQUARE_ORDER, MAX_TINY_SIDE};
use crate::plan::tuning::{LONE_SIDE, TINY_SIDE};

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
        widen(alpha),
        widen(beta),
        &Input::of(a),
        &Input::of(b),
        &RawViewMut::of(&mut c.as_view_mut()),
    )
}

/// [`gemm`] in `f32` on a GPU's tensor cores, which split each entry into three narrower parts.
///
/// Its error is that of `gemm` or less, but its last bits differ, and a lone term need not be
/// correctly rounded. It takes a workspace of up
/// to the size of its operands. Only large products on sm_90 are split, and any other is computed as
/// by `gemm`. So is one with an entry that is not finite, or is below 2⁻⁵² but not zero, or reaches 2⁶³.
pub fn gemm_split(
    dev: &impl Device,
    alpha: f32,
    a: &(impl Operand<Elem = f32> + ?Sized),
    b: &(impl Operand<Elem = f32> + ?Sized),
    beta: f32,
    c: &mut (impl AsViewMut<Elem = f32> + ?Sized),
) -> Result<()> {
    let (a, b, c) = (&Input::of(a), &Input::of(b), &mut c.as_view_mut());
    multiply_split(Backend::of(dev), [alpha, beta].map(widen), a, b, &RawViewMut::of(c))
}

fn multiply_split(
    backend: Backend,
    scalars: [Complex64; 2],
    a: &Input,
    b: &Input,
    c: &RawViewMut,
) -> Result<()> {
    let mut call = Call::new("gemm_split", backend);
    let product = checked_gemm(&mut call, scalars, a, b, c)?;
    call.run(|job| job.multiply_split(product))
}

/// The products `a b`, as a new array.
///
/// `a` is `[.., m, k]` and `b` is `[.., k, n]`, and their batches broadcast against each other. As in
/// NumPy, a factor with one axis is a row on the left and a column on the right, and the result lacks that side.
pub fn matmul<T: GemmInput<T>>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (backend, a, b) = (Backend::of(dev), &Input::of(a), &Input::of(b));
    if a.view.shape().len() == 1 || b.view.shape().len() == 1 {
        return product_with_vector(backend, a, b).map(RawArray::into_typed);
    }
    let mut c = backend.output("matmul", product_shape(backend, a, b)?)?;
    multiply("matmul", backend, ONE, ZERO, a, b, &RawViewMut::of(&mut c.as_view_mut()))?;
    Ok(c)
}

fn product_with_vector(backend: Backend, a: &Input, b: &Input) -> Result<RawArray> {
    let [row, column] = [a, b].map(|factor| <[usize; 1]>::try_from(factor.view.shape()).ok());
    let a = &Input { view: row.map_or(Ok(a.view), |[len]| a.view.reshape(&[1, len]))?, ..*a };
    let b = &Input { view: column.map_or(Ok(b.view), |[len]| b.view.reshape(&[len, 1]))?, ..*b };
    let mut shape = product_shape(backend, a, b)?;
    let mut c = RawArray::new("matmul", backend, a.view.element(), &shape, Purpose::Output)?;
    multiply("matmul", backend, ONE, ZERO, a, b, &c.view_mut())?;
    let sides = shape.split_off(shape.len() - 2);
    shape.extend(
        sides
            .into_iter()
            .zip([row, column])
            .filter(|(_, vector)| vector.is_none())
            .map(|(len, _)| len),
    );
    c.into_shape(&shape)
}

fn multiply(
    routine: &str,
    backend: Backend,
    alpha: Complex64,
    beta: Complex64,
    a: &Input,
    b: &Input,
    c: &RawViewMut,
) -> Result<()> {
    if let Some(order) = square_order(backend, &a.view, &b.view, c).filter(|_| alpha != ZERO) {
        macro_rules! multiply {
            ($real:ty) => {{
                let matrices = [a.view.origin(), b.view.origin(), c.origin()];
                let scalars = [alpha.re as $real, beta.re as $real];
                // SAFETY: the arguments are acquired, and are dense matrices of this order and type.
                return Ok(unsafe { multiply_square(scalars, order, matrices) }?);
            }};
        }
        match a.view.element() {
            ElementType::F32 => multiply!(f32),
            ElementType::F64 => multiply!(f64),
            _ => {}
        }
    }
    multiply_lone(routine, backend, [alpha, beta], a, b, c)
}

/// The order of three whole arrays on the CPU that each hold one tiny square matrix. It acquires them.
#[inline(always)]
fn square_order(backend: Backend, a: &RawView, b: &RawView, c: &RawViewMut) -> Option<usize> {
    let (shape, Backend::Cpu(_)) = (c.layout().shape(), backend) else { return None };
    let (&[rows, order] | &[1, rows, order]) = shape else { return None };
    let fits = |own: &RawView| own.is_whole_array() && own.layout().has_shape(shape);
    let is_square = rows == order && (2..=MAX_SQUARE_ORDER).contains(&order);
    (is_square && c.view().is_whole_array() && fits(a) && fits(b)).then_some(())?;
    backend.acquire_write("", "", c).ok()?;
    backend.acquire_read("", "", a).ok()?;
    backend.acquire_read("", "", b).ok().map(|()| order)
}

/// Takes the second route for one tiny product on the CPU, if it fits.
#[inline(never)]
fn multiply_lone(
    routine: &str,
    backend: Backend,
    [alpha, beta]: [Complex64; 2],
    a: &Input,
    b: &Input,
    c: &RawViewMut,
) -> Result<()> {
    if let Some((_, [a, b, c])) = lone_product(backend, alpha, MAX_TINY_SIDE, a, b, c)
        && c.strides().column == 1
        // SAFETY: the matrices are the borrowed arguments, and have the shapes of a tiny product.
        && let Some(outcome) = unsafe { multiply_tiny([alpha, beta], a, b, c) }
    {
        return Ok(outcome?);
    }
    multiply_small(routine, backend, [alpha, beta], a, b, c)
}

/// Takes one of the second routes for small products on the CPU, if any fits.
#[inline(never)]
fn multiply_small(
    routine: &str,
    backend: Backend,
    scalars: [Complex64; 2],
    a: &Input,
    b: &Input,
    c: &RawViewMut,
) -> Result<()> {
    if let Some((call, [a, b, c])) = lone_product(backend, scalars[0], LONE_SIDE, a, b, c) {
        // SAFETY: the matrices are the borrowed arguments, and have the shapes of a product.
        return call.executor().gemm(&unsafe { GemmTask::lone(scalars, a, b, c) });
    }
    if let Backend::Cpu(pool) = backend
        && let Some(task) = &tiny_product(scalars, a, b, c)
    {
        backend.acquire_write(routine, "c", c)?;
        backend.acquire_read(routine, "a", &a.view)?;
        backend.acquire_read(routine, "b", &b.view)?;
        return crate::cpu::gemm(&mut Executor::Parallel(pool), task);
    }
    multiply_any(Call::new(routine, backend), scalars, a, b, c)
}

#[inline(never)]
fn multiply_any<'a>(
    mut call: Call<'a>,
    scalars: [Complex64; 2],
    a: &'a Input,
    b: &'a Input,
    c: &'a RawViewMut,
) -> Result<()> {
    let product = checked_gemm(&mut call, scalars, a, b, c)?;
    call.run(|job| job.multiply(product))
}

/// Checks the arguments of one product.
pub(crate) fn checked_gemm<'a>(
    call: &mut Call<'a>,
    [alpha, beta]: [Complex64; 2],
    a: &'a Input,
    b: &'a Input,
    c: &'a RawViewMut,
) -> Result<Gemm> {
    let [m, n] = sides(call.routine, a, b)?;
    let c = call.output("c", c, &[m, n])?;
    let (a, b) = (call.input("a", a, &[m, ANY])?, call.input("b", b, &[ANY, n])?);
    Ok(Gemm::new(alpha, a, b, beta, c))
}

/// The rows and columns of the product, if the factors fit each other.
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

/// The matrices of one product on the CPU whose sides are from 2 to `most`, transposed if that puts
/// the rows of `c` along its memory.
#[inline(always)]
fn lone_product<'a>(
    backend: Backend<'a>,
    alpha: Complex64,
    most: usize,
    a: &Input,
    b: &Input,
    c: &RawViewMut,
) -> Option<(Lone<'a>, [Matrix; 3])> {
    let is_small = |side| (2..=most).contains(&side);
    let (call, c) =
        Lone::new(backend, c, 2).filter(|(_, c)| is_small(c.rows()) && is_small(c.columns()))?;
    let (a, b) = (call.input(a, 2)?, call.input(b, 2)?);
    let fits = a.rows() == c.rows() && b.columns() == c.columns() && a.columns() == b.rows();
    (fits && is_small(b.rows()) && alpha != ZERO).then(|| match c.strides().by_columns() {
        true => (call, [b.transposed(), a.transposed(), c.transposed()]),
        false => (call, [a, b, c]),
    })
}

/// A second route, for speed: whole arrays of small matrices with one batch, for which working out
/// the general form would take longer than a product.
#[inline(always)]
fn tiny_product(scalars: [Complex64; 2], a: &Input, b: &Input, c: &RawViewMut) -> Option<GemmTask> {
    let (a, b) = (&a.view, &b.view);
    let (batch, &[m, n]) = c.layout().shape().split_last_chunk()?;
    let k = *a.layout().shape().last()?;
    let fits = |factor: &RawView, sides: [usize; 2]| {
        let own = factor.layout().shape().split_last_chunk();
        factor.is_whole_array()
            && own.is_some_and(|(own, &last)| last == sides && own.iter().eq(batch))
    };
    let (len, is_tiny) = (batch.iter().product(), |side| (2..=TINY_SIDE).contains(&side));
    let is_plain = c.view().is_whole_array() && fits(a, [m, k]) && fits(b, [k, n]);
    if !(is_plain && is_tiny(m) && is_tiny(n) && is_tiny(k) && len > 0 && scalars[0] != ZERO) {
        return None;
    }
    // SAFETY: all three are whole arrays of `len` matrices of these sizes, and `c` is borrowed
    // mutably.
    Some(unsafe { GemmTask::of_whole_arrays(scalars, a, b, c.view(), [m, n, k], len) })
}
