//! Sobol points on the CPU. A thread keeps one row of the points, which it moves by the Gray code,
//! and the lanes run along that row.

use std::ops::Range;

use warpmath_simt::{Shared, Warp};

use super::{WordBuffer, WordSource};
use crate::plan::sobol::{FIRST_KEY, FIRST_STEP, RowLayout, scramble};

pub(crate) struct SobolPoints<'a> {
    pub table: &'a [u32],
    pub rows: RowLayout,
    pub scrambles: bool,
    pub words_per_value: usize,
}

pub(crate) struct Row<'a> {
    index: usize,
    coordinates: &'a mut [u32],
}

impl SobolPoints<'_> {
    #[inline(always)]
    fn table_row(&self, index: usize) -> &[u32] {
        &self.table[index * self.rows.width..][..self.rows.width]
    }

    /// Turns `row` into row number `index`, with a step for each bit in which the Gray codes
    /// differ.
    #[inline(always)]
    fn seek(&self, row: &mut Row, index: usize) {
        let changes = std::mem::replace(&mut row.index, index) ^ index;
        let mut steps = changes ^ changes >> 1;
        while steps != 0 {
            let step = self.table_row(FIRST_STEP + steps.trailing_zeros() as usize);
            for (coordinate, step) in row.coordinates.iter_mut().zip(step) {
                *coordinate ^= step;
            }
            steps &= steps - 1;
        }
    }

    /// Writes what `pack` makes of the low and the high word of each coordinate from `first` on.
    #[inline(always)]
    fn write<T>(
        &self,
        row: &mut Row,
        mut first: usize,
        mut out: &mut [T],
        pack: impl Fn([u32; 2]) -> T,
    ) {
        while !out.is_empty() {
            self.seek(row, first / self.rows.width);
            let column = first % self.rows.width;
            let len = out.len().min(self.rows.width - column);
            let (part, coordinates);
            ((part, out), coordinates) = (out.split_at_mut(len), &row.coordinates[column..][..len]);
            let [a, b, c, d] = [0, 1, 2, 3].map(
                #[inline(always)]
                |key| &self.table_row(FIRST_KEY + key)[column..][..len],
            );
            for i in 0..len {
                part[i] = pack(match self.scrambles {
                    true => scramble(coordinates[i], [a[i], b[i], c[i], d[i]]),
                    false => [0, coordinates[i]],
                });
            }
            first += len;
        }
    }
}

impl WordSource for SobolPoints<'_> {
    type Cursor<'a, W: Warp> = Row<'a>;

    fn shared_bytes(&self) -> usize {
        size_of_val(self.table_row(0))
    }

    #[inline(always)]
    fn cursor<'a, W: Warp>(&self, _: W, shared: &'a mut Shared) -> Row<'a> {
        let coordinates = &mut shared.values()[..self.rows.width];
        coordinates.copy_from_slice(self.table_row(0));
        Row { index: 0, coordinates }
    }

    #[inline(always)]
    fn generate<'p, W: Warp>(
        &self,
        row: &mut Row,
        words: Range<usize>,
        pairs: &'p mut WordBuffer,
    ) -> &'p [u32] {
        let first = self.rows.first + words.start / self.words_per_value;
        let pairs = &mut pairs[..words.len() / 2];
        match self.words_per_value {
            1 => self.write(row, first, bytemuck::cast_slice_mut(pairs), |[_, high]| high),
            _ => {
                self.write(row, first, pairs, |[low, high]| u64::from(high) << 32 | u64::from(low))
            }
        }
        bytemuck::cast_slice(pairs)
    }
}
