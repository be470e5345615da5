//! Peers in Rust. Each is serial, and split over the threads here.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;
use ndarray::{ArrayView1, ArrayViewMut1};
use rand::distr::Distribution;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use warpmath::{Device, Element};

use super::{Peer, rotating};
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
) -> Peer {
    let generators: Vec<_> =
        (0..arena.threads as u64).map(|seed| Mutex::new(SmallRng::seed_from_u64(seed))).collect();
    let (arena, bits) =
        (arena.clone(), std::any::TypeId::of::<T>() == std::any::TypeId::of::<u32>());
    Box::new(move |on| {
        arena.split(count, |thread, part| {
            let mut shared = generators[thread].lock().expect("no thread panics");
            // A local copy stays in registers.
            let mut generator = shared.clone();
            // SAFETY: see `Peer`. Each thread has its own part.
            let values = unsafe { output::<T>(on.output, part) };
            if bits {
                generator.fill(bytemuck::cast_slice_mut::<T, u8>(values));
            } else {
                values.iter_mut().for_each(|value| *value = from.sample(&mut generator));
            }
            *shared = generator;
        });
        Ok(())
    })
}

/// A function from one slice to another.
pub(crate) fn slices<I: Element, O: Element>(
    arena: &Arena,
    count: usize,
    convert: fn(&[I], &mut [O]),
) -> Peer {
    let arena = arena.clone();
    Box::new(move |on| {
        // SAFETY: see `Peer`. Each thread has its own part.
        arena.split(count, |_, part| unsafe {
            convert(input(on.inputs[0], part.clone()), output(on.output, part))
        });
        Ok(())
    })
}

/// Gives `work` the arena's threads, the `N` inputs of `count` values each, and the output.
///
/// All inputs but the first follow each other in the second array.
pub(crate) fn ndarray<T: Element, const N: usize>(
    arena: &Arena,
    [count, results]: [usize; 2],
    work: impl Fn([ArrayView1<T>; N], ArrayViewMut1<T>) + Sync + 'static,
) -> Peer {
    let arena = arena.clone();
    Box::new(move |on| {
        // SAFETY: see `Peer`.
        let (inputs, output) = unsafe {
            let nth =
                |i: usize| input(on.inputs[i.min(1)], i.max(1) * count - count..i.max(1) * count);
            (std::array::from_fn(|i| nth(i).into()), output(on.output, 0..results).into())
        };
        arena.install(|| work(inputs, output));
        Ok(())
    })
}

/// The driver's own copy, reading and writing `bytes` in all.
pub(crate) fn device_copy(arena: &Arena, bytes: usize) -> Result<Peer> {
    rotating(arena.copies(bytes), |_| {
        let (dev, count) = (arena.device.clone(), bytes.div_ceil(8));
        let (from, mut to) = (arena.random::<f32>(3, count)?, dev.zeros(count)?);
        Ok(Box::new(move |_| Ok(dev.copy(&from, &mut to)?)))
    })
}
