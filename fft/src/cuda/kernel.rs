//! What the kernels are specialised to.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, source};
use warpmath_runtime::{ElementType, Loop, Loops};

use crate::plan::cuda::{Block, Long, Pass, Tile};
use crate::plan::roots::root;
use crate::plan::{Direction, Folding, Kind, Step};

/// `arguments.cuh` has the same layout.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    /// The output, the input and the weights.
    pub origins: [u64; 3],
    pub weight_sign: f64,
    pub items: usize,
    pub axes: [Loop<3>; 2],
    pub steps: [StepArguments; 2],
    pub tiles: [[u64; 4]; 2],
    pub work: u64,
    pub twist: u64,
    pub chirp: u64,
    pub chirp_weights: u64,
    pub neighbours: usize,
    pub batch: Loops<3>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct StepArguments {
    pub twiddles: [u64; 2],
    pub scale: f64,
    pub inverse: u64,
}

/// What a plan fixes.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Design {
    pub real: ElementType,
    /// Of the output and the input.
    pub stored: [ElementType; 2],
    pub steps: Vec<StepDesign>,
    pub block: Block,
    pub is_plane: bool,
    pub long: Option<LongDesign>,
}

/// `step.cuh` has the same values.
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
pub(super) struct StepDesign {
    kind: StepKind,
    /// Of the signal, of the real transform or else 0, and of the complex transform.
    lens: [usize; 3],
    sine: bool,
    orthogonal: bool,
    weighted: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct LongDesign {
    pub factors: Vec<usize>,
    pub kept: Vec<usize>,
    pub chirped: bool,
    pub folding: Option<Folding>,
    pub side_by_side: bool,
    pub pass: usize,
    pub backwards: bool,
}

/// What the arrays of a call fix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Access {
    /// By operand.
    pub unit_strides: [bool; 3],
    /// By operand: whether a real line can move two points at a time.
    pub paired: [bool; 3],
    pub depth: usize,
    pub index_bits: u32,
}

/// `block.cu`, or `long.cu` if `LONG`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Fft<const LONG: bool> {
    pub design: Arc<Design>,
    pub access: Access,
}

impl LongDesign {
    pub fn new(long: &Long, &Pass { index, backwards, .. }: &Pass) -> Self {
        let Long { chirped, folding, side_by_side, .. } = *long;
        let (factors, kept) = (long.factors.clone(), long.kept());
        Self { factors, kept, chirped, folding, side_by_side, pass: index, backwards }
    }
}

impl StepDesign {
    pub fn new(Step { axis, direction, weighted, .. }: &Step) -> Self {
        use StepKind::{Complex, FromReal, ToReal, Type1, Type2, Type3, Type4};
        let (kind, sine, orthogonal) = match (axis.kind, *direction) {
            (Kind::Complex, _) => (Complex, false, false),
            (Kind::Real, Direction::Forward) => (FromReal, false, false),
            (Kind::Real, Direction::Inverse) => (ToReal, false, false),
            (Kind::Trig { trig, orthogonal }, direction) => {
                let kind = [Type1, Type2, Type3, Type4][trig.going(direction).number() - 1];
                (kind, trig.is_sine(), orthogonal)
            }
        };
        let lens = [axis.len, axis.real_len().unwrap_or(0), axis.complex_len()];
        Self { kind, lens, sine, orthogonal, weighted: *weighted }
    }

    /// Whether it makes two outputs from each two points of the complex transform.
    pub fn mixes(&self) -> bool {
        self.lens[1] == 2 * self.lens[2] && !matches!(self.kind, StepKind::ToReal | StepKind::Type3)
    }
}

