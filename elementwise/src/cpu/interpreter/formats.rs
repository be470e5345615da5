//! Converts between a tile's elements, packed as they are in memory, and its words.
//!
//! Each function returns where its result is, which is where its argument was if nothing had to
//! change.

use bytemuck::Pod;
use warpmath_device::{bf16, f16};
use warpmath_runtime::ElementType::{self, Bf16, F16, I8, I16, U8, U16};
use warpmath_simt::{Singles, Storage, Stores, Warp};

use super::register::{LaneLoop, VirtualRegister};

/// The context of the conversions of one tile.
#[derive(Clone, Copy)]
pub(crate) struct Converter<W> {
    pub warp: W,
    /// A multiple of [`LANE_MULTIPLE`](super::LANE_MULTIPLE).
    pub lanes: usize,
    /// Scratch of 8 bytes for each lane.
    pub spare: *mut u8,
}

impl<W: Warp> Converter<W> {
    /// Widens the real or the imaginary `part` of `elements` to words.
    ///
    /// # Safety
    /// For all lanes, the elements must be readable, and `to` and the spare scratch writable.
    #[inline(always)]
    pub unsafe fn unpack(
        self,
        element: ElementType,
        part: usize,
        elements: VirtualRegister,
        to: *mut u8,
    ) -> VirtualRegister {
        if element.parts() == 1 && element.size() >= 4 {
            return elements;
        }
        self.warp.codelet(
            #[inline(always)]
            // SAFETY: each arm reads the lanes as `element`s and writes them as words.
            move || unsafe {
                let (real, lane_loop) = (element.real(), LaneLoop::new(to, [elements], self.lanes));
                match (real, element.parts()) {
                    (I8, _) => lane_loop.each(|[x]: [i8; 1]| i32::from(x)),
                    (U8, _) => lane_loop.each(|[x]: [u8; 1]| u32::from(x)),
                    (I16, _) => lane_loop.each(|[x]: [i16; 1]| i32::from(x)),
                    (U16, _) => lane_loop.each(|[x]: [u16; 1]| u32::from(x)),
                    (Bf16, _) => self.convert::<bf16, f32>(elements, to),
                    (F16, 1) => self.convert::<f16, f32>(elements, to),
                    (F16, _) => {
                        pick::<u16>(LaneLoop::new(self.spare, [elements], self.lanes), part);
                        self.convert::<f16, f32>(VirtualRegister::new(self.spare), to);
                    }
                    _ if real.size() == 4 => pick::<u32>(lane_loop, part),
                    _ => pick::<u64>(lane_loop, part),
                }
            },
        );
        VirtualRegister::new(to)
    }

    /// Narrows words to elements. Only a complex `element` uses the second of `words`.
    ///
    /// # Safety
    /// For all lanes, the words must be readable, and `to` and the spare scratch writable.
    #[inline(always)]
    pub unsafe fn pack(
        self,
        element: ElementType,
        words: [VirtualRegister; 2],
        to: *mut u8,
    ) -> *mut u8 {
        if element.parts() == 1 && element.size() >= 4 && !words[0].is_uniform() {
            return words[0].start;
        }
        self.warp.codelet(
            #[inline(always)]
            // SAFETY: each arm reads the lanes as words and writes them as `element`s.
            move || unsafe {
                let (real, lane_loop) = (element.real(), LaneLoop::new(to, words, self.lanes));
                match (real, element.parts(), real.size()) {
                    (Bf16, ..) => self.convert::<f32, bf16>(words[0], to),
                    (F16, 1, _) => self.convert::<f32, f16>(words[0], to),
                    (F16, ..) => {
                        let halves = [self.spare, self.spare.add(self.lanes * size_of::<f16>())];
                        for (part, half) in words.into_iter().zip(halves) {
                            self.convert::<f32, f16>(part, half);
                        }
                        LaneLoop::new(to, halves.map(VirtualRegister::new), self.lanes)
                            .each(|z: [u16; 2]| z);
                    }
                    (.., 1) => lane_loop.each(|[x]: [u32; 1]| x as u8),
                    (.., 2) => lane_loop.each(|[x]: [u32; 1]| x as u16),
                    (_, 1, 4) => lane_loop.each(|x: [u32; 1]| x),
                    (_, 1, _) => lane_loop.each(|x: [u64; 1]| x),
                    (.., 4) => lane_loop.each(|z: [u32; 2]| z),
                    _ => lane_loop.each(|z: [u64; 2]| z),
                }
            },
        );
        to
    }

    /// # Safety
    /// The lanes must be readable as `S` in `from`, and writable as `T` at `to`.
    #[inline(always)]
    unsafe fn convert<S: Storage, T: Storage>(self, from: VirtualRegister, to: *mut u8) {
        for first in (0..self.lanes).step_by(Singles::<W>::COUNT) {
            // SAFETY: the lanes are whole steps of this loop, and the caller has promised both
            // sides.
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

/// Copies one part of each complex element.
#[inline(always)]
fn pick<T: Pod>(lane_loop: LaneLoop, part: usize) {
    match part {
        0 => lane_loop.each(|[[re, _]]: [[T; 2]; 1]| re),
        _ => lane_loop.each(|[[_, im]]: [[T; 2]; 1]| im),
    }
}
