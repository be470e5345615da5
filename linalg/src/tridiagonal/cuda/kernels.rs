//! The two kernels as the CUDA runtime sees them: their arguments, and what they are specialised to.

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::cuda::{Kernel, Parameters, SCALAR, Source, cuda_enum, cuda_struct, source};
use warpmath_runtime::{ElementType, Loop, Loops, RawView};

use crate::tridiagonal::systems::{
    B, DIAGONAL, LOWER, OPERANDS, STATUS, Status, Systems, UPPER, X,
};
use crate::tridiagonal::tuning::{
    Limits, MAX_GROWTH, MAX_ROW_SUM, MAX_THREAD_ROWS, MIN_NEIGHBOURS, MIN_THREADS,
    PIVOTING_THREADS, RESIDENT_THREADS, THREAD_BYTES,
};

const ARITHMETIC: Source = source!("../../scalar.cuh");
const SYSTEMS: Source = source!("systems.cuh");

/// `systems.cuh` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SystemsArguments {
    pub origins: [u64; OPERANDS],
    pub rows: Loop<OPERANDS>,
    pub first: usize,
    pub count: usize,
    pub is_periodic: u64,
    pub batch: Loops<OPERANDS>,
}

impl SystemsArguments {
    pub fn of(systems: &Systems) -> Self {
        Self {
            origins: systems.views().map(RawView::address),
            rows: systems.rows,
            first: 0,
            count: systems.batch.count(),
            is_periodic: systems.is_periodic.into(),
            batch: systems.batch.loops(),
        }
    }
}

/// `partition.cu` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PartitionArguments {
    pub systems: SystemsArguments,
    pub chunks: usize,
    pub chunk_rows: usize,
    pub longer_chunks: usize,
    pub reduced: u64,
}

/// `pivoting.cu` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PivotingArguments {
    pub systems: SystemsArguments,
    pub takes_all: u64,
    pub factors: u64,
    pub threads: usize,
}

cuda_struct!(SystemsArguments { origins, rows, first, count, is_periodic, batch });
cuda_struct!(PartitionArguments { systems, chunks, chunk_rows, longer_chunks, reduced });
cuda_struct!(PivotingArguments { systems, takes_all, factors, threads });
cuda_enum!(Status { Solved, Singular, Pending });
cuda_enum!(Stage { Whole, Reduce, Substitute });

/// The parameters of `systems.cuh`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Specialization {
    element: ElementType,
    depth: usize,
}

impl Specialization {
    fn of(systems: &Systems) -> Self {
        Self { element: systems.element(), depth: systems.batch.depth() }
    }

    fn parameters(self) -> Parameters {
        let Limits { range, singular_growth, largest_b, shrink, .. } = Limits::of(self.element);
        let operands = [
            ("X", X),
            ("LOWER", LOWER),
            ("DIAGONAL", DIAGONAL),
            ("UPPER", UPPER),
            ("B", B),
            ("STATUS", STATUS),
        ];
        (operands.into_iter().fold(Parameters::new(), |all, (name, number)| all.int(name, number)))
            .int("OPERANDS", OPERANDS)
            .int("DEPTH", self.depth)
            .scalar(self.element)
            .enumeration::<Status>()
            .floats("LIMITS", &[range, singular_growth, largest_b, shrink])
    }
}

/// What a launch of `partition.cu` does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    Whole,
    Reduce,
    Substitute,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PartitionKernel {
    spec: Specialization,
    stage: Stage,
    team: usize,
    threads: usize,
    across: bool,
    normalizes: bool,
}

impl PartitionKernel {
    /// The kernel for systems of `len` rows, which must be at least 2.
    pub fn new(systems: &Systems, len: usize, across: bool, normalizes: bool) -> Self {
        Self::planned(Specialization::of(systems), len, across, normalizes)
    }

    fn planned(spec: Specialization, len: usize, across: bool, normalizes: bool) -> Self {
        // With more threads, complex f64 would not fit the shared memory of every GPU.
        let most_threads = RESIDENT_THREADS / spec.element.size().div_ceil(8);
        let neighbours = if across { MIN_NEIGHBOURS } else { 1 };
        let mut team = len.div_ceil(thread_rows(spec.element)).next_power_of_two();
        if team * neighbours > most_threads {
            // Chunks can be shorter, so that two blocks overlap their loads and their arithmetic.
            team = most_threads / neighbours / 2;
        }
        let threads = (team * neighbours).max(MIN_THREADS);
        Self { spec, stage: Stage::Whole, team, threads, across, normalizes }
    }

