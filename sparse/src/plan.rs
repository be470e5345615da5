//! The formats, as plain data on the host. Both backends use the same ones.

pub(crate) mod diagonals;
pub(crate) mod tiles;

#[cfg(test)]
pub(crate) fn pattern(
    shape: [usize; 2],
    places: impl IntoIterator<Item = (usize, usize)>,
) -> crate::csr::Pattern {
    crate::Csr::from_triplets(shape, places.into_iter().map(|(row, column)| (row, column, 1.0)))
        .unwrap()
        .pattern
}
