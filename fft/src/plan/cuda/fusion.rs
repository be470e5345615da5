//! Fuses two or three launches into one, so that a large batch goes through memory once.
//!
//! Each launch becomes a *phase*. They all work on the same *signals*: long lines, or the planes or
//! volumes of the innermost axes. Between phases a signal stays in the shared memory of a cluster if
//! it fits, and otherwise in L2. The kernels are `cuda/kernels/cluster.cu` and `ring.cu`.

use warpmath_runtime::cuda::GridScratch;

use super::tuning::*;
use super::{Block, GpuModel, Method, Phase, StageRecipe, Tile};
use crate::plan::{AxisKind, Step};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fusion {
    pub medium: Medium,
    /// The lines, planes or subsequences that a signal has in each phase.
    pub lines: Vec<usize>,
    /// The signals between the one that a cluster works on and the one that it prefetches.
    pub lookahead: usize,
    pub strip: Option<Strip>,
}

/// A signal of a four-step FFT that is not one line. Its subsequences are read in runs of its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Strip {
    /// So many lines that lie side by side.
    Lines(usize),
    /// The first two axes of a line of three factors, at `width` adjacent places on the third. A line has
    /// `count` such strips, and its later passes are launches of their own.
    Columns { width: usize, count: usize },
}

impl Strip {
    pub fn width(self) -> usize {
        let (Self::Lines(width) | Self::Columns { width, .. }) = self;
        width
    }
}

/// Where a signal stays between two phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Medium {
    /// The shared memory of so many blocks.
    Cluster(usize),
    Ring(Ring),
}

/// The order of the work on signals that stay in L2. `ring.cu` explains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ring {
    /// The signals in a group.
    pub group: usize,
    /// The groups by which each phase follows the one before it.
    pub lag: usize,
    /// The groups that can be under way.
    pub slots: usize,
}

/// The phases that would be fused, and the `lines` that a signal has in each.
struct Signal<'a> {
    /// All the steps of the program.
    steps: &'a [Step],
    phases: &'a [Phase],
    lines: &'a [usize],
}

impl Signal<'_> {
    fn points(&self) -> usize {
        self.lines[0] * self.phases[0].block.item_points()
    }

    /// True if the phases can hand over in shared memory. Only a plane whose rows come first has its
    /// points in the order that the next phase expects.
    fn can_hand_over(&self) -> bool {
        self.phases.iter().enumerate().all(|(number, phase)| {
            let own = &self.steps[phase.steps.clone()];
            let is_plane = own[0].axis != own[own.len() - 1].axis;
            (!is_plane || number == 0 && own[0].axis.stride == 1)
                && phase.block.tiles.iter().all(|tile| tile.algorithm.method == Method::CooleyTukey)
        })
    }
}

impl GpuModel {
    /// Fuses the first of `stages` with those after it, or its own passes, if that gains. Returns the
    /// new stage, and the number of those that it replaces.
    pub(super) fn fuse(
        self,
        steps: &[Step],
        stages: &[StageRecipe],
    ) -> Option<(StageRecipe, usize)> {
        let batch_bytes = self.fair_share.saturating_mul(self.multiprocessors * self.value_bytes);
        if self.max_cluster == 1 || batch_bytes < self.l2_bytes / MIN_FUSED_L2_FRACTION {
            return None;
        }
        let (count, lines) = match &stages[0].four_step {
            Some(four_step) if four_step.folding.is_some() => return None,
            Some(four_step) if four_step.side_by_side || four_step.factors.len() > 2 => {
                return Some((self.in_strips(steps, &stages[0], batch_bytes)?, 1));
            }
            Some(_) => (1, stages[0].phases.iter().map(|phase| phase.parts).collect()),
            None => chain(steps, stages)?,
        };
        let phases = Vec::from_iter(stages[..count].iter().flat_map(|stage| stage.phases.clone()));
        let signal = &Signal { steps, phases: &phases, lines: &lines };
        let (phases, fusion) = (self.in_cluster(signal, MAX_QUICK_CLUSTER, true))
            .or_else(|| self.in_ring(signal, batch_bytes))
            .or_else(|| self.in_cluster(signal, self.max_cluster, true))
            .or_else(|| self.in_cluster(signal, MAX_LOOSE_CLUSTER, false))?;
        let (steps, four_step) =
            (stages[0].steps.start..stages[count - 1].steps.end, stages[0].four_step.clone());
        Some((StageRecipe { steps, phases, four_step, fusion: Some(fusion) }, count))
    }

