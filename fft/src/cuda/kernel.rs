//! A phase as the CUDA runtime sees it: its sources, its arguments, and the compile-time parameters
//! that it is specialised to. Alone, it is a kernel.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, cuda_enum, cuda_struct, source};
use warpmath_runtime::{ElementType, Loop, Loops};

use crate::plan::cuda::{Block, FourStep, FourStepPass, Method, Tile};
use crate::plan::roots::root;
use crate::plan::{AxisKind, Direction, Folding, Step};

/// The run-time arguments of a phase. `arguments.cuh` describes each field.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    pub to: u64,
    pub from: u64,
    pub weights: u64,
    pub weight_sign: f64,
    pub items: usize,
    pub first: usize,
    pub lookahead: usize,
    pub axes: [Loop<3>; 2],
    pub steps: [StepArguments; 2],
    pub tiles: [TileTables; 2],
    pub work: u64,
    pub four_step_twiddles: u64,
    pub chirp: u64,
    pub bluestein_weights: u64,
    pub neighbours: usize,
    pub batch: Loops<3>,
}

cuda_struct!(Arguments {
    to,
    from,
    weights,
    weight_sign,
    items,
    first,
    lookahead,
    axes,
    steps,
    tiles,
    work,
    four_step_twiddles,
    chirp,
    bluestein_weights,
    neighbours,
    batch
});

/// The arguments of one step, which `step.cuh` describes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct StepArguments {
    pub real_twiddles: u64,
    pub trig_twiddles: u64,
    pub scale: f64,
    pub inverse: u64,
}

cuda_struct!(StepArguments { real_twiddles, trig_twiddles, scale, inverse });

/// The addresses of one tile's tables, which `cooley_tukey.cuh` describes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TileTables {
    pub twiddles: u64,
    pub weights: u64,
    pub chirp: u64,
    pub logarithms: u64,
}

cuda_struct!(TileTables { twiddles, weights, chirp, logarithms });
cuda_enum!(Method { CooleyTukey, Rader, Bluestein });
cuda_enum!(Folding { Real, Even, Odd });
cuda_enum!(StepKind { Complex, FromReal, ToReal, Type1, Type2, Type3, Type4 });

/// The compile-time parameters that a plan fixes.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct KernelSpec {
    pub real: ElementType,
    /// The element types of the output and of the input.
    pub stored: [ElementType; 2],
    pub steps: Vec<StepSpec>,
    pub block: Block,
    pub is_plane: bool,
    pub four_step: Option<FourStepSpec>,
    /// The lines that it has in a signal of a fused kernel, and otherwise 1.
    pub signal_lines: usize,
    /// The items of its arguments that those make, or 0 for a strip of columns.
    pub signal_items: usize,
    /// How many subsequences each line has in a four-step pass, and otherwise 1.
    pub parts: usize,
    /// For the output, the input and the weights: true if it should make way in L2 for a ring.
    pub streamed: [bool; 3],
    /// In a cluster, how the phase before and this one leave their lines. See `handover.cuh`.
    pub handovers: [Option<[usize; 3]>; 2],
}

/// The maps around a step's complex transform. `Type1` to `Type4` are cosine or sine transforms.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum StepKind {
    Complex,
    FromReal,
    ToReal,
    Type1,
    Type2,
    Type3,
    Type4,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct StepSpec {
    kind: StepKind,
    /// The lengths of the signal, of the real transform (0 if there is none), and of the complex
    /// transform.
    lens: [usize; 3],
    sine: bool,
    orthogonal: bool,
    weighted: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct FourStepSpec {
    pub factors: Vec<usize>,
    pub kept: Vec<usize>,
    pub bluestein: bool,
    pub folding: Option<Folding>,
    pub side_by_side: bool,
    /// The width of the strips that a ring takes, or 0.
    pub strip: usize,
    pub pass: usize,
    pub backwards: bool,
}

/// The compile-time parameters that the arrays of a call fix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Access {
    /// For the output, the input and the weights: true if a line has stride 1.
    pub unit_strides: [bool; 3],
    /// For the output, the input and the weights: true if a real line can move two points at a
    /// time.
    pub paired: [bool; 3],
    /// The number of loops over the batch.
    pub depth: usize,
    pub index_bits: u32,
}

/// A [`KernelSpec`] that is hashed once, and not at each launch.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct HashedSpec {
    hash: u64,
    spec: Arc<KernelSpec>,
}

