//! Fills on the CPU. A block generates a tile of words, then samples them into the output.

mod mrg32k3a;
mod philox;
mod rejection;
mod sample;
mod sobol;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::{ElementType, RawViewMut};
use warpmath_simt::{CACHE_LINE, Global, Grid, Kernel, Shared, Stores, ThreadPool, Warp};

use crate::plan::{Fill, Retries};
pub(crate) use rejection::log_weight;
use sample::{Job, WORDS_TOGETHER};
pub(crate) use sobol::Points;

/// Long enough to hide the start and the end of a sampler's chains, and well within L1.
const TILE_WORDS: usize = 1536;

/// Room for the words of a tile in pairs, and for what a source writes around them.
pub(crate) type Pairs = [u64; TILE_WORDS / 2 + philox::SLACK];

#[repr(align(64))]
struct Aligned<T>(T);

/// The words of a fill. Mark its methods `#[inline(always)]`.
pub(crate) trait Source: Sync {
    /// What a thread keeps from one tile to the next.
    type Cursor<'a, W: Warp>;

    fn shared_bytes(&self) -> usize {
        0
    }

    fn cursor<'a, W: Warp>(&self, warp: W, shared: &'a mut Shared) -> Self::Cursor<'a, W>;

    /// Makes the fill's `words`, a tile of them at most, somewhere in `pairs`.
    fn generate<'p, W: Warp>(
        &self,
        cursor: &mut Self::Cursor<'_, W>,
        words: Range<usize>,
        pairs: &'p mut Pairs,
    ) -> &'p [u32];
}

pub(crate) fn fill(
    pool: &ThreadPool,
    source: &impl Source,
    fill: &Fill,
    out: &mut RawViewMut,
) -> Result<()> {
    let (size, count, out) = (fill.element.size(), fill.nest.count(), out.origin::<u8>());
    let is_direct = fill.nest.advances_by(0, 1) && size == 4 * fill.words_per_value();
    let lead = if is_direct { out.add(0).addr() % CACHE_LINE / size } else { 0 };
    let blocks =
        if count == 0 { 0 } else { (lead + count).div_ceil(TILE_WORDS / fill.words_per_value()) };
    let cycles = TILE_WORDS * if fill.mapping.may_retry() { 8 } else { 2 };
    let kernel =
        Tiles { source, fill, out, lead, is_direct, stores: Stores::for_traffic(count * size) };
    Ok(pool.launch(Grid::new(blocks, cycles).with_shared(source.shared_bytes()), &kernel)?)
}

struct Tiles<'a, S> {
    source: &'a S,
    fill: &'a Fill<'a>,
    out: Global<u8>,
    /// The first tile is short by this many values, so that the others start on a cache line.
    lead: usize,
    /// Whether the samples of a whole tile go straight to the output.
    is_direct: bool,
    stores: Stores,
}

impl<S: Source> Kernel for Tiles<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, tiles: Range<usize>, shared: &mut Shared) {
        let Self { source, fill, out, lead, is_direct, stores } = *self;
        let (per_value, count) = (fill.words_per_value(), fill.nest.count());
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
            let retries = Retries {
                position: fill.retries.position.wrapping_add(first as u64),
                ..fill.retries
            };
            let is_whole = is_direct && len == TILE_WORDS;
            let (to, stores) = match is_whole {
                true => (out.add(4 * first), stores),
                false => (samples.as_mut_ptr().cast(), Stores::Cached),
            };
            // SAFETY: either place is aligned and holds a tile, and the values are this block's.
            unsafe {
                sample::run(warp, fill, Job { words, retries, to, stores });
                if !is_whole {
                    deliver(fill, samples, values, out);
                }
            }
        }
        stores.finish();
    }
}

/// Narrows `samples` to the type of the output, and puts them in the places of `values`.
///
/// # Safety
/// Those places must be this thread's to write.
unsafe fn deliver(fill: &Fill, samples: &[u64], values: Range<usize>, out: Global<u8>) {
    macro_rules! each {
        ($samples:expr, $narrowed:expr) => {{
            let mut samples = $samples;
            for run in fill.nest.runs(values) {
                let (part, stride) = (
                    samples.split_off(..run.len).expect("a tile holds them"),
                    fill.nest.inner().strides[0],
                );
                // SAFETY: the nest was made from the output.
                unsafe { scatter(part, $narrowed, out.add(0), run.offsets[0], stride) };
            }
        }};
    }
    match (fill.words_per_value(), fill.element.size()) {
        (1, _) => each!(bytemuck::cast_slice::<_, u32>(samples), |word| word),
        (_, 1) => each!(samples, |pair| pair as u8),
        (_, 2) => each!(samples, |pair| pair as u16),
        _ if fill.element == ElementType::F32 => each!(samples, |pair| f64::from_bits(pair) as f32),
        (_, 4) => each!(samples, |pair| pair as u32),
        _ => each!(samples, |pair| pair),
    }
}

/// # Safety
/// `origin` must be an array of `To` in which this thread may write the places from `first` on.
#[inline(always)]
unsafe fn scatter<From: Copy, To>(
    samples: &[From],
    narrowed: impl Fn(From) -> To,
    origin: *mut u8,
    first: isize,
    stride: isize,
) {
    for (index, &sample) in samples.iter().enumerate() {
        // SAFETY: passed on to the caller.
        unsafe {
            origin.cast::<To>().offset(first + index as isize * stride).write(narrowed(sample))
        };
    }
}
