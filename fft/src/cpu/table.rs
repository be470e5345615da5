//! Complex constants, laid out for the lanes.

use warpmath_device::{Complex64, Result};
use warpmath_simt::{Buffer, Float, Lanes, Level, Warp};

use super::lanes::Split;

/// A row of entries, each of which [`Split::load`] reads.
pub(super) struct Table<T> {
    buffer: Buffer,
    real: std::marker::PhantomData<T>,
}

impl<T: Float> Table<T> {
    /// `values(entry)(point)`, for each of the points that an entry holds.
    pub fn new<F: Fn(usize) -> Complex64>(
        entries: usize,
        values: impl Fn(usize) -> F,
    ) -> Result<Self> {
        let level = Level::active()?;
        let lanes: Vec<_> = (0..level.lanes::<T>()).map(|at| level.zip_lane::<T>(at)).collect();
        let mut buffer = Buffer::zeroed(2 * entries * lanes.len() * size_of::<T>())?;
        for (entry, reals) in buffer.values_mut().chunks_exact_mut(2 * lanes.len()).enumerate() {
            let value = values(entry);
            for (point, &lane) in lanes.iter().enumerate() {
                [reals[lane], reals[lanes.len() + lane]] = nearest::<T>(value(point));
            }
        }
        Ok(Self { buffer, real: std::marker::PhantomData })
    }

    /// `value(0..len)` in consecutive lanes, and then zeros.
    pub fn of_points(len: usize, value: impl Fn(usize) -> Complex64) -> Result<Self> {
        let lanes = Level::active()?.lanes::<T>();
        Self::new(len.div_ceil(lanes), |entry| {
            let value = &value;
            move |point| {
                Some(entry * lanes + point).filter(|&at| at < len).map_or(Complex64::ZERO, value)
            }
        })
    }

    #[inline(always)]
    pub fn start(&self) -> *const T {
        self.buffer.start().cast()
    }

    /// The entry that starts with `point`.
    ///
    /// # Safety
    /// There must be one.
    #[inline(always)]
    pub unsafe fn entry<W: Warp>(&self, warp: W, point: usize) -> Split<T, W> {
        // SAFETY: passed on to the caller.
        unsafe { Split::load(warp, self.start().add(2 * point)) }
    }

    /// One point, in every lane.
    ///
    /// # Safety
    /// The table must have it.
    #[inline(always)]
    pub unsafe fn splat<W: Warp>(&self, warp: W, point: usize) -> Split<T, W> {
        let (lanes, within) = (Lanes::<T, W>::COUNT, point % Lanes::<T, W>::COUNT);
        let re = self.start().wrapping_add(2 * (point - within) + Lanes::<T, W>::zip_lane(within));
        // SAFETY: passed on to the caller.
        Split::splat(warp, unsafe { [*re, *re.add(lanes)] })
    }
}

#[inline(always)]
pub(super) fn nearest<T: Float>(value: Complex64) -> [T; 2] {
    [T::nearest(value.re), T::nearest(value.im)]
}
