//! Passes that merge short transforms into long ones, in place and without a shuffle.
//!
//! They work on a row of entries. The lanes of an entry may be points of different lines or of
//! one, which only the twiddles know.

use std::sync::atomic::{Ordering, compiler_fence};

use warpmath_device::Result;
use warpmath_simt::{Float, Stores, Warp};

use super::ahead::Ahead;
use super::butterfly::{ANY_PRIME, butterfly, prime_table};
use super::input::Twiddled;
use super::lanes::Split;
use super::table::Table;
use crate::plan::roots::Roots;

/// Passes go depth first down to blocks of this size, which leaves room for their twiddles in L1.
pub(super) const BLOCK_BYTES: usize = 16 << 10;

pub(super) struct Passes<T>(Vec<Pass<T>>);

/// Merges `radix` transforms of `span` entries into one.
struct Pass<T> {
    radix: usize,
    span: usize,
    /// For each entry of a span, the factors of inputs `1..radix`. Single points need none.
    twiddles: Option<Table<T>>,
    prime_table: Vec<[T; 4]>,
}

/// The transforms that the first pass merges.
pub(super) struct Seed<F> {
    pub points: usize,
    pub entries: usize,
    /// Which point is number `.1` of entry `.0`.
    pub point: F,
}

/// Where the last pass leaves a line that lies across the lanes: interleaved, in rows as long as
/// the seed. A row's last entry overlaps the one before it if the lanes do not divide the row.
#[derive(Clone, Copy)]
pub(super) struct Outlet<T> {
    pub to: *mut T,
    pub row_reals: usize,
    /// Between two outputs of a butterfly.
    pub leg_reals: usize,
    pub scale: [T; 2],
    pub stores: Stores,
}

impl<T: Float> Outlet<T> {
    /// For the passes before the last.
    const NONE: Self = Self {
        to: std::ptr::null_mut(),
        row_reals: 0,
        leg_reals: 0,
        scale: [T::ONE; 2],
        stores: Stores::Cached,
    };
}

/// Calls a pass with its radix as a constant.
macro_rules! with_radix {
    ($pass:ident.merge::<$mode:tt> $arguments:tt) => {
        with_radix!($pass.merge::<$mode> $arguments for 2 3 4 5 6 7 8 9 11 13
            else $pass.merge::<W, ANY_PRIME, $mode> $arguments)
    };
    ($pass:ident.merge::<$mode:tt> $arguments:tt for $($radix:literal)* else $other:expr) => {
        match $pass.radix {
            $($radix => $pass.merge::<W, $radix, $mode> $arguments,)*
            _ => $other,
        }
    };
}

/// What a pass does besides its butterflies.
const PLAIN: u8 = 0;
const TWIDDLED: u8 = 1;
const LAST: u8 = 2;
const STREAMED: u8 = 3;

impl<T: Float> Passes<T> {
    pub fn new(seed: Seed<impl Fn(usize, usize) -> usize>, radices: &[usize]) -> Result<Self> {
        let len = seed.points * radices.iter().product::<usize>();
        let (roots, mut merged) = (Roots::new(len)?, 1);
        let pass = |&radix: &usize| {
            let (span, step) = (seed.entries * merged, len / (seed.points * merged * radix));
            let has_twiddles = seed.points * merged > 1;
            merged *= radix;
            let twiddle = |factor: usize| {
                let (entry, leg) = (factor / (radix - 1), 1 + factor % (radix - 1));
                let (start, entry) = (entry / seed.entries * seed.points, entry % seed.entries);
                let (roots, seed) = (&roots, &seed);
                move |point| roots.at(leg * step * (start + (seed.point)(entry, point)))
            };
            let factors = span * (radix - 1);
            let twiddles = has_twiddles.then(|| Table::new(factors, twiddle)).transpose()?;
            let prime_table = if radix > 13 { prime_table(radix) } else { Vec::new() };
            Ok(Pass { radix, span, twiddles, prime_table })
        };
        radices.iter().map(pass).collect::<Result<_>>().map(Self)
    }

    /// For transforms of which each lane has its own, and whose first `points` are done.
    pub fn in_lockstep(points: usize, radices: &[usize]) -> Result<Self> {
        Self::new(Seed { points, entries: points, point: |entry, _| entry }, radices)
    }

    #[inline(always)]
    pub fn last_twiddles(&self) -> &Table<T> {
        self.0.last().and_then(|pass| pass.twiddles.as_ref()).expect("a spread line has a merge")
    }

    /// Whether an [`Outlet`] may stream. A slower last pass gains too little to be worth the code.
    pub fn can_stream(&self) -> bool {
        self.0.last().is_some_and(|last| matches!(last.radix, 4 | 5 | 8))
    }

    /// Runs every pass on any number of whole transforms.
    ///
    /// # Safety
    /// `work` must hold `entries`, and `warp` be of the active level.
    #[inline(always)]
    pub unsafe fn run<W: Warp>(&self, warp: W, work: *mut T, entries: usize, ahead: &mut Ahead) {
        // SAFETY: passed on to the caller.
        unsafe { depth_first(warp, &self.0, work, entries, ahead) }
    }

