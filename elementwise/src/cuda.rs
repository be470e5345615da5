//! Launches a pass on a GPU, as one kernel that is cached by the structure of its program.

mod arguments;
mod listing;

use warpmath_device::Result;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, VECTOR_MATH, WARP, source};

use crate::plan::{Cut, Fold, Goal, Monoid, Pass, Store};
use crate::program::Program;
use arguments::{Arguments, Packing, Words};

const THREADS: usize = 256;
/// What a thread should be loading at once, to keep memory busy.
const BYTES_IN_FLIGHT: usize = 64;
const MAX_ITEMS: usize = 8;
/// Up to this cost, a program is written out for several items.
const MAX_UNROLLED_COST: usize = 600;
/// The most points of a chunk for each lane, and the fewest of a chunk.
const MAX_PER_LANE: usize = 128;
const MIN_CHUNK: usize = 64;
/// Enough to fill a GPU.
const BUSY_THREADS: usize = 1 << 18;

/// The points that a thread takes at a time: a power of two.
fn items(program: &Program) -> usize {
    let bytes: usize = program.loads().iter().map(|(_, element)| element.size()).sum();
    let wanted = (BYTES_IN_FLIGHT / bytes.max(1)).min(MAX_UNROLLED_COST / program.cost());
    1 << wanted.clamp(1, MAX_ITEMS).ilog2()
}

pub(crate) fn cut(Pass { program, space, .. }: &Pass) -> Cut {
    let (items, len) = (items(program), space.len());
    let team =
        if space.goes_along(0) { (len / items.min(4)).next_power_of_two().min(WARP) } else { 1 };
    let per_lane = (space.lines() * len / BUSY_THREADS).next_power_of_two();
    Cut { chunk: (team * per_lane.clamp(items, MAX_PER_LANE)).max(MIN_CHUNK), team }
}

pub(crate) fn map(stream: &Stream, pass: &Pass) -> Result<()> {
    let words = Words::new(pass);
    let kernel = Map(Body::new(pass, words.packing));
    let blocks = pass.space.len().div_ceil(THREADS * items(pass.program));
    words.launch(stream, &kernel, blocks, Arguments::new(&pass.space, None))
}

pub(crate) fn fold(stream: &Stream, pass: &Pass, fold: &Fold) -> Result<()> {
    let words = Words::new(pass);
    let (monoid, goal) = (fold.monoid.clone(), fold.goal.clone());
    let check = fold.check.cloned();
    let kernel = Folder { body: Body::new(pass, words.packing), monoid, goal, check };
    let blocks = (pass.space.lines() * fold.chunks).div_ceil(THREADS / fold.cut.team);
    words.launch(stream, &kernel, blocks, Arguments::new(&pass.space, Some(fold)))
}

/// What every kernel is specialised to.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Body {
    program: Program,
    stores: Vec<Store>,
    packing: Packing,
    index_bits: u32,
}

impl Body {
    fn new(Pass { program, stores, space, .. }: &Pass, packing: Packing) -> Self {
        let index_bits = Parameters::index_bits(space.lines() * space.len().max(1));
        Self { program: (*program).clone(), stores: stores.clone(), packing, index_bits }
    }

    fn parameters(&self) -> Parameters {
        let sizes = Vec::from_iter(self.program.result_types().map(|ty| ty.size()));
        let items = items(&self.program);
        (self.packing.parameters().vector_math())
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
        &[VECTOR_MATH $(, source!(concat!("cuda/", $file)))*]
    };
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Map(Body);

impl Kernel for Map {
    type Arguments = Arguments;
    const SOURCES: &[Source] = sources!("arguments.cuh", "steps.cuh", "program.cuh", "map.cu");
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        "map".into()
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters()
    }

