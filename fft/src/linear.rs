//! Linear convolution and correlation. A short operand makes a [`filter`], and otherwise they go through one
//! circular convolution with enough padding.

mod direct;
mod filter;
mod overlap_save;
mod tuning;

use std::ops::Range;

use warpmath_device::{AnyDevice, Array, AsView, AsViewMut, Device, Result, Scalar, View};
use warpmath_runtime::{Backend, Purpose, RawArray, RawView, RawViewMut, ensure};

use self::filter::Filter;
use crate::padding::with_padding;
use crate::plan::{Direction, Family, Problem, axes};
use crate::transform::cache;
use crate::{Norm, next_fast_len};

/// Which part of a linear convolution to keep, as in SciPy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// Every point at which the signal and the kernel meet.
    #[default]
    Full,
    /// The middle of the full result, as long as the signal.
    Same,
    /// The points at which one operand lies wholly within the other.
    Valid,
}

/// The linear convolution along every axis, as `scipy.signal.convolve`.
///
/// If either operand has at most 64 points, it takes direct sums, in which a NaN stays local. Longer operands
/// mostly take transforms, which spread a NaN far or everywhere.
///
/// ```
/// use warpmath_fft::device::Cpu;
/// use warpmath_fft::{Mode, convolve};
///
/// let sums = convolve(&Cpu::new(), &[1.0, 2.0, 3.0], &[1.0, 1.0], Mode::Full)?;
/// assert_eq!(sums.to_vec()?, [1.0, 3.0, 5.0, 3.0]);
/// # Ok::<(), warpmath_fft::device::Error>(())
/// ```
pub fn convolve<T: Scalar>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = T> + ?Sized),
    kernel: &(impl AsView<Elem = T> + ?Sized),
    mode: Mode,
) -> Result<Array<T>> {
    let signal = signal.as_view();
    convolve_along(dev, &signal, kernel, mode, &axes::all(signal.shape()))
}

/// The linear correlation along every axis, as `scipy.signal.correlate`: the convolution with the
/// reversed conjugate of `kernel`.
pub fn correlate<T: Scalar>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = T> + ?Sized),
    kernel: &(impl AsView<Elem = T> + ?Sized),
    mode: Mode,
) -> Result<Array<T>> {
    let signal = signal.as_view();
    correlate_along(dev, &signal, kernel, mode, &axes::all(signal.shape()))
}

/// Works like [`convolve`], along `axes` only. The other axes are the batch, and broadcast.
pub fn convolve_along<T: Scalar>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = T> + ?Sized),
    kernel: &(impl AsView<Elem = T> + ?Sized),
    mode: Mode,
    axes: &[isize],
) -> Result<Array<T>> {
    linear(dev.to_any(), [&signal.as_view(), &kernel.as_view()], false, mode, axes)
}

/// Works like [`correlate`], along `axes` only. The other axes are the batch, and broadcast.
pub fn correlate_along<T: Scalar>(
    dev: &impl Device,
    signal: &(impl AsView<Elem = T> + ?Sized),
    kernel: &(impl AsView<Elem = T> + ?Sized),
    mode: Mode,
    axes: &[isize],
) -> Result<Array<T>> {
    linear(dev.to_any(), [&signal.as_view(), &kernel.as_view()], true, mode, axes)
}

fn linear<T: Scalar>(
    dev: AnyDevice,
    [signal, kernel]: [&View<T>; 2],
    correlates: bool,
    mode: Mode,
    axes: &[isize],
) -> Result<Array<T>> {
    let padding = Padding::new(signal.shape(), kernel.shape(), correlates, mode, axes)?;
    let shape: Vec<_> = padding.kept.iter().map(Range::len).collect();
    let mut result = Backend::of(&dev).output(padding.routine(), shape)?;
    let (signal, kernel) = (RawView::of(signal), RawView::of(kernel));
    padding.run(dev, signal, kernel, axes, &mut RawViewMut::of(&mut result.as_view_mut()))?;
    Ok(result)
}

/// Where the operands and the result lie in a circular convolution.
struct Padding {
    correlates: bool,
    /// The shapes of the operands once they are padded with zeros.
    signal_shape: Vec<usize>,
    kernel_shape: Vec<usize>,
    /// Where the signal lies in its padded array, along each axis.
    signal: Vec<Range<usize>>,
    /// The part of the circular convolution that is the result, along each axis.
    kept: Vec<Range<usize>>,
}

