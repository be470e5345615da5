//! Formats, schedules and factors, as plain data on the host. Both backends use the same ones.

mod analysis;
pub(crate) mod decoded;
pub(crate) mod diagonals;
mod format;
pub(crate) mod incomplete;
pub(crate) mod levels;
pub(crate) mod popular;
pub(crate) mod slices;
pub(crate) mod tiles;

use std::sync::{Mutex, PoisonError};

use warpmath_device::Result;
use warpmath_simt::{Crew, Processor};

pub(crate) use analysis::{Choices, analyse};
pub(crate) use format::{Format, Parts};

/// The rows for which the analysis makes one choice.
pub(crate) const WINDOW_ROWS: usize = 256;

/// Shares out the `items`, each of which takes `work` about so many `cycles`.
fn for_each<T: Send>(
    processor: &Processor,
    items: impl IntoIterator<Item = T>,
    cycles: usize,
    work: impl Fn(&mut T) + Sync,
) -> Result<()> {
    let items = Vec::from_iter(items.into_iter().map(Mutex::new));
    Ok(Crew::Team(processor).share(items.len(), cycles, &|_, numbers| {
        for item in &items[numbers] {
            work(&mut item.lock().unwrap_or_else(PoisonError::into_inner));
        }
        Ok(())
    })?)
}

#[cfg(test)]
pub(crate) fn pattern(
    shape: [usize; 2],
    places: impl IntoIterator<Item = (usize, usize)>,
) -> crate::csr::Pattern {
    crate::Csr::from_triplets(shape, places.into_iter().map(|(row, column)| (row, column, 1.0)))
        .unwrap()
        .pattern
}
