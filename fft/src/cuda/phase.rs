//! One phase of a stage, and its arguments: those that the plan fixes, and those of a call.

use bytemuck::Zeroable;
use warpmath_device::Result;
use warpmath_runtime::LoopNest;
use warpmath_runtime::cuda::{Parameters, Stream};

use super::kernel::{
    Access, Arguments, FourStepSpec, HashedSpec, KernelSpec, StepArguments, StepSpec,
};
use super::tables::Tables;
use crate::plan::cuda::{Block, FourStep, Medium, StageRecipe, Strip};
use crate::plan::{AxisKind, Direction, Program, Region, Role, Step, trig};

pub(super) struct Phase {
    steps: Vec<Step>,
    spec: HashedSpec,
    /// The arguments that the plan fixes. The others are zero.
    arguments: Arguments,
}

/// A phase that is bound to the arrays of a call.
pub(super) struct BoundPhase<'a> {
    pub spec: &'a HashedSpec,
    pub access: Access,
    pub arguments: Arguments,
    /// The size of its input if it is fused and that is contiguous, and otherwise 0.
    pub input_bytes: usize,
}

impl Phase {
    /// The phase with this `number` in its `stage`.
    pub fn new(program: &Program, stage: &StageRecipe, number: usize) -> Self {
        let own = &stage.phases[number];
        let steps = program.steps[own.steps.clone()].to_vec();
        let (first, last) = (&steps[0], &steps[steps.len() - 1]);
        let fusion = stage.fusion.as_ref().filter(|own| number < own.lines.len());
        let cluster = fusion.filter(|own| matches!(own.medium, Medium::Cluster(_)));
        let is_ring = fusion.is_some() && cluster.is_none();
        let (strip, signal_lines) = fusion.map_or((None, 1), |own| (own.strip, own.lines[number]));
        // Neighbouring threads write neighbouring places, whether they take lines or points.
        let handover = |number: usize| {
            let (points, block) = (*cluster?.lines.get(number + 1)?, &stage.phases[number].block);
            let points = stage.four_step.as_ref().map_or(points, |_| block.tiles[0].algorithm.len);
            let is_across = block.tiles[0].across[1];
            Some(if is_across { [block.items, 1, block.items] } else { [block.items, points, 1] })
        };
        let spec = KernelSpec {
            real: program.real(),
            stored: [last.to, first.from].map(|role| program.element(role)),
            steps: steps.iter().map(StepSpec::new).collect(),
            block: own.block.clone(),
            is_plane: first.axis != last.axis,
            four_step: stage
                .four_step
                .as_ref()
                .zip(own.pass)
                .map(|(all, own)| FourStepSpec::new(all, own, strip.map_or(0, Strip::width))),
            signal_lines,
            signal_items: match strip {
                Some(Strip::Columns { .. }) => 0,
                _ => signal_lines / own.parts,
            },
            parts: own.parts,
            streamed: [number + 1 == stage.phases.len(), number == 0, false]
                .map(|is_end| is_end && is_ring),
            handovers: [number.checked_sub(1).and_then(handover), handover(number)],
        };
        Self { steps, spec: spec.into(), arguments: Arguments::zeroed() }
    }

    /// Fills in the arguments that the plan fixes.
    pub fn load_tables(
        &mut self,
        stream: &Stream,
        tables: &mut Tables,
        four_step: Option<&FourStep>,
    ) -> Result<()> {
        let Self { steps, spec, arguments } = self;
        let line_bytes = steps[0].lens()[0] * spec.stored[1].size();
        arguments.lookahead = spec.block.lookahead(line_bytes, stream.properties().multiprocessors);
        for (index, (step, tile)) in steps.iter().zip(&spec.block.tiles).enumerate() {
            let Step { axis, direction, scale, .. } = *step;
            let gain = match axis.kind {
                AxisKind::Trig { trig, .. } => trig::gain(trig.in_direction(direction), axis.len),
                _ => 1.0,
            };
            let [real_twiddles, trig_twiddles] =
                tables.of_step(stream, &axis, four_step.is_some())?;
            arguments.steps[index] = StepArguments {
                real_twiddles,
                trig_twiddles,
                scale: scale * gain,
                inverse: u64::from(direction == Direction::Inverse),
            };
            arguments.tiles[index] = tables.of_tile(stream, &tile.algorithm)?;
        }
        if let Some(four_step) = four_step {
            [arguments.four_step_twiddles, arguments.chirp, arguments.bluestein_weights] =
                tables.of_four_step(stream, &steps[0].axis, four_step)?;
        }
        Ok(())
    }

