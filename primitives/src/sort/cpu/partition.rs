//! Sorts one long line on all threads.
//!
//! The threads count the keys in fine cells over their range. Neighbouring cells are joined into buckets
//! of similar lengths, whatever the distribution. The entries then go to their buckets, and each thread
//! sorts whole buckets.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::{ElementType, memory};
use warpmath_simt::{Global, Grid, ThreadPool, prefetch};

use super::distribution::{self, Scratch};
use super::entries::{Entry, Line};
use crate::sort::tuning::{
    CELL_BITS, CYCLES_PER_ENTRY, MAX_BUCKETS, MAX_RUN_LEN, MIN_BUCKET_LEN, OUTLIERS, SAMPLES,
    TILE_LEN,
};
use crate::sort::{Goal, OUT, Sorting};

pub(super) fn sort<'a, E: Entry>(
    pool: &ThreadPool,
    sorting: &Sorting,
    lines: impl Iterator<Item = Line<'a>>,
) -> Result<()> {
    let len = sorting.line.len;
    // An output can hold the entries if each of them turns into the result in its own place.
    let is_in_place = matches!(sorting.goal, Goal::Keys | Goal::Positions)
        && sorting.outputs[0].element().size() == size_of::<E>()
        && sorting.line.strides[OUT] == 1;
    let mut workspace = sorting
        .call
        .workspace(ElementType::U8, &[if is_in_place { 0 } else { len }, size_of::<E>()])?;
    for line in lines {
        let entries = if is_in_place {
            Global::new(line.elements(OUT)(0))
        } else {
            workspace.view_mut().origin()
        };
        let line = LongLine::<E> { pool, line, entries };
        line.finish(&line.halve_long(line.distribute()?)?)?;
    }
    Ok(())
}

/// Even cells over nearly all of the keys. The first and the last also take those beyond.
#[derive(Clone, Copy)]
struct Cells<E> {
    least: E,
    greatest: E,
    shift: u32,
}

impl<E: Entry> Cells<E> {
    fn sampled(line: &Line) -> Self {
        let (len, mut samples) = (line.sorting.line.len, [E::zeroed(); SAMPLES]);
        for (number, sample) in samples.chunks_mut(1).enumerate() {
            line.read(number * (len / SAMPLES), sample);
        }
        samples.sort_unstable();
        let (least, greatest) = (samples[OUTLIERS], samples[SAMPLES - 1 - OUTLIERS]);
        let bits = CELL_BITS.min(len.ilog2() - 4);
        Self { least, greatest, shift: (greatest - least).width().saturating_sub(bits) }
    }

    #[inline(always)]
    fn of(self, entry: E) -> usize {
        ((entry.max(self.least).min(self.greatest) - self.least) >> self.shift).low() as usize
    }
}

struct LongLine<'a, E> {
    pool: &'a ThreadPool,
    line: Line<'a>,
    /// Room for the line's entries, which nothing else uses.
    entries: Global<E>,
}

