//! What all threads of a pass share: the size of its tiles, and the way to each operand.

use warpmath_simt::{CACHE_LINE, Stores};

use super::machine::{Allocation, WORD_BYTES};
use super::port::Port;
use super::strip::ROUND;
use crate::plan::{Operand, Pass, Store};

pub(super) const MAX_TILE: usize = 512;
/// What the registers may take of the L1 cache.
const REGISTER_BYTES: usize = 20 << 10;
/// What a store writes between two turns of the prefetcher.
pub(super) const BURST_BYTES: usize = 1024;
/// A pass that moves less finds its inputs in the cache.
const PREFETCH_FROM_BYTES: usize = 1 << 20;

pub(super) struct Tiles<'a> {
    pub pass: &'a Pass<'a>,
    /// The most lanes of a tile: a power of two, and whole rounds.
    pub len: usize,
    pub ports: Vec<Port>,
    pub stores: Stores,
    pub allocation: Allocation<'a>,
    pub loads: Vec<usize>,
    /// What is loaded and stored for each point.
    bytes: usize,
    /// Over how many turns the next tile is prefetched, if it is.
    pub prefetch_turns: Option<usize>,
}

impl<'a> Tiles<'a> {
    /// Numbers the points along `axes`, the last one fastest.
    pub fn new(pass: &'a Pass<'a>, axes: &[usize]) -> Self {
        let (space, allocation) = (&pass.space, Allocation::new(pass.program));
        let port = |operand: &Operand| {
            let along = |&axis: &usize| (space.shape[axis], operand.strides[axis]);
            Port::new(operand, &Vec::from_iter(axes.iter().map(along)))
        };
        let ports = Vec::from_iter(pass.operands.iter().map(port));
        let loads = Vec::from_iter(pass.program.loads().into_iter().map(|(operand, _)| operand));
        let moved = || loads.iter().chain(pass.stores.iter().map(|store| &store.operand));
        let traffic = moved()
            .map(|&operand| {
                pass.operands[operand].distinct(&space.shape).saturating_mul(ports[operand].size)
            })
            .fold(0, usize::saturating_add);
        let fitting = REGISTER_BYTES / WORD_BYTES / allocation.registers.max(1);
        let len = 1 << fitting.clamp(ROUND, MAX_TILE).ilog2();
        let is_read = |store: &Store| loads.contains(&store.operand);
        // What has just been read is in the cache already.
        let stores = if pass.stores.iter().any(is_read) {
            Stores::Cached
        } else {
            Stores::for_traffic(traffic)
        };
        let bursts = len * WORD_BYTES / BURST_BYTES;
        Self {
            pass,
            len,
            stores,
            bytes: moved().map(|&operand| ports[operand].size).sum(),
            prefetch_turns: (traffic >= PREFETCH_FROM_BYTES)
                .then(|| allocation.instructions() + bursts),
            ports,
            allocation,
            loads,
        }
    }

    /// How many elements of the first output come before a cache line starts.
    pub fn elements_before_a_line(&self) -> usize {
        let port = &self.ports[self.pass.stores[0].operand];
        port.address(0).align_offset(CACHE_LINE) / port.size
    }

    pub fn cycles_for(&self, points: usize) -> usize {
        points.saturating_mul(self.pass.program.cost() + self.bytes) / 8
    }

    pub fn scratch_bytes(&self) -> usize {
        self.allocation.scratch_bytes(self.len) + self.len * (self.bytes + WORD_BYTES)
    }
}
