//! Reductions and scans of any length, from passes that each take one chunk of a line at a time.
//!
//! The totals of the chunks are again lines, and far shorter ones. A reduction goes on with them.
//! A scan scans them, and then starts each chunk from the one before.
//!
//! A scan of floats moves as a plain loop does: never against the sign of a value, and not at all
//! for a zero. Within a chunk, each part is summed from zero and then added to the last sum before
//! it, as in Sklansky's scan. That makes a chunk's sums `start + own`, of which the last can round
//! differently from the next chunk's start. So they are pinned to that start: a sum is at most it
//! where `own` is at most the chunk's total, and at least it where `own` is at least that total.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::{Backend, Purpose, RawArray, RawViewMut};

use super::{Check, Memory, Monoid, Operand, Pass, Store};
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
    /// As [`Check::program`]. Its flag is the last operand.
    pub check: Option<&'a Program>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    /// Stores the total of each chunk, by pairwise summation.
    Totals,
    /// Stores the total of each chunk, with the very bits that a scan from zero ends with.
    LastPrefixes,
    /// Stores the total up to each point. Each range has an operand for each word, or none.
    Prefixes {
        /// The total up to the end of each chunk.
        carries: Range<usize>,
        /// The last prefix of each chunk alone, if the sums are pinned.
        pins: Range<usize>,
    },
}

impl Pass<'_> {
    pub fn reduce(&self, monoid: &Monoid, check: Option<Check>) -> Result<()> {
        let fold = self.fold(monoid, Goal::Totals);
        if fold.chunks == 1 {
            return self.launch(fold, check);
        }
        self.with_totals(fold, 1, |totals, _| {
            let mut totals = Pass { stores: Vec::new(), ..totals };
            for &store in &self.stores {
                totals.stores.push(Store { operand: totals.operands.len(), ..store });
                totals.operands.push(self.operands[store.operand]);
            }
            totals.reduce(monoid, check)
        })
    }

    pub fn scan(&self, monoid: &Monoid, check: Option<Check>) -> Result<()> {
        let fold = self.fold(monoid, Goal::Prefixes { carries: 0..0, pins: 0..0 });
        if fold.chunks == 1 {
            return if self.space.len() == 0 { Ok(()) } else { self.launch(fold, check) };
        }
        let (goal, sets) =
            if monoid.rounds() { (Goal::LastPrefixes, 2) } else { (Goal::Totals, 1) };
        self.with_totals(Fold { goal, ..fold }, sets, |totals, extended| {
            totals.scan(monoid, None)?;
            let end = extended.operands.len();
            let carries = end - totals.stores.len()..end;
            let goal = Goal::Prefixes { pins: self.operands.len()..carries.start, carries };
            extended.launch(Fold { goal, ..fold }, check)
        })
    }

    fn fold<'m>(&self, monoid: &'m Monoid, goal: Goal) -> Fold<'m> {
        let cut = match self.backend {
            Backend::Cpu(_) => cpu::cut(&self.space),
            Backend::Cuda(_) => cuda::cut(self),
        };
        Fold { monoid, cut, chunks: self.space.len().div_ceil(cut.chunk).max(1), goal, check: None }
    }

    fn launch(&self, fold: Fold, check: Option<Check>) -> Result<()> {
        if let Some(Check { program, flag }) = check {
            let mut flagged = self.clone();
            flagged.operands.push(Operand::new(Memory::Output(flag), []));
            return flagged.launch(Fold { check: Some(program), ..fold }, None);
        }
        match self.backend {
            _ if self.space.lines() == 0 => Ok(()),
            Backend::Cpu(pool) => cpu::fold(pool, self, &fold),
            Backend::Cuda(stream) => cuda::fold(stream, self, &fold),
        }
    }

    /// Makes `sets` of arrays, with one for each word, and lets `fold` store the total of each chunk
    /// in the first. `next` gets the pass that reads the first set and writes the last, and this
    /// pass with all as further operands.
    fn with_totals(
        &self,
        fold: Fold,
        sets: usize,
        next: impl FnOnce(Pass, Pass) -> Result<()>,
    ) -> Result<()> {
        let space = self.space.with_len(fold.chunks);
        let types = Vec::from_iter(self.program.result_types());
        let shape = [space.lines(), fold.chunks];
        let array = |&ty| RawArray::new(self.routine, self.backend, ty, &shape, Purpose::Workspace);
        let mut arrays = types.repeat(sets).iter().map(array).collect::<Result<Vec<_>>>()?;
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
        into_totals.launch(fold, None)?;

        let load = |(operand, &element)| {
            Step::new(Op::Load(Part { operand, element, index: 0 }), element, [])
        };
        let steps = types.iter().enumerate().map(load).collect();
        let program = &Program { steps, results: (0..types.len()).collect() };
        let stores = stores(operands.len() - types.len());
        next(Pass { program, scalars: &[], operands, stores, space, ..*self }, extended)
    }
}