impl<const LONG: bool> Kernel for Fft<LONG> {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        source!("butterfly.cuh"),
        source!("phase.cuh"),
        source!("tile.cuh"),
        source!("line.cuh"),
        source!("step.cuh"),
        source!("arguments.cuh"),
        if LONG { source!("long.cu") } else { source!("block.cu") },
    ];

    fn name(&self) -> String {
        let Design { real, steps, long, .. } = &*self.design;
        let kinds = ["c2c", "r2c", "c2r", "trig1", "trig2", "trig3", "trig4"];
        let lens: String = steps.iter().map(|step| format!("_{}", step.lens[0])).collect();
        let pass = long.as_ref().map(|long| format!("_pass_{}", long.pass));
        format!("fft_{}_{real}{lens}{}", kinds[steps[0].kind as usize], pass.unwrap_or_default())
    }

    fn parameters(&self) -> Parameters {
        let (Design { real, stored, steps, block, .. }, access) = (&*self.design, self.access);
        let of_steps = |of: fn(&StepDesign) -> usize| steps.iter().map(of).collect::<Vec<_>>();
        let point = if steps[0].lens[0] < 1 << 27 { ElementType::I32 } else { ElementType::I64 };
        let gives_complex = matches!(steps[0].kind, StepKind::Complex | StepKind::FromReal);
        let parameters = tile_parameters(block)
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
            .flag("FACTORED", LONG)
            .ints("UNIT_STRIDES", &access.unit_strides.map(usize::from))
            .ints("PAIRED", &access.paired.map(usize::from))
            .int("DEPTH", access.depth)
            .index(access.index_bits);
        match &self.design.long {
            Some(long) => parameters
                .ints("FACTORS", &long.factors)
                .ints("KEPT", &long.kept)
                .int("FOLDING", long.folding.map_or(0, |folding| folding as usize))
                .int("PASSES", long.factors.len())
                .int("PASS", long.pass)
                .flag("CHIRPED", long.chirped)
                .flag("BACKWARDS", long.backwards)
                .flag("SIDE_BY_SIDE", long.side_by_side),
            None => parameters
                .flag("PLANE", self.design.is_plane)
                .int("HANDOVER_PITCH", block.handover_pitch)
                .element("Between", real.complex().filter(|_| gives_complex).unwrap_or(*real)),
        }
    }

    fn threads(&self) -> usize {
        self.design.block.threads
    }

    fn min_blocks(&self) -> usize {
        self.design.block.min_blocks
    }

    fn shared_bytes(&self) -> usize {
        self.design.block.shared_bytes
    }
}

fn tile_parameters(Block { tiles, held_points, .. }: &Block) -> Parameters {
    let of_tiles = |of: fn(&Tile) -> usize| tiles.iter().map(of).collect::<Vec<_>>();
    let (mut radices, mut first_passes) = (Vec::new(), vec![0]);
    for tile in tiles {
        radices.extend(&tile.algorithm.radices);
        first_passes.push(radices.len());
    }
    let roots = radices.iter().flat_map(|&radix| (0..radix).map(move |k| root(k, radix)));
    Parameters::new()
        .int("STAGES", tiles.len())
        .int("HELD_POINTS", *held_points)
        .ints("RADICES", &radices)
        .ints("FIRST_PASSES", &first_passes)
        .floats("ROOTS", bytemuck::cast_slice(&roots.collect::<Vec<_>>()))
        .ints("METHODS", &of_tiles(|tile| tile.algorithm.method as usize))
        .ints("TILE_LENS", &of_tiles(|tile| tile.algorithm.len))
        .ints("TILE_LINES", &of_tiles(|tile| tile.lines))
        .ints("PITCHES", &of_tiles(|tile| tile.pitch))
        .ints("LINE_PITCHES", &of_tiles(|tile| tile.line_pitch))
        .ints("LOADS_ACROSS", &of_tiles(|tile| tile.across[0].into()))
        .ints("STORES_ACROSS", &of_tiles(|tile| tile.across[1].into()))
        .ints("STAGED_LOADS", &of_tiles(|tile| tile.staged[0].into()))
        .ints("STAGED_STORES", &of_tiles(|tile| tile.staged[1].into()))
}
