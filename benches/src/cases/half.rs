//! The cases of `half/FROM-TO/COUNT`.

use std::time::Duration;

use anyhow::{Result, bail};
use rayon::prelude::*;
use warpmath::half::slice::HalfFloatSliceExt as Halves;
use warpmath::half_float::{Rounding, convert, upload_as};
use warpmath::{Device, FloatElement, bf16, f16};
use warpmath_test_support::Format;

use crate::ceiling::Work;
use crate::contest::{Check, Entries, Expected, Operands, Value, on_host};
use crate::peers::rust;
use crate::{Arena, Contest};

pub(super) fn contest(arena: &Arena, types: &str, count: usize) -> Result<Contest> {
    macro_rules! pairs {
        ($($name:literal: $from:ty, $to:ty, $peer:expr;)*) => {
            match types {
                $($name => between::<$from, $to>(arena, count, $peer),)*
                _ => bail!("the types are {types:?}; expected one of {:?}", [$($name),*]),
            }
        };
    }
    pairs! {
        "f32-f16": f32, f16, |from, to| to.convert_from_f32_slice(from);
        "f64-f16": f64, f16, |from, to| to.convert_from_f64_slice(from);
        "f32-bf16": f32, bf16, |from, to| to.convert_from_f32_slice(from);
        "f64-bf16": f64, bf16, |from, to| to.convert_from_f64_slice(from);
        "f16-f32": f16, f32, Halves::convert_to_f32_slice;
        "f16-f64": f16, f64, Halves::convert_to_f64_slice;
        "bf16-f32": bf16, f32, Halves::convert_to_f32_slice;
        "bf16-f64": bf16, f64, Halves::convert_to_f64_slice;
    }
}

trait Stored: FloatElement + Value {
    const FORMAT: Format;

    fn of_bits(bits: u64) -> Self;
}

macro_rules! stored {
    ($($float:ty: $format:ident),*) => {$(
        impl Stored for $float {
            const FORMAT: Format = Format::$format;

            fn of_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
        }
    )*};
}
stored!(f16: F16, bf16: BF16, f32: F32, f64: F64);

fn between<I: Stored, O: Stored>(
    arena: &Arena,
    count: usize,
    peer: fn(&[I], &mut [O]),
) -> Result<Contest> {
    let dev = arena.device.clone();
    let input = upload_as::<I>(&dev, &*on_host(&arena.random::<f64>(1, count)?)?)?;
    let reference = |value: I| {
        O::of_bits(Format::F64.convert(value.exact().re.to_bits(), O::FORMAT, Rounding::Nearest))
    };
    let values =
        arena.reference(|| Ok(on_host(&input)?.par_iter().copied().map(reference).collect()))?;
    let expected = Expected { values, tolerance: 0.0 };
    // From `f64` the `half` crate rounds twice, so a few of its values are off by a unit in the last
    // place. Rounding in the wrong direction would make half of them so.
    let is_rounded_twice = I::FORMAT == Format::F64 && arena.cuda_stream().is_none();
    let lenient = is_rounded_twice.then(|| {
        let unit =
            O::of_bits(1 + Format::F64.convert(1f64.to_bits(), O::FORMAT, Rounding::Nearest));
        let tolerance = (unit.exact().re - 1.0) / 8.0;
        Check::from(Expected { values: Vec::clone(&expected.values), tolerance })
    });
    let operands = Operands { inputs: vec![input], output: dev.zeros(count)? };
    let work = Work::moving(count * (size_of::<I>() + size_of::<O>()));
    let ours = move |on: &mut Operands<I, O>| convert(&dev, &on.inputs[0], &mut on.output);

    let mut entries = Entries::new(arena, operands, expected, work, (ours, Duration::ZERO))?;
    let half = |arena: &Arena| rust::slices(arena, count, peer);
    if arena.cuda_stream().is_some() {
        entries.peer_with_other_output("copy", |arena| rust::device_copy(arena, work.bytes))?;
    } else if let Some(check) = lenient {
        entries.peer_with_check("half", &check, half)?;
    } else {
        entries.peer("half", half)?;
    }
    Ok(entries.close())
}
