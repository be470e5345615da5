//! Locality for power-law graphs: the columns are renumbered in order of use, and a product packs
//! `x` to match. The few columns that most entries name then share few cache lines.

use warpmath_device::Result;
use warpmath_simt::ThreadPool;

use super::format::FormatBuilder;
use super::tuning::{BUILDER_SIZE, COLUMNS_PER_POPULAR, MIN_MEAN_USES, MIN_X_BYTES};
use crate::common::tasks::for_each;
use crate::csr::zeros;

/// Renumbers the 32-bit columns of `builders`, if that pays. Returns the old number of each new
/// one.
pub(super) fn renumber(
    routine: &str,
    pool: &ThreadPool,
    builders: &mut [FormatBuilder],
    columns: usize,
    size: usize,
) -> Result<Vec<u32>> {
    let entries: usize = builders.iter().map(|builder| builder.columns.len()).sum();
    if columns * size < MIN_X_BYTES || entries < columns {
        return Ok(Vec::new());
    }
    let uses = count_uses(routine, pool, builders, columns, entries)?;

    // Columns that are used about as often keep their order, so that packing reads `x` forwards.
    let class_of = |uses: u32| uses.leading_zeros() as usize;
    let mut classes = [(0, 0); u32::BITS as usize];
    for &uses in uses.iter().filter(|&&uses| uses > 0) {
        let (members, entries) = &mut classes[class_of(uses)];
        (*members, *entries) = (*members + 1, *entries + uses as usize);
    }
    let (mut used, mut popular_entries) = (0, 0);
    let mut next = classes.map(|(members, entries)| {
        used += members;
        popular_entries += if used <= columns / COLUMNS_PER_POPULAR { entries } else { 0 };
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
    for_each(routine, pool, builders, 4 * BUILDER_SIZE, |builder| {
        builder.columns.iter_mut().for_each(|column| *column = numbers[*column as usize]);
    })?;
    Ok(order)
}

/// Counts the entries in each column. Each thread has its own counters, since shared ones would be
/// contended. Together they take no more memory than half of the column indices, or one set.
fn count_uses(
    routine: &str,
    pool: &ThreadPool,
    builders: &[FormatBuilder],
    columns: usize,
    entries: usize,
) -> Result<Vec<u32>> {
    let threads = (entries / (2 * columns)).clamp(1, pool.threads());
    let shares = builders.chunks(builders.len().div_ceil(threads));
    let mut tallies =
        shares.clone().map(|_| zeros::<u32>(routine, columns)).collect::<Result<Vec<_>>>()?;
    for_each(
        routine,
        pool,
        tallies.iter_mut().zip(shares),
        entries / threads,
        |(uses, builders)| {
            for builder in *builders {
                builder.columns.iter().for_each(|&column| uses[column as usize] += 1);
            }
        },
    )?;
    let mut uses = tallies.swap_remove(0);
    for_each(
        routine,
        pool,
        uses.chunks_mut(BUILDER_SIZE).enumerate(),
        BUILDER_SIZE,
        |(number, uses)| {
            for tally in &tallies {
                uses.iter_mut()
                    .zip(&tally[*number * BUILDER_SIZE..])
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
        let builders = &mut [FormatBuilder {
            columns: [vec![2, 5], vec![9; 18]].concat(),
            ..FormatBuilder::default()
        }];
        assert_eq!(
            renumber("test", &ThreadPool::ambient(), builders, 16, HUGE_ELEMENT)?,
            [9, 2, 5]
        );
        assert_eq!(builders[0].columns[..4], [1, 2, 0, 0]);
        Ok(())
    }

    #[test]
    fn evenly_used_columns_stay() -> Result<()> {
        let columns = Vec::from_iter((0..160).map(|entry| entry % 16));
        let builders =
            &mut [FormatBuilder { columns: columns.clone(), ..FormatBuilder::default() }];
        assert!(renumber("test", &ThreadPool::ambient(), builders, 16, HUGE_ELEMENT)?.is_empty());
        assert_eq!(builders[0].columns, columns);
        Ok(())
    }
}
