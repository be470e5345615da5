//! An argument on a device, and its values on the host.

use std::ops::Index;

use warpmath_blas::device::ndarray::ArrayD;
use warpmath_blas::device::{AnyDevice, Array, AsView, AsViewMut, Complex64, View, ViewMut};
use warpmath_test_support::{Layout, Placed};

use super::Number;
use crate::reference::Matrix;

/// Indexing gives a problem's matrix as it was before the call.
pub struct Argument<T> {
    placed: Placed<T>,
    core_axes: usize,
    /// Rounded to `T`.
    pub(super) before: Vec<Matrix>,
}

impl<T: Number> Argument<T> {
    pub(super) fn new(
        dev: &AnyDevice,
        layout: Layout,
        batch: &[usize],
        core: &[usize],
        matrices: &[Matrix],
        filler: Complex64,
    ) -> Self {
        let mut entries = vec![];
        for matrix in matrices {
            entries.extend(matrix.entries.iter().map(|&entry| T::narrow(entry)));
        }
        let values = ArrayD::from_shape_vec([batch, core].concat(), entries).unwrap();
        let placed = Placed::laid_out(dev, layout, &values, T::narrow(filler));
        Self { placed, core_axes: core.len(), before: split(&values, core.len()) }
    }

    /// The matrices as they are now. Panics if a gap has been written.
    pub fn after(&self) -> Vec<Matrix> {
        split(&self.placed.read(), self.core_axes)
    }

    /// The matrices of an array that a routine returned, which must have the same shape as `self`.
    pub fn like(&self, result: &Array<T>) -> Vec<Matrix> {
        assert_eq!(result.shape(), self.as_view().shape(), "the shape of the result");
        split(&result.to_ndarray().unwrap(), self.core_axes)
    }
}

fn split<T: Number>(values: &ArrayD<T>, core_axes: usize) -> Vec<Matrix> {
    let (batch, core) = values.shape().split_at(values.ndim() - core_axes);
    let ([rows, columns], entries) = (Matrix::shape_for(core), values.as_slice().unwrap());
    let matrix = |number: usize| {
        let entries = &entries[number * rows * columns..][..rows * columns];
        Matrix { rows, columns, entries: entries.iter().map(|entry| entry.widen()).collect() }
    };
    (0..batch.iter().product()).map(matrix).collect()
}

impl<T> Index<usize> for Argument<T> {
    type Output = Matrix;

    fn index(&self, problem: usize) -> &Matrix {
        &self.before[problem]
    }
}

impl<T: Number> AsView for Argument<T> {
    type Elem = T;

    fn as_view(&self) -> View<'_, T> {
        self.placed.as_view()
    }
}

impl<T: Number> AsViewMut for Argument<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.placed.as_view_mut()
    }
}

/// Evaluates `$call` with `$matrix` standing for a reference to itself in the given `Form`.
macro_rules! passed {
    ($form:expr, $matrix:ident => $call:expr) => {{
        let view = warpmath_blas::device::AsView::as_view(&$matrix);
        let view =
            if $form == $crate::harness::Form::Transposed { view.matrix_transpose() } else { view };
        if $form == $crate::harness::Form::Adjoint {
            let $matrix = &warpmath_blas::adjoint(&view);
            $call
        } else {
            let $matrix = &view;
            $call
        }
    }};
}
pub(crate) use passed;
