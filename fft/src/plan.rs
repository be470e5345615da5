//! Decisions as plain data.

pub(crate) mod cpu;
pub(crate) mod cuda;
pub(crate) mod twiddle;

use warpmath_device::backend::{Layout, Loop, Nest};

/// The longest transform that fits the shared memory of one block on every supported GPU.
pub(crate) const MAX_LEN: usize = 4096;

/// The operands' places in a [`Job`].
pub(crate) const TO: usize = 0;
pub(crate) const FROM: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Inverse,
}

/// One call in canonical form: a batch of strided lines, each transformed by itself.
#[derive(Debug)]
pub(crate) struct Job {
    pub line: Loop<2>,
    pub batch: Nest<2>,
    pub direction: Direction,
    pub scale: f64,
}

impl Job {
    #[inline(always)]
    pub fn new(from: &Layout, to: &Layout, axis: usize, direction: Direction, scale: f64) -> Self {
        let along = |axis| Loop::along(axis, [to, from]);
        Self {
            line: along(axis),
            batch: Nest::in_memory_order(to.rank(), |other| {
                if other == axis { Loop::ONCE } else { along(other) }
            }),
            direction,
            scale,
        }
    }
}
