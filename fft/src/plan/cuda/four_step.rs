//! Plans the four-step FFT on a GPU, for lines that do not fit a block.
//!
//! The length is split into two or more factors that each fit a block, and each factor is one pass
//! through global memory. A length with no good split gets Bluestein's algorithm around a four-step
//! FFT of the padded length. The kernel is `cuda/kernels/four_step.cuh`.

use super::tuning::*;
use super::{Algorithm, Block, Coalescing, GpuModel, Phase, Tile};
use crate::plan::numbers::divisors;
use crate::plan::{Axis, Folding, Step, bluestein, cheapest};
const ACROSS: Coalescing =
    Coalescing::Across { neighbours: usize::MAX, segment_bytes: FOUR_STEP_SEGMENT_BYTES };

#[derive(Clone, Debug)]
pub(crate) struct FourStep {
    /// The factors of the line, or of Bluestein's correlation. The first has the longest stride.
    pub factors: Vec<usize>,
    /// True if the passes compute Bluestein's correlation.
    pub bluestein: bool,
    /// The symmetry of a folded line, whose factors are then those of its real transform.
    pub folding: Option<Folding>,
    /// True if lines are strided and adjacent, and stay so in the workspace.
    pub side_by_side: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FourStepPass {
    /// The index of the factor that this pass transforms.
    pub index: usize,
    /// True for the passes of Bluestein's second transform, which take the factors in reverse.
    pub backwards: bool,
}

impl FourStep {
    pub fn new(model: GpuModel, axis: &Axis) -> Self {
        let (len, side_by_side) = (axis.complex_len(), Coalescing::of(axis).is_across());
        let (folding, direct_len) = Folding::of(axis).unzip();
        let direct = split(model, direct_len.unwrap_or(len));

        let is_good = direct
            .as_ref()
            .is_some_and(|(_, factors)| factors.iter().all(|&factor| factor >= MIN_GOOD_FACTOR));
        let direct = direct.map(|(cost, factors)| (cost, (factors, false)));
        let bluestein =
            bluestein::padded_lens(len, PADDING_STEP).filter(|_| !is_good).filter_map(|padded| {
                let (cost, factors) = split(model, padded)?;
                Some(((2.0 * cost - MEMORY_COST) * padded as f64 / len as f64, (factors, true)))
            });
        let (_, (factors, bluestein)) =
            cheapest(direct.into_iter().chain(bluestein)).expect("a power of two splits");
        Self { factors, bluestein, folding: folding.filter(|_| !bluestein), side_by_side }
    }

    /// Splits this transform into three factors, of which the first two have at most so many `points`.
    /// The third is whole cache lines, since strips that straddle them are slower than separate launches.
    pub fn for_strips(&self, model: GpuModel, points: usize) -> Option<Self> {
        let (len, model) = (self.points(), GpuModel { fair_share: usize::MAX, ..model });
        let heads = divisors(len).into_iter().filter(|&head| {
            head <= points && (len / head * model.value_bytes).is_multiple_of(SEGMENT_BYTES)
        });
        let splits = heads.filter_map(|head| {
            let first = divisors(head).into_iter().find(|first| first * first >= head)?;
            let factors = vec![first, head / first, len / head];
            let costs = factors.iter().map(|&factor| factor_cost(model, factor));
            Some((costs.sum::<Option<f64>>()?, factors))
        });
        Some(Self { factors: cheapest(splits)?.1, ..self.clone() })
    }

    /// Its passes, for the `step` that has this `number` in its program.
    pub fn phases(&self, model: GpuModel, number: usize, step: &Step) -> Vec<Phase> {
        let (&Self { bluestein, side_by_side, .. }, innermost) = (self, self.factors.len() - 1);
        let order = (0..=innermost).map(|index| (index, false));
        let order =
            order.chain((0..innermost).rev().filter(|_| bluestein).map(|index| (index, true)));
        let phase = |(index, backwards)| {
            let is_row = index == innermost && !side_by_side;
            let across = [!is_row, !(is_row && bluestein)];
            let block = block(model, self.factors[index], across, index == innermost && bluestein);
            let is_last = if bluestein { index == 0 && backwards } else { index == innermost };
            let untangled_len = (is_last && step.untangles()).then(|| step.axis.complex_len());
            Phase {
                steps: number..number + 1,
                block: block.expect("the factor was tried"),
                pass: Some(FourStepPass { index, backwards }),
                parts: self.subsequences(index, untangled_len),
            }
        };
        order.map(phase).collect()
    }

