//! Banded systems on a GPU: one kernel, in which a team of threads does all the work of a task.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, WARP, cuda_enum, cuda_struct, source,
};
use warpmath_runtime::{Backend, ElementType, Loops, Purpose, RawArray, RawView};

use super::systems::{B, BAND, Goal, OPERANDS, PIVOTS, STATUS, Status, Systems, X};
use super::tuning::{MAX_SERIAL_ENTRIES, MAX_TEAM, MAX_WORKSPACE_BYTES, PROBES, SINGULAR_ERRORS};
use crate::scalar::epsilon;

/// `banded.cu` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    origins: [u64; OPERANDS],
    strides: [[isize; 2]; OPERANDS],
    corner: isize,
    is_conjugate: u64,
    n: usize,
    lower: usize,
    upper: usize,
    factor_upper: usize,
    columns: usize,
    tasks: usize,
    first: usize,
    count: usize,
    workspace: u64,
    batch: Loops<OPERANDS>,
}

cuda_struct!(Arguments {
    origins,
    strides,
    corner,
    is_conjugate,
    n,
    lower,
    upper,
    factor_upper,
    columns,
    tasks,
    first,
    count,
    workspace,
    batch
});
cuda_enum!(Goal { Solve, Factorize, Substitute });
cuda_enum!(Status { Solved, Singular, NotDefinite });

pub(super) fn run(stream: &Stream, systems: &Systems) -> Result<()> {
    let &Systems {
        routine,
        goal,
        is_definite,
        n,
        bands: [lower, upper],
        columns,
        tasks,
        strides,
        corner,
        ..
    } = systems;
    let (element, all) = (systems.element(), systems.batch.count() * tasks);
    let entries = if goal == Goal::Substitute { systems.height() } else { lower * (lower + upper) };
    let fills_gpu = all >= WARP * stream.properties().multiprocessors;
    let team = match entries <= MAX_SERIAL_ENTRIES[usize::from(fills_gpu)] {
        true => 1,
        false => (entries / 4).clamp(WARP, MAX_TEAM).next_power_of_two(),
    };
    let kernel = Banded { element, goal, is_definite, depth: systems.batch.depth(), team };
    let size = n.saturating_mul(systems.height() + 4);
    let slab = (MAX_WORKSPACE_BYTES / element.size() / size.max(1)).clamp(1, all);
    let mut workspace =
        RawArray::new(routine, Backend::Cuda(stream), element, &[slab, size], Purpose::Workspace)?;
    let workspace = &workspace.view_mut();
    let outputs = [systems.outputs, &[workspace]].concat();
    let is_input =
        |view: &&RawView| !systems.outputs.iter().any(|output| std::ptr::eq(output.view(), *view));
    let inputs = Vec::from_iter(systems.views.into_iter().filter(is_input));
    (0..all).step_by(slab).try_for_each(|first| {
        let arguments = Arguments {
            origins: systems.views.map(RawView::address),
            strides,
            corner,
            is_conjugate: systems.is_conjugate.into(),
            n,
            lower,
            upper,
            factor_upper: systems.factor_upper(),
            columns,
            tasks,
            first,
            count: slab.min(all - first),
            workspace: workspace.address(),
            batch: systems.batch.loops(),
        };
        let blocks = arguments.count.div_ceil(kernel.threads() / team);
        // SAFETY: the kernel touches only the operands of its tasks, and their workspace.
        unsafe { stream.launch(&kernel, blocks, &arguments, &inputs, &outputs) }
    })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Banded {
    element: ElementType,
    goal: Goal,
    is_definite: bool,
    depth: usize,
    team: usize,
}

impl Kernel for Banded {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        REDUCE,
        source!("../scalar.cuh"),
        source!("../team.cuh"),
        source!("band.cuh"),
        source!("banded.cu"),
    ];

    fn name(&self) -> String {
        let (kind, routine) =
            (if self.is_definite { "pb" } else { "gb" }, ["sv", "trf", "trs"][self.goal as usize]);
        format!("{kind}{routine}_{}_{}", self.element.short_name(), self.team)
    }

    fn parameters(&self) -> Parameters {
        let operands = [("X", X), ("BAND", BAND), ("B", B), ("PIVOTS", PIVOTS), ("STATUS", STATUS)];
        (operands.into_iter().fold(Parameters::new(), |all, (name, number)| all.int(name, number)))
            .int("OPERANDS", OPERANDS)
            .int("DEPTH", self.depth)
            .int("TEAM", self.team)
            .int("PROBES", PROBES)
            .flag("IS_DEFINITE", self.is_definite)
            .index(64)
            .scalar(self.element)
            .floats("LIMITS", &[epsilon(self.element), SINGULAR_ERRORS])
            .enumeration::<Goal>()
            .enumeration::<Status>()
            .int("GOAL", self.goal as usize)
            .layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        self.team.max(WARP)
    }

    fn shared_bytes(&self) -> usize {
        2 * size_of::<[f64; 2]>() * self.team.div_ceil(WARP)
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::ElementType::{ComplexF32, ComplexF64, F64};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        [
            (F64, Goal::Solve, 1),
            (ComplexF32, Goal::Factorize, 32),
            (ComplexF64, Goal::Substitute, 128),
        ]
        .into_iter()
        .try_for_each(|(element, goal, team)| {
            [false, true].into_iter().try_for_each(|is_definite| {
                compile_for_every_architecture(&Banded {
                    element,
                    goal,
                    is_definite,
                    depth: 2,
                    team,
                })
            })
        })
    }
}
