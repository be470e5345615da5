//! Fills on the CPU. A block generates a tile of words, then samples them into the output.

mod philox;
mod sample;

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_device::backend::{ElementType, RawViewMut};
use warpmath_simt::{CACHE_LINE, Global, Grid, Kernel, Lanes, Processor, Shared, Stores, Warp};

use crate::plan::{Fill, Mapping};
use philox::{Generator, SLACK};
use sample::{Bits, Sampler, Uniform};

/// Small, so that writing one tile to memory overlaps with generating the next.
const TILE_WORDS: usize = 384;

pub(crate) fn fill(processor: &Processor, fill: &Fill, out: &mut RawViewMut) -> Result<()> {
    match (fill.mapping, out.element()) {
        (Mapping::Bits, ElementType::U32) => launch(processor, fill, Bits::<u32>(PhantomData), out),
        (Mapping::Bits, _) => launch(processor, fill, Bits::<u64>(PhantomData), out),
        (Mapping::Uniform(interval), ElementType::F32) => {
            launch(processor, fill, Uniform::<f32>::new(interval), out)
        }
        (Mapping::Uniform(interval), _) => {
            launch(processor, fill, Uniform::<f64>::new(interval), out)
        }
    }
}

fn launch<S: Sampler>(
    processor: &Processor,
    fill: &Fill,
    sampler: S,
    out: &mut RawViewMut,
) -> Result<()> {
    let (size, count) = (size_of::<S::Value>(), fill.nest.count());
    assert_eq!(size, out.element().size());
    let (out, contiguous) = (out.origin::<S::Value>(), fill.nest.advances_by(0, 1));
    let kernel = Tiles {
        fill,
        sampler,
        out,
        count,
        lead: if contiguous { out.add(0).addr() % CACHE_LINE / size } else { 0 },
        contiguous,
        stores: Stores::for_traffic(count * size),
    };
    let blocks = if count == 0 { 0 } else { (kernel.lead + count).div_ceil(Tiles::<S>::VALUES) };
    Ok(processor.launch(Grid::new(blocks, 2 * TILE_WORDS), &kernel)?)
}

struct Tiles<'a, S: Sampler> {
    fill: &'a Fill,
    sampler: S,
    out: Global<S::Value>,
    count: usize,
    /// The first tile is short by this many values, so that the others start on a cache line.
    lead: usize,
    contiguous: bool,
    stores: Stores,
}

#[repr(align(64))]
struct Aligned<T>(T);

impl<S: Sampler> Tiles<'_, S> {
    const WORDS_PER_VALUE: usize = size_of::<S::Value>() / 4;
    const VALUES: usize = TILE_WORDS / Self::WORDS_PER_VALUE;

    /// The `words` from `position` on, in `pairs`.
    #[inline(always)]
    fn generate<'p, W: Warp>(
        &self,
        generator: &Generator<W>,
        position: u128,
        words: usize,
        pairs: &'p mut [MaybeUninit<u64>],
    ) -> &'p [u32] {
        let skew = (position % 4) as usize;
        let (mut done, counters) = (0, (skew + words).div_ceil(4));
        while done < counters {
            let first = self.fill.counter(position.wrapping_add(4 * done as u128));
            let before_carry = (1 << 32) - u64::from(first as u32);
            let count = before_carry.min((counters - done) as u64) as usize;
            generator.generate(first, count, &mut pairs[2 * done..]);
            done += count;
        }
        // SAFETY: the loop wrote two pairs for each counter.
        &bytemuck::cast_slice(unsafe { pairs[..2 * counters].assume_init_ref() })[skew..][..words]
    }
}

impl<S: Sampler> Kernel for Tiles<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, tiles: Range<usize>, _: &mut Shared) {
        let (generator, sampler) = (Generator::new(warp, self.fill.seed), self.sampler);
        let Aligned(pairs) = &mut Aligned([MaybeUninit::uninit(); TILE_WORDS / 2 + 2 + SLACK]);
        for tile in tiles {
            let values = (tile * Self::VALUES).saturating_sub(self.lead)
                ..self.count.min((tile + 1) * Self::VALUES - self.lead);
            let position =
                self.fill.position.wrapping_add((values.start * Self::WORDS_PER_VALUE) as u128);
            let lanes = Lanes::<u32, W>::COUNT;
            let whole_registers = (values.len() * Self::WORDS_PER_VALUE).next_multiple_of(lanes);
            let words = self.generate(&generator, position, whole_registers, pairs);

            if self.contiguous && values.len() == Self::VALUES {
                let out = self.out.add(values.start);
                // SAFETY: the tile is whole, aligned, and this block's part of the output.
                unsafe {
                    match self.stores {
                        Stores::Cached => sample_tile(warp, sampler, words, out, Stores::Cached),
                        Stores::Streaming => {
                            sample_tile(warp, sampler, words, out, Stores::Streaming)
                        }
                    }
                }
            } else {
                let mut places = self.fill.nest.iterations(values.clone());
                for words in words.chunks_exact(lanes) {
                    let sampled = sampler.sample(Lanes::read(warp, words));
                    for (&value, [place]) in sampled.as_slice().iter().zip(&mut places) {
                        // SAFETY: the nest was made from the output, and these are this block's.
                        unsafe { *self.out.offset(place) = value };
                    }
                }
            }
        }
        self.stores.finish();
    }
}

/// # Safety
/// `out` must be aligned to a register, and have room for as many bytes as `words` has.
#[inline(always)]
unsafe fn sample_tile<S: Sampler, W: Warp>(
    warp: W,
    sampler: S,
    words: &[u32],
    out: *mut S::Value,
    stores: Stores,
) {
    // Sampling is a long chain of short steps, so several registers go through it together.
    const TOGETHER: usize = 4;
    let lanes = Lanes::<u32, W>::COUNT;
    for (group, words) in words.chunks_exact(TOGETHER * lanes).enumerate() {
        let mut values = [Lanes::zero(warp); TOGETHER];
        for (index, values) in values.iter_mut().enumerate() {
            *values = sampler.sample(Lanes::read(warp, &words[index * lanes..]));
        }
        for (index, values) in values.into_iter().enumerate() {
            // SAFETY: passed on to the caller.
            unsafe { values.store_as(out.byte_add((TOGETHER * group + index) * W::BYTES), stores) };
        }
    }
}
