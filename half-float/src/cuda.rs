//! Launches conversions on a GPU.

mod tuning;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, Source, Stream, WARP, cuda_struct, source,
};
use warpmath_runtime::{
    Backend, ElementType, FROM, Loops, Purpose, RawArray, RawView, RawViewMut, TO, host_vec,
};

use crate::loss::Tally;
use crate::plan::{FACTORS, GAMMA, Method, POSITION, Plan, Rule, SHIFTS};
use tuning::{MAX_LOSS_BLOCKS, MIN_PER_THREAD, VECTOR_BYTES};

/// # Safety
/// `plan` must have been made from `from` and `to`, and both must have been acquired on this
/// backend.
pub(crate) unsafe fn convert(
    stream: &Stream,
    plan: &Plan,
    from: &RawView,
    to: &mut RawViewMut,
) -> Result<()> {
    let types = Specialization::new(plan);
    let in_vectors = |side, view: &RawView| {
        let bytes = types.width() * view.element().real().size();
        plan.nest.advances_by(side, 1) && view.address().is_multiple_of(bytes as u64)
    };
    let vectors =
        in_vectors(FROM, from) && in_vectors(TO, to.view()) && plan.nest.advances_by(POSITION, 1);
    let arguments = Arguments::new(plan, from, to);
    let kernel = ConvertKernel { types, vectors };
    let blocks = arguments.count.div_ceil(kernel.threads() * types.per_thread());
    // SAFETY: the nest was made from the two views.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[from], &[to]) }
}

/// # Safety
/// `plan` must have been made from `values`, which must have been acquired on this backend.
pub(crate) unsafe fn loss(stream: &Stream, plan: &Plan, values: &RawView) -> Result<Tally> {
    let (backend, types) = (Backend::Cuda(stream), Specialization::new(plan));
    let kernel = LossKernel(types);
    let per_block = kernel.threads() * types.per_thread();
    let tiles = (plan.nest.count() * plan.parts).div_ceil(per_block);
    let rounds = tiles.div_ceil(MAX_LOSS_BLOCKS).max(1);
    let blocks = tiles.div_ceil(rounds);
    let shape = [blocks * (kernel.threads() / WARP) * size_of::<Tally>() / size_of::<u64>()];
    let mut tallies = RawArray::new("loss", backend, ElementType::U64, &shape, Purpose::Workspace)?;
    let tallies = &tallies.view_mut();
    let arguments = Arguments { rounds, ..Arguments::new(plan, values, tallies) };
    // SAFETY: the nest was made from `values`, and each warp has a tally.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[values], &[tallies]) }?;
    let words = host_vec::<u64>("loss", &shape, |host| backend.copy("loss", tallies.view(), host))?;
    Ok(bytemuck::cast_slice(&words).iter().copied().fold(Tally::default(), Tally::join))
}

/// The arguments of both kernels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    to: u64,
    from: u64,
    /// The number of real values.
    count: usize,
    /// How many tiles a block of the loss kernel takes.
    rounds: usize,
    rule: Rule,
    nest: Loops<3>,
}
cuda_struct!(Arguments { to, from, count, rounds, rule, nest });

impl Arguments {
    fn new(plan: &Plan, from: &RawView, to: &RawViewMut) -> Self {
        let (count, nest) = (plan.nest.count() * plan.parts, plan.nest.loops());
        Self { to: to.address(), from: from.address(), count, rounds: 1, rule: plan.rule, nest }
    }
}

/// What both kernels are specialised to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Specialization {
    from: ElementType,
    to: ElementType,
    parts: usize,
    method: Method,
    depth: usize,
    index_bits: u32,
}

impl Specialization {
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

    /// The values in one access.
    fn width(self) -> usize {
        VECTOR_BYTES / self.from.size().max(self.to.size())
    }

    fn per_thread(self) -> usize {
        self.width().max(MIN_PER_THREAD)
    }

    fn parameters(self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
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

const ROUNDING: Source = source!("cuda/rounding.cuh");

#[derive(Clone, PartialEq, Eq, Hash)]
struct ConvertKernel {
    types: Specialization,
    vectors: bool,
}

impl Kernel for ConvertKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[ROUNDING, source!("cuda/convert.cu")];

    fn name(&self) -> String {
        format!("convert_{}_to_{}", self.types.from, self.types.to)
    }

    fn parameters(&self) -> Parameters {
        self.types.parameters().flag("VECTORS", self.vectors).int("WIDTH", self.types.width())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct LossKernel(Specialization);

impl Kernel for LossKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[REDUCE, ROUNDING, source!("cuda/loss.cu")];

    fn name(&self) -> String {
        format!("loss_{}_to_{}", self.0.from, self.0.to)
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters().layout::<Tally>("Tally")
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
            let types = Specialization {
                from,
                to,
                parts: depth,
                method,
                depth,
                index_bits: 32 * depth as u32,
            };
            compile_for_every_architecture(&ConvertKernel { types, vectors: depth == 1 })?;
            compile_for_every_architecture(&LossKernel(types))?;
        }
        Ok(())
    }
}
