//! Turns the keys of a line into entries, and sorted entries into the results.

use std::ops::{BitOr, Shl, Shr, Sub};

use bytemuck::Pod;
use warpmath_simt::Global;

use crate::call::for_size;
use crate::sort::{Goal, KEYS, MOVED, OUT, Sorting, VALUES};

/// An unsigned integer that holds a key, and any position below it.
pub(super) trait Entry:
    Pod
    + Ord
    + Send
    + Sync
    + Sub<Output = Self>
    + BitOr<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    fn of(bits: u64) -> Self;
    /// The lowest 64 bits.
    fn low(self) -> u64;
    /// The bits up to the highest that is set.
    fn width(self) -> u32;
}

macro_rules! entries {
    ($($entry:ty),*) => {$(
        impl Entry for $entry {
            #[inline(always)]
            fn of(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn low(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn width(self) -> u32 {
                Self::BITS - self.leading_zeros()
            }
        }
    )*};
}
entries!(u32, u64, u128);

/// One line of a sort.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub sorting: &'a Sorting<'a>,
    pub offsets: [isize; 4],
    pub position_bits: u32,
}

impl Line<'_> {
    /// The address of each element of an operand, whose type must have the size of `T`.
    #[inline(always)]
    pub fn elements<T>(&self, operand: usize) -> impl Fn(usize) -> *mut T + use<T> {
        let Sorting { inputs, outputs, line, .. } = self.sorting;
        let origin: Global<T> = match operand {
            KEYS | VALUES => inputs[operand / 2].origin(),
            _ => outputs[operand / 2].origin(),
        };
        let (first, stride) = (origin.offset(self.offsets[operand]), line.strides[operand]);
        move |index| first.wrapping_offset(index as isize * stride)
    }

    /// Makes the `entries` of the keys from `first` on.
    #[inline(always)]
    pub fn read<E: Entry>(&self, first: usize, entries: &mut [E]) {
        let (&Sorting { order, goal, line, .. }, shift) = (self.sorting, self.position_bits);
        assert!(first + entries.len() <= line.len);
        for_size!(real order.size, Bits => {
            let keys = self.elements::<Bits>(KEYS);
            // SAFETY: the line has these keys.
            let bits = |index: usize| Into::<u64>::into(unsafe { *keys(index) });
            let places = (first..).zip(entries);
            match goal {
                Goal::Keys => places.for_each(|(index, to)| *to = E::of(order.key(bits(index)))),
                _ => places.for_each(|(index, to)| {
                    *to = E::of(order.tying_key(bits(index))) << shift | E::of(index as u64);
                }),
            }
        })
    }

    /// Writes the results from `first` on.
    ///
    /// # Safety
    /// The `entries` must have been read from this line, and those results must be this thread's.
    #[inline(always)]
    pub unsafe fn write<E: Entry>(&self, first: usize, entries: &[E]) {
        let (&Sorting { order, goal, inputs, .. }, mask) =
            (self.sorting, (1 << self.position_bits) - 1);
        let positions = || (first..).zip(entries.iter().map(|entry| (entry.low() & mask) as usize));
        // SAFETY: the caller vouches for the results, and each position is one of the line's.
        unsafe {
            let gather = |from: usize, to: usize| {
                for_size!(any inputs[from / 2].element().size(), Bits => {
                    let (from, to) = (self.elements::<Bits>(from), self.elements::<Bits>(to));
                    positions().for_each(|(index, own)| to(index).write_unaligned(from(own).read_unaligned()));
                })
            };
            let number = |to: usize| {
                let to = self.elements::<i64>(to);
                positions().for_each(|(index, own)| *to(index) = own as i64);
            };
            match goal {
                Goal::Keys => for_size!(real order.size, Bits => {
                    let to = self.elements::<Bits>(OUT);
                    (first..).zip(entries).for_each(|(index, own)| *to(index) = order.bits(own.low()) as Bits);
                }),
                Goal::Positions => number(OUT),
                Goal::Pairs => [KEYS, VALUES].into_iter().for_each(|from| gather(from, from + 1)),
                Goal::KeysAndPositions => {
                    gather(KEYS, OUT);
                    number(MOVED);
                }
            }
        }
    }
}
