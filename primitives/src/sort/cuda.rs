//! Sorting on a GPU: short lines by a bitonic sort in one launch, and long ones by a radix sort.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, Source, Stream, TASK_GRAPH, WARP, compiling_in_parallel, cuda_enum,
    cuda_struct, source,
};
use warpmath_runtime::{ElementType, Loop, Loops};

use super::tuning::{
    BITONIC_ITEMS, BITONIC_TILES, COUNTED_TILES, MAX_SLAB_ENTRIES, RADIX_THREADS, radix_items,
};
use super::{Goal, KEYS, MOVED, OUT, Sorting, VALUES};
use crate::call::Nesting;
use crate::order::{ORDER, Order};

cuda_enum!(Goal { Keys, Positions, Pairs, KeysAndPositions });

/// The values of a digit of the radix sort.
const DIGITS: usize = 256;
const LINES: Source = source!("cuda/lines.cuh");

/// The arguments of all three kernels, which `lines.cuh` describes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    origins: [u64; 4],
    line: Loop<4>,
    batch: Loops<4>,
    first: usize,
    lines: usize,
    line_bits: usize,
    pass: usize,
    passes: usize,
    keys: u64,
    positions: u64,
    counters: u64,
}
cuda_struct!(Arguments {
    origins,
    line,
    batch,
    first,
    lines,
    line_bits,
    pass,
    passes,
    keys,
    positions,
    counters
});

pub(super) fn sort(
    stream: &Stream,
    sorting @ Sorting { inputs, outputs, line, batch, .. }: &Sorting,
) -> Result<()> {
    let arguments = Arguments {
        origins: [
            inputs[0].address(),
            outputs[0].address(),
            inputs[1].address(),
            outputs[1].address(),
        ],
        line: *line,
        batch: batch.loops(),
        lines: batch.count(),
        ..Zeroable::zeroed()
    };
    let lines = Lines {
        goal: sorting.goal,
        order: sorting.order,
        value_size: inputs[1].element().size(),
        is_dense: line.strides == [1; 4],
        nesting: Nesting::counting(batch, batch.count().max(line.len)),
    };
    if line.len > BITONIC_TILES[1] {
        return by_radix(stream, sorting, lines, arguments);
    }
    let (padded, inner) = (line.len.next_power_of_two(), batch.inner());
    let is_across =
        inner.len > 1 && inner.strides[KEYS].unsigned_abs() < line.strides[KEYS].unsigned_abs();
    let tile = if is_across { BITONIC_TILES[1] } else { padded.max(BITONIC_TILES[0]) };
    let arguments = &Arguments { line_bits: padded.ilog2() as usize, ..arguments };
    let blocks = batch.count().div_ceil(tile / padded);
    // SAFETY: the kernel touches only the lines of the views.
    unsafe {
        stream.launch(&Bitonic { lines, tile, is_across }, blocks, arguments, inputs, outputs)
    }
}

