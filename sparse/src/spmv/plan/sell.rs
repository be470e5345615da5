//! The SELL-C-sigma format (sliced ELLPACK; Kreutzer et al., 2014), for short rows in any pattern.
//!
//! The sigma = 256 rows of a window are sorted by length and cut into slices of C rows, one for
//! each lane. A slice stores the first entry of each row, then the second of those that have one,
//! and so on. Unlike the published format it has no padding, and most column indices take 16 bits.

use std::cmp::Reverse;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{cuda_enum, cuda_struct};

use super::WINDOW_ROWS;
use super::format::FormatBuilder;
use crate::csr::{Slab, push, reserve};

/// The longest row whose length fits a byte.
pub(crate) const MAX_ROW: usize = u8::MAX as usize;
/// A gathered window copies `x` in segments of this many consecutive elements.
pub(crate) const SEGMENT: usize = 8;

/// How a window encodes the column of each entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnCoding {
    /// A 16-bit offset from the window's first column.
    Near,
    /// A 16-bit index into the segments of `x` that the window lists.
    Gathered,
    /// A 32-bit column.
    Wide,
}

cuda_enum!(ColumnCoding { Near, Gathered, Wide });

/// [`WINDOW_ROWS`] rows, sorted by length.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Window {
    pub first_slot: u64,
    /// The index of its first code in the table of codes, or in the table of columns if it is wide.
    pub first_code: u64,
    pub first_segment: u64,
    pub first_row: u32,
    /// Its first column if it is near, and the number of its segments if it is gathered.
    pub reach: u32,
    /// The number of entries in the first 32 sorted rows, in the first 64, and so on.
    ends: [u16; WINDOW_ROWS / 32],
    coding: u32,
    /// The number of sorted rows that it multiplies. The others are long, or beyond the matrix.
    rows: u32,
    /// The position in the window of each sorted row.
    pub places: [u8; WINDOW_ROWS],
    /// The length of each sorted row, longest first.
    pub lens: [u8; WINDOW_ROWS],
}

cuda_struct!(Window {
    first_slot,
    first_code,
    first_segment,
    first_row,
    reach,
    ends,
    coding,
    rows,
    places,
    lens
});

/// The parameters of the format that depend on the backend and on the matrix.
#[derive(Clone, Copy, Debug)]
pub(super) struct SellLimits {
    /// The height C of a slice, which divides 32.
    pub slice_rows: usize,
    /// A longer row is left out, and is stored as CSR-adaptive.
    pub longest_row: usize,
    /// The most segments of `x` that a window may gather.
    pub segments: usize,
}

impl Window {
    fn sorted(slab: &Slab, rows: Range<usize>, longest_row: usize) -> Self {
        let mut window = Self { first_row: rows.start as u32, ..Self::zeroed() };
        let mut lens = [None; WINDOW_ROWS];
        for (len, row) in lens.iter_mut().zip(rows) {
            *len = Some(slab.row(row).len()).filter(|&len| len <= longest_row);
        }
        // A counting sort, longest first, and with the rows that are left out last.
        let (mut next, key) = ([0; MAX_ROW + 2], |len: Option<usize>| len.map_or(0, |len| len + 1));
        lens.iter().for_each(|&len| next[key(len)] += 1);
        next[..longest_row + 2]
            .iter_mut()
            .rfold(0, |start, count| start + std::mem::replace(count, start));
        window.rows = next[0] as u32;
        for (place, &len) in lens.iter().enumerate() {
            let rank = &mut next[key(len)];
            (window.places[*rank], window.lens[*rank]) = (place as u8, len.unwrap_or(0) as u8);
            *rank += 1;
        }
        assert!(window.lens.is_sorted_by_key(Reverse));
        let mut entries = 0;
        for (end, lens) in window.ends.iter_mut().zip(window.lens.chunks(32)) {
            entries += lens.iter().map(|&len| u16::from(len)).sum::<u16>();
            *end = entries;
        }
        window
    }

    #[inline(always)]
    pub fn coding(&self) -> ColumnCoding {
        [ColumnCoding::Near, ColumnCoding::Gathered, ColumnCoding::Wide][self.coding as usize]
    }

