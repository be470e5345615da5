//! Long real lines that cannot be packed into complex ones of half the length.
//!
//! Seen as a matrix, a line has its columns transformed and twisted, and then its rows. Only what
//! its [`Folding`] cannot restore is kept in between. An inverse is the forward transform of the
//! spectrum's `re - im`, by way of the Hartley transform.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Global, Shared};

use super::complex::{CYCLES_PER_POINT, Footprint};
use super::lanes::times;
use super::lines::{Job, Lines, Scaling};
use super::pack::Stored;
use super::panels::{Panels, Twist};
use super::table::nearest;
use crate::plan::cpu::Lockstep;
use crate::plan::{Direction, Folding};

/// The complex columns, or the rows, that a thread transforms at a time.
const BAND: usize = 16;

/// Reads or writes a run of points, real or complex, through a dense copy of them.
pub(super) type Run<'a, T> = &'a (dyn Fn(Range<usize>, *mut T) + Sync);

pub(super) struct Folded<T> {
    down: Panels<T>,
    across: Panels<T>,
    twist: Twist,
    folding: Folding,
}

impl<T: Float> Folded<T> {
    pub fn new([down, across]: &[Lockstep; 2], folding: Folding) -> Result<Self> {
        let twist = Twist::new(down.len() * across.len())?;
        Ok(Self { down: Panels::new(down)?, across: Panels::new(across)?, twist, folding })
    }

    fn len(&self) -> usize {
        self.down.len() * self.across.len()
    }

    /// The rows and the columns that lie between the phases.
    fn kept(&self) -> [usize; 2] {
        self.folding.kept([self.down.len(), self.across.len()])
    }

    pub fn footprint(&self) -> Footprint {
        let scratch = |panels: &Panels<T>| band_bytes(panels) + panels.scratch_bytes(true, BAND);
        let buffers = self.kept().iter().product::<usize>() * size_of::<[T; 2]>();
        Footprint { buffers, scratch: scratch(&self.down).max(scratch(&self.across)) }
    }

    /// The real transform of one line.
    ///
    /// # Safety
    /// The sides must be a line of this length and its half spectrum, and `to` the caller's own.
    pub unsafe fn run_real(
        &self,
        executor: &mut Executor,
        [to, from]: [Stored; 2],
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

    /// Everything is read before anything is written.
    ///
    /// # Safety
    /// `read` and `write` must take any run of the samples or of the half spectrum, whichever the
    /// direction makes theirs, and keep to the copy of that run.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        direction: Direction,
        scale: f64,
        read: Run<T>,
        write: Run<T>,
    ) -> Result<(), Error> {
        let buffer = Shared::lease(self.footprint().buffers)?;
        let kept = Global::new(buffer.start().cast());
        // SAFETY: passed on to the caller. The buffer has room for what is kept.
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

    /// Two real columns go as one complex column. Each becomes a line of `kept`.
    unsafe fn transform_columns(
        &self,
        executor: &mut Executor,
        read: Run<T>,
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
                    let twisted = times(point, nearest(self.twist.root(row * column)));
                    // SAFETY: the buffer has this column, and it is this band's.
                    unsafe { *kept.add(column * rows + row) = twisted };
                }
            }
        };
        in_bands(executor, &self.down, [columns, 2 * BAND], scaling, [&fill, &keep])
    }

    unsafe fn transform_rows(
        &self,
        executor: &mut Executor,
        kept: Global<[T; 2]>,
        scale: f64,
        write: Run<T>,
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
                    // SAFETY: the first phase has written every point that is kept.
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

    /// `re - im` of these points of the whole spectrum.
    unsafe fn read_hartley(&self, read: Run<T>, points: Range<usize>, to: *mut T) {
        // SAFETY: the caller has room for its run.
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

    /// The samples that these points of the Hartley coefficients' half spectrum stand for.
    unsafe fn write_hartley(&self, write: Run<T>, points: Range<usize>, from: *mut T) {
        // SAFETY: the caller has the points of its run.
        let from = unsafe { std::slice::from_raw_parts(from.cast::<[T; 2]>(), points.len()) };
        let mut samples = [T::ZERO; BAND];
        samples.iter_mut().zip(from).for_each(|(to, &[re, im])| *to = re - im);
        write(points.clone(), samples.as_mut_ptr());
        samples.iter_mut().zip(from.iter().rev()).for_each(|(to, &[re, im])| *to = re + im);
        write(mirrored(points.start.max(1)..points.end, self.len()), samples.as_mut_ptr());
    }
}

/// The points `len - k`.
fn mirrored(points: Range<usize>, len: usize) -> Range<usize> {
    if points.is_empty() { 0..0 } else { len + 1 - points.end..len + 1 - points.start }
}

fn band_bytes<T: Float>(panels: &Panels<T>) -> usize {
    panels.len() * size_of::<[[T; 2]; BAND]>()
}

/// Works on a band of lines side by side, given which lines they are.
type BandWork<'a, T> = &'a (dyn Fn(&mut [[[T; 2]; BAND]], Range<usize>) + Sync);

/// Transforms `count` lines, `step` at a time, between filling a band and emptying it.
fn in_bands<T: Float>(
    executor: &mut Executor,
    panels: &Panels<T>,
    [count, step]: [usize; 2],
    scaling: Scaling<T>,
    [fill, empty]: [BandWork<T>; 2],
) -> Result<(), Error> {
    executor.parallel_for(
        count.div_ceil(step),
        BAND * panels.len() * CYCLES_PER_POINT,
        &|_, mut bands| {
            let (mut buffer, mut scratch) = (Shared::lease(band_bytes(panels))?, Shared::lease(0)?);
            let points = &mut buffer.values::<T>()[..2 * BAND * panels.len()];
            let band = points.as_chunks_mut::<2>().0.as_chunks_mut::<BAND>().0;
            bands.try_for_each(|number| {
                let own = number * step..count.min((number + 1) * step);
                fill(band, own.clone());
                let lines = Lines::columns(band.as_mut_ptr().cast(), BAND);
                let job = Job { scaling, ..Job::near(lines, lines, BAND) };
                // SAFETY: the band is this many lines side by side.
                unsafe { panels.run(&mut Executor::Serial(&mut scratch), &job)? };
                empty(band, own);
                Ok(())
            })
        },
    )
}