    fn threads(&self) -> usize {
        THREADS
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Folder {
    body: Body,
    monoid: Monoid,
    goal: Goal,
    check: Option<Program>,
}

impl Kernel for Folder {
    type Arguments = Arguments;
    const SOURCES: &[Source] = sources!("arguments.cuh", "steps.cuh", "program.cuh", "fold.cu");
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        if self.goal == Goal::Totals { "reduce" } else { "scan" }.into()
    }

    fn parameters(&self) -> Parameters {
        let (carries, pins) = match &self.goal {
            Goal::Prefixes { carries, pins } => (carries.clone(), pins.clone()),
            _ => (0..0, 0..0),
        };
        let check_size =
            self.check.iter().flat_map(Program::result_types).map(|ty| ty.size()).sum();
        (self.body.parameters())
            .calls("COMBINE", listing::steps(&self.monoid.combine))
            .words("IDENTITY", &self.monoid.identity)
            .flag("SCANS", self.goal != Goal::Totals)
            .flag("STORES_PREFIXES", matches!(self.goal, Goal::Prefixes { .. }))
            .flag("HAS_CARRIES", !carries.is_empty())
            .int("FIRST_CARRY", carries.start)
            .flag("HAS_PINS", !pins.is_empty())
            .int("FIRST_PIN", pins.start)
            .calls("CHECK", self.check.iter().flat_map(listing::steps))
            .int("CHECK_SIZE", check_size)
            .int("FLAG", self.body.packing.operands - 1)
            .int("LEVELS", (MAX_PER_LANE / items(&self.body.program)).ilog2() as usize + 1)
    }

    fn threads(&self) -> usize {
        THREADS
    }
}

#[cfg(test)]
mod tests {
    use warpmath_device::Complex;
    use warpmath_runtime::ElementType::{ComplexF16, ComplexF64, F32, I8, I64};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;
    use crate::lower::Value;
    use crate::plan::{Join, Overflow};
    use crate::trace::trace;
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
        let stores = vec![Store { operand: 2, element: ComplexF16, word: 0 }];
        let program =
            trace("test", 3, || Value::load(0, ComplexF64).cast(ComplexF16).parts().collect())?;
        let packing = Packing { scalars: 1, operands: 4, depths: [2, 1] };
        let body = Body { program: program.program, stores, packing, index_bits: 32 };
        compile_for_every_architecture(&Map(body.clone()))?;

        let stores = vec![Store { operand: 2, element: ComplexF64, word: 0 }];
        let packing = Packing { scalars: 500, ..packing };
        let large = Body { program: traced.program, stores, packing, index_bits: 64 };
        compile_for_every_architecture(&Map(large))?;

        assert!(body.program.result_types().eq([F32; 2]));
        let pinned = Goal::Prefixes { carries: 2..4, pins: 0..2 };
        for goal in [Goal::Totals, Goal::LastPrefixes, pinned] {
            let monoid = Monoid::new("test", Join::Sum, &body.program)?;
            let body = body.clone();
            compile_for_every_architecture(&Folder { body, monoid, goal, check: None })?;
        }

        for (element, len) in [(I8, 9), (I64, 9), (I64, 1 << 40)] {
            let values = trace("test", 2, || vec![Value::load(0, element).re])?.program;
            let mut witnessed = values.clone();
            let of_totals = Overflow::of_totals("test", &mut witnessed, element, len)?;
            let of_prefixes = Overflow::of_prefixes("test", &values, element, len)?;
            for (program, goal, overflow) in [
                (witnessed, Goal::Totals, of_totals),
                (values, Goal::Prefixes { carries: 2..3, pins: 0..0 }, of_prefixes),
            ] {
                let monoid = Monoid::new("test", Join::Sum, &program)?;
                let stores = vec![Store { operand: 1, element, word: 0 }];
                let (body, check) = (Body { program, stores, ..body }, overflow.map(|o| o.test));
                compile_for_every_architecture(&Folder { body, monoid, goal, check })?;
            }
        }
        Ok(())
    }
}
