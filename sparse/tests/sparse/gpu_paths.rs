//! One small case for each kernel: what the emulator can afford. Most are in `f64`, so that they
//! share their kernels.

use warpmath_sparse::device::{Complex32, Result};
use warpmath_test_support::Layout::{Offset, RowMajor, Stepped};
use warpmath_test_support::devices;

use crate::harness::patterns::{CSR_ADAPTIVE, HYPERSPARSE, MIXTURE, POPULAR, Pattern, scatter};
use crate::harness::problem::Preconditioner::{Cholesky, Diagonal, Identity, Lu};
use crate::harness::problem::{METHODS, Problem};
use crate::harness::product::Form::{Adjoint, Block, Transposed, Vector};
use crate::harness::product::Storage::{Analysed, Half, Plain, Small, SmallHalf};
use crate::harness::product::Subject;
use crate::solvers::scales::{check_pivots, check_scales, extreme_scales};
use crate::solvers::singular::{check_least_residual, check_noisy_pivot, graph};
use crate::solvers::stops::{
    check_late_nan, check_not_finite, check_same_without_callback, check_stop_at,
};
use crate::spmv::check_poison;
use crate::triangular::{Kind, check_solve, levels};
use crate::values::check_new_values;

/// Short rows and one long one, with a transposed copy that is small too.
fn small() -> Pattern {
    Pattern::new("small", [300, 400], &[CSR_ADAPTIVE], |random, row| {
        if row == 100 { (0..400).collect() } else { scatter(random, 0..9, 0..400) }
    })
}

#[test]
fn products_take_each_format() -> Result<()> {
    for dev in &devices() {
        let mixture = Subject::<f64>::new(dev, &MIXTURE, Analysed)?;
        mixture.check(Vector.call())?;
        mixture.check(Block(3).update([Offset; 2]))?;
        check_poison::<f64>(dev, &MIXTURE, Analysed, Vector)?;
        Subject::<f64>::new(dev, &MIXTURE, Plain)?.check(Vector.update([Offset, Stepped]))?;
        Subject::<f64>::new(dev, &POPULAR, Analysed)?.check(Vector.call())?;
        Subject::<f64>::new(dev, &HYPERSPARSE, Analysed)?.check(Transposed.update([Offset; 2]))?;
    }
    Ok(())
}

#[test]
fn a_small_matrix_takes_bands_row_blocks_and_long_rows_at_once() -> Result<()> {
    let pattern = Pattern::new("small mixture", [1100, 5000], &[], |random, row| match row {
        ..512 => vec![row, row + 1, row + 9],
        600 | 601 => (row % 2..4500).collect(),
        700..720 => scatter(random, 20..300, 0..5000),
        _ => scatter(random, 0..5, 0..5000),
    });
    for dev in &devices() {
        let subject = Subject::<f64>::new(dev, &pattern, Small)?;
        subject.check(Vector.call())?;
        subject.check(Vector.update([Offset; 2]))?;
        subject.check(Block(3).update([Offset; 2]))?;
        subject.check(Block(10).update([RowMajor; 2]))?;
        check_poison::<f64>(dev, &pattern, Small, Vector)?;
        check_poison::<f64>(dev, &pattern, Small, Block(8))?;
        check_new_values::<f64>(dev, &small(), Small)?;
        Subject::<Complex32>::new(dev, &pattern, SmallHalf)?
            .check(Adjoint.update([RowMajor; 2]))?;
    }
    Ok(())
}

#[test]
fn values_are_replaced_narrowed_and_conjugated() -> Result<()> {
    for dev in &devices() {
        check_new_values::<f64>(dev, &small(), Analysed)?;
        Subject::<Complex32>::new(dev, &small(), Half)?.check(Adjoint.update([RowMajor; 2]))?;
    }
    Ok(())
}

#[test]
fn triangles_take_wide_and_narrow_levels() -> Result<()> {
    for dev in &devices() {
        check_solve::<f64>(dev, &levels(3000), Kind { upper: true, unit: false }, [Offset; 2])?;
    }
    Ok(())
}

#[test]
fn each_solver_converges_and_stops() -> Result<()> {
    for dev in &devices() {
        for (method, preconditioner) in
            METHODS.into_iter().zip([Cholesky, Lu, Diagonal, Diagonal, Lu])
        {
            let problem = Problem { preconditioner, ..Problem::suiting::<f64>(method, 40) };
            problem.solve(dev, &mut method.solver::<f64>());
            check_same_without_callback(dev, &problem, &mut method.solver::<f64>())?;
            check_stop_at::<f64>(dev, method, 3)?;
            check_late_nan(dev, method)?;
        }
        check_not_finite::<f64>(dev, METHODS[0])?;
    }
    Ok(())
}

#[test]
fn each_vector_kernel_and_pivot_takes_any_scale() -> Result<()> {
    for dev in &devices() {
        let pairs = METHODS.into_iter().zip([Diagonal, Identity, Diagonal]);
        for pair in pairs.chain([(METHODS[0], Identity)]) {
            check_scales::<f64>(dev, pair, &extreme_scales::<f64>()[..2])?;
        }
        check_pivots::<f64>(dev)?;
        check_least_residual::<f64>(dev, [1, 3])?;
        check_noisy_pivot::<f64>(dev, graph(3, [(0, 1, 7.0), (1, 2, 8.0)]), 0);
    }
    Ok(())
}
