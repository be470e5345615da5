//! Locality for power-law graphs: the columns are renumbered in order of use, and a product packs
//! `x` to match. The few columns that most entries name then share few cache lines.

use warpmath_device::Result;
use warpmath_simt::ThreadPool;

use super::analysis::DRAFT_SIZE;
use super::format::Draft;
use crate::csr::zeros;
use crate::tasks::for_each;

/// A smaller `x` stays in the cache as it is.
pub(crate) const MIN_X_BYTES: usize = 1 << 20;
/// Packing a column costs as much as a few entries.
const MIN_MEAN_USES: usize = 4;

/// Renumbers the 32-bit columns of `drafts`, if that pays. Returns the old number of each new one.
pub(super) fn renumber(
    routine: &str,
    pool: &ThreadPool,
    drafts: &mut [Draft],
    columns: usize,
    size: usize,
) -> Result<Vec<u32>> {
    let entries: usize = drafts.iter().map(|draft| draft.columns.len()).sum();
    if columns * size < MIN_X_BYTES || entries < columns {
        return Ok(Vec::new());
    }
    let uses = count_uses(routine, pool, drafts, columns, entries)?;

    // Columns that are used about as often keep their order, so that packing reads `x` in sweeps.
    let class_of = |uses: u32| uses.leading_zeros() as usize;
    let mut classes = [(0, 0); u32::BITS as usize];
    for &uses in uses.iter().filter(|&&uses| uses > 0) {
        let (members, entries) = &mut classes[class_of(uses)];
        (*members, *entries) = (*members + 1, *entries + uses as usize);
    }
    let (mut used, mut popular_entries) = (0, 0);
    let mut next = classes.map(|(members, entries)| {
        used += members;
        popular_entries += if used <= columns / 8 { entries } else { 0 };
        used - members
    });
    if 2 * popular_entries < entries || entries < MIN_MEAN_USES * used {
        return Ok(Vec::new());
    }

    let (mut order, mut numbers) = (zeros::<u32>(routine, used)?, uses);
    for (column, number) in (0..).zip(&mut numbers).filter(|(_, uses)| **uses > 0) {
        let next = &mut next[class_of(*number)];
        (order[*next], *number) = (column, *next as u32);
        *next += 1;
    }
    for_each(routine, pool, drafts, 4 * DRAFT_SIZE, |draft| {
        draft.columns.iter_mut().for_each(|column| *column = numbers[*column as usize]);
    })?;
    Ok(order)
}

/// Shared counters would make the threads fight for the popular ones, so each has its own. All of
/// them take no more memory than half of the entries' columns, or one set.
fn count_uses(
    routine: &str,
    pool: &ThreadPool,
    drafts: &[Draft],
    columns: usize,
    entries: usize,
) -> Result<Vec<u32>> {
    let threads = (entries / (2 * columns)).clamp(1, pool.threads());
    let shares = drafts.chunks(drafts.len().div_ceil(threads));
    let mut tallies =
        shares.clone().map(|_| zeros::<u32>(routine, columns)).collect::<Result<Vec<_>>>()?;
    for_each(
        routine,
        pool,
        tallies.iter_mut().zip(shares),
        entries / threads,
        |(uses, drafts)| {
            for draft in *drafts {
                draft.columns.iter().for_each(|&column| uses[column as usize] += 1);
            }
        },
    )?;
    let mut uses = tallies.swap_remove(0);
    for_each(
        routine,
        pool,
        uses.chunks_mut(DRAFT_SIZE).enumerate(),
        DRAFT_SIZE,
        |(number, uses)| {
            for tally in &tallies {
                uses.iter_mut()
                    .zip(&tally[*number * DRAFT_SIZE..])
                    .for_each(|(sum, own)| *sum += own);
            }
        },
    )?;
    Ok(uses)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HUGE_ELEMENT: usize = MIN_X_BYTES;

    #[test]
    fn the_most_used_columns_come_first() -> Result<()> {
        let drafts =
            &mut [Draft { columns: [vec![2, 5], vec![9; 18]].concat(), ..Draft::default() }];
        assert_eq!(renumber("test", &ThreadPool::ambient(), drafts, 16, HUGE_ELEMENT)?, [9, 2, 5]);
        assert_eq!(drafts[0].columns[..4], [1, 2, 0, 0]);
        Ok(())
    }

    #[test]
    fn evenly_used_columns_stay() -> Result<()> {
        let columns = Vec::from_iter((0..160).map(|entry| entry % 16));
        let drafts = &mut [Draft { columns: columns.clone(), ..Draft::default() }];
        assert!(renumber("test", &ThreadPool::ambient(), drafts, 16, HUGE_ELEMENT)?.is_empty());
        assert_eq!(drafts[0].columns, columns);
        Ok(())
    }
}
