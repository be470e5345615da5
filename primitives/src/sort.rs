//! Sorting along an axis.

mod cpu;
mod cuda;
mod tuning;

use warpmath_device::{Array, AsView, AsViewMut, Device, Element, Result};
use warpmath_runtime::{Backend, Loop, LoopNest, RawView, RawViewMut};

use crate::call::Call;
use crate::order::Order;

/// Returns `a` with each line along `axis` in ascending order. NaN comes last, and -0 before 0.
pub fn sort<T: Element + PartialOrd>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    axis: isize,
) -> Result<Array<T>> {
    let (call, a) = (Call::new("sort", dev), a.as_view());
    let mut out: Array<T> = call.backend.output(call.routine, a.shape())?;
    keys(call, RawView::of(&a), axis, &RawViewMut::of(&mut out.as_view_mut()))?;
    Ok(out)
}

/// Writes the result of [`sort`] to `out`.
pub fn sort_into<T: Element + PartialOrd>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    axis: isize,
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let call = Call::new("sort_into", dev);
    keys(call, RawView::of(&a.as_view()), axis, &RawViewMut::of(&mut out.as_view_mut()))
}

/// Returns the indices along `axis` that would sort each line of `a`.
///
/// It is stable: ties keep their order. NaN comes last, and -0 ties with 0.
pub fn argsort<T: Element + PartialOrd>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    axis: isize,
) -> Result<Array<i64>> {
    let (call, a) = (Call::new("argsort", dev), a.as_view());
    let mut out: Array<i64> = call.backend.output(call.routine, a.shape())?;
    positions(call, RawView::of(&a), axis, &RawViewMut::of(&mut out.as_view_mut()))?;
    Ok(out)
}

/// Writes the result of [`argsort`] to `out`.
pub fn argsort_into<T: Element + PartialOrd>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    axis: isize,
    out: &mut (impl AsViewMut<Elem = i64> + ?Sized),
) -> Result<()> {
    let call = Call::new("argsort_into", dev);
    positions(call, RawView::of(&a.as_view()), axis, &RawViewMut::of(&mut out.as_view_mut()))
}

/// Returns `keys` and `values` in the order that [`argsort`] gives the keys. The values broadcast to
/// the shape of the keys.
pub fn sort_by_key<K: Element + PartialOrd, V: Element>(
    dev: &impl Device,
    keys: &(impl AsView<Elem = K> + ?Sized),
    values: &(impl AsView<Elem = V> + ?Sized),
    axis: isize,
) -> Result<(Array<K>, Array<V>)> {
    let (call, keys, values) = (Call::new("sort_by_key", dev), keys.as_view(), values.as_view());
    let mut sorted: Array<K> = call.backend.output(call.routine, keys.shape())?;
    let mut moved: Array<V> = call.backend.output(call.routine, keys.shape())?;
    pairs(
        call,
        [RawView::of(&keys), RawView::of(&values)],
        axis,
        [&RawViewMut::of(&mut sorted.as_view_mut()), &RawViewMut::of(&mut moved.as_view_mut())],
    )?;
    Ok((sorted, moved))
}

/// Writes the results of [`sort_by_key`] to `out_keys` and `out_values`.
pub fn sort_by_key_into<K: Element + PartialOrd, V: Element>(
    dev: &impl Device,
    keys: &(impl AsView<Elem = K> + ?Sized),
    values: &(impl AsView<Elem = V> + ?Sized),
    axis: isize,
    out_keys: &mut (impl AsViewMut<Elem = K> + ?Sized),
    out_values: &mut (impl AsViewMut<Elem = V> + ?Sized),
) -> Result<()> {
    pairs(
        Call::new("sort_by_key_into", dev),
        [RawView::of(&keys.as_view()), RawView::of(&values.as_view())],
        axis,
        [
            &RawViewMut::of(&mut out_keys.as_view_mut()),
            &RawViewMut::of(&mut out_values.as_view_mut()),
        ],
    )
}

pub(crate) fn keys(call: Call, a: &RawView, axis: isize, out: &RawViewMut) -> Result<()> {
    call.reads("a", a)?;
    call.writes("out", out, a.shape())?;
    Sorting::new(call, Goal::Keys, [a, a], call.axis(axis, a)?, [out, out]).run()
}

fn positions(call: Call, a: &RawView, axis: isize, out: &RawViewMut) -> Result<()> {
    call.reads("a", a)?;
    call.writes("out", out, a.shape())?;
    Sorting::new(call, Goal::Positions, [a, a], call.axis(axis, a)?, [out, out]).run()
}

fn pairs(
    call: Call,
    [keys, values]: [&RawView; 2],
    axis: isize,
    outputs: [&RawViewMut; 2],
) -> Result<()> {
    call.reads("keys", keys)?;
    call.reads("values", values)?;
    let values = &values.broadcast(call.routine, "values", keys.shape())?;
    call.writes("out_keys", outputs[0], keys.shape())?;
    call.writes("out_values", outputs[1], keys.shape())?;
    Sorting::new(call, Goal::Pairs, [keys, values], call.axis(axis, keys)?, outputs).run()
}

/// Sorts a vector of unsigned `keys` that have at most so many `bits`, and gives the place that each had.
/// The caller must have made all three arrays with one shape. The `outputs` are the keys, and places of `i64`.
pub(crate) fn with_positions(
    call: Call,
    keys: &RawView,
    bits: u32,
    outputs: [&RawViewMut; 2],
) -> Result<()> {
    Sorting { bits, ..Sorting::new(call, Goal::KeysAndPositions, [keys, keys], 0, outputs) }.run()
}

/// What a sort writes to `OUT`, and then to `MOVED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Goal {
    Keys,
    Positions,
    /// The keys and the values.
    Pairs,
    KeysAndPositions,
}

// The operands. A goal that lacks values or a second output repeats the first two.
const KEYS: usize = 0;
const OUT: usize = 1;
const VALUES: usize = 2;
const MOVED: usize = 3;

/// One sort, whose views have been acquired and have one shape.
struct Sorting<'a> {
    call: Call<'a>,
    goal: Goal,
    order: Order,
    /// The bits in which keys can differ.
    bits: u32,
    inputs: [&'a RawView<'a>; 2],
    outputs: [&'a RawViewMut<'a>; 2],
    line: Loop<4>,
    batch: LoopNest<4>,
}

impl<'a> Sorting<'a> {
    fn new(
        call: Call<'a>,
        goal: Goal,
        inputs @ [keys, values]: [&'a RawView<'a>; 2],
        axis: usize,
        outputs @ [out, moved]: [&'a RawViewMut<'a>; 2],
    ) -> Self {
        let (layouts, order) = (
            [keys.layout(), out.layout(), values.layout(), moved.layout()],
            Order::of(keys.element()),
        );
        let along = |other| if other == axis { Loop::ONCE } else { Loop::along(other, layouts) };
        let (line, batch) =
            (Loop::along(axis, layouts), LoopNest::in_memory_order(keys.shape().len(), along));
        Self { call, goal, order, bits: 8 * order.size as u32, inputs, outputs, line, batch }
    }

    fn run(&self) -> Result<()> {
        match self.call.backend {
            _ if self.line.len == 0 || self.batch.count() == 0 => Ok(()),
            Backend::Cpu(pool) => cpu::sort(pool, self),
            Backend::Cuda(stream) => cuda::sort(stream, self),
        }
    }
}
