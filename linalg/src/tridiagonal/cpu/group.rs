//! Moves the rows of a group of systems, which has one system in each lane, between memory and
//! registers.
//!
//! They move in tiles of as many registers as there are lanes. A complex row takes two registers.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_runtime::Loop;
use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, MAX_LANES, Stores, Warp, prefetch_far};

use super::Arrays;
use crate::tridiagonal::systems::{OPERANDS, STATUS, Systems, X};
use crate::tridiagonal::tuning::{MAX_PREFETCHED_BYTES, PREFETCH_BYTES};

pub(super) type Tile<T, W> = [Lanes<T, W>; MAX_LANES];

/// How the lanes of one operand lie in memory.
#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    /// Every lane has the same numbers.
    Shared,
    /// A row of all the lanes is contiguous.
    SideBySide,
    /// The rows of each lane are contiguous.
    Contiguous,
    Scattered,
}

#[derive(Clone, Copy)]
pub(super) struct Group<T, W, const COMPLEX: bool> {
    warp: W,
    arrays: Arrays,
    rows: Loop<OPERANDS>,
    /// The offsets of each lane's system. Spare lanes repeat the last system.
    pub offsets: [[isize; OPERANDS]; MAX_LANES],
    patterns: [Pattern; STATUS],
    /// For each operand, the distance to what should be prefetched.
    ahead: [isize; STATUS],
    real: PhantomData<T>,
}

impl<T: Float, W: Warp, const COMPLEX: bool> Group<T, W, COMPLEX> {
    pub const LANES: usize = Lanes::<T, W>::COUNT;
    pub const ALL_LANES: u32 = (1 << Self::LANES) - 1;
    pub const PARTS: usize = 1 + COMPLEX as usize;
    pub const TILE_ROWS: usize = Self::LANES / Self::PARTS;

    /// The group of the systems from `first` on, of which there must be at least one.
    #[inline(always)]
    pub fn new(warp: W, systems: &Systems, arrays: Arrays, first: usize) -> Self {
        let (batch, rows) = (&systems.batch, systems.rows);
        let lane_of = |member| if COMPLEX { Lanes::<T, W>::zip_lane(member) } else { member };
        let (mut offsets, last) = ([[0; OPERANDS]; MAX_LANES], batch.count() - 1);
        for member in 0..Self::LANES {
            offsets[lane_of(member)] = batch.offsets(last.min(first + member));
        }
        let (mut patterns, mut ahead) = ([Pattern::Scattered; STATUS], [0; STATUS]);
        let (inner, size) = (batch.inner(), Self::PARTS * size_of::<T>());
        let is_one_run = first % inner.len + Self::LANES <= inner.len;
        for operand in 0..STATUS {
            let next_group = inner.strides[operand].wrapping_mul(Self::LANES as isize);
            (patterns[operand], ahead[operand]) =
                match (inner.strides[operand], rows.strides[operand]) {
                    (0, _) if is_one_run || batch.depth() == 1 => (Pattern::Shared, 0),
                    (1, along) if is_one_run => {
                        (Pattern::SideBySide, along.wrapping_mul(Self::TILE_ROWS as isize))
                    }
                    (_, 1) if rows.len * size <= MAX_PREFETCHED_BYTES => {
                        (Pattern::Contiguous, next_group)
                    }
                    (_, 1) => (Pattern::Contiguous, (PREFETCH_BYTES / size) as isize),
                    _ => (Pattern::Scattered, 0),
                };
        }
        Self { warp, arrays, rows, offsets, patterns, ahead, real: PhantomData }
    }

    /// The address of the real part of an entry.
    #[inline(always)]
    fn at(&self, operand: usize, lane: usize, row: usize) -> *mut T {
        let offset = self.offsets[lane][operand] + row as isize * self.rows.strides[operand];
        self.arrays.at(operand, offset * Self::PARTS as isize)
    }

    #[inline(always)]
    pub fn get(tile: &Tile<T, W>, row: usize) -> Split<T, W, COMPLEX> {
        let first = row * Self::PARTS % MAX_LANES;
        Split { re: tile[first], im: tile[first + Self::PARTS - 1] }
    }

