//! Slices: the format for short rows in any pattern.
//!
//! A window's rows are sorted by length and cut into slices, with a row in each lane. A slice stores
//! the first entry of each row, then the second of those that have one, and so on. It is sliced ELL
//! without the padding.

use std::cmp::Reverse;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;

use super::WINDOW_ROWS;
use super::analysis::GATHERED_BYTES;
use super::format::Draft;
use crate::csr::{Slab, push, reserve};

pub(crate) const MAX_ROW: usize = u8::MAX as usize;
/// The columns that are gathered together.
pub(crate) const LINE: usize = 8;
pub(crate) const GPU_GATHERED_BYTES: usize = GATHERED_BYTES[0];
pub(crate) const CPU_GATHERED_BYTES: usize = GATHERED_BYTES[1];

/// How a window names its columns. `slices.cu` has the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coding {
    /// 16 bits, from the window's base.
    Near,
    /// 16 bits, into the lines that the window lists.
    Gathered,
    /// 32 bits.
    Wide,
}

/// `slices.cu` has the same layout.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Window {
    pub first_slot: u64,
    /// Among the codes, or if it is wide, among the columns.
    pub first_code: u64,
    pub first_line: u64,
    pub first_row: u32,
    /// The first column if it is near, and the number of lines if it is gathered.
    pub reach: u32,
    /// The entries of the first 32 sorted rows, of the first 64, and so on.
    ends: [u16; WINDOW_ROWS / 32],
    coding: u64,
    /// Of each sorted row, its place in the window and its length, which never grows.
    pub places: [u8; WINDOW_ROWS],
    pub lens: [u8; WINDOW_ROWS],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// A divisor of 32.
    pub slice_rows: usize,
    /// A longer row counts as empty, and is left to the tiles.
    pub longest_row: usize,
    pub lines: usize,
}