    #[inline(always)]
    pub fn entries(&self) -> usize {
        self.ends[self.ends.len() - 1].into()
    }

    #[inline(always)]
    pub fn slots(&self) -> Range<usize> {
        self.first_slot as usize..self.first_slot as usize + self.entries()
    }

    /// The indices of the segments of a gathered window.
    #[inline(always)]
    pub fn segments(&self) -> Range<usize> {
        self.first_segment as usize..self.first_segment as usize + self.reach as usize
    }

    /// The places of the rows that it leaves out, in ascending order.
    #[inline(always)]
    pub fn left_out(&self) -> &[u8] {
        &self.places[self.rows as usize..]
    }

    /// Visits each row that it multiplies, with its lane and the start of each of its
    /// steps. Entry `k` of the row is at `steps[k] + lane` within the window.
    #[inline(always)]
    pub fn for_each_row(&self, slice_rows: usize, mut visit: impl FnMut(usize, u32, &[u32])) {
        let (mut steps, mut start) = ([0; MAX_ROW], 0);
        let slices = self.places[..self.rows as usize].chunks(slice_rows);
        for (places, lens) in slices.zip(self.lens.chunks(slice_rows)) {
            let mut rows = slice_rows;
            for step in 0..lens[0] {
                while lens[rows - 1] <= step {
                    rows -= 1;
                }
                steps[usize::from(step)] = start;
                start += rows as u32;
            }
            for (lane, (&place, &len)) in (0..).zip(places.iter().zip(lens)) {
                visit(self.first_row as usize + usize::from(place), lane, &steps[..len.into()]);
            }
        }
    }

    /// Appends the code of each entry, and a slice of zeros for the CPU to read past the end.
    /// Appends nothing if an entry has no code.
    fn encode<C: Pod>(
        &self,
        slab: &Slab,
        slice_rows: usize,
        codes: &mut Vec<C>,
        mut code_of: impl FnMut(u32) -> Option<C>,
    ) -> Option<u64> {
        let (first, mut fits) = (codes.len(), true);
        codes.resize(first + self.entries() + slice_rows, C::zeroed());
        let own = &mut codes[first..];
        self.for_each_row(slice_rows, |row, lane, steps| {
            if fits && !steps.is_empty() {
                fits = steps.iter().zip(slab.row(row)).all(|(step, &column)| {
                    code_of(column).map(|code| own[(step + lane) as usize] = code).is_some()
                });
            }
        });
        if !fits {
            codes.truncate(first);
        }
        fits.then_some(first as u64)
    }
}

impl FormatBuilder {
    /// Adds the window of `rows` as SELL-C-sigma, with the first coding that can encode its
    /// columns.
    pub(super) fn push_sell(
        &mut self,
        routine: &str,
        slab: &Slab,
        rows: Range<usize>,
        SellLimits { slice_rows, longest_row, segments }: SellLimits,
        numbers: &mut SegmentNumbers,
    ) -> Result<()> {
        let mut window = Window::sorted(slab, rows.clone(), longest_row);
        (window.first_slot, window.first_segment) = (self.slots as u64, self.segments.len() as u64);
        let short = rows.map(|row| slab.row(row));
        let short = short.filter(|columns| columns.len() <= longest_row);
        let base = short.filter_map(<[u32]>::first).min().copied().unwrap_or(0);

        // The coding is not yet known, so each table gets room.
        let room = window.entries() + slice_rows;
        reserve(routine, &mut self.codes, room)?;
        reserve(routine, &mut self.segments, room / SEGMENT)?;
        reserve(routine, &mut self.columns, room)?;

        let near = |column| u16::try_from(column - base).ok();
        let mut choice = (window.encode(slab, slice_rows, &mut self.codes, near))
            .map(|first_code| (ColumnCoding::Near, first_code, base));
        if choice.is_none() {
            // Gathering pays if it copies no more of `x` than the entries would read.
            numbers.reset(segments.min(window.entries() / SEGMENT), slab.shape[1]);
            let gathered = |column| numbers.code_of(column);
            choice = window.encode(slab, slice_rows, &mut self.codes, gathered).map(|first| {
                self.segments.extend(&numbers.segments);
                (ColumnCoding::Gathered, first, numbers.segments.len() as u32)
            });
        }
        let (coding, first_code, reach) = choice.unwrap_or_else(|| {
            let first = self.columns.len() as u64;
            window.encode(slab, slice_rows, &mut self.columns, Some);
            (ColumnCoding::Wide, first, 0)
        });
        self.slots += window.entries();
        self.nnz.sell[coding as usize] += window.entries();
        push(
            routine,
            &mut self.windows,
            Window { coding: coding as u32, first_code, reach, ..window },
        )
    }
}

