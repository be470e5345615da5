//! The routines that return their results. The first operand has the whole batch.

use warpmath_blas as blas;
use warpmath_test_support::Random;

use super::lu::assert_determinant;
use super::qr::assert_least_squares;
use crate::harness::{
    Argument, BlasScalar, Form, Trial, assert_entrywise, assert_normwise, assert_same_bits,
    general, passed, swaps, well_conditioned,
};
use crate::reference::{Matrix, ONE};

/// `a` as it is stored, and its matrices as they are passed.
fn whole_operand<T: BlasScalar>(
    trial: &mut Trial,
    [m, n]: [usize; 2],
    draw: fn(&mut Random, [usize; 2]) -> Matrix,
) -> (Argument<T>, Vec<Matrix>) {
    let (shape, turn): (_, fn(&Matrix) -> Matrix) = match trial.options.a {
        Form::Plain => ([m, n], Matrix::clone),
        Form::Transposed => ([n, m], Matrix::transpose),
        Form::Adjoint => ([n, m], Matrix::adjoint),
    };
    let stored = trial.updated(&shape, &draw);
    let matrices = (0..trial.count()).map(|i| turn(&stored[i])).collect();
    (stored, matrices)
}

fn assert_untouched<T: BlasScalar>(a: &Argument<T>) {
    a.after().iter().enumerate().for_each(|(i, after)| assert_same_bits("the input", after, &a[i]));
}

/// Well conditioned, but only pivoting finds the large entries.
fn shuffled(random: &mut Random, shape: [usize; 2]) -> Matrix {
    well_conditioned(random, shape).swapped(&swaps(random, shape).indices())
}

pub fn matmul<T: BlasScalar>(trial: &mut Trial) {
    let ([m, n, k], options) = (trial.sizes, trial.options);
    let ((a, matrices), b) = (
        whole_operand::<T>(trial, [m, k], general),
        trial.operand::<T>(options.b, [k, n], &general),
    );
    let c =
        passed!(options.a, a => passed!(options.b, b => blas::matmul(trial.dev, a, b))).unwrap();
    for (i, got) in trial.output(&[m, n]).like(&c).iter().enumerate() {
        assert_entrywise(T::EPS, got, &[(ONE, &[&matrices[i], &b[i]])]);
    }
}

/// The sizes are the order and the number of right-hand sides.
pub fn solve<T: BlasScalar>(trial: &mut Trial) {
    let [n, nrhs, _] = trial.sizes;
    let ((a, matrices), b) =
        (whole_operand::<T>(trial, [n, n], general), trial.input(&[n, nrhs], &general));
    let x = passed!(trial.options.a, a => blas::solve(trial.dev, a, &b)).unwrap();
    assert_untouched(&a);
    for (i, x) in trial.output(&[n, nrhs]).like(&x).iter().enumerate() {
        assert_normwise(T::EPS, &b[i], &[(ONE, &[&matrices[i], x])]);
    }
}

pub fn inv<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let (a, matrices) = whole_operand::<T>(trial, [n, n], shuffled);
    let inverse = passed!(trial.options.a, a => blas::inv(trial.dev, a)).unwrap();
    assert_untouched(&a);
    for (matrix, inverse) in matrices.iter().zip(&a.like(&inverse)) {
        assert_normwise(T::EPS, &Matrix::identity([n, n]), &[(ONE, &[matrix, inverse])]);
    }
}

/// Both `det` and `slogdet`.
pub fn det<T: BlasScalar>(trial: &mut Trial) {
    // The reference is cubic.
    let n = trial.sizes[0].min(130);
    let (a, matrices) = whole_operand::<T>(trial, [n, n], shuffled);
    let det = passed!(trial.options.a, a => blas::det(trial.dev, a)).unwrap();
    let (sign, log) = passed!(trial.options.a, a => blas::slogdet(trial.dev, a)).unwrap();
    assert_untouched(&a);
    let results =
        [trial.output(&[]).like(&det), trial.output(&[]).like(&sign), trial.output(&[]).like(&log)];
    for (i, (lu, pivots)) in matrices.iter().map(Matrix::lu).enumerate() {
        assert_determinant(
            T::EPS,
            n,
            results.each_ref().map(|all| all[i].scalar()),
            lu.determinant(&pivots),
        );
    }
}

/// The sizes are the rows, the columns and the number of right-hand sides.
pub fn lstsq<T: BlasScalar>(trial: &mut Trial) {
    let [m, n, nrhs] = trial.sizes;
    let ((a, matrices), b) =
        (whole_operand::<T>(trial, [m, n], shuffled), trial.input(&[m, nrhs], &general));
    let x = passed!(trial.options.a, a => blas::lstsq(trial.dev, a, &b)).unwrap();
    assert_untouched(&a);
    for (i, x) in trial.output(&[n, nrhs]).like(&x).iter().enumerate() {
        assert_least_squares(T::EPS, &matrices[i], x, &b[i]);
    }
}

/// The shortest solution of a wide system is the one in the span of the adjoint's columns.
pub fn least_norm<T: BlasScalar>(trial: &mut Trial) {
    let [m, n, nrhs] = trial.sizes;
    let (a, matrices) = whole_operand::<T>(trial, [m, n], shuffled);
    let weights = trial.input::<T>(&[m, nrhs], &general);
    let b = Vec::from_iter(
        matrices.iter().enumerate().map(|(i, a)| a.times(&a.adjoint().times(&weights[i]))),
    );
    let b = trial.given(&[m, nrhs], &b);
    let x = passed!(trial.options.a, a => blas::lstsq(trial.dev, a, &b)).unwrap();
    for (i, x) in trial.output(&[n, nrhs]).like(&x).iter().enumerate() {
        assert_normwise(T::EPS, x, &[(ONE, &[&matrices[i].adjoint(), &weights[i]])]);
    }
}
