//! Checks the dense arguments of a routine, and packs those that have gaps.

use warpmath_device::Result;
use warpmath_runtime::{Backend, Purpose, RawArray, RawView, RawViewMut, ensure};

/// A routine that reads one dense array and writes another, for a matrix of `shape`.
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    pub routine: &'static str,
    /// The names of the input and the output, for error messages.
    pub names: [&'static str; 2],
    pub shape: [usize; 2],
    pub reads_output: bool,
}

impl Signature {
    /// Checks that the arrays have the `expected` shapes and acquires them on `backend`. Then it
    /// calls `run` with them, or with contiguous copies.
    #[inline]
    pub fn call<R>(
        self,
        backend: Backend,
        (input, output): (&RawView, &mut RawViewMut),
        expected: [&[usize]; 2],
        run: impl FnOnce(&RawView, &mut RawViewMut) -> Result<R>,
    ) -> Result<R> {
        let Self { routine, names, shape: [rows, columns], reads_output } = self;
        for (side, shape) in [input.shape(), output.shape()].into_iter().enumerate() {
            ensure!(
                shape == expected[side],
                Shape,
                "{routine}: `{}` has shape {shape:?}; expected {:?}, for a {rows} x {columns} matrix",
                names[side],
                expected[side]
            );
        }
        backend.acquire_read(routine, names[0], input)?;
        backend.acquire_write(routine, names[1], output)?;

        let (packed, view);
        let input = if input.layout().is_contiguous() {
            input
        } else {
            packed = RawArray::copy_of(routine, backend, input, Purpose::Workspace)?;
            view = packed.view();
            &view
        };
        if output.layout().is_contiguous() {
            return run(input, output);
        }
        let mut packed =
            RawArray::new(routine, backend, output.element(), expected[1], Purpose::Workspace)?;
        if reads_output {
            backend.copy(routine, output.view(), &mut packed.view_mut())?;
        }
        let result = run(input, &mut packed.view_mut())?;
        backend.copy(routine, &packed.view(), output).map(|()| result)
    }
}

/// The order of a matrix, or an error if it is not square.
pub fn square(routine: &str, argument: &str, shape: [usize; 2]) -> Result<usize> {
    ensure!(
        shape[0] == shape[1],
        Shape,
        "{routine}: {argument} has shape {shape:?}; expected a square one"
    );
    Ok(shape[0])
}
