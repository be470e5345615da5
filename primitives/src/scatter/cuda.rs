//! Scattering and counting on a GPU.
//!
//! Whatever does not depend on the order of the points takes atomic operations. For a sum of floats the
//! points are sorted by their rows, and then added in an order that the data alone decide.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, F32, F64, I64, U32, U64};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, cuda_enum, cuda_struct, source};
use warpmath_runtime::{Loop, Loops, RawArray, RawView, RawViewMut};

use super::tuning::{COUNTING_BLOCKS, ITEMS, MAX_SHARED_COUNTS, MIN_SLAB_LEN, RUN_LEN, SLABS};
use super::{Accumulation, Locator, Scatter};
use crate::call::Nesting;
use crate::indices::INDICES;
use crate::sort;

cuda_enum!(Scatter { Add, Min, Max });
cuda_enum!(Step { Count, CountInShared, Combine, ListRows, AddValues, AddPartials });

/// What a launch does. `scatter.cu` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Count,
    CountInShared,
    Combine,
    ListRows,
    AddValues,
    AddPartials,
}

/// The arguments that `locate.cuh` describes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    places: u64,
    values: u64,
    out: u64,
    edges: u64,
    low: f64,
    scale: f64,
    margin: f64,
    wraps: u64,
    first: usize,
    count: usize,
    width: usize,
    blocks: usize,
    keys: u64,
    terms: u64,
    next_keys: u64,
    next_terms: u64,
    rows: Loop<1>,
    points: Loops<2>,
    row: Loops<2>,
}
cuda_struct!(Arguments {
    places,
    values,
    out,
    edges,
    low,
    scale,
    margin,
    wraps,
    first,
    count,
    width,
    blocks,
    keys,
    terms,
    next_keys,
    next_terms,
    rows,
    points,
    row
});

/// The launches of one accumulation.
struct Launcher<'a> {
    stream: &'a Stream,
    task: &'a Accumulation<'a>,
    kernel: ScatterKernel,
    arguments: Arguments,
    inputs: Vec<RawView<'a>>,
}

pub(super) fn accumulate(
    stream: &Stream,
    task @ &Accumulation { how, places, values, out, rows, .. }: &Accumulation,
) -> Result<()> {
    let (count, width) = (task.points.count(), task.row.count());
    let kernel = ScatterKernel {
        step: Step::Combine,
        how,
        types: [places.element(), values.unwrap_or(out.view()).element(), out.element()],
        key: if u32::try_from(rows.len).is_ok() { U32 } else { U64 },
        nesting: Nesting::counting(&task.points, count * width),
        row_depth: task.row.depth(),
        counts: 0,
    };
    let mut arguments = Arguments {
        places: places.address(),
        values: values.map_or(0, RawView::address),
        out: out.address(),
        wraps: matches!(task.locator, Locator::Indices).into(),
        count,
        width,
        rows,
        points: task.points.loops(),
        row: task.row.loops(),
        ..Zeroable::zeroed()
    };
    let mut inputs = Vec::from_iter([Some(places), values].into_iter().flatten().copied());
    if let Locator::Bins(edges) = task.locator {
        inputs.push(edges.table.view());
        arguments = Arguments {
            edges: edges.table.view().address(),
            low: edges.low,
            scale: edges.scale,
            margin: edges.margin,
            ..arguments
        };
    }
    let mut launcher = Launcher { stream, task, kernel, arguments, inputs };
    match values {
        None if rows.len <= MAX_SHARED_COUNTS => {
            launcher.launch(Step::CountInShared, count.div_ceil(ITEMS), &[])
        }
        None => launcher.launch(Step::Count, count.div_ceil(ITEMS), &[]),
        Some(_) if how == Scatter::Add && matches!(out.element(), F32 | F64) => {
            let slab = count.div_ceil(SLABS).max(MIN_SLAB_LEN);
            (0..count)
                .step_by(slab)
                .try_for_each(|first| launcher.add_in_order(first, slab.min(count - first)))
        }
        Some(_) => launcher.launch(Step::Combine, count * width, &[]),
    }
}

