//! Mixed-radix Cooley-Tukey passes, by decimation in time. Nearly all of the CPU's arithmetic is
//! here.
//!
//! A pass combines `radix` short transforms into a longer one, in place and without a shuffle. The
//! inputs must be in [digit-reversed](digit_reversed) order, and the outputs come in natural order.
//! The passes work on a row of vectors, whose lanes may be points of different lines or of one
//! line: only the twiddles differ. They run depth first, so that most of them find their data in
//! L1.

use std::ops::Range;
use std::sync::atomic::{Ordering, compiler_fence};

use warpmath_device::Result;
use warpmath_runtime::memory;
use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{Float, Global, Level, Stores, Warp};

use super::butterfly::{ANY_ODD, butterfly, odd_table};
use super::input::Twiddled;
use super::table::Table;
use crate::cpu::tuning::l1_block_bytes;
use crate::plan::roots::Roots;

/// The passes of one transform, with their twiddles.
pub(crate) struct Passes<T> {
    passes: Vec<Pass<T>>,
    /// The size of the blocks within which passes run breadth first.
    block_bytes: usize,
}

/// Combines `radix` transforms of `span` vectors into one.
struct Pass<T> {
    radix: usize,
    span: usize,
    /// For each vector of a span, the factors of inputs `1..radix`. A span of one point needs none.
    twiddles: Option<Table<T>>,
    /// The constants of the general butterfly, if this radix takes it.
    odd_table: Vec<[T; 4]>,
}

/// The shape of the finished transforms that the first pass combines.
pub(crate) struct InitialSpan<F> {
    pub points: usize,
    pub vectors: usize,
    /// `point(vector, i)` is the index in such a transform of point `i` of that vector.
    pub point: F,
}

/// A place between two passes. Threads share those before it by whole transforms, and those after
/// it by their butterflies.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    /// The number of passes before it.
    pub inner: usize,
    /// The number of transforms that they make.
    pub transforms: usize,
}

/// Where the last pass writes a line that lies across the lanes: interleaved, in rows as long as
/// the initial span. A row's last vector overlaps the one before it if the lanes do not divide the
/// row.
#[derive(Clone, Copy)]
pub(crate) struct PassOutput<T> {
    pub to: *mut T,
    pub row_reals: usize,
    /// The distance between two outputs of a butterfly.
    pub leg_reals: usize,
    pub scale: [T; 2],
    pub stores: Stores,
}

impl<T: Float> PassOutput<T> {
    /// The unused output of the passes that work in place.
    const NONE: Self = Self {
        to: std::ptr::null_mut(),
        row_reals: 0,
        leg_reals: 0,
        scale: [T::ONE; 2],
        stores: Stores::Cached,
    };
}

/// Calls a pass with its radix as a constant, or with [`ANY_ODD`] if that radix is not unrolled.
macro_rules! with_radix {
    ($pass:ident.apply::<$mode:tt> $arguments:tt) => {
        with_radix!($pass.apply::<$mode> $arguments for 2 3 4 5 6 7 8 9 11 13
            else $pass.apply::<W, ANY_ODD, $mode> $arguments)
    };
    ($pass:ident.apply::<$mode:tt> $arguments:tt for $($radix:literal)* else $other:expr) => {
        match $pass.radix {
            $($radix => if const { is_unrolled($radix, W::HAS_FIXED_SIZE_KERNELS) } {
                $pass.apply::<W, $radix, $mode> $arguments
            } else {
                $other
            },)*
            _ => $other,
        }
    };
}

/// True if `radix` has a pass of its own. The general pass takes only odd radices, so even ones
/// have theirs at every level.
const fn is_unrolled(radix: usize, has_fixed_size_kernels: bool) -> bool {
    radix.is_multiple_of(2) || has_fixed_size_kernels && radix <= 13
}

/// The mode of a pass that works in place, without twiddles.
const PLAIN: u8 = 0;
/// The mode of a pass that works in place, with twiddles.
const TWIDDLED: u8 = 1;
/// The mode of a pass that has twiddles, and writes to a [`PassOutput`].
const LAST: u8 = 2;
/// The mode of a [`LAST`] pass that writes with streaming stores.
const STREAMED: u8 = 3;

