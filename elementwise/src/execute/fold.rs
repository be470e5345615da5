//! Reductions and scans of any length, from launches that cut each line into chunks.
//!
//! The totals of the chunks are again lines, and far shorter ones. A reduction recurses on them. A
//! scan is the reduce-then-scan algorithm: it scans the totals, and then starts each chunk from the
//! sum of the chunks before it.
//!
//! A scan of floats is monotonic as a plain loop is: it never moves against the sign of a value,
//! and not at all for a zero. Within a chunk, each part is summed from zero and then added to the
//! last sum before it, as in Sklansky's scan. That makes a chunk's sums `start + own`, of which the
//! last can round differently from the next chunk's start. So they are clamped to that start: a sum
//! is at most it where `own` is at most the chunk's total, and at least it where `own` is at least
//! that total.

use warpmath_device::Result;
use warpmath_runtime::cuda::compiling_in_parallel;
use warpmath_runtime::{Backend, Purpose, RawArray, RawViewMut};

use crate::plan::{Fold, FoldOutput, Memory, Monoid, Operand, OverflowCheck, Pass, Store};
use crate::program::{ElementPart, Op, Program, Step};
use crate::{cpu, cuda};

/// Stores the total of each line.
///
/// # Safety
/// `monoid` and `check` must have been made for the program of `pass`, and no two lines may share
/// an element of an output.
pub(super) unsafe fn reduce(
    pass: &Pass,
    monoid: &'static Monoid,
    check: Option<OverflowCheck>,
) -> Result<()> {
    let fold = plan_fold(pass, monoid, FoldOutput::Totals);
    if fold.chunks == 1 {
        // SAFETY: each line is one chunk, so each total has an output element of its own.
        return unsafe { launch(pass, fold, check) };
    }
    if matches!(pass.backend(), Backend::Cuda(_)) && cuda::can_join(pass, &fold) {
        // SAFETY: the one total has the one output element, and the GPU can join the chunks.
        return unsafe { launch(pass, Fold { output: FoldOutput::GrandTotal, ..fold }, check) };
    }
    let reduce_totals = |totals: Pass, _: Pass| {
        let outputs =
            Vec::from_iter(pass.stores().iter().map(|store| pass.operands()[store.operand]));
        let renumbered = |(operand, &store)| Store { operand, ..store };
        let stores = (totals.operands().len()..).zip(pass.stores()).map(renumbered).collect();
        // SAFETY: the totals have the lines and the word types of `pass`, so its outputs, `monoid`
        // and `check` suit them too.
        unsafe { reduce(&totals.extended(&outputs, stores), monoid, check) }
    };
    // SAFETY: `fold` stores totals, and was planned for `pass` with its monoid.
    unsafe { with_chunk_totals(pass, fold, 1, reduce_totals) }
}

/// Stores the total up to each point of each line.
///
/// # Safety
/// `monoid` must be the sum, it and `check` must have been made for the program of `pass`, and no
/// two points may share an element of an output.
pub(super) unsafe fn scan(
    pass: &Pass,
    monoid: &'static Monoid,
    check: Option<OverflowCheck>,
) -> Result<()> {
    let fold = plan_fold(pass, monoid, FoldOutput::Prefixes { carries: 0..0, chunk_totals: 0..0 });
    if pass.space().len() == 0 {
        return Ok(());
    }
    if fold.chunks == 1 {
        // SAFETY: each line is one chunk, which needs no carry.
        return unsafe { launch(pass, fold, check) };
    }
    // Floats keep each chunk's own total beside the carries, for the clamping.
    let (output, sets) =
        if monoid.rounds() { (FoldOutput::LastPrefixes, 2) } else { (FoldOutput::Totals, 1) };
    let scan_chunks = |totals: Pass, extended: Pass| {
        // SAFETY: the totals have the word types of `pass`, and are stored to dense arrays.
        unsafe { scan(&totals, monoid, None) }?;
        let end = extended.operands().len();
        let carries = end - totals.stores().len()..end;
        let output =
            FoldOutput::Prefixes { chunk_totals: pass.operands().len()..carries.start, carries };
        // SAFETY: both ranges are added operands, which hold a word for each chunk of each line.
        unsafe { launch(&extended, Fold { output, ..fold }, check) }
    };
    // SAFETY: this fold stores totals, and was planned for `pass` with its monoid.
    unsafe { with_chunk_totals(pass, Fold { output, ..fold }, sets, scan_chunks) }
}

