//! The kernels of several phases as the CUDA runtime sees them. [`Fusion`] describes their plan.

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, TASK_GRAPH, cuda_struct, source};

use super::kernel::{Access, Arguments, HashedSpec};
use crate::plan::cuda::{Fusion, Medium, Ring};

/// The run-time arguments, which `phases.cuh` describes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FusedArguments {
    pub signals: usize,
    pub input: u64,
    pub signal_bytes: usize,
    pub lookahead: usize,
    pub counters: u64,
    pub first: Arguments,
    pub middle: Arguments,
    pub last: Arguments,
}

cuda_struct!(FusedArguments {
    signals,
    input,
    signal_bytes,
    lookahead,
    counters,
    first,
    middle,
    last
});

/// `cluster.cu`, or `ring.cu` if `RING`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct FusedKernel<const RING: bool> {
    pub phases: Vec<(HashedSpec, Access)>,
    pub fusion: Fusion,
}

impl<const RING: bool> FusedKernel<RING> {
    /// The blocks that each phase has in a group of a ring.
    fn blocks_in_group(&self, ring: Ring) -> impl Iterator<Item = usize> {
        (self.phases.iter())
            .map(move |(spec, _)| (ring.group * spec.signal_lines).div_ceil(spec.block.items))
    }

    /// The grid for so many `signals`.
    pub fn blocks(&self, signals: usize) -> usize {
        match self.fusion.medium {
            Medium::Cluster(blocks) => signals * blocks,
            Medium::Ring(ring) => {
                let rounds = signals.div_ceil(ring.group) + (self.phases.len() - 1) * ring.lag;
                rounds * self.blocks_in_group(ring).sum::<usize>()
            }
        }
    }
}

impl<const RING: bool> Kernel for FusedKernel<RING> {
    type Arguments = FusedArguments;
    const SOURCES: &[Source] = match RING {
        true => &[TASK_GRAPH, source!("kernels/phases.cuh"), source!("kernels/ring.cu")],
        false => &[source!("kernels/phases.cuh"), source!("kernels/cluster.cu")],
    };
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        format!("{}_in_{}", self.phases[0].0.name(), if RING { "ring" } else { "cluster" })
    }

    fn parameters(&self) -> Parameters {
        let (count, first) = (self.phases.len(), &self.phases[0].0);
        let names = if count > 2 { &["first", "middle", "last"][..] } else { &["first", "last"] };
        let index_bits = self.phases.iter().map(|(_, access)| access.index_bits).fold(0, u32::max);
        let mut parameters = Parameters::new().layout::<FusedArguments>("Arguments");
        for (name, (spec, access)) in names.iter().zip(&self.phases) {
            let own = spec.parameters(*access).int("THREADS", self.threads()).flag("IN_RING", RING);
            parameters = parameters.namespace(name, own, spec.sources());
        }
        let parameters = parameters.int("PHASES", count).index(index_bits);
        let Medium::Ring(ring) = self.fusion.medium else { return parameters };
        let work_points = first.four_step.as_ref().map_or(0, |own| own.kept.iter().product());
        parameters
            .int("GROUP", ring.group)
            .int("LAG", ring.lag)
            .int("SLOTS", ring.slots)
            .ints("BLOCKS", &Vec::from_iter(self.blocks_in_group(ring)))
            .int("WORK_POINTS", work_points * first.signal_items)
    }

    fn threads(&self) -> usize {
        self.phases[0].0.block.threads
    }

    fn cluster(&self) -> usize {
        if let Medium::Cluster(blocks) = self.fusion.medium { blocks } else { 1 }
    }

    fn min_blocks(&self) -> usize {
        self.phases[0].0.block.min_blocks
    }

    fn shared_bytes(&self) -> usize {
        self.phases[0].0.block.shared_bytes
    }
}
