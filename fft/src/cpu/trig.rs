//! Cosine and sine transforms, as [`plan::trig`](crate::plan::trig) lays them out.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Global, Shared};

use super::fourier::{Fourier, Whole};
use super::lanes::times;
use super::lines::{Job, Lines};
use super::pack::{Stored, converted};
use super::sweep::each_piece;
use super::table::nearest;
use crate::Trig;
use crate::plan::trig;

pub(super) struct TrigFft<T> {
    len: usize,
    orthogonal: bool,
    twiddles: Vec<[T; 2]>,
}

/// One real line, perhaps backwards, perhaps with every other point negated.
#[derive(Clone, Copy)]
struct Side<T> {
    start: Global<u8>,
    stride_bytes: isize,
    is_half: bool,
    /// Multiplies the odd points.
    odd: T,
}

impl<T: Float> Side<T> {
    /// A sine transform stands for a cosine transform with one side reversed.
    fn new(trig: Trig, stored: Stored, line: usize, is_reversed: bool) -> Self {
        let stored = stored.moved(stored.distance.wrapping_mul(line as isize));
        let last = stored.moved(stored.stride.wrapping_mul(stored.len as isize - 1));
        let stride_bytes = stored.stride.wrapping_mul(stored.element.size() as isize);
        let plain =
            Self { start: stored.start, stride_bytes, is_half: stored.is_half(), odd: T::ONE };
        match (trig.is_sine() && trig != Trig::Dst1, is_reversed) {
            (false, _) => plain,
            (true, false) => Self { odd: -T::ONE, ..plain },
            (true, true) => Self { start: last.start, stride_bytes: -stride_bytes, ..plain },
        }
    }

    #[inline(always)]
    unsafe fn get(self, j: usize) -> T {
        let (at, mut value) = (self.start.offset(j as isize * self.stride_bytes), T::ZERO);
        // SAFETY: the caller vouches for the point.
        unsafe {
            if self.is_half {
                converted::<T, true>(at.cast(), &mut value)
            } else {
                value = *at.cast()
            }
        }
        value
    }

    #[inline(always)]
    unsafe fn put(self, j: usize, mut value: T) {
        let at = self.start.offset(j as isize * self.stride_bytes);
        // SAFETY: the caller vouches for the point.
        unsafe {
            if self.is_half {
                converted::<T, false>(at.cast(), &mut value)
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

impl<T: Float> TrigFft<T> {
    pub fn new(len: usize, trig: Trig, orthogonal: bool) -> Result<Self> {
        let twiddles =
            trig::twiddles(trig, len).map_or(Ok(Vec::new()), |roots| roots.table(nearest))?;
        Ok(Self { len, orthogonal, twiddles })
    }

    /// The reals of a line in the buffer, if there is one.
    fn buffer_reals(&self, fourier: &Fourier<T>) -> usize {
        match fourier {
            Fourier::Whole(Whole::Complex(_)) => self.len,
            Fourier::Whole(Whole::Real(real)) => real.spectrum_reals(),
            Fourier::Folded(_) => 0,
        }
    }

    pub fn buffer_bytes(&self, fourier: &Fourier<T>, count: usize) -> usize {
        Lines::<T>::bytes(count, self.buffer_reals(fourier))
    }

    /// # Safety
    /// The sides must have `count` real lines of this length, and `to` be the caller's own. A
    /// folded transform takes one line.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        fourier: &Fourier<T>,
        [to, from]: [Stored; 2],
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
        let inner = Job::near(buffer, buffer, count);
        // SAFETY: the caller vouches for its lines, and the buffer has one for each.
        unsafe {
            let whole = match fourier {
                Fourier::Whole(whole) => whole,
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
            whole.run(executor, &inner, trig::direction(trig), scale)?;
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

    /// Makes a run of the Fourier transform's input.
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

    /// Takes a run of the Fourier transform's output.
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
                    // Output `k` is point `2k + 1` of the spectrum, turned by as many eighths.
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