    pub fn at(self, stage: Stage) -> Self {
        Self { stage, ..self }
    }

    /// The most rows of a chunk.
    pub fn most_rows(self) -> usize {
        self.team * thread_rows(self.spec.element)
    }

    pub fn blocks(self, chunks: usize) -> usize {
        chunks.div_ceil(self.threads / self.team)
    }
}

fn thread_rows(element: ElementType) -> usize {
    (THREAD_BYTES / element.size()).min(MAX_THREAD_ROWS)
}

impl Kernel for PartitionKernel {
    type Arguments = PartitionArguments;
    const SOURCES: &[Source] = &[SCALAR, ARITHMETIC, SYSTEMS, source!("partition.cu")];

    fn name(&self) -> String {
        let stage = ["partition", "reduce", "substitute"][self.stage as usize];
        format!("gtsv_{stage}_{}_{}", self.spec.element.short_name(), self.most_rows())
    }

    fn parameters(&self) -> Parameters {
        (self.spec.parameters().layout::<PartitionArguments>("Arguments"))
            .enumeration::<Stage>()
            .int("STAGE", self.stage as usize)
            .int("TEAM", self.team)
            .int("ROWS", thread_rows(self.spec.element))
            .flag("ACROSS", self.across)
            .flag("NORMALIZES", self.normalizes)
            .floats("BOUNDS", &[MAX_GROWTH, MAX_ROW_SUM])
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn min_blocks(&self) -> usize {
        RESIDENT_THREADS / self.threads
    }

    /// A thread has two rows with their errors or its padded run, and a flag.
    fn shared_bytes(&self) -> usize {
        const { assert!(MAX_THREAD_ROWS < 10) };
        self.threads * (10 * self.spec.element.size() + 1)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PivotingKernel {
    spec: Specialization,
    is_periodic: bool,
}

impl PivotingKernel {
    pub fn new(systems: &Systems) -> Self {
        Self { spec: Specialization::of(systems), is_periodic: systems.is_periodic }
    }

    /// A row of U, its `b` and its probe.
    pub fn values_per_row(self) -> usize {
        2 + if self.is_periodic { 5 } else { 3 }
    }
}

impl Kernel for PivotingKernel {
    type Arguments = PivotingArguments;
    const SOURCES: &[Source] = &[SCALAR, ARITHMETIC, SYSTEMS, source!("pivoting.cu")];

    fn name(&self) -> String {
        format!("gtsv_pivoting_{}", self.spec.element.short_name())
    }

    fn parameters(&self) -> Parameters {
        let parameters = self.spec.parameters().layout::<PivotingArguments>("Arguments");
        parameters.flag("PERIODIC", self.is_periodic)
    }

    fn threads(&self) -> usize {
        PIVOTING_THREADS
    }
}

#[cfg(test)]
mod tests {
    use warpmath_device::Result;
    use warpmath_runtime::ElementType::{ComplexF32, ComplexF64, F32, F64};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    fn every_thread_has_two_rows_and_every_block_fits() {
        for element in [F32, F64, ComplexF32, ComplexF64] {
            for (len, across) in (2..20_000).flat_map(|len| [(len, false), (len, true)]) {
                let kernel = PartitionKernel::planned(
                    Specialization { element, depth: 1 },
                    len,
                    across,
                    true,
                );
                let shortest = len / len.div_ceil(kernel.most_rows());
                assert!(shortest >= 2 * kernel.team && kernel.shared_bytes() <= 64 << 10, "{len}");
            }
        }
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for (element, len, stage, flag) in [
            (F64, 64, Stage::Whole, false),
            (F32, 5, Stage::Whole, true),
            (ComplexF32, 9999, Stage::Reduce, true),
            (ComplexF64, 9999, Stage::Substitute, false),
        ] {
            let spec = Specialization { element, depth: 2 };
            compile_for_every_architecture(
                &PartitionKernel::planned(spec, len, flag, true).at(stage),
            )?;
            compile_for_every_architecture(&PivotingKernel { spec, is_periodic: flag })?;
        }
        Ok(())
    }
}
