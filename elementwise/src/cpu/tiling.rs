//! What all threads of a pass share: the size of its tiles, and a cursor for each operand.

use warpmath_simt::{CACHE_LINE, Stores};

use super::cursor::OperandCursor;
use super::interpreter::{LANE_MULTIPLE, RegisterAllocation, WORD_BYTES};
use super::tuning::{
    BURST_BYTES, LONG_TILE_BYTES, LONG_TILES_FROM_BYTES, MAX_TILE, PREFETCH_FROM_BYTES,
    REGISTER_BYTES, WORK_PER_CYCLE,
};
use crate::plan::{Operand, Pass, Store};

pub(super) struct Tiling<'a> {
    pub pass: &'a Pass<'a>,
    /// The most lanes of a tile: a power of two, and a multiple of [`LANE_MULTIPLE`].
    pub len: usize,
    pub cursors: Vec<OperandCursor>,
    pub stores: Stores,
    pub allocation: RegisterAllocation<'a>,
    /// The operands that the program loads.
    pub loads: Vec<usize>,
    /// The bytes that are loaded and stored for each point.
    bytes: usize,
    /// The number of steps in which the next tile is prefetched, if it is.
    pub prefetch_steps: Option<usize>,
}

impl<'a> Tiling<'a> {
    /// Numbers the points along `axes`, the last one fastest. Only if its tiles `may_be_long` do they pass [`MAX_TILE`].
    pub fn new(pass: &'a Pass<'a>, axes: &[usize], may_be_long: bool) -> Self {
        let (space, allocation) = (pass.space(), RegisterAllocation::new(pass.program()));
        let cursor = |operand: &Operand| {
            let along = |&axis: &usize| (space.shape[axis], operand.strides[axis]);
            OperandCursor::new(operand, &Vec::from_iter(axes.iter().map(along)))
        };
        let cursors = Vec::from_iter(pass.operands().iter().map(cursor));
        let loads = Vec::from_iter(pass.program().loads().into_iter().map(|(operand, _)| operand));
        let moved = || loads.iter().chain(pass.stores().iter().map(|store| &store.operand));
        let traffic = moved()
            .map(|&operand| {
                pass.operands()[operand]
                    .distinct(&space.shape)
                    .saturating_mul(cursors[operand].size)
            })
            .fold(0, usize::saturating_add);
        let fitting = REGISTER_BYTES / WORD_BYTES / allocation.registers.max(1);
        let bytes: usize = moved().map(|&operand| cursors[operand].size).sum();
        let longest = match may_be_long && traffic >= LONG_TILES_FROM_BYTES {
            true => (LONG_TILE_BYTES / bytes.max(WORD_BYTES)).max(MAX_TILE),
            false => MAX_TILE,
        };
        let len = 1 << fitting.clamp(LANE_MULTIPLE, longest).ilog2();
        let is_read = |store: &Store| loads.contains(&store.operand);
        // An output that has just been read is in the cache already, so streaming would not pay.
        let stores = if pass.stores().iter().any(is_read) {
            Stores::Cached
        } else {
            Stores::for_traffic(traffic)
        };
        let bursts = len * WORD_BYTES / BURST_BYTES;
        Self {
            pass,
            len,
            stores,
            bytes,
            prefetch_steps: (traffic >= PREFETCH_FROM_BYTES)
                .then(|| allocation.instructions() + bursts),
            cursors,
            allocation,
            loads,
        }
    }

    /// How many elements of the first output come before a cache line starts.
    pub fn elements_before_a_cache_line(&self) -> usize {
        let cursor = &self.cursors[self.pass.stores()[0].operand];
        cursor.address(0).align_offset(CACHE_LINE) / cursor.size
    }

    pub fn cycles_for(&self, points: usize) -> usize {
        points.saturating_mul(self.pass.program().cost() + self.bytes) / WORK_PER_CYCLE
    }

    pub fn scratch_bytes(&self) -> usize {
        self.allocation.scratch_bytes(self.len) + self.len * (self.bytes + WORD_BYTES)
    }
}