fn plan_fold<'a>(pass: &Pass, monoid: &'static Monoid, output: FoldOutput) -> Fold<'a> {
    let chunking = match pass.backend() {
        Backend::Cpu(_) => cpu::chunking(pass, monoid),
        Backend::Cuda(_) => cuda::chunking(pass),
    };
    Fold {
        monoid,
        chunking,
        chunks: pass.space().len().div_ceil(chunking.chunk).max(1),
        output,
        check: None,
    }
}

/// # Safety
/// `fold` and `check` must have been planned for `pass`. The operands that `fold` stores totals to
/// or reads carries from must have an element for each chunk of each line, and no two stored
/// results may share an element.
unsafe fn launch(pass: &Pass, fold: Fold, check: Option<OverflowCheck>) -> Result<()> {
    if let Some(OverflowCheck { program, flag }) = check {
        let flag = Operand::new(Memory::Output(flag), []);
        // SAFETY: the flag is one acquired `u32`, at offset 0 from every point.
        return unsafe {
            let flagged = pass.extended(&[flag], pass.stores().into());
            launch(&flagged, Fold { check: Some(program), ..fold }, None)
        };
    }
    // SAFETY: the backends require what this function does, and a flag as the last operand.
    unsafe {
        match pass.backend() {
            _ if pass.space().lines() == 0 => Ok(()),
            Backend::Cpu(pool) => cpu::fold(pool, pass, &fold),
            Backend::Cuda(stream) => cuda::fold(stream, pass, &fold),
        }
    }
}

/// Allocates `sets` of arrays, each set with one array for each word of a state, and lets `fold`
/// store the total of each chunk in the first set.
///
/// Then it calls `next` with two passes: one that reads the first set and writes the last, and
/// `pass` with all the arrays as further operands.
///
/// # Safety
/// `fold` must have been planned for `pass`, and must store totals.
unsafe fn with_chunk_totals(
    pass: &Pass,
    fold: Fold,
    sets: usize,
    next: impl FnOnce(Pass, Pass) -> Result<()>,
) -> Result<()> {
    let (routine, backend) = (pass.routine(), pass.backend());
    let space = pass.space().with_len(fold.chunks);
    let types = Vec::from_iter(pass.program().result_types());
    let shape = [space.lines(), fold.chunks];
    let array = |&ty| RawArray::new(routine, backend, ty, &shape, Purpose::Workspace);
    let mut arrays = types.repeat(sets).iter().map(array).collect::<Result<Vec<_>>>()?;
    let views: Vec<RawViewMut> = arrays.iter_mut().map(RawArray::view_mut).collect();

    // The totals lie in memory as the values did, so the next pass takes them in the same way.
    let strides = Operand::counting(&space.shape, &space.axes_in_memory().concat()).strides;
    let operand = |view| Operand::new(Memory::Output(view), strides.into_iter().enumerate());
    let operands = Vec::from_iter(views.iter().map(operand));
    let stores = |first: usize| {
        let store = |(word, &element)| Store { operand: first + word, element, word };
        types.iter().enumerate().map(store).collect()
    };
    let by_chunk = Vec::from_iter(operands.iter().map(|&(mut operand)| {
        operand.chunk_stride = std::mem::take(&mut operand.strides[space.line_axes[0]]);
        operand
    }));

    let load = |(operand, &element)| {
        Step::new(Op::Load(ElementPart { operand, element, index: 0 }), element, [])
    };
    let steps = types.iter().enumerate().map(load).collect();
    let program = &Program { steps, results: (0..types.len()).collect() };
    compiling_in_parallel(|| {
        // SAFETY: the arrays are new on this backend, have the types of the words, and have one element
        // for each chunk of each line, which is what their dense strides reach.
        let (totals, extended) = unsafe {
            launch(&pass.extended(&by_chunk, stores(pass.operands().len())), fold, None)?;
            let stores = stores(operands.len() - types.len());
            let totals = Pass::new(routine, backend, program, &[], operands, stores, space);
            (totals, pass.extended(&by_chunk, pass.stores().into()))
        };
        next(totals, extended)
    })
}
