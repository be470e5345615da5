//! Level 1: the routines that change vectors.

use warpmath_device::{AsView, AsViewMut, Complex64, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut, widen};

use crate::blocked::ZERO;
use crate::cpu::short;
use crate::engine::{ANY, Call, Engine, Input, Lone, Update, UpdateTask};
use crate::plan::cpu::tuning::MAX_SHORT_BYTES;

/// `y = alpha x + y`, for vectors `[.., n]`. With `alpha = 0`, `x` is not read.
pub fn axpy<T: Scalar>(
    dev: &impl Device,
    alpha: T,
    x: &(impl AsView<Elem = T> + ?Sized),
    y: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    add(Backend::of(dev), widen(alpha), &Input::of(x), &RawViewMut::of(&mut y.as_view_mut()))
}

/// `x = alpha x`, for vectors `[.., n]`. A NaN stays one even if `alpha` is 0.
pub fn scal<T: Scalar>(
    dev: &impl Device,
    alpha: T,
    x: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    scale(Backend::of(dev), widen(alpha), &RawViewMut::of(&mut x.as_view_mut()))
}

/// Exchanges the vectors `x` and `y`, which have one shape.
pub fn swap<T: Scalar>(
    dev: &impl Device,
    x: &mut (impl AsViewMut<Elem = T> + ?Sized),
    y: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    exchange(
        Call::new("swap", Backend::of(dev)),
        &RawViewMut::of(&mut x.as_view_mut()),
        &RawViewMut::of(&mut y.as_view_mut()),
    )
}

/// A plane rotation: `x` becomes `c x + s y`, and `y` becomes `c y - conj(s) x`.
pub fn rot<T: Scalar>(
    dev: &impl Device,
    x: &mut (impl AsViewMut<Elem = T> + ?Sized),
    y: &mut (impl AsViewMut<Elem = T> + ?Sized),
    c: T::Real,
    s: T,
) -> Result<()> {
    rotate(
        Call::new("rot", Backend::of(dev)),
        widen(c).re,
        widen(s),
        &RawViewMut::of(&mut x.as_view_mut()),
        &RawViewMut::of(&mut y.as_view_mut()),
    )
}

fn add<'a>(backend: Backend<'a>, alpha: Complex64, x: &'a Input, y: &'a RawViewMut) -> Result<()> {
    if let Some((call, y)) = Lone::new(backend, y, 1)
        && let Some(x) = call.input(x, 1).filter(|x| x.rows() == y.rows() && alpha != ZERO)
    {
        // SAFETY: the vectors are the borrowed arguments, and have one length.
        return unsafe {
            match y.bytes() <= MAX_SHORT_BYTES {
                true => Ok(short::axpy(alpha, x, y)?),
                false => call.executor().update(&UpdateTask::lone(Update::Axpy, alpha, Some(x), y)),
            }
        };
    }
    add_any(Call::new("axpy", backend), alpha, x, y)
}

#[inline(never)]
fn add_any<'a>(
    mut call: Call<'a>,
    alpha: Complex64,
    x: &'a Input,
    y: &'a RawViewMut,
) -> Result<()> {
    let y = call.output("y", y, &[ANY])?;
    let x = call.input("x", x, &[y.rows()])?;
    if alpha == ZERO {
        return Ok(());
    }
    call.run(|job| job.update(Update::Axpy, alpha, Some(x), y))
}

fn scale<'a>(backend: Backend<'a>, alpha: Complex64, x: &'a RawViewMut) -> Result<()> {
    if let Some((call, x)) = Lone::new(backend, x, 1) {
        // SAFETY: the vector is the borrowed argument.
        return call.executor().update(&unsafe { UpdateTask::lone(Update::Scale, alpha, None, x) });
    }
    let mut call = Call::new("scal", backend);
    let x = call.output("x", x, &[ANY])?;
    call.run(|job| job.update(Update::Scale, alpha, None, x))
}

fn exchange<'a>(mut call: Call<'a>, x: &'a RawViewMut, y: &'a RawViewMut) -> Result<()> {
    let x = call.output("x", x, &[ANY])?;
    let y = call.output("y", y, &[x.rows()])?;
    call.run(|job| job.update(Update::Swap, ZERO, Some(x), y))
}

fn rotate<'a>(
    mut call: Call<'a>,
    cosine: f64,
    sine: Complex64,
    x: &'a RawViewMut,
    y: &'a RawViewMut,
) -> Result<()> {
    let x = call.output("x", x, &[ANY])?;
    let y = call.output("y", y, &[x.rows()])?;
    call.run(|job| job.rotate(cosine, sine, x, y))
}