impl From<KernelSpec> for HashedSpec {
    fn from(spec: KernelSpec) -> Self {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&spec);
        Self { hash, spec: spec.into() }
    }
}

impl Hash for HashedSpec {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Deref for HashedSpec {
    type Target = KernelSpec;

    fn deref(&self) -> &KernelSpec {
        &self.spec
    }
}

/// The kernel of one phase, which is `block.cuh`, or `four_step.cuh` if `FOUR_STEP`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct FftKernel<const FOUR_STEP: bool> {
    pub spec: HashedSpec,
    pub access: Access,
}

impl FourStepSpec {
    pub fn new(
        four_step: &FourStep,
        FourStepPass { index, backwards }: FourStepPass,
        strip: usize,
    ) -> Self {
        let FourStep { bluestein, folding, side_by_side, .. } = *four_step;
        let (factors, kept) = (four_step.factors.clone(), four_step.kept());
        Self { factors, kept, bluestein, folding, side_by_side, strip, pass: index, backwards }
    }
}

impl StepSpec {
    pub fn new(Step { axis, direction, weighted, .. }: &Step) -> Self {
        use StepKind::{Complex, FromReal, ToReal, Type1, Type2, Type3, Type4};
        let (kind, sine, orthogonal) = match (axis.kind, *direction) {
            (AxisKind::Complex, _) => (Complex, false, false),
            (AxisKind::Real, Direction::Forward) => (FromReal, false, false),
            (AxisKind::Real, Direction::Inverse) => (ToReal, false, false),
            (AxisKind::Trig { trig, orthogonal }, direction) => {
                let kind = [Type1, Type2, Type3, Type4][trig.in_direction(direction).number() - 1];
                (kind, trig.is_sine(), orthogonal)
            }
        };
        let lens = [axis.len, axis.real_len().unwrap_or(0), axis.complex_len()];
        Self { kind, lens, sine, orthogonal, weighted: *weighted }
    }
}

/// The sources of a phase, and then any `$more`.
macro_rules! sources {
    ($four_step:expr $(, $more:expr)*) => {
        &[
            source!("kernels/tile/butterfly.cuh"),
            source!("kernels/tile/tasks.cuh"),
            source!("kernels/tile/cooley_tukey.cuh"),
            source!("kernels/tile/rader.cuh"),
            source!("kernels/tile/bluestein.cuh"),
            source!("kernels/line.cuh"),
            source!("kernels/handover.cuh"),
            source!("kernels/step.cuh"),
            source!("kernels/arguments.cuh"),
            if $four_step { source!("kernels/four_step.cuh") } else { source!("kernels/block.cuh") },
            $($more,)*
        ]
    };
}

