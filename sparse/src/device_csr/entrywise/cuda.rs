//! Transposition, addition, scaling and stacking on a GPU. A thread has one entry, so no row is too long.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Complex64, Result};
use warpmath_runtime::ElementType::{self, U32, U64};
use warpmath_runtime::cuda::{
    Kernel, Parameters, SCALAR, Source, Stream, cuda_enum, cuda_struct, source,
};
use warpmath_runtime::{Purpose, RawArray, RawView, RawViewMut};

use crate::common::cuda::WIDE;
use crate::device_csr::product::symbolic::Pass;
use crate::device_csr::raw::{ROWS, RawCsr, RowAddresses, Rows, vector, zeroed};
use crate::device_csr::scan::exclusive_scan;

/// Atomic counters put the entries into their new rows in any order, and those are then sorted.
pub(super) fn transpose(
    routine: &str,
    stream: &Stream,
    a: &RawCsr,
    conjugates: bool,
) -> Result<RawCsr> {
    let (backend, [height, width], entries) = (a.backend(), a.shape(), a.nnz());
    let job = Job { stream, operands: [a, a], factors: [Complex64::ONE; 2] };
    let mut starts = zeroed(routine, backend, U64, width + 1)?;
    // SAFETY: each step gets the arrays that it names, with the sizes of the transpose.
    unsafe {
        job.run(Step::CountColumns, entries, [Some(&mut starts), None, None, None])?;
        exclusive_scan(routine, backend, &mut starts)?;
        let mut next = RawArray::copy_of(routine, backend, &starts.view(), Purpose::Output)?;
        let mut unsorted = vector(routine, backend, U32, entries)?;
        job.run(Step::ScatterRows, entries, [Some(&mut next), None, Some(&mut unsorted), None])?;
        backend.copy(routine, &starts.view(), &mut next.view_mut())?;
        let rows = &Rows { range: 0..width, starts: &next, columns: &unsorted };
        let pass = Pass { routine, stream, a: rows, b: None, width: height };
        let pattern = Arc::new(pass.collect([width, height], starts, entries)?);
        drop((next, unsorted));

        let mut result = RawCsr::with_pattern(routine, &a.device, pattern, a.values.element())?;
        let step = if conjugates { Step::PlaceConjugates } else { Step::PlaceValues };
        let values = Some(&mut result.values);
        job.run_with(step, entries, &result.pattern.rows(), [None, None, None, values])?;
        Ok(result)
    }
}

/// An entry's place in the sum is the number of entries of `a` before it, and of those that only
/// `b` has.
///
/// # Safety
/// Both matrices must be on the stream's GPU, with one shape and type.
pub(super) unsafe fn add(
    routine: &str,
    stream: &Stream,
    operands @ [a, b]: [&RawCsr; 2],
    factors: [Complex64; 2],
) -> Result<RawCsr> {
    let (backend, job, height) = (a.backend(), Job { stream, operands, factors }, a.shape()[0]);
    let mut counts = zeroed(routine, backend, U64, b.nnz() + 1)?;
    // SAFETY: each step gets the arrays that it names, with the sizes of the sum.
    unsafe {
        job.run(Step::MarkNew, b.nnz(), [Some(&mut counts), None, None, None])?;
        let entries = a.nnz() + exclusive_scan(routine, backend, &mut counts)?;
        let mut starts = vector(routine, backend, U64, height + 1)?;
        let mut columns = vector(routine, backend, U32, entries)?;
        let mut values = vector(routine, backend, a.values.element(), entries)?;
        let arrays = [&mut counts, &mut starts, &mut columns, &mut values].map(Some);
        job.run(Step::Merge, a.nnz().max(b.nnz()).max(height + 1), arrays)?;
        Ok(a.result(a.shape(), [starts, columns, values]))
    }
}

pub(super) fn scale(stream: &Stream, values: &mut RawArray, alpha: Complex64) -> Result<()> {
    let (count, values) = (values.shape()[0], &values.view_mut());
    let kernel = EntrywiseKernel { step: Step::Scale, scalar: values.element() };
    let arguments = Arguments { alpha, values: values.address(), count, ..Arguments::zeroed() };
    // SAFETY: this step touches only `count` values.
    unsafe { stream.launch(&kernel, count.div_ceil(kernel.threads()), &arguments, &[], &[values]) }
}

