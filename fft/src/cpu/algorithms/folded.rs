//! The four-step FFT of long real lines that cannot be packed into complex ones of half the length.
//!
//! The line is seen as a matrix. Its columns are transformed and multiplied by the twiddles, and
//! then its rows are transformed. In between, only the part that its [`Folding`] cannot restore is
//! stored. An inverse is the forward transform of the spectrum's `re - im`, by way of the Hartley
//! transform.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Global, Shared};

use super::batched::BatchedTransform;
use super::complex::Footprint;
use crate::cpu::job::{Job, Scaling};
use crate::cpu::kernels::complex_lanes::times;
use crate::cpu::kernels::four_step_twiddles::FourStepTwiddles;
use crate::cpu::kernels::table::nearest;
use crate::cpu::layout::lines::Lines;
use crate::cpu::layout::pack::StridedLines;
use crate::cpu::tuning::{CYCLES_PER_POINT, FOLDED_BAND as BAND};
use crate::plan::cpu::BatchedRecipe;
use crate::plan::{Direction, Folding};

/// Reads or writes a run of points, real or complex, through a dense copy of them.
pub(crate) type RunAccess<'a, T> = &'a (dyn Fn(Range<usize>, *mut T) + Sync);

pub(crate) struct Folded<T> {
    /// The transform of the columns.
    down: BatchedTransform<T>,
    /// The transform of the rows.
    across: BatchedTransform<T>,
    twiddles: FourStepTwiddles,
    folding: Folding,
}

impl<T: Float> Folded<T> {
    pub fn new([down, across]: &[BatchedRecipe; 2], folding: Folding) -> Result<Self> {
        let twiddles = FourStepTwiddles::new(down.len() * across.len())?;
        Ok(Self {
            down: BatchedTransform::new(down)?,
            across: BatchedTransform::new(across)?,
            twiddles,
            folding,
        })
    }

    fn len(&self) -> usize {
        self.down.len() * self.across.len()
    }

    /// The numbers of rows and of columns that are stored between the two sets of transforms.
    fn kept(&self) -> [usize; 2] {
        self.folding.kept([self.down.len(), self.across.len()])
    }

    pub fn footprint(&self) -> Footprint {
        let scratch =
            |batched: &BatchedTransform<T>| band_bytes(batched) + batched.scratch_bytes(true, BAND);
        let buffers = self.kept().iter().product::<usize>() * size_of::<[T; 2]>();
        Footprint { buffers, scratch: scratch(&self.down).max(scratch(&self.across)) }
    }

    /// The real transform of one line.
    ///
    /// # Safety
    /// The sides must be a line of this length and its half spectrum, in the order of `direction`,
    /// and nothing else may use `to`.
    pub unsafe fn run_real(
        &self,
        executor: &mut Executor,
        [to, from]: [StridedLines; 2],
        direction: Direction,
        scale: f64,
    ) -> Result<(), Error> {
        // SAFETY: the runs lie within the caller's lines.
        unsafe {
            let read = |points, dense| from.copy_run::<T, true>(points, dense);
            let write = |points, dense| to.copy_run::<T, false>(points, dense);
            self.run(executor, direction, scale, &read, &write)
        }
    }