    /// Runs every pass on one transform, and the last into `outlet`, which may be `work`.
    ///
    /// # Safety
    /// As [`run`](Self::run), and the outlet must have room for the line.
    #[inline(always)]
    pub unsafe fn run_out<W: Warp>(
        &self,
        warp: W,
        work: *mut T,
        outlet: &Outlet<T>,
        ahead: &mut Ahead,
    ) {
        let (last, others) = self.0.split_last().expect("a spread line has a merge");
        let entries = last.radix * last.span;
        // SAFETY: passed on to the caller.
        unsafe {
            if !others.is_empty() {
                depth_first(warp, others, work, entries, ahead);
            }
            if outlet.stores == Stores::Streaming {
                return with_radix!(last.merge::<STREAMED>(warp, work, entries, outlet, ahead)
                    for 4 5 8 else unreachable!());
            }
            with_radix!(last.merge::<LAST>(warp, work, entries, outlet, ahead));
        }
    }
}

unsafe fn depth_first<T: Float, W: Warp>(
    warp: W,
    passes: &[Pass<T>],
    work: *mut T,
    entries: usize,
    ahead: &mut Ahead,
) {
    let Some((last, others)) = passes.split_last() else { return };
    let (whole, fitting) = (last.radix * last.span, BLOCK_BYTES / (2 * W::BYTES));
    let block = if entries <= fitting { entries } else { (fitting / whole).max(1) * whole };
    let mut start = 0;
    while start < entries {
        let (work, entries) =
            (work.wrapping_add(start * Split::<T, W>::REALS), block.min(entries - start));
        // SAFETY: the block is made of whole transforms of the caller's entries.
        unsafe {
            let breadth_first = if entries <= fitting {
                passes
            } else {
                depth_first(warp, others, work, entries, ahead);
                std::slice::from_ref(last)
            };
            for pass in breadth_first {
                match pass.twiddles {
                    None => {
                        with_radix!(pass.merge::<PLAIN>(warp, work, entries, &Outlet::NONE, ahead))
                    }
                    _ => with_radix!(pass.merge::<TWIDDLED>(
                        warp,
                        work,
                        entries,
                        &Outlet::NONE,
                        ahead
                    )),
                }
            }
        }
        start += block;
    }
}

impl<T: Float> Pass<T> {
    #[inline(always)]
    unsafe fn merge<W: Warp, const RADIX: usize, const MODE: u8>(
        &self,
        warp: W,
        work: *mut T,
        entries: usize,
        outlet: &Outlet<T>,
        later: &mut Ahead,
    ) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (entry, mut ahead) = (Split::<T, W>::REALS, *later);
                let radix = if RADIX == ANY_PRIME { self.radix } else { RADIX };
                let step = entry * if MODE == PLAIN { 1 } else { self.span };
                let table = self.twiddles.as_ref().map_or(std::ptr::null(), Table::start);
                let (mut group, end) = (work, work.wrapping_add(entries * entry));
                let stores = if MODE == STREAMED { Stores::Streaming } else { Stores::Cached };
                let outlet = if MODE >= LAST { *outlet } else { Outlet::NONE };
                let (mut row, mut column, scale) = (outlet.to, 0, Split::splat(warp, outlet.scale));
                loop {
                    let (mut at, mut twiddles, group_end) =
                        (group, table, group.wrapping_add(step));
                    while at < group_end {
                        ahead.fetch(RADIX.max(2) * W::BYTES);
                        let to = row.wrapping_add(column.min(outlet.row_reals.wrapping_sub(entry)));
                        butterfly::<T, W, RADIX>(
                            (radix, &self.prime_table),
                            #[inline(always)]
                            |leg| {
                                // Left alone, the compiler loads every factor first and spills
                                // them.
                                compiler_fence(Ordering::SeqCst);
                                // SAFETY: the butterfly stays in its group of `radix` spans, and
                                // the table has `radix - 1` factors for each entry of a span.
                                unsafe {
                                    let value = Split::load(warp, at.add(leg * step));
                                    if const { MODE == PLAIN } || leg == 0 {
                                        return Twiddled(value, None);
                                    }
                                    let twiddle =
                                        Split::load(warp, twiddles.add((leg - 1) * entry));
                                    Twiddled(value, Some(twiddle))
                                }
                            },
                            #[inline(always)]
                            |k, value| {
                                // SAFETY: as above, and the outlet has a row for each seed.
                                unsafe {
                                    if const { MODE >= LAST } {
                                        let to = to.add(k * outlet.leg_reals);
                                        value.scaled(scale).write(to, stores);
                                    } else {
                                        value.store(at.add(k * step));
                                    }
                                }
                            },
                        );
                        at = at.wrapping_add(entry);
                        twiddles = twiddles.wrapping_add((radix - 1) * entry);
                        column += entry;
                        if column >= outlet.row_reals {
                            (row, column) = (row.wrapping_add(outlet.row_reals), 0);
                        }
                    }
                    group = group.wrapping_add(radix * step);
                    if MODE >= LAST || group >= end {
                        break;
                    }
                }
                *later = ahead;
            },
        );
    }
}
