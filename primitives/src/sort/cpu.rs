//! Sorting on the CPU. A line becomes unsigned entries, which are sorted and then turned back.
//!
//! An entry has its position below its key if the goal needs that. So no two are equal, and any sort of
//! them is stable.

mod distribution;
mod entries;
mod network;
mod partition;

use warpmath_device::Result;
use warpmath_simt::{Grid, ThreadPool};

use super::tuning::{
    CYCLES_PER_ENTRY, MAX_NETWORK_LEN, MAX_RUN_LEN, MIN_SHARED_LEN, NETWORK_LINES,
};
use super::{Goal, Sorting};
use distribution::Scratch;
use entries::{Entry, Line};

pub(super) fn sort(pool: &ThreadPool, sorting: &Sorting) -> Result<()> {
    let position_bits = match sorting.goal {
        Goal::Keys => 0,
        _ => sorting.line.len.next_power_of_two().ilog2(),
    };
    match sorting.bits + position_bits {
        ..=32 => sort_as::<u32>(pool, sorting, position_bits),
        33..=64 => sort_as::<u64>(pool, sorting, position_bits),
        _ => sort_as::<u128>(pool, sorting, position_bits),
    }
}

fn sort_as<E: Entry>(pool: &ThreadPool, sorting: &Sorting, position_bits: u32) -> Result<()> {
    let (len, lines) = (sorting.line.len, sorting.batch.count());
    let line = |offsets| Line { sorting, offsets, position_bits };
    if len <= MAX_NETWORK_LEN && lines >= NETWORK_LINES {
        return network::sort::<E>(pool, sorting, position_bits);
    }
    if len > MAX_RUN_LEN || len >= MIN_SHARED_LEN && lines < pool.threads() {
        return partition::sort::<E>(pool, sorting, sorting.batch.iterations(0..lines).map(line));
    }
    let grid = Grid::new(lines, len * CYCLES_PER_ENTRY);
    let grid = grid.with_shared(len * size_of::<E>() + Scratch::<E>::bytes(len));
    Ok(pool.launch_scalar(grid, &|numbers, shared| {
        let (entries, rest) = shared.values::<E>().split_at_mut(len);
        for line in sorting.batch.iterations(numbers).map(line) {
            line.read(0, entries);
            distribution::sort(entries, Scratch::new(rest, len));
            // SAFETY: these are the line's own entries, and no other thread has it.
            unsafe { line.write(0, entries) };
        }
    })?)
}