impl<E: Entry> LongLine<'_, E> {
    /// Calls `visit` with each part of `tables`, and in turn with each tile of that part's share of the line.
    fn each_tile<T: Send + Sync>(
        &self,
        tables: &mut [T],
        parts: usize,
        visit: impl Fn(&mut [T], &[E]) + Sync,
    ) -> Result<()> {
        let (len, each) = (self.line.sorting.line.len, tables.len() / parts);
        let (share, tables) = (len.div_ceil(parts), Global::new(tables.as_mut_ptr()));
        Ok(self.pool.launch_scalar(
            Grid::new(parts, share * CYCLES_PER_ENTRY / 4),
            &|numbers, _| {
                let mut tile = [E::zeroed(); TILE_LEN];
                for part in numbers {
                    // SAFETY: no other block has this part of the tables.
                    let table =
                        unsafe { std::slice::from_raw_parts_mut(tables.add(part * each), each) };
                    let end = len.min((part + 1) * share);
                    for first in (part * share..end).step_by(TILE_LEN) {
                        let tile = &mut tile[..TILE_LEN.min(end - first)];
                        self.line.read(first, tile);
                        visit(table, tile);
                    }
                }
            },
        )?)
    }

    /// Puts each entry in its bucket, and returns those.
    fn distribute(&self) -> Result<Vec<Range<usize>>> {
        let (Sorting { call, line, .. }, cells) =
            (self.line.sorting, Cells::<E>::sampled(&self.line));
        let (len, count) = (line.len, cells.of(cells.greatest) + 1);
        // The counts stay far smaller than the line, and within their type.
        let parts =
            (2 * self.pool.threads()).min(len / count / 4).max(len.div_ceil(u32::MAX as usize));
        let mut counts = memory::zeros::<u32>(call.routine, parts * count)?;
        self.each_tile(&mut counts, parts, |counts, tile| {
            tile.iter().for_each(|&entry| counts[cells.of(entry)] += 1);
        })?;

        let wanted = (len / MAX_BUCKETS).max(MIN_BUCKET_LEN);
        let mut bucket_of = memory::zeros::<u16>(call.routine, count)?;
        let (mut buckets, mut lens) = (vec![0..0; 1], vec![0; parts]);
        for (cell, bucket) in bucket_of.iter_mut().enumerate() {
            let own = || counts[cell..].iter().step_by(count).map(|&count| count as usize);
            let (total, last) = (own().sum::<usize>(), buckets[buckets.len() - 1].clone());
            if total > 0 && !last.is_empty() && last.len() + total > wanted {
                buckets.push(last.end..last.end);
                lens.resize(buckets.len() * parts, 0);
            }
            let number = buckets.len() - 1;
            (*bucket, buckets[number].end) = (number as u16, buckets[number].end + total);
            lens[number * parts..].iter_mut().zip(own()).for_each(|(len, count)| *len += count);
        }
        let (mut places, mut total) = (vec![0; lens.len()], 0);
        for (number, len) in lens.iter().enumerate() {
            places[number % parts * buckets.len() + number / parts] = total;
            total += len;
        }

        self.each_tile(&mut places, parts, |places, tile| {
            for &entry in tile {
                let place = &mut places[usize::from(bucket_of[cells.of(entry)])];
                let to = self.entries.add(*place);
                // SAFETY: this part has counted the same entries, so it has that place to itself.
                unsafe { *to = entry };
                prefetch(to.wrapping_byte_add(64));
                *place += 1;
            }
        })?;
        Ok(buckets)
    }

    /// # Safety
    /// No other thread may use the entries in `range`.
    #[expect(clippy::mut_from_ref, reason = "the threads share the line")]
    unsafe fn run(&self, range: &Range<usize>) -> &mut [E] {
        // SAFETY: the range is within the line, and the caller's own.
        unsafe { std::slice::from_raw_parts_mut(self.entries.add(range.start), range.len()) }
    }

    /// Splits the buckets at their medians until each fits a thread's scratch.
    fn halve_long(&self, mut buckets: Vec<Range<usize>>) -> Result<Vec<Range<usize>>> {
        loop {
            let long = Vec::from_iter(buckets.extract_if(.., |bucket| bucket.len() > MAX_RUN_LEN));
            if long.is_empty() {
                return Ok(buckets);
            }
            self.pool.launch_scalar(Grid::new(long.len(), MAX_RUN_LEN), &|numbers, _| {
                for bucket in &long[numbers] {
                    // SAFETY: no other block has this bucket.
                    unsafe { self.run(bucket) }.select_nth_unstable(bucket.len() / 2);
                }
            })?;
            for Range { start, end } in long {
                buckets.extend([start..start.midpoint(end), start.midpoint(end)..end]);
            }
        }
    }

    /// Sorts each bucket, and writes its results.
    fn finish(&self, buckets: &[Range<usize>]) -> Result<()> {
        let longest = buckets.iter().map(Range::len).fold(0, usize::max);
        let grid =
            Grid::new(buckets.len(), self.line.sorting.line.len / buckets.len() * CYCLES_PER_ENTRY);
        Ok(self.pool.launch_scalar(
            grid.with_shared(Scratch::<E>::bytes(longest)),
            &|numbers, shared| {
                // The entries may lie in the output, so they are written from a copy.
                let mut tile = [E::zeroed(); TILE_LEN];
                for bucket in &buckets[numbers] {
                    // SAFETY: no other block has this bucket, or the results in its places.
                    unsafe {
                        distribution::sort(
                            self.run(bucket),
                            Scratch::new(shared.values(), longest),
                        );
                        for first in bucket.clone().step_by(TILE_LEN) {
                            let part = first..bucket.end.min(first + TILE_LEN);
                            tile[..part.len()].copy_from_slice(self.run(&part));
                            self.line.write(first, &tile[..part.len()]);
                        }
                    }
                }
            },
        )?)
    }
}
