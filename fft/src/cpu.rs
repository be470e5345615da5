//! The CPU's transforms: walks a batch, and packs the lines that are strided.

mod butterfly;
mod lanes;
mod passes;
mod short;

use std::ops::Range;
use std::ptr::NonNull;

use warpmath_device::Result;
use warpmath_device::backend::{RawView, RawViewMut};
use warpmath_simt::{
    CACHE_LINE, Float, Global, Grid, Kernel, Lanes, Level, MAX_LANES, Processor, Shared, Stores,
    Warp,
};

use crate::plan::cpu::Recipe;
use crate::plan::{FROM, Job, TO};
use passes::{Ahead, Line, Passes};

/// Far enough to hide the latency of memory.
const LOOKAHEAD_BYTES: usize = 4096;

pub(crate) struct Engine<T> {
    /// Short lines need no tables.
    passes: Option<Passes<T>>,
}

impl<T: Float> Engine<T> {
    pub fn new(len: usize) -> Result<Self> {
        let level = Level::active()?;
        let passes = match Recipe::new(len, level.lanes::<T>()) {
            Recipe::Short => None,
            Recipe::Passes { first, merges } => Some(Passes::new(level, first, &merges)?),
        };
        Ok(Self { passes })
    }

    /// Works in place if there is no `from`.
    pub fn run(
        &self,
        processor: &Processor,
        job: &Job,
        from: Option<&RawView>,
        to: &mut RawViewMut,
    ) -> Result<()> {
        let batch = Batch { job, from: from.unwrap_or(to).origin(), to: to.origin() };
        let (len, lines) = (job.line.len, job.batch.count());
        let (line_bytes, strided) = (len * size_of::<[T; 2]>(), job.line.strides != [1, 1]);
        let grid = Grid::new(lines, 4 * len);
        let Some(passes) = &self.passes else {
            let scratch = if strided { MAX_LANES * line_bytes } else { 0 };
            return Ok(processor.launch(grid.with_shared(scratch), &ShortLines(batch))?);
        };
        let far = Stores::for_traffic(2 * lines * line_bytes);
        // In place, the lines to be written are in the cache already.
        let stores = if from.is_some() { far } else { Stores::Cached };
        let lines_ahead = if far == Stores::Streaming && !strided {
            (LOOKAHEAD_BYTES >> line_bytes.ilog2()).max(1)
        } else {
            0
        };
        let lookahead = 2 * job.batch.inner().strides[FROM] * lines_ahead as isize;
        let aligned = batch.to.add(0).addr().is_multiple_of(CACHE_LINE);
        let works_in_output =
            from.is_some() && !strided && stores == Stores::Cached && (aligned || len <= 256);
        let scratch = if works_in_output { 0 } else { 2 * line_bytes };
        let kernel = LongLines { batch, passes, stores, lookahead, works_in_output };
        Ok(processor.launch(grid.with_shared(scratch), &kernel)?)
    }
}

/// The lines of a job. Each is one block.
struct Batch<'a, T> {
    job: &'a Job,
    from: Global<[T; 2]>,
    to: Global<[T; 2]>,
}

impl<T: Float> Batch<'_, T> {
    /// Where each line starts: input, output.
    #[inline(always)]
    fn starts(&self, lines: Range<usize>) -> impl Iterator<Item = (*const T, *mut T)> {
        self.job.batch.iterations(lines).map(|at| {
            (self.from.offset(at[FROM]).cast_const().cast(), self.to.offset(at[TO]).cast())
        })
    }

    /// The input line at `from`, copied to `spare` if it is strided.
    ///
    /// # Safety
    /// `from` must start a line, and `spare` have room for one if the job is strided.
    #[inline(always)]
    unsafe fn pack(&self, from: *const T, spare: *mut T) -> *const T {
        let stride = self.job.line.strides[FROM];
        if stride == 1 {
            return from;
        }
        for i in 0..self.job.line.len {
            // SAFETY: passed on to the caller.
            unsafe {
                *spare.cast::<[T; 2]>().add(i) = *from.cast::<[T; 2]>().offset(i as isize * stride)
            };
        }
        spare
    }

    /// Where the transform for the output line at `to` should go: there, or to `spare`.
    #[inline(always)]
    fn target(&self, to: *mut T, spare: *mut T) -> *mut T {
        if self.job.line.strides[TO] == 1 { to } else { spare }
    }

    /// Moves a result from its [`target`](Self::target) to the output line at `to`.
    ///
    /// # Safety
    /// `to` must start a line of this block.
    #[inline(always)]
    unsafe fn unpack(&self, target: *const T, to: *mut T) {
        let stride = self.job.line.strides[TO];
        if stride != 1 {
            for i in 0..self.job.line.len {
                // SAFETY: passed on to the caller.
                unsafe {
                    *to.cast::<[T; 2]>().offset(i as isize * stride) =
                        *target.cast::<[T; 2]>().add(i)
                };
            }
        }
    }
}

struct ShortLines<'a, T>(Batch<'a, T>);

impl<T: Float> Kernel for ShortLines<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, lines: Range<usize>, shared: &mut Shared) {
        let (batch, job, lanes) = (&self.0, self.0.job, Lanes::<T, W>::COUNT);
        let (scratch, mut starts) = (shared.start().cast::<T>(), batch.starts(lines));
        loop {
            let (mut packed, mut outputs) =
                ([(scratch.cast_const(), scratch); MAX_LANES], [scratch; MAX_LANES]);
            let mut count = 0;
            // SAFETY: the lines are this block's, and a strided job has a spare line for each lane.
            unsafe {
                for (from, to) in starts.by_ref().take(lanes) {
                    let spare = scratch.wrapping_add(2 * count * job.line.len);
                    (packed[count], outputs[count]) =
                        ((batch.pack(from, spare), batch.target(to, spare)), to);
                    count += 1;
                }
                if count == 0 {
                    return;
                }
                // Idle lanes repeat the first line.
                for lane in count..lanes {
                    packed[lane] = packed[0];
                }
                short::run(warp, job.line.len, &packed, job.direction, T::nearest(job.scale));
                for lane in 0..count {
                    batch.unpack(packed[lane].1, outputs[lane]);
                }
            }
        }
    }
}

struct LongLines<'a, T> {
    batch: Batch<'a, T>,
    passes: &'a Passes<T>,
    stores: Stores,
    /// How far ahead of a line the passes prefetch, in reals, or 0.
    lookahead: isize,
    /// Whether the passes can use the output as their work area, which keeps less in the cache.
    works_in_output: bool,
}

impl<T: Float> Kernel for LongLines<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, lines: Range<usize>, shared: &mut Shared) {
        let (batch, job) = (&self.batch, self.batch.job);
        let (scratch, reals) = (shared.start().cast::<T>(), 2 * job.line.len);
        let spare = scratch.wrapping_add(reals);
        for (from, output) in batch.starts(lines) {
            let to = batch.target(output, spare);
            let streams = to == output && to.addr().is_multiple_of(CACHE_LINE);
            // SAFETY: the line is this block's, and the scratch holds two more unless the passes
            // work in the output.
            unsafe {
                let line = Line {
                    from: batch.pack(from, spare),
                    work: if self.works_in_output { to } else { scratch },
                    to,
                    ahead: Ahead(
                        NonNull::new(from.wrapping_offset(self.lookahead).cast_mut())
                            .filter(|_| self.lookahead != 0),
                    ),
                    stores: if streams { self.stores } else { Stores::Cached },
                };
                self.passes.run(warp, &line, job.direction, T::nearest(job.scale));
                batch.unpack(to, output);
            }
        }
        self.stores.finish();
    }
}
