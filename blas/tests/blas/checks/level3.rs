//! Routines of structured matrices. The sizes are the order of that matrix and the other length.

use warpmath_blas::{self as blas, Side};

use super::level2::{mirrored_operand, triangular_operand};
use crate::harness::{
    BlasScalar, Number, Options, Trial, assert_entrywise, assert_only_written_in, passed,
    unread_if_zero,
};
use crate::reference::{Matrix, ONE, Symmetry, ZERO};

/// Puts what belongs to `a` on its side.
fn ordered<T>(side: Side, a: T, b: T) -> [T; 2] {
    if side == Side::Left { [a, b] } else { [b, a] }
}

pub fn symm<T: BlasScalar>(trial: &mut Trial) {
    mirrored_product::<T>(trial, Symmetry::Symmetric);
}

pub fn hemm<T: BlasScalar>(trial: &mut Trial) {
    mirrored_product::<T>(trial, Symmetry::Hermitian);
}

fn mirrored_product<T: BlasScalar>(trial: &mut Trial, symmetry: Symmetry) {
    let ([n, other, _], [alpha, beta]) = (trial.sizes, trial.scalars::<T>());
    let options @ Options { side, triangle, .. } = trial.options;
    let shape = ordered(side, n, other);
    let a = mirrored_operand(trial, symmetry, n, alpha);
    let b = trial.operand::<T>(options.b, shape, &unread_if_zero(alpha.widen()));
    let mut c = trial.updated(&shape, &unread_if_zero(beta.widen()));
    passed!(options.a, a => passed!(options.b, b => {
        let routine = if symmetry == Symmetry::Hermitian { blas::hemm } else { blas::symm };
        routine(trial.dev, side, triangle, alpha, a, b, beta, &mut c).unwrap();
    }));
    for (i, got) in c.after().iter().enumerate() {
        let a = symmetry.whole(triangle, &a[i]);
        assert_entrywise(
            T::EPS,
            got,
            &[(alpha.widen(), &ordered(side, &a, &b[i])), (beta.widen(), &[&c[i]])],
        );
    }
}

pub fn syrk<T: BlasScalar>(trial: &mut Trial) {
    let scalars = trial.scalars::<T>();
    rank_k_update(trial, Symmetry::Symmetric, scalars);
}

pub fn herk<T: BlasScalar>(trial: &mut Trial) {
    let scalars = trial.scalars::<f64>().map(T::real);
    rank_k_update(trial, Symmetry::Hermitian, scalars);
}

fn rank_k_update<T: BlasScalar>(trial: &mut Trial, symmetry: Symmetry, scalars: [T; 2]) {
    let ([n, k, _], Options { a: form, triangle, .. }) = (trial.sizes, trial.options);
    let ([alpha, beta], filler) = (scalars.map(T::widen), trial.filler);
    let a = trial.operand::<T>(form, [n, k], &unread_if_zero(alpha));
    let mut c = trial.updated::<T>(&[n, n], &|random, shape| {
        symmetry.half(triangle, filler, &unread_if_zero(beta)(random, shape))
    });
    let reals = [alpha, beta].map(<T::Real as Number>::narrow);
    passed!(form, a => match symmetry {
        Symmetry::Symmetric => blas::syrk(trial.dev, triangle, scalars[0], a, scalars[1], &mut c),
        Symmetry::Hermitian => blas::herk(trial.dev, triangle, reals[0], a, reals[1], &mut c),
    })
    .unwrap();
    for (i, got) in c.after().iter().enumerate() {
        assert_only_written_in(triangle, got, &c[i]);
        if symmetry == Symmetry::Hermitian {
            assert_real_diagonal(got);
        }
        let [got, old] = [got, &c[i]].map(|half| symmetry.whole(triangle, half));
        assert_entrywise(
            T::EPS,
            &got,
            &[(alpha, &[&a[i], &symmetry.mirror(&a[i])]), (beta, &[&old])],
        );
    }
}

pub(super) fn assert_real_diagonal(matrix: &Matrix) {
    assert!(matrix.diagonal().all(|z| z.im == 0.0), "the diagonal is not real");
}

pub fn trmm<T: BlasScalar>(trial: &mut Trial) {
    let ([n, other, _], [alpha, _]) = (trial.sizes, trial.scalars::<T>());
    let Options { a: form, side, triangle, diagonal, .. } = trial.options;
    let a = triangular_operand(trial, n, alpha);
    let mut b = trial.updated(&ordered(side, n, other), &unread_if_zero(alpha.widen()));
    passed!(form, a => blas::trmm(trial.dev, side, triangle, diagonal, alpha, a, &mut b)).unwrap();
    for (i, got) in b.after().iter().enumerate() {
        let a = a[i].triangular(triangle, diagonal);
        assert_entrywise(T::EPS, got, &[(alpha.widen(), &ordered(side, &a, &b[i]))]);
    }
}

pub fn trsm<T: BlasScalar>(trial: &mut Trial) {
    let ([n, other, _], [alpha, _]) = (trial.sizes, trial.scalars::<T>());
    let Options { a: form, side, triangle, diagonal, .. } = trial.options;
    let a = triangular_operand(trial, n, alpha);
    let mut b = trial.updated(&ordered(side, n, other), &unread_if_zero(alpha.widen()));
    passed!(form, a => blas::trsm(trial.dev, side, triangle, diagonal, alpha, a, &mut b)).unwrap();
    for (i, got) in b.after().iter().enumerate() {
        if alpha.is_zero() {
            assert!(got.entries.iter().all(|&z| z == ZERO), "a zero alpha must give zeros");
        } else {
            let a = a[i].triangular(triangle, diagonal);
            assert_entrywise(
                T::EPS,
                &b[i].scaled(alpha.widen()),
                &[(ONE, &ordered(side, &a, got))],
            );
        }
    }
}