    /// A ring for a four-step FFT whose lines lie side by side, or have more than two factors.
    fn in_strips(
        self,
        steps: &[Step],
        stage: &StageRecipe,
        batch_bytes: usize,
    ) -> Option<StageRecipe> {
        let (mut stage, number) = (stage.clone(), stage.steps.start);
        let (four_step, roomy_bytes) =
            (stage.four_step.as_mut()?, self.l2_bytes / LONG_SIGNAL_L2_FRACTION);
        let columns = match (four_step.factors.len(), four_step.side_by_side) {
            (2, _) => None,
            (_, true) => return None,
            (_, false) => {
                *four_step = four_step.for_strips(self, roomy_bytes / SEGMENT_BYTES)?;
                stage.phases = four_step.phases(self, number, &steps[number]);
                Some(four_step.factors[2])
            }
        };
        let (fused, others) = stage.phases.split_at(columns.map_or(stage.phases.len(), |_| 2));
        let parts = Vec::from_iter(fused.iter().map(|phase| phase.parts / columns.unwrap_or(1)));
        let points = Signal { steps, phases: fused, lines: &parts }.points();
        let run_bytes = (roomy_bytes / points).clamp(SEGMENT_BYTES, WIDE_SEGMENT_BYTES);
        let widest = columns.map_or(steps[number].axis.stride, |own| 1 << own.trailing_zeros());
        let width = widest.min(1 << (run_bytes / self.value_bytes).ilog2());

        let lines = &Vec::from_iter(parts.iter().map(|parts| parts * width));
        let (mut phases, mut fusion) =
            self.in_ring(&Signal { steps, phases: fused, lines }, batch_bytes)?;
        fusion.strip = Some(Strip::Lines(width));
        if let Some(columns) = columns {
            fusion.strip = Some(Strip::Columns { width, count: columns / width });
            // No block may reach into the next strip.
            for (lines, phase) in fusion.lines.iter_mut().zip(&phases) {
                *lines = lines.next_multiple_of(phase.block.items);
            }
        }
        phases.extend_from_slice(others);
        Some(StageRecipe { phases, fusion: Some(fusion), ..stage })
    }

    /// The smallest cluster of up to `most` blocks that holds the signal. If it is `snug`, its blocks
    /// have equal shares, which are powers of two and so fill their warps and their cache lines.
    fn in_cluster(self, signal: &Signal, most: usize, snug: bool) -> Option<(Vec<Phase>, Fusion)> {
        let (&Signal { phases, lines, .. }, bytes) = (signal, signal.points() * self.value_bytes);
        if bytes <= CLUSTER_BLOCK_BYTES || !signal.can_hand_over() {
            return None;
        }
        let plan = |blocks: usize| {
            // Adjacent lines go in whole sectors, which also keeps mirrored subsequences in pairs.
            let share = |(phase, lines): (&Phase, &usize)| match phase.block.tiles[0].across[1] {
                true => lines.div_ceil(blocks).next_multiple_of(SECTOR_BYTES / self.value_bytes),
                false => lines.div_ceil(blocks),
            };
            let shares = Vec::from_iter(phases.iter().zip(lines).map(share));
            let fits = phases.iter().zip(lines).zip(&shares).all(|((phase, &lines), &share)| {
                share * phase.block.item_points() * self.value_bytes <= CLUSTER_BLOCK_BYTES
                    && (!snug
                        || share.is_power_of_two()
                            && share * blocks == lines
                            && blocks.is_power_of_two())
            });
            let phases = fits.then(|| self.resized(signal, &shares, true))??;
            let lookahead = (self.l2_bytes / PREFETCHED_L2_FRACTION).div_ceil(bytes);
            let fusion = Fusion {
                medium: Medium::Cluster(blocks),
                lines: lines.to_vec(),
                lookahead,
                strip: None,
            };
            phases.iter().all(|phase| self.can_hold_tiles(&phase.block)).then_some((phases, fusion))
        };
        (2..=most.min(self.max_cluster)).find_map(plan)
    }

    /// True if the threads have the registers to hold a whole tile while they hand it over.
    fn can_hold_tiles(self, block: &Block) -> bool {
        let held = |tile: &Tile, radix: usize| {
            (tile.lines * tile.algorithm.points() / radix).div_ceil(block.threads) * radix
        };
        let ends = |tile: &Tile| {
            let radices = &tile.algorithm.radices;
            held(tile, radices[0]).max(held(tile, radices[radices.len() - 1]))
        };
        let bytes = block.tiles.iter().map(ends).fold(0, usize::max) * self.value_bytes;
        bytes + WORKING_REGISTER_BYTES <= REGISTER_FILE_BYTES / (block.threads * block.min_blocks)
    }

