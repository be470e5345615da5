//! Reads and writes NumPy's `.npy` files.
//!
//! ```
//! use warpmath::{AnyDevice, Device, npy};
//!
//! let (dev, folder) = (AnyDevice::auto()?, tempfile::tempdir()?);
//! npy::save(folder.path().join("eye.npy"), &dev.eye::<f32>([2, 2])?)?;
//! let read = npy::load::<f32>(&dev, folder.path().join("eye.npy"))?;
//! assert_eq!(read.to_string(), "[[1, 0],\n [0, 1]]");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use ndarray_npy::npy::header::{Header, Layout as Order};
use py_literal::Value;
use warpmath_runtime::file::{io_error, replace};
use warpmath_runtime::{ElementType, Layout, ensure, error, memory};

use crate::{Array, AsView, Device, Element, Result};

/// NumPy's own limit on the length of a header.
const MAX_HEADER_BYTES: usize = 10_000;
/// The header of a plain array has two opening brackets. Each one more can double the time to parse it.
const MAX_BRACKETS: usize = 4;
/// The elements are read in pieces that start at this size, so that memory follows what the file really has.
const FIRST_PIECE_BYTES: usize = 1 << 20;

/// NumPy's name of each type, without the byte order. Its `bool` reads as `u8`.
const CODES: [(&str, ElementType); 14] = {
    use ElementType::*;
    [
        ("i1", I8),
        ("u1", U8),
        ("b1", U8),
        ("i2", I16),
        ("u2", U16),
        ("i4", I32),
        ("u4", U32),
        ("i8", I64),
        ("u8", U64),
        ("f2", F16),
        ("f4", F32),
        ("f8", F64),
        ("c8", ComplexF32),
        ("c16", ComplexF64),
    ]
};
const NATIVE_ORDER: char = if cfg!(target_endian = "little") { '<' } else { '>' };

/// Reads the array in a file onto `dev`, whatever its memory order and its byte order.
///
/// A file of another type than `T` is an `InvalidArgument` that names its type. A damaged file is a `Parse` error.
pub fn load<T: Element>(dev: &impl Device, path: impl AsRef<Path>) -> Result<Array<T>> {
    let name = &format!("npy::load: {}", path.as_ref().display());
    let mut file = File::open(path).map_err(|cause| io_error(name, cause))?;
    let mut start = Vec::new();
    (&mut file)
        .take(MAX_HEADER_BYTES as u64)
        .read_to_end(&mut start)
        .map_err(|cause| io_error(name, cause))?;
    let mut rest = &start[..];
    let header = read_header(name, &mut rest)?;
    let is_swapped = is_swapped(name, &header.type_descriptor, ElementType::of::<T>())?;

    let count = Layout::contiguous(name, &header.shape)?.count();
    let mut values = read_values::<T>(name, count, rest.chain(file))?;
    if is_swapped {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        bytes.chunks_exact_mut(ElementType::of::<T>().real().size()).for_each(<[u8]>::reverse);
    }
    let mut axes = Vec::from_iter(0..header.shape.len());
    if header.layout.is_fortran() {
        axes.reverse();
    }
    let stored = Vec::from_iter(axes.iter().map(|&axis| header.shape[axis]));
    dev.upload(&values.as_view().reshape(stored)?.permute(&axes)?)
}

/// Writes `array` in row-major order. It waits for the work that writes the elements.
///
/// A file that is already at `path` is replaced only once the new one is whole. NumPy has no `bf16` and no
/// `Complex<f16>`, so those are an `InvalidArgument`.
pub fn save<T: Element>(
    path: impl AsRef<Path>,
    array: &(impl AsView<Elem = T> + ?Sized),
) -> Result<()> {
    let (name, element) =
        (&format!("npy::save: {}", path.as_ref().display()), ElementType::of::<T>());
    let Some((code, _)) = CODES.iter().find(|(_, own)| *own == element) else {
        return Err(error!(
            InvalidArgument,
            "{name}: `array` holds {element}; expected a type that NumPy has"
        ));
    };
    let (array, order) = (array.as_view(), if element.size() == 1 { '|' } else { NATIVE_ORDER });
    let (type_descriptor, values) = (Value::String(format!("{order}{code}")), array.to_vec()?);
    let header = Header { type_descriptor, layout: Order::Standard, shape: array.shape().to_vec() };
    let write = |file: &mut File| {
        file.write_all(&header.to_bytes().map_err(io::Error::other)?)?;
        file.write_all(bytemuck::cast_slice(&values))
    };
    replace(path.as_ref(), write).map_err(|cause| io_error(name, cause))
}

/// Reads the header from the `start` of a file, once it is known that parsing it is quick.
fn read_header(name: &str, start: &mut &[u8]) -> Result<Header> {
    ensure!(
        !start.starts_with(b"PK"),
        Parse,
        "{name}: it is a zip archive, as an .npz is; expected one of the .npy files in it"
    );
    let text = match **start {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ref rest @ ..] => {
            rest.get(..u16::from_le_bytes([a, b]).into())
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d, ref rest @ ..] => {
            rest.get(..u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => return Err(error!(Parse, "{name}: it does not start as an .npy file does")),
    };
    let text = text.ok_or_else(|| {
        error!(Parse, "{name}: the header is cut short, or has more than {MAX_HEADER_BYTES} bytes")
    })?;
    ensure!(
        text.iter().filter(|byte| b"([{".contains(byte)).count() <= MAX_BRACKETS,
        Parse,
        "{name}: the header has nested brackets; expected an array of plain numbers, without fields"
    );
    Header::from_reader(start).map_err(|cause| {
        // A syntax error goes on to quote the header.
        let cause = cause.to_string();
        error!(Parse, "{name}: the header is damaged: {}", cause.lines().next().unwrap_or_default())
    })
}

/// Checks that a file's type is `expected`, and tells whether its byte order is not this machine's.
fn is_swapped(name: &str, descriptor: &Value, expected: ElementType) -> Result<bool> {
    let text = descriptor.as_string().map_or("", String::as_str);
    let code = text.strip_prefix(['<', '>', '|', '=']).unwrap_or(text);
    let Some(&(_, element)) = CODES.iter().find(|(own, _)| *own == code) else {
        return Err(error!(
            Parse,
            "{name}: its type is {descriptor}; expected integers, floats or complex numbers of a size that arrays hold"
        ));
    };
    ensure!(
        element == expected,
        InvalidArgument,
        "{name}: it holds {element}; expected {expected}, the type that was asked for"
    );
    Ok(text.starts_with(['<', '>']) && !text.starts_with(NATIVE_ORDER))
}

fn read_values<T: Element>(name: &str, count: usize, mut reader: impl Read) -> Result<Vec<T>> {
    let mut values = Vec::new();
    while values.len() < count {
        let done = values.len();
        let more = done.max(FIRST_PIECE_BYTES / size_of::<T>()).min(count - done);
        memory::reserve_exact(name, &mut values, more)?;
        values.resize(done + more, T::default());
        reader.read_exact(bytemuck::cast_slice_mut(&mut values[done..])).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => error!(Parse, "{name}: the file is cut short; expected the {count} values that its header gives"),
            _ => io_error(&name, cause),
        })?;
    }
    Ok(values)
}