/// The digit-reversal permutation: the position at which passes of these `radices` expect each
/// input. `first` has the positions within the transforms that the first pass combines.
pub(crate) fn digit_reversed(first: Vec<u32>, radices: &[usize]) -> Result<Vec<u32>> {
    radices.iter().try_fold(first, |positions, &radix| {
        let (span, mut merged) = (positions.len() as u32, Vec::new());
        memory::reserve_exact("fft", &mut merged, positions.len() * radix)?;
        merged.extend(
            positions.iter().flat_map(|at| (0..radix as u32).map(move |leg| leg * span + at)),
        );
        Ok(merged)
    })
}

impl<T: Float> Passes<T> {
    pub fn new(
        initial: InitialSpan<impl Fn(usize, usize) -> usize>,
        radices: &[usize],
    ) -> Result<Self> {
        let len = initial.points * radices.iter().product::<usize>();
        let (roots, mut merged) = (Roots::new(len)?, 1);
        let has_fixed_sizes = Level::active()?.has_fixed_size_kernels();
        let pass = |&radix: &usize| {
            let (span, step) = (initial.vectors * merged, len / (initial.points * merged * radix));
            let has_twiddles = initial.points * merged > 1;
            merged *= radix;
            let twiddle = |factor: usize| {
                let (vector, leg) = (factor / (radix - 1), 1 + factor % (radix - 1));
                let (start, vector) =
                    (vector / initial.vectors * initial.points, vector % initial.vectors);
                let (roots, initial) = (&roots, &initial);
                move |point| roots.at(leg * step * (start + (initial.point)(vector, point)))
            };
            let factors = span * (radix - 1);
            let twiddles = has_twiddles.then(|| Table::new(factors, twiddle)).transpose()?;
            let odd_table =
                if is_unrolled(radix, has_fixed_sizes) { Vec::new() } else { odd_table(radix) };
            Ok(Pass { radix, span, twiddles, odd_table })
        };
        let passes = radices.iter().map(pass).collect::<Result<_>>()?;
        Ok(Self { passes, block_bytes: l1_block_bytes() })
    }

    /// The passes for a transform in each lane, which start from transforms of `points`.
    pub fn batched(points: usize, radices: &[usize]) -> Result<Self> {
        Self::new(InitialSpan { points, vectors: points, point: |vector, _| vector }, radices)
    }

    /// The radix and the twiddles of each pass that has any.
    pub fn twiddled(&self) -> Vec<(usize, Global<T>)> {
        let start = |table: &Table<T>| Global::new(table.start().cast_mut());
        self.passes
            .iter()
            .filter_map(|pass| Some((pass.radix, start(pass.twiddles.as_ref()?))))
            .collect()
    }

    /// True if the last pass can use streaming stores. A slower one gains too little to be worth
    /// the code.
    pub fn can_stream(&self) -> bool {
        self.passes.last().is_some_and(|last| matches!(last.radix, 4 | 5 | 8))
    }

    /// Runs every pass in place, on any number of whole transforms.
    ///
    /// # Safety
    /// `work` must hold `vectors`, which must be a multiple of the transform's length, and `warp`
    /// must be of the active level.
    #[inline(always)]
    pub unsafe fn run<W: Warp>(
        &self,
        warp: W,
        work: *mut T,
        vectors: usize,
        prefetcher: &mut RangePrefetcher,
    ) {
        // SAFETY: `work` holds whole transforms, and the twiddles were made for the active level.
        unsafe { depth_first(warp, &self.passes, self.block_bytes, work, vectors, prefetcher) }
    }

    /// Runs every pass on one transform, and the last into `output`, which may be `work`.
    ///
    /// # Safety
    /// `work` must hold the transform's vectors, `output` must have room for the line, and `warp`
    /// must be of the active level. To stream, the passes must [allow it](Self::can_stream), and
    /// the output must consist of aligned whole vectors.
    #[inline(always)]
    pub unsafe fn run_to_output<W: Warp>(
        &self,
        warp: W,
        work: *mut T,
        output: &PassOutput<T>,
        prefetcher: &mut RangePrefetcher,
    ) {
        let (last, others) = self.passes.split_last().expect("a single transform has a later pass");
        let vectors = last.radix * last.span;
        // SAFETY: `work` holds one whole transform, which the last pass writes to `output`.
        unsafe {
            if !others.is_empty() {
                depth_first(warp, others, self.block_bytes, work, vectors, prefetcher);
            }
            if const { W::HAS_FIXED_SIZE_KERNELS } && output.stores == Stores::Streaming {
                return with_radix!(last.apply::<STREAMED>(warp, work, vectors, 0..last.span, output, prefetcher)
                    for 4 5 8 else unreachable!());
            }
            with_radix!(last.apply::<LAST>(warp, work, vectors, 0..last.span, output, prefetcher));
        }
    }

