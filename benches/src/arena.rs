//! The device and the threads that all entrants share.

use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sysinfo::{CpuRefreshKind, RefreshKind, System};
use warpmath::rand::{Philox, Uniform};
use warpmath::{AnyDevice, Array, AsViewMut, Complex, Cpu, Device, IntoShape, Real};

/// Where contests are held.
#[derive(Clone, Debug)]
pub struct Arena {
    pub(crate) device: AnyDevice,
    pub(crate) threads: usize,
    /// The one peer that may enter, if not all may.
    pub(crate) rival: Option<String>,
    /// About how many points of a large batch of transforms or factorisations are checked.
    pub(crate) checked_points: usize,
    /// The threads for peers that have no threads of their own.
    pool: Rc<ThreadPool>,
}

impl Arena {
    /// On the CPU every entrant gets `threads`, or else all that there are.
    pub fn new(device: AnyDevice, threads: Option<usize>) -> Result<Self> {
        ensure!(
            std::env::var_os("OMP_PROC_BIND").is_none(),
            "unset OMP_PROC_BIND: with it a peer would pin our threads too"
        );
        let threads =
            threads.map_or_else(|| std::thread::available_parallelism().map(usize::from), Ok)?;
        let device =
            if device.as_cuda().is_some() { device } else { Cpu::with_threads(threads)?.into() };
        Ok(Self {
            device,
            threads,
            rival: None,
            checked_points: 1 << 20,
            pool: Rc::new(ThreadPoolBuilder::new().num_threads(threads).build()?),
        })
    }

    /// `cpu` or `cuda`.
    pub fn kind(&self) -> &'static str {
        if self.cuda_stream().is_some() { "cuda" } else { "cpu" }
    }

    /// What chooses it on the command line.
    pub fn options(&self) -> String {
        match self.cuda_stream() {
            Some(_) => "--device cuda".into(),
            None => format!("--device cpu --threads {}", self.threads),
        }
    }

    /// The product name of the processor.
    pub fn hardware(&self) -> String {
        if self.cuda_stream().is_some() {
            return self.device.info().name;
        }
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let brand = system.cpus().first().map_or("Unknown", |cpu| cpu.brand().trim());
        format!("{brand} {}", self.device.info().name)
    }

    /// The `CUstream` on which GPU peers must queue their work.
    pub(crate) fn cuda_stream(&self) -> Option<usize> {
        self.device.as_cuda().map(|cuda| cuda.raw_stream() as usize)
    }

    /// On a GPU, calls take turns on this many copies of `bytes` of data, to flush its cache.
    pub(crate) fn copies(&self, bytes: usize) -> usize {
        const ROTATED_BYTES: usize = 256 << 20;
        const MAX_COPIES: usize = 256;
        self.cuda_stream().map_or(1, |_| ROTATED_BYTES.div_ceil(bytes.max(1)).min(MAX_COPIES))
    }

    /// Values from -1 to 1.
    pub(crate) fn random<T: Real>(&self, seed: u64, shape: impl IntoShape) -> Result<Array<T>> {
        let mut values = self.device.zeros(shape)?;
        self.fill(seed, &mut values)?;
        Ok(values)
    }

    /// Complex values with both parts from -1 to 1.
    pub(crate) fn random_complex<T: Real>(
        &self,
        seed: u64,
        shape: impl IntoShape,
    ) -> Result<Array<Complex<T>>> {
        let mut values = self.device.zeros(shape)?;
        if let Some(cuda) = self.device.as_cuda() {
            let count = 2 * values.shape().iter().product::<usize>();
            let loan = cuda.lend_mut(&mut values)?;
            // SAFETY: these are the parts of the lent values, and the view ends before the loan.
            let mut parts = unsafe { cuda.foreign::<T>(loan.address(), count, &[1]) }?;
            self.fill(seed, &mut parts)?;
        } else {
            self.fill::<T>(seed, bytemuck::cast_slice_mut(values.host_mut()?))?;
        }
        Ok(values)
    }

    fn fill<T: Real>(
        &self,
        seed: u64,
        values: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        Ok(Philox::new(seed).fill(&self.device, &Uniform::new(-T::one(), T::one())?, values)?)
    }

    /// Gives each thread its number and an equal part of `0..count`.
    pub(crate) fn split(&self, count: usize, work: impl Fn(usize, Range<usize>) + Sync) {
        let threads = self.threads.min(count);
        if threads <= 1 {
            return work(0, 0..count);
        }
        self.pool.broadcast(|thread| {
            let index = thread.index();
            if index < threads {
                work(index, count * index / threads..count * (index + 1) / threads);
            }
        });
    }

    /// Gives the arena's threads to `work` that takes no device and runs on its caller's pool.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// How long `work` takes on the device: by events on a GPU.
    pub(crate) fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let start = self.device.record()?;
        work()?;
        Ok(self.device.record()?.since(&start)?)
    }

    /// What `plan` returns, and how long the host waited for it.
    pub(crate) fn time_planning<T>(
        &self,
        plan: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Duration)> {
        let start = Instant::now();
        let planned = plan()?;
        self.device.synchronize()?;
        Ok((planned, start.elapsed()))
    }
}
