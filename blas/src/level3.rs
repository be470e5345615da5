//! Level 3: symmetric and triangular matrices.

use warpmath_device::{AsViewMut, Complex64, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut, widen};

use crate::blocked::Product;
use crate::call::{ANY, Call, order};
use crate::operand::Input;
use crate::plan::{Matrices, Step, Symmetry, Triangular};
use crate::{Diagonal, Operand, Side, Triangle};

/// `c = alpha a b + beta c`, or with `b a` on the right side, given one triangle of a symmetric
/// `a`. `b` and `c` are `[.., m, n]`.
#[expect(clippy::too_many_arguments, reason = "they are those of BLAS")]
pub fn symm<T: Scalar>(
    dev: &impl Device,
    side: Side,
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let (symmetry, factors) = (Symmetry { triangle, hermitian: false }, [alpha, beta].map(widen));
    mirrored(
        Call::new("symm", Backend::of(dev)),
        Columns::Matrix(side),
        symmetry,
        factors,
        [&Input::of(a), &Input::of(b)],
        &RawViewMut::of(&mut c.as_view_mut()),
    )
}

/// As [`symm`] for a Hermitian `a`, whose diagonal is taken as real.
#[expect(clippy::too_many_arguments, reason = "they are those of BLAS")]
pub fn hemm<T: Scalar>(
    dev: &impl Device,
    side: Side,
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let (symmetry, factors) = (Symmetry { triangle, hermitian: true }, [alpha, beta].map(widen));
    mirrored(
        Call::new("hemm", Backend::of(dev)),
        Columns::Matrix(side),
        symmetry,
        factors,
        [&Input::of(a), &Input::of(b)],
        &RawViewMut::of(&mut c.as_view_mut()),
    )
}

/// One triangle of `c = alpha a aᵀ + beta c`, for `a` of `[.., n, k]` and `c` of `[.., n, n]`.
pub fn syrk<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let symmetry = Symmetry { triangle, hermitian: false };
    gram(
        Call::new("syrk", Backend::of(dev)),
        symmetry,
        [alpha, beta].map(widen),
        &Input::of(a),
        &RawViewMut::of(&mut c.as_view_mut()),
    )
}

/// As [`syrk`] with `a aᴴ`. The diagonal of `c` is taken as real, and left so.
pub fn herk<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    alpha: T::Real,
    a: &(impl Operand<Elem = T> + ?Sized),
    beta: T::Real,
    c: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let symmetry = Symmetry { triangle, hermitian: true };
    gram(
        Call::new("herk", Backend::of(dev)),
        symmetry,
        [alpha, beta].map(widen),
        &Input::of(a),
        &RawViewMut::of(&mut c.as_view_mut()),
    )
}

/// `b = alpha a b`, or `alpha b a` on the right side, for a triangular `a` and `b` of `[.., m, n]`.
pub fn trmm<T: Scalar>(
    dev: &impl Device,
    side: Side,
    triangle: Triangle,
    diagonal: Diagonal,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let (columns, form) = (Columns::Matrix(side), Triangular::new(triangle, diagonal));
    triangular(
        Call::new("trmm", Backend::of(dev)),
        columns,
        (Step::Multiply, form),
        widen(alpha),
        &Input::of(a),
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}

/// As [`trmm`] with the inverse of `a`.
///
/// A zero on the diagonal gives infinities or NaN, and no error.
pub fn trsm<T: Scalar>(
    dev: &impl Device,
    side: Side,
    triangle: Triangle,
    diagonal: Diagonal,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let (columns, form) = (Columns::Matrix(side), Triangular::new(triangle, diagonal));
    triangular(
        Call::new("trsm", Backend::of(dev)),
        columns,
        (Step::Solve, form),
        widen(alpha),
        &Input::of(a),
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}

/// What a square matrix is applied to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Columns {
    Vector,
    Matrix(Side),
}

impl Columns {
    fn axes(self) -> usize {
        if self == Self::Vector { 1 } else { 2 }
    }

    fn named(self, vector: &'static str, matrix: &'static str) -> &'static str {
        if self == Self::Vector { vector } else { matrix }
    }

    fn is_right(self) -> bool {
        self == Self::Matrix(Side::Right)
    }

    /// `b a` is the transpose of `aᵀ bᵀ`.
    fn on_the_left(self, matrices: Matrices) -> Matrices {
        if self.is_right() { matrices.transposed() } else { matrices }
    }
}

pub(crate) fn mirrored<'a>(
    mut call: Call<'a>,
    columns: Columns,
    Symmetry { triangle, hermitian }: Symmetry,
    factors: [Complex64; 2],
    [a, b]: [&'a Input; 2],
    c: &'a RawViewMut,
) -> Result<()> {
    let c = call.output(columns.named("y", "c"), c, &[ANY; 2][..columns.axes()])?;
    let a = call.input("a", a, &[columns.on_the_left(c).rows(); 2])?;
    let b = call.input(columns.named("x", "b"), b, &c.shape[..columns.axes()])?;
    let lower = match (triangle, hermitian) {
        (Triangle::Lower, _) => a,
        (Triangle::Upper, false) => a.transposed(),
        (Triangle::Upper, true) => a.adjoint(),
    };
    // The transpose of a Hermitian matrix is its conjugate.
    let lower = if hermitian && columns.is_right() { lower.conjugated() } else { lower };
    let [b, c] = [b, c].map(|matrices| columns.on_the_left(matrices));
    call.run(|job| job.multiply_mirrored(hermitian, factors, [c, lower, b]))
}

pub(crate) fn triangular<'a>(
    mut call: Call<'a>,
    columns: Columns,
    (step, form): (fn(Triangular) -> Step, Triangular),
    alpha: Complex64,
    a: &'a Input,
    b: &'a RawViewMut,
) -> Result<()> {
    let b = call.output(columns.named("x", "b"), b, &[ANY; 2][..columns.axes()])?;
    let b = columns.on_the_left(b);
    let a = columns.on_the_left(call.input("a", a, &[b.rows(); 2])?);
    let form = if columns.is_right() { form.transposed() } else { form };
    call.run(|job| job.apply(&[step(form)], alpha, [b, a, a]))
}

fn gram<'a>(
    mut call: Call<'a>,
    symmetry: Symmetry,
    [alpha, beta]: [Complex64; 2],
    a: &'a Input,
    c: &'a RawViewMut,
) -> Result<()> {
    let n = order(call.routine, "c", c)?;
    let c = call.output("c", c, &[n, n])?;
    let a = call.input("a", a, &[n, ANY])?;
    let b = if symmetry.hermitian { a.adjoint() } else { a.transposed() };
    call.run(|job| {
        job.multiply(Product { mask: Some(symmetry), ..Product::new(alpha, a, b, beta, c) })
    })
}
