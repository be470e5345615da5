//! How the CPU splits a transform.

/// The way to transform lines of one length with warps of one width.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Recipe {
    /// One line in each lane, and one butterfly for the whole of it.
    Short,
    /// One line across the lanes, decimated in time.
    Passes {
        /// The radix of the pass that reads the input. A multiple of the lanes.
        first: usize,
        /// The radices of the passes that merge its results.
        merges: Vec<usize>,
    },
}

impl Recipe {
    /// `len` is a power of two.
    pub fn new(len: usize, lanes: usize) -> Self {
        // The first pass transposes a square of registers, which a shorter line does not fill.
        if len < (lanes * lanes / 2).max(16) {
            return Self::Short;
        }
        // Radix 8 is the widest whose values nearly fit 16 registers. Radix 4 comes last, where
        // the inputs of a butterfly are furthest apart and compete for the same sets of the cache.
        let bits = len.ilog2() as usize;
        let fours = [0, 2, 1][bits % 3];
        let mut radices =
            std::iter::repeat_n(8, (bits - 2 * fours) / 3).chain(std::iter::repeat_n(4, fours));
        Self::Passes {
            first: radices.next().expect("there are two passes or more"),
            merges: radices.collect(),
        }
    }
}

/// Where in the line the first pass puts its transform number `index`: the digits of `index` in
/// the radices of the merges, reversed.
pub(crate) fn digit_reversed(mut index: usize, mut len: usize, merges: &[usize]) -> usize {
    let mut position = 0;
    for radix in merges.iter().rev() {
        len /= radix;
        position += index % radix * len;
        index /= radix;
    }
    position
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::MAX_LEN;

    #[test]
    fn every_length_is_covered_by_passes_that_fill_the_lanes() {
        for lanes in [2, 4, 8] {
            for len in (0..=MAX_LEN.ilog2()).map(|bits| 1 << bits) {
                match Recipe::new(len, lanes) {
                    Recipe::Short => assert!(len <= 16),
                    Recipe::Passes { first, merges } => {
                        assert_eq!(first * merges.iter().product::<usize>(), len);
                        assert!(
                            first % lanes == 0 && len / first >= lanes / 2 && !merges.is_empty()
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn the_last_merge_owns_the_lowest_digit() {
        let positions: Vec<_> = (0..6).map(|index| digit_reversed(index, 60, &[2, 3])).collect();
        assert_eq!(positions, [0, 20, 40, 10, 30, 50]);
    }
}
