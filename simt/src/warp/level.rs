//! The run-time choice of instruction set.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::LazyLock;

use crate::warp::{self, CodeletOwner, Warp};
use crate::{Error, Kernel, Lane, Shared};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Level(Choice);

#[derive(Clone, Copy, Debug)]
enum Choice {
    Portable(warp::Portable),
    #[cfg(feature = "wide-lanes")]
    Portable512(warp::Portable512),
    #[cfg(target_arch = "x86_64")]
    Avx2(warp::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(warp::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(warp::Neon),
}

/// Evaluates `$body` with `$warp` bound to the warp of `$level`, whose type differs in each arm.
macro_rules! with_warp {
    ($level:expr, $warp:ident => $body:expr) => {
        match $level.0 {
            Choice::Portable($warp) => $body,
            #[cfg(feature = "wide-lanes")]
            Choice::Portable512($warp) => $body,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2($warp) => $body,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512($warp) => $body,
            #[cfg(target_arch = "aarch64")]
            Choice::Neon($warp) => $body,
        }
    };
}

impl Level {
    /// The level that `WARPMATH_SIMD` names, or else the best one. Fixed for the whole process.
    #[inline(always)]
    pub fn active() -> Result<Self, Error> {
        static ACTIVE: LazyLock<Result<Level, String>> = LazyLock::new(|| {
            let asked = std::env::var_os("WARPMATH_SIMD").unwrap_or_default();
            Level::available()
                .find(|level| asked.is_empty() || asked == level.name())
                .ok_or_else(|| asked.to_string_lossy().into_owned())
        });
        match &*ACTIVE {
            Ok(level) => Ok(*level),
            Err(asked) => Err(Self::absent(asked)),
        }
    }

    #[cold]
    fn absent(asked: &str) -> Error {
        let names: Vec<_> = Self::available().map(Self::name).collect();
        Error::Level { asked: asked.to_owned(), available: names.join(", ") }
    }

    /// Every level that this processor has, best first.
    pub fn available() -> impl Iterator<Item = Self> {
        let choices = [
            #[cfg(target_arch = "x86_64")]
            warp::Avx512::detect().map(Choice::Avx512),
            #[cfg(target_arch = "x86_64")]
            warp::Avx2::detect().map(Choice::Avx2),
            #[cfg(target_arch = "aarch64")]
            warp::Neon::detect().map(Choice::Neon),
            Some(Choice::Portable(warp::Portable)),
            #[cfg(feature = "wide-lanes")]
            Some(Choice::Portable512(warp::Portable512)),
        ];
        choices.into_iter().flatten().map(Self)
    }

    /// The name that selects this level in `WARPMATH_SIMD`.
    pub fn name(self) -> &'static str {
        fn of<W: Warp>(_: W) -> &'static str {
            W::NAME
        }
        with_warp!(self, warp => of(warp))
    }

    /// How many values of `T` a warp holds.
    #[inline]
    pub fn lanes<T>(self) -> usize {
        fn of<W: Warp>(_: W) -> usize {
            W::BYTES
        }
        with_warp!(self, warp => of(warp)) / size_of::<T>()
    }

    /// The value of [`Warp::HAS_FIXED_SIZE_KERNELS`], for decisions outside a kernel.
    #[inline]
    pub fn has_fixed_size_kernels(self) -> bool {
        fn of<W: Warp>(_: W) -> bool {
            W::HAS_FIXED_SIZE_KERNELS
        }
        with_warp!(self, warp => of(warp))
    }

    /// The value of [`Lanes::zip_lane`](crate::Lanes::zip_lane), for tables made outside a kernel.
    pub fn zip_lane<T: Lane>(self, pair: usize) -> usize {
        fn of<T: Lane, W: Warp>(_: W, pair: usize) -> usize {
            W::zip_lane::<T>(pair)
        }
        with_warp!(self, warp => of::<T, _>(warp, pair))
    }

    /// Runs a kernel of one block that needs no scratch, on the calling thread at the active level.
    #[inline(always)]
    pub fn run_once(kernel: &impl Kernel) -> Result<(), Error> {
        Self::active()?.run(kernel, 0..1, &mut ManuallyDrop::new(Shared::NONE));
        Ok(())
    }

    /// Runs some blocks of `kernel` on the calling thread.
    #[inline]
    pub fn run<K: Kernel>(self, kernel: &K, blocks: Range<usize>, shared: &mut Shared) {
        with_warp!(self, warp => {
            K::codelet(warp, #[inline(always)] || kernel.run(warp, blocks, shared));
        })
    }
}
