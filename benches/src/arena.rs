//! The device and the threads that all entrants share.

use std::rc::Rc;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sysinfo::{CpuRefreshKind, RefreshKind, System};
use warpmath::rand::{Philox, Uniform};
use warpmath::{AnyDevice, Array, AsViewMut, Complex, Cpu, Device, IntoShape, Real};

/// The peers that may enter a contest.
#[derive(Clone, Debug, Default)]
pub enum Rivals {
    /// Every peer of the case.
    #[default]
    All,
    /// Only the named peers. With an empty list, warpmath is timed alone.
    Only(Vec<String>),
}

impl Rivals {
    pub(crate) fn include(&self, peer: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.iter().any(|name| name == peer),
        }
    }
}

/// Where contests are held.
#[derive(Clone, Debug)]
pub struct Arena {
    pub(crate) device: AnyDevice,
    pub(crate) threads: usize,
    pub(crate) rivals: Rivals,
    /// False where only the first call is timed, so that a case may leave out its reference.
    pub(crate) checks: bool,
    /// About how many points of a large batch of transforms are compared one by one.
    pub(crate) checked_points: usize,
    #[cfg(test)]
    pub(crate) planted: Option<crate::contest::planted::Planted>,
    /// The threads for peers that use rayon.
    pool: Rc<ThreadPool>,
}

impl Arena {
    /// On the CPU every entrant gets `threads`, or else all that there are.
    pub fn new(device: AnyDevice, threads: Option<usize>) -> Result<Self> {
        // It is read once, since LIBXSMM sets it for a moment when another arena's peer starts.
        static BINDS: LazyLock<bool> =
            LazyLock::new(|| std::env::var_os("OMP_PROC_BIND").is_some());
        ensure!(!*BINDS, "unset OMP_PROC_BIND: with it a peer would pin our threads too");
        let threads =
            threads.map_or_else(|| std::thread::available_parallelism().map(usize::from), Ok)?;
        let device =
            if device.as_cuda().is_some() { device } else { Cpu::with_threads(threads)?.into() };
        Ok(Self {
            device,
            threads,
            rivals: Rivals::All,
            checks: true,
            checked_points: 1 << 20,
            #[cfg(test)]
            planted: None,
            pool: Rc::new(ThreadPoolBuilder::new().num_threads(threads).build()?),
        })
    }

    /// Returns this arena with its contests limited to `rivals`.
    pub fn with_rivals(self, rivals: Rivals) -> Self {
        Self { rivals, ..self }
    }

    /// `cpu` or `cuda`.
    pub fn kind(&self) -> &'static str {
        if self.cuda_stream().is_some() { "cuda" } else { "cpu" }
    }

    /// The host threads that each entrant has.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// What chooses it on the command line.
    pub fn options(&self) -> String {
        let device = match self.cuda_stream() {
            Some(_) => "--device cuda".into(),
            None => format!("--device cpu --threads {}", self.threads),
        };
        match &self.rivals {
            Rivals::All => device,
            Rivals::Only(names) if names.is_empty() => format!("{device} --alone"),
            Rivals::Only(names) => format!("{device} --peer {}", names.join(",")),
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

    /// True if entrants run on several threads of the CPU.
    pub(crate) fn is_threaded(&self) -> bool {
        self.cuda_stream().is_none() && self.threads > 1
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

    /// What `compute` returns, or an empty value if outputs are not checked.
    pub(crate) fn reference<T: Default>(&self, compute: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.checks { compute() } else { Ok(T::default()) }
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
        self.device.synchronize()?;
        let start = Instant::now();
        let planned = plan()?;
        self.device.synchronize()?;
        Ok((planned, start.elapsed()))
    }
}
