//! Formats, schedules and factors, as plain data on the host. Both backends use the same ones.

mod analysis;
pub(crate) mod decoded;
pub(crate) mod diagonals;
mod format;
pub(crate) mod incomplete;
pub(crate) mod levels;
pub(crate) mod pivots;
pub(crate) mod popular;
pub(crate) mod slices;
pub(crate) mod tiles;
pub(crate) mod transpose;

pub(crate) use analysis::{Analysis, Choices};
pub(crate) use format::{Format, Parts};

/// The rows for which the analysis makes one choice.
pub(crate) const WINDOW_ROWS: usize = 256;

#[cfg(test)]
pub(crate) fn pattern(
    shape: [usize; 2],
    places: impl IntoIterator<Item = (usize, usize)>,
) -> crate::csr::Pattern {
    crate::Csr::from_triplets(shape, places.into_iter().map(|(row, column)| (row, column, 1.0)))
        .unwrap()
        .pattern
}