impl Launcher<'_> {
    /// Launches a `step` on so many `threads`. The arguments must have been set for it, with their `workspace`.
    fn launch(&self, step: Step, threads: usize, workspace: &[RawViewMut]) -> Result<()> {
        let mut kernel = ScatterKernel { step, ..self.kernel };
        let mut blocks = threads.div_ceil(kernel.threads());
        if step == Step::CountInShared {
            // A block's counts have 32 bits.
            let busy = COUNTING_BLOCKS * self.stream.properties().multiprocessors;
            (kernel.counts, blocks) = (
                self.task.rows.len.next_multiple_of(4 << 10),
                blocks.min(busy.max(self.arguments.count >> 30)),
            );
        }
        let (inputs, outputs) =
            (Vec::from_iter(&self.inputs), Vec::from_iter(workspace.iter().chain([self.task.out])));
        // SAFETY: the loops were made from the views, the kernel checks each row, and `add_in_order` sizes the
        // workspace for its steps.
        unsafe {
            self.stream.launch(
                &kernel,
                blocks,
                &Arguments { blocks, ..self.arguments },
                &inputs,
                &outputs,
            )
        }
    }

    /// Adds the values of `count` points from `first` on.
    fn add_in_order(&mut self, first: usize, mut count: usize) -> Result<()> {
        let (&Accumulation { call, out, rows, .. }, key, width) =
            (self.task, self.kernel.key, self.arguments.width);
        let (mut listed, mut step) = (call.workspace(key, &[count])?, Step::AddValues);
        (self.arguments.first, self.arguments.count, self.arguments.next_keys) =
            (first, count, listed.view().address());
        self.launch(Step::ListRows, count.div_ceil(ITEMS), &[listed.view_mut()])?;
        let (mut keys, mut terms) =
            (call.workspace(key, &[count])?, call.workspace(I64, &[count])?);
        sort::with_positions(
            call,
            &listed.view(),
            rows.len.ilog2() + 1,
            [&keys.view_mut(), &terms.view_mut()],
        )?;
        while count > 0 {
            let runs = count.div_ceil(RUN_LEN);
            let left = if runs > 1 { 2 * runs } else { 0 };
            let (mut next_keys, mut next_terms) =
                (call.workspace(key, &[left])?, call.workspace(out.element(), &[left, width])?);
            let own =
                [&mut keys, &mut terms, &mut next_keys, &mut next_terms].map(RawArray::view_mut);
            let to = &mut self.arguments;
            ([to.keys, to.terms, to.next_keys, to.next_terms], to.count) =
                (own.each_ref().map(RawViewMut::address), count);
            self.launch(step, runs * width, &own)?;
            (keys, terms, count, step) = (next_keys, next_terms, left, Step::AddPartials);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ScatterKernel {
    step: Step,
    how: Scatter,
    /// The types of the places, of the values and of the output.
    types: [ElementType; 3],
    /// The type of the number of a row.
    key: ElementType,
    nesting: Nesting,
    row_depth: usize,
    /// The counts that it has room for in shared memory.
    counts: usize,
}

impl Kernel for ScatterKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[INDICES, source!("locate.cuh"), source!("scatter.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        format!("scatter_{:?}", self.step).to_lowercase()
    }

    fn parameters(&self) -> Parameters {
        let [place, value, out] = self.types;
        (self.nesting.parameters().enumeration::<Step>().enumeration::<Scatter>())
            .int("STEP", self.step as usize)
            .int("HOW", self.how as usize)
            .element("Place", place)
            .element("Value", value)
            .element("Out", out)
            .element("Word", if out.size() == 4 { U32 } else { U64 })
            .element("Key", self.key)
            .int("ROW_DEPTH", self.row_depth)
            .int("ITEMS", ITEMS)
            .int("RUN_LEN", RUN_LEN)
            .layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        if self.step == Step::CountInShared { 512 } else { 256 }
    }

    fn shared_bytes(&self) -> usize {
        self.counts * size_of::<u32>()
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    use Step::*;
    let steps = [
        (Count, Scatter::Add, [U64, I64, I64]),
        (CountInShared, Scatter::Add, [F32, I64, I64]),
        (Combine, Scatter::Add, [I64, U32, U32]),
        (Combine, Scatter::Max, [I64, F64, F64]),
        (ListRows, Scatter::Add, [F64, F32, F64]),
        (AddValues, Scatter::Add, [F64, F32, F64]),
        (AddPartials, Scatter::Add, [F64, F32, F64]),
    ];
    steps.into_iter().try_for_each(|(step, how, types)| {
        let kernel = ScatterKernel {
            step,
            how,
            types,
            key: U32,
            nesting: Nesting::EXAMPLE,
            row_depth: 2,
            counts: 256,
        };
        warpmath_runtime::cuda::compile_for_every_architecture(&kernel)
    })
}
