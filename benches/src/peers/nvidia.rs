//! NVIDIA's libraries, and what they have in common.

pub(crate) mod cublas;
pub(crate) mod cufft;
pub(crate) mod curand;
pub(crate) mod cusolver;
pub(crate) mod cusparse;
pub(crate) mod driver;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use warpmath::{AnyDevice, Array, Device, Scalar};

use super::foreign::Library;
use super::{Addresses, by_precision, is_complex, letter};
use crate::Arena;
use crate::contest::address;

/// The library of that name from CUDA 13 or 12.
pub(super) fn open(name: &str) -> Result<Library> {
    Library::open(match name {
        "cublas" => &["libcublas.so.13", "libcublas.so.12"],
        "cublasLt" => &["libcublasLt.so.13", "libcublasLt.so.12"],
        "cufft" => &["libcufft.so.12", "libcufft.so.11"],
        "curand" => &["libcurand.so.10"],
        "cusolver" => &["libcusolver.so.12", "libcusolver.so.11"],
        "cusparse" => &["libcusparse.so.12"],
        _ => unreachable!("{name} is no peer"),
    })
}

/// The symbol of `routine` for `T`.
fn symbol<T: Scalar>(library: &str, routine: &str) -> String {
    format!("{library}{}{routine}", letter::<T>().to_ascii_uppercase())
}

/// The `cudaDataType` of `T`.
fn data_type<T: Scalar>() -> i32 {
    let [real, complex] = by_precision::<T::Real, _>([0, 4], [1, 5]);
    if is_complex::<T>() { complex } else { real }
}

/// An `alpha` or a `beta`, aligned as a `cuDoubleComplex` must be.
#[repr(C, align(16))]
struct Factor<T>(T);

/// The arrays of pointers that batched routines take. Each is made in the first call that needs it,
/// which is never timed.
struct Pointers {
    dev: AnyDevice,
    batch: usize,
    item_bytes: usize,
    tables: HashMap<usize, Array<u64>>,
}

impl Pointers {
    /// Prepares for batches whose items have `entries` of `T`.
    pub fn new<T>(arena: &Arena, batch: usize, entries: usize) -> Self {
        let (dev, item_bytes) = (arena.device.clone(), entries * size_of::<T>());
        Self { dev, batch, item_bytes, tables: HashMap::new() }
    }

    /// The addresses of the pointers for both inputs and the output.
    pub fn to_operands([a, b, c]: &mut [Self; 3], on: Addresses) -> Result<[usize; 3]> {
        Ok([a.to(on.inputs[0])?, b.to(on.inputs[1])?, c.to(on.output)?])
    }

    /// The address of the pointers to the items of the batch at `origin`.
    pub fn to(&mut self, origin: usize) -> Result<usize> {
        Ok(address(match self.tables.entry(origin) {
            Entry::Occupied(table) => table.into_mut(),
            Entry::Vacant(place) => {
                let items = (0..self.batch).map(|index| (origin + index * self.item_bytes) as u64);
                place.insert(self.dev.upload(&items.collect::<Vec<_>>())?)
            }
        }))
    }
}
