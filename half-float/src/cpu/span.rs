//! Converts contiguous values, rounding to nearest.

use warpmath_device::{bf16, f16};
use warpmath_runtime::ElementType;
use warpmath_simt::{CACHE_LINE, Singles, Storage, Stores, Warp, prefetch};

use super::tuning::{MIN_ALIGNED_LEN, PREFETCH_DISTANCE};

/// The values of one step: whole cache lines, in every format.
const GROUP: usize = CACHE_LINE / size_of::<f16>();

/// Contiguous values of one real type.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub real: ElementType,
    pub start: *mut u8,
    pub len: usize,
}

impl Span {
    /// Writes the values at `to` as `real`s, and returns them there.
    ///
    /// # Safety
    /// The span must be readable, and as many `real`s writable at `to`, apart from the span.
    pub unsafe fn convert<W: Warp>(
        self,
        warp: W,
        real: ElementType,
        to: *mut u8,
        stores: Stores,
    ) -> Self {
        macro_rules! pairs {
            ($($from:ident $source:ty => $($to:ident $target:ty),*;)*) => {
                match (self.real, real) {
                    $($((ElementType::$from, ElementType::$to) => {
                        convert::<$source, $target, W>(warp, self, to.cast(), stores)
                    })*)*
                    _ => to.copy_from_nonoverlapping(self.start, self.len * real.size()),
                }
            };
        }
        // SAFETY: each arm names the types that the span and `to` were promised to have.
        unsafe {
            pairs! {
                F16 f16 => Bf16 bf16, F32 f32, F64 f64;
                Bf16 bf16 => F16 f16, F32 f32, F64 f64;
                F32 f32 => F16 f16, Bf16 bf16, F64 f64;
                F64 f64 => F16 f16, Bf16 bf16, F32 f32;
            }
        }
        Self { real, start: to, len: self.len }
    }
}

/// Converts a head up to the first cache line of `to`, a body of whole groups, and a tail.
///
/// # Safety
/// The span must be readable as `S`, and as many values writable at `to`, apart from the span.
#[inline(always)]
unsafe fn convert<S: Storage, T: Storage, W: Warp>(
    warp: W,
    Span { start, len, .. }: Span,
    to: *mut T,
    stores: Stores,
) {
    let from = start.cast::<S>().cast_const();
    let head = if len < MIN_ALIGNED_LEN && stores == Stores::Cached {
        0
    } else {
        to.align_offset(CACHE_LINE).min(len)
    };
    let tail = len - (len - head) % GROUP;
    warp.codelet(
        #[inline(always)]
        // SAFETY: head, body and tail make up the caller's values, and a streaming body is aligned.
        move || unsafe {
            let groups = (tail - head) / GROUP;
            if stores == Stores::Cached {
                for at in (0..groups).map(|group| head + group * GROUP) {
                    convert_group(warp, from.add(at), to.add(at), Stores::Cached);
                }
            } else {
                for at in (0..groups).map(|group| head + group * GROUP) {
                    for line in (0..GROUP * size_of::<S>()).step_by(CACHE_LINE) {
                        prefetch(from.add(at).wrapping_byte_add(PREFETCH_DISTANCE + line));
                    }
                    convert_group(warp, from.add(at), to.add(at), Stores::Streaming);
                }
            }
            for (at, count) in [(0, head), (tail, len - tail)] {
                if count > 0 {
                    let (mut source, mut target) = ([S::zeroed(); GROUP], [T::zeroed(); GROUP]);
                    from.add(at).copy_to_nonoverlapping(source.as_mut_ptr(), count);
                    convert_group(warp, source.as_ptr(), target.as_mut_ptr(), Stores::Cached);
                    to.add(at).copy_from_nonoverlapping(target.as_ptr(), count);
                }
            }
        },
    );
}

/// # Safety
/// A group must be readable at `from`, and one writable at `to`. A streaming store needs `to` to
/// start on a cache line.
#[inline(always)]
unsafe fn convert_group<S: Storage, T: Storage, W: Warp>(
    warp: W,
    from: *const S,
    to: *mut T,
    stores: Stores,
) {
    for step in 0..GROUP / Singles::<W>::COUNT {
        let at = step * Singles::<W>::COUNT;
        // SAFETY: the steps make up the one group that the caller has promised on each side.
        unsafe {
            let values = match size_of::<T>() {
                2 => S::load_to_narrow(warp, from.add(at)),
                _ => S::load(warp, from.add(at)),
            };
            T::store(values, to.add(at), stores);
        }
    }
}
