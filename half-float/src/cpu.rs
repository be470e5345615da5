//! Conversions on the CPU.
//!
//! Contiguous values that round to nearest go straight from memory to memory. All others go a tile
//! at a time through scratch that stays in the cache.

mod loss;
mod rounding;
mod span;
mod tuning;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::{ElementType, FROM, RawView, RawViewMut, Run, TO};
use warpmath_simt::{Global, Grid, Kernel, Shared, Stores, ThreadPool, Warp, copy_strided};

use crate::plan::{Method, POSITION, Plan};
pub(crate) use loss::loss;
use span::Span;
use tuning::{BLOCK_ELEMENTS, DIRECT_BLOCK_CYCLES, TILE, TILED_BLOCK_CYCLES};

/// # Safety
/// `plan` must have been made from `from` and `to`, and both must have been acquired on this
/// backend.
pub(crate) unsafe fn convert(
    pool: &ThreadPool,
    plan: &Plan,
    from: &RawView,
    to: &mut RawViewMut,
) -> Result<()> {
    let (count, strides) = (plan.nest.count(), plan.nest.inner().strides);
    let bytes = count.saturating_mul(from.element().size() + to.element().size());
    let kernel = ConvertKernel {
        plan,
        from: from.origin(),
        to: to.origin(),
        is_direct: plan.method == Method::Nearest && strides[FROM] == 1 && strides[TO] == 1,
        stores: Stores::for_traffic(bytes),
    };
    let blocks = count.div_ceil(BLOCK_ELEMENTS);
    let grid = match kernel.is_direct {
        true => Grid::new(blocks, DIRECT_BLOCK_CYCLES),
        false => Grid::new(blocks, TILED_BLOCK_CYCLES).with_shared(size_of::<Scratch>()),
    };
    Ok(pool.launch(grid, &kernel)?)
}

type Tile = [f64; TILE];
type Scratch = [Tile; 3];

fn scratch(shared: &mut Shared) -> &mut Scratch {
    &mut shared.values()[0]
}

impl Plan {
    /// The runs of some blocks, cut to at most `longest` elements.
    #[inline(always)]
    fn runs(&self, blocks: Range<usize>, longest: usize) -> impl Iterator<Item = Run<3>> {
        let end = self.nest.count().min(blocks.end * BLOCK_ELEMENTS);
        let strides = self.nest.inner().strides;
        self.nest.runs(blocks.start * BLOCK_ELEMENTS..end).flat_map(move |whole| {
            (0..whole.len).step_by(longest).map(move |first| Run {
                len: longest.min(whole.len - first),
                offsets: std::array::from_fn(|i| whole.offsets[i] + first as isize * strides[i]),
            })
        })
    }

    /// The values of a run of `from`, which are copied to `buffer` unless they are contiguous.
    ///
    /// # Safety
    /// The run must be readable. If it is not contiguous, it must fit a tile, and `buffer` must be
    /// writable.
    #[inline(always)]
    unsafe fn gather(&self, from: Global<u8>, run: Run<3>, buffer: *mut Tile) -> Span {
        let (size, stride) = (self.from.size() * self.parts, self.nest.inner().strides[FROM]);
        let mut start = from.offset(run.offsets[FROM] * size as isize);
        if stride != 1 {
            // SAFETY: the run is strided, so the caller has promised that it fits `buffer`.
            unsafe { copy_strided(size, (start, stride), (buffer.cast(), 1), run.len) };
            start = buffer.cast();
        }
        Span { real: self.from, start, len: run.len * self.parts }
    }

    /// Applies the plan's rule, if it needs one, so that a conversion to nearest finishes the
    /// rounding. The returned values may be in `buffer`.
    ///
    /// # Safety
    /// `values` must be the readable values of `run`, and fit a tile.
    #[inline(always)]
    unsafe fn round_by_rule<W: Warp>(
        &self,
        warp: W,
        values: Span,
        run: Run<3>,
        buffer: &mut Tile,
    ) -> Span {
        if self.method == Method::Nearest {
            return values;
        }
        // SAFETY: the values are readable, and `buffer` holds a tile of them as `f64`.
        unsafe {
            values.convert(warp, ElementType::F64, buffer.as_mut_ptr().cast(), Stores::Cached)
        };
        let positions = [run.offsets[POSITION], self.nest.inner().strides[POSITION]];
        rounding::apply(warp, self, buffer, values.len, positions.map(isize::cast_unsigned));
        Span { real: ElementType::F64, start: buffer.as_mut_ptr().cast(), len: values.len }
    }
}

struct ConvertKernel<'a> {
    plan: &'a Plan,
    from: Global<u8>,
    to: Global<u8>,
    /// True if the values go straight from memory to memory.
    is_direct: bool,
    stores: Stores,
}

impl Kernel for ConvertKernel<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { plan, stores, .. } = *self;
        let (size, stride) = (plan.to.size() * plan.parts, plan.nest.inner().strides[TO]);
        for run in plan.runs(blocks, if self.is_direct { usize::MAX } else { TILE / plan.parts }) {
            let to = self.to.offset(run.offsets[TO] * size as isize);
            // SAFETY: the run is this block's part of both views, and is direct or fits a tile.
            unsafe {
                if self.is_direct {
                    let values = plan.gather(self.from, run, std::ptr::null_mut());
                    values.convert(warp, plan.to, to, stores);
                    continue;
                }
                let [packed, wide, converted] = scratch(shared);
                let values =
                    plan.round_by_rule(warp, plan.gather(self.from, run, packed), run, wide);
                if stride == 1 {
                    values.convert(warp, plan.to, to, Stores::Cached);
                } else {
                    let converted = converted.as_mut_ptr().cast();
                    values.convert(warp, plan.to, converted, Stores::Cached);
                    copy_strided(size, (converted, 1), (to, stride), run.len);
                }
            }
        }
        stores.finish();
    }
}
