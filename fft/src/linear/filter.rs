//! A convolution or a correlation as a filter: each result is the sum of some taps times a window of a signal.
//!
//! The taps are the operand with fewer points, whichever that is.

use std::ops::Range;

use warpmath_device::ndarray::SliceInfoElem;
use warpmath_device::{AnyDevice, Result};
use warpmath_runtime::RawView;

pub(super) struct Filter<'a> {
    pub routine: &'static str,
    pub dev: &'a AnyDevice,
    /// The axes along which the window moves.
    pub axes: &'a [usize],
    /// It is broadcast to the results along the other axes.
    pub signal: RawView<'a>,
    pub taps: RawView<'a>,
    /// For the signal and for the taps: true if their conjugates count.
    pub conjugates: [bool; 2],
    /// Where the first result's window starts in the signal, which is zero beyond its ends.
    starts: Vec<isize>,
    /// The shape of the results.
    pub shape: Vec<usize>,
}

impl<'a> Filter<'a> {
    /// The filter that gives the `kept` part of the full result.
    pub fn new(
        routine: &'static str,
        dev: &'a AnyDevice,
        [signal, kernel]: [&RawView<'a>; 2],
        correlates: bool,
        axes: &'a [usize],
        kept: &[Range<usize>],
    ) -> Result<Self> {
        let points =
            |operand: &RawView| axes.iter().map(|&axis| operand.shape()[axis]).product::<usize>();
        let kernel = if correlates { reversed(kernel, axes)? } else { *kernel };
        let conjugates = correlates && kernel.element().parts() == 2;
        let (long, short, conjugates) = match points(&kernel) <= points(signal) {
            true => (signal, &kernel, [false, conjugates]),
            false => (&kernel, signal, [conjugates, false]),
        };
        let (shape, moves) =
            (Vec::from_iter(kept.iter().map(Range::len)), |axis| axes.contains(&axis));
        let whole = Vec::from_iter(
            (0..shape.len()).map(|axis| if moves(axis) { long.shape()[axis] } else { shape[axis] }),
        );
        let start = |axis| {
            if moves(axis) {
                kept[axis].start as isize + 1 - short.shape()[axis] as isize
            } else {
                0
            }
        };
        let (signal, starts) =
            (long.broadcast(routine, "signal", &whole)?, (0..shape.len()).map(start).collect());
        Ok(Self {
            routine,
            dev,
            axes,
            signal,
            taps: reversed(short, axes)?,
            conjugates,
            starts,
            shape,
        })
    }

    /// The number of taps along `axis`.
    pub fn taps_along(&self, axis: usize) -> usize {
        if self.axes.contains(&axis) { self.taps.shape()[axis] } else { 1 }
    }

    /// The axes that have more than one tap.
    pub fn wide_axes(&self) -> Vec<usize> {
        self.axes.iter().copied().filter(|&axis| self.taps_along(axis) > 1).collect()
    }

    /// The results along `axis` whose windows lie within the signal.
    pub fn interior(&self, axis: usize) -> Range<usize> {
        let windows = self.signal.shape()[axis] as isize + 1 - self.taps_along(axis) as isize;
        let [start, end] = [0, windows.max(0)]
            .map(|first| (first - self.starts[axis]).clamp(0, self.shape[axis] as isize));
        start as usize..end as usize
    }

    /// The part of the signal that some `results` need.
    pub fn reach(&self, results: &[Range<usize>]) -> Vec<Range<isize>> {
        let along = |(axis, results): (usize, &Range<usize>)| {
            let start = self.starts[axis] + results.start as isize;
            start..start + (results.len() + self.taps_along(axis) - 1) as isize
        };
        results.iter().enumerate().map(along).collect()
    }
}

pub(super) fn reversed<'a>(view: &RawView<'a>, axes: &[usize]) -> Result<RawView<'a>> {
    let whole = |axis| SliceInfoElem::Slice {
        start: 0,
        end: None,
        step: if axes.contains(&axis) { -1 } else { 1 },
    };
    view.slice(&Vec::from_iter((0..view.shape().len()).map(whole)))
}

/// The range of each axis of `shape`.
pub(super) fn whole(shape: &[usize]) -> Vec<Range<usize>> {
    shape.iter().map(|&len| 0..len).collect()
}
