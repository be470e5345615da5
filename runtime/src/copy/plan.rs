//! Chooses the order in which a copy visits its elements.

use super::tuning::MIN_TILED_LEN;
use crate::{FROM, Layout, Loop, LoopNest};

#[derive(Debug)]
pub(super) enum CopyPlan {
    /// Follows the target's memory, which is good enough for the source.
    Runs(LoopNest<2>),
    /// The two sides run along different axes, so square tiles use whole cache lines of both.
    Tiles(Planes),
}

/// A stack of matrices to transpose.
#[derive(Debug)]
pub(super) struct Planes {
    pub along_to: Loop<2>,
    pub along_from: Loop<2>,
    pub stack: LoopNest<2>,
}

impl CopyPlan {
    pub fn new(from: &Layout, to: &Layout) -> Self {
        let nest = LoopNest::elementwise([to, from]);
        let loops = &nest.loops()[..nest.depth()];
        let source_step = |level: &usize| loops[*level].strides[FROM].unsigned_abs();
        let nearest =
            (0..loops.len()).filter(|level| source_step(level) > 0).min_by_key(source_step);
        match nearest {
            Some(level)
                if source_step(&level) < source_step(&0)
                    && loops[level].len.min(loops[0].len) >= MIN_TILED_LEN =>
            {
                let stack = LoopNest::in_memory_order(loops.len(), |other| {
                    if other == 0 || other == level { Loop::ONCE } else { loops[other] }
                });
                Self::Tiles(Planes { along_to: loops[0], along_from: loops[level], stack })
            }
            _ => Self::Runs(nest),
        }
    }
}

impl Planes {
    /// The number of tiles with `side` elements a side: along the target, along the source, in all.
    pub fn tiles(&self, side: usize) -> [usize; 3] {
        let [along_to, along_from] =
            [self.along_to, self.along_from].map(|axis| axis.len.div_ceil(side));
        [along_to, along_from, along_to * along_from * self.stack.count()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(shape: &[usize], to: &[isize], from: &[isize]) -> CopyPlan {
        CopyPlan::new(&Layout::strided(shape, from), &Layout::strided(shape, to))
    }

    #[test]
    fn equal_layouts_are_one_run_in_any_axis_order() {
        let CopyPlan::Runs(nest) = plan(&[4, 5, 6], &[1, 24, 4], &[1, 24, 4]) else {
            panic!("tiled")
        };
        assert_eq!(nest.inner(), Loop { len: 120, strides: [1, 1] });
    }

    #[test]
    fn only_large_transposes_are_tiled() {
        let CopyPlan::Tiles(planes) = plan(&[3, 40, 50], &[2000, 50, 1], &[2000, 1, 40]) else {
            panic!("not tiled")
        };
        assert_eq!(planes.tiles(32), [2, 2, 12]);
        assert!(matches!(plan(&[4, 50], &[50, 1], &[1, 4]), CopyPlan::Runs(_)));
        assert!(matches!(plan(&[40, 50], &[50, 1], &[1, 0]), CopyPlan::Runs(_)));
    }
}
