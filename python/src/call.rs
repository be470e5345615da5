//! One call from Python: it borrows the arrays, allocates the results, and runs the work.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dlpark::python::ImportedDlpack;
use numpy::PyArrayDyn;
use numpy::ndarray::ArrayViewD;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use warpmath::{AnyDevice, Array, AsView, Element, Result};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView};

use crate::context::Context;
use crate::error::{exception, of_panic};
use crate::operand::{Argument, Description, Operand, Output};
use crate::{elements, in_flight};

/// The calls in flight may keep arrays of this share of a GPU's memory.
const KEPT_MEMORY_DIVISOR: usize = 16;

pub struct Call<'a, 'py> {
    py: Python<'py>,
    routine: &'static str,
    context: &'a Context,
    device: &'a AnyDevice,
    /// What keeps the operands' memory, and how much that is.
    arrays: Vec<Py<PyAny>>,
    tensors: Vec<ImportedDlpack>,
    bytes: usize,
}

/// The owner of the memory of a NumPy array that we have made.
#[pyclass(frozen, module = "warpmath._core")]
struct Storage {
    _array: Box<dyn Send + Sync>,
}

impl<'a, 'py> Call<'a, 'py> {
    pub fn new(py: Python<'py>, routine: &'static str, context: &'a Context) -> Self {
        let (arrays, tensors) = (Vec::new(), Vec::new());
        Self { py, routine, context, device: &context.device, arrays, tensors, bytes: 0 }
    }

    /// Moves the call to the `device` that a sparse operator was built on. It must have no operands yet.
    pub fn on(self, device: &'a AnyDevice) -> PyResult<Self> {
        if !Backend::of(device).same_processor(Backend::of(self.device)) {
            let message = "the arrays are on another device than the matrix; expected one device";
            return Err(PyValueError::new_err(format!("{}: {message}", self.routine)));
        }
        Ok(Self { device, ..self })
    }

    /// Borrows an array of one of these `types`. Only one that is not aligned is copied.
    pub fn input(
        &mut self,
        name: &'static str,
        array: &Bound<'py, PyAny>,
        types: &[ElementType],
    ) -> PyResult<Operand> {
        let argument = Argument(self.routine, name);
        let (description, tensor) = Description::of(argument, array)?;
        if description.is_aligned() {
            return self.borrow(argument, array, description, tensor, types);
        }
        let copy = array.call_method0("copy")?;
        let (description, tensor) = Description::of(argument, &copy)?;
        self.borrow(argument, &copy, description, tensor, types)
    }

    pub fn output(
        &mut self,
        name: &'static str,
        array: &Bound<'py, PyAny>,
        types: &[ElementType],
    ) -> PyResult<Output> {
        let argument = Argument(self.routine, name);
        let (description, tensor) = Description::of(argument, array)?;
        if !description.is_writable || description.may_repeat_elements() {
            let fault =
                if description.is_writable { "has elements that overlap" } else { "is read-only" };
            return Err(PyValueError::new_err(format!(
                "{argument} {fault}; expected a writable array"
            )));
        }
        let operand = self.borrow(argument, array, description, tensor, types)?;
        // SAFETY: both were checked above.
        Ok(unsafe { Output::new(operand) })
    }

    fn borrow(
        &mut self,
        argument: Argument,
        array: &Bound<'py, PyAny>,
        description: Description,
        tensor: Option<ImportedDlpack>,
        types: &[ElementType],
    ) -> PyResult<Operand> {
        if !description.is_aligned() {
            return Err(PyValueError::new_err(format!(
                "{argument} is not aligned; expected a copy"
            )));
        }
        self.bytes += description.extent().len();
        self.arrays.push(array.clone().unbind());
        self.tensors.extend(tensor);
        // SAFETY: the call keeps the array, and `run` does until a GPU's work has ended.
        let operand = unsafe { Operand::new(argument, Backend::of(self.device), description) }?;
        if !types.contains(&operand.element()) {
            let expected =
                Vec::from_iter(types.iter().map(|&own| elements::name(own))).join(" or ");
            let own = elements::name(operand.element());
            return Err(PyTypeError::new_err(format!(
                "{argument} has the type {own}; expected {expected}"
            )));
        }
        Ok(operand)
    }

