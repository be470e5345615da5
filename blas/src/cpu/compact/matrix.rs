//! Matrices in scratch in the compact layout, with one in each lane, and the transposing copies
//! between that and an operand.

use std::ops::Range;

use warpmath_runtime::LoopNest;
use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, MAX_LANES, Warp, unroll};

use super::arithmetic::{constant, lane_numbers, only_lane};
use crate::cpu::strided::Strided;
use crate::engine::{Matrix, Strides};

/// For each lane, the offset of its matrix in an operand.
pub(in crate::cpu) type Offsets = [isize; MAX_LANES];

/// A matrix in each lane. An entry is a register, or two if it is `COMPLEX`. It does not know its
/// shape, so each access is unsafe.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct CompactMatrix<T, W, const COMPLEX: bool> {
    pub warp: W,
    reals: Strided<T>,
}

// SAFETY: it is only an address and a layout, and each access through it is unsafe.
unsafe impl<T, W: Warp, const COMPLEX: bool> Sync for CompactMatrix<T, W, COMPLEX> {}

/// The entries of scratch that a matrix of `shape` takes, by rows or by columns.
pub(in crate::cpu) fn compact_entries([rows, columns]: [usize; 2]) -> usize {
    pitch(rows) * pitch(columns)
}

/// The distance between rows of `len` entries. It is padded, since a walk down rows whose length is
/// a power of two would keep to a few sets of the cache.
#[inline(always)]
fn pitch(len: usize) -> usize {
    if len.is_multiple_of(16) { len + 2 } else { len }
}

