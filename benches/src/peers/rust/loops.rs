//! The plain loops that a programmer would write in place of a call.

use std::ops::AddAssign;
use std::sync::Mutex;

use anyhow::Result;
use warpmath::{Element, Real};

use super::{input, output};
use crate::Arena;
use crate::peers::{AlongMiddle, FilterShape, Peer, Threads};

/// A dot product for each output.
pub(crate) fn filter_by_outputs<T: Real>(arena: &Arena, shape: FilterShape) -> Result<Peer> {
    filter(arena, shape, |signal: &[T], taps, outputs| {
        for (out, window) in outputs.iter_mut().zip(signal.windows(taps.len())) {
            *out = window
                .iter()
                .zip(taps.iter().rev())
                .fold(T::zero(), |sum, (&x, &tap)| sum + x * tap);
        }
    })
}

/// A pass for each tap over a block that stays in the cache, which the compiler vectorises.
pub(crate) fn filter_by_taps<T: Real>(arena: &Arena, shape: FilterShape) -> Result<Peer> {
    const BLOCK: usize = 1024;
    filter(arena, shape, |signal: &[T], taps, outputs| {
        for (start, block) in (0..).step_by(BLOCK).zip(outputs.chunks_mut(BLOCK)) {
            block.fill(T::zero());
            for (first, &tap) in (start..).zip(taps.iter().rev()) {
                block.iter_mut().zip(&signal[first..]).for_each(|(out, &x)| *out += x * tap);
            }
        }
    })
}

/// `convolve` takes a part of the signal, the taps, and the outputs that start with that part.
fn filter<T: Real>(
    arena: &Arena,
    shape: FilterShape,
    convolve: fn(&[T], &[T], &mut [T]),
) -> Result<Peer> {
    let mut threads = Threads::new(arena)?;
    Ok(Box::new(move |on| {
        threads.split(shape.outputs(), |(), part| {
            // SAFETY: the inputs are the signal and the taps, and no other thread has these outputs.
            let (signal, taps, outputs) = unsafe {
                let signal = input(on.inputs[0], part.start..shape.len);
                (signal, input(on.inputs[1], 0..shape.taps), output(on.output, part))
            };
            convolve(signal, taps, outputs);
        })
    }))
}

/// Adds the `weight` of each value to one of `BINS` from `-reach` to `reach`, in a table for each thread.
///
/// It does not check values against the edges, which is right only if a bin's width is a power of two.
pub(crate) fn histogram<T: Real, Sum: Element + AddAssign, const BINS: usize>(
    arena: &Arena,
    count: usize,
    reach: f64,
    weight: impl Fn(f64) -> Sum + Sync + 'static,
) -> Result<Peer> {
    let (mut threads, scale) = (Threads::new(arena)?, BINS as f64 / (2.0 * reach));
    Ok(Box::new(move |on| {
        // SAFETY: the input has `count` values, and the output has the bins.
        let (values, sums) =
            unsafe { (input::<T>(on.inputs[0], 0..count), output::<Sum>(on.output, 0..BINS)) };
        sums.fill(Sum::default());
        let sums = Mutex::new(sums);
        threads.split(count, |(), part| {
            let mut own = [Sum::default(); BINS];
            for value in
                values[part].iter().filter_map(T::to_f64).filter(|value| value.abs() <= reach)
            {
                own[(((value + reach) * scale) as u32 as usize).min(BINS - 1)] += weight(value);
            }
            sums.lock()
                .expect("no thread panics")
                .iter_mut()
                .zip(own)
                .for_each(|(sum, own)| *sum += own);
        })
    }))
}

