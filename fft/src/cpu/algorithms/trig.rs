//! Cosine and sine transforms (DCT and DST): the maps before and after their inner FFT, which
//! [`plan::trig`](crate::plan::trig) lists.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Global, Shared};

use crate::Trig;
use crate::cpu::fourier::{Fourier, Unfolded};
use crate::cpu::job::Job;
use crate::cpu::kernels::complex_lanes::times;
use crate::cpu::kernels::table::nearest;
use crate::cpu::layout::lines::Lines;
use crate::cpu::layout::pack::{StridedLines, convert_f16};
use crate::cpu::pointwise::each_piece;
use crate::plan::trig;

pub(crate) struct TrigTransform<T> {
    len: usize,
    orthogonal: bool,
    twiddles: Vec<[T; 2]>,
}

/// The input or the output line of a cosine transform. To compute a sine transform, it is reversed
/// or has its odd points negated.
#[derive(Clone, Copy)]
struct Side<T> {
    start: Global<u8>,
    stride_bytes: isize,
    is_half: bool,
    /// The factor of the odd points, 1 or -1.
    odd: T,
}

impl<T: Float> Side<T> {
    /// Line number `line` of `strided`. For a sine transform of type 2, 3 or 4, `is_reversed` tells
    /// whether this is the side that is reversed, or the one that alternates in sign.
    fn new(trig: Trig, strided: StridedLines, line: usize, is_reversed: bool) -> Self {
        let strided = strided.moved(strided.distance.wrapping_mul(line as isize));
        let last = strided.moved(strided.stride.wrapping_mul(strided.len as isize - 1));
        let stride_bytes = strided.stride.wrapping_mul(strided.element.size() as isize);
        let plain =
            Self { start: strided.start, stride_bytes, is_half: strided.is_half(), odd: T::ONE };
        match (trig.is_sine() && trig != Trig::Dst1, is_reversed) {
            (false, _) => plain,
            (true, false) => Self { odd: -T::ONE, ..plain },
            (true, true) => Self { start: last.start, stride_bytes: -stride_bytes, ..plain },
        }
    }

    /// Reads point `j`, without its sign.
    ///
    /// # Safety
    /// The line must be valid for reading that point, and `T` must be the type of its arithmetic.
    #[inline(always)]
    unsafe fn get(self, j: usize) -> T {
        let (at, mut value) = (self.start.offset(j as isize * self.stride_bytes), T::ZERO);
        // SAFETY: `at` is point `j`, which is an `f16` or a `T`.
        unsafe {
            if self.is_half {
                convert_f16::<T, true>(at.cast(), &mut value)
            } else {
                value = *at.cast()
            }
        }
        value
    }

    /// Writes point `j`, without its sign.
    ///
    /// # Safety
    /// The line must be valid for writing that point, and `T` must be the type of its arithmetic.
    #[inline(always)]
    unsafe fn put(self, j: usize, mut value: T) {
        let at = self.start.offset(j as isize * self.stride_bytes);
        // SAFETY: `at` is point `j`, which is an `f16` or a `T`.
        unsafe {
            if self.is_half {
                convert_f16::<T, false>(at.cast(), &mut value)
            } else {
                *at.cast() = value
            }
        }
    }

    #[inline(always)]
    fn sign(self, j: usize) -> T {
        if j % 2 == 1 { self.odd } else { T::ONE }
    }
}

impl<T: Float> TrigTransform<T> {
    pub fn new(len: usize, trig: Trig, orthogonal: bool) -> Result<Self> {
        let twiddles =
            trig::twiddles(trig, len).map_or(Ok(Vec::new()), |roots| roots.table(nearest))?;
        Ok(Self { len, orthogonal, twiddles })
    }

    /// The reals of a line in the buffer, if there is one.
    fn buffer_reals(&self, fourier: &Fourier<T>) -> usize {
        match fourier {
            Fourier::Unfolded(Unfolded::Complex(_)) => self.len,
            Fourier::Unfolded(Unfolded::Real(real)) => real.spectrum_reals(),
            Fourier::Folded(_) => 0,
        }
    }

