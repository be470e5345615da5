//! Rayon's unstable sort, on each of some lines. Several lines take a thread each, and the standard library's sort.

use std::cmp::Ordering;

use anyhow::Result;
use rayon::prelude::*;
use warpmath::Real;

use super::{input, output};
use crate::Arena;
use crate::peers::Peer;

/// The values have no NaN, so the plain comparison is an order.
fn compare<T: Real>(a: &T, b: &T) -> Ordering {
    if a < b { Ordering::Less } else { (a > b).cmp(&false) }
}

/// Gives `work` each line of the input and of the output, and whether it is the only one.
fn each_line<T: Real, O: Send + 'static>(
    arena: &Arena,
    [lines, len]: [usize; 2],
    work: fn(&[T], &mut [O], bool),
) -> Result<Peer> {
    let arena = arena.clone();
    Ok(Box::new(move |on| {
        // SAFETY: both arrays have these lines.
        let (from, to) = unsafe {
            (input::<T>(on.inputs[0], 0..lines * len), output::<O>(on.output, 0..lines * len))
        };
        arena.install(|| {
            to.par_chunks_mut(len)
                .zip(from.par_chunks(len))
                .for_each(|(to, from)| work(from, to, lines == 1))
        });
        Ok(())
    }))
}

pub(crate) fn sort<T: Real>(arena: &Arena, shape: [usize; 2]) -> Result<Peer> {
    each_line::<T, T>(arena, shape, |from, to, is_alone| {
        if is_alone {
            to.par_chunks_mut(1 << 16)
                .zip(from.par_chunks(1 << 16))
                .for_each(|(to, from)| to.copy_from_slice(from));
            to.par_sort_unstable_by(compare);
        } else {
            to.copy_from_slice(from);
            to.sort_unstable_by(compare);
        }
    })
}

/// It sorts pairs of a value and its index, which is faster than to sort indices by their values.
pub(crate) fn argsort<T: Real>(arena: &Arena, shape: [usize; 2]) -> Result<Peer> {
    each_line::<T, i64>(arena, shape, |from, to, is_alone| {
        let mut pairs = Vec::from_iter(from.iter().copied().zip(0u32..));
        let order = |a: &(T, u32), b: &(T, u32)| compare(&a.0, &b.0).then(a.1.cmp(&b.1));
        if is_alone {
            pairs.par_sort_unstable_by(order)
        } else {
            pairs.sort_unstable_by(order)
        }
        to.iter_mut().zip(pairs).for_each(|(to, (_, index))| *to = index.into());
    })
}