    /// The length of the whole transform, with any padding.
    pub fn points(&self) -> usize {
        self.factors.iter().product()
    }

    /// The shape of a line in the workspace.
    pub fn kept(&self) -> Vec<usize> {
        let mut kept = self.factors.clone();
        if let (Some(folding), [outermost, .., innermost]) = (self.folding, &mut kept[..]) {
            [*outermost, *innermost] = folding.kept([*outermost, *innermost]);
        }
        kept
    }

    /// The points that a line takes in the workspace.
    pub fn work_points(&self) -> usize {
        match self.folding {
            Some(_) => self.kept().iter().product(),
            None => self.points(),
        }
    }

    /// The number of subsequences that a line has in the pass for factor `index`. If that pass
    /// untangles a real transform of `untangled_len` complex points, they go in pairs, and one that
    /// is its own mirror image counts twice. See `PAIRS` in `four_step.cuh`.
    fn subsequences(&self, index: usize, untangled_len: Option<usize>) -> usize {
        let kept = self.kept();
        let subsequences = kept.iter().product::<usize>() / kept[index];
        untangled_len.filter(|_| self.folding.is_none()).map_or(subsequences, |len| {
            let sum =
                if self.bluestein { 2 * (self.points() - 1) - len } else { len } % subsequences;
            2 * ((sum + subsequences) / 2 + 1 - sum.div_ceil(2))
        })
    }
}

/// The block for one pass, with room for the four-step twiddles after its tile.
fn block(model: GpuModel, len: usize, across: [bool; 2], correlates: bool) -> Option<Block> {
    let (algorithm, lines) =
        model.lines(len, if across[1] { ACROSS } else { Coalescing::Along })?;
    let mut narrowing =
        std::iter::successors(Some(lines), |&lines| (lines > 2).then_some(lines / 2));
    narrowing.find_map(|lines| {
        let mut tile = Tile::new(model, algorithm.clone(), lines, across);
        if correlates {
            tile.staged = [false; 2];
        }
        let bytes = (tile.slots() + lines * algorithm.radices[0]) * model.value_bytes;
        model.block(vec![tile], lines, bytes)
    })
}

/// The cost of the pass for a `factor`, if that fits a block.
fn factor_cost(model: GpuModel, factor: usize) -> Option<f64> {
    let (algorithm, lines) = model.lines(factor, ACROSS).filter(|_| factor > 1)?;
    let (cost, _) = Algorithm::new(factor, algorithm.points() + 1)?;
    let share = (lines * algorithm.points() * model.value_bytes) as f64 / model.shared_bytes as f64;
    Some(four_step_pass_cost(cost, lines * model.value_bytes, share))
}

/// The cheapest two or more factors that each fit a block, and their cost.
fn split(model: GpuModel, len: usize) -> Option<(f64, Vec<usize>)> {
    // A small problem narrows the tiles of every split alike, so that is left out of the choice.
    let model = GpuModel { fair_share: usize::MAX, ..model };
    let costed = |factor: usize| Some((factor, factor_cost(model, factor)?));
    let choices: Vec<_> = divisors(len).into_iter().filter_map(costed).collect();
    let cost_of = |factor| choices.iter().find(|choice| choice.0 == factor).map(|choice| choice.1);

    fn best(
        len: usize,
        count: u32,
        choices: &[(usize, f64)],
        cost_of: &dyn Fn(usize) -> Option<f64>,
    ) -> Option<(f64, Vec<usize>)> {
        if count == 1 {
            return Some((cost_of(len)?, vec![len]));
        }
        // The first factor is the largest, and is best near the `count`th root of the length.
        let firsts = choices
            .iter()
            .filter(|(first, _)| len.is_multiple_of(*first) && first.saturating_pow(count) >= len);
        let splits = firsts.filter_map(|&(first, cost)| {
            let (rest_cost, rest) = best(len / first, count - 1, choices, cost_of)?;
            Some((cost + rest_cost, [vec![first], rest].concat()))
        });
        cheapest(splits.take(FACTOR_CANDIDATES))
    }
    cheapest((2..=MAX_FACTORS).filter_map(|count| best(len, count, &choices, &cost_of)).take(2))
}
