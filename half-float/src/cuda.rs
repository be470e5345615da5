//! Launches conversions on a GPU.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, WARP, source};
use warpmath_runtime::{
    Backend, ElementType, FROM, Loops, Purpose, RawArray, RawView, RawViewMut, TO, host_vec,
};

use crate::loss::Tally;
use crate::plan::{FACTORS, GAMMA, Method, POSITION, Plan, Rule, SHIFTS};

const THREADS: usize = 256;
const WARPS: usize = THREADS / WARP;
/// Enough to fill a GPU, and few enough for the host to join their tallies.
const MAX_SURVEY_BLOCKS: usize = 1024;

pub(crate) fn convert(
    stream: &Stream,
    plan: &Plan,
    from: &RawView,
    to: &mut RawViewMut,
) -> Result<()> {
    let types = Types::new(plan);
    let in_vectors = |side, view: &RawView| {
        let bytes = types.width() * view.element().real().size();
        plan.nest.advances_by(side, 1) && view.address().is_multiple_of(bytes as u64)
    };
    let vectors =
        in_vectors(FROM, from) && in_vectors(TO, to) && plan.nest.advances_by(POSITION, 1);
    let arguments = Arguments::new(plan, from, to);
    let blocks = arguments.count.div_ceil(THREADS * types.per_thread());
    // SAFETY: the nest was made from the two views.
    unsafe { stream.launch(&Convert { types, vectors }, blocks, &arguments, &[from], &[to]) }
}

pub(crate) fn survey(stream: &Stream, plan: &Plan, values: &RawView) -> Result<Tally> {
    let (backend, types) = (Backend::Cuda(stream), Types::new(plan));
    let per_block = THREADS * types.per_thread();
    let tiles = (plan.nest.count() * plan.parts).div_ceil(per_block);
    let rounds = tiles.div_ceil(MAX_SURVEY_BLOCKS).max(1);
    let blocks = tiles.div_ceil(rounds);
    let shape = [blocks * WARPS * size_of::<Tally>() / size_of::<u64>()];
    let mut tallies = RawArray::new("loss", backend, ElementType::U64, &shape, Purpose::Workspace)?;
    let tallies = &tallies.view_mut();
    let arguments = Arguments { rounds, ..Arguments::new(plan, values, tallies) };
    // SAFETY: the nest was made from `values`, and each warp has a tally.
    unsafe { stream.launch(&Survey(types), blocks, &arguments, &[values], &[tallies]) }?;
    let words = host_vec::<u64>("loss", &shape, |host| backend.copy("loss", tallies, host))?;
    Ok(bytemuck::cast_slice(&words).iter().copied().fold(Tally::default(), Tally::join))
}

/// `rule.cuh` has the same layout.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    to: u64,
    from: u64,
    /// Of real values.
    count: usize,
    /// How many tiles a block of a survey takes.
    rounds: usize,
    rule: Rule,
    nest: Loops<3>,
}

impl Arguments {
    fn new(plan: &Plan, from: &RawView, to: &RawViewMut) -> Self {
        let (count, nest) = (plan.nest.count() * plan.parts, plan.nest.loops());
        Self { to: to.address(), from: from.address(), count, rounds: 1, rule: plan.rule, nest }
    }
}

/// What both kernels are specialised to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Types {
    from: ElementType,
    to: ElementType,
    parts: usize,
    method: Method,
    depth: usize,
    index_bits: u32,
}

impl Types {
    fn new(Plan { from, to, parts, method, nest, .. }: &Plan) -> Self {
        let index_bits = Parameters::index_bits(nest.count().saturating_mul(*parts));
        Self {
            from: *from,
            to: *to,
            parts: *parts,
            method: *method,
            depth: nest.depth(),
            index_bits,
        }
    }

    /// The values in one access: 16 bytes of the wider type.
    fn width(self) -> usize {
        16 / self.from.size().max(self.to.size())
    }

    fn per_thread(self) -> usize {
        self.width().max(4)
    }

    fn parameters(self) -> Parameters {
        Parameters::new()
            .element("From", self.from)
            .element("To", self.to)
            .int("PARTS", self.parts)
            .flag("HAS_RULE", self.method != Method::Nearest)
            .flag("DIRECTED", self.method == Method::Directed)
            .flag("STOCHASTIC", self.method == Method::Stochastic)
            .words("SPLIT_MIX", &[GAMMA, FACTORS[0], FACTORS[1]])
            .ints("SHIFTS", &SHIFTS.map(|bits| bits as usize))
            .int("PER_THREAD", self.per_thread())
            .int("DEPTH", self.depth)
            .index(self.index_bits)
    }
}

const RULE: Source = source!("cuda/rule.cuh");

#[derive(Clone, PartialEq, Eq, Hash)]
struct Convert {
    types: Types,
    vectors: bool,
}

impl Kernel for Convert {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[RULE, source!("cuda/convert.cu")];

    fn name(&self) -> String {
        format!("convert_{}_to_{}", self.types.from, self.types.to)
    }

    fn parameters(&self) -> Parameters {
        self.types.parameters().flag("VECTORS", self.vectors).int("WIDTH", self.types.width())
    }

    fn threads(&self) -> usize {
        THREADS
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Survey(Types);

impl Kernel for Survey {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[RULE, source!("cuda/survey.cu")];

    fn name(&self) -> String {
        format!("loss_{}_to_{}", self.0.from, self.0.to)
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters()
    }

    fn threads(&self) -> usize {
        THREADS
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        use ElementType::{Bf16, F16, F32, F64};
        for (from, to, method, depth) in [
            (F32, F16, Method::Nearest, 1),
            (F16, F64, Method::Nearest, 2),
            (F64, Bf16, Method::Clamped, 1),
            (Bf16, F16, Method::Directed, 1),
            (F64, F32, Method::Stochastic, 2),
        ] {
            let types =
                Types { from, to, parts: depth, method, depth, index_bits: 32 * depth as u32 };
            compile_for_every_architecture(&Convert { types, vectors: depth == 1 })?;
            compile_for_every_architecture(&Survey(types))?;
        }
        Ok(())
    }
}
