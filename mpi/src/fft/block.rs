//! Boxes of indices into the whole array.

use std::array;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Block(pub [Range<usize>; 3]);

impl Block {
    pub fn shape(&self) -> [usize; 3] {
        self.0.each_ref().map(Range::len)
    }

    pub fn count(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn overlap(&self, other: &Self) -> Self {
        Self(array::from_fn(|axis| {
            let (own, other) = (&self.0[axis], &other.0[axis]);
            let start = own.start.max(other.start);
            start..own.end.min(other.end).max(start)
        }))
    }

    /// With its first two axes swapped.
    pub fn transposed(&self) -> Self {
        Self([1, 0, 2].map(|axis| self.0[axis].clone()))
    }

    /// Those of `planes` that it has, counted from its first.
    pub fn planes(&self, planes: &Range<usize>) -> Self {
        let [x, y, z] = self.0.clone();
        let at = |plane: usize| x.start + plane.min(x.len());
        Self([at(planes.start)..at(planes.end), y, z])
    }

    /// Its indices in an array that holds `whole`.
    pub fn within(&self, whole: &Self) -> [Range<usize>; 3] {
        array::from_fn(|axis| {
            let origin = whole.0[axis].start;
            self.0[axis].start - origin..self.0[axis].end - origin
        })
    }

    /// Cuts it into blocks of at most `limit` points, with lines as long as they can be.
    pub fn pieces(self, limit: usize) -> impl Iterator<Item = Self> {
        let shape = self.shape();
        let inner = [shape[1] * shape[2], shape[2], 1];
        let sides = inner.map(|inner| (limit / inner.max(1)).max(1));
        let counts: [usize; 3] = array::from_fn(|axis| shape[axis].div_ceil(sides[axis]));
        (0..counts.iter().product()).map(move |number: usize| {
            let line = number / counts[2];
            let index = [line / counts[1], line % counts[1], number % counts[2]];
            Self(array::from_fn(|axis| {
                let start = self.0[axis].start + index[axis] * sides[axis];
                start..self.0[axis].end.min(start + sides[axis])
            }))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_a_block_once_and_keep_to_the_limit() {
        let block = Block([2..7, 1..5, 3..9]);
        for limit in 1..130 {
            let pieces = Vec::from_iter(block.clone().pieces(limit));
            assert_eq!(pieces.iter().map(Block::count).sum::<usize>(), block.count());
            for (number, piece) in pieces.iter().enumerate() {
                assert!(piece.count() <= limit && piece.overlap(&block) == *piece);
                assert!(pieces[..number].iter().all(|other| other.overlap(piece).count() == 0));
            }
        }
        assert_eq!(Block([0..4, 3..3, 0..4]).pieces(8).count(), 0);
    }
}
