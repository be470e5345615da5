//! Counting values in bins, with or without weights.

use warpmath_device::{Array, AsView, AsViewMut, Device, Element, Real, Result};
use warpmath_runtime::{ElementType, RawView, RawViewMut, ensure, memory};

use crate::call::Call;
use crate::indices;
use crate::scatter::{Accumulation, Edges, Locator, Scatter};

/// The bins of a [`histogram`]. Each has its lower edge, and the last also its upper one.
#[derive(Clone, Debug, PartialEq)]
pub struct Bins {
    edges: Vec<f64>,
    is_even: bool,
}

impl Bins {
    /// So many bins of one width from `low` to `high`, with the edges of NumPy's `linspace`.
    pub fn even(count: usize, low: f64, high: f64) -> Result<Self> {
        let routine = "Bins::even";
        ensure!(count > 0, InvalidArgument, "{routine}: `count` is 0; expected at least one bin");
        ensure!(
            low < high && (high - low).is_finite(),
            InvalidArgument,
            "{routine}: the range is {low} to {high}; expected a finite width above 0"
        );
        let (step, mut edges) =
            ((high - low) / count as f64, memory::zeros(routine, count.saturating_add(1))?);
        edges
            .iter_mut()
            .enumerate()
            .for_each(|(number, edge)| *edge = high.min(number as f64 * step + low));
        edges[count] = high;
        Ok(Self { edges, is_even: true })
    }

    /// The bins between `edges`, which must not decrease and may be infinite.
    pub fn between(edges: &[f64]) -> Result<Self> {
        let routine = "Bins::between";
        ensure!(
            edges.len() > 1,
            InvalidArgument,
            "{routine}: `edges` is {edges:?}; expected at least two"
        );
        for pair in edges.windows(2) {
            ensure!(
                pair.is_sorted(),
                InvalidArgument,
                "{routine}: `edges` has {pair:?}; expected ascending numbers"
            );
        }
        Ok(Self { edges: memory::collect(routine, edges.iter().copied())?, is_even: false })
    }

    /// The edges, of which there is one more than there are bins.
    pub fn edges(&self) -> &[f64] {
        &self.edges
    }

    fn count(&self) -> usize {
        self.edges.len() - 1
    }
}

/// Returns the number of the values of `a` in each bin. Values outside all bins, and NaN, are left out.
pub fn histogram<T: Real>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    bins: &Bins,
) -> Result<Array<i64>> {
    let call = Call::new("histogram", dev);
    let mut out: Array<i64> = call.backend.output(call.routine, bins.count())?;
    in_bins(
        call,
        RawView::of(&a.as_view()),
        None,
        bins,
        &mut RawViewMut::of(&mut out.as_view_mut()),
    )?;
    Ok(out)
}

