//! Work along the middle axis of three, where the last is often too short for a vector.

use anyhow::{Result, bail};
use ndarray::{Array3, Axis};
use warpmath::elementwise::{Reduce, cumsum, map, reduce};
use warpmath::{Array, Device, Real};

use super::{contest, doubles};
use crate::cases::entry::Entry;
use crate::contest::{Expected, Operands};
use crate::peers::{AlongMiddle, loops};
use crate::{Arena, Contest};

pub(in crate::cases) fn along_middle<T: Real + Entry>(
    arena: &Arena,
    name: &str,
    lengths: &[usize],
) -> Result<Contest> {
    let operation = match name {
        "sum_middle" => AlongMiddle::Sum,
        "centre" => AlongMiddle::Centre,
        _ => AlongMiddle::Cumsum,
    };
    let &[a, b, c] = lengths else { bail!("the shape is {lengths:?}; expected AxBxC") };
    let (dev, mut inputs) = (arena.device.clone(), vec![arena.random::<T>(1, [a, b, c])?]);
    if operation == AlongMiddle::Centre {
        inputs.push(arena.random(2, [a, 1, c])?);
    }
    let expected = Expected {
        values: reference(operation, &inputs)?,
        tolerance: 4.0 * T::EPSILON * (b as f64).sqrt(),
    };
    let operands = Operands { inputs, output: dev.zeros(operation.output_shape([a, b, c]))? };
    let ours = move |Operands { inputs, output }: &mut Operands<T, T>| match operation {
        AlongMiddle::Sum => reduce(&dev, Reduce::Sum, &[1], &inputs[0], output, |x| x),
        AlongMiddle::Centre => map(&dev, (&inputs[0], &inputs[1]), output, |(x, by)| x - by),
        AlongMiddle::Cumsum => cumsum(&dev, 1, &inputs[0], output, |x| x),
    };
    let peer = |arena: &Arena| loops::along_middle::<T>(arena, operation, [a, b, c]);
    contest(arena, operands, expected.into(), ours, ("loop", peer))
}

/// The result by ndarray, in `f64`.
fn reference<T: Real + Entry>(operation: AlongMiddle, inputs: &[Array<T>]) -> Result<Vec<T>> {
    let wide = |array: &Array<T>| -> Result<_> {
        Ok(Array3::from_shape_vec(<[usize; 3]>::try_from(array.shape())?, doubles(array)?)?)
    };
    let mut x = wide(&inputs[0])?;
    match operation {
        AlongMiddle::Sum => x = x.sum_axis(Axis(1)).insert_axis(Axis(1)),
        AlongMiddle::Centre => x -= &wide(&inputs[1])?,
        AlongMiddle::Cumsum => x.accumulate_axis_inplace(Axis(1), |above, sum| *sum += above),
    }
    Ok(x.iter().map(|&value| T::of(value)).collect())
}
