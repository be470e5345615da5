//! Sorts many short lines by Batcher's odd-even merge network, with a line in each lane.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Grid, Kernel, Shared, ThreadPool, Warp};

use super::entries::{Entry, Line};
use crate::sort::Sorting;
use crate::sort::tuning::{CYCLES_PER_ENTRY, NETWORK_LINES};

pub(super) fn sort<E: Entry>(
    pool: &ThreadPool,
    sorting: &Sorting,
    position_bits: u32,
) -> Result<()> {
    let entries = NETWORK_LINES * sorting.line.len;
    let grid =
        Grid::new(sorting.batch.count().div_ceil(NETWORK_LINES), entries * CYCLES_PER_ENTRY / 2);
    let comparators = &comparators(sorting.line.len);
    let kernel = Network::<E> { sorting, position_bits, comparators, entry: PhantomData };
    Ok(pool.launch(grid.with_shared(2 * entries * size_of::<E>()), &kernel)?)
}

/// Knuth's merge exchange, which is the network for any length.
fn comparators(len: usize) -> Vec<[u8; 2]> {
    let mut all = Vec::new();
    let top = len.next_power_of_two() / 2;
    for bit in std::iter::successors(Some(top), |bit| Some(bit / 2)).take_while(|&bit| bit > 0) {
        let (mut reach, mut wanted, mut distance) = (top, 0, bit);
        while distance > 0 {
            let firsts = (0..len - distance).filter(|first| first & bit == wanted);
            all.extend(firsts.map(|first| [first as u8, (first + distance) as u8]));
            (distance, reach, wanted) = (reach - bit, reach / 2, bit);
        }
    }
    all
}

struct Network<'a, E> {
    sorting: &'a Sorting<'a>,
    position_bits: u32,
    comparators: &'a [[u8; 2]],
    entry: PhantomData<E>,
}

impl<E: Entry> Kernel for Network<'_, E> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, blocks: Range<usize>, shared: &mut Shared) {
        let &Self { sorting, position_bits, comparators, .. } = self;
        let len = sorting.line.len;
        let (by_lines, rest) = shared.values::<E>().split_at_mut(NETWORK_LINES * len);
        let rows = &mut rest.as_chunks_mut::<NETWORK_LINES>().0[..len];
        for first in blocks.map(|block| block * NETWORK_LINES) {
            let numbers = first..sorting.batch.count().min(first + NETWORK_LINES);
            let line = |offsets| Line { sorting, offsets, position_bits };
            let lines = || sorting.batch.iterations(numbers.clone()).map(line);
            for (line, entries) in lines().zip(by_lines.chunks_exact_mut(len)) {
                line.read(0, entries);
            }
            for (index, row) in rows.iter_mut().enumerate() {
                *row = std::array::from_fn(|lane| by_lines[lane * len + index]);
            }
            for &[low, high] in comparators {
                let (a, b) = (rows[usize::from(low)], rows[usize::from(high)]);
                rows[usize::from(low)] = std::array::from_fn(|lane| a[lane].min(b[lane]));
                rows[usize::from(high)] = std::array::from_fn(|lane| a[lane].max(b[lane]));
            }
            for (index, row) in rows.iter().enumerate() {
                (0..NETWORK_LINES).for_each(|lane| by_lines[lane * len + index] = row[lane]);
            }
            for (line, entries) in lines().zip(by_lines.chunks_exact(len)) {
                // SAFETY: these are the line's own entries, and no other block has it.
                unsafe { line.write(0, entries) };
            }
        }
    }
}
