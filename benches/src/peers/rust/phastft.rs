//! PhastFT, for one axis whose length is a power of two.
//!
//! It keeps the real and the imaginary parts in separate arrays, and is timed in that layout: the
//! output has each signal's real parts and then its imaginary ones. It has no complex transform out
//! of place, so it copies the input first, and takes the parts apart on the way.

use anyhow::{Result, bail};
use phastft::options::Options;
use phastft::planner::{Direction, PlannerDit32, PlannerDit64, PlannerR2c32, PlannerR2c64};
use warpmath::{Complex, Real};

use super::{input, output};
use crate::Arena;
use crate::peers::{Addresses, FftShape, Label, Peer, Threads, Transform};

/// Transforms a real signal into the two parts, or the parts in place.
type Plan<T> = Box<dyn Fn(&[T], &mut [T], &mut [T], &Options) + Send + Sync>;

pub(crate) fn label(arena: &Arena, batch: usize) -> Label {
    Label::threaded("phastft", arena, batch, |arena, turn| arena.install(turn))
}

/// Its real transforms take their twiddles from a recurrence, which in `f64` loses too many digits
/// to pass the check.
pub(crate) fn can_transform<T: Real>(shape: &FftShape, kind: Transform) -> bool {
    let is_forward = matches!(kind, Transform::Forward | Transform::ForwardInPlace)
        || kind == Transform::RealToComplex && size_of::<T>() == 4;
    is_forward && matches!(shape.lengths[..], [len] if len >= 4 && len.is_power_of_two())
}

pub(crate) fn transform<T: Real>(arena: &Arena, shape: &FftShape, kind: Transform) -> Result<Peer> {
    macro_rules! plan {
        ($real:ty, $complex:ident, $in_place:ident, $from_real:ident, $halved:ident) => {{
            let plan: Plan<$real> = if kind == Transform::RealToComplex {
                let planner = $from_real::new(shape.points());
                Box::new(move |x, re, im, options| phastft::$halved(x, re, im, &planner, options))
            } else {
                let planner = $complex::new(shape.points());
                Box::new(move |_, re, im, options| {
                    phastft::$in_place(re, im, Direction::Forward, &planner, options);
                })
            };
            over_batch(arena, shape, kind, plan)
        }};
    }
    match size_of::<T>() {
        _ if !can_transform::<T>(shape, kind) => bail!("it has no such transform"),
        4 => plan! {
            f32, PlannerDit32, fft_f32_dit_with_planner_and_opts, PlannerR2c32,
            r2c_fft_f32_with_planner_and_opts
        },
        _ => plan! {
            f64, PlannerDit64, fft_f64_dit_with_planner_and_opts, PlannerR2c64,
            r2c_fft_f64_with_planner_and_opts
        },
    }
}

/// Its own threads work within each signal if the batch is short, and else ours divide the batch.
fn over_batch<T: Real>(
    arena: &Arena,
    shape: &FftShape,
    kind: Transform,
    plan: Plan<T>,
) -> Result<Peer> {
    let ([len, bins], batch) = (kind.sides(shape).map(|side| side.points()), shape.batch);
    let (is_real, shares_batch) = (kind == Transform::RealToComplex, batch >= arena.threads);
    let mut options = Options::guess_options(if is_real { len / 2 } else { len });
    if shares_batch {
        (options.multithreaded_bit_reversal, options.smallest_parallel_chunk_size) =
            (false, usize::MAX);
    }
    let line = move |on: Addresses, index: usize| {
        // SAFETY: the output has this line, which no other thread uses.
        let parts = unsafe { output::<T>(on.output, 2 * index * bins..2 * (index + 1) * bins) };
        let ((re, im), points) = (parts.split_at_mut(bins), index * len..(index + 1) * len);
        if is_real {
            // SAFETY: the input has this line of real values.
            return plan(unsafe { input(on.inputs[0], points) }, re, im, &options);
        }
        if kind == Transform::Forward {
            // SAFETY: the input has this line of complex values.
            let signal = unsafe { input::<Complex<T>>(on.inputs[0], points) };
            for ((re, im), point) in re.iter_mut().zip(&mut *im).zip(signal) {
                (*re, *im) = (point.re, point.im);
            }
        }
        plan(&[], re, im, &options);
    };
    if shares_batch {
        let mut threads = Threads::new(arena)?;
        return Ok(Box::new(move |on| {
            threads.split(batch, |(), lines| lines.for_each(|index| line(on, index)))
        }));
    }
    let arena = arena.clone();
    Ok(Box::new(move |on| {
        arena.install(|| (0..batch).for_each(|index| line(on, index)));
        Ok(())
    }))
}
