//! The runtime as a whole program meets it: absent GPUs, the kernel cache, rayon and profiling.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rayon::prelude::*;
use tracing_subscriber::fmt::format::FmtSpan;
use warpmath::prelude::*;
use warpmath::rand::{Philox, Uniform};
use warpmath::{Array, Cuda, ErrorKind, Result};
use warpmath_test_support::{assert_error, devices, gpu};

/// Goes through all five libraries, on views that start `skip` elements into their arrays.
fn pipeline(dev: &AnyDevice, batch: usize, skip: usize, pinned: bool) -> Result<Vec<Complex64>> {
    fn allocate<T: warpmath::Element>(
        dev: &AnyDevice,
        len: usize,
        pinned: bool,
    ) -> Result<Array<T>> {
        if pinned {
            dev.pinned(len)
        } else {
            dev.zeros(len)
        }
    }
    let (len, part) = (64 * batch, s![skip..]);
    let (mut a, mut b) = (
        allocate::<f32>(dev, skip + len, pinned)?,
        allocate::<f32>(dev, skip + len, pinned)?,
    );
    let mut narrow = allocate::<f16>(dev, skip + len, pinned)?;
    Philox::new(1).fill(dev, &Uniform::new(-1.0, 1.0)?, &mut a.slice_mut(part)?)?;
    half_float::convert(dev, &a.slice(part)?, &mut narrow.slice_mut(part)?)?;
    half_float::convert(dev, &narrow.slice(part)?, &mut a.slice_mut(part)?)?;
    let matrices = a.slice(part)?.reshape([batch, 8, 8])?;
    blas::gemm(
        dev,
        1.0,
        &matrices,
        &matrices,
        0.0,
        &mut b.slice_mut(part)?.reshape([batch, 8, 8])?,
    )?;
    let shift = sparse::Csr::from_triplets([len; 2], (1..len).map(|i| (i, i - 1, 2.0)))?;
    sparse::Matrix::new(dev, &shift)?.spmv(1.0, &b.slice(part)?, 0.0, &mut a.slice_mut(part)?)?;

    let signal: Vec<_> = a
        .slice(part)?
        .to_vec()?
        .into_iter()
        .map(|x| Complex64::from(f64::from(x)))
        .collect();
    let mut data = allocate(dev, skip + len, pinned)?;
    dev.copy(&signal, &mut data.slice_mut(part)?)?;
    fft::Fft::last_axis(dev, [batch, 64])?
        .forward_in_place(&mut data.slice_mut(part)?.reshape([batch, 64])?)?;
    data.slice(part)?.to_vec()
}

#[test]
fn misaligned_views_and_pinned_arrays_change_nothing() -> Result<()> {
    let on_cpu = pipeline(&Cpu::new().into(), 70, 0, false)?;
    for dev in devices() {
        let plain = pipeline(&dev, 70, 0, false)?;
        assert!(
            plain
                .iter()
                .zip(&on_cpu)
                .all(|(a, b)| (a - b).norm() < 1e-4)
                && plain[1].norm() > 0.0
        );
        assert!(pipeline(&dev, 70, 1, false)? == plain && pipeline(&dev, 70, 0, true)? == plain);
    }
    Ok(())
}

#[test]
fn routines_run_inside_the_callers_parallel_iterator() -> Result<()> {
    for dev in devices().into_iter().chain([Cpu::with_threads(3)?.into()]) {
        // On the CPU, large enough that each call is itself spread over threads.
        let batch = if dev.as_cuda().is_some() { 70 } else { 8000 };
        let alone = pipeline(&dev, batch, 0, false)?;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(4)
            .build()
            .unwrap();
        pool.install(|| {
            (0..8)
                .into_par_iter()
                .for_each(|_| assert!(pipeline(&dev, batch, 0, false).unwrap() == alone))
        });
    }
    Ok(())
}

