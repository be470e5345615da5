//! What the runtime costs: calls on tiny problems, transfers, and their overlap with kernels.

use std::time::{Duration, Instant};

use anyhow::Result;
use warpmath::ndarray::Array2;
use warpmath::prelude::*;
use warpmath::rand::{Philox, Uniform};
use warpmath::sparse::{Csr, Matrix};
use warpmath::{Array, Cuda, Recording, Waiting};

use crate::contest::address;
use crate::peers::driver::Driver;

const TRANSFER_BYTES: usize = 1 << 30;

/// Prints the costs on `dev`.
pub fn report_runtime(dev: &AnyDevice) -> Result<()> {
    println!("{}", dev.info().name);
    let Some(cuda) = dev.as_cuda() else { return cpu_calls(dev) };
    let driver = Driver::open(cuda)?;
    gpu_calls(cuda, &driver)?;
    small_steps(cuda)?;
    transfers(cuda, &driver)?;
    pipeline(cuda)?;
    waiting(cuda)
}

type Call = Box<dyn FnMut() -> warpmath::Result<()>>;

/// A call of each routine on `units` of its smallest piece of work.
fn calls(dev: &AnyDevice, units: usize) -> Result<[(&'static str, Call); 8]> {
    fn on(
        dev: &AnyDevice,
        mut call: impl FnMut(&AnyDevice) -> warpmath::Result<()> + 'static,
    ) -> Call {
        let dev = dev.clone();
        Box::new(move || call(&dev))
    }
    let (plan, signal, mut spectrum) = (
        fft::Fft::<f64>::last_axis(dev, [units, 32])?,
        dev.zeros([units, 32])?,
        dev.zeros([units, 32])?,
    );
    let (a, mut c) = (dev.full([units, 4, 4], 0.5)?, dev.zeros([units, 4, 4])?);
    let len = 32 * units;
    let identity = Matrix::new(dev, &Csr::from_triplets([len; 2], (0..len).map(|i| (i, i, 1.0)))?)?;
    let (x, mut y) = (dev.full(len, 0.5)?, dev.zeros(len)?);
    let (mut generator, uniform, mut draws) =
        (Philox::new(0), Uniform::new(0.0, 1.0)?, dev.zeros::<f64>(6 * len)?);
    let (wide, mut narrow) = (dev.full(len, 0.5f32)?, dev.zeros::<f16>(len)?);
    let (from, mut to) = (dev.full(len, 1u32)?, dev.zeros(len)?);
    let (step, mut state) = (dev.full(len, 0.5)?, dev.zeros::<f64>(len)?);
    Ok([
        ("fft of 32", Box::new(move || plan.forward(&signal, &mut spectrum))),
        ("gemm of 4 x 4", on(dev, move |dev| blas::gemm(dev, 1.0, &a, &a, 0.0, &mut c))),
        ("spmv of 32 rows", Box::new(move || identity.spmv(1.0, &x, 0.0, &mut y))),
        ("fill of 192", on(dev, move |dev| generator.fill(dev, &uniform, &mut draws))),
        ("convert of 32", on(dev, move |dev| half_float::convert(dev, &wide, &mut narrow))),
        ("copy of 32", on(dev, move |dev| dev.copy(&from, &mut to))),
        (
            "update of 32",
            on(dev, move |dev| elementwise::update(dev, &step, &mut state, |dx, x| x + dx * 0.5)),
        ),
        other_call(dev, units)?,
    ])
}

/// A call with arguments that are not whole arrays in the device's own memory.
fn other_call(dev: &AnyDevice, units: usize) -> Result<(&'static str, Call)> {
    let dev = dev.clone();
    if dev.as_cuda().is_some() {
        let (wide, mut narrow) = (dev.pinned::<f32>(32 * units)?, dev.zeros::<f16>(32 * units)?);
        return Ok((
            "convert, pinned",
            Box::new(move || half_float::convert(&dev, &wide, &mut narrow)),
        ));
    }
    let (plan, signal) =
        (fft::Fft::<f64>::last_axis(&dev, [units, 32])?, Array2::zeros((units, 32)));
    let mut spectrum = signal.clone();
    Ok(("fft, ndarray", Box::new(move || plan.forward(&signal, &mut spectrum))))
}

/// The host's seconds for one of `count` calls, in the best of `rounds`. `between` is not timed.
fn host_seconds(
    rounds: usize,
    count: u32,
    mut call: impl FnMut() -> Result<()>,
    between: impl Fn() -> warpmath::Result<()>,
) -> Result<f64> {
    let mut best = Duration::MAX;
    for _ in 0..rounds {
        between()?;
        let start = Instant::now();
        (0..count).try_for_each(|_| call())?;
        best = best.min(start.elapsed());
    }
    Ok(best.as_secs_f64() / f64::from(count))
}

/// The kernel's share is what each further unit of work adds, so its own set-up counts as overhead.
fn cpu_calls(dev: &AnyDevice) -> Result<()> {
    const MANY: usize = 17;
    for ((name, one), (_, many)) in calls(dev, 1)?.into_iter().zip(calls(dev, MANY)?) {
        let (mut both, mut best) = ([one, many], [f64::INFINITY; 2]);
        for side in (0..40).map(|round| round % 2) {
            best[side] =
                best[side].min(1e9 * host_seconds(50, 200, || Ok(both[side]()?), || Ok(()))?);
        }
        let (whole, kernel) = (best[0], (best[1] - best[0]) / (MANY - 1) as f64);
        println!("{name:<16} {whole:5.0} ns, of which {:3.0} ns beyond its kernel", whole - kernel);
    }
    Ok(())
}

/// Rounds are short enough that the stream's queue never fills.
fn gpu_calls(cuda: &Cuda, driver: &Driver) -> Result<()> {
    let time =
        |call: &mut dyn FnMut() -> Result<()>| host_seconds(200, 100, call, || cuda.synchronize());
    let bare = time(&mut || driver.launch_empty())?;
    println!("{:<16} {:5.2} µs", "bare launch", 1e6 * bare);
    for (name, mut call) in calls(&cuda.to_any(), 1)? {
        let seconds = time(&mut || Ok(call()?))?;
        println!("{name:<16} {:5.2} µs, {:+.2} µs", 1e6 * seconds, 1e6 * (seconds - bare));
    }
    Ok(())
}

/// The seconds until `work` has ended on the GPU.
fn wall_seconds(streams: &[Cuda], mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let drain = || streams.iter().try_for_each(Cuda::synchronize);
    host_seconds(5, 1, || work().and_then(|()| Ok(drain()?)), drain)
}

/// The wall time of work that is bound by launches and waits.
fn small_steps(cuda: &Cuda) -> Result<()> {
    const STEPS: u32 = 500;
    const SIDE: usize = 128;
    let report = |name: &str, step: &mut dyn FnMut() -> warpmath::Result<()>| -> Result<()> {
        let steps = || Ok((0..STEPS).try_for_each(|_| step())?);
        let seconds = wall_seconds(std::slice::from_ref(cuda), steps)?;
        println!("{name:<32} {:5.2} µs", 1e6 * seconds / f64::from(STEPS));
        Ok(())
    };
    let values = cuda.full(1_000_000, 0.5)?;
    report("sum of 10^6, with its wait", &mut || elementwise::sum(cuda, &values, |x| x).map(drop))?;

    let plan = fft::RealFft::<f64>::all_axes(cuda, [SIDE, SIDE])?;
    let (field, half) = ([SIDE, SIDE], [SIDE, SIDE / 2 + 1]);
    let mut state = (cuda.full(field, 1.0)?, cuda.zeros(half)?, cuda.zeros(field)?, 1e-3);
    let step = |(u, spectrum, change, dt): &mut (Array<f64>, Array<Complex64>, Array<f64>, f64)| {
        plan.forward(u, spectrum)?;
        elementwise::update(cuda, (), &mut *spectrum, |(), z| z * -0.5)?;
        plan.inverse(spectrum, change)?;
        blas::axpy(
            cuda,
            *dt,
            &change.as_view().reshape(SIDE * SIDE)?,
            &mut u.as_view_mut().reshape(SIDE * SIDE)?,
        )
    };
    report("spectral step, as plain calls", &mut || step(&mut state))?;
    let mut recording = Recording::new(cuda, state, step);
    report("spectral step, replayed", &mut || recording.replay())?;
    let mut recording = recording.fixed();
    report("spectral step, replayed as fixed", &mut || recording.replay())?;
    report("spectral step, with a new scalar", &mut || {
        recording.state_mut().3 *= 0.999;
        recording.replay()
    })
}

fn transfers(cuda: &Cuda, driver: &Driver) -> Result<()> {
    let (mut on_gpu, mut pinned) =
        (cuda.zeros::<u8>(TRANSFER_BYTES)?, cuda.pinned::<u8>(TRANSFER_BYTES)?);
    let (mut pageable, streams) = (vec![1u8; TRANSFER_BYTES], [cuda.clone()]);
    let (gpu_at, pinned_at, pageable_at) =
        (address(&on_gpu), address(&pinned), pageable.as_mut_ptr() as usize);
    let compare = |name: &str,
                   [from, to]: [usize; 2],
                   ours: &mut dyn FnMut() -> warpmath::Result<()>|
     -> Result<()> {
        let ours = wall_seconds(&streams, || Ok(ours()?))?;
        // SAFETY: both are arrays of this size, which nothing else is using.
        let theirs = wall_seconds(&streams, || unsafe { driver.copy(from, to, TRANSFER_BYTES) })?;
        let [ours, theirs] = [ours, theirs].map(|seconds| TRANSFER_BYTES as f64 / seconds / 1e9);
        println!("{name:<18} {ours:5.1} GB/s, {:.2} times the driver's {theirs:.1}", ours / theirs);
        Ok(())
    };
    compare("pinned upload", [pinned_at, gpu_at], &mut || cuda.copy(&pinned, &mut on_gpu))?;
    compare("pinned download", [gpu_at, pinned_at], &mut || cuda.copy(&on_gpu, &mut pinned))?;
    compare("pageable upload", [pageable_at, gpu_at], &mut || cuda.copy(&pageable, &mut on_gpu))?;
    compare("pageable download", [gpu_at, pageable_at], &mut || cuda.copy(&on_gpu, &mut pageable))
}

/// Uploads, transforms and downloads chunks on one stream, and then on two by turns.
fn pipeline(cuda: &Cuda) -> Result<()> {
    const CHUNKS: usize = 16;
    /// Enough transforms to take about as long as a transfer.
    const TRANSFORMS: usize = 16;
    let (shape, streams) = ([4096, 1024], [cuda.clone(), cuda.new_stream()?]);
    let plan = fft::Fft::<f64>::builder(shape).norm(fft::Norm::Ortho).build(cuda)?;
    let lane = |stream: &Cuda| -> Result<_> {
        Ok((plan.on(stream)?, stream.pinned(shape)?, stream.zeros(shape)?, stream.pinned(shape)?))
    };
    let mut lanes = [lane(&streams[0])?, lane(&streams[1])?];
    let mut run = |count: usize| {
        wall_seconds(&streams, || {
            for turn in (0..CHUNKS).map(|chunk| chunk % count) {
                let (plan, input, data, output) = &mut lanes[turn];
                streams[turn].copy(input, data)?;
                (0..TRANSFORMS).try_for_each(|_| plan.forward_in_place(data))?;
                streams[turn].copy(data, output)?;
            }
            Ok(())
        })
    };
    let (one, two) = (run(1)?, run(2)?);
    println!(
        "upload, FFT and download: {:.1} ms on one stream, {:.1} ms on two",
        1e3 * one,
        1e3 * two
    );
    Ok(())
}

/// The share of a core that a long wait takes.
fn waiting(cuda: &Cuda) -> Result<()> {
    let (mut on_gpu, pinned) =
        (cuda.zeros::<u8>(TRANSFER_BYTES)?, cuda.pinned::<u8>(TRANSFER_BYTES)?);
    for waiting in [Waiting::Spin, Waiting::Sleep] {
        let cuda = cuda.clone().with_waiting(waiting);
        (0..10).try_for_each(|_| cuda.copy(&pinned, &mut on_gpu))?;
        let (start, busy) = (Instant::now(), cpu_time::ThreadTime::now());
        cuda.synchronize()?;
        println!(
            "{waiting:?} takes {:.0}% of a core",
            100.0 * busy.elapsed().div_duration_f64(start.elapsed())
        );
    }
    Ok(())
}