impl KernelSpec {
    pub fn sources(&self) -> &'static [Source] {
        const BOTH: [&[Source]; 2] = [sources!(false), sources!(true)];
        BOTH[usize::from(self.four_step.is_some())]
    }

    pub fn name(&self) -> String {
        let Self { real, steps, four_step, .. } = self;
        let kinds = ["c2c", "r2c", "c2r", "trig1", "trig2", "trig3", "trig4"];
        let lens: String = steps.iter().map(|step| format!("_{}", step.lens[0])).collect();
        let pass = four_step.as_ref().map(|four_step| format!("_pass_{}", four_step.pass));
        format!("fft_{}_{real}{lens}{}", kinds[steps[0].kind as usize], pass.unwrap_or_default())
    }

    pub fn parameters(&self, access: Access) -> Parameters {
        let Self { real, stored, steps, block, handovers: [taken, handed], .. } = self;
        let of_steps = |of: fn(&StepSpec) -> usize| steps.iter().map(of).collect::<Vec<_>>();
        let point = if steps[0].lens[0] < 1 << 27 { ElementType::I32 } else { ElementType::I64 };
        let gives_complex =
            matches!(steps[0].kind, StepKind::Complex | StepKind::FromReal | StepKind::ToReal)
                || self.four_step.is_some();
        let parameters = tile_parameters(block)
            .layout::<Arguments>("Arguments")
            .enumeration::<Method>()
            .enumeration::<StepKind>()
            .element("Real", *real)
            .element("To", stored[0])
            .element("From", stored[1])
            .element("Point", point)
            .ints("KINDS", &of_steps(|step| step.kind as usize))
            .sizes("LENS", &of_steps(|step| step.lens[0]))
            .sizes("REAL_LENS", &of_steps(|step| step.lens[1]))
            .sizes("COMPLEX_LENS", &of_steps(|step| step.lens[2]))
            .ints("SINES", &of_steps(|step| step.sine.into()))
            .ints("ORTHOGONALS", &of_steps(|step| step.orthogonal.into()))
            .int("WEIGHTED", steps.iter().take_while(|step| !step.weighted).count())
            .flag("FACTORED", self.four_step.is_some())
            .element("Between", real.complex().filter(|_| gives_complex).unwrap_or(*real))
            .int("BLOCK_LINES", block.items)
            .int("LINES_OF_SIGNAL", self.signal_lines)
            .int("ITEMS_OF_SIGNAL", self.signal_items)
            .flag("TAKES_OVER", taken.is_some())
            .flag("HANDS_OVER", handed.is_some())
            .ints("TAKEN", &taken.unwrap_or([1; 3]))
            .ints("HANDED", &handed.unwrap_or([1; 3]))
            .ints("UNIT_STRIDES", &access.unit_strides.map(usize::from))
            .ints("PAIRED", &access.paired.map(usize::from))
            .ints("STREAMED", &self.streamed.map(usize::from))
            .int("DEPTH", access.depth)
            .index(access.index_bits);
        match &self.four_step {
            Some(four_step) => parameters
                .enumeration::<Folding>()
                .ints("FACTORS", &four_step.factors)
                .ints("KEPT", &four_step.kept)
                .int("FOLDING", four_step.folding.map_or(0, |folding| folding as usize))
                .int("PASSES", four_step.factors.len())
                .int("PASS", four_step.pass)
                .flag("USES_BLUESTEIN", four_step.bluestein)
                .int("TILE_SLOTS", block.tile_slots)
                .flag("BACKWARDS", four_step.backwards)
                .int("STRIP", four_step.strip)
                .flag("SIDE_BY_SIDE", four_step.side_by_side),
            None => {
                parameters.flag("PLANE", self.is_plane).int("HANDOVER_PITCH", block.handover_pitch)
            }
        }
    }
}

impl<const FOUR_STEP: bool> Kernel for FftKernel<FOUR_STEP> {
    type Arguments = Arguments;
    const SOURCES: &[Source] = sources!(FOUR_STEP, source!("kernels/single.cu"));
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        self.spec.name()
    }

    fn parameters(&self) -> Parameters {
        self.spec.parameters(self.access).flag("IN_RING", false)
    }

    fn threads(&self) -> usize {
        self.spec.block.threads
    }

    fn min_blocks(&self) -> usize {
        self.spec.block.min_blocks
    }

    fn shared_bytes(&self) -> usize {
        self.spec.block.shared_bytes
    }
}

fn tile_parameters(block @ Block { tiles, held_points, .. }: &Block) -> Parameters {
    let of_tiles = |of: fn(&Tile) -> usize| tiles.iter().map(of).collect::<Vec<_>>();
    let (mut radices, mut first_passes) = (Vec::new(), vec![0]);
    for tile in tiles {
        radices.extend(&tile.algorithm.radices);
        first_passes.push(radices.len());
    }
    let roots = radices.iter().flat_map(|&radix| (0..radix).map(move |k| root(k, radix)));
    Parameters::new()
        .int("STEPS", tiles.len())
        .flag("PREFETCHES_MIDWAY", block.midway_divisor().is_some())
        .int("PREFETCH_DIVISOR", block.midway_divisor().unwrap_or(1))
        .int("HELD_POINTS", *held_points)
        .ints("RADICES", &radices)
        .ints("FIRST_PASSES", &first_passes)
        .floats("ROOTS", bytemuck::cast_slice(&roots.collect::<Vec<_>>()))
        .ints("METHODS", &of_tiles(|tile| tile.algorithm.method as usize))
        .ints("TILE_LENS", &of_tiles(|tile| tile.algorithm.len))
        .ints("TILE_LINES", &of_tiles(|tile| tile.lines))
        .ints("FACTORED_TWIDDLES", &of_tiles(|tile| tile.algorithm.factors_twiddles().into()))
        .ints("PITCHES", &of_tiles(|tile| tile.pitch))
        .ints("LINE_PITCHES", &of_tiles(|tile| tile.line_pitch))
        .ints("LOADS_ACROSS", &of_tiles(|tile| tile.across[0].into()))
        .ints("STORES_ACROSS", &of_tiles(|tile| tile.across[1].into()))
        .ints("STAGED_LOADS", &of_tiles(|tile| tile.staged[0].into()))
        .ints("STAGED_STORES", &of_tiles(|tile| tile.staged[1].into()))
}
