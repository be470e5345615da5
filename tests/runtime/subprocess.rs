//! Tests that need a process with its own environment: absent GPUs, the kernel cache and profiling.

#[cfg(all(target_os = "linux", feature = "cuda"))]
mod mocked;

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tracing_subscriber::fmt::format::FmtSpan;
use warpmath::prelude::*;
use warpmath::{Cuda, ErrorKind, Result};
use warpmath_test_support::{assert_error, gpu};

use crate::pipeline;

/// Runs the named test again in a child process, with other environment variables.
struct Subprocess(&'static str);

impl Subprocess {
    const MARK: &str = "WARPMATH_TEST_SUBPROCESS";

    fn is_inside() -> bool {
        std::env::var_os(Self::MARK).is_some()
    }

    fn start(&self, variables: &[(&str, &Path)]) -> Child {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .arg(format!("subprocess::{}", self.0))
            .args(["--exact", "--nocapture", "--include-ignored"])
            .env(Self::MARK, "1")
            .env_remove("WARPMATH_CACHE_DIR")
            .envs(variables.iter().copied());
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// Waits for the child, checks that its test passed, and returns what it printed.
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

fn required_gpu() -> AnyDevice {
    gpu().expect("this test needs a GPU, or WARPMATH_DEVICE=emulator")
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
#[ignore = "needs a GPU or the emulator"]
fn a_damaged_shared_or_unwritable_kernel_cache_does_no_harm() -> Result<()> {
    let gpu = required_gpu();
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
    // A folder below a file cannot be made, even by root, whom permissions do not stop.
    let nowhere = whole[0].join("home");
    test.run(&[("HOME", &nowhere), ("XDG_CACHE_HOME", &nowhere)]);
    Ok(())
}

fn log_spans() {
    tracing_subscriber::fmt()
        .with_ansi(false)
        .with_max_level(tracing::Level::DEBUG)
        .with_span_events(FmtSpan::NEW)
        .init();
}

#[test]
fn spans_cover_planning_compiling_transfers_and_launches() -> Result<()> {
    if Subprocess::is_inside() {
        log_spans();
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

/// Runs `body` on the GPU in a child process, and gives `check` the log of the spans that it opens.
fn check_gpu_spans(test: &'static str, body: fn(&AnyDevice) -> Result<()>, check: fn(&str)) {
    let gpu = required_gpu();
    if Subprocess::is_inside() {
        log_spans();
        body(&gpu).unwrap();
    } else {
        check(&Subprocess(test).run(&[("WARPMATH_CACHE_DIR", Path::new(""))]));
    }
}

#[test]
#[ignore = "needs a GPU or the emulator"]
fn a_captured_scalar_that_changes_compiles_once() {
    check_gpu_spans(
        "a_captured_scalar_that_changes_compiles_once",
        |gpu| {
            for step in 0..6 {
                let (mut out, scale) = (gpu.zeros::<f64>(5 + 300 * step)?, step as f64);
                elementwise::update(gpu, (), &mut out, |(), x| (x + 1.0) * scale + 2.0)?;
                assert!(out.to_vec()?.iter().all(|&x| x == scale + 2.0));
            }
            Ok(())
        },
        |log| {
            let compilations = log.matches("compile{kernel=\"warpmath_map\"").count();
            assert_eq!(compilations, 1, "{log}");
        },
    );
}

#[test]
#[ignore = "needs a GPU or the emulator"]
fn only_the_narrow_type_crosses_the_bus() {
    check_gpu_spans(
        "only_the_narrow_type_crosses_the_bus",
        |gpu| {
            let narrow = half_float::upload_as::<f16>(gpu, &[1.0f64; 500])?;
            let wide = half_float::upload_as::<f32>(gpu, &[bf16::ONE; 500])?;
            half_float::download_as::<f64>(gpu, &narrow)?;
            half_float::download_as::<f16>(gpu, &wide).map(drop)
        },
        |log| {
            let counts = ["load{bytes=1000}", "bytes="].map(|text| log.matches(text).count());
            assert_eq!(counts, [4, 4], "{log}");
        },
    );
}

#[test]
fn a_global_pool_that_failed_to_start_leaves_the_work_to_the_caller() -> Result<()> {
    if !Subprocess::is_inside() {
        Subprocess("a_global_pool_that_failed_to_start_leaves_the_work_to_the_caller").run(&[]);
        return Ok(());
    }
    let pool = rayon::ThreadPoolBuilder::new().stack_size(usize::MAX / 4);
    assert!(pool.build_global().is_err());
    assert_eq!(blas::asum(&Cpu::new(), &vec![-1f64; 1 << 20])?, 1048576.0);
    Ok(())
}
