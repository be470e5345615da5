//! A filter by the overlap-save method, over FFTW's real transforms.

use anyhow::Result;
use warpmath::{Complex, Real};
use warpmath_simt::Shared;

use crate::Arena;
use crate::peers::rust::{input, output};
use crate::peers::{FftShape, FilterShape, Peer, Threads, Transform, fftw};

/// Blocks start at multiples of this many values, so that they are aligned as the plans' arrays are.
const ALIGNMENT: usize = 16;

/// The lengths of block that are worth trying. The best depends on the cache.
pub(crate) fn block_lengths(shape: FilterShape) -> [usize; 3] {
    [1, 2, 4].map(|times| times * (2 * shape.taps).next_power_of_two().max(256))
}

/// The threads divide the blocks. The transform of the taps is a part of each call, as it is of ours.
pub(crate) fn filter<T: Real>(arena: &Arena, shape: FilterShape, len: usize) -> Result<Peer> {
    let (block, bins) = (FftShape::new(vec![len], 1)?, len / 2 + 1);
    let forward = fftw::serial::<T>(arena, &block, Transform::RealToComplex)?;
    let inverse = fftw::serial::<T>(arena, &block, Transform::ComplexToReal)?;
    let step = (len + 1 - shape.taps) / ALIGNMENT * ALIGNMENT;
    let buffers =
        || Ok([Shared::lease(len * size_of::<T>())?, Shared::lease(2 * bins * size_of::<T>())?]);
    let mut threads = Threads::with_states(arena, |_| buffers())?;
    let [mut padded, mut response] = buffers()?;
    Ok(Box::new(move |on| {
        // SAFETY: the inputs are the signal and the taps.
        let (signal, taps) = unsafe {
            (input::<T>(on.inputs[0], 0..shape.len), input::<T>(on.inputs[1], 0..shape.taps))
        };
        let (scaled, zeros) = padded.values::<T>()[..len].split_at_mut(shape.taps);
        scaled.iter_mut().zip(taps).for_each(|(scaled, &tap)| *scaled = tap / T::of(len as f64));
        zeros.fill(T::zero());
        // SAFETY: the two buffers are aligned, and hold a block and its bins.
        unsafe { forward.execute(padded.start() as usize, response.start() as usize) };
        let response = &response.values::<Complex<T>>()[..bins];

        threads.split(shape.outputs().div_ceil(step), |[samples, spectrum], blocks| {
            for start in blocks.map(|block| block * step) {
                let mut from = &signal[start..];
                if from.len() < len {
                    let last = &mut samples.values()[..len];
                    last[..from.len()].copy_from_slice(from);
                    last[from.len()..].fill(T::zero());
                    from = last;
                }
                // SAFETY: `from` is a whole aligned block, which this plan only reads.
                unsafe { forward.execute(from.as_ptr() as usize, spectrum.start() as usize) };
                let bins = spectrum.values::<Complex<T>>().iter_mut();
                bins.zip(response).for_each(|(bin, by)| *bin *= by);
                // SAFETY: the two buffers are aligned, and hold the bins and a block.
                unsafe { inverse.execute(spectrum.start() as usize, samples.start() as usize) };
                // SAFETY: these outputs exist, and belong to this block alone.
                let kept =
                    unsafe { output::<T>(on.output, start..shape.outputs().min(start + step)) };
                kept.copy_from_slice(&samples.values()[shape.taps - 1..][..kept.len()]);
            }
        })
    }))
}
