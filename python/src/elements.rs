//! The element types, as NumPy and DLPack know them.

use dlpark::ffi::{DLDataType, DLDataTypeCode as Code};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpmath_runtime::ElementType::{self, *};
use warpmath_runtime::for_scalar;

/// Each type's name in the array libraries, its kind in NumPy, and its code in DLPack.
const TYPES: [(ElementType, &str, u8, Code); 14] = [
    (F64, "float64", b'f', Code::FLOAT),
    (ComplexF64, "complex128", b'c', Code::COMPLEX),
    (F32, "float32", b'f', Code::FLOAT),
    (ComplexF32, "complex64", b'c', Code::COMPLEX),
    (F16, "float16", b'f', Code::FLOAT),
    (Bf16, "bfloat16", 0, Code::BFLOAT),
    (I64, "int64", b'i', Code::INT),
    (I32, "int32", b'i', Code::INT),
    (I16, "int16", b'i', Code::INT),
    (I8, "int8", b'i', Code::INT),
    (U64, "uint64", b'u', Code::UINT),
    (U32, "uint32", b'u', Code::UINT),
    (U16, "uint16", b'u', Code::UINT),
    (U8, "uint8", b'u', Code::UINT),
];

pub const SCALARS: &[ElementType] = &[F32, F64, ComplexF32, ComplexF64];

pub fn name(element: ElementType) -> &'static str {
    TYPES.iter().find(|own| own.0 == element).map_or(element.name(), |own| own.1)
}

pub fn named(name: &str) -> PyResult<ElementType> {
    let found = TYPES.iter().find(|own| own.1 == name).map(|own| own.0);
    found.ok_or_else(|| PyTypeError::new_err(format!("warpmath has no type {name}")))
}

pub fn numpy_type(py: Python, element: ElementType) -> PyResult<Bound<PyArrayDescr>> {
    // These need no parsing of a name.
    match SCALARS.contains(&element) {
        true => Ok(for_scalar!(element, S => numpy::dtype::<S>(py))),
        false => PyArrayDescr::new(py, name(element)),
    }
}

pub fn of_numpy(dtype: &Bound<PyArrayDescr>) -> Option<ElementType> {
    let (kind, size) = (dtype.kind(), dtype.itemsize());
    let found = TYPES.iter().find(|own| own.2 == kind && own.0.size() == size)?;
    (dtype.is_native_byteorder() != Some(false)).then_some(found.0)
}

pub fn of_dlpack(dtype: DLDataType) -> Option<ElementType> {
    let is_it =
        |element: ElementType, code| dtype == DLDataType::scalar(code, 8 * element.size() as u8);
    TYPES.iter().find(|own| is_it(own.0, own.3)).map(|own| own.0)
}

/// Evaluates `$body` with the Rust type `$T` of an element, which must be in the list.
macro_rules! for_element {
    ($element:expr, [$($variant:ident: $type:ty),*], $T:ident => $body:expr) => {
        match $element {
            $(warpmath_runtime::ElementType::$variant => {
                type $T = $type;
                $body
            })*
            other => unreachable!("{other} was not checked"),
        }
    };
}
pub(crate) use for_element;