/// Numbers the segments of `x` that a window uses, in the order of their first use.
#[derive(Default)]
pub(super) struct SegmentNumbers {
    /// The first column of each segment. The last segment of `x` overlaps the one before, to be
    /// whole.
    segments: Vec<u32>,
    /// A hash table with open addressing. It holds a segment's number plus one, or 0 where it is
    /// free.
    table: Vec<u16>,
    limit: usize,
    last_segment: u32,
}

impl SegmentNumbers {
    fn reset(&mut self, limit: usize, columns: usize) {
        (self.limit, self.last_segment) = (limit, (columns - SEGMENT) as u32);
        self.segments.clear();
        self.table.clear();
        self.table.resize((4 * limit + 1).next_power_of_two(), 0);
    }

    #[inline]
    fn code_of(&mut self, column: u32) -> Option<u16> {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let segment = (column - column % SEGMENT as u32).min(self.last_segment);
        let mut at = (segment.wrapping_mul(GOLDEN_RATIO) >> 16) as usize;
        let number = loop {
            at &= self.table.len() - 1;
            match usize::from(self.table[at]).checked_sub(1) {
                Some(number) if self.segments[number] == segment => break number,
                Some(_) => at += 1,
                None if self.segments.len() == self.limit => return None,
                None => {
                    self.segments.push(segment);
                    self.table[at] = self.segments.len() as u16;
                }
            }
        };
        Some((number * SEGMENT) as u16 + (column - segment) as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::csr::test_pattern;

    const LIMITS: SellLimits = SellLimits { slice_rows: 2, longest_row: 3, segments: 2 };

    fn built(places: impl IntoIterator<Item = (usize, usize)>) -> FormatBuilder {
        let mut builder = FormatBuilder::default();
        let pattern = test_pattern([20, 100_003], places);
        builder
            .push_sell("test", &pattern.slab(), 0..20, LIMITS, &mut SegmentNumbers::default())
            .unwrap();
        builder
    }

    #[test]
    fn rows_are_sorted_and_stored_without_padding() {
        let lens = [1, 3, 4, 2].into_iter().enumerate();
        let builder =
            built(lens.flat_map(|(row, len)| (1..=len).map(move |i| (row, 10 * row + i))));
        let window = &builder.windows[0];
        assert_eq!(
            (&window.places[..4], &window.lens[..4]),
            (&[1, 3, 0, 4][..], &[3, 2, 1, 0][..])
        );
        assert_eq!(window.left_out()[..3], [2, 20, 21]);
        assert_eq!((window.coding(), window.reach), (ColumnCoding::Near, 1));
        assert_eq!(builder.codes, [10, 30, 11, 31, 12, 0, 0, 0]);
    }

    #[test]
    fn distant_columns_are_gathered_if_their_segments_are_few() {
        let builder = built((0..10).flat_map(|row| [(row, 9), (row, 100_002)]));
        assert_eq!(
            (builder.windows[0].coding(), &builder.segments[..]),
            (ColumnCoding::Gathered, &[8, 99_995][..])
        );
        assert_eq!(builder.codes[..4], [1, 1, 15, 15]);
        let builder = built((0..20).map(|row| (row, 5000 * row)));
        assert_eq!((builder.windows[0].coding(), builder.codes.len()), (ColumnCoding::Wide, 0));
    }
}
