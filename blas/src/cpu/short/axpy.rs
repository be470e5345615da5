//! One short `axpy`, with the bits of the general route.

use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_runtime::for_scalar;
use warpmath_simt::complex::Interleaved;
use warpmath_simt::{Error, Float, Global, Kernel, Lanes, Level, Shared, Warp};

use crate::cpu::interleaved::complex_times;
use crate::engine::Matrix;

/// `y = alpha x + y`
///
/// # Safety
/// The columns must be valid as for a task, and of one type and length.
#[inline(always)]
pub(crate) unsafe fn axpy(alpha: Complex64, x: Matrix, y: Matrix) -> Result<(), Error> {
    for_scalar!(y.element(), T, COMPLEX => {
        let (parts, start) = (1 + isize::from(COMPLEX), |own: Matrix| Global::new(own.start().cast::<T>()));
        let strides = [x.strides().row * parts, y.strides().row * parts];
        Level::run_once(&AxpyKernel::<T, COMPLEX> { alpha, x: start(x), y: start(y), strides, len: y.rows() })
    })
}

/// Only [`axpy`] makes one, of valid vectors.
struct AxpyKernel<T, const COMPLEX: bool> {
    alpha: Complex64,
    x: Global<T>,
    y: Global<T>,
    /// Those of `x` and `y`, in reals.
    strides: [isize; 2],
    len: usize,
}

impl<T: Float, const COMPLEX: bool> Kernel for AxpyKernel<T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        let alpha = self.alpha;
        if !COMPLEX || alpha.im == 0.0 {
            let alpha = Lanes::splat(warp, T::nearest(alpha.re));
            self.add(
                warp,
                #[inline(always)]
                |x| x * alpha,
            );
        } else {
            self.add(
                warp,
                #[inline(always)]
                |x| complex_times(x, alpha),
            );
        }
    }
}

impl<T: Float, const COMPLEX: bool> AxpyKernel<T, COMPLEX> {
    #[inline(always)]
    fn add<W: Warp>(&self, warp: W, scaled: impl Fn(Lanes<T, W>) -> Lanes<T, W>) {
        let (&Self { x, y, strides, len, .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let (parts, reals) = (1 + usize::from(COMPLEX), len << usize::from(COMPLEX));
        let (whole, left) = (reals / lanes * lanes, reals % lanes);
        // SAFETY: each access is within the entries of its vector.
        unsafe {
            if strides != [parts as isize; 2] {
                let entry = |at: *mut T| {
                    if COMPLEX {
                        Interleaved::broadcast(warp, at).0
                    } else {
                        Lanes::splat(warp, *at)
                    }
                };
                for i in 0..len as isize {
                    let (x, y) = (x.offset(i * strides[0]), y.offset(i * strides[1]));
                    (entry(y) + scaled(entry(x))).store_first(y, parts);
                }
                return;
            }
            for at in (0..reals / lanes).map(|register| register * lanes) {
                (Lanes::load(warp, y.add(at)) + scaled(Lanes::load(warp, x.add(at))))
                    .store(y.add(at));
            }
            if left > 0 {
                let (x, y) = (x.add(whole), y.add(whole));
                let sum =
                    Lanes::load_first(warp, y, left) + scaled(Lanes::load_first(warp, x, left));
                sum.store_first(y, left);
            }
        }
    }
}