    fn in_ring(self, signal: &Signal, batch_bytes: usize) -> Option<(Vec<Phase>, Fusion)> {
        let (&Signal { phases, lines, .. }, bytes) = (signal, signal.points() * self.value_bytes);
        let item_bytes = |phase: &Phase| phase.block.item_points() * self.value_bytes;
        let block_bytes = RING_BLOCK_BYTES.min(self.shared_bytes * 7 / 16);
        let share = |phase: &Phase| 1 << (block_bytes / item_bytes(phase)).max(1).ilog2();
        let shares = Vec::from_iter(phases.iter().map(|phase| phase.block.items.max(share(phase))));
        let mut phases = self.resized(signal, &shares, false)?;
        if bytes > self.l2_bytes / LONG_SIGNAL_L2_FRACTION {
            phases
                .iter_mut()
                .for_each(|Phase { block, .. }| block.min_blocks = block.min_blocks.min(2));
        }
        // A phase seldom waits if it lags by a little more than its running blocks hold.
        let tiles = phases.iter().map(|phase| phase.block.items * item_bytes(phase)).sum::<usize>();
        let running =
            self.multiprocessors * phases[0].block.min_blocks * tiles / phases.len().pow(2);
        let group = (self.l2_bytes / GROUP_L2_FRACTION).div_ceil(bytes);
        let lag = (running * LAG_PERCENT / 100).div_ceil(group * bytes);
        let ring = Ring { group, lag, slots: phases.len() * lag };
        let fusion =
            Fusion { medium: Medium::Ring(ring), lines: lines.to_vec(), lookahead: 0, strip: None };
        let fits = batch_bytes > (MIN_RING_L2S * self.l2_bytes).max(ring.slots * group * bytes)
            && bytes <= self.l2_bytes / RING_SIGNAL_L2_FRACTION
            && phases.len() * ring.slots < GridScratch::COUNTERS;
        fits.then_some((phases, fusion))
    }

    /// The phases with blocks of one shape that take these `shares` of lines, if they fit.
    fn resized(self, signal: &Signal, shares: &[usize], hands_over: bool) -> Option<Vec<Phase>> {
        let &Signal { steps, phases, .. } = signal;
        let resize = |(phase, &items): (&Phase, &usize)| {
            let Block { ref tiles, items: old, handover_pitch, .. } = phase.block;
            let tile = |tile: &Tile| Tile {
                staged: tile.staged,
                ..Tile::new(self, tile.algorithm.clone(), tile.lines / old * items, tile.across)
            };
            let tiles = Vec::from_iter(tiles.iter().map(tile));
            // A line of a real transform has one more point in its spectrum than in its tile.
            let handed = match (hands_over, phase.pass) {
                (true, None) => items * spectrum_points(&steps[phase.steps.clone()]),
                _ => 0,
            };
            let is_real =
                matches!(steps[0].axis.kind, AxisKind::Trig { .. }) && phase.pass.is_none();
            let bytes = handed.max(tiles[0].lines * handover_pitch) * self.value_bytes
                / (1 + usize::from(is_real));
            let fits = items * phase.block.item_points() <= self.most_points();
            let block = self.block(tiles, items, bytes).filter(|_| fits)?;
            Some(Phase { block: Block { handover_pitch, ..block }, ..phase.clone() })
        };
        let mut phases = phases.iter().zip(shares).map(resize).collect::<Option<Vec<_>>>()?;
        let most = |of: &dyn Fn(&Block) -> usize| {
            phases.iter().map(|phase| of(&phase.block)).fold(0, usize::max)
        };
        let (threads, tile_slots) = (most(&|block| block.threads), most(&|block| block.tile_slots));
        let twiddles = if phases[0].pass.is_some() { most(&Block::four_step_twiddles) } else { 0 };
        let shared_bytes =
            most(&|block| block.shared_bytes).max((tile_slots + twiddles) * self.value_bytes);
        let fewest = phases.iter().map(|phase| phase.block.min_blocks).min()?;
        let min_blocks = fewest.min(self.resident(shared_bytes));
        for Phase { block, .. } in &mut phases {
            *block = Block { threads, tile_slots, shared_bytes, min_blocks, ..block.clone() };
        }
        (min_blocks > 0).then_some(phases)
    }
}

/// The points that the axes of a phase's `steps` have in the spectrum.
fn spectrum_points(steps: &[Step]) -> usize {
    let len = |step: &Step| step.lens()[0].min(step.lens()[1]);
    match steps {
        [first, second] if first.axis != second.axis => len(first) * len(second),
        _ => len(&steps[0]),
    }
}

/// How many of `stages` alternate between the innermost axes and the one outside them, if at least
/// two do, and the lines or planes that each has in a signal.
fn chain(steps: &[Step], stages: &[StageRecipe]) -> Option<(usize, Vec<usize>)> {
    let own = |stage: &StageRecipe| stage.four_step.is_none().then(|| &steps[stage.steps.clone()]);
    let (first, second) = (own(&stages[0])?, own(stages.get(1)?)?);
    // The least stride of some steps, and the points that they span if they have no gaps.
    let span = |steps: &[Step]| {
        let strides = steps.iter().map(|step| step.axis.stride);
        let end = |step: &Step| step.axis.stride * spectrum_points(std::slice::from_ref(step));
        let (least, end) = (strides.min()?, steps.iter().map(end).max()?);
        (least * spectrum_points(steps) == end).then_some([least, end])
    };
    let mut spans = [span(first)?, span(second)?];
    spans.sort_unstable();
    if spans[0][0] != 1 || spans[0][1] != spans[1][0] {
        return None;
    }
    // A convolution comes back to the axes of its first stage.
    let third = stages.get(2).and_then(own).filter(|third| Step::axes(third) == Step::axes(first));
    let [before, after] = [second, first].map(spectrum_points);
    let lines = Vec::from_iter([before, after].into_iter().chain(third.map(|_| before)));
    Some((lines.len(), lines))
}