/// Writes the result of [`histogram`] to `out`.
pub fn histogram_into<T: Real>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    bins: &Bins,
    out: &mut (impl AsViewMut<Elem = i64> + ?Sized),
) -> Result<()> {
    let call = Call::new("histogram_into", dev);
    in_bins(
        call,
        RawView::of(&a.as_view()),
        None,
        bins,
        &mut RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// Returns the sum of the `weights` in each bin of [`histogram`]. They broadcast to the shape of `a`.
pub fn weighted_histogram<T: Real, W: Real>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    weights: &(impl AsView<Elem = W> + ?Sized),
    bins: &Bins,
) -> Result<Array<f64>> {
    let (call, a, weights) = (Call::new("weighted_histogram", dev), a.as_view(), weights.as_view());
    let mut out: Array<f64> = call.backend.output(call.routine, bins.count())?;
    in_bins(
        call,
        RawView::of(&a),
        Some(RawView::of(&weights)),
        bins,
        &mut RawViewMut::of(&mut out.as_view_mut()),
    )?;
    Ok(out)
}

/// Writes the result of [`weighted_histogram`] to `out`.
pub fn weighted_histogram_into<T: Real, W: Real>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    weights: &(impl AsView<Elem = W> + ?Sized),
    bins: &Bins,
    out: &mut (impl AsViewMut<Elem = f64> + ?Sized),
) -> Result<()> {
    let (call, a, weights) =
        (Call::new("weighted_histogram_into", dev), a.as_view(), weights.as_view());
    in_bins(
        call,
        RawView::of(&a),
        Some(RawView::of(&weights)),
        bins,
        &mut RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// Returns how often each number from 0 to the greatest occurs in `x`, in at least `min_len` counts.
///
/// It waits for the device, and a negative number is an `InvalidArgument`.
pub fn bincount<I: Element + Ord>(
    dev: &impl Device,
    x: &(impl AsView<Elem = I> + ?Sized),
    min_len: usize,
) -> Result<Array<i64>> {
    with_room(Call::new("bincount", dev), RawView::of(&x.as_view()), None, min_len)
}

/// Writes how often each index of the vector `out` occurs in `x`. It leaves out other numbers, and does not wait.
pub fn bincount_into<I: Element + Ord>(
    dev: &impl Device,
    x: &(impl AsView<Elem = I> + ?Sized),
    out: &mut (impl AsViewMut<Elem = i64> + ?Sized),
) -> Result<()> {
    let (call, x) = (Call::new("bincount_into", dev), x.as_view());
    call.reads("x", RawView::of(&x))?;
    from_zero(
        call,
        RawView::of(&x),
        Locator::Numbers,
        None,
        &mut RawViewMut::of(&mut out.as_view_mut()),
    )
}

/// Returns the sum of the `weights` for each number of [`bincount`]. They broadcast to the shape of `x`.
///
/// [`scatter`](crate::scatter()) adds weights to an array without waiting.
pub fn weighted_bincount<I: Element + Ord, W: Real>(
    dev: &impl Device,
    x: &(impl AsView<Elem = I> + ?Sized),
    weights: &(impl AsView<Elem = W> + ?Sized),
    min_len: usize,
) -> Result<Array<f64>> {
    let (call, x, weights) = (Call::new("weighted_bincount", dev), x.as_view(), weights.as_view());
    with_room(call, RawView::of(&x), Some(RawView::of(&weights)), min_len)
}

fn with_room<T: Element>(
    call: Call,
    x: &RawView,
    weights: Option<&RawView>,
    min_len: usize,
) -> Result<Array<T>> {
    call.reads("x", x)?;
    let [least, greatest] = indices::range(call, x)?.unwrap_or([0, -1]);
    ensure!(
        least >= 0,
        InvalidArgument,
        "{}: `x` has {least}; expected no negative number",
        call.routine
    );
    let mut out: Array<T> =
        call.backend.output(call.routine, min_len.max((greatest as usize).wrapping_add(1)))?;
    from_zero(call, x, Locator::Numbers, weights, &mut RawViewMut::of(&mut out.as_view_mut()))?;
    Ok(out)
}

fn in_bins(
    call: Call,
    a: &RawView,
    weights: Option<&RawView>,
    bins: &Bins,
    out: &mut RawViewMut,
) -> Result<()> {
    call.reads("a", a)?;
    call.check_shape("out", out.view(), &[bins.count()])?;
    let edges = &Edges::new(call, &bins.edges, bins.is_even, a.element())?;
    from_zero(call, a, Locator::Bins(edges), weights, out)
}

/// Sets each element of `out` to the sum of the weights of the acquired `places` there, or to their number.
fn from_zero(
    call: Call,
    places: &RawView,
    locator: Locator,
    weights: Option<&RawView>,
    out: &mut RawViewMut,
) -> Result<()> {
    call.writes("out", out, &[call.vector_len("out", out.view())?])?;
    weights.map(|own| call.reads("weights", own)).transpose()?;
    let weights =
        weights.map(|own| own.broadcast(call.routine, "weights", places.shape())).transpose()?;
    if out.element() == ElementType::I64 { call.fill(out, 0i64) } else { call.fill(out, 0f64) }?;
    Accumulation::new(call, Scatter::Add, places, locator, weights.as_ref(), out).run()
}
