//! Fills on the CPU. A block generates a tile of words, then samples them into the output.

mod mrg32k3a;
mod pcg64;
mod philox;
mod samplers;
mod sobol;
mod tuning;
mod xorwow;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_simt::{CACHE_LINE, Global, Grid, Kernel, Shared, Stores, ThreadPool, Warp};

use crate::plan::{Fill, RetryStream};
use samplers::{SampleTile, WORDS_TOGETHER};
pub(crate) use sobol::SobolPoints;
use tuning::{CYCLES_PER_REJECTION_WORD, CYCLES_PER_WORD, SEEK_CYCLES, TILE_WORDS};

/// Room for the words of a tile, two in each `u64`, and for what a source writes around them.
pub(crate) type WordBuffer = [u64; TILE_WORDS / 2 + philox::SLACK];

#[repr(align(64))]
struct Aligned<T>(T);

/// A generator as the CPU kernel sees it. Mark its methods `#[inline(always)]`.
pub(crate) trait WordSource: Sync {
    /// What a thread keeps from one tile to the next.
    type Cursor<'a, W: Warp>;

    /// The shared memory that a cursor needs.
    fn shared_bytes(&self) -> usize {
        0
    }

    fn cursor<'a, W: Warp>(&self, warp: W, shared: &'a mut Shared) -> Self::Cursor<'a, W>;

    /// Generates the fill's `words`, which are at most a tile, and returns their place in `pairs`.
    fn generate<'p, W: Warp>(
        &self,
        cursor: &mut Self::Cursor<'_, W>,
        words: Range<usize>,
        pairs: &'p mut WordBuffer,
    ) -> &'p [u32];
}

pub(crate) fn fill(pool: &ThreadPool, source: &impl WordSource, fill: &Fill) -> Result<()> {
    let (size, count, out) =
        (fill.element().size(), fill.nest().count(), fill.out().origin::<u8>());
    let writes_in_place = fill.nest().advances_by(0, 1) && size == 4 * fill.words_per_value();
    let lead = if writes_in_place { out.add(0).addr() % CACHE_LINE / size } else { 0 };
    let blocks =
        if count == 0 { 0 } else { (lead + count).div_ceil(TILE_WORDS / fill.words_per_value()) };
    let cycles = TILE_WORDS
        * if fill.mapping().may_retry() { CYCLES_PER_REJECTION_WORD } else { CYCLES_PER_WORD };
    let kernel = FillKernel {
        source,
        fill,
        out,
        lead,
        writes_in_place,
        stores: Stores::for_traffic(count * size),
    };
    // Each range of blocks seeks its place in the stream, which rewrites a cursor several times.
    let grid = Grid::new(blocks, cycles).with_setup(SEEK_CYCLES + source.shared_bytes() / 4);
    Ok(pool.launch(grid.with_shared(source.shared_bytes()), &kernel)?)
}

struct FillKernel<'a, S> {
    source: &'a S,
    fill: &'a Fill<'a>,
    out: Global<u8>,
    /// The first tile is short by this many values, so that the others start on a cache line.
    lead: usize,
    /// True if the samples of a whole tile go straight to the output, with no narrowing or scatter.
    writes_in_place: bool,
    stores: Stores,
}

impl<S: WordSource> Kernel for FillKernel<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, tiles: Range<usize>, shared: &mut Shared) {
        let Self { source, fill, out, lead, writes_in_place, stores } = *self;
        let (per_value, count) = (fill.words_per_value(), fill.nest().count());
        let (per_tile, mut cursor) = (TILE_WORDS / per_value, source.cursor(warp, shared));
        let (Aligned(pairs), Aligned(samples)) =
            (&mut Aligned([0; _]), &mut Aligned([0; TILE_WORDS / 2]));
        for tile in tiles {
            let values =
                (tile * per_tile).saturating_sub(lead)..count.min((tile + 1) * per_tile - lead);
            let (first, len) = (values.start * per_value, values.len() * per_value);
            let words = source.generate(
                &mut cursor,
                first..first + len.next_multiple_of(WORDS_TOGETHER),
                pairs,
            );
            let retry_stream = RetryStream {
                position: fill.retry_stream().position.wrapping_add(first as u64),
                ..fill.retry_stream()
            };
            let is_whole = writes_in_place && len == TILE_WORDS;
            let (to, stores) = match is_whole {
                true => (out.add(4 * first), stores),
                false => (samples.as_mut_ptr().cast(), Stores::Cached),
            };
            // SAFETY: `to` is a whole tile of the output or `samples`, and both start on a cache
            // line. No other block has these values.
            unsafe {
                samplers::sample_tile(warp, fill, SampleTile { words, retry_stream, to, stores });
                if !is_whole {
                    narrow_and_scatter(fill, samples, values, out);
                }
            }
        }
        stores.finish();
    }
}

/// Narrows `samples` to the type of the output, and puts them in the places of `values`.
///
/// # Safety
/// `out` must be the origin of the output of `fill`, and no other thread may use those places.
unsafe fn narrow_and_scatter(fill: &Fill, samples: &[u64], values: Range<usize>, out: Global<u8>) {
    macro_rules! each {
        ($samples:expr, $narrowed:expr) => {{
            let mut samples = $samples;
            for run in fill.nest().runs(values) {
                let (part, stride) = (
                    samples.split_off(..run.len).expect("a tile holds them"),
                    fill.nest().inner().strides[0],
                );
                // SAFETY: the nest was made from the output, so the run lies within it, and the
                // narrowed type has the size of its elements.
                unsafe { scatter(part, $narrowed, out.add(0), run.offsets[0], stride) };
            }
        }};
    }
    match (fill.words_per_value(), fill.element().size()) {
        (1, _) => each!(bytemuck::cast_slice::<_, u32>(samples), |word| word),
        (_, 1) => each!(samples, |pair| pair as u8),
        (_, 2) => each!(samples, |pair| pair as u16),
        _ if fill.element() == ElementType::F32 => {
            each!(samples, |pair| f64::from_bits(pair) as f32)
        }
        (_, 4) => each!(samples, |pair| pair as u32),
        _ => each!(samples, |pair| pair),
    }
}

/// Writes the narrowed `samples` at the offsets `first`, `first + stride` and so on.
///
/// # Safety
/// `origin` must be an array of `To` in which this thread may write those places.
#[inline(always)]
unsafe fn scatter<From: Copy, To>(
    samples: &[From],
    narrowed: impl Fn(From) -> To,
    origin: *mut u8,
    first: isize,
    stride: isize,
) {
    for (index, &sample) in samples.iter().enumerate() {
        // SAFETY: this is one of the places that the caller lets this thread write.
        unsafe {
            origin.cast::<To>().offset(first + index as isize * stride).write(narrowed(sample))
        };
    }
}