    /// The caller's `out`, or else a new array of the caller's library.
    pub fn result(
        &mut self,
        out: Option<Bound<'py, PyAny>>,
        shape: &[usize],
        element: ElementType,
    ) -> PyResult<(Bound<'py, PyAny>, Output)> {
        static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let array = match out {
            Some(out) => out,
            None => {
                let shape = PyTuple::new(self.py, shape)?;
                match &self.context.empty {
                    Some(empty) => empty.bind(self.py).call1((shape, elements::name(element)))?,
                    None => {
                        let dtype = elements::numpy_type(self.py, element)?;
                        EMPTY.import(self.py, "numpy", "empty")?.call1((shape, dtype))?
                    }
                }
            }
        };
        let output = self.output("out", &array, &[element])?;
        if output.shape() != shape {
            let (routine, own) = (self.routine, output.shape());
            return Err(PyValueError::new_err(format!(
                "{routine}: `out` has shape {own:?}; expected {shape:?}"
            )));
        }
        Ok((array, output))
    }

    /// Makes an array of the caller's library from one of ours. NumPy takes over its memory.
    pub fn deliver<T: Element + numpy::Element>(
        &mut self,
        array: Array<T>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if self.context.empty.is_some() {
            let (routine, (result, mut to)) =
                (self.routine, self.result(None, array.shape(), ElementType::of::<T>())?);
            self.run(|dev| {
                Backend::of(dev).copy(routine, RawView::of(&array.as_view()), &mut to.view_mut())
            })?;
            return Ok(result);
        }
        let (shape, first) =
            (numpy::IxDyn(array.shape()), array.host().map_err(exception)?.as_ptr());
        let owner = Bound::new(self.py, Storage { _array: Box::new(array) })?.into_any();
        // SAFETY: the owner keeps these elements where they are, and never uses them.
        Ok(unsafe {
            PyArrayDyn::borrow_from_array(&ArrayViewD::from_shape_ptr(shape, first), owner)
        }
        .into_any())
    }

    /// Runs `work` without the GIL. On a GPU it follows what the caller's stream has queued, and precedes
    /// what that queues next.
    pub fn run<R: Send>(
        &mut self,
        work: impl FnOnce(&AnyDevice) -> Result<R> + Send,
    ) -> PyResult<R> {
        let (device, callers) = (self.device, self.context.callers_stream);
        let guarded = || catch_unwind(AssertUnwindSafe(|| work(device)));
        let outcome = match Backend::of(device) {
            Backend::Cpu(_) => self.py.detach(guarded),
            Backend::Cuda(stream) => {
                // SAFETY: the caller's stream is the current one of its library on this GPU.
                let fenced = || unsafe {
                    stream.follow_raw(callers)?;
                    // A failure may have queued a part of the work too.
                    let (outcome, end) = (guarded(), stream.record()?);
                    end.precede_raw(callers).map(|()| (outcome, end))
                };
                let (outcome, end) = self.py.detach(fenced).map_err(exception)?;
                let _arrays = self.arrays.iter().map(|array| array.clone_ref(self.py)).collect();
                let max_bytes = stream.properties().memory_bytes / KEPT_MEMORY_DIVISOR;
                in_flight::keep(
                    self.py,
                    in_flight::Work { end, bytes: self.bytes, _arrays },
                    max_bytes,
                );
                outcome
            }
        };
        outcome.map_err(|payload| of_panic(self.routine, payload))?.map_err(exception)
    }
}

/// Gives `work` the elements of `input`, or a copy of them if an output may share their memory.
pub fn apart_from<R>(
    dev: &AnyDevice,
    input: &Operand,
    may_overlap: bool,
    work: impl FnOnce(&RawView) -> Result<R>,
) -> Result<R> {
    if !may_overlap {
        return work(&input.view());
    }
    work(&RawArray::copy_of("copy", Backend::of(dev), &input.view(), Purpose::Workspace)?.view())
}
