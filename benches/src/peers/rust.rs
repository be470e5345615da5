//! Peers in Rust. Those that are serial are split over the threads here.

pub(crate) mod csr;
pub(crate) mod faer;
pub(crate) mod loops;
pub(crate) mod nalgebra;
pub(crate) mod phastft;
pub(crate) mod rustfft;
pub(crate) mod sorts;
pub(crate) mod sprs;

use std::ops::Range;

use anyhow::Result;
use ndarray::{ArrayView1, ArrayViewMut1, aview1};
use rand::distr::Distribution;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use warpmath::{Device, Element, Real};

use super::{Peer, Threads, rotating};
use crate::Arena;

/// # Safety
/// The array at `address` must have these elements, and nothing may be writing them.
pub(super) unsafe fn input<'a, T>(address: usize, part: Range<usize>) -> &'a [T] {
    // SAFETY: the caller vouches that the part exists, and that nothing writes it.
    unsafe { std::slice::from_raw_parts((address as *const T).add(part.start), part.len()) }
}

/// # Safety
/// The array at `address` must have these elements, and nothing else may be using them.
pub(super) unsafe fn output<'a, T>(address: usize, part: Range<usize>) -> &'a mut [T] {
    // SAFETY: the caller vouches that the part exists, and that nothing else uses it.
    unsafe { std::slice::from_raw_parts_mut((address as *mut T).add(part.start), part.len()) }
}

/// One `SmallRng` for each thread. Its 64-bit output gives two 32-bit words where bits are wanted.
pub(crate) fn small_rng<T: Element>(
    arena: &Arena,
    from: impl Distribution<T> + Sync + 'static,
    count: usize,
) -> Result<Peer> {
    let mut threads = Threads::with_states(arena, |seed| Ok(SmallRng::seed_from_u64(seed as u64)))?;
    let bits = std::any::TypeId::of::<T>() == std::any::TypeId::of::<u32>();
    Ok(Box::new(move |on| {
        threads.split(count, |kept, part| {
            // A local copy stays in registers.
            let mut generator = kept.clone();
            // SAFETY: the output has `count` values, and no other thread has this part.
            let values = unsafe { output::<T>(on.output, part) };
            if bits {
                generator.fill(bytemuck::cast_slice_mut::<T, u8>(values));
            } else {
                values.iter_mut().for_each(|value| *value = from.sample(&mut generator));
            }
            *kept = generator;
        })
    }))
}

/// A function from one slice to another.
pub(crate) fn slices<I: Element, O: Element>(
    arena: &Arena,
    count: usize,
    convert: fn(&[I], &mut [O]),
) -> Result<Peer> {
    let mut threads = Threads::new(arena)?;
    Ok(Box::new(move |on| {
        // SAFETY: both arrays have `count` values, and no other thread has this part.
        threads.split(count, |(), part| unsafe {
            convert(input(on.inputs[0], part.clone()), output(on.output, part))
        })
    }))
}

/// ndarray's `sum` of each thread's parts. Its parallel `Zip` would add one value after another.
pub(crate) fn ndarray_sum<T: Real>(arena: &Arena, count: usize) -> Result<Peer> {
    /// One running sum over more values than this would be less accurate than ours.
    const CHUNK: usize = 1 << 14;
    let mut threads = Threads::new(arena)?;
    Ok(Box::new(move |on| {
        // SAFETY: the input has `count` values, and the output has one.
        let (values, total) =
            unsafe { (input::<T>(on.inputs[0], 0..count), output(on.output, 0..1)) };
        total[0] = threads.sum(count, |part| {
            values[part].chunks(CHUNK).map(|chunk| aview1(chunk).sum()).fold(T::zero(), T::add)
        })?;
        Ok(())
    }))
}

/// Gives `work` each thread's parts of the `N` inputs and the output, of `count` values each.
///
/// All inputs but the first follow each other in the second array.
pub(crate) fn ndarray<T: Element, const N: usize>(
    arena: &Arena,
    count: usize,
    work: impl Fn([ArrayView1<T>; N], ArrayViewMut1<T>) + Sync + 'static,
) -> Result<Peer> {
    let mut threads = Threads::new(arena)?;
    Ok(Box::new(move |on| {
        threads.split(count, |(), part| {
            // SAFETY: the first array and the output have `count` values, the second array has
            // `N - 1` times as many, and no other thread has this part of the output.
            let (inputs, output) = unsafe {
                let nth = |i: usize| {
                    let first = (i.max(1) - 1) * count;
                    input(on.inputs[i.min(1)], first + part.start..first + part.end).into()
                };
                (std::array::from_fn(nth), output(on.output, part.clone()).into())
            };
            work(inputs, output);
        })
    }))
}

/// The driver's own copy, reading and writing `bytes` in all.
pub(crate) fn device_copy(arena: &Arena, bytes: usize) -> Result<Peer> {
    rotating(arena.copies(bytes), |_| {
        let (dev, count) = (arena.device.clone(), bytes.div_ceil(8));
        let (from, mut to) = (arena.random::<f32>(3, count)?, dev.zeros(count)?);
        Ok(Box::new(move |_| Ok(dev.copy(&from, &mut to)?)))
    })
}
