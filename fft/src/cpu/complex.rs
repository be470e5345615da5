//! Complex transforms of one length, by whichever recipe.

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Shared};

use super::correlation::Correlation;
use super::lines::Job;
use super::long::Long;
use super::panels::Panels;
use super::spread::Spread;
use crate::plan::cpu::Recipe;

/// A rough cost of a point, for sharing out lines.
pub(super) const CYCLES_PER_POINT: usize = 8;

pub(super) struct ComplexFft<T> {
    len: usize,
    way: Way<T>,
}

enum Way<T> {
    Lanes(Panels<T>),
    Spread(Spread<T>),
    Long(Box<Long<T>>),
    Correlation(Box<Correlation<T>>),
}

/// The memory that a transform borrows.
#[derive(Clone, Copy, Default)]
pub(super) struct Footprint {
    /// For each line, or group of lines, that is under way.
    pub buffers: usize,
    /// For each thread.
    pub scratch: usize,
}

impl<T: Float> ComplexFft<T> {
    pub fn new(recipe: &Recipe) -> Result<Self> {
        let len = recipe.len();
        let way = match recipe {
            Recipe::Lanes(lockstep) => Way::Lanes(Panels::new(lockstep)?),
            Recipe::Spread { head, merges } => Way::Spread(Spread::new(head, merges)?),
            Recipe::Long(phases) => Way::Long(Box::new(Long::new(phases)?)),
            Recipe::Rader(inner) | Recipe::Bluestein { padded: inner, .. } => {
                Way::Correlation(Box::new(Correlation::new(len, inner)?))
            }
        };
        Ok(Self { len, way })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether each line has a lane, and may have any stride.
    #[inline(always)]
    pub fn is_in_lanes(&self) -> bool {
        matches!(self.way, Way::Lanes(_))
    }

    pub fn footprint(&self, in_place: bool, count: usize) -> Footprint {
        let alone = |scratch| Footprint { buffers: 0, scratch };
        match &self.way {
            Way::Lanes(panels) => alone(panels.scratch_bytes(true, count)),
            Way::Spread(spread) => alone(spread.scratch_bytes()),
            Way::Long(long) => Footprint {
                buffers: self.line_buffer_bytes(in_place),
                scratch: long.scratch_bytes(),
            },
            Way::Correlation(correlation) => Footprint {
                buffers: self.line_buffer_bytes(in_place),
                ..correlation.inner().footprint(false, 1)
            },
        }
    }

    fn line_buffer_bytes(&self, in_place: bool) -> usize {
        match &self.way {
            Way::Long(long) if in_place => long.buffer_bytes(),
            Way::Correlation(correlation) => correlation.buffer_bytes(),
            _ => 0,
        }
    }

    /// # Safety
    /// The job must be sound, for lines of this length that are dense unless they are
    /// [in lanes](Self::is_in_lanes).
    #[inline(always)]
    pub unsafe fn run(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe {
            match &self.way {
                Way::Spread(spread) => spread.run(executor, job),
                Way::Lanes(panels) => panels.run(executor, job),
                _ => self.line_by_line(executor, job),
            }
        }
    }

    unsafe fn line_by_line(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        executor.parallel_for(job.count, 2 * CYCLES_PER_POINT * self.len, &|executor, mut lines| {
            let mut buffer = Shared::lease(self.line_buffer_bytes(job.is_in_place()))?;
            lines.try_for_each(|line| {
                let job =
                    Job { from: job.from.skip(line), to: job.to.skip(line), count: 1, ..*job };
                // SAFETY: it is a line of the caller's job, and has its buffer.
                unsafe {
                    match &self.way {
                        Way::Long(long) => long.run(executor, &job, &mut buffer),
                        Way::Correlation(correlation) => correlation.run(executor, &job, &buffer),
                        _ => unreachable!("the others take whole batches"),
                    }
                }
            })
        })
    }
}
