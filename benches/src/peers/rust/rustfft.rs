//! RustFFT, and RealFFT over it. Both are serial, have one axis, and are split over the batch here.

use anyhow::{Result, bail};
use realfft::{FftError, RealFftPlanner};
use rustfft::{FftDirection, FftNum, FftPlanner};
use warpmath::{Complex, Real};

use super::{input, output};
use crate::Arena;
use crate::peers::{Addresses, FftShape, Peer, Threads, Transform};

type Lines = std::ops::Range<usize>;
type Outcome = Result<(), FftError>;

/// Complex transforms leave their input alone. Real ones have no such form, and overwrite it.
pub(crate) fn transform<T: Real + FftNum>(
    arena: &Arena,
    shape: &FftShape,
    kind: Transform,
) -> Result<Peer> {
    let (len, half, batch) = (shape.points(), shape.halved().points(), shape.batch);
    let part = |lines: &Lines, len: usize| lines.start * len..lines.end * len;
    match kind {
        Transform::Forward => {
            let plan = FftPlanner::<T>::new().plan_fft_forward(len);
            split(arena, batch, plan.get_immutable_scratch_len(), move |on, lines, scratch| {
                // SAFETY: both arrays hold the whole batch, and no other thread has these lines.
                let (from, to) = unsafe {
                    (input(on.inputs[0], part(&lines, len)), output(on.output, part(&lines, len)))
                };
                plan.process_immutable_with_scratch(from, to, scratch);
            })
        }
        Transform::ForwardInPlace | Transform::InverseInPlace => {
            let is_forward = kind == Transform::ForwardInPlace;
            let direction = if is_forward { FftDirection::Forward } else { FftDirection::Inverse };
            let plan = FftPlanner::<T>::new().plan_fft(len, direction);
            split(arena, batch, plan.get_inplace_scratch_len(), move |on, lines, scratch| {
                // SAFETY: the output holds the whole batch, and no other thread has these lines.
                plan.process_with_scratch(unsafe { output(on.output, part(&lines, len)) }, scratch);
            })
        }
        Transform::RealToComplex => {
            let plan = RealFftPlanner::<T>::new().plan_fft_forward(len);
            line_by_line(
                arena,
                batch,
                [len, half],
                plan.get_scratch_len(),
                move |from, to, scratch| plan.process_with_scratch(from, to, scratch),
            )
        }
        Transform::ComplexToReal => {
            let plan = RealFftPlanner::<T>::new().plan_fft_inverse(len);
            line_by_line(
                arena,
                batch,
                [half, len],
                plan.get_scratch_len(),
                move |from, to, scratch| plan.process_with_scratch(from, to, scratch),
            )
        }
        Transform::Dct2 => bail!("it has no DCT"),
    }
}

fn line_by_line<T: Real, I, O>(
    arena: &Arena,
    batch: usize,
    [from_len, to_len]: [usize; 2],
    scratch_len: usize,
    process: impl Fn(&mut [I], &mut [O], &mut [Complex<T>]) -> Outcome + Sync + 'static,
) -> Result<Peer> {
    split(arena, batch, scratch_len, move |on, lines, scratch| {
        for line in lines {
            // SAFETY: both arrays have this line, which no other thread has. The case lets a peer
            // overwrite the input.
            let (from, to) = unsafe {
                let part = |len: usize| line * len..(line + 1) * len;
                (output(on.inputs[0], part(from_len)), output(on.output, part(to_len)))
            };
            // A spectrum with ends that are not exactly real is reported, but still transformed.
            let outcome = process(from, to, scratch);
            assert!(matches!(outcome, Ok(()) | Err(FftError::InputValues(..))), "{outcome:?}");
        }
    })
}

/// Gives each thread its lines, and scratch on cache lines of its own.
fn split<T: Real>(
    arena: &Arena,
    batch: usize,
    scratch_len: usize,
    work: impl Fn(Addresses, Lines, &mut [Complex<T>]) + Sync + 'static,
) -> Result<Peer> {
    let mut threads = Threads::with_scratch::<Complex<T>>(arena, scratch_len)?;
    Ok(Box::new(move |on| {
        threads.split(batch, |scratch, lines| work(on, lines, &mut scratch.values()[..scratch_len]))
    }))
}
