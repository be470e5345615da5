//! cuFFT.

use std::ptr::null;

use anyhow::Result;
use warpmath::Real;

use crate::Arena;
use crate::peers::foreign::{Library, Owned, call, check, function};
use crate::peers::{FftShape, Missing, Peer, Transform, by_precision};

const FORWARD: i32 = -1;
const INVERSE: i32 = 1;

pub(crate) fn transform<T: Real>(arena: &Arena, shape: &FftShape, kind: Transform) -> Result<Peer> {
    // Each `cufftType`, and the function that executes it.
    let complex = by_precision::<T, _>((0x29, "cufftExecC2C"), (0x69, "cufftExecZ2Z"));
    let from_real = by_precision::<T, _>((0x2a, "cufftExecR2C"), (0x6a, "cufftExecD2Z"));
    let to_real = by_precision::<T, _>((0x2c, "cufftExecC2R"), (0x6c, "cufftExecZ2D"));
    let ((code, name), direction): ((i32, _), _) = match kind {
        Transform::Forward | Transform::ForwardInPlace => (complex, Some(FORWARD)),
        Transform::InverseInPlace => (complex, Some(INVERSE)),
        Transform::RealToComplex => (from_real, None),
        Transform::ComplexToReal => (to_real, None),
        Transform::Dct2 => return Err(Missing("it has no DCT".into()).into()),
    };
    let cufft = super::open("cufft")?;
    let plan = plan(arena, cufft, shape, kind, code)?;
    // SAFETY: the signatures are those of cufft.h, and the peer owns a plan for the operands'
    // shape.
    unsafe {
        Ok(if let Some(direction) = direction {
            let execute = function!(cufft, name, fn(i32, usize, usize, i32) -> i32);
            Box::new(move |on| {
                check(name, execute(plan.get() as i32, kind.source(on), on.output, direction))
            })
        } else {
            let execute = function!(cufft, name, fn(i32, usize, usize) -> i32);
            Box::new(move |on| check(name, execute(plan.get() as i32, kind.source(on), on.output)))
        })
    }
}

fn plan(
    arena: &Arena,
    cufft: Library,
    shape: &FftShape,
    kind: Transform,
    code: i32,
) -> Result<Owned> {
    let [from_distance, to_distance] = kind.sides(shape).map(|side| side.points() as i32);
    let (mut handle, mut lengths, dense) = (0i32, shape.dimensions(), null::<i32>());
    // SAFETY: the signatures are those of cufft.h, and `lengths` has as many entries as the rank.
    unsafe {
        call! {
            cufft, "cufftPlanMany", &raw mut handle, lengths.len() as i32, lengths.as_mut_ptr(),
            dense, 1, from_distance, dense, 1, to_distance, code, shape.batch as i32
        };
        let plan = Owned::destroyed_by(handle as usize, cufft, "cufftDestroy")?;
        call!(cufft, "cufftSetStream", handle, arena.cuda_stream().unwrap_or(0));
        Ok(plan)
    }
}
