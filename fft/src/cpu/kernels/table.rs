//! Tables of complex constants, such as twiddles, in the layout of the SIMD lanes.

use warpmath_device::{Complex64, Result};
use warpmath_simt::complex::Split;
use warpmath_simt::{Buffer, Float, Lanes, Level, Warp};

/// A row of vectors, each of which [`Split::load`] reads. It is laid out for the active level.
pub(crate) struct Table<T> {
    buffer: Buffer,
    real: std::marker::PhantomData<T>,
}

impl<T: Float> Table<T> {
    /// A table in which point `point` of vector `vector` is `values(vector)(point)`.
    pub fn new<F: Fn(usize) -> Complex64>(
        vectors: usize,
        values: impl Fn(usize) -> F,
    ) -> Result<Self> {
        let level = Level::active()?;
        let lanes: Vec<_> = (0..level.lanes::<T>()).map(|at| level.zip_lane::<T>(at)).collect();
        let mut buffer = Buffer::zeroed(2 * vectors * lanes.len() * size_of::<T>())?;
        for (vector, reals) in buffer.values_mut().chunks_exact_mut(2 * lanes.len()).enumerate() {
            let value = values(vector);
            for (point, &lane) in lanes.iter().enumerate() {
                [reals[lane], reals[lanes.len() + lane]] = nearest::<T>(value(point));
            }
        }
        Ok(Self { buffer, real: std::marker::PhantomData })
    }

    /// A table of `value(0..len)` as consecutive points, padded with zeros to a whole vector.
    pub fn of_points(len: usize, value: impl Fn(usize) -> Complex64) -> Result<Self> {
        let lanes = Level::active()?.lanes::<T>();
        Self::new(len.div_ceil(lanes), |vector| {
            let value = &value;
            move |point| {
                Some(vector * lanes + point).filter(|&at| at < len).map_or(Complex64::ZERO, value)
            }
        })
    }

    #[inline(always)]
    pub fn start(&self) -> *const T {
        self.buffer.start().cast()
    }

    /// Loads the vector that starts with `point`.
    ///
    /// # Safety
    /// `point` must be a multiple of the lanes, and within the table. `warp` must be of the active
    /// level.
    #[inline(always)]
    pub unsafe fn vector<W: Warp>(&self, warp: W, point: usize) -> Split<T, W> {
        // SAFETY: the table consists of whole vectors, and one starts at `point`.
        unsafe { Split::load(warp, self.start().add(2 * point)) }
    }

    /// Loads one point into every lane.
    ///
    /// # Safety
    /// `point` must be within the table, and `warp` of the active level.
    #[inline(always)]
    pub unsafe fn splat<W: Warp>(&self, warp: W, point: usize) -> Split<T, W> {
        let (lanes, within) = (Lanes::<T, W>::COUNT, point % Lanes::<T, W>::COUNT);
        let re = self.start().wrapping_add(2 * (point - within) + Lanes::<T, W>::zip_lane(within));
        // SAFETY: both parts lie in the vector that holds `point`.
        Split::splat(warp, unsafe { [*re, *re.add(lanes)] })
    }
}

/// A table of `len` entries for [`Interleaved::times_expanded`], whose registers hold `count` points.
/// `value` takes the numbers of an entry and of a point in it.
///
/// [`Interleaved::times_expanded`]: warpmath_simt::complex::Interleaved::times_expanded
pub(crate) fn expanded<T: Float>(
    len: usize,
    count: usize,
    value: impl Fn(usize, usize) -> Complex64,
) -> Result<Buffer> {
    let mut buffer = Buffer::zeroed(len * count * size_of::<[T; 4]>())?;
    for (entry, pairs) in buffer.values_mut::<[T; 2]>().chunks_exact_mut(2 * count).enumerate() {
        for point in 0..count {
            let [re, im] = nearest::<T>(value(entry, point));
            (pairs[point], pairs[count + point]) = ([re, re], [-im, im]);
        }
    }
    Ok(buffer)
}

/// Rounds `value` to a real and an imaginary part in `T`.
#[inline(always)]
pub(crate) fn nearest<T: Float>(value: Complex64) -> [T; 2] {
    [T::nearest(value.re), T::nearest(value.im)]
}
