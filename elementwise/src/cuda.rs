//! Launches a pass on a GPU, as one kernel that is cached by the structure of its program.

mod arguments;
mod listing;
mod tuning;

use warpmath_device::Result;
use warpmath_runtime::cuda::{
    GridScratch, Kernel, Parameters, REDUCE, Source, Stream, VECTOR_MATH, WARP, source,
};

use crate::ShortVec;
use crate::plan::{Chunking, Fold, FoldOutput, Monoid, Pass, Store};
use crate::program::Program;
use arguments::{ArgumentLayout, ArgumentList, Arguments, Header};
use tuning::{
    BUSY_THREADS, BYTES_IN_FLIGHT, FOLD_THREADS, JOINED_PER_THREAD, MAX_ITEMS, MAX_PER_LANE,
    MAX_UNROLLED_COST, MIN_CHUNK, SHORT_LINE_ITEMS,
};

/// The points that a thread takes at a time: a power of two.
fn items(program: &Program) -> usize {
    let bytes: usize = program.loads().iter().map(|(_, element)| element.size()).sum();
    let wanted = (BYTES_IN_FLIGHT / bytes.max(1)).min(MAX_UNROLLED_COST / program.cost());
    1 << wanted.clamp(1, MAX_ITEMS).ilog2()
}

pub(crate) fn chunking(pass: &Pass) -> Chunking {
    let (program, space) = (pass.program(), pass.space());
    let (items, len) = (items(program), space.len());
    let lanes = if space.goes_along(0) {
        (len / items.min(SHORT_LINE_ITEMS)).next_power_of_two().min(WARP)
    } else {
        1
    };
    let per_lane = (space.lines() * len / BUSY_THREADS).next_power_of_two();
    Chunking { chunk: (lanes * per_lane.clamp(items, MAX_PER_LANE)).max(MIN_CHUNK), lanes }
}

/// True if one launch can reduce `pass` to a [`FoldOutput::GrandTotal`].
pub(crate) fn can_join(pass: &Pass, fold: &Fold) -> bool {
    let blocks = fold.chunks.div_ceil(FOLD_THREADS / WARP);
    pass.space().lines() == 1
        && fold.chunking.lanes == WARP
        && blocks <= FOLD_THREADS * JOINED_PER_THREAD
        && blocks * state_bytes(pass.program()) <= GridScratch::PARTIAL_BYTES
}

fn state_bytes(program: &Program) -> usize {
    program.result_types().count() * size_of::<u64>()
}

/// # Safety
/// No two points of `pass` may share an element of an output.
pub(crate) unsafe fn map(stream: &Stream, pass: &Pass) -> Result<()> {
    let words = ArgumentList::new(pass);
    let kernel = MapKernel(Specialization::new(pass, words.layout));
    let blocks = pass.space().len().div_ceil(kernel.threads() * items(pass.program()));
    // SAFETY: the kernel was made from this pass, and visits each of its points once.
    unsafe { words.launch(stream, &kernel, blocks, Header::new(pass.space(), None)) }
}

/// # Safety
/// `fold` must have been planned for `pass` with [`chunking`]. The operands of its totals and
/// carries must have an element for each chunk of each line, no two stored results may share an
/// element, and with a check the last operand must be its flag. A grand total needs [`can_join`].
pub(crate) unsafe fn fold(stream: &Stream, pass: &Pass, fold: &Fold) -> Result<()> {
    let words = ArgumentList::new(pass);
    let (monoid, output) = (fold.monoid, fold.output.clone());
    let check = fold.check.cloned();
    let kernel =
        FoldKernel { body: Specialization::new(pass, words.layout), monoid, output, check };
    let blocks =
        (pass.space().lines() * fold.chunks).div_ceil(kernel.threads() / fold.chunking.lanes);
    let mut header = Header::new(pass.space(), Some(fold));
    if fold.output == FoldOutput::GrandTotal {
        GridScratch { counters: header.counter, partials: header.partials } =
            stream.grid_scratch()?;
    }
    // SAFETY: the kernel was made from this pass and fold, and visits their points and chunks.
    unsafe { words.launch(stream, &kernel, blocks, header) }
}

/// What every kernel is specialised to.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Specialization {
    program: Program,
    stores: ShortVec<Store, 2>,
    layout: ArgumentLayout,
    index_bits: u32,
}

impl Specialization {
    fn new(pass: &Pass, layout: ArgumentLayout) -> Self {
        let (program, stores, space) = (pass.program(), pass.stores(), pass.space());
        let index_bits = Parameters::index_bits(space.lines() * space.len().max(1));
        Self { program: program.clone(), stores: stores.into(), layout, index_bits }
    }

    fn parameters(&self) -> Parameters {
        let sizes = Vec::from_iter(self.program.result_types().map(|ty| ty.size()));
        let items = items(&self.program);
        (self.layout.parameters().vector_math())
            .calls("EACH_ITEM", [listing::each_of(items)])
            .calls("EXPRESSION", listing::steps(&self.program))
            .calls("STORES", self.stores.iter().map(listing::store))
            .ints("WORD_SIZES", &sizes)
            .int("ITEMS", items)
            .index(self.index_bits)
    }
}

