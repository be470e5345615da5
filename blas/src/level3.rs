//! Level 3: symmetric and triangular matrices.

use warpmath_device::{AsViewMut, Complex64, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut, widen};

use crate::engine::{
    ANY, ApplyOperands, Call, Gemm, Input, Matrices, Step, Symmetry, Triangular, order,
};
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
    let (symmetry, scalars) = (Symmetry { triangle, hermitian: false }, [alpha, beta].map(widen));
    symmetric_product(
        Call::new("symm", Backend::of(dev)),
        Target::Matrix(side),
        symmetry,
        scalars,
        &Input::of(a),
        &Input::of(b),
        &RawViewMut::of(&mut c.as_view_mut()),
    )
}

/// The product of [`symm`] for a Hermitian `a`, whose diagonal is taken as real.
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
    let (symmetry, scalars) = (Symmetry { triangle, hermitian: true }, [alpha, beta].map(widen));
    symmetric_product(
        Call::new("hemm", Backend::of(dev)),
        Target::Matrix(side),
        symmetry,
        scalars,
        &Input::of(a),
        &Input::of(b),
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
    rank_k_update(
        Call::new("syrk", Backend::of(dev)),
        symmetry,
        [alpha, beta].map(widen),
        &Input::of(a),
        &RawViewMut::of(&mut c.as_view_mut()),
    )
}

/// One triangle of `c = alpha a aᴴ + beta c`, with the shapes of [`syrk`]. The diagonal of `c` is
/// taken as real, and left so.
pub fn herk<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    alpha: T::Real,
    a: &(impl Operand<Elem = T> + ?Sized),
    beta: T::Real,
    c: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let symmetry = Symmetry { triangle, hermitian: true };
    rank_k_update(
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
    let (target, form) = (Target::Matrix(side), Triangular::new(triangle, diagonal));
    apply_triangular(
        Call::new("trmm", Backend::of(dev)),
        target,
        (Step::Trmm, form),
        widen(alpha),
        &Input::of(a),
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}

/// `b = alpha a⁻¹ b`, or `alpha b a⁻¹` on the right side, with the shapes of [`trmm`].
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
    let (target, form) = (Target::Matrix(side), Triangular::new(triangle, diagonal));
    apply_triangular(
        Call::new("trsm", Backend::of(dev)),
        target,
        (Step::Trsm, form),
        widen(alpha),
        &Input::of(a),
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}

/// What a symmetric or triangular matrix is applied to: a vector in level 2, or a matrix in level
/// 3.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Vector,
    Matrix(Side),
}

impl Target {
    fn axes(self) -> usize {
        if self == Self::Vector { 1 } else { 2 }
    }

    fn named(self, vector: &'static str, matrix: &'static str) -> &'static str {
        if self == Self::Vector { vector } else { matrix }
    }

    fn is_right(self) -> bool {
        self == Self::Matrix(Side::Right)
    }

    /// Turns an operand so that the product has `a` on the left: `b a` is the transpose of `aᵀ bᵀ`.
    fn on_the_left(self, matrices: Matrices) -> Matrices {
        if self.is_right() { matrices.transposed() } else { matrices }
    }
}

/// Checks and runs `symv`, `hemv`, `symm` or `hemm`.
pub(crate) fn symmetric_product<'a>(
    mut call: Call<'a>,
    target: Target,
    Symmetry { triangle, hermitian }: Symmetry,
    scalars: [Complex64; 2],
    a: &'a Input,
    b: &'a Input,
    c: &'a RawViewMut,
) -> Result<()> {
    let c = call.output(target.named("y", "c"), c, &[ANY; 2][..target.axes()])?;
    let a = call.input("a", a, &[target.on_the_left(c).rows(); 2])?;
    let b = call.input(target.named("x", "b"), b, &c.shape()[..target.axes()])?;
    let lower = match (triangle, hermitian) {
        (Triangle::Lower, _) => a,
        (Triangle::Upper, false) => a.transposed(),
        (Triangle::Upper, true) => a.adjoint(),
    };
    // The transpose of a Hermitian matrix is its conjugate.
    let lower = if hermitian && target.is_right() { lower.conjugated() } else { lower };
    let [b, c] = [b, c].map(|matrices| target.on_the_left(matrices));
    call.run(|job| job.symm(hermitian, scalars, lower, b, c))
}

/// Checks and runs `trmv`, `trsv`, `trmm` or `trsm`.
pub(crate) fn apply_triangular<'a>(
    mut call: Call<'a>,
    target: Target,
    (step, form): (fn(Triangular) -> Step, Triangular),
    alpha: Complex64,
    a: &'a Input,
    b: &'a RawViewMut,
) -> Result<()> {
    let b = call.output(target.named("x", "b"), b, &[ANY; 2][..target.axes()])?;
    let b = target.on_the_left(b);
    let a = target.on_the_left(call.input("a", a, &[b.rows(); 2])?);
    let form = if target.is_right() { form.transposed() } else { form };
    call.run(|job| job.apply(&[step(form)], alpha, &ApplyOperands::plain(a), b))
}

fn rank_k_update<'a>(
    mut call: Call<'a>,
    symmetry: Symmetry,
    [alpha, beta]: [Complex64; 2],
    a: &'a Input,
    c: &'a RawViewMut,
) -> Result<()> {
    let n = order(call.routine, "c", c.view())?;
    let c = call.output("c", c, &[n, n])?;
    let a = call.input("a", a, &[n, ANY])?;
    let b = if symmetry.hermitian { a.adjoint() } else { a.transposed() };
    call.run(|job| job.multiply(Gemm { mask: Some(symmetry), ..Gemm::new(alpha, a, b, beta, c) }))
}
