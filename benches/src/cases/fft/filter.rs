//! A long real signal through a short filter.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use warpmath::fft::{Mode, convolve};
use warpmath::{Array, Complex64, Device, Real};

use super::reference;
use crate::cases::entry::Entry;
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Expected, Operands};
use crate::peers::{FilterShape, loops, overlap_save, rust};
use crate::{Arena, Contest};

/// Beyond this many taps a loop is many times slower than the transforms, and would only cost time.
const MAX_LOOP_TAPS: usize = 128;

pub(in crate::cases) fn contest<T: Real + Entry>(
    arena: &Arena,
    shape: FilterShape,
) -> Result<Contest> {
    let (FilterShape { len, taps }, dev) = (shape, arena.device.clone());
    ensure!(taps <= len, "there are {taps} taps; expected at most the length, {len}");
    let inputs = vec![arena.random::<T>(1, len)?, arena.random(2, taps)?];
    // A sum errs with the root of its terms, and three transforms with the root of their passes.
    let roundings = taps as f64 + 3.0 * (len as f64).log2();
    let expected = Expected {
        values: arena.reference(|| valid_convolution(&inputs[0], &inputs[1]))?,
        tolerance: 2.0 * T::EPSILON * roundings.sqrt(),
    };

    // Our routine allocates its result, and the peers write theirs to the output.
    let returned = Rc::new(RefCell::new(None));
    let (kept, copier) = (returned.clone(), dev.clone());
    let check = Check::from(expected).collecting(move |output| {
        returned.take().map_or(Ok(()), |result: Array<T>| Ok(copier.copy(&result, output)?))
    });
    let operands = Operands { inputs, output: dev.zeros(shape.outputs())? };
    let ours = move |Operands { inputs, .. }: &mut Operands<T, T>| {
        drop(kept.take());
        kept.replace(Some(convolve(&dev, &inputs[0], &inputs[1], Mode::Valid)?));
        Ok(())
    };
    let work = Work::moving((len + taps + shape.outputs()) * size_of::<T>());
    let mut entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    if arena.cuda_stream().is_some() {
        entries.peer_with_other_output("copy", |arena| rust::device_copy(arena, work.bytes))?;
        return Ok(entries.close());
    }
    if taps <= MAX_LOOP_TAPS {
        entries.peer(("loop", "output by output"), |arena| {
            loops::filter_by_outputs::<T>(arena, shape)
        })?;
        entries.peer(("loop", "tap by tap"), |arena| loops::filter_by_taps::<T>(arena, shape))?;
    }
    for block in overlap_save::block_lengths(shape) {
        entries.peer(("fftw", format!("blocks of {block}")), |arena| {
            overlap_save::filter::<T>(arena, shape, block)
        })?;
    }
    Ok(entries.close())
}

/// The part of a circular convolution in `f64` that does not wrap around.
fn valid_convolution<T: Real + Entry>(signal: &Array<T>, taps: &Array<T>) -> Result<Vec<T>> {
    let valid = taps.shape()[0] - 1..signal.shape()[0];
    let len = valid.end.next_power_of_two();
    let padded = |array: &Array<T>| -> Result<Vec<_>> {
        let values = array.to_vec()?.into_iter().map(|value| value.exact());
        Ok(values.chain(std::iter::repeat(Complex64::ZERO)).take(len).collect())
    };
    let spectrum = reference::forward(padded(taps)?, &[len]);
    let circular = reference::convolve(padded(signal)?, &spectrum, &[len]);
    Ok(circular[valid].iter().map(|value| T::of(value.re / len as f64)).collect())
}