impl<T: Float, W: Warp, const COMPLEX: bool> CompactMatrix<T, W, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };
    /// The reals of an entry.
    const ENTRY: usize = Self::PARTS * Lanes::<T, W>::COUNT;

    /// Takes the scratch for a matrix of `shape` from the start of `scratch`, and advances that.
    #[inline(always)]
    pub fn take(warp: W, scratch: &mut *mut T, shape: [usize; 2], by_columns: bool) -> Self {
        let origin =
            std::mem::replace(scratch, scratch.wrapping_add(compact_entries(shape) * Self::ENTRY));
        let across = pitch(shape[usize::from(!by_columns)]) * Self::ENTRY;
        let strides = Strides { row: across as isize, column: Self::ENTRY as isize };
        let strides = if by_columns { strides.transposed() } else { strides };
        Self { warp, reals: Strided { origin, strides, next: 0 } }
    }

    /// This matrix, with strides that the compiler knows. It must lie by rows of `COLUMNS`.
    #[inline(always)]
    pub fn dense<const COLUMNS: usize>(self) -> Self {
        Self::take(self.warp, &mut { self.reals.origin }, [0, COLUMNS], false)
    }

    /// This matrix, with a column stride that the compiler knows. It must lie by rows.
    #[inline(always)]
    pub fn by_rows(self) -> Self {
        let strides = Strides { column: Self::ENTRY as isize, ..self.reals.strides };
        Self { reals: Strided { strides, ..self.reals }, ..self }
    }

    /// This matrix, with a row stride that the compiler knows. It must lie by columns.
    #[inline(always)]
    pub fn by_columns(self) -> Self {
        self.transposed().by_rows().transposed()
    }

    /// Where a row starts.
    #[inline(always)]
    pub fn address(self, row: usize) -> *mut T {
        self.reals.at(row, 0)
    }

    #[inline(always)]
    pub fn starting_at(self, row: usize, column: usize) -> Self {
        Self { reals: self.reals.starting_at(row, column), ..self }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { reals: self.reals.transposed(), ..self }
    }

    /// This matrix, with its `rows` in the opposite order.
    #[inline(always)]
    pub fn upside_down(self, rows: usize) -> Self {
        let strides = Strides { row: -self.reals.strides.row, ..self.reals.strides };
        Self { reals: Strided { strides, ..self.reals.starting_at(rows - 1, 0) }, ..self }
    }

    /// # Safety
    /// The entry must exist.
    #[inline(always)]
    pub unsafe fn get(self, row: usize, column: usize) -> Split<T, W, COMPLEX> {
        let at = self.reals.at(row, column);
        // SAFETY: the entry exists, and is one register for each part.
        unsafe {
            let re = Lanes::load(self.warp, at);
            Split {
                re,
                im: if COMPLEX { Lanes::load(self.warp, at.add(Self::ENTRY / 2)) } else { re },
            }
        }
    }

    /// Reads an entry that will be written back with only some lanes changed. After a plain read
    /// the compiler would make that a masked store, which takes dozens of cycles on AMD.
    ///
    /// # Safety
    /// The entry must exist.
    #[inline(always)]
    pub unsafe fn get_to_blend(self, row: usize, column: usize) -> Split<T, W, COMPLEX> {
        let at = self.reals.at(row, column).cast::<Lanes<T, W>>();
        // SAFETY: the entry exists. Scratch is aligned for registers.
        unsafe {
            let re = at.read_volatile();
            Split { re, im: if COMPLEX { at.add(1).read_volatile() } else { re } }
        }
    }

    /// # Safety
    /// The entry must exist.
    #[inline(always)]
    pub unsafe fn set(self, row: usize, column: usize, value: Split<T, W, COMPLEX>) {
        let at = self.reals.at(row, column);
        // SAFETY: the entry exists, and is one register for each part.
        unsafe {
            value.re.store(at);
            if COMPLEX {
                value.im.store(at.add(Self::ENTRY / 2));
            }
        }
    }

    /// A matrix times a vector. Gives `finish` the number of each of the first `rows`, and the dot
    /// product of its first `len` entries with the first row of `weights`, or with its conjugate.
    ///
    /// # Safety
    /// The entries that are multiplied must exist.
    #[inline(always)]
    pub unsafe fn dots<const CONJUGATE: bool>(
        self,
        [rows, len]: [usize; 2],
        weights: Self,
        mut finish: impl FnMut(usize, Split<T, W, COMPLEX>),
    ) {
        let mut row = 0;
        macro_rules! at_a_time {
            ($count:literal) => {
                for _ in 0..(rows - row) / $count {
                    let mut sums = [Split::real(Lanes::zero(self.warp)); $count];
                    for k in 0..len {
                        // SAFETY: `row + i` is below `rows`, and `k` below `len`.
                        unsafe {
                            let weight = weights.get(0, k);
                            let weight = if CONJUGATE { weight.conjugate() } else { weight };
                            unroll!(i in 0..$count => {
                                sums[i] = weight.mul_add(self.get(row + i, k), sums[i]);
                            });
                        }
                    }
                    for i in 0..$count {
                        finish(row + i, sums[i]);
                    }
                    row += $count;
                }
            };
        }
        if const { W::HAS_FIXED_SIZE_KERNELS } {
            at_a_time!(4);
            at_a_time!(2);
        }
        at_a_time!(1);
    }

    /// Reads, in each lane, the entry of `column` in the row that the lane names.
    ///
    /// # Safety
    /// All those entries must exist.
    #[inline(always)]
    pub unsafe fn gather(self, rows: &[usize; MAX_LANES], column: usize) -> Split<T, W, COMPLEX> {
        let mut entry = Split::real(Lanes::zero(self.warp));
        unroll!(lane in 0..Lanes::<T, W>::COUNT => {
            // SAFETY: the caller vouches for each lane's row.
            let own = unsafe { self.get(rows[lane], column) };
            entry = Split::select(only_lane(self.warp, lane), own, entry);
        });
        entry
    }

    /// In each lane, exchanges `row` with the row that the lane names.
    ///
    /// # Safety
    /// All those rows must exist, and have `columns` entries.
    #[inline(always)]
    pub unsafe fn swap_rows(self, row: usize, others: &[usize; MAX_LANES], columns: usize) {
        let lanes = Lanes::<T, W>::COUNT;
        for column in 0..columns {
            // SAFETY: the caller vouches for the rows, and each access is one lane of an entry.
            unsafe {
                let theirs = self.gather(others, column);
                unroll!(lane in 0..Lanes::<T, W>::COUNT => {
                    for part in 0..Self::PARTS {
                        let at = |row| self.reals.at(row, column).add(part * lanes + lane);
                        *at(others[lane]) = *at(row);
                    }
                });
                self.set(row, column, theirs);
            }
        }
    }

    /// Conjugates every entry in place.
    ///
    /// # Safety
    /// The matrix must have this shape.
    #[inline(always)]
    pub unsafe fn conjugate(self, [rows, columns]: [usize; 2]) {
        for row in 0..if COMPLEX { rows } else { 0 } {
            for column in 0..columns {
                // SAFETY: the entry is within the shape.
                unsafe { self.set(row, column, self.get(row, column).conjugate()) };
            }
        }
    }

    /// Copies each lane's matrix from the operand if `IN`, and else back to it. Lanes that share a
    /// matrix must then hold the same values.
    ///
    /// # Safety
    /// The offsets must be those of matrices of the operand, and its shape fit here.
    #[inline(always)]
    pub unsafe fn copy<const IN: bool>(self, operand: &Matrix, offsets: &Offsets) {
        self.warp.codelet(
            #[inline(always)]
            move || {
                let (stored, own) = match operand.strides().row == 1 && operand.rows() > 1 {
                    true => (operand.transposed(), self.transposed()),
                    false => (*operand, self),
                };
                let ([mut lines, mut len], strides) = (stored.shape(), stored.strides());
                let is_dense = |Strides { row, column }| row == len as isize * column;
                if is_dense(strides) && is_dense(own.reals.strides) {
                    (lines, len) = (1, lines * len);
                }
                let mut starts = [std::ptr::null_mut::<T>(); MAX_LANES];
                for line in 0..lines {
                    unroll!(lane in 0..Lanes::<T, W>::COUNT => {
                        let entries = offsets[lane] + line as isize * strides.row;
                        let offset = entries * Self::PARTS as isize;
                        starts[lane] = stored.start().cast::<T>().wrapping_offset(offset);
                    });
                    let own = own.starting_at(line, 0);
                    // SAFETY: the caller vouches that the operand's shape exists on both sides.
                    unsafe { own.copy_line::<IN>(&starts, strides.column, len) };
                }
                if IN && operand.is_conjugate() {
                    // SAFETY: the caller vouches that the operand's shape exists on both sides.
                    unsafe { self.conjugate(operand.shape()) };
                }
            },
        );
    }

    /// Copies some `bands` of one matrix from `a` if `IN`, and else back. A band is a row here, and
    /// has one of `a`'s rows in each lane. Lanes without a row start as zero.
    ///
    /// # Safety
    /// `a` must have a row in each of those bands, and they must exist here.
    #[inline(always)]
    pub unsafe fn copy_spread<const IN: bool>(self, a: &Matrix, bands: Range<usize>) {
        let ([m, n], lanes) = (a.shape(), Lanes::<T, W>::COUNT);
        let (whole, ragged) = (bands.end.min(m / lanes), m % lanes);
        let rows_of = |count: usize| -> Offsets {
            std::array::from_fn(|lane| lane.min(count - 1) as isize * a.strides().row)
        };
        let strides = Strides { row: a.strides().row * lanes as isize, ..a.strides() };
        // SAFETY: the caller vouches for the bands, and no lane goes beyond the last row of `a`.
        unsafe {
            let first_lane = a.with_layout([whole, n], strides).with_rows(bands.start..whole);
            self.starting_at(bands.start, 0).copy::<IN>(&first_lane, &rows_of(lanes));
            if whole == bands.end {
                return;
            }
            let last = self.starting_at(whole, 0);
            let exists = lane_numbers(self.warp).below(constant(self.warp, ragged as f64));
            // Lanes without a row repeat the last one on their way back.
            for column in 0..if IN { 0 } else { n } {
                let value = last.get(0, column);
                last.set(0, column, Split::select(exists, value, value.broadcast(ragged - 1)));
            }
            last.copy::<IN>(&a.with_rows(m - ragged..m - ragged + 1), &rows_of(ragged));
            for column in 0..if IN { n } else { 0 } {
                let zero = Split::real(Lanes::zero(self.warp));
                last.set(0, column, Split::select(exists, last.get(0, column), zero));
            }
        }
    }

    /// Copies the first row from or to each lane's `len` entries, which are `stride` apart.
    ///
    /// # Safety
    /// The `len` entries must exist on both sides.
    #[inline(always)]
    unsafe fn copy_line<const IN: bool>(
        self,
        starts: &[*mut T; MAX_LANES],
        stride: isize,
        len: usize,
    ) {
        let (lanes, reals) = (Lanes::<T, W>::COUNT, len * Self::PARTS);
        // SAFETY: each lane's line has these reals.
        unsafe {
            if stride != 1 {
                for real in 0..reals {
                    let offset = (real - real % Self::PARTS) as isize * stride
                        + (real % Self::PARTS) as isize;
                    for (lane, start) in starts[..lanes].iter().enumerate() {
                        let (own, stored) = (self.register(real).add(lane), start.offset(offset));
                        if IN { *own = *stored } else { *stored = *own }
                    }
                }
                return;
            }
            for first in (0..reals / lanes).map(|square| square * lanes) {
                self.copy_square::<IN>(starts, first, lanes);
            }
            match reals % lanes {
                0 => {}
                _ if reals > lanes => self.copy_square::<IN>(starts, reals - lanes, lanes),
                _ => self.copy_square::<IN>(starts, 0, reals),
            }
        }
    }

    /// The register of the first row that holds a line's real number `real`.
    #[inline(always)]
    fn register(self, real: usize) -> *mut T {
        self.reals.at(0, real / Self::PARTS).wrapping_add(real % Self::PARTS * Lanes::<T, W>::COUNT)
    }

    /// Transposes `count` reals of each lane's line, from `first` on.
    ///
    /// # Safety
    /// The reals must exist on both sides, and `count` must be at most the number of lanes.
    #[inline(always)]
    unsafe fn copy_square<const IN: bool>(
        self,
        starts: &[*mut T; MAX_LANES],
        first: usize,
        count: usize,
    ) {
        let (own, mut square) =
            (self.starting_at(0, first / Self::PARTS), [Lanes::zero(self.warp); MAX_LANES]);
        // SAFETY: only the first `count` registers and lanes are touched.
        unsafe {
            unroll!(i in 0..Lanes::<T, W>::COUNT => {
                if IN {
                    square[i] = Lanes::load_first(self.warp, starts[i].add(first), count);
                } else if i < count {
                    square[i] = Lanes::load(self.warp, own.register(i));
                }
            });
            Lanes::transpose(&mut square);
            unroll!(i in 0..Lanes::<T, W>::COUNT => {
                if !IN {
                    square[i].store_first(starts[i].add(first), count);
                } else if i < count {
                    square[i].store(own.register(i));
                }
            });
        }
    }
}

