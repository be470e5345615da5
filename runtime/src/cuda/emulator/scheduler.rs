//! The memory and the streams of all emulated GPUs.
//!
//! Queued work runs as late as it can: when the host waits for it, or for work that waits for it.
//! So a missing dependency gives a wrong result every time.

use std::collections::{BTreeMap, VecDeque};

use warpmath_simt::Buffer;

use super::compiler::{self, Grid, bounds};
use crate::{Result, ensure, error};

pub(super) const MEMORY_BYTES: usize = 2 << 30;
/// Fresh memory reads as NaN, or as an enormous index.
const POISON: u8 = 0xff;
/// Keeps an access past the end of an allocation from landing in the next.
const GAP_BYTES: usize = 4096;

/// The point in a stream after a number of its operations.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub stream: usize,
    pub operations: usize,
}

#[derive(Clone)]
pub(super) enum Operation {
    Wait(Point),
    Free(u64),
    Zero {
        to: u64,
        bytes: usize,
    },
    Copy {
        from: u64,
        to: u64,
        bytes: usize,
    },
    Launch {
        name: String,
        entry: usize,
        blocks: u32,
        cluster: u32,
        threads: u32,
        shared_bytes: u32,
        arguments: Vec<u64>,
    },
}

struct Queue {
    gpu: usize,
    finished: usize,
    waiting: VecDeque<Operation>,
}

struct Memory {
    gpu: usize,
    bytes: usize,
    _buffer: Buffer,
}

pub(super) struct Scheduler {
    streams: Vec<Queue>,
    /// The allocations, by address.
    memory: BTreeMap<u64, Memory>,
    /// The first fault of each GPU that has one.
    faults: BTreeMap<usize, String>,
}

impl Scheduler {
    pub const fn new() -> Self {
        Self { streams: Vec::new(), memory: BTreeMap::new(), faults: BTreeMap::new() }
    }

    pub fn create_stream(&mut self, gpu: usize) -> usize {
        self.streams.push(Queue { gpu, finished: 0, waiting: VecDeque::new() });
        self.streams.len() - 1
    }

    pub fn enqueue(&mut self, stream: usize, operation: Operation) -> Result<()> {
        self.streams[stream].waiting.push_back(operation);
        Ok(())
    }

    pub fn end_of(&self, stream: usize) -> Point {
        let queue = &self.streams[stream];
        Point { stream, operations: queue.finished + queue.waiting.len() }
    }

    pub fn has_reached(&self, point: Point) -> bool {
        self.streams[point.stream].finished >= point.operations
    }

    pub fn run_to(&mut self, point: Point) -> Result<()> {
        let gpu = self.streams[point.stream].gpu;
        while !self.has_reached(point) && !self.faults.contains_key(&gpu) {
            let queue = &mut self.streams[point.stream];
            let operation = queue.waiting.pop_front().expect("the point is in the queue");
            queue.finished += 1;
            if let Err(fault) = self.execute(gpu, operation) {
                self.faults.insert(gpu, fault.to_string());
            }
        }
        self.faults.get(&gpu).map_or(Ok(()), |fault| Err(error!(DeviceLost, "{fault}")))
    }

    pub fn allocate(&mut self, gpu: usize, bytes: usize) -> Result<u64> {
        if bytes > self.free_bytes(gpu) {
            // Frees may be queued.
            for stream in 0..self.streams.len() {
                if self.streams[stream].gpu == gpu && bytes <= MEMORY_BYTES {
                    self.run_to(self.end_of(stream))?;
                }
            }
        }
        ensure!(
            bytes <= self.free_bytes(gpu),
            OutOfMemory,
            "cannot allocate {bytes} bytes on an emulated GPU"
        );
        let mut buffer = Buffer::zeroed(bytes + GAP_BYTES)?;
        buffer.values_mut().fill(POISON);
        let address = buffer.start().expose_provenance() as u64;
        self.memory.insert(address, Memory { gpu, bytes, _buffer: buffer });
        Ok(address)
    }

    pub fn free(&mut self, address: u64) -> Result<()> {
        self.memory
            .remove(&address)
            .map(drop)
            .ok_or_else(|| error!(DeviceLost, "a free of memory that is not allocated"))
    }

    fn free_bytes(&self, gpu: usize) -> usize {
        MEMORY_BYTES - self.memory_of(gpu).map(|[start, end]| end - start).sum::<usize>()
    }

    fn memory_of(&self, gpu: usize) -> impl Iterator<Item = [usize; 2]> {
        let own = self.memory.iter().filter(move |(_, memory)| memory.gpu == gpu);
        own.map(|(&start, memory)| [start as usize, start as usize + memory.bytes])
    }

    fn checked(&self, gpu: usize, address: u64, bytes: usize) -> Result<*mut u8> {
        let address = address as usize;
        let inside =
            self.memory_of(gpu).any(|[start, end]| start <= address && address + bytes <= end);
        ensure!(inside, DeviceLost, "a transfer out of bounds");
        Ok(std::ptr::with_exposed_provenance_mut(address))
    }

    fn execute(&mut self, gpu: usize, operation: Operation) -> Result<()> {
        match operation {
            // A fault on the way is recorded for the GPU that it belongs to.
            Operation::Wait(point) => drop(self.run_to(point)),
            Operation::Free(address) => self.free(address)?,
            // SAFETY: the range is allocated.
            Operation::Zero { to, bytes } => unsafe {
                self.checked(gpu, to, bytes)?.write_bytes(0, bytes)
            },
            // SAFETY: both ranges are allocated.
            Operation::Copy { from, to, bytes } => unsafe {
                self.checked(gpu, to, bytes)?.copy_from(self.checked(gpu, from, bytes)?, bytes)
            },
            Operation::Launch {
                name,
                entry,
                blocks,
                cluster,
                threads,
                shared_bytes,
                arguments,
            } => {
                let memory: Vec<_> = self.memory_of(gpu).collect();
                let (allocations, allocation_count) = (memory.as_ptr(), memory.len());
                let arguments = bounds(arguments.as_ptr_range());
                let grid = Grid {
                    entry,
                    arguments,
                    allocations,
                    allocation_count,
                    blocks,
                    cluster,
                    threads,
                    shared_bytes,
                };
                // SAFETY: `&mut self` keeps the memory alive and other grids out.
                if let Some(fault) = unsafe { compiler::run(&grid) }? {
                    return Err(error!(DeviceLost, "{name} has {fault}"));
                }
            }
        }
        Ok(())
    }
}
