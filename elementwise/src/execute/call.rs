//! One call with its types erased: checks the views, traces the closure, and builds the pass.

use std::borrow::Cow;

use warpmath_device::{Array, Device, Element, Result};
use warpmath_runtime::{
    Backend, Layout, MAX_RANK, RawView, RawViewMut, common_shape, ensure, resolve_axes,
};

use super::fold;
use super::overflow::guard;
use crate::lower::{Value, Word};
use crate::plan::{
    IterationSpace, Memory, Monoid, Operand, OverflowTest, Pass, ReduceOp, Store, may_overflow,
};
use crate::program::Program;
use crate::program::trace::{Counter, Trace, count, trace};
use crate::{Axes, Expr, Inputs, Outputs, ShortVec};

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

    /// The state of [`ReduceOp::Moments`] for one real value. An infinite one has no deviation but NaN.
    pub(crate) fn moments<T>(expr: Expr<T>) -> Self {
        let value = expr.word();
        Self(vec![value, (value * 0.0).abs(), value.like(1.0)])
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

    /// A new array for the call to write.
    pub(crate) fn output<T: Element>(&self, shape: &[usize]) -> Result<Array<T>> {
        self.backend.output(self.routine, shape)
    }
}

impl CallViews<'_> {
    pub(crate) fn map(&self, body: Closure) -> Result<()> {
        let trace = self.trace(body)?;
        let layout = self.outputs[0].layout();
        let all_axes = ShortVec::<_>::from_iter(0..layout.rank());
        // SAFETY: `trace` found that all outputs have this shape, and a mutable view repeats no
        // element.
        unsafe { super::map(&self.pass(&trace, layout.shape(), &all_axes, None)?) }
    }

    pub(crate) fn scan(&self, axis: isize, body: Closure) -> Result<()> {
        let trace = self.trace(body)?;
        let shape = self.outputs[0].shape();
        let axes = resolve_axes(self.routine, "axis", &[axis], shape)?;
        let monoid = Monoid::of(self.routine, &[ReduceOp::Sum], &trace.program)?;
        let (element, len) = (self.outputs[0].element(), shape[axes[0]]);
        // SAFETY: the trace is this call's, and the shape is that of its one output.
        let pass = unsafe { self.pass(&trace, shape, &axes, None) }?;
        let overflow = OverflowTest::of_prefixes(self.routine, &trace.program, element, len)?;
        // SAFETY: the monoid and the check are this program's. The output has the pass's shape, and
        // a mutable view repeats no element.
        guard(self.routine, self.backend, overflow, |check| unsafe {
            fold::scan(&pass, monoid, check)
        })
    }

    /// The shape of the result of a reduction along `axes`.
    pub(crate) fn reduced_shape(&self, Axes { axes, are_kept }: Axes) -> Result<ShortVec<usize>> {
        let shape = self.common_shape()?;
        Ok(without(&shape, &resolve_axes(self.routine, "axes", axes, &shape)?, are_kept))
    }

    /// The number of values that such a reduction has for each result.
    pub(crate) fn line_len(&self, axes: &[isize]) -> Result<usize> {
        let shape = self.common_shape()?;
        Ok(resolve_axes(self.routine, "axes", axes, &shape)?
            .iter()
            .map(|&axis| shape[axis])
            .product())
    }

    /// Reduces along `axes`, or with `None` along all axes. There is one of `ops` for all outputs, or one for each.
    pub(crate) fn reduce(
        &self,
        ops: &[ReduceOp],
        axes: Option<&[isize]>,
        body: Closure,
    ) -> Result<()> {
        let (Self { routine, outputs, .. }, trace) = (self, self.trace(body)?);
        let shape = self.common_shape()?;
        let mut axes: ShortVec<_> = match axes {
            Some(axes) => resolve_axes(routine, "axes", axes, &shape)?.into(),
            None => (0..shape.len()).collect(),
        };
        axes.sort_unstable();
        let given = outputs[0].shape();
        let expected = without(&shape, &axes, given.len() == shape.len());
        ensure!(
            *given == *expected,
            Shape,
            "{routine}: `out` has shape {given:?}; expected {expected:?}, which is the inputs' \
             {shape:?} reduced along axes {axes:?}"
        );
        ensure!(
            ops.len() == 1 || ops.len() == outputs.len(),
            InvalidArgument,
            "{routine}: `how` has {} entries; expected 1, or one for each of the {} outputs",
            ops.len(),
            outputs.len()
        );
        for (output, op) in outputs.iter().zip(ops.iter().cycle()) {
            ensure!(
                matches!(op, ReduceOp::Sum | ReduceOp::Moments)
                    || expected.contains(&0)
                    || !shape.contains(&0),
                Shape,
                "{routine}: the inputs have shape {shape:?}; expected at least one value along axes \
                 {axes:?}"
            );
            ensure!(
                output.element().parts() == 1 || *op == ReduceOp::Sum,
                InvalidArgument,
                "{routine}: `how` is {op:?}, and the values are complex; expected ones that have an \
                 order (`norm` gives the absolute value)"
            );
        }
        // SAFETY: the trace is this call's, and the outputs' shape was checked above.
        unsafe {
            match outputs.len() == 1 || ops == [ReduceOp::Moments] {
                true => self.reduce_together(trace, ops, &shape, &axes, 0..outputs.len()),
                false => self.reduce_in_groups(&trace, ops, &shape, &axes),
            }
        }
    }

    /// Reduces all outputs together, but for the sums that need a check of their own.
    ///
    /// # Safety
    /// `trace` must be this call's, and the outputs must have `shape` reduced along `axes`.
    unsafe fn reduce_in_groups(
        &self,
        trace: &Trace,
        ops: &[ReduceOp],
        shape: &[usize],
        axes: &[usize],
    ) -> Result<()> {
        let Trace { program, scalars, counters } = trace;
        let parts = |output: usize| self.outputs[output].element().parts();
        let words = |output: usize| {
            &program.results[(0..output).map(parts).sum::<usize>()..][..parts(output)]
        };
        let program_of = |group: &[usize]| {
            Program::new(
                program.steps.clone(),
                group.iter().flat_map(|&output| words(output)).copied().collect(),
            )
        };
        let (op, len) = (
            |output: usize| ops[output % ops.len()],
            axes.iter().map(|&axis| shape[axis]).product(),
        );
        let (apart, together): (Vec<_>, Vec<_>) = (0..self.outputs.len()).partition(|&output| {
            op(output) == ReduceOp::Sum
                && may_overflow(&program_of(&[output]), self.outputs[output].element(), len)
        });
        for group in apart.chunks(1).chain((!together.is_empty()).then_some(&together[..])) {
            let trace = Trace {
                program: program_of(group),
                scalars: scalars.clone(),
                counters: counters.clone(),
            };
            let ops =
                Vec::from_iter(group.iter().flat_map(|&output| vec![op(output); parts(output)]));
            // SAFETY: the program has the words of these outputs, and the caller vouches for the rest.
            unsafe { self.reduce_together(trace, &ops, shape, axes, group.iter().copied()) }?;
        }
        Ok(())
    }

    /// Reduces some `outputs` in one pass. There is one of `ops` for all words, or one for each. Only a lone
    /// output may be a sum that could overflow.
    ///
    /// # Safety
    /// `trace` must be this call's, with results that start with the words of those outputs. They must have
    /// `shape` reduced along `axes`.
    unsafe fn reduce_together(
        &self,
        mut trace: Trace,
        ops: &[ReduceOp],
        shape: &[usize],
        axes: &[usize],
        outputs: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let (routine, outputs) = (self.routine, ShortVec::<_>::from_iter(outputs));
        let (element, len) =
            (self.outputs[outputs[0]].element(), axes.iter().map(|&axis| shape[axis]).product());
        let overflow = match ops {
            [ReduceOp::Sum] => OverflowTest::of_totals(routine, &mut trace.program, element, len)?,
            _ => None,
        };
        let monoid = Monoid::of(routine, ops, &trace.program)?;
        // SAFETY: the caller vouches for the trace and the outputs.
        let pass = unsafe { self.pass(&trace, shape, axes, Some(&outputs)) }?;
        // SAFETY: the monoid and the check are this program's, and each output has one element for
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
    pub(crate) fn common_shape(&self) -> Result<Vec<usize>> {
        let arrays = self.inputs.iter().filter(|input| !input.is_table);
        let shape = common_shape(arrays.map(|input| input.view.shape()));
        Layout::contiguous(self.routine, &shape[..])?;
        Ok(shape)
    }

    /// The pass over `shape` whose lines run along `line_axes`. A reduction stores only the outputs that
    /// it has `reduced`, and any other pass stores all.
    ///
    /// # Safety
    /// `trace` must come from [`trace`](Self::trace) of this call. The outputs must have `shape`,
    /// in a reduction without `line_axes` or with length 1 on them.
    unsafe fn pass<'p>(
        &'p self,
        trace: &'p Trace,
        shape: &[usize],
        line_axes: &[usize],
        reduced: Option<&[usize]>,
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
        let (mut stores, mut word, reduces) = (ShortVec::new(), 0, reduced.is_some());
        for (place, view) in outputs.iter().enumerate() {
            if reduced.is_none_or(|reduced| reduced.contains(&place)) {
                stores.push(Store { operand: operands.len(), element: view.element(), word });
                word += view.element().parts();
            }
            let is_stored = |axis: &usize| !reduces || !line_axes.contains(axis);
            let axes =
                (0..MAX_RANK).filter(|axis| view.shape().len() == shape.len() || is_stored(axis));
            let strides = axes.zip(view.layout().strides().iter().copied());
            operands.push(Operand::new(
                Memory::Output(view),
                strides.filter(|(axis, _)| is_stored(axis)),
            ));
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

/// `shape` without `axes`, or if they `are_kept`, with length 1 on them.
fn without(shape: &[usize], axes: &[usize], are_kept: bool) -> ShortVec<usize> {
    let len =
        |axis: usize| if axes.contains(&axis) { are_kept.then_some(1) } else { Some(shape[axis]) };
    (0..shape.len()).filter_map(len).collect()
}

/// What messages call one of `count` views.
fn name(argument: &str, place: usize, count: usize) -> Cow<'_, str> {
    if count == 1 { argument.into() } else { format!("{argument}.{place}").into() }
}
