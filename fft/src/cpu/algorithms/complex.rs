//! The complex transform of one length: builds and runs the algorithm that its [`Recipe`] names.

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Shared, ThreadPool};

use super::batched::BatchedTransform;
use super::bluestein::Bluestein;
use super::four_step::FourStep;
use super::interleaved::InterleavedTransform;
use super::rader::Rader;
use super::single::SingleTransform;
use crate::cpu::job::{Job, Scaling};
use crate::cpu::layout::lines::Lines;
use crate::cpu::tuning::CYCLES_PER_POINT;
use crate::plan::cpu::Recipe;

pub(crate) struct ComplexTransform<T> {
    len: usize,
    algorithm: Algorithm<T>,
}

enum Algorithm<T> {
    Batched(BatchedTransform<T>),
    Single(SingleTransform<T>),
    Interleaved(InterleavedTransform<T>),
    FourStep(Box<FourStep<T>>),
    Rader(Box<Rader<T>>),
    Bluestein(Box<Bluestein<T>>),
}

/// The memory that a transform borrows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Footprint {
    /// The bytes for each line, or group of lines, while it is being transformed.
    pub buffers: usize,
    /// The bytes for each thread.
    pub scratch: usize,
}

impl<T: Float> ComplexTransform<T> {
    pub fn new(recipe: &Recipe) -> Result<Self> {
        let len = recipe.len();
        let algorithm = match recipe {
            Recipe::Batched(passes) => Algorithm::Batched(BatchedTransform::new(passes)?),
            Recipe::Single { first_pass, radices } => {
                Algorithm::Single(SingleTransform::new(first_pass, radices)?)
            }
            Recipe::Interleaved(radices) => {
                Algorithm::Interleaved(InterleavedTransform::new(radices)?)
            }
            Recipe::FourStep(sides) => Algorithm::FourStep(Box::new(FourStep::new(sides)?)),
            Recipe::Rader(inner) => Algorithm::Rader(Box::new(Rader::new(inner)?)),
            Recipe::Bluestein { padded, .. } => {
                Algorithm::Bluestein(Box::new(Bluestein::new(len, padded)?))
            }
        };
        Ok(Self { len, algorithm })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// True if each line has a SIMD lane of its own, and so may have any stride.
    #[inline(always)]
    pub fn is_batched(&self) -> bool {
        matches!(self.algorithm, Algorithm::Batched(_))
    }

    pub fn footprint(&self, in_place: bool, count: usize) -> Footprint {
        let alone = |scratch| Footprint { buffers: 0, scratch };
        match &self.algorithm {
            Algorithm::Batched(batched) => alone(batched.scratch_bytes(true, count)),
            Algorithm::Single(single) => alone(single.scratch_bytes()),
            Algorithm::Interleaved(_) => alone(0),
            Algorithm::FourStep(four_step) => Footprint {
                buffers: self.line_buffer_bytes(in_place),
                scratch: four_step.scratch_bytes(),
            },
            Algorithm::Rader(rader) => rader.correlation.footprint(),
            Algorithm::Bluestein(bluestein) => bluestein.correlation.footprint(),
        }
    }

    fn line_buffer_bytes(&self, in_place: bool) -> usize {
        match &self.algorithm {
            Algorithm::FourStep(four_step) if in_place => four_step.buffer_bytes(),
            Algorithm::Rader(rader) => rader.correlation.buffer_bytes(),
            Algorithm::Bluestein(bluestein) => bluestein.correlation.buffer_bytes(),
            _ => 0,
        }
    }

    /// Runs the job.
    ///
    /// # Safety
    /// The job must be made for lines of this length, which must be dense unless the transform [is
    /// batched](Self::is_batched).
    #[inline(always)]
    pub unsafe fn run(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        // SAFETY: each algorithm has this length, and only the batched one gets strided lines.
        unsafe {
            match &self.algorithm {
                Algorithm::Single(single) => single.run(executor, job),
                Algorithm::Batched(batched) => batched.run(executor, job),
                Algorithm::Interleaved(interleaved) => {
                    for line in 0..job.count() {
                        let (from, to) = (job.input().line(line), job.output().line(line));
                        interleaved.run_line(from, to, job.scaling());
                    }
                    Ok(())
                }
                _ => self.line_by_line(executor, job),
            }
        }
    }

    /// Transforms one line in the cache, by the shortest route that it has.
    ///
    /// # Safety
    /// Both lines must be dense and of this length, and valid as for a [`Job`].
    #[inline(always)]
    pub unsafe fn run_line(
        &self,
        pool: &ThreadPool,
        from: *mut T,
        to: *mut T,
        scaling: &Scaling<T>,
    ) -> Result<(), Error> {
        // SAFETY: the caller vouches for the lines.
        unsafe {
            if let Algorithm::Interleaved(interleaved) = &self.algorithm {
                interleaved.run_line(from, to, scaling);
            } else if let Algorithm::Single(single) = &self.algorithm
                && let Some(fused) = single.fused()
            {
                fused.run_line(from, to, scaling);
            } else {
                return self.run_line_as_job(pool, from, to, scaling);
            }
            Ok(())
        }
    }

    /// # Safety
    /// As for [`run_line`](Self::run_line).
    #[inline(never)]
    unsafe fn run_line_as_job(
        &self,
        pool: &ThreadPool,
        from: *mut T,
        to: *mut T,
        scaling: &Scaling<T>,
    ) -> Result<(), Error> {
        let line = |start| Lines::dense(start, 2 * self.len);
        // SAFETY: the caller vouches for the lines.
        unsafe {
            self.run(
                &mut Executor::Parallel(pool),
                &Job::new(line(from), line(to), 1).with_scaling(*scaling),
            )
        }
    }

    /// Runs an algorithm that takes one line at a time. Threads take a line each if there are many,
    /// and else share each line.
    ///
    /// # Safety
    /// The job must be made for dense lines of this length.
    unsafe fn line_by_line(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        executor.parallel_for(
            job.count(),
            2 * CYCLES_PER_POINT * self.len,
            &|executor, mut lines| {
                let mut buffer = Shared::lease(self.line_buffer_bytes(job.is_in_place()))?;
                lines.try_for_each(|line| {
                    let job = job.only_line(line);
                    // SAFETY: it is a dense line of this length, and the buffer was sized for the
                    // algorithm.
                    unsafe {
                        match &self.algorithm {
                            Algorithm::FourStep(four_step) => {
                                four_step.run(executor, &job, &mut buffer)
                            }
                            Algorithm::Rader(rader) => rader.run(executor, &job, &buffer),
                            Algorithm::Bluestein(bluestein) => {
                                bluestein.run(executor, &job, &buffer)
                            }
                            _ => unreachable!("the others take whole batches"),
                        }
                    }
                })
            },
        )
    }
}