/// Loops over an array of shape `[a, b, c]`, in which a `c` of up to 8, or 16, is a constant.
pub(crate) fn along_middle<T: Real>(
    arena: &Arena,
    operation: AlongMiddle,
    shape @ [a, b, c]: [usize; 3],
) -> Result<Peer> {
    type Planes<T> = fn(AlongMiddle, [usize; 2], &[T], &[T], &mut [T]);
    macro_rules! specialised {
        ($($c:literal)*) => {
            match c {
                $($c => with_constant_rows::<T, $c> as Planes<T>,)*
                _ => with_any_rows::<T>,
            }
        };
    }
    let (planes, mut threads) = (specialised!(1 2 3 4 5 6 7 8 16), Threads::new(arena)?);
    let results = operation.output_shape(shape)[1..].iter().product::<usize>();
    Ok(Box::new(move |on| {
        threads.split(a, |(), part| {
            let scaled = |len: usize| part.start * len..part.end * len;
            // SAFETY: the first input has `a` planes, and no other thread has their results.
            let (x, out) =
                unsafe { (input(on.inputs[0], scaled(b * c)), output(on.output, scaled(results))) };
            let centres = match operation {
                // SAFETY: this operation has a second input, with a row for each plane.
                AlongMiddle::Centre => unsafe { input(on.inputs[1], scaled(c)) },
                _ => &[],
            };
            planes(operation, [b, c], x, centres, out);
        })
    }))
}

fn with_constant_rows<T: Real, const C: usize>(
    operation: AlongMiddle,
    [b, _]: [usize; 2],
    x: &[T],
    centres: &[T],
    out: &mut [T],
) {
    let (planes, out) = (x.as_chunks::<C>().0.chunks_exact(b), out.as_chunks_mut::<C>().0);
    let add = |sums: [T; C], row: &[T; C]| std::array::from_fn(|i| sums[i] + row[i]);
    match operation {
        AlongMiddle::Sum => {
            for (out, plane) in out.iter_mut().zip(planes) {
                *out = plane.iter().fold([T::zero(); C], add);
            }
        }
        AlongMiddle::Centre => {
            let centres = centres.as_chunks::<C>().0;
            for ((out, plane), &centre) in out.chunks_exact_mut(b).zip(planes).zip(centres) {
                for (out, row) in out.iter_mut().zip(plane) {
                    *out = std::array::from_fn(|i| row[i] - centre[i]);
                }
            }
        }
        AlongMiddle::Cumsum => {
            for (out, plane) in out.chunks_exact_mut(b).zip(planes) {
                let mut sums = [T::zero(); C];
                for (out, row) in out.iter_mut().zip(plane) {
                    sums = add(sums, row);
                    *out = sums;
                }
            }
        }
    }
}

fn with_any_rows<T: Real>(
    operation: AlongMiddle,
    [b, c]: [usize; 2],
    x: &[T],
    centres: &[T],
    out: &mut [T],
) {
    let planes = x.chunks_exact(b * c);
    match operation {
        AlongMiddle::Sum => {
            for (sums, plane) in out.chunks_exact_mut(c).zip(planes) {
                sums.fill(T::zero());
                for row in plane.chunks_exact(c) {
                    sums.iter_mut().zip(row).for_each(|(sum, &x)| *sum += x);
                }
            }
        }
        AlongMiddle::Centre => {
            let planes = out.chunks_exact_mut(b * c).zip(planes);
            for ((out, plane), centre) in planes.zip(centres.chunks_exact(c)) {
                for (out, row) in out.chunks_exact_mut(c).zip(plane.chunks_exact(c)) {
                    out.iter_mut().zip(row).zip(centre).for_each(|((out, &x), &by)| *out = x - by);
                }
            }
        }
        AlongMiddle::Cumsum => {
            let zeros = vec![T::zero(); c];
            for (out, plane) in out.chunks_exact_mut(b * c).zip(planes) {
                let mut above = &zeros[..];
                for (out, row) in out.chunks_exact_mut(c).zip(plane.chunks_exact(c)) {
                    out.iter_mut().zip(row).zip(above).for_each(|((out, &x), &sum)| *out = sum + x);
                    above = out;
                }
            }
        }
    }
}
