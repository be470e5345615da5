//! The memory of a caller's array: a NumPy array's own, or any other's through DLPack.

use std::ffi::c_void;
use std::ops::Range;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::consumer::stream::no_sync;
use dlpark::python::{DlpackStream, ImportRequest, ImportedDlpack, StreamArg};
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use warpmath_runtime::cuda::RawForeign;
use warpmath_runtime::{Backend, ElementType, MAX_RANK, RawView, RawViewMut};

use crate::elements;
use crate::error::exception;

/// What an array says of itself.
pub struct Description {
    address: usize,
    element: ElementType,
    rank: usize,
    shape: [usize; MAX_RANK],
    /// In bytes.
    strides: [isize; MAX_RANK],
    /// The ordinal of its GPU.
    gpu: Option<usize>,
    pub is_writable: bool,
}

/// The names of a routine and of its argument, for messages.
#[derive(Clone, Copy)]
pub struct Argument(pub &'static str, pub &'static str);

impl std::fmt::Display for Argument {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: `{}`", self.0, self.1)
    }
}

/// Asks a producer not to order its work, since a call does that for all its arrays at once.
struct Unordered;

// SAFETY: it names no stream.
unsafe impl DlpackStream for Unordered {
    fn as_python_arg(&self, _: Python<'_>, _: DLDevice) -> PyResult<StreamArg> {
        Ok(no_sync())
    }

    unsafe fn wait_for_producer(&self, _: DLDevice, _: *mut c_void) -> PyResult<bool> {
        Ok(true)
    }
}

fn gpu_of(argument: Argument, device: DLDevice) -> PyResult<Option<usize>> {
    match device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(None),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Ok(Some(device.device_id as usize)),
        DLDeviceType(other) => Err(PyValueError::new_err(format!(
            "{argument} is on a device of DLPack's type {other}; expected the CPU or an NVIDIA GPU"
        ))),
    }
}

impl Description {
    /// The tensor that it may return keeps the memory, as does `array`.
    pub fn of(
        argument: Argument,
        array: &Bound<PyAny>,
    ) -> PyResult<(Self, Option<ImportedDlpack>)> {
        let unknown = || {
            let dtype = array.getattr("dtype").map_or("unknown".into(), |dtype| dtype.to_string());
            PyTypeError::new_err(format!(
                "{argument} has the type {dtype}; expected a native number"
            ))
        };
        if let Ok(array) = array.cast::<PyUntypedArray>() {
            // SAFETY: it is a live array.
            let fields = unsafe { &*_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
            let element = elements::of_numpy(&array.dtype()).ok_or_else(unknown)?;
            let axes = array.shape().iter().copied().zip(array.strides().iter().copied());
            let own = Self::new(argument, fields.data.expose_provenance(), element, axes)?;
            return Ok((
                Self { is_writable: fields.flags & NPY_ARRAY_WRITEABLE != 0, ..own },
                None,
            ));
        }
        if !array.hasattr(pyo3::intern!(array.py(), "__dlpack_device__"))? {
            let kind = array.get_type().name()?;
            return Err(PyTypeError::new_err(format!("{argument} is a {kind}; expected an array")));
        }
        let request = ImportRequest::new(array.as_borrowed())?;
        let gpu = gpu_of(argument, request.device()?)?;
        let imported = request.import(gpu.map(|_| &Unordered as _), None)?;
        let invalid = |cause| PyBufferError::new_err(format!("{argument} is not valid: {cause}"));
        let tensor = imported.validate().map_err(invalid)?;
        let element = elements::of_dlpack(tensor.dtype()).ok_or_else(unknown)?;
        let strides = tensor.strides_or_compact().map_err(invalid)?;
        // The product also mends a negative stride that the producer has divided without its sign.
        let in_bytes = |stride: i64| (stride as isize).wrapping_mul(element.size() as isize);
        let axes = tensor
            .shape()
            .iter()
            .zip(&*strides)
            .map(|(&len, &stride)| (len as usize, in_bytes(stride)));
        let address = tensor.data_ptr().expose_provenance() + tensor.byte_offset() as usize;
        let is_writable =
            !imported.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED);
        let own = Self { gpu, is_writable, ..Self::new(argument, address, element, axes)? };
        Ok((own, Some(imported)))
    }

    fn new(
        argument: Argument,
        address: usize,
        element: ElementType,
        axes: impl ExactSizeIterator<Item = (usize, isize)>,
    ) -> PyResult<Self> {
        let (rank, mut shape, mut strides) = (axes.len(), [1; MAX_RANK], [0; MAX_RANK]);
        if rank > MAX_RANK {
            let message = format!("{argument} has {rank} axes; expected at most {MAX_RANK}");
            return Err(PyValueError::new_err(message));
        }
        for (axis, (len, stride)) in axes.enumerate() {
            // The stride of an axis without a second element is arbitrary.
            (shape[axis], strides[axis]) = (len, if len > 1 { stride } else { 0 });
        }
        // So is the address of an empty array, which may be null.
        let address = if shape.contains(&0) { 2 * element.size() } else { address };
        Ok(Self { address, element, rank, shape, strides, gpu: None, is_writable: false })
    }