    /// Transforms one line, which it reaches through `read` and `write`. It reads everything before
    /// it writes anything.
    ///
    /// # Safety
    /// `read` and `write` must accept any run of the samples or of the half spectrum, whichever the
    /// direction makes theirs, and must access only that many points of the dense copy.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        direction: Direction,
        scale: f64,
        read: RunAccess<T>,
        write: RunAccess<T>,
    ) -> Result<(), Error> {
        let buffer = Shared::lease(self.footprint().buffers)?;
        let kept = Global::new(buffer.start().cast());
        // SAFETY: the buffer has room for the kept points, and the columns are done before the
        // rows. The Hartley maps pass on runs that are within a band.
        unsafe {
            if direction == Direction::Forward {
                self.transform_columns(executor, read, kept)?;
                return self.transform_rows(executor, kept, scale, write);
            }
            self.transform_columns(executor, &|ks, to| self.read_hartley(read, ks, to), kept)?;
            self.transform_rows(executor, kept, scale, &|js, from| {
                self.write_hartley(write, js, from)
            })
        }
    }

    /// Transforms the columns, two real ones as one complex column, and multiplies them by the
    /// twiddles. Each column becomes a line of `kept`.
    ///
    /// # Safety
    /// `kept` must have room for the [kept](Self::kept) points, and `read` must write only the run
    /// that it is asked for.
    unsafe fn transform_columns(
        &self,
        executor: &mut Executor,
        read: RunAccess<T>,
        kept: Global<[T; 2]>,
    ) -> Result<(), Error> {
        let ([rows, columns], height) = (self.kept(), self.down.len());
        let scaling = Scaling::new(Direction::Forward, 0.5);
        let fill = |band: &mut [[[T; 2]; BAND]], columns: Range<usize>| {
            for (row, points) in band.iter_mut().enumerate() {
                *points = [[T::ZERO; 2]; BAND];
                let start = row * self.across.len() + columns.start;
                read(start..start + columns.len(), points.as_mut_ptr().cast());
            }
        };
        let keep = |band: &mut [[[T; 2]; BAND]], columns: Range<usize>| {
            for row in 0..rows {
                let (points, mirror) = (&band[row], &band[if row == 0 { 0 } else { height - row }]);
                for (i, column) in columns.clone().enumerate() {
                    let ([a, b], [c, d]) = (points[i / 2], mirror[i / 2]);
                    let point = if i % 2 == 0 { [a + c, b - d] } else { [b + d, c - a] };
                    let twiddled = times(point, nearest(self.twiddles.root(row * column)));
                    // SAFETY: the buffer has this column, and it is this band's.
                    unsafe { *kept.add(column * rows + row) = twiddled };
                }
            }
        };
        in_bands(executor, &self.down, [columns, 2 * BAND], scaling, [&fill, &keep])
    }

    /// Restores the mirrored columns, transforms the rows, and writes the half spectrum.
    ///
    /// # Safety
    /// [`transform_columns`](Self::transform_columns) must have filled `kept`, and `write` must
    /// read only the run that it is given.
    unsafe fn transform_rows(
        &self,
        executor: &mut Executor,
        kept: Global<[T; 2]>,
        scale: f64,
        write: RunAccess<T>,
    ) -> Result<(), Error> {
        let ([rows, columns], height, len) = (self.kept(), self.down.len(), self.len());
        let sign = if self.folding == Folding::Odd { -T::ONE } else { T::ONE };
        let fill = |band: &mut [[[T; 2]; BAND]], own: Range<usize>| {
            for (column, points) in band.iter_mut().enumerate() {
                let (source, [x, y]) = match column < columns {
                    true => (column, [T::ONE; 2]),
                    false => (self.across.len() - column, [sign, -sign]),
                };
                *points = [[T::ZERO; 2]; BAND];
                for (point, row) in points.iter_mut().zip(own.clone()) {
                    // SAFETY: `transform_columns` has written every point that is kept.
                    let [re, im] = unsafe { *kept.add(source * rows + row) };
                    *point = [re * x, im * y];
                }
            }
        };
        let emit = |band: &mut [[[T; 2]; BAND]], own: Range<usize>| {
            for (start, points) in (0..len).step_by(height).zip(band) {
                let first = start + own.start;
                if start == 0 && own.start == 0 {
                    points[0][1] = T::ZERO;
                }
                write(
                    first..(start + own.end).min(len / 2 + 1).max(first),
                    points.as_mut_ptr().cast(),
                );
                // The first row and the middle one have their own mirror images.
                let later =
                    first.max(start + 1).max(len / 2 + 1)..start + own.end.min(height.div_ceil(2));
                if !later.is_empty() {
                    let points = &mut points[later.start - first..later.end - first];
                    points.reverse();
                    points.iter_mut().for_each(|[_, im]| *im = -*im);
                    write(mirrored(later, len), points.as_mut_ptr().cast());
                }
            }
        };
        let scaling = Scaling::new(Direction::Forward, scale);
        in_bands(executor, &self.across, [rows, BAND], scaling, [&fill, &emit])
    }

    /// Writes `re - im` of these points of the whole spectrum to `to`, given `read` for its first
    /// half.
    ///
    /// # Safety
    /// `to` must have room for a real for each point, and there must be at most `2 * BAND` points.
    unsafe fn read_hartley(&self, read: RunAccess<T>, points: Range<usize>, to: *mut T) {
        // SAFETY: `to` has a real for each point.
        let to = unsafe { std::slice::from_raw_parts_mut(to, points.len()) };
        let middle = (self.len() / 2 + 1).clamp(points.start, points.end);
        let (earlier, later) = to.split_at_mut(middle - points.start);
        let mut half = [[T::ZERO; 2]; 2 * BAND];
        read(points.start..middle, half.as_mut_ptr().cast());
        if points.start == 0 {
            half[0][1] = T::ZERO;
        }
        earlier.iter_mut().zip(half).for_each(|(to, [re, im])| *to = re - im);
        read(mirrored(middle..points.end, self.len()), half.as_mut_ptr().cast());
        later.iter_mut().rev().zip(half).for_each(|(to, [re, im])| *to = re + im);
    }

    /// Writes the samples that follow from these points of the Hartley coefficients' half spectrum.
    ///
    /// # Safety
    /// `from` must hold a complex number for each point, and there must be at most `BAND` points.
    unsafe fn write_hartley(&self, write: RunAccess<T>, points: Range<usize>, from: *mut T) {
        // SAFETY: `from` has a complex number for each point.
        let from = unsafe { std::slice::from_raw_parts(from.cast::<[T; 2]>(), points.len()) };
        let mut samples = [T::ZERO; BAND];
        samples.iter_mut().zip(from).for_each(|(to, &[re, im])| *to = re - im);
        write(points.clone(), samples.as_mut_ptr());
        samples.iter_mut().zip(from.iter().rev()).for_each(|(to, &[re, im])| *to = re + im);
        write(mirrored(points.start.max(1)..points.end, self.len()), samples.as_mut_ptr());
    }
}

