//! The Rust side of the headers in `generators/`: the pseudo-random generators as `fill.cu` takes
//! them.

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::cuda::{Parameters, Source, VECTOR_MATH, cuda_struct};

use super::WordSource;
use super::samplers::files;
use super::tuning::{PHILOX_GROUPS_PER_THREAD, SEQUENTIAL_GROUPS_PER_THREAD};
use crate::plan::mrg32k3a::{FACTORS, Jump, MODULI, MrgWords, NORM, POWER_OF_TWO_JUMPS};
use crate::plan::pcg64::{self, Pcg64State};
use crate::plan::philox::{Philox4x32State, Philox4x64State};
use crate::plan::xorwow::{self, XorwowState};

/// No device's memory holds 2^48 values, so no thread jumps further.
const JUMP_BITS: usize = 48;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Philox4x32Engine {
    seed: u64,
    stream: u64,
    /// The number of the first block in the stream, low half first.
    first: [u64; 2],
}
cuda_struct!(Philox4x32Engine { seed, stream, first });

impl WordSource for Philox4x32State {
    type Engine = Philox4x32Engine;
    const NAME: &str = "philox";
    const FILES: &[Source] =
        files!("generators/philox4x32.cuh", "generators/counter_based.cuh", "fill.cu");
    const GROUP_WORDS: usize = 4;
    const PER_THREAD: usize = PHILOX_GROUPS_PER_THREAD;

    fn engine(&self) -> Self::Engine {
        let block = self.position / 4;
        let first = [block as u64, (block >> 64) as u64];
        Philox4x32Engine { seed: self.seed, stream: self.stream, first }
    }

    fn offset_in_block(&self) -> usize {
        self.position as usize % 4
    }

    fn carries(&self, words: usize) -> bool {
        self.position % (1 << 34) + words as u128 > 1 << 34
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Philox4x64Engine {
    key: [u64; 2],
    /// The counter of the stream's block 0.
    origin: [u64; 4],
    /// The number of the first block in the stream, low half first.
    first: [u64; 2],
}
cuda_struct!(Philox4x64Engine { key, origin, first });

impl WordSource for Philox4x64State {
    type Engine = Philox4x64Engine;
    const NAME: &str = "philox4x64";
    const FILES: &[Source] =
        files!("generators/philox4x64.cuh", "generators/counter_based.cuh", "fill.cu");
    const GROUP_WORDS: usize = 8;
    const PER_THREAD: usize = PHILOX_GROUPS_PER_THREAD;

    fn engine(&self) -> Self::Engine {
        let block = self.position / 8;
        let first = [block as u64, (block >> 64) as u64];
        Philox4x64Engine { key: self.seed.key, origin: self.counter(0), first }
    }

    fn offset_in_block(&self) -> usize {
        self.position as usize % 8
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MrgEngine {
    state: [[u64; 3]; 2],
}
cuda_struct!(MrgEngine { state });

impl<const UNITS: bool> WordSource for MrgWords<UNITS> {
    type Engine = MrgEngine;
    const NAME: &str = "mrg32k3a";
    const FILES: &[Source] = files!("generators/mrg32k3a.cuh", "fill.cu");
    const GROUP_WORDS: usize = 8;
    const PER_THREAD: usize = SEQUENTIAL_GROUPS_PER_THREAD;

    fn engine(&self) -> Self::Engine {
        MrgEngine { state: self.0.0 }
    }

    fn declare(parameters: Parameters, threads: usize) -> Parameters {
        let jumps = Vec::from_iter(POWER_OF_TWO_JUMPS[..JUMP_BITS].iter().map(|jump| jump.0));
        let leap = Jump::by((threads - 1) * Self::GROUP_WORDS / Self::WORDS_PER_STEP);
        parameters
            .flag("UNITS", UNITS)
            .floats("NORM", &[NORM])
            .words("MODULI", &MODULI)
            .words("FACTORS", FACTORS.as_flattened())
            .words("POWER_OF_TWO_JUMPS", bytemuck::cast_slice(&jumps))
            .words("LEAP", bytemuck::cast_slice(&leap.0))
    }
}

cuda_struct!(XorwowState { values, weyl });

impl WordSource for XorwowState {
    type Engine = Self;
    const NAME: &str = "xorwow";
    const FILES: &[Source] = files!("generators/xorwow.cuh", "fill.cu");
    const GROUP_WORDS: usize = 8;
    const PER_THREAD: usize = SEQUENTIAL_GROUPS_PER_THREAD;
    const CONSECUTIVE: bool = true;

    fn engine(&self) -> Self {
        *self
    }

    fn declare(parameters: Parameters, threads: usize) -> Parameters {
        let run = xorwow::Jump::by(Self::PER_THREAD * Self::GROUP_WORDS);
        let starts = std::iter::successors(Some(xorwow::Jump::by(0)), |last| Some(last.then(run)));
        let powers = xorwow::POWER_OF_TWO_JUMPS[..JUMP_BITS].iter().flat_map(|jump| jump.0);
        parameters
            .int("WEYL_STEP", xorwow::WEYL_STEP as usize)
            .words("POWER_OF_TWO_JUMPS", &Vec::from_iter(powers))
            .words("THREAD_JUMPS", &Vec::from_iter(starts.take(threads).flat_map(|jump| jump.0)))
    }
}

/// Each number has its low half first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Pcg64Engine {
    state: [u64; 2],
    increment: [u64; 2],
}
cuda_struct!(Pcg64Engine { state, increment });

impl WordSource for Pcg64State {
    type Engine = Pcg64Engine;
    const NAME: &str = "pcg64";
    const FILES: &[Source] = files!("generators/pcg64.cuh", "fill.cu");
    const GROUP_WORDS: usize = 8;
    const PER_THREAD: usize = SEQUENTIAL_GROUPS_PER_THREAD;

    fn engine(&self) -> Self::Engine {
        bytemuck::cast([self.state, self.increment])
    }

    fn offset_in_block(&self) -> usize {
        self.is_halfway.into()
    }

    fn declare(parameters: Parameters, threads: usize) -> Parameters {
        let jumps = Vec::from_iter((0..JUMP_BITS).map(|bit| pcg64::Jump::by(1 << bit).0));
        let leap = pcg64::Jump::by(((threads - 1) * Self::GROUP_WORDS / 2 + 1) as u128);
        parameters
            .words("POWER_OF_TWO_JUMPS", bytemuck::cast_slice(&jumps))
            .words("LEAP", bytemuck::cast_slice(&leap.0))
    }
}
