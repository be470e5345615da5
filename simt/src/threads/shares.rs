//! Static scheduling with work stealing.
//!
//! Each thread has a contiguous share of the blocks, which is the same in a repeated launch, so that
//! its data is still in that thread's cache. It works through its share from the front, and then
//! steals from the backs of the others.

use std::ops::Range;

use super::handover::CachePadded;
use super::sync::AtomicU64;
use super::sync::Ordering::Relaxed;

/// A share is cut into at most this many grains, which are the units of a claim.
const MAX_GRAINS: usize = u8::MAX as usize;

/// The grains that one claim takes, if so many are `left` in a share.
///
/// As in guided self-scheduling, claims are long at first and short at the end, so that the threads
/// finish together.
pub fn grains_per_claim(left: usize) -> usize {
    if left > 16 { left / 3 } else { left.div_ceil(2) }
}

/// How the blocks of a launch are cut into shares and grains.
#[derive(Clone, Copy)]
pub(super) struct Partition {
    pub threads: usize,
    /// The blocks of a share, and the number of shares that have one more.
    share: [usize; 2],
    least_grain: usize,
}

/// Where part number `part` starts, if each has `len` items and the first `longer` have one more.
fn start_of([len, longer]: [usize; 2], part: usize) -> usize {
    part * len + part.min(longer)
}

impl Partition {
    /// A grain has at least `least_grain` blocks, unless it is a whole share.
    pub fn new(blocks: usize, threads: usize, least_grain: usize) -> Self {
        Self { threads, share: [blocks / threads, blocks % threads], least_grain }
    }

    fn share(&self, thread: usize) -> Range<usize> {
        start_of(self.share, thread)..start_of(self.share, thread + 1)
    }

    pub fn grains(&self, thread: usize) -> usize {
        let len = self.share(thread).len();
        (len / self.least_grain).clamp(len.min(1), MAX_GRAINS)
    }

    /// The blocks of some `grains` in the share of `thread`.
    pub fn blocks(&self, thread: usize, grains: Range<usize>) -> Range<usize> {
        let (share, count) = (self.share(thread), self.grains(thread));
        let start =
            |grain| share.start + start_of([share.len() / count, share.len() % count], grain);
        start(grains.start)..start(grains.end)
    }
}

/// What has been claimed of each thread's share.
///
/// A word has the number of its launch, and then a byte each for the grains taken from the front
/// and from the back. A word of an earlier launch stands for a whole share, so none needs a reset.
pub(super) struct Claims(Box<[CachePadded<AtomicU64>]>);

impl Claims {
    pub fn new(threads: usize) -> Self {
        Self((0..threads).map(|_| CachePadded::default()).collect())
    }

    /// Passes `run` the blocks that `thread` claims, until all are claimed. Each `launch` must have
    /// a number of its own.
    pub fn drain(
        &self,
        launch: u64,
        partition: &Partition,
        thread: usize,
        mut run: impl FnMut(Range<usize>),
    ) {
        for owner in (thread..partition.threads).chain(0..thread) {
            while let Some(grains) = self.claim(launch, partition, owner, owner == thread) {
                run(partition.blocks(owner, grains));
            }
        }
    }

    fn claim(
        &self,
        launch: u64,
        partition: &Partition,
        owner: usize,
        from_front: bool,
    ) -> Option<Range<usize>> {
        let (all, mut claimed) = (partition.grains(owner), 0..0);
        let advance = |word: u64| {
            let word = if word >> 16 << 16 == launch << 16 { word } else { launch << 16 };
            let left = usize::from((word >> 8) as u8)..all - usize::from(word as u8);
            let count = (!left.is_empty()).then(|| grains_per_claim(left.len()))?;
            let first = if from_front { left.start } else { left.end - count };
            claimed = first..first + count;
            Some(word + ((count as u64) << if from_front { 8 } else { 0 }))
        };
        self.0[owner].0.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(claimed)
    }
}