/// The points `len - k`, for each `k` in `points`.
fn mirrored(points: Range<usize>, len: usize) -> Range<usize> {
    if points.is_empty() { 0..0 } else { len + 1 - points.end..len + 1 - points.start }
}

fn band_bytes<T: Float>(batched: &BatchedTransform<T>) -> usize {
    batched.len() * size_of::<[[T; 2]; BAND]>()
}

/// Works on a band of lines side by side, given which lines they are.
type BandWork<'a, T> = &'a (dyn Fn(&mut [[[T; 2]; BAND]], Range<usize>) + Sync);

/// Transforms `count` lines, `step` at a time, between filling a band and emptying it.
fn in_bands<T: Float>(
    executor: &mut Executor,
    batched: &BatchedTransform<T>,
    [count, step]: [usize; 2],
    scaling: Scaling<T>,
    [fill, empty]: [BandWork<T>; 2],
) -> Result<(), Error> {
    executor.parallel_for(
        count.div_ceil(step),
        BAND * batched.len() * CYCLES_PER_POINT,
        &|_, mut bands| {
            let (mut buffer, mut scratch) =
                (Shared::lease(band_bytes(batched))?, Shared::lease(0)?);
            let points = &mut buffer.values::<T>()[..2 * BAND * batched.len()];
            let band = points.as_chunks_mut::<2>().0.as_chunks_mut::<BAND>().0;
            bands.try_for_each(|number| {
                let own = number * step..count.min((number + 1) * step);
                fill(band, own.clone());
                let lines = Lines::columns(band.as_mut_ptr().cast(), BAND);
                // SAFETY: the band is `BAND` lines of this length side by side, and this thread's.
                unsafe {
                    let job = Job::new(lines, lines, BAND).with_scaling(scaling);
                    batched.run(&mut Executor::Serial(&mut scratch), &job)?;
                }
                empty(band, own);
                Ok(())
            })
        },
    )
}
