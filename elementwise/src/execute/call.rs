//! One call with its types erased: checks the views, traces the closure, and builds the pass.

use std::borrow::Cow;

use warpmath_device::{Device, Result};
use warpmath_runtime::{
    Backend, Layout, MAX_RANK, RawView, RawViewMut, common_shape, ensure, resolve_axes,
};

use super::fold;
use super::overflow::guard;
use crate::lower::{Value, Word};
use crate::plan::{IterationSpace, Memory, Monoid, Operand, OverflowTest, Pass, ReduceOp, Store};
use crate::program::trace::{Counter, Trace, count, trace};
use crate::{Expr, Inputs, Outputs, ShortVec};

/// The views of a call. They are its first operands: the inputs, and then the outputs.
#[derive(Debug)]
pub struct CallViews<'a> {
    routine: &'static str,
    backend: Backend<'a>,
    inputs: ShortVec<Input<'a>, 2>,
    outputs: ShortVec<RawViewMut<'a>, 1>,
}

#[derive(Debug)]
struct Input<'a> {
    view: RawView<'a>,
    is_table: bool,
}

/// Hands a closure the operands, one after another.
#[derive(Debug)]
pub struct Loader<'a> {
    inputs: &'a [Input<'a>],
    outputs: &'a [RawViewMut<'a>],
    next: usize,
}

impl Loader<'_> {
    pub(crate) fn next_operand(&mut self) -> (usize, &RawView<'_>) {
        let Self { inputs, outputs, next: operand } = *self;
        self.next += 1;
        (
            operand,
            inputs.get(operand).map_or_else(|| outputs[operand - inputs.len()].view(), |i| &i.view),
        )
    }

    pub(crate) fn next_value(&mut self) -> Value {
        let (operand, view) = self.next_operand();
        Value::load(operand, view.element())
    }
}

/// The words that a closure returns.
#[derive(Debug, Default)]
pub struct Results(Vec<Word>);

impl Results {
    pub(crate) fn add(&mut self, value: Value) {
        self.0.extend(value.parts());
    }

    pub(crate) fn of<O: Outputs>(exprs: O::Exprs) -> Self {
        let mut results = Self::default();
        O::collect(exprs, &mut results);
        results
    }

    pub(crate) fn one<T>(expr: Expr<T>) -> Self {
        Self(expr.value.parts().collect())
    }

    /// The index of a real value among the reduced axes, and the value.
    pub(crate) fn with_index<T>(expr: Expr<T>) -> Self {
        Self(vec![count(Counter::Position), expr.word()])
    }
}

type Closure<'f> = Box<dyn FnOnce(&mut Loader) -> Results + 'f>;

impl<'a> CallViews<'a> {
    pub(crate) fn new(routine: &'static str, dev: &'a impl Device) -> Self {
        Self {
            routine,
            backend: Backend::of(dev),
            inputs: ShortVec::new(),
            outputs: ShortVec::new(),
        }
    }

    pub(crate) fn reading(mut self, inputs: impl Inputs + 'a) -> Self {
        inputs.lend(&mut self);
        self
    }

    pub(crate) fn writing(mut self, outputs: impl Outputs + 'a) -> Self {
        outputs.lend(&mut self);
        self
    }

    pub(crate) fn add_input(&mut self, view: RawView<'a>) {
        self.inputs.push(Input { view, is_table: false });
    }

    pub(crate) fn add_table(&mut self, view: RawView<'a>) {
        self.inputs.push(Input { view, is_table: true });
    }

    pub(crate) fn add_output(&mut self, view: RawViewMut<'a>) {
        self.outputs.push(view);
    }
}