    /// Describes it in a line of text.
    pub fn recipe(&self) -> String {
        let parts = self.steps.iter().zip(&self.spec.block.tiles);
        let parts: Vec<_> =
            parts.map(|(step, tile)| format!("{step}: {}", tile.algorithm)).collect();
        let pass = self.spec.four_step.as_ref().map(|four_step| {
            let whole = if four_step.bluestein {
                "Bluestein by "
            } else if four_step.folding.is_some() {
                "folded "
            } else {
                ""
            };
            format!(", four-step factor {} of {whole}{:?}", four_step.pass, four_step.factors)
        });
        let Block { items, threads, .. } = self.spec.block;
        format!(
            "{}{}; {items} to a block of {threads} threads",
            parts.join("; "),
            pass.unwrap_or_default()
        )
    }

    /// Binds it to the arrays of `region`. Fused steps must all number their signals alike.
    pub fn bind(&self, region: &Region, is_fused: bool) -> BoundPhase<'_> {
        let (first, last) = (&self.steps[0], &self.steps[self.steps.len() - 1]);
        let weighted = self.steps.iter().find(|step| step.weighted);
        // Weights that are not used must not keep loops from merging.
        let roles = [last.to, first.from, weighted.map_or(last.to, |_| Role::Weights)];
        let batch: LoopNest<3> = match is_fused && self.spec.four_step.is_none() {
            true => region.batch_by_axes(Step::axes(&self.steps), roles),
            false => region.batch(Step::axes(&self.steps), roles),
        };
        let along = [last, first, weighted.unwrap_or(last)];
        let unit_strides =
            [0, 1, 2].map(|i| region.operand(roles[i]).strides[along[i].axis.index] == 1);
        let paired = [0, 1, 2].map(|i| {
            let (operand, axis) = (region.operand(roles[i]), along[i].axis);
            let is_even = |other: usize| {
                other == axis.index || region.shape[other] == 1 || operand.strides[other] % 2 == 0
            };
            axis.kind == AxisKind::Real
                && operand.element == operand.element.real()
                && unit_strides[i]
                && operand.origin.add(0).addr().is_multiple_of(2 * operand.element.size())
                && (0..region.shape.len()).all(is_even)
        });
        let [to, from, weights] =
            roles.map(|role| region.operand(role).origin.add(0).expose_provenance() as u64);
        let axes = [first, last].map(|step| region.along(step.axis.index, roles));
        let (items, loops, depth) = (batch.count(), batch.loops(), batch.depth());
        let work_points = self.spec.four_step.as_ref().map_or(0, |own| own.kept.iter().product());
        // The strips of columns are padded, at most to four times their subsequences.
        let subsequences =
            items * self.spec.parts * if self.spec.signal_items == 0 && is_fused { 4 } else { 1 };
        let index_bits = Parameters::index_bits(subsequences.max(8 * work_points));
        let neighbours = loops[0].len;
        BoundPhase {
            spec: &self.spec,
            access: Access { unit_strides, paired, depth, index_bits },
            arguments: Arguments {
                to,
                from,
                weights,
                items,
                axes,
                neighbours,
                batch: loops,
                ..self.arguments
            },
            input_bytes: if is_fused { contiguous_bytes(region, first) } else { 0 },
        }
    }
}

/// The size of the array that `step` reads if it is contiguous and row-major, and otherwise 0.
fn contiguous_bytes(region: &Region, step: &Step) -> usize {
    let (operand, mut stride) = (region.operand(step.from), 1);
    let is_contiguous = (0..region.shape.len()).rev().all(|axis| {
        let len = if axis == step.axis.index { step.lens()[0] } else { region.shape[axis] };
        let fits = len == 1 || operand.strides[axis] == stride as isize;
        stride *= len;
        fits
    });
    if is_contiguous { stride * operand.element.size() } else { 0 }
}
