//! Matrices in scratch with one in each lane, and their way there and back.

use std::ops::Range;

use warpmath_runtime::LoopNest;
use warpmath_simt::{Float, Lanes, MAX_LANES, Warp, unroll};

use super::number::{Number, only_lane};
use super::strided::Strided;
use crate::plan::{Matrix, Strides};

/// For each lane, the offset of its matrix in an operand.
pub(super) type Offsets = [isize; MAX_LANES];

/// An entry is a register, or two if it is `COMPLEX`. Every unsafe method needs the entries that
/// it names to exist.
#[derive(Clone, Copy)]
pub(super) struct Lanewise<T, W, const COMPLEX: bool> {
    pub warp: W,
    reals: Strided<T>,
}

/// The entries of scratch for a matrix of `shape`, in either order.
pub(super) fn room([rows, columns]: [usize; 2]) -> usize {
    pitch(rows) * pitch(columns)
}

/// A walk across lines whose length is a power of two would keep to a few sets of the cache.
#[inline(always)]
fn pitch(len: usize) -> usize {
    if len.is_multiple_of(16) { len + 2 } else { len }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Lanewise<T, W, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };
    /// The reals of an entry.
    const ENTRY: usize = Self::PARTS * Lanes::<T, W>::COUNT;

    /// Takes [`room`] for a matrix from the start of `scratch`.
    #[inline(always)]
    pub fn take(warp: W, scratch: &mut *mut T, shape: [usize; 2], by_columns: bool) -> Self {
        let origin = std::mem::replace(scratch, scratch.wrapping_add(room(shape) * Self::ENTRY));
        let across = pitch(shape[usize::from(!by_columns)]) * Self::ENTRY;
        let strides = Strides { row: across as isize, column: Self::ENTRY as isize };
        let strides = if by_columns { strides.transposed() } else { strides };
        Self { warp, reals: Strided { origin, strides, next: 0 } }
    }

    /// Tells the compiler that it lies by rows of `COLUMNS`, as it must.
    #[inline(always)]
    pub fn dense<const COLUMNS: usize>(self) -> Self {
        Self::take(self.warp, &mut { self.reals.origin }, [0, COLUMNS], false)
    }

    /// Tells the compiler that it lies by rows, as it must.
    #[inline(always)]
    pub fn by_rows(self) -> Self {
        let strides = Strides { column: Self::ENTRY as isize, ..self.reals.strides };
        Self { reals: Strided { strides, ..self.reals }, ..self }
    }

    #[inline(always)]
    pub fn starting_at(self, row: usize, column: usize) -> Self {
        Self { reals: self.reals.starting_at(row, column), ..self }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { reals: Strided { strides: self.reals.strides.transposed(), ..self.reals }, ..self }
    }

    /// With its `rows` in the opposite order.
    #[inline(always)]
    pub fn upside_down(self, rows: usize) -> Self {
        let strides = Strides { row: -self.reals.strides.row, ..self.reals.strides };
        Self { reals: Strided { strides, ..self.reals.starting_at(rows - 1, 0) }, ..self }
    }

    #[inline(always)]
    pub unsafe fn get(self, row: usize, column: usize) -> Number<T, W, COMPLEX> {
        let at = self.reals.at(row, column);
        // SAFETY: see the type.
        unsafe {
            let re = Lanes::load(self.warp, at);
            Number {
                re,
                im: if COMPLEX { Lanes::load(self.warp, at.add(Self::ENTRY / 2)) } else { re },
            }
        }
    }

    /// For an entry that goes back with only some lanes changed. Were it a plain read, the compiler
    /// would make a masked store of that, which takes dozens of cycles on AMD.
    #[inline(always)]
    pub unsafe fn get_to_blend(self, row: usize, column: usize) -> Number<T, W, COMPLEX> {
        let at = self.reals.at(row, column).cast::<Lanes<T, W>>();
        // SAFETY: see the type. Scratch is aligned for registers.
        unsafe {
            let re = at.read_volatile();
            Number { re, im: if COMPLEX { at.add(1).read_volatile() } else { re } }
        }
    }

    #[inline(always)]
    pub unsafe fn set(self, row: usize, column: usize, value: Number<T, W, COMPLEX>) {
        let at = self.reals.at(row, column);
        // SAFETY: see the type.
        unsafe {
            value.re.store(at);
            if COMPLEX {
                value.im.store(at.add(Self::ENTRY / 2));
            }
        }
    }

    /// Gives `finish` each of the first `rows`, with the sum of its first `len` entries times those
    /// of the first row of `weights`, or of their conjugates.
    #[inline(always)]
    pub unsafe fn dots<const CONJUGATE: bool>(
        self,
        [rows, len]: [usize; 2],
        weights: Self,
        mut finish: impl FnMut(usize, Number<T, W, COMPLEX>),
    ) {
        let mut row = 0;
        macro_rules! at_a_time {
            ($count:literal) => {
                for _ in 0..(rows - row) / $count {
                    let mut sums = [Number::real(Lanes::zero(self.warp)); $count];
                    for k in 0..len {
                        // SAFETY: see the type.
                        unsafe {
                            let weight = weights.get(0, k);
                            let weight = if CONJUGATE { weight.conjugate() } else { weight };
                            unroll!(i in 0..$count => {
                                sums[i] = weight.mul_add(self.get(row + i, k), sums[i]);
                            });
                        }
                    }
                    unroll!(i in 0..$count => { finish(row + i, sums[i]) });
                    row += $count;
                }
            };
        }
        at_a_time!(4);
        at_a_time!(2);
        at_a_time!(1);
    }

    /// In each lane, the entry in the row that the lane names.
    #[inline(always)]
    pub unsafe fn gather(self, rows: &[usize; MAX_LANES], column: usize) -> Number<T, W, COMPLEX> {
        let mut entry = Number::real(Lanes::zero(self.warp));
        unroll!(lane in 0..Lanes::<T, W>::COUNT => {
            // SAFETY: see the type.
            entry = unsafe { self.get(rows[lane], column) }.or(only_lane(self.warp, lane), entry);
        });
        entry
    }

    /// In each lane, exchanges `row` with the row that the lane names.
    #[inline(always)]
    pub unsafe fn swap_rows(self, row: usize, others: &[usize; MAX_LANES], columns: usize) {
        let lanes = Lanes::<T, W>::COUNT;
        for column in 0..columns {
            // SAFETY: see the type.
            unsafe {
                let theirs = self.gather(others, column);
                unroll!(lane in 0..Lanes::<T, W>::COUNT => {
                    unroll!(part in 0..Self::PARTS => {
                        let at = |row| self.reals.at(row, column).add(part * lanes + lane);
                        *at(others[lane]) = *at(row);
                    });
                });
                self.set(row, column, theirs);
            }
        }
    }

    #[inline(always)]
    pub unsafe fn conjugate(self, [rows, columns]: [usize; 2]) {
        for row in 0..if COMPLEX { rows } else { 0 } {
            for column in 0..columns {
                // SAFETY: see the type.
                unsafe { self.set(row, column, self.get(row, column).conjugate()) };
            }
        }
    }

    /// Fetches each lane's matrix if `IN`, and else puts it back. Lanes that share a matrix must
    /// then hold the same values.
    ///
    /// # Safety
    /// The offsets must be those of matrices of the operand, and its shape fit here.
    #[inline(always)]
    pub unsafe fn copy<const IN: bool>(self, operand: &Matrix, offsets: &Offsets) {
        self.warp.codelet(
            #[inline(always)]
            move || {
                let (Matrix { shape: [mut lines, mut len], strides, origin, .. }, own) =
                    match operand.strides.row == 1 && operand.rows() > 1 {
                        true => (operand.transposed(), self.transposed()),
                        false => (*operand, self),
                    };
                let is_dense = |Strides { row, column }| row == len as isize * column;
                if is_dense(strides) && is_dense(own.reals.strides) {
                    (lines, len) = (1, lines * len);
                }
                let mut starts = [std::ptr::null_mut::<T>(); MAX_LANES];
                for line in 0..lines {
                    unroll!(lane in 0..Lanes::<T, W>::COUNT => {
                        let entries = offsets[lane] + line as isize * strides.row;
                        let offset = entries * Self::PARTS as isize;
                        starts[lane] = origin.add(0).cast::<T>().wrapping_offset(offset);
                    });
                    let own = own.starting_at(line, 0);
                    // SAFETY: passed on to the caller.
                    unsafe { own.copy_line::<IN>(&starts, strides.column, len) };
                }
                if IN && operand.conjugate {
                    // SAFETY: passed on to the caller.
                    unsafe { self.conjugate(operand.shape) };
                }
            },
        );
    }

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
    #[inline(always)]
    unsafe fn copy_square<const IN: bool>(
        self,
        starts: &[*mut T; MAX_LANES],
        first: usize,
        count: usize,
    ) {
        let (own, mut square) =
            (self.starting_at(0, first / Self::PARTS), [Lanes::zero(self.warp); MAX_LANES]);
        // SAFETY: passed on to the caller.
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
pub(super) fn set_batch_offsets<const N: usize>(
    offsets: &mut [Offsets; N],
    lanes: usize,
    items: Range<usize>,
    batch: &LoopNest<N>,
) {
    if batch.depth() > 1 || items.len() < lanes {
        return set_offsets(
            offsets,
            lanes,
            items,
            #[inline(always)]
            |item| batch.offsets(item),
        );
    }
    for (operand, stride) in offsets.iter_mut().zip(batch.inner().strides) {
        let mut offset = items.start as isize * stride;
        for own in &mut operand[..lanes] {
            (*own, offset) = (offset, offset.wrapping_add(stride));
        }
    }
}