    /// Every cut, from the last to the first.
    pub fn cuts(&self) -> impl Iterator<Item = Cut> {
        self.passes.iter().enumerate().rev().scan(1, |transforms, (inner, pass)| {
            *transforms *= pass.radix;
            Some(Cut { inner, transforms: *transforms })
        })
    }

    /// Runs the passes before `cut`, for some of the `transforms` that they make.
    ///
    /// # Safety
    /// `work` must hold the whole transform's vectors, and `warp` must be of the active level.
    pub unsafe fn run_before<W: Warp>(
        &self,
        warp: W,
        cut: Cut,
        work: *mut T,
        transforms: Range<usize>,
    ) {
        let (passes, span) = (&self.passes[..cut.inner], self.passes[cut.inner].span);
        let work = work.wrapping_add(transforms.start * span * Split::<T, W>::REALS);
        let idle = &mut { RangePrefetcher::IDLE };
        // SAFETY: these are whole transforms within the caller's vectors.
        unsafe { depth_first(warp, passes, self.block_bytes, work, transforms.len() * span, idle) }
    }

    /// Runs the passes after `cut`, and the last into `output`, for some `rows` of each transform
    /// before it. A row is the initial span, and has `row_vectors`.
    ///
    /// # Safety
    /// As for [`run_to_output`](Self::run_to_output), without streaming.
    pub unsafe fn run_after<W: Warp>(
        &self,
        warp: W,
        cut: Cut,
        work: *mut T,
        (rows, row_vectors): (Range<usize>, usize),
        output: &PassOutput<T>,
    ) {
        let (span, idle) = (self.passes[cut.inner].span, &mut { RangePrefetcher::IDLE });
        let vectors = cut.transforms * span;
        for pass in &self.passes[cut.inner..] {
            for first in (0..pass.span).step_by(span) {
                let part = first + rows.start * row_vectors..first + rows.end * row_vectors;
                let to = output.to.wrapping_add(part.start / row_vectors * output.row_reals);
                let output = &PassOutput { to, ..*output };
                // SAFETY: the butterflies of these vectors reach only the same rows of the other
                // transforms. A single transform's passes all have twiddles.
                unsafe {
                    match pass.radix * pass.span == vectors {
                        true => {
                            with_radix!(pass.apply::<LAST>(warp, work, vectors, part, output, idle))
                        }
                        false => with_radix!(
                            pass.apply::<TWIDDLED>(warp, work, vectors, part, output, idle)
                        ),
                    }
                }
            }
        }
    }
}

/// Runs `passes` in place: depth first down to blocks of `block_bytes`, and breadth first within
/// each.
///
/// # Safety
/// `work` must hold `vectors`, which must be a multiple of the last pass's length, and `warp` must
/// be of the active level.
unsafe fn depth_first<T: Float, W: Warp>(
    warp: W,
    passes: &[Pass<T>],
    block_bytes: usize,
    work: *mut T,
    vectors: usize,
    prefetcher: &mut RangePrefetcher,
) {
    let Some((last, others)) = passes.split_last() else { return };
    let (whole, fitting) = (last.radix * last.span, block_bytes / (2 * W::BYTES));
    let block = if vectors <= fitting { vectors } else { (fitting / whole).max(1) * whole };
    let mut start = 0;
    while start < vectors {
        let (work, vectors) =
            (work.wrapping_add(start * Split::<T, W>::REALS), block.min(vectors - start));
        // SAFETY: the block is made of whole transforms within the caller's vectors.
        unsafe {
            let breadth_first = if vectors <= fitting {
                passes
            } else {
                depth_first(warp, others, block_bytes, work, vectors, prefetcher);
                std::slice::from_ref(last)
            };
            for pass in breadth_first {
                match pass.twiddles {
                    None => {
                        with_radix!(pass.apply::<PLAIN>(
                            warp,
                            work,
                            vectors,
                            0..pass.span,
                            &PassOutput::NONE,
                            prefetcher
                        ))
                    }
                    _ => with_radix!(pass.apply::<TWIDDLED>(
                        warp,
                        work,
                        vectors,
                        0..pass.span,
                        &PassOutput::NONE,
                        prefetcher
                    )),
                }
            }
        }
        start += block;
    }
}