    pub fn buffer_bytes(&self, fourier: &Fourier<T>, count: usize) -> usize {
        Lines::<T>::bytes(count, self.buffer_reals(fourier))
    }

    /// Transforms `count` lines, with `fourier` as the inner FFT.
    ///
    /// # Safety
    /// Each side must have `count` real lines of this length, and nothing else may use `to`.
    /// `fourier` must be made for the same axis. If it is folded, `count` must be 1.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        fourier: &Fourier<T>,
        [to, from]: [StridedLines; 2],
        count: usize,
        trig: Trig,
        scale: f64,
    ) -> Result<(), Error> {
        let (len, scale) = (self.len, scale * trig::gain(trig, self.len));
        let input = |line| Side::new(trig, from, line, trig.number() > 2);
        let output = |line| Side::new(trig, to, line, trig.number() == 2);
        let buffer = Shared::lease(self.buffer_bytes(fourier, count))?;
        let buffer = Lines::<T>::within(&buffer, self.buffer_reals(fourier));
        // The points of each side of the Fourier transform, and the reals of a point.
        let [(before, reals_before), (after, reals_after)] = match (trig, trig.number()) {
            (Trig::Dct1, _) => [(2 * len - 2, 1), (len, 2)],
            (Trig::Dst1, _) => [(2 * len + 2, 1), (len + 2, 2)],
            (_, 3) => [(len / 2 + 1, 2), (len, 1)],
            (_, 4) if len % 2 == 0 => [(len / 2, 2); 2],
            _ => [(len, 1), (len / 2 + 1, 2)],
        };

        // SAFETY: the maps get only points of the inner transform, and the buffer has a line for
        // each of the `count` lines, long enough for either side of that transform.
        unsafe {
            let unfolded = match fourier {
                Fourier::Unfolded(unfolded) => unfolded,
                Fourier::Folded(folded) => {
                    let (x, y) = (input(0), output(0));
                    let read = |points, to| self.prepare(trig, x, points, to);
                    let write = |points, from: *mut T| self.finish(trig, from, points, y);
                    return folded.run(executor, trig::direction(trig), scale, &read, &write);
                }
            };
            each_piece(executor, [count, before], &|line, points| {
                let to = buffer.line(line).add(points.start * reals_before);
                self.prepare(trig, input(line), points, to);
            })?;
            unfolded.run(
                executor,
                &Job::new(buffer, buffer, count),
                trig::direction(trig),
                scale,
            )?;
            each_piece(executor, [count, after], &|line, points| {
                let from = buffer.line(line).add(points.start * reals_after);
                self.finish(trig, from, points, output(line));
            })
        }
    }

    /// What an end point is multiplied by, if the transform is orthogonal.
    fn end_weight(&self, weight: f64) -> T {
        T::nearest(if self.orthogonal { weight } else { 1.0 })
    }

    /// Makes these `points` of the inner transform's input from the line `x`, at `to`.
    ///
    /// # Safety
    /// `x` must be a line of this length, the points must be within the inner transform's input,
    /// and `to` must have room for them.
    unsafe fn prepare(&self, trig: Trig, x: Side<T>, points: Range<usize>, to: *mut T) {
        if points.is_empty() {
            return;
        }
        let (n, end, twiddles) = (self.len, self.end_weight(SQRT_2), &self.twiddles[..]);
        let first = points.start;
        // SAFETY: each index is within its line, for any points of the Fourier transform.
        unsafe {
            let (sample, pair) = (|j| to.add(j - first), |k| to.cast::<[T; 2]>().add(k - first));
            match trig {
                Trig::Dct1 => points.for_each(|i| {
                    let j = i.min(2 * n - 2 - i);
                    *sample(i) = x.get(j) * if j == 0 || j == n - 1 { end } else { T::ONE };
                }),
                Trig::Dst1 => points.for_each(|i| {
                    *sample(i) = match i {
                        _ if i == 0 || i == n + 1 => T::ZERO,
                        _ if i <= n => x.get(i - 1),
                        _ => -x.get(2 * n + 1 - i),
                    };
                }),
                Trig::Dct2 | Trig::Dst2 => {
                    let [evens, odds] = split(points, n.div_ceil(2));
                    evens.for_each(|i| *sample(i) = x.get(2 * i));
                    odds.for_each(|i| *sample(i) = x.get(2 * (n - i) - 1) * x.odd);
                }
                Trig::Dct3 | Trig::Dst3 => {
                    let [origin, inner] = split(points, 1);
                    origin.for_each(|k| *pair(k) = [x.get(0) * end, T::ZERO]);
                    for (k, &twiddle) in inner.clone().zip(&twiddles[inner]) {
                        let [re, im] = times([x.get(k), x.get(n - k)], twiddle);
                        *pair(k) = [re, -im];
                    }
                }
                _ if n % 2 == 0 => points.for_each(|j| {
                    *pair(j) = times([x.get(2 * j), x.get(n - 1 - 2 * j)], twiddles[j]);
                }),
                _ => points.for_each(|i| {
                    // The extended line is even about -1/2, and odd about `n - 1/2`.
                    let j = (n / 2 + 4 * i) % (4 * n);
                    let j = j.min(4 * n - 1 - j);
                    *sample(i) = if j < n { x.get(j) } else { -x.get(2 * n - 1 - j) };
                }),
            }
        }
    }

    /// Writes to the line `y` what follows from these `points` of the inner transform's output.
    ///
    /// # Safety
    /// `y` must be a line of this length, the points must be within the inner transform's output,
    /// and `from` must hold them.
    unsafe fn finish(&self, trig: Trig, from: *const T, points: Range<usize>, y: Side<T>) {
        if points.is_empty() {
            return;
        }
        let (n, end, twiddles) = (self.len, self.end_weight(FRAC_1_SQRT_2), &self.twiddles[..]);
        let first = points.start;
        // SAFETY: each index is within its line, for any points of the Fourier transform.
        unsafe {
            let sample = |j| *from.add(j - first);
            let pair = |k| *from.cast::<[T; 2]>().add(k - first);
            match trig {
                Trig::Dct1 => points.for_each(|k| {
                    y.put(k, pair(k)[0] * if k == 0 || k == n - 1 { end } else { T::ONE });
                }),
                Trig::Dst1 => {
                    (first.max(1)..points.end.min(n + 1)).for_each(|k| y.put(k - 1, -pair(k)[1]));
                }
                Trig::Dct2 | Trig::Dst2 => {
                    let [origin, inner] = split(points, 1);
                    origin.for_each(|k| y.put(0, pair(k)[0] * end));
                    for (k, &twiddle) in inner.clone().zip(&twiddles[inner]) {
                        let [re, im] = times(pair(k), twiddle);
                        y.put(n - k, -im);
                        y.put(k, re);
                    }
                }
                Trig::Dct3 | Trig::Dst3 => {
                    let [evens, odds] = split(points, n.div_ceil(2));
                    evens.for_each(|i| y.put(2 * i, sample(i)));
                    odds.for_each(|i| y.put(2 * (n - i) - 1, sample(i) * y.odd));
                }
                _ if n % 2 == 0 => points.for_each(|k| {
                    let [re, im] = times(pair(k), twiddles[k]);
                    y.put(2 * k, re);
                    y.put(n - 1 - 2 * k, -im * y.odd);
                }),
                _ => points.for_each(|r| {
                    // Output `k` is point `2k + 1` of the spectrum, rotated by as many eighths of a
                    // turn.
                    let ([re, im], k) = (pair(r), if r % 2 == 1 { r } else { r + n } / 2);
                    for (k, im) in [(k, im), (n - 1 - k, -im)] {
                        y.put(k, [re + im, im - re, -re - im, re - im][k % 4] * y.sign(k));
                    }
                }),
            }
        }
    }
}

/// The points before `at`, and the others.
#[inline(always)]
fn split(points: Range<usize>, at: usize) -> [Range<usize>; 2] {
    let at = at.clamp(points.start, points.end);
    [points.start..at, at..points.end]
}
