//! The pseudo-random generators, as `fill.cu` takes them.

use warpmath_runtime::cuda::{Parameters, Source, VECTOR_MATH};

use super::THREADS;
use super::sampler::files;
use crate::plan::mrg32k3a::{DOUBLINGS, FACTORS, Jump, MODULI, NORM, Outputs};
use crate::plan::philox::{Narrow, Wide};

impl super::Source for Narrow {
    type Engine = [u64; 4];
    const NAME: &str = "philox";
    const FILES: &[Source] = files!("philox4x32.cuh", "counted.cuh", "fill.cu");
    const GROUP_WORDS: usize = 4;
    const PER_THREAD: usize = 4;

    fn engine(&self) -> [u64; 4] {
        let block = self.position / 4;
        [self.seed, self.stream, block as u64, (block >> 64) as u64]
    }

    fn skew(&self) -> usize {
        self.position as usize % 4
    }

    fn carries(&self, words: usize) -> bool {
        self.position % (1 << 34) + words as u128 > 1 << 34
    }
}

impl super::Source for Wide {
    type Engine = [u64; 8];
    const NAME: &str = "philox4x64";
    const FILES: &[Source] = files!("philox4x64.cuh", "counted.cuh", "fill.cu");
    const GROUP_WORDS: usize = 8;
    const PER_THREAD: usize = 4;

    fn engine(&self) -> [u64; 8] {
        let ([a, b, c, d], block) = (self.counter(0), self.position / 8);
        [self.key[0], self.key[1], a, b, c, d, block as u64, (block >> 64) as u64]
    }

    fn skew(&self) -> usize {
        self.position as usize % 8
    }
}

impl<const UNITS: bool> super::Source for Outputs<UNITS> {
    type Engine = [[u64; 3]; 2];
    const NAME: &str = "mrg32k3a";
    const FILES: &[Source] = files!("mrg32k3a.cuh", "fill.cu");
    const GROUP_WORDS: usize = 8;
    const PER_THREAD: usize = 64;

    fn engine(&self) -> Self::Engine {
        self.0.0
    }

    fn declare(parameters: Parameters) -> Parameters {
        // No device's memory holds 2^48 values.
        let doublings = Vec::from_iter(DOUBLINGS[..48].iter().map(|jump| jump.0));
        let leap = Jump::by((THREADS - 1) * Self::GROUP_WORDS / Self::WORDS_PER_STEP);
        parameters
            .flag("UNITS", UNITS)
            .floats("NORM", &[NORM])
            .words("MODULI", &MODULI)
            .words("FACTORS", FACTORS.as_flattened())
            .words("DOUBLINGS", bytemuck::cast_slice(&doublings))
            .words("LEAP", bytemuck::cast_slice(&leap.0))
    }
}
