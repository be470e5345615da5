//! Level 2: a matrix and vectors. Each is its routine of level 3, with a single column.

use warpmath_device::{AsView, AsViewMut, Complex64, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut, widen};

use crate::blocked::{ONE, ZERO};
use crate::cpu::short;
use crate::engine::{
    ANY, Call, Engine, Input, Lone, Matrix, ReduceTask, Step, Symmetry, Triangular,
};
use crate::level3::{Target, apply_triangular, symmetric_product};
use crate::plan::cpu::tuning::CPU_LIMITS;
use crate::plan::tuning::SMALL_GEMV_SIDE;
use crate::{Diagonal, Operand, Triangle};

/// `y = alpha a x + beta y`, for `a` of `[.., m, n]`, `x` of `[.., n]` and `y` of `[.., m]`.
pub fn gemv<T: Scalar>(
    dev: &impl Device,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    x: &(impl AsView<Elem = T> + ?Sized),
    beta: T,
    y: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    times_vector(
        Backend::of(dev),
        widen(alpha),
        widen(beta),
        &Input::of(a),
        &Input::of(x),
        &RawViewMut::of(&mut y.as_view_mut()),
    )
}

/// `a = alpha x yᵀ + a`, for `x` of `[.., m]`, `y` of `[.., n]` and `a` of `[.., m, n]`.
pub fn ger<T: Scalar>(
    dev: &impl Device,
    alpha: T,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
    a: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    outer(
        Call::new("ger", Backend::of(dev)),
        widen(alpha),
        &Input::of(x),
        &Input::of(y),
        &RawViewMut::of(&mut a.as_view_mut()),
    )
}

/// `a = alpha x yᴴ + a`, with the shapes of [`ger`].
pub fn gerc<T: Scalar>(
    dev: &impl Device,
    alpha: T,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &(impl AsView<Elem = T> + ?Sized),
    a: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    outer(
        Call::new("gerc", Backend::of(dev)),
        widen(alpha),
        &Input::of(x),
        &Input::conjugate_of(y),
        &RawViewMut::of(&mut a.as_view_mut()),
    )
}

/// `y = alpha a x + beta y`, given one triangle of a symmetric `a`. The shapes are those of
/// [`gemv`].
pub fn symv<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    x: &(impl AsView<Elem = T> + ?Sized),
    beta: T,
    y: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let (symmetry, scalars) = (Symmetry { triangle, hermitian: false }, [alpha, beta].map(widen));
    symmetric_product(
        Call::new("symv", Backend::of(dev)),
        Target::Vector,
        symmetry,
        scalars,
        &Input::of(a),
        &Input::of(x),
        &RawViewMut::of(&mut y.as_view_mut()),
    )
}

/// `y = alpha a x + beta y`, given one triangle of a Hermitian `a`, whose diagonal is taken as
/// real.
pub fn hemv<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    x: &(impl AsView<Elem = T> + ?Sized),
    beta: T,
    y: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let (symmetry, scalars) = (Symmetry { triangle, hermitian: true }, [alpha, beta].map(widen));
    symmetric_product(
        Call::new("hemv", Backend::of(dev)),
        Target::Vector,
        symmetry,
        scalars,
        &Input::of(a),
        &Input::of(x),
        &RawViewMut::of(&mut y.as_view_mut()),
    )
}

/// `x = a x`, for a triangular `a` of `[.., n, n]` and `x` of `[.., n]`.
pub fn trmv<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    diagonal: Diagonal,
    a: &(impl Operand<Elem = T> + ?Sized),
    x: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let form = Triangular::new(triangle, diagonal);
    apply_triangular(
        Call::new("trmv", Backend::of(dev)),
        Target::Vector,
        (Step::Trmm, form),
        ONE,
        &Input::of(a),
        &RawViewMut::of(&mut x.as_view_mut()),
    )
}

/// `x = a⁻¹ x`, for a triangular `a` of `[.., n, n]` and `x` of `[.., n]`.
///
/// A zero on the diagonal gives infinities or NaN, and no error.
pub fn trsv<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    diagonal: Diagonal,
    a: &(impl Operand<Elem = T> + ?Sized),
    x: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let form = Triangular::new(triangle, diagonal);
    apply_triangular(
        Call::new("trsv", Backend::of(dev)),
        Target::Vector,
        (Step::Trsm, form),
        ONE,
        &Input::of(a),
        &RawViewMut::of(&mut x.as_view_mut()),
    )
}

fn times_vector<'a>(
    backend: Backend<'a>,
    alpha: Complex64,
    beta: Complex64,
    a: &'a Input,
    x: &'a Input,
    y: &'a RawViewMut,
) -> Result<()> {
    if let Some((_, [a, x, y])) = lone_gemv(backend, alpha, a, x, y)
        // SAFETY: the matrices are the borrowed arguments, and have the shapes of a product.
        && let Some(outcome) = unsafe { short::gemv([alpha, beta], a, x, y) }
    {
        return Ok(outcome?);
    }
    times_any_vector(backend, [alpha, beta], a, x, y)
}

/// The operands of one product on the CPU.
#[inline(always)]
fn lone_gemv<'a>(
    backend: Backend<'a>,
    alpha: Complex64,
    a: &Input,
    x: &Input,
    y: &RawViewMut,
) -> Option<(Lone<'a>, [Matrix; 3])> {
    let (call, y) = Lone::new(backend, y, 1)?;
    let (a, x) = (call.input(a, 2)?, call.input(x, 1)?);
    (a.shape() == [y.rows(), x.rows()] && alpha != ZERO).then_some((call, [a, x, y]))
}

#[inline(never)]
fn times_any_vector<'a>(
    backend: Backend<'a>,
    [alpha, beta]: [Complex64; 2],
    a: &'a Input,
    x: &'a Input,
    y: &'a RawViewMut,
) -> Result<()> {
    if let Some((call, [a, x, y])) = lone_gemv(backend, alpha, a, x, y)
        && (x.rows() > CPU_LIMITS.short_sum || y.rows() <= SMALL_GEMV_SIDE)
    {
        // SAFETY: the matrices are the borrowed arguments, and have the shapes of a product.
        return call.executor().reduce(&unsafe { ReduceTask::lone_gemv([alpha, beta], a, x, y) });
    }
    let mut call = Call::new("gemv", backend);
    let y = call.output("y", y, &[ANY])?;
    let a = call.input("a", a, &[y.rows(), ANY])?;
    let x = call.input("x", x, &[a.columns()])?;
    call.run(|job| job.gemm(alpha, a, x, beta, y))
}

fn outer<'a>(
    mut call: Call<'a>,
    alpha: Complex64,
    x: &'a Input,
    y: &'a Input,
    a: &'a RawViewMut,
) -> Result<()> {
    let a = call.output("a", a, &[ANY, ANY])?;
    let x = call.input("x", x, &[a.rows()])?;
    let y = call.input("y", y, &[a.columns()])?;
    call.run(|job| job.gemm(alpha, x, y.transposed(), ONE, a))
}
