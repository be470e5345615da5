//! Reductions and scans of any length, from passes that each take one chunk of a line at a time.
//!
//! The totals of the chunks are again lines, and far shorter ones. A reduction goes on with them.
//! A scan scans them, and then starts each chunk from the one before.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_device::backend::{Backend, Purpose, RawArray, RawViewMut};

use super::{Memory, Monoid, Operand, Pass, Store};
use crate::program::{Op, Part, Program, Step};
use crate::{cpu, cuda};

/// How a backend takes the lines. It depends on the problem alone.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    /// The most points of a chunk.
    pub chunk: usize,
    /// How many lanes share a chunk. With one, neighbouring lanes have neighbouring lines.
    pub team: usize,
}

pub(crate) struct Fold<'a> {
    pub monoid: &'a Monoid,
    pub cut: Cut,
    /// Of each line. An empty line has one.
    pub chunks: usize,
    pub goal: Goal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    /// Stores the total of each chunk.
    Totals,
    /// Stores the total up to each point. These operands, if any, have it for the end of each chunk.
    Prefixes { carries: Range<usize> },
}

impl Pass<'_> {
    pub fn reduce(&self, monoid: &Monoid) -> Result<()> {
        let fold = self.fold(monoid, Goal::Totals);
        if fold.chunks == 1 {
            return self.launch(&fold);
        }
        self.with_totals(&fold, |totals, _| {
            let mut totals = Pass { stores: Vec::new(), ..totals };
            for &store in &self.stores {
                totals.stores.push(Store { operand: totals.operands.len(), ..store });
                totals.operands.push(self.operands[store.operand]);
            }
            totals.reduce(monoid)
        })
    }

    pub fn scan(&self, monoid: &Monoid) -> Result<()> {
        let fold = self.fold(monoid, Goal::Prefixes { carries: 0..0 });
        if fold.chunks == 1 {
            return if self.space.len() == 0 { Ok(()) } else { self.launch(&fold) };
        }
        self.with_totals(&fold, |totals, extended| {
            totals.scan(monoid)?;
            let goal = Goal::Prefixes { carries: self.operands.len()..extended.operands.len() };
            extended.launch(&Fold { goal, ..fold })
        })
    }

    fn fold<'m>(&self, monoid: &'m Monoid, goal: Goal) -> Fold<'m> {
        let cut = match self.backend {
            Backend::Cpu(_) => cpu::cut(&self.space),
            Backend::Cuda(_) => cuda::cut(self),
        };
        Fold { monoid, cut, chunks: self.space.len().div_ceil(cut.chunk).max(1), goal }
    }

    fn launch(&self, fold: &Fold) -> Result<()> {
        match self.backend {
            _ if self.space.lines() == 0 => Ok(()),
            Backend::Cpu(processor) => cpu::fold(processor, self, fold),
            Backend::Cuda(stream) => cuda::fold(stream, self, fold),
        }
    }

    /// Finds the total of each chunk, with an array for each word. `next` gets the pass that reads
    /// and overwrites those arrays, and this pass with them as further operands.
    fn with_totals(&self, fold: &Fold, next: impl FnOnce(Pass, Pass) -> Result<()>) -> Result<()> {
        let space = self.space.with_len(fold.chunks);
        let types = Vec::from_iter(self.program.result_types());
        let shape = [space.lines(), fold.chunks];
        let array = |&ty| RawArray::new(self.routine, self.backend, ty, &shape, Purpose::Workspace);
        let mut arrays = types.iter().map(array).collect::<Result<Vec<_>>>()?;
        let views: Vec<RawViewMut> = arrays.iter_mut().map(RawArray::view_mut).collect();

        // The totals lie as the values did, so they are taken in the same way.
        let axes = match space.has_lines_in_memory {
            true => [&space.kept[..], &space.swept],
            false => [&space.swept[..], &space.kept],
        };
        let strides = Operand::counting(&space.shape, &axes.concat()).strides;
        let operand = |view| Operand::new(Memory::Output(view), strides.into_iter().enumerate());
        let operands = Vec::from_iter(views.iter().map(operand));
        let stores = |first: usize| {
            let store = |(word, &element)| Store { operand: first + word, element, word };
            Vec::from_iter(types.iter().enumerate().map(store))
        };

        let mut extended = self.clone();
        extended.operands.extend(operands.iter().map(|&(mut operand)| {
            operand.chunk_stride = std::mem::take(&mut operand.strides[space.swept[0]]);
            operand
        }));
        let into_totals = Pass { stores: stores(self.operands.len()), ..extended.clone() };
        into_totals.launch(&Fold { goal: Goal::Totals, ..*fold })?;

        let load = |(operand, &element)| {
            Step::new(Op::Load(Part { operand, element, index: 0 }), element, [])
        };
        let steps = types.iter().enumerate().map(load).collect();
        let program = &Program { steps, results: (0..types.len()).collect() };
        next(Pass { program, scalars: &[], operands, stores: stores(0), space, ..*self }, extended)
    }
}