    #[inline(always)]
    pub fn set(tile: &mut Tile<T, W>, row: usize, value: Split<T, W, COMPLEX>) {
        let first = row * Self::PARTS % MAX_LANES;
        tile[first + Self::PARTS - 1] = value.im;
        tile[first] = value.re;
    }

    /// Reads `rows` of an input to the start of `tile`.
    ///
    /// # Safety
    /// The rows must exist, and be at most [`TILE_ROWS`](Self::TILE_ROWS).
    #[inline(always)]
    pub unsafe fn read(&self, operand: usize, rows: Range<usize>, tile: &mut Tile<T, W>) {
        let (warp, parts) = (self.warp, rows.len() * Self::PARTS);
        let ahead = self.ahead[operand].wrapping_mul(Self::PARTS as isize);
        // SAFETY: each arm reads only these rows of the lanes' systems, as its pattern lays them out.
        unsafe {
            match self.patterns[operand] {
                Pattern::Shared => {
                    for (i, to) in tile[..parts].iter_mut().enumerate() {
                        let from = self.at(operand, 0, rows.start + i / Self::PARTS);
                        *to = Lanes::splat(warp, *from.add(i % Self::PARTS));
                    }
                }
                Pattern::SideBySide => {
                    for i in 0..rows.len() {
                        let from = self.at(operand, 0, rows.start + i);
                        prefetch_far(from.wrapping_offset(ahead));
                        if COMPLEX {
                            let Split { re, im } = Split::<T, W>::read(warp, from);
                            Self::set(tile, i, Split { re, im });
                        } else {
                            tile[i] = Lanes::load(warp, from);
                        }
                    }
                }
                Pattern::Contiguous => {
                    for (lane, to) in tile[..Self::LANES].iter_mut().enumerate() {
                        let from = self.at(operand, lane, rows.start);
                        prefetch_far(from.wrapping_offset(ahead));
                        *to = Lanes::load_first(warp, from, parts);
                    }
                    Lanes::transpose(tile);
                }
                Pattern::Scattered => {
                    for (i, to) in tile[..parts].iter_mut().enumerate() {
                        *to = Lanes::from_fn(
                            warp,
                            #[inline(always)]
                            |lane| {
                                let from = self.at(operand, lane, rows.start + i / Self::PARTS);
                                *from.add(i % Self::PARTS)
                            },
                        );
                    }
                }
            }
        }
    }

    /// Writes the start of `tile` to `rows` of `x`, in the `lanes` whose bit is set. It spoils the tile.
    ///
    /// # Safety
    /// The rows must exist, and be at most [`TILE_ROWS`](Self::TILE_ROWS). Only this thread may work on
    /// the systems.
    #[inline(always)]
    pub unsafe fn write(&self, rows: Range<usize>, lanes: u32, tile: &mut Tile<T, W>) {
        let parts = rows.len() * Self::PARTS;
        // SAFETY: each arm writes only these rows of the chosen systems, as its pattern lays them out.
        unsafe {
            match self.patterns[X] {
                Pattern::SideBySide if lanes == Self::ALL_LANES => {
                    for i in 0..rows.len() {
                        let (to, Split { re, im }) =
                            (self.at(X, 0, rows.start + i), Self::get(tile, i));
                        if COMPLEX {
                            Split::<T, W> { re, im }.write(to, Stores::Cached);
                        } else {
                            re.store(to);
                        }
                    }
                }
                Pattern::Contiguous if lanes == Self::ALL_LANES => {
                    Lanes::transpose(tile);
                    for (lane, values) in tile[..Self::LANES].iter().enumerate() {
                        let to = self.at(X, lane, rows.start);
                        if parts == Self::LANES {
                            values.store(to)
                        } else {
                            values.store_first(to, parts)
                        }
                    }
                }
                _ => {
                    for lane in (0..Self::LANES).filter(|lane| lanes >> lane & 1 == 1) {
                        for (i, values) in tile[..parts].iter().enumerate() {
                            let to = self.at(X, lane, rows.start + i / Self::PARTS);
                            *to.add(i % Self::PARTS) = values.as_slice()[lane];
                        }
                    }
                }
            }
        }
    }
}