macro_rules! sources {
    ($($file:literal),*) => {
        &[VECTOR_MATH, REDUCE $(, source!(concat!("cuda/", $file)))*]
    };
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct MapKernel(Specialization);

impl Kernel for MapKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = sources!("arguments.cuh", "steps.cuh", "program.cuh", "map.cu");
    const CONTRACTS: bool = false;
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        "map".into()
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters()
    }

    fn argument_bytes(&self) -> usize {
        self.0.layout.argument_bytes()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct FoldKernel {
    body: Specialization,
    monoid: &'static Monoid,
    output: FoldOutput,
    check: Option<Program>,
}

impl FoldKernel {
    fn scans(&self) -> bool {
        !matches!(self.output, FoldOutput::Totals | FoldOutput::GrandTotal)
    }
}

impl Kernel for FoldKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = sources!("arguments.cuh", "steps.cuh", "program.cuh", "fold.cu");
    const CONTRACTS: bool = false;
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        if self.scans() { "scan" } else { "reduce" }.into()
    }

    fn argument_bytes(&self) -> usize {
        self.body.layout.argument_bytes()
    }

    fn threads(&self) -> usize {
        FOLD_THREADS
    }

    fn shared_bytes(&self) -> usize {
        let joins = self.output == FoldOutput::GrandTotal;
        if joins { (FOLD_THREADS / WARP + 1) * state_bytes(&self.body.program) } else { 0 }
    }

    fn parameters(&self) -> Parameters {
        let (carries, chunk_totals) = match &self.output {
            FoldOutput::Prefixes { carries, chunk_totals } => {
                (carries.clone(), chunk_totals.clone())
            }
            _ => (0..0, 0..0),
        };
        let check_size =
            self.check.iter().flat_map(Program::result_types).map(|ty| ty.size()).sum();
        (self.body.parameters())
            .calls("COMBINE", listing::steps(&self.monoid.combine))
            .words("IDENTITY", &self.monoid.identity)
            .flag("SCANS", self.scans())
            .flag("JOINS", self.output == FoldOutput::GrandTotal)
            .int("JOINED_PER_THREAD", JOINED_PER_THREAD)
            .flag("STORES_PREFIXES", matches!(self.output, FoldOutput::Prefixes { .. }))
            .flag("HAS_CARRIES", !carries.is_empty())
            .int("FIRST_CARRY", carries.start)
            .flag("HAS_CHUNK_TOTALS", !chunk_totals.is_empty())
            .int("FIRST_CHUNK_TOTAL", chunk_totals.start)
            .calls("CHECK", self.check.iter().flat_map(listing::steps))
            .int("CHECK_SIZE", check_size)
            .int("FLAG", self.body.layout.operands - 1)
            .int("LEVELS", (MAX_PER_LANE / items(&self.body.program)).ilog2() as usize + 1)
    }
}

#[cfg(test)]
mod tests {
    use smallvec::smallvec;
    use warpmath_device::Complex;
    use warpmath_runtime::ElementType::{ComplexF16, ComplexF64, F32, I8, I64};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;
    use crate::lower::Value;
    use crate::plan::{OverflowTest, ReduceOp};
    use crate::program::trace::trace;
    use crate::{Expr, index};

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        let traced = trace("test", 3, || {
            let (z, n) = (Expr::<Complex<f64>>::new(Value::load(0, ComplexF64)), index(0));
            let place = ((n / 3) << n).reverse_bits().swap_bytes().cast::<u64>();
            let entry = Expr::<i8>::new(Value::look_up(1, I8, place.word())).abs();
            let x = entry.cast::<f32>().erf().pow(z.sqrt().norm().cast::<f32>()).cast::<u16>();
            (z.exp().ln() * x.cast::<f64>()).value.parts().collect()
        })?;
        let stores = smallvec![Store { operand: 2, element: ComplexF16, word: 0 }];
        let program =
            trace("test", 3, || Value::load(0, ComplexF64).cast(ComplexF16).parts().collect())?;
        let layout = ArgumentLayout { scalars: 1, operands: 4, depths: [2, 1] };
        let body = Specialization { program: program.program, stores, layout, index_bits: 32 };
        compile_for_every_architecture(&MapKernel(body.clone()))?;

        let stores = smallvec![Store { operand: 2, element: ComplexF64, word: 0 }];
        let layout = ArgumentLayout { scalars: 500, ..layout };
        let large = Specialization { program: traced.program, stores, layout, index_bits: 64 };
        compile_for_every_architecture(&MapKernel(large))?;

        assert!(body.program.result_types().eq([F32; 2]));
        let clamped = FoldOutput::Prefixes { carries: 2..4, chunk_totals: 0..2 };
        for output in [FoldOutput::GrandTotal, FoldOutput::LastPrefixes, clamped] {
            let monoid = Monoid::of("test", &[ReduceOp::Sum], &body.program)?;
            let body = body.clone();
            compile_for_every_architecture(&FoldKernel { body, monoid, output, check: None })?;
        }

        for (element, len) in [(I8, 9), (I64, 9), (I64, 1 << 40)] {
            let values = trace("test", 2, || vec![Value::load(0, element).re])?.program;
            let mut shadowed = values.clone();
            let of_totals = OverflowTest::of_totals("test", &mut shadowed, element, len)?;
            let of_prefixes = OverflowTest::of_prefixes("test", &values, element, len)?;
            for (program, output, overflow) in [
                (shadowed, FoldOutput::Totals, of_totals),
                (values, FoldOutput::Prefixes { carries: 2..3, chunk_totals: 0..0 }, of_prefixes),
            ] {
                let monoid = Monoid::of("test", &[ReduceOp::Sum], &program)?;
                let stores = smallvec![Store { operand: 1, element, word: 0 }];
                let (body, check) =
                    (Specialization { program, stores, ..body }, overflow.map(|o| o.test));
                compile_for_every_architecture(&FoldKernel { body, monoid, output, check })?;
            }
        }
        Ok(())
    }
}
