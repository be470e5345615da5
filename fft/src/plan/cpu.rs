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
        if let Ok(v) = std::env::var("RADICES") {
            let v: Vec<usize> = v.split(',').map(|x| x.parse().unwrap()).collect();
            return Self::Passes { first: v[0], merges: v[1..].to_vec() };
        } // TUNE
        // The first pass transposes a square of registers, which a shorter line does not fill.
        if len < (lanes * lanes / 2).max(16) {
            return Self::Short;
        }
        // Radix 8 is the widest whose split values nearly fit 16 registers. The first pass keeps
        // values interleaved, in half as many, so it takes the odd factor of two.
        let bits = len.ilog2();
        let first = match bits {
            4 => 4,
            _ if bits % 3 == 1 => 16,
            _ => 8,
        };
        let rest = (len / first).ilog2() as usize;
        let mut merges = vec![8; rest / 3];
        if rest % 3 == 2 {
            merges.push(4);
        }
        Self::Passes { first, merges }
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