impl<T: Float> Pass<T> {
    /// Runs this pass on each group of `radix` spans in `work`, for one `part` of a span's vectors.
    /// `output` starts at the row of the first of those.
    ///
    /// # Safety
    /// `work` must hold `vectors` in whole groups, and `warp` must be of the active level. `RADIX`
    /// must be the pass's radix if that is unrolled, and else [`ANY_ODD`]. `MODE` must be [`PLAIN`]
    /// just if the pass has no twiddles. From [`LAST`] on, `output` must have room for the line.
    #[inline(always)]
    unsafe fn apply<W: Warp, const RADIX: usize, const MODE: u8>(
        &self,
        warp: W,
        work: *mut T,
        vectors: usize,
        part: Range<usize>,
        output: &PassOutput<T>,
        later: &mut RangePrefetcher,
    ) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (vector, mut prefetcher) = (Split::<T, W>::REALS, *later);
                let radix = if RADIX == ANY_ODD { self.radix } else { RADIX };
                let step = vector * if MODE == PLAIN { 1 } else { self.span };
                let [first, len] =
                    if MODE == PLAIN { [0, 1] } else { [part.start, part.end - part.start] };
                let table = self.twiddles.as_ref().map_or(std::ptr::null(), Table::start);
                let table = table.wrapping_add(first * (radix - 1) * vector);
                let (mut group, end) =
                    (work.wrapping_add(first * vector), work.wrapping_add(vectors * vector));
                let stores = if MODE == STREAMED { Stores::Streaming } else { Stores::Cached };
                let output = if MODE >= LAST { *output } else { PassOutput::NONE };
                let (mut row, mut column, scale) =
                    (output.to, 0, Split::<T, W>::splat(warp, output.scale));
                loop {
                    let (mut at, mut twiddles, group_end) =
                        (group, table, group.wrapping_add(vector * len));
                    while at < group_end {
                        prefetcher.fetch(RADIX.max(2) * W::BYTES);
                        let to =
                            row.wrapping_add(column.min(output.row_reals.wrapping_sub(vector)));
                        butterfly::<T, W, RADIX>(
                            (radix, &self.odd_table),
                            #[inline(always)]
                            |leg| {
                                // Left alone, the compiler loads every factor first and spills
                                // them.
                                compiler_fence(Ordering::SeqCst);
                                // SAFETY: the butterfly stays in its group of `radix` spans, and
                                // the table has `radix - 1` factors for each vector of a span.
                                unsafe {
                                    let value = Split::load(warp, at.add(leg * step));
                                    if const { MODE == PLAIN } || leg == 0 {
                                        return Twiddled(value, None);
                                    }
                                    let twiddle =
                                        Split::load(warp, twiddles.add((leg - 1) * vector));
                                    Twiddled(value, Some(twiddle))
                                }
                            },
                            #[inline(always)]
                            |k, value| {
                                // SAFETY: output `k` stays in the group, or in its row of `output`,
                                // which has a row for each initial span.
                                unsafe {
                                    if const { MODE >= LAST } {
                                        let to = to.add(k * output.leg_reals);
                                        value.scaled_by_parts(scale).write(to, stores);
                                    } else {
                                        value.store(at.add(k * step));
                                    }
                                }
                            },
                        );
                        at = at.wrapping_add(vector);
                        twiddles = twiddles.wrapping_add((radix - 1) * vector);
                        column += vector;
                        if column >= output.row_reals {
                            (row, column) = (row.wrapping_add(output.row_reals), 0);
                        }
                    }
                    group = group.wrapping_add(radix * step);
                    if MODE >= LAST || group >= end {
                        break;
                    }
                }
                *later = prefetcher;
            },
        );
    }
}