/// A way to run the body of a test in a process of its own, with other variables.
struct Subprocess(&'static str);

impl Subprocess {
    const MARK: &str = "WARPMATH_TEST_SUBPROCESS";

    fn is_inside() -> bool {
        std::env::var_os(Self::MARK).is_some()
    }

    fn start(&self, variables: &[(&str, &Path)]) -> Child {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args([self.0, "--exact", "--nocapture"])
            .env(Self::MARK, "1")
            .envs(variables.iter().copied());
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// What the child printed. It must have passed.
    fn finish(child: Child) -> String {
        let output = child.wait_with_output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.success() && text.contains("1 passed"),
            "{text}"
        );
        text
    }

    fn run(&self, variables: &[(&str, &Path)]) -> String {
        Self::finish(self.start(variables))
    }
}

#[test]
fn an_absent_gpu_is_explained_and_the_cpu_still_works() -> Result<()> {
    if Subprocess::is_inside() {
        assert_error(
            AnyDevice::auto(),
            ErrorKind::Unavailable,
            &["WARPMATH_DEVICE"],
        );
        println!(
            "{} listed: {}",
            Cuda::list()?.len(),
            Cuda::new(0).unwrap_err()
        );
        let fallback: AnyDevice = "auto".parse()?;
        assert!(fallback.as_cuda().is_none() && pipeline(&fallback, 1, 0, false)?.len() == 64);
        return Ok(());
    }
    let (test, gpus) = (
        Subprocess("an_absent_gpu_is_explained_and_the_cpu_still_works"),
        Cuda::list()?,
    );
    assert!(
        gpus.iter()
            .all(|gpu| !gpu.name.is_empty() && gpu.memory_bytes > Some(1 << 30))
    );
    let cuda = ("WARPMATH_DEVICE", Path::new("cuda"));
    let hidden = test.run(&[cuda, ("CUDA_VISIBLE_DEVICES", Path::new(""))]);
    let no_compiler = test.run(&[cuda, ("WARPMATH_NVRTC", Path::new("no/such/library"))]);
    assert!(hidden.contains("0 listed") && no_compiler.contains(&format!("{} listed", gpus.len())));
    if gpus.is_empty() {
        assert!(
            hidden.contains("or use the CPU") || hidden.contains("`cuda` feature"),
            "{hidden}"
        );
    } else {
        assert!(
            hidden.contains("CUDA_VISIBLE_DEVICES")
                && no_compiler.contains("pip install nvidia-cuda-nvrtc")
        );
        assert_error(
            Cuda::new(99),
            ErrorKind::Unavailable,
            &["no GPU 99", "choose an ordinal"],
        );
    }
    Ok(())
}

#[test]
fn a_damaged_shared_or_unwritable_kernel_cache_does_no_harm() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    if Subprocess::is_inside() {
        assert_eq!(gpu.full(3, 7u8)?.to_vec()?, [7; 3]);
        return Ok(());
    }
    let (test, folder) = (
        Subprocess("a_damaged_shared_or_unwritable_kernel_cache_does_no_harm"),
        tempfile::tempdir().unwrap(),
    );
    let cache = [("WARPMATH_CACHE_DIR", folder.path())];
    let files = || -> Vec<_> {
        fs::read_dir(folder.path())
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    };
    for child in [test.start(&cache), test.start(&cache)] {
        Subprocess::finish(child);
    }
    let whole = files();
    assert!(!whole.is_empty());

    for path in &whole {
        fs::File::options()
            .write(true)
            .open(path)
            .unwrap()
            .set_len(100)
            .unwrap();
    }
    test.run(&cache);
    assert!(
        files().len() == whole.len()
            && whole
                .iter()
                .all(|path| path.metadata().unwrap().len() > 100)
    );
    // Below a file, since permissions do not stop root.
    let nowhere = whole[0].join("home");
    test.run(&[
        ("HOME", &nowhere),
        ("XDG_CACHE_HOME", &nowhere),
        ("WARPMATH_CACHE_DIR", &nowhere),
    ]);
    Ok(())
}

#[test]
fn spans_cover_planning_compiling_transfers_and_launches() -> Result<()> {
    if Subprocess::is_inside() {
        tracing_subscriber::fmt()
            .with_max_level(tracing::Level::DEBUG)
            .with_span_events(FmtSpan::NEW)
            .init();
        return pipeline(&AnyDevice::auto()?, 2, 0, false).map(drop);
    }
    let log = Subprocess("spans_cover_planning_compiling_transfers_and_launches")
        .run(&[("WARPMATH_CACHE_DIR", Path::new(""))]);
    let everywhere = ["plan{routine=\"fft\"", "plan{routine=\"spmv\""];
    let on_a_gpu = [
        "compile{kernel=\"warpmath_fft_c2c_f64_64\"",
        "launch{kernel=\"warpmath_gemm_f32_8x8x8\"",
        "upload{bytes=2048}",
        "download{bytes=512}",
    ];
    for span in everywhere
        .iter()
        .chain(on_a_gpu.iter().filter(|_| gpu().is_some()))
    {
        assert!(log.contains(span), "{span} is missing from {log}");
    }
    Ok(())
}
