//! A second route through the checks of a call, for a batch of one on the CPU. Working out the
//! general form would take longer than a small problem does.
//!
//! It refuses whatever is wrong or unusual, and leaves the error to [`Call`](super::Call).

use warpmath_device::Element;
use warpmath_runtime::{Backend, ElementType, RawView, RawViewMut};
use warpmath_simt::{Executor, Global, ThreadPool};

use super::{Input, Matrix, Strides};

/// The arguments of a call whose batch has only axes of length 1.
///
/// Each matrix that it returns lies in its argument, and may be used while that is borrowed.
#[derive(Clone, Copy)]
pub(crate) struct Lone<'a> {
    pool: &'a ThreadPool,
    /// The number of axes in the batch.
    rank: usize,
}

impl<'a> Lone<'a> {
    /// A call whose first output is `view`, of which the last `axes` are no part of the batch.
    #[inline(always)]
    pub fn new(backend: Backend<'a>, view: &RawViewMut, axes: usize) -> Option<(Self, Matrix)> {
        let Backend::Cpu(pool) = backend else { return None };
        let lone = Self { pool, rank: view.layout().rank().checked_sub(axes)? };
        Some((lone, lone.output(view, axes)?))
    }

    /// A call with no batch, whose output is `value`.
    #[inline(always)]
    pub fn of_value<T: Element>(backend: Backend<'a>, value: &mut T) -> Option<(Self, Matrix)> {
        let Backend::Cpu(pool) = backend else { return None };
        let (origin, strides) = (Global::new((&raw mut *value).cast()), Strides::row_major(1));
        // SAFETY: the one entry is `value`.
        let matrix = unsafe { Matrix::new(origin, ElementType::of::<T>(), [1, 1], strides, ()) };
        Some((Self { pool, rank: 0 }, matrix))
    }

    #[inline(always)]
    pub fn executor(self) -> Executor<'a> {
        Executor::Parallel(self.pool)
    }

    #[inline(always)]
    pub fn output(self, view: &RawViewMut, axes: usize) -> Option<Matrix> {
        let matrix =
            only_matrix(view.view(), axes).filter(|_| view.layout().rank() == self.rank + axes)?;
        Backend::Cpu(self.pool).acquire_write("", "", view).ok().map(|()| matrix)
    }

    #[inline(always)]
    pub fn input(self, Input { view, is_adjoint }: &Input, axes: usize) -> Option<Matrix> {
        let matrix =
            only_matrix(view, axes).filter(|_| view.layout().rank() <= self.rank + axes)?;
        let matrix = if *is_adjoint { matrix.conjugated() } else { matrix };
        Backend::Cpu(self.pool).acquire_read("", "", view).ok().map(|()| matrix)
    }
}

/// The last `axes` of a view as a matrix that is not empty, if all its other axes have length 1.
#[inline(always)]
fn only_matrix(view: &RawView, axes: usize) -> Option<Matrix> {
    let (shape, strides) = (view.layout().shape(), view.layout().strides());
    let rank = shape.len().checked_sub(axes)?;
    let along =
        |axis| if axis < axes { (shape[rank + axis], strides[rank + axis]) } else { (1, 1) };
    let ((rows, row), (columns, column)) = (along(0), along(1));
    if rows == 0 || columns == 0 || shape[..rank].iter().any(|&len| len != 1) {
        return None;
    }
    // SAFETY: these are the view's own lengths and strides.
    let matrix = unsafe {
        Matrix::new(view.origin(), view.element(), [rows, columns], Strides { row, column }, ())
    };
    Some(matrix.first())
}