/// Sets each operand's offsets for the items of a group. Lanes beyond the last item repeat it.
///
/// Returning them would take a copy, whose wide loads wait for the narrow stores.
#[inline(always)]
pub(super) fn set_offsets<const N: usize>(
    offsets: &mut [Offsets; N],
    lanes: usize,
    items: Range<usize>,
    of_item: impl Fn(usize) -> [isize; N],
) {
    for lane in 0..lanes {
        let item = of_item((items.start + lane).min(items.end - 1));
        offsets.iter_mut().zip(item).for_each(|(operand, offset)| operand[lane] = offset);
    }
}

/// [`set_offsets`] where the items are the matrices of `batch`.
#[inline(always)]
pub(in crate::cpu) fn set_batch_offsets<const N: usize>(
    offsets: &mut [Offsets; N],
    lanes: usize,
    items: Range<usize>,
    batch: &LoopNest<N>,
) {
    #[inline(never)]
    fn one_by_one<const N: usize>(
        offsets: &mut [Offsets; N],
        lanes: usize,
        items: Range<usize>,
        batch: &LoopNest<N>,
    ) {
        set_offsets(offsets, lanes, items, |item| batch.offsets(item));
    }
    if batch.depth() > 1 || items.len() < lanes {
        return one_by_one(offsets, lanes, items, batch);
    }
    for (operand, stride) in offsets.iter_mut().zip(batch.inner().strides) {
        let mut offset = items.start as isize * stride;
        for own in &mut operand[..lanes] {
            (*own, offset) = (offset, offset.wrapping_add(stride));
        }
    }
}
