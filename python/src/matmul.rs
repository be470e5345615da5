//! The matrix product, straight into the caller's array.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmath::blas::gemm;
use warpmath::ndarray::{NewAxis, SliceInfoElem};
use warpmath::{Complex32, Complex64, View, ViewMut, bf16, f16};
use warpmath_runtime::ElementType::{Bf16, ComplexF32, ComplexF64, F16, F32, F64};
use warpmath_runtime::{IntoTyped, broadcasts_to, common_shape, narrow, typed};

use crate::call::{Call, apart_from};
use crate::context::Context;
use crate::elements::for_element;

#[pyfunction]
pub fn matmul<'py>(
    context: &Context,
    x1: &Bound<'py, PyAny>,
    x2: &Bound<'py, PyAny>,
    out: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut call = Call::new(x1.py(), "matmul", context);
    let a = call.input("x1", x1, &[F32, F64, ComplexF32, ComplexF64, F16, Bf16])?;
    let b = call.input("x2", x2, &[a.element()])?;
    let shape = product_shape(a.shape(), b.shape()).ok_or_else(|| {
        PyValueError::new_err(format!(
            "matmul: the factors have shapes {:?} and {:?}; expected [.., m, k] and [.., k, n], or vectors of k",
            a.shape(),
            b.shape()
        ))
    })?;
    let (result, mut c) = call.result(out, &shape, a.element())?;
    let (is_row, is_column) = (a.shape().len() == 1, b.shape().len() == 1);
    // Selects all of `rank` axes, with a new one before the last `after`.
    let with_axis = |rank: usize, after: usize| {
        let mut all = vec![SliceInfoElem::from(..); rank];
        all.insert(rank - after, NewAxis.into());
        all
    };
    let overlaps = [&a, &b].map(|factor| factor.may_overlap(&c));
    call.run(|dev| {
        let mut c = c.view_mut();
        for (_, after) in [(is_column, 0), (is_row, 1)].into_iter().filter(|own| own.0) {
            let axes = with_axis(c.shape().len(), after);
            c = c.into_sliced(&axes)?;
        }
        apart_from(dev, &a, overlaps[0], |a| {
            apart_from(dev, &b, overlaps[1], |b| {
                let a = &if is_row { a.slice(&with_axis(1, 1))? } else { *a };
                let b = &if is_column { b.slice(&with_axis(1, 0))? } else { *b };
                for_element!(
                    c.element(),
                    [F32: f32, F64: f64, ComplexF32: Complex32, ComplexF64: Complex64, F16: f16, Bf16: bf16],
                    T => {
                        let (a, b, mut c): (View<T>, View<T>, ViewMut<T>) = (typed(a), typed(b), c.into_typed());
                        gemm(dev, narrow(Complex64::ONE), &a, &b, narrow(Complex64::ZERO), &mut c)
                    }
                )
            })
        })
    })?;
    Ok(result)
}

/// As in NumPy, a vector is a row on the left and a column on the right, and the result lacks that side.
fn product_shape(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let ((batch_a, sides_a), (batch_b, sides_b)) =
        (a.split_at(a.len().saturating_sub(2)), b.split_at(b.len().saturating_sub(2)));
    let ((inner_a, rows), (inner_b, columns)) = (sides_a.split_last()?, sides_b.split_first()?);
    let mut shape = common_shape([batch_a, batch_b]);
    let fits =
        inner_a == inner_b && broadcasts_to(batch_a, &shape) && broadcasts_to(batch_b, &shape);
    shape.extend(rows.iter().chain(columns));
    fits.then_some(shape)
}