impl CallViews<'_> {
    pub(crate) fn map(&self, body: Closure) -> Result<()> {
        let trace = self.trace(body)?;
        let layout = self.outputs[0].layout();
        let all_axes = ShortVec::<_>::from_iter(0..layout.rank());
        // SAFETY: `trace` found that all outputs have this shape, and a mutable view repeats no
        // element.
        unsafe { super::map(&self.pass(&trace, layout.shape(), &all_axes, false)?) }
    }

    pub(crate) fn scan(&self, axis: isize, body: Closure) -> Result<()> {
        let trace = self.trace(body)?;
        let shape = self.outputs[0].shape();
        let axes = resolve_axes(self.routine, "axis", &[axis], shape)?;
        let monoid = Monoid::of(self.routine, ReduceOp::Sum, &trace.program)?;
        let (element, len) = (self.outputs[0].element(), shape[axes[0]]);
        // SAFETY: the trace is this call's, and the shape is that of its one output.
        let pass = unsafe { self.pass(&trace, shape, &axes, false) }?;
        let overflow = OverflowTest::of_prefixes(self.routine, &trace.program, element, len)?;
        // SAFETY: the monoid and the check are this program's. The output has the pass's shape, and
        // a mutable view repeats no element.
        guard(self.routine, self.backend, overflow, |check| unsafe {
            fold::scan(&pass, monoid, check)
        })
    }

    /// Reduces along `axes`, or with `None` along all axes.
    pub(crate) fn reduce(&self, op: ReduceOp, axes: Option<&[isize]>, body: Closure) -> Result<()> {
        let (routine, mut trace) = (self.routine, self.trace(body)?);
        let shape = self.common_shape()?;
        let mut axes: ShortVec<_> = match axes {
            Some(axes) => resolve_axes(routine, "axes", axes, &shape)?.into(),
            None => (0..shape.len()).collect(),
        };
        axes.sort_unstable();
        let batch_axes = (0..shape.len()).filter(|axis| !axes.contains(axis));
        let (expected, given) =
            (ShortVec::<_>::from_iter(batch_axes.map(|axis| shape[axis])), self.outputs[0].shape());
        ensure!(
            *given == *expected,
            Shape,
            "{routine}: `out` has shape {given:?}; expected {expected:?}, which is the inputs' \
             {shape:?} without axes {axes:?}"
        );
        ensure!(
            op == ReduceOp::Sum || expected.contains(&0) || !shape.contains(&0),
            Shape,
            "{routine}: the inputs have shape {shape:?}; expected at least one value along axes \
             {axes:?}"
        );
        let (element, len) =
            (self.outputs[0].element(), axes.iter().map(|&axis| shape[axis]).product());
        let overflow = match op {
            ReduceOp::Sum => OverflowTest::of_totals(routine, &mut trace.program, element, len)?,
            _ => None,
        };
        let monoid = Monoid::of(routine, op, &trace.program)?;
        // SAFETY: the trace is this call's, and the shape of its one output was checked above.
        let pass = unsafe { self.pass(&trace, &shape, &axes, true) }?;
        // SAFETY: the monoid and the check are this program's, and the output has one element for
        // each line.
        guard(routine, self.backend, overflow, |check| unsafe {
            fold::reduce(&pass, monoid, check)
        })
    }

    /// Traces the closure, and acquires every view on the backend.
    fn trace(&self, body: Closure) -> Result<Trace> {
        let Self { routine, backend, inputs, outputs } = self;
        let arrays = inputs.len() + outputs.len();
        let trace = trace(routine, arrays, || body(&mut Loader { inputs, outputs, next: 0 }).0)?;
        for (place, Input { view, is_table }) in inputs.iter().enumerate() {
            let name = name("inputs", place, inputs.len());
            backend.acquire_read(routine, &name, view)?;
            ensure!(
                !is_table || view.shape().len() == 1,
                Shape,
                "{routine}: `{name}` is a table of shape {:?}; expected one axis",
                view.shape()
            );
        }
        for (place, view) in outputs.iter().enumerate() {
            let name = name("out", place, outputs.len());
            backend.acquire_write(routine, &name, view)?;
            ensure!(
                view.shape() == outputs[0].shape(),
                Shape,
                "{routine}: `{name}` has shape {:?}; expected that of `out.0`, {:?}",
                view.shape(),
                outputs[0].shape()
            );
        }
        Ok(trace)
    }

    /// The shape that the inputs broadcast to. [`pass`](Self::pass) refuses an input that does not.
    fn common_shape(&self) -> Result<Vec<usize>> {
        let arrays = self.inputs.iter().filter(|input| !input.is_table);
        let shape = common_shape(arrays.map(|input| input.view.shape()));
        Layout::contiguous(self.routine, &shape[..])?;
        Ok(shape)
    }

    /// The pass over `shape` whose lines run along `line_axes`.
    ///
    /// # Safety
    /// `trace` must come from [`trace`](Self::trace) of this call. The outputs must have `shape`,
    /// without `line_axes` if the pass `reduces`.
    unsafe fn pass<'p>(
        &'p self,
        trace: &'p Trace,
        shape: &[usize],
        line_axes: &[usize],
        reduces: bool,
    ) -> Result<Pass<'p>> {
        let Self { routine, backend, ref inputs, ref outputs } = *self;
        let mut operands = Vec::with_capacity(inputs.len() + outputs.len() + trace.counters.len());
        for (place, Input { view, is_table }) in inputs.iter().enumerate() {
            operands.push(if *is_table {
                Operand::new(Memory::Table(view), [])
            } else {
                let name = name("inputs", place, inputs.len());
                let layout = view.layout().broadcast(routine, &name, shape)?;
                Operand::new(Memory::Input(view), layout.strides().iter().copied().enumerate())
            });
        }
        let (mut stores, mut word) = (ShortVec::new(), 0);
        for view in outputs {
            let axes = (0..MAX_RANK).filter(|axis| !reduces || !line_axes.contains(axis));
            stores.push(Store { operand: operands.len(), element: view.element(), word });
            let strides = view.layout().strides().iter().copied();
            operands.push(Operand::new(Memory::Output(view), axes.zip(strides)));
            word += view.element().parts();
        }
        // Memory is walked in the order of the largest array.
        let guide = match reduces {
            true => operands[..inputs.len()].iter().rev().max_by_key(|input| input.distinct(shape)),
            false => operands.get(inputs.len()),
        };
        let space = IterationSpace::new(shape, line_axes, guide);
        for counter in &trace.counters {
            operands.push(match *counter {
                Counter::Position => Operand::counting(shape, line_axes),
                Counter::Axis(axis) => {
                    ensure!(
                        axis < shape.len(),
                        InvalidArgument,
                        "{routine}: `f` uses `index({axis})`; expected an axis of shape {shape:?}"
                    );
                    Operand::counting(shape, &[axis])
                }
            });
        }
        let (program, scalars) = (&trace.program, &trace.scalars[..]);
        // SAFETY: `trace` acquired the views, and loaded each with its own type. The inputs were
        // broadcast to `shape`, and the outputs have it, apart from the axes of stride zero.
        Ok(unsafe { Pass::new(routine, backend, program, scalars, operands, stores, space) })
    }
}

/// What messages call one of `count` views.
fn name(argument: &str, place: usize, count: usize) -> Cow<'_, str> {
    if count == 1 { argument.into() } else { format!("{argument}.{place}").into() }
}
