//! What NVIDIA's libraries have in common.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use warpmath::{AnyDevice, Array, Device, Scalar};

use super::foreign::Library;
use super::letter;
use crate::Arena;
use crate::contest::address;

/// The library of that name from CUDA 13 or 12.
pub(super) fn open(name: &str) -> Result<Library> {
    Library::open(match name {
        "cublas" => &["libcublas.so.13", "libcublas.so.12"],
        "cufft" => &["libcufft.so.12", "libcufft.so.11"],
        "curand" => &["libcurand.so.10"],
        "cusolver" => &["libcusolver.so.12", "libcusolver.so.11"],
        "cusparse" => &["libcusparse.so.12"],
        _ => unreachable!("{name} is no peer"),
    })
}

/// The symbol of `routine` for `T`.
pub(super) fn symbol<T: Scalar>(library: &str, routine: &str) -> String {
    format!("{library}{}{routine}", letter::<T>().to_ascii_uppercase())
}

/// An `alpha` or a `beta`, aligned as a `cuDoubleComplex` must be.
#[repr(C, align(16))]
pub(super) struct Factor<T>(pub T);

/// The arrays of pointers that batched routines take. Each is made in the first call that needs it,
/// which is never timed.
pub(super) struct Pointers {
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