/// Writes the starts of `part`, whose first row and first entry in a stack are given.
///
/// # Safety
/// Both must be on the stream's GPU, and `starts` must have room.
pub(super) unsafe fn move_starts(
    stream: &Stream,
    part: &RawCsr,
    [row, first_entry]: [usize; 2],
    starts: &mut RawArray,
) -> Result<()> {
    let (own, to, count) = (part.pattern.rows(), &starts.view_mut(), part.shape()[0] + 1);
    let kernel = EntrywiseKernel { step: Step::MoveStarts, scalar: part.values.element() };
    let starts = to.address() + (row * size_of::<u64>()) as u64;
    let arguments =
        Arguments { a: own.addresses(), starts, first_entry, count, ..Arguments::zeroed() };
    // SAFETY: this step moves `count` starts.
    unsafe {
        stream.launch(
            &kernel,
            count.div_ceil(kernel.threads()),
            &arguments,
            &[&own.starts.view()],
            &[to],
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    CountColumns,
    ScatterRows,
    PlaceValues,
    PlaceConjugates,
    MarkNew,
    Merge,
    Scale,
    MoveStarts,
}

cuda_enum!(Step {
    CountColumns,
    ScatterRows,
    PlaceValues,
    PlaceConjugates,
    MarkNew,
    Merge,
    Scale,
    MoveStarts
});

struct Job<'a> {
    stream: &'a Stream,
    operands: [&'a RawCsr; 2],
    factors: [Complex64; 2],
}

/// The counts, starts, columns and values that a step writes.
type Outputs<'a> = [Option<&'a mut RawArray>; 4];

impl Job<'_> {
    /// # Safety
    /// The `outputs` must be those that the step writes for `count` threads.
    unsafe fn run(&self, step: Step, count: usize, outputs: Outputs) -> Result<()> {
        // SAFETY: the caller vouches for the outputs.
        unsafe { self.run_with(step, count, &self.operands[1].pattern.rows(), outputs) }
    }

    /// # Safety
    /// As for [`run`](Self::run), with `second` in place of the second operand's pattern.
    unsafe fn run_with(
        &self,
        step: Step,
        count: usize,
        second: &Rows,
        outputs: Outputs,
    ) -> Result<()> {
        let (&Self { stream, operands: [a, b], factors: [alpha, beta] }, first) =
            (self, self.operands[0].pattern.rows());
        let outputs = outputs.map(|array| array.map(RawArray::view_mut));
        let [counts, starts, columns, values] =
            outputs.each_ref().map(|array| array.as_ref().map_or(0, RawViewMut::address));
        let arguments = Arguments {
            alpha,
            beta,
            a: first.addresses(),
            b: second.addresses(),
            a_values: a.values.view().address(),
            b_values: b.values.view().address(),
            counts,
            starts,
            columns,
            values,
            first_entry: 0,
            rows: a.shape()[0],
            count,
        };
        let inputs =
            [first.starts, first.columns, second.starts, second.columns, &a.values, &b.values];
        let inputs: [RawView; _] = inputs.map(RawArray::view);
        let (kernel, outputs) =
            (EntrywiseKernel { step, scalar: a.values.element() }, outputs.iter().flatten());
        let blocks = count.div_ceil(kernel.threads());
        // SAFETY: the caller vouches for the outputs.
        unsafe {
            stream.launch(&kernel, blocks, &arguments, &inputs.each_ref(), &Vec::from_iter(outputs))
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    alpha: Complex64,
    beta: Complex64,
    a: RowAddresses,
    b: RowAddresses,
    a_values: u64,
    b_values: u64,
    counts: u64,
    starts: u64,
    columns: u64,
    values: u64,
    first_entry: usize,
    rows: usize,
    count: usize,
}

cuda_struct!(Arguments {
    alpha,
    beta,
    a,
    b,
    a_values,
    b_values,
    counts,
    starts,
    columns,
    values,
    first_entry,
    rows,
    count
});

#[derive(Clone, PartialEq, Eq, Hash)]
struct EntrywiseKernel {
    step: Step,
    scalar: ElementType,
}

impl Kernel for EntrywiseKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[SCALAR, WIDE, ROWS, source!("entrywise.cu")];

    fn name(&self) -> String {
        format!("sparse_{:?}_{}", self.step, self.scalar.short_name()).to_lowercase()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .scalar(self.scalar)
            .enumeration::<Step>()
            .int("STEP", self.step as usize)
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    // Every step compiles the text of all of them.
    crate::common::cuda::SAMPLE_SCALARS.into_iter().try_for_each(|scalar| {
        let kernel = EntrywiseKernel { step: Step::Merge, scalar };
        warpmath_runtime::cuda::compile_for_every_architecture(&kernel)
    })
}
