//! Systems of full rank whose norm or condition makes rounding look worse than it is.

use warpmath_sparse::device::{AnyDevice, Complex64, Result, Scalar};

use crate::harness::entries::Entries;
use crate::harness::problem::Method::{Cg, Gmres};
use crate::harness::problem::Problem;
use crate::harness::{Values, each_type, is_single, rounded};

fn with_b<T: Scalar>(a: Entries, b: impl Fn(usize) -> f64) -> Problem {
    let problem = Problem::of(a.map(|_, _, value| rounded::<T>(value)), rounded::<T>);
    let b = Values::from_shape_fn(problem.b.shape(), |at| rounded::<T>(b(at[0]).into()));
    Problem { b, ..problem }
}

fn check_graded<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    let [tiny, huge, large] = if is_single::<T>() { [1e-7, 1e6, 1e5] } else { [1e-16, 1e15, 1e14] };
    let grid = Entries::stencil(10, 4.0, 0.25);
    let penalised = grid.map(|i, j, value| if i == j && i < 10 { huge.into() } else { value });
    let list = [&grid.list[..], &[(100, 100, huge.into())]].concat();
    let weight = |i: usize| [large, 1.0][i % 2];
    for problem in [
        with_b::<T>(Entries::diagonal([1.0, tiny].map(Complex64::from)), |_| 1.0),
        with_b::<T>(penalised, |i| f64::from(i >= 10)),
        with_b::<T>(Entries { shape: [101; 2], list }, |_| 1.0),
        with_b::<T>(grid.map(|_, j, value| value * weight(j)), |_| 1.0),
        with_b::<T>(grid.map(|i, _, value| value * weight(i)), weight),
    ] {
        problem.solve(dev, &mut Gmres(30).solver::<T>());
    }
    Ok(())
}

#[test]
fn gmres_solves_badly_scaled_systems_without_a_preconditioner() {
    each_type!(check_graded::<T>);
}

/// Rounding `x` in its last digit would leave a residual far above the tolerance.
#[test]
fn an_exact_solution_of_an_ill_conditioned_system_is_a_success() {
    each_type!(|dev| {
        let n = 512;
        let beside = (1..n).flat_map(|i| [(i, i - 1), (i - 1, i)]);
        let mut a = Entries::diagonal(vec![2.0.into(); n]);
        a.list.extend(beside.map(|(i, j)| (i, j, -Complex64::ONE)));
        let start =
            Values::from_shape_fn(vec![n], |at| (((at[0] + 1) * (n - at[0])) as f64).into());
        let problem = Problem { start, ..with_b::<T>(a, |_| 2.0) };
        let solved = problem.solve(dev, &mut Cg.solver::<T>().tolerance(0.0));
        assert_eq!(solved, (0, problem.start));
        Ok(())
    });
}