    /// False for a field of a packed record, say.
    pub fn is_aligned(&self) -> bool {
        let mask = self.element.size() - 1;
        self.address.is_multiple_of(self.element.real().size())
            && self.strides.iter().all(|&stride| stride as usize & mask == 0)
    }

    /// True unless each axis steps over all that the axes with smaller strides span.
    pub fn may_repeat_elements(&self) -> bool {
        let mut axes: [_; MAX_RANK] =
            std::array::from_fn(|axis| (self.strides[axis].unsigned_abs(), self.shape[axis]));
        axes[..self.rank].sort_unstable();
        let mut span = self.element.size();
        let overlaps = |&(stride, len): &(usize, usize)| {
            let overlaps = len > 1 && stride < span;
            span += stride * (len - 1);
            overlaps
        };
        !self.shape.contains(&0) && axes[..self.rank].iter().any(overlaps)
    }

    /// The addresses from its first byte to its last.
    pub fn extent(&self) -> Range<usize> {
        let (mut start, mut end) = (self.address, self.address + self.element.size());
        for (&len, &stride) in self.shape[..self.rank].iter().zip(&self.strides) {
            let Some(steps) = len.checked_sub(1) else { return 0..0 };
            match stride < 0 {
                true => start -= steps * stride.unsigned_abs(),
                false => end += steps * stride.unsigned_abs(),
            }
        }
        start..end
    }
}

/// An array's elements, while a call keeps the array.
pub struct Operand {
    description: Description,
    elements: Elements,
}

enum Elements {
    Host(RawView<'static>),
    Gpu(RawForeign),
}

impl Operand {
    /// # Safety
    /// The described memory must be aligned, and stay allocated until all work on the operand has ended.
    pub unsafe fn new(
        argument: Argument,
        backend: Backend,
        description: Description,
    ) -> PyResult<Self> {
        let Description { address, element, rank, gpu, .. } = description;
        let strides = description.strides.map(|stride| stride >> element.size().ilog2());
        let (shape, strides) = (&description.shape[..rank], &strides[..rank]);
        let elements = match (backend, gpu) {
            (Backend::Cpu(_), None) => {
                let origin = std::ptr::with_exposed_provenance(address);
                // SAFETY: the caller vouches for the memory.
                Elements::Host(unsafe { RawView::of_host_memory(origin, element, shape, strides) })
            }
            (Backend::Cuda(stream), Some(ordinal)) if stream.ordinal() == ordinal => {
                // SAFETY: the caller vouches for the memory, which is on this GPU.
                let lent =
                    unsafe { RawForeign::lent(stream, address as u64, element, shape, strides) };
                Elements::Gpu(lent.map_err(exception)?)
            }
            _ => {
                let name =
                    |gpu: Option<usize>| gpu.map_or("the CPU".into(), |gpu| format!("GPU {gpu}"));
                let expected =
                    if let Backend::Cuda(stream) = backend { Some(stream.ordinal()) } else { None };
                let message =
                    format!("{argument} is on {}; expected it on {}", name(gpu), name(expected));
                return Err(PyValueError::new_err(message));
            }
        };
        Ok(Self { description, elements })
    }

    pub fn element(&self) -> ElementType {
        self.description.element
    }

    pub fn shape(&self) -> &[usize] {
        &self.description.shape[..self.description.rank]
    }

    pub fn view(&self) -> RawView<'_> {
        match &self.elements {
            Elements::Host(view) => *view,
            Elements::Gpu(foreign) => foreign.view(),
        }
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|operand| operand.description.extent());
        own.start < other.end && other.start < own.end
    }

    /// True if both have the same elements in the same order.
    pub fn is(&self, other: &Self) -> bool {
        let key = |own: &Description| (own.address, own.element, own.rank, own.shape, own.strides);
        key(&self.description) == key(&other.description)
    }
}

/// An operand that may be written, and has no element twice.
pub struct Output(Operand);

impl Output {
    /// # Safety
    /// The elements must be writable and distinct.
    pub unsafe fn new(operand: Operand) -> Self {
        Self(operand)
    }

    pub fn view_mut(&mut self) -> RawViewMut<'_> {
        // SAFETY: the caller of `new` vouches for the elements. As in NumPy, other threads are the
        // program's to keep away.
        unsafe { RawViewMut::new(self.0.view()) }
    }
}

impl std::ops::Deref for Output {
    type Target = Operand;

    fn deref(&self) -> &Operand {
        &self.0
    }
}
