//! Turns a tile of words into samples, with one codelet for each distribution and precision.

mod direct;
mod rejection;

use std::marker::PhantomData;

use warpmath_runtime::ElementType;
use warpmath_simt::math::Format;
use warpmath_simt::{Lane, LanesArray, MAX_LANES, Stores, Warp};

use super::tuning::{REJECTION_REGISTERS, SAMPLER_REGISTERS};
use crate::plan::{Affine, Counts, Fill, Mapping, RetryStream};
use direct::{Bits, Exponential, LogNormal, Normal, StandardNormal, Uniform};

/// The most words that any sampler takes at a time.
pub(super) const WORDS_TOGETHER: usize = SAMPLER_REGISTERS * MAX_LANES;

/// Turns lanes of random bits into lanes of values.
trait Sampler: Copy {
    type Lane: Lane;

    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<Self::Lane, W, N>,
        retry_stream: RetryStream,
    ) -> LanesArray<Self::Lane, W, N>;
}

/// The words of a tile, and where their samples go.
#[derive(Clone, Copy)]
pub(super) struct SampleTile<'a> {
    /// The number of words is a multiple of [`WORDS_TOGETHER`].
    pub words: &'a [u32],
    pub retry_stream: RetryStream,
    pub to: *mut u8,
    pub stores: Stores,
}

/// Writes a sample for each value. A sample has the size of the value's words.
///
/// # Safety
/// `tile.to` must be aligned to a register, and writable for as many bytes as the words have.
#[inline(always)]
pub(super) unsafe fn sample_tile<W: Warp>(warp: W, fill: &Fill, tile: SampleTile) {
    let is_integer = !matches!(fill.element(), ElementType::F32 | ElementType::F64);
    // Interleaving gains nothing at the portable level for a long chain of FMAs, each of which is a
    // call there. So a `long` sampler takes one register at a time, which changes no value.
    macro_rules! run {
        (long $registers:ident, $sampler:expr) => {
            if const { W::HAS_FIXED_SIZE_KERNELS } {
                tile.run::<W, $registers>(warp, $sampler)
            } else {
                tile.run::<W, 1>(warp, $sampler)
            }
        };
        (short $registers:ident, $sampler:expr) => {
            tile.run::<W, $registers>(warp, $sampler)
        };
    }
    macro_rules! in_either_precision {
        ($chain:ident $sampler:ident, $constants:expr) => {
            match fill.element() {
                ElementType::F32 => {
                    run!($chain SAMPLER_REGISTERS, $sampler::<f32>($constants, PhantomData))
                }
                _ => run!($chain SAMPLER_REGISTERS, $sampler::<f64>($constants, PhantomData)),
            }
        };
    }
    // SAFETY: `run` asks of `tile.to` just what the caller has promised.
    unsafe {
        match fill.mapping() {
            Mapping::Bits => run!(short SAMPLER_REGISTERS, Bits),
            Mapping::Uniform(interval) => in_either_precision!(short Uniform, interval),
            // A standard normal double is never -0, so `1 x + 0` would change no bit.
            Mapping::Normal(Affine { offset: 0.0, scale: 1.0 }) if fill.words_per_value() == 2 => {
                run!(long SAMPLER_REGISTERS, StandardNormal::<f64>((), PhantomData))
            }
            Mapping::Normal(affine) => in_either_precision!(long Normal, affine),
            Mapping::LogNormal(affine) => in_either_precision!(long LogNormal, affine),
            Mapping::Exponential(affine) => in_either_precision!(short Exponential, affine),
            Mapping::Gamma(gamma) => run!(long REJECTION_REGISTERS, &gamma),
            Mapping::Integers(range) => run!(short REJECTION_REGISTERS, range),
            Mapping::Bernoulli(table) => {
                run!(short SAMPLER_REGISTERS, Count { sampler: table, is_integer })
            }
            Mapping::Counts(Counts::Inversion(table)) => {
                run!(short SAMPLER_REGISTERS, Count { sampler: &**table, is_integer })
            }
            Mapping::Counts(Counts::Rejection(hat)) => {
                run!(long REJECTION_REGISTERS, Count { sampler: hat, is_integer })
            }
        }
    }
}

impl SampleTile<'_> {
    /// Samples the tile, `N` registers at a time.
    ///
    /// # Safety
    /// `self.to` must be aligned to a register, and writable for as many bytes as the words have.
    #[inline(always)]
    unsafe fn run<W: Warp, const N: usize>(self, warp: W, sampler: impl Sampler) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (Self { words, mut retry_stream, mut to, stores }, len) =
                    (self, LanesArray::<u32, W, N>::COUNT);
                for words in words.chunks_exact(len) {
                    let bits = LanesArray::<u32, W, N>::read(warp, words).cast_bits();
                    for register in sampler.sample(bits, retry_stream).0 {
                        // SAFETY: `to` stays aligned, and has moved by as many bytes as were read.
                        unsafe { register.store_as(to.cast(), stores) };
                        to = to.wrapping_add(W::BYTES);
                    }
                    retry_stream.position = retry_stream.position.wrapping_add(len as u64);
                }
            },
        );
    }
}

/// A sampler of whole numbers in `f64`, whose results become integers if the output is of integers.
#[derive(Clone, Copy)]
struct Count<S> {
    sampler: S,
    is_integer: bool,
}

impl<S: Sampler<Lane = f64>> Sampler for Count<S> {
    type Lane = f64;

    #[inline(always)]
    fn sample<W: Warp, const N: usize>(
        self,
        bits: LanesArray<f64, W, N>,
        retry_stream: RetryStream,
    ) -> LanesArray<f64, W, N> {
        let value = self.sampler.sample(bits, retry_stream);
        if self.is_integer { (value + f64::WHOLE) ^ f64::WHOLE } else { value }
    }
}
