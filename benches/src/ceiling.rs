//! The hardware's limits, measured.

use std::hint::black_box;
use std::ops::Range;

use anyhow::Result;
use warpmath::{AsViewMut, Device};
use warpmath_runtime::cuda::{self, Parameters, Source, source};
use warpmath_runtime::{Backend, ElementType, RawViewMut};
use warpmath_simt::{Global, Grid, Kernel, Lanes, Level, Shared, Stores, ThreadPool, Warp};

use crate::Arena;
use crate::contest::address;
use crate::peers::{Addresses, GemmShape, Missing, cublas};

/// The least that a case must do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    /// Each input read once, and each output written once.
    pub bytes: usize,
    pub flops: f64,
    /// The type of those operations.
    pub real: ElementType,
    /// Whether they are matrix products, which a GPU may do on its tensor cores.
    pub tensor_cores: bool,
}

impl Work {
    pub fn moving(bytes: usize) -> Self {
        Self { bytes, flops: 0.0, real: ElementType::F64, tensor_cores: false }
    }
}

/// The larger of the bytes over the bandwidth, and the operations over the peak.
pub(crate) fn floor_seconds(arena: &Arena, work: Work) -> Result<f64> {
    let sums = if work.real == ElementType::F16 { ElementType::F32 } else { work.real };
    let (bandwidth, peak) = match Backend::of(&arena.device) {
        Backend::Cpu(pool) => {
            (cpu_bandwidth(arena, pool, work.bytes)?, cpu_peak(arena, pool, sums)?)
        }
        Backend::Cuda(stream) => {
            let tensor = if work.tensor_cores { tensor_peak(arena, work.real)? } else { 0.0 };
            (gpu_bandwidth(arena)?, gpu_peak(arena, stream, sums)?.max(tensor))
        }
    };
    Ok((work.bytes as f64 / bandwidth).max(work.flops / peak))
}

/// The best rate at which `work` does `amount`, in rounds of `calls`.
fn rate(
    arena: &Arena,
    amount: usize,
    calls: usize,
    mut work: impl FnMut() -> Result<()>,
) -> Result<f64> {
    (0..8).try_fold(0.0, |best: f64, _| {
        let seconds = arena.time(|| (0..calls).try_for_each(|_| work()))?.as_secs_f64();
        Ok(best.max((amount * calls) as f64 / seconds))
    })
}

/// The bandwidth of a copy that moves `bytes`, and so that of the cache which they fit.
fn cpu_bandwidth(arena: &Arena, pool: &ThreadPool, bytes: usize) -> Result<f64> {
    const BLOCK: usize = 64;
    struct Stream<'a>(&'a [u64], Global<u64>, Stores);
    impl Kernel for Stream<'_> {
        #[inline(always)]
        fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
            let words = BLOCK * blocks.start..BLOCK * blocks.end;
            // SAFETY: the target is as long as the source, and these words are this thread's.
            unsafe { self.2.copy(warp, &self.0[words.clone()], self.1.add(words.start)) };
            self.2.finish();
        }
    }
    let blocks = bytes.min(1 << 30).div_ceil(16 * BLOCK).max(1);
    let (from, to) =
        (arena.device.full(blocks * BLOCK, 1u64)?, arena.device.full(blocks * BLOCK, 1u64)?);
    let kernel = Stream(from.host()?, Global::new(address(&to) as _), Stores::for_traffic(bytes));
    rate(arena, 16 * BLOCK * blocks, (1 << 16) / blocks + 1, || {
        Ok(pool.launch(Grid::new(blocks, BLOCK), &kernel)?)
    })
}