fn by_radix(
    stream: &Stream,
    sorting: &Sorting,
    lines: Lines,
    mut arguments: Arguments,
) -> Result<()> {
    let (Sorting { call, inputs, outputs, batch, .. }, len) = (sorting, sorting.line.len);
    let position =
        if Parameters::index_bits(len) == 32 { ElementType::U32 } else { ElementType::U64 };
    let (passes, kernel) =
        (sorting.bits.div_ceil(8).max(1) as usize, Radix::<false> { lines, position });
    let (slab, tiles) =
        ((MAX_SLAB_ENTRIES / len).clamp(1, batch.count()), len.div_ceil(kernel.tile()));
    let mut keys = call.workspace(inputs[0].element(), &[slab, len])?;
    let mut positions =
        call.workspace(position, &[if lines.goal == Goal::Keys { 0 } else { 2 }, slab, len])?;
    for first in (0..batch.count()).step_by(slab) {
        let count = slab.min(batch.count() - first);
        let mut counters =
            call.zeros(ElementType::U64, &[passes + count * (passes + tiles) * DIGITS])?;
        let own = [keys.view_mut(), positions.view_mut(), counters.view_mut()];
        (arguments.first, arguments.lines, arguments.passes) = (first, count, passes);
        [arguments.keys, arguments.positions, arguments.counters] =
            own.each_ref().map(|view| view.address());
        let outputs = &Vec::from_iter(own.iter().chain(*outputs));
        // SAFETY: the kernels touch only the slab's lines of the views, and the workspace that was sized for those.
        compiling_in_parallel(|| unsafe {
            let blocks = count * tiles.div_ceil(COUNTED_TILES);
            stream.launch(
                &Radix::<true> { lines, position },
                blocks,
                &arguments,
                inputs,
                outputs,
            )?;
            for pass in 0..passes {
                arguments.pass = pass;
                stream.launch(&kernel, count * tiles, &arguments, inputs, outputs)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// What `lines.cuh` is specialised to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Lines {
    goal: Goal,
    order: Order,
    value_size: usize,
    is_dense: bool,
    nesting: Nesting,
}

impl Lines {
    fn parameters(self) -> Parameters {
        let operands = [("KEY_ARRAY", KEYS), ("OUT", OUT), ("VALUES", VALUES), ("MOVED", MOVED)];
        let parameters = self.order.declare(self.nesting.parameters());
        (operands.into_iter().fold(parameters, |all, (name, number)| all.int(name, number)))
            .enumeration::<Goal>()
            .int("GOAL", self.goal as usize)
            .int("VALUE_SIZE", self.value_size)
            .flag("IS_DENSE", self.is_dense)
            .layout::<Arguments>("Arguments")
    }

    /// The size of a key and of any position of so many bytes.
    fn entry_bytes(self, position_bytes: usize) -> usize {
        self.order.size.max(4) + if self.goal == Goal::Keys { 0 } else { position_bytes }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Bitonic {
    lines: Lines,
    tile: usize,
    /// True if the lines lie side by side.
    is_across: bool,
}

impl Kernel for Bitonic {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[ORDER, LINES, source!("cuda/bitonic.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        "bitonic_sort".into()
    }

    fn parameters(&self) -> Parameters {
        self.lines.parameters().int("ITEMS", BITONIC_ITEMS).flag("IS_ACROSS", self.is_across)
    }

    fn threads(&self) -> usize {
        self.tile / BITONIC_ITEMS
    }

    fn shared_bytes(&self) -> usize {
        (self.tile + self.tile / WARP) * self.lines.entry_bytes(size_of::<u32>())
    }
}

/// A pass of the radix sort, or the kernel that first `COUNTS` the digits of all passes.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Radix<const COUNTS: bool> {
    lines: Lines,
    position: ElementType,
}

impl<const COUNTS: bool> Radix<COUNTS> {
    fn items(&self) -> usize {
        radix_items(self.lines.entry_bytes(self.position.size()))
    }

    fn tile(&self) -> usize {
        self.threads() * self.items()
    }
}

impl<const COUNTS: bool> Kernel for Radix<COUNTS> {
    type Arguments = Arguments;
    const SOURCES: &[Source] = match COUNTS {
        true => &[ORDER, LINES, source!("cuda/digits.cuh"), source!("cuda/count.cu")],
        false => &[
            REDUCE,
            TASK_GRAPH,
            source!("../look_back.cuh"),
            ORDER,
            LINES,
            source!("cuda/digits.cuh"),
            source!("cuda/radix.cu"),
        ],
    };
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        if COUNTS { "count_digits" } else { "radix_sort" }.into()
    }

    fn parameters(&self) -> Parameters {
        (self.lines.parameters().element("Position", self.position))
            .int("DIGITS", DIGITS)
            .int("ITEMS", self.items())
            .int("COUNTED_TILES", COUNTED_TILES)
    }

    fn threads(&self) -> usize {
        RADIX_THREADS
    }

    fn min_blocks(&self) -> usize {
        2
    }

    fn shared_bytes(&self) -> usize {
        let (warps, size) = (self.threads() / WARP, self.lines.order.size);
        match COUNTS {
            true => size * DIGITS * size_of::<u32>(),
            false => {
                let widest = if self.lines.goal == Goal::Keys {
                    size
                } else {
                    size.max(self.position.size())
                };
                (DIGITS + warps) * size_of::<u64>()
                    + warps * DIGITS * size_of::<u32>()
                    + self.tile() * widest
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::cuda::compile_for_every_architecture as compile;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for (goal, element) in [(Goal::Keys, ElementType::F64), (Goal::Pairs, ElementType::I8)] {
            let (order, nesting) = (Order::of(element), Nesting::EXAMPLE);
            let (lines, position) =
                (Lines { goal, order, value_size: 16, is_dense: false, nesting }, ElementType::U32);
            compile(&Bitonic { lines, tile: BITONIC_TILES[1], is_across: true })?;
            compile(&Radix::<true> { lines, position })?;
            compile(&Radix::<false> { lines, position })?;
        }
        Ok(())
    }
}
