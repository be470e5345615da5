//! Sorts a run of entries on one thread, by their most significant digits.
//!
//! Each step finds the range of its entries, and distributes them evenly over it. The last has about one
//! entry in each bucket, and leaves the rest to an insertion sort. A step takes at least six bits from the
//! range, which bounds their number.

use super::entries::Entry;
use crate::sort::tuning::{MAX_COMPARED_LEN, MAX_FINAL_BITS, MAX_INSERTED_LEN, PARTITION_BITS};

/// Room for a copy of the run, and for the counts of one step.
pub(super) struct Scratch<'a, E> {
    copy: &'a mut [E],
    counts: &'a mut [u32],
}

impl<'a, E: Entry> Scratch<'a, E> {
    pub fn bytes(len: usize) -> usize {
        len * size_of::<E>()
            + len.next_power_of_two().clamp(1 << PARTITION_BITS, 1 << MAX_FINAL_BITS)
                * size_of::<u32>()
    }

    /// `memory` must have the [`bytes`](Self::bytes) for `len`.
    pub fn new(memory: &'a mut [E], len: usize) -> Self {
        let (copy, counts) = memory.split_at_mut(len);
        Self { copy, counts: bytemuck::cast_slice_mut(counts) }
    }
}

pub(super) fn sort<E: Entry>(run: &mut [E], Scratch { copy, counts }: Scratch<E>) {
    if run.len() <= MAX_COMPARED_LEN {
        return run.sort_unstable();
    }
    let (copy, [least, greatest]) = (&mut copy[..run.len()], range(run));
    let wanted = run.len().next_power_of_two().ilog2();
    let bits = if wanted > MAX_FINAL_BITS { PARTITION_BITS } else { wanted };
    let shift = (greatest - least).width().saturating_sub(bits);
    let bucket = |entry: E| ((entry - least) >> shift).low() as usize;

    let starts = &mut counts[..=bucket(greatest)];
    starts.fill(0);
    run.iter().for_each(|&entry| starts[bucket(entry)] += 1);
    let (mut total, mut long) = (0, Vec::new());
    for start in starts.iter_mut() {
        let count = std::mem::replace(start, total);
        total += count;
        if count as usize > MAX_INSERTED_LEN && shift > 0 {
            long.push(*start as usize..total as usize);
        }
    }
    for &entry in run.iter() {
        let next = &mut starts[bucket(entry)];
        copy[*next as usize] = entry;
        *next += 1;
    }
    for bucket in long {
        sort(&mut copy[bucket.clone()], Scratch { copy: &mut run[bucket], counts });
    }
    insert(copy, run);
}

fn range<E: Entry>(run: &[E]) -> [E; 2] {
    // Four chains hide the latency of the comparisons.
    let (fours, rest) = run.as_chunks::<4>();
    let (mut least, mut greatest) = ([run[0]; 4], [run[0]; 4]);
    for four in fours {
        least = std::array::from_fn(|chain| least[chain].min(four[chain]));
        greatest = std::array::from_fn(|chain| greatest[chain].max(four[chain]));
    }
    let all = least.iter().chain(&greatest).chain(rest);
    all.fold([run[0]; 2], |[least, greatest], &entry| [least.min(entry), greatest.max(entry)])
}

/// An insertion sort of entries that are near their places. It keeps the last three in registers, so that
/// only a longer move takes a branch.
fn insert<E: Entry>(from: &[E], to: &mut [E]) {
    let mut last: [E; 3] = std::array::from_fn(|index| from[index]);
    last.sort_unstable();
    let mut written = E::zeroed();
    for (place, &entry) in from[3..].iter().enumerate() {
        let least = last[0].min(entry);
        last =
            [last[0].max(last[1].min(entry)), last[1].max(last[2].min(entry)), last[2].max(entry)];
        to[place] = least;
        if least < written {
            let mut place = place;
            while place > 0 && least < to[place - 1] {
                to.swap(place - 1, place);
                place -= 1;
            }
        }
        written = written.max(least);
    }
    to[from.len() - 3..].copy_from_slice(&last);
}