fn cpu_peak(arena: &Arena, pool: &ThreadPool, real: ElementType) -> Result<f64> {
    const CHAINS: usize = 12;
    const STEPS: usize = 10_000;
    struct Fmas;
    impl Kernel for Fmas {
        #[inline(always)]
        fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
            let half = Lanes::splat(warp, black_box(0.5f64));
            let mut chains = black_box([half; CHAINS]);
            for _ in 0..blocks.len() * STEPS {
                for chain in &mut chains {
                    *chain = chain.mul_add(half, half);
                }
            }
            black_box(chains.into_iter().fold(half, |sum, chain| sum + chain));
        }
    }
    let (blocks, lanes) = (200 * arena.threads, Level::active()?.lanes::<u8>() / real.size());
    rate(arena, 2 * lanes * CHAINS * STEPS * blocks, 1, || {
        Ok(pool.launch(Grid::new(blocks, 6 * STEPS), &Fmas)?)
    })
}

/// The better of copying and of writing alone.
fn gpu_bandwidth(arena: &Arena) -> Result<f64> {
    const BYTES: usize = 2 << 30;
    let dev = &arena.device;
    let (from, mut to) = (arena.random::<f64>(0, BYTES / 8)?, dev.zeros(BYTES / 8)?);
    let copying = rate(arena, 2 * BYTES, 4, || Ok(dev.copy(&from, &mut to)?))?;
    Ok(copying.max(rate(arena, BYTES, 2, || Ok(dev.zeros::<u8>(BYTES).map(drop)?))?))
}

/// The kernel of `peak.cu`, which does nothing but independent FMAs.
#[derive(Clone, PartialEq, Eq, Hash)]
struct GpuFmas(ElementType);

impl GpuFmas {
    const CHAINS: usize = 8;
    const STEPS: usize = 4096;
}

impl cuda::Kernel for GpuFmas {
    type Arguments = u64;
    const SOURCES: &[Source] = &[source!("peak.cu")];

    fn name(&self) -> String {
        format!("peak_{}", self.0)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .element("Real", self.0)
            .int("CHAINS", Self::CHAINS)
            .int("STEPS", Self::STEPS)
    }
}

/// The peak rate of a GPU's arithmetic, without tensor cores.
fn gpu_peak(arena: &Arena, stream: &cuda::Stream, real: ElementType) -> Result<f64> {
    let (kernel, blocks) = (GpuFmas(real), 16 * stream.properties().multiprocessors);
    let threads = blocks * cuda::Kernel::threads(&kernel);
    let mut sums = arena.device.zeros::<f64>(threads)?;
    let mut sums = sums.as_view_mut();
    let sums = &mut RawViewMut::of(&mut sums);
    rate(arena, 2 * GpuFmas::CHAINS * GpuFmas::STEPS * threads, 1, || {
        // SAFETY: each thread writes one element of `sums`.
        Ok(unsafe { stream.launch(&kernel, blocks, &sums.address(), &[], &[sums]) }?)
    })
}

/// The rate of cuBLAS on a large product of zeros, which draw too little power to slow the clock.
///
/// True `f32` has no tensor cores. Without cuBLAS the peak is unknown, and so sets no floor.
fn tensor_peak(arena: &Arena, real: ElementType) -> Result<f64> {
    const N: usize = 8192;
    let shape = GemmShape { sizes: [N; 3], transposed: [false, true], batch: 1 };
    let planned = match real {
        ElementType::F16 => cublas::half_gemm(arena, shape),
        ElementType::F64 => cublas::gemm::<f64>(arena, shape),
        _ => return Ok(0.0),
    };
    let mut gemm = match planned {
        Err(cause) if cause.is::<Missing>() => return Ok(f64::INFINITY),
        planned => planned?,
    };
    let zeros = || arena.device.zeros::<u8>(N * N * real.size());
    let (factor, product) = (zeros()?, zeros()?);
    let on = Addresses { inputs: [address(&factor); 2], output: address(&product) };
    rate(arena, 2 * N * N * N, 1, || gemm(on))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_peak_kernel_compiles() -> Result<()> {
        Ok(cuda::compile_for_every_architecture(&GpuFmas(ElementType::F64))?)
    }
}
