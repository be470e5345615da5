//! Reads and writes NIST's Matrix Market exchange format.

mod chunk;
mod header;
mod lines;
mod listing;
mod number;
mod read;
mod triangles;
mod tuning;
mod words;
mod write;

use std::any::Any;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use warpmath_device::{AsView, Error, Result, Scalar};
use warpmath_runtime::file::io_error;
use warpmath_runtime::{ElementType, ErrorExt, ensure, memory};

use crate::Csr;
use write::Contents;

impl<T: Scalar> Csr<T> {
    /// Reads a Matrix Market file, which may be compressed with gzip, on rayon's threads.
    ///
    /// Takes coordinate and array files of every field and symmetry. Symmetric storage is expanded,
    /// the entries of a pattern are 1, and each value is rounded once, to `T`. A complex file needs
    /// a complex `T`. An entry that a file with symmetry lists on both sides of the diagonal is
    /// read as listed, and the two must agree.
    ///
    /// A fault in the text is a [`Parse`](warpmath_device::ErrorKind::Parse) error that names the
    /// line and the cause. More than 2^28 rows, or a line of more than 1 MiB, is
    /// [`TooLarge`](warpmath_device::ErrorKind::TooLarge). Memory follows the entries really read,
    /// not those that the size line claims.
    pub fn read_matrix_market(path: impl AsRef<Path>) -> Result<Self> {
        let name = format!("read_matrix_market: {}", path.as_ref().display());
        let mut file = File::open(path).map_err(|cause| io_error(&name, cause))?;
        read::any(&name, &mut file, ElementType::of::<T>()).map(unboxed)
    }

    /// Like [`read_matrix_market`](Self::read_matrix_market). `reader` is read to its end, and
    /// needs no buffer.
    ///
    /// ```
    /// # use warpmath_sparse::Csr;
    /// let text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 0.5\n";
    /// let csr = Csr::<f64>::read_matrix_market_from(text.as_bytes())?;
    /// assert!(csr.triplets().eq([(0, 1, 0.5), (1, 0, 0.5)]));
    /// # Ok::<(), warpmath_sparse::device::Error>(())
    /// ```
    pub fn read_matrix_market_from(mut reader: impl Read) -> Result<Self> {
        read::any("read_matrix_market_from", &mut reader, ElementType::of::<T>()).map(unboxed)
    }

    /// Writes a general coordinate file, compressed with gzip if `path` ends in `.gz`.
    ///
    /// Read as `T`, it gives the same bits, except for a NaN's sign and payload. A file that is
    /// already at `path` is replaced only once the new one is whole.
    pub fn write_matrix_market(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        Contents::of(self).save(path).map_err(|cause| {
            io_error(&format_args!("write_matrix_market: {}", path.display()), cause)
        })
    }

    /// Like [`write_matrix_market`](Self::write_matrix_market), without compression. `writer` needs
    /// no buffer, and is flushed.
    pub fn write_matrix_market_to(&self, mut writer: impl Write) -> Result<()> {
        Contents::of(self)
            .write(&mut writer)
            .map_err(|cause| io_error(&"write_matrix_market_to", cause))
    }
}

/// Reads a Matrix Market file of one column or one row, as [`Csr::read_matrix_market`] reads any.
///
/// The entries that a coordinate file leaves out are zero.
pub fn read_matrix_market_vector<T: Scalar>(path: impl AsRef<Path>) -> Result<Vec<T>> {
    let name = format!("read_matrix_market_vector: {}", path.as_ref().display());
    let mut file = File::open(path).map_err(|cause| io_error(&name, cause))?;
    let csr: Csr<T> = unboxed(read::any(&name, &mut file, ElementType::of::<T>())?);
    let [rows, columns] = csr.shape();
    ensure!(
        rows == 1 || columns == 1,
        Shape,
        "{name}: the matrix is {rows} x {columns}; expected one column or one row"
    );
    let mut vector = memory::zeros(&name, rows * columns)?;
    csr.triplets().for_each(|(row, column, value)| vector[row + column] = value);
    Ok(vector)
}

/// Writes a vector as an array file of one column, by the rules of [`Csr::write_matrix_market`].
///
/// The vector may be on any device. One that has several axes is written in row-major order.
pub fn write_matrix_market_vector<T: Scalar>(
    path: impl AsRef<Path>,
    vector: &(impl AsView<Elem = T> + ?Sized),
) -> Result<()> {
    let (path, values) = (path.as_ref(), vector.as_view().to_vec()?);
    let name = format_args!("write_matrix_market_vector: {}", path.display());
    Contents::of_vector(&values).save(path).map_err(|cause| io_error(&name, cause))
}

fn unboxed<T: Scalar>(csr: Box<dyn Any>) -> Csr<T> {
    *csr.downcast().expect("it was read as this type")
}

/// An error in a line, counted from 1.
struct Fault {
    line: u64,
    cause: Error,
}

impl Fault {
    /// The error, with `name` and the line before its message. `name` is the routine, and the path
    /// if there is one.
    fn named(self, name: &str) -> Error {
        self.cause.context(format_args!("{name}, line {}: ", self.line))
    }
}
