//! Lines that take several passes through global memory.

use super::{Algorithm, Block, Machine, Reach, Tile};
use crate::plan::numbers::divisors;
use crate::plan::prime::Bluestein;
use crate::plan::{Axis, Folding, cheapest};

/// Of reading and writing a point, in the units of [`Algorithm::new`].
const MEMORY_COST: f64 = 19.0;
const ACROSS: Reach = Reach::Across { neighbours: usize::MAX, segment_bytes: 64 };

#[derive(Clone, Debug)]
pub(crate) struct Long {
    /// Of the line, or of Bluestein's correlation. The first has the longest stride.
    pub factors: Vec<usize>,
    pub chirped: bool,
    /// If there is one, the factors are those of the real transform.
    pub folding: Option<Folding>,
    pub side_by_side: bool,
    pub passes: Vec<Pass>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pass {
    /// Which factor it transforms.
    pub index: usize,
    /// Whether it follows the correlation.
    pub backwards: bool,
    pub block: Block,
}

impl Long {
    pub fn new(machine: Machine, axis: &Axis) -> Self {
        let (len, side_by_side) = (axis.complex_len(), Reach::of(axis).is_across());
        let (folding, direct_len) = Folding::of(axis).unzip();
        let direct = split(machine, direct_len.unwrap_or(len));
        // Only a split with a short factor wastes enough of a pass to lose to twice the passes.
        let is_good =
            direct.as_ref().is_some_and(|(_, factors)| factors.iter().all(|&factor| factor >= 16));
        let direct = direct.map(|(cost, factors)| (cost, (factors, false)));
        let chirped = Bluestein::padded_lens(len, 64).filter(|_| !is_good).filter_map(|padded| {
            let (cost, factors) = split(machine, padded)?;
            Some(((2.0 * cost - MEMORY_COST) * padded as f64 / len as f64, (factors, true)))
        });
        let (_, (factors, chirped)) =
            cheapest(direct.into_iter().chain(chirped)).expect("a power of two splits");

        let innermost = factors.len() - 1;
        let order = (0..=innermost).map(|index| (index, false));
        let order =
            order.chain((0..innermost).rev().filter(|_| chirped).map(|index| (index, true)));
        let pass = |(index, backwards)| {
            let is_row = index == innermost && !side_by_side;
            let across = [!is_row, !(is_row && chirped)];
            let block = block(machine, factors[index], across, index == innermost && chirped);
            Pass { index, backwards, block: block.expect("the factor was tried") }
        };
        let passes = order.map(pass).collect();
        Self { factors, chirped, folding: folding.filter(|_| !chirped), side_by_side, passes }
    }

    /// Of the whole transform.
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

    /// The strands of a line in the pass for factor `index`. If it pairs the points of a transform
    /// of `mixed_len`, a strand that is its own mirror counts twice. See `PAIRS` in `long.cu`.
    pub fn strands(&self, index: usize, mixed_len: Option<usize>) -> usize {
        let kept = self.kept();
        let strands = kept.iter().product::<usize>() / kept[index];
        mixed_len.filter(|_| self.folding.is_none()).map_or(strands, |len| {
            let sum = if self.chirped { 2 * (self.points() - 1) - len } else { len } % strands;
            2 * ((sum + strands) / 2 + 1 - sum.div_ceil(2))
        })
    }
}

/// With room for the twist after the tile.
fn block(machine: Machine, len: usize, across: [bool; 2], correlates: bool) -> Option<Block> {
    let (algorithm, lines) = machine.lines(len, if across[1] { ACROSS } else { Reach::Along })?;
    let mut narrowing =
        std::iter::successors(Some(lines), |&lines| (lines > 2).then_some(lines / 2));
    narrowing.find_map(|lines| {
        let mut tile = Tile::new(machine, algorithm.clone(), lines, across);
        if correlates {
            tile.staged = [false; 2];
        }
        let bytes = (tile.slots() + lines * algorithm.radices[0]) * machine.value_bytes;
        machine.block(vec![tile], lines, bytes)
    })
}

/// The cheapest two or more factors that each fit a block, and their cost.
fn split(machine: Machine, len: usize) -> Option<(f64, Vec<usize>)> {
    let costed = |factor: usize| {
        let (algorithm, lines) = machine.lines(factor, ACROSS).filter(|_| factor > 1)?;
        let (cost, _) = Algorithm::new(factor, algorithm.points() + 1)?;
        // Memory is slower in short runs, and a multiprocessor with one block cannot overlap it.
        let narrowness = 64.0 / (lines * machine.value_bytes) as f64;
        let bulk =
            (lines * algorithm.points() * machine.value_bytes) as f64 / machine.shared_bytes as f64;
        Some((factor, MEMORY_COST * (1.0 + 0.1 * narrowness + 0.6 * bulk * bulk) + 0.3 * cost))
    };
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
        // The first is the largest, and the nearer to the root the better.
        let firsts = choices
            .iter()
            .filter(|(first, _)| len.is_multiple_of(*first) && first.saturating_pow(count) >= len);
        let splits = firsts.filter_map(|&(first, cost)| {
            let (rest_cost, rest) = best(len / first, count - 1, choices, cost_of)?;
            Some((cost + rest_cost, [vec![first], rest].concat()))
        });
        cheapest(splits.take(4))
    }
    cheapest((2..=6).filter_map(|count| best(len, count, &choices, &cost_of)).take(2))
}