impl Padding {
    fn new(
        signal: &[usize],
        kernel: &[usize],
        correlates: bool,
        mode: Mode,
        axes: &[isize],
    ) -> Result<Self> {
        let mut padding = Self {
            correlates,
            signal_shape: signal.to_vec(),
            kernel_shape: kernel.to_vec(),
            signal: Vec::new(),
            kept: Vec::new(),
        };
        let routine = padding.routine();
        let shapes = format!("{routine}: `signal` has shape {signal:?} and `kernel` {kernel:?}");
        ensure!(signal.len() == kernel.len(), Shape, "{shapes}; expected as many axes in both");
        let axes = axes::resolve(routine, axes, signal)?;
        ensure!(
            !axes.is_empty(),
            InvalidArgument,
            "{shapes}; expected at least one axis in `axes`"
        );
        let covers = |a: &[usize], b: &[usize]| axes.iter().all(|&axis| a[axis] >= b[axis]);

        for (axis, (&n, &k)) in signal.iter().zip(kernel).enumerate() {
            if !axes.contains(&axis) {
                let broadcasts = n == k || n == 1 || k == 1;
                ensure!(broadcasts, Shape, "{shapes}; expected axis {axis} to broadcast");
                padding.signal_shape[axis] = if n == 1 { k } else { n };
                padding.signal.push(0..padding.signal_shape[axis]);
                padding.kept.push(0..padding.signal_shape[axis]);
                continue;
            }
            ensure!(
                n > 0 && k > 0,
                InvalidArgument,
                "{shapes}; expected no length 0 on axis {axis}"
            );
            let full = n + k - 1;
            let kept = match mode {
                Mode::Full => 0..full,
                Mode::Same => (k - 1) / 2..(k - 1) / 2 + n,
                Mode::Valid => n.min(k) - 1..n.max(k),
            };
            // A correlation comes out `k - 1` early. What wraps around a convolution does no harm
            // as long as it lands on points that are not kept.
            let (start, least) = if correlates { (k - 1, full) } else { (0, full - kept.start) };
            let padded = next_fast_len(least.max(k))?;
            (padding.signal_shape[axis], padding.kernel_shape[axis]) = (padded, padded);
            padding.signal.push(start..start + n);
            padding.kept.push(kept);
        }
        ensure!(
            mode != Mode::Valid || covers(signal, kernel) || covers(kernel, signal),
            Shape,
            "{shapes}; expected one to be at least as long as the other on every axis, for `Valid`"
        );
        Ok(padding)
    }

    fn routine(&self) -> &'static str {
        if self.correlates { "correlate" } else { "convolve" }
    }

    fn run(
        &self,
        dev: AnyDevice,
        signal: &RawView,
        kernel: &RawView,
        axes: &[isize],
        result: &mut RawViewMut,
    ) -> Result<()> {
        let (routine, backend, element) = (self.routine(), Backend::of(&dev), signal.element());
        backend.acquire_read(routine, "signal", signal)?;
        backend.acquire_read(routine, "kernel", kernel)?;
        let resolved = &axes::resolve(routine, axes, signal.shape())?;
        let filter =
            Filter::new(routine, &dev, [signal, kernel], self.correlates, resolved, &self.kept)?;
        if result.layout().count() == 0 {
            return Ok(());
        } else if filter.suits_direct_sums() {
            return filter.by_direct_sums(result);
        } else if let Some(blocks) = filter.blocks() {
            return blocks.overlap_save(result);
        }

        let whole = Vec::from_iter(self.kernel_shape.iter().map(|&len| 0..len as isize));
        let spectrum = with_padding(routine, backend, kernel, &whole, |kernel| {
            spectrum_of(routine, &dev, kernel, axes)
        })?;
        let mut data =
            RawArray::new(routine, backend, element, &self.signal_shape, Purpose::Zeros)?;
        backend.copy(routine, signal, &mut data.view_mut().part_mut(routine, &self.signal)?)?;
        let problem =
            Problem::new(Family::Convolution, element, &self.signal_shape, axes, Norm::Backward)?;
        let plan = cache::plan(dev.clone(), problem)?;
        plan.convolve(None, &spectrum.view(), self.correlates, &mut data.view_mut())?;
        backend.copy(routine, &data.view().part(routine, &self.kept)?, result)
    }
}

fn spectrum_of(
    routine: &str,
    dev: &AnyDevice,
    kernel: &RawView,
    axes: &[isize],
) -> Result<RawArray> {
    let problem =
        Problem::new(Family::Fourier, kernel.element(), kernel.shape(), axes, Norm::Backward)?;
    let plan = cache::plan(dev.clone(), problem)?;
    let (element, shape) = (plan.problem().spectrum_element(), plan.spectrum_shape());
    let mut spectrum =
        RawArray::new(routine, Backend::of(dev), element, shape, Purpose::Workspace)?;
    plan.run(Direction::Forward, kernel, &mut spectrum.view_mut())?;
    Ok(spectrum)
}
