//! Boxes of indices into the whole array.

use std::ops::Range;
use std::{array, mem};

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

    /// The block with its first two axes swapped.
    pub fn transposed(&self) -> Self {
        Self([1, 0, 2].map(|axis| self.0[axis].clone()))
    }

    /// The part of this block that lies in `window`, whose indices count from the first point of
    /// this block.
    pub fn window(&self, window: &Self) -> Self {
        Self(array::from_fn(|axis| {
            let (own, window) = (&self.0[axis], &window.0[axis]);
            let at = |index: usize| own.start + index.min(own.len());
            at(window.start)..at(window.end)
        }))
    }

    /// The indices of this block in an array that holds `whole`.
    pub fn within(&self, whole: &Self) -> [Range<usize>; 3] {
        array::from_fn(|axis| {
            let origin = whole.0[axis].start;
            self.0[axis].start - origin..self.0[axis].end - origin
        })
    }

    /// Cuts it into blocks of at most `limit` points, with lines as long as they can be.
    pub fn pieces(self, limit: usize) -> Tiling {
        Tiling { sides: sides(self.shape(), limit), block: self }
    }

    /// Cuts it into blocks of whole lines along `axis`: as many as have `limit` points, or one.
    pub fn lines(self, axis: usize, limit: usize) -> Tiling {
        let mut shape = self.shape();
        let len = mem::replace(&mut shape[axis], 1).max(1);
        let mut sides = sides(shape, limit / len);
        sides[axis] = len;
        Tiling { sides, block: self }
    }
}

fn sides(shape: [usize; 3], limit: usize) -> [usize; 3] {
    [shape[1] * shape[2], shape[2], 1].map(|inner| (limit / inner.max(1)).max(1))
}

/// A block, cut into tiles that are equal except at its far edges.
#[derive(Clone, Debug)]
pub(super) struct Tiling {
    block: Block,
    sides: [usize; 3],
}

impl Tiling {
    fn counts(&self) -> [usize; 3] {
        array::from_fn(|axis| self.block.0[axis].len().div_ceil(self.sides[axis]))
    }

    pub fn count(&self) -> usize {
        self.counts().iter().product()
    }

    /// The tile with this `number`, in row-major order.
    pub fn tile(&self, number: usize) -> Block {
        let [_, down, across] = self.counts();
        let index = [number / across / down, number / across % down, number % across];
        self.block.window(&Block(array::from_fn(|axis| {
            index[axis] * self.sides[axis]..(index[axis] + 1) * self.sides[axis]
        })))
    }

    pub fn tiles(self) -> impl Iterator<Item = Block> {
        (0..self.count()).map(move |number| self.tile(number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: Block = Block([2..7, 1..5, 3..9]);

    fn assert_covers(tiling: Tiling, is_allowed: impl Fn(&Block) -> bool) {
        let tiles = Vec::from_iter(tiling.tiles());
        assert_eq!(tiles.iter().map(Block::count).sum::<usize>(), BLOCK.count());
        for (number, tile) in tiles.iter().enumerate() {
            assert!(is_allowed(tile) && tile.overlap(&BLOCK) == *tile, "{tile:?}");
            assert!(tiles[..number].iter().all(|other| other.overlap(tile).count() == 0));
        }
    }

    #[test]
    fn pieces_and_lines_cover_a_block_once_and_keep_to_the_limit() {
        for limit in 1..130 {
            assert_covers(BLOCK.pieces(limit), |piece| piece.count() <= limit);
            for (axis, len) in BLOCK.shape().into_iter().enumerate() {
                assert_covers(BLOCK.lines(axis, limit), |lines| {
                    lines.shape()[axis] == len && lines.count() <= limit.max(len)
                });
            }
        }
        let empty = Block([0..4, 3..3, 0..4]);
        assert_eq!([empty.clone().pieces(8).count(), empty.lines(1, 8).count()], [0; 2]);
    }
}