impl Window {
    fn sorted(slab: &Slab, rows: Range<usize>, longest_row: usize) -> Self {
        let mut window = Self { first_row: rows.start as u32, ..Self::zeroed() };
        let mut lens = [0; WINDOW_ROWS];
        for (len, row) in lens.iter_mut().zip(rows) {
            *len = Some(slab.row(row).len()).filter(|&len| len <= longest_row).unwrap_or(0);
        }
        // A counting sort, longest first.
        let mut next = [0; MAX_ROW + 1];
        lens.iter().for_each(|&len| next[len] += 1);
        next[..=longest_row]
            .iter_mut()
            .rfold(0, |start, count| start + std::mem::replace(count, start));
        for (place, &len) in lens.iter().enumerate() {
            (window.places[next[len]], window.lens[next[len]]) = (place as u8, len as u8);
            next[len] += 1;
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
    pub fn coding(&self) -> Coding {
        [Coding::Near, Coding::Gathered, Coding::Wide][self.coding as usize]
    }

    #[inline(always)]
    pub fn entries(&self) -> usize {
        self.ends[self.ends.len() - 1].into()
    }

    #[inline(always)]
    pub fn slots(&self) -> Range<usize> {
        self.first_slot as usize..self.first_slot as usize + self.entries()
    }

    /// Only if it is gathered.
    #[inline(always)]
    pub fn lines(&self) -> Range<usize> {
        self.first_line as usize..self.first_line as usize + self.reach as usize
    }

    /// Visits each row, even one beyond the matrix, with its lane and the start of each of its
    /// steps. Their sum is where an entry lies in the window.
    #[inline(always)]
    pub fn for_each_row(&self, slice_rows: usize, mut visit: impl FnMut(usize, u32, &[u32])) {
        let (mut steps, mut start) = ([0; MAX_ROW], 0);
        for (places, lens) in self.places.chunks(slice_rows).zip(self.lens.chunks(slice_rows)) {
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

impl Draft {
    /// Adds the window of `rows`, with the first coding that can name its columns.
    pub(super) fn push_window(
        &mut self,
        routine: &str,
        slab: &Slab,
        rows: Range<usize>,
        Limits { slice_rows, longest_row, lines }: Limits,
        numbers: &mut LineNumbers,
    ) -> Result<()> {
        let mut window = Window::sorted(slab, rows.clone(), longest_row);
        (window.first_slot, window.first_line) = (self.slots as u64, self.lines.len() as u64);
        let short = rows.map(|row| slab.row(row));
        let short = short.filter(|columns| columns.len() <= longest_row);
        let base = short.filter_map(<[u32]>::first).min().copied().unwrap_or(0);

        // Any of the codings may turn out to be the one.
        let room = window.entries() + slice_rows;
        reserve(routine, &mut self.codes, room)?;
        reserve(routine, &mut self.lines, room / LINE)?;
        reserve(routine, &mut self.columns, room)?;

        let near = |column| u16::try_from(column - base).ok();
        let mut choice = (window.encode(slab, slice_rows, &mut self.codes, near))
            .map(|first_code| (Coding::Near, first_code, base));
        if choice.is_none() {
            // Gathering pays if it copies no more of `x` than the entries would read.
            numbers.reset(lines.min(window.entries() / LINE), slab.shape[1]);
            let gathered = |column| numbers.code_of(column);
            choice = window.encode(slab, slice_rows, &mut self.codes, gathered).map(|first| {
                self.lines.extend(&numbers.lines);
                (Coding::Gathered, first, numbers.lines.len() as u32)
            });
        }
        let (coding, first_code, reach) = choice.unwrap_or_else(|| {
            let first = self.columns.len() as u64;
            window.encode(slab, slice_rows, &mut self.columns, Some);
            (Coding::Wide, first, 0)
        });
        self.slots += window.entries();
        self.census.slices[coding as usize] += window.entries();
        push(
            routine,
            &mut self.windows,
            Window { coding: coding as u64, first_code, reach, ..window },
        )
    }
}

/// Numbers the lines of a window as they come.
#[derive(Default)]
pub(super) struct LineNumbers {
    /// The first column of each. The last line of `x` overlaps the one before, to be whole.
    lines: Vec<u32>,
    /// A hash table of one more than the numbers, with open addressing.
    table: Vec<u16>,
    limit: usize,
    last_line: u32,
}

impl LineNumbers {
    fn reset(&mut self, limit: usize, columns: usize) {
        (self.limit, self.last_line) = (limit, (columns - LINE) as u32);
        self.lines.clear();
        self.table.clear();
        self.table.resize((4 * limit + 1).next_power_of_two(), 0);
    }

    #[inline]
    fn code_of(&mut self, column: u32) -> Option<u16> {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let line = (column - column % LINE as u32).min(self.last_line);
        let mut at = (line.wrapping_mul(GOLDEN_RATIO) >> 16) as usize;
        let number = loop {
            at &= self.table.len() - 1;
            match usize::from(self.table[at]).checked_sub(1) {
                Some(number) if self.lines[number] == line => break number,
                Some(_) => at += 1,
                None if self.lines.len() == self.limit => return None,
                None => {
                    self.lines.push(line);
                    self.table[at] = self.lines.len() as u16;
                }
            }
        };
        Some((number * LINE) as u16 + (column - line) as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::pattern;

    const LIMITS: Limits = Limits { slice_rows: 2, longest_row: 3, lines: 2 };

    fn drafted(places: impl IntoIterator<Item = (usize, usize)>) -> Draft {
        let mut draft = Draft::default();
        let pattern = pattern([20, 100_003], places);
        draft
            .push_window("test", &pattern.slab(), 0..20, LIMITS, &mut LineNumbers::default())
            .unwrap();
        draft
    }

    #[test]
    fn rows_are_sorted_and_stored_without_padding() {
        let lens = [1, 3, 4, 2].into_iter().enumerate();
        let draft =
            drafted(lens.flat_map(|(row, len)| (1..=len).map(move |i| (row, 10 * row + i))));
        let window = &draft.windows[0];
        assert_eq!(
            (&window.places[..4], &window.lens[..4]),
            (&[1, 3, 0, 2][..], &[3, 2, 1, 0][..])
        );
        assert_eq!((window.coding(), window.reach), (Coding::Near, 1));
        assert_eq!(draft.codes, [10, 30, 11, 31, 12, 0, 0, 0]);
    }

    #[test]
    fn distant_columns_are_gathered_if_their_lines_are_few() {
        let draft = drafted((0..10).flat_map(|row| [(row, 9), (row, 100_002)]));
        assert_eq!(
            (draft.windows[0].coding(), &draft.lines[..]),
            (Coding::Gathered, &[8, 99_995][..])
        );
        assert_eq!(draft.codes[..4], [1, 1, 15, 15]);
        let draft = drafted((0..20).map(|row| (row, 5000 * row)));
        assert_eq!((draft.windows[0].coding(), draft.codes.len()), (Coding::Wide, 0));
    }
}
