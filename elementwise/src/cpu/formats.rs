//! Between a tile's elements, packed as they are in memory, and its words.
//!
//! Each function takes whole [`ROUND`](super::strip::ROUND)s of lanes. It returns where its result
//! is, which is where its argument was if nothing had to change. `spare` has 8 bytes for each lane.

use bytemuck::Pod;
use warpmath_device::{bf16, f16};
use warpmath_runtime::ElementType::{self, Bf16, F16, I8, I16, U8, U16};
use warpmath_simt::{Singles, Storage, Stores, Warp};

use super::strip::{Strip, Sweep};

/// What the functions here work with.
#[derive(Clone, Copy)]
pub(super) struct Formats<W> {
    pub warp: W,
    pub lanes: usize,
    pub spare: *mut u8,
}

impl<W: Warp> Formats<W> {
    /// The words of one `part` of `elements`.
    ///
    /// # Safety
    /// The elements must be readable, and the words writable at `to`.
    #[inline(always)]
    pub unsafe fn unpack(
        self,
        element: ElementType,
        part: usize,
        elements: Strip,
        to: *mut u8,
    ) -> Strip {
        if element.parts() == 1 && element.size() >= 4 {
            return elements;
        }
        self.warp.codelet(
            #[inline(always)]
            // SAFETY: passed on to the caller.
            move || unsafe {
                let (real, sweep) = (element.real(), Sweep::new(to, [elements], self.lanes));
                match (real, element.parts()) {
                    (I8, _) => sweep.each(|[x]: [i8; 1]| i32::from(x)),
                    (U8, _) => sweep.each(|[x]: [u8; 1]| u32::from(x)),
                    (I16, _) => sweep.each(|[x]: [i16; 1]| i32::from(x)),
                    (U16, _) => sweep.each(|[x]: [u16; 1]| u32::from(x)),
                    (Bf16, _) => self.convert::<bf16, f32>(elements, to),
                    (F16, 1) => self.convert::<f16, f32>(elements, to),
                    (F16, _) => {
                        pick::<u16>(Sweep::new(self.spare, [elements], self.lanes), part);
                        self.convert::<f16, f32>(Strip::new(self.spare), to);
                    }
                    _ if real.size() == 4 => pick::<u32>(sweep, part),
                    _ => pick::<u64>(sweep, part),
                }
            },
        );
        Strip::new(to)
    }

    /// The elements whose parts are the first of `words`.
    ///
    /// # Safety
    /// Those words must be readable, and the elements writable at `to`.
    #[inline(always)]
    pub unsafe fn pack(self, element: ElementType, words: [Strip; 2], to: *mut u8) -> *mut u8 {
        if element.parts() == 1 && element.size() >= 4 && !words[0].is_uniform() {
            return words[0].start;
        }
        self.warp.codelet(
            #[inline(always)]
            // SAFETY: passed on to the caller.
            move || unsafe {
                let (real, sweep) = (element.real(), Sweep::new(to, words, self.lanes));
                match (real, element.parts(), real.size()) {
                    (Bf16, ..) => self.convert::<f32, bf16>(words[0], to),
                    (F16, 1, _) => self.convert::<f32, f16>(words[0], to),
                    (F16, ..) => {
                        let halves = [self.spare, self.spare.add(self.lanes * size_of::<f16>())];
                        for (part, half) in words.into_iter().zip(halves) {
                            self.convert::<f32, f16>(part, half);
                        }
                        Sweep::new(to, halves.map(Strip::new), self.lanes).each(|z: [u16; 2]| z);
                    }
                    (.., 1) => sweep.each(|[x]: [u32; 1]| x as u8),
                    (.., 2) => sweep.each(|[x]: [u32; 1]| x as u16),
                    (_, 1, 4) => sweep.each(|x: [u32; 1]| x),
                    (_, 1, _) => sweep.each(|x: [u64; 1]| x),
                    (.., 4) => sweep.each(|z: [u32; 2]| z),
                    _ => sweep.each(|z: [u64; 2]| z),
                }
            },
        );
        to
    }

    /// # Safety
    /// The lanes must be readable as `S` in `from`, and writable as `T` at `to`.
    #[inline(always)]
    unsafe fn convert<S: Storage, T: Storage>(self, from: Strip, to: *mut u8) {
        for first in (0..self.lanes).step_by(Singles::<W>::COUNT) {
            // SAFETY: passed on to the caller.
            unsafe {
                T::store(
                    S::load(self.warp, from.at(first)),
                    to.cast::<T>().add(first),
                    Stores::Cached,
                );
            }
        }
    }
}

#[inline(always)]
fn pick<T: Pod>(sweep: Sweep, part: usize) {
    match part {
        0 => sweep.each(|[[re, _]]: [[T; 2]; 1]| re),
        _ => sweep.each(|[[_, im]]: [[T; 2]; 1]| im),
    }
}
