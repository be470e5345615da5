//! Combining values into the places that indices name. Histograms do the same with bins.

mod cpu;
mod cuda;
mod edges;
mod tuning;

use warpmath_device::{AsView, AsViewMut, Device, Element, Result};
use warpmath_runtime::{Backend, Loop, LoopNest, RawView, RawViewMut, ensure};

use crate::call::Call;
pub(crate) use edges::Edges;

/// How [`scatter`] combines a value with the one that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scatter {
    /// The sum. Integers wrap.
    Add,
    /// The smaller value. It is NaN if either is, and -0 is below 0.
    Min,
    /// The larger value. It is NaN if either is, and 0 is above -0.
    Max,
}

/// What [`scatter`] can combine: `f32`, `f64`, and the integers of 32 and 64 bits. Sealed.
pub trait Accumulate: Element + cpu::Combine {}

impl<T: Element + cpu::Combine> Accumulate for T {}

/// Combines each of `values` into the part of `out` that its index names, as NumPy's `add.at` does.
///
/// The indices are along the first axis of `out`. The values broadcast to the shape of the indices and then
/// the other axes of `out`. A negative index counts from the end, and one outside the axis is skipped.
/// Sums of floats have the same bits in every run.
///
/// ```
/// use warpmath_primitives::device::Cpu;
/// use warpmath_primitives::{Scatter, scatter};
///
/// let mut peaks = [f64::NEG_INFINITY; 2];
/// scatter(&Cpu::new(), Scatter::Max, &[0, 1, 0], &[-0.1, -0.2, -0.3], &mut peaks)?;
/// assert_eq!(peaks, [-0.1, -0.2]);
/// # Ok::<(), warpmath_primitives::device::Error>(())
/// ```
pub fn scatter<I: Element + Ord, T: Accumulate>(
    dev: &impl Device,
    how: Scatter,
    indices: &(impl AsView<Elem = I> + ?Sized),
    values: &(impl AsView<Elem = T> + ?Sized),
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let (call, indices, values) = (Call::new("scatter", dev), indices.as_view(), values.as_view());
    at_indices(
        call,
        how,
        RawView::of(&indices),
        RawView::of(&values),
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

fn at_indices(
    call: Call,
    how: Scatter,
    indices: &RawView,
    values: &RawView,
    out: &RawViewMut,
) -> Result<()> {
    call.reads("indices", indices)?;
    call.reads("values", values)?;
    call.writes("out", out, out.shape())?;
    ensure!(
        !out.shape().is_empty(),
        Shape,
        "{}: `out` has shape []; expected at least one axis",
        call.routine
    );
    let values = &values.broadcast(
        call.routine,
        "values",
        &[indices.shape(), &out.shape()[1..]].concat(),
    )?;
    Accumulation::new(call, how, indices, Locator::Indices, Some(values), out).run()
}

/// How an element names a row of the output.
#[derive(Clone, Copy)]
pub(crate) enum Locator<'a> {
    /// It is an index, which counts from the end if it is negative.
    Indices,
    /// It is an index, which names no row if it is negative.
    Numbers,
    /// It is a float, and names its bin.
    Bins(&'a Edges),
}

// The operands of the loops over the points, and over a row.
const PLACES: usize = 0;
const OUT: usize = 0;
const VALUES: usize = 1;

/// Combines a row of values for each point into the row of the output that the point names.
pub(crate) struct Accumulation<'a> {
    call: Call<'a>,
    how: Scatter,
    places: &'a RawView<'a>,
    locator: Locator<'a>,
    /// Without values it counts the points, in a vector of `i64`.
    values: Option<&'a RawView<'a>>,
    out: &'a RawViewMut<'a>,
    points: LoopNest<2>,
    row: LoopNest<2>,
    /// The first axis of the output.
    rows: Loop<1>,
}

impl<'a> Accumulation<'a> {
    /// The views must have been acquired. The values must have the shape of the places and then of a row, and
    /// the type of the output, or `f32` for one of `f64`.
    pub fn new(
        call: Call<'a>,
        how: Scatter,
        places: &'a RawView<'a>,
        locator: Locator<'a>,
        values: Option<&'a RawView<'a>>,
        out: &'a RawViewMut<'a>,
    ) -> Self {
        let (layouts, rank) =
            ([places.layout(), values.unwrap_or(places).layout()], places.shape().len());
        let points = match values {
            Some(_) => LoopNest::row_major(layouts),
            None => LoopNest::elementwise(layouts),
        };
        let row = LoopNest::new(out.shape().len() - 1, |axis| Loop {
            len: out.shape()[1 + axis],
            strides: [out.layout().strides()[1 + axis], layouts[VALUES].strides()[rank + axis]],
        });
        Self {
            call,
            how,
            places,
            locator,
            values,
            out,
            points,
            row,
            rows: Loop::along(0, [out.layout()]),
        }
    }

    pub fn run(&self) -> Result<()> {
        match self.call.backend {
            _ if self.points.count() == 0 || self.out.layout().count() == 0 => Ok(()),
            Backend::Cpu(pool) => cpu::accumulate(pool, self),
            Backend::Cuda(stream) => cuda::accumulate(stream, self),
        }
    }
}
